"""The samples that a test compares, and the checks that they suit it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lineal.display import apa
from lineal.display.blocks import Table
from lineal.display.tabulate import tabulate
from lineal.errors import LinealError, counted, listing, require_choice
from lineal.numerics.arrays import Array
from lineal.prose import either, paper_only, say, series

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Samples:
    """One or more samples of numbers, with no value missing.

    Attributes:
        response: The label of what was measured.
        by: The label of the grouping variable. It is empty unless the samples came from "y ~ group".
        groups: Each sample's values, by its name.
        paired: Whether the samples' values match row by row.
        notes: Sentences on how the data was read, and on the rows that were dropped.
        variables: The names of the columns that they came from.
    """

    response: str
    by: str
    groups: dict[str, Array]
    paired: bool
    notes: list[str]
    variables: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        return list(self.groups)

    @property
    def values(self) -> list[Array]:
        return list(self.groups.values())

    @property
    def n(self) -> int:
        """The number of observations, where a pair counts as one."""
        if self.paired:
            return len(self.values[0])
        return sum(len(values) for values in self.values)

    @property
    def subject(self) -> str:
        """The variables as a title names them: "mpg by am", or "before and after"."""
        if self.by:
            return f"{self.response} by {self.by}"
        return str(series(self.names))

    @property
    def is_one_sample(self) -> bool:
        """Whether a test of location has just one set of numbers: a single sample, or the differences of pairs."""
        return self.paired or len(self.groups) == 1

    def one_sample(self) -> Array:
        """Return the single sample, or the differences of the pairs."""
        if self.paired:
            first, second = self.values
            differences: Array = first - second
            return differences
        return self.values[0]

    def require_independent(self, test: str) -> None:
        """Refuse paired samples."""
        if self.paired:
            raise LinealError(f"{test} compares independent groups, not pairs. Write 'y ~ group'.")

    def require_several_groups(self, test: str) -> None:
        """Refuse fewer than two groups."""
        if len(self.groups) < 2:
            raise LinealError(
                f"{test} takes at least 2 groups, but {self._groups_found()}. Write 'y ~ group', or give two arrays."
            )

    def require_one_or_two_groups(self, test: str, *, instead: str) -> None:
        """Refuse more than two groups, and name the test to use `instead`."""
        if not self.groups:
            raise LinealError(f"{test} is given no sample. Write 'y ~ group', or give two arrays.")
        if len(self.groups) > 2:
            raise LinealError(
                f"{test} takes at most 2 groups, but {self._groups_found()}. Keep the rows of 2, or use {instead}."
            )

    def _groups_found(self) -> str:
        count = len(self.groups)
        if self.by:
            return f"'{self.by}' has {counted(count, 'group')} ({listing(self.groups)})"
        return f"it is given {count}"

    def require_rows(self, test: str, fewest: int) -> None:
        """Refuse a group that has too few rows."""
        for name, values in self.groups.items():
            if len(values) < fewest:
                raise LinealError(
                    f"'{name}' has too few rows: {len(values)}, where {test} needs {fewest}. Add rows, or leave it out."
                )

    def require_variation(self, *, in_each: bool = False) -> None:
        """Refuse samples that are all constant, or with `in_each`, any that is."""
        constant = [name for name, values in self.groups.items() if is_constant(values)]
        if not constant:
            return
        if not in_each and len(constant) < len(self.groups):
            return
        if self.by:
            cause = f"'{self.response}' is constant within {listing(constant)}"
        else:
            cause = f"'{constant[0]}' is constant"
        raise LinealError(f"{cause}, so there is no variation to test against. Check the data.")

    @property
    def terms(self) -> list[str]:
        """The names by which a user can ask for a test of these samples."""
        return list(filter(None, [*self.variables, self.by, self.response, *self.groups]))

    @property
    def difference_name(self) -> str:
        """The first sample less the second."""
        first, second = map(apa.level_name, self.names)
        return first + either(" - ", " − ") + second

    def group_words(self, name: str) -> str:
        """Name one sample in a sentence."""
        return say("{} = {}", self.by, apa.level_name(name)) if self.by else name

    def table(self, statistics: Mapping[str, Sequence[float] | Array]) -> Table:
        """Tabulate each group's size beside the given statistics."""
        sizes = [len(values) for values in self.values]
        return tabulate(
            {"term": self.names, "n": sizes, **statistics},
            {"term": paper_only(self.by or "Variable")},
            meanings={"Variance": "estimate"},
            title=paper_only(say("Descriptive statistics of {}", self.subject)),
        )

    def draw(self, kind: str, bins: int | None = None) -> "Figure":
        """Draw the distribution of each sample."""
        from lineal.display.plots import distributions, style

        require_choice("kind", kind, distributions.KINDS)
        with style.panels() as (figure, (axes,)):
            distributions.drawing(kind, bins)(axes, self.groups, self.response, self.by)
            distributions.legend_for(figure, kind, self.names, self.by)
        return figure


def is_constant(values: Array) -> bool:
    """Say whether the values differ by no more than rounding error."""
    return bool(np.ptp(values) <= 1e-15 * abs(values[0]))
