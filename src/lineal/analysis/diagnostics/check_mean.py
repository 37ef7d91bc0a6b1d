"""Checks that the model has the mean right."""

import math
from functools import partial
from typing import Any

import numpy as np

from lineal.analysis.diagnostics.finding import Finding, checked_rows, graded, panel
from lineal.data.columns import Numeric
from lineal.display import numbers
from lineal.formula.syntax import Node
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import chisq_p_value, f_p_value
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.numerics.linalg.least_squares import alias_floors, solve
from lineal.numerics.linalg.row_summary import summarise
from lineal.numerics.linalg.triangular import independent_columns

_MOST_CURVED = 60


def _scores(values: Array) -> Array:
    scores: Array = (values - values.mean()) / (values.std() or 1)
    return scores


def linearity(fit: Residuals) -> Finding:
    """Try each numeric predictor's square and cube, and the fitted value's, on the residuals."""
    rows, model, design = checked_rows(fit), fit.problem.model, fit.problem.design
    candidates: dict[Node | None, Array] = {}
    node: Node | None
    for node in design.terms.predictors:
        column = model.variables[node]
        if node.calls("poly") and node.children[0].kind == "name":
            column = model.frame.column(node.children[0].value)
        if (
            isinstance(column, Numeric)
            and node not in design.codings
            and "^" not in node.text
            and len(candidates) < _MOST_CURVED
        ):
            candidates[node] = _scores(column.floats[model.positions[rows]])
    if len(design.terms.predictors) > 1:
        candidates[None] = _scores(fit.eta[rows])
    weights, residuals = None if fit.working_weights is None else fit.working_weights[rows], fit.working[rows]
    matrix = fit.problem.matrix.subset(rows).with_columns(
        [*(z * z * z**k for z in candidates.values() for k in (0, 1)), residuals]
    )
    summary, first, kept = (
        summarise(matrix, weights),
        fit.problem.matrix.width,
        fit.fit.solution.predictors[fit.fit.solution.kept],
    )
    added = np.arange(first, matrix.width)
    base = solve(summary, kept, added, alias_floors(summary, kept, np.ones(len(kept), bool)))
    left, floors, total = base.residual_root, 10 * alias_floors(summary, added), float(base.rss[-1])
    tests = []
    for i, node in enumerate(candidates):
        own = 2 * i + independent_columns(left[:, 2 * i : 2 * i + 2], floors[2 * i : 2 * i + 2])
        if (df_residual := len(rows) - base.rank - len(own)) > 0 and len(own):
            explained = float(np.sum((left[:, -1] @ np.linalg.qr(left[:, own])[0]) ** 2))
            variance = (
                1
                if fit.fit.df_dispersion == math.inf and total < len(rows)
                else max(total - explained, 1e-20 * total) / df_residual
            )
            tests.append(
                (
                    float(f_p_value(explained / len(own) / variance, len(own), df_residual)),
                    -explained / total,
                    i,
                    node,
                    own,
                )
            )
    draw = panel(fit, "residuals")
    if not tests:
        return Finding(
            "linearity", "ok", "share of residual variance", math.nan, math.nan, "There is no curve to miss.", "", draw
        )
    p_value, share, i, node, own = min(tests)
    if node is None and (single := [test for test in tests if test[3] and test[1] < 0.8 * share]):
        p_value, share, i, node, own = min(single)
    # Unequal variances make a false curve look significant, so a sandwich test must agree.
    p_value = min(max(p_value, _sandwich_p_value(matrix, weights, kept, first + own, summary)) * len(tests), 1)
    verdict = graded(p_value, -share, *((0.003, 0.01) if fit.fit.df_dispersion == math.inf else (0.01, 0.04)))
    where = "the fitted values" if node is None else node.names()[0] if node.calls("poly") else node.text
    if node is None:
        remedy = "fit.update('. ~ .^2')" + ("" if fit.fit.is_generalised else ", or li.box_cox(fit)")
    else:
        remedy = f'fit.update(". ~ . - {node.text} + ns({where}, 4)")'
    message = f"The residuals curve along {where}: a bend would explain {numbers.percent(round(-share, 3))} of them."
    message = "The residuals show no clear curve that matters." if verdict == "ok" else message
    return Finding("linearity", verdict, "share of residual variance", -share, p_value, message, remedy, draw)


def _sandwich_p_value(matrix: ImplicitMatrix, weights: Array | None, kept: Array, added: Array, summary: Any) -> float:
    columns = np.concatenate([kept, added])
    solution = solve(
        summary, columns, np.array([matrix.width - 1]), alias_floors(summary, columns, np.ones(len(columns), bool))
    )
    right = np.zeros((matrix.width, 1 + len(added)))
    right[columns[solution.kept], 1:], right[columns, 0], right[-1, 0] = (
        solution.inverse[:, -len(added) :],
        -solution.coef[:, 0],
        1,
    )
    products = matrix.times(right)
    scores = products[:, 1:] * (products[:, 0] * (1 if weights is None else weights))[:, None]
    effects, df_residual = solution.effects[-len(added) :, 0], matrix.n_rows - solution.rank
    meat = scores.T @ scores * (matrix.n_rows / df_residual)
    statistic = effects @ np.linalg.solve(meat + 1e-24 * (effects @ effects or 1) * np.eye(len(added)), effects)
    return float(f_p_value(statistic / len(added), len(added), df_residual))


def binned_residuals(fit: Residuals) -> Finding:
    """Mean residuals in bins of the fitted value, against what chance allows (Gelman and Hill, 2007)."""
    assert fit.fit.family is not None
    means, y = fit.means[fit.counted], fit.response[fit.counted]
    weights = fit.case_weights[fit.counted]
    edges = np.unique(
        np.quantile(means[:: len(y) // 50_000 + 1], np.linspace(0, 1, min(max(round(len(y) ** 0.5), 3), 40) + 1)[1:-1])
    )
    bins = edges.searchsorted(means)
    sums = np.array([np.bincount(bins, weights * v) for v in (1, means, y - means, fit.fit.family.variance(means))])
    size, total, miss, variance = sums[:, sums[0] > 0]
    centre, gap, error = total / size, miss / size, np.sqrt(variance * fit.fit.dispersion) / size
    statistic, df = float(np.sum((gap / error) ** 2)), len(gap) - 2
    p_value, misfit = float(chisq_p_value(statistic, df)), math.sqrt(max(statistic - df, 0) / fit.fit.n)
    verdict, outside = graded(p_value, misfit, 0.05, 0.1), int((np.abs(gap) > 1.96 * error).sum())

    draw = partial(_draw_bins, centre, gap, error)
    message = f"{outside} of {len(gap)} bins of fitted values miss the data by more than chance"
    message += ", which is acceptable." if verdict == "ok" else ", so the link or the terms are off."
    return Finding(
        "binned residuals",
        verdict,
        "typical miss, in SDs",
        misfit,
        p_value,
        message,
        "fit.update('. ~ .^2'), or another link=",
        draw,
    )


def _draw_bins(centre: Array, gap: Array, error: Array, axes: Any) -> None:
    from lineal.display.plots import diagnostics, scatter, style

    axes.fill_between(centre, -1.96 * error, 1.96 * error, color=style.GREY, alpha=0.2, lw=0)
    scatter.points(axes, centre, gap)
    diagnostics.zero_line(axes)
    axes.set(xlabel="Fitted value", ylabel="Mean residual")
