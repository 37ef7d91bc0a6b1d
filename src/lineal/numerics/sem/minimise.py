"""This module minimises a discrepancy, for a batch of samples at once."""

from typing import NamedTuple

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.sem.discrepancy import Discrepancy, GroupPoint, Point, unit_diagonal

MOST_STEPS = 500

# A sample has converged when the squared length of its scaled gradient is under the first tolerance. The second is
# enough if the damping shows that no step makes progress.
_GRADIENT_TOLERANCE = 1e-19
_STALLED_GRADIENT_TOLERANCE = 1e-12
_NEWTON_GAIN = 1e-2  # Newton's method takes over once a step has gained less than this.

_LEAST_DAMPING = 1e-12
_LEAST_DAMPING_AFTER_FAILURE = 1e-3
_STALLED_DAMPING = 1e6
_MOST_DAMPING = 1e12
_DAMPING_DECREASE = 5
_DAMPING_INCREASE = 8

_SUFFICIENT_DECREASE = 0.1  # A step that gains less than this share of what it promised has overshot.
_VALUE_ROUNDING = 1e-13  # Rounding hides relative gains smaller than this.


class Minimum(NamedTuple):
    """These are each sample's estimates, discrepancy and success, and the number of steps that the slowest took."""

    theta: Array
    values: Array
    converged: Array
    steps: int


@np.errstate(all="ignore")  # A step to impossible parameters is simply rejected.
def minimise(discrepancy: Discrepancy[GroupPoint], start: Array, most_steps: int = MOST_STEPS) -> Minimum:
    """Minimise by Fisher scoring, and near the end by Newton's method, which a model's misfit does not slow.

    Both have Levenberg-Marquardt damping: a step that fails is tried again with more.
    """
    n_samples = len(start)
    theta = start.copy()
    point = discrepancy.at(start)
    values = point.value.copy()
    damping = np.full(n_samples, _LEAST_DAMPING)
    is_near = np.zeros(n_samples, bool)
    converged = np.zeros(n_samples, bool)
    active = np.arange(n_samples)  # These samples have neither converged nor failed.
    steps = 0
    while steps < most_steps:
        information, scale = unit_diagonal(_finite(point.information))
        gradient = _finite(point.gradient) / scale
        tolerance = np.where(damping[active] > _STALLED_DAMPING, _STALLED_GRADIENT_TOLERANCE, _GRADIENT_TOLERANCE)
        done = (gradient**2).sum(axis=1) < tolerance
        converged[active[done]] = np.isfinite(values[active[done]])
        if done.all():
            break

        ridge = damping[active, None, None] * np.eye(start.shape[1])
        curvature = _curvature(point, information, scale, ridge, is_near[active])
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        trial = theta[active] + step / scale
        trial_point = discrepancy.at(trial)
        gain = values[active] - trial_point.value
        least_gain = _SUFFICIENT_DECREASE * (step * gradient).sum(axis=1) - _VALUE_ROUNDING * (1 + values[active])
        accepted = (gain >= least_gain) & ~done & np.isfinite(trial_point.value)
        theta[active[accepted]] = trial[accepted]
        values[active[accepted]] = trial_point.value[accepted]
        is_near[active[accepted]] = gain[accepted] < _NEWTON_GAIN

        less_damping = np.maximum(damping[active] / _DAMPING_DECREASE, _LEAST_DAMPING)
        more_damping = np.maximum(damping[active] * _DAMPING_INCREASE, _LEAST_DAMPING_AFTER_FAILURE)
        damping[active] = np.where(accepted, less_damping, more_damping)
        steps += 1

        goes_on = ~done & (damping[active] < _MOST_DAMPING)
        if not goes_on.any():
            break
        if not goes_on.all():
            active = active[goes_on]
            discrepancy = discrepancy.of_samples(goes_on)
        if accepted.all():
            point = trial_point
        elif accepted.any() or not goes_on.all():
            point = discrepancy.at(theta[active])
    return Minimum(theta, values, converged, steps)


def _finite(values: Array) -> Array:
    return values if np.isfinite(values).all() else np.nan_to_num(values)


def _curvature(point: Point[GroupPoint], information: Array, scale: Array, ridge: Array, is_near: Array) -> Array:
    """Return the damped Hessian where the minimum is near and that is positive definite, or else the information."""
    curvature: Array = information + ridge
    if is_near.any():
        hessian = _finite(point.hessian) / scale[..., None] / scale[..., None, :] + ridge
        for sample in np.flatnonzero(is_near):
            if is_positive_definite(hessian[sample]):
                curvature[sample] = hessian[sample]
    return curvature


def is_positive_definite(matrix: Array) -> bool:
    """Say whether a symmetric matrix has a Cholesky factor."""
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True
