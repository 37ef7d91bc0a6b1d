"""This module draws what differs between the groups of a mixed model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from lineal.display.plots import scatter, style
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import NORMAL_95

MOST_GROUP_PANELS = 24
_MOST_NAMED = 36
_MOST_INTERVALS = 300


@dataclass(frozen=True, eq=False)
class Caterpillar:
    """One random effect in each group. The groups are in the order in which they are drawn, from the bottom."""

    grouping: str
    effect: str
    levels: Sequence[str]
    modes: Array
    errors: Array


def caterpillars(effects: Sequence[Caterpillar]) -> style.Plot:
    """Draw a panel for each effect, with each group's 95% interval. Of very many groups, an even sample is drawn."""
    n_named = max((len(each.levels) for each in effects if len(each.levels) <= _MOST_NAMED), default=0)
    size = (4.6 if len(effects) == 1 else 3.2, max(2.6, 0.8 + 0.125 * n_named))
    with style.panels(len(effects), columns=len(effects) if len(effects) <= 3 else None, size=size) as (figure, panels):
        for axes, effect in zip(panels, effects, strict=True):
            _draw_caterpillar(axes, effect)
    return figure


def _draw_caterpillar(axes: Axes, effect: Caterpillar) -> None:
    count = len(effect.levels)
    ranks = np.unique(np.linspace(0, count - 1, _MOST_INTERVALS).round().astype(int))
    modes = effect.modes[ranks]
    margins = NORMAL_95 * effect.errors[ranks]
    is_named = count <= _MOST_NAMED
    axes.hlines(ranks + 1, modes - margins, modes + margins, color=style.BLUE, lw=1 if is_named else 0.4)
    axes.plot(modes, ranks + 1, "o", color=style.BLUE if is_named else "black", ms=3.5 if is_named else 1.2)
    axes.axvline(0, color=style.GREY, lw=0.8, ls="--")
    axes.set(
        xlabel=style.wrapped(effect.effect, 26), ylabel=style.wrapped(effect.grouping + ("" if is_named else " (rank)"))
    )
    if is_named:
        axes.set_yticks(ranks + 1, [style.wrapped(level, 14, lines=1) for level in effect.levels], size=7.5)


@dataclass(frozen=True, eq=False)
class GroupLine:
    """One group's data, its own fitted line, and that of an average group with the same predictors."""

    name: str
    x: Array
    y: Array
    across: Array
    own: Array
    average: Array


def group_lines(
    groups: Sequence[GroupLine], x_label: str, y_label: str, title: str, categories: Sequence[str] | None
) -> style.Plot:
    """Draw a panel for each group. If x has `categories`, its values are their positions."""
    columns = min(math.ceil(math.sqrt(1.5 * len(groups))), 6 if categories is None else 4)
    most_rows = max(len(group.x) for group in groups)
    marker = "" if categories is None else "_"
    with style.panels(len(groups), columns=columns, size=(1.9, 1.5 if len(groups) > 6 else 2.3)) as (figure, panels):
        for position, (axes, group) in enumerate(zip(panels, groups, strict=True)):
            if position:
                axes.sharex(panels[0])
                axes.sharey(panels[0])
            scatter.points(axes, group.x, group.y, sized_for=max(most_rows, 100))
            axes.plot(group.across, group.average, color=style.GREY, ls="--", lw=1, marker=marker)
            axes.plot(group.across, group.own, color=style.RED, lw=1.3, marker=marker)
            axes.set_title(style.wrapped(group.name, 72 // columns, lines=1), size=8)
            if categories is not None:
                style.category_ticks(axes, categories)
            is_lowest = position + columns >= len(groups)
            axes.tick_params(labelsize=7.5, labelleft=position % columns == 0, labelbottom=is_lowest)
        figure.supxlabel(style.wrapped(x_label, 70), size=9)
        figure.supylabel(style.wrapped(y_label, 50), size=9)
        keys = [Line2D([], [], color=style.RED), Line2D([], [], color=style.GREY, ls="--", lw=1)]
        names = ["The group's fit", "An average group"]
        figure.legend(keys, names, title=style.wrapped(title, 70), loc="outside upper center", ncols=2)
    return figure
