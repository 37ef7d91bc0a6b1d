"""The checks of an ordinal or multinomial model."""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lineal.analysis.diagnostics.category_rows import CategoryRows, category_residuals
from lineal.analysis.diagnostics.check_design import own_collinearity
from lineal.analysis.diagnostics.check_independence import grouped_finding
from lineal.analysis.diagnostics.check_linearity import Candidate, CurveTest, scored_linearity
from lineal.analysis.diagnostics.check_parallel import parallel_slopes
from lineal.analysis.diagnostics.data_columns import data_columns
from lineal.analysis.diagnostics.finding import Finding, Verdict
from lineal.formula.labels import named_term
from lineal.models.core.categories import Categories
from lineal.models.core.model import Model
from lineal.numerics.arrays import TINY
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.prose import say

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEWEST_CASES_PER_SLOPE = 5
_N_BINS = 10
_MOST_NAMED_BARS = 12


def categorical_findings(model: Model, categories: Categories) -> list[Finding]:
    sizes = _category_sizes(model, categories)
    if not model.estimates.converged:
        remedy = "merge rare levels or categories, or drop a term"
        return [Finding("separation", "problem", "", math.nan, math.nan, model.estimates.failure, remedy, sizes.draw)]
    rows = CategoryRows(model, categories)
    residuals = category_residuals(model, categories)
    grouped = grouped_finding(model, residuals, data_columns(residuals))
    if grouped is not None and not categories.is_ordered:  # No mixed model takes unordered categories.
        grouped = replace(grouped, remedy=grouped.remedy.partition(", or add (1 | ")[0])
    findings = [
        parallel_slopes(rows) if categories.is_ordered else None,
        scored_linearity(model, residuals, rows.rows, partial(_curve_test, rows), partial(_draw_binned, rows)),
        sizes,
        grouped,
        own_collinearity(residuals),
    ]
    return [finding for finding in findings if finding is not None]


def _curve_test(rows: CategoryRows, candidate: Candidate) -> CurveTest | None:
    """The sandwich keeps one far row from making a curve."""
    if candidate.predictor is None:  # A bend along the fitted values is a matter of the link.
        return None
    test = rows.curve_test(candidate.columns)
    if not test.df:
        return None
    p_value = float(chisq_p_value(min(rows.statistic(test), rows.sandwich_statistic(test)), test.df))
    return CurveTest(candidate, p_value, min(test.statistic / rows.weights.sum(), 1), np.arange(test.df))


def _draw_binned(rows: CategoryRows, candidate: Candidate, axes: "Axes") -> None:
    """Draw the observed less the predicted share in bins along a predictor, for one outcome or threshold."""
    from lineal.display.plots import diagnostics, style

    assert candidate.predictor is not None
    names = rows.categories.names
    predicted = rows.probabilities
    observed = 1.0 * (rows.codes[:, None] == np.arange(len(names)))
    if rows.categories.is_ordered:
        predicted = 1 - predicted.cumsum(axis=1)[:, :-1]
        observed = 1 - observed.cumsum(axis=1)[:, :-1]
    edges = np.unique(np.quantile(candidate.values, np.arange(1, _N_BINS) / _N_BINS))
    bins = np.unique(edges.searchsorted(candidate.values), return_inverse=True)[1]
    weights = (bins == np.arange(bins.max() + 1)[:, None]) * rows.weights * rows.n_cases / rows.weights.sum()
    sizes = weights.sum(axis=1)
    gaps = weights @ (observed - predicted) / sizes[:, None]
    errors = np.sqrt(np.maximum(weights @ (predicted * (1 - predicted)), TINY)) / sizes[:, None]
    k = int(np.sum((gaps / errors) ** 2, axis=0).argmax())
    if rows.categories.is_ordered:  # At an outer threshold, slopes that are not parallel would look like a bend.
        k = int(np.abs(observed.mean(axis=0) - 0.5).argmin())
    axes.errorbar(
        weights @ candidate.values / sizes, gaps[:, k], 1.96 * errors[:, k], fmt="o", color=style.BLUE, ms=4, lw=1
    )
    diagnostics.zero_line(axes)
    share = say("above {}" if rows.categories.is_ordered else "of {}", names[k])
    axes.set(
        xlabel=style.wrapped(named_term([candidate.predictor], rows.problem.frame.labels)),
        ylabel=style.wrapped(say("Observed − predicted share {}", share), 22, lines=2),
    )


def _category_sizes(model: Model, categories: Categories) -> Finding:
    """Slopes are biased away from zero where few cases bear on them.

    Those are the cases of the rarest outcome, or in an ordinal model all the cases outside the commonest.
    """
    counts = categories.counts
    if model.estimates.is_robust:
        counts = counts * model.n / counts.sum()
    predictor = model.predictors[0]
    n_slopes = int(np.count_nonzero(~model.estimates.aliased[predictor.columns])) - int(
        predictor.design.terms.intercept
    )
    cases = float(counts.sum() - counts.max() if categories.is_ordered else counts.min())
    ratio = cases / n_slopes if n_slopes else math.nan
    verdict: Verdict = "caution" if ratio < _FEWEST_CASES_PER_SLOPE else "ok"
    message: str = "The categories have enough cases for the coefficients."
    if verdict != "ok":
        where = (
            say("outside the commonest category")
            if categories.is_ordered
            else say("in {}", categories.names[counts.argmin()])
        )
        message = say(
            "With only {} cases {}, the estimates may be too large and their tests rough.", round(cases), where
        )
    remedy = "use fewer terms" if categories.is_ordered else "merge rare categories, or use fewer terms"
    draw = partial(_draw_counts, categories, model.problem.response_label)
    return Finding("category sizes", verdict, "cases for each slope", ratio, math.nan, message, remedy, draw)


def _draw_counts(categories: Categories, label: str, axes: "Axes") -> None:
    from lineal.display.plots import style

    names = categories.names
    axes.bar(range(len(names)), categories.counts, 0.6, color=style.BLUE)
    spacing = math.ceil(len(names) / _MOST_NAMED_BARS)
    style.category_ticks(axes, ["" if k % spacing else name for k, name in enumerate(names)])
    axes.set(xlabel=style.wrapped(label), ylabel="Cases")
