"""How much of the response's variance each term accounts for."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from lineal.analysis.inference.anova import TermTests
from lineal.analysis.inference.term_tests import Coding, TestType, checked_type
from lineal.analysis.requirements import require_least_squares, require_model
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Table
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.errors import require_choice, require_proportion
from lineal.models.core.anova_table import Anova
from lineal.models.core.model import Model
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.noncentral import f_noncentrality

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Measure: TypeAlias = Literal[
    "eta_squared",
    "partial_eta_squared",
    "omega_squared",
    "partial_omega_squared",
    "semipartial_r_squared",
    "cohens_f_squared",
]
MEASURES: dict[Measure, str] = {
    "eta_squared": "η²",
    "partial_eta_squared": "partial η²",
    "omega_squared": "ω²",
    "partial_omega_squared": "partial ω²",
    "semipartial_r_squared": "sr²",
    "cohens_f_squared": "f²",
}


@dataclass(frozen=True, eq=False, repr=False)
class EffectSizes(Result):
    """The result of `effect_sizes`."""

    table: pd.DataFrame
    tests: Anova
    level: float

    def tidy(self) -> pd.DataFrame:
        """Return a row for each term. Each measure has its limits in columns that end in _low and _high."""
        return self.table.copy()

    def _with_limits(self, measure: Measure) -> Array:
        require_choice("measure", measure, MEASURES)
        return self.table[[measure, f"{measure}_low", f"{measure}_high"]].to_numpy()

    def blocks(self) -> list[Block]:
        header = [""]
        columns = [list(self.table["term"])]
        for measure, symbol in MEASURES.items():
            if measure != "partial_omega_squared":
                header.append(symbol)
                rows = self._with_limits(measure)
                columns.append([f"{apa.bounded(x)} [{apa.bounded(low)}, {apa.bounded(high)}]" for x, low, high in rows])
        notes = [f"With {numbers.percent(self.level)} intervals.", *self.tests.notes]
        title = self.tests.title.replace("Analysis of variance", "Effect sizes", 1)
        return [Heading(title), Table(header, columns, frozenset([0]), notes=notes)]

    def apa(self, measure: Measure = "partial_eta_squared") -> str:
        """Return a line for each term: its test, and the measure with its interval."""
        tests = self.tests.test_words()
        lines = []
        for term, (size, low, high) in zip(self.table["term"], self._with_limits(measure), strict=True):
            if not np.isnan(low):
                interval = apa.interval(low, high, self.level, unit=True)
                lines.append(f"{term}: {tests[term]}, {MEASURES[measure]} = {apa.bounded(size)}, {interval}.")
        return "\n".join(lines)

    def plot(self, measure: Measure = "partial_eta_squared") -> "Figure":
        from lineal.display.plots.estimates import interval_rows

        size, low, high = self._with_limits(measure).T
        return interval_rows(list(self.table["term"]), size, low, high, MEASURES[measure], 0)


def effect_sizes(fit: Model, *, type: TestType = 2, coding: Coding = "sum", level: float = 0.95) -> EffectSizes:
    """Give each term's η², ω², their partial forms, squared semipartial correlation and Cohen's f², with intervals.

    η² and ω² are shares of the ANOVA table's total, as in R's effectsize; the semipartial is a share of the response's.

    >>> sizes = li.effect_sizes(li.lm("mpg ~ wt + hp", li.dataset("mtcars")))
    >>> sizes.tidy()["partial_eta_squared"].round(3).tolist()
    [0.564, 0.299]
    """
    require_proportion("level", level)
    fit = require_model(fit, "effect_sizes")
    instead = "Other fits have no sums of squares to share out; use standardize."
    squares = require_least_squares(fit, "effect_sizes", instead)
    terms = TermTests.of(fit, checked_type(type, coding), coding)
    sumsq = terms.reductions
    assert sumsq is not None
    df = np.array([test.df for test in terms.tests], int)
    total = np.nansum(sumsq) + squares.deviance
    excess = np.maximum(sumsq - df * squares.dispersion, 0)
    shares = {
        "eta_squared": sumsq / total,
        "partial_eta_squared": sumsq / (sumsq + squares.deviance),
        "omega_squared": excess / (total + squares.dispersion),
        "partial_omega_squared": excess / (excess + squares.n * squares.dispersion),
        "semipartial_r_squared": sumsq * (1 - squares.r_squared) / squares.deviance,
    }
    # A robust F is the classical one over a design effect, which widens the interval in proportion.
    design_effects = np.ones(len(df))
    if fit.estimates.is_robust:
        with np.errstate(divide="ignore", invalid="ignore"):
            design_effects = sumsq / squares.dispersion / np.array([test.chi_squared for test in terms.tests])

    columns: dict[str, Any] = {"term": terms.labels, "df": df}
    for name, share in shares.items():
        implied_f = share / (1 - share) * squares.df_residual / df / design_effects
        limits = [
            f_noncentrality(f, test.df, test.df_residual, level) for f, test in zip(implied_f, terms.tests, strict=True)
        ]
        low, high = np.array(limits).reshape(-1, 2).T * design_effects
        columns[name] = share
        columns[f"{name}_low"] = low / (low + squares.df_residual)
        columns[f"{name}_high"] = high / (high + squares.df_residual)
    for suffix in ("", "_low", "_high"):
        partial_share = columns[f"partial_eta_squared{suffix}"]
        columns[f"cohens_f_squared{suffix}"] = partial_share / (1 - partial_share)
    return EffectSizes(tidy_frame(columns), terms.table(), level)
