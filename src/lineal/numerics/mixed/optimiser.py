"""This module minimises a deviance over the covariance matrices of random effects, and over any free parameters.

Each step is Newton's, in a chart that is laid afresh about the current point. There a covariance G = U diag(s²) U',
with s descending, moves to ΛΛ' with Λ = U (diag(s) + Δ) and Δ lower triangular. The chart has no bounds, so a variance
of zero is an ordinary minimum. The order of s keeps out the false minima that a fixed Cholesky factor has where one of
its early columns vanishes.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np
from scipy.linalg import lapack

from lineal.numerics.arrays import EPSILON, Array
from lineal.numerics.mixed.structure import Structure

ZERO = 1e-30  # An SD that stands for zero. A gradient in Λ can be divided by it to give the gradient in G.
LEAST_PRECISION = 1e-5  # A search ends where rounding leaves the gradient a larger relative error than this.
NO_EXTRAS = np.zeros(0)
_MOST_STEPS = 200
_MOST_HALVINGS = 25
_SETTLED = 1e-11  # The search ends when a step promises no greater fall in the deviance than this.
_CONVERGED = 1e-6  # If rounding ends it earlier, it has converged provided that the promise is below this.
_DIFFERENCE = 1e-6
_FINE = 1e-12  # A gradient that is less precise than this needs central differences, with a longer step.
_NEGLIGIBLE = 1e-5  # An SD that is this share of the least that one group could show is set to zero.
_SLIGHT = 1e-2  # One that is this share is set to zero at the end, if that is no worse.
_ROUNDING = 1e-13


class Point(ABC):
    """The deviance at one point. A subclass should compute its derivatives only when they are asked for.

    Attributes:
        value: The deviance.
        precision: The relative error that rounding leaves in the terms of the gradient.
        rounding: The error that it leaves in the value, if that is more than its last few digits.
    """

    value: float
    precision: float = EPSILON
    rounding: float = 0.0

    @property
    @abstractmethod
    def root_gradients(self) -> Sequence[Array]:
        """The derivative in every element of each Λ."""

    @property
    def extra_gradient(self) -> Array:
        """The derivative in the free parameters."""
        return NO_EXTRAS

    def curvature(self, directions: Sequence[Array]) -> Array | None:
        """Return a cheap approximation to the Hessian, if there is one.

        It is along each grouping's stack of changes to G, and then along the free parameters.
        """
        return None


AnyPoint = TypeVar("AnyPoint", bound=Point)


def singular_values(matrix: Array) -> tuple[Array, Array]:
    """Return a matrix's left singular vectors and its singular values, without NumPy's overhead on small ones."""
    axes, values, _, failure = lapack.dgesvd(matrix, full_matrices=0)
    if failure:
        raise np.linalg.LinAlgError("The singular values did not converge.")
    return axes, values


class Chart:
    """The coordinates about one point. Each is measured in the SD that it changes, or else in the resolution.

    Attributes:
        structure: The random effects.
        resolutions: For each grouping, about the least SD that the rows of one group could show.
        extras: The free parameters.
        axes: Each grouping's U.
        sds: Each grouping's s.
        roots: Each grouping's Λ, which is U diag(s).
        scaled_axes: Each grouping's U, with each column as long as one unit of the coordinates along it.
    """

    def __init__(
        self,
        structure: Structure,
        resolutions: Sequence[float],
        roots: Sequence[Array],
        extras: Array = NO_EXTRAS,
        negligible: float = _NEGLIGIBLE,
    ) -> None:
        """An SD that is a `negligible` share of the resolution becomes zero."""
        self.structure = structure
        self.resolutions = resolutions
        self.extras = extras
        self.axes = []
        self.sds = []
        self.roots = []
        self.scaled_axes = []
        for grouping, root, resolution in zip(structure.groupings, roots, resolutions, strict=True):
            axes = np.zeros((grouping.width, grouping.width))
            sds = np.empty(grouping.width)
            for block in grouping.blocks:
                axes[block, block], sds[block] = singular_values(root[block])
            sds[sds < negligible * resolution] = ZERO
            self.axes.append(axes)
            self.sds.append(sds)
            self.roots.append(axes * sds)
            self.scaled_axes.append(axes * np.hypot(sds, resolution))

    def at(self, roots: Sequence[Array], extras: Array | None = None, negligible: float = _NEGLIGIBLE) -> "Chart":
        """Return the chart about another point. A root may have more columns than rows."""
        return Chart(self.structure, self.resolutions, roots, self.extras if extras is None else extras, negligible)

    def moved(self, step: Array) -> tuple[list[Array], Array]:
        """Return the roots and the free parameters at some coordinates."""
        changes = self.structure.roots(step)
        roots = [root + axes @ change for root, axes, change in zip(self.roots, self.scaled_axes, changes, strict=True)]
        return roots, self.extras + step[self.structure.n_parameters :]

    def gradient(self, point: Point) -> Array:
        """Return a point's gradient in these coordinates."""
        rotated = [axes.T @ gradient for axes, gradient in zip(self.scaled_axes, point.root_gradients, strict=True)]
        return np.concatenate([self.structure.packed(rotated), point.extra_gradient])

    def covariance_gradients(self, root_gradients: Sequence[Array]) -> list[Array]:
        """Turn derivatives in the chart's own roots, which are 2ΓΛ, into the derivatives Γ in each G."""
        parts = zip(root_gradients, self.sds, self.axes, strict=True)
        return [(gradient / (2 * sds)) @ axes.T for gradient, sds, axes in parts]

    @cached_property
    def directions(self) -> list[Array]:
        """For each grouping, the stack of the derivatives of G in its coordinates."""
        stacks = []
        for grouping, axes, root in zip(self.structure.groupings, self.scaled_axes, self.roots, strict=True):
            rows, columns = grouping.free
            half = axes.T[rows, :, None] * root.T[columns, None, :]
            stacks.append(half + half.swapaxes(1, 2))
        return stacks

    def bending(self, point: Point) -> Array:
        """Return the part of the Hessian that comes from G's being quadratic in the coordinates."""
        size = self.structure.n_parameters + len(self.extras)
        bending = np.zeros((size, size))
        gradients = self.covariance_gradients(point.root_gradients)
        parts = zip(self.structure.groupings, self.structure.parameter_spans, self.scaled_axes, gradients, strict=True)
        for grouping, span, axes, gradient in parts:
            rows, columns = grouping.free
            rotated = axes.T @ gradient @ axes
            bending[span, span] = (rotated + rotated.T)[rows[:, None], rows] * (columns[:, None] == columns)
        return bending

    def is_near(self, other: "Chart") -> bool:
        """Say whether the covariances differ by less than a hundredth of a unit of the coordinates."""
        for axes, root, other_root in zip(self.scaled_axes, self.roots, other.roots, strict=True):
            dual = axes / np.sum(axes**2, axis=0)
            if np.abs(dual.T @ (root @ root.T - other_root @ other_root.T) @ dual).max() > 0.01:
                return False
        return True

    @property
    def is_singular(self) -> bool:
        return any(sds.min() <= ZERO for sds in self.sds)

    @property
    def exact_roots(self) -> list[Array]:
        """The roots with true zeros."""
        return [root * (sds > ZERO) for root, sds in zip(self.roots, self.sds, strict=True)]


@dataclass(frozen=True, eq=False)
class Optimum(Generic[AnyPoint]):
    """A point of the search, with its chart.

    Attributes:
        objective: The function from roots and free parameters to a point.
        chart: The coordinates about the point.
        point: The deviance and its derivatives.
        shortfall: The further fall in the deviance that the exact gradient promises.
        n_steps: The number of steps that led here.
    """

    objective: Callable[[Sequence[Array], Array], AnyPoint]
    chart: Chart
    point: AnyPoint
    shortfall: float = math.inf
    n_steps: int = 0

    @property
    def roots(self) -> list[Array]:
        """Each grouping's Λ, in which a variance of zero is exact."""
        return self.chart.exact_roots

    @property
    def extras(self) -> Array:
        return self.chart.extras

    @property
    def converged(self) -> bool:
        return self.shortfall <= _CONVERGED

    @cached_property
    def hessian(self) -> Array:
        """The Hessian in the chart's coordinates, from differences of the exact gradient."""
        chart = self.chart
        gradient = chart.gradient(self.point)

        def gradients_at(length: float) -> Array:
            steps = length * np.eye(len(gradient))
            return np.array([chart.gradient(self.objective(*chart.moved(step))) for step in steps])

        precision = self.point.precision
        if precision <= _FINE:
            slopes = (gradients_at(_DIFFERENCE) - gradient) / _DIFFERENCE
        else:
            length = precision ** (1 / 3) / 4
            slopes = (gradients_at(length) - gradients_at(-length)) / (2 * length)
        return np.asarray((slopes + slopes.T) / 2)


def minimise(
    objective: Callable[[Sequence[Array], Array], AnyPoint],
    structure: Structure,
    resolutions: Sequence[float],
    roots: Sequence[Array],
    extras: Array = NO_EXTRAS,
) -> Optimum[AnyPoint]:
    """Find a local minimum from a start. The objective may be infinite, or raise LinAlgError, at a trial point."""
    chart = Chart(structure, resolutions, roots, extras)
    return descend(Optimum(objective, chart, objective(chart.roots, extras)))


def descend(start: Optimum[AnyPoint], rival: Optimum[AnyPoint] | None = None) -> Optimum[AnyPoint]:
    """Take steps by the approximate Hessian for as long as that is the cheaper way, and then by the true one.

    The search is given up once it is plainly closing on a minimum that is no lower than a `rival`.
    """
    current = start
    patience = 8 + start.chart.structure.n_parameters
    secant = _Secant()
    shortfall = math.inf
    for count in range(_MOST_STEPS):
        gradient = current.chart.gradient(current.point)
        is_exact = count >= patience
        hessian = current.hessian if is_exact else secant.hessian(current)
        step, shortfall = _newton_step(gradient, hessian)
        if shortfall <= _SETTLED or current.point.precision > LEAST_PRECISION:
            break
        if rival is not None and shortfall < 1e-4 and current.point.value - 20 * shortfall >= rival.point.value - 1e-9:
            break
        if rival is not None and shortfall < 1e-3 and current.chart.is_near(rival.chart):
            break
        better = _line_search(current, step, shortfall)
        if better is None and (is_exact or shortfall <= _CONVERGED / 100):
            break
        if better is None:
            patience = 0
            continue
        has_stalled = is_exact and shortfall <= _CONVERGED and better.point.value >= current.point.value
        current = better
        if has_stalled:
            break
    current = _snapped(current)
    return Optimum(current.objective, current.chart, current.point, shortfall, count)


def _snapped(current: Optimum[AnyPoint]) -> Optimum[AnyPoint]:
    """Set the slight SDs to zero, unless the deviance then rises. Where it is very flat, steps only approach zero."""
    chart = current.chart
    if not any(
        ((sds > ZERO) & (sds < _SLIGHT * unit)).any() for sds, unit in zip(chart.sds, chart.resolutions, strict=True)
    ):
        return current
    trial = tried(current, chart.at(chart.roots, negligible=_SLIGHT))
    return (
        trial if trial is not None and trial.point.value <= current.point.value + _rounding(current.point) else current
    )


def _rounding(point: Point) -> float:
    return max(_ROUNDING * max(abs(point.value), 1), point.rounding)


class _Secant:
    """The approximate Hessian, corrected by what the steps so far have shown.

    The correction is kept in the elements of G and the free parameters, which are the same in every chart.
    """

    def __init__(self) -> None:
        self._correction: Array | None = None
        self._last: tuple[Array, Array] | None = None

    def hessian(self, at: Optimum[AnyPoint]) -> Array:
        chart = at.chart
        bending = chart.bending(at.point)
        jacobian = _jacobian(chart)
        curvature = at.point.curvature(chart.directions)
        if self._correction is None:
            self._correction = np.zeros(jacobian.shape)
        inverse = np.linalg.pinv(jacobian, rcond=1e-12) if chart.is_singular else np.linalg.inv(jacobian)
        if curvature is None and self._last is None:
            self._correction = inverse.T @ (at.hessian - bending) @ inverse
        straight = jacobian.T @ self._correction @ jacobian
        if curvature is not None:
            straight += curvature

        place, slope = _linear_coordinates(at)
        if self._last is not None:
            step = inverse @ (place - self._last[0])
            change = jacobian.T @ (slope - self._last[1])
            update = _secant_update(straight, step, change, is_corrected=curvature is not None)
            straight += update
            self._correction += inverse.T @ update @ inverse
        self._last = (place, slope)
        return np.asarray(straight + bending)


def _secant_update(hessian: Array, step: Array, change: Array, *, is_corrected: bool) -> Array:
    """Return the BFGS update. Over a long step, a Hessian that is made anew at each point is better left alone."""
    expected = hessian @ step
    seen = float(step @ change)
    foreseen = float(step @ expected)
    if min(seen, foreseen) <= 0 or (is_corrected and np.abs(step).max() > 0.1):
        return np.zeros(hessian.shape)
    return np.asarray(change[:, None] * (change / seen) - expected[:, None] * (expected / foreseen))


def _jacobian(chart: Chart) -> Array:
    """Return the derivative of G's free elements, and of the free parameters, in the chart's coordinates."""
    structure = chart.structure
    jacobian = np.eye(structure.n_parameters + len(chart.extras))
    for grouping, span, stack in zip(structure.groupings, structure.parameter_spans, chart.directions, strict=True):
        rows, columns = grouping.free
        jacobian[span, span] = stack[:, rows, columns].T
    return jacobian


def _linear_coordinates(at: Optimum[AnyPoint]) -> tuple[Array, Array]:
    """Return G's free elements with the free parameters, and the gradient in them."""
    chart = at.chart
    place = chart.structure.packed([root @ root.T for root in chart.roots])
    gradients = chart.covariance_gradients(at.point.root_gradients)
    slope = chart.structure.packed([each + each.T - np.diag(each.diagonal()) for each in gradients])
    return np.concatenate([place, chart.extras]), np.concatenate([slope, at.point.extra_gradient])


def _newton_step(gradient: Array, hessian: Array) -> tuple[Array, float]:
    """Return a step, and the fall that it promises. It goes down any negative curvature, even from a saddle."""
    values, vectors = np.linalg.eigh(hessian)
    slopes = gradient @ vectors
    flat = 1e-9 * max(abs(values[-1]), 1)
    lengths = -slopes / np.maximum(np.abs(values), flat)
    if values[0] < -flat:
        is_concave = values < -flat
        lengths[is_concave] = -np.copysign(np.clip(np.abs(lengths), 0.3, 0.6), slopes)[is_concave]
    promise = -float(lengths @ (slopes + values * lengths / 2))
    step = vectors @ lengths
    return step, promise


def _line_search(current: Optimum[AnyPoint], step: Array, promise: float) -> Optimum[AnyPoint] | None:
    """Shorten a step until the deviance falls. One that promises less than rounding can show is taken on trust."""
    chart = current.chart
    rounding = _rounding(current.point)
    longest = np.abs(step[: chart.structure.n_parameters]).max()
    share = min(1.0, 2 / longest) if longest else 1.0
    for _ in range(_MOST_HALVINGS):
        trial = tried(current, chart.at(*chart.moved(share * step)))
        if trial is not None and trial.point.value <= current.point.value - 1e-4 * share * promise + rounding:
            return trial
        share /= 3
        if share * promise < rounding:
            break
    return None


def tried(current: Optimum[AnyPoint], chart: Chart) -> Optimum[AnyPoint] | None:
    """Return the point at a chart's centre, or None if the deviance cannot be computed there."""
    try:
        return Optimum(current.objective, chart, current.objective(chart.roots, chart.extras))
    except np.linalg.LinAlgError:
        return None
