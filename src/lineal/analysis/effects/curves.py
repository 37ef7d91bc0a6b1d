"""Rows of the grid as functions of one variable, and where such functions cross zero."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import polynomial

from lineal.numerics.arrays import Array

_MOST_DEGREE = 6
_SEARCH_POINTS = 1001


def as_polynomial(rows_at: Callable[[Array], Array], low: float, high: float) -> Array | None:
    """The rows' coefficients, lowest power first, in u running from −1 to 1 over the range; None if no polynomial."""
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
    return (low + high) / 2 + u * (high - low) / 2


def real_roots(coefficients: Array) -> Array:
    roots = polynomial.polyroots(coefficients)
    return np.sort(roots.real[np.abs(roots.imag) <= 1e-9 * np.abs(roots)])


def crossings(function: Callable[[Array], Array], low: float, high: float) -> Array:
    """Where a function changes sign within a range, by narrowing all the brackets together."""
    x = np.linspace(low, high, _SEARCH_POINTS)
    values = function(x)
    known = np.flatnonzero(np.abs(values) > 1e-9 * np.nanmax(np.abs(values), initial=0))
    changes = np.flatnonzero(np.diff(np.sign(values[known])))
    left, right = x[known[changes]], x[known[changes + 1]]
    for _ in range(7 * bool(len(left))):
        fine = np.linspace(left, right, 33, axis=1)
        signs = np.sign(function(fine.ravel())).reshape(fine.shape)
        step = np.maximum((signs != signs[:, :1]).argmax(axis=1), 1)
        left, right = fine[np.arange(len(fine)), step - 1], fine[np.arange(len(fine)), step]
    return np.asarray((left + right) / 2)
