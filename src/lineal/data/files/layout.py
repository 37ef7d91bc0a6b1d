"""Where the table lies among a file's rows: titles above it, its header, notes below it. Text and sheets alike."""

import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from lineal.data.files.options import Options
from lineal.data.files.spellings import is_missing, is_value, is_word
from lineal.errors import LinealError, listing

HEAD_ROWS = 200
_NOTE = re.compile(r"[#*†]|(notes?|source|quelle|fuente|generated|exported)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    """Stripped cells, and the first and last line of the file that they take up, counted from 1."""

    line: int
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> list[int]:
        return [j for j, cell in enumerate(self.cells) if cell]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Layout:
    """`names` has an entry for each field of a row, empty where the header has none. Data begins after line `above`."""

    names: list[str]
    above: int
    numeric: list[int]


def find_layout(head: Sequence[Row], options: Options, *, row_names: bool = False) -> Layout:
    """`row_names` allows a header one field short, as R's write.table leaves it."""
    rows = [row for row in head if row.filled and row.line > (options.skip or 0)]
    if not rows:
        raise LinealError("It holds no data. Check that it was saved, and any skip= or sheet=.")
    body = rows[min(1, len(rows) - 1) :][-60:]
    width = Counter(len(row.cells) for row in rows[len(rows) // 3 :]).most_common(1)[0][0]
    numeric = [j for j in range(width) if _mostly_values([row.cell(j) for row in body])]
    header = rows[0] if options.skip is not None else _find_header(rows, width, numeric, options)
    options.assumed["skip"] = header.line - 1
    if options.header is False:
        names = [f"V{j + 1}" if any(row.cell(j) for row in rows) else "" for j in range(width)]
        return Layout(_checked_names(names, header, options), header.line - 1, numeric)
    if options.header is None and _is_data(header, numeric) and not _has_years(header, numeric):
        raise LinealError(
            f"Line {header.line} looks like data, not a header: {listing(header.cells, 4)}. Pass header=False (with "
            "names=[...]) if there is no header, header=True if this is it, or skip= for the lines above it."
        )
    below = [row for row in rows if row.line > header.line]
    names = header.cells[: max(width, header.filled[-1] + 1)]
    if row_names and len(names) == width - 1 and any(row.cell(width - 1) for row in below):
        names = ["", *names]
    elif len(names) < width and not any(row.cell(j) for row in below[:1] for j in range(len(names), width)):
        names += [""] * (width - len(names))
    _refuse_units(below, [j for j in numeric if j < len(names) and names[j]], options)
    return Layout(_checked_names(names, header, options), header.last_line, numeric)


def _mostly_values(cells: list[str]) -> bool:
    present = [cell for cell in cells if not is_missing(cell)][-30:]
    return 2 * sum(map(is_value, present)) >= len(present) > 0


def _words(row: Row, numeric: list[int]) -> int:
    return sum(is_word(row.cell(j)) for j in numeric)


def _is_data(row: Row, numeric: list[int]) -> bool:
    return not _words(row, numeric) and any(is_value(row.cell(j)) for j in numeric)


def _has_years(row: Row, numeric: list[int]) -> bool:
    """A wide table's header: country, 2019, 2020."""
    cells = [row.cell(j) for j in numeric]
    return len(set(cells)) > 1 and cells == sorted(cells) and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells)


def _find_header(rows: list[Row], width: int, numeric: list[int], options: Options) -> Row:
    """Of the rows above the first full row of data, the one with most words over numbers, and then most cells."""
    usual = statistics.median_low(len(row.filled) for row in rows[len(rows) // 3 :])
    full = (i for i, row in enumerate(rows) if len(row.filled) >= usual and (not numeric or _is_data(row, numeric)))
    first = next(full, min(1, len(rows) - 1))
    if options.header is False:
        return next((row for row in rows if _is_data(row, numeric) and 2 * len(row.filled) > usual), rows[0])
    left = min(row.filled[0] for row in rows[first:])

    def merit(row: Row) -> tuple[bool, int, int]:
        cells = sum(j > left for j in row.filled) + (len(row.cells) == width - 1)
        return row.filled[-1] < width, _words(row, numeric) + (len(row.cells) == width - 1 and 0 not in numeric), cells

    above = [
        row for row in rows[: first + (not numeric)] if 2 * len(row.filled) >= usual and not _is_data(row, numeric)
    ]
    if not above:
        return rows[0] if len(rows[0].filled) > 1 and _words(rows[0], numeric) else rows[first]
    best = max(map(merit, above))
    equals = [row for row in above if merit(row) == best]
    # A title as wide as the header is told from it by the gap between them.
    lines = {line for row in rows[: first + 1] for line in range(row.line, row.last_line + 1)}
    after_gap = [row for row in equals[1:] if row.line - 1 not in lines and numeric]
    return after_gap[-1] if after_gap else equals[0]


def _refuse_units(below: list[Row], numeric: list[int], options: Options) -> None:
    odd = []
    for row in below[: min(5, len(below) - 1)]:
        if row.line in options.keep_lines or not numeric or any(is_value(row.cell(j)) for j in numeric):
            break
        if _words(row, numeric):
            odd.append(row)
    if odd:
        lines = [row.line for row in odd]
        raise LinealError(
            f"Line {lines[0]} has words where the columns hold numbers ({listing(filter(None, odd[0].cells), 4)}), "
            f"like a row of units or a second header. Pass drop_lines={lines} to leave it out, skip={lines[0] - 1} if "
            f"it is the header, or keep_lines={lines} if it is data."
        )


def _checked_names(found: list[str], header: Row, options: Options) -> list[str]:
    names = [unicodedata.normalize("NFC", " ".join(name.splitlines())) for name in found]
    if options.names is not None:
        named = [j for j, name in enumerate(names) if name or len(options.names) == len(names)]
        if len(options.names) != len(named):
            raise LinealError(f"names has {len(options.names)} entries for {len(named)} columns. Give one to each.")
        for j, name in zip(named, options.names, strict=True):
            names[j] = name
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise LinealError(
            f"The header on line {header.line} repeats the column name {listing(repeated)}. Pass names=[...] with a "
            "name for each column, or rename them in the file."
        )
    return names


def first_note_line(tail: Sequence[Row], layout: Layout, options: Options) -> int | None:
    """Where the notes under the table begin: rows of one cell that are set off by a gap or plainly not data."""
    start = None
    notes: list[int] = []
    for row in reversed(tail):
        filled = row.filled
        if not filled:
            start = notes[-1] if notes else start
            continue
        if len(filled) > 1 or row.line in options.keep_lines or not is_word(text := row.cells[filled[0]]):
            break
        if sum(map(bool, layout.names)) == 1 and not (layout.numeric and " " in text):
            break
        if " " not in text and ":" not in text and not _NOTE.match(text):
            break
        notes.append(row.line)
        if _NOTE.match(text) or (filled[0] in layout.numeric and text.count(" ") > 1):
            start = row.line
    return start
