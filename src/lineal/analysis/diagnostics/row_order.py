"""Whether the rows were sorted in a way that makes neighbouring residuals alike, however independent the rows are."""

import math

import numpy as np
import pandas as pd
from scipy import special

from lineal.analysis.diagnostics.data_columns import DataColumn, is_time_name
from lineal.analysis.diagnostics.durbin_watson import lag_correlation
from lineal.analysis.diagnostics.finding import BEYOND_CHANCE
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.prose import either

_ROUNDING = 1e-10
# A series may have gaps or repeated times, so only this share of its steps must be regular.
_MOST_STEPS = 0.8
_STEP_TOLERANCE = 0.05
_TREND_DEGREE = 3
_LONG_RUN = 10
_SHORTEST_MEAN_GROUP = 2
# Groups count as sorted only if their rows have at least this many distinct orders, so that it is no accident.
_LEAST_ORDERS = 1000
# A column that turns back this seldom, against a shuffle of it, was sorted within groups that the data may not show.
_RARE_REVERSALS = 0.02
# A column is also as good as sorted if it takes many steps one way, and only this share as many the other.
_FEW_REVERSALS = 0.05
_LEAST_ADVANCES = 20


def sorting_key(residuals: Residuals, columns: list[DataColumn]) -> str | None:
    """Name what the rows are sorted by, if that makes their order useless as evidence. An order in time is not."""
    key = _response_key(residuals, columns) or _predictor_key(residuals, columns)
    if key is None or _is_time_series(residuals, columns):
        return None
    return key


def _is_monotone(steps: Array, tolerance: float = 0) -> bool:
    """Tell whether some steps go one way, and none goes the other or is missing."""
    rises = bool((steps >= -tolerance).all())
    falls = bool((steps <= tolerance).all())
    return rises != falls


def _response_key(residuals: Residuals, columns: list[DataColumn]) -> str | None:
    response = residuals.response[residuals.counted]
    steps = np.diff(response)
    if _is_monotone(steps):
        return "the response"
    most_groups = len(response) / _SHORTEST_MEAN_GROUP
    boundaries = [column.changes for column in columns if np.count_nonzero(column.changes) < most_groups]
    boundaries.sort(key=np.count_nonzero)
    nested = np.zeros(len(steps), bool)
    for changes in boundaries:
        nested = nested | changes
        if _is_sorted_within(steps, changes) or _is_sorted_within(steps, nested):
            return "the response within groups"
    reversals, advances = sorted([int(np.count_nonzero(steps > 0)), int(np.count_nonzero(steps < 0))])
    is_nearly_sorted = advances >= _LEAST_ADVANCES and reversals < _FEW_REVERSALS * advances
    if is_nearly_sorted or _are_rare(reversals, response):
        return "the response, with few exceptions"
    return None


def _is_sorted_within(steps: Array, boundaries: Array) -> bool:
    if not _is_monotone(steps[~boundaries]):
        return False
    log_orders = _log_permutations(boundaries) - _log_permutations(boundaries | (steps != 0))
    return log_orders > math.log(_LEAST_ORDERS)


def _run_codes(boundaries: Array) -> Array:
    """Number the runs of rows between the boundaries."""
    return np.concatenate([[0], boundaries.cumsum()])


def _log_permutations(boundaries: Array) -> float:
    """Return the log of the number of ways to reorder the rows within their runs."""
    return float(special.gammaln(np.bincount(_run_codes(boundaries)) + 1).sum())


def _are_rare(reversals: int, values: Array) -> bool:
    most = _RARE_REVERSALS * len(values) / 2
    if reversals >= most:
        return False
    shares = np.unique(values, return_counts=True)[1] / len(values)
    return bool(reversals < most * (1 - shares @ shares))  # Ties make a shuffle turn back less often too.


def _predictor_key(residuals: Residuals, columns: list[DataColumn]) -> str | None:
    keys = [column for column in columns if column.is_predictor and _is_sorted(column)]
    if keys:
        finest = max(keys, key=lambda column: np.count_nonzero(column.changes))
        if _marks_phases(residuals, finest):
            return None
        return either(f"'{finest.name}'", residuals.problem.frame.label(finest.name))
    means = residuals.means[residuals.counted]
    if _is_monotone(np.diff(means), _ROUNDING * float(np.abs(means).max())):
        return "the fitted values"
    return None


def _is_sorted(column: DataColumn) -> bool:
    """Tell whether a column's numbers run one way, or each of its categories lies in one run."""
    if column.numbers is not None:
        return _is_monotone(np.diff(column.numbers))
    return _is_monotone(np.diff(column.codes))


def _marks_phases(residuals: Residuals, column: DataColumn) -> bool:
    """Tell whether a sorted predictor only divides a series into phases, as before and after an intervention.

    Sorting cannot explain a correlation within its long runs, unless it left scraps of an earlier order in them. Row
    labels out of order show such a sort, and files of binary outcomes are commonly kept with the cases together.
    """
    runs = _run_codes(column.changes)
    sizes = np.bincount(runs)
    if sizes.mean() < _LONG_RUN or not residuals.problem.model.index.is_monotonic_increasing:
        return False
    if np.isin(residuals.response, (0, 1)).all():
        return False
    pearson = residuals.pearson[residuals.counted]
    return _is_serial(pearson - (np.bincount(runs, pearson) / sizes)[runs])


def _is_serial(values: Array) -> bool:
    """Tell whether neighbouring values correlate positively, beyond chance."""
    if not values.any():
        return False
    correlation = lag_correlation(values)
    return correlation > 0 and bool(chisq_p_value(len(values) * correlation**2, 1) < BEYOND_CHANCE)


def _is_time_series(residuals: Residuals, columns: list[DataColumn]) -> bool:
    """Tell whether the rows run in time, by their labels, a column's type or name, or a predictor's even steps."""
    index = residuals.problem.model.index
    is_dated = isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)
    if is_dated and (index.is_monotonic_increasing or index.is_monotonic_decreasing):
        return True
    for column in columns:
        is_time = column.is_date or is_time_name(column.name)
        if not (is_time or column.is_predictor) or not _is_sorted(column):
            continue
        if is_time and column.changes.mean() >= _MOST_STEPS and _has_order(column):
            return True
        # An evenly spaced predictor may be a dose, along which a missed curve would pass for serial correlation.
        if _is_evenly_spaced(column) and _is_serial(_detrended(residuals.pearson[residuals.counted])):
            return True
    return False


def _has_order(column: DataColumn) -> bool:
    """Tell whether a column's own values run one way, which the codes of distinct texts always do."""
    if column.numbers is not None:
        return True
    texts = column.values.astype(str)
    return texts.is_monotonic_increasing or texts.is_monotonic_decreasing


def _is_evenly_spaced(column: DataColumn) -> bool:
    if column.numbers is None:
        return False
    steps = np.abs(np.diff(column.numbers))
    usual = np.median(steps)
    is_usual = np.abs(steps - usual) < _STEP_TOLERANCE * usual
    return bool(is_usual.mean() >= _MOST_STEPS)


def _detrended(values: Array) -> Array:
    """Return values less a smooth trend along their order."""
    places = np.linspace(-1, 1, len(values))
    return np.asarray(values - np.polyval(np.polyfit(places, values, _TREND_DEGREE), places))
