"""The model that the imputed data are meant for, whose terms the imputation has to respect."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lineal.analysis.imputation.derived import Composite, Derived
from lineal.analysis.imputation.variables import Variable
from lineal.data.columns import Column, Factor, Matrix, Numeric, as_factor
from lineal.data.frame import Frame
from lineal.errors import LinealError, warnings_held
from lineal.formula.design import Design, build_design
from lineal.formula.evaluate import Scope
from lineal.formula.imputed_terms import made_categories
from lineal.formula.model_frame import model_frame
from lineal.formula.operators import numbers
from lineal.formula.parse import parse_formula
from lineal.formula.syntax import Node
from lineal.formula.terms import Terms
from lineal.numerics.arrays import Array

_MOST_TERM_COLUMNS = 500


@dataclass(frozen=True, eq=False)
class Completion:
    """All that gives a column its values from the variables' codes. A `fixed` column has no gaps."""

    variables: Mapping[str, Variable]
    derived: Mapping[str, Derived]
    fixed: Mapping[str, Numeric | Factor]

    def sources(self, names: Sequence[str]) -> list[str]:
        """Return the variables that some columns are, or are computed from."""
        found = []
        for name in names:
            if name in self.derived:
                found += [source.name for source in self.derived[name].sources]
            elif name in self.variables:
                found.append(name)
        return list(dict.fromkeys(found))

    def columns(self, names: Sequence[str], codes: Mapping[str, Array], rows: Array) -> dict[str, Numeric | Factor]:
        """Return some columns in some rows, given their sources' codes in those rows."""
        columns = {}
        for name in names:
            if name in self.derived:
                columns[name] = self.derived[name].values(codes, rows)
            elif name in self.variables:
                columns[name] = self.variables[name].values(codes[name])
            elif name in self.fixed:
                columns[name] = self.fixed[name].take(rows)
        return columns


@dataclass(frozen=True, eq=False)
class AnalysisModel:
    """An analysis formula, as columns that can be computed from any values of the variables.

    Attributes:
        completion: The source of the formula's columns.
        design: Its coding, which was learnt once, and is the same in every chain.
        response: Its response.
        mediators: The variables among its predictors that have models of their own, in causal order.
        own_columns: The positions in the design's matrix of the terms that the variables' own columns do not span.
        centres: What is taken from each column of `terms`.
        scales: What each is then divided by.
    """

    completion: Completion
    design: Design
    response: Node
    mediators: Sequence[str]
    own_columns: Array
    centres: Array
    scales: Array

    @cached_property
    def right_names(self) -> list[str]:
        return list(dict.fromkeys(name for node in self._nodes for name in node.names()))

    @cached_property
    def _nodes(self) -> list[Node]:
        return [*self.design.terms.coded_variables, *self.design.terms.offsets]

    @cached_property
    def covariates(self) -> list[str]:
        """The variables behind the right of the formula."""
        return self.completion.sources(self.right_names)

    @cached_property
    def outcomes(self) -> list[str]:
        """The variables behind the response alone."""
        return [name for name in self.completion.sources(self.response.names()) if name not in self.covariates]

    @property
    def n_terms(self) -> int:
        """The number of columns of `terms` that are fixed effects. The others are random slopes."""
        return len(self.own_columns) + bool(self.design.terms.offsets)

    def terms_without(self, variables: Collection[str]) -> Array:
        """Return the positions among `terms` of the fixed effects that do not depend on some variables."""
        design = self.design
        columns = []
        for term, own in zip(design.terms.terms, design.term_columns, strict=True):
            sources = self.completion.sources([name for node in term for name in node.names()])
            if set(sources).isdisjoint(variables):
                columns += [design.columns[column] for column in own]
        return np.flatnonzero(np.isin(self.own_columns, columns))

    @property
    def is_linear(self) -> bool:
        """Whether the model is linear in the variables, and so compatible with plain chained equations."""
        if self.response.kind != "name" or self.design.terms.offsets or len(self.centres) > self.n_terms:
            return False
        derived = self.completion.derived
        return all(
            _is_spanned(term, self.completion) or (len(term) == 1 and isinstance(derived.get(term[0].value), Composite))
            for term in self.design.terms.terms
        )

    def terms(self, codes: Mapping[str, Array], rows: Array) -> Array:
        """Return the standardised terms and random slopes in some rows, which are NaN where they are undefined."""
        scope = self._scope(self.right_names, codes, rows)
        variables: dict[Node, Column] = {node: scope.variable(node) for node in self._nodes}
        is_undefined = np.zeros(len(rows), bool)
        for design in (self.design, *self.design.random):
            for node, coding in design.codings.items():
                variables[node] = factor = as_factor(variables[node]).with_levels(coding.levels)
                is_undefined |= factor.codes < 0

        everything = slice(0, len(rows))
        with np.errstate(all="ignore"):
            blocks = [self.design.matrix(variables, len(rows), None).block(everything)[self.own_columns]]
            offset = self.design.offset(variables)
            if offset is not None:
                blocks.append(offset[None])
            blocks += [each.matrix(variables, len(rows), None).block(everything)[1:] for each in self.design.random]
            block = np.concatenate(blocks)
            if len(self.centres):
                block -= self.centres[:, None]
                block /= self.scales[:, None]
        block[:, is_undefined | ~np.isfinite(block).all(axis=0)] = np.nan
        return block

    def responses(self, codes: Mapping[str, Array], rows: Array) -> Column:
        """Return the response in some rows."""
        return self._scope(self.response.names(), codes, rows).variable(self.response)

    def response_columns(self, codes: Mapping[str, Array], rows: Array) -> Array:
        """Return a response that is computed from several variables, standardised, with a row for each column."""
        response = self.responses(codes, rows)
        where = f"The response '{self.response.label}', which has several variables,"
        values = np.array(response.columns if isinstance(response, Matrix) else [numbers(response, where)], float)
        values = np.ma.masked_invalid(values)
        spreads = values.std(axis=1, keepdims=True)
        return np.asarray(((values - values.mean(axis=1, keepdims=True)) / spreads).filled(0))

    def _scope(self, names: Sequence[str], codes: Mapping[str, Array], rows: Array) -> Scope:
        return Scope(Frame.of_columns(self.completion.columns(names, codes, rows), len(rows)), self.design.memory)


def _is_spanned(term: Sequence[Node], completion: Completion) -> bool:
    """Tell whether a term is a variable as it stands or as categories, coded as the imputation codes it."""
    names = term[0].names()
    if len(term) > 1 or len(names) != 1 or names[0] not in completion.variables:
        return False
    variable = completion.variables[names[0]]
    if term[0].kind == "name":
        return not variable.is_rating
    return variable.method != "pmm" and names[0] in made_categories(term)


def first_guesses(variables: Mapping[str, Variable]) -> dict[str, Array]:
    """Return each variable's codes, with the gaps filled from the observed values in turn."""
    return {name: each.completed(np.resize(each.observed_codes, len(each.missing))) for name, each in variables.items()}


def analysis_model(
    terms: Terms, mediators: Sequence[str], cluster: str | None, completion: Completion, frame: Frame
) -> AnalysisModel:
    """Learn a formula's levels, knots and centres from roughly completed data. Only the cluster's random terms stay."""
    assert terms.formula.response is not None
    random = [term.text for term in terms.random if term.group == cluster]
    formula = terms.written(random=random)
    codes = first_guesses(completion.variables)
    rows = np.arange(frame.n_rows)
    names = parse_formula(formula).names()
    if any(node.calls("rank") or node.calls("is.na") for each in terms.variables for node in each.walk()):
        raise LinealError("rank() and is.na() cannot be followed as values are imputed. Compute that column first.")
    with warnings_held():  # The analysis will give them.
        model = model_frame(formula, frame.of_rows(completion.columns(names, codes, rows), rows), mixed=True)
        design = build_design(model, most_columns=_MOST_TERM_COLUMNS)

    own = [
        design.columns[column]
        for term, columns in zip(design.terms.terms, design.term_columns, strict=True)
        for column in columns
        if not _is_spanned(term, completion)
    ]
    sources = completion.sources(mediators)
    raw = AnalysisModel(
        completion, design, terms.formula.response, sources, np.array(own, np.intp), np.empty(0), np.empty(0)
    )
    block = raw.terms(codes, rows)
    block = block[:, ~np.isnan(block).any(axis=0)]
    spreads = block.std(axis=1)
    return replace(raw, centres=block.mean(axis=1), scales=np.where(spreads > 0, spreads, 1))


def on_response_scale(model: AnalysisModel) -> Variable:
    """Return the one variable behind a response, as the analysis models it: by logs if it takes those, for example."""
    variable = model.completion.variables[model.outcomes[0]]
    if len(variable.examples) == 2:
        return replace(variable, method="logistic")
    if variable.method != "pmm" or model.completion.sources(model.response.names()) != [variable.name]:
        return variable
    response = model.responses({variable.name: np.arange(len(variable.examples))}, variable.examples)
    if isinstance(response, Numeric) and np.isfinite(response.floats).all():
        for values in (response.floats, -response.floats):
            if (np.diff(values) > 0).all():
                return replace(variable, numbers=values)
    return variable
