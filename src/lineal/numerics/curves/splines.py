"""B-spline and natural cubic spline bases."""

from typing import Any

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.linalg.triangular import orthogonal_complement


def _basis(interior: Array, boundary: Array, degree: int) -> Any:
    from scipy.interpolate import BSpline

    knots = np.sort(np.concatenate([np.repeat(boundary, degree + 1), interior]))
    return BSpline(knots, np.eye(len(knots) - degree - 1), degree)


def b_spline(x: Array, interior: Array, boundary: Array, degree: int, intercept: bool) -> Array:
    """Beyond the boundary, the end polynomials go on."""
    values: Array = _basis(interior, boundary, degree)(x)[:, int(not intercept) :]
    return values


def natural_spline(x: Array, interior: Array, boundary: Array, intercept: bool) -> Array:
    """The cubic B-splines' combinations that have no curvature at the boundary, and are straight beyond it."""
    basis, first = _basis(interior, boundary, 3), int(not intercept)
    inside = np.clip(x, *boundary)
    values = basis(inside)
    beyond = np.flatnonzero(np.abs(x - inside) > 0)
    values[beyond] += basis(inside[beyond], 1) * (x - inside)[beyond, None]
    natural: Array = values[:, first:] @ orthogonal_complement(basis(boundary, 2)[:, first:].T)
    return natural
