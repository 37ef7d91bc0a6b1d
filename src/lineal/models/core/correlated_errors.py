"""The capability of having errors that are correlated over time: what reports and checks need to know of them."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from lineal.display.blocks import Block
from lineal.formula.syntax import Node
from lineal.models.core.random_effects import DependentResiduals
from lineal.numerics.arrays import Array


class SeriesResiduals(DependentResiduals):
    """With V = LL', the Pearson residuals are L⁻¹ times the raw ones. Each is given its subject's earlier rows."""

    @property
    @abstractmethod
    def subjects(self) -> Array:
        """Each row's subject, numbered from 0."""

    @abstractmethod
    def pairs(self, rows_apart: int) -> tuple[Array, Array]:
        """Return the earlier and the later of each two rows of a subject that are so many rows apart in time."""

    @property
    @abstractmethod
    def whitened_basis(self) -> Array:
        """L⁻¹ times the first of `basis`, which is orthonormal."""


@dataclass(frozen=True)
class CorrelatedErrors:
    """A model's correlation structure.

    Attributes:
        time: The variable that gives each row's time.
        is_unstructured: Whether each pair of times has its own correlation.
        sentence: The structure and its estimate, in words.
        tables: The tables of the correlations and of any variance function.
        residuals: A function that gives the residuals.
    """

    time: Node
    is_unstructured: bool
    sentence: str
    tables: list[Block]
    residuals: Callable[[], SeriesResiduals]
