"""The checks of a survey fit. Its errors assume nothing of the residuals, so only the form of the model is checked."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import orth

from lineal.analysis.diagnostics.category_rows import CategoryRows, category_residuals
from lineal.analysis.diagnostics.check_design import own_collinearity
from lineal.analysis.diagnostics.check_inflated import of_zero_part, residuals_of_parts
from lineal.analysis.diagnostics.check_linearity import Candidate, CurveTest, scored_linearity
from lineal.analysis.diagnostics.finding import Finding, checked_rows
from lineal.analysis.survey.means import WeightedValues
from lineal.data.sampling import Sampling
from lineal.errors import LinealError, warn
from lineal.formula.labels import named_term
from lineal.models.core.categories import Categories
from lineal.models.core.design_based import WeightedFit, coefficient_df, score_test
from lineal.models.core.model import Model
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array
from lineal.numerics.glm.counts import Counts
from lineal.numerics.vector_glm.inflation_tests import Inflation
from lineal.numerics.vector_glm.score_tests import ScoreTest
from lineal.prose import say

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_N_BINS = 10
_RESIDUAL = "Observed − predicted"


@dataclass(frozen=True, eq=False)
class _Part:
    """One right side of a model, on the rows that are checked.

    Attributes:
        residuals: Its design and fitted values, on all the rows in use.
        rows: The positions of the rows that are checked.
        sampling: The survey's design on those rows.
        scores: A function from some added columns to the rows' efficient scores for them, and the share of the
            residual variance that they explain.
        gaps: The observed less the predicted values of each outcome, by the label of its axis.
    """

    residuals: Residuals
    rows: Array
    sampling: Sampling
    scores: Callable[[list[Array]], tuple[Array, float]]
    gaps: dict[str, Array]


def survey_findings(model: Model, weighted: WeightedFit) -> list[Finding]:
    """Check a fit that has converged for a curve, by design-based score tests, and for weighted collinearity."""
    main, *zero = _parts(weighted)
    findings = [
        _linearity(model, main),
        *(of_zero_part(_linearity(model, part)) for part in zero),
        own_collinearity(main.residuals),
        *(of_zero_part(own_collinearity(part.residuals)) for part in zero if part.residuals.problem.design.widths[1:]),
    ]
    return [finding for finding in findings if finding is not None]


def survey_note(model: Model) -> str:
    """Say why the usual checks are absent."""
    unchecked = "Parallel slopes and influential rows" if model.predictors[0].has_threshold else "Influential rows"
    return (
        "Design-based errors do not assume normal, equally variable or independent residuals. "
        f"{unchecked} were not checked."
    )


def _parts(weighted: WeightedFit) -> list[_Part]:
    fit = weighted.model
    sampling = weighted.sampling
    if categories := fit.capability(Categories):
        return [_categorical_part(CategoryRows(fit, categories), sampling)]
    parts = []
    if (inflation := fit.capability(Inflation)) and (counts := fit.capability(Counts)):
        for index, each in enumerate(residuals_of_parts(fit, counts)):
            rows = checked_rows(each)
            scores = partial(_inflated_scores, inflation, index, rows, each.case_weights[rows])
            gaps = {f"{_RESIDUAL} share of zeros" if index else _RESIDUAL: (each.response - each.means)[rows]}
            parts.append(_Part(each, rows, sampling.take(rows), scores, gaps))
        return parts
    residuals = fit.capability(Residuals)
    if residuals is None or not residuals.fit.deviance:
        raise LinealError("check needs residuals to work on, and this fit is exact. Use fewer terms.")
    rows = checked_rows(residuals)
    scores = partial(_working_scores, residuals, rows, orth(residuals.orthonormal_rows(rows)))
    gaps = {_RESIDUAL: (residuals.response - residuals.means)[rows]}
    return [_Part(residuals, rows, sampling.take(rows), scores, gaps)]


def _categorical_part(rows: CategoryRows, sampling: Sampling) -> _Part:
    def scores(columns: list[Array]) -> tuple[Array, float]:
        test = rows.curve_test(columns)
        return test.scores, min(test.statistic / rows.weights.sum(), 1)

    gaps: dict[str, Array] = {
        say("{} share of {}", _RESIDUAL, name): (rows.codes == k) - rows.probabilities[:, k]
        for k, name in enumerate(rows.categories.names)
    }
    return _Part(category_residuals(rows.model, rows.categories), rows.rows, sampling.take(rows.rows), scores, gaps)


def _working_scores(residuals: Residuals, rows: Array, basis: Array, columns: list[Array]) -> tuple[Array, float]:
    assert residuals.working_weights is not None
    roots = np.sqrt(residuals.working_weights[rows])
    weighted = residuals.working[rows] * roots
    test = ScoreTest.of(basis, weighted[:, None], (np.array(columns) * roots).T)
    return test.scores, test.statistic / float(weighted @ weighted)


def _inflated_scores(
    inflation: Inflation, part: int, rows: Array, weights: Array, columns: list[Array]
) -> tuple[Array, float]:
    scores = inflation.added_scores(part, columns, rows)
    total = scores.sum(axis=0)
    information = scores.T @ (scores / weights[:, None])
    return scores, float(total @ np.linalg.pinv(information, hermitian=True) @ total / weights.sum())


def _linearity(model: Model, part: _Part) -> Finding | None:
    df = coefficient_df(model.estimates)

    def test_of(candidate: Candidate) -> CurveTest | None:
        if candidate.predictor is None and len(model.predictors) > 1:  # There is no one fitted value to bend along.
            return None
        scores, share = part.scores(candidate.columns)
        if not scores.shape[1]:
            return None
        test = score_test(scores, df, part.sampling)
        if test.is_untestable:
            warn(say("There are too few clusters to test for a curve along {}.", _along(part, candidate)))
            return None
        return CurveTest(candidate, test.p_value, share, np.arange(scores.shape[1]))

    return scored_linearity(model, part.residuals, part.rows, test_of, partial(_draw_binned, part))


def _along(part: _Part, candidate: Candidate) -> str:
    if candidate.predictor is None:
        return "the fitted values"
    return named_term([candidate.predictor], part.residuals.problem.frame.labels)


def _draw_binned(part: _Part, candidate: Candidate, axes: "Axes") -> None:
    """Draw the weighted mean residual in bins, with design-based intervals, for the outcome that is fitted worst."""
    from lineal.display.plots import diagnostics, style

    edges = np.unique(np.quantile(candidate.values, np.arange(1, _N_BINS) / _N_BINS))
    codes = edges.searchsorted(candidate.values)
    bins = [np.flatnonzero(codes == code) for code in np.unique(codes)]

    def binned(values: Array) -> list[WeightedValues]:
        return [WeightedValues.of_rows(values, part.sampling, rows) for rows in bins]

    by_outcome = {label: binned(gaps) for label, gaps in part.gaps.items()}
    label = max(by_outcome, key=lambda name: sum(each.mean**2 for each in by_outcome[name]))
    axes.errorbar(
        [each.mean for each in binned(candidate.values)],
        [each.mean for each in by_outcome[label]],
        [each.margin for each in by_outcome[label]],
        fmt="o",
        color=style.BLUE,
        ms=4,
        lw=1,
    )
    diagnostics.zero_line(axes)
    across = "Fitted value" if candidate.predictor is None else _along(part, candidate)
    axes.set(xlabel=style.wrapped(across), ylabel=style.wrapped(label, 22, lines=2))
