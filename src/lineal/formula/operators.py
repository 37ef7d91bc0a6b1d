"""This module applies R's operators to columns. Arithmetic is in float64, and missing values are passed on.

Throughout, `where` is the text by which an error message names the expression or option at fault.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from lineal.data.columns import Column, Factor, Matrix, Numeric, as_factor
from lineal.data.convert import to_column
from lineal.data.labels import number_label
from lineal.data.value_labels import is_non_answer, non_answer_words
from lineal.errors import LinealError, listing, warn
from lineal.numerics.arrays import Array
from lineal.prose import say

MOST_SEQUENCE = 10_000_000


def _power(base: Array, exponent: Array) -> Array:
    if len(exponent) == 1:  # NumPy has quick paths for a scalar exponent such as 2.
        exponent = exponent[0]
    return base**exponent


_ARITHMETIC: dict[str, Callable[[Array, Array], Array]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": _power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS: dict[str, Callable[[Array, Array], Array]] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}


def numbers(column: Column, where: str) -> Array:
    """Return the column as float64, or raise an error that says why it is not numeric."""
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
    """Return a labelled item's own codes. A code that is labelled "Refused", or the like, is an error."""
    assert item.scores is not None
    used = item.used_levels()
    uncoded = [level for level in used if level not in item.scores]
    if uncoded:
        raise LinealError(f"{where} needs numbers, but meets {listing(uncoded, 4)}, which has no code. Recode these.")
    non_answers = {item.scores[level]: level for level in used if is_non_answer(level)}
    if non_answers:
        raise LinealError(f"{where} needs numbers, but meets {non_answer_words(non_answers)}")
    return item.lookup(np.array([item.scores.get(level, np.nan) for level in item.levels]))


def scoring_note(name: str, column: Column) -> list[str]:
    """Return a sentence on how a labelled item was scored, in a list that is empty for any other column."""
    if not isinstance(column, Factor) or column.scores is None:
        return []
    answers = sorted((code, level) for level, code in column.scores.items() if not is_non_answer(level))
    low_code, low_level = answers[0]
    high_code, high_level = answers[-1]
    low = f"{number_label(low_code)} ({low_level})"
    high = f"{number_label(high_code)} ({high_level})"
    return [say("{} is scored by its codes, from {} to {}.", name, low, high)]


def require_same_length(where: str, *columns: Column) -> int:
    """Return the length that the columns share. A single value is recycled to any length, but no other is."""
    lengths = {len(column) for column in columns} - {1}
    if len(lengths) > 1:
        written = " and ".join(map(str, sorted(lengths)))
        raise LinealError(f"{where} combines {written} values. To test for one of several, use %in%.")
    return lengths.pop() if lengths else 1


def logical(truth: Array, unknown: Array) -> Numeric:
    """Return a logical column that is missing where `unknown` is true."""
    return Numeric(np.where(unknown, np.nan, truth), "logical")


def as_time(text: Factor, where: str, like: Numeric | None = None) -> Numeric:
    """Read text as dates, or as the kind of time in `like`: durations, or dates in its time zone."""
    if like is not None and like.is_duration:
        return _as_duration(text, where)
    try:
        dates = pd.to_datetime(list(text.levels), format="ISO8601")
        if like is not None and dates.tz is None:
            dates = dates.tz_localize(like.zone)
        level_times = to_column(pd.Series(dates), where)
    except ValueError:
        raise LinealError(f"{where} needs dates written as 2024-12-31, but meets {listing(text.levels, 3)}.") from None
    assert isinstance(level_times, Numeric)
    return replace(level_times, values=text.lookup(level_times.values))


def _as_duration(text: Factor, where: str) -> Numeric:
    """Read text such as 08:30 or 08:30:00 as seconds."""
    with_seconds = [level + ":00" if level.count(":") == 1 else level for level in text.levels]
    try:
        seconds = pd.to_timedelta(with_seconds).total_seconds().to_numpy()
    except ValueError:
        raise LinealError(f"{where} needs times written as 08:30:00, but meets {listing(text.levels, 3)}.") from None
    return Numeric(text.lookup(seconds), "seconds", is_duration=True)


def as_levels_of(column: Numeric | Factor, like: Factor) -> Factor:
    """Return a column as a factor. If it is numbers and `like` is a labelled item, they are that item's codes."""
    factor = as_factor(column)
    if isinstance(column, Factor) or like.scores is None:
        return factor
    labels = {number_label(code): level for level, code in like.scores.items()}
    return Factor(factor.codes, tuple(labels.get(level, level) for level in factor.levels))


def apply_unary(operator: str, operand: Column, where: str) -> Numeric:
    """Apply +, - or ! to a column."""
    values = numbers(operand, where)
    if operator == "!":
        return logical(values == 0, np.isnan(values))
    if operator == "-":
        return Numeric(-values)
    return Numeric(values)


def apply_binary(operator: str, left: Column, right: Column, where: str) -> Numeric:
    """Apply an arithmetic, comparison or logical operator, or %in% or :, to two columns."""
    left, right = _match_time_unit(left, right, where), _match_time_unit(right, left, where)
    if operator in ("==", "!=", "%in%"):
        left, right = _match_labels(left, right), _match_labels(right, left)
    elif operator in _COMPARISONS and _has_numbers(left) and _has_numbers(right):
        left = Numeric(numbers(left, where))
        right = Numeric(numbers(right, where))

    if operator == "%in%":
        return _membership(left, right, where)
    if operator == ":":
        return sequence(numbers(left, where), numbers(right, where), where)
    require_same_length(where, left, right)
    if operator in _COMPARISONS:
        a, b = _comparable_values(left, right, operator, where)
        return logical(_COMPARISONS[operator](a, b), np.isnan(a) | np.isnan(b))
    if operator in _ARITHMETIC:
        return _arithmetic(operator, left, right, where)
    return _and_or(operator, numbers(left, where), numbers(right, where))


def sequence(start: Array, stop: Array, where: str, step: float = 1.0) -> Numeric:
    """Return the numbers from `start` up or down to `stop`, in steps whose size is that of `step`."""
    if len(start) != 1 or len(stop) != 1:
        raise LinealError(f"In {where}, : makes a sequence between two numbers. To multiply columns there, use *.")
    distance = stop[0] - start[0]
    steps = abs(distance) / np.abs(step)
    if not steps < MOST_SEQUENCE:
        raise LinealError(f"{where} makes a sequence of over {MOST_SEQUENCE:,} values. Use a shorter one.")
    count = int(steps + 1e-10) + 1  # The tolerance keeps rounding error from losing the last value.
    return Numeric(start[0] + np.copysign(step, distance) * np.arange(count))


def _arithmetic(operator: str, left: Column, right: Column, where: str) -> Numeric:
    """Apply an arithmetic operator. A time plus or minus a number is a time, and any other result is a number."""
    values = _ARITHMETIC[operator](numbers(left, where), numbers(right, where))
    time_units = [side.kind for side in (left, right) if isinstance(side, Numeric) and side.is_time]
    if len(time_units) == 1 and operator in ("+", "-"):
        return Numeric(values, time_units[0])
    return Numeric(values)


def _and_or(operator: str, a: Array, b: Array) -> Numeric:
    """Apply & or |. One side settles & when it is false, and | when it is true, even if the other is missing."""
    unknown = np.isnan(a) | np.isnan(b)
    if operator == "&":
        is_false = (a == 0) | (b == 0)
        return logical(~is_false, unknown & ~is_false)
    is_true = (np.abs(a) > 0) | (np.abs(b) > 0)  # Unlike != 0, this is false for NaN.
    return logical(is_true, unknown & ~is_true)


def _has_numbers(column: Column) -> bool:
    """Tell whether a column is numeric, or is a labelled item and so has numeric codes."""
    return not isinstance(column, Factor) or column.scores is not None


def _match_labels(column: Column, other: Column) -> Column:
    """Turn numbers that are matched with a factor into levels. For a labelled item, they stand for its codes."""
    if isinstance(column, Numeric) and isinstance(other, Factor):
        return as_levels_of(column, other)
    return column


def _match_time_unit(column: Column, other: Column, where: str) -> Column:
    """Prepare a column for use with a time: text is read as a time, and days become seconds if the other is in them."""
    if not (isinstance(other, Numeric) and other.is_time):
        return column
    if isinstance(column, Factor):
        column = as_time(column, where, other)
    if isinstance(column, Numeric) and other.kind == "seconds":
        return column.in_unit("seconds")
    return column


def _warn_if_misspelt(data: Factor, wanted: Factor, where: str) -> None:
    """Warn if a column is searched for a value that it never has. Two whole columns may well differ."""
    if len(wanted) >= len(data):
        return
    absent = [level for level in wanted.used_levels() if level not in data.levels]
    if absent:
        warn(f"In {where}, {listing(absent)} is not among the values {listing(data.levels)}. Check its spelling.")


def _comparable_values(left: Column, right: Column, operator: str, where: str) -> tuple[Array, Array]:
    """Return numbers that compare as the two columns do. For factors, these are positions among shared levels."""
    if not isinstance(left, Factor) and not isinstance(right, Factor):
        return numbers(left, where), numbers(right, where)
    a = as_factor(left)
    b = as_factor(right)
    levels = tuple(dict.fromkeys(a.levels + b.levels))
    if operator in ("==", "!="):
        _warn_if_misspelt(a, b, where)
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
    """Apply %in%. As in R, the answer is never missing: a missing value is in the set only if the set has one."""
    if not isinstance(left, Factor) and not isinstance(right, Factor):
        a = numbers(left, where)
        b = numbers(right, where)
        found_missing = np.isnan(a) & np.isnan(b).any()
        return Numeric(np.isin(a, b) | found_missing, "logical")
    values = as_factor(left)
    wanted = as_factor(right)
    _warn_if_misspelt(values, wanted, where)
    found = values.with_levels(wanted.used_levels()).codes >= 0
    found_missing = (values.codes < 0) & (wanted.codes < 0).any()
    return Numeric(found | found_missing, "logical")
