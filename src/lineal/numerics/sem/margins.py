"""This module regresses one dependent variable on the exogenous ones, by ordered probit or by least squares.

These univariate fits are the first stage of Muthén's (1984) estimator.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from lineal.numerics.arrays import TINY, Array

INFINITE_BOUND = 12.0  # This stands for an infinite threshold on the standard normal scale.
_MOST_NEWTON_STEPS = 25
_STEP_TOLERANCE = 1e-7


def normal_density(z: Array) -> Array:
    """Return the standard normal density."""
    density: Array = np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    return density


def normal_probability(low: Array, high: Array) -> Array:
    """Return the probability that a standard normal variable lies between two bounds. It is never quite zero."""
    # An interval above zero is reflected into the lower tail, where the subtraction loses no digits.
    sign = np.where(low > 0, -1, 1)
    probability: Array = np.maximum(sign * (special.ndtr(sign * high) - special.ndtr(sign * low)), TINY)
    return probability


@dataclass(frozen=True)
class Margin:
    """A margin is the fitted regression of one variable.

    A row's likelihood depends on the parameters only through two quantities. For an ordered variable, they are the
    lower and the upper bound of its standardised residual. For a continuous one, they are that residual and log σ.

    Attributes:
        is_ordered: Whether the variable is ordered.
        parameters: The thresholds and the slopes if it is ordered, or else the intercept, the slopes and the variance.
        bounds: The lower and upper bounds of each row's standardised residual. They are equal if it is continuous.
        jacobians: The derivatives of the two quantities with respect to the parameters.
        scores: The derivatives of each row's log-likelihood with respect to the parameters.
    """

    is_ordered: bool
    parameters: Array
    bounds: tuple[Array, Array]
    jacobians: tuple[Array, Array]
    scores: Array

    def chain_rule(self, by_first: Array | float, by_second: Array | float) -> Array:
        """Turn each row's derivatives with respect to the two quantities into those with respect to the parameters."""
        through_first = self.jacobians[0] * np.reshape(by_first, (-1, 1))
        through_second = self.jacobians[1] * np.reshape(by_second, (-1, 1))
        return np.asarray(through_first + through_second)


def continuous_margin(y: Array, x: Array, weights: Array) -> Margin:
    """Fit a linear regression with normal errors by maximum likelihood."""
    design = np.column_stack([np.ones(len(y)), x])
    coef = np.linalg.solve((design.T * weights) @ design, design.T @ (weights * y))
    residuals = y - design @ coef
    variance = weights @ residuals**2 / weights.sum()
    sd = np.sqrt(variance)
    z = residuals / sd
    z_jacobian = np.column_stack([-design / sd, -z / (2 * variance)])
    log_sd_jacobian = np.append(np.zeros(len(coef)), 0.5 / variance)
    return Margin(
        is_ordered=False,
        parameters=np.append(coef, variance),
        bounds=(z, z),
        jacobians=(z_jacobian, log_sd_jacobian),
        scores=-z[:, None] * z_jacobian - log_sd_jacobian,  # The log-likelihood is −z² / 2 − log σ.
    )


def ordered_margin(codes: Array, levels: int, x: Array, weights: Array, start: Array | None = None) -> Margin:
    """Fit an ordered probit regression, whose log-likelihood is concave, by Newton's method.

    This raises ArithmeticError if a level is empty or is separated by the predictors.
    """
    counts = np.bincount(codes, weights, levels)
    if not counts.all():
        raise ArithmeticError
    if start is None:
        thresholds = special.ndtri(counts.cumsum()[:-1] / counts.sum())
        theta = np.append(thresholds, np.zeros(x.shape[1]))
    else:
        theta = start

    # Row k picks the threshold below level k. The first and the last row are zeros, for those thresholds are infinite.
    threshold_below = np.eye(levels + 1)[:, 1:-1]
    low_design = np.hstack([threshold_below[codes], -x])
    high_design = np.hstack([threshold_below[codes + 1], -x])
    for _ in range(_MOST_NEWTON_STEPS):
        low = np.where(codes == 0, -INFINITE_BOUND, low_design @ theta)
        high = np.where(codes == levels - 1, INFINITE_BOUND, high_design @ theta)
        probability = normal_probability(low, high)
        low_ratio = normal_density(low) / probability
        high_ratio = normal_density(high) / probability
        scores = high_design * high_ratio[:, None] - low_design * low_ratio[:, None]
        information = (
            (scores.T * weights) @ scores
            + (high_design.T * (weights * high * high_ratio)) @ high_design
            - (low_design.T * (weights * low * low_ratio)) @ low_design
        )
        step = np.linalg.solve(information, weights @ scores)
        if np.abs(high_design @ step).max() < _STEP_TOLERANCE:
            return Margin(
                is_ordered=True,
                parameters=theta + step,
                bounds=(low, high),
                jacobians=(low_design, high_design),
                scores=scores,
            )
        while _thresholds_cross(theta + step, levels):
            step /= 2
        theta = theta + step
    raise ArithmeticError


def _thresholds_cross(theta: Array, levels: int) -> bool:
    thresholds = theta[: levels - 1]
    return bool((np.diff(thresholds) <= 0).any())
