"""The capability of having random effects: what tables, reports and checks need to know of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from lineal.display.blocks import Block
from lineal.formula.syntax import Node
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class GroupEffects:
    """The predicted effects of one grouping, with k effects for each of G groups.

    Attributes:
        name: The grouping as the formula has it.
        label: The grouping as a paper names it.
        levels: Each group's name.
        effect_labels: Each effect as a paper names it.
        slopes: The variables that have a random slope.
        modes: The k × G conditional modes.
        errors: Their SDs given the data.
        sds: The SD of each effect over all groups.
    """

    name: str
    label: str
    levels: Sequence[str]
    effect_labels: Sequence[str]
    slopes: Sequence[Node]
    modes: Array
    errors: Array
    sds: Array


class DependentResiduals(Residuals):
    """Residuals that are not independent: the responses have a covariance φV."""

    @property
    @abstractmethod
    def fixed_eta(self) -> Array:
        """The linear predictor without the random effects."""

    @abstractmethod
    def precision_times(self, columns: Array) -> Array:
        """Return V⁻¹ times each of m × n columns."""

    @property
    @abstractmethod
    def basis(self) -> tuple[Array, Array]:
        """Columns B, as p × n, that span the fixed effects and have B'V⁻¹B = I; and V⁻¹B."""


class GroupedResiduals(DependentResiduals):
    """Residuals about each group's own fit."""

    @abstractmethod
    def codes(self, grouping: int) -> Array:
        """Return each row's group in a grouping, which is given by its position."""

    @property
    @abstractmethod
    def outermost(self) -> list[int]:
        """The positions of the groupings that are nested in no other."""

    @abstractmethod
    def effects_within(self, grouping: int) -> Array:
        """Return what a grouping's effects, and those of any nested in it, add to each row's linear predictor."""


class RandomEffects(ABC):
    """A model's random part."""

    @property
    @abstractmethod
    def groupings(self) -> list[GroupEffects]:
        """Each grouping's effects, in the order of the formula."""

    @property
    @abstractmethod
    def in_words(self) -> str:
        """The random terms as a noun phrase, such as "random intercepts for school (12 groups)"."""

    @property
    @abstractmethod
    def figures(self) -> list[tuple[str, str]]:
        """The number of groups and each SD and correlation, labelled and written for the foot of a table."""

    @property
    @abstractmethod
    def singularity(self) -> str:
        """A sentence on what is singular in the fit, or else nothing."""

    @property
    @abstractmethod
    def simpler_formula(self) -> str:
        """The formula without what is singular, if there is a way to write it."""

    @abstractmethod
    def blocks(self) -> list[Block]:
        """Return the tables of variances and correlations."""

    @abstractmethod
    def residuals(self) -> GroupedResiduals:
        """Return the residuals, which need the data in memory."""
