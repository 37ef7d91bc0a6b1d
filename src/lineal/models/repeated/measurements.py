"""Repeated measures with a row for each measurement, whether they came in that form or with a row for each subject."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from numbers import Integral
from typing import TypeAlias

import numpy as np

from lineal.data.columns import Column, Factor, Matrix, Numeric, as_factor
from lineal.data.frame import Frame
from lineal.data.inputs import Data
from lineal.errors import LinealError, counted, listing, no_such_column, warnings_held
from lineal.formula import syntax
from lineal.formula.design import numeric_response, response_column
from lineal.formula.evaluate import Scope
from lineal.formula.groupings import cells_of
from lineal.formula.labels import named_variable, variable_label
from lineal.formula.model_frame import ModelFrame, load_frame, model_frame, per_row
from lineal.formula.operators import scoring_note
from lineal.formula.paired_items import comparable_items, scoring_notes
from lineal.formula.parse import parse_expression, parse_formula
from lineal.formula.subset import SUBSET, subset_note
from lineal.formula.syntax import Formula, Node
from lineal.formula.terms import expand, has_dot
from lineal.models.core.building import PerRow
from lineal.prose import console_only, either

SUBJECT = "subject"
Within: TypeAlias = str | Mapping[str, int | Sequence[object]]


@dataclass(frozen=True)
class Measurements:
    """The variables of a repeated-measures design, in long form.

    Attributes:
        model: The evaluated variables, with each row's subject among the per-row options.
        subject: What a formula calls the subjects.
        declared: The columns that the user says vary within subjects. It is empty if the data must tell.
        was_wide: Whether the user's table has a row for each subject.
        notes: What a reader must know of the rows.
    """

    model: ModelFrame
    subject: str
    declared: frozenset[str]
    was_wide: bool
    notes: list[str]


def long_measurements(
    formula: Formula, data: Data, subject: str, declared: Sequence[Node], subset: PerRow
) -> Measurements:
    """Evaluate a formula on data that has a row for each measurement."""
    frame = load_frame([formula], data, [subject, subset])
    subject = _subject_option(subject, frame)
    model = model_frame(_without_dot(formula, frame, subject).text, frame, {SUBJECT: subject, SUBSET: subset})
    if isinstance(numeric_response(model), Matrix):
        raise LinealError("The response has several columns. Say what they differ in, as with within='time'.")
    node, column = response_column(model)
    notes = [*frame.reading_note, *subset_note(subset, frame.labels)]
    notes += scoring_note(named_variable(node, frame.labels), column)
    names = frozenset(name for variable in declared for name in variable.names())
    return Measurements(model, _as_in_formula(subject, frame), names, False, notes)


def wide_measurements(
    formula: Formula, data: Data, subject: str | None, within: Within, measure: str | None, subset: PerRow
) -> Measurements:
    """Stack the columns of a cbind() response, and make a factor of each thing in which they differ."""
    frame = load_frame([formula], data, [subject, subset])
    if subject is not None:
        subject = _subject_option(subject, frame)
    formula = _without_dot(formula, frame, subject)
    scope = Scope(frame)
    responses = None if formula.response is None else scope.variable(formula.response)
    if formula.response is None or not isinstance(responses, Matrix):
        raise LinealError(
            "within= is for data with a row for each subject, as in 'cbind(pre, post) ~ group'. If each row is one "
            "measurement, give only subject=."
        )
    column_names = _column_names(formula.response, responses, frame)
    items = comparable_items(formula.response, frame)
    levels = _within_levels(within, column_names)
    columns: dict[str, Numeric | Factor] = {}
    rows = np.tile(np.arange(frame.n_rows), len(column_names))
    for name in formula.right.names():
        if name in levels and name in frame:
            raise LinealError(f"'{name}' is in within=, and is also a column. Give the factor another name.")
        if name in frame:
            columns[name] = frame.column(name).take(rows)
        elif name not in (*levels, "T", "F", "pi"):
            raise no_such_column(name, frame.names)
    places = np.unravel_index(np.arange(len(column_names)), [len(each) for each in levels.values()])
    for (name, own_levels), codes in zip(levels.items(), places, strict=True):
        columns[name] = Factor(codes.repeat(frame.n_rows), own_levels)
    if measure in columns:
        raise LinealError(f"measure={measure!r} is the name of a predictor. Give the response another.")
    response = measure or _unused_name("value", [*columns, *frame.names])
    columns[response] = Numeric(np.concatenate(responses.columns).astype(float))

    options: dict[str, Column] = {SUBJECT: _subjects_of_rows(subject, scope).take(rows)}
    if subset is not None:
        options[SUBSET] = per_row(subset, SUBSET, scope).take(rows)
    right = syntax.chain([syntax.group(formula.right), *map(syntax.name, levels)], ["*"] * len(levels))
    if not set(levels).isdisjoint(formula.right.names()) or formula.right.kind == "number":
        right = syntax.chain([formula.right, *map(syntax.name, levels)], ["+"] * len(levels))
    model = model_frame(Formula(syntax.name(response), right).text, frame.of_rows(columns, rows), options)
    notes = [*frame.reading_note, *subset_note(subset, frame.labels), *_order_note(levels, column_names)]
    notes += scoring_notes(items, frame)
    written = _unused_name("id", list(columns)) if subject is None else _as_in_formula(subject, frame)
    return Measurements(model, written, frozenset(levels), True, notes)


def _subject_option(subject: str, frame: Frame) -> str:
    """Return the column or the expression whose values tell the subjects apart."""
    if subject in frame:
        return subject
    if subject.isidentifier():
        raise no_such_column(subject, frame.names)
    return cells_of(parse_expression(subject)).text


def _as_in_formula(subject: str, frame: Frame) -> str:
    return syntax.quoted(subject) if subject in frame else subject


def _without_dot(formula: Formula, frame: Frame, subject: str | None) -> Formula:
    """Spell out a dot as all the other columns but the subjects'."""
    if not has_dot(formula):
        return formula
    with warnings_held():  # They are given when the formula is evaluated.
        terms = expand(formula, [name for name in frame.names if name != subject])
    return parse_formula(terms.written())


def _column_names(node: Node, responses: Matrix, frame: Frame) -> list[str]:
    """Name each response by its keyword in cbind(), or else as it is written, with its label for a paper."""
    if not node.calls("cbind") or len(node.children) != len(responses.names):
        return list(responses.names)
    if len(set(node.children)) < len(node.children):
        raise LinealError(f"{node.text} has one column twice. Name each once.")
    names = [keyword or child.label for keyword, child in zip(node.marks, node.children, strict=True)]
    labels = [
        keyword or variable_label(child, frame.labels) for keyword, child in zip(node.marks, node.children, strict=True)
    ]
    if len(set(labels)) < len(labels):  # Columns that share a label could not be told apart by it.
        return names
    return list(map(either, names, labels))


def _within_levels(within: Within, column_names: list[str]) -> dict[str, tuple[str, ...]]:
    """Return each within-subject factor's levels."""
    if isinstance(within, str):
        within = {within: column_names}
    usage = "Give a name, or each factor's levels, as in within={'time': ['pre', 'post'], 'hand': ['left', 'right']}."
    if not isinstance(within, Mapping) or not all(isinstance(name, str) and name for name in within):
        raise LinealError(f"within={within!r} is not understood. {usage}")
    levels = {}
    for name, given in within.items():
        if isinstance(given, Integral) and int(given) <= len(column_names):
            given = range(1, int(given) + 1)
        own = []
        if isinstance(given, Iterable) and not isinstance(given, str | Set):  # A set has no order.
            own = [level if isinstance(level, str) else str(level) for level in given]
        if len(own) < 2 or len(set(own)) < len(own):
            raise LinealError(f"'{name}' needs from 2 to {len(column_names)} levels that all differ. {usage}")
        levels[name] = tuple(own)
    n_cells = math.prod(map(len, levels.values()))
    if n_cells != len(column_names):
        raise LinealError(
            f"within= makes {counted(n_cells, 'cell')}, and the response has {len(column_names)} columns "
            f"({listing(column_names)}). Give one column to each cell."
        )
    return levels


def _order_note(levels: Mapping[str, tuple[str, ...]], column_names: list[str]) -> list[str]:
    """Show which cell each of the first columns was taken for, since nothing in the data can confirm it."""
    if len(levels) == 1:
        return []
    cells = itertools.product(*levels.values())
    n_shown = len(list(levels.values())[-1]) + 1
    shown = [f"{name} is {':'.join(cell)}" for name, cell in zip(column_names[:n_shown], cells, strict=False)]
    return [console_only(f"In the columns, the last factor varies fastest: {', '.join(shown)}, and so on.")]


def _subjects_of_rows(subject: str | None, scope: Scope) -> Factor:
    """With no column of subjects, each row is one, and goes by its index."""
    frame = scope.frame
    if subject is not None:
        return as_factor(per_row(subject, SUBJECT, scope))
    labels = frame.index if frame.index.is_unique else range(frame.n_rows)
    return Factor(np.arange(frame.n_rows), tuple(f"row {label}" for label in labels))


def _unused_name(name: str, taken: Sequence[str]) -> str:
    while name in taken:
        name += "_"
    return name
