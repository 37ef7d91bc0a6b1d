"""This module draws the distribution of one variable, in one group or several.

The functions in KINDS share a signature, in which `label` names the variable and `by` names the grouping. Those that
overlay the groups leave `by` to the legend.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy import special

from lineal.display.plots import style
from lineal.display.plots.bins import are_whole, bin_edges
from lineal.display.plots.scatter import MOST_POINTS, points
from lineal.errors import LinealError
from lineal.numerics.arrays import Array
from lineal.numerics.curves.smoothing import kernel_density
from lineal.numerics.distributions.tails import t_critical

Groups = Mapping[str, Array]  # This maps each group's name to its values, of which none is missing.
MOST_BARS = 30
_MOST_BINS = 1000
_MOST_OUTLIERS = 200  # A box plot shows this many beyond each whisker.
_GOLDEN_FRACTION = 0.618034


def histogram(
    axes: Axes, groups: Groups, label: str, by: str = "", bins: int | None = None, weights: Sequence[Array] = ()
) -> None:
    """Overlay the groups' histograms, on shared bins. Any `weights` are what each group's values count as."""
    samples = [values for values in groups.values() if len(values)]
    edges = bin_edges(samples, bins)
    if are_whole(samples):
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    for group, values in enumerate(groups.values()):
        heights, _ = np.histogram(
            values, len(edges) - 1, (edges[0], edges[-1]), weights=weights[group] if weights else None
        )
        axes.stairs(heights, edges, fill=True, color=style.colour(group), alpha=0.35 if len(groups) == 1 else 0.2)
        axes.stairs(heights, edges, color=style.colour(group), ls=style.dashes(group), lw=1.2)
    axes.set(xlabel=style.wrapped(label), ylabel="Count")


def drawing(kind: str, bins: int | None) -> Callable[..., None]:
    """Return the function that draws a kind of plot. Only a histogram has `bins`."""
    if bins is None:
        return KINDS[kind]
    if not isinstance(bins, int | np.integer) or not 1 <= bins <= _MOST_BINS:
        raise LinealError(f"bins={bins!r} is a histogram's number of bars. Give a whole number from 1 to {_MOST_BINS}.")
    return partial(histogram, bins=bins)


def density(axes: Axes, groups: Groups, label: str, by: str = "") -> None:
    """Overlay the groups' kernel density estimates."""
    for group, values in enumerate(groups.values()):
        if len(values) > 1:
            x, height = kernel_density(values)
            axes.plot(x, height, color=style.colour(group), ls=style.dashes(group))
            axes.fill_between(x, height, color=style.colour(group), alpha=0.15, lw=0)
    axes.set(xlabel=style.wrapped(label), ylabel="Density", ylim=(0, None))


def _thinned(ordered: Array, most: int) -> Array:
    """Return at most `most` of the sorted values, at evenly spaced ranks."""
    if len(ordered) <= most:
        return ordered
    ranks = np.linspace(0, len(ordered) - 1, most).astype(int)
    return ordered.take(ranks)


def box(axes: Axes, groups: Groups, label: str, by: str = "") -> None:
    """Draw a box plot of each group, with Tukey's hinges and whiskers."""
    for group, values in enumerate(groups.values()):
        if len(values):
            _one_box(axes, group, np.sort(values))
    axes.use_sticky_edges = False
    _label_groups(axes, groups, label, by)


def _one_box(axes: Axes, group: int, ordered: Array) -> None:
    half = (len(ordered) + 1) // 2
    lower_hinge = np.median(ordered[:half])
    median = np.median(ordered)
    upper_hinge = np.median(ordered[-half:])
    spread = upper_hinge - lower_hinge
    # The whiskers reach the furthest values that lie within 1.5 spreads of the hinges.
    start = ordered.searchsorted(lower_hinge - 1.5 * spread)
    stop = ordered.searchsorted(upper_hinge + 1.5 * spread, "right")
    whisker_bottoms = [ordered[start], upper_hinge]
    whisker_tops = [lower_hinge, ordered[stop - 1]]
    axes.vlines([group, group], whisker_bottoms, whisker_tops, color=style.GREY, lw=1)
    axes.bar(group, spread, width=0.55, bottom=lower_hinge, color=style.colour(group), alpha=0.4, ec="black", lw=0.7)
    axes.hlines(median, group - 0.275, group + 0.275, color="black")
    outliers = np.concatenate([_thinned(ordered[:start], _MOST_OUTLIERS), _thinned(ordered[stop:], _MOST_OUTLIERS)])
    axes.plot(np.full(len(outliers), group), outliers, "o", color=style.colour(group), ms=3.5, mew=0, alpha=0.8)


def dots(axes: Axes, groups: Groups, label: str, by: str = "") -> None:
    """Draw each group's values as jittered points, with a line at the mean."""
    for group, values in enumerate(groups.values()):
        if len(values):
            _jittered(axes, group, values, groups)
            axes.hlines(values.mean(), group - 0.32, group + 0.32, color="black")
    _label_groups(axes, groups, label, by)


def means(axes: Axes, groups: Groups, label: str, by: str = "") -> None:
    """Draw each group's mean and its 95% confidence interval, over the jittered points."""
    for group, values in enumerate(groups.values()):
        n = len(values)
        if n:
            _jittered(axes, group, values, groups, faint=True)
            margin = t_critical(0.95, n - 1) * values.std(ddof=1) / math.sqrt(n) if n > 1 else 0
            axes.errorbar(group, values.mean(), margin, fmt="o", color="black", ms=5, capsize=4, lw=1.3)
    _label_groups(axes, groups, label, by)
    axes.set_title("Means with 95% CI", size=8, color=style.GREY)


def _jittered(axes: Axes, group: int, values: Array, groups: Groups, *, faint: bool = False) -> None:
    most_shown = MOST_POINTS // len(groups)
    shown = _thinned(np.sort(values), most_shown)
    largest = min(max(map(len, groups.values())), most_shown)
    # Steps of the golden ratio put neighbouring values far apart, without any randomness.
    jitter = (np.arange(len(shown)) * _GOLDEN_FRACTION + 0.5) % 1 - 0.5
    points(axes, group + 0.45 * jitter, shown, colour=style.colour(group), faint=faint, sized_for=largest)


def _label_groups(axes: Axes, groups: Groups, label: str, by: str) -> None:
    """Label the axes of a plot in which the groups stand side by side."""
    style.category_ticks(axes, list(groups))
    axes.set(xlabel=style.wrapped(by), ylabel=style.wrapped(label))


def normal_quantiles(n: int) -> Array:
    """Return the normal quantiles against which n sorted values are plotted, as R's qnorm(ppoints(n)) does."""
    offset = 3 / 8 if n <= 10 else 1 / 2
    probabilities = (np.arange(1, n + 1) - offset) / (n + 1 - 2 * offset)
    quantiles: Array = special.ndtri(probabilities)
    return quantiles


def qq(axes: Axes, groups: Groups, label: str, by: str = "") -> None:
    """Draw each group's normal Q-Q plot, with the line through its quartiles."""
    for group, values in enumerate(groups.values()):
        if len(values):
            ordered = np.sort(values)
            points(axes, normal_quantiles(len(values)), ordered, np.full(len(values), group))
            low, high = np.quantile(ordered, [0.25, 0.75])
            colour = style.colour(group) if len(groups) > 1 else style.GREY
            axes.axline((special.ndtri(0.25), low), (special.ndtri(0.75), high), color=colour, lw=0.9, ls="--")
    axes.set(xlabel="Normal quantile", ylabel=style.wrapped(label))


def bars(axes: Axes, counts: Array, levels: Sequence[str], label: str) -> None:
    """Draw a bar chart of `counts`, which has a row for each group and a column for each level.

    Of many levels, only the commonest are drawn.
    """
    if len(levels) > MOST_BARS:
        by_frequency = np.argsort(-counts.sum(axis=0), kind="stable")
        commonest = np.sort(by_frequency[:MOST_BARS])
        label = f"{label} ({MOST_BARS} of {len(levels):,})"
        counts = counts[:, commonest]
        levels = [levels[j] for j in commonest]
    width = 0.8 / len(counts)
    for group, heights in enumerate(counts):
        centres = np.arange(len(levels)) - 0.4 + (group + 0.5) * width
        axes.bar(centres, heights, width * 0.92, color=style.colour(group), hatch=style.hatch(group), ec="white", lw=0)
    style.category_ticks(axes, levels)
    axes.set(xlabel=style.wrapped(label), ylabel="Count")


KINDS: dict[str, Callable[[Axes, Groups, str, str], None]] = {
    "histogram": histogram,
    "density": density,
    "box": box,
    "dot": dots,
    "means": means,
    "qq": qq,
}


def legend_for(figure: style.Plot, kind: str, names: Sequence[str], by: str) -> None:
    """Add the legend that a kind of plot needs. Box and dot plots need none, as their axis names the groups."""
    if kind in ("box", "dot", "means"):
        return
    has_lines = kind in ("histogram", "density")
    style.group_legend(figure, names, by, lines=has_lines, points=not has_lines, filled=kind == "bar")
