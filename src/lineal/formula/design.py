"""This module turns terms and variables into the named columns of a design matrix, coding factors as R does."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from lineal.data.columns import Column, Factor, Matrix, Numeric, as_factor
from lineal.data.frame import Frame
from lineal.errors import LinealError, listing, suggestion
from lineal.formula.contrasts import Coding, ContrastRequest, Contrasts, make_coding
from lineal.formula.evaluate import Memory, Scope
from lineal.formula.model_frame import ModelFrame, complete_rows, refuse_numbers_stored_as_text
from lineal.formula.operators import numbers
from lineal.formula.syntax import Node
from lineal.formula.terms import OFFSET_COLUMN, Term, Terms
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.implicit_matrix import ONES, ImplicitMatrix, Part

INTERCEPT = "(Intercept)"
MOST_COLUMNS = 5_000
_MOST_CODING_CELLS = 50_000_000

# A product of numeric columns is held as how far it shifts a column's position, and the columns to multiply.
_Product = tuple[int, tuple[Array, ...]]
TermValues = Sequence[tuple[int, Mapping[Node, Column]]]  # Terms, by position, each with values for its variables.


@dataclass(frozen=True)
class Design:
    """A design holds all that is needed to build the same columns on any data.

    Its matrices always begin with a column of ones, which has a coefficient only if the model has an intercept.

    Attributes:
        terms: The terms of the model.
        memory: What the formula's expressions learnt from the fitted data.
        codings: The levels and contrasts of each variable that is a factor.
        basis_names: The suffixes of the columns of each variable that has several, such as poly(x, 2).
        random: The design of the effects of each random term.
        zero: The design of a zero-inflated model's second formula.
    """

    terms: Terms
    memory: Memory
    codings: Mapping[Node, Coding]
    basis_names: Mapping[Node, tuple[str, ...]]
    random: tuple["Design", ...] = ()
    zero: "Design | None" = None

    @property
    def parts(self) -> tuple["Design", ...]:
        """Return the design of each formula that the mean depends on."""
        return (self,) if self.zero is None else (self, self.zero)

    @cached_property
    def uses_contrasts(self) -> list[tuple[bool, ...]]:
        """Tell, for each variable of each term, whether it is coded by contrasts if it is a factor.

        A factor whose margin is absent from the model has an indicator for every level instead. So has the first
        factor in a model without an intercept, as it takes the intercept's place.
        """
        flags = list(self.terms.margins_present)
        if self.terms.intercept:
            return flags
        for index, term in enumerate(self.terms.terms):
            for position, variable in enumerate(term):
                if variable in self.codings:
                    term_flags = list(flags[index])
                    term_flags[position] = False
                    flags[index] = tuple(term_flags)
                    return flags
        return flags

    @cached_property
    def suffixes(self) -> list[list[Sequence[str]]]:
        """Return, for each variable of each term, the suffixes that tell the names of its columns apart."""
        by_term = []
        for term, flags in zip(self.terms.terms, self.uses_contrasts, strict=True):
            by_variable: list[Sequence[str]] = []
            for variable, uses_contrasts in zip(term, flags, strict=True):
                coding = self.codings.get(variable)
                if coding is None:
                    by_variable.append(self.basis_names.get(variable, ("",)))
                elif uses_contrasts:
                    by_variable.append(coding.suffixes)
                else:
                    by_variable.append(coding.levels)
            by_term.append(by_variable)
        return by_term

    @cached_property
    def widths(self) -> list[int]:
        """Return the number of columns in each term."""
        return [math.prod(map(len, suffixes)) for suffixes in self.suffixes]

    @cached_property
    def names(self) -> list[str]:
        """Return R's names of the coefficients. In an interaction, the first variable varies fastest."""
        names = [INTERCEPT] if self.terms.intercept else []
        for term, term_suffixes in zip(self.terms.terms, self.suffixes, strict=True):
            pieces = []
            for variable, suffixes in zip(term, term_suffixes, strict=True):
                pieces.append([variable.text + suffix for suffix in suffixes])
            # itertools.product varies its last argument fastest.
            for combination in itertools.product(*reversed(pieces)):
                names.append(":".join(reversed(combination)))
        return names

    @cached_property
    def term_columns(self) -> list[range]:
        """Return each term's positions among the coefficients."""
        first = 1 if self.terms.intercept else 0
        starts = itertools.accumulate(self.widths, initial=first)
        return [range(start, stop) for start, stop in itertools.pairwise(starts)]

    @cached_property
    def columns(self) -> Array:
        """Return the positions of the coefficients among a matrix's columns."""
        first = 0 if self.terms.intercept else 1
        return np.arange(first, 1 + sum(self.widths))

    @cached_property
    def derived(self) -> Array:
        """Tell, for each coefficient, whether it belongs to a basis, or to a power or product of earlier columns."""
        flags = [False] if self.terms.intercept else []
        for term, reuses, width in zip(self.terms.terms, self.terms.reuses_columns, self.widths, strict=True):
            is_derived = reuses or term[0] in self.basis_names
            flags += [is_derived] * width
        return np.array(flags, bool)

    def padded(self, by_coefficient: Array) -> Array:
        """Turn an array with a row for each coefficient into one with a row for each of a matrix's columns."""
        if self.terms.intercept:
            return by_coefficient
        zero_row = np.zeros((1, *by_coefficient.shape[1:]))
        return np.concatenate([zero_row, by_coefficient])

    def summing_to_zero(self) -> "Design":
        """Return the same design with contrasts that sum to zero."""
        codings = {node: coding.summing_to_zero() for node, coding in self.codings.items()}
        return replace(self, codings=codings, zero=self.zero and self.zero.summing_to_zero())

    def matrix(self, variables: Mapping[Node, Column], n_rows: int, rows: Array | None) -> ImplicitMatrix:
        """Return the design matrix of the variables at the positions `rows`, or at all positions if that is None."""
        codes = {node: self._codes(node, variables[node], rows) for node in self.codings}
        parts = [ONES]
        start = 1
        for index, width in enumerate(self.widths):
            parts += self._term_parts(index, start, variables, codes)
            start += width
        return ImplicitMatrix(parts, n_rows, rows)

    def matrix_of_terms(self, terms: TermValues, n_rows: int) -> tuple[ImplicitMatrix, Array]:
        """Return a matrix of only some terms, and the position in the whole matrix of each column after its ones."""
        parts = [ONES]
        positions: list[int] = []
        for index, variables in terms:
            factors = [node for node in self.terms.terms[index] if node in self.codings]
            codes = {node: self._codes(node, variables[node], None) for node in factors}
            parts += self._term_parts(index, 1 + len(positions), variables, codes)
            positions += self.columns[self.term_columns[index]].tolist()
        return ImplicitMatrix(parts, n_rows), np.array(positions, np.intp)

    def differentiated_terms(self, variables: Mapping[Node, Column], slopes: Mapping[Node, Column]) -> TermValues:
        """Return the terms that add up to the matrix's derivative, given the `slopes` of the variables that have any.

        By the product rule, a term comes once for each such variable in it, with the slope in the variable's place.
        """
        return [
            (index, {**{each: variables[each] for each in term}, node: slopes[node]})
            for index, term in enumerate(self.terms.terms)
            for node in term
            if node in slopes
        ]

    def on(self, frame: Frame) -> tuple[ImplicitMatrix, Array | None]:
        """Return the design matrix and the offset of the complete rows of new data."""
        if OFFSET_COLUMN in self.memory and OFFSET_COLUMN not in frame:
            raise LinealError(
                "The fit's offset was an array, so new rows have none. Refit with offset= a column's name."
            )
        scope = Scope(frame, self.memory)
        variables = {node: scope.variable(node) for node in (*self.terms.predictors, *self.terms.offsets)}
        rows, _ = complete_rows(frame, variables, {}, is_new_data=True)
        n_rows = frame.n_rows if rows is None else len(rows)
        matrix = self.matrix(variables, n_rows, rows)
        offset = self.offset(variables)
        if offset is not None and rows is not None:
            offset = offset[rows]
        return matrix, offset

    def offset(self, variables: Mapping[Node, Column]) -> Array | None:
        """Return the sum of the offsets, or None if the model has none."""
        offsets = [numbers(variables[node], node.text) for node in self.terms.offsets]
        return reduce(np.add, offsets) if offsets else None

    def _codes(self, node: Node, column: Column, rows: Array | None) -> Array:
        """Return each row's position among a factor's fitted levels, and refuse a level that the fit did not have."""
        factor = as_factor(column)
        levels = self.codings[node].levels
        if factor.levels != levels:
            new_levels = [level for level in factor.used_levels(rows) if level not in levels]
            if new_levels:
                raise LinealError(
                    f"'{node.label}' has the level {listing(new_levels)}, which the model was not fitted on. It knows "
                    f"{listing(levels)}. Drop or recode those rows."
                )
        return factor.with_levels(levels).codes

    def _term_parts(
        self, index: int, start: int, variables: Mapping[Node, Column], codes: Mapping[Node, Array]
    ) -> list[Part]:
        """Return the parts of the matrix that hold the term at `index`, whose first column is `start`.

        The term's factors merge into one, whose levels are the cells of their cross-classification and whose coding
        is the Kronecker product of theirs. That is multiplied by each product of the term's numeric columns in turn,
        which makes one part for each product.

        A column's position is `start` plus, for each variable, the index of its own column times its stride. The
        stride is the number of columns that the variables before it make, since the first varies fastest.
        """
        cells: Array | None = None
        cell_coding: Array | None = None
        factor_positions = [start]
        products: list[_Product] = [(0, ())]
        stride = 1
        term = self.terms.terms[index]
        for node, uses_contrasts, suffixes in zip(term, self.uses_contrasts[index], self.suffixes[index], strict=True):
            width = len(suffixes)
            if node in codes:
                coding = self.codings[node].matrix if uses_contrasts else np.eye(width)
                if cells is None or cell_coding is None:
                    cells = codes[node]
                    cell_coding = coding
                else:
                    cells = cells + cell_coding.shape[1] * codes[node]
                    cell_coding = np.kron(coding, cell_coding)
                factor_positions = [position + j * stride for j in range(width) for position in factor_positions]
            else:
                products = _multiplied(products, variables[node], stride)
            stride *= width
        parts = []
        for shift, multiplicands in products:
            positions = [position + shift for position in factor_positions]
            parts.append(Part(positions, multiplicands, cells, cell_coding))
        return parts


def _multiplied(products: list[_Product], variable: Column, stride: int) -> list[_Product]:
    """Extend each product by each column of a numeric variable."""
    assert not isinstance(variable, Factor)
    columns = variable.columns if isinstance(variable, Matrix) else (variable.values,)
    extended = []
    for j, column in enumerate(columns):
        for shift, multiplicands in products:
            extended.append((shift + j * stride, (*multiplicands, column)))
    return extended


def build_design(
    model: ModelFrame, contrasts: Contrasts = None, *, most_columns: int = MOST_COLUMNS, saturated: bool = False
) -> Design:
    """Choose the levels and contrasts of a model's factors, and return its design.

    Levels that no row in use has are dropped. Only a `saturated` model may have a different level in every row.
    """
    factors: dict[Node, Factor] = {}
    basis_names = {}
    for node in model.terms.coded_variables:
        column = model.variables[node]
        if isinstance(column, Matrix):
            basis_names[node] = column.names
        elif isinstance(column, Factor) or column.kind == "logical":
            if node.kind == "name":
                refuse_numbers_stored_as_text(node.value, column)
            factors[node] = as_factor(column)

    requests = _requested_contrasts(contrasts, factors)
    codings = {}
    for node, factor in factors.items():
        levels = factor.used_levels(model.rows)
        _check_levels(node, levels, model, saturated)
        codings[node] = make_coding(node.label, levels, requests.get(node, _default_contrasts(factor)))

    def design_of(terms: Terms) -> Design:
        own_codings = {node: codings[node] for node in terms.predictors if node in codings}
        own_bases = {node: basis_names[node] for node in terms.predictors if node in basis_names}
        random = tuple(design_of(term.effects) for term in terms.random)
        design = Design(
            terms, model.memory, own_codings, own_bases, random, None if terms.zero is None else design_of(terms.zero)
        )
        _check_size(design, most_columns)
        return design

    return design_of(model.terms)


def _default_contrasts(factor: Factor) -> str:
    """Return the scheme that C() gave the factor, or else R's default."""
    if factor.contrasts:
        return factor.contrasts
    return "poly" if factor.ordered else "treatment"


def _requested_contrasts(contrasts: Contrasts, factors: Mapping[Node, Factor]) -> dict[Node, ContrastRequest]:
    """Return what the contrasts= option asks for each factor that it applies to."""
    if contrasts is None:
        return {}
    if isinstance(contrasts, str):
        return {node: contrasts for node, factor in factors.items() if not factor.contrasts}
    if not isinstance(contrasts, Mapping):
        raise LinealError("contrasts is a name such as 'sum', or a dict such as {'group': 'sum'}.")
    requests = {}
    for key, request in contrasts.items():
        matches = factors_named(key, list(factors))
        if not matches:
            hint = suggestion(str(key), (node.label for node in factors))
            raise LinealError(f"contrasts names '{key}', which is not a factor in this model. {hint}")
        for node in matches:
            requests[node] = request
    return requests


def factors_named(key: str, factors: list[Node]) -> list[Node]:
    """Return the factors that a key names: by their text, such as factor(cyl), or else by their column, such as cyl."""
    by_text = [node for node in factors if key in (node.text, node.label)]
    if by_text:
        return by_text
    return [node for node in factors if node.names()[:1] == [key]]


def _check_levels(node: Node, levels: tuple[str, ...], model: ModelFrame, saturated: bool) -> None:
    """Refuse a factor that has only one level, or a different level in every row."""
    if len(levels) == 1:
        after = "" if model.rows is None else " once incomplete rows are dropped"
        raise LinealError(
            f"'{node.label}' has only one level, '{levels[0]}'{after}, so it has no effect to estimate. "
            "Take it out of the model."
        )
    if not saturated:
        refuse_identifier(node, levels, model.n_rows)


def refuse_identifier(node: Node, levels: tuple[str, ...], n_rows: int) -> None:
    """Refuse a factor that has a different level in every row."""
    if len(levels) == n_rows:
        raise LinealError(
            f"'{node.label}' has a different level in each of the {n_rows:,} rows, like an identifier. Take it "
            "out of the model, or use as.numeric() if it holds numbers."
        )


def _check_size(design: Design, most_columns: int) -> None:
    """Refuse a design that has too many columns, or whose coding matrices would take too much memory."""
    total = sum(design.widths)
    if design.terms.intercept:
        total += 1
    if total <= most_columns and not design.codings:
        return
    sizes = [width * _count_cells(design, term) for width, term in zip(design.widths, design.terms.terms, strict=True)]
    if total > most_columns or sum(sizes) > _MOST_CODING_CELLS:
        largest = sizes.index(max(sizes))
        raise LinealError(
            f"The model is too large: it would have {total:,} columns (the limit is {most_columns:,}, fewer for "
            f"interactions of very many factors), and '{design.terms.labels[largest]}' makes "
            f"{design.widths[largest]:,}. Use fewer terms or coarser factors."
        )


def _count_cells(design: Design, term: Term) -> int:
    """Return the number of combinations of the levels of a term's factors."""
    return math.prod(len(design.codings[node].levels) for node in term if node in design.codings)


def response_column(model: ModelFrame) -> tuple[Node, Column]:
    """Return the expression of the response and its values."""
    node = model.terms.formula.response
    if node is None:
        raise LinealError("The formula has no response. Put one before the ~, as in 'y ~ x'.")
    return node, model.variables[node]


def numeric_response(model: ModelFrame) -> Numeric | Matrix:
    """Return the values of a response that must be numeric. A labelled item is scored by its codes."""
    node, column = response_column(model)
    if isinstance(column, Factor) and column.scores is not None:
        return Numeric(numbers(column, f"The response '{node.label}'"))
    if isinstance(column, Factor):
        refuse_numbers_stored_as_text(node.label, column)
        raise LinealError(
            f"The response '{node.label}' must be numeric, but holds {listing(column.used_levels(), 4)}. "
            "Use as.numeric() for numbers stored as text, or glm(family='binomial') for two categories."
        )
    return column
