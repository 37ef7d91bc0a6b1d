"""The check that a model of counts expects as many zeros as there are."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lineal.analysis.diagnostics.finding import Drawing, Finding, Limits
from lineal.display import apa
from lineal.models.core.model import Model
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array
from lineal.numerics.glm.counts import Counts, excess_zeros
from lineal.prose import say

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LIMITS = Limits(caution=0.01, problem=0.05)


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


def _projection(residuals: Residuals, values: Array) -> Array:
    matrix = residuals.problem.matrix
    totals = sum(matrix.each_span(lambda span: matrix.block(span) @ values[span], matrix.width))
    return np.asarray(totals @ residuals.whitener)


def rootogram_of(model: Model, counts: Counts) -> Drawing:
    return partial(_draw, counts, model.problem.response_label)


def _draw(counts: Counts, label: str, axes: "Axes") -> None:
    from lineal.models.core.count_plots import draw_rootogram

    draw_rootogram(counts, label, axes)
