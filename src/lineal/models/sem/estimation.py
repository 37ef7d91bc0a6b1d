"""This module estimates a path model.

It uses maximum likelihood, or diagonally weighted least squares if some variables are ordered.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar

import numpy as np

from lineal.errors import LinealError, listing, warn
from lineal.models.sem.sample import Sample
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import Resampler, batched_solve, drawn_counts, in_batches
from lineal.numerics.linalg.triangular import semidefinite_root
from lineal.numerics.runtime.parallel import spans
from lineal.numerics.sem.discrepancy import (
    DiagonalDiscrepancy,
    Discrepancy,
    NormalLikelihood,
    minimise,
    scaled_information,
)
from lineal.numerics.sem.latent_correlation import MOST_CORRELATION
from lineal.numerics.sem.latent_responses import LatentMoments
from lineal.numerics.sem.path_model import Implied, PathModel
from lineal.numerics.sem.starting_values import starting_values

_MOST_JACOBIAN_CELLS = 6_000_000
_MOMENT_BATCH_CELLS = 2_000_000
_FEWEST_ORDINAL_REPLICATE_CELLS = 10_000  # This keeps batches of these slow replicates small.
_LEAST_RELATIVE_SD = 1e-14  # A variable whose SD is under this share of its mean is constant.
_LEAST_PIVOT = 1e-11
_LEAST_INFORMATION_EIGENVALUE = 1e-10
_LEAST_INVOLVEMENT = 0.02  # A parameter is named as unidentified if a null vector gives it more weight than this.
_SUSPECT_CORRELATION = MOST_CORRELATION - 1e-3
_SUSPECT_CORRELATION_WARNING = (
    "Two ordered variables are almost perfectly related, as when their table has an empty cell. Distrust the fit."
)


class Estimator(ABC):
    """An estimator fits a path model when it is made, and refuses one that is not identified or does not converge.

    Attributes:
        model: The table of parameters.
        sample: The data.
        names: The names of the observed variables.
        means: The observed variables' means.
        covariance: The observed variables' covariance matrix.
        discrepancy: The function that is minimised.
        multiplier: The number, n or n − 1, that turns the discrepancy into a test statistic.
        n_moments: The number of sample statistics that the model is fitted to.
        theta: The estimates of the free parameters.
        slopes: The Jacobian of the whitened moments at the estimates.
        steps: The number of scoring steps that were taken.
        converged: Whether those steps reached the minimum.
        warnings: The warnings that fitting raised, for the printout to repeat.
    """

    bootstrap_on_threads: ClassVar[bool]

    discrepancy: Discrepancy
    multiplier: int
    n_moments: int

    def __init__(self, model: PathModel, sample: Sample, names: list[str], parameters: list[str]) -> None:
        """Fit the model. `parameters` has a name for each free parameter, for use in messages."""
        self.model = model
        self.sample = sample
        self.names = names
        self.warnings: list[str] = []
        self.means = sample.means
        self.covariance = sample.covariance
        _require_independent(self.covariance, self.means, names, sample.n)
        if self._jacobian_cells > _MOST_JACOBIAN_CELLS:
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
            self.theta = estimates[0]
            self.converged = bool(converged[0])
            self.slopes = self._jacobian_at(self.theta)
            self._require_identified(start, parameters)
        except np.linalg.LinAlgError:
            raise LinealError(
                "The model is not identified: its paths form a loop with no solution. Drop or free one."
            ) from None
        if not self.converged:
            raise LinealError("The model did not converge. Look for weak factors or few rows, and simplify it.")

    @abstractmethod
    def prepare(self) -> Array:
        """Set `discrepancy`, `multiplier` and `n_moments`, and return the starting values."""

    @abstractmethod
    def moment_covariance(self) -> Array:
        """Return n times the covariance matrix of the whitened sample moments, without assuming normality."""

    @abstractmethod
    def refitted(self, counts: Array) -> Array:
        """Return the estimates under each row of bootstrap counts, or NaN where the model cannot be fitted."""

    @cached_property
    def centred(self) -> Array:
        """Return the observed variables less their means, with a row for each variable."""
        return np.asarray(self.sample.columns - self.means[:, None])

    @property
    def df(self) -> int:
        """Return the degrees of freedom of the test of fit."""
        return self.n_moments - self.model.n_free

    @property
    def statistic(self) -> float:
        """Return the chi-squared statistic of the test of fit, which is exactly 0 for a saturated model."""
        if self.df == 0:
            return 0.0
        minimum = float(self.discrepancy.value(self.theta[None])[0])
        return max(minimum, 0.0) * self.multiplier

    @cached_property
    def implied(self) -> Implied:
        """Return the moments that the estimates imply."""
        x = self.model.exogenous
        return self.model.implied(self.theta, self.covariance[x, x], self.means[x])

    @cached_property
    def bread(self) -> Array:
        """Return the inverse of the information in one row, which is the outer part of the sandwich estimator."""
        information, scale = scaled_information(self.slopes)
        return np.asarray(np.linalg.inv(information) / scale / scale[:, None])

    @cached_property
    def gamma(self) -> Array:
        """Return `moment_covariance`, which is usually written Γ, computing it only once."""
        return self.moment_covariance()

    def vcov(self, *, robust: bool) -> Array:
        """Return the covariance matrix of the estimates, from the information or, if robust, from the sandwich."""
        if not robust:
            return np.asarray(self.bread / self.multiplier)
        sensitivity = self.bread @ self.slopes.T  # This is the derivative of the estimates by the whitened moments.
        return np.asarray(sensitivity @ self.gamma @ sensitivity.T / self.multiplier)

    def replicates(self, total: int, seed: int) -> Array:
        """Return the free parameters in each of `total` bootstrap replicates."""

        def batch(generator: np.random.Generator, count: int) -> Array:
            return self.refitted(drawn_counts(generator, count, self.sample.n))

        return in_batches(batch, total, self.replicate_cells(), seed, "Bootstrap", threads=self.bootstrap_on_threads)

    def replicate_cells(self) -> int:
        """Return the number of array elements that one bootstrap replicate needs."""
        if self.steps == 0:
            return self.sample.n
        return max(self.sample.n, self._jacobian_cells)

    @property
    def _jacobian_cells(self) -> int:
        return self.model.n_free * self.model.size**2

    def _jacobian_at(self, theta: Array) -> Array:
        _, jacobians = self.discrepancy.linearised(theta[None])
        jacobian: Array = jacobians[0]
        return jacobian

    def _minimise_from_estimate(self, discrepancy: Discrepancy, n_samples: int) -> Array:
        """Return the estimates for a batch of replicates, or NaN for those that do not converge."""
        theta, converged, _ = minimise(discrepancy, np.tile(self.theta, (n_samples, 1)))
        return np.where(converged[:, None], theta, np.nan)

    def _require_identified(self, start: Array, parameters: list[str]) -> None:
        """Refuse the model if its information is singular at the estimate or, without one, at a generic point."""
        if self.converged:
            jacobian = self.slopes
        else:
            # Irregular nudges take the starting values off any special point, such as a path of exactly zero.
            index = np.arange(len(start))
            jacobian = self._jacobian_at(start * (1 + np.cos(index) / 10) + np.sin(1 + index) / 100)
        information, _ = scaled_information(np.nan_to_num(jacobian))
        eigenvalues, eigenvectors = np.linalg.eigh(information)
        is_null = eigenvalues < _LEAST_INFORMATION_EIGENVALUE
        if is_null.any():
            involvement = np.abs(eigenvectors[:, is_null]).max(axis=1)
            involved = [parameters[j] for j in np.flatnonzero(involvement > _LEAST_INVOLVEMENT)]
            raise LinealError(
                f"The model is not identified: the data cannot tell apart {listing(involved)}. "
                "Fix one of them, or give each factor three indicators."
            )


def _require_independent(covariance: Array, means: Array, names: list[str], n: int) -> None:
    """Refuse data whose covariance matrix is singular, and say why it is."""
    if n <= len(names):
        raise LinealError(f"There are {n} complete rows for {len(names)} variables. Use more rows, or fewer variables.")
    sds = np.sqrt(covariance.diagonal())
    constant = np.flatnonzero(sds <= _LEAST_RELATIVE_SD * np.abs(means))
    if len(constant):
        raise LinealError(f"'{names[constant[0]]}' is constant on the complete rows. Take it out of the model.")
    root = semidefinite_root(covariance / sds / sds[:, None], _LEAST_PIVOT)
    aliased = np.flatnonzero(root.diagonal() == 0)
    if len(aliased):
        raise LinealError(f"'{names[aliased[0]]}' is determined by the model's other variables. Take one of them out.")


class MaximumLikelihood(Estimator):
    """This estimator maximises the normal likelihood, with the exogenous variables' moments held at the sample's."""

    bootstrap_on_threads = True

    discrepancy: NormalLikelihood

    @property
    def has_means(self) -> bool:
        """Say whether the means are fitted as well as the covariances."""
        return self.model.has_means

    def prepare(self) -> Array:
        model = self.model
        n_observed = model.n_observed
        n_exogenous = n_observed - model.n_dependent
        self.n_moments = (n_observed * (n_observed + 1) - n_exogenous * (n_exogenous + 1)) // 2
        if self.has_means:
            self.n_moments += model.n_dependent
        self.multiplier = self.sample.n
        self.discrepancy = NormalLikelihood(model, self.covariance[None], self.means[None])

        start = starting_values(model, self.covariance, self.means)
        if not np.isfinite(self.discrepancy.value(start[None])[0]):
            # These values imply no positive definite matrix, so start without the covariances.
            is_free_covariance = (model.kinds == "~~") & (model.targets != model.sources) & (model.free >= 0)
            start[model.free[is_free_covariance]] = 0
        return start

    def moment_covariance(self) -> Array:
        n = self.sample.n
        p = self.model.n_observed
        x = self.model.exogenous
        # What the exogenous variables predict is fixed, so it is taken out of each row's moments.
        predicted = self.covariance[:, x] @ np.linalg.solve(self.covariance[x, x], self.centred[x])
        whiteners, _ = self.discrepancy.whitener(self.implied.covariance[None, :p, :p])
        sums = np.zeros(())
        products = np.zeros(())
        for span in spans(n, _MOMENT_BATCH_CELLS // p**2):
            observed = self.centred[:, span].T
            fixed = predicted[:, span].T
            second_moments = observed[:, None] * observed[:, :, None] - fixed[:, None] * fixed[:, :, None]
            first_moments = observed - fixed if self.has_means else np.zeros_like(observed)
            moments = self.discrepancy.whitened_moments(whiteners[0], second_moments, first_moments)
            sums = sums + moments.sum(axis=0)
            products = products + moments.T @ moments
        return np.asarray((products - np.outer(sums, sums) / n) / n)

    @cached_property
    def _resampler(self) -> Resampler:
        return Resampler(np.vstack([np.ones(self.sample.n), self.centred]))

    def refitted(self, counts: Array) -> Array:
        grams = self._resampler.grams(counts) / self.sample.n
        solutions = batched_solve(grams, grams[:, 0])  # This serves only to find the singular replicates.
        usable = ~np.isnan(solutions[:, 0])
        centred_means = grams[usable, 0, 1:]
        covariance = grams[usable, 1:, 1:] - centred_means[:, None] * centred_means[:, :, None]
        means = centred_means + self.means

        estimates = np.full((len(counts), self.model.n_free), np.nan)
        if self.steps == 0:  # The starting values were the answer, as in a recursive model.
            estimates[usable] = starting_values(self.model, covariance, means)
        elif usable.any():
            discrepancy = NormalLikelihood(self.model, covariance, means)
            estimates[usable] = self._minimise_from_estimate(discrepancy, len(means))
        return estimates


class DiagonallyWeighted(Estimator):
    """This estimator fits the moments of probit latent responses by diagonally weighted least squares.

    Attributes:
        moments: The thresholds, slopes and correlations that are estimated from the sample.
        influence: Each row's effect on those statistics, times n.
        latent_covariance: The observed variables' covariance matrix, with latent responses for the ordered ones.
    """

    bootstrap_on_threads = False

    discrepancy: DiagonalDiscrepancy

    def _latent_moments(self, weights: Array, start: LatentMoments | None = None) -> LatentMoments:
        """Estimate the statistics from the rows that have any weight."""
        p = self.model.n_dependent
        rows = np.flatnonzero(weights)
        y = list(self.sample.columns[:p, rows])
        x = self.sample.columns[p:, rows].T
        return LatentMoments.of(y, self.sample.levels[:p], x, weights[rows], start)

    def prepare(self) -> Array:
        n = self.sample.n
        self.covariance = self.covariance * n / (n - 1)
        try:
            self.moments = self._latent_moments(np.ones(n))
        except (ArithmeticError, np.linalg.LinAlgError):
            raise LinealError(
                "An ordered variable is separated by its predictors, so it has no probit fit. Merge rare levels."
            ) from None
        if (np.abs(self.moments.correlations) > _SUSPECT_CORRELATION).any():
            warn(_SUSPECT_CORRELATION_WARNING)
            self.warnings.append(_SUSPECT_CORRELATION_WARNING)
        self.influence = self.moments.influence()
        errors = np.sqrt((self.influence**2).mean(axis=0))
        self.multiplier = n - 1
        self.n_moments = len(errors)
        self.discrepancy = DiagonalDiscrepancy(self.model, self.moments.statistics[None], errors[None])

        # The latent responses' joint moments give the same starting values as for maximum likelihood.
        self.latent_covariance, latent_means = self._joint_moments()
        start = starting_values(self.model, self.latent_covariance, latent_means)
        start[self.model.free[self.model.rows["|"]]] = self._sample_thresholds()
        return start

    def _joint_moments(self) -> tuple[Array, Array]:
        """Return the covariance matrix and the means of the latent responses together with the exogenous variables."""
        p = self.model.n_dependent
        x = self.model.exogenous
        # This matrix turns the residuals and the exogenous variables into the responses and the exogenous variables.
        effects = np.eye(self.model.n_observed)
        intercepts = np.zeros(p)
        for j, margin in enumerate(self.moments.margins):
            if margin.is_ordered:
                n_thresholds = self.sample.levels[j] - 1
                effects[j, x] = margin.parameters[n_thresholds:]
            else:
                intercepts[j] = margin.parameters[0]
                effects[j, x] = margin.parameters[1:-1]

        first, second = np.triu_indices(p, 1)
        correlations = np.eye(p)
        correlations[first, second] = self.moments.correlations
        correlations[second, first] = self.moments.correlations
        sds = self.moments.residual_sds
        source_covariance = np.zeros(self.covariance.shape)
        source_covariance[:p, :p] = correlations * np.outer(sds, sds)
        source_covariance[x, x] = self.covariance[x, x]
        source_means = np.append(intercepts, self.means[x])
        return effects @ source_covariance @ effects.T, effects @ source_means

    def _sample_thresholds(self) -> list[float]:
        """Return the thresholds of each ordered variable's own probit regression, one variable after another."""
        thresholds: list[float] = []
        for j, margin in enumerate(self.moments.margins):
            if margin.is_ordered:
                n_thresholds = self.sample.levels[j] - 1
                thresholds.extend(margin.parameters[:n_thresholds])
        return thresholds

    def moment_covariance(self) -> Array:
        whitened = self.influence / self.discrepancy.errors
        return np.asarray(whitened.T @ whitened / self.sample.n)

    def replicate_cells(self) -> int:
        return max(super().replicate_cells(), _FEWEST_ORDINAL_REPLICATE_CELLS)

    def _replicate_statistics(self, counts: Array) -> tuple[Array, Array]:
        """Return one replicate's statistics and their errors."""
        moments = self._latent_moments(counts, start=self.moments)
        if self.df == 0:  # A saturated model's estimates do not depend on the errors.
            return moments.statistics, self.discrepancy.errors[0]
        errors = np.sqrt(moments.weights @ moments.influence() ** 2 / self.sample.n)
        return moments.statistics, errors

    def refitted(self, counts: Array) -> Array:
        usable = []
        all_statistics = []
        all_errors = []
        for i, replicate_counts in enumerate(counts):
            try:
                statistics, errors = self._replicate_statistics(replicate_counts)
            except (ArithmeticError, np.linalg.LinAlgError):
                continue
            usable.append(i)
            all_statistics.append(statistics)
            all_errors.append(errors)

        estimates = np.full((len(counts), self.model.n_free), np.nan)
        if usable:
            discrepancy = DiagonalDiscrepancy(self.model, np.array(all_statistics), np.array(all_errors))
            estimates[usable] = self._minimise_from_estimate(discrepancy, len(usable))
        return estimates
