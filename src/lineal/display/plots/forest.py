"""This module draws a forest plot: a row for each estimate, with its interval."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from lineal.display.columns import Stub
from lineal.display.plots import style
from lineal.errors import LinealError
from lineal.numerics.arrays import Array

MOST_INTERVALS = 200
_LONG_NAME = 30
_ROW_INCHES = 0.24
_MOST_ROWS_AT_FULL_SIZE = 45


class Series(NamedTuple):
    """One model's estimates, each with its limits, by the names of their rows."""

    name: str
    estimates: Mapping[str, tuple[float, float, float]]

    @classmethod
    def of(cls, name: str, tidy: pd.DataFrame) -> Self:
        rows = tidy.reindex(columns=["term", "estimate", "conf_low", "conf_high"]).to_numpy()
        return cls(name, {term: (estimate, low, high) for term, estimate, low, high in rows})


def forest(
    stubs: Sequence[Stub], series: Sequence[Series], label: str, *, is_ratio: bool, has_null: bool = True
) -> style.Plot:
    """Ratios have a logarithmic axis. An interval that excludes the null value has a filled point."""
    if not stubs:
        raise LinealError("There is no estimate to draw but the intercept. Add a term.")
    if len(stubs) > MOST_INTERVALS:
        raise LinealError(f"{len(stubs):,} intervals are too many to read (the limit is {MOST_INTERVALS}). Use tidy().")
    null = None
    if has_null:
        null = 1 if is_ratio else 0
    names = [style.wrapped(stub.in_full, 44, lines=2 if len(stubs) < 20 else 1) for stub in stubs]
    for_labels = 1.4 if any("\n" in name for name in names) else 1
    height = 1 + _ROW_INCHES * len(stubs) * max(1 + 0.4 * (len(series) - 1), for_labels)
    with style.panels(size=(6.2, height)) as (figure, (axes,)):
        if null is not None:
            axes.axvline(null, color=style.GREY, lw=0.8, ls="--")
        for group, each in enumerate(series):
            rows = np.array([each.estimates.get(stub.name, (math.nan,) * 3) for stub in stubs], float)
            shift = (group - (len(series) - 1) / 2) * 0.6 / len(series)
            _draw_series(axes, np.arange(len(stubs)) + shift, rows, group, null)
        if is_ratio:
            axes.set_xscale("log")
            style.plain_log_ticks(axes.xaxis, *axes.get_xlim())
        else:
            axes.locator_params(axis="x", nbins=6)  # Long names leave a narrow axis, on which more ticks would touch.
        is_roomy = len(stubs) <= _MOST_ROWS_AT_FULL_SIZE
        axes.set_yticks(range(len(stubs)), names, size=8.5 if is_roomy else 400 / len(stubs), linespacing=0.95)
        has_long_names = max(len(stub.in_full) for stub in stubs) > _LONG_NAME
        axes.set(xlabel=style.wrapped(label, 45 if has_long_names else 60), ylim=(len(stubs) - 0.4, -0.6))
        style.group_legend(figure, [each.name for each in series], "")
    return figure


def _draw_series(axes: Axes, y: Array, rows: Array, group: int, null: float | None) -> None:
    estimate, low, high = np.where(np.isfinite(rows), rows, np.nan).T
    is_open = np.zeros(len(y), bool) if null is None else (low <= null) & (null <= high)
    colour = style.colour(group)
    axes.hlines(y, low, high, color=colour, lw=1.3)
    axes.plot(estimate[~is_open], y[~is_open], style.marker(group), color=colour, ms=5)
    axes.plot(estimate[is_open], y[is_open], style.marker(group), color=colour, mfc="white", ms=5)
