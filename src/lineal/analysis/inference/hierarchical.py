"""Blocks of predictors entered in turn."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lineal.analysis.inference.compare import compare
from lineal.analysis.inference.side_by_side import Layout, ModelCoefficients, side_by_side
from lineal.analysis.requirements import require_model
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.blocks import Block, Heading
from lineal.display.result import Result
from lineal.display.statements import Statement, labelled
from lineal.display.tabulate import tabulate
from lineal.display.tidy import Columns, records, tidy_frame
from lineal.errors import LinealError
from lineal.formula.contrasts import Contrasts
from lineal.formula.labels import named_term
from lineal.formula.syntax import quoted
from lineal.models.core.building import PerRow
from lineal.models.core.joint_test import JointTest
from lineal.models.core.model import Model
from lineal.models.core.vcov_options import Clusters, Vcov
from lineal.models.glm.glm import FamilyName, LinkName, glm
from lineal.models.linear.lm import lm
from lineal.options import as_list, refuse_unused
from lineal.prose import either, say, series


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy(Result):
    """The result of `hierarchical`. `models` has each step's fit. A glm's R² is Nagelkerke's."""

    models: list[Model]
    columns: Columns
    symbol: str

    def tidy(self) -> pd.DataFrame:
        return tidy_frame(self.columns)

    @property
    def coefficients(self) -> pd.DataFrame:
        """Every step's coefficients, one step under another."""
        tables = {step: fit.tidy() for step, fit in enumerate(self.models, 1)}
        return pd.concat(tables, names=["step"]).reset_index(0).reset_index(drop=True)

    def change_test(self, step: int) -> JointTest:
        """Return the test of a step, which is numbered from 0, against the one before."""
        row = records(self.columns)[step]
        if self.symbol == "F":
            return JointTest(row["statistic"] * row["df"], row["df"], row["df_residual"])
        return JointTest(row["statistic"], row["df"], math.inf)

    def _statements(self) -> list[Statement]:
        statements = []
        for step, row in enumerate(records(self.columns)):
            figures = self.change_test(step).apa()
            if not math.isnan(row["r_squared"]):
                shares = apa.bounded(row["r_squared"]), apa.bounded(row["r_squared_change"])
                figures = say("R² = {}, ΔR² = {}, {}", *shares, figures)
            name = say("Step {}, adding {}", row["step"], row["term"])
            statements.append(labelled(name, figures, str(row["term"]), str(row["step"]), f"Step {row['step']}"))
        return statements

    def blocks(self) -> list[Block]:
        last = self.models[-1]
        headings = {"step": "Step", "term": "Added", "statistic": say(f"{self.symbol} change")}
        notes: list[str] = [f"All steps use the same {last.n:,} rows."]
        if "r2_nagelkerke" in last.statistics:
            notes.append(say("R² is Nagelkerke's."))
        shown = self.columns
        if np.isnan(shown["r_squared"]).all():
            shown = {name: values for name, values in shown.items() if "r_squared" not in name}
        response = last.problem.response_label
        title = either("Coefficients (standard errors):", say("Coefficients at each step, predicting {}", response))
        names = [f"Step {step}" for step in self.columns["step"]]
        coefficients = side_by_side(list(map(ModelCoefficients, self.models)), names, Layout())
        return [
            Heading(say("Hierarchical regression of {}", response)),
            tabulate(shown, headings, notes=[*notes, *last.notes], stars=True),
            replace(coefficients.table, title=title, notes=[], footer=[]),
        ]


def hierarchical(
    response: str,
    blocks: Sequence[str | Sequence[str]],
    data: Data,
    *,
    family: FamilyName | None = None,
    link: LinkName | None = None,
    reference: str | float | None = None,
    zero: str | None = None,
    weights: PerRow = None,
    subset: PerRow = None,
    contrasts: Contrasts = None,
    vcov: Vcov | None = None,
    cluster: Clusters = None,
) -> Hierarchy:
    """Add blocks of terms in turn, on the rows complete for all, and test each against the step before.

    A block is part of a formula, "age + sex", or a list of terms. With `family`, the steps are glm fits.
    Any `zero` part is the same at every step.

    >>> steps = li.hierarchical("lang", ["SES", "IQ"], li.dataset("nlschools"))
    >>> steps.apa().splitlines()[1]
    'Step 2, adding IQ: R² = .40, ΔR² = .27, F(1, 2284) = 1048.18, p < .001.'
    """
    if isinstance(blocks, str) or not blocks:
        raise LinealError("blocks is a list with an entry for each step, such as ['age + sex', 'income'].")
    refuse_unused(
        "there is no family=",
        link=link is not None and family is None,
        reference=reference is not None and family is None,
        zero=zero is not None and family is None,
    )
    column_names = set(map(str, getattr(data, "columns", ())))

    def written(block: str | Sequence[str]) -> str:
        return " + ".join(quoted(term) if term in column_names else term for term in as_list(block))

    steps = [written(block) for block in blocks]
    formula = f"{written(response)} ~ {' + '.join(steps)}"
    options: dict[str, Any] = {
        "weights": weights,
        "subset": subset,
        "contrasts": contrasts,
        "vcov": vcov,
        "cluster": cluster,
    }
    whole = (
        lm(formula, data, **options)
        if family is None
        else glm(formula, data, family=family, link=link, reference=reference, zero=zero, **options)
    )
    last = require_model(whole, "hierarchical")

    fits = []
    for count in range(len(steps)):
        right_side = " + ".join(steps[:count]) or "1"
        if not last.problem.terms.intercept:
            right_side += " - 1"
        fits.append(last.refit(last.problem.updated(f". ~ {right_side}", rows_of=[last.problem])))
    fits.append(last)
    return _hierarchy(fits, steps)


def _hierarchy(fits: list[Model], steps: list[str]) -> Hierarchy:
    """The first of the fits has none of the blocks."""
    changes = [compare(pair) for pair in itertools.pairwise(fits)]
    symbol = changes[0].symbol
    figures = [fit.statistics for fit in fits]
    shares = np.array([each.get("r_squared", each.get("r2_nagelkerke", math.nan)) for each in figures])
    columns: dict[str, Any] = {"step": range(1, len(fits)), "term": _added(fits, steps), "r_squared": shares[1:]}
    if "adj_r_squared" in figures[0]:
        columns["adj_r_squared"] = [each["adj_r_squared"] for each in figures[1:]]
    columns["r_squared_change"] = np.diff(shares)
    if "aic" in figures[0]:
        columns["aic"] = [each["aic"] for each in figures[1:]]
    columns["statistic"] = [change.columns["statistic"][1] for change in changes]
    columns["df"] = [int(change.columns["df"][1]) for change in changes]
    if symbol == "F":
        columns["df_residual"] = [np.ravel(change.df_denominator)[1] for change in changes]
    else:
        columns["df_residual"] = [each["df_residual"] for each in figures[1:]]
    columns["p_value"] = [change.columns["p_value"][1] for change in changes]
    return Hierarchy(fits[1:], columns, symbol)


def _added(fits: list[Model], steps: list[str]) -> list[str]:
    """Name what each step adds: as it was given for the console, and by its terms' labels for a paper."""
    names: list[str] = []
    for step, (before, after) in zip(steps, itertools.pairwise(fits), strict=True):
        known = set(map(frozenset, before.problem.terms.terms))
        new = [term for term in after.problem.terms.terms if frozenset(term) not in known]
        names.append(either(step, series([named_term(term, after.problem.frame.labels) for term in new])))
    return names
