"""This module draws power against the size of a sample."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from lineal.display.plots import style
from lineal.numerics.arrays import Array


def power_curve(sizes: Array, powers: Array, label: str, n: int, power: float) -> style.Plot:
    """Draw a computed curve, and mark the planned size `n` with its `power`."""
    with style.panels() as (figure, (axes,)):
        axes.plot(sizes, powers, color=style.BLUE)
        axes.plot([0, n, n], [power, power, 0], color=style.GREY, lw=0.8, ls="--")
        axes.plot(n, power, "o", color="black", ms=5)
        axes.annotate(f"{n:,}", (n, 0), (4, 4), textcoords="offset points")
        axes.set_xlim(0, sizes[-1])
        _label(axes, label)
    return figure


def simulated_curve(sizes: Array, powers: Array, low: Array, high: Array, label: str, level_words: str) -> style.Plot:
    """Draw simulated powers, with bars for their Monte Carlo intervals."""
    with style.panels() as (figure, (axes,)):
        axes.errorbar(sizes, powers, np.abs([powers - low, high - powers]), fmt="o-", color=style.BLUE, ms=5, capsize=3)
        axes.set_xlim(0, 1.1 * sizes.max())
        axes.set_title(f"Bars are {level_words} Monte Carlo intervals", size=8, color=style.GREY)
        _label(axes, label)
    return figure


def _label(axes: Axes, label: str) -> None:
    axes.set(xlabel=style.wrapped(label, 60), ylabel="Power", ylim=(0, 1.02))
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
