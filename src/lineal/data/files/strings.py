"""This module has operations on Arrow columns of text that are quick enough for millions of cells."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lineal.numerics.arrays import Array

_ZERO = ord("0")
_NINE = ord("9")
_SPACE = ord(" ")
FIRST_NON_ASCII = 128


class Buffers(NamedTuple):
    """The bytes of a column of text. `bounds` has where each cell starts in `data`, and where the last one stops."""

    bounds: Array
    data: Array


def buffers(text: pa.StringArray) -> Buffers:
    """Return a view of the bytes of all the cells. The column may be a slice of a longer one."""
    _validity, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int32)[text.offset : text.offset + len(text) + 1]
    if not len(text) or bounds[0] == bounds[-1]:
        return Buffers(np.zeros(len(text) + 1, np.int32), np.zeros(0, np.uint8))
    content = np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]]
    if bounds[0]:
        bounds = bounds - bounds[0]
    return Buffers(bounds, content)


def without(text: pa.StringArray, marks: Collection[str]) -> pa.StringArray:
    """Make the cells that equal one of the marks null."""
    found = pc.is_in(text, pa.array(list(marks), pa.string()))
    return pc.if_else(found, None, text) if found.true_count else text


def trimmed(text: pa.StringArray) -> pa.StringArray:
    """Take the spaces from round each cell, and make a blank one null."""
    bounds, data = buffers(text)
    may_have_spaces = not len(data) or data.min() <= _SPACE or data.max() >= FIRST_NON_ASCII
    if may_have_spaces:
        return without(pc.utf8_trim_whitespace(text), [""])
    n_blank = np.count_nonzero(bounds[1:] == bounds[:-1])
    if n_blank == text.null_count:
        return text
    return without(text, [""])


def is_digit(data: Array) -> Array:
    """Return a mask of the bytes that are digits."""
    # Bytes below "0" wrap round to large values, so one comparison is enough.
    digit: Array = (data - np.uint8(_ZERO)) < 10
    return digit


def has_leading_zero(text: pa.StringArray) -> bool:
    """Tell whether any cell begins with a zero and goes on with a digit."""
    bounds, data = buffers(text)
    if not len(data):
        return False
    first_bytes = data.take(bounds[:-1], mode="clip")
    cells = np.flatnonzero(first_bytes == _ZERO)
    second = bounds[cells] + 1
    is_within_cell = second < bounds[cells + 1]
    return bool((is_digit(data.take(second, mode="clip")) & is_within_cell).any())


def shapes(text: pa.StringArray) -> pa.StringArray:
    """Write every digit as 9, but for a zero that leads a run of digits. The cells must not be null.

    A column of a million prices or dates has only a few shapes, and a cell's form depends on its shape alone.
    """
    bounds, data = buffers(text)
    digit = is_digit(data)
    continues_run = np.roll(digit, 1)
    continues_run[bounds[bounds < len(data)]] = False
    shaped = np.where(digit & (continues_run | (data != _ZERO)), np.uint8(_NINE), data)
    return pa.StringArray.from_buffers(len(text), pa.py_buffer(bounds), pa.py_buffer(shaped))
