"""What the other folds know of one fold, from a working model's orthonormal basis."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from lineal.models.core.folds import fold_rows
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array
from lineal.numerics.runtime.parallel import in_parallel
from lineal.numerics.runtime.progress import with_progress

_NO_INFORMATION = 1e-9
_FEWEST_ROWS_FOR_THREADS = 5000


@dataclass(frozen=True)
class Fold:
    """One fold's rows, in the directions that make the other folds' information diagonal.

    Attributes:
        rows: The fold's positions among the rows in use.
        coordinates: Its rows, along the directions on which the other folds have information.
        information: Their information on each of those directions.
        unknown: Whether each row reaches into a direction of which they know nothing.
    """

    rows: Array
    coordinates: Array
    information: Array
    unknown: Array

    @classmethod
    def of(cls, residuals: Residuals, rows: Array) -> Self:
        basis = residuals.problem.matrix.subset(rows).times(residuals.whitener)
        weights = residuals.working_weights
        weighted = basis.T if weights is None else basis.T * weights[rows]
        # In the orthonormal basis, the other folds' cross-products are the identity less this fold's.
        information, directions = np.linalg.eigh(np.eye(basis.shape[1]) - np.dot(weighted, basis))
        rotated = np.dot(basis, directions)
        seen = information > _NO_INFORMATION
        unknown = (rotated[:, ~seen] ** 2).sum(axis=1) > _NO_INFORMATION * (rotated**2).sum(axis=1)
        return cls(rows, rotated[:, seen], information[seen], unknown)


def predict_folds(residuals: Residuals, folds: Array, predict: Callable[[Fold], Array]) -> Array:
    """Return each row's prediction from the other folds, which is NaN where those say nothing of it."""

    def on_fold(rows: Array) -> Array:
        fold = Fold.of(residuals, rows)
        return np.where(fold.unknown, np.nan, predict(fold))

    held = fold_rows(folds)
    outcomes = in_parallel(on_fold, held) if len(folds) > _FEWEST_ROWS_FOR_THREADS else map(on_fold, held)
    predictions = np.empty(len(folds))
    for rows, values in zip(held, with_progress(outcomes, len(held), "Folds"), strict=True):
        predictions[rows] = values
    return predictions
