"""This module finds the quotation marks that open and close cells, in the bytes of whole lines."""

import re
from typing import NamedTuple

import numpy as np

from lineal.numerics.arrays import Array

LINE_FEED = ord("\n")
CARRIAGE_RETURN = ord("\r")
QUOTE = ord('"')
_SPACE = ord(" ")
_UP_TO_CLOSING_MARK = re.compile(rb'"[^"]*+(?:""[^"]*+)*+')


class CellQuotes(NamedTuple):
    """The `positions` of the marks, which open and close by turns, and whether each is right at its cell's edge."""

    positions: Array
    are_at_edges: bool


NO_QUOTES = CellQuotes(np.zeros(0, np.intp), are_at_edges=True)


def find_cell_quotes(data: Array, sep: str) -> CellQuotes:
    """Return the marks that open and close cells. In most files that is all of them, which is quick to confirm."""
    marks = np.flatnonzero(data == QUOTE)
    is_edge = np.zeros(256, bool)
    is_edge[[ord(sep), LINE_FEED, CARRIAGE_RETURN, QUOTE]] = True  # A doubled mark closes a cell and opens it again.
    opening = marks[0::2]
    closing = marks[1::2]
    # The byte "before" the first is the last, which is a line end.
    if is_edge[data[opening - 1]].all() and is_edge[data[closing + 1]].all():
        return CellQuotes(marks, are_at_edges=True)
    return _one_by_one(data.tobytes(), sep)


def _one_by_one(data: bytes, sep: str) -> CellQuotes:
    """Return the marks that open and close cells, passing over those in the middle of a cell, as in 5'11"."""
    edges = sep.encode() + b"\r\n"
    marks: list[int] = []
    are_at_edges = True
    position = data.find(b'"')
    while position >= 0:
        before = position - 1
        while data[before] == _SPACE:
            before -= 1
        if data[before] in edges:
            marks.append(position)
            if before < position - 1:
                are_at_edges = False
            cell = _UP_TO_CLOSING_MARK.match(data, position)
            assert cell is not None
            position = cell.end()
            is_closed = position < len(data)
            if is_closed:
                marks.append(position)
                if data[position + 1] not in edges:
                    are_at_edges = False
        position = data.find(b'"', position + 1)
    return CellQuotes(np.array(marks, np.intp), are_at_edges)
