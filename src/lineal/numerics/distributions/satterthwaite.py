"""Satterthwaite's degrees of freedom, in coordinates in which the coefficients' estimated covariance is the identity.

The error of that covariance is the sum of a stack of matrices, each times an independent standard variable.
"""

import numpy as np

from lineal.numerics.arrays import Array


def contrast_df(errors: Array, contrasts: Array) -> Array:
    """Return the degrees of freedom of each contrast, which are 2 over the relative variance of its variance."""
    units = contrasts / np.linalg.norm(contrasts, axis=1, keepdims=True)
    variance = np.zeros(len(units))
    for error in errors:
        variance += np.einsum("ij,ij->i", units @ error, units) ** 2
    return np.asarray(2 / variance)
