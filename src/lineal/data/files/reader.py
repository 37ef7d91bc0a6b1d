"""This module holds the one reader. A whole file, some of its columns and its parts all come through here.

A first pass scans the columns that are asked for, and checks the rows. Each column's type is then decided from all
its cells, and every part is converted to that type. A load keeps the parts between the two steps; a stream reads them
again.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from lineal.data.concatenation import ColumnArray, concatenated
from lineal.data.doubts import Doubt
from lineal.data.files.attrs import table_attrs
from lineal.data.files.column_types import ColumnType
from lineal.data.files.conversion import Conversion
from lineal.data.files.labelled import type_from_labels
from lineal.data.files.opening import open_tables
from lineal.data.files.options import Options
from lineal.data.files.passes import Place
from lineal.data.files.paths import FileSet
from lineal.data.files.profile import Profile
from lineal.data.files.read_errors import errors_naming
from lineal.data.files.scanning import KeptPart, Scan, ScanRequest, scan_tables
from lineal.data.files.type_choice import TypeChoice
from lineal.errors import LinealError, no_such_column
from lineal.numerics.runtime.parallel import in_parallel

_THREADED_CELLS = 1_000_000  # The columns of a larger table are converted on several threads.


class Reader:
    """Some files that hold one table, and what has been decided about its columns so far."""

    def __init__(self, files: FileSet, options: Options, *, on_cluster: bool = False) -> None:
        self.files = files
        self.options = options
        self.on_cluster = on_cluster
        self.tables = open_tables(files, options)
        self._all_names = _distinct(name for table in self.tables for name in table.names)
        self._unnamed = _distinct(name for table in self.tables for name in table.unnamed)
        self._types: dict[str, ColumnType] = {}
        self._piece_sizes: dict[Place, int] | None = None  # This is None until the rows have been counted.
        if all(table.n_rows is not None for table in self.tables):
            # A table that declares its number of rows has a single piece.
            sizes = {Place(table=number, piece=0): table.n_rows or 0 for number, table in enumerate(self.tables)}
            self._set_piece_sizes(sizes)
        self.require_columns(options.named_columns())

    @property
    def names(self) -> list[str]:
        """The columns, less those that have neither a heading nor a value."""
        self._decide_types(self._unnamed)
        blank = {name for name in self._unnamed if self._types[name].kind == "empty"}
        return [name for name in self._all_names if name not in blank]

    @property
    def n_pieces(self) -> int | None:
        """The number of pieces in all the files, or None if they have not been counted yet."""
        return None if self._piece_sizes is None else len(self._piece_sizes)

    def among(self, names: Iterable[str] | None) -> list[str]:
        """Return those of the names that are columns, in the file's order. None stands for all."""
        wanted = set(self._all_names if names is None else names)
        return [name for name in self._all_names if name in wanted]

    def require_columns(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._all_names:
                raise no_such_column(name, self._all_names, self.files.paths[0].name)

    def conversion(self, names: Sequence[str]) -> Conversion:
        """Return what converts these columns of any piece, after deciding their types if that is still to do."""
        self._decide_types(names)
        assert self._piece_sizes is not None
        first_rows = {}
        start = 0
        for place, size in self._piece_sizes.items():
            first_rows[place] = start
            start += size
        available = set(self.names)
        types = {name: self._types[name] for name in names if name in available}
        has_row_names = all(table.has_row_names for table in self.tables)
        return Conversion(types, first_rows, has_row_names)

    def load(self, names: Sequence[str]) -> pd.DataFrame:
        """Return the whole of these columns, with what is known of them in `attrs`."""
        kept = self._decide_types(names, keep=True)
        conversion = self.conversion(names)
        filled = [each for each in kept if each.part.n_rows]
        n_rows = sum(each.part.n_rows for each in filled)

        def whole_column(name: str) -> ColumnArray:
            sources = filled or kept[:1]  # Even with no rows, a column needs one part to give it a dtype.
            return concatenated(name, [conversion.column(table, name, part) for table, part in sources])

        run = in_parallel if n_rows * len(names) > _THREADED_CELLS else map
        columns = dict(zip(conversion.types, run(whole_column, conversion.types), strict=True))
        frame = pd.DataFrame(columns, index=pd.RangeIndex(n_rows), copy=False)
        row_names = [each.part.row_names for each in filled if each.part.row_names is not None]
        if conversion.has_row_names and row_names:
            frame.index = row_names[0].append(row_names[1:])
        for table in self.tables:
            table.release()
        frame.attrs = self.attrs(list(columns))
        return frame

    def attrs(self, names: Sequence[str]) -> dict[Hashable, Any]:
        """Return the `attrs` of a DataFrame of these columns, whose types must have been decided."""
        types = {name: self._types[name] for name in names}
        return table_attrs(self.files, self.options, self.tables, types)

    def warnings(self, names: Sequence[str]) -> list[str]:
        """Return the choices about the files, and about these columns, that the user should check."""
        of_files = [warning for table in self.tables for warning in table.warnings]
        of_columns = [self._types[name].warning for name in names if name in self._types]
        return _distinct(warning for warning in of_files + of_columns if warning)

    def _decide_types(self, names: Sequence[str], *, keep: bool = False) -> list[KeptPart]:
        """Decide the types of these columns. With `keep`, read them all and return the parts that were read."""
        must_read = keep or self._piece_sizes is None
        if not must_read and all(name in self._types for name in names):
            return []
        undecided = [name for name in _distinct([*names, *self._unnamed]) if name not in self._types]
        profiled = [name for name in undecided if not self._has_declared_type(name)]
        scan = Scan()
        if must_read or profiled:
            to_read = _distinct([*names, *profiled]) if keep else profiled
            scan = self._scan(ScanRequest(to_read, profiled, skim=True, keep=keep))
            self._rescan_mixed_columns(scan, keep=keep)
        for name in undecided:
            column_type = self._type_of(name, scan.profiles.get(name))
            self._types[name] = self._with_doubts_from_files(name, column_type)
        return scan.kept

    def _has_declared_type(self, name: str) -> bool:
        """Tell whether every file declares the same type for a column."""
        declared = {table.stored_types.get(name) for table in self.tables}
        return len(declared) == 1 and None not in declared

    def _scan(self, request: ScanRequest) -> Scan:
        """Make a pass over the files. The first pass also checks and counts the rows."""
        scan = scan_tables(self.tables, request, on_cluster=self.on_cluster)
        if self._piece_sizes is None:
            for number, table in enumerate(self.tables):
                with errors_naming(table.path, table.key):
                    table.check_rows(scan.table_sizes[number], scan.suspects[number])
            self._set_piece_sizes(scan.piece_sizes)
        return scan

    def _rescan_mixed_columns(self, scan: Scan, *, keep: bool) -> None:
        """Read again, as text, the columns for which skimming proved too little, and put the results in the scan."""
        mixed = [name for name, profile in scan.profiles.items() if profile.needs_closer_look]
        if not mixed:
            return
        closer = self._scan(ScanRequest(mixed, mixed, skim=False, keep=keep))
        scan.profiles |= closer.profiles
        for skimmed, as_text in zip(scan.kept, closer.kept, strict=True):
            skimmed.part.columns |= as_text.part.columns

    def _set_piece_sizes(self, sizes: dict[Place, int]) -> None:
        if not any(sizes.values()):
            raise LinealError(
                f"Cannot read '{self.files.written}': it has a header but no rows of data. Check that it was saved "
                "whole."
            )
        self._piece_sizes = sizes

    def _type_of(self, name: str, profile: Profile | None) -> ColumnType:
        """Return a column's type. A column has no profile if the files declare its type."""
        if profile is None:
            return ColumnType("stored")
        labelled = [table for table in self.tables if name in table.value_labels]
        if labelled:
            return type_from_labels(name, labelled, profile, self.options)
        return TypeChoice(name, profile, self.options, has_several_files=len(self.files.paths) > 1).decided()

    def _with_doubts_from_files(self, name: str, column_type: ColumnType) -> ColumnType:
        """Add a doubt if some file lacks the column, or if one was saved with it."""
        lacking = [table for table in self.tables if name not in table.names]
        is_blank = column_type.kind == "empty" and name in self._unnamed
        if lacking and not is_blank:
            message = (
                f"'{lacking[0].path}' has another schema than the other files: it lacks the column '{name}'. Mend "
                "it, or leave it out."
            )
            return replace(column_type, doubt=Doubt(message=message, about="whole", cells=[]))
        saved = next((table.doubts[name] for table in self.tables if name in table.doubts), None)
        if saved is None or column_type.doubt:
            return column_type
        return replace(column_type, doubt=saved)


def _distinct(texts: Iterable[str]) -> list[str]:
    """Return the texts without repeats, in the order in which they first occur."""
    return list(dict.fromkeys(texts))
