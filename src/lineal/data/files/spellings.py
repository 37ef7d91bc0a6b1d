"""How numbers and missing values are spelt in cells."""

import re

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
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}(?:[ T].*)?")


def is_missing(cell: str) -> bool:
    return cell in MISSING or cell.lower() in MISSING_AMONG_NUMBERS


def is_value(cell: str) -> bool:
    """A number in any spelling, or a date."""
    return bool(_NUMBER.fullmatch(_DRESSING.sub("", cell).strip()) or _DATE.fullmatch(cell))


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_value(cell)
