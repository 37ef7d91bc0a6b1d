"""This module picks the header from among a table's first rows, and refuses a pick that the rows leave in doubt."""

import re
from collections.abc import Sequence
from itertools import islice, pairwise

from lineal.data.files.rows import Row, count_words, has_value, looks_like_data, past_titles
from lineal.errors import LinealError, listing

_SAMPLE_ROWS = 60
_MOST_HEADER_ROWS = 50
_MOST_UNIT_ROWS = 5
_SHOWN_CELLS = 4
_YEAR = re.compile(r"(19|20)\d\d")


class HeaderSearch:
    """The search for the header among rows that are not empty.

    Attributes:
        rows: The file's first rows.
        width: The usual number of fields in a row.
        numeric: The fields that mostly hold numbers or dates.
        used: The fields that the rows of data fill.
    """

    def __init__(self, rows: list[Row], width: int, numeric: list[int]) -> None:
        self.rows = rows
        self.width = width
        self.numeric = numeric
        sample = past_titles(rows)[-_SAMPLE_ROWS:]
        self.used = sorted({j for row in sample for j in row.filled if j < width})

    def top_row(self, *, has_header: bool) -> Row:
        """Return the header, or the first row of data if the user has said that there is no header."""
        spanning = list(islice(filter(self._spans_table, self.rows), _MOST_HEADER_ROWS)) or self.rows
        if not self.numeric:
            return self._misfit_header_above(spanning[0]) or spanning[0]
        if not has_header:
            return next(filter(self._is_data, self.rows), spanning[0])
        if candidates := self._candidates(spanning):
            return self._best(candidates)
        return self._sparse_header() or self._misfit_header_above(spanning[0]) or spanning[0]

    def _is_data(self, row: Row) -> bool:
        return looks_like_data(row, self.numeric) and not _is_metadata(row)

    def _is_one_short(self, row: Row) -> bool:
        """Tell whether a row lacks one field, as a header above row names does."""
        return len(row.cells) == self.width - 1

    def _coverage(self, row: Row) -> int:
        """Count the table's fields that a row fills. The first is left aside, as row names have no heading."""
        fields = set(row.filled)
        if self._is_one_short(row) and len(row.cells) > 1:
            fields = {j + 1 for j in fields}
        return len(fields.intersection(self.used[1:] or self.used))

    def _spans_table(self, row: Row) -> bool:
        """Tell whether a row fills enough of the table's fields, and no others, to be its header or its data."""
        if _is_metadata(row) or row.filled[-1] >= self.width:
            return False
        if not self.numeric:  # With no numbers to go by, only a lone cell is surely a title.
            return self._coverage(row) > 0
        return self._coverage(row) > (len(self.used) - 1) / 2

    def _candidates(self, spanning: list[Row]) -> list[Row]:
        """Return the rows above the first that has values, with that one too unless it looks like data."""
        first = next((i for i, row in enumerate(spanning) if has_value(row, self.numeric)), 0)
        if looks_like_data(spanning[first], self.numeric):
            return spanning[:first]
        return spanning[: first + 1]

    def _best(self, candidates: list[Row]) -> Row:
        """Return the candidate that names most fields of numbers, unless a gap shows that it is a title."""
        # A title as wide as the header is told from it by the gap between them.
        lines_after_gaps = {below.line for above, below in pairwise(self.rows) if below.is_set_off_from(above)}
        fewest_words = len(self.numeric) - 1
        set_off = [
            row for row in candidates if row.line in lines_after_gaps and count_words(row, self.numeric) >= fewest_words
        ]
        if set_off and self._coverage(set_off[-1]) == max(map(self._coverage, candidates)):
            return set_off[-1]
        return max(candidates, key=lambda row: (self._named_numeric_fields(row), self._coverage(row)))

    def _named_numeric_fields(self, row: Row) -> int:
        """Count the fields of numbers that a row would name if it were the header."""
        named = count_words(row, self.numeric)
        if self._is_one_short(row):  # Its words lie one field to the left, so the last field has none above it.
            named += 1
        return named

    def _sparse_header(self) -> Row | None:
        """Return the row just above the first data if it names every field of numbers, whatever else is blank."""
        for above, row in pairwise(self.rows):
            if not self._is_data(row):
                continue
            fits = len(above.cells) == self.width and row.lines_after(above) == 1 and not _is_metadata(above)
            if fits and count_words(above, self.numeric) == len(self.numeric):
                return above
            return None
        return None

    def _misfit_header_above(self, first_spanning: Row) -> Row | None:
        """Return the row just above the first spanning one, if it is a header with too many or too few fields."""
        for row in self.rows:
            if first_spanning.lines_after(row) != 1:
                continue
            if len(row.filled) == 1 and not self._is_one_short(row):
                continue
            names_numbers = count_words(row, self.numeric) > 0
            is_too_wide = len(row.cells) > self.width and not _is_metadata(row)
            if names_numbers or is_too_wide:
                return row
        return None


def _is_metadata(row: Row) -> bool:
    """Tell whether a row is a comment, or a name with its value, such as "Date:, 2024-01-01"."""
    is_named_value = row.first_cell.endswith(":") and len(row.filled) <= 2
    return is_named_value or row.first_cell.startswith("# ")


def refuse_data_as_header(header: Row, numeric: Sequence[int]) -> None:
    """Refuse a header that has only values where the columns do, unless they are years."""
    if looks_like_data(header, numeric) and not _has_years(header, numeric):
        raise LinealError(
            f"Line {header.line} looks like data, not a header: {listing(header.cells, _SHOWN_CELLS)}. Pass "
            "header=False (with names=[...]) if there is no header, header=True if this is it, or skip= for the lines "
            "above it."
        )


def _has_years(row: Row, numeric: Sequence[int]) -> bool:
    """Tell whether a row is a wide table's header: country, 2019, 2020."""
    cells = [row.cell(j) for j in numeric]
    are_increasing = cells == sorted(set(cells))
    return len(cells) > 1 and are_increasing and all(map(_YEAR.fullmatch, cells))


def refuse_data_among_titles(titles: list[Row], header: Row, width: int, numeric: Sequence[int]) -> None:
    """Refuse a title that looks like data.

    A lone number on the first line passes, and so do titles that a gap sets off, provided that the header has words.
    """
    for row in titles:
        if _is_metadata(row) or len(row.cells) != width or not looks_like_data(row, numeric):
            continue
        is_lone = len(row.filled) == 1 and row is titles[0]
        may_be_title = is_lone or header.is_set_off_from(titles[-1])
        if not may_be_title or looks_like_data(header, numeric):
            raise LinealError(
                f"Line {row.line} looks like data, but lies above what looks like the header, on line {header.line}. "
                "Pass skip= with the number of lines above the header, or header=False if there is none."
            )


def refuse_header_among_titles(titles: list[Row], table: list[Row], spare_sep: str) -> None:
    """Refuse a title right above a table of words, where any row could be the header.

    Only a gap or a mark shows that such a line is a title.
    """
    # Lines may be double-spaced.
    spacing = min((below.lines_after(above) for above, below in pairwise(table)), default=1)
    header = table[0]
    top = header
    for row in reversed(titles):
        if _is_metadata(row) or row.text == "#" or top.lines_after(row) > spacing:
            break
        top = row
    if top is header:
        return
    if len(top.cells) == 1:
        as_header = f"skip={top.line - 1} and sep={spare_sep!r} if it is the header of a single column"
    else:
        as_header = f"skip={top.line - 1} if it is the header"
    raise LinealError(
        f"Line {top.line} ({listing(top.filled_cells, _SHOWN_CELLS)}) could be a title or the header, for the table "
        f"has no numbers to tell by. Pass skip={header.line - 1} if it is a title, or {as_header}."
    )


def refuse_units(sample: list[Row], numeric: Sequence[int], kept: frozenset[int]) -> None:
    """Refuse rows just under the header that have words, and no values, in the fields of numbers."""
    rows_of_words = []
    all_but_last = sample[:-1]
    for row in all_but_last[:_MOST_UNIT_ROWS]:
        if row.line in kept or has_value(row, numeric):
            break
        if count_words(row, numeric):
            rows_of_words.append(row)
    if rows_of_words:
        first = rows_of_words[0]
        lines = [row.line for row in rows_of_words]
        raise LinealError(
            f"Line {first.line} has words where the columns hold numbers "
            f"({listing(first.filled_cells, _SHOWN_CELLS)}), like a row of units or a second header. Pass "
            f"drop_lines={lines} to leave it out, skip={first.line - 1} if it is the header, or keep_lines={lines} if "
            "it is data."
        )
