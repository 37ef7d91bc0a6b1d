"""Lines of text into rows of cells, and the choice of separator."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

from lineal.data.files.layout import usual_width
from lineal.data.files.rows import Row
from lineal.data.files.spellings import is_missing, is_value
from lineal.errors import LinealError

WHITESPACE = " "
STATED_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}

_SEPARATORS = ("\t", ";", ",", "|", WHITESPACE)
_UNSPLIT = re.compile(r'[\t;,|"]')
_SPACE_AFTER_QUOTE = re.compile(r'(?<=")[ \t]+(?=[,;|\r\n]|$)')
# R's write.table puts a backslash before a quotation mark inside a cell.
_SPACED_CELL = re.compile(r'"((?:\\"|""|[^"])*+)"(?!\S)|(\S+)')
_QUOTED_START = re.compile(r'"[^"]*"\s')
_LEAST_MERIT = 0.35
_TRIAL_ROWS = 150


@dataclass(frozen=True)
class Dialect:
    """The separator, and whether quotation marks enclose cells or are ordinary text."""

    sep: str
    quotes: bool = True


def stray_quotation(line: int, cause: str) -> LinealError:
    return LinealError(
        f"Line {line} has a quotation mark that {cause}. Mend that line, or pass quotes=False if quotation marks are "
        f"ordinary text in this file, or drop_lines=[{line}] to leave the line out."
    )


def split_rows(lines: Iterable[str], dialect: Dialect, *, first_line: int = 1, strict: bool = False) -> Iterator[Row]:
    """Yield a row for each line, or for each run of lines that a quoted cell joins. An empty line has no cells."""
    if dialect.sep == WHITESPACE:
        for number, line in enumerate(lines, first_line):
            yield Row(number, number, _spaced_cells(line, dialect.quotes))
        return
    if dialect.quotes:
        lines = (with_doubled_quotes(line, dialect.sep) for line in lines)
    if strict and dialect.quotes and dialect.sep != "\t":
        lines = (_SPACE_AFTER_QUOTE.sub("", line) if '" ' in line else line for line in lines)
    quoting: Any = csv.QUOTE_MINIMAL if dialect.quotes else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=dialect.sep, quoting=quoting, skipinitialspace=True, strict=strict)
    done = 0
    try:
        for cells in reader:
            yield Row(first_line + done, first_line + reader.line_num - 1, list(map(str.strip, cells)))
            done = reader.line_num
    except csv.Error:
        if strict:
            raise stray_quotation(first_line + done, "is never closed or is out of place") from None


def with_doubled_quotes(line: str, sep: str) -> str:
    """Double the quotation marks that R's write.table puts after a backslash, if the line makes sense no other way."""
    if '\\"' not in line or _row_pattern(sep, '""').fullmatch(line) or not _row_pattern(sep, '\\"').fullmatch(line):
        return line
    return line.replace('\\"', '""')


@cache
def _row_pattern(sep: str, inner_mark: str) -> re.Pattern[str]:
    """Return a pattern for a whole row in which a quotation mark inside a cell is written in this way."""
    cell = f'(?:"(?:{re.escape(inner_mark)}|[^"])*+"|[^"{re.escape(sep)}]*+)'
    return re.compile(rf"{cell}(?:{re.escape(sep)}{cell})*+\s*")


def _spaced_cells(line: str, quotes: bool) -> list[str]:
    if not quotes or '"' not in line:
        return line.split()
    cells = _SPACED_CELL.findall(line)
    return [bare or quoted.replace('\\"', '"').replace('""', '"').strip() for quoted, bare in cells]


@dataclass(frozen=True)
class _Trial:
    """How the first lines fare under one separator.

    Attributes:
        regular: Whether nearly all lines, titles and notes aside, have one number of fields.
        headed: Whether a line of words has that number too.
        merit: The share of regular lines, times how whole their cells look.
    """

    regular: bool = False
    headed: bool = False
    merit: float = 0.0

    @property
    def borne_out(self) -> bool:
        return self.regular and self.headed


def choose_separator(lines: list[str], stated: str | None, quotes: bool) -> str:
    """The separator that the file's name states wins if the lines bear it out. Otherwise the best fit does."""
    text = "".join(lines)
    trials = {sep: _Trial() for sep in _SEPARATORS}
    for sep in _SEPARATORS[:-1]:
        if sep in text:
            trials[sep] = _try(lines, Dialect(sep, quotes))
    if stated == "\t" and trials["\t"].regular:
        return "\t"
    if stated == "," and trials[","].borne_out:
        # Spreadsheets write .csv files with semicolons or tabs too, and then decimal commas split every line.
        return max([",", *(sep for sep in ";\t" if trials[sep].borne_out)], key=lambda sep: trials[sep].merit)

    # Runs of spaces hide empty cells, so they count only where tabs do not fit and every line does.
    if not trials["\t"].regular:
        if is_one_column_with_row_names(lines):
            return WHITESPACE
        spaced = _try(lines, Dialect(WHITESPACE, quotes))
        is_plain_table = spaced.merit > 1 or (stated is None and (spaced.headed or '" "' in text))
        if is_plain_table and not _is_one_column_of_phrases(lines):
            trials[WHITESPACE] = spaced
    best = max(trials, key=lambda sep: trials[sep].merit)
    if best == "," and _is_one_column_of_numbers(lines):
        return ";"
    return best if trials[best].merit >= _LEAST_MERIT else stated or ","


def _is_one_column_of_numbers(lines: list[str]) -> bool:
    cells = [line.strip().strip('"') for line in lines if line.strip()]
    return len(cells) > 1 and "," not in cells[0] and "," in "".join(cells) and all(map(is_value, cells[1:]))


def is_one_column_with_row_names(lines: list[str]) -> bool:
    """Tell whether the lines are as R's write.table leaves a single column: its name, then row names with values."""
    filled = [line for line in lines[:_TRIAL_ROWS] if line.strip()]
    if len(filled) < 2 or len(_spaced_cells(filled[0], quotes=True)) != 1:
        return False
    rows = [_spaced_cells(line, quotes=True) for line in filled[1:]]
    if any(len(cells) != 2 for cells in rows) or len({name for name, _ in rows}) < len(rows):
        return False
    if all(_QUOTED_START.match(line) for line in filled):
        return True
    return all(name.isdecimal() and (is_value(value) or is_missing(value)) for name, value in rows)


def _is_one_column_of_phrases(lines: list[str]) -> bool:
    """Tell whether one word stands right above lines of bare words, as "name" does above people's full names."""
    if len(lines) < 2 or len(lines[0].split()) != 1 or not lines[1].strip():
        return False
    words = "".join(lines[:_TRIAL_ROWS]).split()
    return not any(word.startswith('"') or is_value(word) for word in words)


def _try(lines: list[str], dialect: Dialect) -> _Trial:
    rows = [row for row in islice(split_rows(lines, dialect), _TRIAL_ROWS) if any(row.cells)]
    width = usual_width(rows) if rows else 0
    if width < 2:
        return _Trial()
    full = [i for i, row in enumerate(rows) if len(row.cells) == width]
    regular = len(full) >= 0.9 * (full[-1] - full[0] + 1) and 2 * len(full) > len(rows)
    headed = any(len(row.cells) >= max(width - 1, 2) and not any(map(is_value, row.cells)) for row in rows[:50])
    cells = [cell for i in full[-20:] for cell in rows[i].cells[:30] if cell] or [""]
    looks = sum(map(_look, cells)) / len(cells)
    # A wrong separator that splits every row of numbers, as a decimal comma does, leaves the header whole.
    return _Trial(regular, headed, len(full) / len(rows) * looks * (1 if headed else 0.8))


def _look(cell: str) -> float:
    """A value speaks for the separator, and a cell that still holds another separator speaks against it."""
    if is_value(cell):
        return 1.5
    return 0.4 if _UNSPLIT.search(cell) else 1.0
