"""Choosing the columns and the rows that a descriptive analysis uses."""

from collections.abc import Mapping, Sequence

import numpy as np

from lineal.data.columns import Factor, Numeric
from lineal.data.files.paths import is_location
from lineal.data.frame import Frame
from lineal.data.inputs import Data, as_frame
from lineal.data.streams.source import Source
from lineal.errors import LinealError, no_such_column
from lineal.formula import syntax
from lineal.formula.labels import named_listing
from lineal.formula.model_frame import complete_rows, refuse_numbers_stored_as_text
from lineal.formula.operators import numbers
from lineal.numerics.arrays import Array, present
from lineal.options import Names, as_list
from lineal.prose import say

_FEWEST_ROWS_TO_CORRELATE = 3


def column_names(names: Names) -> list[str]:
    """Return the names without repeats, and as text, which is how a frame knows even a numbered column."""
    return list(dict.fromkeys(str(name) for name in as_list(names)))


def select_columns(data: Data, columns: Names, besides: Sequence[str] = ()) -> tuple[Frame, list[str]]:
    """Return the data as a frame, and the names of the columns to analyse.

    These are the `columns` if any are named, and otherwise all that were read without doubt. The columns `besides`
    have another role, such as grouping, so they are loaded but not listed. Of streamed data, the frame holds only the
    first rows.
    """
    frame = _load(data, columns, besides)
    if frame.n_rows == 0:
        raise LinealError("The data has no rows. Check the filter or the file that it came from.")
    if columns is not None:
        return frame, [name for name in column_names(columns) if name not in besides]

    names = []
    for name in dict.fromkeys(frame.names):
        if name in besides:
            continue
        doubt = frame.doubt(name)
        if doubt:
            frame.left_out.append(f"Left out: {doubt}")
        else:
            names.append(name)
    return frame, names


def _load(data: Data, columns: Names, besides: Sequence[str]) -> Frame:
    """Load the named columns, or all if none is named. Bare arrays get the names "x", or "V1", "V2" and so on."""
    if isinstance(data, list | tuple | np.ndarray) and not is_location(data):
        if np.ndim(data) == 2:
            data = {f"V{number}": column for number, column in enumerate(np.asarray(data).T, start=1)}
        else:
            data = {"x": data}

    named = [*column_names(columns), *besides]
    needed = None if columns is None else named
    if not isinstance(data, Source):
        return as_frame(data, needed)
    for name in named:
        if name not in data.names:
            raise no_such_column(name, data.names)
    return data.head(needed)


def is_quantitative(column: Numeric | Factor) -> bool:
    """Say whether a column has a mean and a spread to describe. Booleans do, as 0 and 1, but dates do not."""
    return isinstance(column, Numeric) and not column.is_time


def numeric_columns(
    frame: Frame, names: list[str], *, named_by_user: bool, ranks: bool = False, fewest: int = 2
) -> tuple[dict[str, Array], list[str]]:
    """Return the values of the numeric columns by name, and notes on those that were scored or left out.

    Text is an error if the user named the column, and is otherwise left out. If only `ranks` are needed, an ordered
    factor gives the positions of its levels.
    """
    values = {}
    scored = []
    skipped = []
    for name in names:
        column = frame.column(name)
        refuse_numbers_stored_as_text(name, column)
        if isinstance(column, Numeric):
            values[name] = column.values
        elif column.scores is not None:
            values[name] = numbers(column, f"Column '{name}'")
            scored.append(name)
        elif ranks and column.ordered:
            values[name] = column.lookup(np.arange(len(column.levels), dtype=float))
        elif named_by_user:
            numbers(column, f"Column '{name}'")  # This raises the error that says why the column is not numeric.
        else:
            skipped.append(name)
    if len(values) < fewest:
        raise LinealError(f"At least {fewest} numeric columns are needed, and there are {len(values)}. Name more.")

    notes: list[str] = []
    if scored:
        notes.append(say("Scored by the codes of their labels: {}.", named_listing(scored, frame.labels)))
    if skipped:
        notes.append(say("Left out, as not numeric: {}.", named_listing(skipped, frame.labels)))
    return values, notes


def complete_cases(
    frame: Frame, columns: Mapping[str, Array], covariates: dict[str, Numeric | Factor] | None = None
) -> Array | None:
    """Return the positions of the rows that have every column and covariate, or None if all rows do."""
    variables = {syntax.name(name): Numeric(values) for name, values in columns.items()}
    rows, _ = complete_rows(frame, variables, covariates or {})
    return rows


def require_variation(name: str, values: Array) -> None:
    """Refuse a column that is too short to correlate, or constant."""
    # The first rows nearly always settle it, which saves a pass over a long column.
    first_values = present(values[:100])
    if len(first_values) >= _FEWEST_ROWS_TO_CORRELATE and first_values.min() < first_values.max():
        return

    values = present(values)
    if len(values) < _FEWEST_ROWS_TO_CORRELATE:
        raise LinealError(
            f"'{name}' has only {len(values)} usable rows, and at least {_FEWEST_ROWS_TO_CORRELATE} are needed."
            " Add rows."
        )
    if values.min() == values.max():
        raise LinealError(
            f"'{name}' is constant (always {float(values[0]):g}), so nothing can vary with it. Leave it out."
        )
