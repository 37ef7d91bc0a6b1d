"""The result of comparing each pair of independent groups, without a model."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lineal.analysis.classical.grouped_samples import Samples
from lineal.analysis.inference.contrast_weights import MOST_COMPARED, pair_names
from lineal.display import apa
from lineal.display.blocks import Block, Heading, Table
from lineal.display.result import Result
from lineal.display.statements import Statement, labelled
from lineal.display.tidy import Columns, records, tidy_frame
from lineal.errors import LinealError
from lineal.numerics.arrays import Array


@dataclass(frozen=True, eq=False, repr=False)
class GroupComparisons(Result):
    """Each later group is compared with each earlier one.

    Attributes:
        title: The name of the method and of its variables.
        samples: The groups.
        columns: The tidy table.
        notes: The sentences under it.
    """

    title: str
    samples: Samples
    columns: Columns
    notes: Sequence[str]

    def tidy(self) -> pd.DataFrame:
        """Return a row for each pair. The p-values are adjusted."""
        return tidy_frame(self.columns)

    @abstractmethod
    def _table(self) -> Table:
        """Return the comparisons as a table to show."""

    @abstractmethod
    def _figures(self, row: Mapping[str, Any]) -> str:
        """Return one comparison in APA style."""

    def blocks(self) -> list[Block]:
        return [Heading(self.title), self._table()]

    def _statements(self) -> list[Statement]:
        return [labelled(row["contrast"], self._figures(row)) for row in records(self.columns)]


def compared_pairs(samples: Samples, test: str) -> tuple[list[str], Array, Array]:
    """Return the names of all pairs of groups, and the positions of each pair's earlier and later group."""
    samples.require_independent(test)
    samples.require_several_groups(test)
    count = len(samples.groups)
    if count > MOST_COMPARED:
        raise LinealError(f"{test} compares up to {MOST_COMPARED} groups, and there are {count:,}. Merge some.")
    earlier, later = np.triu_indices(count, 1)
    return pair_names([apa.level_name(name) for name in samples.names], earlier, later), earlier, later
