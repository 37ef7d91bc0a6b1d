"""These functions put values or columns together."""

import numpy as np

from lineal.data.columns import Column, Factor, Matrix, Numeric, as_factor
from lineal.formula.functions.arguments import Arguments, Function
from lineal.formula.operators import MOST_SEQUENCE, numbers, require_same_length, sequence
from lineal.numerics.arrays import Array


def _combine(call: Arguments) -> Column:
    """Join values end to end, as R's c() does. If any is text, they all become text."""
    call.refuse_keywords_in_dots("Give the values without names")
    pieces = call.dot_vectors()
    if sum(map(len, pieces)) > MOST_SEQUENCE:
        raise call.error(f"there are over {MOST_SEQUENCE:,} values. Use fewer")
    numeric = [piece for piece in pieces if isinstance(piece, Numeric)]
    if len(numeric) == len(pieces):
        values = np.concatenate([piece.floats for piece in numeric])
        kinds = {piece.kind for piece in numeric}
        return Numeric(values, kinds.pop() if len(kinds) == 1 else "number")
    factors = [as_factor(piece) for piece in pieces]
    levels = tuple(dict.fromkeys(level for factor in factors for level in factor.levels))
    codes = np.concatenate([factor.with_levels(levels).codes for factor in factors])
    return Factor.of_text(codes, list(levels))


def _seq(call: Arguments) -> Numeric:
    start = call.scalar("from")
    stop = call.scalar("to")
    if "length.out" in call:
        if "by" in call:
            raise call.error("'by' has no effect when 'length.out' is given. Leave one of them out")
        return Numeric(np.linspace(start, stop, call.integer("length.out", 1, MOST_SEQUENCE)))
    step = call.scalar("by", default=1)
    if "by" in call and step * (stop - start) < 0:
        raise call.error(f"'by' has the wrong sign to go from {start:g} to {stop:g}. Write by = {-step:g}")
    return sequence(np.array([start]), np.array([stop]), call.text, step)


def _cbind(call: Arguments) -> Column:
    """Put columns side by side. Each is named by its keyword, or else by its name in the data."""
    columns = call.dot_vectors()
    length = require_same_length(call.text, *columns)
    names = []
    for keyword, node in call.dots:
        if not keyword and node.kind == "name":
            names.append(node.value)
        else:
            names.append(keyword)
    values = tuple(np.broadcast_to(numbers(column, call.text), length) for column in columns)
    return as_columns(values, names if any(names) else None)


def as_columns(columns: tuple[Array, ...], names: list[str] | None = None) -> Column:
    """Return one array as a numeric column, or several as a matrix whose columns are numbered unless named."""
    if len(columns) == 1:
        return Numeric(columns[0])
    if not names:
        names = [str(j + 1) for j in range(len(columns))]
    return Matrix(columns, tuple(names))


FUNCTIONS = {
    "c": Function(_combine, ("...",)),
    "seq": Function(_seq, ("from", "to", "by", "length.out")),
    "cbind": Function(_cbind, ("...",)),
    "Pair": Function(_cbind, ("...",)),
}
