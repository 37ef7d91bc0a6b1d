"""A formula met with a source of parts."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NoReturn, cast

import numpy as np
import pandas as pd

from lineal.data.columns import Factor, Numeric, as_factor
from lineal.data.frame import Frame
from lineal.data.inputs import Data, as_source
from lineal.data.streams.exemplars import first_rows, stacked
from lineal.data.streams.source import Outcome, Source, needs_memory
from lineal.errors import LinealError, counted, no_such_column, warn, warnings_held
from lineal.formula.contrasts import Contrasts
from lineal.formula.design import Design, build_design
from lineal.formula.evaluate import Memory, Scope
from lineal.formula.model_frame import ModelFrame, complete_rows, dropped_note, needed_columns, per_row
from lineal.formula.parse import parse_expression, parse_formula
from lineal.formula.syntax import Node
from lineal.formula.terms import Terms, expand, updated
from lineal.models.core.problem import Problem, kept_contrasts, pose
from lineal.models.streamed.learning import level_bearers, numeric_memory, with_every_level, with_finest_times
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.moments import Moments

SAMPLE_ROWS = 50_000


@dataclass(frozen=True)
class Recipe:
    """All that a part needs to become a problem of its own. `required` are the variables that must be complete."""

    terms: Terms
    memory: Memory
    options: Mapping[str, str]
    required: tuple[Node, ...]
    design: Design | None = None

    def rows_of(self, frame: Frame, *, learning: bool = False) -> ModelFrame:
        scope = Scope(frame, known=self.memory) if learning else Scope(frame, self.memory)
        variables = {node: scope.variable(node) for node in self.required}
        extras = {role: per_row(text, role, scope) for role, text in self.options.items()}
        rows, incomplete = complete_rows(frame, variables, extras, quietly=True)
        return ModelFrame(frame, self.terms, variables, extras, scope.memory, rows, incomplete)

    def on(self, frame: Frame) -> Problem:
        assert self.design is not None
        return Problem(self.rows_of(frame), self.design, self.options, None, is_part=True)


@dataclass
class Census:
    """Counts over the parts, which every pass takes and must agree on."""

    given: int = 0
    used: int = 0
    counted: int = 0
    log_weights: float = 0
    undefined: int = 0
    incomplete: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Census") -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)


def _on_part(recipe: Recipe, work: Callable[[Problem], Outcome], frame: Frame) -> tuple[Census, list[Outcome]]:
    part = recipe.on(frame)
    model, filled = part.model, frame.table.notna().all(axis=1).sum() if part.model.rows is not None else frame.n_rows
    census = Census(
        frame.n_rows,
        model.n_rows,
        part.n,
        part.log_weights,
        max(int(filled) - model.n_rows, 0),
        Counter(model.incomplete),
    )
    return census, [work(part)] if model.n_rows else []


class StreamedRows:
    """Stands where a model frame would. `frame` is a few rows, for names and labels; the rest is refused."""

    def __init__(self, source: Source, frame: Frame, recipe: Recipe) -> None:
        self.source, self.frame, self.recipe, self.terms, self.memory = (
            source,
            frame,
            recipe,
            recipe.terms,
            recipe.memory,
        )
        self.rows, self.taken = recipe.required, cast("Census | None", None)

    def each(self, recipe: Recipe, work: Callable[[Problem], Outcome]) -> Iterator[Outcome]:
        total = Census()
        for census, outcomes in self.source.each(partial(_on_part, recipe, work), self.frame.names):
            total.add(census)
            yield from outcomes
        if not total.counted:
            raise LinealError(
                "No rows are left once those with missing values or no weight are dropped. Use fewer terms."
            )
        if self.taken is None and total.undefined:
            warn(
                f"A transform is undefined in {counted(total.undefined, 'row')} whose data is there, so they count as"
                " missing."
            )
        if self.taken and (self.taken.given, self.taken.used) != (total.given, total.used):
            raise LinealError("The data has changed between passes. Fit again once it is final.")
        self.taken = total

    @property
    def census(self) -> Census:
        if self.taken is None:
            list(self.each(self.recipe, bool))
        assert self.taken is not None
        return self.taken

    @property
    def n_rows(self) -> int:
        return self.census.used

    @property
    def n_given(self) -> int:
        return self.census.given

    def dropped_note(self) -> list[str]:
        return dropped_note(self.n_given, self.n_rows, self.census.incomplete)

    def __getattr__(self, name: str) -> NoReturn:
        if name in ("variables", "extras", "positions", "index", "used"):
            raise needs_memory()
        raise AttributeError(name)


@dataclass(frozen=True)
class StreamedProblem(Problem):
    """Its `model` is a `StreamedRows`."""

    streamed = True

    @property
    def stream(self) -> StreamedRows:
        return cast("StreamedRows", self.model)

    @property
    def recipe(self) -> Recipe:
        return replace(self.stream.recipe, design=self.design)

    def each(self, work: Callable[[Problem], Outcome]) -> Iterator[Outcome]:
        return self.stream.each(self.recipe, work)

    @cached_property
    def head(self) -> Problem:
        return self.recipe.on(self.model.frame)

    @property
    def n(self) -> int:
        return self.stream.census.counted

    @property
    def log_weights(self) -> float:
        return self.stream.census.log_weights

    @cached_property
    def _survey(self) -> tuple[Problem, dict[str, Moments]]:
        tables, moments = [], dict[str, Moments]()
        for table, found in self.each(partial(_surveyed, min(SAMPLE_ROWS / self.model.n_rows, 1))):
            tables.append(table)
            moments = {name: moments.get(name, Moments()) + each for name, each in found.items()}
        sample = self.recipe.on(self.model.frame.with_table(stacked(tables)))
        caveat = f"From a seeded sample of {sample.model.n_rows:,} of the {self.model.n_rows:,} rows."
        return replace(sample, caveat=caveat), moments

    @property
    def sample(self) -> Problem:
        return self._survey[0]

    @property
    def column_moments(self) -> Mapping[str, Moments]:
        return self._survey[1]

    def updated(self, change: str, data: Data = None, within: Any = None) -> Problem:
        formula, source = updated(self.model.terms, change), self.stream.source if data is None else as_source(data)
        contrasts = kept_contrasts(self.contrasts, expand(parse_formula(formula)))
        if source is None:
            return pose(formula, data, self.options, contrasts=contrasts, saturated=True)
        return replace(
            pose_streamed(formula, source, self.options, contrasts, required=within or ()), caveat=self.caveat
        )


def part_generator(frame: Frame, seed: int) -> np.random.Generator:
    """Seeded by the part's own first rows, so that it is the same on every pass and machine."""
    return np.random.default_rng(
        [seed, zlib.crc32(pd.util.hash_pandas_object(frame.table.head(8), index=False).to_numpy().tobytes())]
    )


def _level_rows(part: Problem) -> Array:
    model = part.model
    return model.positions[
        first_rows(model.used(as_factor(model.variables[node]).codes) for node in part.design.codings)
    ]


def _surveyed(rate: float, part: Problem) -> tuple[pd.DataFrame, dict[str, Moments]]:
    """A share of the rows, with one for each level and for each value of a two-valued column; and the moments."""
    model, frame = part.model, part.model.frame
    numeric = {name: model.used(c.floats) for name in frame.names if isinstance(c := frame.column(name), Numeric)}
    with np.errstate(invalid="ignore"):
        moments = {name: Moments.of(values) for name, values in numeric.items()}
    two_valued = first_rows(values for name, values in numeric.items() if len(moments[name].few) <= 2)
    drawn = np.flatnonzero(part_generator(frame, 0).random(model.n_rows) < rate)
    return frame.table.iloc[np.union1d(_level_rows(part), model.positions[np.union1d(two_valued, drawn)])], moments


def pose_streamed(
    formula: str, source: Source, options: Mapping[str, Any], contrasts: Contrasts, *, required: tuple[Node, ...] = ()
) -> StreamedProblem:
    given = {role: value for role, value in options.items() if value is not None}
    if arrays := [role for role, value in given.items() if not isinstance(value, str)]:
        raise LinealError(f"With streamed data, {arrays[0]} must be a column's name or an expression, not an array.")
    parsed = parse_formula(formula)
    columns = needed_columns([parsed], given.values())
    head = source.head(None if columns is None else columns | {name for node in required for name in node.names()})
    terms = expand(parsed, head.names)
    nodes = tuple(dict.fromkeys([*([parsed.response] if parsed.response else []), *terms.variables, *required]))
    if absent := [name for node in nodes for name in node.names() if name not in head and name not in ("T", "F", "pi")]:
        raise no_such_column(absent[0], source.names)
    head = with_finest_times(source, head)
    for node in nodes:
        if node.kind == "name" and isinstance(column := head.column(node.value), Factor) and column.doubt:
            raise LinealError(column.doubt)
    with warnings_held():  # The first rows need not show every level.
        known = numeric_memory(
            source, head, [*nodes, *(parse_expression(text) for text in given.values() if text not in head)]
        )
        shown = [node for node in nodes if node in terms.predictors or node == parsed.response]
        frame = with_every_level(source, head, [level_bearers(node, head, known) for node in shown], known)
    first = Recipe(terms, known, given, nodes).rows_of(frame, learning=True)
    design = build_design(replace(first, rows=None), contrasts, saturated=True)
    rows = StreamedRows(source, frame, Recipe(terms, first.memory, given, nodes, design))
    if design.codings:  # A level may be left with no complete row.
        tables = rows.each(rows.recipe, lambda part: part.model.frame.table.iloc[_level_rows(part)])
        design = build_design(rows.recipe.rows_of(frame.with_table(stacked(list(tables)))), contrasts, saturated=True)
        rows.recipe = replace(rows.recipe, design=design)
    return StreamedProblem(cast("ModelFrame", rows), design, given, contrasts)
