"""The Durbin-Watson test of serial correlation."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from lineal.analysis.classical.result import HypothesisTest
from lineal.analysis.classical.samples import checked_alternative
from lineal.analysis.requirements import (
    require_model,
    require_residuals,
)
from lineal.display import apa, numbers
from lineal.models.core.model import Model
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import p_value_from_tails
from lineal.numerics.linalg.triangular import orthogonal_complement

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_EXACT_BELOW = 100


def durbin_watson(fit: Model, *, alternative: str = "two-sided") -> HypothesisTest:
    """Test the residuals, in the data's order, for correlation with their neighbours; "greater" means positive.

    As in R's lmtest, the p-value is exact under 100 rows, and beyond from the statistic's exact mean and variance.

    >>> li.durbin_watson(li.lm("mpg ~ wt + hp", li.dataset("mtcars"))).tidy()[["statistic", "p_value"]].round(3)
       statistic  p_value
    0      1.362    0.041
    """
    alternative = checked_alternative(alternative, 0.95)
    model = require_model(fit, "durbin_watson")
    rows = require_residuals(model, "durbin_watson")
    residuals = rows.pearson[rows.counted]
    statistic = float(np.sum(np.diff(residuals) ** 2) / (residuals @ residuals))
    correlation = float(residuals[1:] @ residuals[:-1] / (residuals @ residuals))
    below, above = (_exact if model.n < _EXACT_BELOW else _approximate)(rows, statistic)
    p_value = p_value_from_tails(above, below, alternative)
    verdict = apa.significantly(p_value, 0.95, "were", "were not")
    return HypothesisTest(
        f"Durbin-Watson test: {model.formula}",
        "DW",
        {"statistic": statistic, "p_value": p_value, "autocorrelation": correlation, "n": model.n},
        f"Neighbouring residuals {verdict} significantly correlated, DW = {numbers.fixed(statistic, 2)},"
        f" {apa.p(p_value)}.",
        alternative=alternative,
        notes=[f"Correlation at lag 1: {numbers.number(correlation, 3)}", *model.problem.notes()],
        draw=partial(_draw, residuals),
    )


def _orthonormal_rows(fit: Residuals, span: slice) -> Array:
    """Q' on some of the rows that count."""
    rows = span if fit.prior_weights is None else np.flatnonzero(fit.prior_weights)[span]
    block: Array = np.dot(fit.whitener.T, fit.problem.matrix.block(rows))
    return block if fit.working_weights is None else block * np.sqrt(fit.working_weights[rows])


def _exact(fit: Residuals, statistic: float) -> tuple[float, float]:
    """P(Σ (λ − d) χ² < 0) by Imhof's (1961) integral, with the trapezoid rule in log u."""
    residual_space = orthogonal_complement(_orthonormal_rows(fit, slice(None)).T)
    weights = np.linalg.svdvals(np.diff(residual_space, axis=0)) ** 2
    weights = np.pad(weights, (0, fit.fit.df_residual - len(weights))) - statistic
    scaled = np.exp(np.arange(-40, 40, 0.02))[:, None] * weights
    integral = 0.02 * np.sum(np.sin(np.arctan(scaled).sum(axis=1) / 2) * np.exp(-np.log1p(scaled**2).sum(axis=1) / 4))
    return max(0.5 - integral / np.pi, 1e-16), max(0.5 + integral / np.pi, 1e-16)


def _approximate(fit: Residuals, statistic: float) -> tuple[float, float]:
    """With A = D'D for the differencing matrix D, the moments need Q'AQ and the length of AQ."""
    n, df = fit.fit.n, fit.fit.df_residual

    def span_sums(span: slice) -> Array:
        steps = np.diff(_orthonormal_rows(fit, slice(span.start, min(span.stop + 2, n))))
        own = steps[:, : span.stop - span.start]
        return np.append(np.dot(own, own.T), np.sum(np.diff(steps) ** 2))

    sums = np.sum(list(fit.problem.matrix.each_span(span_sums, fit.problem.matrix.width)), axis=0)
    inner = sums[:-1].reshape(fit.fit.solution.rank, fit.fit.solution.rank)
    ends = sum(np.sum(np.diff(_orthonormal_rows(fit, span)) ** 2) for span in (slice(0, 2), slice(n - 2, n)))
    trace, trace_of_square = 2 * (n - 1) - np.trace(inner), 2 * (3 * n - 4) - 2 * (sums[-1] + ends) + np.sum(inner**2)
    z = (statistic - trace / df) / np.sqrt(2 * (trace_of_square - trace**2 / df) / (df * (df + 2)))
    return float(special.ndtr(z)), float(special.ndtr(-z))


def lag_panel(axes: Any, residuals: Array) -> None:
    from lineal.display.plots.diagnostics import smoothed

    smoothed(axes, residuals[:-1], residuals[1:], robust=False)
    axes.set(xlabel="Previous row's residual", ylabel="Residual")


def _draw(residuals: Array, _: str) -> "Figure":
    from lineal.display.plots.style import panels

    with panels() as (figure, (axes,)):
        lag_panel(axes, residuals)
    return figure
