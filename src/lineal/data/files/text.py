"""Delimited text. Arrow splits the regular rows; Python's csv takes the rest and names what is wrong."""

import codecs
import io
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

import chardet
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from lineal.data.files.grid import Grid, grid_of_rows, to_table
from lineal.data.files.layout import HEAD_ROWS, Layout, Row, find_layout, first_note_line
from lineal.data.files.options import Options
from lineal.data.files.spellings import MISSING, decimal_marks
from lineal.data.files.splitting import WHITESPACE, choose_separator, split_rows
from lineal.errors import LinealError

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1250", "cp1251")
_ENCODINGS_EAST = ("cp1253", "cp1255", "cp1256", "cp932", "cp949", "gb18030")
_DETECTION_BYTES = 4_000_000
_LARGE_BYTES = 1_000_000  # Below this, all columns are split, as evidence of the decimal mark and of empty rows.
_TAIL_BYTES = 5_000


def read_text(content: Any, suffix: str, options: Options) -> pd.DataFrame:
    """`content` is an Arrow buffer of the file's bytes."""
    try:
        content = _without_lines(_as_utf8(content, options), options)
        lines = list(islice(_lines(content), (options.skip or 0) + HEAD_ROWS))
        sep = options.assumed["sep"] = options.sep or choose_separator(
            lines[options.skip :], prefer_comma=suffix == ".csv"
        )
        head = list(split_rows(lines, sep))
        quoted = bool(head) and lines[head[len(head) // 2].line - 1].startswith('"')
        layout = find_layout(head, options, row_names=quoted or sep in (WHITESPACE, "\t"))
        body = _body(content.slice(sum(len(line.encode()) for line in lines[: layout.above])), sep, layout, options)
        sample = [row for row in head if row.line > layout.above and any(row.cells)]
        grid = _split(body, sep, layout, sample, options)
    except UnicodeError as error:
        raise LinealError(
            f"It is not {options.assumed['encoding']} text throughout ({error}). Pass encoding=, such as 'cp1252'."
        ) from None
    return to_table(grid, layout, options, usual_decimal={",": ".", ";": ","}.get(sep))


def _as_utf8(content: Any, options: Options) -> Any:
    start = content[:_DETECTION_BYTES].to_pybytes()
    found = (
        options.encoding
        or chardet.detect(start, max_bytes=len(start), include_encodings=_ENCODINGS + _ENCODINGS_EAST)["encoding"]
    )
    if found is None:
        raise LinealError("It is neither text nor a known kind of data file. Save it as CSV, or pass encoding=.")
    try:
        name = options.assumed["encoding"] = codecs.lookup(found).name.replace("ascii", "utf-8")
    except LookupError:
        raise LinealError(f"encoding={found!r} is not known. Use one such as 'utf-8' or 'cp1252'.") from None
    return content if name == "utf-8" else pa.py_buffer(codecs.decode(content, name).encode())


def _without_lines(content: Any, options: Options) -> Any:
    """Dropped lines are emptied, so that the others keep their numbers."""
    if not options.drop_lines:
        return content
    lines = enumerate(content.to_pybytes().splitlines(), 1)
    return pa.py_buffer(b"\n".join(b"" if number in options.drop_lines else line for number, line in lines))


def _lines(content: Any) -> Iterator[str]:
    return io.TextIOWrapper(pa.BufferReader(content), "utf-8", newline="")


def _body(content: Any, sep: str, layout: Layout, options: Options) -> Any:
    """Without the notes under the table."""
    whole = len(content) <= _TAIL_BYTES or bool(options.keep_lines)
    lines = content[0 if whole else -_TAIL_BYTES :].to_pybytes().splitlines(keepends=True)[int(not whole) :]
    first = layout.above + 1
    texts = [line.decode() for line in lines]
    rows = list(split_rows(texts, sep, first_line=first))
    if sep == WHITESPACE:  # A note is many cells here.
        rows = [
            row
            if len(row.cells) == len(layout.names) or not row.cells
            else Row(row.line, row.last_line, [" ".join(row.cells)])
            for row in rows
        ]
    start = first_note_line(rows, layout, options)
    if start is None:
        return content
    options.assumed["notes"] = " ".join(" ".join(filter(None, row.cells)) for row in rows if row.line >= start)[:60]
    return content[: len(content) - sum(map(len, lines[start - first :]))]


def _split(body: Any, sep: str, layout: Layout, sample: list[Row], options: Options) -> Grid:
    def rows() -> Iterator[Row]:
        return split_rows(_lines(body), sep, first_line=layout.above + 1, strict=True)

    everything, small = range(len(layout.names)), len(body) < _LARGE_BYTES
    # The first column comes along, for its row names or its word "Total".
    first = next((j for j in everything if any(row.cell(j) for row in sample)), 0)
    places = [j for j in everything if small or j == first or options.wants(layout.names[j] or f"V{j + 1}")]
    if sep == WHITESPACE or (columns := _by_arrow(body, sep, layout, places, sample, options)) is None:
        return grid_of_rows(rows(), layout, places, options)

    @cache
    def line_numbers() -> list[int]:
        return [row.line for row in rows() if row.cells]

    return Grid(columns, lambda row: line_numbers()[row])


def _by_arrow(
    body: Any, sep: str, layout: Layout, places: list[int], sample: list[Row], options: Options
) -> dict[int, Any] | None:
    """None if the rows are not regular. Numbers are read at once where the first rows leave no doubt of their mark."""
    seen = {j: {row.cell(j) for row in sample[:100]} for j in layout.numeric}
    shown = {marks[0] for cells in seen.values() if len(marks := decimal_marks(cells)) == 1}
    mark = options.decimal or (shown.pop() if len(shown) == 1 else "." if sep == "," else "")
    options.assumed["decimal"] = mark
    # Identifiers too long for 64 bits would lose digits.
    short = (j for j, cells in seen.items() if not any(len(cell) > 18 and cell.isdigit() for cell in cells))
    direct = {j for j in short if mark and layout.names[j] not in options.text}
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(body),
            arrow_csv.ReadOptions(column_names=[str(j) for j in range(len(layout.names))], block_size=1 << 22),
            arrow_csv.ParseOptions(delimiter=sep),
            arrow_csv.ConvertOptions(
                include_columns=[str(j) for j in places],
                column_types={str(j): pa.string() for j in places if j not in direct},
                null_values=[mark for mark in MISSING if mark not in options.not_na],
                true_values=[],
                false_values=[],
                decimal_point=mark or ".",
            ),
        )
        columns = {int(name): _text_unless_numbers(table[name]) for name in table.column_names}
    except pa.ArrowInvalid:
        return None
    texts = (values for values in columns.values() if pa.types.is_string(values.type))
    # A line break or a leading quote in a cell may come of a stray quotation mark, which Arrow does not report.
    return (
        None if any(pc.any(pc.match_substring_regex(values, r'[\r\n]|^\s+"')).as_py() for values in texts) else columns
    )


def _text_unless_numbers(values: Any) -> Any:
    kind = values.type
    return values if pa.types.is_integer(kind) or pa.types.is_floating(kind) else values.cast(pa.string())
