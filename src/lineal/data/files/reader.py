"""The one reader. A whole file, some of its columns and its parts all come through here.

A first pass surveys the columns that are asked for, and checks the rows. Each column's type is then decided from all
its cells, and every part is converted to that type. A load keeps the parts between the two steps; a stream reads them
again.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from lineal.data.convert import joined
from lineal.data.doubts import Doubt
from lineal.data.files.column_types import ColumnType, TypeChoice
from lineal.data.files.conversion import blank, converted
from lineal.data.files.formats import reading, require_loadable
from lineal.data.files.labelled import labelled_type
from lineal.data.files.opening import open_tables
from lineal.data.files.options import Options
from lineal.data.files.passes import Piece, each_piece
from lineal.data.files.paths import FileSet
from lineal.data.files.profile import Profile, profile_of
from lineal.data.files.table import Cells, Part, Suspect, Table
from lineal.data.value_labels import codes_of, labelled_dtype
from lineal.errors import LinealError, no_such_column
from lineal.numerics.runtime.parallel import in_parallel
from lineal.numerics.runtime.progress import with_progress

_THREADED_CELLS = 1_000_000


@dataclass
class _Survey:
    """What one piece showed. `parts` is empty unless they were to be kept."""

    place: tuple[int, int]
    n_rows: int
    suspects: list[Suspect]
    profiles: dict[str, Profile]
    parts: list[Part]


def _profile(table: Table, name: str, part: Part, skim: bool) -> Profile:
    if name not in part.columns:
        return Profile(missing=part.n_rows)
    labels = table.value_labels.get(name, {})
    return profile_of(name, part.columns[name], table.path.name, table.options, labels, skim=skim)


def _survey(names: Sequence[str], profiled: Sequence[str], skim: bool, keep: bool, piece: Piece) -> _Survey:
    survey = _Survey(piece.place, 0, [], {name: Profile() for name in profiled}, [])
    options = piece.table.options
    plain = {name for name in profiled if skim and name not in options.text and not options.missing_texts(name)}
    for part in piece.parts(names, plain):
        for name in profiled:
            survey.profiles[name].add(_profile(piece.table, name, part, skim))
        survey.suspects += part.suspects
        survey.n_rows += part.n_rows
        if keep:
            survey.parts.append(part)
    return survey


@dataclass(frozen=True)
class Conversion:
    """All that it takes to turn any piece into tables. `first_rows` gives the position of each piece's first row."""

    types: Mapping[str, ColumnType]
    first_rows: Mapping[tuple[int, int], int]
    has_row_names: bool

    def column(self, table: Table, name: str, part: Part) -> Any:
        raw = part.columns[name] if name in part.columns else blank(part.n_rows)
        return converted(name, raw, self.types[name], table.options, table.value_labels.get(name, {}))

    def tables(self, piece: Piece) -> Iterator[pd.DataFrame]:
        """Yield the parts that have rows, each indexed as it is in the whole table."""
        start = self.first_rows[piece.place]
        plain = {name for name, kind in self.types.items() if kind.kind in ("whole", "number")}
        for part in piece.parts(list(self.types), plain):
            index: Any = part.row_names if self.has_row_names else pd.RangeIndex(start, start + part.n_rows)
            start += part.n_rows
            if part.n_rows:
                columns = {name: self.column(piece.table, name, part) for name in self.types}
                for name, values in columns.items():
                    # Before pandas 3, text with no value in it could not be told from numbers.
                    if self.types[name].kind == "text" and values.dtype == object and pd.isna(values).all():
                        columns[name] = pd.array(values, dtype="string")
                yield pd.DataFrame(columns, copy=False, index=pd.RangeIndex(part.n_rows)).set_axis(index)


class Reader:
    """Some files that hold one table, and what has been decided about its columns so far."""

    def __init__(self, files: FileSet, options: Options, *, on_cluster: bool = False) -> None:
        self.files = files
        self.options = options
        self.on_cluster = on_cluster
        self.tables = open_tables(files, options)
        self._all_names = list(dict.fromkeys(name for table in self.tables for name in table.names))
        self._unnamed = list(dict.fromkeys(name for table in self.tables for name in table.unnamed))
        self._types: dict[str, ColumnType] = {}
        self._piece_sizes: dict[tuple[int, int], int] | None = None
        if all(table.n_rows is not None for table in self.tables):
            self._set_sizes({(number, 0): table.n_rows or 0 for number, table in enumerate(self.tables)})
        self.require_columns(options.named_columns())

    @property
    def names(self) -> list[str]:
        """The columns, less those that have neither a heading nor a value."""
        self._decide(self._unnamed)
        return [name for name in self._all_names if name not in self._unnamed or self._types[name].kind != "empty"]

    @property
    def n_pieces(self) -> int | None:
        return None if self._piece_sizes is None else len(self._piece_sizes)

    def among(self, names: Iterable[str] | None) -> list[str]:
        """Return those of the names that are columns, in the file's order. None stands for all."""
        wanted = set(self._all_names if names is None else names)
        return [name for name in self._all_names if name in wanted]

    def require_columns(self, names: Iterable[str]) -> None:
        if absent := [name for name in names if name not in self._all_names]:
            raise no_such_column(absent[0], self._all_names, self.files.paths[0].name)

    def conversion(self, names: Sequence[str]) -> Conversion:
        self._decide(names)
        assert self._piece_sizes is not None
        first_rows = {}
        start = 0
        for place, size in self._piece_sizes.items():
            first_rows[place] = start
            start += size
        filled = set(self.names)
        types = {name: self._types[name] for name in names if name in filled}
        return Conversion(types, first_rows, all(table.has_row_names for table in self.tables))

    def load(self, names: Sequence[str]) -> pd.DataFrame:
        """Return the whole of these columns, with what is known of them in `attrs`."""
        kept = self._decide(names, keep=True)
        conversion = self.conversion(names)
        filled = [(table, part) for table, part in kept if part.n_rows]
        n_rows = sum(part.n_rows for _, part in filled)

        def whole_column(name: str) -> Any:
            return joined(name, [conversion.column(table, name, part) for table, part in filled or kept[:1]])

        run = in_parallel if n_rows * len(names) > _THREADED_CELLS else map
        columns = dict(zip(conversion.types, run(whole_column, conversion.types), strict=True))
        frame = pd.DataFrame(columns, index=pd.RangeIndex(n_rows), copy=False)
        row_names = [part.row_names for _, part in filled if part.row_names is not None]
        if conversion.has_row_names and row_names:
            frame.index = row_names[0].append(row_names[1:])
        for table in self.tables:
            table.release()
        frame.attrs = self.attrs(list(columns))
        return frame

    def _decide(self, names: Sequence[str], *, keep: bool = False) -> list[tuple[Table, Part]]:
        """Decide the types of these columns. To `keep` is to return the parts that were read for it."""
        if not keep and self._piece_sizes is not None and all(name in self._types for name in names):
            return []
        undecided = [name for name in dict.fromkeys([*names, *self._unnamed]) if name not in self._types]
        declared = {name for name in undecided if self._has_declared_type(name)}
        profiled = [name for name in undecided if name not in declared]
        kept: list[tuple[Table, Part]] = []
        profiles: dict[str, Profile] = {}
        if keep or profiled or self._piece_sizes is None:
            read = list(dict.fromkeys([*names, *profiled])) if keep else profiled
            profiles, kept = self._surveyed(read, profiled, skim=True, keep=keep)
        if mixed := [name for name, profile in profiles.items() if profile.needs_closer_look]:
            closer, as_typed = self._surveyed(mixed, mixed, skim=False, keep=keep)
            profiles |= closer
            for (_, part), (_, typed) in zip(kept, as_typed, strict=True):
                part.columns |= typed.columns
        for name in undecided:
            self._types[name] = self._with_other_doubts(name, self._type_of(name, profiles.get(name)))
        return kept

    def _has_declared_type(self, name: str) -> bool:
        declared = {table.stored_types.get(name) for table in self.tables}
        return len(declared) == 1 and None not in declared

    def _surveyed(
        self, names: Sequence[str], profiled: Sequence[str], *, skim: bool, keep: bool
    ) -> tuple[dict[str, Profile], list[tuple[Table, Part]]]:
        profiles = {name: Profile() for name in profiled}
        kept: list[tuple[Table, Part]] = []
        sizes: dict[tuple[int, int], int] = {}
        rows_before: defaultdict[int, int] = defaultdict(int)
        suspects: defaultdict[int, list[Suspect]] = defaultdict(list)
        kept_bytes: defaultdict[int, int] = defaultdict(int)
        work = partial(_survey, names, profiled, skim, keep)
        for survey in with_progress(each_piece(self.tables, work, on_cluster=self.on_cluster), None, "Reading"):
            number = survey.place[0]
            table = self.tables[number]
            for name, profile in survey.profiles.items():
                profiles[name].add(profile)
            suspects[number] += [replace(each, row=each.row + rows_before[number]) for each in survey.suspects]
            sizes[survey.place] = survey.n_rows
            rows_before[number] += survey.n_rows
            kept += [(table, part) for part in survey.parts]
            kept_bytes[number] += sum(map(_held_bytes, survey.parts))
            with reading(table.path):
                require_loadable(table.path, kept_bytes[number])
        if self._piece_sizes is None:
            for number, table in enumerate(self.tables):
                with reading(table.path, table.key):
                    table.check_rows(rows_before[number], suspects[number])
            self._set_sizes(sizes)
        return profiles, kept

    def _set_sizes(self, sizes: dict[tuple[int, int], int]) -> None:
        if not any(sizes.values()):
            raise LinealError(
                f"Cannot read '{self.files.written}': it has a header but no rows of data. Check that it was saved "
                "whole."
            )
        self._piece_sizes = sizes

    def _type_of(self, name: str, profile: Profile | None) -> ColumnType:
        if profile is None:
            return ColumnType("stored")
        labelled = [table for table in self.tables if name in table.value_labels]
        if not labelled:
            return TypeChoice(name, profile, self.options, several=len(self.files.paths) > 1).decided()
        labels: dict[Any, str] = {}
        for table in labelled:
            for code, label in table.value_labels[name].items():
                if labels.setdefault(code, label) != label:
                    message = (
                        f"Column '{name}' has the label '{label}' in '{table.path.name}' for a code that is "
                        f"'{labels[code]}' in an earlier file. Read the files one at a time, and recode them alike."
                    )
                    return ColumnType("stored", doubt=Doubt(message=message, about="whole", cells=[]))
        return labelled_type(name, labels, profile, self.options)

    def _with_other_doubts(self, name: str, kind: ColumnType) -> ColumnType:
        """Add a doubt that comes not from the cells but from the files: one that lacks the column, or one saved."""
        lacking = [table for table in self.tables if name not in table.names]
        if lacking and not (kind.kind == "empty" and name in self._unnamed):
            message = (
                f"'{lacking[0].path}' has another schema than the other files: it lacks the column '{name}'. Mend "
                "it, or leave it out."
            )
            return replace(kind, doubt=Doubt(message=message, about="whole", cells=[]))
        saved = next((table.doubts[name] for table in self.tables if name in table.doubts), None)
        return kind if kind.doubt or not isinstance(saved, dict) else replace(kind, doubt=saved)

    def attrs(self, names: Sequence[str]) -> dict[Any, Any]:
        """Return what a DataFrame of these columns carries with it. docs/reading.md describes the entries."""
        first = self.tables[0]
        types = {name: self._types[name] for name in names}
        assumed = dict(first.assumed)
        if len(orders := {kind.dayfirst for kind in types.values()} - {None}) == 1:
            assumed["dayfirst"] = orders.pop()
        labels = {name: label for table in reversed(self.tables) for name, label in table.labels.items()}
        codes = {name: first.codes[name] for name in names if name in first.codes}
        for name, kind in types.items():
            if kind.kind == "labelled" and (found := codes_of(labelled_dtype(kind.categories))):
                codes[name] = found
        remarks = {name: " ".join(filter(None, [kind.warning, kind.note])) for name, kind in types.items()}
        return {
            "file": self.name,
            "call": self._call(),
            "assumed": assumed,
            "notes": self._notes(),
            "labels": labels,
            "codes": codes,
            "matrices": first.matrices,
            "doubts": {name: kind.doubt for name, kind in types.items() if kind.doubt},
            "remarks": {name: remark for name, remark in remarks.items() if remark and not types[name].doubt},
        }

    @property
    def name(self) -> str:
        return self.files.paths[0].name if self.files.is_single else self.files.written

    def warnings(self, names: Sequence[str]) -> list[str]:
        """Return the choices about the files, and about these columns, that the user should check."""
        of_files = [warning for table in self.tables for warning in table.warnings]
        of_columns = [self._types[name].warning for name in names if name in self._types]
        return list(dict.fromkeys(filter(None, of_files + of_columns)))

    def _notes(self) -> list[str]:
        notes = [note for table in self.tables for note in (*table.warnings, *table.notes)]
        for table in self.tables:
            for key, where in (("title", "above"), ("notes", "below")):
                if key in table.assumed:
                    notes.append(f"Left out {where} the table in {table.path.name}: “{table.assumed[key]}”.")
        return list(dict.fromkeys(notes))

    def _call(self) -> str:
        """Return the code that reads these files, for a report to show."""
        given = "".join(f", {name}={value!r}" for name, value in self.options.given().items())
        if self.files.is_single or self.files.root is not None:
            return f"li.read({self.name!r}{given})"
        return f"li.read({[path.name for path in self.files.paths]!r}{given})"


def _held_bytes(part: Part) -> int:
    return sum(
        (each.text or each.numbers or each.lines).nbytes for each in part.columns.values() if isinstance(each, Cells)
    )
