"""This module fits the saturated normal model, whose means and covariances are all free."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.sem.discrepancy import inverse_information
from lineal.numerics.sem.minimise import is_positive_definite
from lineal.numerics.sem.patterns import Completed, Patterns

_MOST_CYCLES = 2_000
_TOLERANCE = 1e-9  # This is for the change in a standardised moment.
_LEAST_EIGENVALUE = 1e-9


@dataclass(frozen=True)
class Saturated:
    """These are the maximum-likelihood estimates of a sample's moments.

    Attributes:
        means: The means.
        covariance: The covariance matrix, which for complete data has the divisor n.
        patterns: The rows, or None if only their moments are known.
        is_complete: Whether no value is missing.
    """

    means: Array
    covariance: Array
    patterns: Patterns | None = None
    is_complete: bool = True

    @classmethod
    def of(cls, values: Array) -> Self:
        """Estimate the moments of the columns. This raises ArithmeticError if gaps leave the likelihood no maximum."""
        patterns = Patterns(values)
        means = values.mean(axis=0)
        if np.isnan(means).any() and patterns.is_missing.any():
            return cls(*_expectation_maximisation(patterns), patterns, is_complete=False)
        centred = values - means
        return cls(means, np.dot(centred.T, centred) / len(values), patterns)

    def of_variables(self, which: slice) -> "tuple[Saturated, float]":
        """Return the same for some variables alone, and the share of the rows that have any of them."""
        if self.patterns is None:
            return Saturated(self.means[which], self.covariance[which, which]), 1
        values = self.patterns.values[:, which]
        if self.is_complete:
            return Saturated(self.means[which], self.covariance[which, which], Patterns(values)), 1
        has_any = ~self.patterns.is_missing[:, which].all(axis=1)
        return Saturated.of(values[has_any]), float(has_any.mean())

    @cached_property
    def _completed(self) -> Completed:
        assert self.patterns is not None
        return Completed.of(self.patterns, self.means, inverse_information(self.covariance))

    @cached_property
    def n_values(self) -> float:
        """Return the mean number of values in a row."""
        if self.patterns is None or self.is_complete:
            return len(self.means)
        return float(len(self.means) * (1 - self.patterns.is_missing.mean()))

    @cached_property
    def log_determinant(self) -> float:
        """Return the mean over the rows of the log determinant of their observed variables' covariance matrix."""
        of_gaps = 0 if self.is_complete else self._completed.log_determinant
        return float(np.linalg.slogdet(self.covariance).logabsdet + of_gaps)

    @cached_property
    def information(self) -> Array:
        """Return one row's observed information about the `moment_pairs`."""
        return self._completed.moment_curvature(observed=True)

    @cached_property
    def score_products(self) -> Array:
        """Return the covariance matrix of the rows' scores for the `moment_pairs`."""
        return self._completed.score_products()

    def effective_parameters(self, *, with_means: bool) -> float:
        """Return tr(A⁻¹B), for the information A and the scores' covariance B. If normal, it counts the moments."""
        if not self.is_complete:
            return float(np.sum(inverse_information(self.information) * self.score_products))
        assert self.patterns is not None
        centred = self.patterns.values - self.means
        distances = ((centred @ inverse_information(self.covariance)) * centred).sum(axis=1)
        p = len(self.means)
        of_covariances = float(np.mean(distances**2) - p) / 2
        return of_covariances + p if with_means else of_covariances


def _expectation_maximisation(patterns: Patterns) -> tuple[Array, Array]:
    """Return the means and covariances by the EM algorithm, with squared extrapolation (Varadhan and Roland, 2008)."""
    centres = np.nanmean(patterns.values, axis=0)
    sds = np.nanstd(patterns.values, axis=0)
    standardised = Patterns((patterns.values - centres) / sds)

    def updated(moments: Array) -> tuple[Array, float]:
        """Take one step from the means, stacked on the covariance matrix. Return the deviance before it too."""
        eigenvalues, eigenvectors = np.linalg.eigh(moments[1:])
        if not eigenvalues[0] > _LEAST_EIGENVALUE:
            raise ArithmeticError
        precision = (eigenvectors / eigenvalues) @ eigenvectors.T
        completed = Completed.of(standardised, moments[0], precision)
        deviance = np.log(eigenvalues).sum() + completed.log_determinant + np.sum(precision * completed.scatter)
        shift = completed.residuals.mean(axis=0)
        covariance = completed.scatter + completed.uncertainty - np.outer(shift, shift)
        return np.vstack([moments[0] + shift, (covariance + covariance.T) / 2]), deviance

    identity = np.eye(len(sds))
    moments = np.vstack([np.zeros(len(sds)), identity])
    for _ in range(_MOST_CYCLES):
        first, _ = updated(moments)
        change = first - moments
        if np.abs(change).max() < _TOLERANCE:
            return centres + sds * first[0], first[1:] * sds * sds[:, None]
        second, deviance = updated(first)
        bend = second - first - change
        length = max(1, np.linalg.norm(change) / max(float(np.linalg.norm(bend)), _TOLERANCE**2))
        leap = moments + 2 * length * change + length**2 * bend
        moments = second
        if is_positive_definite(leap[1:] - 2 * _LEAST_EIGENVALUE * identity):
            landing, leap_deviance = updated(leap)
            if leap_deviance <= deviance + _TOLERANCE:
                moments = landing
    raise ArithmeticError
