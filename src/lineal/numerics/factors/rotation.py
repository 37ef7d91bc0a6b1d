"""This module rotates factors to simple structure.

A criterion can have several minima, so many starts are followed at once, as a stack of matrices.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from lineal.numerics.arrays import TINY, Array, row_norms

Rotation = Literal["oblimin", "varimax", "promax", "none"]

STARTS = 30
PROMAX_POWER = 4
_MOST_STEPS = 5_000
_MOST_SWEEPS = 500
_GRADIENT_TOLERANCE = 1e-8
_STALLED_GRADIENT = 1e-6
_SHORTEST_STEP = 1e-12
_MEMORY = 0.85  # A step must beat a running mean of past values, which has this weight (Zhang and Hager, 2004).
_SAME_MINIMUM = 1e-8


@dataclass(frozen=True)
class Rotated:
    """Rotated factors, from the one that accounts for most variance down, each with a positive sum of loadings.

    Attributes:
        loadings: The pattern, which has the items' coefficients on the factors.
        correlations: The correlations of the factors.
        starts_at_best: How many of the starts led to this solution.
        has_converged: Whether the criterion's gradient vanished there.
    """

    loadings: Array
    correlations: Array
    starts_at_best: int = STARTS
    has_converged: bool = True

    @property
    def variances(self) -> Array:
        """Each factor's part of the sum of the communalities. Correlated factors share their overlap equally."""
        return np.asarray((self.loadings * (self.loadings @ self.correlations)).sum(axis=0))

    @property
    def communalities(self) -> Array:
        return np.asarray((self.loadings * (self.loadings @ self.correlations)).sum(axis=1))


class _Ends(NamedTuple):
    """Where each start led: its axes, the criterion there, and whether that is a minimum."""

    axes: Array
    values: Array
    has_converged: Array


def rotate(loadings: Array, rotation: Rotation, *, normalize: bool) -> Rotated:
    """Rotate orthogonal factors. To `normalize`, after Kaiser, is to give each item unit length meanwhile."""
    factors = loadings.shape[1]
    if rotation == "none" or factors == 1:
        return _in_order(Rotated(loadings, np.eye(factors)))

    # The criteria are free of the loadings' overall size, and this one suits the tolerances.
    lengths = row_norms(loadings)
    scaled = loadings / (np.maximum(lengths, TINY)[:, None] if normalize else np.sqrt(np.mean(lengths**2)))
    starts = np.linalg.qr(np.random.default_rng(0).normal(size=(STARTS, factors, factors)))[0]
    starts[0] = np.eye(factors)
    ends = _oblimin(scaled, starts) if rotation == "oblimin" else _varimax(scaled, starts)
    is_best = ends.values <= ends.values.min() + _SAME_MINIMUM * len(loadings)
    is_chosen = is_best & ends.has_converged
    chosen = is_chosen.argmax() if is_chosen.any() else ends.values.argmin()
    axes = ends.axes[chosen]
    if rotation == "promax":
        axes = axes @ _promax_axes(scaled @ axes)
    correlations = np.eye(factors) if rotation == "varimax" else axes.T @ axes
    pattern = np.linalg.solve(axes, loadings.T).T
    return _in_order(Rotated(pattern, correlations, int(is_best.sum()), bool(ends.has_converged[chosen])))


def _in_order(rotated: Rotated) -> Rotated:
    """Fix the order and the signs, which the criteria leave open. A sum of zero goes by the first large loading."""
    order = np.argsort(-rotated.variances.round(9), kind="stable")
    loadings = rotated.loadings[:, order]
    sums = loadings.sum(axis=0).round(6)
    first_largest = loadings[np.abs(loadings).round(6).argmax(axis=0), np.arange(len(order))]
    signs = np.where(np.where(sums == 0, first_largest, sums) < 0, -1, 1)
    correlations = rotated.correlations[np.ix_(order, order)] * np.outer(signs, signs)
    np.fill_diagonal(correlations, 1)
    return Rotated(loadings * signs, correlations + 0.0, rotated.starts_at_best, rotated.has_converged)


def _quartimin(loadings: Array, axes: Array) -> tuple[Array, Array]:
    """This is direct oblimin with γ = 0: the sum of the products of each item's squared loadings, pair by pair."""
    inverses = np.linalg.inv(axes).swapaxes(1, 2)
    pattern = loadings @ inverses
    squares = pattern**2
    by_pattern = pattern * (squares @ (1 - np.eye(axes.shape[1])))
    gradients = -inverses @ (by_pattern.swapaxes(1, 2) @ pattern)
    projected = gradients - axes * (axes * gradients).sum(axis=1, keepdims=True)
    return _inner(pattern, by_pattern) / 4, projected


def _promax_axes(varimax: Array) -> Array:
    """Return the oblique axes whose pattern is nearest to a power of the loadings (Hendrickson and White, 1964)."""
    target = varimax * np.abs(varimax) ** (PROMAX_POWER - 1)
    transform = np.linalg.lstsq(varimax, target, rcond=None)[0]
    return _with_unit_columns(np.linalg.inv(transform).T)


def _inner(first: Array, second: Array) -> Array:
    size = first.shape[1] * first.shape[2]
    return np.asarray((first.reshape(len(first), 1, size) @ second.reshape(len(first), size, 1)).ravel())


def _with_unit_columns(axes: Array) -> Array:
    return np.asarray(axes / np.sqrt((axes**2).sum(axis=-2, keepdims=True)))


def _oblimin(loadings: Array, axes: Array) -> _Ends:
    """Descend by gradient projection (Jennrich, 2002), with Barzilai and Borwein's steps. One that fails is halved."""
    values, gradients = _quartimin(loadings, axes)
    to_beat = values.copy()
    steps = np.full(len(axes), 1 / len(loadings))
    tolerance = _GRADIENT_TOLERANCE * len(loadings)
    for _ in range(_MOST_STEPS):
        slopes = _inner(gradients, gradients)
        moving = np.flatnonzero((slopes > tolerance**2) & (steps > _SHORTEST_STEP))
        if not len(moving):
            break
        trials = _with_unit_columns(axes[moving] - steps[moving, None, None] * gradients[moving])
        trial_values, trial_gradients = _quartimin(loadings, trials)
        is_lower = trial_values <= to_beat[moving] - 1e-4 * steps[moving] * slopes[moving]
        steps[moving[~is_lower]] /= 2

        moved = moving[is_lower]
        shifts = trials[is_lower] - axes[moved]
        changes = trial_gradients[is_lower] - gradients[moved]
        steps[moved] = np.abs(_inner(shifts, changes)) / np.maximum(_inner(changes, changes), TINY)
        axes[moved] = trials[is_lower]
        values[moved] = trial_values[is_lower]
        gradients[moved] = trial_gradients[is_lower]
        to_beat[moved] = _MEMORY * to_beat[moved] + (1 - _MEMORY) * values[moved]

    return _Ends(axes, values, _inner(gradients, gradients) <= (_STALLED_GRADIENT * len(loadings)) ** 2)


def _varimax(loadings: Array, axes: Array) -> _Ends:
    """Turn each pair of factors in its plane to the best angle, until none moves (Kaiser, 1958).

    The criterion is minus the spread of each factor's squared loadings. With a pair's loadings as complex numbers z,
    the best angle is a quarter of the argument of Σz⁴ − (Σz²)² / p.
    """
    items, factors = loadings.shape
    patterns = np.ascontiguousarray((loadings @ axes).swapaxes(1, 2))
    rounds = _disjoint_pairs(factors)
    for _ in range(_MOST_SWEEPS):
        slopes = np.zeros(len(axes))
        for first, second in rounds:
            planes = patterns[:, first] + 1j * patterns[:, second]
            squares = planes * planes
            spreads = np.einsum("spi,spi->sp", squares, squares) - squares.sum(axis=2) ** 2 / items
            planes *= np.exp(-1j * np.angle(spreads) / 4)[:, :, None]
            patterns[:, first] = planes.real
            patterns[:, second] = planes.imag
            slopes = np.maximum(slopes, np.abs(spreads - np.abs(spreads)).max(axis=1))
        if slopes.max() <= _GRADIENT_TOLERANCE * items:
            break
    values = -(patterns**2).var(axis=2).sum(axis=1) * items / 4
    return _Ends(np.linalg.pinv(loadings) @ patterns.swapaxes(1, 2), values, slopes <= _STALLED_GRADIENT * items)


def _disjoint_pairs(factors: int) -> list[Array]:
    """Return every pair of factors, in rounds within which no factor comes twice, so that all can be turned at once."""
    pairs = np.array(np.triu_indices(factors, 1))
    rounds = pairs.sum(axis=0) % factors
    return [pairs[:, rounds == number] for number in np.unique(rounds)]
