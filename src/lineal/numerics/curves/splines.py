"""This module builds B-spline and natural cubic spline bases."""

from typing import TYPE_CHECKING

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.linalg.triangular import orthogonal_complement

if TYPE_CHECKING:
    from scipy.interpolate import BSpline


def _basis(interior: Array, boundary: Array, degree: int) -> "BSpline":
    """Return a function that evaluates every B-spline on these knots, or with `nu` their derivatives of that order."""
    from scipy.interpolate import BSpline

    knots = np.sort(np.concatenate([np.repeat(boundary, degree + 1), interior]))
    n_splines = len(knots) - degree - 1
    return BSpline(knots, np.eye(n_splines), degree)


def b_spline(
    x: Array, interior: Array, boundary: Array, degree: int, intercept: bool, *, slopes: bool = False
) -> Array:
    """Return the B-spline basis at x, or its `slopes`. Beyond the boundary knots, the end polynomials continue."""
    values: Array = _basis(interior, boundary, degree)(x, nu=int(slopes))
    return values if intercept else values[:, 1:]


def natural_spline(x: Array, interior: Array, boundary: Array, intercept: bool, *, slopes: bool = False) -> Array:
    """Return the natural cubic spline basis at x, or its `slopes`.

    It consists of the combinations of cubic B-splines that have no curvature at the boundary knots. Beyond those
    knots they continue as straight lines.
    """
    basis = _basis(interior, boundary, degree=3)
    clipped = np.clip(x, *boundary)
    values = basis(clipped, nu=int(slopes))
    if not slopes:
        overshoot = x - clipped
        beyond = np.flatnonzero(np.abs(overshoot) > 0)
        values[beyond] += basis(clipped[beyond], nu=1) * overshoot[beyond, None]

    first_column = 0 if intercept else 1
    curvatures = basis(boundary, nu=2)[:, first_column:]
    natural: Array = values[:, first_column:] @ orthogonal_complement(curvatures.T)
    return natural
