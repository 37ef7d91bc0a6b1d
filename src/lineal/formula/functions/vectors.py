"""Functions that put values or columns together."""

import numpy as np

from lineal.data.columns import Column, Factor, Matrix, Numeric, as_factor
from lineal.formula.functions.arguments import Arguments, Function
from lineal.formula.operators import MOST_SEQUENCE, numbers, require_same_length, sequence


def _combine(call: Arguments) -> Column:
    pieces = call.others()
    if sum(map(len, pieces)) > MOST_SEQUENCE:
        raise call.error(f"there are over {MOST_SEQUENCE:,} values. Use fewer")
    numeric = [piece for piece in pieces if isinstance(piece, Numeric)]
    if len(numeric) == len(pieces):
        kinds = {piece.kind for piece in numeric}
        return Numeric(
            np.concatenate([piece.floats for piece in numeric]), kinds.pop() if len(kinds) == 1 else "number"
        )
    factors = [as_factor(piece) for piece in pieces]
    levels = tuple(dict.fromkeys(level for factor in factors for level in factor.levels))
    return Factor.of_text(np.concatenate([factor.with_levels(levels).codes for factor in factors]), list(levels))


def _seq(call: Arguments) -> Numeric:
    start, stop = call.scalar("from"), call.scalar("to")
    if "length.out" in call:
        return Numeric(np.linspace(start, stop, call.whole("length.out", 1, MOST_SEQUENCE)))
    return sequence(np.array([start]), np.array([stop]), call.text, call.scalar("by", 1))


def _cbind(call: Arguments) -> Column:
    columns = call.others()
    length = require_same_length(call.text, *columns)
    names = [keyword or (node.value if node.kind == "name" else "") for keyword, node in call.rest]
    values = tuple(np.broadcast_to(numbers(column, call.text), length) for column in columns)
    return as_columns(values, names if any(names) else None)


def as_columns(columns: tuple[np.ndarray, ...], names: list[str] | None = None) -> Column:
    """One column needs no suffix; several are numbered unless they are named."""
    if len(columns) == 1:
        return Numeric(columns[0])
    return Matrix(columns, tuple(names or map(str, range(1, len(columns) + 1))))


FUNCTIONS = {
    "c": Function(_combine, ("...",)),
    "seq": Function(_seq, ("from", "to", "by", "length.out")),
    "cbind": Function(_cbind, ("...",)),
    "Pair": Function(_cbind, ("...",)),
}
