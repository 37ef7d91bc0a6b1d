"""This module has what the estimators of a structural model share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import ClassVar, Generic

import numpy as np

from lineal.errors import LinealError
from lineal.models.sem.constraints import Structure
from lineal.models.sem.options import Method
from lineal.models.sem.sample import Sample
from lineal.models.sem.search import Search
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import drawn_counts, in_batches
from lineal.numerics.sem.constrained import minimise_within, restricted_inverse
from lineal.numerics.sem.discrepancy import AnyPoint, Discrepancy
from lineal.numerics.sem.path_model import Implied


class Estimator(ABC, Generic[AnyPoint]):
    """An estimator fits a model when it is made, and refuses one that is not identified or does not converge.

    Attributes:
        structure: The model.
        models: Each group's part of it.
        sample: The data.
        method: The estimator's name in lavaan.
        is_fiml: Whether rows with missing values are kept.
        covariances: Each group's covariance matrix of the observed variables.
        discrepancy: The function that is minimised.
        multiplier: The number, n or n less the number of groups, that turns the discrepancy into a test statistic.
        n_moments: The number of sample statistics that the model is fitted to.
        n_parameters: The length of `theta`, less the number of independent equations among the `constraints`.
        constraints: The constraints other than those that equate a label to another or to a number.
        tangents: A basis of the moves from the estimates that those leave open.
        binding: The inequalities that the estimates only just meet.
        theta: The estimates of the free parameters.
        point: The discrepancy and its derivatives at the estimates.
        steps: The number of steps that the search took.
        notes: What the printout should say of the fitting, with any warnings that it raised.
    """

    bootstrap_on_threads: ClassVar[bool]

    discrepancy: Discrepancy[AnyPoint]
    multiplier: int
    n_moments: int

    def __init__(self, structure: Structure, sample: Sample, method: Method, *, is_fiml: bool) -> None:
        self.structure = structure
        self.models = structure.models
        self.sample = sample
        self.method = method
        self.is_fiml = is_fiml
        self.notes: list[str] = []
        self.covariances = [group.moments.covariance for group in sample.groups]
        try:
            self.prepare()
            search = Search(structure, self.discrepancy, self.n_moments)
            search.run(self.starts())
        except np.linalg.LinAlgError:
            raise LinealError(
                "The model is not identified: its paths form a loop with no solution. Drop or free one."
            ) from None
        self.n_parameters = search.n_parameters
        self.constraints = search.constraints
        self.tangents = search.tangents
        self.binding = search.binding
        self.theta = search.theta
        self.point = search.point
        self.steps = search.steps
        self.notes += search.notes

    @abstractmethod
    def prepare(self) -> None:
        """Set `discrepancy`, `multiplier` and `n_moments`."""

    @abstractmethod
    def starts(self) -> Iterator[Array]:
        """Yield starting values. The later ones are for when the search from the first has failed."""

    @abstractmethod
    def refitted(self, counts: Array) -> Array:
        """Return the estimates under each row of bootstrap counts, or NaN where the model cannot be fitted."""

    @property
    @abstractmethod
    def vcov(self) -> Array:
        """Return the covariance matrix of the estimates."""

    @property
    @abstractmethod
    def expected_statistic(self) -> float:
        """Return the mean of the test statistic if the model is true, without assuming normality."""

    @property
    def is_robust(self) -> bool:
        """Say whether the errors are the sandwich's, and the test of fit is scaled."""
        return self.method != "ML"

    @property
    def n_free(self) -> int:
        return self.models[0].n_free

    @property
    def df(self) -> int:
        """Return the degrees of freedom of the test of fit."""
        return self.n_moments - self.n_parameters

    @property
    def statistic(self) -> float:
        """Return the chi-squared statistic of the test of fit, which is exactly 0 for a saturated model."""
        if self.df == 0 and not self.binding:
            return 0.0
        return max(float(self.point.value[0]), 0.0) * self.multiplier

    def implied_at(self, theta: Array) -> list[Implied]:
        """Return the moments that some parameters imply in each group."""
        x = self.models[0].exogenous
        parts = zip(self.models, self.covariances, self.sample.groups, strict=True)
        return [model.implied(theta, covariance[x, x], group.moments.means[x]) for model, covariance, group in parts]

    @cached_property
    def implied(self) -> list[Implied]:
        """Return the moments that the estimates imply in each group."""
        return self.implied_at(self.theta)

    @cached_property
    def bread(self) -> Array:
        """Return the inverse of the information in one row, which is the outer part of the sandwich estimator."""
        return self.inverse(self.point.information[0])

    def inverse(self, information: Array) -> Array:
        """Invert an information matrix, within what the constraints allow."""
        return restricted_inverse(information, self.tangents)

    def replicates(self, total: int, seed: int) -> Array:
        """Return the free parameters in each of `total` bootstrap replicates."""
        return self.resampled(self.refitted, total, seed)

    def resampled(self, statistic: Callable[[Array], Array], total: int, seed: int) -> Array:
        """Return a statistic of each replicate's counts. Each group is resampled on its own."""

        def batch(generator: np.random.Generator, count: int) -> Array:
            counts = [drawn_counts(generator, count, group.n) for group in self.sample.groups]
            return statistic(counts[0] if len(counts) == 1 else np.hstack(counts))

        return in_batches(batch, total, self.replicate_cells(), seed, "Bootstrap", threads=self.bootstrap_on_threads)

    def replicate_cells(self) -> int:
        """Return the number of array elements that one bootstrap replicate needs."""
        if self.steps == 0 and self.models[0].size == self.models[0].n_observed:
            return self.sample.n
        return max(self.sample.n, self.n_free * max(self.models[0].size ** 2, self.n_free))

    def by_group(self, counts: Array) -> list[Array]:
        """Split the last axis, which runs over the rows of one group after another."""
        return np.split(counts, np.cumsum([group.n for group in self.sample.groups])[:-1], axis=-1)

    def minimise_from_estimate(self, discrepancy: Discrepancy[AnyPoint], n_samples: int) -> Array:
        """Return the estimates for a batch of replicates, or NaN for those that do not converge."""
        found = minimise_within(discrepancy, np.tile(self.theta, (n_samples, 1)), self.constraints)
        return np.where(found.converged[:, None], found.theta, np.nan)
