"""Choosing the predictors of an imputation model when there are too many for its rows."""

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array

LEAST_PIVOT = 1e-7  # A standardised column with less variance than this left is collinear with those before it.
_FALSE_ENTRIES = 0.5  # This many of the columns that are only noise are expected to enter.
_HIGHEST_P_VALUE = 0.05


def forward_selection(columns: Array, targets: Array, forced: Array, most: int) -> Array:
    """Return the positions of at most `most` columns: those `forced`, and then those that best explain the targets.

    Both arrays have a row for each variable. A column enters only if it explains more than the best of so many would
    by chance. Filling the model with chance predictors would make its residuals, and so the imputations' spread, too
    small.
    """
    count, n_rows = columns.shape
    p_value = min(_HIGHEST_P_VALUE, _FALSE_ENTRIES / count)
    threshold = special.chdtri(len(targets), p_value)
    residuals = targets.copy()
    lengths = np.einsum("ij,ij->i", columns, columns)  # These are squared, and of what the chosen columns leave.
    basis = np.empty((most, n_rows))
    waiting = forced.tolist()[::-1]
    chosen: list[int] = []
    while len(chosen) < most:
        is_free = lengths > LEAST_PIVOT * n_rows
        if waiting:
            best = waiting.pop()
            if not is_free[best]:
                continue
        else:
            spreads = np.maximum(np.einsum("ij,ij->i", residuals, residuals), LEAST_PIVOT * n_rows)
            shares = (np.dot(columns, residuals.T) ** 2 / spreads).sum(axis=1) / np.where(is_free, lengths, np.inf)
            best = int(shares.argmax())
            if (n_rows - len(chosen)) * shares[best] < threshold:
                break
        earlier = basis[: len(chosen)]
        direction = columns[best] - np.dot(np.dot(earlier, columns[best]), earlier)
        direction /= np.linalg.norm(direction)
        basis[len(chosen)] = direction
        residuals -= np.outer(np.dot(residuals, direction), direction)
        lengths -= np.dot(columns, direction) ** 2
        chosen.append(best)
    return np.array(chosen)
