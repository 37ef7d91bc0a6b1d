"""This module finds profile-likelihood intervals for the SDs and correlations of random effects."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from lineal.numerics.arrays import Array, row_norms
from lineal.numerics.linalg.triangular import triangular_factor
from lineal.numerics.mixed.optimiser import Point
from lineal.numerics.mixed.structure import Structure

_MOST_DOUBLINGS = 40
_OUT_OF_REACH = 1e10

# From a profiled value and the other coordinates, this gives the roots, the free parameters, and a function that
# carries the gradients in those back to the coordinates.
_Mapping = Callable[[float, Array], tuple[list[Array], Array, Callable[[Point], Array]]]


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A deviance by ML, with the roots and the free parameters at its minimum.

    Attributes:
        objective: The function from roots and free parameters to a point.
        roots: The roots of the covariances of the internal effects.
        extras: The free parameters.
        scale: What the roots are multiplied by to be in the units of the linear predictor.
        resolutions: For each grouping, about the least SD that the rows of one group could show, in the roots' units.
    """

    objective: Callable[[Sequence[Array], Array], Point]
    roots: Sequence[Array]
    extras: Array
    scale: float = 1.0
    resolutions: Sequence[float] = ()


class Profiler:
    """This finds where the least deviance with one quantity held has risen by `rise`."""

    def __init__(self, likelihood: Likelihood, structure: Structure, rise: float) -> None:
        self._likelihood = likelihood
        self._structure = structure
        self._rise = rise
        self._least = likelihood.objective(likelihood.roots, likelihood.extras).value
        self._units = []
        resolutions = likelihood.resolutions or [
            math.sqrt(each.n_groups / len(each.codes)) for each in structure.groupings
        ]
        for grouping, root, typical in zip(structure.groupings, likelihood.roots, resolutions, strict=True):
            self._units.append(np.hypot(row_norms(root).max(), typical) / math.sqrt(grouping.n_groups))

    def sd(self, index: int, effect: int) -> tuple[float, float]:
        """Return the limits of the SD of one of a grouping's effects."""
        coordinates = _Coordinates(self._likelihood, self._structure, self._units, index, [effect])
        low, high = self._limits_of_coordinate(coordinates, coordinates.place(0, 0), 0)
        unit = abs(coordinates.leading[0, 0]) * self._units[index] * self._likelihood.scale
        return low * unit, high * unit

    def correlation(self, index: int, first: int, second: int) -> tuple[float, float]:
        """Return the limits of the correlation of two of a grouping's effects.

        The first two rows of Λ are given by the two SDs, whose absolute values are taken, and the correlation.
        """
        coordinates = _Coordinates(self._likelihood, self._structure, self._units, index, [first, second])
        places = [coordinates.place(0, 0), coordinates.place(1, 0), coordinates.place(1, 1)]
        along, across = coordinates.leading[:, 1] / np.hypot(*coordinates.leading[:, 1])

        def mapping(value: float, free: Array) -> tuple[list[Array], Array, Callable[[Point], Array]]:
            jacobian = np.array([[1, 0], [-along / across, value / across], [0, math.sqrt(1 - value**2) / across]])
            jacobian *= np.where(free[:2] < 0, -1, 1)
            full = np.empty(len(free) + 1)
            full[places] = jacobian @ free[:2]
            full[others] = free[2:]
            roots, extras = coordinates.at(full)

            def pull_back(point: Point) -> Array:
                gradient = coordinates.gradient(point)
                return np.concatenate([gradient[places] @ jacobian, gradient[others]])

            return roots, extras, pull_back

        start = coordinates.start
        others = np.delete(np.arange(len(start)), places)
        first_sd, below, diagonal = start[places]
        shared = along * first_sd + across * below
        second_sd = math.hypot(shared, across * diagonal)
        if not first_sd * second_sd:
            return -1.0, 1.0
        free = np.concatenate([[first_sd, second_sd], start[others]])
        step = 1 / math.sqrt(self._structure.groupings[index].n_groups)
        return self._limits(mapping, shared / second_sd, free, (-1, 1), step)

    def extra(self, position: int) -> tuple[float, float]:
        """Return the limits of a free parameter."""
        coordinates = _Coordinates(self._likelihood, self._structure, self._units, 0, [0])
        return self._limits_of_coordinate(coordinates, self._structure.n_parameters + position, -math.inf)

    def _limits_of_coordinate(self, coordinates: "_Coordinates", held: int, least: float) -> tuple[float, float]:
        def mapping(value: float, free: Array) -> tuple[list[Array], Array, Callable[[Point], Array]]:
            roots, extras = coordinates.at(np.insert(free, held, value))
            return roots, extras, lambda point: np.delete(coordinates.gradient(point), held)

        start = coordinates.start
        return self._limits(mapping, start[held], np.delete(start, held), (least, math.inf), 1.0)

    def _limits(
        self, mapping: _Mapping, estimate: float, start: Array, bounds: tuple[float, float], step: float
    ) -> tuple[float, float]:
        low = self._limit(mapping, estimate, start, bounds[0], -step)
        high = self._limit(mapping, estimate, start, bounds[1], step)
        return low, high

    def _limit(self, mapping: _Mapping, estimate: float, start: Array, bound: float, step: float) -> float:
        """Step out from the estimate until the limit is passed, and then close in on it."""
        solutions = {estimate: start}
        excesses = {estimate: -math.sqrt(self._rise)}

        def excess(value: float) -> float:
            if value not in excesses:
                nearest = min(solutions, key=lambda known: abs(known - value))
                least, solutions[value] = self._least_at(mapping, value, solutions[nearest])
                excesses[value] = math.sqrt(max(least - self._least, 0)) - math.sqrt(self._rise)
            return excesses[value]

        inside = estimate
        for doubling in range(_MOST_DOUBLINGS):
            outside = inside + step * 2**doubling
            outside = min(outside, bound) if step > 0 else max(outside, bound)
            if excess(outside) > 0:
                return float(optimize.brentq(excess, inside, outside, xtol=1e-7 * abs(step)))
            if outside == bound:
                break
            inside = outside
        return bound

    def _least_at(self, mapping: _Mapping, value: float, start: Array) -> tuple[float, Array]:
        def deviance(free: Array) -> tuple[float, Array]:
            roots, extras, pull_back = mapping(value, free)
            try:
                point = self._likelihood.objective(roots, extras)
            except np.linalg.LinAlgError:
                return _OUT_OF_REACH, np.zeros(len(free))
            if not math.isfinite(point.value):
                return _OUT_OF_REACH, np.zeros(len(free))
            return point.value - self._least, pull_back(point)

        if not len(start):
            return deviance(start)[0] + self._least, start
        # An SD of zero is a stationary point whatever the data say, so the search must not begin at one.
        start = np.where(np.abs(start) < 0.1, np.copysign(0.1, start), start)
        found = optimize.minimize(deviance, start, jac=True, method="BFGS", options={"gtol": 1e-5})
        return float(found.fun) + self._least, found.x


class _Coordinates:
    """Triangular roots, in units near a standard error, followed by the free parameters.

    One grouping's effects are turned so that some of the user's effects depend only on the first of their block.

    Attributes:
        leading: The upper-triangular matrix whose columns give those effects from the first turned ones.
        start: The coordinates of the minimum.
    """

    def __init__(
        self, likelihood: Likelihood, structure: Structure, units: Sequence[float], index: int, effects: list[int]
    ) -> None:
        self._structure = structure
        self._index = index
        grouping = structure.groupings[index]
        self._block = block = next(block for block in grouping.blocks if block.start <= effects[0] < block.stop)
        turn, leading = np.linalg.qr(grouping.transform[effects, block].T, mode="complete")
        signs = np.sign(leading.diagonal())
        turn[:, : len(effects)] *= signs
        self.leading = leading[: len(effects)] * signs[:, None]
        self._bases = [unit * np.eye(each.width) for unit, each in zip(units, structure.groupings, strict=True)]
        self._bases[index][block, block] = units[index] * turn

        triangles = []
        for each, basis, root in zip(structure.groupings, self._bases, likelihood.roots, strict=True):
            turned = np.linalg.solve(basis, root)
            triangle = np.zeros(basis.shape)
            for span in each.blocks:
                upper = triangular_factor(turned[span].T)
                triangle[span, span] = upper.T * np.where(upper.diagonal() < 0, -1, 1)
            triangles.append(triangle)
        self.start = np.concatenate([structure.packed(triangles), likelihood.extras])

    def place(self, row: int, column: int) -> int:
        """Return the position among the coordinates of an element of the turned block."""
        rows, columns = self._structure.groupings[self._index].free
        found = (rows == self._block.start + row) & (columns == self._block.start + column)
        return int(self._structure.parameter_spans[self._index].start + found.argmax())

    def at(self, coordinates: Array) -> tuple[list[Array], Array]:
        triangles = self._structure.roots(coordinates)
        roots = [basis @ triangle for basis, triangle in zip(self._bases, triangles, strict=True)]
        return roots, coordinates[self._structure.n_parameters :]

    def gradient(self, point: Point) -> Array:
        turned = [basis.T @ gradient for basis, gradient in zip(self._bases, point.root_gradients, strict=True)]
        return np.concatenate([self._structure.packed(turned), point.extra_gradient])
