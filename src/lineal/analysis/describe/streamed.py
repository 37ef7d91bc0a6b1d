"""Descriptions that merge across the parts of a source."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lineal.analysis.describe.groups import Cells
from lineal.analysis.describe.selection import shared_rows
from lineal.data.columns import Factor, Numeric, as_factor
from lineal.data.frame import Frame
from lineal.data.labels import sort_key
from lineal.data.streams.source import Source
from lineal.display.blocks import Block, Heading, tabulate
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, listing
from lineal.formula.operators import numbers
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.column_statistics import moment_figures
from lineal.numerics.descriptive.correlation import column_matrix, pairwise_sums, rough_centres
from lineal.numerics.descriptive.moments import Moments

_MOST_GROUPS = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class StreamedDescription(Result):
    """The result of `describe` on streamed data: the statistics that need no sorting."""

    table: pd.DataFrame
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        return self.table.copy()

    def blocks(self) -> list[Block]:
        shown = self.table.drop(columns=["variance", "variance_ml", "range", "se"])
        return [
            Heading("Descriptive statistics"),
            tabulate(shown, {"variable": "", "mean": "M", "sd": "SD"}, notes=self.notes),
        ]


def _moments_by_group(
    names: list[str], by: list[str], frame: Frame
) -> dict[tuple[str, ...], tuple[int, list[Moments]]]:
    cells = Cells.of([as_factor(frame.column(name)) for name in by], frame.n_rows)
    columns = [cells.split(numbers(frame.column(name), f"Column '{name}'")) for name in names]
    return {
        key: (len(columns[0][i]), [Moments.of(column[i]) for column in columns]) for i, key in enumerate(cells.keys)
    }


def describe_streamed(source: Source, head: Frame, names: list[str], by: list[str]) -> StreamedDescription:
    measured = [name for name in names if isinstance(column := head.column(name), Numeric) and column.kind == "number"]
    if not measured:
        raise LinealError("Only numeric columns can be described while streaming, and there is none. Load the data.")
    sizes, totals = (
        Counter[tuple[str, ...]](),
        defaultdict[tuple[str, ...], list[Moments]](lambda: [Moments()] * len(measured)),
    )
    for found in source.each(partial(_moments_by_group, measured, by), [*measured, *by]):
        for key, (size, moments) in found.items():
            sizes[key], totals[key] = sizes[key] + size, [a + b for a, b in zip(totals[key], moments, strict=True)]
        if len(totals) > _MOST_GROUPS:
            raise LinealError(f"by= makes over {_MOST_GROUPS:,} groups. Use a coarser column.")

    def order(key: tuple[str, ...]) -> list[Any]:
        return [_place(head.column(name), level) for name, level in zip(by, key, strict=True)]

    rows = [
        {
            "variable": name,
            **dict(zip(by, key, strict=True)),
            "n": totals[key][j].n,
            "missing": sizes[key] - totals[key][j].n,
        }
        | moment_figures(totals[key][j])
        for j, name in enumerate(measured)
        for key in sorted(totals, key=order)
    ]
    notes = [*head.reading_note, "Medians, quartiles, modes and categories need the data in memory."]
    notes += (
        [f"Left out, as not numeric: {listing(rest)}."]
        if (rest := [name for name in names if name not in measured])
        else []
    )
    return StreamedDescription(tidy_frame({key: [row[key] for row in rows] for key in rows[0]}), notes)


def _place(column: Numeric | Factor, level: str) -> Any:
    if isinstance(column, Numeric):
        return float(level) if column.kind == "number" else level
    declared = () if column.is_text else column.levels
    return declared.index(level) if level in declared else len(declared), sort_key(level)


def _part_sums(names: list[str], shift: Array, whole_rows: bool, frame: Frame) -> Array:
    columns = {name: numbers(frame.column(name), f"Column '{name}'") for name in names}
    rows = shared_rows(frame, columns)
    if whole_rows and rows is not None and not len(rows):
        return np.zeros((4, len(names), len(names)))
    matrix = column_matrix(list(columns.values()), rows if whole_rows else None)
    return pairwise_sums(matrix, shift, complete=whole_rows or rows is None)


def streamed_sums(source: Source, first: dict[str, Array], *, whole_rows: bool) -> Array:
    """What `pairwise_moments` needs, about the first rows' means."""
    work = partial(_part_sums, list(first), rough_centres(list(first.values())), whole_rows)
    return np.asarray(sum(source.each(work, list(first))))
