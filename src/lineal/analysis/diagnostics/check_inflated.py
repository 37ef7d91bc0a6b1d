"""The checks of a zero-inflated model."""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lineal.analysis.diagnostics.check_design import own_collinearity
from lineal.analysis.diagnostics.check_independence import grouped_finding
from lineal.analysis.diagnostics.check_linearity import Candidate, CurveTest, scored_linearity
from lineal.analysis.diagnostics.check_spread import DISPERSION_LIMITS, draw_dispersion
from lineal.analysis.diagnostics.check_zeros import frequencies, rootogram_of
from lineal.analysis.diagnostics.data_columns import data_columns
from lineal.analysis.diagnostics.finding import Finding, Verdict, checked_rows
from lineal.analysis.diagnostics.plain_residuals import PlainResiduals
from lineal.display import apa
from lineal.formula.labels import named_term
from lineal.models.core.model import Model
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.numerics.glm.counts import Counts
from lineal.numerics.linalg.sandwich import sums_by_cluster
from lineal.numerics.vector_glm.inflation_tests import Inflation
from lineal.prose import say

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def inflated_findings(model: Model, inflation: Inflation, counts: Counts) -> list[Finding]:
    if not model.estimates.converged:
        failure = model.estimates.failure
        remedy = "refit without zero=" if "Leave out zero=" in failure else "merge rare levels, or drop a term"
        return [Finding("convergence", "problem", "", math.nan, math.nan, failure, remedy, rootogram_of(model, counts))]
    of_counts, of_zeros = residuals_of_parts(model, counts)
    grouped = grouped_finding(model, of_counts, data_columns(of_counts))
    findings = [
        _linearity(model, inflation, of_counts, 0),
        of_zero_part(_linearity(model, inflation, of_zeros, 1)),
        _overdispersion(model, inflation, counts, of_counts),
        frequencies(model, counts),
        _need(model, inflation, counts),
        grouped and replace(grouped, remedy=grouped.remedy.partition(", or add (1 | ")[0]),
        own_collinearity(of_counts),
        of_zero_part(own_collinearity(of_zeros)) if len(of_zeros.problem.design.widths) > 1 else None,
    ]
    return [finding for finding in findings if finding is not None]


def residuals_of_parts(model: Model, counts: Counts) -> tuple[PlainResiduals, PlainResiduals]:
    """Return the residuals of the counts, and those of being zero on the design of the zero part."""
    problem = model.problem.loaded()
    of_counts = PlainResiduals(problem, counts.y, counts.overall_means, counts.variances)
    zero_chances = counts.zero_chances
    zero_problem = problem.with_design(model.predictors[1].design)
    of_zeros = PlainResiduals(zero_problem, 1.0 * (counts.y == 0), zero_chances, zero_chances * (1 - zero_chances))
    return of_counts, of_zeros


def of_zero_part(finding: Finding | None) -> Finding | None:
    """Reword a finding and its remedy for the zero part."""
    if finding is None:
        return None
    remedy = finding.remedy.replace('fit.update(". ~ .', 'fit.update(zero="~ .', 1)
    return replace(finding, check=f"{finding.check} (zero part)", remedy=remedy)


def _linearity(model: Model, inflation: Inflation, residuals: PlainResiduals, part: int) -> Finding | None:
    rows = checked_rows(residuals)
    test = partial(_curve_test, model, inflation, part, rows, residuals.case_weights[rows])
    return scored_linearity(model, residuals, rows, test, partial(_draw_curve, residuals, rows))


def _curve_test(
    model: Model, inflation: Inflation, part: int, rows: Array, weights: Array, candidate: Candidate
) -> CurveTest | None:
    """The score test takes its variance from the scores, so that overdispersion does not pass for a curve."""
    if candidate.predictor is None:
        return None
    scores = inflation.added_scores(part, candidate.columns, rows)
    df = scores.shape[1]
    if not df:
        return None
    total = scores.sum(axis=0)
    if not model.estimates.is_robust:  # A row stands for as many independent cases as its weight.
        by_unit = [scores / np.sqrt(weights)[:, None]]
    else:
        ways = model.units.ways(model.problem.loaded())
        by_unit = [sums_by_cluster(way[rows], np.ones(len(rows)), scores)[1] for way in ways] or [scores]
    statistic = min(float(total @ np.linalg.pinv(each.T @ each, hermitian=True) @ total) for each in by_unit)
    return CurveTest(candidate, float(chisq_p_value(statistic, df)), statistic / len(rows), np.arange(df))


def _draw_curve(residuals: PlainResiduals, rows: Array, candidate: Candidate, axes: "Axes") -> None:
    from lineal.display.plots import diagnostics, style

    assert candidate.predictor is not None
    diagnostics.smoothed(axes, candidate.values, residuals.pearson[rows], robust=False)
    label = named_term([candidate.predictor], residuals.problem.frame.labels)
    axes.set(xlabel=style.wrapped(label), ylabel="Pearson residual")


def _overdispersion(model: Model, inflation: Inflation, counts: Counts, residuals: PlainResiduals) -> Finding | None:
    """Test Poisson counts against the negative binomial. As α cannot be below zero, the p-value is halved."""
    if "theta" in model.statistics:
        return None
    gain, alpha = inflation.overdispersion()
    ratio = 1 + alpha * float(np.average(counts.means, weights=counts.weights * (1 - counts.structural)))
    p_value = float(chisq_p_value(2 * gain, 1)) / 2 if gain else 1.0
    verdict = DISPERSION_LIMITS.verdict(p_value, ratio)
    message = f"Apart from the structural zeros, the variance is {ratio:.2f} times a Poisson's"
    message += "." if verdict == "ok" else ", so the errors are too small, and too many zeros are taken as structural."
    if verdict == "problem" and model.estimates.is_robust:
        verdict = "caution"
    draw = partial(draw_dispersion, residuals)
    remedy = "refit with family='negative_binomial'"
    return Finding("overdispersion", verdict, "variance ratio", ratio, p_value, message, remedy, draw)


def _need(model: Model, inflation: Inflation, counts: Counts) -> Finding | None:
    """Compare the fit by AIC with the one without inflation, under which the zero part's slopes have no meaning."""
    gain = inflation.gain_over_uninflated()
    if gain is None:
        return None
    n_added = int(np.count_nonzero(~model.estimates.aliased[model.predictors[1].columns]))
    if model.estimates.is_robust:  # The weights' scale says nothing of the evidence.
        gain *= model.n / counts.weights.sum()
    fall = 2 * (gain - n_added)
    share = float(np.average(np.broadcast_to(counts.structural, counts.y.shape), weights=counts.weights))
    verdict: Verdict = "ok" if fall > 0 else "caution"
    message = say("An estimated {} of the rows are structural zeros", apa.percent(share))
    if verdict == "ok":
        message += say(", and the zero part lowers the AIC by {}.", apa.fixed(fall, 1))
    else:
        message += ", but the model without them has the lower AIC."
    draw = partial(_draw_structural, counts)
    return Finding("need for a zero part", verdict, "fall in AIC", fall, math.nan, message, "refit without zero=", draw)


def _draw_structural(counts: Counts, axes: "Axes") -> None:
    from lineal.display.plots import style

    chances = np.broadcast_to(counts.structural, counts.y.shape)
    axes.hist(chances, 20, range=(0, 1), weights=counts.weights, color=style.BLUE, rwidth=0.9)
    axes.set(xlabel="Probability of a structural zero", ylabel="Cases")
