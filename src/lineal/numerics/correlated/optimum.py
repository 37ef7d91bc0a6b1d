"""The search for the least deviance, and the uncertainty of the parameters there."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.correlated.likelihood import Likelihood, Point

_MOST_STEPS = 500
_MOST_SHORTENINGS = 20
_LONGEST_STEP = 1.0
_SETTLED = 1e-13  # The search ends when a step promises no greater fall in the deviance than this.
_CONVERGED = 1e-7  # If rounding ends it earlier, it has converged provided that the promise is below this.
_ROUNDING = 1e-13  # The error of the deviance, for each row.
_DIFFERENCE = 1e-4
_RIVAL = 20  # A start whose deviance is this near the least so far may lead to a lesser one.
_FLAT = 1e-7  # A curvature that is this share of the greatest, or of 1, is none.


class NoOptimumError(ArithmeticError):
    """The deviance falls without end, or is flat in some direction."""


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """How the parameters vary from sample to sample, and the coefficients' covariance with them.

    Attributes:
        root: A root of the parameters' covariance, which is twice the inverse of the deviance's Hessian.
        errors: The error of the coefficients' covariance, as the stack of matrices that `contrast_df` takes.
    """

    root: Array
    errors: Array


def minimise(likelihood: Likelihood, starts: Sequence[Array]) -> Point:
    """Descend from the best of some starts, and again from the mirror image of the SDs if that fits about as well.

    Where errors are nearly perfectly correlated, the likelihood sees how much a subject's SDs differ far better than
    which is the larger. It then has a second peak, near the first with the signs of the log SDs reversed.
    """
    trials = (_tried(likelihood, start) for start in starts)
    point = min((each for each in trials if each), key=lambda each: each.deviance, default=None)
    if point is None:
        raise NoOptimumError
    point = _descend(point)
    size = likelihood.structure.size
    if len(point.parameters) == size:
        return point
    mirrored = _tried(likelihood, np.append(point.parameters[:size], -point.parameters[size:]))
    if mirrored is not None and mirrored.deviance < point.deviance + _RIVAL:
        with suppress(NoOptimumError):
            return min(point, _descend(mirrored), key=lambda each: each.deviance)
    return point


def _descend(point: Point) -> Point:
    """Find a local minimum by BFGS, with a first Hessian from differences of the gradient."""
    inverse = _inverse_hessian(point)
    is_fresh = True
    for _ in range(_MOST_STEPS):
        step = -inverse @ point.gradient
        promise = -float(step @ point.gradient) / 2
        if promise < _SETTLED:
            return point
        better = _line_search(point, step)
        has_stalled = better is None or better.deviance >= point.deviance
        if has_stalled and promise < _CONVERGED:
            return better or point
        if better is None and is_fresh:
            break
        is_fresh = better is None
        if better is None:
            inverse = _inverse_hessian(point)
        else:
            inverse = _updated(inverse, better.parameters - point.parameters, better.gradient - point.gradient)
            point = better
    raise NoOptimumError


def _tried(likelihood: Likelihood, parameters: Array) -> Point | None:
    with suppress(np.linalg.LinAlgError):
        return Point(likelihood, parameters)
    return None


def _nearby(point: Point, step: Array) -> Point:
    moved = _tried(point.likelihood, point.parameters + step)
    if moved is None:
        raise NoOptimumError
    return moved


def _inverse_hessian(point: Point) -> Array:
    """The curvatures are made positive, so that every step is downhill."""
    steps = _DIFFERENCE * np.eye(len(point.parameters))
    slopes = np.array([_nearby(point, step).gradient - point.gradient for step in steps]) / _DIFFERENCE
    curvatures, axes = np.linalg.eigh((slopes + slopes.T) / 2)
    curvatures = np.maximum(np.abs(curvatures), _FLAT * max(curvatures[-1], 1))
    return np.asarray(axes / curvatures @ axes.T)


def _line_search(point: Point, step: Array) -> Point | None:
    """Shorten a step until the deviance falls. One that promises less than rounding can show is taken on trust."""
    rounding = _ROUNDING * max(abs(point.deviance), point.likelihood.n)
    longest = np.max(np.abs(step) / np.maximum(np.abs(point.parameters) / 4, _LONGEST_STEP))
    step = step / max(longest, 1)
    for _ in range(_MOST_SHORTENINGS):
        trial = _tried(point.likelihood, point.parameters + step)
        if trial is not None and trial.deviance <= point.deviance + 1e-4 * (step @ point.gradient) + rounding:
            return trial
        step = step / 3
    return None


def _updated(inverse: Array, step: Array, change: Array) -> Array:
    """Return the BFGS update of an inverse Hessian. Where the deviance is concave, the next step is only longer."""
    curvature = step @ change
    if curvature <= 0:
        return 2 * inverse
    projection = np.eye(len(step)) - np.outer(step, change) / curvature
    return np.asarray(projection @ inverse @ projection.T + np.outer(step, step) / curvature)


def uncertainty_at(optimum: Point) -> Uncertainty:
    """Take central differences of the gradient and of the covariance. A parameter at its bound counts as known."""
    structure = optimum.likelihood.structure
    count = len(optimum.parameters)
    first_free = structure.size if structure.is_at_bound(optimum.parameters[: structure.size]) else 0
    free = np.eye(count)[first_free:]
    hessian = np.zeros((len(free), len(free)))
    changes = np.zeros((len(free), *optimum.factor.shape))
    for position, direction in enumerate(free):
        for distance in (_DIFFERENCE, -_DIFFERENCE):
            moved = _nearby(optimum, distance * direction)
            relative_root = optimum.factor @ moved.inverse
            hessian[position] += free @ moved.gradient / (2 * distance)
            changes[position] += relative_root @ relative_root.T * (moved.rss / optimum.rss) / (2 * distance)

    curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
    scales = np.maximum(np.abs(optimum.parameters[first_free:]), 1)
    relative = np.linalg.eigvalsh((hessian + hessian.T) / 2 * scales * scales[:, None])
    if (curvatures <= 0).any() or (relative < _FLAT * relative.max(initial=1)).any():
        raise NoOptimumError
    root = axes * np.sqrt(2 / curvatures)
    if np.sum((free @ optimum.gradient @ root) ** 2) / 4 > 10 * _CONVERGED:
        raise NoOptimumError
    # Given the parameters, log σ² has the variance 2 / n. Its dependence on them is part of the changes.
    of_scale = np.sqrt(2 / optimum.likelihood.n) * np.eye(len(optimum.factor))
    return Uncertainty(free.T @ root, np.concatenate([[of_scale], np.tensordot(root.T, changes, 1)]))


def adjusted_covariance(optimum: Point, uncertainty: Uncertainty) -> Array:
    """Return Kenward and Roger's covariance of the coefficients, in coordinates in which the plain one is the identity.

    The coefficients move with the estimated parameters, which adds to their variance. The plain estimate is too small
    by as much again. The term in the second derivatives of V is left out, so that it matters not how V is parametrised.
    """
    adjusted = np.eye(len(optimum.factor))
    for error in uncertainty.root.T:
        share = _DIFFERENCE / np.abs(error).max()
        above = _nearby(optimum, share * error).response_weights()
        below = _nearby(optimum, -share * error).response_weights()
        adjusted += 2 * optimum.covariance_of(optimum.factor @ (above - below) / (2 * share))
    return adjusted
