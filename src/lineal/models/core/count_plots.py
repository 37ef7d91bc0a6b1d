"""A count model's rootogram."""

import math

import numpy as np
from matplotlib.axes import Axes

from lineal.display.plots import style
from lineal.display.plots.rootogram import rootogram
from lineal.numerics.glm.counts import Counts

_MOST_BINS = 30
_SHOWN = 0.995  # A few huge counts must not squeeze all the others into one bin.


def draw_rootogram(counts: Counts, label: str, axes: Axes) -> None:
    """Give each count a bar, or share bars among large counts. Zero always has its own."""
    largest = max(float(np.quantile(counts.y[counts.weights > 0], _SHOWN, method="higher")), 1)
    width = math.ceil(largest / _MOST_BINS)
    highs = np.arange(0, largest + width, width)
    rootogram(axes, highs, *counts.frequencies(highs), label)


def rootogram_plot(counts: Counts, label: str) -> style.Plot:
    with style.panels() as (figure, (axes,)):
        draw_rootogram(counts, label, axes)
    return figure
