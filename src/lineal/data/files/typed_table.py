"""A table of typed cells, in a text file or a sheet: its names, its empty rows, and rows that are no observations."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lineal.data.files import totals
from lineal.data.files.layout import Layout, notes_below
from lineal.data.files.names import distinct_names
from lineal.data.files.options import Options, lines_of
from lineal.data.files.rows import Row, quotation
from lineal.data.files.spellings import Convention, is_word
from lineal.data.files.table import Cells, Part, Suspect, Table
from lineal.errors import LinealError, counted

_LAST_ROWS = 12


class TypedTable(Table):
    """A subclass finds the layout, passes it to `adopt`, and splits its pieces into cells."""

    layout: Layout
    convention: Convention

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        self.dropped = lines_of(options.drop_lines, path)
        self.kept = lines_of(options.keep_lines, path)
        self.last_rows: list[Row] = []

    @abstractmethod
    def split(self, piece: Any, fields: Sequence[int], plain: Collection[int] = ()) -> dict[int, Cells]:
        """Return the cells of a piece in these fields, with the rows that are blank in all of them."""

    def adopt(self, layout: Layout, convention: Convention) -> None:
        self.layout = layout
        self.convention = convention
        self.first_field = min((row.filled[0] for row in layout.sample), default=0)
        self.first_field = min(self.first_field, layout.width - 1)
        self.has_row_names = self._first_field_names_rows()

        headings = {j: heading for j, heading in enumerate(layout.headings) if heading}
        names, self.notes = distinct_names(list(headings.values()))
        named = dict(zip(headings, names, strict=True))
        self.fields: dict[str, int] = {}
        for j in range(layout.width):
            if j in named:
                self.fields[named[j]] = j
            elif not (self.has_row_names and j == self.first_field):
                self.unnamed.append(_spare_name(j, names))
                self.fields[self.unnamed[-1]] = j
        self.names = list(self.fields)
        self.labels = {name: layout.labels[j] for j, name in named.items() if layout.labels.get(j, name) != name}

        self.assumed |= {"skip": layout.skip, "decimal": convention.mark if convention.certainty != "presumed" else "."}
        if layout.export:
            self.assumed["export"] = layout.export
        if layout.titles:
            self.assumed["title"] = quotation(layout.titles)

    def _first_field_names_rows(self) -> bool:
        """A first column with no heading holds row names if it tells the first rows apart."""
        if self.layout.headings[self.first_field] or not any(self.layout.headings):
            return False
        counts = Counter(row.cell(self.first_field) for row in self.layout.sample if len(row.filled) > 1)
        return "" not in counts and max(counts.values(), default=1) == 1

    def end_of_data(self, tail: Sequence[Row], last_line: int) -> int:
        """Return the last line before any notes under the table, and remember those notes and the last rows."""
        if beyond := [line for line in sorted(self.dropped | self.kept) if not 1 <= line <= last_line]:
            option = "drop_lines" if beyond[0] in self.dropped else "keep_lines"
            raise LinealError(f"The option {option}= names line {beyond[0]}, but it has {counted(last_line, 'line')}.")
        notes = notes_below(tail, self.layout, self.kept)
        end = notes[0].line - 1 if notes else last_line
        if notes:
            self.assumed["notes"] = quotation(notes)
        self.last_rows = [row for row in tail if row.filled and row.line <= end][-_LAST_ROWS:]
        return end

    def parts(self, piece: Any, names: Sequence[str], plain: Collection[str]) -> Iterator[Part]:
        """The first field always comes along, for its row names and for the word "Total"."""
        first_named = next((j for j, heading in enumerate(self.layout.headings) if heading), 0)
        fields = sorted({self.first_field, first_named, *(self.fields[name] for name in names)})
        as_typed = {self.fields[name] for name in names if name not in plain}
        if self.has_row_names:
            as_typed.add(self.first_field)
        cells = self.split(piece, fields, [j for j in fields if j not in as_typed])
        is_whole = len(fields) == self.layout.width and all(column.text is not None for column in cells.values())
        if not is_whole and (_blank_rows(cells).any() or self._header_rows(cells)):
            # Only the whole text of a row shows that it is empty, or that it repeats the header.
            cells = self.split(piece, range(self.layout.width))
        if (blank := _blank_rows(cells)).any():
            cells = {j: _take(column, np.flatnonzero(~blank)) for j, column in cells.items()}

        first = cells[self.first_field]
        suspects = [Suspect("header", "", int(first.lines[row]), row) for row in self._header_rows(cells)]
        yield Part(
            {name: cells[self.fields[name]] for name in names},
            len(first.lines),
            _row_names(first.text) if self.has_row_names else None,
            suspects + totals.labelled_rows(first),
        )

    def _header_rows(self, cells: dict[int, Cells]) -> list[int]:
        same = None
        for j, column in cells.items():
            heading = self.layout.headings[j]
            if column.text is None and is_word(heading):
                return []
            if heading and column.text is not None:
                matches = pc.equal(column.text, heading)
                same = matches if same is None else pc.and_(same, matches)
                if not same.true_count:
                    return []
        return [] if same is None else list(pc.indices_nonzero(same).to_pylist())

    def check_rows(self, n_rows: int, suspects: Sequence[Suspect]) -> None:
        totals.refuse_repeated_header(suspects, self.kept)
        summaries = totals.summary_rows(suspects, n_rows, self.kept)
        labels = {each.line: each.label for each in summaries}
        if len(summaries) == 1 and self._is_observation(summaries[0], n_rows):
            line, label = labels.popitem()
            self.notes.append(
                f"Line {line} of {self.path.name} ('{label}') is read as data, for its numbers do not sum up the rest."
            )
        indented = totals.indented_summaries(self.last_rows, self.layout, self.first_field)
        labels |= {line: label for line, label in indented.items() if line not in self.kept}
        totals.refuse_summaries(labels)
        if self.last_rows and self.last_rows[-1].line not in self.kept:
            fields = totals.summed_fields(self.last_rows[-1], self.layout, self.convention)
            if fields:
                columns = (self.split(piece, fields) for piece in self.pieces())
                totals.refuse_sums(self.last_rows, self.layout, self.convention, columns)

    def _is_observation(self, suspect: Suspect, n_rows: int) -> bool:
        """Only a short table is checked. In a long one, a label that occurs just once is hardly a group."""
        rows = self.layout.sample[:n_rows]
        if len(rows) < n_rows or not any(row.line == suspect.line for row in rows):
            return False
        return totals.is_observation(suspect, rows, self.layout, self.convention)


def _spare_name(field: int, taken: Sequence[str]) -> str:
    name = f"V{field + 1}"
    while name in taken:
        name += "_"
    return name


def _blank_rows(cells: dict[int, Cells]) -> Any:
    columns = [column.numbers if column.text is None else column.text for column in cells.values()]
    if not all(column.null_count for column in columns):
        return np.zeros(len(columns[0]), bool)
    return np.logical_and.reduce([column.is_null().to_numpy(zero_copy_only=False) for column in columns])


def _take(column: Cells, rows: Any) -> Cells:
    stored = None if column.stored is None else column.stored[rows]
    uncomputed = None if column.uncomputed is None else column.uncomputed[rows]
    return Cells(column.text.take(rows), column.lines[rows], column.convention, stored, uncomputed)


def _row_names(text: Any) -> "pd.Index[Any]":
    """Row numbers become numbers, unless that would change how one is written."""
    try:
        numbers = text.cast(pa.int64())
        if not text.null_count and numbers.cast(pa.string()).equals(text):
            text = numbers
    except pa.ArrowInvalid:
        pass
    index: pd.Index[Any] = pd.Index(text.to_pandas())
    return index
