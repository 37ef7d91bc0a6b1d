"""Score tests of directions that are added to a weighted least-squares form of a likelihood."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lineal.numerics.arrays import Array, column_norms

_LEAST_NEW = 1e-9  # A direction adds nothing if only this share of its information lies outside the model's.


@dataclass(frozen=True, eq=False)
class ScoreTest:
    """The part of some added columns that the model does not span.

    Attributes:
        basis: An orthonormal basis of that part, as rows × working rows × df.
        inverse: The matrix from coordinates on the basis to the columns' coefficients.
        scores: Each row's score on the basis, as rows × df.
    """

    basis: Array
    inverse: Array
    scores: Array

    @classmethod
    def of(cls, model_basis: Array, residuals: Array, added: Array) -> Self:
        """`residuals` is rows × working rows. The model's orthonormal basis and the added columns have a third axis."""
        model = model_basis.reshape(residuals.size, -1)
        columns = added.reshape(residuals.size, -1)
        lengths = column_norms(columns)
        lengths[lengths == 0] = 1
        outside = (columns - model @ (model.T @ columns)) / lengths
        sizes, directions = np.linalg.eigh(outside.T @ outside)
        inverse = directions[:, sizes > _LEAST_NEW] / np.sqrt(sizes[sizes > _LEAST_NEW])
        basis = (outside @ inverse).reshape(*residuals.shape, inverse.shape[1])
        return cls(basis, inverse / lengths[:, None], np.einsum("ikj,ik->ij", basis, residuals))

    @property
    def df(self) -> int:
        return int(self.scores.shape[1])

    @property
    def statistic(self) -> float:
        """Rao's statistic, under the expected information."""
        return float(np.sum(self.scores.sum(axis=0) ** 2))

    def sandwich_statistic(self, unit_scores: Array) -> float:
        """Return the statistic under the scores' own covariance, given a root of it with a row for each unit."""
        total = self.scores.sum(axis=0)
        return float(total @ np.linalg.pinv(unit_scores.T @ unit_scores, hermitian=True) @ total)
