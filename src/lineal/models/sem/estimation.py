"""This module has what the estimators of a structural model share: the search, and the refusal of models that fail."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar, Generic

import numpy as np

from lineal.errors import LinealError, listing
from lineal.models.sem.constraints import Structure
from lineal.models.sem.options import Method
from lineal.models.sem.sample import Sample
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import drawn_counts, in_batches
from lineal.numerics.sem.discrepancy import AnyPoint, Discrepancy, Point, inverse_information, unit_diagonal
from lineal.numerics.sem.minimise import is_positive_definite, minimise
from lineal.numerics.sem.path_model import Implied

_LEAST_INFORMATION_EIGENVALUE = 1e-10
_LEAST_INVOLVEMENT = 0.02  # A parameter is named as unidentified if a null vector gives it more weight than this.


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
            if self.df < 0:
                raise LinealError(
                    f"The model is not identified: it has {self.n_free} free parameters, and the data gives only "
                    f"{self.n_moments} moments. Fix or drop some."
                )
            self._search()
        except np.linalg.LinAlgError:
            raise LinealError(
                "The model is not identified: its paths form a loop with no solution. Drop or free one."
            ) from None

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
        return self.n_moments - self.n_free

    @property
    def statistic(self) -> float:
        """Return the chi-squared statistic of the test of fit, which is exactly 0 for a saturated model."""
        if self.df == 0:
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
        return inverse_information(self.point.information[0])

    def replicates(self, total: int, seed: int) -> Array:
        """Return the free parameters in each of `total` bootstrap replicates. Each group is resampled on its own."""

        def batch(generator: np.random.Generator, count: int) -> Array:
            counts = [drawn_counts(generator, count, group.n) for group in self.sample.groups]
            return self.refitted(counts[0] if len(counts) == 1 else np.hstack(counts))

        return in_batches(batch, total, self.replicate_cells(), seed, "Bootstrap", threads=self.bootstrap_on_threads)

    def replicate_cells(self) -> int:
        """Return the number of array elements that one bootstrap replicate needs."""
        if self.steps == 0:
            return self.sample.n
        return max(self.sample.n, self.n_free * max(self.models[0].size ** 2, self.n_free))

    def by_group(self, counts: Array) -> list[Array]:
        """Split the last axis, which runs over the rows of one group after another."""
        return np.split(counts, np.cumsum([group.n for group in self.sample.groups])[:-1], axis=-1)

    def minimise_from_estimate(self, discrepancy: Discrepancy[AnyPoint], n_samples: int) -> Array:
        """Return the estimates for a batch of replicates, or NaN for those that do not converge."""
        found = minimise(discrepancy, np.tile(self.theta, (n_samples, 1)))
        return np.where(found.converged[:, None], found.theta, np.nan)

    def _search(self) -> None:
        """Minimise from one start after another, until a minimum is found at which the parameters are determined."""
        flat: list[str] = []
        for attempt, start in enumerate(self.starts()):
            found = minimise(self.discrepancy, start[None])
            if found.converged[0]:
                self.theta = found.theta[0]
                self.steps = found.steps + attempt
                self.point: Point[AnyPoint] = self.discrepancy.at(found.theta)
                flat = self._undetermined(self.point)
                if not flat:
                    return
            if not attempt:
                self._require_identified(start)
        if flat:
            raise LinealError(
                f"The model is not identified by this data, which cannot tell apart {listing(flat)}. Look for a factor "
                "whose indicators hardly correlate."
            )
        raise LinealError("The model did not converge. Look for weak factors or few rows, and simplify it.")

    @np.errstate(all="ignore")
    def _require_identified(self, start: Array) -> None:
        """Refuse the model if its information is singular at a generic point, and so whatever the data."""
        # Irregular nudges take the starting values off any special point, such as a path of exactly zero.
        index = np.arange(len(start))
        _, scale = unit_diagonal(np.nan_to_num(self.discrepancy.at(start[None]).information[0]))
        nudges = np.where(start == 0, np.sin(1 + index) / 10 / np.where(scale > 1e-100, scale, 1), 0)
        involved = self._undetermined(self.discrepancy.at((start * (1 + np.cos(index) / 10) + nudges)[None]))
        if involved:
            raise LinealError(
                f"The model is not identified: the data cannot tell apart {listing(involved)}. "
                "Fix one of them, or give each factor three indicators."
            )

    def _undetermined(self, point: Point[AnyPoint]) -> list[str]:
        """Return the parameters that some direction with no information involves."""
        information, _ = unit_diagonal(np.nan_to_num(point.information[0]))
        if is_positive_definite(information - _LEAST_INFORMATION_EIGENVALUE * np.eye(self.n_free)):
            return []
        eigenvalues, eigenvectors = np.linalg.eigh(information)
        is_null = eigenvalues <= max(_LEAST_INFORMATION_EIGENVALUE, eigenvalues[0])
        is_involved = np.abs(eigenvectors[:, is_null]).max(axis=1) > _LEAST_INVOLVEMENT
        rows = zip(self.structure.rows, self.structure.free.tolist(), strict=True)
        return list(dict.fromkeys(row.text for row, position in rows if position >= 0 and is_involved[position]))
