"""This module estimates the polychoric, polyserial or Pearson correlation ρ between the residuals of two margins.

This is the second stage of Muthén's (1984) estimator, in which the margins' own parameters are held fixed.
"""

from typing import NamedTuple

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.sem.margins import INFINITE_BOUND, Margin, normal_density, normal_probability

MOST_CORRELATION = 0.999
_MOST_STEPS = 100
_TOLERANCE = 1e-8
_LEAST_CELL_PROBABILITY = 1e-15
_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(20)

_ALL_ROWS = slice(None)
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


def pair_scores(first: Margin, second: Margin, rho: float, rows: slice | Array = _ALL_ROWS) -> PairScores:
    """Return the derivatives of the pair's log-likelihood on some rows, at the correlation `rho`."""
    first_low, first_high = (bound[rows] for bound in first.bounds)
    second_low, second_high = (bound[rows] for bound in second.bounds)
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


def _polychoric_scores(x_low: Array, x_high: Array, y_low: Array, y_high: Array, rho: float) -> PairScores:
    """Return the scores for two ordered variables, whose residuals x and y lie in a rectangle."""
    conditional_sd = np.sqrt(1 - rho**2)

    # The bivariate normal's distribution function is its value at ρ = 0 plus the integral of its density over the
    # correlation. The integral is taken over the angle arcsin ρ, at each finite corner of the rectangle.
    angle = np.arcsin(rho)
    sines = np.sin(angle * (_GAUSS_NODES + 1) / 2)
    probability = normal_probability(x_low, x_high) * normal_probability(y_low, y_high)
    by_rho = np.zeros(len(x_low))
    corners = ((x_low, y_low, 1), (x_low, y_high, -1), (x_high, y_low, -1), (x_high, y_high, 1))
    for x, y, sign in corners:
        finite = np.flatnonzero((np.abs(x) < INFINITE_BOUND) & (np.abs(y) < INFINITE_BOUND))
        product = x[finite] * y[finite]
        half_squares = (x[finite] ** 2 + y[finite] ** 2) / 2
        constant = sign * angle / (4 * np.pi)
        integrand = constant * np.exp((product[:, None] * sines - half_squares[:, None]) / (1 - sines**2))
        probability[finite] += integrand @ _GAUSS_WEIGHTS
        exponent = (rho * product - half_squares) / conditional_sd**2
        by_rho[finite] += sign * np.exp(exponent) / (2 * np.pi * conditional_sd)
    probability = np.maximum(probability, _LEAST_CELL_PROBABILITY)

    def by_edge(edge: Array, other_low: Array, other_high: Array) -> Array:
        """Return the density along one edge of the rectangle, over the rectangle's probability."""
        low = (other_low - rho * edge) / conditional_sd
        high = (other_high - rho * edge) / conditional_sd
        ratio: Array = normal_density(edge) * normal_probability(low, high) / probability
        return ratio

    by_x = (-by_edge(x_low, y_low, y_high), by_edge(x_high, y_low, y_high))
    by_y = (-by_edge(y_low, x_low, x_high), by_edge(y_high, x_low, x_high))
    return PairScores(by_rho / probability, by_x, by_y)


def latent_correlation(
    first: Margin, second: Margin, weights: Array, start: float, rows: slice | Array = _ALL_ROWS
) -> float:
    """Return the maximum-likelihood estimate of ρ, or raise ArithmeticError if it is not found.

    The root of the score is found by secant steps inside a shrinking bracket. `weights` are those of the `rows`.
    """
    if not (first.is_ordered or second.is_ordered):
        return float(weights @ (first.bounds[0] * second.bounds[0]) / weights.sum())
    rho = start
    low = -MOST_CORRELATION
    high = MOST_CORRELATION
    previous: tuple[float, float] | None = None
    for _ in range(_MOST_STEPS):
        scores = pair_scores(first, second, rho, rows).by_rho
        score = float(weights @ scores)
        if score > 0:
            low = rho
        else:
            high = rho

        if previous is None:
            slope = -float(weights @ scores**2)  # The squared scores estimate the information.
        else:
            previous_rho, previous_score = previous
            slope = (score - previous_score) / (rho - previous_rho)
        previous = (rho, score)

        # A slope that is not negative leads to no maximum, so bisection takes over.
        proposal = rho - score / slope if slope < 0 else np.inf
        if abs(proposal - rho) < _TOLERANCE or high - low < _TOLERANCE:
            return float(np.clip(proposal, low, high))
        rho = proposal if low < proposal < high else (low + high) / 2
    raise ArithmeticError
