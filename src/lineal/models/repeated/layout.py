"""A repeated-measures design: a model of the subjects, crossed with every within-subject factor."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lineal.data.columns import Column, Factor, Matrix, Numeric, as_factor
from lineal.errors import LinealError, listing
from lineal.formula import syntax
from lineal.formula.contrasts import Coding
from lineal.formula.design import Design, build_design, response_column
from lineal.formula.evaluate import Scope
from lineal.formula.labels import Labels
from lineal.formula.model_frame import ModelFrame
from lineal.formula.parse import parse_formula
from lineal.formula.syntax import Node
from lineal.formula.terms import Term, Terms, expand
from lineal.models.core.capabilities import SumsOfSquares
from lineal.models.core.problem import LoadedProblem
from lineal.models.linear.solving import least_squares
from lineal.models.repeated.cells import SubjectCells, subject_cells
from lineal.models.repeated.measurements import SUBJECT, Measurements
from lineal.models.repeated.roles import Roles, find_roles
from lineal.numerics.arrays import Array, column_norms


@dataclass(frozen=True, eq=False)
class Layout:
    """The subjects' cell means, and the two designs whose Kronecker product is the model of them.

    Attributes:
        measurements: The data as it was given.
        roles: The variables as the user wrote them.
        cells: The cell means.
        model: The variables, among which a number that serves as a factor is also wrapped in factor().
        coded: For each of the user's variables, the one that the designs have.
    """

    measurements: Measurements
    roles: Roles
    cells: SubjectCells
    model: ModelFrame
    coded: Mapping[Node, Node]

    @classmethod
    def of(cls, measurements: Measurements) -> "Layout":
        model = measurements.model
        model = replace(model, extras={**model.extras, SUBJECT: as_factor(model.extras[SUBJECT])})
        measurements = replace(measurements, model=model)
        subjects = model.used_column(as_factor(model.extras[SUBJECT]))
        roles = find_roles(measurements, subjects)
        scope = Scope(model.frame, known=model.memory)
        variables = dict(model.variables)
        coded = {node: node for node in model.terms.predictors}
        for node in (*roles.within, *roles.between):
            if not isinstance(variables[node], Factor):
                coded[node] = syntax.call("factor", [node], [""])
                variables[coded[node]] = scope.variable(coded[node])
        model = replace(model, variables=variables, memory=scope.memory)
        cells = subject_cells(replace(measurements, model=model), subjects, roles.within)
        return cls(measurements, roles, cells, model, coded)

    @property
    def labels(self) -> Labels:
        return self.model.frame.labels

    @property
    def response(self) -> Node:
        return response_column(self.model)[0]

    @property
    def n_subjects(self) -> int:
        return len(self.cells.means)

    def as_typed(self, term: Term) -> Term:
        """Return a term of the designs in the user's own variables, in the formula's order."""
        return tuple(node for node, coded in self.coded.items() if coded in term)

    def levels(self, node: Node) -> tuple[str, ...]:
        """Return the levels of one of the user's factors."""
        design = self.within if node in self.roles.within else self.between
        return design.codings[self.coded[node]].levels

    def _terms(self, right: str) -> Terms:
        return expand(parse_formula(f"{self.response.text} ~ {right}"))

    def _written(self, terms: list[Term]) -> str:
        """Return some of the user's terms as the right side of a formula."""
        coded = [tuple(self.coded[node] for node in term) for term in terms]
        return self.model.terms.written(coded).removeprefix(f"{self.response.text} ~ ")

    @property
    def _within_text(self) -> str:
        return " * ".join(self._written([(node,)]) for node in self.roles.within)

    @cached_property
    def crossed_formula(self) -> str:
        """The formula with every term that is tested."""
        terms = self.roles.between_terms
        variables = [term for term in terms if len(term) == 1]
        if not terms:
            between = []
        elif len(terms) == 2 ** len(variables) - 1:
            between = [self._written([term]) for term in variables]
        else:
            between = [f"({self._written(terms)})"]
        return f"{self.response.text} ~ {' * '.join([*between, self._within_text])}"

    def _design(self, terms: Terms, rows: Array, *, saturated: bool) -> Design:
        """Helmert's contrasts sum to zero, as Type III tests need, and are orthogonal over a subject's cells."""
        design = build_design(replace(self.model, terms=terms, rows=rows), saturated=saturated)
        codings = {node: Coding(coding.levels, "helmert") for node, coding in design.codings.items()}
        return replace(design, codings=codings)

    @cached_property
    def between(self) -> Design:
        """The design that has a row for each subject."""
        return self._design(
            self._terms(self._written(self.roles.between_terms)), self.cells.rows[:, 0], saturated=False
        )

    @cached_property
    def within(self) -> Design:
        """The design that has a row for each of a subject's cells, and as many columns."""
        return self._design(self._terms(self._within_text), self.cells.rows[0], saturated=True)

    @cached_property
    def within_matrix(self) -> Array:
        rows = self.cells.rows[0]
        return self.within.matrix(self.model.variables, len(rows), rows).block(slice(None)).T

    def crossed(self) -> LoadedProblem:
        """Return the problem that has every term, and a row for each cell of each subject."""
        rows = self.cells.rows.ravel()
        means = np.full(self.model.frame.n_rows, np.nan)
        means[rows] = self.cells.means.ravel()
        variables = {**self.model.variables, self.response: Numeric(means)}
        terms = expand(parse_formula(self.crossed_formula))
        model = replace(self.model, terms=terms, variables=variables, rows=rows)
        return LoadedProblem(model=model, design=self._design(terms, rows, saturated=True), options={}, contrasts=None)

    def regression(self, *, centred: bool) -> SumsOfSquares:
        """Regress orthonormal contrasts of the cell means, one for each within column, on the between design."""
        rows = self.cells.rows[:, 0]
        design = self.between
        variables = {node: self.model.variables[node].take(rows) for node in design.terms.predictors}
        if centred:
            variables |= {node: _centred(variables[node]) for node in self.roles.covariates}
        # The contrasts are taken about each subject's own level, so that a large one cancels no digits.
        levels = self.cells.means.mean(axis=1, keepdims=True)
        scores = (self.within_matrix / column_norms(self.within_matrix)).T @ (self.cells.means - levels).T
        scores[0] = levels[:, 0] * np.sqrt(len(scores))
        variables[self.response] = Matrix(tuple(scores), tuple(self.within.names))
        frame = self.model.frame.of_rows({}, rows)
        model = replace(self.model, frame=frame, terms=design.terms, variables=variables, extras={}, rows=None)
        squares = SumsOfSquares(
            least_squares(LoadedProblem(model=model, design=design, options={}, contrasts=None)), len(rows)
        )
        self._require_testable(squares)
        return squares

    def _require_testable(self, squares: SumsOfSquares) -> None:
        design = self.between
        if self.n_subjects <= len(design.names):
            raise LinealError(
                f"{self.n_subjects} complete subjects are too few for the {len(design.names)} coefficients of the "
                "between-subject terms. Use fewer terms."
            )
        aliased = squares.solution.aliased
        labels = [
            label for label, own in zip(design.terms.labels, design.term_columns, strict=True) if aliased[own].any()
        ]
        if labels:
            raise LinealError(
                f"Type III tests are not defined, as {listing(labels)} has a group with no complete subject, or is "
                "determined by other terms. Drop that term, or merge some groups."
            )


def _centred(column: Column) -> Column:
    if isinstance(column, Matrix):
        return replace(column, columns=tuple(values - values.mean() for values in column.columns))
    assert isinstance(column, Numeric)
    return Numeric(column.floats - column.floats.mean())
