"""How numbers and missing values are spelt in cells."""

import re
from collections.abc import Collection
from functools import lru_cache

# Missing in any column.
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NaT", "NULL", "#NULL!", ".", "\\N")
# Missing among numbers or dates, but perhaps a group among words. "None" is always a group.
MISSING_AMONG_NUMBERS = frozenset(
    {"na", "n/a", "n.a.", "n.a", "nan", "null", "missing", "-", "--", "---", "–", "—", "?", "..", "#div/0!", "#value!"}
    | {"#num!", "#ref!", "#name?", "#nv"}
)

CURRENCY = r"[$€£¥₹]"
GAP = "[ \u00a0\u202f\u2009'’]"


def number_pattern(decimal: str) -> str:
    """A number with this decimal mark, perhaps with its thousands grouped."""
    mark, other = (r"\.", ",") if decimal == "." else (",", r"\.")
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{other}\d{{3}})+|(?:{GAP}\d{{3}})+)|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    return rf"[+-]?(?:(?:{grouped}|\d+)(?:{mark}\d*)?|{mark}\d+)(?:[eE][+-]?\d+)?|[+-]?(?:Inf|inf|Infinity)"


_DRESSING = re.compile(rf"{CURRENCY}|[%()−]")
_NUMBER = re.compile(f"{number_pattern('.')}|{number_pattern(',')}")
_WITH_MARK = {mark: re.compile(number_pattern(mark)) for mark in ".,"}
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}(?:[ T].*)?")


def is_missing(cell: str) -> bool:
    return cell in MISSING or cell.lower() in MISSING_AMONG_NUMBERS


@lru_cache(maxsize=4096)
def is_value(cell: str) -> bool:
    """A number in any spelling, or a date."""
    return bool(_NUMBER.fullmatch(_DRESSING.sub("", cell).strip()) or _DATE.fullmatch(cell))


def decimal_marks(cells: Collection[str]) -> list[str]:
    """The marks under which all these cells are plain numbers or missing."""
    return [mark for mark, pattern in _WITH_MARK.items() if all(pattern.fullmatch(c) or is_missing(c) for c in cells)]


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_value(cell)
