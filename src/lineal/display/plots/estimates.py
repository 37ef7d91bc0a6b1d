"""This module draws estimates with their intervals: as rows, as points by category, and as curves."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from matplotlib.axes import Axes

from lineal.display.plots import style
from lineal.errors import LinealError
from lineal.numerics.arrays import Array

MOST_INTERVALS = 200

GroupNumber = TypeVar("GroupNumber", float, Array)


def interval_rows(
    names: Sequence[str], estimate: Array, low: Array, high: Array, label: str, null: float | None
) -> style.Plot:
    """Draw a forest plot, with a row for each estimate. Intervals that exclude the `null` value get a filled point."""
    if len(names) > MOST_INTERVALS:
        raise LinealError(f"{len(names):,} intervals are too many to read (the limit is {MOST_INTERVALS}). Use tidy().")
    y = np.arange(len(names))
    filled = np.full(len(names), True) if null is None else (low > null) | (high < null)
    with style.panels(size=(5.6, 1 + 0.22 * len(names))) as (figure, (axes,)):
        if null is not None:
            axes.axvline(null, color=style.GREY, lw=0.8, ls="--")
        axes.hlines(y, low, high, color=np.where(filled, style.BLUE, style.GREY))
        axes.plot(estimate[filled], y[filled], "o", color=style.BLUE, ms=5)
        axes.plot(estimate[~filled], y[~filled], "o", color=style.GREY, mfc="white", ms=5)
        axes.set_yticks(y, [_shortened(name) for name in names])
        axes.set(xlabel=style.wrapped(label, 60), ylim=(len(names) - 0.4, -0.6))
    return figure


def _shortened(name: str) -> str:
    return name if len(name) < 45 else name[:43] + "…"


def band(axes: Axes, x: Array, estimate: Array, low: Array, high: Array, group: int = 0) -> None:
    """Draw a curve with a shaded band around it."""
    axes.fill_between(x, low, high, color=style.colour(group), alpha=0.17, lw=0)
    axes.plot(x, estimate, color=style.colour(group), ls=style.dashes(group))


def dodge(group: GroupNumber, groups: int) -> GroupNumber:
    """Return the sideways shift that keeps a group's points clear of the other groups' points in the same category."""
    spacing = min(0.14, 0.6 / groups)
    return (group - (groups - 1) / 2) * spacing


def by_category(
    axes: Axes, names: Sequence[str], estimate: Array, low: Array, high: Array, group: int, groups: int
) -> None:
    """Draw one group's estimate in each category. With several groups, lines join them to make an interaction plot."""
    x = np.arange(len(names)) + dodge(group, groups)
    axes.vlines(x, low, high, color=style.colour(group))
    dashes = style.dashes(group) if groups > 1 else ""
    axes.plot(x, estimate, marker=style.marker(group), color=style.colour(group), ls=dashes, lw=1, ms=5.5)
    style.category_ticks(axes, names)
