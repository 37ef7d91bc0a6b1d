"""The distribution of one variable, in one group or several."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from scipy import special

from lineal.display.plots import style
from lineal.display.plots.scatter import MOST_POINTS, points
from lineal.numerics.arrays import Array
from lineal.numerics.curves.smoothing import kernel_density

Groups = Mapping[str, Array]  # each group's values, with none missing
MOST_BARS = 30


def histogram(axes: Any, groups: Groups, label: str, by: str = "") -> None:
    filled = [values for values in groups.values() if len(values)]
    low, high = min(values.min() for values in filled), max(values.max() for values in filled)
    if high - low < 25 and all((values[:1000] % 1 == 0).all() for values in filled):
        edges = np.arange(low - 0.5, high + 1)
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    else:
        bins = min(60, math.ceil(2.5 * max(map(len, filled)) ** (1 / 3)))
        edges = np.asarray(MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))
    for g, values in enumerate(groups.values()):
        heights = np.histogram(values, len(edges) - 1, (edges[0], edges[-1]))[0]
        axes.stairs(heights, edges, fill=True, color=style.colour(g), alpha=0.35)
        axes.stairs(heights, edges, color=style.colour(g), ls=style.dashes(g))
    axes.set(xlabel=style.wrapped(label), ylabel="Count")


def density(axes: Any, groups: Groups, label: str, by: str = "") -> None:
    for g, values in enumerate(groups.values()):
        if len(values) > 1:
            x, height = kernel_density(values)
            axes.plot(x, height, color=style.colour(g), ls=style.dashes(g))
            axes.fill_between(x, height, color=style.colour(g), alpha=0.15, lw=0)
    axes.set(xlabel=style.wrapped(label), ylabel="Density", ylim=(0, None))


def _spread_evenly(ordered: Array, most: int) -> Array:
    return ordered if len(ordered) <= most else ordered[np.linspace(0, len(ordered) - 1, most).astype(int)]


def box(axes: Any, groups: Groups, label: str, by: str = "") -> None:
    """Tukey's hinges and whiskers."""
    for g, values in enumerate(groups.values()):
        if not len(values):
            continue
        ordered, half = np.sort(values), (len(values) + 1) // 2
        low, middle, high = (np.median(part) for part in (ordered[:half], ordered, ordered[-half:]))
        start = ordered.searchsorted(low - 1.5 * (high - low))
        stop = ordered.searchsorted(high + 1.5 * (high - low), "right")
        axes.vlines([g, g], [ordered[start], high], [low, ordered[stop - 1]], color=style.GREY, lw=1)
        axes.bar(g, high - low, 0.55, low, color=style.colour(g), alpha=0.4, ec="black", lw=0.7)
        axes.hlines(middle, g - 0.275, g + 0.275, color="black")
        beyond = np.concatenate([_spread_evenly(ordered[:start], 200), _spread_evenly(ordered[stop:], 200)])
        points(axes, np.full(len(beyond), g), beyond, colour=style.colour(g))
    axes.use_sticky_edges = False
    _by_group(axes, groups, label, by)


def dots(axes: Any, groups: Groups, label: str, by: str = "") -> None:
    """Every value, spread sideways, with a line at the mean."""
    for g, values in enumerate(groups.values()):
        if len(values):
            shown = _spread_evenly(np.sort(values), MOST_POINTS // len(groups))
            sideways = (np.arange(len(shown)) * 0.618034 + 0.5) % 1 - 0.5  # Neighbours land far apart.
            points(axes, g + 0.45 * sideways, shown, colour=style.colour(g))
            axes.hlines(values.mean(), g - 0.32, g + 0.32, color="black")
    _by_group(axes, groups, label, by)


def _by_group(axes: Any, groups: Groups, label: str, by: str) -> None:
    style.category_ticks(axes, list(groups))
    axes.set(xlabel=style.wrapped(by), ylabel=style.wrapped(label))


def normal_quantiles(n: int) -> Array:
    offset = 3 / 8 if n <= 10 else 1 / 2
    quantiles: Array = special.ndtri((np.arange(1, n + 1) - offset) / (n + 1 - 2 * offset))
    return quantiles


def qq(axes: Any, groups: Groups, label: str, by: str = "") -> None:
    """Against the normal distribution, with the line through the quartiles."""
    for g, values in enumerate(groups.values()):
        if len(values):
            ordered = np.sort(values)
            points(axes, normal_quantiles(len(values)), ordered, np.full(len(values), g))
            low, high = np.quantile(ordered, [0.25, 0.75])
            line = {"color": style.colour(g) if len(groups) > 1 else style.GREY, "lw": 0.9, "ls": "--"}
            axes.axline((special.ndtri(0.25), low), (special.ndtri(0.75), high), **line)
    axes.set(xlabel="Normal quantile", ylabel=style.wrapped(label))


def bars(axes: Any, counts: Array, levels: Sequence[str], label: str) -> None:
    """`counts` has a row for each group and a column for each level; of many levels, the commonest are drawn."""
    if len(levels) > MOST_BARS:
        top = np.sort(np.argsort(-counts.sum(axis=0), kind="stable")[:MOST_BARS])
        counts, levels, label = counts[:, top], [levels[j] for j in top], f"{label} ({MOST_BARS} of {len(levels):,})"
    width = 0.8 / len(counts)
    for g, heights in enumerate(counts):
        axes.bar(np.arange(len(levels)) - 0.4 + (g + 0.5) * width, heights, width * 0.92, color=style.colour(g))
    style.category_ticks(axes, levels)
    axes.set(xlabel=style.wrapped(label), ylabel="Count")


KINDS: dict[str, Callable[[Any, Groups, str, str], None]] = {
    "histogram": histogram,
    "density": density,
    "box": box,
    "dot": dots,
    "qq": qq,
}


def legend_for(figure: style.Plot, kind: str, names: Sequence[str], by: str) -> None:
    if kind not in ("box", "dot"):
        lines = kind in ("histogram", "density")
        style.group_legend(figure, names, by, lines=lines, points=not lines)
