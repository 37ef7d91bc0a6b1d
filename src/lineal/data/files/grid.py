"""A table's cells before they have types, and the checks for rows that are not observations."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lineal.data.files.cells import typed_columns
from lineal.data.files.layout import Layout, Row
from lineal.data.files.options import Options
from lineal.errors import LinealError, counted

_BATCH = 50_000
_TOTAL = r"^((grand |sub-?)?totals?|sum|summe|gesamt|insgesamt|totaal|totale|suma|итого|合计|合計):?$"
_SUMMARY = r"^(mean|average|avg|median|sd|std\.? ?dev\.?|overall|mittelwert|moyenne):?$"


@dataclass(frozen=True)
class Grid:
    """Arrow columns by their place in a row: text, or numbers where the splitter has already read them."""

    columns: dict[int, Any]
    line_of: Callable[[int], int]


def grid_of_rows(rows: Iterable[Row], layout: Layout, places: Sequence[int], options: Options) -> Grid:
    width, lines = len(layout.names), []
    chunks: dict[int, list[Any]] = {j: [] for j in places}
    filled = (row for row in rows if any(row.cells))
    while batch := list(islice(filled, _BATCH)):
        for row in batch:
            if len(row.cells) != width:
                _check_length(row, layout, options)
                row.cells.extend([""] * (width - len(row.cells)))
        lines += [row.line for row in batch]
        for j in places:
            chunks[j].append(pa.array([row.cells[j] for row in batch], pa.string()))
    return Grid({j: pa.chunked_array(parts, pa.string()) for j, parts in chunks.items()}, lines.__getitem__)


def _check_length(row: Row, layout: Layout, options: Options) -> None:
    width = len(layout.names)
    short = any(layout.names[len(row.cells) :])
    if any(row.cells[width:]) or (short and not options.fill):
        cause = "The file may be cut short; fill=True pads short rows" if short else "A cell may hold the separator"
        raise LinealError(
            f"Line {row.line} has {counted(len(row.cells), 'field')} where the header has {width}. {cause}. Mend that "
            f"line, or pass drop_lines=[{row.line}] to leave it out."
        )


def to_table(grid: Grid, layout: Layout, options: Options, *, usual_decimal: str | None) -> pd.DataFrame:
    """Unnamed columns are dropped if empty; an unnamed first one is the index if it tells the rows apart."""
    columns = {j: _stripped(values) for j, values in grid.columns.items()}
    blank = {j: _is_blank(values) for j, values in columns.items()}
    columns = {j: values for j, values in columns.items() if layout.names[j] or not blank[j].all()}
    whole_rows = len(grid.columns) == len(layout.names)
    kept = np.flatnonzero(~np.logical_and.reduce(list(blank.values())) | (not whole_rows))
    if not len(kept):
        raise LinealError("It has a header but no rows of data. Check that it was saved whole.")
    if len(kept) < len(next(iter(blank.values()))):
        columns = {j: values.take(kept) for j, values in columns.items()}

    def line_of(row: int) -> int:
        return grid.line_of(int(kept[row]))

    first = min(columns)
    _refuse_repeated_header([(layout.names[j], values) for j, values in columns.items()], line_of, options)
    _refuse_totals(columns[first], line_of, options)
    names = {j: layout.names[j] or _spare_name(j, layout.names) for j in columns}
    is_index = not layout.names[first] and len(columns) > 1 and pc.count_distinct(columns[first]).as_py() == len(kept)
    wanted = {names[j]: values for j, values in columns.items() if options.wants(names[j]) or (is_index and j == first)}
    others = [values[:1000] for j, values in columns.items() if names[j] not in wanted]
    table = pd.DataFrame(
        typed_columns(wanted, others, line_of, options, usual_decimal), pd.RangeIndex(len(kept)), copy=False
    )
    if is_index:
        table = table.set_index(names[first]).rename_axis(None)
    _refuse_sums(table, line_of, options)
    return table


def _spare_name(place: int, taken: list[str]) -> str:
    name = f"V{place + 1}"
    while name in taken:
        name += "_"
    return name


def _stripped(values: Any) -> Any:
    return pc.utf8_trim_whitespace(values) if pa.types.is_string(values.type) else values


def _is_blank(values: Any) -> Any:
    if not pa.types.is_string(values.type):
        return values.is_null().to_numpy() if values.null_count else np.zeros(len(values), bool)
    return pc.fill_null(pc.equal(values, ""), True).to_numpy()


def _refuse_rows(what: str, rows: Any, line_of: Callable[[int], int], options: Options) -> None:
    if lines := [line for row in rows[:50] if (line := line_of(int(row))) not in options.keep_lines]:
        raise LinealError(
            f"Line {lines[0]} looks like {what}. Pass drop_lines={lines} to leave it out, or keep_lines={lines} if it "
            "is data."
        )


def _refuse_repeated_header(columns: list[tuple[str, Any]], line_of: Callable[[int], int], options: Options) -> None:
    named = [(name, values) for name, values in columns if name]
    if named and all(pa.types.is_string(values.type) for _, values in named):
        same = np.logical_and.reduce([pc.fill_null(pc.equal(values, name), False).to_numpy() for name, values in named])
        _refuse_rows("the header again", np.flatnonzero(same), line_of, options)


def _refuse_totals(first: Any, line_of: Callable[[int], int], options: Options) -> None:
    """Rows whose first cell says that they sum up others."""
    if not pa.types.is_string(first.type):
        return

    def matching(cells: Any, pattern: str) -> Any:
        found = pc.match_substring_regex(cells, pattern, ignore_case=True)
        return np.flatnonzero(pc.fill_null(found, False).to_numpy())

    totals, summaries = matching(first, _TOTAL), matching(first, _SUMMARY)
    # A label that many rows share is a group: "total" or "partial" surgery, "average" or "poor" health.
    rows = [
        *(totals if len(totals) == 1 or len(totals) * 4 < len(first) else ()),
        *(summaries if len(summaries) and summaries[0] >= max(len(first) - 4, len(first) * 0.7) else ()),
    ]
    if rows:
        _refuse_rows(f"a row of totals or averages ('{first[int(rows[0])]}')", sorted(rows), line_of, options)


def _refuse_sums(table: pd.DataFrame, line_of: Callable[[int], int], options: Options) -> None:
    """A last row whose every number is the sum of those above it."""
    sums = 0
    for _, column in table.select_dtypes("number").items():
        values = column.to_numpy(float, na_value=np.nan)
        if np.isnan(values[-1]):
            continue
        with np.errstate(over="ignore", invalid="ignore"):
            if not np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-6, atol=0):
                return
        sums += int(np.count_nonzero(np.nan_to_num(values[:-1])) > 3)
    if sums > 1 or (sums and table.iloc[-1].isna().any()):
        _refuse_rows("a row of totals: its numbers are the sums of those above", [len(table) - 1], line_of, options)
