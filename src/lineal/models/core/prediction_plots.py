"""Predictions drawn over the data."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.ticker import MaxNLocator

from lineal.display.plots import estimates, scatter, style
from lineal.errors import LinealError
from lineal.models.core.grid import Variable
from lineal.numerics.arrays import Array

if TYPE_CHECKING:
    from lineal.models.core.predictions import Predictions

_SURFACE_POINTS = 40


def _nearest(variable: Variable, settings: Array) -> Array:
    """For each row of the data, the setting that it is drawn with, or −1."""
    if variable.levels is not None and variable.is_categorical:
        position = np.full(len(variable.levels.names) + 1, -1)
        position[settings.astype(int)] = np.arange(len(settings))
        return position.take(variable.levels.codes)
    order = settings.argsort()
    return np.asarray(order[((settings[order][1:] + settings[order][:-1]) / 2).searchsorted(variable.values)])


def _observed(predictions: "Predictions") -> Array | None:
    """The response on the predictions' scale, where it has one."""
    fit = predictions.grid.shown
    if fit.is_generalised:
        return fit.response if predictions.scale == fit.scale and fit.problem.offset is None else None
    return predictions.scale.inverse(fit.response)


def lines(predictions: "Predictions", points: bool) -> style.Plot:
    """The first variable runs across, the second gives the lines and the third the panels."""
    variables = [predictions.grid.variables[name] for name in predictions.values]
    settings, focal = list(predictions.values.values()), variables[0]
    count, groups, facets = [*map(len, settings), 1, 1][:3]
    shaped = [predictions.columns[key].reshape(facets, groups, count) for key in ("estimate", "conf_low", "conf_high")]
    discrete, y = focal.levels is not None or count == 1, _observed(predictions) if points else None
    with style.panels(facets, size=(3.0, 3.2) if facets > 1 else (5.8, 3.7)) as (figure, panels):
        if y is not None:
            member = [_nearest(v, values) for v, values in zip(variables[1:], settings[1:], strict=True)]
            group, facet = [*member, *[np.zeros(len(y), int)] * 2][:2]
            x = _nearest(focal, settings[0]) if discrete else focal.values
            if discrete:
                x = np.where(
                    x < 0, np.nan, x + estimates.dodge(group, groups) + (np.arange(len(y)) * 0.618034 % 1 - 0.5) * 0.12
                )
        for f, axes in enumerate(panels):
            if y is not None and (facet == f).any():
                scatter.points(axes, x[facet == f], y[facet == f], group[facet == f], faint=True)
            for g in range(groups):
                estimate, low, high = (values[f, g] for values in shaped)
                if discrete:
                    estimates.by_category(axes, focal.written(settings[0]), estimate, low, high, g, groups)
                else:
                    estimates.band(axes, settings[0], estimate, low, high, g)
            axes.set(xlabel=style.wrapped(focal.label, 50), ylabel="" if f else style.wrapped(predictions.label, 40))
            if facets > 1:
                axes.set_title(style.wrapped(f"{variables[2].label} = {variables[2].written(settings[2])[f]}"))
            if f:
                axes.sharey(panels[0])
        panels[0].autoscale(axis="y")
        if groups > 1:
            style.group_legend(figure, variables[1].written(settings[1]), variables[1].label, lines=True)
    return figure


def surface(predictions: "Predictions", points: bool) -> style.Plot:
    variables = [predictions.grid.variables[name] for name in predictions.values]
    if len(variables) < 2 or variables[0].is_categorical or variables[1].is_categorical:
        raise LinealError("A surface needs two numeric variables: effects(fit, 'x', by='z').")
    fine = {v.name: np.linspace(*v.range, _SURFACE_POINTS) for v in variables[:2]}
    dense = predictions.over(
        predictions.fit, predictions.grid, {**predictions.values, **fine}, predictions.scale, predictions.level
    )
    heights = dense.columns["estimate"].reshape(-1, _SURFACE_POINTS, _SURFACE_POINTS)
    steps = MaxNLocator(12).tick_values(np.nanmin(heights), np.nanmax(heights))
    third = list(predictions.values.values())[-1]
    with style.panels(len(heights), size=(3.2, 3.2) if len(heights) > 1 else (5.4, 4)) as (figure, panels):
        for f, (axes, height) in enumerate(zip(panels, heights, strict=True)):
            filled = axes.contourf(*fine.values(), height, steps, cmap="viridis", alpha=0.85)
            if points:
                rows = _nearest(variables[2], third) == f if len(variables) > 2 else slice(None)
                scatter.points(axes, variables[0].values[rows], variables[1].values[rows], colour="black")
            axes.set(xlabel=style.wrapped(variables[0].label), ylabel=style.wrapped(variables[1].label))
            if len(variables) > 2:
                axes.set_title(style.wrapped(f"{variables[2].label} = {variables[2].written(third)[f]}"))
        figure.colorbar(filled, ax=panels, label=style.wrapped(f"Predicted {predictions.label}", 45))
    return figure
