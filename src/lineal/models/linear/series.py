"""A problem's rows as series in time, one for each subject."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from lineal.data.columns import Column, Factor, Numeric, as_factor
from lineal.errors import LinealError, listing
from lineal.formula.labels import named_listing, named_variable
from lineal.formula.operators import numbers, scoring_note
from lineal.models.core.problem import LoadedProblem
from lineal.models.core.units import keeps_whole
from lineal.models.linear.correlation_structures import CorrelationStructure
from lineal.numerics.arrays import Array
from lineal.numerics.correlated.autoregressive import Autoregressive
from lineal.numerics.correlated.structure import series_order
from lineal.numerics.correlated.unstructured import Unstructured
from lineal.prose import say

_MOST_UNSTRUCTURED_TIMES = 30


@dataclass(frozen=True, eq=False)
class Series:
    """Each row's subject and time.

    Attributes:
        correlation: The structure that names them.
        subjects: Each row's subject, numbered from 0.
        times: Each row's time, which for unstructured correlations is its number among the `time_names`.
        time_names: The distinct times in order, for unstructured correlations.
        time_unit: The unit of times that are dates or durations, in the plural.
        order: The order of the rows in `structure`.
        structure: The correlation matrices that the rows may have.
    """

    correlation: CorrelationStructure
    subjects: Array
    times: Array
    time_names: tuple[str, ...]
    time_unit: str
    order: Array
    structure: Autoregressive | Unstructured

    @classmethod
    def of(cls, problem: LoadedProblem, correlation: CorrelationStructure) -> Self:
        subjects = _subjects(problem, correlation)
        time_names: tuple[str, ...] = ()
        time_unit = ""
        if correlation.kind == "ar1":
            column = problem.model.extras["time"].take(problem.model.positions)
            times = _spaced_times(column, correlation.time.label)
            if isinstance(column, Numeric) and column.is_time:
                time_unit = column.kind
        else:
            visits = problem.groups("time")
            times = visits.codes
            time_names = visits.levels
        order = series_order(subjects, times)
        _require_series(problem, correlation, subjects[order], times[order], order)
        structure: Autoregressive | Unstructured
        if correlation.kind == "ar1":
            structure = Autoregressive(subjects[order], times[order])
        else:
            structure = _unstructured(subjects[order], times[order], time_names, correlation.time.label)
        return cls(correlation, subjects, times, time_names, time_unit, order, structure)

    @property
    def n_subjects(self) -> int:
        return int(self.subjects.max()) + 1

    def in_data_order(self, values: Array) -> Array:
        """Undo `order` along the last axis."""
        restored = np.empty(values.shape)
        restored[..., self.order] = values
        return restored

    def pairs(self, rows_apart: int) -> tuple[Array, Array]:
        """Return the earlier and the later of each two rows of a subject that are so many rows apart in time."""
        earlier = self.order[:-rows_apart]
        later = self.order[rows_apart:]
        is_pair = self.subjects[earlier] == self.subjects[later]
        return earlier[is_pair], later[is_pair]

    def is_inside(self, other: "Series | None") -> bool:
        """Say whether every correlation matrix of these rows is one that another structure allows."""
        if other is None or not _are_same_groups(self.subjects, other.subjects):
            return False
        if other.correlation.kind == "unstructured":
            own_times = np.unique(self.times, return_inverse=True)[1]
            return keeps_whole(own_times, other.times)
        if self.correlation.kind == "unstructured":
            return False
        return math.isclose(abs(np.corrcoef(self.times, other.times)[0, 1]), 1, abs_tol=1e-13)

    def spacing_note(self, problem: LoadedProblem) -> list[str]:
        """Say how far apart the times were taken to be, if they are categories and that matters."""
        column = problem.model.extras["time"]
        if self.correlation.kind != "ar1" or not isinstance(column, Factor):
            return []
        name = named_variable(self.correlation.time, problem.frame.labels)
        if column.scores is not None:
            return scoring_note(name, column)
        return [say("The levels of {} count as one step apart, in the order {}.", name, named_listing(column.levels))]


def _are_same_groups(first: Array, second: Array) -> bool:
    return keeps_whole(first, second) and keeps_whole(second, first)


def _subjects(problem: LoadedProblem, correlation: CorrelationStructure) -> Array:
    if correlation.subject is None:
        return np.zeros(problem.n_rows, np.intp)
    column = problem.model.extras["subject"].take(problem.model.positions)
    # Naming each of very many subjects would take longer than the fit.
    values = column.values if isinstance(column, Numeric) else as_factor(column).codes
    return np.unique(values, return_inverse=True)[1]


def _spaced_times(column: Column, name: str) -> Array:
    """Return numbers, dates or a labelled item's codes. Other categories are one step apart, used or not."""
    if not isinstance(column, Factor) or column.scores is not None:
        return numbers(column, f"The time '{name}'")
    if column.is_text:
        raise LinealError(
            f"cor_ar1 needs to know the order and spacing of '{name}', which is text: "
            f"{listing(column.used_levels(), 4)}. Give the times as numbers or dates, or as equal steps with "
            "factor(..., levels = c(...))."
        )
    return column.codes.astype(float)


def _require_series(
    problem: LoadedProblem, correlation: CorrelationStructure, subjects: Array, times: Array, order: Array
) -> None:
    """Refuse a time that comes twice in one series, and rows of which no two are in one series."""
    follows = subjects[1:] == subjects[:-1]
    subject = "" if correlation.subject is None else correlation.subject.label
    if not follows.any():
        raise LinealError(
            f"No two rows have the same '{subject}', so there is no correlation to estimate. Write the time before "
            "the | and the subject after it, with a row of data for each time of each subject."
        )
    repeats = np.flatnonzero(follows & (times[1:] == times[:-1]))
    if not len(repeats):
        return
    model = problem.model
    rows = model.positions[order[repeats[0] : repeats[0] + 2]]
    first, second = map(model.frame.row_name, rows)
    time = f"{correlation.time.label} = {as_factor(model.extras['time'].take(rows)).used_levels()[0]}"
    if correlation.subject is None:
        raise LinealError(
            f"The rows at index {first} and {second} both have {time}, and a series has one row for each time. If "
            f"there are several series, name them: '~ {correlation.time.text} | id'."
        )
    raise LinealError(
        f"The rows at index {first} and {second} both have {time} and {subject} = "
        f"{as_factor(model.extras['subject'].take(rows)).used_levels()[0]}, and a subject has one row for each time. "
        "Drop or average repeated rows. If the ids start again in each group, write the subject as group/id."
    )


def _unstructured(subjects: Array, times: Array, names: tuple[str, ...], name: str) -> Unstructured:
    if len(names) > _MOST_UNSTRUCTURED_TIMES:
        raise LinealError(
            f"'{name}' has {len(names):,} values, and cor_unstructured takes at most {_MOST_UNSTRUCTURED_TIMES}, as "
            "each pair has a correlation. Give the planned visit in place of the exact time, or use cor_ar1."
        )
    structure = Unstructured(subjects, times)
    apart = np.argwhere(structure.together == 0)
    if len(apart):
        first, second = apart[0]
        raise LinealError(
            f"No subject has both {name} = {names[first]} and {name} = {names[second]}, so their correlation cannot "
            "be estimated. Merge or drop rare times, or use cor_ar1."
        )
    return structure
