"""What a formula must learn from the whole of a source before any part can be evaluated."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lineal.data.columns import Factor, Numeric, as_factor
from lineal.data.frame import Frame
from lineal.data.streams.exemplars import first_rows, stacked
from lineal.data.streams.source import Outcome, Source
from lineal.errors import LinealError
from lineal.formula.evaluate import Memory, Scope
from lineal.formula.functions import bases, factors, summaries
from lineal.formula.functions.observed import Observed
from lineal.formula.operators import numbers
from lineal.formula.syntax import Node
from lineal.numerics.arrays import Array

_LEARNS_NUMBERS = {*summaries.FUNCTIONS, *bases.FUNCTIONS, "cut"}
_LEARNS_LEVELS = {*factors.FUNCTIONS, "as.character"} - {"cut"}
_NUMBERS_LEVELS = ("as.numeric", "as.integer", "as.double")
_MOST_EXEMPLARS_HELD = 100_000


def _function_name(node: Node) -> str:
    """Return the name of the function that a node calls, without its package. It is empty if there is no call."""
    if node.kind != "call":
        return ""
    return node.value.rpartition("::")[2]


def _learns_levels(node: Node, head: Frame) -> bool:
    """Say whether a call needs all of a column's levels, as factor() does, and as.numeric() of a categorical."""
    function = _function_name(node)
    if function not in _NUMBERS_LEVELS:
        return function in _LEARNS_LEVELS
    columns = (head.column(name) for name in node.names() if name in head)
    return any(isinstance(column, Factor) and not column.is_text for column in columns)


def _holds_level_learner(node: Node, head: Frame) -> bool:
    return any(_learns_levels(part, head) for part in node.walk())


def numeric_memory(source: Source, head: Frame, nodes: Iterable[Node]) -> Memory:
    """Learn means, breaks, knots and polynomials, innermost first. Each costs a pass over the columns that it uses."""
    memory: Memory = {}

    def observe(text: str, argument: Node, column: Any) -> Observed:
        if _holds_level_learner(argument, head):
            raise LinealError(
                f"{text} is of a factor's codes, which needs the data in memory. Compute that column first."
            )
        return Observed(text, column, partial(_each_part_of, source, argument, dict(memory)))

    for node in nodes:
        calls = [part for part in node.walk() if _function_name(part) in _LEARNS_NUMBERS]
        for call in reversed(calls):
            scope = Scope(head, known=memory, observe=observe)
            with np.errstate(all="ignore"):
                scope.value(call)
            if call.text in scope.memory:
                memory[call.text] = scope.memory[call.text]
    return memory


def _each_part_of(source: Source, node: Node, known: Memory, work: Callable[[Array], Outcome]) -> Iterator[Outcome]:
    return source.each(partial(_on_values, work, node, known), node.names())


def _on_values(work: Callable[[Array], Outcome], node: Node, known: Memory, frame: Frame) -> Outcome:
    return work(numbers(Scope(frame, known=known).variable(node), node.text))


def level_sources(node: Node, head: Frame, known: Memory) -> list[Node]:
    """Return the parts of a variable whose distinct values fix its levels, and which any part can evaluate alone."""
    categorical_columns = [
        part
        for part in node.walk()
        if part.kind == "name" and part.value in head and isinstance(head.column(part.value), Factor)
    ]
    if not _holds_level_learner(node, head):
        value = Scope(head, known=known).variable(node)
        is_logical = isinstance(value, Numeric) and value.kind == "logical"
        if isinstance(value, Factor) or is_logical:
            return [node, *categorical_columns]
        return categorical_columns
    arguments = []
    for part in node.walk():
        if _learns_levels(part, head):
            for child in part.children:
                uses_data = any(name in head for name in child.names())
                if uses_data and not _holds_level_learner(child, head):
                    arguments.append(child)
    return [*arguments, *categorical_columns]


def _exemplars(sources: list[list[Node]], known: Memory, frame: Frame) -> pd.DataFrame:
    """Return a row for each combination of values of each variable's level sources."""
    scope = Scope(frame, known=known)
    positions = [np.zeros(0, int)]
    for nodes in sources:
        if not nodes:
            continue
        combination = np.zeros(frame.n_rows, np.int64)
        for node in dict.fromkeys(nodes):
            factor = as_factor(scope.variable(node))
            combination = combination * (len(factor.levels) + 1) + factor.codes + 1
        positions.append(first_rows([combination], f"'{nodes[0].label}'"))
    return frame.table.take(np.unique(np.concatenate(positions)))


def with_every_level(source: Source, head: Frame, sources: list[list[Node]], known: Memory) -> Frame:
    """Return the first rows, and a row for each level that comes later."""
    if not any(sources):
        return head
    found = []
    for table in source.each(partial(_exemplars, sources, known), head.names):
        found.append(table)
        if sum(map(len, found)) > _MOST_EXEMPLARS_HELD:
            found = [_exemplars(sources, known, head.with_table(stacked(found)))]
    return head.with_table(stacked([head.table, *found]))


def _rows_with_time_of_day(names: list[str], frame: Frame) -> pd.DataFrame:
    rows = []
    for name in names:
        column = frame.column(name)
        if isinstance(column, Numeric) and column.kind == "seconds":
            rows.append(int(np.argmax(column.in_unit("days").values % 1 > 0)))
    return frame.table.take(rows)


def with_finest_times(source: Source, head: Frame) -> Frame:
    """Add a row with a time of day where the first rows have only dates, so that the unit is the whole column's."""
    in_days = []
    for name in head.names:
        if head.series(name).dtype.kind in "Mm":
            column = head.column(name)
            if isinstance(column, Numeric) and column.kind == "days":
                in_days.append(name)
    if not in_days:
        return head
    found = source.each(partial(_rows_with_time_of_day, in_days), head.names)
    return head.with_table(stacked([head.table, *filter(len, found)]))
