"""R's arithmetic, comparison and logic on columns, always in float64 and with missing values passed on."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lineal.data.columns import Column, Factor, Matrix, Numeric, as_factor
from lineal.data.convert import to_column
from lineal.data.labels import number_label
from lineal.data.value_labels import is_non_answer, non_answer_words
from lineal.errors import LinealError, listing, warn
from lineal.numerics.arrays import Array

MOST_SEQUENCE = 10_000_000

_ARITHMETIC: dict[str, Callable[[Array, Array], Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": lambda base, power: base ** (power[0] if len(power) == 1 else power),
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS: dict[str, Callable[[Array, Array], Any]] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}


def numbers(column: Column, where: str) -> Array:
    """The column as float64, or an error that says why it is not numeric."""
    if isinstance(column, Numeric):
        return column.floats
    if isinstance(column, Matrix):
        raise LinealError(f"{where} needs one column where it is given several. Apply it to each in turn.")
    if column.scores is not None:
        return scores(column, where)
    if column.doubt:
        raise LinealError(column.doubt)
    words = [level for level, value in zip(column.levels, column.level_numbers(), strict=True) if np.isnan(value)]
    if words:
        raise LinealError(f"{where} needs numbers, but meets {listing(words, 4)}. Recode these, or make them missing.")
    raise LinealError(f"{where} needs numbers, but meets text or categories. Use as.numeric(as.character(...)).")


def scores(item: Factor, where: str) -> Array:
    """Return a labelled item's own codes. One that is labelled "Refused", or the like, is no score."""
    assert item.scores is not None
    used = item.used_levels()
    if new := [level for level in used if level not in item.scores]:
        raise LinealError(f"{where} needs numbers, but meets {listing(new, 4)}, which has no code. Recode these.")
    if suspects := {item.scores[level]: level for level in used if is_non_answer(level)}:
        raise LinealError(f"{where} needs numbers, but meets {non_answer_words(suspects)}")
    return item.lookup(np.array([item.scores.get(level, np.nan) for level in item.levels]))


def scoring_note(name: str, column: Column) -> list[str]:
    """Say how a labelled item was scored, if the column is one."""
    if not isinstance(column, Factor) or column.scores is None:
        return []
    ends = sorted((code, level) for level, code in column.scores.items() if not is_non_answer(level))
    low, high = (f"{number_label(code)} ({level})" for code, level in (ends[0], ends[-1]))
    return [f"{name} is scored by its codes, from {low} to {high}."]


def require_same_length(where: str, *columns: Column) -> int:
    lengths = {len(column) for column in columns} - {1}
    if len(lengths) > 1:
        raise LinealError(
            f"{where} combines {' and '.join(map(str, sorted(lengths)))} values. To test for one of several, use %in%."
        )
    return lengths.pop() if lengths else 1


def logical(truth: Array, unknown: Array) -> Numeric:
    return Numeric(np.where(unknown, np.nan, truth), "logical")


def as_time(text: Factor, where: str, like: Numeric | None = None) -> Numeric:
    """Read text as dates, or as the kind of time that it is used with: durations, or dates in a zone."""
    if like is not None and like.is_duration:
        try:
            written = [level + ":00" if level.count(":") == 1 else level for level in text.levels]
            return Numeric(text.lookup(pd.to_timedelta(written).total_seconds().to_numpy()), "seconds", True)
        except ValueError:
            raise LinealError(
                f"{where} needs times written as 08:30:00, but meets {listing(text.levels, 3)}."
            ) from None
    try:
        dates = pd.to_datetime(list(text.levels), format="ISO8601")
        if like is not None and dates.tz is None:
            dates = dates.tz_localize(like.zone)
        stamps = to_column(pd.Series(dates), where)
    except ValueError:
        raise LinealError(f"{where} needs dates written as 2024-12-31, but meets {listing(text.levels, 3)}.") from None
    assert isinstance(stamps, Numeric)
    return replace(stamps, values=text.lookup(stamps.values))


def apply_unary(operator: str, operand: Column, where: str) -> Numeric:
    values = numbers(operand, where)
    if operator == "!":
        return logical(values == 0, np.isnan(values))
    return Numeric(-values if operator == "-" else values)


def apply_binary(operator: str, left: Column, right: Column, where: str) -> Numeric:
    left, right = _on_one_clock(left, right, where), _on_one_clock(right, left, where)
    if operator in ("==", "!=", "%in%"):
        left, right = _as_labels(left, right), _as_labels(right, left)
    elif operator in _COMPARISONS and _is_coded(left, right):
        left, right = Numeric(numbers(left, where)), Numeric(numbers(right, where))
    if operator == "%in%":
        return _membership(left, right, where)
    if operator == ":":
        return sequence(numbers(left, where), numbers(right, where), where)
    require_same_length(where, left, right)
    if operator in _COMPARISONS:
        a, b = _comparable(left, right, operator, where)
        return logical(_COMPARISONS[operator](a, b), np.isnan(a) | np.isnan(b))
    a, b = numbers(left, where), numbers(right, where)
    if operator in _ARITHMETIC:
        times = [side.kind for side in (left, right) if isinstance(side, Numeric) and side.is_time]
        return Numeric(_ARITHMETIC[operator](a, b), times[0] if len(times) == 1 and operator in "+-" else "number")
    # One side settles & when it is false and | when it is true, even if the other is missing.
    unknown = np.isnan(a) | np.isnan(b)
    if operator == "&":
        false = (a == 0) | (b == 0)
        return logical(~false, unknown & ~false)
    true = (np.abs(a) > 0) | (np.abs(b) > 0)
    return logical(true, unknown & ~true)


def sequence(start: Array, stop: Array, where: str, step: float = 1.0) -> Numeric:
    if len(start) != 1 or len(stop) != 1:
        raise LinealError(f"In {where}, : makes a sequence between two numbers. To multiply columns there, use *.")
    steps = abs(stop[0] - start[0]) / np.abs(step)
    if not steps < MOST_SEQUENCE:
        raise LinealError(f"{where} makes a sequence of over {MOST_SEQUENCE:,} values. Use a shorter one.")
    return Numeric(start[0] + np.copysign(step, stop[0] - start[0]) * np.arange(int(steps + 1e-10) + 1))


def _is_coded(left: Column, right: Column) -> bool:
    """Tell whether a labelled item is compared with numbers or with another item, rather than with a label."""
    return all(not isinstance(side, Factor) or side.scores is not None for side in (left, right))


def _as_labels(column: Column, other: Column) -> Column:
    """Numbers that are matched with a labelled item stand for its codes."""
    if isinstance(column, Numeric) and isinstance(other, Factor):
        return as_levels_of(column, other)
    return column


def as_levels_of(column: Numeric | Factor, like: Factor) -> Factor:
    """Return a column as a factor. If it is numbers and `like` is a labelled item, they are that item's codes."""
    factor = as_factor(column)
    if isinstance(column, Factor) or like.scores is None:
        return factor
    labels = {number_label(code): level for level, code in like.scores.items()}
    return Factor(factor.codes, tuple(labels.get(level, level) for level in factor.levels))


def _on_one_clock(column: Column, other: Column, where: str) -> Column:
    if not (isinstance(other, Numeric) and other.is_time):
        return column
    if isinstance(column, Factor):
        column = as_time(column, where, other)
    return column.in_unit("seconds") if isinstance(column, Numeric) and other.kind == "seconds" else column


def _check_spelling(data: Factor, wanted: Factor, where: str) -> None:
    if len(wanted) < len(data) and (absent := [level for level in wanted.used_levels() if level not in data.levels]):
        warn(f"In {where}, {listing(absent)} is not among the values {listing(data.levels)}. Check its spelling.")


def _comparable(left: Column, right: Column, operator: str, where: str) -> tuple[Array, Array]:
    if not isinstance(left, Factor) and not isinstance(right, Factor):
        return numbers(left, where), numbers(right, where)
    a, b = as_factor(left), as_factor(right)
    levels = tuple(dict.fromkeys(a.levels + b.levels))
    if operator in ("==", "!="):
        _check_spelling(a, b, where)
    else:
        scale = a if a.ordered else b
        if not scale.ordered or len(levels) > len(scale.levels):
            raise LinealError(
                f"{where} compares categories by size. That needs an ordered factor and one of its levels."
            )
        levels = scale.levels
    ranks = np.arange(len(levels), dtype=float)
    return a.with_levels(levels).lookup(ranks), b.with_levels(levels).lookup(ranks)


def _membership(left: Column, right: Column, where: str) -> Numeric:
    """As in R, a missing value is simply not in the set."""
    if not isinstance(left, Factor) and not isinstance(right, Factor):
        a, b = numbers(left, where), numbers(right, where)
        return Numeric(np.isin(a, b) | (np.isnan(a) & np.isnan(b).any()), "logical")
    values, wanted = as_factor(left), as_factor(right)
    _check_spelling(values, wanted, where)
    found = values.with_levels(wanted.used_levels()).codes >= 0
    return Numeric(found | ((values.codes < 0) & (wanted.codes < 0).any()), "logical")
