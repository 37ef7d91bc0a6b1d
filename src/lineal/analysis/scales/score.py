"""Scoring the scales of a questionnaire."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from numbers import Real
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from lineal.analysis.scales.items import Item, Scales, answer_totals, checked_scales, require_known_keys, scale_items
from lineal.analysis.scales.limits import LimitsOption
from lineal.data.extending import with_columns
from lineal.data.frame import Frame
from lineal.data.imputed import Imputed
from lineal.data.inputs import Data, as_frame
from lineal.data.kinds import DataKind
from lineal.errors import LinealError, counted, require_choice, warnings_noted
from lineal.numerics.arrays import Array

ScoreMethod = Literal["mean", "sum"]
Least: TypeAlias = float | Mapping[str, float] | None


def score(
    data: Data, scales: Scales, *, limits: LimitsOption = None, least: Least = None, method: ScoreMethod = "mean"
) -> Any:
    """Return the data with a new column for each scale: the "mean" or the "sum" of its items.

    A minus before an item's name reverses it. `limits` are the lowest and highest possible answers, and come from the
    value labels if they are not given. A value outside them is refused. A person needs `least` answers, which is a
    number or a share of the items, and by default all of them. A sum of fewer is prorated: it is the mean times the
    number of items. `limits` and `least` can be dicts, by scale. Imputed data are scored in each imputation.

    >>> scored = li.score(li.dataset("bfi"), {"agree": ["-A1", "A2", "A3", "A4", "A5"]}, limits=(1, 6), least=4)
    >>> scored["agree"].head(3).tolist()
    [4.0, 4.2, 3.8]
    """
    require_choice("method", method, get_args(ScoreMethod))
    scales = checked_scales(scales)
    if isinstance(least, Mapping):
        require_known_keys("least", least, scales)
    scoring = _Scoring(scales, limits, least, method)
    with warnings_noted():  # Each imputation would raise the same doubts.
        if isinstance(data, Imputed):
            scored = data.apply(partial(scoring.added_to, imputed_rows=cache(data.filled_rows)))
            return replace(scored, source_code=scoring.code(data.source_code))
        if isinstance(data, DataKind):
            return data.apply(scoring.added_to)
        return scoring.added_to(data)


@dataclass(frozen=True)
class _Scoring:
    """The arguments of `score`, to be applied to one table or to several."""

    scales: Scales
    limits: LimitsOption
    least: Least
    method: ScoreMethod

    def added_to(self, data: Data, imputed_rows: Callable[[str], Array] | None = None) -> Any:
        frame = as_frame(data)
        columns = {}
        for name, items in scale_items(frame, self.scales, self.limits, imputed_rows).items():
            least = self.least.get(name) if isinstance(self.least, Mapping) else self.least
            columns[name] = _scores(items, _fewest_answers(least, name, len(items)), self.method)
            _require_free_name(frame, name, columns[name])
        return with_columns(data, frame, columns, self.code(frame.source_code))

    def code(self, source: str) -> str:
        """Return the call for a report to show, given the code that made the data. It is empty if that is."""
        options = {"limits": self.limits, "least": self.least, "method": None if self.method == "mean" else self.method}
        written = "".join(f", {name}={value!r}" for name, value in options.items() if value is not None)
        return f"li.score({source}, {self.scales!r}{written})" if source else ""


def _fewest_answers(least: float | None, scale: str, n_items: int) -> int:
    """Return how many answers a person needs, given a count, a share of the items or None for all."""
    if least is None:
        return n_items
    is_number = isinstance(least, Real) and not isinstance(least, bool)
    if is_number and 0 < least < 1:
        return max(1, math.ceil(round(least * n_items, 9)))
    if isinstance(least, float) and least == 1:
        raise LinealError("A least of 1.0 could mean one answer or all. Write 1 for one, or leave least= out for all.")
    if not is_number or least not in range(1, n_items + 1):
        raise LinealError(
            f"least={least!r} cannot be met by '{scale}', which has {counted(n_items, 'item')}. Give a number of "
            f"answers from 1 to {n_items}, or a share such as 0.8."
        )
    return int(least)


def _scores(items: Sequence[Item], fewest: int, method: ScoreMethod) -> Array:
    sums, counts = answer_totals(items)
    divisors = np.where(counts >= fewest, counts, np.nan)
    if method == "sum":
        divisors /= len(items)  # This is exactly 1 for a full set of answers, whose sum then has no rounding error.
    sums /= divisors
    return sums


def _require_free_name(frame: Frame, name: str, scores: Array) -> None:
    """Refuse to replace a column, unless it holds these very scores, as when a notebook's cell is run again."""
    if name not in frame:
        return
    existing = frame.series(name)
    if existing.dtype != np.dtype(float) or not np.array_equal(existing.to_numpy(), scores, equal_nan=True):
        raise LinealError(
            f"The data has a column '{name}' already, which the scores would replace. Give the scale another name, or "
            "drop that column first."
        )
