"""This module searches for a structural model's estimates, and refuses a model that has none or too many."""

from collections.abc import Iterator
from typing import Generic, NamedTuple

import numpy as np

from lineal.errors import LinealError, listing, warn
from lineal.models.sem.constraints import Structure
from lineal.models.sem.definitions import constraint_values
from lineal.numerics.arrays import Array
from lineal.numerics.sem.constrained import Constraints, minimise_within, natural_units
from lineal.numerics.sem.discrepancy import AnyPoint, Discrepancy, Point, unit_diagonal
from lineal.numerics.sem.minimise import MOST_STEPS, Minimum, is_positive_definite

_LEAST_INFORMATION_EIGENVALUE = 1e-10
_TRIAL_STEPS = 100
_LEAST_INVOLVEMENT = 0.02  # A parameter is named as unidentified if a null vector gives it more weight than this.
_RUNAWAY_GROWTH = 1.5
_VALUE_TOLERANCE = 1e-8
_LOCAL_MINIMUM = (
    "These estimates are only a local optimum: from other starting values the fit was better, but some parameters ran "
    "off without limit. Look for a weak factor, and simplify the model."
)


class _Attempt(NamedTuple):
    """This is where the search from one start ended, with any parameters that are not determined there."""

    found: Minimum
    undetermined: list[str]

    @property
    def is_solution(self) -> bool:
        return bool(self.found.converged[0]) and not self.undetermined

    def rank(self) -> float:
        """Return the discrepancy, with near ties going to a solution."""
        return float(self.found.values[0]) - (_VALUE_TOLERANCE if self.is_solution else 0)


class Search(Generic[AnyPoint]):
    """A search minimises a model's discrepancy under its constraints. `Estimator` describes what it finds."""

    def __init__(self, structure: Structure, discrepancy: Discrepancy[AnyPoint], n_moments: int) -> None:
        self.structure = structure
        self.discrepancy = discrepancy
        self.n_moments = n_moments
        self.n_parameters = structure.models[0].n_free
        self.constraints: Constraints | None = None
        self.tangents: Array | None = None
        self.binding: list[str] = []
        self.notes: list[str] = []

    def run(self, starts: Iterator[Array]) -> None:
        """Find a minimum at which the parameters are determined, from other starts if the first leads to none."""
        first = next(starts)
        self._set_constraints(first)
        self._require_enough_moments()
        attempts = [self._attempt(first, _TRIAL_STEPS)]
        if not attempts[0].is_solution:
            self._require_identified(first)

        # A search that takes long is usually running off to infinity, so the other starts come before more steps.
        is_rugged = attempts[0].is_solution and any(group.is_rugged for group in self.point.groups)
        while not (lowest := min(attempts, key=_Attempt.rank)).is_solution or is_rugged:
            start = next(starts, None)
            if start is None:
                attempts.append(self._attempt(lowest.found.theta[0], MOST_STEPS))
                break
            attempts.append(self._attempt(start, _TRIAL_STEPS))

        solutions = [attempt for attempt in attempts if attempt.is_solution]
        if not solutions:
            raise self._failure(lowest, attempts[-1], first)
        best = min(solutions, key=_Attempt.rank)
        if best is not attempts[-1]:
            self._accept(best.found)
        if best is not min(attempts, key=_Attempt.rank):
            self.notes.append(_LOCAL_MINIMUM)
            warn(_LOCAL_MINIMUM)

    def _attempt(self, start: Array, most_steps: int) -> _Attempt:
        found = minimise_within(self.discrepancy, start[None], self.constraints, most_steps)
        if not found.converged[0]:
            # A point that may break the constraints is no evidence of a better fit.
            return _Attempt(found._replace(values=np.array([np.inf])) if self.constraints else found, [])
        self._accept(found)
        return _Attempt(found, self._undetermined(self.point.information[0], self.tangents))

    def _failure(self, lowest: _Attempt, continued: _Attempt, start: Array) -> LinealError:
        """Say why there is no solution, from the best of the short searches and its continuation."""
        undetermined = continued.undetermined
        sizes = np.abs(continued.found.theta[0])
        runs_off = (
            (sizes > _RUNAWAY_GROWTH * np.abs(lowest.found.theta[0])) & (sizes > 10 * np.abs(start)) & (start != 0)
        )
        if runs_off.any() and not undetermined:
            return LinealError(
                f"The model did not converge: its fit keeps improving with ever larger "
                f"{listing(self._named(runs_off), 3)}. Look for a weak factor, or one with two indicators."
            )
        if undetermined:
            return LinealError(
                f"The model is not identified by this data, which cannot tell apart {listing(undetermined)}. Look for "
                "a factor whose indicators hardly correlate."
            )
        cause = "constraints that conflict, " if self.constraints else ""
        return LinealError(f"The model did not converge. Look for {cause}weak factors or few rows, and simplify it.")

    def _accept(self, found: Minimum) -> None:
        self.theta: Array = found.theta[0]
        self.steps = found.steps
        self.point: Point[AnyPoint] = self.discrepancy.at(found.theta)
        self._settle_constraints()

    def _require_enough_moments(self) -> None:
        if self.n_parameters > self.n_moments:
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
        basis = np.eye(len(scaled))
        if tangents is not None:
            basis = np.linalg.qr(tangents * scale[:, None]).Q
            scaled = basis.T @ scaled @ basis
        if is_positive_definite(scaled - _LEAST_INFORMATION_EIGENVALUE * np.eye(len(scaled))):
            return []
        eigenvalues, eigenvectors = np.linalg.eigh(scaled)
        is_null = eigenvalues <= max(_LEAST_INFORMATION_EIGENVALUE, eigenvalues[0])
        is_involved = np.abs(basis @ eigenvectors[:, is_null]).max(axis=1) > _LEAST_INVOLVEMENT
        return self._named(is_involved)

    def _named(self, is_involved: Array) -> list[str]:
        """Return the names of some of the free parameters."""
        rows = zip(self.structure.rows, self.structure.free.tolist(), strict=True)
        return list(dict.fromkeys(row.text for row, position in rows if position >= 0 and is_involved[position]))
