"""A row's means as functions of its linear predictors, with their first and second derivatives."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lineal.models.core.protocol import ModelProtocol
from lineal.models.core.scales import Scale
from lineal.numerics.arrays import Array

_STEP = 0.5  # On the scale of the link, nodes this far apart give a normal integral to nine digits.
_REACH = 7.0  # A normal variable lies within so many SDs, but for one part in 10¹¹.
_MOST_NODES_A_SIDE = 1000


class Means(NamedTuple):
    """With the rows last, these are outcomes, outcomes × predictors, and outcomes × predictors × predictors.

    The Hessian is None unless it was asked for.
    """

    values: Array
    jacobian: Array
    hessian: Array | None


# It takes the predictors' values, as predictors × rows, and whether the Hessian is wanted.
MeanFunction = Callable[[Array, bool], Means]


def through_scale(scale: Scale, etas: Array, with_hessian: bool) -> Means:
    """Return the means of a model with one predictor."""
    hessian = scale.curvature(etas)[None, None] if with_hessian else None
    return Means(scale.inverse(etas), scale.slope(etas)[None], hessian)


def through_model(fit: ModelProtocol, etas: Array, with_hessian: bool) -> Means:
    """Return the means of a model with several predictors."""
    values, jacobian = fit.mean(etas.T)
    hessian = _rows_last(fit._mean_hessian(etas.T)) if with_hessian else None
    return Means(values.T, _rows_last(jacobian), hessian)


def _rows_last(values: Array) -> Array:
    return np.ascontiguousarray(np.moveaxis(values, 0, -1))


def over_groups(conditional: MeanFunction, etas: Array, with_hessian: bool) -> Means:
    """Average the means over a normal effect that is added to every predictor. Its SD is the last of the `etas`.

    The trapezoid rule converges geometrically on such integrals. Unlike the Gauss-Hermite rule, it stays as accurate
    where a large SD makes the mean a steep function of the standardised effect.
    """
    sd = etas[-1]
    largest = float(np.fmax.reduce(sd, initial=1))
    reach = _REACH + min(largest, _REACH)  # Under a log link, the integrand's peak lies σ SDs out.
    count = min(math.ceil(reach * largest / _STEP), _MOST_NODES_A_SIDE)
    nodes = np.linspace(-reach, reach, 2 * count + 1)
    weights = np.exp(-nodes * nodes / 2)
    weights /= weights.sum()

    totals: list[Array] = []
    for node, weight in zip(nodes.tolist(), weights.tolist(), strict=True):
        means = conditional(etas[:-1] + node * sd, with_hessian)
        terms = [means.values, _with_sd(means.jacobian, node, 1)]
        if means.hessian is not None:
            terms.append(_with_sd(_with_sd(means.hessian, node, 1), node, 2))
        totals = totals or [np.zeros(term.shape) for term in terms]
        for total, term in zip(totals, terms, strict=True):
            total += weight * term
    return Means(totals[0], totals[1], totals[2] if with_hessian else None)


def _with_sd(derivatives: Array, node: float, axis: int) -> Array:
    """Append the derivative in σ to those in the predictors, each of which σ moves by the node's value."""
    return np.concatenate([derivatives, node * derivatives.sum(axis, keepdims=True)], axis)


def with_predictors(means_of: MeanFunction, etas: Array, with_hessian: bool) -> Means:
    """Return the means, followed by the predictors themselves as if they were further outcomes."""
    means = means_of(etas, with_hessian)
    count, n_rows = etas.shape
    identity = np.broadcast_to(np.eye(count)[:, :, None], (count, count, n_rows))
    hessian = None
    if means.hessian is not None:
        hessian = np.concatenate([means.hessian, np.zeros((count, count, count, n_rows))])
    return Means(np.concatenate([means.values, etas]), np.concatenate([means.jacobian, identity]), hessian)
