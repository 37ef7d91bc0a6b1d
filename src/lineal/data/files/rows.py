"""A row of cells, as a text file or a sheet gives it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

HEAD_ROWS = 200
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
    def text(self) -> str:
        return " ".join(filter(None, self.cells))

    def cell(self, field: int) -> str:
        return self.cells[field] if field < len(self.cells) else ""


def quotation(rows: Sequence[Row]) -> str:
    """Return the beginning of some rows, for a note that shows what was left out."""
    text = " / ".join(row.text for row in rows)
    return text if len(text) <= _LONGEST_QUOTATION else text[: _LONGEST_QUOTATION - 1] + "…"
