"""How numbers, durations and missing values are spelt in cells."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from lineal.data.files.dates import is_date

# These are missing in any column.
MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NaT", "NULL", "#NULL!", ".", "\\N"})
# These are missing among numbers or dates, but may be a group among words. "None" is always a group.
MISSING_AMONG_VALUES = frozenset(
    {"na", "n/a", "n.a.", "n.a", "nan", "null", "missing", "-", "--", "---", "–", "—", "?", "..", "#div/0!", "#value!"}
    | {"#num!", "#ref!", "#name?", "#nv"}
)

CURRENCY = r"[$€£¥₹]"
GAP = "[ \u00a0\u202f\u2009'’]"
EXACT_DIGITS = 15  # A float tells apart all whole numbers of this many digits.
_INTEGER_DIGITS = 18  # So does a 64-bit integer.

Kind = Literal["number", "date", "duration", "boolean", "word", "missing", "impossible date", "formula"]


class Form(NamedTuple):
    """What a cell looks like. The set of forms in a column decides its type.

    Attributes:
        kind: What the cell is. "missing" is a mark that means so only among values.
        unit: A number's percent or currency sign, or a date's offset from UTC in minutes.
        reading: For a number, which decimal mark it needs: the file's "usual" one, the "other" one, or "either";
            "likely" is either in a file whose mark is proven, and "list" is a comma that may separate choices.
            For a date, whether the "day" or the "month" must come first, or "either".
        whole: Whether it is bare digits.
        digits: "long" for more digits than a float keeps, and "too long" for more than an integer keeps.
        padded: Whether it has a leading zero.
        origin: How a workbook holds it: "stored" as a number, or as "text".
        century: For a year of two digits, whether this century would put it "soon" or "far" in the future.
    """

    kind: Kind
    unit: str = ""
    reading: str = ""
    whole: bool = False
    digits: str = ""
    padded: bool = False
    origin: str = ""
    century: str = ""


WORD = Form("word")


@dataclass(frozen=True)
class Convention:
    """A file's decimal `mark`, and whether it is merely "presumed", "proven" by the first rows, or "given".

    Where `commas_list`, a comma that is not the file's mark may join the choices of a question, as in 1,3.
    """

    mark: str = "."
    standing: Literal["presumed", "proven", "given"] = "presumed"
    commas_list: bool = False

    @property
    def other(self) -> str:
        return "," if self.mark == "." else "."


def _number_pattern(decimal: str) -> re.Pattern[str]:
    """Match a number with this decimal mark, perhaps with its thousands grouped in the Western or the Indian way."""
    mark = re.escape(decimal)
    other = "," if decimal == "." else r"\."
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{other}\d{{3}})+|(?:{GAP}\d{{3}})+)|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    finite = rf"(?:(?:{grouped}|\d+)(?:{mark}\d*)?|{mark}\d+)(?:[eE][+-]?\d+)?"
    return re.compile(rf"[+-]?(?:{finite}|Inf|inf|Infinity)", re.ASCII)


_NUMBER = {mark: _number_pattern(mark) for mark in ".,"}
UNIT = rf"\s?({CURRENCY}|%)\s?"
NEGATIVE = r"^(?:−(.*)|\((.*)\)|(.*[.,]\d+)-)$"
DURATION = (
    r"(?i)^(?P<sign>-?)(?:(?P<days>\d+) days?,? )?(?P<hours>\d{1,6}):(?P<minutes>\d\d)"
    r"(?::(?P<seconds>\d\d(?:\.\d+)?))?(?: ?(?P<half>[ap])m)?$"
)
_DURATION = re.compile(DURATION, re.ASCII)
_CHOICES = re.compile(r"([1-9]\d?),([1-9]\d?)")
_MOST_CHOICES = 30
_LONGEST_VALUE = 400


def _undressed(cell: str) -> tuple[str, set[str]]:
    """Return a number without its percent and currency signs and with a plain minus, and those signs."""
    plain = unicodedata.normalize("NFKC", cell) if re.search("[０-９]", cell) else cell
    units = set(re.findall(UNIT, plain))
    return re.sub(NEGATIVE, r"-\1\2\3", re.sub(UNIT, "", plain)), units


def _possible_marks(bare: str) -> list[str]:
    return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(bare)]


@lru_cache(maxsize=8192)
def form_of(cell: str, convention: Convention) -> Form:
    """The form depends on where the digits are, and on no digit but a leading zero. Dates are looked into later."""
    if len(cell) > _LONGEST_VALUE:
        return WORD
    if cell.lower() in MISSING_AMONG_VALUES:
        return Form("missing")
    if cell.lower() in ("true", "false"):
        return Form("boolean")
    bare, units = _undressed(cell)
    marks = _possible_marks(bare)
    if convention.standing == "given" and convention.mark not in marks:
        marks = []
    if marks and len(units) <= 1:
        whole = bool(re.fullmatch(r"[+-]?\d+", bare))
        return Form(
            "number",
            unit="any" if bare == "0" and not units else "".join(units),
            reading=_reading(bare, marks, convention),
            whole=whole,
            digits=_length(bare.lstrip("+-")) if whole else "",
            padded=bool(re.match(r"0\d", bare)),
        )
    if is_date(cell):
        return Form("date")
    return Form("duration") if _DURATION.match(cell) else WORD


def _length(digits: str) -> str:
    if len(digits) > _INTEGER_DIGITS:
        return "too long"
    return "long" if len(digits) > EXACT_DIGITS else ""


def _reading(bare: str, marks: list[str], convention: Convention) -> str:
    if not re.search("[.,]", bare):
        return ""
    if marks == [convention.other]:
        is_unexpected = convention.commas_list or convention.standing == "proven"
        return "list" if is_unexpected and _CHOICES.fullmatch(bare) else "other"
    if len(marks) == 1 or convention.standing == "given" or convention.mark == "." == bare[-4:-3]:
        return "usual"
    if convention.standing == "proven":
        return "usual" if convention.mark in bare else "likely"
    return "either"


def find_convention(cells: Iterable[str], *, sep: str | None, given: str | None) -> Convention:
    """Take the decimal mark from the numbers in the first rows. `sep` is None for a workbook."""
    if given:
        return Convention(given, "given")
    commas_list = sep in (",", None)
    shown = set()
    for cell in cells:
        if ("," not in cell or "," in shown) and ("." not in cell or "." in shown):
            continue
        marks = _possible_marks(_undressed(cell)[0])
        if len(marks) == 1 and not (commas_list and _may_be_choices(cell)):
            shown.add(marks[0])
    if sep == ";" and shown != {"."}:
        return Convention(",", "proven" if shown == {","} else "presumed")
    if shown == {","}:
        return Convention(",", "proven")
    return Convention(".", "proven" if shown else "presumed", commas_list)


def _may_be_choices(cell: str) -> bool:
    match = _CHOICES.fullmatch(cell)
    return match is not None and int(match[1]) < int(match[2]) <= _MOST_CHOICES


_PLAIN = re.compile(r"-?\d+(?:[.,]\d+)?", re.ASCII)
_ANY_MARK = Convention()


def number_in(cell: str, mark: str) -> float:
    """Return a cell's number, in any spelling, or NaN if it holds none."""
    if _PLAIN.fullmatch(cell) and ("," if mark == "." else ".") not in cell:
        return float(cell.replace(",", "."))
    bare, units = _undressed(cell)
    if not _NUMBER[mark].fullmatch(bare):
        return math.nan
    number = float(re.sub(rf"{GAP}|[{',' if mark == '.' else '.'}]", "", bare).replace(",", "."))
    return number / 100 if "%" in units else number


def is_missing(cell: str) -> bool:
    return not cell or cell in MISSING or cell.lower() in MISSING_AMONG_VALUES


def is_value(cell: str) -> bool:
    """Tell whether a cell is a number in any spelling, a date or a duration."""
    return bool(_PLAIN.fullmatch(cell)) or form_of(cell, _ANY_MARK).kind in ("number", "date", "duration")


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_value(cell)
