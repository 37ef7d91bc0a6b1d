"""This module makes one pass over the pieces of some tables, on this machine's threads or on a Dask cluster."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

from lineal.data.cluster import map_on_cluster
from lineal.data.files.read_errors import errors_naming
from lineal.data.files.stamps import require_unchanged
from lineal.data.files.table import Part, Table
from lineal.numerics.runtime.parallel import in_parallel

Outcome = TypeVar("Outcome")
Item = TypeVar("Item")


class Place(NamedTuple):
    """Where a piece lies: its table's position among the tables, and its own position within that table."""

    table: int
    piece: int


@dataclass(frozen=True)
class Piece:
    """A piece of a table. `content` is what the table's `pieces` gave for it."""

    table: Table
    content: Any
    place: Place

    def parts(self, names: Sequence[str], plain: Collection[str]) -> Iterator[Part]:
        """Yield the piece's rows, with those of the named columns that the table has."""
        own = set(self.table.names)
        parts = self.table.parts(self.content, [name for name in names if name in own], plain)
        yield from _with_errors_named(parts, self.table)
        require_unchanged(self.table.path, self.table.stamp)


def pieces_of(number: int, table: Table) -> Iterator[Piece]:
    """Yield the pieces of a table, whose position among the tables is `number`."""
    require_unchanged(table.path, table.stamp)
    for position, content in enumerate(_with_errors_named(table.pieces(), table)):
        yield Piece(table, content, Place(number, position))


def _with_errors_named(items: Iterator[Item], table: Table) -> Iterator[Item]:
    """Yield the items, and name the table's file in any error that comes of getting one."""
    while True:
        with errors_naming(table.path, table.key):
            try:
                item = next(items)
            except StopIteration:
                return
        yield item


def _all_pieces(tables: Sequence[Table]) -> Iterator[Piece]:
    for number, table in enumerate(tables):
        yield from pieces_of(number, table)


def _on_worker(work: Callable[[Piece], Outcome], numbered_table: tuple[int, Table]) -> tuple[list[Outcome], Table]:
    """Return the outcomes on a table's pieces, and the table, which learns its notes and last rows as it is read."""
    number, table = numbered_table
    outcomes = [work(piece) for piece in pieces_of(number, table)]
    table.release()
    return outcomes, table


def each_piece(tables: list[Table], work: Callable[[Piece], Outcome], *, on_cluster: bool) -> Iterator[Outcome]:
    """Yield the work's outcome on each piece, in order. On a cluster, the work must hold only what it needs."""
    if on_cluster:
        results = map_on_cluster(partial(_on_worker, work), list(enumerate(tables)))
        for number, (outcomes, table) in enumerate(results):
            tables[number] = table
            yield from outcomes
        return

    def run(piece: Piece) -> Outcome:
        outcome = work(piece)
        if len(tables) > 1:
            piece.table.release()
        return outcome

    yield from in_parallel(run, _all_pieces(tables))
