"""The check that a generalised model's fitted means agree with the data."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lineal.analysis.diagnostics.finding import Finding, Limits
from lineal.analysis.diagnostics.remedies import interactions_call
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import NORMAL_95, chisq_p_value
from lineal.numerics.glm.families import Family

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LIMITS = Limits(caution=0.05, problem=0.1)
_FEWEST_BINS = 3
_MOST_BINS = 40
_MOST_QUANTILE_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Bins:
    """Groups of rows with similar fitted values.

    Attributes:
        fitted: Each bin's mean fitted value.
        residuals: Its mean residual.
        errors: The standard error of that mean.
    """

    fitted: Array
    residuals: Array
    errors: Array

    @classmethod
    def of(cls, residuals: Residuals, family: Family) -> "Bins":
        means = residuals.means[residuals.counted]
        response = residuals.response[residuals.counted]
        weights = residuals.case_weights[residuals.counted]
        codes = _bin_edges(means).searchsorted(means)
        sizes = np.bincount(codes, weights)
        is_filled = sizes > 0

        def totals(values: Array) -> Array:
            return np.bincount(codes, weights * values)[is_filled]

        sizes = sizes[is_filled]
        errors = np.sqrt(totals(family.variance(means)) * residuals.fit.dispersion) / sizes
        return cls(totals(means) / sizes, totals(response - means) / sizes, errors)

    def draw(self, axes: "Axes") -> None:
        from lineal.display.plots import diagnostics, scatter, style

        margins = NORMAL_95 * self.errors
        axes.fill_between(self.fitted, -margins, margins, color=style.GREY, alpha=0.2, lw=0)
        scatter.points(axes, self.fitted, self.residuals)
        diagnostics.zero_line(axes)
        axes.set(xlabel="Fitted value", ylabel="Mean residual")


def _bin_edges(means: Array) -> Array:
    """Return the edges between about √n bins of equal counts."""
    count = min(max(round(math.sqrt(len(means))), _FEWEST_BINS), _MOST_BINS)
    stride = len(means) // _MOST_QUANTILE_ROWS + 1
    probabilities = np.linspace(0, 1, count + 1)[1:-1]
    return np.unique(np.quantile(means[::stride], probabilities))


def binned_residuals(residuals: Residuals, family: Family) -> Finding:
    """Compare the mean residuals in bins of the fitted value with what chance allows (Gelman and Hill, 2007)."""
    bins = Bins.of(residuals, family)
    count = len(bins.fitted)
    statistic = float(np.sum((bins.residuals / bins.errors) ** 2))
    df = count - 2
    p_value = float(chisq_p_value(statistic, df))
    misfit = math.sqrt(max(statistic - df, 0) / residuals.fit.n)
    verdict = _LIMITS.verdict(p_value, misfit)

    outside = np.count_nonzero(np.abs(bins.residuals) > NORMAL_95 * bins.errors)
    message = f"{outside} of {count} bins of fitted values miss the data by more than chance"
    if verdict == "ok":
        message += ", which is acceptable."
    else:
        message += ", so the link or the terms are off."
    remedy = "refit with another link="
    if len(residuals.problem.terms.predictors) > 1:
        remedy = f"{interactions_call(residuals.problem.terms)}, or another link="
    return Finding("binned residuals", verdict, "typical miss, in SDs", misfit, p_value, message, remedy, bins.draw)
