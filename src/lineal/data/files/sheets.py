"""This module reads Excel and OpenDocument workbooks."""

import datetime as dt
import io
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from lineal.data.files.cell_table import CellTable
from lineal.data.files.compression import whole_content
from lineal.data.files.layout import find_layout
from lineal.data.files.options import Options
from lineal.data.files.rows import HEAD_ROWS, Row
from lineal.data.files.spellings import find_convention
from lineal.data.files.table import Cells
from lineal.data.files.xlsx_formulas import Formula, uncomputed_formulas
from lineal.errors import LinealError, listing, suggestion
from lineal.numerics.arrays import Array

_TAIL_ROWS = 100
# A time of over 24 hours that is formatted as h:mm arrives as a date early in 1900.
_FIRST_DAY = dt.datetime(1899, 12, 31)
_LAST_EARLY_DAY = dt.datetime(1900, 2, 28)
_FIRST_ZIP_MEMBER = slice(30, 38)  # A zip archive has the name of its first member here.
_WHOLE_NUMBER_LIMIT = 1e18  # A larger number would not fit a 64-bit integer, and is written as a float.

Grid = list[list[Any]]  # The rows of a sheet from its corner, all of one length, with "" for a blank cell.


class SheetTable(CellTable):
    """One sheet of a workbook. It is read whole, so it has one piece."""

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        self._grid: Grid | None = None
        grid = self._loaded()
        head = self._rows(0, (options.skip or 0) + HEAD_ROWS)
        layout = find_layout(head, options, self.kept)
        # Only cells of text show a decimal mark, and in a survey's export they are answers that prove nothing.
        texts = [] if layout.export else _text_cells(grid, layout.sample)
        self.set_layout(layout, find_convention(texts, sep=None, given=options.decimal))

        tail_start = max(layout.lines_above_data, _last_filled_line(grid) - _TAIL_ROWS)
        tail = self._rows(tail_start, len(grid))
        self.last_line_of_data = self.end_of_data(tail, len(grid))

    def _loaded(self) -> Grid:
        """Return the sheet's cells, with the lines to be dropped left blank. They are read if not in memory."""
        if self._grid is None:
            content = whole_content(self.path)
            book = CalamineWorkbook.from_filelike(io.BytesIO(content.getvalue()))
            name = self._chosen_sheet(book)
            self.assumed["sheet"] = name
            grid = _read_grid(book, name, content)
            for line in self.dropped:
                if 1 <= line <= len(grid):
                    grid[line - 1] = [""] * len(grid[line - 1])
            self._grid = grid
        return self._grid

    def release(self) -> None:
        self._grid = None

    def _rows(self, start: int, stop: int) -> list[Row]:
        """Return the rows from one position up to another, with their cells as text."""
        rows = enumerate(self._loaded()[start:stop], start + 1)
        return [Row(line, line, list(map(_text, cells))) for line, cells in rows]

    def split(self, piece: None, fields: Sequence[int], plain: Collection[int] = ()) -> dict[int, Cells]:
        rows = self._loaded()[self.layout.lines_above_data : self.last_line_of_data]
        lines = np.arange(len(rows)) + self.layout.lines_above_data + 1
        return {j: self._column([row[j] for row in rows], lines) for j in fields}

    def _column(self, cells: list[Any], lines: Array) -> Cells:
        types = set(map(type, cells))
        if dt.datetime in types and (dt.time in types or dt.timedelta in types):
            cells = [_as_duration(cell) for cell in cells]
        text = pa.array([_text(cell) or None for cell in cells], pa.string())
        stored = np.array([type(cell) in (int, float) for cell in cells], bool)
        uncomputed = None
        if Formula in types:
            uncomputed = np.array([isinstance(cell, Formula) for cell in cells], bool)
        return Cells(text, lines, self.convention, stored, uncomputed)

    def _chosen_sheet(self, book: CalamineWorkbook) -> str:
        """Return the name of the sheet that the user asked for, or else of the first that may hold the data."""
        if self.options.sheet is not None:
            return _named_sheet(self.options.sheet, book.sheet_names)
        candidates = _sheets_with_data(book)
        if len(candidates) > 1:
            self.warnings = [
                f"The workbook has the sheets {listing(candidates)}, and the first was read. Choose one with sheet=."
            ]
        return candidates[0] if candidates else book.sheet_names[0]


def _named_sheet(sheet: str | int, names: list[str]) -> str:
    """Return the name of a sheet that is given by its position from 1 or by its name, which may be a number."""
    if isinstance(sheet, int) and 1 <= sheet <= len(names):
        return names[sheet - 1]
    if str(sheet) in names:
        return str(sheet)
    if isinstance(sheet, int):
        raise LinealError(f"There is no sheet {sheet}. Sheets count from 1, as in R: {listing(names)}.")
    raise LinealError(f"There is no sheet '{sheet}'. {suggestion(sheet, names)}")


def _sheets_with_data(book: CalamineWorkbook) -> list[str]:
    """Return the names of the worksheets that are not empty. Hidden ones count only if there are no others."""
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if len(sheets) > 1:
        sheets = [each for each in sheets if book.get_sheet_by_name(each.name, load_merged_cells=False).height]
    visible = [each for each in sheets if each.visible == SheetVisibleEnum.Visible]
    return [each.name for each in visible or sheets]


def _read_grid(book: CalamineWorkbook, name: str, content: io.BytesIO) -> Grid:
    # calamine does not give the merged cells of an OpenDocument file, whose first member is always "mimetype".
    is_excel = bytes(content.getbuffer()[_FIRST_ZIP_MEMBER]) != b"mimetype"
    sheet = book.get_sheet_by_name(name, load_merged_cells=is_excel)
    grid: Grid = sheet.to_python(skip_empty_area=False)
    if formulas := uncomputed_formulas(content, name):
        _insert_formulas(grid, formulas)
    if is_excel:
        _fill_merged_cells(grid, sheet.merged_cell_ranges or ())
    return grid


def _insert_formulas(grid: Grid, formulas: Sequence[Formula]) -> None:
    """Put the formulas in their cells, and enlarge the grid if some lie beyond it."""
    height = 1 + max(formula.row for formula in formulas)
    width = 1 + max(formula.column for formula in formulas)
    if grid:
        width = max(width, len(grid[0]))
    while len(grid) < height:
        grid.append([])
    for row in grid:
        row.extend([""] * (width - len(row)))
    for formula in formulas:
        grid[formula.row][formula.column] = formula


def _fill_merged_cells(grid: Grid, ranges: Iterable[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """Repeat a cell down the rows that it is merged over, since a group's name so merged belongs to each of them."""
    for (top, left), (bottom, _right) in ranges:
        if top == 0:  # A cell that is merged down from the first row is a heading.
            continue
        for row in grid[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = grid[top][left]


def _text_cells(grid: Grid, rows: Sequence[Row]) -> list[str]:
    """Return the cells of these rows that the workbook holds as text."""
    return [cell.strip() for row in rows for cell in grid[row.line - 1] if isinstance(cell, str)]


def _last_filled_line(grid: Grid) -> int:
    """Return the number of the last line that has a cell. There must be one."""
    line = len(grid)
    while all(cell == "" for cell in grid[line - 1]):
        line -= 1
    return line


def _as_duration(cell: object) -> object:
    """Return a date early in 1900 as the duration that it stands for, and any other cell as it is."""
    if isinstance(cell, dt.datetime) and cell <= _LAST_EARLY_DAY:
        return cell - _FIRST_DAY
    return cell


def _text(cell: object) -> str:
    """Write a cell as a text file would hold it, without losing any digit of a number."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < _WHOLE_NUMBER_LIMIT:
            return str(int(cell))
        return repr(cell)
    if isinstance(cell, dt.timedelta):
        return _duration_text(cell)
    if isinstance(cell, dt.date | dt.time):
        return cell.isoformat()
    if isinstance(cell, Formula):
        return cell.text
    return str(cell)


def _duration_text(duration: dt.timedelta) -> str:
    """Write a duration as hours, minutes and seconds, such as 26:05:00."""
    sign = "-" if duration < dt.timedelta() else ""
    hours, rest = divmod(abs(duration), dt.timedelta(hours=1))
    minutes_and_seconds = str(rest).removeprefix("0:")
    return f"{sign}{hours}:{minutes_and_seconds}"
