"""This module computes Cronbach's α and McDonald's ω from the covariances S of some items, with their intervals.

Each coefficient comes with its gradient with respect to S. That gives every row's influence on it, and so a standard
error that does not assume normal answers (Maydeu-Olivares, Coffman and Hartmann, 2007).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import t_critical


class Coefficient(NamedTuple):
    """A coefficient of reliability, and its derivative with respect to each entry of S."""

    estimate: float
    gradient: Array


def alpha_of(items: int, item_variance: Array | float, sum_variance: Array | float) -> Array:
    """Return α from the sum of the items' variances and the variance of their sum."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.divide(items, items - 1) * (1 - np.divide(item_variance, sum_variance)))


def alpha(covariances: Array) -> Coefficient:
    items = len(covariances)
    trace = covariances.trace()
    total = covariances.sum()
    gradient = items / (items - 1) * (trace / total - np.eye(items)) / total
    return Coefficient(float(alpha_of(items, trace, total)), gradient)


def item_statistics(covariances: Array) -> tuple[Array, Array]:
    """Return each item's correlation with the sum of the others, and the α of those others."""
    items = len(covariances)
    variances = covariances.diagonal()
    with_rest = covariances.sum(axis=1) - variances
    rest_variances = covariances.sum() - 2 * with_rest - variances
    rest_variances = np.where(rest_variances > 1e-12 * variances.sum(), rest_variances, np.nan)
    item_rest = with_rest / np.sqrt(variances * rest_variances)
    if items == 2:
        return item_rest, np.full(items, np.nan)
    return item_rest, alpha_of(items - 1, variances.sum() - variances, rest_variances)


def omega(correlations: Array, sds: Array, loadings: Array, uniquenesses: Array, is_held: Array) -> Coefficient:
    """Return the share of the sum's variance that one factor accounts for, from its maximum-likelihood fit to R.

    The fit moves with S so that its score stays zero, but for the uniquenesses that are held at their bound.
    """
    common = sds @ loadings
    unique = sds**2 @ uniquenesses
    total = common**2 + unique
    by_parameters = np.concatenate([2 * common * unique * sds, -(common**2) * sds**2]) / total**2

    precision = np.linalg.inv(np.outer(loadings, loadings) + np.diag(uniquenesses))
    is_free = np.concatenate([np.ones(len(sds), bool), ~is_held])
    hessian = _one_factor_hessian(correlations, precision, loadings)[np.ix_(is_free, is_free)]
    weights = np.zeros(len(is_free))
    weights[is_free] = np.linalg.lstsq(hessian, by_parameters[is_free], rcond=None)[0]
    of_loadings, of_uniquenesses = np.split(weights, 2)
    change = np.outer(of_loadings, loadings) + np.outer(loadings, of_loadings) + np.diag(of_uniquenesses)
    return Coefficient(float(common**2 / total), precision @ change @ precision / np.outer(sds, sds))


def _one_factor_hessian(sample: Array, precision: Array, loadings: Array) -> Array:
    """Return the second derivatives of log |Σ| + tr(S Σ⁻¹), for Σ = λλᵀ + Ψ, with respect to λ and then ψ."""
    sandwich = precision @ sample @ precision
    doubled = 2 * sandwich - precision
    first = precision @ loadings
    second = doubled @ loadings
    of_loadings = np.outer(first, second) + np.outer(second, first) + 2 * (precision - sandwich)
    of_loadings += (loadings @ first) * doubled + (loadings @ second) * precision
    mixed = precision * second + doubled * first
    return np.block([[of_loadings, mixed], [mixed.T, precision * doubled]])


def influences(deviations: Array, observed: Array | None, covariances: Array, weights: Array) -> Array:
    """Return each row's part in a coefficient's sampling error.

    `deviations` has a row for each item, with zeros where `observed` has. `weights` is the coefficient's gradient
    over the number of rows behind each covariance.
    """
    products = np.einsum("ij,ij->j", np.dot(weights, deviations), deviations)
    if observed is None:
        return np.asarray(products - (weights * covariances).sum())
    return np.asarray(products - np.einsum("ij,ij->j", np.dot(weights * covariances, observed), observed))


def robust_interval(estimate: float, row_influences: Array, level: float) -> tuple[float, float]:
    """Return a t interval for the cube root of 1 − estimate, which is nearly normal (Hakstian and Whalen, 1976).

    The variance is itself a sum over rows, so its df are Satterthwaite's, from the spread of its terms.
    """
    n = len(row_influences)
    squares = row_influences**2
    variance = squares.sum()
    if not (estimate < 1 and variance > 0):
        return math.nan, math.nan
    df = 2 / max(((squares / variance - 1 / n) ** 2).sum(), 2 / (n - 1))
    margin = t_critical(level, df) * math.sqrt(variance * n / (n - 2)) / (3 * (1 - estimate))
    return float(1 - (1 - estimate) * (1 + margin) ** 3), float(1 - (1 - estimate) * max(1 - margin, 0) ** 3)


def feldt_interval(estimate: float, n: int, items: int, level: float) -> tuple[float, float]:
    """Return the interval for α that is exact for normal items with equal variances and covariances (Feldt, 1965)."""
    high_f, low_f = special.fdtri(n - 1, (n - 1) * (items - 1), [(1 + level) / 2, (1 - level) / 2])
    return float(1 - (1 - estimate) * high_f), float(1 - (1 - estimate) * low_f)
