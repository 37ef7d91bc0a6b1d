"""This module draws a scatterplot matrix."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.gridspec import GridSpec

from lineal.display import apa
from lineal.display.page import FIGURE_INCHES
from lineal.display.plots import style
from lineal.display.plots.bins import bin_edges
from lineal.display.plots.scatter import MOST_POINTS, points, thinned_rows
from lineal.errors import LinealError
from lineal.numerics.arrays import Array, present
from lineal.numerics.curves.smoothing import lowess
from lineal.prose import paper_string

MOST_PAIRED = 10
_LEGEND_INCHES = 1.1
_MARGIN_INCHES = 0.75


def scatter_matrix(
    columns: Mapping[str, Array], correlations: Array, groups: Array | None, names: Sequence[str], title: str
) -> style.Plot:
    """Draw each pair with a smoother below a diagonal of histograms, and write its correlation above.

    `names` and `title` label the groups.
    """
    count = len(columns)
    labels = list(columns)
    values = list(columns.values())
    with style.panels(0, columns=count) as (figure, _):
        grid = _square_grid(figure, count, has_legend=len(names) > 1)
        for i in range(count):
            for j in range(i + 1):
                axes = figure.add_subplot(grid[i, j])
                if i == j:
                    _diagonal_histogram(axes, values[i], groups, len(names))
                else:
                    _smoothed_points(axes, values[j], values[i], groups)
                    _write_correlation(figure, grid, j, i, correlations[i, j])
                axes.locator_params(nbins=3)
                axes.tick_params(labelsize=8 if count < 7 else 6)
                axes.set_xlim(_padded_range(values[j]))
                _label_outer_edges(axes, labels, i, j)
        style.group_legend(figure, names, title)
    return figure


def require_pairs(count: int) -> None:
    if not 2 <= count <= MOST_PAIRED:
        raise LinealError(
            f"A scatterplot matrix takes 2 to {MOST_PAIRED} numeric columns, not {count}. Name those to draw."
        )


def _square_grid(figure: style.Plot, count: int, *, has_legend: bool) -> GridSpec:
    """Size the figure for count × count panels in a fixed layout, since solving for one would take seconds."""
    legend = _LEGEND_INCHES if has_legend else 0
    side = min(2.2 * count + _MARGIN_INCHES, FIGURE_INCHES[0] - legend)
    figure.set_layout_engine("none")
    figure.set_size_inches(side + legend, side)
    left = _MARGIN_INCHES / (side + legend)
    right = 0.99 * side / (side + legend)
    bottom = _MARGIN_INCHES / side
    return figure.add_gridspec(count, count, left=left, bottom=bottom, right=right, top=0.99, wspace=0.08, hspace=0.08)


def _smoothed_points(axes: Axes, x: Array, y: Array, groups: Array | None) -> None:
    rows = thinned_rows(x, y, MOST_POINTS // 4) if len(x) > MOST_POINTS else slice(None)
    points(axes, x[rows], y[rows], None if groups is None else groups[rows])
    axes.set_ylim(_padded_range(y))
    axes.plot(*lowess(x, y), color="black", lw=1)


def _write_correlation(figure: style.Plot, grid: GridSpec, row: int, column: int, correlation: float) -> None:
    """The stronger a correlation is, the larger it is written."""
    box = grid[row, column].get_position(figure)
    size = (9 + 5 * np.nan_to_num(abs(correlation))) * min(1, 6.5 / grid.ncols)
    text = paper_string(apa.bounded(correlation))
    figure.text((box.x0 + box.x1) / 2, (box.y0 + box.y1) / 2, text, ha="center", va="center", size=size)


def _padded_range(values: Array) -> tuple[float, float]:
    low = np.nanmin(values)
    high = np.nanmax(values)
    padding = (high - low) / 20 or 1
    return low - padding, high + padding


def _label_outer_edges(axes: Axes, labels: Sequence[str], row: int, column: int) -> None:
    """Give a panel labels and ticks only along the bottom and the left of the matrix."""
    is_bottom = row == len(labels) - 1
    is_left = column == 0
    size, width = (9, 70 // len(labels)) if len(labels) < 7 else (7, 95 // len(labels))
    axes.set_xlabel(style.wrapped(labels[column], width) if is_bottom else "", size=size)
    axes.set_ylabel(style.wrapped(labels[row], width, lines=2) if is_left else "", size=size)
    if not is_bottom:
        axes.set_xticks([])
    if not is_left or row == 0:  # The first panel is a histogram, whose heights are not on the variable's scale.
        axes.set_yticks([])


def _diagonal_histogram(axes: Axes, values: Array, groups: Array | None, n_groups: int) -> None:
    edges = bin_edges([present(values)])
    for group in range(max(n_groups, 1)):
        sample = values if groups is None else values[groups == group]
        heights, _ = np.histogram(sample, len(edges) - 1, (edges[0], edges[-1]))
        axes.stairs(heights, edges, fill=True, color=style.colour(group), alpha=0.3)
        axes.stairs(heights, edges, color=style.colour(group), ls=style.dashes(group), lw=0.8)
