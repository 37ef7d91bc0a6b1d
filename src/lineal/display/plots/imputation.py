"""This module draws the checks of an imputation, and the patterns of missing values."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.legend_handler import HandlerTuple
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from lineal.display.plots import style
from lineal.errors import LinealError
from lineal.numerics.arrays import Array
from lineal.numerics.curves.smoothing import kernel_density

_MOST_CHAINS = 20
_MOST_TRACED = 8
_MOST_PATTERNS = 20
_MOST_VARIABLES = 40
_FEWEST_FOR_A_CURVE = 20
_PALE = "#E8E8E8"


class Comparison(NamedTuple):
    """A variable's observed values, and its imputed values with a row for each imputation. Categories are codes."""

    label: str
    observed: Array
    imputed: Array
    levels: Sequence[str] = ()


def observed_and_imputed(variables: Sequence[Comparison]) -> style.Plot:
    """Draw the distribution of each variable's observed values against that of its imputed values."""
    with style.panels(len(variables)) as (figure, panels):
        for axes, variable in zip(panels, variables, strict=True):
            if variable.levels:
                _shares(axes, variable)
            else:
                _densities(axes, variable)
            axes.set_xlabel(style.wrapped(variable.label, 28))
        handles = [Line2D([], [], color=style.colour(group), ls=style.dashes(group)) for group in (0, 1)]
        keys: list[Any] = list(handles)
        if any(variable.levels for variable in variables):
            patches = [Patch(fc=style.colour(group), ec="white", hatch=style.hatch(group)) for group in (0, 1)]
            has_curves = not all(variable.levels for variable in variables)
            keys = list(zip(patches, handles, strict=True)) if has_curves else list(patches)
        side_by_side = {tuple: HandlerTuple(ndivide=None)}
        figure.legend(
            keys, ["Observed", "Imputed"], loc="outside lower center", ncols=2, handler_map=side_by_side, handlelength=4
        )
    return figure


def _shares(axes: Axes, variable: Comparison) -> None:
    count = len(variable.levels)
    for group, codes in enumerate((variable.observed, variable.imputed.ravel())):
        heights = 100 * np.bincount(codes, minlength=count) / len(codes)
        centres = np.arange(count) - 0.2 + 0.4 * group
        axes.bar(centres, heights, 0.37, color=style.colour(group), hatch=style.hatch(group), ec="white", lw=0)
    style.category_ticks(axes, variable.levels)
    axes.set_ylabel("Percent")


def _densities(axes: Axes, variable: Comparison) -> None:
    """Each imputation has a faint curve of its own, if it has enough values."""
    if variable.imputed.shape[1] >= _FEWEST_FOR_A_CURVE:
        for values in variable.imputed[:_MOST_CHAINS]:
            axes.plot(*kernel_density(values), color=style.RED, lw=0.4, alpha=0.3)
    for group, values in enumerate((variable.observed, variable.imputed.ravel())):
        if len(values) > 1:
            axes.plot(*kernel_density(values), color=style.colour(group), ls=style.dashes(group))
    axes.set(ylabel="Density", ylim=(0, None))


def traces(variables: Sequence[tuple[str, Array]]) -> style.Plot:
    """Draw the mean and the SD of each variable's imputed values by iteration, with a line for each chain."""
    if len(variables) > _MOST_TRACED:
        raise LinealError(f"The traces of {_MOST_TRACED} variables are the most that can be read. Name fewer.")
    with style.panels(2 * len(variables), columns=2, size=(3.2, 1.9)) as (figure, panels):
        for place, axes in enumerate(panels):
            label, trace = variables[place // 2]
            values = trace[:, :, place % 2]
            iterations = np.arange(1, values.shape[1] + 1)
            axes.plot(iterations, values[:_MOST_CHAINS].T, color=style.BLUE, lw=0.6, alpha=0.45)
            axes.plot(iterations, values.mean(axis=0), color="black", marker="o" if len(iterations) == 1 else "")
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
            axes.set_ylabel("SD" if place % 2 else "M", style="italic")
            axes.set_title("" if place % 2 else style.wrapped(label, 44, lines=1))
        for axes in panels[-2:]:
            axes.set_xlabel("Iteration")
        keys = [Line2D([], [], color=style.BLUE, lw=0.6), Line2D([], [], color="black")]
        figure.legend(keys, ["One imputation", "Mean of all"], loc="outside lower center", ncols=2)
    return figure


def pattern_grid(is_missing: Array, counts: Array, names: Sequence[str]) -> style.Plot:
    """Draw the commonest patterns as rows of a grid. Of many variables, those with the most gaps are drawn."""
    places = np.sort(np.argsort(-np.dot(counts, is_missing), kind="stable")[:_MOST_VARIABLES])
    shown = is_missing[:_MOST_PATTERNS, places]
    size = max(3.2, 1.6 + 0.4 * len(places)), 1.7 + 0.2 * len(shown)
    with style.panels(size=size) as (figure, (axes,)):
        axes.pcolormesh(shown, cmap=ListedColormap([_PALE, style.BLUE]), vmin=0, vmax=1, ec="white", lw=1)
        labels = [style.wrapped(names[place], 24, lines=1) for place in places]
        type_size = min(9, 280 / len(places))
        axes.set_xticks(np.arange(len(places)) + 0.5, labels, rotation=45, ha="right", rotation_mode="anchor")
        axes.tick_params(axis="x", labelsize=type_size)
        axes.set_yticks(np.arange(len(shown)) + 0.5, [f"{count:,}" for count in counts[:_MOST_PATTERNS].tolist()])
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        axes.set_ylabel("Rows" if len(shown) == len(counts) else f"Rows ({len(shown)} of {len(counts):,} patterns)")
        if len(places) < len(names):
            axes.set_xlabel(f"{len(places)} of {len(names):,} incomplete variables")
        keys = [Patch(fc=_PALE), Patch(fc=style.BLUE)]
        figure.legend(keys, ["Observed", "Missing"], loc="outside lower center", ncols=2)
    return figure
