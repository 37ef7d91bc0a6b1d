"""This module has what the estimators of a structural model share: the search, and the refusal of models that fail."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar, Generic

import numpy as np

from lineal.errors import LinealError, listing
from lineal.models.sem.constraints import Structure
from lineal.models.sem.definitions import constraint_values
from lineal.models.sem.options import Method
from lineal.models.sem.sample import Sample
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import drawn_counts, in_batches
from lineal.numerics.sem.constrained import Constraints, minimise_within, natural_units, restricted_inverse
from lineal.numerics.sem.discrepancy import AnyPoint, Discrepancy, Point, unit_diagonal
from lineal.numerics.sem.minimise import is_positive_definite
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
        self.n_parameters = self.n_free
        self.constraints: Constraints | None = None
        self.tangents: Array | None = None
        self.binding: list[str] = []
        self.covariances = [group.moments.covariance for group in sample.groups]
        try:
            self.prepare()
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
        found = minimise_within(discrepancy, np.tile(self.theta, (n_samples, 1)), self.constraints)
        return np.where(found.converged[:, None], found.theta, np.nan)

    def _search(self) -> None:
        """Minimise from one start after another, until a minimum is found at which the parameters are determined."""
        flat: list[str] = []
        for attempt, start in enumerate(self.starts()):
            if not attempt:
                self._set_constraints(start)
                self._require_enough_moments()
            found = minimise_within(self.discrepancy, start[None], self.constraints)
            if found.converged[0]:
                self.theta = found.theta[0]
                self.steps = found.steps + attempt
                self.point: Point[AnyPoint] = self.discrepancy.at(found.theta)
                self._settle_constraints()
                flat = self._undetermined(self.point.information[0], self.tangents)
                if not flat:
                    return
            if not attempt:
                self._require_identified(start)
        if flat:
            raise LinealError(
                f"The model is not identified by this data, which cannot tell apart {listing(flat)}. Look for a factor "
                "whose indicators hardly correlate."
            )
        cause = "constraints that conflict, " if self.constraints else ""
        raise LinealError(f"The model did not converge. Look for {cause}weak factors or few rows, and simplify it.")

    def _require_enough_moments(self) -> None:
        if self.df < 0:
            raise LinealError(
                f"The model is not identified: it has {self.n_parameters} free parameters, and the data gives only "
                f"{self.n_moments} moments. Fix or drop some."
            )

    @np.errstate(all="ignore")
    def _units_at(self, theta: Array) -> Array:
        return natural_units(self.discrepancy.at(theta[None]).information[0])

    def _generic_point(self, start: Array) -> Array:
        """Irregular nudges take the starting values off any special point, such as a path of exactly zero."""
        index = np.arange(len(start))
        nudges = np.where(start == 0, np.sin(1 + index) / 10 * self._units_at(start), 0)
        return np.asarray(start * (1 + np.cos(index) / 10) + nudges)

    def _set_constraints(self, start: Array) -> None:
        """Make the model's general constraints functions of `theta`, and count those that remove a parameter."""
        structure = self.structure
        if not structure.syntax.constraints:
            return

        def function(theta: Array) -> Array:
            return constraint_values(structure.values(theta), structure.rows, structure.syntax)

        generic = self._generic_point(start)
        is_equality = np.array([each.is_equality for each in structure.syntax.constraints])
        labelled = structure.free[[bool(row.label) for row in structure.rows]]
        self.constraints = Constraints(
            function, is_equality, np.unique(labelled[labelled >= 0]), self._units_at(generic)
        )
        with np.errstate(all="ignore"):
            is_defined = np.isfinite(
                function(generic[None])[0] + self.constraints.jacobian(generic[None])[0].sum(axis=1)
            )
        if not is_defined.all():
            line = structure.syntax.constraints[is_defined.argmin()].line
            raise LinealError(f"Line {line}: the constraint is undefined at the starting values. Write it another way.")
        self.n_parameters = self.constraints.tangents(generic, is_equality).shape[1]

    def _settle_constraints(self) -> None:
        """Find the moves that the constraints leave open at the estimates, and the inequalities that bind."""
        if self.constraints is None:
            return
        is_active = self.constraints.is_active(self.theta)
        self.tangents = self.constraints.tangents(self.theta, is_active)
        written = zip(self.structure.syntax.constraints, is_active, strict=True)
        self.binding = [each.text for each, binds in written if binds and not each.is_equality]

    @np.errstate(all="ignore")
    def _require_identified(self, start: Array) -> None:
        """Refuse the model if its information is singular at a generic point, and so whatever the data."""
        generic = self._generic_point(start)
        tangents = (
            None if self.constraints is None else self.constraints.tangents(generic, self.constraints.is_equality)
        )
        involved = self._undetermined(self.discrepancy.at(generic[None]).information[0], tangents)
        if involved:
            raise LinealError(
                f"The model is not identified: the data cannot tell apart {listing(involved)}. "
                "Fix one of them, or give each factor three indicators."
            )

    def _undetermined(self, information: Array, tangents: Array | None) -> list[str]:
        """Return the parameters that some direction with no information involves."""
        scaled, scale = unit_diagonal(np.nan_to_num(information))
        basis = np.eye(self.n_free)
        if tangents is not None:
            basis = np.linalg.qr(tangents * scale[:, None]).Q
            scaled = basis.T @ scaled @ basis
        if is_positive_definite(scaled - _LEAST_INFORMATION_EIGENVALUE * np.eye(len(scaled))):
            return []
        eigenvalues, eigenvectors = np.linalg.eigh(scaled)
        is_null = eigenvalues <= max(_LEAST_INFORMATION_EIGENVALUE, eigenvalues[0])
        is_involved = np.abs(basis @ eigenvectors[:, is_null]).max(axis=1) > _LEAST_INVOLVEMENT
        rows = zip(self.structure.rows, self.structure.free.tolist(), strict=True)
        return list(dict.fromkeys(row.text for row, position in rows if position >= 0 and is_involved[position]))
