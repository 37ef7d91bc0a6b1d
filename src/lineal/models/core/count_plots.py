"""A count model's rootogram."""

from matplotlib.axes import Axes

from lineal.display.plots import style
from lineal.display.plots.rootogram import rootogram
from lineal.numerics.glm.counts import Counts


def draw_rootogram(counts: Counts, label: str, axes: Axes) -> None:
    highs = counts.bins
    rootogram(axes, highs, *counts.frequencies(highs), label)


def rootogram_plot(counts: Counts, label: str) -> style.Plot:
    with style.panels() as (figure, (axes,)):
        draw_rootogram(counts, label, axes)
    return figure
