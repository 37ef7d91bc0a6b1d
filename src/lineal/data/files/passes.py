"""One pass over the parts of some tables, on this machine's threads or on a Dask cluster."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from lineal.data.cluster import computed
from lineal.data.files.formats import reading
from lineal.data.files.stamps import require_unchanged
from lineal.data.files.table import Part, Table
from lineal.numerics.runtime.parallel import in_parallel

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Piece:
    """A piece of a table. `place` is the table's position among the tables, and the piece's own within the table."""

    table: Table
    content: Any
    place: tuple[int, int]

    def parts(self, names: Sequence[str], plain: Collection[str]) -> Iterator[Part]:
        """Yield the piece's rows, with those of the named columns that the table has."""
        own = set(self.table.names)
        parts = self.table.parts(self.content, [name for name in names if name in own], plain)
        while True:
            with reading(self.table.path, self.table.key):
                part = next(parts, None)
            if part is None:
                break
            yield part
        require_unchanged(self.table.path, self.table.stamp)


def pieces_of(number: int, table: Table) -> Iterator[Piece]:
    require_unchanged(table.path, table.stamp)
    contents = enumerate(table.pieces())
    while True:
        with reading(table.path, table.key):
            found = next(contents, None)
        if found is None:
            return
        yield Piece(table, found[1], (number, found[0]))


def _on_worker(work: Callable[[Piece], Outcome], job: tuple[int, Table]) -> tuple[list[Outcome], Table]:
    """A table learns of its notes and its last row as it is read, so it comes back with the outcomes."""
    number, table = job
    outcomes = [work(piece) for piece in pieces_of(number, table)]
    table.release()
    return outcomes, table


def each_piece(tables: list[Table], work: Callable[[Piece], Outcome], *, on_cluster: bool) -> Iterator[Outcome]:
    """Yield the work's outcome on each piece, in order. On a cluster, the work must hold only what it needs."""
    if on_cluster:
        results = computed(partial(_on_worker, work), list(enumerate(tables)))
        for number, (outcomes, table) in enumerate(results):
            tables[number] = table
            yield from outcomes
        return

    def run(piece: Piece) -> Outcome:
        outcome = work(piece)
        if len(tables) > 1:
            piece.table.release()
        return outcome

    yield from in_parallel(run, (piece for job in enumerate(tables) for piece in pieces_of(*job)))
