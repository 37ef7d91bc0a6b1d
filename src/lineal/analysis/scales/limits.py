"""The lowest and highest answers to an item. They come from the caller or the value labels, never from the data."""

import math
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import NamedTuple, TypeAlias

import numpy as np

from lineal.data.frame import Frame
from lineal.data.labels import number_label, parse_number
from lineal.data.value_labels import is_non_answer
from lineal.errors import LinealError, counted
from lineal.numerics.arrays import Array, present

LimitsOption: TypeAlias = Sequence[float] | Mapping[str, Sequence[float]] | None

# These can be the middle of a scale, but at its end they are no answer.
_UNDECIDED = re.compile(r"no opinion|not sure|unsure|undecided|uncertain|no idea|^other\b", re.IGNORECASE)
_USUAL_MISSING_CODES = (-9999, -999, -99, -98, -88, -77, -9, -8, -7, 77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 9999)
_WIDEST_RATING_SCALE = 10
_MOST_VALUES_NAMED = 4


class Limits(NamedTuple):
    """The lowest and the highest answer that an item allows."""

    low: float
    high: float

    @classmethod
    def of(cls, pair: object) -> "Limits":
        """Return the limits that the caller gave, after checking them."""
        ends = list(pair) if isinstance(pair, Sequence | np.ndarray) else []
        are_numbers = all(isinstance(end, Real) and math.isfinite(end) for end in ends)
        if len(ends) != 2 or not are_numbers or ends[0] >= ends[1]:
            raise LinealError(f"limits= must be the lowest and then the highest answer, such as 1 and 5, not {pair!r}.")
        return cls(float(ends[0]), float(ends[1]))

    def __str__(self) -> str:
        return f"{number_label(self.low)} to {number_label(self.high)}"


def labelled_limits(name: str, labels: Mapping[float, str], values: Array) -> Limits | None:
    """Return the lowest and the highest code that is labelled as an answer, or None if fewer than two are.

    An end that looks like a code for no answer is refused, since its label may be in any language.
    """
    codes = sorted(code for code, label in labels.items() if parse_number(label) != code and not is_non_answer(label))
    if len(codes) < 2:
        return None
    known = np.union1d(np.unique(present(values)), list(labels))
    for end, neighbour in ((codes[0], codes[1]), (codes[-1], codes[-2])):
        is_lopsided = end < 0 <= neighbour and end != -codes[-1]
        is_usual_code = end > 0 and end in _USUAL_MISSING_CODES
        if is_lopsided or is_usual_code or _UNDECIDED.search(labels[end]) or _is_detached(end, neighbour, known):
            raise LinealError(
                f"The labels of '{name}' end at the code {number_label(end)} ({labels[end]}), which may be no answer. "
                f"Read the file with na={[labels[end]]} to make it missing, or give the limits of the answers with "
                "limits=."
            )
    return Limits(codes[0], codes[-1])


def _is_detached(end: float, neighbour: float, known: Array) -> bool:
    """Tell whether no code lies between an end and the next labelled one, though they are more than a step apart."""
    low, high = sorted((end, neighbour))
    if ((low < known) & (known < high)).any():
        return False
    return bool(high - low > np.diff(known).min() * (1 + 1e-9))


def require_within(frame: Frame, name: str, values: Array, limits: Limits, origin: str) -> None:
    """Refuse the values of an item that lie outside its limits. `origin` says where those came from."""
    if not (np.fmin.reduce(values) < limits.low or np.fmax.reduce(values) > limits.high):
        return
    rows = np.flatnonzero((values < limits.low) | (values > limits.high))
    strays = np.unique(values[rows]).tolist()
    codes = ", ".join(map(number_label, strays[:_MOST_VALUES_NAMED]))
    others = " and more" if len(strays) > _MOST_VALUES_NAMED else ""
    raise LinealError(
        f"Item '{name}' has {codes}{others}, outside the limits {limits}{origin}, in {counted(len(rows), 'row')} "
        f"(the first is row {frame.row_name(int(rows[0]))}). Make a code for no answer missing, as by reading the "
        f"file with na={{{name!r}: [{codes}]}}, or correct the limits with limits=."
    )


def stray_code(name: str, values: Array) -> str:
    """Say that an item holds a code such as 99 among ratings. The answer is empty if it does not."""
    lowest = np.fmin.reduce(values)
    highest = np.fmax.reduce(values)
    if lowest not in _USUAL_MISSING_CODES and highest not in _USUAL_MISSING_CODES:
        return ""
    distinct = np.unique(present(values))
    is_code = np.isin(distinct, _USUAL_MISSING_CODES)
    ratings = distinct[~is_code]
    if len(ratings) < 2 or (ratings % 1).any() or ratings[0] < 0 or ratings[-1] > _WIDEST_RATING_SCALE:
        return ""
    codes = ", ".join(map(number_label, distinct[is_code].tolist()))
    return (
        f"Item '{name}' has {codes} among answers from {Limits(ratings[0], ratings[-1])}, which looks like a code for "
        f"no answer. Make it missing, as by reading the file with na={{{name!r}: [{codes}]}}."
    )
