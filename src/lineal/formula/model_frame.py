"""This module evaluates a formula's variables on the data, and finds the rows in which none is missing."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from lineal.data.columns import Column, Factor, Matrix, Numeric, missing_rows
from lineal.data.doubts import are_numbers_with_stray_words
from lineal.data.frame import Frame
from lineal.data.imputed_layouts import IMPUTATION_COLUMNS
from lineal.data.inputs import Data, as_frame
from lineal.errors import LinealError, counted, listing, warn, warnings_noted
from lineal.formula.evaluate import Memory, Scope
from lineal.formula.labels import Labels, named_expression
from lineal.formula.parse import parse_expression, parse_formula
from lineal.formula.subset import EMPTY_SUBSET, SUBSET, in_subset
from lineal.formula.syntax import Formula, Node
from lineal.formula.terms import Terms, expand, has_dot
from lineal.formula.zero_part import ZERO, with_zero_part, zero_columns
from lineal.numerics.arrays import Array
from lineal.prose import join, paper_only, say

AnyColumn = TypeVar("AnyColumn", bound=Column)
_MOST_VARIABLES_NOTED = 8
_SELECTING_FUNCTIONS = {"cut", "factor", "ordered", "as.numeric", "as.double", "as.integer", "as.logical", "as.Date"}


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
        doubts: The warnings that were given as the formula was evaluated.
    """

    frame: Frame
    terms: Terms
    variables: Mapping[Node, Column]
    extras: Mapping[str, Column]
    memory: Memory
    rows: Array | None
    incomplete: Mapping[str, int]
    doubts: tuple[str, ...] = ()

    @property
    def n_rows(self) -> int:
        """Return the number of rows in use."""
        return self.frame.n_rows if self.rows is None else len(self.rows)

    @property
    def n_given(self) -> int:
        """Return the number of rows in the data, or in its subset, counting those that were dropped."""
        if SUBSET not in self.extras:
            return self.frame.n_rows
        return int(np.count_nonzero(in_subset(self.extras[SUBSET])))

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

    def used_column(self, column: AnyColumn) -> AnyColumn:
        """Select the rows in use from a column of the data's full length."""
        return column if self.rows is None else cast("AnyColumn", column.take(self.rows))

    def at(self, positions: Array) -> "ModelFrame":
        """Return a model frame that holds only some of the data's rows, which may repeat, and uses them all."""
        return replace(
            self,
            frame=self.frame.with_table(self.frame.table.iloc[positions]),
            variables={node: column.take(positions) for node, column in self.variables.items()},
            extras={role: column.take(positions) for role, column in self.extras.items()},
            rows=None,
        )

    def dropped_note(self) -> list[str]:
        """Return a sentence about the dropped rows, if there are any, and the doubts about those used."""
        return [*dropped_note(self.n_given, self.n_rows, self.incomplete, self.frame.labels), *self.doubts]


def dropped_note(given: int, used: int, incomplete: Mapping[str, int], labels: Labels) -> list[str]:
    """Return a sentence about the dropped rows in a list, which is empty if none was dropped."""
    if given <= used:
        return []
    counts: list[str] = [say("{}: {}", named_expression(name, labels), count) for name, count in incomplete.items()]
    if len(counts) > _MOST_VARIABLES_NOTED:
        counts = [*counts[:_MOST_VARIABLES_NOTED], "…"]
    verb = "was " if given - used == 1 else "were "
    sentence = say("{} of {} rows {}dropped for missing values", given - used, given, paper_only(verb))
    if counts:
        sentence += say(" ({})", join(", ", counts))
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
    formula: str,
    data: Data,
    extras: Mapping[str, object] | None = None,
    within: Array | None = None,
    *,
    mixed: bool = False,
) -> ModelFrame:
    """Evaluate a formula's variables, and the per-row options in `extras`, on the data.

    As in R, transforms see every row. Incomplete rows, and rows whose positions are not `within` those given, are
    dropped afterwards, and so are those outside the option "subset". Only a `mixed` model may have random terms.
    The option "zero" is a second formula, whose variables must be complete too.
    """
    parsed = parse_formula(formula)
    options = {role: value for role, value in (extras or {}).items() if value is not None}
    zero = options.pop(ZERO, None)
    frame = load_frame([parsed], data, [*options.values(), *zero_columns(zero)])
    scope = Scope(frame)
    with warnings_noted() as doubts:
        terms = with_zero_part(expand(parsed, frame.names, mixed=mixed), zero)
        if not frame.n_rows:
            raise LinealError("The data has no rows. Check the filter or the file that it came from.")
        _warn_of_stacked_imputations(frame, parsed, options.values())
        nodes = [parsed.response, *terms.variables] if parsed.response else terms.variables
        variables = {node: scope.variable(node) for node in nodes}
        option_columns = {role: per_row(value, role, scope) for role, value in options.items()}
        rows, incomplete = complete_rows(frame, variables, option_columns, within)
    if rows is not None and not len(rows):
        if not incomplete:
            raise LinealError(EMPTY_SUBSET)
        worst = max(incomplete, key=lambda name: incomplete[name])
        raise LinealError(
            f"No rows are left once those with missing values are dropped: '{worst}' is missing in "
            f"{incomplete[worst]:,} of {frame.n_rows:,}. Take it out of the model, or fill it in."
        )
    return ModelFrame(frame, terms, variables, option_columns, scope.memory, rows, incomplete, tuple(doubts))


def _warn_of_stacked_imputations(frame: Frame, formula: Formula, options: Iterable[object]) -> None:
    """Warn of a table in which another program has put several imputations, unless the model takes note of that."""
    for name in IMPUTATION_COLUMNS:
        if name not in frame or frame.is_part or name in (needed_columns([formula], options) or ()):
            continue
        if frame.series(name).nunique() > 1:
            warn(
                f"The column '{name}' shows that the data is several imputations of the same rows, which are here "
                "counted as if all were different. Give li.imputed(data) as the data, to pool over them."
            )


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
    is_new_data: bool = False,
) -> tuple[Array | None, dict[str, int]]:
    """Return the positions of the complete rows (None if all are), and each incomplete variable's count of missing.

    A row that is otherwise complete is refused if a value in it is infinite, or, unless it `is_new_data`, if
    arithmetic on it is undefined. Any other transform that makes values missing gets a warning, unless `quietly`.
    """
    columns: list[tuple[Node | str, Column]] = [*variables.items(), *extras.items()]
    with np.errstate(over="ignore", invalid="ignore"):
        suspects = [(key, column) for key, column in columns if key != SUBSET and not _is_surely_finite(column)]
    if not suspects and SUBSET not in extras:
        return within, {}

    chosen = in_subset(extras[SUBSET]) if SUBSET in extras else np.ones(frame.n_rows, bool)
    complete = chosen.copy()
    if within is not None:
        complete &= np.bincount(within, minlength=frame.n_rows) > 0
    incomplete = {}
    undefined = {}
    for key, column in suspects:
        missing = missing_rows(column) & chosen
        if not missing.any():
            continue
        incomplete[_label(key)] = int(np.count_nonzero(missing))
        if isinstance(key, Node):
            undefined[key] = _undefined_rows(key, missing, frame)
            missing &= ~undefined[key]
        complete &= ~missing
    for node, rows in undefined.items():
        if _is_arithmetic(node) and not is_new_data:
            _refuse_undefined(node, rows & complete, frame)
        elif not quietly:
            _warn_of_undefined(node, rows, frame)
    for rows in undefined.values():
        complete &= ~rows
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


def _undefined_rows(node: Node, missing: Array, frame: Frame) -> Array:
    """Find where an expression is missing though its columns are not, as log(-1) is, or cut() beyond its breaks."""
    if node.kind == "name" or any(part.text == "NA" for part in node.walk()):  # NA makes values missing on purpose.
        return np.zeros(len(missing), bool)
    for name in frame.columns_behind(node.names()):
        missing = missing & ~missing_rows(frame.column(name))
    return missing.copy()


def _is_arithmetic(node: Node) -> bool:
    """Tell whether an expression has no function that is meant to leave some values out."""
    return not any(part.kind == "call" and part.value in _SELECTING_FUNCTIONS for part in node.walk())


def _refuse_undefined(node: Node, undefined: Array, frame: Frame) -> None:
    rows = np.flatnonzero(undefined)
    if len(rows):
        raise LinealError(
            f"'{node.label}' is undefined in {counted(len(rows), 'row')} (first at index {frame.row_name(rows[0])}), "
            "as the log or root of a negative number is. Use another transform, or leave those rows out with subset=."
        )


def _warn_of_undefined(node: Node, undefined: Array, frame: Frame) -> None:
    rows = np.flatnonzero(undefined)
    if len(rows):
        warn(
            f"{node.text} is undefined in {counted(len(rows), 'row')} whose data is there (first at index "
            f"{frame.row_name(rows[0])}), so they count as missing. Check that its arguments cover the data."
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
    numbers = [column.levels[i] for i in np.flatnonzero(is_number)]
    if are_numbers_with_stray_words(words, counts[is_word].sum(), numbers, counts[is_number].sum()):
        raise LinealError(
            f"Column '{name}' is numbers but for {listing(words, 4)}. Make those missing (na= in read, or "
            "as.numeric() in the formula), or use factor() if the values name groups."
        )
