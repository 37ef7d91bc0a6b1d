"""Plots of the data's own columns. In each, `by` is the label of the grouping variables, and is empty without any."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lineal.analysis.describe.groups import Cells
from lineal.analysis.describe.selection import is_quantitative
from lineal.data.columns import Numeric, as_factor
from lineal.data.frame import Frame
from lineal.errors import LinealError
from lineal.numerics.arrays import Array, present

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def distribution_plots(frame: Frame, names: list[str], kind: str, cells: Cells, by: str, bins: int | None) -> "Figure":
    """Draw a panel for each column, with its distribution in each group."""
    from lineal.display.plots import distributions, style

    if kind not in ("bar", "histogram"):
        for name in names:
            if not is_quantitative(frame.column(name)):
                raise LinealError(f"A {kind} plot needs numbers, and '{name}' has none. Draw it with kind='bar'.")

    with style.panels(len(names)) as (figure, panels):
        for axes, name in zip(panels, names, strict=True):
            column = frame.column(name)
            label = frame.label(name)
            if kind == "bar" or not is_quantitative(column):
                factor = as_factor(column)
                distributions.bars(axes, cells.tally(factor), factor.levels, label)
            else:
                by_cell = cells.split(finite_values(frame, name))
                groups = {group: present(values) for group, values in zip(cells.names, by_cell, strict=True)}
                distributions.drawing(kind, bins)(axes, groups, label, by)
        distributions.legend_for(figure, kind, cells.names, by)
    return figure


def pairs_plot(
    frame: Frame, values: Mapping[str, Array], cells: Cells, by: str, correlations: Array | None = None
) -> "Figure":
    """Draw a scatterplot of each pair of columns, coloured by group. The `values` go by the columns' names.

    Unless other `correlations` are given, it shows Pearson's, over all the groups.
    """
    from lineal.display.plots import pairs

    pairs.require_pairs(len(values))
    if correlations is None:
        correlations = pd.DataFrame(values).corr().to_numpy()

    labels = [frame.label(name) for name in values]
    if len(set(labels)) < len(labels):
        labels = list(values)
    labelled = dict(zip(labels, values.values(), strict=True))
    group_codes = cells.codes if by else None
    return pairs.scatter_matrix(labelled, correlations, group_codes, cells.names, by)


def finite_values(frame: Frame, name: str) -> Array:
    """Return a numeric column as floats. Infinite values cannot be drawn, so they become missing."""
    column = frame.column(name)
    if not isinstance(column, Numeric):
        raise LinealError(f"'{name}' is not numeric. Use it as by=, or draw it with kind='bar'.")
    return np.where(np.isinf(column.values), np.nan, column.floats)
