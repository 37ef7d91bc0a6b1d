"""A mixed model's own plots: its groups' effects, and each group's line over its data."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lineal.display.plots import groups, style
from lineal.errors import LinealError, require_choice
from lineal.models.core.categories import Categories
from lineal.models.core.model import Model
from lineal.models.core.random_effects import GroupEffects, RandomEffects
from lineal.models.marginal.grid import Grid
from lineal.numerics.arrays import Array
from lineal.prose import capitalised, say

_LINE_POINTS = 25


def grouping_position(groupings: Sequence[GroupEffects], by: str) -> int:
    names = [grouping.name for grouping in groupings]
    require_choice("by", by, names)
    return names.index(by)


def group_lines(
    fit: Model, random: RandomEffects, position: int, x: str | None, predict: Callable[[pd.DataFrame, bool], Array]
) -> style.Plot:
    """Draw each group's line along x, with the other predictors at the group's own means or commonest values.

    `predict` gives the means of new rows, with their group's effects or without.
    """
    grouping = random.groupings[position]
    grid = Grid(fit)
    variable = grid.variables[_chosen_x(grid, grouping, x)]
    residuals = random.residuals()
    codes = residuals.codes(position)
    model = residuals.problem.model
    names = dict.fromkeys(name for node in model.variables for name in node.names() if name in model.frame)
    data = pd.DataFrame({name: model.frame.series(name).array[model.positions] for name in names})
    data.attrs = dict(model.frame.attrs)
    averaged = [name for name, each in grid.variables.items() if each.levels is None and data[name].dtype.kind in "fiu"]

    order = np.argsort(grouping.modes[0], kind="stable")
    shown = order[np.unique(np.linspace(0, len(order) - 1, groups.MOST_GROUP_PANELS).round().astype(int))]
    lines = []
    for group in shown:
        rows = np.flatnonzero(codes == group)
        own = data.iloc[rows]
        positions = variable.values[rows] if variable.levels is None else variable.levels.codes[rows]
        across, firsts = np.unique(positions, return_index=True)
        settings: Any = own[variable.name].array[firsts]
        if variable.name in averaged:
            across = settings = np.linspace(across[0], across[-1], _LINE_POINTS)
        typical = own.iloc[[0] * len(across)].reset_index(drop=True)
        for name in grid.variables:
            value: Any = own[name].mean() if name in averaged else own[name].value_counts().idxmax()
            typical[name] = value
        typical[variable.name] = settings
        heights = predict(typical, True), predict(typical, False)
        lines.append(groups.GroupLine(grouping.levels[group], positions, residuals.response[rows], across, *heights))

    title = grouping.label
    if len(shown) < len(order):
        title = say("{}: {} of the {} groups, from the lowest effect to the highest", title, len(shown), len(order))
    categories = None if variable.levels is None else variable.in_words(np.arange(len(variable.levels.names)))
    predictor = fit.predictors[0]
    y_label = capitalised(predictor.mean_label) if predictor.scale.is_link else fit.problem.response_label
    if fit.capability(Categories):
        y_label = say("{} (mean rank of category)", fit.problem.response_label)
    return groups.group_lines(lines, variable.label, y_label, title, categories)


def _chosen_x(grid: Grid, grouping: GroupEffects, x: str | None) -> str:
    """By default, x is the first variable with a random slope, or else the first predictor."""
    if x is not None:
        require_choice("x", x, list(grid.variables))
        return x
    sloped = [name for node in grouping.slopes for name in node.names() if name in grid.variables]
    if not grid.variables:
        raise LinealError("The model has no predictor to draw lines along. Use plot('caterpillar').")
    return next(iter(sloped or grid.variables))
