"""Estimating a path model: by maximum likelihood, or with ordered variables by diagonally weighted least squares."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from lineal.errors import LinealError, listing, warn
from lineal.models.sem.sample import Sample
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import Resampler, batched_solve, drawn_counts, in_batches
from lineal.numerics.linalg.triangular import semidefinite_root
from lineal.numerics.runtime.parallel import spans
from lineal.numerics.sem.discrepancy import DiagonalSquares, Discrepancy, NormalLikelihood, minimise, unit_information
from lineal.numerics.sem.latent_responses import MOST_CORRELATION, LatentMoments
from lineal.numerics.sem.path_model import Implied, PathModel

_MOST_SLOPE_CELLS = 60_000_000


class Estimator(ABC):
    """`theta` is the estimate, and `slopes` the whitened moments' derivatives there."""

    discrepancy: Discrepancy
    multiplier: int  # turns the discrepancy into a test statistic
    n_moments: int

    def __init__(self, model: PathModel, sample: Sample, names: list[str], parameters: list[str]) -> None:
        self.model, self.sample, self.names = model, sample, names
        self.means, self.covariance = sample.means, sample.covariance
        _require_independent(self.covariance, self.means, names, sample.n)
        if model.n_free * model.size**2 > _MOST_SLOPE_CELLS // 10:
            raise LinealError(
                f"The model is too large, with {model.n_free:,} free parameters on {model.size} variables. Use fewer."
            )
        try:
            start = self.prepare()
            if self.df < 0:
                raise LinealError(
                    f"The model is not identified: it has {model.n_free} free parameters, and the data gives only "
                    f"{self.n_moments} moments. Fix or drop some."
                )
            estimates, converged, self.steps = minimise(self.discrepancy, start[None])
            self.theta, self.converged = estimates[0], bool(converged[0])
            self.slopes = self.discrepancy.linearised(estimates)[1][0]
            self._require_identified(start, parameters)
        except np.linalg.LinAlgError:
            raise LinealError(
                "The model is not identified: its paths form a loop with no solution. Drop or free one."
            ) from None
        if not self.converged:
            raise LinealError("The model did not converge. Look for weak factors or few rows, and simplify it.")

    @abstractmethod
    def prepare(self) -> Array:
        """Set the discrepancy, and give the starting values."""

    @abstractmethod
    def moment_covariance(self) -> Array:
        """Of the whitened moments, times n, without assuming normality."""

    @abstractmethod
    def refitted(self, counts: Array) -> Array:
        """The estimates under each row of counts, NaN where there are none."""

    @cached_property
    def centred(self) -> Array:
        return np.asarray(self.sample.columns - self.means[:, None])

    @property
    def df(self) -> int:
        return self.n_moments - self.model.n_free

    @property
    def statistic(self) -> float:
        return max(float(self.discrepancy.value(self.theta[None])[0]), 0.0) * self.multiplier * (self.df > 0)

    @cached_property
    def implied(self) -> Implied:
        x = self.model.exogenous
        return self.model.implied(self.theta, self.covariance[x, x], self.means[x])

    @cached_property
    def bread(self) -> Array:
        information, scale = unit_information(self.slopes)
        return np.asarray(np.linalg.inv(information) / scale / scale[:, None])

    @cached_property
    def gamma(self) -> Array:
        return self.moment_covariance()

    def vcov(self, *, robust: bool) -> Array:
        lever = self.bread @ self.slopes.T
        return np.asarray((lever @ self.gamma @ lever.T if robust else self.bread) / self.multiplier)

    def replicates(self, total: int, seed: int) -> Array:
        n, cells = self.sample.n, self.replicate_cells()
        threads = isinstance(self, MaximumLikelihood)
        return in_batches(
            lambda rng, count: self.refitted(drawn_counts(rng, count, n)),
            total,
            cells,
            seed,
            "Bootstrap",
            threads=threads,
        )

    def replicate_cells(self) -> int:
        return max(self.sample.n, self.model.n_free * self.model.size**2 * (self.steps > 0))

    def _require_identified(self, start: Array, parameters: list[str]) -> None:
        """At the estimate, or if there is none at a point in general position."""
        nudged = start * (1 + np.cos(np.arange(len(start))) / 10) + np.sin(1 + np.arange(len(start))) / 100
        slopes = self.slopes if self.converged else self.discrepancy.linearised(nudged[None])[1][0]
        roots, directions = np.linalg.eigh(unit_information(np.nan_to_num(slopes))[0])
        if len(roots) and roots[0] < 1e-10:
            involved = np.flatnonzero(np.abs(directions[:, roots < 1e-10]).max(axis=1) > 0.02)
            raise LinealError(
                f"The model is not identified: the data cannot tell apart {listing(parameters[j] for j in involved)}. "
                "Fix one of them, or give each factor three indicators."
            )


def _require_independent(covariance: Array, means: Array, names: list[str], n: int) -> None:
    spreads = np.sqrt(covariance.diagonal())
    if n <= len(names):
        raise LinealError(f"There are {n} complete rows for {len(names)} variables. Use more rows, or fewer variables.")
    if len(constant := np.flatnonzero(spreads <= 1e-14 * np.abs(means))):
        raise LinealError(f"'{names[constant[0]]}' is constant on the complete rows. Take it out of the model.")
    if len(lost := np.flatnonzero(semidefinite_root(covariance / spreads / spreads[:, None], 1e-11).diagonal() == 0)):
        raise LinealError(f"'{names[lost[0]]}' is determined by the model's other variables. Take one of them out.")


class MaximumLikelihood(Estimator):
    discrepancy: NormalLikelihood

    def prepare(self) -> Array:
        p, x = self.model.n_observed, self.model.n_observed - self.model.n_dependent
        self.multiplier, self.has_means = self.sample.n, bool(len(self.model.rows["~1"]))
        self.n_moments = (p * (p + 1) - x * (x + 1)) // 2 + (p - x) * self.has_means
        self.discrepancy = NormalLikelihood(self.model, self.covariance[None], self.means[None])
        start = self.model.start(self.covariance, self.means)
        if not np.isfinite(self.discrepancy.value(start[None])[0]):  # Start without the covariances.
            start[
                self.model.free[
                    (self.model.kinds == "~~") & (self.model.targets != self.model.sources) & (self.model.free >= 0)
                ]
            ] = 0
        return start

    def moment_covariance(self) -> Array:
        """What the exogenous variables predict is fixed, so it is taken out of each row's moments."""
        x, p = self.model.exogenous, self.model.n_observed
        predicted = self.covariance[:, x] @ np.linalg.solve(self.covariance[x, x], self.centred[x])
        whitener, sums, squares = (
            self.discrepancy.whitener(self.implied.covariance[None, :p, :p])[0][0],
            np.zeros(()),
            np.zeros(()),
        )
        for span in spans(self.sample.n, 2_000_000 // p**2):
            z, fixed = self.centred[:, span].T, predicted[:, span].T
            rows = self.discrepancy.stacked(
                whitener, z[:, None] * z[:, :, None] - fixed[:, None] * fixed[:, :, None], (z - fixed) * self.has_means
            )
            sums, squares = sums + rows.sum(axis=0), squares + rows.T @ rows
        return np.asarray((squares - np.outer(sums, sums) / self.sample.n) / self.sample.n)

    @cached_property
    def _resampler(self) -> Resampler:
        return Resampler(np.vstack([np.ones(self.sample.n), self.centred]))

    def refitted(self, counts: Array) -> Array:
        grams = self._resampler.grams(counts) / self.sample.n
        proper = ~np.isnan(batched_solve(grams, grams[:, 0])[:, 0])
        means, estimates = grams[proper, 0, 1:], np.full((len(counts), self.model.n_free), np.nan)
        covariance = grams[proper, 1:, 1:] - means[:, None] * means[:, :, None]
        if not self.steps:  # The starting values were the answer, as in a recursive model.
            estimates[proper] = self.model.start(covariance, means + self.means)
        elif proper.any():
            theta, converged, _ = minimise(
                NormalLikelihood(self.model, covariance, means + self.means), np.tile(self.theta, (len(means), 1))
            )
            estimates[proper] = np.where(converged[:, None], theta, np.nan)
        return estimates


class WeightedSquares(Estimator):
    discrepancy: DiagonalSquares

    def _moments(self, weights: Array, near: LatentMoments | None = None) -> LatentMoments:
        p, rows = self.model.n_dependent, np.flatnonzero(weights)
        return LatentMoments.of(
            list(self.sample.columns[:p, rows]),
            self.sample.levels[:p],
            self.sample.columns[p:, rows].T,
            weights[rows],
            near,
        )

    def prepare(self) -> Array:
        model, n, p, x = self.model, self.sample.n, self.model.n_dependent, self.model.exogenous
        self.covariance = self.covariance * n / (n - 1)
        try:
            self.moments = self._moments(np.ones(n))
        except (ArithmeticError, np.linalg.LinAlgError):
            raise LinealError(
                "An ordered variable is separated by its predictors, so it has no probit fit. Merge rare levels."
            ) from None
        if (np.abs(self.moments.correlations) > MOST_CORRELATION - 1e-3).any():
            warn(
                "Two ordered variables are almost perfectly related, as when their table has an empty cell. Distrust"
                " the fit."
            )
        self.influence = self.moments.influence()
        errors = np.sqrt((self.influence**2).mean(axis=0))
        self.multiplier, self.n_moments = n - 1, len(errors)
        self.discrepancy = DiagonalSquares(model, self.moments.statistics[None], errors[None])
        # The latent responses' joint moments give the same starting values as for maximum likelihood.
        residual, lift, intercepts, cuts = np.eye(p), np.eye(model.n_observed), np.zeros(p), []
        residual[np.triu_indices(p, 1)] = residual.T[np.triu_indices(p, 1)] = self.moments.correlations
        for j, margin in enumerate(self.moments.margins):
            first = max(self.sample.levels[j] - 1, 1)
            lift[j, x], intercepts[j] = (
                margin.parameters[first : first + model.n_observed - p],
                margin.parameters[0] * (not margin.is_ordered),
            )
            cuts += list(margin.parameters[:first]) * margin.is_ordered
        parts = self.covariance.copy()
        parts[:p], parts[:, :p] = 0, 0
        parts[:p, :p] = residual * np.outer(self.moments.spreads, self.moments.spreads)
        self.latent_covariance = lift @ parts @ lift.T
        start = model.start(self.latent_covariance, lift @ np.append(intercepts, self.means[x]))
        start[model.free[model.rows["|"]]] = cuts
        return start

    def moment_covariance(self) -> Array:
        whitened = self.influence / self.discrepancy.errors
        return np.asarray(whitened.T @ whitened / self.sample.n)

    def replicate_cells(self) -> int:
        return max(super().replicate_cells(), 10_000)

    def refitted(self, counts: Array) -> Array:
        found, estimates = {}, np.full((len(counts), self.model.n_free), np.nan)
        for i, weights in enumerate(counts):
            try:
                moments = self._moments(weights, self.moments)
                # A saturated model's estimates do not depend on the weights.
                errors = (
                    np.sqrt(moments.weights @ moments.influence() ** 2 / self.sample.n)
                    if self.df
                    else self.discrepancy.errors[0]
                )
                found[i] = moments.statistics, errors
            except (ArithmeticError, np.linalg.LinAlgError):
                continue
        if found:
            statistics, errors = np.array(list(found.values())).transpose(1, 0, 2)
            theta, converged, _ = minimise(
                DiagonalSquares(self.model, statistics, errors), np.tile(self.theta, (len(found), 1))
            )
            estimates[list(found)] = np.where(converged[:, None], theta, np.nan)
        return estimates
