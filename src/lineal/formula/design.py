"""From terms and variables to named columns, under R's rules for coding factors."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from lineal.data.columns import Column, Factor, Matrix, Numeric, as_factor
from lineal.data.frame import Frame
from lineal.errors import LinealError, listing, suggestion
from lineal.formula.contrasts import Coding, Contrasts, make_coding
from lineal.formula.evaluate import Memory, Scope
from lineal.formula.model_frame import ModelFrame, complete_rows, refuse_spoilt_numbers
from lineal.formula.operators import numbers
from lineal.formula.syntax import Node
from lineal.formula.terms import OFFSET_COLUMN, Term, Terms
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.implicit_matrix import ONES, ImplicitMatrix, Part

INTERCEPT = "(Intercept)"
MOST_COLUMNS = 5_000
_MOST_CODING_CELLS = 50_000_000


@dataclass(frozen=True)
class Design:
    """All that is needed to build the same columns on any data.

    Its matrices always begin with a column of ones, which is a coefficient's only if the model has an intercept.
    """

    terms: Terms
    memory: Memory
    codings: Mapping[Node, Coding]
    basis_names: Mapping[Node, tuple[str, ...]]

    @cached_property
    def contrasted(self) -> list[tuple[bool, ...]]:
        """Whether a factor in a term has contrasts. It has an indicator for every level where its margin is absent."""
        flags = list(self.terms.margins_present)
        if not self.terms.intercept:  # The first factor stands in for the intercept.
            for t, term in enumerate(self.terms.terms):
                if factors := [i for i, variable in enumerate(term) if variable in self.codings]:
                    flags[t] = tuple(flag and i != factors[0] for i, flag in enumerate(flags[t]))
                    break
        return flags

    @cached_property
    def suffixes(self) -> list[list[Any]]:
        """For each variable of each term, what tells its columns apart."""
        return [
            [
                (coding.suffixes if flag else coding.levels)
                if (coding := self.codings.get(v))
                else self.basis_names.get(v, ("",))
                for v, flag in zip(term, flags, strict=True)
            ]
            for term, flags in zip(self.terms.terms, self.contrasted, strict=True)
        ]

    @cached_property
    def widths(self) -> list[int]:
        return [math.prod(map(len, suffixes)) for suffixes in self.suffixes]

    @cached_property
    def names(self) -> list[str]:
        """R's names of the coefficients; in an interaction the first variable varies fastest."""
        names = [INTERCEPT] if self.terms.intercept else []
        for term, suffixes in zip(self.terms.terms, self.suffixes, strict=True):
            pieces = [[variable.text + end for end in ends] for variable, ends in zip(term, suffixes, strict=True)]
            names += [":".join(reversed(combination)) for combination in itertools.product(*reversed(pieces))]
        return names

    @cached_property
    def term_columns(self) -> list[range]:
        """Each term's positions among the coefficients."""
        starts = itertools.accumulate(self.widths, initial=int(self.terms.intercept))
        return [range(start, stop) for start, stop in itertools.pairwise(starts)]

    @cached_property
    def columns(self) -> Array:
        """The coefficients' positions among a matrix's columns."""
        return np.arange(int(not self.terms.intercept), 1 + sum(self.widths))

    @cached_property
    def derived(self) -> Array:
        """Which coefficients belong to powers, bases or products of columns that come earlier."""
        flags = [False] * self.terms.intercept
        for term, reuses, width in zip(self.terms.terms, self.terms.reuses_columns, self.widths, strict=True):
            flags += [reuses or term[0] in self.basis_names] * width
        return np.array(flags, bool)

    def padded(self, by_coefficient: Array) -> Array:
        """An array with a row for each coefficient, as one with a row for each of a matrix's columns."""
        if self.terms.intercept:
            return by_coefficient
        return np.concatenate([np.zeros((1, *by_coefficient.shape[1:])), by_coefficient])

    def summing_to_zero(self) -> "Design":
        return replace(self, codings={node: coding.summing_to_zero() for node, coding in self.codings.items()})

    def matrix(self, variables: Mapping[Node, Column], n_rows: int, rows: Array | None) -> ImplicitMatrix:
        codes = {node: self._codes(node, variables[node], rows) for node in self.codings}
        parts, start = [ONES], 1
        for index, width in enumerate(self.widths):
            parts += self._parts(index, start, variables, codes)
            start += width
        return ImplicitMatrix(parts, n_rows, rows)

    def on(self, frame: Frame) -> tuple[ImplicitMatrix, Array | None]:
        """The matrix of new data's complete rows, and their offset."""
        if OFFSET_COLUMN in self.memory and OFFSET_COLUMN not in frame:
            raise LinealError(
                "The fit's offset was an array, so new rows have none. Refit with offset= a column's name."
            )
        scope = Scope(frame, self.memory)
        variables = {node: scope.variable(node) for node in (*self.terms.predictors, *self.terms.offsets)}
        rows, _ = complete_rows(frame, variables, {})
        matrix = self.matrix(variables, frame.n_rows if rows is None else len(rows), rows)
        offset = self.offset(variables)
        return matrix, offset if offset is None or rows is None else offset[rows]

    def offset(self, variables: Mapping[Node, Column]) -> Array | None:
        offsets = [numbers(variables[node], node.text) for node in self.terms.offsets]
        return reduce(np.add, offsets) if offsets else None

    def _codes(self, node: Node, column: Column, rows: Array | None) -> Array:
        factor, levels = as_factor(column), self.codings[node].levels
        if factor.levels != levels and (new := [level for level in factor.used_levels(rows) if level not in levels]):
            raise LinealError(
                f"'{node.label}' has the level {listing(new)}, which the model was not fitted on. It knows "
                f"{listing(levels)}. Drop or recode those rows."
            )
        return factor.with_levels(levels).codes

    def _parts(
        self, index: int, start: int, variables: Mapping[Node, Column], codes: Mapping[Node, Array]
    ) -> list[Part]:
        """One part for each product of the term's numeric columns; its factors merge into one code for the cell."""
        cells: Array | None = None
        coding: Array | None = None
        steps = [start]
        products: list[tuple[int, tuple[Array, ...]]] = [(0, ())]
        stride = 1
        for node, flag, suffixes in zip(
            self.terms.terms[index], self.contrasted[index], self.suffixes[index], strict=True
        ):
            column = variables[node]
            if node in codes:
                own = self.codings[node].matrix if flag else np.eye(len(suffixes))
                if cells is None or coding is None:
                    cells, coding = codes[node], own
                else:
                    cells, coding = cells + coding.shape[1] * codes[node], np.kron(own, coding)
                steps = [step + j * stride for j in range(len(suffixes)) for step in steps]
            else:
                assert not isinstance(column, Factor)
                arrays = column.columns if isinstance(column, Matrix) else (column.values,)
                products = [(at + j * stride, (*so_far, x)) for j, x in enumerate(arrays) for at, so_far in products]
            stride *= len(suffixes)
        return [Part([at + step for step in steps], product, cells, coding) for at, product in products]


def build_design(
    model: ModelFrame, contrasts: Contrasts = None, *, most_columns: int = MOST_COLUMNS, saturated: bool = False
) -> Design:
    """Levels that no row in use has are dropped. Only a `saturated` model may have a level for every row."""
    factors: dict[Node, Factor] = {}
    basis_names = {}
    for node in model.terms.predictors:
        column = model.variables[node]
        if isinstance(column, Matrix):
            basis_names[node] = column.names
        elif isinstance(column, Factor) or column.kind == "logical":
            if node.kind == "name":
                refuse_spoilt_numbers(node.value, column)
            factors[node] = as_factor(column)
    requests, codings = _requests(contrasts, factors), {}
    for node, factor in factors.items():
        levels = factor.used_levels(model.rows)
        _check_levels(node, levels, model, saturated)
        default = factor.contrasts or ("poly" if factor.ordered else "treatment")
        codings[node] = make_coding(node.label, levels, requests.get(node, default))
    design = Design(model.terms, model.memory, codings, basis_names)
    _check_size(design, most_columns)
    return design


def _requests(contrasts: Contrasts, factors: Mapping[Node, Factor]) -> dict[Node, Any]:
    if contrasts is None:
        return {}
    if isinstance(contrasts, str):
        return {node: contrasts for node, factor in factors.items() if not factor.ordered and not factor.contrasts}
    if not isinstance(contrasts, Mapping):
        raise LinealError("contrasts is a name such as 'sum', or a dict such as {'group': 'sum'}.")
    requests: dict[Node, Any] = {}
    for key, request in contrasts.items():
        matches = factors_named(key, list(factors))
        if not matches:
            known = suggestion(str(key), (node.label for node in factors))
            raise LinealError(f"contrasts names '{key}', which is not a factor in this model. {known}")
        requests |= dict.fromkeys(matches, request)
    return requests


def factors_named(key: str, factors: list[Node]) -> list[Node]:
    """A factor answers to its term, factor(cyl), or to its column, cyl."""
    return [node for node in factors if key in (node.text, node.label)] or [
        n for n in factors if n.names()[:1] == [key]
    ]


def _check_levels(node: Node, levels: tuple[str, ...], model: ModelFrame, saturated: bool) -> None:
    if len(levels) == 1:
        after = "" if model.rows is None else " once incomplete rows are dropped"
        raise LinealError(
            f"'{node.label}' has only one level, '{levels[0]}'{after}, so it has no effect to estimate. "
            "Take it out of the model."
        )
    if len(levels) == model.n_rows and not saturated:
        raise LinealError(
            f"'{node.label}' has a different level in each of the {model.n_rows:,} rows, like an identifier. Take it "
            "out of the model, or use as.numeric() if it holds numbers."
        )


def _check_size(design: Design, most_columns: int) -> None:
    def cells(term: Term) -> int:
        return math.prod(len(design.codings[node].levels) for node in term if node in design.codings)

    sizes = list(zip(design.widths, design.terms.terms, design.terms.labels, strict=True))
    total = sum(design.widths) + design.terms.intercept
    if total > most_columns or (design.codings and sum(w * cells(t) for w, t, _ in sizes) > _MOST_CODING_CELLS):
        width, _, label = max(sizes, key=lambda size: size[0] * cells(size[1]))
        raise LinealError(
            f"The model is too large: it would have {total:,} columns (the limit is {most_columns:,}, fewer for "
            f"interactions of very many factors), and '{label}' makes {width:,}. Use fewer terms or coarser factors."
        )


def response_column(model: ModelFrame) -> tuple[Node, Column]:
    node = model.terms.formula.response
    if node is None:
        raise LinealError("The formula has no response. Put one before the ~, as in 'y ~ x'.")
    return node, model.variables[node]


def numeric_response(model: ModelFrame) -> Numeric | Matrix:
    node, column = response_column(model)
    if isinstance(column, Factor) and column.scores is not None:
        return Numeric(numbers(column, f"The response '{node.label}'"))
    if isinstance(column, Factor):
        refuse_spoilt_numbers(node.label, column)
        raise LinealError(
            f"The response '{node.label}' must be numeric, but holds {listing(column.used_levels(), 4)}. "
            "Use as.numeric() for numbers stored as text, or glm(family='binomial') for two categories."
        )
    return column
