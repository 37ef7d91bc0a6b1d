"""This module minimises a discrepancy under any smooth constraints, by the augmented Lagrangian method.

Parameters that are simply equal share a position in `theta`, and need none of this.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lineal.numerics.arrays import TINY, Array
from lineal.numerics.sem.discrepancy import Discrepancy, GroupPoint, Point, inverse_information, unit_diagonal
from lineal.numerics.sem.minimise import MOST_STEPS, Minimum, minimise

# These are in a parameter's own unit, which is about its standard error in a sample of one row.
_STEP = 1e-5
_TOLERANCE = 1e-9
_MOST_ACTIVE_SLACK = 1e-7

_MOST_ROUNDS = 40
_MOST_PENALTY = 1e4
_LEAST_SINGULAR_VALUE = 1e-7


@dataclass(frozen=True)
class Constraints:
    """These are functions of the parameters that must be zero or, if they are inequalities, not negative.

    Attributes:
        function: It takes a row of parameters for each point, and returns a row of values for each.
        is_equality: Whether each value must be zero.
        involved: The positions of the parameters that the function may depend on.
        units: A natural size for each parameter.
    """

    function: Callable[[Array], Array]
    is_equality: Array
    involved: Array
    units: Array

    def jacobian(self, theta: Array) -> Array:
        """Return the derivatives at each row of parameters, by central differences."""
        n_samples, n_free = theta.shape
        steps = np.diag(_STEP * self.units)[self.involved]
        points = theta[:, None] + np.concatenate([steps, -steps])
        values = self.function(points.reshape(-1, n_free)).reshape(n_samples, 2, len(steps), len(self.is_equality))
        jacobian = np.zeros((n_samples, len(self.is_equality), n_free))
        jacobian[..., self.involved] = (values[:, 0] - values[:, 1]).mT / (2 * _STEP * self.units[self.involved])
        return jacobian

    def sizes(self, theta: Array) -> Array:
        """Return how far a move of one unit can change each function."""
        norms = np.linalg.norm(self.jacobian(theta) * self.units, axis=-1)
        return np.where(norms > TINY, norms, 1)

    def is_active(self, theta: Array) -> Array:
        """Say which constraints hold as equalities at one point."""
        slack = self.function(theta[None])[0] / self.sizes(theta[None])[0]
        return np.asarray(self.is_equality | (slack < _MOST_ACTIVE_SLACK))

    def tangents(self, theta: Array, which: Array) -> Array:
        """Return, as columns, a basis of the moves from one point that keep some of the functions unchanged."""
        scaled = (self.jacobian(theta[None])[0] * self.units / self.sizes(theta[None]).T)[which]
        _, singular_values, directions = np.linalg.svd(scaled)
        basis = directions[np.count_nonzero(singular_values > _LEAST_SINGULAR_VALUE) :].T
        basis[np.linalg.norm(basis, axis=1) < _LEAST_SINGULAR_VALUE] = 0  # These parameters are held fixed.
        return np.asarray(basis * self.units[:, None])


def natural_units(information: Array) -> Array:
    """Return each parameter's standard error in a sample of one row, were the others known, or 1 if it has none."""
    _, scale = unit_diagonal(np.nan_to_num(information))
    return np.where(scale > 1e-100, 1 / scale, 1)


def restricted_inverse(information: Array, tangents: Array | None) -> Array:
    """Invert an information matrix within the span of the tangents, or wholly if there are none."""
    if tangents is None:
        return inverse_information(information)
    return np.asarray(tangents @ inverse_information(tangents.T @ information @ tangents) @ tangents.T)


@dataclass(frozen=True)
class _PenalisedPoint(Point[GroupPoint]):
    """This adds the sum of the squares of `excess` to the discrepancy."""

    excess: Array
    slopes: Callable[[], Array]

    @cached_property
    def _slopes(self) -> Array:
        return self.slopes()

    @cached_property
    def value(self) -> Array:
        value = super().value + (self.excess**2).sum(axis=1)
        return np.where(np.isnan(value), np.inf, value)

    @cached_property
    def gradient(self) -> Array:
        return np.asarray(super().gradient - (self.excess[:, None] @ self._slopes)[:, 0])

    @cached_property
    def information(self) -> Array:
        return np.asarray(super().information + self._slopes.mT @ self._slopes)

    @cached_property
    def hessian(self) -> Array:
        return np.asarray(super().hessian + self._slopes.mT @ self._slopes)


@dataclass(frozen=True)
class _Penalised(Discrepancy[GroupPoint]):
    """This is the augmented Lagrangian. Each sample has a weight and a shift, its multiplier, for each constraint."""

    constraints: Constraints
    weights: Array
    shifts: Array

    def of_samples(self, which: Array) -> Self:
        return replace(super().of_samples(which), weights=self.weights[which], shifts=self.shifts[which])

    def excess(self, theta: Array) -> Array:
        shifted = self.constraints.function(theta) + self.shifts
        return np.where(self.constraints.is_equality, shifted, np.minimum(shifted, 0))

    def at(self, theta: Array) -> _PenalisedPoint:
        point = super().at(theta)
        excess = self.excess(theta)
        weights = self.weights * (self.constraints.is_equality | (excess < 0))

        def slopes() -> Array:
            return np.asarray(weights[..., None] * self.constraints.jacobian(theta))

        return _PenalisedPoint(point.models, point.groups, point.shares, weights * excess, slopes)


@np.errstate(all="ignore")
def minimise_within(
    discrepancy: Discrepancy[GroupPoint], start: Array, constraints: Constraints | None, most_steps: int = MOST_STEPS
) -> Minimum:
    """Minimise with a penalty that grows, and multipliers that are updated, until the constraints hold."""
    if constraints is None:
        return minimise(discrepancy, start, most_steps)
    theta = start
    shifts = np.zeros((len(start), len(constraints.is_equality)))
    sizes = constraints.sizes(start)
    penalty = 1.0
    last_violation = np.full(len(start), np.inf)
    for _ in range(_MOST_ROUNDS):
        penalised = _Penalised(discrepancy.groups, discrepancy.shares, constraints, penalty**0.5 / sizes, shifts)
        theta, _, converged, steps = minimise(penalised, theta, most_steps)
        excess = penalised.excess(theta)
        violation = (np.abs(excess - shifts) / sizes).max(axis=1)
        holds = violation < _TOLERANCE
        is_stuck = (penalty >= _MOST_PENALTY) & (violation > last_violation / 2)
        if (holds | is_stuck | ~converged).all():
            break
        last_violation = violation
        growth = min(10, _MOST_PENALTY / penalty)
        shifts = excess / growth
        penalty *= growth
    return Minimum(theta, discrepancy.at(theta).value, converged & holds, steps + 1)
