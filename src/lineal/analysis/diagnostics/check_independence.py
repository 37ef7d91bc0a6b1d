"""The check that the rows are independent."""

from functools import partial

import numpy as np

from lineal.analysis.diagnostics.durbin_watson import durbin_watson, lag_correlation, lag_panel
from lineal.analysis.diagnostics.finding import BEYOND_CHANCE, Finding, Limits, Verdict
from lineal.models.core.model import Model
from lineal.models.core.residuals import Residuals
from lineal.numerics.distributions.tails import chisq_p_value

_SERIAL_LIMITS = Limits(caution=0.1, problem=0.3)
# With this many rows, in all and for each coefficient, the design has no effect on the test of serial correlation.
_MANY_ROWS = 50_000
_MANY_ROWS_PER_COEFFICIENT = 1000


def independence(model: Model, residuals: Residuals) -> Finding:
    """Test the correlation of each row's residual with the next."""
    pearson = residuals.pearson[residuals.counted]
    correlation = lag_correlation(pearson)
    p_value = _serial_p_value(model, residuals, correlation)
    verdict: Verdict = "ok"
    if p_value < BEYOND_CHANCE:
        verdict = _SERIAL_LIMITS.verdict(p_value, abs(correlation))

    steps = np.diff(residuals.response)
    message = f"Neighbouring rows' residuals correlate at {correlation:.2f}"
    if verdict == "ok":
        message = "Neighbouring rows show no clear relation; only the design can show that no others have one."
    elif not model.units.are_rows:
        verdict = "ok"
        message += ", which clustered errors allow for within clusters."
    elif (steps >= 0).all() or (steps <= 0).all():
        verdict = "caution"
        message = "The rows run in the order of the response. Unless that is time, it says nothing of independence."
    else:
        message += ". If the order reflects time or groups, the standard errors are off."
    remedy = "refit with cluster= naming what the rows share"
    draw = partial(lag_panel, residuals=pearson)
    return Finding("independence", verdict, "lag-1 correlation", correlation, p_value, message, remedy, draw)


def _serial_p_value(model: Model, residuals: Residuals, correlation: float) -> float:
    working = residuals.fit
    if working.n > max(_MANY_ROWS, _MANY_ROWS_PER_COEFFICIENT * working.rank):
        return float(chisq_p_value(working.n * correlation**2, 1))
    return float(durbin_watson(model).figures["p_value"])
