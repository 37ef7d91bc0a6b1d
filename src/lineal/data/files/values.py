"""Cells of text as numbers, dates and durations."""

import datetime as dt
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lineal.data.files import strings
from lineal.data.files.dates import WrittenDate
from lineal.data.files.spellings import DURATION, EXACT_DIGITS, GAP, NEGATIVE, UNIT, Convention, Form, form_of
from lineal.data.files.table import Cells
from lineal.numerics.arrays import Array

_OF_PLAIN_NUMBERS = np.zeros(256, bool)
_OF_PLAIN_NUMBERS[list(b"0123456789+-.,eE")] = True
_PROBE = 20


def plain_numbers(cells: Cells, missing: Collection[str]) -> Any:
    """Return the cells as Arrow numbers if each is missing or plainly a number, and otherwise None.

    This is the quick way through a large file. It declines whatever needs a closer look: leading zeros, separators of
    thousands, and more digits than a float keeps.
    """
    if cells.numbers is not None:
        return cells.numbers
    text = cells.text
    mark = cells.convention.mark
    if cells.stored is not None or (mark == "," and cells.convention.standing == "presumed"):
        return None
    for cell in text[:_PROBE].to_pylist():
        if cell is not None and cell not in missing and not (cell[0] in "+-." or cell[0].isdigit()):
            return None
    _, data = strings.buffers(text)
    if data.max(initial=0) > ord("9") or any(code[:1].isdigit() or code[:1] == "-" for code in missing):
        text = strings.without(text, missing)
        _, data = strings.buffers(text)
        if not _OF_PLAIN_NUMBERS.take(data).all():
            return None
    if strings.has_leading_zero(text):
        return None
    numbers = _cast(text, data, mark)
    if numbers is None and "." in missing:
        text = strings.without(text, ["."])
        numbers = _cast(text, strings.buffers(text)[1], mark)
    return numbers if numbers is not None and are_exact(numbers) else None


def are_exact(numbers: Any) -> bool:
    """Tell whether Arrow numbers are all finite, and small enough for a float to keep every digit of a whole one."""
    values = numbers.drop_null().to_numpy() if numbers.null_count else numbers.to_numpy()
    return bool(values.min(initial=0) > -(10**EXACT_DIGITS) and values.max(initial=0) < 10**EXACT_DIGITS)


def _cast(text: Any, data: Array, mark: str) -> Any:
    """Bare digits become integers, and the rest floats."""
    if mark == ",":
        if (data == ord(".")).any():
            return None
        text = pc.replace_substring(text, ",", ".")
    may_be_whole = mark.encode() not in data[:100].tobytes() and not (data == ord(mark)).any()
    for kind in (pa.int64(), pa.float64()) if may_be_whole else (pa.float64(),):
        try:
            text[:_PROBE].cast(kind)  # A cast that fails does so slowly, for it goes on to the end.
            return text.cast(kind)
        except pa.ArrowInvalid:
            continue
    return None


def forms_of(distinct: Any, convention: Convention) -> tuple[list[Form], Array]:
    """Return the forms of some cells' shapes, and the position of each cell's form among them."""
    shapes = strings.shapes(distinct).dictionary_encode()
    return [form_of(shape, convention) for shape in shapes.dictionary.to_pylist()], shapes.indices.to_numpy()


def as_numbers(text: Any, mark: str, *, whole: bool = False) -> Any:
    """Read cells that are all numbers, in any spelling, or null. A percentage becomes a share."""
    if pc.match_substring_regex(text, "[０-９]").true_count:
        text = pc.utf8_normalize(text, "NFKC")
    in_percent = pc.match_substring(text, "%")
    bare = pc.replace_substring_regex(text, UNIT, "")
    if pc.match_substring_regex(bare, r"^[−(]|-$").true_count:
        bare = pc.replace_substring_regex(bare, NEGATIVE, r"-\1\2\3")
    bare = pc.replace_substring_regex(bare, rf"^\+|{GAP}|[{'.' if mark == ',' else ','}]", "")
    if whole:
        return bare.cast(pa.int64())
    numbers = pc.replace_substring(bare, ",", ".").cast(pa.float64())
    return pc.divide(numbers, pc.if_else(in_percent, 100.0, 1.0)) if in_percent.true_count else numbers


def numbers_among(cells: Cells) -> Array:
    """Return each cell as a number under the file's decimal mark, or NaN where it is none."""
    convention = Convention(cells.convention.mark, "given")
    distinct = pc.unique(cells.text).drop_null()
    forms, positions = forms_of(distinct, convention)
    distinct = distinct.filter(np.array([form.kind == "number" for form in forms], bool)[positions])
    numbers = as_numbers(distinct, convention.mark).take(pc.index_in(cells.text, distinct))
    return np.asarray(numbers.to_numpy(zero_copy_only=False))


def as_iso_dates(text: Any) -> Any:
    """Return the cells as Arrow timestamps if all are written as 2024-03-31 08:30, and otherwise None."""
    try:
        text[:_PROBE].cast(pa.timestamp("us"))
        return text.cast(pa.timestamp("us"))
    except pa.ArrowInvalid:
        return None


def as_dates(text: Any, dayfirst: bool, latest: dt.datetime) -> Array:
    """Read cells that are all dates or null. A time with a zone becomes UTC."""
    stamps = as_iso_dates(text)
    if stamps is None:
        distinct = text.dictionary_encode()
        dates = map(WrittenDate.of, distinct.dictionary.to_pylist())
        moments = [date.moment(dayfirst, latest) - dt.timedelta(minutes=date.offset) for date in dates]
        stamps = pa.array(moments, pa.timestamp("us")).take(distinct.indices)
    return np.asarray(stamps.to_numpy(zero_copy_only=False))


def clock_fields(text: Any) -> dict[str, Array]:
    """Return the sign, days, hours, minutes and seconds of cells that are all durations, clock times or null."""
    found = pc.extract_regex(text, DURATION)
    pieces = {field.name: piece for field, piece in zip(found.type, found.flatten(), strict=True)}
    fields = {}
    for name in ("days", "hours", "minutes", "seconds"):
        digits = pc.if_else(pc.equal(pieces[name], ""), "0", pieces[name])
        fields[name] = digits.cast(pa.float64()).to_numpy(zero_copy_only=False)
    half = pc.utf8_lower(pc.fill_null(pieces["half"], "")).to_numpy(zero_copy_only=False)
    noon = np.where(half == "p", 12, 0)
    fields["hours"] = np.where(half == "", fields["hours"], fields["hours"] % 12 + noon)
    fields["sign"] = np.where(pieces["sign"].to_numpy(zero_copy_only=False) == "-", -1, 1)
    return fields


def as_durations(text: Any) -> Array:
    fields = clock_fields(text)
    minutes = (24 * fields["days"] + fields["hours"]) * 60 + fields["minutes"]
    return from_seconds(fields["sign"] * (60 * minutes + fields["seconds"]))


def from_seconds(seconds: Array) -> Array:
    """Return seconds as NumPy durations. One that is infinite, or beyond 250,000 years, becomes missing."""
    usable = np.abs(seconds) < 8e12
    whole = np.floor(np.where(usable, seconds, 0))
    fraction = np.where(usable, seconds, 0) - whole
    microseconds = whole.astype(np.int64) * 1_000_000 + np.round(fraction * 1e6).astype(np.int64)
    return np.where(usable, microseconds.astype("m8[us]"), np.timedelta64("NaT", "us"))
