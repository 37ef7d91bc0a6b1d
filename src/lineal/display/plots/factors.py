"""This module draws the plots of questionnaires: a scree, a map of loadings, and the items of scales."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from lineal.display import apa
from lineal.display.columns import Stub
from lineal.display.plots import style
from lineal.errors import LinealError
from lineal.numerics.arrays import Array
from lineal.prose import paper_string

MOST_ITEMS_DRAWN = 120
_FEWEST_EIGENVALUES_DRAWN = 20
_ROW_INCHES = 0.21
_MOST_ROWS_AT_FULL_SIZE = 45
_MOST_FACTORS_WITH_NUMBERS = 12


def scree_plot(observed: Array, by_chance: Array, kept: int, noun: str) -> style.Plot:
    """Draw the first eigenvalues beside those of random data. The ones that are `kept` have filled points."""
    shown = min(len(observed), max(_FEWEST_EIGENVALUES_DRAWN, 2 * kept))
    numbers = np.arange(1, shown + 1)
    with style.panels() as (figure, (axes,)):
        axes.plot(numbers, observed[:shown], color=style.BLUE, lw=1.2)
        axes.plot(numbers[:kept], observed[:kept], "o", color=style.BLUE, ms=5, label="Kept")
        if kept < shown:
            axes.plot(numbers[kept:], observed[kept:shown], "o", color=style.BLUE, mfc="white", ms=5, label="Not kept")
        axes.plot(numbers, by_chance[:shown], color=style.RED, ls="--", lw=1.2, label="Random data (95th percentile)")
        axes.xaxis.set_major_locator(MaxNLocator(20, integer=True, steps=[1, 2, 5, 10]))
        label = "Eigenvalue of the reduced matrix" if noun == "factor" else "Eigenvalue"
        axes.set(xlabel=noun.capitalize(), ylabel=label, xlim=(0.5, shown + 0.5))
        axes.legend(loc="upper right")
    return figure


def loadings_map(loadings: Array, names: Sequence[str], noun: str) -> style.Plot:
    """Draw each item's loadings as a row of colours, with the numbers if there is room."""
    items, factors = loadings.shape
    reach = max(1, np.abs(loadings).max())
    with style.panels(size=(3.2 + 0.55 * factors, _height(items))) as (figure, (axes,)):
        image = axes.imshow(loadings, cmap="RdBu", vmin=-reach, vmax=reach, aspect="auto", interpolation="nearest")
        figure.colorbar(image, label="Loading", shrink=0.7).outline.set_visible(False)
        _name_rows(axes, names)
        axes.set_xticks(range(factors), [str(number) for number in range(1, factors + 1)])
        axes.set_xlabel(noun.capitalize())
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        if items <= _MOST_ROWS_AT_FULL_SIZE and factors <= _MOST_FACTORS_WITH_NUMBERS:
            for (i, j), loading in np.ndenumerate(loadings):
                colour = "white" if abs(loading) > 0.6 * reach else "black"
                text = paper_string(apa.bounded(loading))
                axes.text(j, i, text, ha="center", va="center", color=colour, size=7, in_layout=False)
    return figure


def item_plot(stubs: Sequence[Stub], item_rest: Array, alpha_if_dropped: Array, alphas: Array) -> style.Plot:
    """Draw two panels with a row for each item. `alphas` has the α of each item's whole scale."""
    names: list[str] = []
    headings = []
    places = []
    for stub, before in zip(stubs, [None, *stubs], strict=False):
        if stub.group and (before is None or before.group != stub.group):
            headings.append(len(names))
            names.append(stub.group)
        places.append(len(names))
        names.append(stub.label)
    rows = np.array(places)

    with style.panels(2, size=(3.3, _height(len(names)))) as (figure, (left, right)):
        left.axvline(0, color=style.GREY, lw=0.8)
        left.hlines(rows, 0, item_rest, color=style.BLUE, lw=1)
        left.plot(item_rest, rows, "o", color=style.BLUE, ms=4)
        left.set(xlabel="Item–rest correlation", xlim=(min(0, np.fmin.reduce(item_rest) - 0.1), 1))
        right.vlines(alphas, rows - 0.5, rows + 0.5, color=style.GREY, lw=0.8)
        right.hlines(rows, alphas, alpha_if_dropped, color=style.BLUE, lw=1)
        right.plot(alpha_if_dropped, rows, "o", color=style.BLUE, ms=4)
        right.set(xlabel="α if dropped (line: with all)", yticks=[])
        figure.set_layout_engine("constrained", wspace=0.08)
        for axes in (left, right):
            axes.set_ylim(len(names) - 0.4, -0.6)
            axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
            axes.spines["left"].set_visible(False)
        _name_rows(left, names)
        left.tick_params(axis="y", length=0)
        for position in headings:
            left.get_yticklabels()[position].set_fontweight("bold")
    return figure


def _height(rows: int) -> float:
    if rows > MOST_ITEMS_DRAWN:
        raise LinealError(f"{rows:,} items are too many to read (the limit is {MOST_ITEMS_DRAWN}). Use tidy().")
    return 1 + _ROW_INCHES * rows


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    size = 8.5 if len(names) <= _MOST_ROWS_AT_FULL_SIZE else 400 / len(names)
    axes.set_yticks(range(len(names)), [style.wrapped(name, 40, lines=1) for name in names], size=size)
