"""Checks that no predictor or row has the fit to itself."""

import itertools
import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from lineal.analysis.diagnostics.finding import BEYOND_CHANCE, CONVINCING, Finding, Verdict, panel
from lineal.analysis.diagnostics.influence import Influence
from lineal.analysis.diagnostics.remedies import ROBUST_REGRESSION, term_text, update_call
from lineal.analysis.diagnostics.vif import inflation
from lineal.formula.design import Design
from lineal.formula.labels import named_listing, named_term
from lineal.formula.terms import Term
from lineal.models.core.capabilities import LeastSquares
from lineal.models.core.model import Model
from lineal.models.core.residuals import Residuals
from lineal.models.core.stubs import design_stubs
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import t_p_value
from lineal.numerics.linalg.least_squares import Solution
from lineal.numerics.linalg.triangular import triangular_factor
from lineal.prose import Text, say

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_HIGH_VIF = 5
_SEVERE_VIF = 10
_NOTABLE_COOKS_DISTANCE = 0.1
_MOST_NAMED = 4
_MOST_BARS = 10
_LONGEST_LABEL = 18


def collinearity(residuals: Residuals, aliased_names: list[str]) -> Finding:
    """Check the variance inflation of the main effects. Products and powers inflate their own parts harmlessly."""
    design = residuals.problem.design
    solution = residuals.fit.solution
    columns = _main_effect_columns(design, solution)
    labels = list(columns)
    factors = _inflation_per_column(solution, list(columns.values()))
    largest = float(factors.max(initial=1))

    verdict: Verdict = "ok"
    term_of = dict(zip(design.terms.labels, design.terms.terms, strict=True))
    names: list[str] = [named_term(term_of[label], residuals.problem.frame.labels) for label in labels]
    message = "The predictors carry separate information."
    remedy = ""
    if aliased_names:
        verdict = "problem"
        largest = math.inf
        in_paper = {stub.name: stub.in_full for stub in design_stubs(residuals.problem, design)}
        aliased = named_listing(aliased_names, in_paper, _MOST_NAMED)
        message = say("Other columns determine {}, which cannot be estimated.", aliased)
        remedy = update_call(f"- {term_text(_first_aliased_term(design, solution))}")
    elif largest > _HIGH_VIF:
        verdict = "problem" if largest > _SEVERE_VIF else "caution"
        inflated = [name for name, factor in zip(names, factors, strict=True) if factor > _HIGH_VIF]
        message = say(
            "{} {} with other predictors, which makes intervals up to {} times as wide.",
            named_listing(inflated, most=_MOST_NAMED),
            "overlaps" if len(inflated) == 1 else "overlap",
            f"{math.sqrt(largest):.1f}",
        )
        worst = design.terms.terms[design.terms.labels.index(labels[factors.argmax()])]
        remedy = update_call(f"- {term_text(worst)}") + "; see li.vif(fit)"
    draw = partial(_draw_inflation, names, factors)
    return Finding("collinearity", verdict, "largest VIF", largest, math.nan, message, remedy, draw)


def own_collinearity(residuals: Residuals) -> Finding:
    """Check one right side of a model, whose aliased columns are named as in its own design."""
    names = residuals.problem.design.names
    return collinearity(residuals, [names[j] for j in np.flatnonzero(residuals.fit.solution.aliased)])


def _main_effect_columns(design: Design, solution: Solution) -> dict[str, list[int]]:
    """Return the estimable columns of each main effect, by its label."""
    terms = design.terms
    by_label = {}
    for index, term in enumerate(terms.terms):
        if len(term) > 1 or terms.reuses_columns[index]:
            continue
        columns = [column for column in design.term_columns[index] if not solution.aliased[column]]
        if not terms.intercept and len(columns) > 1 and term[0] in design.codings:
            columns = columns[1:]  # Indicators for every level stand in for the intercept.
        if columns:
            by_label[terms.labels[index]] = columns
    return by_label


def _inflation_per_column(solution: Solution, term_columns: list[list[int]]) -> Array:
    """Return each term's generalised VIF, rooted so that terms of different widths are comparable."""
    widths = np.array([len(columns) for columns in term_columns])
    all_columns = list(itertools.chain.from_iterable(term_columns))
    factor = triangular_factor(solution.summary.root[1:, solution.predictors[all_columns]])
    if len(term_columns) < 2 or not factor.diagonal().all():
        return np.ones(len(term_columns))
    spans = [range(start, stop) for start, stop in itertools.pairwise([0, *widths.cumsum()])]
    return np.asarray(inflation(factor, spans) ** (1 / widths))


def _first_aliased_term(design: Design, solution: Solution) -> Term:
    terms = zip(design.terms.terms, design.term_columns, strict=True)
    return next(term for term, columns in terms if solution.aliased[columns].any())


def _draw_inflation(labels: list[str], factors: Array, axes: "Axes") -> None:
    from lineal.display.plots import style

    shown = np.argsort(factors)[-_MOST_BARS:]
    axes.barh(range(len(shown)), factors[shown], 0.6, color=style.BLUE)
    axes.set_yticks(range(len(shown)), [style.wrapped(labels[index], _LONGEST_LABEL, lines=1) for index in shown])
    axes.axvline(_HIGH_VIF, color=style.GREY, ls="--", lw=0.9)
    axes.set(xlabel="Variance inflation")


def influential_rows(model: Model, residuals: Residuals) -> Finding:
    """Look for a row whose removal would move the coefficients to the edge of their 50% confidence region.

    A row far out among the predictors can do so when the model is true, so only an outlier is a problem.
    """
    working = residuals.fit
    labels = residuals.problem.model.index[residuals.counted]
    influence = Influence(model, residuals)
    distances = np.where(influence.measures["hat"] == 1, np.inf, influence.measures["cooks_d"])
    largest = float(np.nanmax(distances, initial=0))
    limit = max(special.fdtri(working.rank, working.df_residual, 0.5), 1)
    outliers = influence.outlier_test()
    p_value = float(outliers["p_bonferroni"].iloc[0])

    verdict: Verdict = "ok"
    message = "No single row moves the coefficients much."
    if largest == np.inf:
        verdict = "problem"
        message = say("A coefficient rests wholly on {}.", _rows(labels[distances == np.inf]))
    elif largest > limit:
        influential = np.flatnonzero(distances > limit)
        rows = _rows(labels[influential[np.argsort(-distances[influential])]])
        message = say(
            "Dropping {} would move the coefficients a long way (Cook's distance {}).", rows, f"{largest:.2f}"
        )
        if _outlier_p_value(influence, influential) < CONVINCING:
            verdict = "problem"
        else:
            verdict = "caution"
            message += " It is not clearly an outlier, so it may be sound."
    elif p_value < BEYOND_CHANCE and largest > _NOTABLE_COOKS_DISTANCE:
        verdict = "caution"
        message = say("The fit is pulled somewhat by {}, far from the others.", _rows(outliers.index))
    remedy = "li.influence(fit); check those rows, and report the fit with and without them"
    if model.capability(LeastSquares) and largest < np.inf:
        remedy += f", or a robust regression: {ROBUST_REGRESSION}"
    draw = panel(residuals, "leverage")
    return Finding("influential rows", verdict, "largest Cook's distance", largest, p_value, message, remedy, draw)


def _rows(labels: "pd.Index[Any]") -> Text:
    noun = "the row" if len(labels) == 1 else "the rows"
    return say("{} {}", noun, named_listing(list(map(str, labels)), most=_MOST_NAMED))


def _outlier_p_value(influence: Influence, rows: Array) -> float:
    """Test the largest studentised residual among some rows, with Bonferroni's adjustment for all the rows."""
    working = influence.residuals.fit
    # The residual is undefined where a row accounts for more than a glm's whole deviance.
    sizes = np.nan_to_num(np.abs(influence.measures["student_resid"][rows]), nan=np.inf)
    return float(t_p_value(sizes.max(), working.df_dispersion - 1)) * working.n
