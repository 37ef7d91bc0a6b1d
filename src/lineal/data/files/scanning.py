"""This module makes the reader's first pass, which profiles columns, counts rows and notes the suspect ones."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from lineal.data.files.compression import require_loadable
from lineal.data.files.passes import Piece, Place, each_piece
from lineal.data.files.profile import Profile
from lineal.data.files.profiling import profile_of
from lineal.data.files.read_errors import errors_naming
from lineal.data.files.table import Cells, Part, Suspect, Table
from lineal.numerics.runtime.progress import with_progress


@dataclass(frozen=True)
class ScanRequest:
    """What a pass is to do.

    Attributes:
        names: The columns to read.
        profiled: Those of them to profile.
        skim: Whether to look no further at a part of a column once it is seen to be plain numbers.
        keep: Whether to keep the parts that are read.
    """

    names: Sequence[str]
    profiled: Sequence[str]
    skim: bool
    keep: bool


class KeptPart(NamedTuple):
    """A part that was kept from a pass, with the table that it came from."""

    table: Table
    part: Part


@dataclass
class Scan:
    """What a pass over all the tables showed.

    Attributes:
        profiles: The profile of each column that was to be profiled.
        kept: The parts in order, if they were to be kept.
        piece_sizes: The number of rows in each piece, in order.
        table_sizes: The number of rows in each table, by the table's position.
        suspects: The suspect rows of each table, by the table's position. They count from that table's first row.
    """

    profiles: dict[str, Profile] = field(default_factory=dict)
    kept: list[KeptPart] = field(default_factory=list)
    piece_sizes: dict[Place, int] = field(default_factory=dict)
    table_sizes: Counter[int] = field(default_factory=Counter)
    suspects: defaultdict[int, list[Suspect]] = field(default_factory=lambda: defaultdict(list))


@dataclass
class _PieceScan:
    """What one piece showed. `parts` is empty unless they were to be kept."""

    place: Place
    profiles: dict[str, Profile]
    n_rows: int = 0
    suspects: list[Suspect] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)


def scan_tables(tables: list[Table], request: ScanRequest, *, on_cluster: bool) -> Scan:
    """Scan every piece of the tables, and add up the results."""
    scan = Scan(profiles={name: Profile() for name in request.profiled})
    kept_bytes: Counter[int] = Counter()
    pieces = each_piece(tables, partial(_scan_piece, request), on_cluster=on_cluster)
    for piece in with_progress(pieces, None, "Reading"):
        number = piece.place.table
        table = tables[number]
        for name, profile in piece.profiles.items():
            scan.profiles[name].add(profile)
        rows_before = scan.table_sizes[number]
        scan.suspects[number] += [replace(suspect, row=rows_before + suspect.row) for suspect in piece.suspects]
        scan.piece_sizes[piece.place] = piece.n_rows
        scan.table_sizes[number] += piece.n_rows
        scan.kept += [KeptPart(table, part) for part in piece.parts]

        kept_bytes[number] += sum(map(_held_bytes, piece.parts))
        with errors_naming(table.path):
            require_loadable(table.path, kept_bytes[number])
    return scan


def _scan_piece(request: ScanRequest, piece: Piece) -> _PieceScan:
    scan = _PieceScan(piece.place, {name: Profile() for name in request.profiled})
    options = piece.table.options
    plain: set[str] = set()
    if request.skim:
        # The options text= and na= speak of cells as they were typed, so such columns need their text.
        plain = {name for name in request.profiled if name not in options.text and not options.missing_texts(name)}
    for part in piece.parts(request.names, plain):
        for name in request.profiled:
            scan.profiles[name].add(_profile_in_part(piece.table, name, part, skim=request.skim))
        scan.suspects += part.suspects
        scan.n_rows += part.n_rows
        if request.keep:
            scan.parts.append(part)
    return scan


def _profile_in_part(table: Table, name: str, part: Part, *, skim: bool) -> Profile:
    if name not in part.columns:
        return Profile(missing=part.n_rows)
    labels = table.value_labels.get(name, {})
    return profile_of(name, part.columns[name], table.path.name, table.options, labels, skim=skim)


def _held_bytes(part: Part) -> int:
    """Return the memory that a part's cells take up. Formats that declare their types are measured as they open."""
    if not part.n_rows:
        return 0
    return sum(column.content.nbytes for column in part.columns.values() if isinstance(column, Cells))
