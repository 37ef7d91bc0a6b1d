"""A formula met with data: the rows, design and weights that every kind of regression starts from."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from lineal.data.columns import Column, Factor, Numeric, as_factor
from lineal.data.inputs import Data, as_frame, as_source
from lineal.data.streams.source import Outcome
from lineal.errors import LinealError, counted
from lineal.formula.contrasts import Contrasts
from lineal.formula.design import MOST_COLUMNS, Design, build_design, factors_named, response_column
from lineal.formula.model_frame import ModelFrame, load_frame, model_frame
from lineal.formula.operators import numbers, scoring_note
from lineal.formula.parse import parse_expression, parse_formula
from lineal.formula.syntax import quoted
from lineal.formula.terms import OFFSET_COLUMN, Terms, updated
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.moments import Moments
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix

_SCHEME_NAMES = {"poly": "polynomial", "helmert": "Helmert", "given": "the given"}


@dataclass(frozen=True)
class Problem:
    """`options` are the per-row options as given by name, or a copy of their values where given as arrays."""

    model: ModelFrame
    design: Design
    options: Mapping[str, str | Column]
    contrasts: Contrasts
    caveat: str = ""
    is_part: bool = False  # of streamed data, so that what must hold of the whole need not hold here
    streamed: ClassVar[bool] = False

    def each(self, work: "Callable[[Problem], Outcome]") -> Iterator[Outcome]:
        """One pass over the rows, part by part. In memory there is one part."""
        yield work(self)

    @property
    def head(self) -> "Problem":
        """Rows enough to show what kind each variable is."""
        return self

    @property
    def sample(self) -> "Problem":
        """Rows enough for a picture, with every level among them."""
        return self

    @property
    def column_moments(self) -> Mapping[str, Moments]:
        """Those of the numeric columns that the sample cannot give."""
        return {}

    @property
    def width(self) -> int:
        return 1 + sum(self.design.widths)

    @property
    def log_weights(self) -> float:
        return 0.0 if self.weights is None else float(np.log(self.weights[self.weights > 0]).sum())

    @cached_property
    def matrix(self) -> ImplicitMatrix:
        return self.design.matrix(self.model.variables, self.model.n_rows, self.model.rows)

    @cached_property
    def weights(self) -> Array | None:
        """On the rows in use."""
        if "weights" not in self.model.extras:
            return None
        weights = self.model.used(numbers(self.model.extras["weights"], "weights"))
        if len(negative := np.flatnonzero(weights < 0)):
            first = self.model.index[negative[0]]
            raise LinealError(
                f"weights is negative in {counted(len(negative), 'row')} (first at index {first}). Use zero or more."
            )
        if not weights.any() and not self.is_part:
            raise LinealError("All weights are zero, so no rows are left. Give some rows a positive weight.")
        return weights

    @cached_property
    def offset(self) -> Array | None:
        """On all the data's rows."""
        return self.design.offset(self.model.variables)

    @property
    def n(self) -> int:
        """A row of zero weight does not count."""
        return self.model.n_rows if self.weights is None else int(np.count_nonzero(self.weights))

    def groups(self, role: str) -> Factor:
        """A per-row option as a factor on the rows in use."""
        column = self.model.extras[role]
        factor = as_factor(column if self.model.rows is None else column.take(self.model.rows))
        return factor.with_levels(factor.used_levels())

    def with_design(self, design: Design) -> "Problem":
        return replace(self, design=design)

    def updated(self, change: str, data: Data = None, within: Any = None) -> "Problem":
        """Another formula or other data under the same options."""
        formula = updated(self.model.terms, change)
        if data is not None and (arrays := [role for role, v in self.options.items() if not isinstance(v, str)]):
            raise LinealError(f"{arrays[0]} was given as an array, which belongs to the old data. Fit the model anew.")
        if source := as_source(data):
            return pose(formula, source, self.options, contrasts=self.contrasts)
        model = model_frame(formula, self.model.frame if data is None else data, self.options, within)
        contrasts = kept_contrasts(self.contrasts, model.terms)
        return Problem(model, build_design(model, contrasts, saturated=True), self.options, contrasts, self.caveat)

    def scoring_note(self) -> list[str]:
        """Say how the response was scored, if it is a labelled item that the model takes as numbers."""
        node, column = response_column(self.head.model)
        return scoring_note(node.label, column)

    def notes(self) -> list[str]:
        """What a reader must know of the rows and the coding."""
        notes = self.model.frame.reading_note + self.model.dropped_note()
        if "weights" in self.options:
            source, zeros = self.options["weights"], self.model.n_rows - self.n
            named = f" by {source}" if isinstance(source, str) else ""
            notes.append(
                f"Weighted{named}" + (f"; {counted(zeros, 'row')} of zero weight not counted." if zeros else ".")
            )
        for node, coding in self.design.codings.items():
            if coding.scheme != "treatment":
                notes.append(f"{node.label} has {_SCHEME_NAMES.get(coding.scheme, coding.scheme)} contrasts.")
        for node, column in self.head.model.variables.items():
            if isinstance(column, Numeric) and column.is_time:
                notes.append(f"{node.label} is measured in {column.kind}{'' if column.is_duration else ' since 1970'}.")
        return notes + [self.caveat] * bool(self.caveat)


def kept_contrasts(contrasts: Contrasts, terms: Terms) -> Contrasts:
    """Without those of factors that are no longer in the model."""
    if not isinstance(contrasts, Mapping):
        return contrasts
    return {key: value for key, value in contrasts.items() if factors_named(key, terms.predictors)}


def pose(
    formula: str,
    data: Data,
    options: Mapping[str, Any],
    *,
    offset: Any = None,
    contrasts: Contrasts = None,
    most_columns: int = MOST_COLUMNS,
    saturated: bool = False,
) -> Problem:
    if source := as_source(data):
        from lineal.models.streamed.problem import pose_streamed

        if isinstance(offset, str):
            formula, offset = f"{parse_formula(formula).text} + offset({offset})", None
        return pose_streamed(formula, source, {**options, "offset": offset}, contrasts)
    if offset is not None:
        formula, data = _with_offset(formula, data, offset)
    model = model_frame(formula, data, options)
    design = build_design(model, contrasts, most_columns=most_columns, saturated=saturated)
    kept = {role: options[role] if isinstance(options[role], str) else values for role, values in model.extras.items()}
    return Problem(model, design, kept, dict(contrasts) if isinstance(contrasts, Mapping) else contrasts)


def _with_offset(formula: str, data: Data, offset: Any) -> tuple[str, Data]:
    """The option becomes a term, so that there is one kind of offset."""
    parsed = parse_formula(formula)
    written, frame = parsed.text, load_frame([parsed], data, [offset]) if isinstance(offset, str) else as_frame(data)
    if isinstance(offset, str):
        return f"{written} + offset({quoted(offset) if offset in frame else parse_expression(offset).text})", frame
    table = frame.table.assign(**{OFFSET_COLUMN: numbers(frame.aligned(offset, "offset"), "offset")})
    return f"{written} + offset({OFFSET_COLUMN})", frame.with_table(table)
