"""Posterior draws of a normal linear model's parameters, with or without random effects, from cross-products."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from lineal.numerics.arrays import Array
from lineal.numerics.imputation.selection import LEAST_PIVOT
from lineal.numerics.linalg.triangular import semidefinite_root

_PRIOR_DF = 2
_FIRST_CYCLES = 20
_LATER_CYCLES = 4
_LEAST_VARIANCE = 1e-10  # The response is standardised.


class Variances(NamedTuple):
    """A two-level model's residual variance, and the inverse of its random effects' covariance."""

    residual: float
    precision: Array


class Coefficients(NamedTuple):
    """Fixed effects, and for a two-level model the random effects, with a row for each cluster."""

    fixed: Array
    random: Array | None = None


@dataclass(frozen=True)
class LinearDraw:
    """A draw of a linear model.

    Attributes:
        drawn: The coefficients that were drawn.
        reference: Those that give the donors their predicted means: the estimates, or a second draw.
        variances: The variances that were drawn.
    """

    drawn: Coefficients
    reference: Coefficients
    variances: Variances


def independent_predictors(gram: Array) -> Array:
    """Return the positions of the columns that are not collinear with earlier ones. The first column is ones."""
    return np.flatnonzero(semidefinite_root(gram, LEAST_PIVOT * gram[0, 0]).diagonal())


def draw_linear(gram: Array, generator: np.random.Generator) -> LinearDraw:
    """Draw under the flat prior, given the cross-products of [1 X y]. A collinear column's coefficient is zero."""
    n_rows = gram[0, 0]
    root = semidefinite_root(gram[:-1, :-1], LEAST_PIVOT * n_rows)
    kept = np.flatnonzero(root.diagonal())
    if len(kept) < len(root):
        root = root[kept][:, kept]
    inverse, _ = lapack.dtrtri(root)
    effects = np.dot(gram[kept, -1], inverse)
    residual_sum = max(gram[-1, -1] - np.dot(effects, effects), _LEAST_VARIANCE)
    variance = residual_sum / generator.chisquare(max(n_rows - len(kept), 1))
    estimate, drawn = np.zeros((2, len(gram) - 1))
    estimate[kept] = np.dot(inverse, effects)
    drawn[kept] = np.dot(inverse, effects + np.sqrt(variance) * generator.standard_normal(len(kept)))
    return LinearDraw(Coefficients(drawn), Coefficients(estimate), Variances(variance, np.empty((0, 0))))


def cluster_products(left: Array, right: Array, clusters: Array, count: int) -> Array:
    """Return each cluster's cross-products of two sets of columns, each of which has a row for each variable."""
    products = np.empty((count, len(left), len(right)))
    for i, one in enumerate(left):
        for j, weighted in enumerate(right * one):
            products[:, i, j] = np.bincount(clusters, weighted, count)
    return products


def draw_two_level(
    gram: Array, z_z: Array, z_xy: Array, last: Variances | None, generator: np.random.Generator
) -> LinearDraw:
    """Run Gibbs's sampler for a model with random effects, from the `last` variances if there are any.

    `gram` has the cross-products of [1 X y], whose predictors must be independent. The others have each cluster's Z′Z
    and Z′[1 X y]. The fixed and random effects are drawn together, which keeps large clusters from slowing the chain.
    """
    n_rows = gram[0, 0]
    is_seen = z_z[:, 0, 0] > 0
    variances = last or Variances(0.5, 4 * np.eye(z_z.shape[1]))
    draws = []
    for _ in range(_LATER_CYCLES if last else _FIRST_CYCLES):
        sigma = np.sqrt(variances.residual)
        whitener = _inverse_roots(z_z + variances.residual * variances.precision)
        whitened = whitener @ z_xy
        stacked = whitened.reshape(-1, len(gram))
        marginal = gram - np.dot(stacked.T, stacked)
        ridge = _LEAST_VARIANCE * n_rows * np.eye(len(gram) - 1)  # The subtraction may cancel a cluster-level column.
        inverse, _ = lapack.dtrtri(np.linalg.cholesky(marginal[:-1, :-1] + ridge, upper=True))
        fixed = np.dot(inverse, np.dot(marginal[:-1, -1], inverse) + sigma * generator.standard_normal(len(inverse)))

        contrast = np.append(-fixed, 1)
        standard = np.dot(whitened, contrast) + sigma * generator.standard_normal(z_z.shape[:2])
        random = np.einsum("gji,gj->gi", whitener, standard)
        draws.append(Coefficients(fixed, random))

        residual_sum = np.dot(contrast, np.dot(gram, contrast)) - 2 * np.vdot(random, np.dot(z_xy, contrast))
        residual_sum += np.einsum("gi,gij,gj->", random, z_z, random)
        residual = max(residual_sum / generator.chisquare(n_rows), _LEAST_VARIANCE)
        variances = Variances(residual, _draw_precision(random[is_seen], variances.precision, generator))
    return LinearDraw(draws[-1], draws[-2], variances)


def _inverse_roots(matrices: Array) -> Array:
    """Return the inverse of the lower Cholesky factor of each matrix in a stack."""
    if matrices.shape[1] == 1:
        return np.asarray(1 / np.sqrt(matrices))
    return np.linalg.inv(np.linalg.cholesky(matrices))


def _draw_precision(random: Array, last: Array, generator: np.random.Generator) -> Array:
    """Draw the random effects' inverse covariance, under Huang and Wand's (2013) prior.

    That gives each SD a half-t distribution of unit scale, and each correlation a uniform one.
    """
    count, size = random.shape
    inverse_scales = generator.gamma((_PRIOR_DF + size) / 2, 1 / (_PRIOR_DF * last.diagonal() + 1))
    scatter = np.dot(random.T, random) + np.diag(2 * _PRIOR_DF * inverse_scales)
    normals = generator.standard_normal((count + _PRIOR_DF + size - 1, size))
    rows = np.dot(normals, _inverse_roots(scatter[None])[0])
    return np.asarray(np.dot(rows.T, rows))


def marginal_log_densities(residuals: Array, z: Array, clusters: Array, count: int, variances: Variances) -> Array:
    """Return each cluster's log density, less a constant, with its random effects integrated out.

    `residuals` are from the fixed effects, and have a row for each candidate. So has the result.
    """
    z_z = cluster_products(z, z, clusters, count)
    whitener = _inverse_roots(z_z + variances.residual * variances.precision)
    explained = ((whitener @ cluster_products(z, residuals, clusters, count)) ** 2).sum(axis=1)
    totals = cluster_products(z[:1], residuals**2, clusters, count)[:, 0]
    return np.asarray((explained - totals).T / (2 * variances.residual))
