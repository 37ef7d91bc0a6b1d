"""A zero-inflated model as weighted least squares, in which each row of the data becomes a row for each argument."""

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array
from lineal.numerics.vector_glm.zero_inflated import ZeroInflated

_NO_SPREAD = 1e-8  # An α this small is at the end of its range, and is taken as known.
_SMALL_SPREAD = 1e-4  # Below this, the integral for α's information cancels more than its limit errs.
_SPACING = 0.25
_NODES = np.exp(np.arange(-25, 4, _SPACING))
_TINY = 1e-200
_ROUNDING = 1e-12


def working_rows(family: ZeroInflated, y: Array, etas: Array, scalars: Array) -> tuple[Array, Array]:
    """Return each row's loadings L and residuals e, for which L'L is its expected information and L'e its score."""
    information = expected_information(family, etas, scalars)
    scales = np.sqrt(np.maximum(information.diagonal(axis1=1, axis2=2), _TINY))
    values, vectors = np.linalg.eigh(information / scales[:, :, None] / scales[:, None])
    roots = np.sqrt(np.maximum(values, _ROUNDING))
    scores = family.terms(y, etas, scalars).scores.T
    residuals = np.einsum("ijk,ij->ik", vectors, scores / scales) / roots
    return roots[:, :, None] * vectors.mT * scales[:, None], residuals


def expected_information(family: ZeroInflated, etas: Array, scalars: Array) -> Array:
    """Return the variance of each row's scores on η, ζ and any scalar, as rows × arguments × arguments.

    A positive count has the plain model's scores, and −π on ζ. Their moments are the plain model's less its zero's.
    """
    zeros = np.zeros(etas.shape[1])
    structural = special.expit(etas[1])
    mixed = family.terms(zeros, etas, scalars)
    plain = family.count_terms(zeros, etas[0], scalars)
    alpha = family.alpha(scalars)
    mean = np.exp(etas[0])

    of_plain_zero = np.insert(plain.scores, 1, -structural, axis=0).T
    information = -np.exp(plain.log_lik)[:, None, None] * _squared(of_plain_zero)
    information[:, 0, 0] += mean / (1 + alpha * mean)
    information[:, 1, 1] += structural**2
    if family.n_scalars:
        information[:, 2, 2] += 4 * alpha * _alpha_information(mean, alpha) if alpha > _NO_SPREAD else 1
    information *= special.expit(-etas[1])[:, None, None]
    return np.asarray(information + np.exp(mixed.log_lik)[:, None, None] * _squared(mixed.scores.T))


def _squared(scores: Array) -> Array:
    return np.asarray(scores[:, :, None] * scores[:, None])


def _alpha_information(mean: Array, alpha: float) -> Array:
    """A negative binomial's information on θ = 1/α is E[ψ′(θ) − ψ′(θ + Y)] − μ / (θ (θ + μ)).

    The trigamma function is ψ′(x) = ∫ t exp(−xt) / (1 − exp(−t)) dt, so the expectation needs only Y's generating
    function. The integral is by the trapezium rule in log(θt).
    """
    if alpha < _SMALL_SPREAD:
        return np.asarray((mean / (1 + alpha * mean)) ** 2 / 2)
    gaps = -np.expm1(-alpha * _NODES)
    shortfalls = -np.expm1(-np.log1p(alpha * mean[:, None] * gaps) / alpha)
    expectation = shortfalls @ (_SPACING * _NODES**2 * np.exp(-_NODES) / gaps)
    return np.asarray((expectation - mean / (1 + alpha * mean)) / alpha**2)
