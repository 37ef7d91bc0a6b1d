"""The checks that a model of counts expects as many zeros, and other counts, as there are."""

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lineal.analysis.diagnostics.finding import Drawing, Finding, Limits
from lineal.display import apa
from lineal.models.core.model import Model
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.numerics.glm.counts import Counts, excess_zeros
from lineal.prose import say

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LIMITS = Limits(caution=0.01, problem=0.05)
_FREQUENCY_LIMITS = Limits(caution=0.1, problem=0.3)
_FEWEST_EXPECTED = 5


def zeros(model: Model, residuals: Residuals, counts: Counts) -> Finding:
    """Compare the number of zeros with the fit's. The size is the share of structural zeros that would mend it."""
    assert residuals.working_weights is not None
    # A working weight is the prior weight, times the squared slope of log μ in η, times μ / (1 + αμ).
    spread = (1 + counts.alpha * counts.means) / np.where(counts.weights > 0, counts.weights * counts.means, np.inf)
    slopes = np.sqrt(residuals.working_weights * spread)
    test = excess_zeros(counts, lambda values: _projection(residuals, values * slopes))
    share = (test.observed - test.expected) / (counts.weights.sum() - test.expected)
    verdict = _LIMITS.verdict(test.p_value, share)

    numbers = apa.fixed(test.observed, 0), apa.fixed(test.expected, 1)
    message = say("The number of zeros is {}, where the model expects {}", *numbers)
    if verdict == "ok":
        message += ", which is no clear excess."
    elif model.estimates.is_robust:
        verdict = "ok"
        message += ". The fit's robust errors allow for that."
    else:
        message += ", so some rows may be unable to have any other count."
    remedy = "refit with zero='~ 1', or with predictors of the extra zeros, as in zero='~ .'"
    if not counts.alpha:
        remedy += "; overdispersion also adds zeros, so compare family='negative_binomial'"
    draw = rootogram_of(model, counts)
    return Finding("zeros", verdict, "share of extra zeros", float(share), test.p_value, message, remedy, draw)


def frequencies(model: Model, counts: Counts) -> Finding:
    """Compare each count's frequency with the fit's, by Pearson's χ² on bins that are merged until they are large.

    The fit all but fixes the number of zeros, which takes one df. Its other estimates take less, and are not counted.
    """
    scale = model.n / counts.weights.sum() if model.estimates.is_robust else 1.0
    total = counts.weights.sum() * scale
    observed, expected = (scale * each for each in counts.frequencies(counts.bins))
    edges = [0]
    while (end := int(expected[edges[-1] :].cumsum().searchsorted(_FEWEST_EXPECTED)) + edges[-1] + 1) <= len(expected):
        if total - expected[:end].sum() < _FEWEST_EXPECTED:
            break
        edges.append(end)
    observed, expected = (np.diff(np.append(0, each.cumsum())[edges], append=total) for each in (observed, expected))
    df = len(expected) - 2
    statistic = float(np.sum((observed - expected) ** 2 / expected))
    p_value = float(chisq_p_value(statistic, df)) if df > 0 else math.nan
    misfit = math.sqrt(max(statistic - df, 0) / total)
    verdict = _FREQUENCY_LIMITS.verdict(p_value, misfit)
    message = "The counts are about as frequent as the model expects."
    if verdict != "ok":
        message = "Some counts are more or less frequent than the model expects, as the rootogram shows."
    remedy = "look for a missing predictor, or for counts that were rounded or capped"
    if not counts.alpha:
        remedy = f"refit with family='negative_binomial', or {remedy}"
    draw = rootogram_of(model, counts)
    return Finding("frequencies", verdict, "Cohen's w", misfit, p_value, message, remedy, draw)


def _projection(residuals: Residuals, values: Array) -> Array:
    matrix = residuals.problem.matrix
    totals = sum(matrix.each_span(lambda span: matrix.block(span) @ values[span], matrix.width))
    return np.asarray(totals @ residuals.whitener)


def rootogram_of(model: Model, counts: Counts) -> Drawing:
    return partial(_draw, counts, model.problem.response_label)


def _draw(counts: Counts, label: str, axes: "Axes") -> None:
    from lineal.models.core.count_plots import draw_rootogram

    draw_rootogram(counts, label, axes)
