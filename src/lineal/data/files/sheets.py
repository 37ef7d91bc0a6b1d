"""Excel and OpenDocument workbooks."""

import datetime as dt
import html
import io
import re
import zipfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from lineal.data.files.compression import whole_content
from lineal.data.files.layout import find_layout
from lineal.data.files.options import Options
from lineal.data.files.rows import HEAD_ROWS, Row
from lineal.data.files.spellings import find_convention
from lineal.data.files.table import Cells
from lineal.data.files.typed_table import TypedTable
from lineal.errors import LinealError, listing, suggestion

_TAIL_ROWS = 100
# A time of over 24 hours that is formatted as h:mm arrives as a date early in 1900.
_FIRST_DAY = dt.datetime(1899, 12, 31)
_LAST_EARLY_DAY = dt.datetime(1900, 2, 28)
_UNCOMPUTED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*\bt="str")[^>]*><f\b(?:[^>]*/>|[^>]*>([^<]*)</f>)(?:<v ?/>|<v></v>)?</c>'
)


@dataclass(frozen=True)
class _Formula:
    """A formula that was saved without its value, as programs other than spreadsheets save them."""

    text: str


class SheetTable(TypedTable):
    """A sheet is read whole, so it has one piece."""

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        self._cells: list[list[Any]] | None = None
        cells = self._loaded()
        head = self._rows(0, (options.skip or 0) + HEAD_ROWS)
        layout = find_layout(head, options, self.kept)
        typed = (cell.strip() for row in layout.sample for cell in cells[row.line - 1] if isinstance(cell, str))
        self.adopt(layout, find_convention([] if layout.export else typed, sep=None, given=options.decimal))
        last_filled = next(i for i in range(len(cells), 0, -1) if any(cell != "" for cell in cells[i - 1]))
        self.end = self.end_of_data(self._rows(max(layout.above, last_filled - _TAIL_ROWS), len(cells)), len(cells))

    def _loaded(self) -> list[list[Any]]:
        if self._cells is None:
            content = whole_content(self.path)
            book = CalamineWorkbook.from_filelike(io.BytesIO(content.getvalue()))
            name = self.assumed["sheet"] = self._chosen_sheet(book)
            self._cells = _sheet_cells(book, name, content)
            for line in self.dropped.intersection(range(1, len(self._cells) + 1)):
                self._cells[line - 1] = [""] * len(self._cells[line - 1])
        return self._cells

    def release(self) -> None:
        self._cells = None

    def _rows(self, start: int, stop: int) -> list[Row]:
        rows = enumerate(self._loaded()[start:stop], start + 1)
        return [Row(line, line, list(map(_text, cells))) for line, cells in rows]

    def split(self, piece: None, fields: Sequence[int], plain: Collection[int] = ()) -> dict[int, Cells]:
        rows = self._loaded()[self.layout.above : self.end]
        lines = np.arange(len(rows)) + self.layout.above + 1
        return {j: self._column([row[j] for row in rows], lines) for j in fields}

    def _column(self, cells: list[Any], lines: Any) -> Cells:
        types = set(map(type, cells))
        if dt.datetime in types and (dt.time in types or dt.timedelta in types):
            cells = [_as_duration(cell) for cell in cells]
        text = pa.array([_text(cell) or None for cell in cells], pa.string())
        stored = np.array([type(cell) in (int, float) for cell in cells], bool)
        uncomputed = np.array([isinstance(cell, _Formula) for cell in cells], bool) if _Formula in types else None
        return Cells(text, lines, self.convention, stored, uncomputed)

    def _chosen_sheet(self, book: CalamineWorkbook) -> str:
        names = book.sheet_names
        sheet = self.options.sheet
        if isinstance(sheet, int) and 1 <= sheet <= len(names):
            return names[sheet - 1]
        if sheet is not None and str(sheet) in names:
            return str(sheet)
        if isinstance(sheet, int):
            raise LinealError(f"There is no sheet {sheet}. Sheets count from 1, as in R: {listing(names)}.")
        if sheet is not None:
            raise LinealError(f"There is no sheet '{sheet}'. {suggestion(sheet, names)}")
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        if len(sheets) > 1:
            sheets = [each for each in sheets if book.get_sheet_by_name(each.name, load_merged_cells=False).height]
        filled = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        filled = filled or [each.name for each in sheets]
        if len(filled) > 1:
            self.warnings = [
                f"The workbook has the sheets {listing(filled)}, and the first was read. Choose one with sheet=."
            ]
        return (filled or names)[0]


def _sheet_cells(book: CalamineWorkbook, name: str, content: io.BytesIO) -> list[list[Any]]:
    """Return the rows from the sheet's corner, all of one length."""
    is_excel = bytes(content.getbuffer()[30:38]) != b"mimetype"  # calamine does not give OpenDocument's merged cells.
    sheet = book.get_sheet_by_name(name, load_merged_cells=is_excel)
    cells: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    if formulas := _uncomputed_formulas(content, name):
        height = max(len(cells), 1 + max(row for row, _ in formulas))
        width = max(len(cells[0]) if cells else 0, 1 + max(column for _, column in formulas))
        cells = [row + [""] * (width - len(row)) for row in [*cells, *([] for _ in range(height - len(cells)))]]
        for (row, column), formula in formulas.items():
            cells[row][column] = formula
    merged = sheet.merged_cell_ranges if is_excel else None
    for (top, left), (bottom, _) in merged or ():
        # A group's name merged down its rows belongs to each of them. Merged from the first row, it is a header.
        if top:
            for row_cells in cells[top + 1 : bottom + 1]:
                if left < len(row_cells):
                    row_cells[left] = cells[top][left]
    return cells


def _uncomputed_formulas(content: io.BytesIO, name: str) -> dict[tuple[int, int], _Formula]:
    """calamine gives such a cell as a blank, so an .xlsx file's own XML is searched for them."""
    if bytes(content.getbuffer()[:2]) != b"PK":
        return {}
    with zipfile.ZipFile(content) as archive:
        if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(archive.namelist()):
            return {}
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        attributes = next(sheet.attrib for sheet in sheets if sheet.get("name") == name)
        link = next(value for key, value in attributes.items() if key.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
        xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    formulas = {}
    if b"<f>" in xml or b"<f " in xml:
        for letters, line, text in _UNCOMPUTED.findall(xml):
            column = 0
            for letter in letters:
                column = 26 * column + letter - ord("A") + 1
            formulas[int(line) - 1, column - 1] = _Formula("=" + html.unescape(text.decode()))
    return formulas


def _as_duration(cell: object) -> object:
    return cell - _FIRST_DAY if isinstance(cell, dt.datetime) and cell <= _LAST_EARLY_DAY else cell


def _text(cell: object) -> str:
    """Write a cell as a text file would hold it. repr loses no digit of a number."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e18 else repr(cell)
    if isinstance(cell, dt.timedelta):
        hours, rest = divmod(abs(cell), dt.timedelta(hours=1))
        return f"{'-' if cell < dt.timedelta() else ''}{hours}{str(rest).removeprefix('0')}"
    if isinstance(cell, dt.date | dt.time):
        return cell.isoformat()
    return cell.text if isinstance(cell, _Formula) else str(cell)
