"""What a formula must learn from the whole of a source before any part can be evaluated."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lineal.data.columns import Factor, Numeric, as_factor
from lineal.data.frame import Frame
from lineal.data.streams.exemplars import first_rows, stacked
from lineal.data.streams.source import Source
from lineal.errors import LinealError
from lineal.formula.evaluate import Memory, Scope
from lineal.formula.functions import bases, factors, summaries
from lineal.formula.functions.observed import Observed, Pass
from lineal.formula.operators import numbers
from lineal.formula.syntax import Node

_LEARNS_NUMBERS = {*summaries.FUNCTIONS, *bases.FUNCTIONS, "cut"}
_LEARNS_LEVELS = {*factors.FUNCTIONS, "as.character"} - {"cut"}


def _function(node: Node) -> str:
    return node.value.rpartition("::")[2] if node.kind == "call" else ""


def _learns_levels(node: Node, head: Frame) -> bool:
    """as.numeric of a categorical numbers its levels."""
    numbered = _function(node) in ("as.numeric", "as.integer", "as.double") and any(
        name in head and isinstance(column := head.column(name), Factor) and not column.is_text for name in node.names()
    )
    return numbered or _function(node) in _LEARNS_LEVELS


def numeric_memory(source: Source, head: Frame, nodes: Iterable[Node]) -> Memory:
    """Means, breaks, knots and polynomials, innermost first. Each costs a pass over the columns that it uses."""
    memory: Memory = {}

    def observe(text: str, argument: Node, column: Any) -> Observed:
        if any(_learns_levels(part, head) for part in argument.walk()):
            raise LinealError(
                f"{text} is of a factor's codes, which needs the data in memory. Compute that column first."
            )
        known = dict(memory)
        each: Pass = lambda work: source.each(partial(_on_values, work, argument, known), argument.names())  # noqa: E731
        return Observed(text, column, each)

    for node in nodes:
        for call in reversed([part for part in node.walk() if _function(part) in _LEARNS_NUMBERS]):
            scope = Scope(head, known=memory, observe=observe)
            with np.errstate(all="ignore"):
                scope.value(call)
            memory |= {call.text: scope.memory[call.text]} if call.text in scope.memory else {}
    return memory


def _on_values(work: Any, node: Node, known: Memory, frame: Frame) -> Any:
    return work(numbers(Scope(frame, known=known).variable(node), node.text))


def level_bearers(node: Node, head: Frame, known: Memory) -> list[Node]:
    """The parts of a variable whose distinct values fix its levels, and which any part can evaluate alone."""
    text = [
        part
        for part in node.walk()
        if part.kind == "name" and part.value in head and isinstance(head.column(part.value), Factor)
    ]
    if not any(_learns_levels(part, head) for part in node.walk()):
        value = Scope(head, known=known).variable(node)
        return [node, *text] if isinstance(value, Factor) or getattr(value, "kind", "") == "logical" else text
    inner = (child for part in node.walk() if _learns_levels(part, head) for child in part.children)
    plain = (child for child in inner if not any(_learns_levels(part, head) for part in child.walk()))
    return [*(child for child in plain if any(name in head for name in child.names())), *text]


def exemplar_rows(bearers: list[list[Node]], known: Memory, frame: Frame) -> Any:
    """A row for each combination of each variable's bearers."""
    scope, keys = Scope(frame, known=known), []
    for nodes in filter(None, bearers):
        key = np.zeros(frame.n_rows, np.int64)
        for factor in (as_factor(scope.variable(node)) for node in dict.fromkeys(nodes)):
            key = key * (len(factor.levels) + 1) + factor.codes + 1
        keys.append(first_rows([key], f"'{nodes[0].label}'"))
    return np.unique(np.concatenate([np.zeros(0, int), *keys]))


def _exemplars(bearers: list[list[Node]], known: Memory, frame: Frame) -> pd.DataFrame:
    return frame.table.take(exemplar_rows(bearers, known, frame))


def _rows_with_time_of_day(names: list[str], frame: Frame) -> pd.DataFrame:
    rows = []
    for name in names:
        if isinstance(column := frame.column(name), Numeric) and column.kind == "seconds":
            rows.append(int(np.argmax(column.in_unit("days").values % 1 > 0)))
    return frame.table.take(rows)


def with_finest_times(source: Source, head: Frame) -> Frame:
    """Add a row with a time of day where the first rows have only dates, so that the unit is the whole column's."""
    dated = [name for name in head.names if head.series(name).dtype.kind in "Mm"]
    in_days = [name for name in dated if getattr(head.column(name), "kind", "") == "days"]
    if not in_days:
        return head
    found = source.each(partial(_rows_with_time_of_day, in_days), head.names)
    return head.with_table(stacked([head.table, *filter(len, found)]))


def with_every_level(source: Source, head: Frame, bearers: list[list[Node]], known: Memory) -> Frame:
    """The first rows, and a row for each level that comes later."""
    if not any(bearers):
        return head
    found, columns = [], head.names
    for table in source.each(partial(_exemplars, bearers, known), columns):
        found.append(table)
        if sum(map(len, found)) > 100_000:
            found = [_exemplars(bearers, known, head.with_table(stacked(found)))]
    return head.with_table(stacked([head.table, *found]))
