"""The hanging rootogram (Tukey, 1977; Kleiber and Zeileis, 2016), which shows the counts that a model misses."""

import numpy as np
from matplotlib.axes import Axes

from lineal.display.plots import diagnostics, style
from lineal.numerics.arrays import Array

_MOST_TICKS = 7


def rootogram(axes: Axes, highs: Array, observed: Array, expected: Array, label: str) -> None:
    """Hang each bin's observed frequency from its expected one, on the scale of their roots.

    A bar that ends below the line has more cases than the model expects. `highs` has each bin's highest count.
    """
    places = np.arange(len(highs))
    tops = np.sqrt(expected)
    axes.bar(places, -np.sqrt(observed), 0.85, bottom=tops, color=style.BLUE, alpha=0.45, label="Observed")
    axes.plot(places, tops, "o-", color=style.RED, ms=3, lw=1.2, label="Expected")
    diagnostics.zero_line(axes)
    axes.use_sticky_edges = False
    axes.margins(y=0.15)
    lows = np.append(0, highs[:-1] + 1)
    most_ticks = _MOST_TICKS if (lows == highs).all() else _MOST_TICKS // 2 + 1
    ticks = places[:: -(-len(places) // most_ticks)]
    names = [f"{lows[j]:.0f}" if lows[j] == highs[j] else f"{lows[j]:.0f}–{highs[j]:.0f}" for j in ticks]
    axes.set_xticks(ticks, names)
    axes.set(xlabel=style.wrapped(label), ylabel="Square root of frequency")
    axes.legend(loc="upper right", fontsize="small")
