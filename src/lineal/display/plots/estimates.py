"""This module draws estimates with their intervals: as rows, as points by category, and as curves."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from matplotlib.axes import Axes

from lineal.display.columns import Stub
from lineal.display.plots import style
from lineal.display.plots.forest import Series, forest
from lineal.numerics.arrays import Array

GroupNumber = TypeVar("GroupNumber", float, Array)


def interval_rows(
    names: Sequence[str], estimate: Array, low: Array, high: Array, label: str, null: float | None
) -> style.Plot:
    """Draw a row for each estimate. Intervals that exclude the `null` value get a filled point."""
    keys = list(map(str, range(len(names))))
    series = Series("", dict(zip(keys, zip(estimate, low, high, strict=True), strict=True)))
    return forest(list(map(Stub, keys, names)), [series], label, is_ratio=null == 1, has_null=null is not None)


def band(axes: Axes, x: Array, estimate: Array, low: Array, high: Array, group: int, *, has_band: bool) -> None:
    """Draw a curve, with a shaded band around it."""
    if has_band:
        axes.fill_between(x, low, high, color=style.colour(group), alpha=0.17, lw=0)
    axes.plot(x, estimate, color=style.colour(group), ls=style.dashes(group))


def dodge(group: GroupNumber, groups: int) -> GroupNumber:
    """Return the sideways shift that keeps a group's points clear of the other groups' points in the same category."""
    spacing = min(0.14, 0.6 / groups)
    return (group - (groups - 1) / 2) * spacing


def by_category(
    axes: Axes,
    names: Sequence[str],
    estimate: Array,
    low: Array,
    high: Array,
    group: int,
    groups: int,
    *,
    has_bars: bool,
) -> None:
    """Draw one group's estimate in each category. With several groups, lines join them to make an interaction plot."""
    x = np.arange(len(names)) + dodge(group, groups)
    colour = style.colour(group) if groups > 1 else "black"
    if has_bars:
        axes.errorbar(
            x, estimate, np.abs([estimate - low, high - estimate]), fmt="none", color=colour, capsize=3, lw=1.3
        )
    dashes = style.dashes(group) if groups > 1 else ""
    axes.plot(x, estimate, marker=style.marker(group), color=colour, ls=dashes, lw=1, ms=5.5)
    style.category_ticks(axes, names)
