"""This module streams files part by part, in constant memory."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from lineal.data.files.conversion import Conversion
from lineal.data.files.passes import Piece, each_piece, pieces_of
from lineal.data.files.reader import Reader
from lineal.data.frame import Frame
from lineal.data.streams.exemplars import stacked
from lineal.data.streams.parts import Parts
from lineal.data.streams.source import HEAD_ROWS, Columns, Outcome, Source
from lineal.errors import LinealError, warn
from lineal.numerics.runtime.progress import with_progress


def _outcomes(
    work: Callable[[Frame], Outcome], conversion: Conversion, attrs: Mapping[Hashable, Any], piece: Piece
) -> Iterator[Outcome]:
    """Yield the work's outcome on each part of a piece. An error names the piece's file."""
    for table in conversion.tables(piece):
        try:
            yield work(Frame(table, attrs, shared=False, is_part=True))
        except LinealError as error:
            raise LinealError(f"In '{piece.table.path}': {error}") from None


def _all_outcomes(on_piece: Callable[[Piece], Iterator[Outcome]], piece: Piece) -> list[Outcome]:
    """Return a piece's outcomes as a list, so that the work is done by the thread or the worker that calls this."""
    return list(on_piece(piece))


class Files(Source):
    """A stream of files, as `read` gives with `stream=True`. `chosen` limits it to some of the files' columns."""

    def __init__(self, reader: Reader, chosen: Sequence[str] | None = None) -> None:
        self.reader = reader
        self.chosen = chosen
        self._warned: set[str] = set()

    def __repr__(self) -> str:
        return f"A stream from {self.reader.files.name}: pass it as the data of a model or of describe."

    @property
    def names(self) -> list[str]:
        return self.reader.names if self.chosen is None else list(self.chosen)

    def _on_piece(self, work: Callable[[Frame], Outcome], columns: Columns) -> Callable[[Piece], Iterator[Outcome]]:
        """Return a function that reads these columns of a piece, and yields the work's outcome on each of its parts."""
        names = self.reader.among(columns)
        if self.chosen is not None:
            names = [name for name in self.chosen if name in names]
        conversion = self.reader.conversion(names)
        attrs = self.reader.attrs(list(conversion.types))
        return partial(_outcomes, work, conversion, attrs)

    def _in_order(self, on_piece: Callable[[Piece], Iterator[Outcome]]) -> Iterator[Outcome]:
        """Yield the outcomes of one piece after another, reading no further than they are asked for."""
        for number, table in enumerate(self.reader.tables):
            for piece in pieces_of(number, table):
                yield from on_piece(piece)
            table.release()

    def head(self, columns: Columns) -> Frame:
        """Return the first rows, which are the same however the data is divided into files and parts."""
        parts = []
        n_rows = 0
        for part in self._in_order(self._on_piece(_first_rows, columns)):
            parts.append(part)
            n_rows += part.n_rows
            if n_rows >= HEAD_ROWS:
                break
        table = stacked([part.table for part in parts])
        head = parts[0].with_table(table.head(HEAD_ROWS))
        self._warn_once([name for name in head.names if not head.doubt(name)])
        return head

    def _warn_once(self, names: Sequence[str]) -> None:
        """Issue those warnings about the files and about these columns that have not been issued yet."""
        for warning in self.reader.warnings(names):
            if warning not in self._warned:
                self._warned.add(warning)
                warn(warning)

    def each(self, work: Callable[[Frame], Outcome], columns: Columns) -> Iterator[Outcome]:
        on_piece = partial(_all_outcomes, self._on_piece(work, columns))
        outcomes_by_piece = each_piece(self.reader.tables, on_piece, on_cluster=self.reader.on_cluster)
        for outcomes in with_progress(outcomes_by_piece, self.reader.n_pieces, "Parts"):
            yield from outcomes

    def lazily(self, work: Callable[[Frame], pd.DataFrame], columns: Columns) -> Parts:
        return Parts(partial(self._in_order, self._on_piece(work, columns)))


def _first_rows(frame: Frame) -> Frame:
    return frame.with_table(frame.table.head(HEAD_ROWS))
