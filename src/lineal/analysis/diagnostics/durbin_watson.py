"""The Durbin-Watson test of serial correlation."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from lineal.analysis.classical.result import HypothesisTest, one_sided_remark
from lineal.analysis.classical.samples import checked_alternative
from lineal.analysis.requirements import require_model, require_residuals
from lineal.display import apa, numbers
from lineal.display.statements import claimed
from lineal.errors import require_choice
from lineal.models.core.model import Model
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import TINY, Array
from lineal.numerics.distributions.tails import Alternative, p_value_from_tails
from lineal.numerics.linalg.triangular import orthogonal_complement
from lineal.prose import either, say

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LEVEL = 0.95
_EXACT_BELOW = 100
# Imhof's integral is taken over a grid in log u, and cannot resolve a smaller tail than this.
_GRID_REACH = 40
_GRID_STEP = 0.02
_LINEAR_BELOW = 1e-6
_SMALLEST_TAIL = 1e-16


def durbin_watson(fit: Model, *, alternative: Alternative = "two-sided") -> HypothesisTest:
    """Test the residuals, in the data's order, for correlation with their neighbours; "greater" means positive.

    As in R's lmtest, the p-value is exact under 100 rows, and beyond from the statistic's exact mean and variance.

    >>> li.durbin_watson(li.lm("mpg ~ wt + hp", li.dataset("mtcars"))).tidy()[["statistic", "p_value"]].round(3)
       statistic  p_value
    0      1.362    0.041
    """
    alternative = checked_alternative(alternative, _LEVEL)
    model = require_model(fit, "durbin_watson")
    residuals = require_residuals(model, "durbin_watson")
    pearson = residuals.pearson[residuals.counted]
    statistic = float(np.sum(np.diff(pearson) ** 2) / (pearson @ pearson))
    correlation = lag_correlation(pearson)
    if model.n < _EXACT_BELOW:
        below, above = _exact_tails(residuals, statistic)
    else:
        below, above = _normal_tails(residuals, statistic)
    p_value = p_value_from_tails(above, below, alternative)

    verdict = apa.significantly(p_value, _LEVEL, "were", "were not")
    figures = say("DW = {}, {}{}", apa.fixed(statistic, 2), apa.p(p_value), one_sided_remark(alternative))
    at_lag = say("The correlation at lag 1 was {}.", apa.bounded(correlation))
    return HypothesisTest(
        title=f"Durbin-Watson test: {model.formula}",
        symbol="DW",
        figures={"statistic": statistic, "p_value": p_value, "autocorrelation": correlation, "n": model.n},
        statement=claimed(f"Neighbouring residuals {verdict} significantly correlated", figures, "residuals"),
        alternative=alternative,
        notes=[either(f"Correlation at lag 1: {numbers.number(correlation, 3)}", at_lag), *model.problem.notes()],
        draw=partial(_draw, pearson),
        usual_plot="lag",
    )


def lag_correlation(residuals: Array) -> float:
    """Return the correlation of each residual with the next."""
    return float(residuals[1:] @ residuals[:-1] / (residuals @ residuals))


def _basis_on(residuals: Residuals, span: slice) -> Array:
    """Return Q', the transposed orthonormal basis of the weighted design, on a span of the rows that have weight."""
    rows = span if residuals.prior_weights is None else np.flatnonzero(residuals.prior_weights)[span]
    return residuals.orthonormal_rows(rows).T


def _exact_tails(residuals: Residuals, statistic: float) -> tuple[float, float]:
    """Return the lower and upper tails. The lower is P(Σ (λ − d) χ² < 0), by Imhof's (1961) integral."""
    residual_space = orthogonal_complement(_basis_on(residuals, slice(None)).T)
    eigenvalues = np.linalg.svdvals(np.diff(residual_space, axis=0)) ** 2
    eigenvalues = np.pad(eigenvalues, (0, residuals.fit.df_residual - len(eigenvalues)))
    integral = _imhof_integral(eigenvalues - statistic)
    below = max(0.5 - integral / np.pi, _SMALLEST_TAIL)
    above = max(0.5 + integral / np.pi, _SMALLEST_TAIL)
    return below, above


def _imhof_integral(weights: Array) -> float:
    """Integrate over a grid in log u, from where the integrand is linear in u to where it has died away."""
    sizes = np.maximum(np.abs(weights), TINY)
    start = min(np.log(_LINEAR_BELOW / sizes.sum()), 0)
    stop = 2 * _GRID_REACH / len(sizes) - np.log(sizes).mean()  # The decay is at most Π (u |weight|)^(−1/2).
    grid = np.exp(np.arange(start, min(stop, _GRID_REACH), _GRID_STEP))
    scaled = grid[:, None] * weights
    angle = np.arctan(scaled).sum(axis=1) / 2
    decay = np.exp(-np.log1p(scaled**2).sum(axis=1) / 4)
    below_grid = angle[0] / np.expm1(_GRID_STEP)  # These terms are a geometric series.
    return float(_GRID_STEP * (np.sum(np.sin(angle) * decay) + below_grid))


def _normal_tails(residuals: Residuals, statistic: float) -> tuple[float, float]:
    """Return the lower and upper tails of the normal distribution that has the statistic's mean and variance."""
    df = residuals.fit.df_residual
    trace, trace_of_square = _traces(residuals)
    variance = 2 * (trace_of_square - trace**2 / df) / (df * (df + 2))
    z = (statistic - trace / df) / np.sqrt(variance)
    return float(special.ndtr(z)), float(special.ndtr(-z))


def _traces(residuals: Residuals) -> tuple[float, float]:
    """Return the traces of MA and its square, where M = I − QQ' and A = D'D for the differencing matrix D.

    They need only Q'AQ and the squared norm of AQ, which are summed over spans of rows.
    """
    n = residuals.fit.n
    rank = residuals.fit.rank
    matrix = residuals.problem.matrix

    def span_sums(span: slice) -> Array:
        overlapping = slice(span.start, min(span.stop + 2, n))  # A second difference reaches two rows ahead.
        differences = np.diff(_basis_on(residuals, overlapping))
        within = differences[:, : span.stop - span.start]
        return np.append(np.dot(within, within.T), np.sum(np.diff(differences) ** 2))

    sums = np.sum(list(matrix.each_span(span_sums, matrix.width)), axis=0)
    quadratic_form = sums[:-1].reshape(rank, rank)
    squared_norm = sums[-1]
    for end in (slice(0, 2), slice(n - 2, n)):  # The first and last rows of A take first differences.
        squared_norm += np.sum(np.diff(_basis_on(residuals, end)) ** 2)
    trace = 2 * (n - 1) - np.trace(quadratic_form)
    trace_of_square = 2 * (3 * n - 4) - 2 * squared_norm + np.sum(quadratic_form**2)
    return trace, trace_of_square


def lag_panel(axes: "Axes", residuals: Array) -> None:
    """Draw each residual against the one before."""
    from lineal.display.plots.diagnostics import smoothed

    smoothed(axes, residuals[:-1], residuals[1:], robust=False)
    axes.set(xlabel="Previous row's residual", ylabel="Residual")


def _draw(residuals: Array, kind: str) -> "Figure":
    from lineal.display.plots.style import panels

    require_choice("kind", kind, ["lag"])
    with panels() as (figure, (axes,)):
        lag_panel(axes, residuals)
    return figure
