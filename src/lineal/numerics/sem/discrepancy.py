"""How far a path model is from the data, and Fisher scoring on that, for a batch of samples at once."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.sem.path_model import Implied, PathModel, derivatives

_MOST_STEPS = 500


@dataclass(frozen=True)
class Discrepancy(ABC):
    """Residuals and their derivatives are whitened: near the optimum, the discrepancy is their sum of squares."""

    model: PathModel

    @abstractmethod
    def value(self, theta: Array) -> Array: ...

    @abstractmethod
    def linearised(self, theta: Array) -> tuple[Array, Array]:
        """The residuals (batch × moments) and their slopes (batch × moments × parameters)."""

    @abstractmethod
    def of_samples(self, which: Array) -> Self: ...


@dataclass(frozen=True)
class NormalLikelihood(Discrepancy):
    """Of a batch of covariance matrices with divisor n, and of the means if the model has any."""

    covariance: Array
    means: Array

    def of_samples(self, which: Array) -> Self:
        return replace(self, covariance=self.covariance[which], means=self.means[which])

    def implied(self, theta: Array) -> Implied:
        x = self.model.exogenous
        return self.model.implied(theta, self.covariance[:, x, x], self.means[:, x])

    def moments(self, theta: Array) -> tuple[Array, Array]:
        """The observed variables' covariances, and their means less the sample's."""
        implied, p = self.implied(theta), self.model.n_observed
        return implied.covariance[..., :p, :p], (implied.means[..., :p] - self.means) * bool(len(self.model.rows["~1"]))

    def whitener(self, sigma: Array) -> tuple[Array, Array]:
        """The inverse of a root of Σ, and whether Σ is positive definite."""
        scale = np.sqrt(np.einsum("bii->bi", self.covariance))
        roots, directions = np.linalg.eigh(
            np.nan_to_num(sigma / scale[:, None] / scale[:, :, None], posinf=0, neginf=0)
        )
        return directions.mT / np.sqrt(np.maximum(roots, 1e-13))[:, :, None] / scale[:, None], roots[:, 0] > 1e-13

    def value(self, theta: Array) -> Array:
        sigma, gap = self.moments(theta)
        whitener, proper = self.whitener(sigma)
        ratio = whitener @ self.covariance @ whitener.mT
        distance = np.einsum("bii->b", ratio) - np.linalg.slogdet(ratio)[1] - ratio.shape[-1]
        return np.where(proper, distance + ((whitener @ gap[..., None]) ** 2).sum(axis=(1, 2)), np.inf)

    def stacked(self, whitener: Array, matrices: Array, vectors: Array) -> Array:
        first, second = np.tril_indices(self.model.n_observed)
        halves = (whitener @ matrices @ whitener.mT)[..., first, second] * np.where(first == second, 0.5**0.5, 1)
        return np.concatenate([halves, (whitener @ vectors[..., None])[..., 0]], axis=-1)

    def linearised(self, theta: Array) -> tuple[Array, Array]:
        sigma, gap = self.moments(theta)
        whitener = self.whitener(sigma)[0]
        residuals = self.stacked(whitener, self.covariance + gap[:, None] * gap[:, :, None] - sigma, -gap)
        return residuals, np.moveaxis(self.stacked(whitener, *derivatives(self.moments, theta)), 0, -1)


@dataclass(frozen=True)
class DiagonalSquares(Discrepancy):
    """Of thresholds or intercepts, slopes on the exogenous variables, and the covariances given those."""

    statistics: Array
    errors: Array

    def of_samples(self, which: Array) -> Self:
        return replace(self, statistics=self.statistics[which], errors=self.errors[which])

    def moments(self, theta: Array) -> tuple[Array]:
        model, pieces = self.model, []
        implied, cuts, p = model.implied(theta, np.zeros(()), np.zeros(())), model.rows["|"], model.n_dependent
        for j in range(p):
            mean, slopes = implied.means[..., j, None], implied.total[..., j, model.exogenous]
            if j in model.ordered:
                pieces += [model.values(theta)[..., cuts[model.targets[cuts] == j]] - mean, slopes]
            else:
                pieces += [mean, slopes, implied.covariance[..., j, j, None]]
        return (np.concatenate([*pieces, implied.covariance[(..., *np.triu_indices(p, 1))]], axis=-1),)

    def value(self, theta: Array) -> Array:
        return np.asarray(
            np.nan_to_num((((self.statistics - self.moments(theta)[0]) / self.errors) ** 2).sum(axis=-1), nan=np.inf)
        )

    def linearised(self, theta: Array) -> tuple[Array, Array]:
        slopes = np.moveaxis(derivatives(self.moments, theta)[0] / self.errors, 0, -1)
        return (self.statistics - self.moments(theta)[0]) / self.errors, slopes


def unit_information(slopes: Array) -> tuple[Array, Array]:
    """The information with a unit diagonal, and the scale taken out of it."""
    information = slopes.mT @ slopes
    scale = np.sqrt(np.maximum(np.einsum("...ii->...i", information), 1e-300))
    return information / scale[..., None] / scale[..., None, :], scale


def minimise(discrepancy: Discrepancy, start: Array) -> tuple[Array, Array, int]:
    """The estimates, which samples converged, and the steps taken. A failed step is retried with more damping."""
    theta, converged, active = start.copy(), np.zeros(len(start), bool), np.arange(len(start))
    with np.errstate(all="ignore"):
        values, damping = discrepancy.value(theta), np.full(len(start), 1e-10)
        steps = 0
        while len(active) and steps < _MOST_STEPS:
            part = discrepancy.of_samples(active)
            residuals, slopes = map(np.nan_to_num, part.linearised(theta[active]))
            information, scale = unit_information(slopes)
            gradient, identity = (residuals[:, None] @ slopes)[:, 0] / scale, np.eye(theta.shape[1])
            step = np.linalg.solve(information + damping[active, None, None] * identity, gradient[..., None])[..., 0]
            done = ((gradient**2).sum(axis=1) < 1e-19) | ((damping[active] > 1e6) & ((gradient**2).sum(axis=1) < 1e-12))
            converged[active[done]] = np.isfinite(values[active[done]])
            if done.all():
                break
            trial = theta[active] + step / scale
            found = part.value(trial)
            # A gain far short of what was promised means overshoot; rounding hides very small gains.
            better = found <= values[active] - 0.1 * (step * gradient).sum(axis=1) + 1e-14 * (1 + values[active])
            accepted = better & ~done & np.isfinite(found)
            theta[active[accepted]], values[active[accepted]] = trial[accepted], found[accepted]
            damping[active] = np.where(
                accepted, np.maximum(damping[active] / 5, 1e-10), np.maximum(damping[active] * 8, 1e-3)
            )
            active = active[~done & (damping[active] < 1e12)]
            steps += 1
    return theta, converged, steps
