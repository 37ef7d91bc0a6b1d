"""Wald tests of linear restrictions on the coefficients."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lineal.analysis.inference.methods import untestable_note
from lineal.analysis.inference.side_by_side import coefficient_list
from lineal.analysis.requirements import require_fit, require_model
from lineal.data.columns import Numeric
from lineal.data.frame import Frame
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tabulate import in_order, tabulate
from lineal.display.tidy import Columns, one_row, records, tidy_frame
from lineal.errors import LinealError, suggestion
from lineal.formula import operators
from lineal.formula.evaluate import Scope
from lineal.formula.parse import parse
from lineal.formula.syntax import Formula, Node, in_backticks
from lineal.models.core.estimates import Estimates, wald_columns
from lineal.models.core.fit import Fit
from lineal.models.core.joint_test import JointTest
from lineal.numerics.arrays import Array
from lineal.prose import either, join, paper_only, say, series


@dataclass(frozen=True, eq=False, repr=False)
class Restrictions(Result):
    """The result of `hypothesis`."""

    test: JointTest
    columns: Columns
    level: float
    notes: list[str]
    _fit: Fit

    @cached_property
    def _names(self) -> list[str]:
        """Each restriction as it was given, and for a paper with its coefficients' labels."""
        labels = {stub.name: stub.in_full for stub in coefficient_list(self._fit, "hypothesis").stubs({})}
        names: list[str] = []
        for text in self.columns["term"]:
            pieces = re.split(r"`((?:[^`\\]|\\.)*)`", _with_quoted_names(text, list(labels)))
            pieces[0::2] = [piece.replace("==", "=").replace("-", "−").replace("*", "×") for piece in pieces[0::2]]
            pieces[1::2] = [labels.get(name := re.sub(r"\\(.)", r"\1", piece), name) for piece in pieces[1::2]]
            names.append(either(text, join("", pieces)))
        return names

    @property
    def estimates(self) -> pd.DataFrame:
        """Each restriction's left side less its right, tested alone."""
        return tidy_frame(self.columns)

    def tidy(self) -> pd.DataFrame:
        """Return the joint test."""
        test = self.test
        figures = {"statistic": test.statistic, "df": test.df, "df_residual": test.df_residual, "p_value": test.p_value}
        return one_row({"term": " and ".join(self.columns["term"]), **figures})

    def _statements(self) -> list[Statement]:
        restrictions = self._names
        sentence = say("The test of {} gave {}.", series(restrictions), self.test.apa())
        statements = [Statement(sentence, self.test.apa(), [" and ".join(restrictions)])]
        if len(restrictions) > 1:
            for row in records(self.columns):
                figures = apa.t_test(row["statistic"], row["p_value"], row.get("df", self.test.df_residual))
                statements.append(Statement("", figures, [row["term"]]))
        return statements

    def blocks(self) -> list[Block]:
        test = self.test
        dfs = " and ".join(numbers.number(df) for df in (test.df, test.df_residual) if math.isfinite(df))
        joint = either(
            f"Joint {test.symbol} = {numbers.number(test.statistic)} on {dfs} DF, p-value:"
            f" {numbers.p_value(test.p_value)}",
            say("The joint test gave {}.", test.apa()),
        )
        headings = {
            "term": paper_only("Hypothesis"),
            "estimate": either("Left - right", "Difference"),
            "statistic": say("t" if test.symbol == "F" else "z"),
        }
        columns = in_order({**self.columns, "term": self._names}, "df", "statistic", "p_value")
        table = tabulate(columns, headings, notes=[joint, *self.notes], level=self.level, stars=True)
        return [Heading(either("Linear hypothesis", say("Tests of linear hypotheses"))), table]


def hypothesis(
    fit: Fit, restrictions: str | Sequence[str] | ArrayLike, *, rhs: ArrayLike = 0, level: float = 0.95
) -> Restrictions:
    """Test restrictions such as "x = 2 * z" together. One without "=" is set to zero; a matrix's rows to `rhs`.

    A parameter of `sem` goes by its label, or by a name such as y~x.

    >>> li.hypothesis(li.lm("mpg ~ wt + factor(cyl)", li.dataset("mtcars")), "factor(cyl)6 = factor(cyl)8").apa()
    'The test of cyl (6 vs. 4) = cyl (8 vs. 4) gave F(1, 28) = 1.79, p = .192.'
    """
    estimates = require_fit(fit, "hypothesis").capability(Estimates) or require_model(fit, "hypothesis").estimates
    texts, contrasts, targets = _restrictions(restrictions, list(estimates.names))
    if np.size(rhs) not in (1, len(texts)):
        raise LinealError(f"rhs has {np.size(rhs)} values for {len(texts)} restrictions. Give one, or one for each.")
    targets = targets + np.ravel(rhs)
    estimate, error = estimates.combine(contrasts)
    for text, weights, value in zip(texts, contrasts, estimate, strict=True):
        if np.isnan(value) or not weights.any():
            raise LinealError(
                f"'{text}' cannot be tested: it involves no coefficient, or an aliased one. Leave it out."
            )
    test = estimates.joint(contrasts, targets)
    notes = untestable_note(texts) if estimates.is_robust and test.is_untestable else []
    df = estimates.df(contrasts)
    columns = wald_columns(estimate - targets, error, df, level)
    if estimates.common_df is None:
        columns["df"] = df
    return Restrictions(test, {"term": texts, **columns}, level, [*notes, *fit.notes], fit)


def _restrictions(given: str | Sequence[str] | ArrayLike, names: list[str]) -> tuple[list[str], Array, Array]:
    """Return each restriction's text, its contrast, and the value that the contrast is set to."""
    values = np.atleast_1d(np.asarray(given, object))
    if not values.size:
        raise LinealError("There are no restrictions to test. Give one such as 'x = 0'.")
    if isinstance(values.flat[0], str):
        texts = [str(text) for text in values]
        forms = [_linear_form(text, names) for text in texts]
        return texts, np.array([weights for weights, _ in forms]), np.array([-constant for _, constant in forms])
    contrasts = np.atleast_2d(np.asarray(given, float))
    if contrasts.shape[1] != len(names):
        raise LinealError(
            f"The matrix has {contrasts.shape[1]} columns for {len(names)} coefficients. Give one to each."
        )
    return [f"row {i + 1}" for i in range(len(contrasts))], contrasts, np.zeros(len(contrasts))


def _with_quoted_names(text: str, names: list[str]) -> str:
    """Put the coefficients' names in backticks, so that none is read as an expression."""
    text = re.sub(r"\s*(=~|~~|~)\s*", r"\1", text) if any("~" in name for name in names) else text
    present = sorted((name for name in names if name in text), key=len, reverse=True)
    if not present:
        return text
    any_name = "|".join(map(re.escape, present))
    return re.sub(rf"(?<![\w.`])(?:{any_name})(?![\w.`])", lambda match: in_backticks(match[0]), text)


def _sides(text: str, names: list[str]) -> tuple[Node, ...]:
    parsed = parse(_with_quoted_names(text, names).replace("==", "="))
    if isinstance(parsed, Formula):
        raise LinealError(f"'{text}' is a formula, or names no parameter. Write a restriction as '{names[-1]} = 0'.")
    return parsed if isinstance(parsed, tuple) else (parsed,)


def _linear_form(text: str, names: list[str]) -> tuple[Array, float]:
    """Return the weights and the constant of left − right, found by evaluating it at unit vectors and at zero."""
    sides = _sides(text, names)
    used = list(dict.fromkeys(name for side in sides for name in side.names()))
    for name in used:
        if name not in names:
            raise LinealError(f"The model has no coefficient '{name}'. {suggestion(name, names)}")
    probe = np.cos(np.arange(1, len(used) + 1)) * 3  # This is a point in general position, to test linearity.
    points = np.vstack([np.eye(len(used)), np.zeros(len(used)), probe, -probe])
    scope = Scope(Frame.of_columns({name: Numeric(points[:, j]) for j, name in enumerate(used)}, len(points)))
    with np.errstate(all="ignore"):
        values = np.zeros(len(points))
        for sign, side in zip((1, -1), sides, strict=False):
            values += sign * operators.numbers(scope.value(side), text)
        constant = values[len(used)]
        weights = values[: len(used)] - constant
        allowed = 1e-9 * (np.abs(weights).sum() + np.abs(values))
        if not (np.abs(points @ weights + constant - values) <= allowed).all():
            raise LinealError(f"'{text}' is not linear in the coefficients. Use sums of numbers times coefficients.")
    contrast = np.zeros(len(names))
    contrast[[names.index(name) for name in used]] = weights
    return contrast, float(constant)
