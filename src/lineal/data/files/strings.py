"""Operations on Arrow columns of text that are quick enough for millions of cells."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lineal.numerics.arrays import Array

_ZERO = ord("0")
_NINE = ord("9")
_SPACE = ord(" ")


def buffers(text: Any) -> tuple[Array, Array]:
    """Return where each cell starts, with the end of the last, and the bytes of all the cells together."""
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int32)[text.offset : text.offset + len(text) + 1]
    if not len(text) or bounds[0] == bounds[-1]:
        return np.zeros(len(text) + 1, np.int32), np.zeros(0, np.uint8)
    content = np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]]
    return (bounds - bounds[0] if bounds[0] else bounds), content


def without(text: Any, marks: Collection[str]) -> Any:
    """Make the cells that equal one of the marks null."""
    found = pc.is_in(text, pa.array(list(marks), pa.string()))
    return pc.if_else(found, None, text) if found.true_count else text


def trimmed(text: Any) -> Any:
    """Take the spaces from round each cell, and make a blank one null."""
    bounds, data = buffers(text)
    if not len(data) or data.min() <= _SPACE or data.max() >= 128:
        return without(pc.utf8_trim_whitespace(text), [""])
    return text if np.count_nonzero(bounds[1:] == bounds[:-1]) == text.null_count else without(text, [""])


def is_digit(data: Array) -> Array:
    digit: Array = (data - np.uint8(_ZERO)) < 10
    return digit


def has_leading_zero(text: Any) -> bool:
    bounds, data = buffers(text)
    if not len(data):
        return False
    cells = np.flatnonzero(data.take(bounds[:-1], mode="clip") == _ZERO)
    second = bounds[cells] + 1
    return bool((is_digit(data.take(second, mode="clip")) & (second < bounds[cells + 1])).any())


def shapes(text: Any) -> Any:
    """Write every digit as 9, but for a zero that leads a run of digits. The cells must not be null.

    A column of a million prices or dates has only a few shapes, and a cell's form depends on its shape alone.
    """
    bounds, data = buffers(text)
    digit = is_digit(data)
    continues_run = np.roll(digit, 1)
    continues_run[bounds[bounds < len(data)]] = False
    shaped = np.where(digit & (continues_run | (data != _ZERO)), np.uint8(_NINE), data)
    return pa.StringArray.from_buffers(len(text), pa.py_buffer(bounds), pa.py_buffer(shaped))
