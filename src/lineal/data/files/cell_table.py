"""This module holds what text files and sheets share: their names, empty rows, and rows that are no observations."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lineal.data.files import totals
from lineal.data.files.footnotes import notes_below
from lineal.data.files.layout import Layout
from lineal.data.files.names import distinct_names
from lineal.data.files.options import Options, lines_of
from lineal.data.files.rows import Row, quotation
from lineal.data.files.spellings import Convention, is_word
from lineal.data.files.table import Cells, Part, Suspect, Table
from lineal.errors import LinealError, counted
from lineal.numerics.arrays import Array

_LAST_ROWS = 12


class CellTable(Table):
    """A table of cells that have no declared types, as in a text file or a sheet.

    A subclass finds the layout, passes it to `set_layout`, and splits its pieces into cells.

    Attributes:
        dropped: The lines that the user has said to leave out.
        kept: The lines that the user has said are data.
        first_field: The leftmost field that the first rows fill.
        fields: The field of each column.
        last_rows: The last few rows of data, once the end of the file has been read.
    """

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

    def set_layout(self, layout: Layout, convention: Convention) -> None:
        """Name the columns by a layout, and record what was assumed."""
        self.layout = layout
        self.convention = convention
        leftmost = min((row.filled[0] for row in layout.sample), default=0)
        self.first_field = min(leftmost, layout.width - 1)
        self.has_row_names = self._first_field_names_rows()
        self._name_columns()

        self.assumed["skip"] = layout.skip
        self.assumed["decimal"] = "." if convention.certainty == "presumed" else convention.mark
        if layout.export:
            self.assumed["export"] = layout.export
        if layout.titles:
            self.assumed["title"] = quotation(layout.titles)

    def _name_columns(self) -> None:
        """Give each field but the row names a distinct name, and a label if a survey's export has one for it."""
        headings = {j: heading for j, heading in enumerate(self.layout.headings) if heading}
        names, self.notes = distinct_names(list(headings.values()))
        name_of = dict(zip(headings, names, strict=True))
        self.fields: dict[str, int] = {}
        for j in range(self.layout.width):
            if j in name_of:
                self.fields[name_of[j]] = j
            elif not (self.has_row_names and j == self.first_field):
                name = _spare_name(j, names)
                self.unnamed.append(name)
                self.fields[name] = j
        self.names = list(self.fields)
        for j, name in name_of.items():
            label = self.layout.labels.get(j, name)
            if label != name:
                self.labels[name] = label

    def _first_field_names_rows(self) -> bool:
        """Tell whether the first field holds row names: it has no heading, and it tells the first rows apart."""
        if self.layout.headings[self.first_field] or not any(self.layout.headings):
            return False
        cells = [row.cell(self.first_field) for row in self.layout.sample if len(row.filled) > 1]
        return all(cells) and len(set(cells)) == len(cells)

    def end_of_data(self, tail: Sequence[Row], last_line: int) -> int:
        """Return the last line before any notes under the table, and remember those notes and the last rows."""
        self._refuse_lines_beyond(last_line)
        end = last_line
        if notes := notes_below(tail, self.layout, self.kept):
            end = notes[0].line - 1
            self.assumed["notes"] = quotation(notes)
        rows_of_data = [row for row in tail if row.filled and row.line <= end]
        self.last_rows = rows_of_data[-_LAST_ROWS:]
        return end

    def _refuse_lines_beyond(self, last_line: int) -> None:
        for line in sorted(self.dropped | self.kept):
            if not 1 <= line <= last_line:
                option = "drop_lines" if line in self.dropped else "keep_lines"
                raise LinealError(f"The option {option}= names line {line}, but it has {counted(last_line, 'line')}.")

    def parts(self, piece: Any, names: Sequence[str], plain: Collection[str]) -> Iterator[Part]:
        """Yield a piece as one part, without its empty rows and with its suspect ones noted."""
        cells = self._split_for(piece, names, plain)
        is_blank = _blank_rows(cells)
        if is_blank.any():
            filled_rows = np.flatnonzero(~is_blank)
            cells = {j: _take(column, filled_rows) for j, column in cells.items()}

        first = cells[self.first_field]
        headers = [Suspect("header", label="", line=int(first.lines[row]), row=row) for row in self._header_rows(cells)]
        yield Part(
            columns={name: cells[self.fields[name]] for name in names},
            n_rows=len(first.lines),
            row_names=_row_names(first.text) if self.has_row_names else None,
            suspects=headers + totals.labelled_rows(first),
        )

    def _split_for(self, piece: Any, names: Sequence[str], plain: Collection[str]) -> dict[int, Cells]:
        """Return the cells of the named columns, and of as many other fields as it takes to check the rows."""
        # The first field may have row names or the word "Total", and the first named one shows a repeated header.
        first_named = next((j for j, heading in enumerate(self.layout.headings) if heading), 0)
        fields = sorted({self.first_field, first_named, *(self.fields[name] for name in names)})
        need_text = {self.fields[name] for name in names if name not in plain}
        if self.has_row_names:
            need_text.add(self.first_field)
        cells = self.split(piece, fields, plain=[j for j in fields if j not in need_text])

        has_all_text = len(fields) == self.layout.width and all(column.text is not None for column in cells.values())
        if not has_all_text and (_blank_rows(cells).any() or self._header_rows(cells)):
            # Only the whole text of a row shows that it is empty, or that it repeats the header.
            return self.split(piece, range(self.layout.width))
        return cells

    def _header_rows(self, cells: dict[int, Cells]) -> list[int]:
        """Return the rows in which each of these fields repeats its heading."""
        matches_so_far = None
        for j, column in cells.items():
            heading = self.layout.headings[j]
            if column.text is None and is_word(heading):  # No word was among cells that were read as numbers.
                return []
            if column.text is None or not heading:
                continue
            matches = pc.equal(column.text, heading)
            matches_so_far = matches if matches_so_far is None else pc.and_(matches_so_far, matches)
            if not matches_so_far.true_count:
                return []
        if matches_so_far is None:
            return []
        return list(pc.indices_nonzero(matches_so_far).to_pylist())

    def check_rows(self, n_rows: int, suspects: Sequence[Suspect]) -> None:
        totals.refuse_repeated_header(suspects, self.kept)
        self._refuse_labelled_summaries(n_rows, suspects)
        self._refuse_last_row_of_sums()

    def _refuse_labelled_summaries(self, n_rows: int, suspects: Sequence[Suspect]) -> None:
        """Refuse rows with a label such as "Total" or "Mean", but for a lone one that proves to be an observation."""
        closing = totals.closing_statistics(self.last_rows, self.first_field, self.kept)
        summaries = totals.summary_rows(suspects, n_rows, len(closing), self.kept)
        labels = self._proven_statistics(closing, n_rows, suspects)
        if not labels and len(summaries) == 1 and self._is_observation(summaries[0], n_rows):
            cleared = summaries[0]
            self.notes.append(
                f"Line {cleared.line} of {self.path.name} ('{cleared.label}') is read as data, for its numbers do not "
                "sum up the rest."
            )
        else:
            labels |= {summary.line: summary.label for summary in summaries}
        if refused := closing.keys() & labels.keys():
            # A "Max" under an "Average" is named with it, or the remedy would leave it among the data.
            labels |= {line: label for line, label in closing.items() if line > min(refused)}
        indented = totals.indented_summaries(self.last_rows, self.layout, self.first_field)
        labels |= {line: label for line, label in indented.items() if line not in self.kept}
        totals.refuse_summaries(labels)

    def _proven_statistics(self, closing: dict[int, str], n_rows: int, suspects: Sequence[Suspect]) -> dict[int, str]:
        """Return those `closing` labels whose rows are shown by their numbers to be summaries, in a short table."""
        rows = self.layout.sample[:n_rows]
        groups = {suspect.label for suspect in suspects if suspect.line not in closing}
        if len(rows) < n_rows or not groups.isdisjoint(closing.values()):
            return {}
        return totals.proven_statistics(closing, rows, self.layout, self.convention)

    def _refuse_last_row_of_sums(self) -> None:
        """Refuse a last row that holds the sums of the others, whatever its label. This may take a second pass."""
        if not self.last_rows or self.last_rows[-1].line in self.kept:
            return
        if fields := totals.summed_fields(self.last_rows[-1], self.layout, self.convention):
            pieces = (self.split(piece, fields) for piece in self.pieces())
            totals.refuse_sums(self.last_rows, self.layout, self.convention, pieces)

    def _is_observation(self, suspect: Suspect, n_rows: int) -> bool:
        """Tell whether a row with a summary's label is shown by its numbers to be an observation.

        Only a short table is checked. In a long one, a label that occurs just once is hardly a group.
        """
        rows = self.layout.sample[:n_rows]
        if len(rows) < n_rows or not any(row.line == suspect.line for row in rows):
            return False
        return totals.is_observation(suspect, rows, self.layout, self.convention)


def _spare_name(field: int, taken: Sequence[str]) -> str:
    """Return a name such as V3 for a field that has no heading."""
    name = f"V{field + 1}"
    while name in taken:
        name += "_"
    return name


def _blank_rows(cells: dict[int, Cells]) -> Array:
    """Return a mask of the rows that are blank in all these fields."""
    columns = [column.content for column in cells.values()]
    if not all(column.null_count for column in columns):
        return np.zeros(len(columns[0]), bool)
    masks = [column.is_null().to_numpy(zero_copy_only=False) for column in columns]
    return np.asarray(np.logical_and.reduce(masks))


def _take(column: Cells, rows: Array) -> Cells:
    stored = None if column.stored is None else column.stored[rows]
    uncomputed = None if column.uncomputed is None else column.uncomputed[rows]
    return Cells(column.text.take(rows), column.lines[rows], column.convention, stored, uncomputed)


def _row_names(text: pa.StringArray) -> "pd.Index[Any]":
    """Return row names as an index. Row numbers become numbers, unless that would change how one is written."""
    try:
        numbers = text.cast(pa.int64())
        if not text.null_count and numbers.cast(pa.string()).equals(text):
            text = numbers
    except pa.ArrowInvalid:
        pass
    index: pd.Index[Any] = pd.Index(text.to_pandas())
    return index
