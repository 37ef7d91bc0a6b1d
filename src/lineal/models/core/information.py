"""The information matrix of a model's coefficients, which says what can be estimated and what adjusts for what."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lineal.numerics.arrays import Array, column_norms
from lineal.numerics.linalg.least_squares import Solution
from lineal.numerics.linalg.triangular import invert_upper, triangular_factor


@dataclass(frozen=True, eq=False)
class Information:
    """The model's own information, up to a constant, whatever covariance its tests use.

    Attributes:
        root: R with R'R the information. It has a column for each coefficient, and is upper triangular on those kept.
        inverse: The inverse of R on the kept coefficients, with rows of zeros for the aliased.
        kept: The positions of the coefficients that are not aliased.
        floors: How far each of R's columns must lie from the span of others to count as independent.
    """

    root: Array
    inverse: Array
    kept: Array
    floors: Array

    @classmethod
    def of_solution(cls, solution: Solution) -> Self:
        """Take the information X'WX of a least-squares solution."""
        root = solution.factor
        if solution.rank < len(solution.predictors):
            root = solution.coordinates(solution.predictors)
            root[:, solution.kept] = solution.factor
        return cls(root, solution.spread(solution.inverse), solution.kept, solution.floors)

    @classmethod
    def of_covariance_root(cls, root: Array) -> Self:
        """Take the inverse of the covariance root @ root', which must have full rank."""
        # Factoring in the reverse order gives the upper-triangular U with UU' equal to the covariance.
        upper = triangular_factor(root[::-1].T)[::-1, ::-1].T
        return cls(invert_upper(upper), upper, np.arange(len(root)), np.zeros(len(root)))

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def is_full_rank(self) -> bool:
        return self.rank == len(self.inverse)

    @cached_property
    def aliased(self) -> Array:
        """Whether each coefficient is aliased."""
        aliased = np.ones(len(self.inverse), bool)
        aliased[self.kept] = False
        return aliased

    @cached_property
    def scales(self) -> Array:
        """Each column's length, by which estimability is judged so that it does not depend on units."""
        lengths = column_norms(self.root)
        return np.where(lengths > 0, lengths, lengths.max(initial=1))

    @cached_property
    def null_space(self) -> Array:
        """The changes of the coefficients that change no fitted value, a column for each aliased coefficient."""
        aliased = np.flatnonzero(self.aliased)
        vectors = -self.inverse @ self.root[:, aliased]
        vectors[aliased, np.arange(len(aliased))] = 1
        return np.asarray(vectors / column_norms(vectors * self.scales[:, None]))
