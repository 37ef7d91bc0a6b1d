"""This module chooses the separator of a text file, by trying each on its first lines."""

import re
from dataclasses import dataclass
from itertools import islice

from lineal.data.files.rows import Row, usual_width
from lineal.data.files.spellings import is_missing, is_value
from lineal.data.files.splitting import WHITESPACE, Dialect, spaced_cells, split_rows

SEPARATORS_BY_SUFFIX = {".csv": ",", ".tsv": "\t", ".tab": "\t"}

_SEPARATORS = ("\t", ";", ",", "|")  # Of two that score alike, the earlier wins.
_UNSPLIT = re.compile(r'[\t;,|"]')
_QUOTED_START = re.compile(r'"[^"]*"\s')

_TRIAL_ROWS = 150
_MOST_HEADER_ROWS = 50
_SCORED_ROWS = 20
_SCORED_FIELDS = 30
_LEAST_REGULAR_SHARE = 0.9

_VALUE_SCORE = 1.5
_WORD_SCORE = 1.0
_UNSPLIT_SCORE = 0.4
_NO_HEADER_FACTOR = 0.8
_LEAST_SCORE = 0.35


@dataclass(frozen=True)
class _Trial:
    """How the first lines fare under one separator.

    Attributes:
        is_regular: Whether nearly all lines, titles and notes aside, have one number of fields.
        has_header: Whether a line of words has that number too.
        score: The share of the lines that have that number, times the mean score of their cells.
    """

    is_regular: bool = False
    has_header: bool = False
    score: float = 0.0

    @property
    def is_convincing(self) -> bool:
        return self.is_regular and self.has_header


def choose_separator(lines: list[str], by_suffix: str | None, quotes: bool) -> str:
    """Return the separator that the file's ending implies if the lines bear it out, and otherwise the best fit."""
    text = "".join(lines)
    trials = {sep: _trial(lines, Dialect(sep, quotes)) if sep in text else _Trial() for sep in _SEPARATORS}
    if by_suffix == "\t" and trials["\t"].is_regular:
        return "\t"
    if by_suffix == "," and trials[","].is_convincing:
        # Spreadsheets write .csv files with semicolons or tabs too, and then decimal commas split every line.
        convincing = [sep for sep in (",", ";", "\t") if trials[sep].is_convincing]
        return max(convincing, key=lambda sep: trials[sep].score)

    # Runs of spaces hide empty cells, so they count only where tabs do not fit and every line does.
    if not trials["\t"].is_regular:
        if is_one_column_with_row_names(lines):
            return WHITESPACE
        spaced = _trial(lines, Dialect(WHITESPACE, quotes))
        has_values = spaced.score > _WORD_SCORE
        may_be_table_of_words = by_suffix is None and (spaced.has_header or '" "' in text)
        if (has_values or may_be_table_of_words) and not _is_one_column_of_phrases(lines):
            trials[WHITESPACE] = spaced
    best = max(trials, key=lambda sep: trials[sep].score)
    if best == "," and _is_one_column_of_numbers(lines):
        return ";"  # This leaves the numbers whole, and suggests that their commas are decimal marks.
    if trials[best].score >= _LEAST_SCORE:
        return best
    return by_suffix or ","


def _is_one_column_of_numbers(lines: list[str]) -> bool:
    """Tell whether a heading with no comma stands above lines that are each one value, some with a comma."""
    cells = [line.strip().strip('"') for line in lines if line.strip()]
    if len(cells) < 2:
        return False
    heading, *below = cells
    return "," not in heading and any("," in cell for cell in below) and all(map(is_value, below))


def is_one_column_with_row_names(lines: list[str]) -> bool:
    """Tell whether the lines are as R's write.table leaves a single column: its name, then row names with values."""
    filled = [line for line in lines[:_TRIAL_ROWS] if line.strip()]
    if len(filled) < 2 or len(spaced_cells(filled[0], quotes=True)) != 1:
        return False
    rows = [spaced_cells(line, quotes=True) for line in filled[1:]]
    if any(len(cells) != 2 for cells in rows):
        return False
    if len({name for name, _ in rows}) < len(rows):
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


def _trial(lines: list[str], dialect: Dialect) -> _Trial:
    rows = [row for row in islice(split_rows(lines, dialect), _TRIAL_ROWS) if any(row.cells)]
    width = usual_width(rows) if rows else 0
    if width < 2:
        return _Trial()
    fitting = [i for i, row in enumerate(rows) if len(row.cells) == width]
    rows_in_table = fitting[-1] - fitting[0] + 1
    is_regular = len(fitting) >= _LEAST_REGULAR_SHARE * rows_in_table and len(fitting) > len(rows) / 2
    has_header = any(_may_be_header(row, width) for row in rows[:_MOST_HEADER_ROWS])
    last_fitting = [rows[i] for i in fitting[-_SCORED_ROWS:]]
    score = len(fitting) / len(rows) * _mean_cell_score(last_fitting)
    # A wrong separator that splits every row of numbers, as a decimal comma does, leaves the header whole.
    if not has_header:
        score *= _NO_HEADER_FACTOR
    return _Trial(is_regular, has_header, score)


def _may_be_header(row: Row, width: int) -> bool:
    """Tell whether a row has no values, and several fields that fall short of the table's by one at most."""
    return len(row.cells) >= max(width - 1, 2) and not any(map(is_value, row.cells))


def _mean_cell_score(rows: list[Row]) -> float:
    cells = [cell for row in rows for cell in row.cells[:_SCORED_FIELDS] if cell]
    if not cells:
        return _WORD_SCORE
    return sum(map(_cell_score, cells)) / len(cells)


def _cell_score(cell: str) -> float:
    """Return how much a cell speaks for the separator: most if it is a value, least if it holds another separator."""
    if is_value(cell):
        return _VALUE_SCORE
    if _UNSPLIT.search(cell):
        return _UNSPLIT_SCORE
    return _WORD_SCORE
