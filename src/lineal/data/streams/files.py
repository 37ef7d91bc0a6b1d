"""Files as a source of parts, in constant memory."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from lineal.data.files.passes import Piece, each_piece, pieces_of
from lineal.data.files.reader import Conversion, Reader
from lineal.data.frame import Frame
from lineal.data.streams.exemplars import stacked
from lineal.data.streams.parts import Parts
from lineal.data.streams.source import HEAD_ROWS, Columns, Outcome, Source
from lineal.errors import LinealError, warn
from lineal.numerics.runtime.progress import with_progress


def _outcomes(
    work: Callable[[Frame], Outcome], conversion: Conversion, attrs: Mapping[str, Any], piece: Piece
) -> Iterator[Outcome]:
    for table in conversion.tables(piece):
        try:
            yield work(Frame(table, attrs, shared=False, is_part=True))
        except LinealError as error:
            raise LinealError(f"In '{piece.table.path}': {error}") from None


def _listed(outcomes: Callable[[Piece], Iterator[Outcome]], piece: Piece) -> list[Outcome]:
    return list(outcomes(piece))


class Files(Source):
    """The result of `read` with `stream=True`. `chosen` limits it to some of the files' columns."""

    def __init__(self, reader: Reader, chosen: Sequence[str] | None = None) -> None:
        self.reader = reader
        self.chosen = chosen
        self._warned: set[str] = set()

    def __repr__(self) -> str:
        return f"A stream from {self.reader.name}: pass it as the data of a model or of describe."

    @property
    def names(self) -> list[str]:
        return self.reader.names if self.chosen is None else list(self.chosen)

    def _on_piece(self, work: Callable[[Frame], Outcome], columns: Columns) -> Callable[[Piece], Iterator[Outcome]]:
        names = self.reader.among(columns)
        if self.chosen is not None:
            names = [name for name in self.chosen if name in names]
        conversion = self.reader.conversion(names)
        attrs = self.reader.attrs(list(conversion.types))
        return partial(_outcomes, work, conversion, attrs)

    def _in_order(self, outcomes: Callable[[Piece], Iterator[Outcome]]) -> Iterator[Outcome]:
        for number, table in enumerate(self.reader.tables):
            for piece in pieces_of(number, table):
                yield from outcomes(piece)
            table.release()

    def head(self, columns: Columns) -> Frame:
        """The rows are the same however the data is divided into files and parts."""
        parts = []
        for part in self._in_order(self._on_piece(_first_rows, columns)):
            parts.append(part)
            if sum(each.n_rows for each in parts) >= HEAD_ROWS:
                break
        first = parts[0].with_table(stacked([part.table for part in parts]).head(HEAD_ROWS))
        for warning in self.reader.warnings([name for name in first.names if not first.doubt(name)]):
            if warning not in self._warned:
                self._warned.add(warning)
                warn(warning)
        return first

    def each(self, work: Callable[[Frame], Outcome], columns: Columns) -> Iterator[Outcome]:
        on_piece = partial(_listed, self._on_piece(work, columns))
        lists = each_piece(self.reader.tables, on_piece, on_cluster=self.reader.on_cluster)
        for outcomes in with_progress(lists, self.reader.n_pieces, "Parts"):
            yield from outcomes

    def lazily(self, work: Callable[[Frame], pd.DataFrame], columns: Columns) -> Parts:
        return Parts(partial(self._in_order, self._on_piece(work, columns)))


def _first_rows(frame: Frame) -> Frame:
    return frame.with_table(frame.table.head(HEAD_ROWS))
