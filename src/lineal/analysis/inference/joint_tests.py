"""Tests of the effects among some adjusted means, within each of their families: simple effects."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from lineal.display import apa
from lineal.display.blocks import Block, Heading
from lineal.display.result import Result
from lineal.display.statements import Statement, labelled
from lineal.display.tabulate import tabulate
from lineal.display.tidy import Columns, records
from lineal.errors import LinealError, require_choice
from lineal.models.core.anova_table import DENOMINATOR_DF
from lineal.models.core.capabilities import OwnJointTests
from lineal.models.core.joint_test import JointTest
from lineal.models.marginal.grid import Grid, Settings, count_rows, crossed
from lineal.models.marginal.predicted_grid import PredictedGrid, keyed, keyed_table, places
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.multiplicity import ADJUSTMENTS, Adjustment, adjusted
from lineal.prose import Text, either, paper_only, say

_ROUNDING = 1e-13  # A sum that is this share of the size of its terms is only rounding.


@dataclass(frozen=True, eq=False, repr=False)
class JointTests(Result):
    """The result of `joint_tests` on adjusted means.

    Attributes:
        title: The heading.
        settings: The values, on each row, of the variables that divide the means into families.
        columns: The other columns of the tidy table.
        grid: The grid on which the means were made.
        symbol: "F" or "χ²".
        notes: The notes under the table.
    """

    title: str
    settings: Settings
    columns: Columns
    grid: Grid
    symbol: str
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        return keyed(self.grid, self.settings, self.columns)

    def blocks(self) -> list[Block]:
        headings = {
            "term": paper_only("Source"),
            "df_residual": DENOMINATOR_DF,
            "statistic": say(self.symbol),
            "partial_eta_squared": say("Partial η²"),
        }
        table = tabulate(
            self.columns, headings, meanings={"partial_eta_squared": "bounded"}, notes=self.notes, marks_missing=True
        )
        return [Heading(self.title), keyed_table(self.grid, self.settings, table)]

    def figures(self, row: Mapping[str, Any]) -> Text:
        """Return one test in APA style."""
        if math.isnan(row["statistic"]):
            return say("not testable")
        words = apa.test(self.symbol, row["statistic"], row["p_value"], row["df"], row.get("df_residual", math.inf))
        if "partial_eta_squared" in row:
            words += say(", partial η² = {}", apa.bounded(row["partial_eta_squared"]))
        return words

    def _statements(self) -> list[Statement]:
        rows = records(self.columns)
        if not self.settings:
            return [labelled(row["term"], self.figures(row)) for row in rows]
        statements = []
        for row, place in zip(rows, places(self.grid, self.settings), strict=True):
            name = say("{} at {}", row["term"], place.words)
            statements.append(labelled(name, self.figures(row), str(name), *place.terms, str(row["term"])))
        return statements


def joint_tests(means: PredictedGrid, by: Sequence[str], adjust: Adjustment, notes: list[str]) -> JointTests:
    """Test each main effect and interaction of the other variables, at each setting of those in `by`."""
    require_choice("adjust", adjust, ADJUSTMENTS)
    grid = means.grid
    sizes = {name: len(values) for name, values in means.values.items() if name not in by}
    varying = [name for name, size in sizes.items() if size > 1]
    if not varying:
        raise LinealError("There is only one mean in each family, so nothing can be tested. Give more values in at=.")
    families = crossed({name: means.values[name] for name in by})
    runs = means.rows.reshape(count_rows(families), -1, means.rows.shape[1])
    own = grid.fit.capability(OwnJointTests)
    subsets = [term for order in range(len(varying)) for term in itertools.combinations(varying, order + 1)]
    contrasts = {term: _effect_rows(sizes, term, runs) for term in subsets}
    terms = [term for term in subsets if contrasts[term][:, :, :-1].any()]  # The model may lack an interaction.
    if not terms:
        raise LinealError("No coefficient tells these means apart, so nothing can be tested. Name another term.")
    tests = [_tested(grid, contrasts[term][family], own) for family in range(len(runs)) for term in terms]

    names = [either(":".join(term), " × ".join(grid.variables[name].label for name in term)) for term in terms]
    columns: dict[str, Any] = {"term": names * len(runs), "df": np.array([test.df for test in tests])}
    symbol = "χ²" if any(test.symbol == "χ²" for test in tests) else "F"
    if symbol == "F":
        columns["df_residual"] = np.array([test.df_residual for test in tests])
    columns["statistic"] = np.array([test.statistic for test in tests])
    columns["p_value"] = adjusted(np.array([test.p_value for test in tests]), adjust)
    said: list[str] = []
    if len(tests) > 1:
        said.append(say("{} are {}.", either("P-values", say("The p-values")), ADJUSTMENTS[adjust]))
    if own is not None:
        columns["partial_eta_squared"] = np.array([test.partial_eta_squared for test in tests])
        said += own.notes(tests)
    if grid.scale.name:
        said.append(f"Tests are on the {grid.scale.name} scale.")
    title = say("Tests of {}", grid.named(varying))
    if by:
        title = say("Simple effects of {} by {}", grid.named(varying), grid.named(by))
    settings = {name: np.repeat(values, len(terms)) for name, values in families.items()}
    return JointTests(title, settings, columns, grid, symbol, [*said, *notes])


def _effect_rows(sizes: Mapping[str, int], term: Sequence[str], runs: Array) -> Array:
    """Return each family's contrasts of a term, averaged over other variables. The first variable varies fastest."""
    factors = [
        np.diff(np.eye(size), axis=0) if name in term else np.full((1, size), 1 / size) for name, size in sizes.items()
    ]
    weights = reduce(np.kron, reversed(factors))
    rows = weights @ runs
    return np.where(np.abs(rows) <= _ROUNDING * (np.abs(weights) @ np.abs(runs)), 0.0, rows)


def _tested(grid: Grid, rows: Array, own: OwnJointTests | None) -> JointTest:
    estimates = grid.fit.estimates
    contrasts = rows[:, :-1]
    _, errors = estimates.combine(contrasts)
    if np.isnan(errors[contrasts.any(axis=1)]).any() or not contrasts.any():
        return JointTest(math.nan, len(rows), math.nan)
    if own is not None:
        return own.test(contrasts)
    return estimates.joint(contrasts, -rows[:, -1])
