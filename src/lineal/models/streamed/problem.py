"""A formula met with a source of parts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NoReturn

import pandas as pd

from lineal.data.columns import Factor
from lineal.data.frame import Frame
from lineal.data.streams.exemplars import stacked
from lineal.data.streams.source import Outcome, Source, needs_memory
from lineal.errors import LinealError, counted, no_such_column, warn, warnings_held, warnings_noted
from lineal.formula.contrasts import Contrasts
from lineal.formula.design import Design, build_design, refuse_identifier
from lineal.formula.model_frame import dropped_note, needed_columns
from lineal.formula.parse import parse_expression, parse_formula
from lineal.formula.subset import EMPTY_SUBSET
from lineal.formula.syntax import Node
from lineal.formula.terms import expand, updated
from lineal.formula.zero_part import ZERO, with_zero_part, zero_columns, zero_option
from lineal.models.core.problem import LoadedProblem, Problem, kept_contrasts
from lineal.models.streamed.learning import level_sources, numeric_memory, with_every_level, with_finest_times
from lineal.models.streamed.recipe import Recipe, RowCounts, work_on_part
from lineal.models.streamed.sampling import SAMPLE_ROWS, level_rows, sample_and_moments
from lineal.numerics.descriptive.moments import Moments

_CONSTANTS = ("T", "F", "pi")


class StreamedRows:
    """The passes over a source under one recipe. `first_rows` are enough to show each column's type and levels."""

    def __init__(self, source: Source, first_rows: Frame, recipe: Recipe) -> None:
        self.source = source
        self.first_rows = first_rows
        self.recipe = recipe
        self._counts: RowCounts | None = None

    def each(self, design: Design, work: Callable[[LoadedProblem], Outcome]) -> Iterator[Outcome]:
        total = RowCounts()
        on_part = partial(work_on_part, self.recipe, design, work)
        for counts, outcomes in self.source.each(on_part, self.first_rows.names):
            total.add(counts)
            yield from outcomes
        self._record(total)

    def _record(self, total: RowCounts) -> None:
        if not total.given:
            raise LinealError(EMPTY_SUBSET)
        if not total.weighted:
            raise LinealError(
                "No rows are left once those with missing values or no weight are dropped. Use fewer terms."
            )
        if self._counts is None:
            for doubt in _undefined_note(total):
                warn(doubt)
        if self._counts and (self._counts.given, self._counts.used) != (total.given, total.used):
            raise LinealError("The data has changed between passes. Fit again once it is final.")
        self._counts = total

    def counts(self, design: Design) -> RowCounts:
        """Return the counts of the last pass, making one if there has been none."""
        if self._counts is None:
            list(self.each(design, bool))
        assert self._counts is not None
        return self._counts


@dataclass(frozen=True, eq=False, kw_only=True)
class StreamedProblem(Problem):
    """A problem whose rows arrive in parts. `doubts` are the warnings that its formula gave."""

    rows: StreamedRows
    doubts: tuple[str, ...] = ()

    is_streamed = True

    def loaded(self, purpose: str = "This") -> NoReturn:
        raise needs_memory(purpose)

    def each(self, work: Callable[[LoadedProblem], Outcome]) -> Iterator[Outcome]:
        return self.rows.each(self.design, work)

    def table(self, make: Callable[[LoadedProblem], pd.DataFrame]) -> Any:
        return self.rows.source.lazily(partial(_table_of_part, self.part_builder, make), None)

    @property
    def part_builder(self) -> Callable[[Frame], LoadedProblem]:
        """A function from a part to its problem, light enough to send to the part."""
        return partial(self.rows.recipe.problem_of, self.design)

    def updated(self, change: str, *, rows_of: Sequence[Problem] = ()) -> "StreamedProblem":
        formula = updated(self.terms, change)
        mixed = bool(self.terms.random)
        terms = with_zero_part(expand(parse_formula(formula), mixed=mixed), self.options.get(ZERO))
        contrasts = kept_contrasts(self.contrasts, terms)
        required = tuple(node for other in rows_of for node in other.head.model.variables)
        problem = build_streamed_problem(
            formula, self.rows.source, self.options, contrasts, required=required, mixed=mixed
        )
        return replace(problem, caveats=self.caveats)

    @property
    def column_names(self) -> list[str]:
        return self.rows.source.names

    @cached_property
    def head(self) -> LoadedProblem:
        return self.part_builder(self.rows.first_rows)

    @cached_property
    def _sample_and_moments(self) -> tuple[LoadedProblem, dict[str, Moments]]:
        rate = min(SAMPLE_ROWS / self.n_rows, 1)
        tables = []
        moments: dict[str, Moments] = {}
        for table, of_part in self.each(partial(sample_and_moments, rate)):
            tables.append(table)
            moments = {name: moments.get(name, Moments()) + each for name, each in of_part.items()}
        sample = self.part_builder(self.frame.with_table(stacked(tables)))
        return sample.with_caveat(f"From a seeded sample of {sample.n_rows:,} of the {self.n_rows:,} rows."), moments

    @property
    def sample(self) -> LoadedProblem:
        return self._sample_and_moments[0]

    @property
    def column_moments(self) -> Mapping[str, Moments]:
        return self._sample_and_moments[1]

    @property
    def _counts(self) -> RowCounts:
        return self.rows.counts(self.design)

    @property
    def n_given(self) -> int:
        return self._counts.given

    @property
    def n_rows(self) -> int:
        return self._counts.used

    @property
    def n(self) -> int:
        return self._counts.weighted

    @property
    def log_weights(self) -> float:
        return self._counts.log_weights

    def dropped_note(self) -> list[str]:
        dropped = dropped_note(self.n_given, self.n_rows, self._counts.incomplete, self.frame.labels)
        return [*dropped, *self.doubts, *_undefined_note(self._counts)]


def build_streamed_problem(
    formula: str,
    source: Source,
    options: Mapping[str, object],
    contrasts: Contrasts,
    *,
    required: tuple[Node, ...] = (),
    saturated: bool = True,
    mixed: bool = False,
) -> StreamedProblem:
    """Learn what the formula needs from the whole source. A row must also be complete in the `required` variables."""
    named_options = _named_options(options)
    zero = named_options.pop(ZERO, None)
    parsed = parse_formula(formula)
    columns = needed_columns([parsed], [*named_options.values(), *zero_columns(zero)])
    if columns is not None:
        columns |= {name for node in required for name in node.names()}
    head = source.head(columns)
    with warnings_noted() as doubts:
        terms = with_zero_part(expand(parsed, head.names, mixed=mixed), zero)
    responses = [parsed.response] if parsed.response else []
    nodes = tuple(dict.fromkeys([*responses, *terms.variables, *required]))
    _require_usable(nodes, head, source)
    head = with_finest_times(source, head)

    with warnings_held():  # The first rows need not show every level.
        expressions = [parse_expression(text) for text in named_options.values() if text not in head]
        memory = numeric_memory(source, head, [*nodes, *expressions])
        coded = [node for node in nodes if node in terms.coded_variables or node in responses]
        frame = with_every_level(source, head, [level_sources(node, head, memory) for node in coded], memory)
    first = Recipe(terms, memory, named_options, nodes).rows_of(frame, learning=True)
    design = build_design(replace(first, rows=None), contrasts, saturated=True)
    rows = StreamedRows(source, frame, Recipe(terms, first.memory, named_options, nodes))

    if any(each.codings for each in (*design.parts, *design.random)):  # A level may be left with no complete row.
        exemplars = frame.with_table(stacked(list(rows.each(design, _exemplars_of_levels))))
        design = build_design(rows.recipe.rows_of(exemplars), contrasts, saturated=True)
    if not saturated:
        for node, coding in design.codings.items():
            refuse_identifier(node, coding.levels, rows.counts(design).used)
    kept_options = named_options | zero_option(terms)
    return StreamedProblem(rows=rows, design=design, options=kept_options, contrasts=contrasts, doubts=tuple(doubts))


def _undefined_note(counts: RowCounts) -> list[str]:
    if not counts.undefined:
        return []
    rows = counted(counts.undefined, "row")
    return [f"A transform is undefined in {rows} whose data is there, so they count as missing."]


def _table_of_part(
    build: Callable[[Frame], LoadedProblem], make: Callable[[LoadedProblem], pd.DataFrame], frame: Frame
) -> pd.DataFrame:
    return make(build(frame))


def _named_options(options: Mapping[str, object]) -> dict[str, str]:
    named = {}
    for role, value in options.items():
        if isinstance(value, str):
            named[role] = value
        elif value is not None:
            raise LinealError(f"With streamed data, {role} must be a column's name or an expression, not an array.")
    return named


def _require_usable(nodes: Sequence[Node], head: Frame, source: Source) -> None:
    """Refuse a missing or doubtful column before any pass is spent on it."""
    for node in nodes:
        for name in node.names():
            if name not in head and name not in _CONSTANTS:
                raise no_such_column(name, source.names)
    for node in nodes:
        if node.kind == "name" and node.value in head:
            column = head.column(node.value)
            if isinstance(column, Factor) and column.doubt:
                raise LinealError(column.doubt)


def _exemplars_of_levels(part: LoadedProblem) -> pd.DataFrame:
    return part.frame.table.iloc[level_rows(part)]
