"""The columns that a description is of."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lineal.data.columns import Factor, Numeric
from lineal.data.files.paths import is_location
from lineal.data.frame import Frame
from lineal.data.inputs import Data, as_frame
from lineal.data.streams.source import Source
from lineal.errors import LinealError, listing, no_such_column
from lineal.formula import syntax
from lineal.formula.model_frame import complete_rows, refuse_spoilt_numbers
from lineal.formula.operators import numbers
from lineal.numerics.arrays import Array, present

Names = str | Sequence[str] | None


def as_list(names: Names) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(dict.fromkeys(map(str, names)))


def chosen(data: Data, columns: Names, besides: Sequence[str] = ()) -> tuple[Frame, list[str]]:
    """Return the frame, and the named columns or else all that can be used, less those `besides`.

    Of a source of parts, the frame is its first rows.
    """
    if isinstance(data, list | tuple | np.ndarray) and not is_location(data):
        values: Any = np.asarray(data) if np.ndim(data) == 2 else data
        data = {f"V{j + 1}": column for j, column in enumerate(values.T)} if np.ndim(data) == 2 else {"x": data}
    needed = None if columns is None else [*as_list(columns), *besides]
    if isinstance(data, Source):
        if absent := [name for name in needed or besides if name not in data.names]:
            raise no_such_column(absent[0], data.names)
        frame = data.head(needed)
    else:
        frame = as_frame(data, needed)
    if not frame.n_rows:
        raise LinealError("The data has no rows. Check the filter or the file that it came from.")
    if columns is not None:
        return frame, [name for name in as_list(columns) if name not in besides]
    doubts = {name: frame.doubt(name) for name in frame.names if name not in besides}
    for doubt in filter(None, doubts.values()):
        frame.left_out.append(f"Left out: {doubt}")
    return frame, [name for name, doubt in doubts.items() if not doubt]


def numeric_columns(
    frame: Frame, names: list[str], *, named: bool, ranks: bool = False, least: int = 2
) -> tuple[dict[str, Array], list[str]]:
    """Text is an error if it was `named`, and otherwise left out with a note. For `ranks`, ordered factors count."""
    found = {}
    skipped = []
    scored = []
    for name in names:
        column = frame.column(name)
        refuse_spoilt_numbers(name, column)
        if isinstance(column, Numeric):
            found[name] = column.values
        elif column.scores is not None:
            found[name] = numbers(column, f"Column '{name}'")
            scored.append(name)
        elif ranks and column.ordered:
            found[name] = column.lookup(np.arange(len(column.levels), dtype=float))
        elif named:
            numbers(column, f"Column '{name}'")
        else:
            skipped.append(name)
    if len(found) < least:
        raise LinealError(f"At least {least} numeric columns are needed, and there are {len(found)}. Name more.")
    notes = []
    if scored:
        notes.append(f"Scored by the codes of their labels: {listing(scored)}.")
    if skipped:
        notes.append(f"Left out, as not numeric: {listing(skipped)}.")
    return found, notes


def shared_rows(
    frame: Frame, columns: dict[str, Array], others: dict[str, Numeric | Factor] | None = None
) -> Array | None:
    """The rows complete in all the columns, or None for every row."""
    return complete_rows(frame, {syntax.name(name): Numeric(values) for name, values in columns.items()}, others or {})[
        0
    ]


def require_variation(name: str, values: Array, least: int = 3) -> None:
    start = present(values[:100])
    if len(start) >= least and start.min() < start.max():
        return
    values = present(values)
    if len(values) < least:
        raise LinealError(f"'{name}' has only {len(values)} usable rows, and at least {least} are needed. Add rows.")
    if values.min() == values.max():
        raise LinealError(
            f"'{name}' is constant (always {float(values[0]):g}), so nothing can vary with it. Leave it out."
        )
