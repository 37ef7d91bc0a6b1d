"""The fit with correlated errors that the check of independence offers, where the data has a column of times."""

from contextlib import suppress

import numpy as np

from lineal.analysis.diagnostics.data_columns import DataColumn, is_time_name
from lineal.analysis.diagnostics.remedies import string_literal
from lineal.errors import LinealError, warnings_held
from lineal.formula.syntax import quoted
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array

_MOST_VISITS = 6
_FEWEST_SUBJECTS_PER_VISIT = 5
_LEAST_ATTENDANCE = 0.5


def correlation_remedy(residuals: Residuals, columns: list[DataColumn], subjects: list[DataColumn | None]) -> str:
    """Return the call of gls for the first of some ids that has times, or "". None stands for a single series."""
    problem = residuals.problem
    if residuals.fit.is_generalised or "weights" in problem.options:
        return ""
    times = sorted(columns, key=lambda column: not _is_named_time(column))
    for subject in subjects:
        for time in times:
            kind = "" if time is subject else _suitable_structure(time, subject)
            if kind and _is_readable(residuals, time):
                formula = f"~ {quoted(time.name)}" + ("" if subject is None else f" | {quoted(subject.name)}")
                options = f"correlation=li.cor_{kind}({string_literal(formula)})"
                if isinstance(subset := problem.options.get("subset"), str):
                    options += f", subset={string_literal(subset)}"
                return f"li.gls(fit.formula, data, {options})"
    return ""


def _is_named_time(column: DataColumn) -> bool:
    return column.is_date or is_time_name(column.name) or is_time_name(column.name.removesuffix("s"))


def _suitable_structure(time: DataColumn, subject: DataColumn | None) -> str:
    """Few visits that most subjects attend get a correlation for each pair, and other times an autoregression."""
    is_named = _is_named_time(time) or "visit" in time.name.lower()
    if not is_named and (subject is None or not time.is_predictor):
        return ""
    subjects = np.zeros(len(time.codes), int) if subject is None else subject.codes
    if time.codes.min() < 0 or subjects.min() < 0:
        return ""
    n_times = int(time.codes.max()) + 1
    n_subjects = int(subjects.max()) + 1
    if len(np.unique(subjects * n_times + time.codes)) < len(subjects):
        return ""
    is_schedule = len(subjects) >= _LEAST_ATTENDANCE * n_times * n_subjects
    has_few_visits = n_times <= min(_MOST_VISITS, n_subjects / _FEWEST_SUBJECTS_PER_VISIT)
    if is_schedule and has_few_visits and _all_pairs_meet(subjects, time.codes):
        return "unstructured"
    return "ar1" if time.numbers is not None and (is_named or is_schedule) else ""


def _all_pairs_meet(subjects: Array, times: Array) -> bool:
    attended = np.zeros((subjects.max() + 1, times.max() + 1))
    attended[subjects, times] = 1
    return bool((attended.T @ attended).all())


def _is_readable(residuals: Residuals, column: DataColumn) -> bool:
    """Tell whether a formula could use a column, which it could not if that is the index or is in doubt."""
    with suppress(LinealError), warnings_held():
        residuals.problem.frame.column(column.name)
        return True
    return False
