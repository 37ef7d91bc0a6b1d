"""Plots of the population that a survey sample stands for."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from lineal.analysis.describe.column_plots import finite_values
from lineal.analysis.describe.groups import Cells
from lineal.analysis.describe.selection import is_quantitative
from lineal.analysis.survey.means import WeightedValues
from lineal.data.columns import as_factor
from lineal.data.frame import Frame
from lineal.data.sampling import Sampling
from lineal.errors import LinealError
from lineal.numerics.arrays import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PERCENT = "Weighted %"


def require_weighted_kind(kind: str, kinds: Sequence[str]) -> None:
    if kind not in kinds:
        raise LinealError(f"A {kind} plot would ignore the survey's weights. Use {' or '.join(map(repr, kinds))}.")


def draw_groups(
    axes: "Axes", kind: str, groups: Mapping[str, WeightedValues], label: str, by: str, bins: int | None
) -> None:
    """Draw each group's "histogram" of percentages, or its "means" with design-based intervals."""
    from lineal.display.plots import distributions, estimates, style

    if kind == "histogram":
        values = {name: group.values for name, group in groups.items()}
        percents = [100 * group.influence(np.ones(1)) for group in groups.values()]
        distributions.drawing(kind, bins)(axes, values, label, by, weights=percents)
        axes.set(ylabel=_PERCENT)
        return
    means = np.array([group.mean for group in groups.values()])
    margins = np.array([group.margin for group in groups.values()])
    estimates.by_category(axes, list(groups), means, means - margins, means + margins, 0, 1, has_bars=True)
    axes.set(xlabel=style.wrapped(by), ylabel=style.wrapped(label))
    axes.set_title("Weighted means with 95% CI", size=8, color=style.GREY)


def draw_percentages(axes: "Axes", percents: Array, levels: Sequence[str], label: str) -> None:
    """Draw bars of weighted percentages, which have a row for each group and a column for each level."""
    from lineal.display.plots import distributions

    distributions.bars(axes, percents, levels, label)
    axes.set(ylabel=_PERCENT)


def weighted_plots(
    frame: Frame, sampling: Sampling, names: list[str], kind: str, cells: Cells, by: str, bins: int | None
) -> "Figure":
    """Draw a panel for each column, with its distribution in each group of the population."""
    from lineal.display.plots import distributions, style

    require_weighted_kind(kind, ("histogram", "means", "bar"))
    with style.panels(len(names), columns=2 if by and len(names) == 3 else None) as (figure, panels):
        for axes, name in zip(panels, names, strict=True):
            column = frame.column(name)
            if kind == "means" or (kind == "histogram" and is_quantitative(column)):
                values = finite_values(frame, name)
                by_cell = [WeightedValues.of_rows(values, sampling, rows) for rows in cells.rows]
                draw_groups(axes, kind, dict(zip(cells.names, by_cell, strict=True)), frame.label(name), by, bins)
                continue
            factor = as_factor(column)
            totals = cells.tally(factor, sampling.weights)
            sizes = totals.sum(axis=1, keepdims=True)
            draw_percentages(axes, 100 * totals / np.where(sizes > 0, sizes, 1), factor.levels, frame.label(name))
        distributions.legend_for(figure, kind, cells.names, by)
    return figure
