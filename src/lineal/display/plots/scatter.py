"""This module draws scatterplots, which it thins if they are crowded, and scatterplot matrices."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.gridspec import GridSpec

from lineal.display.plots import style
from lineal.errors import LinealError
from lineal.numerics.arrays import Array

MOST_POINTS = 4000
MOST_PAIRED = 10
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
    if count < 1000:
        return 3.2, 0.55
    return 2, 0.3


def points(
    axes: Axes, x: Array, y: Array, groups: Array | None = None, *, faint: bool = False, colour: str = style.BLUE
) -> None:
    """Draw points in one colour, or in the styles of their `groups`. A point whose group is negative is left out."""
    if len(x) > MOST_POINTS:
        rows = _thinned_rows(_bins(x), _bins(y), MOST_POINTS)
        x = x[rows]
        y = y[rows]
        if groups is not None:
            groups = groups[rows]
    size, opacity = _size_and_opacity(len(x))
    if faint:
        opacity *= 0.6
    draw = partial(axes.plot, ls="", ms=size, mew=0, alpha=opacity, rasterized=len(x) > 1000)
    if groups is None:
        draw(x, y, marker="o", color=colour)
        return
    for group in np.unique(groups[groups >= 0]).tolist():
        in_group = groups == group
        draw(x[in_group], y[in_group], marker=style.marker(group), color=style.colour(group))


def label_extremes(axes: Axes, x: Array, y: Array, size: Array, index: "pd.Index[Any]", count: int = 3) -> None:
    """Name the `count` rows that are largest by `size`, moving a name down if it would cover another."""
    size = np.nan_to_num(size, nan=-np.inf)
    largest = np.argpartition(size, -min(count, len(size)))[-count:]
    visible = largest[np.isfinite(x[largest] + y[largest])]
    left, right = axes.get_xlim()
    bottom, top = axes.get_ylim()
    placed: list[tuple[float, float]] = []
    for row in sorted(visible, key=lambda row: -y[row]):
        # Positions are fractions of the width and height of the axes.
        across = (x[row] - left) / (right - left)
        up = (y[row] - bottom) / (top - bottom)
        for other_across, other_up in placed:
            if abs(across - other_across) < 0.45:
                up = min(up, other_up - 0.05)
        placed.append((across, up))
        if across > 0.5:  # The name goes on the side of the point that has more room.
            alignment = "right"
            anchor = across - 0.02
        else:
            alignment = "left"
            anchor = across + 0.02
        name = str(index[row])[:18]
        axes.text(anchor, up, name, transform=axes.transAxes, ha=alignment, va="center", size=7, in_layout=False)


def scatter_matrix(columns: Mapping[str, Array], groups: Array | None, names: Sequence[str], title: str) -> style.Plot:
    """Draw each pair of columns once, below a diagonal of histograms. `names` and `title` label the groups."""
    count = len(columns)
    if not 2 <= count <= MOST_PAIRED:
        raise LinealError(
            f"A scatterplot matrix takes 2 to {MOST_PAIRED} numeric columns, not {count}. Name those to draw."
        )
    labels = list(columns)
    values = list(columns.values())
    is_crowded = len(values[0]) > MOST_POINTS
    bins = [_bins(column) for column in values] if is_crowded else []
    with style.panels(0, columns=count) as (figure, _):
        grid = _square_grid(figure, count)
        for i in range(count):
            for j in range(i + 1):
                axes = figure.add_subplot(grid[i, j])
                if i == j:
                    _diagonal_histogram(axes, values[i], groups, len(names))
                elif is_crowded:
                    rows = _thinned_rows(bins[j], bins[i], MOST_POINTS // 4)
                    points(axes, values[j][rows], values[i][rows], None if groups is None else groups[rows])
                else:
                    points(axes, values[j], values[i], groups)
                axes.locator_params(nbins=3)
                axes.set_xlim(_padded_range(values[j]))
                _label_outer_edges(axes, labels, i, j)
        style.group_legend(figure, names, title)
    return figure


def _square_grid(figure: style.Plot, count: int) -> GridSpec:
    """Size the figure for count × count panels in a fixed layout, since solving for one would take seconds."""
    panel_side = max(6.5 / count, 1.0) if count > 2 else 2.5
    figure_side = panel_side * count + 0.8
    figure.set_layout_engine("none")
    figure.set_size_inches(figure_side, figure_side)
    margin = 0.75 / figure_side
    return figure.add_gridspec(count, count, left=margin, bottom=margin, right=0.99, top=0.99, wspace=0.08, hspace=0.08)


def _padded_range(values: Array) -> tuple[float, float]:
    low = np.nanmin(values)
    high = np.nanmax(values)
    padding = (high - low) / 20 or 1
    return low - padding, high + padding


def _label_outer_edges(axes: Axes, labels: Sequence[str], row: int, column: int) -> None:
    """Give a panel labels and ticks only along the bottom and the left of the matrix."""
    is_bottom = row == len(labels) - 1
    is_left = column == 0
    axes.set_xlabel(style.wrapped(labels[column], 16) if is_bottom else "")
    axes.set_ylabel(style.wrapped(labels[row], 16) if is_left else "")
    if not is_bottom:
        axes.set_xticks([])
    if not is_left or row == 0:  # The first panel is a histogram, whose heights are not on the variable's scale.
        axes.set_yticks([])


def _diagonal_histogram(axes: Axes, values: Array, groups: Array | None, n_groups: int) -> None:
    limits = (np.nanmin(values), np.nanmax(values))
    for group in range(max(n_groups, 1)):
        sample = values if groups is None else values[groups == group]
        heights, edges = np.histogram(sample, 15, limits)
        axes.stairs(heights, edges, fill=True, color=style.colour(group), alpha=0.55)
