"""Excel and OpenDocument workbooks."""

import datetime
import io
from typing import Any

import pandas as pd
from python_calamine import CalamineWorkbook

from lineal.data.files.grid import grid_of_rows, to_table
from lineal.data.files.layout import HEAD_ROWS, Row, find_layout, first_note_line
from lineal.data.files.options import Options
from lineal.errors import LinealError, listing, suggestion, warn


def read_sheet(content: Any, options: Options) -> pd.DataFrame:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    name = options.assumed["sheet"] = _chosen_sheet(book, options.sheet)
    is_excel = bytes(content[30:38]) != b"mimetype"  # calamine does not give OpenDocument's merged cells.
    sheet = book.get_sheet_by_name(name, load_merged_cells=is_excel)
    cells = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in (sheet.merged_cell_ranges or ()) if is_excel else ():
        # A group's name merged down its rows belongs to each of them. Merged from the first row, it is a header.
        for row in cells[top + 1 : bottom + 1] if top else ():
            if left < len(row):
                row[left] = cells[top][left]
    rows = [
        Row(line, line, [] if line in options.drop_lines else list(map(_text, row)))
        for line, row in enumerate(cells, 1)
    ]
    layout = find_layout(rows[: (options.skip or 0) + HEAD_ROWS], options)
    body = rows[layout.above :]
    if start := first_note_line(body, layout, options):
        options.assumed["notes"] = " ".join(cell for row in rows[start - 1 :] for cell in row.cells if cell)[:60]
        body = rows[layout.above : start - 1]
    return to_table(grid_of_rows(body, layout, range(len(layout.names)), options), layout, options, usual_decimal=None)


def _chosen_sheet(book: CalamineWorkbook, sheet: str | int | None) -> str:
    names = book.sheet_names
    if isinstance(sheet, int):
        if not 1 <= sheet <= len(names):
            raise LinealError(f"There is no sheet {sheet}. Sheets count from 1, as in R: {listing(names)}.")
        return names[sheet - 1]
    if sheet is not None:
        if sheet not in names:
            raise LinealError(f"There is no sheet '{sheet}'. {suggestion(sheet, names)}")
        return sheet
    filled = (
        names
        if len(names) == 1
        else [name for name in names if book.get_sheet_by_name(name, load_merged_cells=False).height]
    )
    if len(filled) > 1:
        warn(f"The workbook has the sheets {listing(filled)}, and the first was read. Choose one with sheet=.")
    return (filled or names)[0]


def _text(cell: object) -> str:
    """Typed cells go through the same steps as a text file's; repr loses no digit."""
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < 1e18:
            return str(int(cell))
        written = repr(cell)
        return written + "0" if written[-4:-3] == "." else written  # 1.2340 cannot be taken for thousands.
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell).strip()
