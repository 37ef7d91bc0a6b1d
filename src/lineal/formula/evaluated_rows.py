"""This module evaluates a formula's variables on rows in which some columns are given other values."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.data.columns import Column, Factor, Numeric
from lineal.data.frame import Frame
from lineal.formula.derivatives import slope_of
from lineal.formula.design import Design
from lineal.formula.evaluate import Memory, Scope
from lineal.formula.operators import numbers
from lineal.formula.syntax import Node
from lineal.numerics.arrays import Array


def columns_in(node: Node, memory: Memory) -> list[str]:
    """Return the data's columns from which an expression was made in the fit. A matrix stands for several."""
    names: list[str] = []
    for part in node.walk():
        if part.kind == "name" and part.text in memory:
            names.append(part.value)
        elif part.kind == "name":
            names.extend(memory.get(f"matrix {part.text}", {}).values())
    return list(dict.fromkeys(names))


def nodes_of(designs: Sequence[Design]) -> list[Node]:
    """Return the expressions that some designs are made of, with their offsets."""
    return list(dict.fromkeys(node for design in designs for node in (*design.terms.predictors, *design.terms.offsets)))


@dataclass(frozen=True, eq=False)
class EvaluatedRows:
    """Some rows of the data's `columns`, and the `variables` that the formula makes of them.

    `sources` names the columns in each variable.
    """

    columns: Mapping[str, Numeric | Factor]
    variables: Mapping[Node, Column]
    sources: Mapping[Node, Collection[str]]
    memory: Memory
    n_rows: int

    @classmethod
    def of(cls, design: Design, columns: Mapping[str, Numeric | Factor], n_rows: int) -> "EvaluatedRows":
        """Evaluate a design's variables on new columns."""
        scope = Scope(Frame.of_columns(columns, n_rows), design.memory)
        variables = {node: scope.variable(node) for node in nodes_of([design])}
        sources = {node: columns_in(node, design.memory) for node in variables}
        return cls(columns, variables, sources, design.memory, n_rows)

    def made_of(self, names: Collection[str]) -> list[Node]:
        """Return the variables that are made of any of some columns."""
        return [node for node, sources in self.sources.items() if any(name in sources for name in names)]

    def with_values(self, values: Mapping[str, Numeric | Factor]) -> "EvaluatedRows":
        """Return the same rows with each of some columns set to one value throughout."""
        if not values:
            return self
        first = np.zeros(self.n_rows, np.intp)
        columns = {**self.columns, **{name: value.take(first) for name, value in values.items()}}
        scope = Scope(Frame.of_columns(columns, self.n_rows), self.memory)
        changed = {node: scope.variable(node) for node in self.made_of(values)}
        return EvaluatedRows(columns, {**self.variables, **changed}, self.sources, self.memory, self.n_rows)

    @cached_property
    def _known_slopes(self) -> dict[tuple[Node, str], Column | None]:
        return {}

    def slopes(self, design: Design, name: str) -> dict[Node, Column]:
        """Return the derivative in a column of each of a design's variables and offsets that has one."""
        own = nodes_of([design])
        slopes = {}
        for node in self.made_of([name]):
            if node in design.codings or node not in own:
                continue
            if (node, name) not in self._known_slopes:
                columns = {source: self.columns[source] for source in self.sources[node]}
                self._known_slopes[node, name] = slope_of(node, name, columns, self.n_rows, self.memory)
            slope = self._known_slopes[node, name]
            if slope is not None:
                slopes[node] = slope
        return slopes

    def block(self, design: Design) -> tuple[Array, Array | float]:
        """Return a design's matrix, transposed, and its offset."""
        offset = design.offset(self.variables)
        return design.matrix(self.variables, self.n_rows, None).block(slice(None)), 0.0 if offset is None else offset

    def slope_block(self, design: Design, name: str) -> tuple[Array, Array | float]:
        """Return the derivatives of both in a column."""
        slopes = self.slopes(design, name)
        matrix, positions = design.matrix_of_terms(design.differentiated_terms(self.variables, slopes), self.n_rows)
        block = np.zeros((1 + sum(design.widths), self.n_rows))
        np.add.at(block, positions, matrix.block(slice(None))[1:])
        return block, offset_slope(design, slopes)

    def lack_a_level(self, design: Design) -> Array:
        """Tell which rows lie outside every level of some factor, as a value beyond the breaks of cut() does."""
        lacking = np.zeros(self.n_rows, bool)
        for node in design.codings:
            column = self.variables[node]
            lacking |= column.codes < 0 if isinstance(column, Factor) else np.isnan(numbers(column, node.text))
        return lacking


def offset_slope(design: Design, slopes: Mapping[Node, Column]) -> Array | float:
    """Return the derivative of a design's offset, given the slopes of its variables."""
    return sum((numbers(slopes[node], node.text) for node in design.terms.offsets if node in slopes), 0.0)
