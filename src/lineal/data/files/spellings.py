"""This module knows how numbers, durations and missing values are spelt in cells."""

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
THOUSANDS_GAP = "[ \u00a0\u202f\u2009'’]"  # Spaces of any width and apostrophes may separate thousands.
FULL_WIDTH_DIGIT = "[０-９]"
EXACT_DIGITS = 15  # A float tells apart all whole numbers of this many digits.
_INTEGER_DIGITS = 18  # A 64-bit integer holds all whole numbers of this many digits.

Kind = Literal["number", "date", "duration", "boolean", "word", "missing", "impossible date", "formula"]
Reading = Literal["", "usual", "other", "either", "likely", "list", "day", "month"]
Length = Literal["", "long", "too long"]
Century = Literal["", "soon", "far"]


class Form(NamedTuple):
    """What a cell looks like. The set of forms in a column decides its type.

    Attributes:
        kind: What the cell is. "missing" is a mark that means so only among values.
        unit: A number's percent or currency sign, or a date's offset from UTC in minutes. A bare 0 has "any".
        reading: For a number, which decimal mark it needs: the file's "usual" one, the "other" one, or "either";
            "likely" is either in a file whose mark is proven, and "list" is a comma that may separate choices.
            For a date, whether the "day" or the "month" must come first, or "either".
        whole: Whether it is bare digits.
        digits: "long" if its whole part has more digits than a float keeps, and "too long" if more than an integer.
        padded: Whether it has a leading zero.
        origin: How a workbook holds it: "stored" as a number, or as "text".
        century: For a year of two digits, whether this century would put it "soon" or "far" in the future.
    """

    kind: Kind
    unit: str = ""
    reading: Reading = ""
    whole: bool = False
    digits: Length = ""
    padded: bool = False
    origin: Literal["", "stored", "text"] = ""
    century: Century = ""


WORD = Form("word")


@dataclass(frozen=True)
class Convention:
    """How a file writes decimals.

    Attributes:
        mark: The decimal mark.
        certainty: Whether the mark is merely "presumed", "proven" by the first rows, or "given" by the user.
        commas_may_list: Whether a comma that is not the mark may join the choices of a question, as in 1,3.
    """

    mark: str = "."
    certainty: Literal["presumed", "proven", "given"] = "presumed"
    commas_may_list: bool = False

    @property
    def is_presumed_comma(self) -> bool:
        """Whether the mark is a comma only because semicolons separate the fields."""
        return self.mark == "," and self.certainty == "presumed"


def other_mark(mark: str) -> str:
    """Return the comma for the point, and the point for the comma."""
    return "," if mark == "." else "."


def _number_pattern(decimal: str) -> re.Pattern[str]:
    """Return a pattern for a number with this decimal mark, perhaps with its thousands grouped."""
    mark = re.escape(decimal)
    thousands_mark = re.escape(other_mark(decimal))
    western = rf"[1-9]\d{{0,2}}(?:(?:{thousands_mark}\d{{3}})+|(?:{THOUSANDS_GAP}\d{{3}})+)"
    indian = r"[1-9]\d?(?:,\d\d)+,\d{3}"
    mantissa = rf"(?:{western}|{indian}|\d+)(?:{mark}\d*)?|{mark}\d+"
    exponent = r"[eE][+-]?\d+"
    return re.compile(rf"[+-]?(?:(?:{mantissa})(?:{exponent})?|Inf|inf|Infinity)", re.ASCII)


_NUMBER = {mark: _number_pattern(mark) for mark in ".,"}
UNIT = rf"\s?({CURRENCY}|%)\s?"
# A negative number may be written as −1.5 with a true minus, as (1.5) or as 1.5-. Only one of the groups matches.
NEGATIVE = r"^(?:−(.*)|\((.*)\)|(.*[.,]\d+)-)$"
PLAIN_NEGATIVE = r"-\1\2\3"
DURATION = (
    r"(?i)^(?P<sign>-?)(?:(?P<days>\d+) days?,? )?(?P<hours>\d{1,6}):(?P<minutes>\d\d)"
    r"(?::(?P<seconds>\d\d(?:\.\d+)?))?(?: ?(?P<half>[ap])m)?$"
)
_DURATION = re.compile(DURATION, re.ASCII)
# This is the whole part of a number, if it has many digits. They may be grouped in thousands, or in the Indian way.
LONG_WHOLE_PART = (
    rf"^\D*(?P<digits>\d{{{EXACT_DIGITS + 1},}}"
    rf"|\d{{1,3}}(?:(?:,\d{{2,3}}){{5,}}|(?:\.\d{{3}}){{5,}}|(?:{THOUSANDS_GAP}\d{{3}}){{5,}}))"
)
_CHOICES = re.compile(r"(?P<first>[1-9]\d?),(?P<second>[1-9]\d?)")
_MOST_CHOICES = 30
_LONGEST_VALUE = 400
_PLAIN = re.compile(r"-?\d+(?:[.,]\d+)?", re.ASCII)
_ANY_MARK = Convention()


def _without_units(cell: str) -> tuple[str, set[str]]:
    """Return a number without its percent and currency signs and with a plain minus, and those signs."""
    if re.search(FULL_WIDTH_DIGIT, cell):
        cell = unicodedata.normalize("NFKC", cell)
    units = set(re.findall(UNIT, cell))
    bare = re.sub(UNIT, "", cell)
    return re.sub(NEGATIVE, PLAIN_NEGATIVE, bare), units


def _possible_marks(bare: str) -> list[str]:
    """Return the decimal marks under which the text is a number."""
    return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(bare)]


@lru_cache(maxsize=8192)
def form_of(cell: str, convention: Convention) -> Form:
    """Return what a cell looks like.

    The form depends on where the digits are, and on no digit but a leading zero. So it does not show whether a date is
    possible, which is looked into later.
    """
    if len(cell) > _LONGEST_VALUE:
        return WORD
    if cell.lower() in MISSING_AMONG_VALUES:
        return Form("missing")
    if cell.lower() in ("true", "false"):
        return Form("boolean")
    if number := _number_form(cell, convention):
        return number
    if is_date(cell):
        return Form("date")
    return Form("duration") if _DURATION.match(cell) else WORD


def _number_form(cell: str, convention: Convention) -> Form | None:
    """Return the form of a cell that is a number, and None for any other."""
    bare, units = _without_units(cell)
    marks = _possible_marks(bare)
    if not marks or len(units) > 1:
        return None
    if convention.certainty == "given" and convention.mark not in marks:
        return None
    is_whole = bool(re.fullmatch(r"[+-]?\d+", bare))
    is_bare_zero = bare == "0" and not units
    return Form(
        "number",
        unit="any" if is_bare_zero else "".join(units),
        reading=_reading(bare, marks, convention),
        whole=is_whole,
        digits=_length(bare),
        padded=bool(re.match(r"0\d", bare)),
    )


def _length(bare: str) -> Length:
    """Say how long the whole part of a number is."""
    match = re.match(LONG_WHOLE_PART, bare)
    if match is None or bare.lstrip("+-").startswith((".", ",")):
        return ""
    digits = re.sub(r"\D", "", match["digits"])
    if len(digits) > _INTEGER_DIGITS:
        return "too long"
    return "long" if len(digits) > EXACT_DIGITS else ""


def _reading(bare: str, marks: list[str], convention: Convention) -> Reading:
    """Say which decimal mark a number needs, given the `marks` under which it is a number."""
    if not re.search("[.,]", bare):
        return ""
    if marks == [other_mark(convention.mark)]:
        is_unexpected = convention.commas_may_list or convention.certainty == "proven"
        return "list" if is_unexpected and _CHOICES.fullmatch(bare) else "other"
    if len(marks) == 1 or convention.certainty == "given":
        return "usual"
    # What remains is like 1.234 or 1,234. The first is a decimal unless the file suggests decimal commas.
    has_point_before_last_three = bare[:-3].endswith(".")
    if convention.mark == "." and has_point_before_last_three:
        return "usual"
    if convention.certainty == "proven":
        return "usual" if convention.mark in bare else "likely"
    return "either"


def find_convention(cells: Iterable[str], *, sep: str | None, given: str | None) -> Convention:
    """Take the decimal mark from the numbers in the first rows. `sep` is None for a workbook."""
    if given:
        return Convention(given, "given")
    commas_may_list = sep in (",", None)
    proven = _proven_marks(cells, commas_may_list)
    if proven == {","}:
        return Convention(",", "proven")
    if sep == ";" and proven != {"."}:
        return Convention(",", "presumed")
    return Convention(".", "proven" if proven else "presumed", commas_may_list)


def _proven_marks(cells: Iterable[str], commas_may_list: bool) -> set[str]:
    """Return each decimal mark without which some cell would be no number."""
    proven: set[str] = set()
    for cell in cells:
        may_prove_comma = "," in cell and "," not in proven
        may_prove_point = "." in cell and "." not in proven
        if not (may_prove_comma or may_prove_point):
            continue
        bare, _ = _without_units(cell)
        marks = _possible_marks(bare)
        if len(marks) == 1 and not (commas_may_list and _may_be_choices(cell)):
            proven.add(marks[0])
    return proven


def _may_be_choices(cell: str) -> bool:
    """Tell whether a cell such as 1,3 may list two choices of a question, which would be small and in order."""
    match = _CHOICES.fullmatch(cell)
    return match is not None and int(match["first"]) < int(match["second"]) <= _MOST_CHOICES


def number_in(cell: str, mark: str) -> float:
    """Return a cell's number, in any spelling, or NaN if it holds none."""
    thousands_mark = other_mark(mark)
    if _PLAIN.fullmatch(cell) and thousands_mark not in cell:
        return float(cell.replace(",", "."))
    bare, units = _without_units(cell)
    if not _NUMBER[mark].fullmatch(bare):
        return math.nan
    ungrouped = re.sub(rf"{THOUSANDS_GAP}|[{thousands_mark}]", "", bare)
    number = float(ungrouped.replace(",", "."))
    return number / 100 if "%" in units else number


def is_missing(cell: str) -> bool:
    """Tell whether a cell is blank, or holds any of the marks that mean missing among values."""
    return not cell or cell in MISSING or cell.lower() in MISSING_AMONG_VALUES


def is_value(cell: str) -> bool:
    """Tell whether a cell is a number in any spelling, a date or a duration."""
    return bool(_PLAIN.fullmatch(cell)) or form_of(cell, _ANY_MARK).kind in ("number", "date", "duration")


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_value(cell)
