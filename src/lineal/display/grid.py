"""A table as a style has written it, which every output format can draw."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from lineal.display.blocks import Code, FooterRow, Heading, Paragraph, Picture
from lineal.display.columns import Alignment, Stub
from lineal.prose import say


class GridColumn(NamedTuple):
    heading: str
    cells: list[str]
    align: Alignment
    spanner: str = ""


class Spanner(NamedTuple):
    """A heading over so many neighbouring columns. It is empty over columns that have none."""

    text: str
    width: int


@dataclass(frozen=True)
class Grid:
    """Columns of text.

    Attributes:
        columns: The columns, which are all equally long.
        indented: The rows whose first cell stands under a group's heading.
        n_footer_rows: How many of the last rows are figures of another kind than the body's.
        title: The caption above the table.
        notes: The paragraphs below it.
        number: Its number in a document, as in "Table 2".
    """

    columns: Sequence[GridColumn]
    indented: frozenset[int] = frozenset()
    n_footer_rows: int = 0
    title: str = ""
    notes: Sequence[str] = ()
    number: str = ""

    @property
    def rows(self) -> list[tuple[str, ...]]:
        """The cells row by row, without the header."""
        return list(zip(*(column.cells for column in self.columns), strict=True))

    @property
    def n_rows(self) -> int:
        return len(self.columns[0].cells)

    @property
    def has_header(self) -> bool:
        return any(column.heading for column in self.columns)

    @property
    def spanners(self) -> list[Spanner]:
        """The upper row of the header, which is empty if no column has a spanner."""
        texts = [column.spanner for column in self.columns]
        if not any(texts):
            return []
        return [Spanner(text, len(list(run))) for text, run in itertools.groupby(texts)]

    def flat_headings(self) -> list[str]:
        """Return one row of headings, in which a spanner goes before the heading of its first column."""
        headings = []
        last_spanner = ""
        for column in self.columns:
            if column.spanner and column.spanner != last_spanner:
                headings.append(column.spanner + ": " + column.heading if column.heading else column.spanner)
            else:
                headings.append(column.heading)
            last_spanner = column.spanner
        return headings

    def nested(self, stubs: Sequence[Stub]) -> "Grid":
        """Name the rows by their labels, with a row for each group's heading and one for its reference level.

        A row that has the group's name, and stands just before it, is its heading already.
        """
        rows: list[list[str]] = []
        indented = set()
        blanks = [""] * (len(self.columns) - 1)
        last_group = ""
        for stub, (_, *cells) in zip(stubs, self.rows, strict=True):
            has_heading = stub.group == last_group or (rows and not last_group and rows[-1][0] == stub.group)
            if stub.group and not has_heading:
                rows.append([stub.group, *blanks])
                if stub.reference:
                    indented.add(len(rows))
                    rows.append([say("{} (reference)", stub.reference), *blanks])
            if stub.group:
                indented.add(len(rows))
            rows.append([stub.label, *cells])
            last_group = stub.group
        columns = [column._replace(cells=[row[j] for row in rows]) for j, column in enumerate(self.columns)]
        return replace(self, columns=columns, indented=frozenset(indented))

    def with_footer(self, footer: Sequence[FooterRow], origins: Sequence[int | None]) -> "Grid":
        """Add rows below the body. `origins` has each column's position in the table that it was made from."""
        first, *others = self.columns
        columns = [first._replace(cells=[*first.cells, *(row.label for row in footer)])]
        for column, origin in zip(others, origins[1:], strict=True):
            added = ["" if origin is None else row.cells.get(origin, "") for row in footer]
            columns.append(column._replace(cells=[*column.cells, *added]))
        return replace(self, columns=columns, n_footer_rows=len(footer))


Typeset: TypeAlias = Heading | Paragraph | Grid | Code | Picture
