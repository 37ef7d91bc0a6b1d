"""Standardised coefficients, from a refit on standardised variables."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lineal.analysis.requirements import require_model
from lineal.data.columns import Column, Numeric
from lineal.data.frame import Frame
from lineal.display.blocks import Block, Heading
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tabulate import in_order, tabulate
from lineal.errors import require_proportion
from lineal.formula.design import response_column
from lineal.formula.evaluate import Scope
from lineal.formula.operators import numbers
from lineal.formula.syntax import Node
from lineal.models.core.capabilities import RescaledRefit
from lineal.models.core.imputations import Imputations
from lineal.models.core.model import Model
from lineal.models.core.problem import LoadedProblem
from lineal.models.core.wording import coefficient_statements, coefficient_stubs
from lineal.numerics.survey.weighted import mean_and_variance
from lineal.prose import either, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Standardised(Result):
    """The result of `standardize`."""

    _refit: Model
    notes: list[str]
    level: float

    @property
    def coef(self) -> "pd.Series[float]":
        return self._refit.coef

    def tidy(self) -> pd.DataFrame:
        return self._refit.tidy(level=self.level)

    def blocks(self) -> list[Block]:
        fit = self._refit
        columns = {"term": coefficient_stubs(fit), **fit.estimates.coefficient_columns(self.level)}
        letter = "z" if fit.estimates.common_df == math.inf else "t"
        table = tabulate(
            in_order(columns, "df", "statistic", "p_value"),
            {"term": paper_only("Predictor"), "estimate": "β", "statistic": say(letter)},
            notes=self.notes,
            level=self.level,
            stars=True,
            marks_missing=True,
        )
        title = say("Standardised coefficients predicting {}", fit.problem.response_label)
        return [Heading(either(f"Standardised coefficients: {fit.formula}", title)), table]

    def _statements(self) -> list[Statement]:
        return coefficient_statements(self._refit, self.level, "β")

    def plot(self) -> "Figure":
        from lineal.models.core.fit_plots import forest_plot

        return forest_plot(self._refit, self.level, "β")


def standardize(fit: Model, *, level: float = 0.95) -> Standardised:
    """Refit with numeric variables at mean 0 and SD 1 on the rows used; not factors, nor a glm's response.

    Products and powers are made from the standardised variables; a transform such as log(x) is standardised whole.

    >>> li.standardize(li.lm("mpg ~ wt * hp", li.dataset("mtcars"))).coef.round(2).tolist()
    [-0.2, -0.67, -0.35, 0.31]
    """
    require_proportion("level", level)
    fit = require_model(fit, "standardize")
    notes = [standardised_note(fit)]
    terms = fit.problem.design.terms
    if not terms.intercept or not all(map(all, terms.margins_present)):
        notes.append("The model lacks an intercept or a lower-order term, so centring may change it.")
    imputations = fit.capability(Imputations)
    if imputations is None:
        refit = _refitted(fit, _rescaled(fit, fit.problem.loaded("standardize")))
    else:  # The means and SDs of all the imputations serve for each, so that β has the same test as b.
        problems = imputations.split(_rescaled(fit, fit.problem.sample))
        refit = imputations.pool(list(map(_refitted, imputations.fits, problems)))
    return Standardised(refit, [*notes, *fit.notes], level)


def _rescaled(fit: Model, problem: LoadedProblem) -> LoadedProblem:
    variables = {**problem.model.variables, **_standardised_predictors(problem)}
    has_link = fit.predictors[0].scale.is_link
    if not has_link:
        variables |= _standardised_response(problem)
    return problem.with_model(replace(problem.model, variables=variables))


def _refitted(fit: Model, rescaled: LoadedProblem) -> Model:
    own_way = fit.capability(RescaledRefit)
    return fit.refit(rescaled) if own_way is None else own_way.refit(rescaled)


def standardised_note(fit: Model) -> str:
    """Say what β is, and how it treats factors."""
    units = "units of the link" if fit.predictors[0].scale.is_link else say("SD units of the response")
    note = say("β is per SD of each numeric predictor, in {}.", units)
    if any(design.codings for design in fit.problem.design.parts):
        note += say(" Factors are not rescaled, so a level's β is its contrast in those units.")
    if any(len(term) > 1 for term in fit.problem.design.terms.terms):
        note += say(" In an interaction, a predictor's own β is at the mean of any numeric moderator.")
    return note


def basis_coefficients(fit: Model) -> list[str]:
    """Return the coefficients of splines and orthogonal polynomials, whose columns keep their own scale."""
    names = []
    for predictor in fit.predictors:
        design = predictor.design
        bases = {node for node in design.basis_names if "raw" not in node.marks}
        for term, columns in zip(design.terms.terms, design.term_columns, strict=True):
            if bases.intersection(term):
                names += [fit.estimates.names[position] for position in predictor.columns[columns]]
    return names


def _mean_and_sd(problem: LoadedProblem, column: Column) -> tuple[float, float]:
    """A constant column is given an SD of 1."""
    values = problem.model.used(numbers(column, "standardize"))
    if problem.sampling is not None:
        mean, variance = mean_and_variance(values, problem.sampling.weights)
        return mean, math.sqrt(variance) or 1
    mean = float(np.average(values, weights=problem.weights))
    n_copies = problem.frame.n_copies  # Each imputation loses a degree of freedom to the mean.
    if problem.weights is None:
        return mean, float(values.std(ddof=n_copies)) or 1
    shares = problem.weights / problem.weights.sum()
    return mean, float(np.sqrt(shares @ (values - mean) ** 2 / (1 - n_copies * shares @ shares))) or 1


def _z_scores(problem: LoadedProblem, column: Column) -> Numeric:
    mean, sd = _mean_and_sd(problem, column)
    return Numeric((numbers(column, "standardize") - mean) / sd)


def _standardised_response(problem: LoadedProblem) -> dict[Node, Column]:
    """An offset is in the response's units, and so is rescaled with it."""
    response, column = response_column(problem.model)
    _, sd = _mean_and_sd(problem, column)
    variables: dict[Node, Column] = {response: _z_scores(problem, column)}
    for node in problem.design.terms.offsets:
        variables[node] = Numeric(numbers(problem.model.variables[node], node.text) / sd)
    return variables


def _standardised_predictors(problem: LoadedProblem) -> dict[Node, Column]:
    parts = problem.design.parts
    polynomials = [node for design in parts for node in design.basis_names if node.calls("poly")]
    single = [
        node
        for design in parts
        for node in design.terms.predictors
        if node not in design.codings and node not in design.basis_names
    ]
    bare = [*single, *(node.children[0] for node in polynomials)]
    names = {node.value for node in bare if node.kind == "name"}
    scores = {name: _z_scores(problem, problem.frame.column(name)) for name in names}
    scope = Scope(Frame.of_columns(scores, problem.frame.n_rows))
    variables: dict[Node, Column] = {}
    for node in single:
        if _is_product(node, names):
            variables[node] = scope.variable(node)
        else:
            variables[node] = _z_scores(problem, problem.model.variables[node])
    for node in polynomials:
        if "raw" in node.marks and node.children[0].value in names:
            variables[node] = scope.variable(node)
    return variables


def _is_product(node: Node, of: set[str]) -> bool:
    """Say whether an expression is one of some names, or is products and whole powers of them."""
    if node.kind == "name":
        return node.value in of
    if node.kind == "group" or node.calls("I"):
        return _is_product(node.children[0], of)
    if node.marks == ("^",):
        return _is_product(node.children[0], of) and node.children[1].value.isdigit()
    return node.kind == "chain" and set(node.marks) == {"*"} and all(_is_product(child, of) for child in node.children)
