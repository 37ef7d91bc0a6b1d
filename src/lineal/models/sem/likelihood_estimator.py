"""This module estimates a structural model by maximum likelihood, on complete rows or with full information."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from lineal.errors import LinealError
from lineal.models.sem.estimation import Estimator
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import Resampler, is_singular
from lineal.numerics.runtime.parallel import spans
from lineal.numerics.sem.discrepancy import Discrepancy
from lineal.numerics.sem.minimise import is_positive_definite, minimise
from lineal.numerics.sem.normal_likelihood import NormalLikelihood, NormalPoint
from lineal.numerics.sem.path_model import Entries
from lineal.numerics.sem.restarts import normal_starts
from lineal.numerics.sem.saturated import Saturated
from lineal.numerics.sem.starting_values import starting_theta, starting_values

_MOMENT_BATCH_CELLS = 2_000_000


class MaximumLikelihood(Estimator[NormalPoint]):
    """This estimator maximises the normal likelihood, with the exogenous variables' moments held at the sample's."""

    bootstrap_on_threads = True

    @property
    def has_means(self) -> bool:
        """Say whether the means are fitted as well as the covariances."""
        return self.models[0].has_means

    def prepare(self) -> None:
        model = self.models[0]
        n_exogenous = model.n_observed - model.n_dependent
        n_covariances = (model.n_observed * (model.n_observed + 1) - n_exogenous * (n_exogenous + 1)) // 2
        n_means = model.n_dependent if self.has_means else 0
        self.n_moments = len(self.models) * (n_covariances + n_means)
        self.multiplier = self.sample.n
        self.discrepancy = self.likelihood_of([group.moments for group in self.sample.groups])

    def likelihood_of(self, moments: list[Saturated]) -> Discrepancy[NormalPoint]:
        """Return the model's discrepancy from a sample of each group."""
        groups = [
            NormalLikelihood(model, each.covariance[None], each.means[None], None if each.is_complete else each)
            for model, each in zip(self.models, moments, strict=True)
        ]
        return Discrepancy(groups, self.sample.shares)

    @cached_property
    def as_if_complete(self) -> Discrepancy[NormalPoint]:
        """Return the discrepancy from the estimated moments, as if those were of rows with no gaps."""
        groups = self.sample.groups
        return self.likelihood_of([Saturated(group.moments.means, group.moments.covariance) for group in groups])

    def starts(self) -> Iterator[Array]:
        means = [group.moments.means for group in self.sample.groups]
        for start in normal_starts(self.as_if_complete, self.covariances, means):
            # Steps on the estimated moments cost far less than steps on the rows.
            if not self.sample.is_complete and not self.structure.syntax.constraints:
                found = minimise(self.as_if_complete, start[None])
                if found.converged[0]:
                    yield found.theta[0]
                    continue
            yield start

    @cached_property
    def _observed_bread(self) -> Array:
        hessian = self.point.hessian[0]
        if not is_positive_definite(hessian if self.tangents is None else self.tangents.T @ hessian @ self.tangents):
            raise LinealError("The likelihood has no clear peak, so there are no standard errors. Simplify the model.")
        return self.inverse(hessian)

    @cached_property
    def vcov(self) -> Array:
        """As in lavaan, the information is the observed one under MLR, and where values are missing."""
        is_observed = self.method == "MLR" or self.is_fiml
        bread = self._observed_bread if is_observed else self.bread
        if self.method == "ML":
            return np.asarray(bread / self.multiplier)
        meat = self._score_products if self.method == "MLR" else self._moment_products[0]
        return np.asarray(bread @ meat @ bread / self.multiplier)

    @cached_property
    def expected_statistic(self) -> float:
        """For MLR this is the saturated model's effective number of parameters less the model's, as in Mplus."""
        if self.method == "MLR":
            return self.saturated_parameters - float(np.sum(self._observed_bread * self._score_products))
        meat, trace = self._moment_products
        return trace - float(np.sum(self.bread * meat))

    @cached_property
    def saturated_parameters(self) -> float:
        """Return the saturated model's effective number of parameters, which leaves out the exogenous variables'."""
        total = 0.0
        for group in self.sample.groups:
            total += group.moments.effective_parameters(with_means=self.has_means)
            if self.structure.roles.exogenous:
                exogenous, _ = group.moments.of_variables(self.models[0].exogenous)
                total -= exogenous.effective_parameters(with_means=self.has_means)
        return total

    @cached_property
    def centred(self) -> list[Array]:
        """Return each group's rows less its means."""
        return [group.values - group.moments.means for group in self.sample.groups]

    @cached_property
    def _score_products(self) -> Array:
        parts = zip(self.point.with_entries(), self.centred, strict=True)
        products = (point.score_products(entries, centred)[None] for (point, entries), centred in parts)
        return np.asarray(self.point.summed(products)[0])

    @cached_property
    def _moment_products(self) -> tuple[Array, float]:
        """Return J'ΓJ and the trace of Γ, where Γ is n times the covariance matrix of the whitened moments."""
        parts = [self._group_products(group, *each) for group, each in enumerate(self.point.with_entries())]
        return self.point.summed(meat[None] for meat, _ in parts)[0], sum(trace for _, trace in parts)

    def _group_products(self, group: int, point: NormalPoint, entries: Entries) -> tuple[Array, float]:
        centred = self.centred[group]
        covariance = self.covariances[group]
        n, p = centred.shape
        x = self.models[0].exogenous
        # What the exogenous variables predict is fixed, so it is taken out of each row's moments.
        predicted = centred[:, x] @ np.linalg.solve(covariance[x, x], covariance[x])
        used = slice(None if self.has_means else -p)
        slopes = point.slopes(entries)[0, used]
        sums = np.zeros(len(slopes))
        squares = 0.0
        products = np.zeros(())
        for span in spans(n, _MOMENT_BATCH_CELLS // p**2):
            moments = point.whitened_moments(centred[span])[:, used]
            if self.structure.roles.exogenous:
                moments -= point.whitened_moments(predicted[span])[:, used]
            scores = moments @ slopes
            sums += moments.sum(axis=0)
            squares += np.sum(moments**2)
            products = products + scores.T @ scores
        mean_score = sums @ slopes / n
        return products / n - np.outer(mean_score, mean_score), float(squares / n - sums @ sums / n**2)

    @cached_property
    def _resamplers(self) -> list[Resampler]:
        return [Resampler(np.vstack([np.ones(len(centred)), centred.T])) for centred in self.centred]

    def _start_from(self, covariances: list[Array], means: list[Array]) -> Array:
        return starting_theta(self.models, list(map(starting_values, self.models, covariances, means)))

    @cached_property
    def _has_closed_form(self) -> bool:
        """Say whether the plain starting values are the answer, as in a recursive model."""
        means = [group.moments.means for group in self.sample.groups]
        return self.steps == 0 and np.array_equal(self.theta, self._start_from(self.covariances, means))

    def replicates(self, total: int, seed: int) -> Array:
        """A closed form costs least if it is applied once, to the moments of all the replicates."""
        cells = total * len(self.models) * (self.models[0].n_observed + 1) ** 2
        if cells <= _MOMENT_BATCH_CELLS and self.sample.is_complete and self._has_closed_form:
            return self._estimates_from(self.resampled(self._grams, total, seed))
        return super().replicates(total, seed)

    def refitted(self, counts: Array) -> Array:
        if not self.sample.is_complete:
            return np.array([self._refitted_with_gaps(each) for each in counts])
        return self._estimates_from(self._grams(counts))

    def _grams(self, counts: Array) -> Array:
        """Return the mean cross-products of 1 and the centred variables, by replicate and group."""
        parts = zip(self._resamplers, self.by_group(counts), self.sample.groups, strict=True)
        return np.stack([resampler.grams(own) / group.n for resampler, own, group in parts], axis=1)

    def _estimates_from(self, grams: Array) -> Array:
        usable = ~is_singular(grams).any(axis=1)
        covariances = []
        means = []
        for each, group in zip(grams.swapaxes(0, 1), self.sample.groups, strict=True):
            shifts = each[usable, 0, 1:]
            covariances.append(each[usable, 1:, 1:] - shifts[:, None] * shifts[:, :, None])
            means.append(shifts + group.moments.means)

        estimates = np.full((len(grams), self.n_free), np.nan)
        if self._has_closed_form:
            estimates[usable] = self._start_from(covariances, means)
        elif usable.any():
            likelihoods = list(map(NormalLikelihood, self.models, covariances, means))
            estimates[usable] = self.minimise_from_estimate(Discrepancy(likelihoods, self.sample.shares), usable.sum())
        return estimates

    @np.errstate(all="ignore")
    def _refitted_with_gaps(self, counts: Array) -> Array:
        parts = zip(self.sample.groups, self.by_group(counts.astype(int)), strict=True)
        drawn = [group.values.repeat(own, axis=0) for group, own in parts]
        failed = np.full(self.n_free, np.nan)
        if any(np.isnan(values).all(axis=0).any() for values in drawn):
            return failed
        try:
            return np.asarray(self.minimise_from_estimate(self.likelihood_of(list(map(Saturated.of, drawn))), 1)[0])
        except (ArithmeticError, np.linalg.LinAlgError):
            return failed
