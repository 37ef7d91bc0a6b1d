"""The rows and the covariances from which reliability and factors are estimated."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np

from lineal.analysis.describe.coefficients import pearson_matrices
from lineal.analysis.describe.correlate import Rows
from lineal.analysis.describe.selection import require_variation
from lineal.errors import LinealError, require_choice
from lineal.numerics.arrays import Array
from lineal.prose import Text, say

MOST_ITEMS = 1_000
SINGULAR = 1e-10  # An eigenvalue of a correlation matrix that is nearer to zero than this is only rounding.
_FEWEST_SHARED_ROWS = 3


@dataclass(frozen=True)
class Responses:
    """Some items' answers, on the rows that are used.

    Attributes:
        names: The items.
        columns: Each item's answers, NaN where there is none.
        kept: The positions in the data of the rows that are used, or None if all are.
        n_rows: The number of rows in the data.
        counts: The number of rows that have both of each pair of items.
        covariances: The covariance of each pair on those rows.
        correlations: Their Pearson correlation on those rows.
    """

    names: list[str]
    columns: list[Array]
    kept: Array | None
    n_rows: int
    counts: Array
    covariances: Array
    correlations: Array

    @classmethod
    def of(cls, answers: Mapping[str, Array], rows: Rows) -> "Responses":
        """Use the rows that have any answer if they are "pairwise", and else those that have all."""
        require_choice("rows", rows, get_args(Rows))
        require_few_enough(len(answers))
        names = list(answers)
        columns = list(answers.values())
        n_rows = len(columns[0])
        _refuse_matrix(columns)
        gaps = np.zeros(n_rows, np.int16)
        for column in columns:
            gaps += np.isnan(column)
        is_kept = gaps == 0 if rows == "complete" else gaps < len(columns)
        kept = None if is_kept.all() else np.flatnonzero(is_kept)
        if kept is not None:
            columns = [column[kept] for column in columns]
        if rows == "complete" and len(columns[0]) < min(_FEWEST_SHARED_ROWS, n_rows):
            raise LinealError("Too few rows have an answer to every item. Use rows='pairwise', or fewer items.")
        for name, column in zip(names, columns, strict=True):
            require_variation(name, column)

        counts, covariances, correlations = pearson_matrices(columns, is_complete=not gaps[is_kept].any())
        for first, second in np.argwhere((counts < _FEWEST_SHARED_ROWS) | np.isnan(correlations)):
            raise LinealError(
                f"'{names[first]}' and '{names[second]}' share too few rows, or one is constant on those, so they have "
                "no correlation. Leave one of them out."
            )
        np.fill_diagonal(correlations, 1)
        return cls(names, columns, kept, n_rows, counts, covariances, correlations)

    @property
    def n(self) -> int:
        """The number of people who are used."""
        return len(self.columns[0])

    @property
    def is_complete(self) -> bool:
        return bool(self.counts.min() == self.n)

    @property
    def pair_counts(self) -> Array:
        return np.asarray(self.counts[np.triu_indices(len(self.names), 1)])

    @property
    def n_for_tests(self) -> int:
        """The harmonic mean of the pairs' sizes, which is the size of a complete sample that is as precise."""
        return round(1 / float(np.mean(1 / self.pair_counts)))

    @cached_property
    def means(self) -> Array:
        mean = np.mean if self.is_complete else np.nanmean
        return np.array([mean(column) for column in self.columns])

    @property
    def sds(self) -> Array:
        return np.asarray(np.sqrt(self.covariances.diagonal()))

    def deviations(self, span: slice) -> Array:
        """Return some rows' answers less the items' means, with a row for each item."""
        block = np.array([column[span] for column in self.columns])
        block -= self.means[:, None]
        return block

    def note(self, rows: Rows) -> Text:
        """Say how many people are used, and what became of missing answers."""
        note = say("N = {}.", self.n)
        dropped = self.n_rows - self.n
        if dropped:
            who = "One person was" if dropped == 1 else f"{dropped:,} people were"
            why = "missing answers (listwise deletion)" if rows == "complete" else "answering no item"
            note += say(" {} left out for {}.", who, why)
        if not self.is_complete:
            note += say(" Missing answers were deleted pairwise, which left {} for each pair.", self.pair_sizes)
            note += say(" Tests use the harmonic mean of those sizes.")
        return note

    @property
    def pair_sizes(self) -> Text:
        smallest = int(self.pair_counts.min())
        largest = int(self.pair_counts.max())
        return say("{}", smallest) if smallest == largest else say("{} to {}", smallest, largest)


def _refuse_matrix(columns: list[Array]) -> None:
    """Refuse a matrix of correlations or covariances, which psych takes, and whose rows would here count as people."""
    if len(columns[0]) != len(columns):
        return
    square = np.array(columns)
    if np.allclose(square, square.T, atol=0) and (square.diagonal() > 0).all():
        raise LinealError(
            "The data look like a matrix of correlations or covariances. Give the answers, with a row for each person."
        )


def require_few_enough(items: int) -> None:
    if items > MOST_ITEMS:
        raise LinealError(f"{items:,} items are too many (the limit is {MOST_ITEMS:,}). Name fewer.")
