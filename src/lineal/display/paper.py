"""The paper's style, which is APA 7."""

import math
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

from lineal.display import apa, numbers
from lineal.display.blocks import Block, Code, Heading, Paragraph, Picture, Table
from lineal.display.columns import Column, Intervals, Meaning, Numbers, Precision, Stubs, Style, Words
from lineal.display.grid import Grid, GridColumn, Typeset
from lineal.prose import Run, Text, join, of_runs, runs_of, title_case

_DECIMALS: dict[Meaning, int] = {"statistic": 2, "bounded": 2, "index": 3, "criterion": 1, "percent": 1}
_NOISE = 1e-12  # A value this small, beside the largest in its column, is only rounding.
_NOTE = of_runs([Run("Note.", "italic", is_ours=True), Run(" ")])


def typeset(blocks: Sequence[Block], *, numbered: bool) -> list[Typeset]:
    """Write the tables' values as text, and leave out what is only for the console.

    In a document, the tables and figures are `numbered`. Every string in the outcome reads as the paper has it.
    """
    blocks = [block for block in blocks if not (isinstance(block, Table) and block.only == "console")]
    numbers_by_position = display_numbers(blocks) if numbered else {}
    keyed = [
        (position, getattr(blocks[position], "key", ""), number) for position, number in numbers_by_position.items()
    ]

    written: list[Typeset] = []
    result_heading = ""
    for position, block in enumerate(blocks):
        number = numbers_by_position.get(position, "")
        match block:
            case Heading(level=0):
                result_heading = block.text
            case Heading():
                written.append(replace(block, text=_title(block.text)))
            case Paragraph():
                # Several analyses in one document use the same keys, and each one's prose comes before its tables.
                following = {key: number for place, key, number in reversed(keyed) if place > position}
                if text := _resolved(block.text, following):
                    written.append(Paragraph(text))
            case Table():
                title = block.title if runs_of(block.title) else result_heading
                written.append(replace(grid_of(block), title=_title(title), number=number))
            case Picture():
                written.append(replace(block, title=_title(block.title), notes=_notes(block.notes), number=number))
            case Code():
                written.append(Code(_on_paper(block.text)))
        if not isinstance(block, Heading | Paragraph):
            result_heading = ""
    return written


def display_numbers(blocks: Sequence[Block]) -> dict[int, str]:
    """Return the number of each table and figure, by its position among the blocks."""
    counts: Counter[str] = Counter()
    prefix = ""
    found = {}
    for position, block in enumerate(blocks):
        if isinstance(block, Heading) and block.starts_appendix:
            prefix = "A"
        elif isinstance(block, Heading) and block.level == 1:
            prefix = ""
        elif isinstance(block, Picture) or (isinstance(block, Table) and block.only != "console"):
            kind = f"Table {prefix}" if isinstance(block, Table) else f"Figure {prefix}"
            counts[kind] += 1
            found[position] = f"{kind}{counts[kind]}"
    return found


def _resolved(text: str, numbers_by_key: Mapping[str, str]) -> Text:
    runs = []
    for run in runs_of(text):
        runs.append(
            Run(numbers_by_key.get(run.text, "below").replace(" ", "\u00a0")) if run.font == "reference" else run
        )
    return of_runs(runs)


def _on_paper(text: str) -> Text:
    return of_runs(runs_of(text))


def _title(text: str) -> Text:
    return _on_paper(title_case(text))


def _notes(sentences: Sequence[str]) -> list[str]:
    """APA style has one general note, however many sentences there are."""
    distinct = dict.fromkeys(filter(None, map(_on_paper, sentences)))
    return [_NOTE + join(" ", distinct)] if distinct else []


def grid_of(table: Table) -> Grid:
    origins = [position for position, column in enumerate(table.columns) if column.only != "console"]
    grid = Grid([_written(table.columns[position]) for position in origins])
    first = table.columns[0]
    if isinstance(first, Stubs):
        grid = grid.nested(first.rows)
    grid = grid.with_footer(table.footer, origins)

    notes = _notes(table.notes)
    if has_starred_numbers(table, "paper"):
        notes.append(_on_paper(apa.STARS_KEY))
    columns = [
        GridColumn(
            _on_paper(column.heading), list(map(_on_paper, column.cells)), column.align, _on_paper(column.spanner)
        )
        for column in grid.columns
    ]
    return replace(grid, columns=columns, notes=notes)


def has_starred_numbers(table: Table, style: Style) -> bool:
    for column in table.columns:
        is_shown = column.only in (None, style)
        if is_shown and isinstance(column, Numbers) and column.p_values is not None:
            return True
    return False


def _written(column: Column) -> GridColumn:
    match column:
        case Stubs():
            return GridColumn(column.heading, [stub.label for stub in column.rows], "left")
        case Words():
            return GridColumn(column.heading, list(column.cells), column.align, column.spanner)
        case Numbers():
            cells = decorated(column, number_cells(column), apa.MISSING)
            for row in compress(range(len(cells)), column.is_bold):
                cells[row] = of_runs(run._replace(font="bold") for run in runs_of(cells[row]))
            return GridColumn(column.heading, cells, "point", column.spanner)
        case Intervals():
            return interval_column(column, number_cells(column.low), number_cells(column.high))


def interval_column(column: Intervals, lows: Sequence[str], highs: Sequence[str]) -> GridColumn:
    """Join the limits, which are already written."""
    cells: list[str] = [apa.limits(low, high) if low and high else "" for low, high in zip(lows, highs, strict=True)]
    return GridColumn(f"{numbers.percent(column.level)} CI", cells, "point", column.spanner)


def decorated(column: Numbers, cells: Sequence[str], missing: str) -> list[str]:
    """Add any brackets and stars to numbers that are already written, and mark those that are missing."""
    finished = []
    for row, cell in enumerate(cells):
        if not cell:
            is_marked = column.marks_missing if isinstance(column.marks_missing, bool) else column.marks_missing[row]
            cell = missing if is_marked else ""
        elif column.in_brackets:
            cell = "(" + cell + ")"
        elif column.p_values is not None:
            cell += apa.stars(column.p_values[row])
        finished.append(cell)
    return finished


def number_cells(column: Numbers) -> list[str]:
    """Write a column's numbers. A missing one is left blank."""
    cells: list[str] = []
    for value, decimals in zip(column.values, _decimals(column), strict=True):
        if math.isnan(value):
            cells.append("")
        elif column.meaning == "p":
            cells.append(apa.p_value(value))
        elif column.meaning in ("bounded", "index"):
            cells.append(apa.bounded(value, decimals))
        elif column.meaning == "count" and math.isfinite(value):
            cells.append(apa.signed(f"{value:,.{decimals}f}"))
        else:
            cells.append(apa.fixed(value, decimals))
    return cells


def _decimals(column: Numbers) -> list[int]:
    """Return each row's decimals. They are the same down the column, but for a row that needs a power of ten."""
    finite = [value for value in column.values if math.isfinite(value)]
    if column.decimals is not None:
        shared = column.decimals
    elif column.meaning in _DECIMALS:
        shared = _DECIMALS[column.meaning]
    elif column.precision is None and all(abs(value - round(value)) <= _NOISE * abs(value) for value in finite):
        shared = 0
    elif column.meaning in ("estimate", "ratio", "descriptive"):
        needed = _decimals_needed(column.precision or Precision(column.values), 1 if column.meaning == "ratio" else 0)
        if column.precision is not None and column.precision.units is not None:
            return _shared_by_unit(needed, column.precision.units)
        shared = max((decimals for decimals in needed if 0 <= decimals <= apa.MOST_DECIMALS), default=2)
        return [max(decimals, shared) for decimals in needed]
    elif column.meaning == "amount":
        typical = finite if column.precision is None else filter(math.isfinite, column.precision.estimates)
        shared = apa.decimals_alone(statistics.median_high([*map(abs, typical)] or [1]))
    else:
        shared = 2
    return [shared] * len(column.values)


def _shared_by_unit(needed: Sequence[int], units: Sequence[str]) -> list[int]:
    most: dict[str, int] = {}
    for decimals, unit in zip(needed, units, strict=True):
        most[unit] = max(most.get(unit, 0), decimals)
    return [most[unit] for unit in units]


def _decimals_needed(precision: Precision, null: float) -> list[int]:
    """Return the decimals that each row needs, or −1 if it has no estimate."""
    largest = max((abs(estimate) for estimate in precision.estimates if math.isfinite(estimate)), default=0)
    needed = []
    for estimate, error, low, high in precision.rows():
        is_noise = abs(estimate) <= _NOISE * largest and not error > 0
        if not math.isfinite(estimate) or is_noise:
            needed.append(-1)
        else:
            needed.append(apa.decimals_for(estimate, error, low, high, null))
    return needed
