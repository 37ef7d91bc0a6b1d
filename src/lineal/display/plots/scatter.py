"""This module draws scatterplots, which it thins if they are crowded."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from lineal.display.plots import style
from lineal.numerics.arrays import Array

MOST_POINTS = 4000
_CROWD = 1000
_BINS_IN_NEIGHBOURHOOD = 4
_MOST_IN_ISOLATION = 3
_BINS = 64  # A crowded plot is thinned on a grid with this many bins each way, and one more for missing values.


def _bins(values: Array) -> Array:
    """Return each value's bin among equal bins over the range. Missing values get a last bin of their own."""
    low = np.nanmin(values)
    high = np.nanmax(values)
    bins_per_unit = (_BINS - 0.001) / (high - low or 1)  # The largest value stays just inside the last bin.
    bins: Array = np.fmin((values - low) * bins_per_unit, _BINS).astype(np.intp)
    return bins


def _thinned_rows(x_bins: Array, y_bins: Array, sample_size: int) -> Array:
    """Return a random sample of the rows, and one row from each occupied cell of the grid so as to lose no outlier."""
    cells = x_bins * (_BINS + 1) + y_bins
    row_in_cell = np.full((_BINS + 1) ** 2, -1)
    row_in_cell[cells] = np.arange(len(cells))
    sample = np.random.default_rng(0).choice(len(cells), sample_size, replace=False)
    return np.union1d(row_in_cell[row_in_cell >= 0], sample)


def _size_and_opacity(count: int) -> tuple[float, float]:
    """Return the size and opacity of markers, which are smaller and fainter the more of them there are."""
    if count < 100:
        return 4, 0.8
    if count < _CROWD:
        return 3.2, 0.55
    return 2, 0.3


def points(
    axes: Axes,
    x: Array,
    y: Array,
    groups: Array | None = None,
    *,
    faint: bool = False,
    colour: str = style.BLUE,
    sized_for: int | None = None,
) -> None:
    """Draw points in one colour, or in the styles of their `groups`. A point whose group is negative is left out.

    Sets of points that are drawn one by one look alike if they are all `sized_for` the same count.
    """
    if len(x) > MOST_POINTS:
        rows = _thinned_rows(_bins(x), _bins(y), MOST_POINTS)
        x = x[rows]
        y = y[rows]
        if groups is not None:
            groups = groups[rows]
    size, opacity = _size_and_opacity(sized_for or len(x))
    if faint:
        opacity *= 0.6
    is_isolated = _isolated(x, y) if len(x) >= _CROWD else np.zeros(len(x), bool)

    draw = partial(axes.plot, ls="", mew=0, rasterized=len(x) > _CROWD)
    for group in [0] if groups is None else np.unique(groups[groups >= 0]).tolist():
        in_group = np.ones(len(x), bool) if groups is None else groups == group
        look: dict[str, Any] = {
            "marker": style.marker(group),
            "color": colour if groups is None else style.colour(group),
        }
        draw(x[in_group & ~is_isolated], y[in_group & ~is_isolated], ms=size, alpha=opacity, **look)
        if is_isolated.any():  # Points that are faint enough for a crowd would be lost on their own.
            draw(x[in_group & is_isolated], y[in_group & is_isolated], ms=3, alpha=0.75, **look)


def _isolated(x: Array, y: Array) -> Array:
    """Say whether each point has hardly any others near it."""
    side = _BINS // _BINS_IN_NEIGHBOURHOOD + 1
    cells = _bins(x) // _BINS_IN_NEIGHBOURHOOD * side + _bins(y) // _BINS_IN_NEIGHBOURHOOD
    return np.asarray(np.bincount(cells)[cells] <= _MOST_IN_ISOLATION)


def label_extremes(axes: Axes, x: Array, y: Array, size: Array, index: "pd.Index[Any]", count: int = 3) -> None:
    """Name the `count` rows that are largest by `size`, moving a name if it would cover another.

    A name that has moved is joined to its point by a line.
    """
    size = np.nan_to_num(size, nan=-np.inf)
    largest = np.argpartition(size, -min(count, len(size)))[-count:]
    visible = largest[np.isfinite(x[largest] + y[largest])]
    left, right = axes.get_xlim()
    bottom, top = axes.get_ylim()
    figure = axes.get_figure(root=True)
    assert figure is not None
    width, height = axes.get_position().size * figure.get_size_inches()
    line_height = 0.11 / height
    name_width = (0.1 + 0.06 * max((len(str(index[row])[:18]) for row in visible), default=0)) / width
    placed: list[tuple[float, float]] = []
    for row in sorted(visible, key=lambda row: -y[row]):
        # Positions are fractions of the width and height of the axes.
        across = (x[row] - left) / (right - left)
        up = (y[row] - bottom) / (top - bottom)
        neighbours = [other_up for other_across, other_up in placed if abs(across - other_across) < name_width]
        if any(other_up - line_height < up for other_up in neighbours):
            up = min(neighbours) - line_height
            if up < line_height / 2:  # There is no room below them.
                up = max(other_up for other_up in neighbours if other_up < 4 * line_height) + line_height
        placed.append((across, up))
        if across > 0.5:  # The name goes on the side of the point that has more room.
            alignment = "right"
            anchor = across - 0.02
        else:
            alignment = "left"
            anchor = across + 0.02
        name = str(index[row])[:18]
        has_moved = up != (y[row] - bottom) / (top - bottom)
        leader = {"arrowstyle": "-", "lw": 0.4, "color": style.GREY, "shrinkA": 0, "shrinkB": 2} if has_moved else None
        place = (x[row], y[row])
        options: dict[str, Any] = {"ha": alignment, "va": "center", "size": 7, "in_layout": False}
        axes.annotate(name, place, (anchor, up), textcoords="axes fraction", arrowprops=leader, **options)


def thinned_rows(x: Array, y: Array, sample_size: int) -> Array:
    """Return a sample of the rows of a crowded plot, which has every outlier."""
    return _thinned_rows(_bins(x), _bins(y), sample_size)
