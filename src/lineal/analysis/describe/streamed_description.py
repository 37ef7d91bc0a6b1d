"""Descriptive statistics of streamed data, from moments that merge across its parts."""

from dataclasses import dataclass
from functools import partial
from itertools import takewhile

import pandas as pd

from lineal.analysis.describe.groups import Cells, group_headings
from lineal.analysis.describe.selection import is_quantitative
from lineal.data.columns import Factor, Numeric, as_factor
from lineal.data.frame import Frame
from lineal.data.labels import sort_key
from lineal.data.streams.source import Source
from lineal.display import apa
from lineal.display.blocks import Block, Heading
from lineal.display.result import Result
from lineal.display.statements import Statement, labelled
from lineal.display.tabulate import tabulate
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError
from lineal.formula.labels import Labels, named, named_listing
from lineal.formula.operators import numbers
from lineal.numerics.descriptive.column_statistics import moment_figures
from lineal.numerics.descriptive.moments import Moments
from lineal.prose import either, join, paper_only, say

_MOST_GROUPS = 10_000

# A group is identified by its level of each grouping column.
_GroupKey = tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class StreamedDescription(Result):
    """The result of `describe` on streamed data, which has only the statistics that need no sorting."""

    table: pd.DataFrame
    notes: list[str]
    _labels: Labels

    def tidy(self) -> pd.DataFrame:
        """Return a row for each variable and group."""
        return self.table.copy()

    def blocks(self) -> list[Block]:
        shown = self.table.drop(columns=["variance", "variance_ml", "range", "se"])
        columns = {**shown, "variable": [named(name, self._labels) for name in shown["variable"]]}
        headings: dict[str, str] = {name: either(name, self._labels.get(name, name)) for name in self._labels}
        headings |= {name: name.capitalize() for name in ("missing", "min", "max", "skew", "kurtosis")}
        table = tabulate(columns, {**headings, "variable": paper_only("Variable")}, notes=self.notes)
        return [Heading(say("Descriptive statistics")), table]

    def _statements(self) -> list[Statement]:
        keys = list(takewhile(lambda name: name != "n", self.table.columns[1:]))
        statements = []
        for row in self.table.to_dict("records"):
            subject = join(", ", [named(row["variable"], self._labels), *(row[key] for key in keys)])
            statements.append(labelled(subject, apa.mean_and_sd(row["mean"], row["sd"]), row["variable"]))
        return statements


@dataclass(frozen=True)
class _GroupSummary:
    """The number of rows in a group, and the moments of each variable there. Adding two merges their rows."""

    n_rows: int
    moments: list[Moments]

    def __add__(self, other: "_GroupSummary") -> "_GroupSummary":
        moments = [ours + theirs for ours, theirs in zip(self.moments, other.moments, strict=True)]
        return _GroupSummary(self.n_rows + other.n_rows, moments)


def describe_streamed(source: Source, first_rows: Frame, names: list[str], by: list[str]) -> StreamedDescription:
    """Describe the numeric columns among `names` in one pass. The `first_rows` give each column's type."""
    quantitative = [name for name in names if is_quantitative(first_rows.column(name))]
    if not quantitative:
        raise LinealError("Only numeric columns can be described while streaming, and there is none. Load the data.")

    summaries = _summarise_groups(source, quantitative, by)
    if not summaries:
        raise LinealError(f"Every row is missing its group in {', '.join(by)}. Choose another column for by=.")
    keys = sorted(summaries, key=partial(_group_order, first_rows, by))
    rows = []
    for position, name in enumerate(quantitative):
        for key in keys:
            summary = summaries[key]
            moments = summary.moments[position]
            statistics = {"n": moments.n, "missing": summary.n_rows - moments.n, **moment_figures(moments)}
            levels = dict(zip(group_headings(by, statistics), key, strict=True))
            rows.append({"variable": name, **levels, **statistics})
    columns = {heading: [row[heading] for row in rows] for heading in rows[0]}

    notes = [*first_rows.reading_note, "Medians, quartiles, modes and categories need the data in memory."]
    left_out = [name for name in names if name not in quantitative]
    if left_out:
        notes.append(say("Left out, as not numeric: {}.", named_listing(left_out, first_rows.labels)))
    return StreamedDescription(tidy_frame(columns), notes, first_rows.labels)


def _summarise_groups(source: Source, names: list[str], by: list[str]) -> dict[_GroupKey, _GroupSummary]:
    """Merge each group's summaries from all the parts."""
    totals: dict[_GroupKey, _GroupSummary] = {}
    for summaries in source.each(partial(_summarise_part, names, by), [*names, *by]):
        for key, summary in summaries.items():
            if key in totals:
                totals[key] += summary
            else:
                totals[key] = summary
        if len(totals) > _MOST_GROUPS:
            raise LinealError(f"by= makes over {_MOST_GROUPS:,} groups. Use a coarser column.")
    return totals


def _summarise_part(names: list[str], by: list[str], part: Frame) -> dict[_GroupKey, _GroupSummary]:
    cells = Cells.of([as_factor(part.column(name)) for name in by], part.n_rows)
    split_columns = [cells.split(numbers(part.column(name), f"Column '{name}'")) for name in names]
    summaries = {}
    for cell, key in enumerate(cells.keys):
        columns = [by_cell[cell] for by_cell in split_columns]
        summaries[key] = _GroupSummary(len(columns[0]), [Moments.of(values) for values in columns])
    return summaries


def _group_order(first_rows: Frame, by: list[str], key: _GroupKey) -> list[tuple[float, tuple[str, ...]]]:
    """Return a sort key that puts the groups in the order that they would have in memory."""
    return [_level_order(first_rows.column(name), level) for name, level in zip(by, key, strict=True)]


def _level_order(column: Numeric | Factor, level: str) -> tuple[float, tuple[str, ...]]:
    """Sort numbers by value, declared categories in their own order, and other levels after those, as text."""
    if isinstance(column, Numeric):
        if column.kind == "number":
            return float(level), ()
        return 0, (level,)

    declared = () if column.is_text else column.levels
    position = declared.index(level) if level in declared else len(declared)
    return position, sort_key(level)
