"""Predictions drawn over the data."""

from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from lineal.display.plots import estimates, scatter, style
from lineal.errors import LinealError
from lineal.models.marginal.predicted_grid import PredictedGrid
from lineal.models.marginal.variable import Variable
from lineal.numerics.arrays import Array

_SURFACE_POINTS = 40
_GOLDEN_RATIO = 0.618034  # Its multiples spread points evenly with no random numbers.
_JITTER = 0.12


def _nearest(variable: Variable, settings: Array) -> Array:
    """Return the position of the setting with which each row of the data is drawn, or −1 if there is none."""
    if variable.categories is not None:
        position = np.full(len(variable.categories.names) + 1, -1)
        position[settings.astype(int)] = np.arange(len(settings))
        return position.take(variable.categories.codes)
    order = settings.argsort()
    midpoints = (settings[order][1:] + settings[order][:-1]) / 2
    return np.asarray(order[midpoints.searchsorted(variable.values)])


def _observed(predictions: PredictedGrid) -> Array | None:
    """Return the response on the predictions' scale, if it has values there."""
    grid = predictions.grid
    response = grid.observed.values
    if response is None:
        return None
    if not grid.scale.is_link:
        return predictions.scale.inverse(response)
    if predictions.scale == grid.scale and grid.problem.offset is None:
        return response if grid.scale.then is None else grid.scale.then.inverse(response)
    return None


@dataclass(frozen=True)
class _Points:
    """The data's rows: where each is drawn, and with which line and panel."""

    x: Array
    y: Array
    line: Array
    panel: Array


def _points(predictions: PredictedGrid, *, discrete: bool, n_lines: int) -> _Points | None:
    y = _observed(predictions)
    if y is None:
        return None
    (focal_name, focal_settings), *others = predictions.values.items()
    memberships = [_nearest(predictions.grid.variables[name], settings) for name, settings in others]
    while len(memberships) < 2:
        memberships.append(np.zeros(len(y), int))
    line, panel = memberships
    focal = predictions.grid.variables[focal_name]
    if not discrete:
        return _Points(focal.values, y, line, panel)
    place = _nearest(focal, focal_settings)
    jitter = (np.arange(len(y)) * _GOLDEN_RATIO % 1 - 0.5) * _JITTER
    return _Points(np.where(place < 0, np.nan, place + estimates.dodge(line, n_lines) + jitter), y, line, panel)


def _panel_title(variable: Variable, settings: Array, panel: int) -> str:
    return style.wrapped(f"{variable.label} = {variable.written(settings)[panel]}")


def lines(predictions: PredictedGrid, points: bool) -> style.Plot:
    """The first variable runs across, the second gives the lines and the third the panels."""
    variables = [predictions.grid.variables[name] for name in predictions.values]
    settings = list(predictions.values.values())
    focal = variables[0]
    n_across = len(settings[0])
    n_lines = len(settings[1]) if len(settings) > 1 else 1
    n_panels = len(settings[2]) if len(settings) > 2 else 1
    shape = (n_panels, n_lines, n_across)
    estimate, low, high = (predictions.columns[key].reshape(shape) for key in ("estimate", "conf_low", "conf_high"))
    discrete = focal.levels is not None or n_across == 1
    data = _points(predictions, discrete=discrete, n_lines=n_lines) if points else None

    with style.panels(n_panels, size=(3.0, 3.2) if n_panels > 1 else (5.8, 3.7)) as (figure, panels):
        for panel, axes in enumerate(panels):
            if data is not None and (here := data.panel == panel).any():
                scatter.points(axes, data.x[here], data.y[here], data.line[here], faint=True)
            for line in range(n_lines):
                heights = estimate[panel, line], low[panel, line], high[panel, line]
                if discrete:
                    estimates.by_category(axes, focal.written(settings[0]), *heights, line, n_lines)
                else:
                    estimates.band(axes, settings[0], *heights, line)
            axes.set(xlabel=style.wrapped(focal.label, 50))
            if n_panels > 1:
                axes.set_title(_panel_title(variables[2], settings[2], panel))
            if panel:
                axes.sharey(panels[0])
        panels[0].set(ylabel=style.wrapped(predictions.label, 40))
        panels[0].autoscale(axis="y")
        if n_lines > 1:
            style.group_legend(figure, variables[1].written(settings[1]), variables[1].label, lines=True)
    return figure


def surface(predictions: PredictedGrid, points: bool) -> style.Plot:
    """The first two variables span the surface, and a third gives the panels."""
    variables = [predictions.grid.variables[name] for name in predictions.values]
    if len(variables) < 2 or variables[0].is_categorical or variables[1].is_categorical:
        raise LinealError("A surface needs two numeric variables: effects(fit, 'x', by='z').")
    across, up, *paneled = variables
    fine = {variable.name: np.linspace(*variable.range, _SURFACE_POINTS) for variable in (across, up)}
    dense = PredictedGrid.at_values(
        predictions.grid, {**predictions.values, **fine}, predictions.scale, predictions.level
    )
    heights = dense.columns["estimate"].reshape(-1, _SURFACE_POINTS, _SURFACE_POINTS)
    contours = MaxNLocator(12).tick_values(np.nanmin(heights), np.nanmax(heights))

    with style.panels(len(heights), size=(3.2, 3.2) if len(heights) > 1 else (5.4, 4)) as (figure, panels):
        for panel, (axes, height) in enumerate(zip(panels, heights, strict=True)):
            filled = axes.contourf(*fine.values(), height, contours, cmap="viridis", alpha=0.85)
            rows: Array | slice = slice(None)
            for third in paneled:
                settings = predictions.values[third.name]
                rows = _nearest(third, settings) == panel
                axes.set_title(_panel_title(third, settings, panel))
            if points:
                scatter.points(axes, across.values[rows], up.values[rows], colour="black")
            axes.set(xlabel=style.wrapped(across.label), ylabel=style.wrapped(up.label))
        figure.colorbar(filled, ax=panels, label=style.wrapped(f"Predicted {predictions.label}", 45))
    return figure
