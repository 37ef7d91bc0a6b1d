"""Predictions drawn over the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from lineal.display.plots import estimates, scatter, style
from lineal.errors import LinealError
from lineal.models.marginal.predicted_grid import PredictedGrid
from lineal.models.marginal.variable import Variable
from lineal.numerics.arrays import TINY, Array
from lineal.prose import capitalised, say

_SURFACE_POINTS = 40
_GOLDEN_RATIO = 0.618034  # Its multiples spread points evenly with no random numbers.
_JITTER = 0.4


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
    pictured = predictions.grid.fit.problem.pictured_rows
    if pictured is not None:
        panel = np.where(pictured, panel, -1)
    focal = predictions.grid.variables[focal_name]
    if not discrete:
        return _Points(focal.values, y, line, panel)
    place = _nearest(focal, focal_settings)
    jitter = (np.arange(len(y)) * _GOLDEN_RATIO % 1 - 0.5) * (_JITTER if n_lines == 1 else _JITTER / (n_lines + 2))
    return _Points(np.where(place < 0, np.nan, place + estimates.dodge(line, n_lines) + jitter), y, line, panel)


def _panel_title(variable: Variable, settings: Array, panel: int) -> str:
    return style.wrapped(say("{} = {}", variable.label, variable.in_words(settings, briefly=True)[panel]), 26)


def lines(predictions: PredictedGrid, *, points: bool, bands: bool = True) -> style.Plot:
    """The first variable runs across, the second gives the lines and the third the panels."""
    variables = [predictions.grid.variables[name] for name in predictions.values]
    settings = list(predictions.values.values())
    n_lines = len(settings[1]) if len(settings) > 1 else 1
    n_panels = len(settings[2]) if len(settings) > 2 else 1
    with style.panels(n_panels, size=(3.0, 3.0) if n_panels > 1 else (5.8, 3.5)) as (figure, panels):
        _draw_panels(panels, predictions, points=points, bands=bands)
        if n_panels > 1:
            for panel, axes in enumerate(panels):
                axes.set_title(_panel_title(variables[2], settings[2], panel))
        _share_response_axis(panels, predictions)
        if n_lines > 1:
            names = variables[1].in_words(settings[1], briefly=True)
            is_marked = (points and predictions.grid.observed.values is not None) or _is_discrete(predictions)
            style.group_legend(figure, names, variables[1].label, lines=True, points=is_marked)
    return figure


def captioned(figure: style.Plot, caption: str) -> style.Plot:
    """Put a line of small type under a figure, for what its reader could not guess."""
    first = figure.axes[0].xaxis.label
    font = first.get_fontproperties().copy()
    font.set_size(font.get_size_in_points() - 1.5)
    figure.supxlabel(style.wrapped(caption, 76), fontproperties=font)
    return figure


def one_panel_each(effects: Sequence[PredictedGrid]) -> style.Plot:
    """Draw the predictions along each of several variables, over the data."""
    height = 2.8 if len(effects) <= 3 else 2.4  # This leaves room for slanted names under one row of panels.
    with style.panels(len(effects), size=(4.6, 3.1) if len(effects) == 1 else (3.2, height)) as (figure, panels):
        for axes, predictions in zip(panels, effects, strict=True):
            _draw_panels([axes], predictions, points=True, bands=True)
        _share_response_axis(panels, effects[0])
        if (outcome := effects[0].grid.outcome) is not None:
            style.group_legend(figure, outcome.in_words(outcome.every_level), outcome.label, lines=True)
    return figure


def _is_discrete(predictions: PredictedGrid) -> bool:
    name, settings = next(iter(predictions.values.items()))
    return predictions.grid.variables[name].levels is not None or len(settings) == 1


def _draw_panels(panels: Sequence[Axes], predictions: PredictedGrid, *, points: bool, bands: bool) -> None:
    name, across = next(iter(predictions.values.items()))
    focal = predictions.grid.variables[name]
    shape = (len(panels), -1, len(across))
    estimate, low, high = (predictions.columns[key].reshape(shape) for key in ("estimate", "conf_low", "conf_high"))
    n_lines = estimate.shape[1]
    discrete = _is_discrete(predictions)
    data = _points(predictions, discrete=discrete, n_lines=n_lines) if points else None

    for panel, axes in enumerate(panels):
        if data is not None and (here := data.panel == panel).any():
            scatter.points(axes, data.x[here], data.y[here], data.line[here], faint=True)
        for line in range(n_lines):
            heights = estimate[panel, line], low[panel, line], high[panel, line]
            if discrete:
                estimates.by_category(axes, focal.in_words(across), *heights, line, n_lines, has_bars=bands)
            else:
                estimates.band(axes, across, *heights, line, has_band=bands)
        axes.set(xlabel=style.wrapped(focal.label, 50 if len(panels) == 1 else 26))


def _share_response_axis(panels: Sequence[Axes], predictions: PredictedGrid) -> None:
    """A response that the formula logs has a logarithmic axis, on which its largest values do not flatten the rest."""
    first = panels[0]
    for axes in panels[1:]:
        axes.sharey(first)
    scale = predictions.scale
    label = capitalised(predictions.label)
    if scale.link.name == "log" and not scale.is_link:
        first.set_yscale("function", functions=(partial(_logged, scale.added), partial(_unlogged, scale.added)))
        first.autoscale(axis="y")
        low, high = first.get_ylim()
        style.plain_log_ticks(first.yaxis, low + scale.added, high + scale.added)
        label += " (log scale)"
    else:
        first.autoscale(axis="y")
    for axes in panels:
        spec = axes.get_subplotspec()
        if spec is not None and spec.is_first_col():
            axes.set(ylabel=style.wrapped(label, 40 if len(panels) == 1 else 22))


def _logged(added: float, values: Array) -> Array:
    return np.asarray(np.log(np.maximum(values + added, TINY)))


def _unlogged(added: float, values: Array) -> Array:
    return np.asarray(np.exp(values) - added)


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
    pictured = predictions.grid.fit.problem.pictured_rows
    contours = MaxNLocator(12).tick_values(np.nanmin(heights), np.nanmax(heights))

    with style.panels(len(heights), size=(3.2, 3.2) if len(heights) > 1 else (5.4, 4)) as (figure, panels):
        for panel, (axes, height) in enumerate(zip(panels, heights, strict=True)):
            filled = axes.contourf(*fine.values(), height, contours, cmap="viridis", alpha=0.85)
            rows: Array | slice = slice(None)
            for third in paneled:
                settings = predictions.values[third.name]
                rows = _nearest(third, settings) == panel
                axes.set_title(_panel_title(third, settings, panel))
            if pictured is not None:
                rows = pictured if isinstance(rows, slice) else rows & pictured
            if points:
                scatter.points(axes, across.values[rows], up.values[rows], colour="black")
            axes.set(xlabel=style.wrapped(across.label), ylabel=style.wrapped(up.label))
        figure.colorbar(filled, ax=panels, label=style.wrapped("Predicted " + predictions.label, 45))
    return figure
