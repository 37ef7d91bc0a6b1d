"""This module finds the uncertainty of functions of the parameters by the delta method.

A function takes a row of parameters for each point, and returns a row of values for each.
"""

from collections.abc import Callable

import numpy as np

from lineal.numerics.arrays import Array, row_norms

_STEP_IN_ERRORS = 1e-4


def delta_root(function: Callable[[Array], Array], theta: Array, vcov: Array) -> Array:
    """Return a matrix whose product with its transpose is the covariance matrix of the function's values."""
    varies = vcov.diagonal() > 0  # A constraint may hold a parameter fixed.
    errors = np.sqrt(vcov.diagonal()[varies])
    variances, directions = np.linalg.eigh(vcov[np.ix_(varies, varies)] / errors / errors[:, None])
    root = errors[:, None] * directions * np.sqrt(np.maximum(variances, 0))
    with np.errstate(invalid="ignore", over="ignore"):  # A definition may be infinite, and then has no error.
        steps = _STEP_IN_ERRORS * errors
        moves = np.eye(len(theta))[varies] * steps[:, None]
        above = function(theta + moves)
        below = function(theta - moves)
        jacobian = (above - below).T / (2 * steps)
        return np.asarray(jacobian @ root)


def delta_errors(function: Callable[[Array], Array], theta: Array, vcov: Array) -> Array:
    """Return the standard errors of the function's values."""
    return row_norms(delta_root(function, theta, vcov))
