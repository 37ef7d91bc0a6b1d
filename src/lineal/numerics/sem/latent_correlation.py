"""This module estimates the polychoric, polyserial or Pearson correlation ρ between the residuals of two margins.

This is the second stage of Muthén's (1984) estimator, in which the margins' own parameters are held fixed.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lineal.numerics.arrays import TINY, Array
from lineal.numerics.sem.margins import INFINITE_BOUND, Margin, normal_density, normal_probability

MOST_CORRELATION = 0.999
_MOST_STEPS = 100
_TOLERANCE = 1e-8
_MOST_SQUARED_Z = 1e-8
_FLAT_SCORE = 1e-7
_CANCELLED_SHARE = 1e-7  # A sum that is a smaller share of its terms has lost half its digits.
_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(20)

_BY_LOG_SD = -1  # This is the derivative of a normal log-likelihood with respect to log σ, at a fixed residual z.


class PairScores(NamedTuple):
    """These are the derivatives of each row's log-likelihood for a pair of variables.

    Attributes:
        by_rho: The derivative with respect to their correlation.
        by_first: The derivatives with respect to the first margin's two quantities, which `Margin` describes.
        by_second: The same for the second margin.
    """

    by_rho: Array
    by_first: tuple[Array, Array | float]
    by_second: tuple[Array, Array | float]


def pair_scores(first: Margin, second: Margin, rho: float) -> PairScores:
    """Return the derivatives of the pair's log-likelihood at the correlation `rho`."""
    first_low, first_high = first.bounds
    second_low, second_high = second.bounds
    if first.is_ordered and second.is_ordered:
        return _polychoric_scores(first_low, first_high, second_low, second_high, rho)
    if second.is_ordered:
        return _polyserial_scores(first_low, second_low, second_high, rho)
    if first.is_ordered:
        swapped = _polyserial_scores(second_low, first_low, first_high, rho)
        return PairScores(swapped.by_rho, by_first=swapped.by_second, by_second=swapped.by_first)
    return _pearson_scores(first_low, second_low, rho)


def _pearson_scores(x: Array, y: Array, rho: float) -> PairScores:
    """Return the scores for two continuous variables with the standardised residuals x and y."""
    conditional_sd = np.sqrt(1 - rho**2)
    conditional_variance = conditional_sd**2
    quadratic_form = x * x - 2 * rho * x * y + y * y
    by_rho = (rho + x * y - rho * quadratic_form / conditional_variance) / conditional_variance
    by_x = (rho * y - x) / conditional_variance
    by_y = (rho * x - y) / conditional_variance
    return PairScores(by_rho, (by_x, _BY_LOG_SD), (by_y, _BY_LOG_SD))


def _polyserial_scores(x: Array, y_low: Array, y_high: Array, rho: float) -> PairScores:
    """Return the scores for a continuous residual x and an ordered variable whose residual y lies between bounds."""
    # Given x, y is normal with the mean ρx.
    conditional_sd = np.sqrt(1 - rho**2)
    low = (y_low - rho * x) / conditional_sd
    high = (y_high - rho * x) / conditional_sd
    probability = normal_probability(low, high)
    low_ratio = normal_density(low) / probability / conditional_sd
    high_ratio = normal_density(high) / probability / conditional_sd
    by_rho = high_ratio * (rho * high / conditional_sd - x) - low_ratio * (rho * low / conditional_sd - x)
    by_x = -x - rho * (high_ratio - low_ratio)
    return PairScores(by_rho, (by_x, _BY_LOG_SD), (-low_ratio, high_ratio))


def corner_density(x: Array, y: Array, rho: Array | float) -> Array:
    """Return the standard bivariate normal density."""
    variance = 1 - rho**2
    return np.asarray(np.exp((rho * x * y - (x * x + y * y) / 2) / variance) / (2 * np.pi * np.sqrt(variance)))


def corner_excess(x: Array, y: Array, rho: Array | float) -> Array:
    """Return the standard bivariate normal distribution function, less its value at ρ = 0.

    That is the integral of the density over the correlation, which is taken over the angle arcsin ρ.
    """
    angle = np.arcsin(rho)
    sines = np.sin(np.multiply.outer(angle, (_GAUSS_NODES + 1) / 2))
    exponents = ((x * y)[..., None] * sines - ((x * x + y * y) / 2)[..., None]) / (1 - sines**2)
    return np.asarray(np.exp(exponents) @ _GAUSS_WEIGHTS * angle / (4 * np.pi))


def _corner_shortfall(x: Array, y: Array, rho: Array) -> Array:
    """Return how far the distribution function is from its value at ρ = ±1, whichever is nearer.

    That is the rest of the integral in `corner_excess`. It is for corners far from the line on which the density lies.
    """
    y = y * np.sign(rho)
    angle = np.arccos(np.abs(rho))
    angles = np.multiply.outer(angle, (_GAUSS_NODES + 1) / 2)
    exponents = -((x - y) ** 2 / 2)[:, None] / np.sin(angles) ** 2 - (x * y)[:, None] / (1 + np.cos(angles))
    return np.asarray(np.sign(rho) * (np.exp(exponents) @ _GAUSS_WEIGHTS) * angle / (4 * np.pi))


def cell_probability(independent: Array, excess: Array, bounds: Sequence[Array], rho: Array | float) -> Array:
    """Return the probabilities of rectangles, from those at ρ = 0 and what ρ adds. `bounds` are x's two, then y's.

    The two parts cancel in a cell that a strong correlation all but rules out, such as a careless answer's. Such a cell
    has the probability 0 at ρ = ±1, so it is measured from there.
    """
    probability = independent + excess
    is_remote = probability < _CANCELLED_SHARE * independent
    if is_remote.any():
        x_low, x_high, y_low, y_high, own_rho = (
            np.broadcast_to(each, probability.shape)[is_remote] for each in (*bounds, rho)
        )
        probability[is_remote] = (
            _corner_shortfall(x_low, y_high, own_rho)
            + _corner_shortfall(x_high, y_low, own_rho)
            - _corner_shortfall(x_low, y_low, own_rho)
            - _corner_shortfall(x_high, y_high, own_rho)
        )
    return np.asarray(np.maximum(probability, TINY))


def _polychoric_scores(x_low: Array, x_high: Array, y_low: Array, y_high: Array, rho: float) -> PairScores:
    """Return the scores for two ordered variables, whose residuals x and y lie in a rectangle."""
    conditional_sd = np.sqrt(1 - rho**2)
    independent = normal_probability(x_low, x_high) * normal_probability(y_low, y_high)
    excess = np.zeros(len(x_low))
    by_rho = np.zeros(len(x_low))
    corners = ((x_low, y_low, 1), (x_low, y_high, -1), (x_high, y_low, -1), (x_high, y_high, 1))
    for x, y, sign in corners:
        finite = np.flatnonzero((np.abs(x) < INFINITE_BOUND) & (np.abs(y) < INFINITE_BOUND))
        excess[finite] += sign * corner_excess(x[finite], y[finite], rho)
        by_rho[finite] += sign * corner_density(x[finite], y[finite], rho)
    probability = cell_probability(independent, excess, (x_low, x_high, y_low, y_high), rho)

    def by_edge(edge: Array, other_low: Array, other_high: Array) -> Array:
        """Return the density along one edge of the rectangle, over the rectangle's probability."""
        low = (other_low - rho * edge) / conditional_sd
        high = (other_high - rho * edge) / conditional_sd
        ratio: Array = normal_density(edge) * normal_probability(low, high) / probability
        return ratio

    by_x = (-by_edge(x_low, y_low, y_high), by_edge(x_high, y_low, y_high))
    by_y = (-by_edge(y_low, x_low, x_high), by_edge(y_high, x_low, x_high))
    return PairScores(by_rho / probability, by_x, by_y)


def latent_correlation(first: Margin, second: Margin, weights: Array, start: float) -> float:
    """Return the maximum-likelihood estimate of ρ, or raise ArithmeticError if it is not found."""
    if not (first.is_ordered or second.is_ordered):
        return float(weights @ (first.bounds[0] * second.bounds[0]) / weights.sum())

    def scores(rho: Array, _: Array) -> tuple[Array, Array]:
        by_rho = pair_scores(first, second, float(rho[0])).by_rho
        return np.array([weights @ by_rho]), np.array([weights @ by_rho**2])

    return float(roots_of_scores(scores, np.array([start]))[0])


@np.errstate(divide="ignore", invalid="ignore")
def roots_of_scores(scores: Callable[[Array, Array], tuple[Array, Array]], start: Array) -> Array:
    """Find several correlations by secant steps inside shrinking brackets, or raise ArithmeticError.

    `scores` takes the values and the positions of those still sought. It returns their scores and their information.
    """
    roots = np.empty(len(start))
    active = np.arange(len(start))
    rho = np.clip(start, -MOST_CORRELATION, MOST_CORRELATION)
    low = np.full(len(start), -MOST_CORRELATION)
    high = -low
    previous: tuple[Array, Array] | None = None
    for _ in range(_MOST_STEPS):
        score, information = scores(rho, active)
        low = np.where(score > 0, rho, low)
        high = np.where(score > 0, high, rho)
        slope = -information if previous is None else (score - previous[1]) / (rho - previous[0])

        # A slope that is not negative leads to no maximum, so bisection takes over.
        proposal = np.where(slope < 0, rho - score / slope, np.inf)
        roots[active] = np.clip(proposal, low, high)
        # A secant to a far steeper point gives a tiny step anywhere, so the score itself must be negligible too.
        is_root = (np.abs(proposal - rho) < _TOLERANCE) & (score**2 <= _MOST_SQUARED_Z * information)
        # A likelihood that is greatest at ±1 levels off well before, and has no root to close in on.
        is_flat = np.abs(score) < _FLAT_SCORE
        roots[active[is_flat]] = rho[is_flat]
        goes_on = ~is_root & ~is_flat & (high - low >= _TOLERANCE)
        if not goes_on.any():
            return roots
        previous = (rho[goes_on], score[goes_on])
        proposal = np.where((low < proposal) & (proposal < high), proposal, (low + high) / 2)
        # A step goes at most halfway to ±1, near which an outlying row's probability underflows.
        rho = np.clip(proposal, (rho - 1) / 2, (rho + 1) / 2)[goes_on]
        active = active[goes_on]
        low = low[goes_on]
        high = high[goes_on]
    raise ArithmeticError
