"""Which columns are missing together, and how often."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lineal.analysis.describe.selection import select_columns
from lineal.data.frame import Frame
from lineal.data.imputed import Imputed
from lineal.data.inputs import Data
from lineal.data.streams.source import Source, needs_memory
from lineal.display import apa
from lineal.display.blocks import Block, Heading, Paragraph, Table
from lineal.display.columns import Column, Numbers, Stub, Stubs, Words
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.errors import LinealError, counted
from lineal.formula.labels import Labels, named
from lineal.numerics.arrays import Array
from lineal.options import Names
from lineal.prose import console_only, either, join, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PATTERNS_SHOWN = 15
_MOST_NAMED = 6


@dataclass(frozen=True, eq=False, repr=False)
class MissingPatterns(Result):
    """The result of `missing_patterns`.

    Attributes:
        names: The columns.
        labels: Their labels.
        is_missing: Whether each pattern lacks each column, with a row for each pattern, the commonest first.
        counts: The number of rows that have each pattern.
        notes: Sentences on how the data was read.
    """

    names: Sequence[str]
    labels: Labels
    is_missing: Array
    counts: Array
    notes: Sequence[str]

    def tidy(self) -> pd.DataFrame:
        """Return a row for each pattern, with the columns that it lacks and the number of rows that have it."""
        table = {
            "missing": [", ".join(self._lacking(pattern)) for pattern in self.is_missing],
            "n_missing": self.is_missing.sum(axis=1),
            "n": self.counts,
            "percent": 100 * self.counts / self.counts.sum(),
        }
        return pd.DataFrame(table)

    @property
    def variables(self) -> pd.DataFrame:
        """The number and the percentage of missing values in each column."""
        n_missing = np.dot(self.counts, self.is_missing)
        percent = 100 * n_missing / self.counts.sum()
        return pd.DataFrame({"variable": self.names, "n_missing": n_missing, "percent_missing": percent})

    def _lacking(self, pattern: Array) -> list[str]:
        return [self.names[place] for place in np.flatnonzero(pattern).tolist()]

    def _in_words(self, pattern: Array) -> str:
        names = self._lacking(pattern)
        listed = join(", ", [named(name, self.labels) for name in names[:_MOST_NAMED]]) if names else say("No variable")
        return listed + say(", and {} more", len(names) - _MOST_NAMED) if len(names) > _MOST_NAMED else listed

    def blocks(self) -> list[Block]:
        heading = Heading(say("Missing values"))
        incomplete = self.variables.query("n_missing > 0")
        summary = self._statements()[0].sentence
        if incomplete.empty:
            return [heading, Paragraph(join(" ", [summary, *map(console_only, self.notes)]))]
        stubs = [Stub(name, self.labels.get(name) or name) for name in incomplete["variable"]]
        by_variable: list[Column] = [
            Stubs(paper_only("Variable"), stubs),
            Numbers(either("Missing", say("n")), incomplete["n_missing"].tolist(), "count"),
            Numbers("%", incomplete["percent_missing"].tolist(), "percent"),
        ]
        words = [self._in_words(pattern) for pattern in self.is_missing[:_MOST_PATTERNS_SHOWN]]
        counts = self.counts[:_MOST_PATTERNS_SHOWN].tolist()
        if len(self.counts) > _MOST_PATTERNS_SHOWN:
            words.append(say("{}", counted(len(self.counts) - _MOST_PATTERNS_SHOWN, "other pattern")))
            counts.append(int(self.counts[_MOST_PATTERNS_SHOWN:].sum()))
        by_pattern: list[Column] = [
            Words("Variables missing", words),
            Numbers(either("Rows", say("n")), counts, "count"),
            Numbers("%", [100 * count / self.counts.sum() for count in counts], "percent"),
        ]
        return [
            heading,
            Table(by_variable, notes=[summary], is_rounded=True),
            Table(by_pattern, say("Patterns of missing values"), list(map(console_only, self.notes)), is_rounded=True),
        ]

    def _statements(self) -> list[Statement]:
        n_rows = int(self.counts.sum())
        n_incomplete = int(self.counts[self.is_missing.any(axis=1)].sum())
        if not n_incomplete:
            return [Statement(say("No value was missing in {}.", counted(n_rows, "row")))]
        share = np.dot(self.counts, self.is_missing.mean(axis=1)) / n_rows
        sentence = say(
            "Of {} rows, {} ({}%) lacked a value in at least one of {}, and {}% of all values were missing.",
            n_rows,
            n_incomplete,
            _percent(n_incomplete / n_rows),
            counted(len(self.names), "variable"),
            _percent(share),
        )
        return [Statement(sentence)]

    def plot(self) -> "Figure":
        """Draw the commonest patterns as a grid, with a column for each variable that has gaps."""
        from lineal.display.plots.imputation import pattern_grid

        places = np.flatnonzero(self.is_missing.any(axis=0))
        if not len(places):
            raise LinealError("No value is missing, so there is no pattern to plot.")
        names = [self.labels.get(self.names[place]) or self.names[place] for place in places.tolist()]
        return pattern_grid(self.is_missing[:, places], self.counts, names)


def _percent(share: float) -> str:
    """Write a percentage with one decimal, or with as many as keep it from reading as zero."""
    return apa.fixed(100 * share, max(1, -int(np.floor(np.log10(100 * share)))))


def missing_patterns(data: Data, columns: Names = None) -> MissingPatterns:
    """Count the missing values in each column, and the rows that have each combination of them.

    Of imputed data, these are the gaps that it had before.

    >>> li.missing_patterns(li.dataset("bfi"), ["education", "A1"]).tidy()["n"].tolist()
    [2563, 221, 14, 2]
    """
    if isinstance(data, Imputed):
        if data.incomplete is None:
            raise LinealError("The gaps that were imputed are not known. Give the original data as imputation 0.")
        data = data.original
    if isinstance(data, Source):
        raise needs_memory()
    frame, names = select_columns(data, columns)
    for name in names:
        if doubt := frame.doubt(name):  # A code for no answer would be counted as an answer.
            raise LinealError(doubt)
    if not names:
        raise LinealError("There is no column to look at. Name some.")
    return patterns_of(frame, names)


def patterns_of(frame: Frame, names: Sequence[str]) -> MissingPatterns:
    """Return the patterns of some of a frame's columns."""
    gaps = [frame.series(name).isna().to_numpy() for name in names]
    patterns = np.zeros(frame.n_rows, np.int64)
    count = 1
    for column in gaps:  # Each incomplete column adds a bit to the number of a row's pattern.
        if count > 2**61:
            patterns, distinct = pd.factorize(patterns)
            count = len(distinct)
        if column.any():
            patterns = 2 * patterns + column
            count *= 2
    patterns, distinct = pd.factorize(patterns)
    examples = np.empty(len(distinct), np.intp)
    examples[patterns] = np.arange(frame.n_rows)
    is_missing = np.column_stack([column[examples] for column in gaps])
    counts = np.bincount(patterns)
    order = np.lexsort([is_missing.argmax(axis=1), is_missing.sum(axis=1), -counts])
    return MissingPatterns(list(names), frame.labels, is_missing[order], counts[order], frame.reading_note)
