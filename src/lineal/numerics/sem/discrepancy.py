"""This module measures how far a path model is from the data, and minimises that by Fisher scoring.

Everything works on a batch of samples at once, which is the first axis of each array.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lineal.numerics.arrays import TINY, Array, diagonals
from lineal.numerics.sem.path_model import Implied, PathModel, derivatives

_LEAST_EIGENVALUE = 1e-13
_MOST_STEPS = 500

# A sample has converged when the squared length of its scaled gradient is under the first tolerance. The second is
# enough if the damping shows that no step makes progress.
_GRADIENT_TOLERANCE = 1e-19
_STALLED_GRADIENT_TOLERANCE = 1e-12

_LEAST_DAMPING = 1e-10
_LEAST_DAMPING_AFTER_FAILURE = 1e-3
_STALLED_DAMPING = 1e6
_MOST_DAMPING = 1e12
_DAMPING_DECREASE = 5
_DAMPING_INCREASE = 8

_SUFFICIENT_DECREASE = 0.1  # A step that gains less than this share of what it promised has overshot.
_VALUE_ROUNDING = 1e-14  # Rounding hides relative gains smaller than this.


@dataclass(frozen=True)
class Discrepancy(ABC):
    """A discrepancy function measures the distance between a model's moments and those of some samples.

    Its residuals and their derivatives are whitened, so that near the optimum it is the residuals' sum of squares.
    """

    model: PathModel

    @abstractmethod
    def value(self, theta: Array) -> Array:
        """Return the discrepancy of each sample, which is infinite where the parameters are impossible."""

    @abstractmethod
    def linearised(self, theta: Array) -> tuple[Array, Array]:
        """Return the residuals (batch × moments) and the moments' Jacobian (batch × moments × parameters)."""

    @abstractmethod
    def of_samples(self, which: Array) -> Self:
        """Return the same discrepancy for only some of the samples."""


@dataclass(frozen=True)
class NormalLikelihood(Discrepancy):
    """This is the discrepancy of maximum likelihood for multivariate normal data.

    Attributes:
        covariance: Each sample's covariance matrix, with divisor n.
        means: Each sample's means. They count only if the model has a mean structure.
    """

    covariance: Array
    means: Array

    def of_samples(self, which: Array) -> Self:
        return replace(self, covariance=self.covariance[which], means=self.means[which])

    def implied(self, theta: Array) -> Implied:
        """Return what the model implies, with the exogenous variables' moments taken from each sample."""
        x = self.model.exogenous
        return self.model.implied(theta, self.covariance[:, x, x], self.means[:, x])

    def moments(self, theta: Array) -> tuple[Array, Array]:
        """Return the observed variables' implied covariance matrix Σ, and their implied means less the sample's."""
        implied = self.implied(theta)
        p = self.model.n_observed
        mean_gap = implied.means[..., :p] - self.means
        if not self.model.has_means:
            mean_gap = np.zeros_like(mean_gap)
        return implied.covariance[..., :p, :p], mean_gap

    def whitener(self, sigma: Array) -> tuple[Array, Array]:
        """Return a matrix W with W Σ W' = I, and whether Σ is positive definite."""
        sds = np.sqrt(diagonals(self.covariance))
        standardised = np.nan_to_num(sigma / sds[:, None] / sds[:, :, None], posinf=0, neginf=0)
        eigenvalues, eigenvectors = np.linalg.eigh(standardised)
        roots = np.sqrt(np.maximum(eigenvalues, _LEAST_EIGENVALUE))
        whitener = eigenvectors.mT / roots[:, :, None] / sds[:, None]
        return whitener, eigenvalues[:, 0] > _LEAST_EIGENVALUE

    def value(self, theta: Array) -> Array:
        """Return tr(S Σ⁻¹) − log |S Σ⁻¹| − p + d' Σ⁻¹ d, where S is the sample's covariance and d the gap in means."""
        sigma, mean_gap = self.moments(theta)
        whitener, positive_definite = self.whitener(sigma)
        ratio = whitener @ self.covariance @ whitener.mT
        trace = np.einsum("bii->b", ratio)
        from_covariances = trace - np.linalg.slogdet(ratio).logabsdet - self.model.n_observed
        from_means = ((whitener @ mean_gap[..., None]) ** 2).sum(axis=(1, 2))
        return np.where(positive_definite, from_covariances + from_means, np.inf)

    def whitened_moments(self, whitener: Array, matrices: Array, vectors: Array) -> Array:
        """Whiten second and first moments, and return each matrix's lower triangle followed by its vector."""
        rows, columns = np.tril_indices(self.model.n_observed)
        weights = np.where(rows == columns, 0.5**0.5, 1)  # A sample variance varies twice as much as a covariance.
        triangles = (whitener @ matrices @ whitener.mT)[..., rows, columns] * weights
        whitened_vectors = (whitener @ vectors[..., None])[..., 0]
        return np.concatenate([triangles, whitened_vectors], axis=-1)

    def linearised(self, theta: Array) -> tuple[Array, Array]:
        sigma, mean_gap = self.moments(theta)
        whitener, _ = self.whitener(sigma)
        about_implied_means = self.covariance + mean_gap[:, None] * mean_gap[:, :, None]
        residuals = self.whitened_moments(whitener, about_implied_means - sigma, -mean_gap)
        sigma_derivatives, mean_derivatives = derivatives(self.moments, theta)
        jacobian = self.whitened_moments(whitener, sigma_derivatives, mean_derivatives)
        return residuals, np.moveaxis(jacobian, 0, -1)


@dataclass(frozen=True)
class DiagonalDiscrepancy(Discrepancy):
    """This is the discrepancy of diagonally weighted least squares, for models with ordered variables.

    Attributes:
        statistics: Each sample's thresholds or intercepts, slopes on the exogenous variables, and covariances given
            those variables, in the order of `LatentMoments.statistics`.
        errors: The statistics' standard errors, times √n.
    """

    statistics: Array
    errors: Array

    def of_samples(self, which: Array) -> Self:
        return replace(self, statistics=self.statistics[which], errors=self.errors[which])

    def moments(self, theta: Array) -> tuple[Array]:
        """Return the model's values of the statistics, in a tuple because `derivatives` takes one."""
        model = self.model
        # With the exogenous variables held at zero, the implied moments are conditional on them.
        implied = model.implied(theta, np.zeros(()), np.zeros(()))
        values = model.values(theta)
        threshold_rows = model.rows["|"]
        pieces = []
        for j in range(model.n_dependent):
            intercept = implied.means[..., j, None]
            slopes = implied.total[..., j, model.exogenous]
            if j in model.ordered:
                thresholds = values[..., threshold_rows[model.targets[threshold_rows] == j]]
                pieces += [thresholds - intercept, slopes]
            else:
                variance = implied.covariance[..., j, j, None]
                pieces += [intercept, slopes, variance]
        first, second = np.triu_indices(model.n_dependent, 1)
        pieces.append(implied.covariance[..., first, second])
        return (np.concatenate(pieces, axis=-1),)

    def _residuals(self, theta: Array) -> Array:
        (fitted,) = self.moments(theta)
        residuals: Array = (self.statistics - fitted) / self.errors
        return residuals

    def value(self, theta: Array) -> Array:
        squares = (self._residuals(theta) ** 2).sum(axis=-1)
        return np.asarray(np.nan_to_num(squares, nan=np.inf))

    def linearised(self, theta: Array) -> tuple[Array, Array]:
        (jacobian,) = derivatives(self.moments, theta)
        return self._residuals(theta), np.moveaxis(jacobian / self.errors, 0, -1)


def scaled_information(jacobian: Array) -> tuple[Array, Array]:
    """Return the information matrix J'J, scaled to a unit diagonal, and the scale of each parameter."""
    information = jacobian.mT @ jacobian
    scale = np.sqrt(np.maximum(diagonals(information), TINY))
    return information / scale[..., None] / scale[..., None, :], scale


@np.errstate(all="ignore")  # A step to impossible parameters is simply rejected.
def minimise(discrepancy: Discrepancy, start: Array) -> tuple[Array, Array, int]:
    """Return each sample's estimates, whether it converged, and the number of steps that the slowest took.

    This is Fisher scoring with Levenberg-Marquardt damping: a step that fails is tried again with more damping.
    """
    n_samples, n_parameters = start.shape
    identity = np.eye(n_parameters)
    theta = start.copy()
    values = discrepancy.value(theta)
    damping = np.full(n_samples, _LEAST_DAMPING)
    converged = np.zeros(n_samples, bool)
    active = np.arange(n_samples)  # These samples have neither converged nor failed.
    steps = 0
    while len(active) and steps < _MOST_STEPS:
        active_discrepancy = discrepancy.of_samples(active)
        residuals, jacobian = map(np.nan_to_num, active_discrepancy.linearised(theta[active]))
        information, scale = scaled_information(jacobian)
        gradient = (residuals[:, None] @ jacobian)[:, 0] / scale
        damped_information = information + damping[active, None, None] * identity
        step = np.linalg.solve(damped_information, gradient[..., None])[..., 0]

        stalled = damping[active] > _STALLED_DAMPING
        tolerance = np.where(stalled, _STALLED_GRADIENT_TOLERANCE, _GRADIENT_TOLERANCE)
        done = (gradient**2).sum(axis=1) < tolerance
        converged[active[done]] = np.isfinite(values[active[done]])
        if done.all():
            break

        trial = theta[active] + step / scale
        trial_values = active_discrepancy.value(trial)
        promised_gain = (step * gradient).sum(axis=1)
        rounding = _VALUE_ROUNDING * (1 + values[active])
        good_enough = trial_values <= values[active] - _SUFFICIENT_DECREASE * promised_gain + rounding
        accepted = good_enough & ~done & np.isfinite(trial_values)
        theta[active[accepted]] = trial[accepted]
        values[active[accepted]] = trial_values[accepted]

        less_damping = np.maximum(damping[active] / _DAMPING_DECREASE, _LEAST_DAMPING)
        more_damping = np.maximum(damping[active] * _DAMPING_INCREASE, _LEAST_DAMPING_AFTER_FAILURE)
        damping[active] = np.where(accepted, less_damping, more_damping)
        active = active[~done & (damping[active] < _MOST_DAMPING)]
        steps += 1
    return theta, converged, steps
