"""This module finds the notes under a table, in text and sheets alike."""

import re
from collections.abc import Sequence

from lineal.data.files.layout import Layout
from lineal.data.files.rows import Row
from lineal.data.files.spellings import is_value, is_word

_NOTE = re.compile(r"[#*†]+ |\*+[^\W\d]|(notes?|sources?|quelle|fuente)\s*[:.]|(generated|exported) ", re.IGNORECASE)
_SPACES_IN_SENTENCE = 3


def notes_below(tail: Sequence[Row], layout: Layout, kept: frozenset[int]) -> list[Row]:
    """Return the notes among a file's last rows.

    The sentences at the end of the file are notes from the first of them that follows a gap, is marked as a note, or
    lies in a field of numbers.
    """
    sentences: list[Row] = []
    notes: list[Row] = []
    for row in reversed(tail):
        if not row.filled:
            notes = list(sentences)
        elif row.line in kept or not _is_sentence(row, layout):
            break
        else:
            sentences.insert(0, row)
            if is_marked_note(row) or row.filled[0] in layout.numeric:
                notes = list(sentences)
    return notes


def is_marked_note(row: Row) -> bool:
    """Tell whether a row begins as notes do, with a footnote's mark or a word such as "Source:"."""
    return _NOTE.match(row.text) is not None


def _is_sentence(row: Row, layout: Layout) -> bool:
    """Tell whether a row reads as a sentence rather than as a row of the table."""
    n_headings = sum(1 for heading in layout.headings if heading)
    is_one_column_of_words = n_headings == 1 and not layout.numeric
    if is_one_column_of_words or not is_word(row.first_cell):
        return False
    fits_table = len(row.cells) == layout.width
    if not fits_table and is_marked_note(row):
        return True
    if len(row.filled) > 1:
        # A separator in a note splits it into cells, which then have no values and are not as many as the fields.
        return not fits_table and not any(map(is_value, row.cells)) and row.text.count(" ") >= _SPACES_IN_SENTENCE

    leftmost_field = min((each.filled[0] for each in layout.sample), default=0)
    if row.filled[0] > leftmost_field:
        return False
    cell = row.first_cell
    fewest_spaces = _SPACES_IN_SENTENCE if fits_table else 1
    return is_marked_note(row) or ": " in cell or cell.count(" ") >= fewest_spaces
