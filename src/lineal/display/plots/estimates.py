"""Estimates with their intervals: as rows, as points by category, and as curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lineal.display.plots import style
from lineal.errors import LinealError
from lineal.numerics.arrays import Array

MOST_INTERVALS = 200


def interval_rows(
    names: Sequence[str], estimate: Array, low: Array, high: Array, label: str, null: float | None
) -> style.Plot:
    """Intervals that exclude the `null` are filled."""
    if len(names) > MOST_INTERVALS:
        raise LinealError(f"{len(names):,} intervals are too many to read (the limit is {MOST_INTERVALS}). Use tidy().")
    y, clear = np.arange(len(names)), np.full(len(names), True) if null is None else (low > null) | (high < null)
    with style.panels(size=(5.6, 1 + 0.22 * len(names))) as (figure, (axes,)):
        if null is not None:
            axes.axvline(null, color=style.GREY, lw=0.8, ls="--")
        axes.hlines(y, low, high, color=np.where(clear, style.BLUE, style.GREY))
        axes.plot(estimate[clear], y[clear], "o", color=style.BLUE, ms=5)
        axes.plot(estimate[~clear], y[~clear], "o", color=style.GREY, mfc="white", ms=5)
        axes.set_yticks(y, [name if len(name) < 45 else name[:43] + "…" for name in names])
        axes.set(xlabel=style.wrapped(label, 60), ylim=(len(names) - 0.4, -0.6))
    return figure


def band(axes: Any, x: Array, estimate: Array, low: Array, high: Array, group: int = 0) -> None:
    axes.fill_between(x, low, high, color=style.colour(group), alpha=0.17, lw=0)
    axes.plot(x, estimate, color=style.colour(group), ls=style.dashes(group))


def dodge(group: Any, groups: int) -> Any:
    return (group - (groups - 1) / 2) * min(0.14, 0.6 / groups)


def by_category(
    axes: Any, names: Sequence[str], estimate: Array, low: Array, high: Array, group: int, groups: int
) -> None:
    """Groups are joined by lines, which makes an interaction plot."""
    x = np.arange(len(names)) + dodge(group, groups)
    axes.vlines(x, low, high, color=style.colour(group))
    dashes = style.dashes(group) if groups > 1 else ""
    axes.plot(x, estimate, marker=style.marker(group), color=style.colour(group), ls=dashes, lw=1, ms=5.5)
    style.category_ticks(axes, names)
