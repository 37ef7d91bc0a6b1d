"""This module has the discrepancy of maximum likelihood for multivariate normal data, with or without gaps."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lineal.numerics.arrays import Array, diagonals
from lineal.numerics.sem.discrepancy import GroupDiscrepancy, GroupPoint
from lineal.numerics.sem.path_model import Directions, Entries, moment_pairs
from lineal.numerics.sem.patterns import Completed
from lineal.numerics.sem.saturated import Saturated

_LEAST_EIGENVALUE = 1e-13
_RUGGED_GAP = 0.3  # This is a squared Mahalanobis distance between the sample's means and the model's.


@dataclass(frozen=True)
class NormalLikelihood(GroupDiscrepancy["NormalPoint"]):
    """This is one row's deviance from the saturated model.

    Attributes:
        covariance: Each sample's covariance matrix, with divisor n.
        means: Each sample's means. They count only if the model has a mean structure.
        incomplete: The rows, if any of their values is missing. There is then one sample, with its estimated moments.
    """

    covariance: Array
    means: Array
    incomplete: Saturated | None = None

    def of_samples(self, which: Array) -> Self:
        return replace(self, covariance=self.covariance[which], means=self.means[which])

    def at(self, theta: Array) -> "NormalPoint":
        return NormalPoint(self, theta)

    @cached_property
    def sds(self) -> Array:
        return np.sqrt(diagonals(self.covariance))

    @cached_property
    def least_deviance(self) -> Array | float:
        """Return the saturated model's deviance for one row, without its constant."""
        if self.incomplete is not None:
            return self.incomplete.log_determinant + self.incomplete.n_values - 2 * float(np.log(self.sds).sum())
        correlations = self.covariance / self.sds[:, None] / self.sds[:, :, None]
        return np.asarray(np.linalg.slogdet(correlations).logabsdet + self.model.n_observed)


class NormalPoint(GroupPoint):
    """This is the normal discrepancy at some parameters.

    Attributes:
        implied: What they imply, with the exogenous variables' moments taken from each sample.
        whitener: A matrix W with W Σ W' = I.
        precision: The inverse K of Σ.
        completed: The rows with their gaps filled, or None if they have none.
        gap: The mean of the rows' residuals from the implied means.
        scatter: The expected mean of those residuals' outer products.
    """

    def __init__(self, likelihood: NormalLikelihood, theta: Array) -> None:
        model = likelihood.model
        p = model.n_observed
        x = model.exogenous
        sds = likelihood.sds
        self.implied = model.implied(theta, likelihood.covariance[:, x, x], likelihood.means[:, x] * model.has_means)
        self._sigma = self.implied.covariance[:, :p, :p]
        standardised = self._sigma / sds[:, None] / sds[:, :, None]
        is_possible = np.isfinite(standardised).all(axis=(1, 2))
        standardised[~is_possible] = 0
        eigenvalues, eigenvectors = np.linalg.eigh(standardised)
        is_possible &= eigenvalues[:, 0] > _LEAST_EIGENVALUE
        eigenvalues[~is_possible] = 1
        self.whitener = eigenvectors.mT / np.sqrt(eigenvalues)[:, :, None] / sds[:, None]
        self.precision = self.whitener.mT @ self.whitener

        deviance = np.log(eigenvalues).sum(axis=1)
        self.completed: Completed | None = None
        if likelihood.incomplete is None:
            self.gap = (likelihood.means - self.implied.means[:, :p]) * model.has_means
            self.scatter = likelihood.covariance + self.gap[:, None] * self.gap[:, :, None]
            deviance += (self.precision * self.scatter).sum(axis=(1, 2))
        else:
            assert likelihood.incomplete.patterns is not None
            self.completed = Completed.of(likelihood.incomplete.patterns, self.implied.means[0, :p], self.precision[0])
            self.gap = self.completed.residuals.mean(axis=0)[None]
            self.scatter = (self.completed.scatter + self.completed.uncertainty)[None]
            deviance += np.sum(self.precision * self.completed.scatter) + self.completed.log_determinant
        self.value = np.where(is_possible & np.isfinite(deviance), deviance - likelihood.least_deviance, np.inf)
        self._known: tuple[Entries, Directions] | None = None

    @property
    def is_rugged(self) -> bool:
        """Means that cannot be fitted, as with fixed intercepts, are made up for by Σ, and in more than one way."""
        return bool(self.gap[0] @ self._by_means[0] > _RUGGED_GAP)

    def directions(self, entries: Entries) -> Directions:
        if self._known is None or self._known[0] is not entries:
            self._known = (entries, entries.directions(self.implied, self.gap.shape[1]))
        return self._known[1]

    @cached_property
    def _by_covariance(self) -> Array:
        return np.asarray(self.precision @ (self.scatter - self._sigma) @ self.precision)

    @cached_property
    def _by_means(self) -> Array:
        return np.asarray((self.precision @ self.gap[..., None])[..., 0])

    def gradient(self, entries: Entries) -> Array:
        u, v = self.directions(entries)
        return np.asarray(((u @ _bordered(self._by_covariance, self._by_means, 0)) * v).sum(axis=-1))

    def information(self, entries: Entries) -> Array:
        u, v = self.directions(entries)
        weights = _bordered(self.precision, 0, 1)
        weighted = u @ weights
        crossed = weighted @ v.mT
        return np.asarray((weighted @ u.mT) * (v @ weights @ v.mT) + crossed * crossed.mT)

    def expected_hessian(self, entries: Entries) -> Array:
        if self.completed is None:
            return self.information(entries)
        jacobian = self.directions(entries).jacobian()
        return np.asarray(jacobian.mT @ self._expected_curvature @ jacobian)

    @cached_property
    def _expected_curvature(self) -> Array:
        assert self.completed is not None
        return self.completed.moment_curvature(observed=False)

    def hessian(self, entries: Entries) -> Array:
        directions = self.directions(entries)
        if self.completed is None:
            weights = _bordered(self._by_covariance + self.precision / 2, self._by_means, 1)
            curvature = _traces(directions, _bordered(self.precision, 0, 0), weights)
        else:
            jacobian = directions.jacobian()
            curvature = jacobian.mT @ self.completed.moment_curvature(observed=True) @ jacobian
        return np.asarray(curvature - entries.second_derivatives(self.implied, self._by_covariance, self._by_means))

    def slopes(self, entries: Entries) -> Array:
        u, v = self.directions(entries)
        whitener = _bordered(self.whitener, 0, 1).mT
        return np.asarray(Directions(u @ whitener, v @ whitener).jacobian() * self._moment_weights[:, None])

    def whitened_moments(self, residuals: Array) -> Array:
        """Return the `moment_pairs` of each row of residuals from the means, whitened as the `slopes` are."""
        rows, columns = moment_pairs(residuals.shape[1])
        whitened = np.vstack([self.whitener[0] @ residuals.T, np.ones(len(residuals))])
        return np.asarray((whitened[rows] * whitened[columns]).T * self._moment_weights)

    @property
    def _moment_weights(self) -> Array:
        """A sample variance varies twice as much as a covariance."""
        rows, columns = moment_pairs(self.gap.shape[1])
        return np.where(rows == columns, 0.5**0.5, 1)

    def score_products(self, entries: Entries, centred: Array) -> Array:
        """Return the mean outer product of the scores of the rows, which are given less the sample's means."""
        directions = self.directions(entries)
        if self.completed is not None:
            return self.completed.score_products(directions.jacobian()[0])
        u = directions.u[0, :, :-1] @ self.precision[0]
        v = directions.v[0, :, :-1]
        residuals = centred + self.gap
        scores = (residuals @ u.T) * (residuals @ (self.precision[0] @ v.T) + directions.v[0, :, -1])
        scores -= (u * v).sum(axis=1)
        return np.asarray(scores.T @ scores / len(scores))


def moment_information(precision: Array) -> Array:
    """Return a complete row's expected information about the `moment_pairs`, given the inverse of Σ."""
    rows, columns = moment_pairs(len(precision))
    weights = _bordered(precision[None], 0, 1)[0]
    of_rows = weights[rows]
    of_columns = weights[columns]
    once = np.where(rows == columns, 0.5, 1)
    products = of_rows[:, rows] * of_columns[:, columns] + of_rows[:, columns] * of_columns[:, rows]
    return np.asarray(products * once * once[:, None])


def _bordered(matrices: Array, border: Array | float, corner: float) -> Array:
    """Add a last row and column, for the constant 1 whose products with the variables are their means."""
    n_samples, p, _ = matrices.shape
    bordered = np.empty((n_samples, p + 1, p + 1))
    bordered[:, :p, :p] = matrices
    bordered[:, p, :p] = bordered[:, :p, p] = border
    bordered[:, p, p] = corner
    return bordered


def _traces(directions: Directions, first: Array, second: Array) -> Array:
    """Return tr(D A E B) for each pair of directions D and E, and the symmetric matrices A and B."""
    u, v = directions
    u_first = u @ first
    u_second = u @ second
    crossed = (u_first @ v.mT) * (v @ u_second.mT)
    alike = (u_first @ u.mT) * (v @ second @ v.mT) + (u_second @ u.mT) * (v @ first @ v.mT)
    return np.asarray(alike + crossed + crossed.mT)
