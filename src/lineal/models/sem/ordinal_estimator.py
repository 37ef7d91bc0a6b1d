"""This module estimates a structural model with ordered variables, by diagonally weighted least squares."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from lineal.errors import LinealError, warn
from lineal.formula.labels import named
from lineal.models.sem.estimation import Estimator
from lineal.models.sem.sample import Group
from lineal.numerics.arrays import Array
from lineal.numerics.sem.discrepancy import Discrepancy, Point
from lineal.numerics.sem.latent_correlation import MOST_CORRELATION
from lineal.numerics.sem.latent_responses import LatentMoments
from lineal.numerics.sem.least_squares import DiagonalDiscrepancy, DiagonalPoint
from lineal.numerics.sem.restarts import scattered
from lineal.numerics.sem.starting_values import starting_theta, starting_values
from lineal.prose import join, say

_FEWEST_REPLICATE_CELLS = 10_000  # This keeps batches of these slow replicates small.
_SUSPECT_CORRELATION = MOST_CORRELATION - 1e-3
_MOST_PAIRS_NAMED = 3


class DiagonallyWeighted(Estimator[DiagonalPoint]):
    """This estimator fits the moments of probit latent responses.

    Attributes:
        moments: Each group's thresholds, slopes and correlations, as estimated from the sample.
        groups: Each group's part of the discrepancy.
        gammas: n times the covariance matrix Γ of each group's statistics, once they are divided by their errors.
    """

    bootstrap_on_threads = False

    def _latent_moments(self, group: Group, weights: Array, start: LatentMoments | None = None) -> LatentMoments:
        """Estimate a group's statistics from the rows that have any weight."""
        p = self.models[0].n_dependent
        rows = np.flatnonzero(weights)
        y = list(group.values.T[:p, rows])
        return LatentMoments.of(y, self.sample.levels[:p], group.values[rows, p:], weights[rows], start)

    def prepare(self) -> None:
        self.covariances = [group.moments.covariance * group.n / (group.n - 1) for group in self.sample.groups]
        self.moments: list[LatentMoments] = []
        self.groups: list[DiagonalDiscrepancy] = []
        self.gammas: list[Array] = []
        for model, group in zip(self.models, self.sample.groups, strict=True):
            try:
                moments = self._latent_moments(group, np.ones(group.n))
            except (ArithmeticError, np.linalg.LinAlgError):
                raise LinealError(
                    f"An ordered variable is separated by its predictors{group.where}, so it has no probit fit. "
                    "Merge rare levels."
                ) from None
            self._check_pairs(moments, group)
            influence = moments.influence()
            gamma = influence.T @ influence / group.n
            errors = np.sqrt(gamma.diagonal())
            gamma /= errors
            gamma /= errors[:, None]
            self.moments.append(moments)
            self.groups.append(DiagonalDiscrepancy(model, moments.statistics[None], errors[None]))
            self.gammas.append(gamma)
        self.multiplier = self.sample.n - len(self.groups)
        self.n_moments = sum(map(len, self.gammas))
        self.discrepancy = Discrepancy(self.groups, [(group.n - 1) / self.multiplier for group in self.sample.groups])

    def _check_pairs(self, moments: LatentMoments, group: Group) -> None:
        """Warn of the pairs whose correlation the data cannot place inside its bounds, and say what was done."""
        names = [named(name, self.sample.labels) for name in self.structure.roles.dependent]
        first, second = np.triu_indices(len(names), 1)
        is_extreme = (np.abs(moments.correlations) > _SUSPECT_CORRELATION) & ~moments.has_empty_cell
        is_extreme |= moments.is_perfectly_ordered
        for flags, template in (
            (
                moments.has_empty_cell,
                "There is an empty cell in the 2 × 2 table of {}{}. Half a case was moved into it, or the correlation "
                "would be ±1. That estimate is rough.",
            ),
            (is_extreme, "The latent responses are almost perfectly related for {}{}. Distrust the fit."),
        ):
            pairs = np.flatnonzero(flags)
            if len(pairs):
                listed = [say("{} with {}", names[first[k]], names[second[k]]) for k in pairs[:_MOST_PAIRS_NAMED]]
                if len(pairs) > _MOST_PAIRS_NAMED:
                    listed.append(say("and {} more", len(pairs) - _MOST_PAIRS_NAMED))
                self.notes.append(say(template, join("; ", listed), group.where))
                warn(self.notes[-1])

    def starts(self) -> Iterator[Array]:
        tables = [self._starting_values(group) for group in range(len(self.groups))]
        start = starting_theta(self.models, tables)
        yield start
        yield from scattered(self.models, start)

    def _starting_values(self, group: int) -> Array:
        """The latent responses' joint moments give the same starting values as for maximum likelihood."""
        model = self.models[group]
        covariance, means = self._joint_moments(group)
        # With residual variances of 1, a latent response of which half is explained has the variance 2.
        sds = np.ones(model.n_observed)
        if not len(model.scaled):
            is_explained = np.isin(model.ordered, model.targets[model.rows["~"]])
            sds[model.ordered[is_explained]] = 2**0.5
        values = starting_values(model, covariance * sds * sds[:, None], means * sds)
        for row in model.rows["|"]:
            variable = model.targets[row]
            values[row] = self.moments[group].margins[variable].parameters[model.sources[row]] * sds[variable]
        return values

    def _joint_moments(self, group: int) -> tuple[Array, Array]:
        """Return the covariance matrix and the means of the latent responses together with the exogenous variables."""
        model = self.models[group]
        moments = self.moments[group]
        p = model.n_dependent
        x = model.exogenous
        # This matrix turns the residuals and the exogenous variables into the responses and the exogenous variables.
        effects = np.eye(model.n_observed)
        intercepts = np.zeros(p)
        for j, margin in enumerate(moments.margins):
            if margin.is_ordered:
                n_thresholds = self.sample.levels[j] - 1
                effects[j, x] = margin.parameters[n_thresholds:]
            else:
                intercepts[j] = margin.parameters[0]
                effects[j, x] = margin.parameters[1:-1]

        source_covariance = np.zeros(effects.shape)
        source_covariance[:p, :p] = moments.covariance
        source_covariance[x, x] = self.covariances[group][x, x]
        source_means = np.append(intercepts, self.sample.groups[group].moments.means[x])
        return effects @ source_covariance @ effects.T, effects @ source_means

    @cached_property
    def _by_rows(self) -> Point[DiagonalPoint]:
        """As in lavaan, the errors and the scaling weight a group by its n, where the estimates have n − 1."""
        return replace(self.point, shares=self.sample.shares)

    @cached_property
    def information(self) -> Array:
        return np.asarray(self._by_rows.information[0])

    @cached_property
    def _sandwich_bread(self) -> Array:
        return self.inverse(self.information)

    @cached_property
    def _meats(self) -> tuple[Array, Array]:
        """Return J'ΓJ and J'Γ²J, for the Jacobian J of the whitened statistics."""
        slopes = [point.slopes(entries)[0] for point, entries in self.point.with_entries()]
        spread = [gamma @ each for gamma, each in zip(self.gammas, slopes, strict=True)]
        once = self._by_rows.summed((each.T @ other)[None] for each, other in zip(slopes, spread, strict=True))
        twice = self._by_rows.summed((each.T @ each)[None] for each in spread)
        return once[0], twice[0]

    @property
    def meat(self) -> Array:
        """Return the inner part of the sandwich estimator."""
        return self._meats[0]

    @cached_property
    def vcov(self) -> Array:
        return np.asarray(self._sandwich_bread @ self.meat @ self._sandwich_bread / self.multiplier)

    @cached_property
    def expected_statistic(self) -> float:
        return self.n_moments - float(np.sum(self._sandwich_bread * self.meat))

    @cached_property
    def half_variance(self) -> float:
        """Return half the variance of the test statistic, the trace of (UΓ)², where U projects off the Jacobian."""
        fitted = self._sandwich_bread @ self.meat
        whole = sum(np.vdot(gamma, gamma) for gamma in self.gammas)
        return float(whole - 2 * np.sum(self._sandwich_bread * self._meats[1]) + np.sum(fitted * fitted.T))

    def replicate_cells(self) -> int:
        return max(super().replicate_cells(), _FEWEST_REPLICATE_CELLS)

    def _replicate_statistics(self, group: int, counts: Array) -> tuple[Array, Array]:
        """Return one replicate's statistics for a group, and their errors."""
        moments = self._latent_moments(self.sample.groups[group], counts, start=self.moments[group])
        if self.df == 0 and self.constraints is None:  # A saturated model's estimates do not depend on the errors.
            return moments.statistics, self.groups[group].errors[0]
        return moments.statistics, np.sqrt(moments.weights @ moments.influence() ** 2 / len(counts))

    def refitted(self, counts: Array) -> Array:
        replicates = {}
        for i, replicate in enumerate(counts):
            try:
                replicates[i] = [self._replicate_statistics(*each) for each in enumerate(self.by_group(replicate))]
            except (ArithmeticError, np.linalg.LinAlgError):
                continue

        estimates = np.full((len(counts), self.n_free), np.nan)
        if replicates:
            by_group = np.array(list(replicates.values())).transpose(1, 2, 0, 3)
            groups = [DiagonalDiscrepancy(model, *each) for model, each in zip(self.models, by_group, strict=True)]
            discrepancy = replace(self.discrepancy, groups=groups)
            estimates[list(replicates)] = self.minimise_from_estimate(discrepancy, len(replicates))
        return estimates
