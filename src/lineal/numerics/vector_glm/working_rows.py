"""A categorical model as weighted least squares, in which each row of the data becomes a row for each category.

With probabilities p, a category's residual is (indicator − p) / √p and its design is the gradient of p over √p. The
design's cross-products are then the expected information, and its products with the residuals are the score.
"""

import numpy as np

from lineal.numerics.arrays import Array

_LEAST_PROBABILITY = 1e-200
FULL_LEVERAGE = 1 - 1e-9


def working_rows(probabilities: Array, jacobian: Array, codes: Array, weights: Array) -> tuple[Array, Array]:
    """Return the loadings of the predictors, rows × categories × predictors, and the residuals, rows × categories."""
    scales = np.sqrt(weights)[:, None] / np.sqrt(np.maximum(probabilities, _LEAST_PROBABILITY))
    is_observed = codes[:, None] == np.arange(probabilities.shape[1])
    return jacobian * scales[:, :, None], (is_observed - probabilities) * scales


def adjusted_scores(basis: Array, residuals: Array, power: float) -> Array:
    """Return each row's F'(I − FF')^−power e, where F is its share of an orthonormal basis.

    With a power of 1, that is the change in the estimates on leaving the row out. It is NaN for a row that alone fixes
    some coefficient.
    """
    leverages, directions = np.linalg.eigh(basis @ basis.mT)
    factors = np.where(leverages < FULL_LEVERAGE, 1 - leverages, np.nan) ** -power
    rotated = np.einsum("ikl,ik->il", directions, residuals)
    return np.asarray(np.einsum("ikj,ik->ij", basis, np.einsum("ikl,il->ik", directions, factors * rotated)))
