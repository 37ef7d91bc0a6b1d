"""Wald tests of linear restrictions on the coefficients."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lineal.analysis.inference.compare import tested, warn_if_untestable
from lineal.analysis.requirements import regression
from lineal.data.columns import Numeric
from lineal.data.frame import Frame
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph, tabulate
from lineal.display.result import Result
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError, suggestion
from lineal.formula import operators
from lineal.formula.evaluate import Scope
from lineal.formula.parse import parse
from lineal.formula.syntax import Formula, quoted
from lineal.models.core.estimates import wald_columns
from lineal.numerics.arrays import Array, column_norms
from lineal.numerics.linalg.triangular import independent_columns


@dataclass(frozen=True, eq=False, repr=False)
class Restrictions(Result):
    """The result of `hypothesis`. `estimates` has each restriction's left side less its right, tested alone."""

    symbol: str
    figures: dict[str, Any]
    estimates: pd.DataFrame
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        """The joint test."""
        return one_row(self.figures)

    def apa(self) -> str:
        figures = self.figures
        test = apa.test(self.symbol, figures["statistic"], figures["p_value"], figures["df"], figures["df_residual"])
        return f"The test of {figures['term']} gave {test}."

    def blocks(self) -> list[Block]:
        figures = self.figures
        dfs = " and ".join(f"{figures[key]:g}" for key in ("df", "df_residual") if np.isfinite(figures[key]))
        joint = (
            f"Joint {self.symbol} = {numbers.number(figures['statistic'])} on {dfs} DF, p-value:"
            f" {numbers.p_value(figures['p_value'])}"
        )
        table = tabulate(self.estimates, {"estimate": "Left - right"}, stars=True)
        return [Heading("Linear hypothesis"), table, Paragraph("\n".join([joint, *self.notes]))]


def hypothesis(fit: Any, restrictions: str | Sequence[str] | Any, *, rhs: Any = 0, level: float = 0.95) -> Restrictions:
    """Test restrictions such as "x = 2 * z" together. One without "=" is set to zero; a matrix's rows to `rhs`.

    >>> li.hypothesis(li.lm("mpg ~ wt + factor(cyl)", li.dataset("mtcars")), "factor(cyl)6 = factor(cyl)8").apa()
    'The test of factor(cyl)6 = factor(cyl)8 gave F(1, 28) = 1.79, p = .192.'
    """
    model = regression(fit, "hypothesis")
    names, texts = model.problem.design.names, [restrictions] if isinstance(restrictions, str) else list(restrictions)
    if not texts:
        raise LinealError("There are no restrictions to test. Give one such as 'x = 0'.")
    if isinstance(texts[0], str):
        rows = np.array([_linear_form(text, names) for text in texts])
        weights, constants = rows[:, :-1], rows[:, -1] - rhs
    else:
        weights = np.atleast_2d(np.asarray(restrictions, float))
        if weights.shape[1] != len(names):
            raise LinealError(
                f"The matrix has {weights.shape[1]} columns for {len(names)} coefficients. Give one to each."
            )
        constants, texts = np.zeros(len(weights)) - rhs, [f"row {i + 1}" for i in range(len(weights))]
    estimate, error = model.estimates.combine(weights)
    if len(lost := np.flatnonzero(np.isnan(estimate) | ~weights.any(axis=1))):
        raise LinealError(
            f"'{texts[lost[0]]}' cannot be tested: it involves no coefficient, or an aliased one. Leave it out."
        )
    directions = (weights @ model.solution.spread(model.solution.inverse)).T
    kept = independent_columns(directions, 1e-11 * column_norms(directions))
    basis, triangle = np.linalg.qr(directions[:, kept])
    departure = basis @ np.linalg.solve(triangle.T, (estimate + constants)[kept])
    if len(kept) < len(texts) and not np.allclose(
        departure @ directions, estimate + constants, rtol=1e-6, atol=1e-6 * error.min()
    ):
        raise LinealError("The restrictions contradict each other. Leave out those that the others determine.")
    chi_squared = model.covariance.wald(basis, departure)
    warn_if_untestable(model, texts if np.isnan(chi_squared) else [])
    symbol, test = tested(np.array(chi_squared), np.array(len(kept)), model, "Wald")
    figures = {"term": " and ".join(texts), "statistic": float(test["statistic"]), "df": len(kept)}
    figures |= {"df_residual": model.covariance.df if symbol == "F" else np.inf, "p_value": float(test["p_value"])}
    each = tidy_frame({"term": texts, **wald_columns(estimate + constants, error, model.covariance.df, level)})
    return Restrictions(symbol, figures, each, model.notes())


def _linear_form(text: str, names: list[str]) -> Array:
    """The weights and the constant, found by evaluating left − right at unit vectors."""
    spelt = "|".join(map(re.escape, sorted((name for name in names if name in text), key=len, reverse=True))) or "$^"
    parsed = parse(
        re.sub(rf"(?<![\w.`])(?:{spelt})(?![\w.`])", lambda match: quoted(match[0]), text).replace("==", "=")
    )
    if isinstance(parsed, Formula):
        raise LinealError(f"'{text}' is a formula. Write a restriction as 'x = z'.")
    sides = parsed if isinstance(parsed, tuple) else (parsed,)
    used = list(dict.fromkeys(name for side in sides for name in side.names()))
    if unknown := [name for name in used if name not in names]:
        raise LinealError(f"The model has no coefficient '{unknown[0]}'. {suggestion(unknown[0], names)}")
    probe = np.cos(np.arange(1, len(used) + 1)) * 3
    points = np.vstack([np.eye(len(used)), np.zeros(len(used)), probe, -probe])
    scope = Scope(Frame.of_columns({name: Numeric(points[:, j]) for j, name in enumerate(used)}, len(points)))
    with np.errstate(all="ignore"):
        left, *right = (operators.numbers(scope.value(side), text) for side in sides)
        values = np.broadcast_to(left - right[0] if right else left, len(points))
        weights, constant = values[:-3] - values[-3], values[-3]
        if not np.allclose(points @ weights + constant, values, rtol=1e-9, atol=1e-9 * np.abs(weights).sum()):
            raise LinealError(f"'{text}' is not linear in the coefficients. Use sums of numbers times coefficients.")
    form = np.zeros(len(names) + 1)
    form[[*map(names.index, used), -1]] = *weights, constant
    return form
