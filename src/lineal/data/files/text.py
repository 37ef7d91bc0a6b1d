"""This module reads delimited text. Arrow splits the regular blocks; csv takes the rest and names what is wrong."""

import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from lineal.data.files import strings
from lineal.data.files.blocks import TAIL_BYTES, Block, blocks_of
from lineal.data.files.cell_table import CellTable
from lineal.data.files.compression import inner_suffix, open_unpacked
from lineal.data.files.encoding import encoding_of
from lineal.data.files.footnotes import is_marked_note
from lineal.data.files.layout import Layout, find_layout
from lineal.data.files.options import Options
from lineal.data.files.rows import HEAD_ROWS, Row, looks_like_data
from lineal.data.files.separators import SEPARATORS_BY_SUFFIX, choose_separator, is_one_column_with_row_names
from lineal.data.files.spellings import MISSING, Convention, find_convention
from lineal.data.files.splitting import WHITESPACE, Dialect, split_rows, stray_quotation
from lineal.data.files.table import Cells
from lineal.data.files.values import are_exact
from lineal.errors import LinealError, counted
from lineal.numerics.arrays import Array

_HEAD_CHARACTERS = 1_000_000
_FEWEST_HEAD_ROWS = 10
_MEASUREMENT = re.compile(r"[.,]\d{4}|-\d+[.,]\d")  # No code looks like this, so a leading zero there means nothing.


class _Columns(NamedTuple):
    """Some fields of a block as Arrow arrays, with the line on which each row starts."""

    arrays: list[pa.Array]
    lines: Array


class TextTable(CellTable):
    """A file of delimited text. Its pieces are blocks of whole rows.

    Attributes:
        number_types: The Arrow type of each field whose first cells are plain numbers.
        measured: Those of these fields that hold measurements, and so cannot be codes with leading zeros.
    """

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        self.encoding = encoding_of(path, options.encoding)
        lines = self._first_lines()
        skip = options.skip or 0
        by_suffix = SEPARATORS_BY_SUFFIX.get(inner_suffix(path))
        sep = options.sep or choose_separator(lines[skip:], by_suffix, options.quotes)
        self.dialect = Dialect(sep, options.quotes)
        self.assumed |= {"encoding": self.encoding, "sep": sep}

        head = list(split_rows(lines[skip:], self.dialect, first_line=skip + 1))
        layout = self._find_layout(head, lines)
        numeric_cells = _numeric_cells(layout)
        if layout.export:  # Survey tools write decimal points, whatever the separator and the respondents' answers.
            convention = find_convention([], sep=",", given=options.decimal)
        else:
            convention = find_convention(chain(*numeric_cells.values()), sep=sep, given=options.decimal)
        self.set_layout(layout, convention)

        self.number_types: dict[int, pa.DataType] = {}
        for j, cells in numeric_cells.items():
            if number_type := _number_type(cells, convention):
                self.number_types[j] = number_type
        self.measured = {j for j in self.number_types if _MEASUREMENT.search(" ".join(numeric_cells[j]))}
        if not layout.export:
            self._refuse_rows_swallowed_by_header(head, lines)

    def _find_layout(self, head: list[Row], lines: list[str]) -> Layout:
        """Find the layout, with allowance for the habits of R's write.table."""
        options = self.options
        skip = options.skip or 0
        is_spaced = self.dialect.sep in (WHITESPACE, "\t")
        if options.header is None and is_spaced and is_one_column_with_row_names(lines[skip:]):
            options = replace(options, skip=skip)  # The lone name is the header, and no title.
        may_have_row_names = is_spaced or _begins_with_quoted_cells(head, lines)
        spare_sep = "|" if self.dialect.sep == "\t" else "\t"
        return find_layout(head, options, self.kept, short_header=may_have_row_names, spare_sep=spare_sep)

    def _refuse_rows_swallowed_by_header(self, head: list[Row], lines: list[str]) -> None:
        """Check the titles and the header that take up several lines, since no block will hold them."""
        for row in head:
            is_multiline = row.last_line > row.line
            if is_multiline and row.last_line <= self.layout.lines_above_data:
                self._refuse_swallowed_rows(row.line, lines[row.line - 1 : row.last_line])

    def _open_as_utf8(self) -> Any:
        """Open a stream of the file's text, as bytes in UTF-8."""
        stream = open_unpacked(self.path)
        if self.encoding == "utf-8":
            return stream
        return io.BufferedReader(pa.transcoding_input_stream(pa.PythonFile(stream, "r"), self.encoding, "utf-8"))

    def _undecodable(self, error: UnicodeError) -> LinealError:
        return LinealError(f"It is not {self.encoding} text throughout ({error}). Pass encoding=, such as 'cp1252'.")

    def _first_lines(self) -> list[str]:
        """Return enough lines for the first rows, with those to be dropped left empty."""
        lines: list[str] = []
        fewest_lines = (self.options.skip or 0) + _FEWEST_HEAD_ROWS
        n_characters = 0
        n_quotation_marks = 0
        n_rows = 0
        try:
            with io.TextIOWrapper(open_unpacked(self.path), self.encoding, newline="") as file:
                for number, line in enumerate(file, start=1):
                    n_characters += len(line)
                    if number in self.dropped:
                        line = "\n"
                    lines.append(line)
                    n_quotation_marks += line.count('"')
                    if n_quotation_marks % 2 == 0:  # The line ends outside any quoted cell.
                        n_rows += 1
                    has_enough = n_rows >= fewest_lines + HEAD_ROWS or n_characters > _HEAD_CHARACTERS
                    if has_enough and number >= fewest_lines:
                        break
        except UnicodeError as error:
            raise self._undecodable(error) from None
        return lines

    def pieces(self) -> Iterator[Block]:
        try:
            with self._open_as_utf8() as stream:
                for block in blocks_of(stream, self.dialect, self.layout.lines_above_data, self.dropped):
                    if block.data.max(initial=0) >= strings.FIRST_NON_ASCII:
                        block.data.tobytes().decode()  # Even the columns that are not asked for must be text.
                    yield self._without_notes(block) if block.is_last else block
        except UnicodeError as error:
            raise self._undecodable(error) from None

    def _without_notes(self, block: Block) -> Block:
        """Return the file's last block without any notes under the table."""
        starts = block.row_starts
        starts_before_tail = starts[block.bounds[starts] <= len(block.data) - TAIL_BYTES]
        tail = block.between(int(starts_before_tail.max(initial=0)), block.n_lines)
        rows = list(split_rows(tail.lines(), self.dialect, first_line=tail.first_line))
        if block.ends_in_cell:  # After a stray quotation mark the rows are not what they seem, as splitting will say.
            rows = []
        if self.dialect.sep == WHITESPACE:
            rows = [self._rejoined_if_note(row) for row in rows]
        last_line = block.first_line + block.n_lines - 1
        end = self.end_of_data(rows, last_line)
        if end == last_line:
            return block
        return block.between(0, end - block.first_line + 1)

    def _rejoined_if_note(self, row: Row) -> Row:
        """Return a row as one cell if it may be a note that was split at its spaces, and otherwise as it is."""
        fits_table = len(row.cells) == self.layout.width and not is_marked_note(row)
        if not row.cells or fits_table or looks_like_data(row, self.layout.numeric):
            return row
        return replace(row, cells=[row.text])

    def split(self, piece: Block, fields: Sequence[int], plain: Collection[int] = ()) -> dict[int, Cells]:
        for span in piece.multiline_rows():
            is_closed = piece.ends_row[span[-1]]
            if is_closed:
                self._refuse_swallowed_rows(piece.first_line + span.start, map(piece.line, span))

        number_types = self._safe_number_types(piece, plain)
        columns = self._by_arrow(piece, fields, number_types) if number_types else None
        if columns is None:
            number_types = {}
            columns = self._by_arrow(piece, fields, number_types) or self._by_csv(piece, fields)
        cells = {}
        for j, array in zip(fields, columns.arrays, strict=True):
            if j in number_types:
                cells[j] = Cells(None, columns.lines, self.convention, numbers=array)
            else:
                cells[j] = Cells(strings.trimmed(array), columns.lines, self.convention)
        return cells

    def _safe_number_types(self, block: Block, plain: Collection[int]) -> dict[int, pa.DataType]:
        """Return the types of the `plain` fields that can be read straight as numbers without losing leading zeros."""
        number_types = {j: self.number_types[j] for j in plain if j in self.number_types}
        if self.measured.issuperset(number_types) or not block.has_leading_zeros():
            return number_types
        return {j: number_type for j, number_type in number_types.items() if j in self.measured}

    def _refuse_swallowed_rows(self, number: int, lines: Iterable[str]) -> None:
        """Refuse the lines of one row, which starts on line `number`, if they look like rows of their own.

        Two stray quotation marks make one cell of all the rows between them, in a file that is otherwise sound.
        """
        if number in self.kept:
            return
        remaining = iter(lines)
        first_line = next(remaining)
        if first_line.count(self.dialect.sep) < self.layout.width - 1:
            return
        rows = list(split_rows(remaining, replace(self.dialect, quotes=False)))
        if self._look_like_rows(rows):
            raise stray_quotation(
                number,
                f"makes one cell of the next {counted(len(rows), 'line')}, which look like rows (if they are one "
                f"cell, pass keep_lines=[{number}])",
            )

    def _look_like_rows(self, rows: list[Row]) -> bool:
        """Tell whether the lines inside a quoted cell, once split, look like rows of the table."""
        width = self.layout.width
        fitting = [row for row in rows if len(row.cells) == width]
        if self.layout.numeric:
            return any(looks_like_data(row, self.layout.numeric) for row in fitting)
        if width == 1 or len(fitting) < len(rows):
            return False
        return width > 2 or len(rows) > 1  # A single line with a single separator could be chance.

    def _by_arrow(
        self, block: Block, fields: Sequence[int], number_types: Mapping[int, pa.DataType]
    ) -> _Columns | None:
        """Split a block with Arrow. Return None unless each line that begins a row gives one of the right length.

        The fields in `number_types` are read straight as numbers, which saves a third of a large file's time.
        """
        if self.dialect.sep == WHITESPACE or not block.has_regular_quotes or not block.n_lines:
            return None
        try:
            table = self._arrow_table(block, fields, number_types)
        except pa.ArrowInvalid:
            return None
        starts = np.arange(block.n_lines) if table.num_rows == block.n_lines else block.row_starts
        if table.num_rows != len(starts) or not table.num_rows:
            return None
        arrays = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
        for j, array in zip(fields, arrays, strict=True):
            if j in number_types and not are_exact(array):
                return None
        return _Columns(arrays, block.first_line + starts)

    def _arrow_table(self, block: Block, fields: Sequence[int], number_types: Mapping[int, pa.DataType]) -> pa.Table:
        null_values = [""]
        if number_types:
            null_values += MISSING - self.options.real_texts
        return arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(block.data)),
            arrow_csv.ReadOptions(
                column_names=[str(j) for j in range(self.layout.width)],
                block_size=len(block.data) + 1,
                use_threads=False,
            ),
            arrow_csv.ParseOptions(delimiter=self.dialect.sep, quote_char='"' if block.has_quotes else False),
            arrow_csv.ConvertOptions(
                include_columns=[str(j) for j in fields],
                column_types={str(j): number_types.get(j, pa.string()) for j in fields},
                null_values=null_values,
                strings_can_be_null=not number_types,  # Text keeps marks such as NA, which may be real values.
                decimal_point=self.convention.mark,
                check_utf8=False,
            ),
        )

    def _by_csv(self, block: Block, fields: Sequence[int]) -> _Columns:
        """Split a block with Python's csv, and refuse the first row that is malformed."""
        all_rows = split_rows(block.lines(), self.dialect, first_line=block.first_line, strict=True)
        rows = [row for row in all_rows if any(row.cells)]
        for row in rows:
            if len(row.cells) != self.layout.width:
                self._check_length(row)
                row.cells.extend([""] * (self.layout.width - len(row.cells)))
        arrays = [pa.array([row.cells[j] or None for row in rows], pa.string()) for j in fields]
        return _Columns(arrays, np.array([row.line for row in rows], np.intp))

    def _check_length(self, row: Row) -> None:
        """Refuse a row of the wrong length, unless it only has extra blanks or lacks fields that may be left out."""
        width = self.layout.width
        lacks_named_field = any(self.layout.headings[len(row.cells) :])
        if any(row.cells[width:]):
            cause = "A cell may hold the separator"
        elif lacks_named_field and not self.options.fill:
            cause = "The file may be cut short; fill=True pads short rows"
        else:
            return
        if row.last_line > row.line:
            raise stray_quotation(row.line, f"is not closed until line {row.last_line}")
        raise LinealError(
            f"Line {row.line} has {counted(len(row.cells), 'field')} where the header has {width}. {cause}. Mend that "
            f"line, or pass drop_lines=[{row.line}] to leave it out."
        )


def _begins_with_quoted_cells(head: list[Row], lines: list[str]) -> bool:
    """Tell whether the rows begin with a quotation mark, to judge by the middle one."""
    if not head:
        return False
    middle = head[len(head) // 2]
    return lines[middle.line - 1].startswith('"')


def _numeric_cells(layout: Layout) -> dict[int, Sequence[str]]:
    """Return the first rows' cells in each field of numbers."""
    by_field = list(zip_longest(*(row.cells for row in layout.sample), fillvalue=""))
    return {j: by_field[j] for j in layout.numeric if j < len(by_field)}


def _number_type(cells: Sequence[str], convention: Convention) -> pa.DataType | None:
    """Return the Arrow type that a field's first cells plainly have, if they have one."""
    if convention.is_presumed_comma:
        return None
    joined = " ".join(set(cells) - MISSING)
    # A minus may begin a number or its exponent. Anywhere else it shows a date or a range.
    unsigned = joined.removeprefix("-").replace(" -", " ").replace("e-", "e").replace("E-", "e")
    if not re.fullmatch(rf"[0-9eE {convention.mark}]+", unsigned) or not unsigned.strip():
        return None
    return pa.float64() if re.search("[.,eE]", unsigned) else pa.int64()
