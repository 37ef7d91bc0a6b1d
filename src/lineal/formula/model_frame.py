"""This module evaluates a formula's variables on the data, and finds the rows in which none is missing."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lineal.data.columns import Column, Factor, Matrix, Numeric, missing_rows
from lineal.data.doubts import are_numbers_with_stray_words
from lineal.data.frame import Frame
from lineal.data.inputs import Data, as_frame
from lineal.errors import LinealError, counted, listing, warn
from lineal.formula.evaluate import Memory, Scope
from lineal.formula.parse import parse_expression, parse_formula
from lineal.formula.syntax import Formula, Node
from lineal.formula.terms import Terms, expand, has_dot
from lineal.numerics.arrays import Array

_MOST_VARIABLES_NOTED = 8


@dataclass(frozen=True)
class ModelFrame:
    """A model frame holds a model's variables. They keep the data's full length, so dropping rows copies nothing.

    Attributes:
        frame: The data.
        terms: The terms of the model.
        variables: The values of the response and of each variable on the right of the formula.
        extras: The options that have a value for each row, such as the weights, by the option's name.
        memory: What the formula's expressions learnt from the data.
        rows: The positions of the rows in use, or None if all are.
        incomplete: The number of missing values in each variable that has any.
    """

    frame: Frame
    terms: Terms
    variables: Mapping[Node, Column]
    extras: Mapping[str, Column]
    memory: Memory
    rows: Array | None
    incomplete: Mapping[str, int]

    @property
    def n_rows(self) -> int:
        """Return the number of rows in use."""
        return self.frame.n_rows if self.rows is None else len(self.rows)

    @property
    def n_given(self) -> int:
        """Return the number of rows in the data, counting those that were dropped."""
        return self.frame.n_rows

    @property
    def positions(self) -> Array:
        """Return the positions in the data of the rows in use."""
        return np.arange(self.n_rows) if self.rows is None else self.rows

    @property
    def index(self) -> "pd.Index[Any]":
        """Return the data's labels for the rows in use."""
        index = self.frame.index
        return index if self.rows is None else index[self.rows]

    def used(self, values: Array) -> Array:
        """Select the rows in use from an array of the data's full length."""
        return values if self.rows is None else values[self.rows]

    def dropped_note(self) -> list[str]:
        """Return a sentence about the dropped rows in a list, which is empty if none was dropped."""
        return dropped_note(self.n_given, self.n_rows, self.incomplete)


def dropped_note(given: int, used: int, incomplete: Mapping[str, int]) -> list[str]:
    """Return a sentence about the dropped rows in a list, which is empty if none was dropped."""
    if given <= used:
        return []
    counts = [f"{name}: {count:,}" for name, count in incomplete.items()]
    if len(counts) > _MOST_VARIABLES_NOTED:
        counts = [*counts[:_MOST_VARIABLES_NOTED], "…"]
    sentence = f"{given - used:,} of {given:,} rows dropped for missing values"
    if counts:
        sentence += f" ({', '.join(counts)})"
    return [sentence + "."]


def needed_columns(formulas: list[Formula], extras: Iterable[object] = ()) -> set[str] | None:
    """Return the columns that the formulas and the per-row options may need, or None if they may need all."""
    if any(map(has_dot, formulas)):
        return None
    needed = {name for formula in formulas for name in formula.names()}
    for option in extras:
        if not isinstance(option, str):
            continue
        needed.add(option)
        with suppress(LinealError):  # A column's own name need not parse.
            needed.update(parse_expression(option).names())
    return needed


def load_frame(formulas: list[Formula], data: Data, extras: Iterable[object] = ()) -> Frame:
    """Return the data as a frame. Of a file, only the columns that may be needed are read now."""
    if isinstance(data, pd.DataFrame):
        return Frame(data)
    return as_frame(data, needed_columns(formulas, extras))


def model_frame(
    formula: str, data: Data, extras: Mapping[str, object] | None = None, within: Array | None = None
) -> ModelFrame:
    """Evaluate a formula's variables, and the per-row options in `extras`, on the data.

    As in R, transforms see every row. Incomplete rows, and rows whose positions are not `within` those given, are
    dropped afterwards.
    """
    parsed = parse_formula(formula)
    options = {role: value for role, value in (extras or {}).items() if value is not None}
    frame = load_frame([parsed], data, options.values())
    terms = expand(parsed, frame.names)
    if not frame.n_rows:
        raise LinealError("The data has no rows. Check the filter or the file that it came from.")
    scope = Scope(frame)
    nodes = [parsed.response, *terms.variables] if parsed.response else terms.variables
    variables = {node: scope.variable(node) for node in nodes}
    option_columns = {role: per_row(value, role, scope) for role, value in options.items()}
    rows, incomplete = complete_rows(frame, variables, option_columns, within)
    if rows is not None and not len(rows):
        worst = max(incomplete, key=lambda name: incomplete[name])
        raise LinealError(
            f"No rows are left once those with missing values are dropped: '{worst}' is missing in "
            f"{incomplete[worst]:,} of {frame.n_rows:,}. Take it out of the model, or fill it in."
        )
    return ModelFrame(frame, terms, variables, option_columns, scope.memory, rows, incomplete)


def per_row(value: object, role: str, scope: Scope) -> Column:
    """Evaluate the option called `role`, whose value is a column's name, an expression of columns, or an array."""
    if isinstance(value, Column):
        return value
    if not isinstance(value, str):
        return scope.frame.aligned(value, role)
    if value in scope.frame:
        return scope.frame.column(value)
    return scope.variable(parse_expression(value))


def complete_rows(
    frame: Frame,
    variables: Mapping[Node, Column],
    extras: Mapping[str, Column],
    within: Array | None = None,
    *,
    quietly: bool = False,
) -> tuple[Array | None, dict[str, int]]:
    """Return the positions of the complete rows (None if all are), and each incomplete variable's count of missing.

    An infinite value in a complete row is an error. A transform that makes values missing gets a warning, unless
    `quietly` is set.
    """
    columns: list[tuple[Node | str, Column]] = [*variables.items(), *extras.items()]
    with np.errstate(over="ignore", invalid="ignore"):
        suspects = [(key, column) for key, column in columns if not _is_surely_finite(column)]
    if not suspects:
        return within, {}

    if within is None:
        complete = np.ones(frame.n_rows, bool)
    else:
        complete = np.zeros(frame.n_rows, bool)
        complete[within] = True
    incomplete = {}
    for key, column in suspects:
        missing = missing_rows(column)
        count = int(np.count_nonzero(missing))
        if not count:
            continue
        incomplete[_label(key)] = count
        complete &= ~missing
        if isinstance(key, Node) and not quietly:
            _warn_if_undefined(key, missing, frame)
    for key, column in suspects:
        _refuse_infinite(_label(key), column, complete, frame)
    if complete.all():
        return None, incomplete
    return np.flatnonzero(complete), incomplete


def _label(key: Node | str) -> str:
    return key if isinstance(key, str) else key.label


def _numeric_arrays(column: Column) -> tuple[Array, ...]:
    if isinstance(column, Numeric):
        return (column.values,)
    if isinstance(column, Matrix):
        return column.columns
    return ()


def _is_surely_finite(column: Column) -> bool:
    """Tell quickly that no value is missing or infinite. A sum that overflows can give a false alarm."""
    if isinstance(column, Factor):
        return bool(column.codes.min(initial=0) >= 0)
    return all(values.dtype.kind != "f" or abs(np.add.reduce(values)) < np.inf for values in _numeric_arrays(column))


def _refuse_infinite(label: str, column: Column, complete: Array, frame: Frame) -> None:
    for values in _numeric_arrays(column):
        infinite = np.flatnonzero(np.isinf(values) & complete)
        if len(infinite):
            raise LinealError(
                f"'{label}' is infinite in {counted(len(infinite), 'row')} "
                f"(first at index {frame.row_name(infinite[0])}). Drop or recode them; log(0) and division by "
                "zero are common causes."
            )


def _warn_if_undefined(node: Node, missing: Array, frame: Frame) -> None:
    """Warn if an expression is missing where its columns are not, as log(-1) is, or a value outside cut()'s breaks."""
    if node.kind == "name":
        return
    if any(part.text == "NA" for part in node.walk()):  # The expression makes values missing on purpose.
        return
    for name in node.names():
        if name in frame:
            missing = missing & ~missing_rows(frame.column(name))
    lost = np.flatnonzero(missing)
    if len(lost):
        warn(
            f"{node.text} is undefined in {counted(len(lost), 'row')} whose data is there (first at index "
            f"{frame.row_name(lost[0])}), so they count as missing. Check that its arguments cover the data."
        )


def refuse_numbers_stored_as_text(name: str, column: Column) -> None:
    """Refuse text that is mostly numbers: it is likely a numeric column with a stray word in it, and not a factor."""
    if not (isinstance(column, Factor) and column.is_text):
        return
    if column.doubt:
        raise LinealError(column.doubt)
    counts = column.counts()
    values = column.level_numbers()
    is_number = ~np.isnan(values) & (counts > 0)
    is_word = np.isnan(values) & (counts > 0)
    words = [column.levels[i] for i in np.flatnonzero(is_word)]
    if not words and (values[is_number] % 1 > 0).any():
        raise LinealError(
            f"Column '{name}' holds numbers stored as text. Use as.numeric() on it, or factor() if they name groups."
        )
    if are_numbers_with_stray_words(words, counts[is_word].sum(), is_number.sum(), counts[is_number].sum()):
        raise LinealError(
            f"Column '{name}' is numbers but for {listing(words, 4)}. Make those missing (na= in read, or "
            "as.numeric() in the formula), or use factor() if the values name groups."
        )
