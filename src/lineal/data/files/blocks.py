"""A stream of UTF-8 text in blocks of whole rows, in which every line has its number."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from lineal.data.files.splitting import WHITESPACE, Dialect, with_doubled_quotes
from lineal.numerics.arrays import Array
from lineal.numerics.runtime.parallel import spans

BLOCK_BYTES = 8 * 2**20
TAIL_BYTES = 5_000  # The last block has at least this many, so that it holds all the notes under a table.
_FIRST_BYTES = 2**20  # Most files are smaller than this, and need no larger buffer.
_LONGEST_ROW_BYTES = 64 * 2**20
_SCAN_BYTES = 2**20  # A scan of this many stays in cache.

_LF = ord("\n")
_CR = ord("\r")
_QUOTE = ord('"')
_BACKSLASH = ord("\\")
_COMMA = ord(",")
_ZERO = ord("0")
_NOTHING = np.zeros(0, np.uint8)
_QUOTED_CELL = re.compile(rb'"[^"]*+(?:""[^"]*+)*+')


@dataclass(frozen=True)
class Block:
    """The bytes of whole lines, the last of which has its line end too."""

    data: Array
    first_line: int
    dialect: Dialect
    is_last: bool = False

    @cached_property
    def _counts(self) -> tuple[int, bool, bool]:
        """The number of line feeds, and whether there is any carriage return and any quotation mark."""
        feeds = 0
        has_returns = False
        has_marks = False
        for span in spans(len(self.data), _SCAN_BYTES):
            data = self.data[span]
            own = int(np.count_nonzero(data == _LF))
            feeds += own
            if np.count_nonzero(data <= _QUOTE) > own:
                has_returns = has_returns or bool((data == _CR).any())
                has_marks = has_marks or bool((data == _QUOTE).any())
        return feeds, has_returns, has_marks

    @cached_property
    def bounds(self) -> Array:
        """Where each line starts, and where the last one stops."""
        ends = self.data == _LF
        if self._counts[1]:
            ends |= (self.data == _CR) & ~np.append(ends[1:], False)
        return np.concatenate([[0], np.flatnonzero(ends) + 1])

    @cached_property
    def n_lines(self) -> int:
        feeds, has_returns, _ = self._counts
        return len(self.bounds) - 1 if has_returns else feeds

    @property
    def has_quotes(self) -> bool:
        return len(self._quotes[0]) > 0

    @property
    def ends_in_cell(self) -> bool:
        return len(self._quotes[0]) % 2 == 1

    def has_leading_zeros(self) -> bool:
        """Tell whether any cell begins with a zero and goes on with a digit or a letter, as 007 and 0x1F do."""
        sep = ord(self.dialect.sep)
        if re.match(rb"0\w", self.data[:2].tobytes()):
            return True
        for span in spans(len(self.data), _SCAN_BYTES):
            data = self.data[span.start : span.stop + 2]
            before = data[:-2]
            after = data[2:]
            # Line ends, spaces and quotation marks all come before the comma in ASCII.
            found = (data[1:-1] == _ZERO) & (after >= _ZERO)
            found &= (before <= _COMMA) if sep == _COMMA else ((before <= _QUOTE) | (before == sep)) & (after != sep)
            if found.any():
                return True
        return False

    @cached_property
    def _quotes(self) -> tuple[Array, bool]:
        """The marks that open and close cells, and whether each stands right at its cell's edge."""
        if not self.dialect.quotes or self.dialect.sep == WHITESPACE or not self._counts[2]:
            return np.zeros(0, np.intp), True
        marks = np.flatnonzero(self.data == _QUOTE)
        is_edge = np.zeros(256, bool)
        is_edge[[ord(self.dialect.sep), _LF, _CR, _QUOTE]] = True  # A doubled mark closes a cell and opens it again.
        # The byte "before" the first is the last, which is a line end.
        if is_edge[self.data[marks[0::2] - 1]].all() and is_edge[self.data[marks[1::2] + 1]].all():
            return marks, True
        return self._quotes_one_by_one()

    def _quotes_one_by_one(self) -> tuple[Array, bool]:
        """A mark in the middle of a cell, as in 5'11", is ordinary text."""
        data = self.data.tobytes()
        edges = self.dialect.sep.encode() + b"\r\n"
        marks: list[int] = []
        is_regular = True
        position = data.find(b'"')
        while position >= 0:
            before = position - 1
            while data[before] == ord(" "):
                before -= 1
            if data[before] in edges and (match := _QUOTED_CELL.match(data, position)):
                is_regular &= before == position - 1
                marks.append(position)
                position = match.end()
                if position < len(data):
                    marks.append(position)
                    is_regular &= data[position + 1] in edges
            position = data.find(b'"', position + 1)
        return np.array(marks, np.intp), is_regular

    @cached_property
    def ends_row(self) -> Array:
        """For each line, whether its end lies outside any quoted cell."""
        outside: Array = self._quotes[0].searchsorted(self.bounds[1:]) % 2 == 0
        return outside

    @property
    def has_regular_quotes(self) -> bool:
        return self._quotes[1] and not self.ends_in_cell

    @cached_property
    def row_starts(self) -> Array:
        """The positions, among the lines, of those that begin a row. An empty line begins none."""
        first_bytes = self.data[self.bounds[:-1]]
        follows_row = np.concatenate([[True], self.ends_row])[:-1]
        return np.flatnonzero(follows_row & (first_bytes != _LF) & (first_bytes != _CR))

    def joined_rows(self) -> Iterator[range]:
        """Yield the positions of the lines of each row that takes up several."""
        if not self.has_quotes:
            return
        closings = np.flatnonzero(self.ends_row)
        for start in self.row_starts[~self.ends_row[self.row_starts]].tolist():
            later = closings[closings.searchsorted(start) :]
            yield range(start, int(later[0]) + 1 if len(later) else self.n_lines)

    def line(self, position: int) -> str:
        return self.data[self.bounds[position] : self.bounds[position + 1]].tobytes().decode()

    def lines(self) -> Iterator[str]:
        return io.StringIO(self.data.tobytes().decode(), newline="")

    def between(self, start: int, stop: int) -> "Block":
        """Return the lines from one position up to another."""
        data = self.data[self.bounds[start] : self.bounds[stop]]
        return Block(data, self.first_line + start, self.dialect, self.is_last)

    def without_lines(self, numbers: frozenset[int]) -> "Block":
        """Empty some lines, so that the others keep their numbers."""
        positions = [number - self.first_line for number in numbers if 0 <= number - self.first_line < self.n_lines]
        if not positions:
            return self
        lines = self.data.tobytes().splitlines(keepends=True)
        for position in positions:
            lines[position] = b"\r\n"  # A lone line feed would join a carriage return before it.
        return Block(np.frombuffer(b"".join(lines), np.uint8), self.first_line, self.dialect, self.is_last)

    def with_doubled_quotes(self) -> "Block":
        """Rewrite the lines that have a backslash before a quotation mark in a cell, as both splitters need."""
        if not self.dialect.quotes or self.dialect.sep == WHITESPACE or not self._counts[2]:
            return self
        if not (self.data[np.flatnonzero(self.data[:-1] == _BACKSLASH) + 1] == _QUOTE).any():
            return self
        text = "".join(with_doubled_quotes(line, self.dialect.sep) for line in self.lines())
        return Block(np.frombuffer(text.encode(), np.uint8), self.first_line, self.dialect, self.is_last)


def blocks_of(stream: io.BufferedIOBase, dialect: Dialect, above: int, dropped: frozenset[int]) -> Iterator[Block]:
    """Yield the rows after line `above`. A block stops at a line end that lies outside any quoted cell."""
    open_row = _NOTHING
    first_line = 1
    for data, is_last in _whole_lines(stream):
        block = Block(np.concatenate([open_row, data]) if len(open_row) else data, first_line, dialect, is_last)
        block = block.without_lines(dropped).with_doubled_quotes()
        if first_line <= above:
            block = block.between(min(above - first_line + 1, block.n_lines), block.n_lines)
        open_row = _NOTHING
        if block.ends_in_cell and not is_last and len(block.data) < _LONGEST_ROW_BYTES:
            whole = int(np.flatnonzero(block.ends_row).max(initial=-1)) + 1
            open_row = block.between(whole, block.n_lines).data
            block = block.between(0, whole)
        first_line = block.first_line + block.n_lines
        if block.n_lines or is_last:
            yield block


def _whole_lines(stream: io.BufferedIOBase) -> Iterator[tuple[Array, bool]]:
    """Yield runs of whole lines, each with whether it is the last. No byte is copied but those that carry over."""
    carried = _NOTHING
    size = min(BLOCK_BYTES, _FIRST_BYTES)
    while True:
        # Arrow's pool reuses its memory, where fresh pages would cost more than the reading.
        data = np.frombuffer(pa.allocate_buffer(len(carried) + size), np.uint8)
        data[: len(carried)] = carried
        filled = len(carried) + stream.readinto(data[len(carried) :].data)
        if filled < len(data):
            data[filled] = _LF
            yield data[: filled if filled and data[filled - 1] in (_LF, _CR) else filled + 1], True
            return
        cut = _last_line_start(data[: max(filled - TAIL_BYTES, 0)])
        carried = data[cut:]
        if cut:
            yield data[:cut], False
        size = BLOCK_BYTES


def _last_line_start(data: Array) -> int:
    for start in (max(len(data) - _SCAN_BYTES // 8, 0), 0):
        end = data[start:].tobytes()
        # A carriage return at the very end may have its line feed still to come.
        if found := end.rfind(b"\n") + 1 or end.rfind(b"\r", 0, -1) + 1:
            return start + found
    return 0
