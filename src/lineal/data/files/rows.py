"""This module holds a row of cells, as a text file or a sheet gives it, and what can be told of rows by looking."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from lineal.data.files.spellings import is_value, is_word

HEAD_ROWS = 200  # The layout is worked out from about this many rows.
_LONGEST_QUOTATION = 120


@dataclass(frozen=True)
class Row:
    """Trimmed cells, and the first and last line of the file that they take up, counted from 1."""

    line: int
    last_line: int
    cells: list[str]

    @cached_property
    def filled(self) -> list[int]:
        """The fields that are not blank."""
        return [j for j, cell in enumerate(self.cells) if cell]

    @property
    def filled_cells(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def first_cell(self) -> str:
        """The first cell that is not blank. There must be one."""
        return self.cells[self.filled[0]]

    @property
    def text(self) -> str:
        return " ".join(self.filled_cells)

    def cell(self, field: int) -> str:
        """Return the cell in a field, which is blank if the row is too short to have it."""
        return self.cells[field] if field < len(self.cells) else ""

    def lines_after(self, above: "Row") -> int:
        """Return how far below an earlier row this one starts. It is 1 if there is no gap between them."""
        return self.line - above.last_line

    def is_set_off_from(self, above: "Row") -> bool:
        """Tell whether there is a gap between an earlier row and this one."""
        return self.lines_after(above) > 1


def count_words(row: Row, fields: Sequence[int]) -> int:
    """Return the number of these fields in which a row has a word."""
    return sum(is_word(row.cell(j)) for j in fields)


def has_value(row: Row, fields: Sequence[int]) -> bool:
    """Tell whether a row has a number, a date or a duration in any of these fields."""
    return any(is_value(row.cell(j)) for j in fields)


def looks_like_data(row: Row, numeric: Sequence[int]) -> bool:
    """Tell whether a row has values, and no words, in the fields that hold values."""
    return has_value(row, numeric) and not count_words(row, numeric)


def past_titles(rows: Sequence[Row]) -> Sequence[Row]:
    """Return the rows without their first third, which may be titles."""
    return rows[len(rows) // 3 :]


def usual_width(rows: Sequence[Row]) -> int:
    """Return the commonest number of fields below any titles."""
    widths = Counter(len(row.cells) for row in past_titles(rows))
    return max(widths, key=lambda width: widths[width])


def quotation(rows: Sequence[Row]) -> str:
    """Return the beginning of some rows, for a note that shows what was left out."""
    text = " / ".join(row.text for row in rows)
    if len(text) > _LONGEST_QUOTATION:
        return text[: _LONGEST_QUOTATION - 1] + "…"
    return text
