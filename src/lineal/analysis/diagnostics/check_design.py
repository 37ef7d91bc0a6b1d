"""Checks that no predictor or row has the fit to itself."""

import itertools
import math
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from lineal.analysis.diagnostics.finding import BEYOND_CHANCE, Finding, panel
from lineal.analysis.diagnostics.influence import Influence
from lineal.analysis.diagnostics.vif import inflation
from lineal.errors import listing
from lineal.models.core.model import Model
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.triangular import triangular_factor


def collinearity(fit: Residuals, aliased_names: list[str]) -> Finding:
    """Among the main effects: products and powers inflate their own parts harmlessly."""
    design, solution = fit.problem.design, fit.fit.solution
    mains = [i for i, term in enumerate(design.terms.terms) if len(term) == 1 and not design.terms.reuses_columns[i]]
    spans = {design.terms.labels[i]: [j for j in design.term_columns[i] if not solution.aliased[j]] for i in mains}
    if not design.terms.intercept:  # Indicators for every level stand in for the intercept.
        spans = {
            label: span[len(span) > 1 and design.terms.terms[design.terms.labels.index(label)][0] in design.codings :]
            for label, span in spans.items()
        }
    spans = {label: span for label, span in spans.items() if span}
    widths, columns = np.array([len(span) for span in spans.values()]), [j for span in spans.values() for j in span]
    factor = triangular_factor(solution.summary.root[1:, solution.predictors[columns]])
    blocks = [range(start, stop) for start, stop in itertools.pairwise([0, *widths.cumsum()])]
    values = (
        inflation(factor, blocks) ** (1 / widths) if len(spans) > 1 and factor.diagonal().all() else np.ones(len(spans))
    )
    worst, high = float(values.max(initial=1)), [label for label, value in zip(spans, values, strict=True) if value > 5]
    verdict, remedy = "ok" if worst <= 5 else "caution" if worst <= 10 else "problem", ""
    message = "The predictors carry separate information."
    if high:
        message = (
            f"{listing(high, 4)} overlap with other predictors, which makes intervals up to {worst**0.5:.1f} times as"
            " wide."
        )
        remedy = f'fit.update(". ~ . - {list(spans)[values.argmax()]}"); see li.vif(fit)'
    if aliased_names:
        verdict, worst, message = (
            "problem",
            math.inf,
            f"Other columns determine {listing(aliased_names, 4)}, which cannot be estimated.",
        )
        label = next(
            t for t, span in zip(design.terms.labels, design.term_columns, strict=True) if solution.aliased[span].any()
        )
        remedy = f'fit.update(". ~ . - {label}")'

    draw = partial(_draw_inflation, list(spans), values)
    return Finding("collinearity", verdict, "largest VIF", worst, math.nan, message, remedy, draw)


def _draw_inflation(terms: list[str], values: Array, axes: Any) -> None:
    from lineal.display.plots import style

    top = np.argsort(values)[-10:]
    axes.barh(range(len(top)), values[top], 0.6, color=style.BLUE)
    axes.set_yticks(range(len(top)), [terms[j][:18] for j in top])
    axes.axvline(5, color=style.GREY, ls="--", lw=0.9)
    axes.set(xlabel="Variance inflation")


def influential_rows(model: Model, fit: Residuals) -> Finding:
    """A row matters if dropping it would move the coefficients to the edge of their 50% confidence region."""
    index, influence = fit.problem.model.index[fit.counted], Influence(model, fit)
    cooks, outliers = (
        np.where(influence.measures["hat"] == 1, np.inf, influence.measures["cooks_d"]),
        influence.outlier_test(),
    )
    limit, worst = (
        max(special.fdtri(max(fit.fit.solution.rank, 1), fit.fit.df_residual, 0.5), 1),
        float(np.nanmax(cooks, initial=0)),
    )
    p_value, order = float(outliers["p_bonferroni"].iloc[0]), np.argsort(-np.nan_to_num(cooks))[:50]
    verdict, message = "ok", "No single row moves the coefficients much."
    if worst == np.inf:
        verdict, message = "problem", f"A coefficient rests wholly on the row {listing(index[cooks == np.inf], 4)}."
    elif worst > limit:
        named = listing(index[order[cooks[order] > limit]], 4)
        verdict, message = (
            "problem",
            f"Dropping the row {named} would move the coefficients a long way (Cook's distance {worst:.2f}).",
        )
    elif p_value < BEYOND_CHANCE and worst > 0.1:
        verdict, message = (
            "caution",
            f"The row {listing(outliers.index[:4])} lies far from the fit, and pulls on it somewhat.",
        )
    remedy = "li.influence(fit); check those rows, and report the fit with and without them"
    return Finding(
        "influential rows", verdict, "largest Cook's distance", worst, p_value, message, remedy, panel(fit, "leverage")
    )
