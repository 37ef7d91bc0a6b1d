"""The value of an expression on a frame, with what was learnt from the fitted data remembered for new data."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from lineal.data.columns import Column, Factor, Numeric
from lineal.data.frame import Frame
from lineal.errors import LinealError, listing, suggestion
from lineal.formula.functions import FUNCTIONS
from lineal.formula.functions.arguments import Arguments
from lineal.formula.functions.observed import Observed
from lineal.formula.operators import apply_binary, apply_unary, as_levels_of, as_time, scores
from lineal.formula.syntax import Node

Memory = dict[str, Any]

_NO_ROWS = np.arange(0)
_BUILT_IN = {
    "TRUE": Numeric(np.ones(1), "logical"),
    "FALSE": Numeric(np.zeros(1), "logical"),
    "NA": Numeric(np.full(1, np.nan), "logical"),
    "NULL": Numeric(np.zeros(0)),
    "Inf": Numeric(np.full(1, np.inf)),
    "NaN": Numeric(np.full(1, np.nan)),
    "pi": Numeric(np.full(1, math.pi)),
}
_BUILT_IN |= {"T": _BUILT_IN["TRUE"], "F": _BUILT_IN["FALSE"]}
_MOST_SPARE_VALUES = 100_000


class Scope:
    """`memory` maps an expression's text to what it learnt: a column's kind and levels, a mean, a set of knots."""

    def __init__(
        self,
        frame: Frame,
        memory: Memory | None = None,
        *,
        known: Memory | None = None,
        observe: Callable[[str, Node, Any], Observed] | None = None,
    ) -> None:
        """Without a `memory`, it learns all but what is `known`; `observe` lets it learn from more than the frame."""
        self.frame, self.observe = frame, observe
        self.learning = memory is None
        self.memory: Memory = dict(memory or known or {})

    def variable(self, node: Node) -> Column:
        """An expression that must have a value for each row."""
        if node.kind == "name":
            return self.column(node)
        with np.errstate(all="ignore"):
            value = self.value(node)
        if len(value) != self.frame.n_rows:
            raise LinealError(
                f"{node.text} does not give one value for each row. Use it inside an expression of columns."
            )
        return value

    def column(self, node: Node) -> Numeric | Factor:
        column = self.frame.column(node.value)
        if self.learning:
            self.memory[node.text] = column.take(_NO_ROWS)
        elif node.text in self.memory:
            return _like(column, self.memory[node.text], node.value)
        return column

    def operand(self, node: Node) -> Column:
        value = self.value(node)
        if len(value) > _MOST_SPARE_VALUES + 10 * self.frame.n_rows:
            raise LinealError(f"{node.text} has {len(value):,} values, far more than the data has rows. Use fewer.")
        return value

    def value(self, node: Node) -> Column:
        match node.kind:
            case "name":
                is_column = node.value in self.frame if self.learning else node.text in self.memory
                return _BUILT_IN[node.value] if node.value in _BUILT_IN and not is_column else self.column(node)
            case "constant":
                return _BUILT_IN[node.value]
            case "number":
                return Numeric(np.array([float(node.value)]))
            case "string":
                return Factor(np.zeros(1, np.intp), (node.value,), is_text=True)
            case "group":
                return self.value(node.children[0])
            case "unary":
                return apply_unary(node.value, self.value(node.children[0]), node.text)
            case "chain":
                result = self.operand(node.children[0])
                for operator, operand in zip(node.marks, node.children[1:], strict=True):
                    result = apply_binary(operator, result, self.operand(operand), node.text)
                return result
        name = node.value.rpartition("::")[2]
        if name not in FUNCTIONS:
            raise LinealError(
                f"'{name}' is not a function that formulas know. Compute that column first, or use another. "
                + suggestion(name.removeprefix("np."), FUNCTIONS)
            )
        function = FUNCTIONS[name]
        return function.compute(Arguments(node, function.parameters, self))


def _like(column: Numeric | Factor, fitted: Numeric | Factor, name: str) -> Numeric | Factor:
    """New data's column in the kind, unit and level order that the model was fitted with."""
    if isinstance(fitted, Factor):
        factor = as_levels_of(column, fitted)
        levels = tuple(dict.fromkeys(fitted.levels + factor.used_levels()))
        return replace(fitted, codes=factor.with_levels(levels).codes, levels=levels)
    if isinstance(column, Factor) and column.scores is not None:
        column = Numeric(scores(column, f"Column '{name}'"))
    if isinstance(column, Factor):
        if fitted.is_time:
            return as_time(column, f"Column '{name}'", fitted).in_unit(fitted.kind)
        truth = {"TRUE": 1.0, "FALSE": 0.0} if fitted.kind == "logical" else {}
        known = zip(column.levels, column.level_numbers(), strict=True)
        values = column.lookup(np.array([truth.get(level, number) for level, number in known]))
        if (words := np.isnan(values) & (column.codes >= 0)).any():
            found = listing(column.used_levels(words), 4)
            raise LinealError(f"Column '{name}' was numeric in the fit, but here holds {found}. Give it numbers.")
        column = Numeric(values)
    if fitted.kind == "logical" and not np.isin(column.floats[~np.isnan(column.floats)], (0, 1)).all():
        raise LinealError(f"Column '{name}' was true or false in the fit, but here holds other numbers. Use booleans.")
    if column.is_time and not fitted.is_time:
        raise LinealError(f"Column '{name}' held numbers in the fit, but here holds dates. Give it numbers.")
    return replace(fitted, values=column.in_unit(fitted.kind).values)
