"""What a model tells the engine: its rows, and each row's log-likelihood with two derivatives."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix


@dataclass(frozen=True)
class RowTerms:
    """Some rows' log-likelihoods and their derivatives, at a weight of 1.

    A row's arguments are its linear predictors, followed by the scalar parameters on which it depends.

    Attributes:
        log_lik: A value for each row, which is not finite if the parameters are out of range.
        scores: The first derivatives, as arguments × rows.
        curvatures: The second derivatives with their signs changed, by pairs of arguments (j, k) with j ≤ k. A pair
            that is left out has none.
        scalars: For each argument that is a scalar, which one it is: the same in all rows, or one for each row.
    """

    log_lik: Array
    scores: Array
    curvatures: Mapping[tuple[int, int], Array]
    scalars: tuple[Array | int, ...] = ()


class VectorFamily(ABC):
    """A row's distribution, given its linear predictors and some scalar parameters. It holds no rows."""

    @property
    @abstractmethod
    def designs(self) -> tuple[int, ...]:
        """For each linear predictor, the position of its design among the rows' matrices."""

    @property
    def n_scalars(self) -> int:
        return 0

    @property
    def has_thresholds(self) -> bool:
        """Whether the scalars are points on the first predictor's scale, which take the place of its intercept."""
        return False

    @abstractmethod
    def terms(self, y: Array, etas: Array, scalars: Array) -> RowTerms:
        """Evaluate some rows. `etas` is predictors × rows, with the offsets added."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows in memory: all of a problem's, or a part of a stream.

    Attributes:
        matrices: The designs, which several predictors may share.
        y: The response, as the family takes it.
        weights: The prior weights.
        offsets: The offset of each design that has one, by the design's position.
    """

    matrices: tuple[ImplicitMatrix, ...]
    y: Array
    weights: Array | None = None
    offsets: Mapping[int, Array] | None = None

    @property
    def case_weights(self) -> Array:
        """The prior weights, or ones if there are none."""
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def subset(self, positions: Array) -> "Rows":
        return Rows(
            tuple(matrix.subset(positions) for matrix in self.matrices),
            self.y[positions],
            None if self.weights is None else self.weights[positions],
            {design: offset[positions] for design, offset in (self.offsets or {}).items()},
        )
