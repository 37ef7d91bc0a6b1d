"""This module reads cells of text as numbers, dates and durations."""

import datetime as dt
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lineal.data.columns import MICROSECONDS_A_SECOND
from lineal.data.files import strings
from lineal.data.files.dates import WrittenDate
from lineal.data.files.spellings import (
    DURATION,
    EXACT_DIGITS,
    FULL_WIDTH_DIGIT,
    LONG_WHOLE_PART,
    NEGATIVE,
    PLAIN_NEGATIVE,
    THOUSANDS_GAP,
    UNIT,
    Convention,
    Form,
    form_of,
    other_mark,
)
from lineal.data.files.table import Cells
from lineal.numerics.arrays import Array

_IS_NUMBER_BYTE = np.zeros(256, bool)
_IS_NUMBER_BYTE[list(b"0123456789+-.,eE")] = True
_PROBE_CELLS = 20  # This many cells are tried first, so that most columns that would fail do so at once.
_PROBE_BYTES = 100
_UNSIGNED_DIGITS = 19  # An unsigned 64-bit integer holds all whole numbers of this many digits.
_LONGEST_SECONDS = 8e12  # This is about 250,000 years, near the most microseconds that 64 bits hold.


class CodedForms(NamedTuple):
    """The forms of some cells. `codes` has each cell's position among `forms`, in which a form may occur twice."""

    forms: list[Form]
    codes: Array


class ClockFields(NamedTuple):
    """The fields of durations or clock times, each with an entry for every cell. Hours are on the 24-hour clock."""

    sign: Array
    days: Array
    hours: Array
    minutes: Array
    seconds: Array


def plain_numbers(cells: Cells, missing: Collection[str]) -> pa.Array | None:
    """Return the cells as Arrow numbers if each is missing or plainly a number, and otherwise None.

    This is the quick way through a large file. It declines whatever needs a closer look: leading zeros, separators of
    thousands, and more digits than a float keeps.
    """
    if cells.numbers is not None:
        return cells.numbers
    text = cells.text
    if cells.stored is not None or cells.convention.is_presumed_comma or not _begins_like_numbers(text, missing):
        return None
    data = strings.buffers(text).data
    has_letters = data.max(initial=0) > ord("9")
    if has_letters or any(code[:1].isdigit() or code.startswith("-") for code in missing):
        text = strings.without(text, missing)
        data = strings.buffers(text).data
        if not _IS_NUMBER_BYTE.take(data).all():
            return None
    if strings.has_leading_zero(text):
        return None
    mark = cells.convention.mark
    numbers = _cast(text, data, mark)
    if numbers is None and "." in missing:
        text = strings.without(text, ["."])
        numbers = _cast(text, strings.buffers(text).data, mark)
    if numbers is None or not are_exact(numbers):
        return None
    return numbers


def _begins_like_numbers(text: pa.StringArray, missing: Collection[str]) -> bool:
    """Tell whether each of the first few cells is missing, or begins with a digit, a sign or a point."""
    present = [cell for cell in text[:_PROBE_CELLS].to_pylist() if cell is not None and cell not in missing]
    return all(cell[0].isdigit() or cell[0] in "+-." for cell in present)


def are_exact(numbers: pa.Array) -> bool:
    """Tell whether Arrow numbers are all finite, and small enough for a float to keep every digit of a whole one."""
    if numbers.null_count:
        numbers = numbers.drop_null()
    values = numbers.to_numpy()
    limit = 10**EXACT_DIGITS
    return bool(values.min(initial=0) > -limit and values.max(initial=0) < limit)


def would_floats_round(long_numbers: pa.StringArray) -> bool:
    """Tell whether a float would change the whole part of any of these cells, whose forms all have many digits."""
    digits = long_numbers
    if pc.ascii_is_decimal(digits).false_count:
        bare = pc.replace_substring_regex(pc.utf8_normalize(long_numbers, "NFKC"), UNIT, "")
        whole_parts = pc.extract_regex(bare, LONG_WHOLE_PART).field("digits")
        digits = pc.replace_substring_regex(whole_parts, r"\D", "")
    is_short = pc.less_equal(pc.binary_length(digits), _UNSIGNED_DIGITS)
    if would_floats_round_integers(digits.filter(is_short).cast(pa.uint64()).to_numpy()):
        return True
    longer = (cell.as_py() for cell in digits.filter(pc.invert(is_short)))
    return any(float(text) != int(text) for text in longer)


def would_floats_round_integers(integers: Array) -> bool:
    """Tell whether a float would change any of these 64-bit integers."""
    floats = integers.astype(float)
    # The largest integers round up to a float that is beyond their type, and so cannot be converted back.
    if floats.max(initial=0) >= float(np.iinfo(integers.dtype).max):
        return True
    return bool((floats.astype(integers.dtype) != integers).any())


def _cast(text: pa.StringArray, data: Array, mark: str) -> pa.Array | None:
    """Return bare digits as integers, other numbers as floats, and None for anything else. `data` is the bytes."""
    if mark == ",":
        if (data == ord(".")).any():
            return None
        text = pc.replace_substring(text, ",", ".")
    has_mark = mark.encode() in data[:_PROBE_BYTES].tobytes() or (data == ord(mark)).any()
    if not has_mark:
        integers = _cast_or_none(text, pa.int64())
        if integers is not None:
            return integers
    return _cast_or_none(text, pa.float64())


def _cast_or_none(text: pa.StringArray, arrow_type: pa.DataType) -> pa.Array | None:
    try:
        text[:_PROBE_CELLS].cast(arrow_type)  # A cast that fails does so slowly, for it goes on to the end.
        return text.cast(arrow_type)
    except pa.ArrowInvalid:
        return None


def forms_of(distinct: pa.StringArray, convention: Convention) -> CodedForms:
    """Return the forms of some cells, with one entry in `forms` for each distinct shape."""
    shapes = strings.shapes(distinct).dictionary_encode()
    forms = [form_of(shape, convention) for shape in shapes.dictionary.to_pylist()]
    return CodedForms(forms, shapes.indices.to_numpy())


def as_numbers(text: pa.StringArray, mark: str, *, whole: bool = False) -> pa.Array:
    """Read cells that are all numbers, in any spelling, or null. A percentage becomes a share."""
    if pc.match_substring_regex(text, FULL_WIDTH_DIGIT).true_count:
        text = pc.utf8_normalize(text, "NFKC")
    in_percent = pc.match_substring(text, "%")
    bare = pc.replace_substring_regex(text, UNIT, "")
    has_unusual_minus = pc.match_substring_regex(bare, r"^[−(]|-$").true_count > 0
    if has_unusual_minus:
        bare = pc.replace_substring_regex(bare, NEGATIVE, PLAIN_NEGATIVE)
    plus_or_grouping = rf"^\+|{THOUSANDS_GAP}|[{other_mark(mark)}]"
    bare = pc.replace_substring_regex(bare, plus_or_grouping, "")
    if whole:
        return bare.cast(pa.int64())
    numbers = pc.replace_substring(bare, ",", ".").cast(pa.float64())
    if in_percent.true_count:
        return pc.divide(numbers, pc.if_else(in_percent, 100.0, 1.0))
    return numbers


def numbers_among(cells: Cells) -> Array:
    """Return each cell as a number under the file's decimal mark, or NaN where it is none."""
    convention = Convention(cells.convention.mark, "given")
    distinct = pc.unique(cells.text).drop_null()
    forms, codes = forms_of(distinct, convention)
    is_number_form = np.array([form.kind == "number" for form in forms], bool)
    distinct = distinct.filter(is_number_form[codes])
    numbers = as_numbers(distinct, convention.mark).take(pc.index_in(cells.text, distinct))
    return np.asarray(numbers.to_numpy(zero_copy_only=False))


def as_iso_dates(text: pa.StringArray) -> pa.TimestampArray | None:
    """Return the cells as Arrow timestamps if all are written as 2024-03-31 08:30, and otherwise None."""
    return _cast_or_none(text, pa.timestamp("us"))


def as_dates(text: pa.StringArray, dayfirst: bool, latest: dt.datetime) -> Array:
    """Read cells that are all dates or null. A time with a zone becomes UTC."""
    stamps = as_iso_dates(text)
    if stamps is None:
        distinct = text.dictionary_encode()
        dates = map(WrittenDate.of, distinct.dictionary.to_pylist())
        moments = [date.moment(dayfirst, latest) - dt.timedelta(minutes=date.offset) for date in dates]
        stamps = pa.array(moments, pa.timestamp("us")).take(distinct.indices)
    return np.asarray(stamps.to_numpy(zero_copy_only=False))


def clock_fields(text: pa.StringArray) -> ClockFields:
    """Return the fields of cells that are all durations, clock times or null."""
    matches = pc.extract_regex(text, DURATION)
    groups = {field.name: group for field, group in zip(matches.type, matches.flatten(), strict=True)}
    hours = _zero_if_blank(groups["hours"])
    half_of_day = pc.utf8_lower(pc.fill_null(groups["half"], "")).to_numpy(zero_copy_only=False)
    hours_before_half = np.where(half_of_day == "p", 12, 0)
    is_negative = groups["sign"].to_numpy(zero_copy_only=False) == "-"
    return ClockFields(
        sign=np.where(is_negative, -1, 1),
        days=_zero_if_blank(groups["days"]),
        hours=np.where(half_of_day == "", hours, hours % 12 + hours_before_half),
        minutes=_zero_if_blank(groups["minutes"]),
        seconds=_zero_if_blank(groups["seconds"]),
    )


def _zero_if_blank(digits: pa.StringArray) -> Array:
    """Return digits as floats, with 0 for a field that was left out and NaN for a cell that is null."""
    filled = pc.if_else(pc.equal(digits, ""), "0", digits)
    return np.asarray(filled.cast(pa.float64()).to_numpy(zero_copy_only=False))


def as_durations(text: pa.StringArray) -> Array:
    """Read cells that are all durations, clock times or null."""
    fields = clock_fields(text)
    hours = 24 * fields.days + fields.hours
    minutes = 60 * hours + fields.minutes
    seconds = 60 * minutes + fields.seconds
    return from_seconds(fields.sign * seconds)


def from_seconds(seconds: Array) -> Array:
    """Return seconds as NumPy durations. One that is infinite, or beyond 250,000 years, becomes missing."""
    usable = np.abs(seconds) < _LONGEST_SECONDS
    seconds = np.where(usable, seconds, 0)
    # The whole seconds are scaled as integers, since a float would lose the last digits of a distant date.
    whole = np.floor(seconds)
    fraction = seconds - whole
    microseconds = whole.astype(np.int64) * MICROSECONDS_A_SECOND
    microseconds += np.round(fraction * MICROSECONDS_A_SECOND).astype(np.int64)
    return np.where(usable, microseconds.astype("m8[us]"), np.timedelta64("NaT", "us"))
