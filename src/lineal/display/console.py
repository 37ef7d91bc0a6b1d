"""The console's style, which reads like R."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from lineal.display import apa, numbers, paper
from lineal.display.blocks import Block, Code, Heading, Paragraph, Table
from lineal.display.columns import Column, Intervals, Meaning, Numbers, Precision, Stubs, Words
from lineal.display.grid import Grid, GridColumn, Typeset

Formatter = Callable[[float], str]

_DECIMALS: dict[Meaning, int] = {"statistic": 3, "bounded": 3, "index": 4, "criterion": 1, "percent": 1}
_MOST_FIXED_DIGITS = 10
_STARS_WIDTH = 3


def typeset(blocks: Iterable[Block]) -> list[Typeset]:
    """Write the tables' values as text, and leave out what is only for a paper."""
    written: list[Typeset] = []
    for block in blocks:
        if isinstance(block, Table):
            if block.only != "paper":
                written.append(grid_of(block))
        elif not isinstance(block, Heading | Paragraph | Code) or block.text:
            written.append(block)
    return written


def grid_of(table: Table) -> Grid:
    columns: list[GridColumn] = []
    origins: list[int | None] = []
    notes = [note for note in table.notes if note]
    for position, column in enumerate(table.columns):
        if column.only == "paper":
            continue
        written = _written(column, table.is_rounded)
        if table.has_stars and isinstance(column, Numbers) and column.meaning == "p":
            stars = [numbers.stars(value) for value in column.values]
            written.append(GridColumn("", stars, "left"))
            if any(stars):
                notes.insert(0, numbers.STAR_LEGEND)
        columns += written
        origins += [position, *[None] * (len(written) - 1)]
    if paper.has_starred_numbers(table, "console"):
        notes.append(apa.STARS_KEY)

    grid = Grid(columns, title=table.title, notes=notes)
    first = table.columns[0]
    if isinstance(first, Stubs) and not all(stub.name for stub in first.rows):
        grid = grid.nested(first.rows)
    grid = grid.with_footer(table.footer, origins)
    return replace(grid, columns=[_with_room_for_stars(column) for column in grid.columns])


def _written(column: Column, is_rounded: bool) -> list[GridColumn]:
    match column:
        case Stubs():
            return [GridColumn(column.heading, [stub.name for stub in column.rows], "left")]
        case Words():
            return [GridColumn(column.heading, list(column.cells), column.align, column.spanner)]
        case Numbers():
            return [GridColumn(column.heading, _cells(column, is_rounded), "point", column.spanner)]
        case Intervals() if is_rounded:
            return [paper.interval_column(column, _bare_cells(column.low, True), _bare_cells(column.high, True))]
        case Intervals():
            return [*_written(column.low, is_rounded), *_written(column.high, is_rounded)]


def _with_room_for_stars(column: GridColumn) -> GridColumn:
    """If any number has stars, every cell leaves the same room for them, so that the digits line up."""
    if column.align != "point" or not any(cell.endswith("*") for cell in column.cells):
        return column
    cells = [cell.ljust(len(cell.rstrip("*")) + _STARS_WIDTH) for cell in column.cells]
    return column._replace(cells=cells)


def _cells(column: Numbers, is_rounded: bool) -> list[str]:
    missing = apa.MISSING if is_rounded else "NA"
    return paper.decorated(column, _bare_cells(column, is_rounded), missing)


def _bare_cells(column: Numbers, is_rounded: bool) -> list[str]:
    write = _rounding(column) if is_rounded else _formatter(column)
    if write is None and is_rounded:
        return paper.number_cells(column)
    if write is None:
        return numbers.aligned_numbers(column.values)
    return ["" if math.isnan(value) else write(value) for value in column.values]


def _rounding(column: Numbers) -> Formatter | None:
    """In a table meant for a paper, each estimate has two decimals, or two significant digits if it is small."""
    if column.decimals is not None or column.meaning != "estimate":
        return None
    errors = [] if column.precision is None or column.precision.errors is None else column.precision.errors
    noise = min((error for error in errors if error > 0), default=0) * 1e-6
    return lambda value: apa.value(value if abs(value) > noise else 0)


def _formatter(column: Numbers) -> Formatter | None:
    """Return the function that writes a column's values, or None if the column has no format of its own."""
    if column.meaning == "p":
        return numbers.p_value
    if column.decimals is not None:
        return partial(numbers.fixed, decimals=column.decimals)
    if column.meaning in _DECIMALS:
        return partial(numbers.fixed, decimals=_DECIMALS[column.meaning])
    if column.meaning == "df":
        are_whole = all(not math.isfinite(value) or value == round(value) for value in column.values)
        return partial(numbers.fixed, decimals=0 if are_whole else 1)
    if column.precision is not None and column.meaning != "descriptive":
        return _estimate_formatter(column.precision)
    return None


def _estimate_formatter(precision: Precision) -> Formatter | None:
    """Return the format that estimates, errors and limits share. The errors say how many decimals mean anything."""
    errors = [error for _, error, _, _ in precision.rows() if 0 < error < math.inf]
    if not errors:
        return None
    negligible = min(errors) / 1000
    estimates = [abs(estimate) for estimate in precision.estimates if negligible < abs(estimate) < math.inf]
    sizes = errors + estimates

    decimals = max(3 - math.floor(math.log10(min(sizes))), 1)  # The smallest gets four significant digits.
    whole_digits = max(math.log10(max(sizes)), 0)
    if decimals + whole_digits <= _MOST_FIXED_DIGITS:
        return partial(numbers.fixed, decimals=decimals)
    return _scientific


def _scientific(value: float) -> str:
    return f"{value:.3e}"
