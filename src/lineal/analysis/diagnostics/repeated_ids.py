"""The search for a column of ids within which the residuals correlate."""

from dataclasses import dataclass, replace

import numpy as np

from lineal.analysis.diagnostics.data_columns import DataColumn, is_id_name, is_time_name
from lineal.data.convert import to_column
from lineal.data.frame import Frame
from lineal.errors import LinealError, warnings_held
from lineal.models.core.model import Model
from lineal.models.core.residuals import Residuals
from lineal.models.core.units import keeps_whole
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import f_p_value

_FEWEST_NAMED_GROUPS = 5
# A column of fewer categories, whose name gives no hint, is more likely an omitted predictor than an id.
_FEWEST_GROUPS = 10
_FEWEST_REPEATS = 5
# These names are as often those of a few categories, such as social classes, as of ids.
_AMBIGUOUS_NAMES = {"class", "state", "country", "family", "item", "site"}


@dataclass(frozen=True)
class GroupTest:
    """A one-way analysis of variance of the residuals by an id.

    Attributes:
        name: The id's column.
        correlation: The intraclass correlation.
        design_effect: The factor by which that correlation inflates the variance of a mean.
        p_value: The p-value of the F test.
    """

    name: str
    correlation: float
    design_effect: float
    p_value: float


def group_tests(model: Model, residuals: Residuals, columns: list[DataColumn]) -> list[GroupTest]:
    """Test each id that the fit's errors do not allow for. The p-values have Bonferroni's adjustment."""
    pearson = residuals.pearson[residuals.counted]
    ids = [column for column in columns if _is_id(column)]
    ids = [column for column in ids if not _is_allowed_for(model, residuals, column)]
    tests = [_group_test(column, pearson) for column in ids if _is_usable(residuals.problem.frame, column)]
    return [replace(test, p_value=min(test.p_value * len(tests), 1)) for test in tests]


def _is_id(column: DataColumn) -> bool:
    """Tell whether a column's values repeat, and name groups instead of measuring something."""
    is_named = is_id_name(column.name)
    if not is_named and (column.is_predictor or column.is_date or is_time_name(column.name)):
        return False
    if column.numbers is not None and not is_named and (column.numbers != np.round(column.numbers)).any():
        return False
    sizes = np.bincount(column.codes[column.codes >= 0])
    if sizes.sum() - len(sizes) < _FEWEST_REPEATS:
        return False
    if is_named and column.name.lower() not in _AMBIGUOUS_NAMES:
        return len(sizes) >= _FEWEST_NAMED_GROUPS
    if len(sizes) < _FEWEST_GROUPS:
        return False
    # Whole numbers such as ages repeat too, but not all equally often.
    return is_named or column.numbers is None or bool(sizes.min() == sizes.max())


def _is_allowed_for(model: Model, residuals: Residuals, column: DataColumn) -> bool:
    """Tell whether the fit is clustered by an id, or by groups that each hold whole ids."""
    is_known = column.codes >= 0
    codes = column.codes[is_known]
    ways = model.units.ways(residuals.problem)
    return any(keeps_whole(way[residuals.counted][is_known], codes) for way in ways)


def _is_usable(frame: Frame, column: DataColumn) -> bool:
    """Tell whether a fit could be clustered by a column, which it could not if the column is in doubt."""
    try:
        with warnings_held():
            to_column(column.values, column.name)
            return not frame.doubt(column.name)
    except LinealError:
        return False


def _group_test(column: DataColumn, pearson: Array) -> GroupTest:
    is_known = column.codes >= 0
    codes = column.codes[is_known]
    values = pearson[is_known] - pearson[is_known].mean()
    sizes = np.bincount(codes)
    means = np.bincount(codes, values) / sizes
    df_between = len(sizes) - 1
    df_within = len(values) - len(sizes)
    between = float(sizes @ means**2) / df_between
    within = float(np.sum((values - means[codes]) ** 2)) / df_within
    if not between:
        return GroupTest(column.name, correlation=0, design_effect=1, p_value=1)

    size_of_a_rows_group = float(sizes @ sizes) / len(values)
    typical_size = (len(values) - size_of_a_rows_group) / df_between
    correlation = (between - within) / (between + (typical_size - 1) * within)
    design_effect = 1 + (size_of_a_rows_group - 1) * correlation
    p_value = float(f_p_value(between / within, df_between, df_within)) if within else 0.0
    return GroupTest(column.name, correlation, design_effect, p_value)
