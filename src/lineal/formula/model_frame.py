"""A formula's variables evaluated on the data, and the rows on which all of them are there."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lineal.data.columns import Column, Factor, Matrix, Numeric, missing_rows
from lineal.data.doubts import are_spoilt_numbers
from lineal.data.frame import Frame
from lineal.data.inputs import Data, as_frame
from lineal.errors import LinealError, counted, listing, warn
from lineal.formula.evaluate import Memory, Scope
from lineal.formula.parse import parse_expression, parse_formula
from lineal.formula.syntax import Formula, Node
from lineal.formula.terms import Terms, expand, has_dot
from lineal.numerics.arrays import Array


@dataclass(frozen=True)
class ModelFrame:
    """Columns keep the data's full length; `rows` are the positions in use, or None for all.

    `extras` are per-row options such as weights. `incomplete` counts the missing values of each variable that has any.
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
        return self.frame.n_rows if self.rows is None else len(self.rows)

    @property
    def n_given(self) -> int:
        return self.frame.n_rows

    @property
    def positions(self) -> Array:
        return np.arange(self.n_rows) if self.rows is None else self.rows

    @property
    def index(self) -> "pd.Index[Any]":
        index = self.frame.index
        return index if self.rows is None else index[self.rows]

    def used(self, values: Array) -> Array:
        return values if self.rows is None else values[self.rows]

    def dropped_note(self) -> list[str]:
        return dropped_note(self.n_given, self.n_rows, self.incomplete)


def dropped_note(given: int, used: int, incomplete: Mapping[str, int]) -> list[str]:
    """A sentence on the dropped rows, if there are any."""
    where = ", ".join(f"{name}: {count:,}" for name, count in list(incomplete.items())[:8]) + ", …" * (
        len(incomplete) > 8
    )
    return [f"{given - used:,} of {given:,} rows dropped for missing values{f' ({where})' * bool(where)}."] * (
        given > used
    )


def needed_columns(formulas: list[Formula], extras: Iterable[Any] = ()) -> set[str] | None:
    """The columns that may be needed, or None for all."""
    needed = {name for formula in formulas for name in formula.names()}
    for text in (extra for extra in extras if isinstance(extra, str)):
        needed.add(text)
        try:
            needed.update(parse_expression(text).names())
        except LinealError:
            continue  # A column's own name need not parse.
    return None if any(map(has_dot, formulas)) else needed


def load_frame(formulas: list[Formula], data: Data, extras: Iterable[Any] = ()) -> Frame:
    return Frame(data) if isinstance(data, pd.DataFrame) else as_frame(data, needed_columns(formulas, extras))


def model_frame(
    formula: str, data: Data, extras: Mapping[str, Any] | None = None, within: Array | None = None
) -> ModelFrame:
    """Transforms see every row; incomplete rows, and those not `within` the given positions, are dropped after."""
    parsed = parse_formula(formula)
    given = {role: value for role, value in (extras or {}).items() if value is not None}
    frame = load_frame([parsed], data, given.values())
    terms = expand(parsed, frame.names)
    if not frame.n_rows:
        raise LinealError("The data has no rows. Check the filter or the file that it came from.")
    scope = Scope(frame)
    nodes = [parsed.response, *terms.variables] if parsed.response else terms.variables
    variables = {node: scope.variable(node) for node in nodes}
    columns = {role: per_row(value, role, scope) for role, value in given.items()}
    rows, incomplete = complete_rows(frame, variables, columns, within)
    if rows is not None and not len(rows):
        worst = max(incomplete, key=incomplete.__getitem__)
        raise LinealError(
            f"No rows are left once those with missing values are dropped: '{worst}' is missing in "
            f"{incomplete[worst]:,} of {frame.n_rows:,}. Take it out of the model, or fill it in."
        )
    return ModelFrame(frame, terms, variables, columns, scope.memory, rows, incomplete)


def per_row(value: Any, role: str, scope: Scope) -> Column:
    """An option that is a column's name, an expression of columns, or an array."""
    if isinstance(value, Column):
        return value
    if not isinstance(value, str):
        return scope.frame.aligned(value, role)
    return scope.frame.column(value) if value in scope.frame else scope.variable(parse_expression(value))


def complete_rows(
    frame: Frame,
    variables: Mapping[Node, Column],
    extras: Mapping[str, Column],
    within: Array | None = None,
    *,
    quietly: bool = False,
) -> tuple[Array | None, dict[str, int]]:
    """The rows with nothing missing, and each incomplete variable's count. An infinite value on one is an error."""
    named: list[tuple[Node | str, Column]] = [*variables.items(), *extras.items()]
    with np.errstate(over="ignore", invalid="ignore"):
        suspect = [item for item in named if not _surely_finite(item[1])]
    if not suspect:
        return within, {}
    complete, incomplete = np.full(frame.n_rows, within is None), {}
    if within is not None:
        complete[within] = True
    for key, column in suspect:
        missing = missing_rows(column)
        if count := int(np.count_nonzero(missing)):
            incomplete[key if isinstance(key, str) else key.label] = count
            complete &= ~missing
            if isinstance(key, Node) and not quietly:
                _warn_if_undefined(key, missing, frame)
    for key, column in suspect:
        for values in _arrays(column):
            if len(infinite := np.flatnonzero(np.isinf(values) & complete)):
                raise LinealError(
                    f"'{key if isinstance(key, str) else key.label}' is infinite in {counted(len(infinite), 'row')} "
                    f"(first at index {frame.row_name(infinite[0])}). Drop or recode them; log(0) and division by "
                    "zero are common causes."
                )
    return (None if complete.all() else np.flatnonzero(complete)), incomplete


def _arrays(column: Column) -> tuple[Array, ...]:
    return column.columns if isinstance(column, Matrix) else (column.values,) if isinstance(column, Numeric) else ()


def _surely_finite(column: Column) -> bool:
    if isinstance(column, Factor):
        return bool(column.codes.min(initial=0) >= 0)
    return all(values.dtype.kind != "f" or abs(np.add.reduce(values)) < np.inf for values in _arrays(column))


def _warn_if_undefined(node: Node, missing: Array, frame: Frame) -> None:
    """log(-1), or a value outside cut()'s breaks, loses a row that the data has."""
    if node.kind == "name" or any(part.text == "NA" for part in node.walk()):
        return
    for name in node.names():
        if name in frame:
            missing = missing & ~missing_rows(frame.column(name))
    if len(lost := np.flatnonzero(missing)):
        warn(
            f"{node.text} is undefined in {counted(len(lost), 'row')} whose data is there (first at index "
            f"{frame.row_name(lost[0])}), so they count as missing. Check that its arguments cover the data."
        )


def refuse_spoilt_numbers(name: str, column: Column) -> None:
    """Text that is mostly numbers is a numeric column with a stray word in it, not a factor."""
    if not (isinstance(column, Factor) and column.is_text):
        return
    if column.doubt:
        raise LinealError(column.doubt)
    counts, values = column.counts(), column.level_numbers()
    is_number, is_word = ~np.isnan(values) & (counts > 0), np.isnan(values) & (counts > 0)
    words = [column.levels[i] for i in np.flatnonzero(is_word)]
    if not words and (values[is_number] % 1 > 0).any():
        raise LinealError(
            f"Column '{name}' holds numbers stored as text. Use as.numeric() on it, or factor() if they name groups."
        )
    if are_spoilt_numbers(words, counts[is_word].sum(), is_number.sum(), counts[is_number].sum()):
        raise LinealError(
            f"Column '{name}' is numbers but for {listing(words, 4)}. Make those missing (na= in read, or "
            "as.numeric() in the formula), or use factor() if the values name groups."
        )
