"""This module cuts a stream of UTF-8 text into blocks of whole rows, in which every line has its number."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lineal.data.files.quotes import CARRIAGE_RETURN, LINE_FEED, NO_QUOTES, QUOTE, CellQuotes, find_cell_quotes
from lineal.data.files.splitting import Dialect, with_doubled_quotes
from lineal.numerics.arrays import Array
from lineal.numerics.runtime.parallel import spans

BLOCK_BYTES = 8 * 2**20
TAIL_BYTES = 5_000  # The last block has at least this many, so that it holds all the notes under a table.
_FIRST_BYTES = 2**20  # Most files are smaller than this, and need no larger buffer.
_LONGEST_ROW_BYTES = 64 * 2**20
_SCAN_BYTES = 2**20  # A scan of this many stays in cache.
_LAST_LINE_BYTES = 2**17  # The last line of a buffer nearly always starts within this many bytes of its end.

_BACKSLASH = ord("\\")
_COMMA = ord(",")
_ZERO = ord("0")
_NO_BYTES = np.zeros(0, np.uint8)


class _ByteSummary(NamedTuple):
    """What one quick scan shows of a block's bytes."""

    n_line_feeds: int
    has_carriage_returns: bool
    has_quotation_marks: bool


@dataclass(frozen=True)
class Block:
    """The bytes of whole lines, the last of which has its line end too.

    A line's number counts from 1 in the file, and its position counts from 0 in the block.
    """

    data: Array
    first_line: int
    dialect: Dialect
    is_last: bool = False

    @cached_property
    def _summary(self) -> _ByteSummary:
        n_line_feeds = 0
        has_returns = False
        has_marks = False
        for span in spans(len(self.data), _SCAN_BYTES):
            data = self.data[span]
            feeds_in_span = int(np.count_nonzero(data == LINE_FEED))
            n_line_feeds += feeds_in_span
            # Few bytes come before the quotation mark in ASCII, so one count often rules out both searches.
            if np.count_nonzero(data <= QUOTE) > feeds_in_span:
                has_returns = has_returns or bool((data == CARRIAGE_RETURN).any())
                has_marks = has_marks or bool((data == QUOTE).any())
        return _ByteSummary(n_line_feeds, has_returns, has_marks)

    @cached_property
    def bounds(self) -> Array:
        """Where each line starts, and where the last one stops."""
        ends = self.data == LINE_FEED
        if self._summary.has_carriage_returns:
            precedes_line_feed = np.append(ends[1:], False)
            ends |= (self.data == CARRIAGE_RETURN) & ~precedes_line_feed
        return np.concatenate([[0], np.flatnonzero(ends) + 1])

    @cached_property
    def n_lines(self) -> int:
        if self._summary.has_carriage_returns:
            return len(self.bounds) - 1
        return self._summary.n_line_feeds

    @property
    def has_quotes(self) -> bool:
        """Whether any cell is quoted."""
        return len(self._quotes.positions) > 0

    @property
    def ends_in_cell(self) -> bool:
        """Whether the last quoted cell is never closed."""
        return len(self._quotes.positions) % 2 == 1

    def has_leading_zeros(self) -> bool:
        """Tell whether any cell begins with a zero and goes on with a digit or a letter, as 007 and 0x1F do."""
        sep = ord(self.dialect.sep)
        if re.match(rb"0\w", self.data[:2].tobytes()):
            return True
        for span in spans(len(self.data), _SCAN_BYTES):
            data = self.data[span.start : span.stop + 2]
            before = data[:-2]
            after = data[2:]
            found = (data[1:-1] == _ZERO) & (after >= _ZERO)
            # Line ends, spaces, the quotation mark and the comma come in that order in ASCII, and before the digits.
            if sep == _COMMA:
                found &= before <= _COMMA
            else:
                found &= (before <= QUOTE) | (before == sep)
                found &= after != sep
            if found.any():
                return True
        return False

    @property
    def _may_have_quoted_cells(self) -> bool:
        return self.dialect.allows_multiline_cells and self._summary.has_quotation_marks

    @cached_property
    def _quotes(self) -> CellQuotes:
        if not self._may_have_quoted_cells:
            return NO_QUOTES
        return find_cell_quotes(self.data, self.dialect.sep)

    @cached_property
    def ends_row(self) -> Array:
        """For each line, whether its end lies outside any quoted cell."""
        marks_before_end = self._quotes.positions.searchsorted(self.bounds[1:])
        outside: Array = marks_before_end % 2 == 0
        return outside

    @property
    def has_regular_quotes(self) -> bool:
        """Whether every quoted cell is closed, and has nothing outside its marks."""
        return self._quotes.are_at_edges and not self.ends_in_cell

    @cached_property
    def row_starts(self) -> Array:
        """The positions, among the lines, of those that begin a row. An empty line begins none."""
        first_bytes = self.data[self.bounds[:-1]]
        follows_row = np.concatenate([[True], self.ends_row])[:-1]
        return np.flatnonzero(follows_row & (first_bytes != LINE_FEED) & (first_bytes != CARRIAGE_RETURN))

    def multiline_rows(self) -> Iterator[range]:
        """Yield the positions of the lines of each row that takes up several."""
        if not self.has_quotes:
            return
        row_ends = np.flatnonzero(self.ends_row)
        multiline_starts = self.row_starts[~self.ends_row[self.row_starts]]
        for start in multiline_starts.tolist():
            later_ends = row_ends[row_ends.searchsorted(start) :]
            stop = int(later_ends[0]) + 1 if len(later_ends) else self.n_lines
            yield range(start, stop)

    def line(self, position: int) -> str:
        return self.data[self.bounds[position] : self.bounds[position + 1]].tobytes().decode()

    def lines(self) -> Iterator[str]:
        return io.StringIO(self.data.tobytes().decode(), newline="")

    def between(self, start: int, stop: int) -> "Block":
        """Return the lines from one position up to another."""
        data = self.data[self.bounds[start] : self.bounds[stop]]
        return Block(data, self.first_line + start, self.dialect, self.is_last)

    def without_lines(self, numbers: frozenset[int]) -> "Block":
        """Return the block with these lines emptied rather than removed, so that the others keep their numbers."""
        positions = [number - self.first_line for number in numbers]
        positions = [position for position in positions if 0 <= position < self.n_lines]
        if not positions:
            return self
        lines = self.data.tobytes().splitlines(keepends=True)
        for position in positions:
            lines[position] = b"\r\n"  # A lone line feed would join a carriage return before it.
        return Block(np.frombuffer(b"".join(lines), np.uint8), self.first_line, self.dialect, self.is_last)

    def with_doubled_quotes(self) -> "Block":
        """Rewrite the lines that have a backslash before a quotation mark in a cell, as Arrow and csv need."""
        if not self._may_have_quoted_cells:
            return self
        backslashes = np.flatnonzero(self.data[:-1] == _BACKSLASH)
        if not (self.data[backslashes + 1] == QUOTE).any():
            return self
        text = "".join(with_doubled_quotes(line, self.dialect.sep) for line in self.lines())
        return Block(np.frombuffer(text.encode(), np.uint8), self.first_line, self.dialect, self.is_last)


def blocks_of(
    stream: io.BufferedIOBase, dialect: Dialect, lines_above: int, dropped: frozenset[int]
) -> Iterator[Block]:
    """Yield the rows that follow the first `lines_above` lines. A block ends outside any quoted cell if it can."""
    unfinished_row = _NO_BYTES
    first_line = 1
    for data, is_last in _whole_lines(stream):
        if len(unfinished_row):
            data = np.concatenate([unfinished_row, data])
        block = Block(data, first_line, dialect, is_last).without_lines(dropped).with_doubled_quotes()
        if first_line <= lines_above:
            n_skipped = min(lines_above - first_line + 1, block.n_lines)
            block = block.between(n_skipped, block.n_lines)
        unfinished_row = _NO_BYTES
        if block.ends_in_cell and not is_last and len(block.data) < _LONGEST_ROW_BYTES:
            n_finished = int(np.flatnonzero(block.ends_row).max(initial=-1)) + 1
            unfinished_row = block.between(n_finished, block.n_lines).data
            block = block.between(0, n_finished)
        first_line = block.first_line + block.n_lines
        if block.n_lines or is_last:
            yield block


def _whole_lines(stream: io.BufferedIOBase) -> Iterator[tuple[Array, bool]]:
    """Yield runs of whole lines, each with whether it is the last. No byte is copied but those that carry over."""
    carried = _NO_BYTES
    size = min(BLOCK_BYTES, _FIRST_BYTES)
    while True:
        # Arrow's pool reuses its memory, where fresh pages would cost more than the reading.
        data = np.frombuffer(pa.allocate_buffer(len(carried) + size), np.uint8)
        data[: len(carried)] = carried
        filled = len(carried) + stream.readinto(data[len(carried) :].data)
        if filled < len(data):
            has_line_end = filled > 0 and data[filled - 1] in (LINE_FEED, CARRIAGE_RETURN)
            if not has_line_end:
                data[filled] = LINE_FEED
                filled += 1
            yield data[:filled], True
            return
        cut = _last_line_start(data[: max(filled - TAIL_BYTES, 0)])
        carried = data[cut:]
        if cut:
            yield data[:cut], False
        size = BLOCK_BYTES


def _last_line_start(data: Array) -> int:
    """Return the position after the last line end, or 0 if there is none."""
    near_end = max(len(data) - _LAST_LINE_BYTES, 0)
    for start in (near_end, 0):
        searched = data[start:].tobytes()
        line_end = searched.rfind(b"\n")
        if line_end < 0:
            # A carriage return at the very end may have its line feed still to come.
            line_end = searched.rfind(b"\r", 0, -1)
        if line_end >= 0:
            return start + line_end + 1
    return 0
