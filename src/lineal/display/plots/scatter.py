"""Points, however many there are, and the matrix of their scatterplots."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lineal.display.plots import style
from lineal.errors import LinealError
from lineal.numerics.arrays import Array

MOST_POINTS = 4000
MOST_PAIRED = 10
_GRID = 64


def _grid_cells(values: Array) -> Array:
    low, high = np.nanmin(values), np.nanmax(values)
    cells: Array = np.fmin((values - low) * ((_GRID - 0.001) / (high - low or 1)), _GRID).astype(np.intp)
    return cells


def shown_rows(cells: Array, most: int) -> Array:
    """A sample, and one row from every grid cell that has any, so that no outlier is lost."""
    last = np.full((_GRID + 1) ** 2, -1)
    last[cells] = np.arange(len(cells))
    return np.union1d(last[last >= 0], np.random.default_rng(0).choice(len(cells), most, replace=False))


def points(
    axes: Any, x: Array, y: Array, groups: Array | None = None, *, faint: bool = False, colour: str = style.BLUE
) -> None:
    if len(x) > MOST_POINTS:
        rows = shown_rows(_grid_cells(x) * (_GRID + 1) + _grid_cells(y), MOST_POINTS)
        x, y, groups = x[rows], y[rows], None if groups is None else groups[rows]
    size, alpha = (4, 0.8) if len(x) < 100 else (3.2, 0.55) if len(x) < 1000 else (2, 0.3)
    look = {"ls": "", "ms": size, "mew": 0, "alpha": alpha * (0.6 if faint else 1), "rasterized": len(x) > 1000}
    if groups is None:
        axes.plot(x, y, marker="o", color=colour, **look)
        return
    for group in np.unique(groups[groups >= 0]).tolist():
        axes.plot(x[groups == group], y[groups == group], marker=style.marker(group), color=style.colour(group), **look)


def label_extremes(axes: Any, x: Array, y: Array, size: Array, index: Any, count: int = 3) -> None:
    """Name the rows that are largest by `size`, moving a name that would cover another."""
    size = np.nan_to_num(size, nan=-np.inf)
    top = np.argpartition(size, -min(count, len(size)))[-count:]
    (left, right), (bottom, ceiling) = axes.get_xlim(), axes.get_ylim()
    placed: list[tuple[float, float]] = []
    for row in sorted(top[np.isfinite(x[top] + y[top])], key=lambda row: -y[row]):
        across, up = (x[row] - left) / (right - left), (y[row] - bottom) / (ceiling - bottom)
        for other_across, other_up in placed:
            up = min(up, other_up - 0.05) if abs(across - other_across) < 0.45 else up
        placed.append((across, up))
        name, side = str(index[row])[:18], "right" if across > 0.5 else "left"
        shift = -0.02 if side == "right" else 0.02
        axes.text(across + shift, up, name, transform=axes.transAxes, ha=side, va="center", size=7, in_layout=False)


def scatter_matrix(columns: Mapping[str, Array], groups: Array | None, names: Sequence[str], title: str) -> style.Plot:
    """Each pair once, below a diagonal of histograms."""
    count = len(columns)
    if not 2 <= count <= MOST_PAIRED:
        raise LinealError(
            f"A scatterplot matrix takes 2 to {MOST_PAIRED} numeric columns, not {count}. Name those to draw."
        )
    labels, values = list(columns), list(columns.values())
    cells = [_grid_cells(column) for column in values] if len(values[0]) > MOST_POINTS else None
    side = max(6.5 / count, 1.0) if count > 2 else 2.5
    with style.panels(0, columns=count) as (figure, _):
        # A fixed layout: solving one for so many panels would take seconds.
        figure.set_layout_engine("none")
        figure.set_size_inches(side * count + 0.8, side * count + 0.8)
        margin = 0.75 / (side * count + 0.8)
        grid = figure.add_gridspec(
            count, count, left=margin, bottom=margin, right=0.99, top=0.99, wspace=0.08, hspace=0.08
        )
        for i, j in np.transpose(np.tril_indices(count)).tolist():
            axes = figure.add_subplot(grid[i, j])
            if i == j:
                _diagonal(axes, values[i], groups, len(names))
            else:
                rows = slice(None) if cells is None else shown_rows(cells[j] * (_GRID + 1) + cells[i], MOST_POINTS // 4)
                points(axes, values[j][rows], values[i][rows], None if groups is None else groups[rows])
            axes.locator_params(nbins=3)
            low, high = np.nanmin(values[j]), np.nanmax(values[j])
            axes.set_xlim(low - ((high - low) / 20 or 1), high + ((high - low) / 20 or 1))
            axes.set_xlabel(style.wrapped(labels[j], 16) if i == count - 1 else "")
            axes.set_ylabel(style.wrapped(labels[i], 16) if j == 0 else "")
            if i < count - 1:
                axes.set_xticks([])
            if j or not i:
                axes.set_yticks([])
        style.group_legend(figure, names, title)
    return figure


def _diagonal(axes: Any, values: Array, groups: Array | None, count: int) -> None:
    limits = np.nanmin(values), np.nanmax(values)
    for group in range(max(count, 1)):
        heights, edges = np.histogram(values if groups is None else values[groups == group], 15, limits)
        axes.stairs(heights, edges, fill=True, color=style.colour(group), alpha=0.55)
