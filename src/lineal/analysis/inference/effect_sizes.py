"""How much of the response's variance each term accounts for."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.analysis.inference.anova import anova
from lineal.analysis.inference.anova_table import Anova
from lineal.analysis.requirements import linear, require_residuals
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Table
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.errors import require_choice, require_proportion
from lineal.numerics.distributions.noncentral import f_noncentrality

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEASURES = {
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
        """A row for each term. Each measure has its limits in columns that end in _low and _high."""
        return self.table.copy()

    def _limits(self, measure: str) -> Any:
        require_choice("measure", measure, MEASURES)
        return self.table[[measure, f"{measure}_low", f"{measure}_high"]].to_numpy()

    def blocks(self) -> list[Block]:
        shown = [measure for measure in MEASURES if measure != "partial_omega_squared"]
        cells = [["{} [{}, {}]".format(*map(apa.bounded, row)) for row in self._limits(measure)] for measure in shown]
        notes = [f"With {numbers.percent(self.level)} intervals.", *self.tests.notes]
        table = Table(
            ["", *(MEASURES[measure] for measure in shown)],
            [list(self.table["term"]), *cells],
            frozenset([0]),
            notes=notes,
        )
        return [Heading(self.tests.title.replace("Analysis of variance", "Effect sizes", 1)), table]

    def apa(self, measure: str = "partial_eta_squared") -> str:
        """A line for each term: its test, and the measure with its interval."""
        return "\n".join(
            f"{term}: {self.tests.apa(term).rpartition(', partial')[0]}, {MEASURES[measure]} = {apa.bounded(size)}, "
            f"{apa.interval(low, high, self.level, unit=True)}."
            for term, (size, low, high) in zip(self.table["term"], self._limits(measure), strict=True)
            if not np.isnan(low)
        )

    def plot(self, measure: str = "partial_eta_squared") -> "Figure":
        from lineal.display.plots.estimates import interval_rows

        size, low, high = self._limits(measure).T
        return interval_rows(list(self.table["term"]), size, low, high, MEASURES[measure], 0)


def effect_sizes(fit: Any, *, type: int | str = 2, coding: str = "sum", level: float = 0.95) -> EffectSizes:
    """η², ω², their partial forms, the squared semipartial correlation and Cohen's f² of each term, with intervals.

    η² and ω² are shares of the ANOVA table's total, as in R's effectsize; the semipartial is a share of the response's.

    >>> sizes = li.effect_sizes(li.lm("mpg ~ wt + hp", li.dataset("mtcars")))
    >>> sizes.tidy()["partial_eta_squared"].round(3).tolist()
    [0.564, 0.299]
    """
    require_proportion("level", level)
    model = linear(fit, "effect_sizes", "Other fits have no sums of squares to share out; use standardize.", gls=False)
    require_residuals(model, "effect_sizes", 1)
    tests = anova(model, type=type, coding=coding)
    sumsq, df, statistic = (tests.table[key].to_numpy()[:-1] for key in ("sumsq", "df", "statistic"))
    error, error_df, variance = model.deviance, model.df_residual, model.dispersion
    total, excess = np.nansum(sumsq) + error, np.maximum(sumsq - df * variance, 0)
    shares = {
        "eta_squared": sumsq / total,
        "partial_eta_squared": sumsq / (sumsq + error),
        "omega_squared": excess / (total + variance),
        "partial_omega_squared": excess / (excess + model.n * variance),
        "semipartial_r_squared": sumsq * (1 - model.r_squared) / error,
    }
    # A robust F is the classical one over a design effect, which widens the interval in proportion.
    with np.errstate(divide="ignore", invalid="ignore"):
        design_effect = sumsq / df / variance / statistic if model.robust else np.ones(len(df))
    columns: dict[str, Any] = {"term": list(tests.table["term"][:-1]), "df": df}
    for name, share in shares.items():
        implied = share / (1 - share) * error_df / df / design_effect
        limits = np.array([f_noncentrality(f, d, model.covariance.df, level) for f, d in zip(implied, df, strict=True)])
        low, high = limits.reshape(-1, 2).T * design_effect
        columns |= {name: share, f"{name}_low": low / (low + error_df), f"{name}_high": high / (high + error_df)}
    for end in ("", "_low", "_high"):
        columns[f"cohens_f_squared{end}"] = columns[f"partial_eta_squared{end}"] / (
            1 - columns[f"partial_eta_squared{end}"]
        )
    return EffectSizes(tidy_frame(columns), tests, level)
