"""Rows of the grid as functions of one variable, and where such functions cross zero."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import polynomial

from lineal.numerics.arrays import Array

_MOST_DEGREE = 6
_SEARCH_POINTS = 1001
_NARROWINGS = 7
_POINTS_IN_BRACKET = 33


def as_polynomial(rows_at: Callable[[Array], Array], low: float, high: float) -> Array | None:
    """Return the rows' coefficients, lowest power first, in u running from −1 to 1 over the range.

    The result is None if the rows are no polynomial.
    """
    u = np.cos(np.linspace(0, np.pi, 4 * _MOST_DEGREE))
    rows = rows_at(from_unit(u, low, high))
    flat = rows.reshape(len(u), -1)
    if not np.isfinite(flat).all():
        return None
    allowed = 1e-8 * np.ptp(flat, axis=0) + 1e-10 * np.abs(flat).max(axis=0)
    for degree in range(_MOST_DEGREE + 1):
        powers = polynomial.polyvander(u, degree)
        coefficients = np.linalg.lstsq(powers, flat - flat[0])[0]
        coefficients[0] += flat[0]
        if (np.abs(powers @ coefficients - flat) <= allowed).all():
            return np.asarray(coefficients.reshape(degree + 1, *rows.shape[1:]))
    return None


def from_unit(u: Array, low: float, high: float) -> Array:
    """Map the interval from −1 to 1 onto a range."""
    return (low + high) / 2 + u * (high - low) / 2


def real_roots(coefficients: Array) -> Array:
    roots = polynomial.polyroots(coefficients)
    return np.sort(roots.real[np.abs(roots.imag) <= 1e-9 * np.abs(roots)])


def crossings(function: Callable[[Array], Array], low: float, high: float) -> Array:
    """Find where a function changes sign within a range, by narrowing all the brackets together."""
    x = np.linspace(low, high, _SEARCH_POINTS)
    values = function(x)
    nonzero = np.flatnonzero(np.abs(values) > 1e-9 * np.nanmax(np.abs(values), initial=0))
    changes = np.flatnonzero(np.diff(np.sign(values[nonzero])))
    if not len(changes):
        return np.zeros(0)
    left = x[nonzero[changes]]
    right = x[nonzero[changes + 1]]
    brackets = np.arange(len(changes))
    for _ in range(_NARROWINGS):
        fine = np.linspace(left, right, _POINTS_IN_BRACKET, axis=1)
        signs = np.sign(function(fine.ravel())).reshape(fine.shape)
        first_changed = np.maximum((signs != signs[:, :1]).argmax(axis=1), 1)
        left = fine[brackets, first_changed - 1]
        right = fine[brackets, first_changed]
    return np.asarray((left + right) / 2)
