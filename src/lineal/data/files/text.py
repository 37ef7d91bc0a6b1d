"""Delimited text. Arrow splits the regular blocks; Python's csv takes the rest and names what is wrong."""

import codecs
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from lineal.data.files import strings
from lineal.data.files.blocks import TAIL_BYTES, Block, blocks_of
from lineal.data.files.compression import inner_suffix, open_unpacked
from lineal.data.files.layout import find_layout, is_marked_note, looks_like_data
from lineal.data.files.options import Options
from lineal.data.files.rows import HEAD_ROWS, Row
from lineal.data.files.spellings import MISSING, Convention, find_convention
from lineal.data.files.splitting import (
    STATED_SEPARATORS,
    WHITESPACE,
    Dialect,
    choose_separator,
    is_one_column_with_row_names,
    split_rows,
    stray_quotation,
)
from lineal.data.files.table import Cells
from lineal.data.files.typed_table import TypedTable
from lineal.data.files.values import are_exact
from lineal.errors import LinealError, counted
from lineal.numerics.arrays import Array

_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "mac-roman", "koi8-r"),
    *("cp932", "cp949", "gb18030"),
)
_DETECTION_BYTES = 4_000_000
_HEAD_CHARACTERS = 1_000_000
_FEWEST_HEAD_ROWS = 10
_MEASUREMENT = re.compile(r"[.,]\d{4}|-\d+[.,]\d")  # No code looks like this, so a leading zero there means nothing.


class TextTable(TypedTable):
    """Its pieces are blocks of whole rows."""

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        self.encoding = self.assumed["encoding"] = _encoding(path, options.encoding)
        lines = self._first_lines()
        skip = options.skip or 0
        stated = STATED_SEPARATORS.get(inner_suffix(path))
        sep = self.assumed["sep"] = options.sep or choose_separator(lines[skip:], stated, options.quotes)
        self.dialect = Dialect(sep, options.quotes)

        head = list(split_rows(lines[skip:], self.dialect, first_line=skip + 1))
        is_quoted = bool(head) and lines[head[len(head) // 2].line - 1].startswith('"')
        short_header = is_quoted or sep in (WHITESPACE, "\t")
        spare_sep = "|" if sep == "\t" else "\t"
        if options.header is None and sep in (WHITESPACE, "\t") and is_one_column_with_row_names(lines[skip:]):
            options = replace(options, skip=skip)  # The lone name is the header, and no title.
        layout = find_layout(head, options, self.kept, short_header=short_header, spare_sep=spare_sep)
        by_field = list(zip_longest(*(row.cells for row in layout.sample), fillvalue=""))
        cells = {j: by_field[j] for j in layout.numeric if j < len(by_field)}
        given = options.decimal
        convention = find_convention(
            [] if layout.export else chain(*cells.values()), sep="," if layout.export else sep, given=given
        )
        self.adopt(layout, convention)
        self.number_types = {j: kind for j in cells if (kind := _number_type(cells[j], convention))}
        self.measured = {j for j in self.number_types if _MEASUREMENT.search(" ".join(cells[j]))}
        for row in head:
            if row.line < row.last_line <= layout.above and not layout.export:
                self._refuse_swallowed_rows(row.line, lines[row.line - 1 : row.last_line])

    def _opened(self) -> Any:
        """Open the file as UTF-8."""
        stream = open_unpacked(self.path)
        if self.encoding == "utf-8":
            return stream
        return io.BufferedReader(pa.transcoding_input_stream(pa.PythonFile(stream, "r"), self.encoding, "utf-8"))

    def _undecodable(self, error: UnicodeError) -> LinealError:
        return LinealError(f"It is not {self.encoding} text throughout ({error}). Pass encoding=, such as 'cp1252'.")

    def _first_lines(self) -> list[str]:
        """Return enough lines for the first rows, with those to be dropped left empty."""
        lines: list[str] = []
        size = 0
        fewest = (self.options.skip or 0) + _FEWEST_HEAD_ROWS
        is_in_cell = False
        rows = 0
        try:
            with io.TextIOWrapper(open_unpacked(self.path), self.encoding, newline="") as file:
                for number, line in enumerate(file, 1):
                    lines.append("\n" if number in self.dropped else line)
                    size += len(line)
                    is_in_cell ^= lines[-1].count('"') % 2 == 1
                    rows += not is_in_cell
                    if number >= fewest and (rows >= fewest + HEAD_ROWS or size > _HEAD_CHARACTERS):
                        break
        except UnicodeError as error:
            raise self._undecodable(error) from None
        return lines

    def pieces(self) -> Iterator[Block]:
        try:
            with self._opened() as stream:
                for block in blocks_of(stream, self.dialect, self.layout.above, self.dropped):
                    if block.data.max(initial=0) >= 128:
                        block.data.tobytes().decode()  # Even the columns that are not asked for must be text.
                    yield self._without_notes(block) if block.is_last else block
        except UnicodeError as error:
            raise self._undecodable(error) from None

    def _without_notes(self, block: Block) -> Block:
        starts = block.row_starts
        early = starts[block.bounds[starts] <= len(block.data) - TAIL_BYTES]
        tail = block.between(int(early.max(initial=0)), block.n_lines)
        rows = list(split_rows(tail.lines(), self.dialect, first_line=tail.first_line))
        if self.dialect.sep == WHITESPACE:
            rows = [self._as_one_cell(row) for row in rows]
        last_line = block.first_line + block.n_lines - 1
        # After a stray quotation mark the rows are not what they seem, and splitting will say so.
        end = self.end_of_data([] if block.ends_in_cell else rows, last_line)
        return block if end == last_line else block.between(0, end - block.first_line + 1)

    def _as_one_cell(self, row: Row) -> Row:
        """Spaces split a note into many cells."""
        is_whole = len(row.cells) == self.layout.width and not is_marked_note(row)
        if not row.cells or is_whole or looks_like_data(row, self.layout.numeric):
            return row
        return replace(row, cells=[row.text])

    def split(self, piece: Block, fields: Sequence[int], plain: Collection[int] = ()) -> dict[int, Cells]:
        for span in piece.joined_rows():
            if piece.ends_row[span[-1]]:
                self._refuse_swallowed_rows(piece.first_line + span.start, map(piece.line, span))
        numbers = {j: self.number_types[j] for j in plain if j in self.number_types}
        if not self.measured.issuperset(numbers) and piece.has_leading_zeros():
            numbers = {j: kind for j, kind in numbers.items() if j in self.measured}
        found = self._by_arrow(piece, fields, numbers) if numbers else None
        columns, lines = found or self._by_arrow(piece, fields, {}) or self._by_csv(piece, fields)
        cells = {}
        for j, column in zip(fields, columns, strict=True):
            if found and j in numbers:
                cells[j] = Cells(None, lines, self.convention, numbers=column)
            else:
                cells[j] = Cells(strings.trimmed(column), lines, self.convention)
        return cells

    def _refuse_swallowed_rows(self, number: int, lines: Iterator[str] | list[str]) -> None:
        """Two stray quotation marks make one cell of all the rows between them, in a file that is otherwise sound."""
        width = self.layout.width
        lines = iter(lines)
        if number in self.kept or next(lines).count(self.dialect.sep) < width - 1:
            return
        rows = list(split_rows(lines, replace(self.dialect, quotes=False)))
        whole = [row for row in rows if len(row.cells) == width]
        if self.layout.numeric:
            swallowed = any(looks_like_data(row, self.layout.numeric) for row in whole)
        else:
            swallowed = width > 1 and len(whole) == len(rows) and (width > 2 or len(rows) > 1)
        if swallowed:
            raise stray_quotation(
                number,
                f"makes one cell of the next {counted(len(rows), 'line')}, which look like rows (if they are one "
                f"cell, pass keep_lines=[{number}])",
            )

    def _by_arrow(self, block: Block, fields: Sequence[int], numbers: dict[int, Any]) -> tuple[list[Any], Array] | None:
        """Return None unless Arrow finds a row of the right length on just the lines that begin one.

        The fields in `numbers` are read straight as numbers of those types, which saves a third of a large file's time.
        """
        if self.dialect.sep == WHITESPACE or not block.has_regular_quotes or not block.n_lines:
            return None
        wanted = list(map(str, fields))
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(pa.py_buffer(block.data)),
                arrow_csv.ReadOptions(
                    column_names=list(map(str, range(self.layout.width))),
                    block_size=len(block.data) + 1,
                    use_threads=False,
                ),
                arrow_csv.ParseOptions(delimiter=self.dialect.sep, quote_char='"' if block.has_quotes else False),
                arrow_csv.ConvertOptions(
                    include_columns=wanted,
                    column_types={str(j): numbers.get(j, pa.string()) for j in fields},
                    null_values=["", *(MISSING - self.options.real_texts if numbers else ())],
                    strings_can_be_null=not numbers,
                    decimal_point=self.convention.mark,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        starts = np.arange(block.n_lines) if table.num_rows == block.n_lines else block.row_starts
        if table.num_rows != len(starts) or not table.num_rows:
            return None
        columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
        if not all(are_exact(column) for j, column in zip(fields, columns, strict=True) if j in numbers):
            return None
        return columns, block.first_line + starts

    def _by_csv(self, block: Block, fields: Sequence[int]) -> tuple[list[Any], Array]:
        split = split_rows(block.lines(), self.dialect, first_line=block.first_line, strict=True)
        rows = [row for row in split if any(row.cells)]
        for row in rows:
            if len(row.cells) != self.layout.width:
                self._check_length(row)
                row.cells.extend([""] * (self.layout.width - len(row.cells)))
        columns = [pa.array([row.cells[j] or None for row in rows], pa.string()) for j in fields]
        return columns, np.array([row.line for row in rows], np.intp)

    def _check_length(self, row: Row) -> None:
        width = self.layout.width
        if any(row.cells[width:]):
            cause = "A cell may hold the separator"
        elif any(islice(self.layout.headings, len(row.cells), None)) and not self.options.fill:
            cause = "The file may be cut short; fill=True pads short rows"
        else:
            return
        if row.last_line > row.line:
            raise stray_quotation(row.line, f"is not closed until line {row.last_line}")
        raise LinealError(
            f"Line {row.line} has {counted(len(row.cells), 'field')} where the header has {width}. {cause}. Mend that "
            f"line, or pass drop_lines=[{row.line}] to leave it out."
        )


def _number_type(cells: Sequence[str], convention: Convention) -> Any:
    """Return the Arrow type that a field's first cells plainly have, if they have one."""
    if convention.mark == "," and convention.certainty == "presumed":
        return None
    text = " ".join(set(cells) - MISSING).replace(" -", " ").replace("e-", "e").replace("E-", "e").removeprefix("-")
    if not re.fullmatch(rf"[0-9eE {convention.mark}]+", text) or not text.strip():
        return None
    return pa.float64() if re.search("[.,eE]", text) else pa.int64()


def _encoding(path: Path, given: str | None) -> str:
    with open_unpacked(path) as stream:
        start = stream.read(_DETECTION_BYTES)
    found = given or chardet.detect(start, max_bytes=len(start) or 1, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise LinealError("It is neither text nor a kind of data file that lineal reads. Export the data as CSV.")
    try:
        name = codecs.lookup(found).name
    except LookupError:
        raise LinealError(f"The encoding {found!r} is not known. Use one such as 'utf-8' or 'cp1252'.") from None
    if name in ("ascii", "utf-8"):
        return "utf-8-sig" if start.startswith(codecs.BOM_UTF8) else "utf-8"
    return name
