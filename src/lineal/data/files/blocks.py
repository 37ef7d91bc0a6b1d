"""A stream of UTF-8 text in blocks of whole rows, in which every line has its number."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import IO

import numpy as np

from lineal.data.files.splitting import WHITESPACE, Dialect
from lineal.numerics.arrays import Array

BLOCK_BYTES = 8 * 2**20
TAIL_BYTES = 5_000  # The last block has at least this many, so that it holds all the notes under a table.
_LONGEST_ROW_BYTES = 64 * 2**20

_LF = ord("\n")
_CR = ord("\r")
_QUOTE = ord('"')
_QUOTED_CELL = re.compile(rb'"[^"]*+(?:""[^"]*+)*+')


@dataclass(frozen=True)
class Block:
    """Whole lines, the last of which has its line end too."""

    data: bytes
    first_line: int
    dialect: Dialect
    is_last: bool = False

    @cached_property
    def _bytes(self) -> Array:
        return np.frombuffer(self.data, np.uint8)

    @cached_property
    def bounds(self) -> Array:
        """Where each line starts, and where the last one stops."""
        ends = self._bytes == _LF
        if b"\r" in self.data:
            ends |= (self._bytes == _CR) & ~np.append(ends[1:], False)
        return np.concatenate([[0], np.flatnonzero(ends) + 1])

    @property
    def n_lines(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def _quotes(self) -> tuple[Array, bool]:
        """The marks that open and close cells, and whether each stands right at its cell's edge."""
        if not self.dialect.quotes or self.dialect.sep == WHITESPACE or b'"' not in self.data:
            return np.zeros(0, np.intp), True
        marks = np.flatnonzero(self._bytes == _QUOTE)
        is_edge = np.zeros(256, bool)
        is_edge[[ord(self.dialect.sep), _LF, _CR, _QUOTE]] = True  # A doubled mark closes a cell and opens it again.
        # The byte "before" the first is the last, which is a line end.
        if is_edge[self._bytes[marks[0::2] - 1]].all() and is_edge[self._bytes[marks[1::2] + 1]].all():
            return marks, True
        return self._quotes_one_by_one()

    def _quotes_one_by_one(self) -> tuple[Array, bool]:
        """A mark in the middle of a cell, as in 5'11", is ordinary text."""
        data = self.data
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
        marks, is_regular = self._quotes
        return is_regular and len(marks) % 2 == 0

    @cached_property
    def row_starts(self) -> Array:
        """The positions, among the lines, of those that begin a row. An empty line begins none."""
        first_bytes = self._bytes[self.bounds[:-1]]
        follows_row = np.concatenate([[True], self.ends_row])[:-1]
        return np.flatnonzero(follows_row & (first_bytes != _LF) & (first_bytes != _CR))

    def joined_rows(self) -> Iterator[range]:
        """Yield the positions of the lines of each row that takes up several."""
        closings = np.flatnonzero(self.ends_row)
        for start in self.row_starts[~self.ends_row[self.row_starts]].tolist():
            later = closings[closings.searchsorted(start) :]
            yield range(start, int(later[0]) + 1 if len(later) else self.n_lines)

    def line(self, position: int) -> str:
        return self.data[self.bounds[position] : self.bounds[position + 1]].decode()

    def lines(self) -> Iterator[str]:
        return io.StringIO(self.data.decode(), newline="")

    def between(self, start: int, stop: int) -> "Block":
        """Return the lines from one position up to another."""
        data = self.data[self.bounds[start] : self.bounds[stop]]
        return Block(data, self.first_line + start, self.dialect, self.is_last)

    def without_lines(self, numbers: frozenset[int]) -> "Block":
        """Empty some lines, so that the others keep their numbers."""
        positions = [number - self.first_line for number in numbers if 0 <= number - self.first_line < self.n_lines]
        if not positions:
            return self
        lines = self.data.splitlines(keepends=True)
        for position in positions:
            lines[position] = b"\r\n"  # A lone line feed would join a carriage return before it.
        return Block(b"".join(lines), self.first_line, self.dialect, self.is_last)


def blocks_of(stream: IO[bytes], dialect: Dialect, above: int, dropped: frozenset[int]) -> Iterator[Block]:
    """Yield the rows after line `above`. A block stops at a line end that lies outside any quoted cell."""
    open_row = b""
    first_line = 1
    for data, is_last in _whole_lines(stream):
        block = Block(open_row + data, first_line, dialect, is_last).without_lines(dropped)
        if first_line <= above:
            block = block.between(min(above - first_line + 1, block.n_lines), block.n_lines)
        open_row = b""
        if block.n_lines and not block.ends_row[-1] and not is_last and len(block.data) < _LONGEST_ROW_BYTES:
            whole = int(np.flatnonzero(block.ends_row).max(initial=-1)) + 1
            open_row = block.between(whole, block.n_lines).data
            block = block.between(0, whole)
        first_line = block.first_line + block.n_lines
        if block.n_lines or is_last:
            yield block


def _whole_lines(stream: IO[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Yield runs of whole lines, each with whether it is the last."""
    open_line = b""
    chunk = stream.read(BLOCK_BYTES)
    while len(following := stream.read(max(BLOCK_BYTES, TAIL_BYTES))) >= TAIL_BYTES:
        # A carriage return at the very end may have its line feed in the next chunk.
        cut = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        if cut:
            yield b"".join([open_line, memoryview(chunk)[:cut]]), False
            open_line = b""
        open_line += chunk[cut:]
        chunk = following
    data = b"".join([open_line, chunk, following])
    yield (data if data.endswith((b"\n", b"\r")) else data + b"\n"), True
