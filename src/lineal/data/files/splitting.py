"""Lines of text into rows of cells, and the choice of separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from lineal.data.files.layout import HEAD_ROWS, Row
from lineal.data.files.spellings import is_value
from lineal.errors import LinealError

WHITESPACE = " "
_SEPARATORS = ("\t", ";", ",", "|", WHITESPACE)
_UNSPLIT = re.compile(r'[\t;,|"]')
_SPACE_AFTER_QUOTE = re.compile(r'(?<=")[ \t]+(?=[,;|\r\n]|$)')


def split_rows(lines: Iterable[str], sep: str, *, first_line: int = 1, strict: bool = False) -> Iterator[Row]:
    if sep == WHITESPACE:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    elif strict:
        lines = (_SPACE_AFTER_QUOTE.sub("", line) if '" ' in line and sep != "\t" else line for line in lines)
    reader = csv.reader(
        lines, delimiter=sep, skipinitialspace=True, escapechar="\\" if sep == WHITESPACE else None, strict=strict
    )
    done = 0
    try:
        for cells in reader:
            yield Row(first_line + done, first_line + reader.line_num - 1, [cell.strip() for cell in cells])
            done = reader.line_num
    except csv.Error as error:
        if strict:
            raise LinealError(
                f"Line {first_line + done} has a quotation mark that is never closed or is out of place ({error}). "
                f"The file may be cut short. Mend that line, or pass drop_lines=[{first_line + done}]."
            ) from None


def choose_separator(lines: list[str], *, prefer_comma: bool) -> str:
    """The separator that gives rows of one length whose cells look whole."""
    text = "".join(lines)
    merits = {sep: _merit(lines, sep) if sep in text.replace("\t", "\t ") else 0 for sep in _SEPARATORS}
    if prefer_comma and merits[WHITESPACE] <= 1:
        merits[WHITESPACE] = 0
    best = max(merits, key=merits.__getitem__)
    cells = [line.strip().strip('"') for line in lines if line.strip()]
    one_column = len(cells) > 1 and "," not in cells[0] and best == "," and all(map(is_value, cells[1:]))
    if one_column or merits[best] < 0.35:
        return ";" if one_column else ","
    return best


def _merit(lines: list[str], sep: str) -> float:
    rows = [row.cells for row in islice(split_rows(lines, sep), HEAD_ROWS) if any(row.cells)]
    width = Counter(map(len, rows[len(rows) // 3 :])).most_common(1)[0][0] if rows else 0
    if width < 2:
        return 0
    regular = [cells for cells in rows if len(cells) == width]
    cells = [cell for row in regular[-40:] for cell in row[:50]]
    looks = sum(1.5 if is_value(cell) else 0.4 if _UNSPLIT.search(cell) else 1 for cell in cells) / len(cells)
    # A wrong separator that splits every row of numbers, as a decimal comma does, leaves the header whole.
    has_header = any(len(cells) >= max(width - 1, 2) and not any(map(is_value, cells)) for cells in rows[:50])
    return len(regular) / len(rows) * looks * (1 if has_header else 0.8)
