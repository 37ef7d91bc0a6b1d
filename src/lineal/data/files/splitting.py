"""This module splits lines of text into rows of cells, with Python's csv."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from lineal.data.files.rows import Row
from lineal.errors import LinealError

WHITESPACE = " "  # As a separator, a space stands for any run of spaces and tabs.

_DOUBLED_QUOTE = '""'
_ESCAPED_QUOTE = '\\"'
_SPACE_AFTER_QUOTE = re.compile(r'(?<=")[ \t]+(?=[,;|\r\n]|$)')
# R's write.table puts a backslash before a quotation mark inside a cell.
_SPACED_CELL = re.compile(r'"((?:\\"|""|[^"])*+)"(?!\S)|(\S+)')


@dataclass(frozen=True)
class Dialect:
    """The separator, and whether quotation marks enclose cells or are ordinary text."""

    sep: str
    quotes: bool = True

    @property
    def allows_multiline_cells(self) -> bool:
        """Whether a quoted cell can run over several lines. Where spaces separate the cells, each line is a row."""
        return self.quotes and self.sep != WHITESPACE


def stray_quotation(line: int, cause: str) -> LinealError:
    """Return the error for a misplaced quotation mark. `cause` says what the mark does."""
    return LinealError(
        f"Line {line} has a quotation mark that {cause}. Mend that line, or pass quotes=False if quotation marks are "
        f"ordinary text in this file, or drop_lines=[{line}] to leave the line out."
    )


def split_rows(lines: Iterable[str], dialect: Dialect, *, first_line: int = 1, strict: bool = False) -> Iterator[Row]:
    """Yield a row for each line, or for each run of lines that a quoted cell joins. An empty line has no cells.

    With `strict`, a stray quotation mark is refused. Without, the rows simply end where csv gives up.
    """
    if dialect.sep == WHITESPACE:
        for number, line in enumerate(lines, first_line):
            yield Row(number, number, spaced_cells(line, dialect.quotes))
        return
    if dialect.quotes:
        lines = (with_doubled_quotes(line, dialect.sep) for line in lines)
    if strict and dialect.quotes and dialect.sep != "\t":
        lines = (_SPACE_AFTER_QUOTE.sub("", line) if '" ' in line else line for line in lines)
    quoting: Any = csv.QUOTE_MINIMAL if dialect.quotes else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=dialect.sep, quoting=quoting, skipinitialspace=True, strict=strict)
    lines_read = 0
    try:
        for cells in reader:
            last_line = first_line + reader.line_num - 1
            yield Row(first_line + lines_read, last_line, list(map(str.strip, cells)))
            lines_read = reader.line_num
    except csv.Error:
        if strict:
            raise stray_quotation(first_line + lines_read, "is never closed or is out of place") from None


def with_doubled_quotes(line: str, sep: str) -> str:
    """Double the quotation marks that R's write.table puts after a backslash, if the line makes sense no other way."""
    if _ESCAPED_QUOTE not in line or _row_pattern(sep, _DOUBLED_QUOTE).fullmatch(line):
        return line
    if _row_pattern(sep, _ESCAPED_QUOTE).fullmatch(line):
        return line.replace(_ESCAPED_QUOTE, _DOUBLED_QUOTE)
    return line


@cache
def _row_pattern(sep: str, inner_mark: str) -> re.Pattern[str]:
    """Return a pattern for a whole row in which a quotation mark inside a cell is written in this way."""
    cell = f'(?:"(?:{re.escape(inner_mark)}|[^"])*+"|[^"{re.escape(sep)}]*+)'
    return re.compile(rf"{cell}(?:{re.escape(sep)}{cell})*+\s*")


def spaced_cells(line: str, quotes: bool) -> list[str]:
    """Split a line at runs of spaces, but not within quotation marks if `quotes` is true."""
    if not quotes or '"' not in line:
        return line.split()
    cells = []
    for quoted, bare in _SPACED_CELL.findall(line):
        if bare:
            cells.append(bare)
        else:
            cells.append(quoted.replace(_ESCAPED_QUOTE, '"').replace(_DOUBLED_QUOTE, '"').strip())
    return cells
