"""The check that the rows are independent."""

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lineal.analysis.diagnostics.correlation_remedy import correlation_remedy
from lineal.analysis.diagnostics.data_columns import DataColumn, data_columns, is_id_name
from lineal.analysis.diagnostics.durbin_watson import durbin_watson, lag_correlation, lag_panel
from lineal.analysis.diagnostics.finding import BEYOND_CHANCE, Drawing, Finding, Limits, Verdict
from lineal.analysis.diagnostics.remedies import string_literal
from lineal.analysis.diagnostics.repeated_ids import GroupTest, group_tests
from lineal.analysis.diagnostics.row_order import sorting_key
from lineal.display import apa
from lineal.formula.syntax import quoted
from lineal.models.core.model import Model
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.prose import either, say

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SERIAL_MEASURE = "lag-1 correlation"
# In pairs of rows, these design effects are the correlations of the serial limits.
DESIGN_EFFECT_LIMITS = Limits(caution=1.1, problem=1.3)
_LEAST_INTRACLASS_CORRELATION = 0.02
SERIAL_LIMITS = Limits(caution=0.1, problem=0.3)
# With this many rows, in all and for each coefficient, the design has no effect on the test of serial correlation.
_MANY_ROWS = 50_000
_MANY_ROWS_PER_COEFFICIENT = 1000


def independence(model: Model, residuals: Residuals) -> Finding:
    """Look for correlation among the rows of one id, and between each row and the next."""
    columns = data_columns(residuals)
    draw = partial(lag_panel, residuals=residuals.pearson[residuals.counted])
    serial = _serial_finding(model, residuals, columns, draw)
    grouped = grouped_finding(model, residuals, columns)
    if grouped is None or (serial.verdict == "problem" and grouped.verdict != "problem"):
        return serial
    return grouped


def _group_verdict(test: GroupTest) -> Verdict:
    if test.p_value >= BEYOND_CHANCE or test.correlation < _LEAST_INTRACLASS_CORRELATION:
        return "ok"
    return DESIGN_EFFECT_LIMITS.verdict(test.p_value, test.design_effect)


def grouped_finding(model: Model, residuals: Residuals, columns: list[DataColumn]) -> Finding | None:
    """Return the finding on the id within which the residuals most clearly correlate, if there is one."""
    tests = [test for test in group_tests(model, residuals, columns) if _group_verdict(test) != "ok"]
    if not tests:
        return None
    test = min(tests, key=lambda test: (_group_verdict(test) != "problem", test.p_value))
    label = residuals.problem.frame.label(test.name)
    message = say(
        "Rows with the same {} have residuals that correlate at {}, so they are not independent and the standard "
        "errors are off.",
        either(f"'{test.name}'", label),
        apa.bounded(test.correlation),
    )
    cluster = string_literal(test.name)
    mixed = "glmer" if residuals.fit.is_generalised else "lmer"
    remedy = f"refit with cluster={cluster}, or add (1 | {quoted(test.name)}) to the formula of li.{mixed}"
    if not model.units.are_rows:
        message += " The fit's own clusters do not allow for that."
    column = next(column for column in columns if column.name == test.name)
    if call := correlation_remedy(residuals, columns, [column]):
        remedy += f", or {call}"
    draw = partial(_draw_groups, column, label, residuals.pearson[residuals.counted])
    verdict = _group_verdict(test)
    measure = "intraclass correlation"
    return Finding("independence", verdict, measure, test.correlation, test.p_value, message, remedy, draw)


def _draw_groups(column: DataColumn, label: str, pearson: Array, axes: "Axes") -> None:
    """Draw each residual against the mean of the others that share its id."""
    from lineal.display.plots.diagnostics import smoothed

    codes = column.codes[column.codes >= 0]
    values = pearson[column.codes >= 0]
    counts = np.bincount(codes)[codes] - 1
    totals = np.bincount(codes, values)[codes] - values
    has_others = counts > 0
    smoothed(axes, totals[has_others] / counts[has_others], values[has_others], robust=False)
    axes.set(xlabel=f"Mean of others in {label}", ylabel="Residual")


def _serial_finding(model: Model, residuals: Residuals, columns: list[DataColumn], draw: Drawing) -> Finding:
    key = sorting_key(residuals, columns)
    message: str
    if key is not None:
        message = say("The rows are sorted by {}, so their order says nothing of independence.", key)
        return Finding("independence", "ok", _SERIAL_MEASURE, math.nan, math.nan, message, "", draw)

    correlation = lag_correlation(residuals.pearson[residuals.counted])
    p_value = _serial_p_value(model, residuals, correlation)
    verdict: Verdict = "ok"
    if p_value < BEYOND_CHANCE:
        verdict = SERIAL_LIMITS.verdict(p_value, abs(correlation))

    message = say("Neighbouring rows' residuals correlate at {}", apa.bounded(correlation))
    if verdict == "ok":
        message = "Neighbouring rows show no clear relation; only the design can show that no others have one."
    elif not model.units.are_rows:
        verdict = "ok"
        message += ", which clustered errors allow for within clusters."
    else:
        message += ". If the order reflects time or groups, the standard errors are off."
    remedy = "refit with cluster= naming what the rows share"
    if verdict != "ok":
        ids = [column for column in columns if is_id_name(column.name)]
        if call := correlation_remedy(residuals, columns, [None, *ids]):
            remedy = f"{call}, or {remedy}"
    return Finding("independence", verdict, _SERIAL_MEASURE, correlation, p_value, message, remedy, draw)


def _serial_p_value(model: Model, residuals: Residuals, correlation: float) -> float:
    working = residuals.fit
    if working.n > max(_MANY_ROWS, _MANY_ROWS_PER_COEFFICIENT * working.rank):
        return float(chisq_p_value(working.n * correlation**2, 1))
    return float(durbin_watson(model).figures["p_value"])
