"""The capability of a mixed model whose mean over all groups is not the mean of a typical group."""

from collections.abc import Sequence
from dataclasses import dataclass

from lineal.formula.random_design import GroupingDesign
from lineal.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class EffectSpread:
    """The covariances of normal random effects, which every linear predictor shares, and their uncertainty.

    The errors of all the parameters are sums of independent standard normal variables. The first of those are the ones
    that the columns of `estimates.root` multiply.

    Attributes:
        designs: Each grouping's design.
        covariances: Each grouping's k × k covariance of its effects.
        changes: For each grouping, a stack of the changes in its covariance, one for each of those variables.
    """

    designs: Sequence[GroupingDesign]
    covariances: Sequence[Array]
    changes: Sequence[Array]

    @property
    def n_errors(self) -> int:
        return len(self.changes[0])
