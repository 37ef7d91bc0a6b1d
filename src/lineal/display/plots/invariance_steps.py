"""This module draws how a factor model's fit changes as more of it is held equal across groups."""

from collections.abc import Sequence

import numpy as np

from lineal.display import apa
from lineal.display.plots import style
from lineal.numerics.arrays import Array
from lineal.prose import paper_string


def invariance_steps(steps: Sequence[str], cfi: Array, rmsea: Array, most_drop: float) -> style.Plot:
    """Draw each index against the steps. A dash marks the lowest CFI that a step may have, given the one before."""
    positions = np.arange(len(steps))
    with style.panels(2, columns=2, size=(3.25, 2.9)) as (figure, panels):
        for axes, values, name in zip(panels, (cfi, rmsea), ("CFI", "RMSEA"), strict=True):
            axes.plot(positions, values, color=style.colour(0), marker=style.marker(0))
            axes.set_ylabel(name)
            axes.yaxis.set_major_formatter(lambda value, _: paper_string(apa.bounded(value, 3)))
            axes.locator_params(axis="y", steps=[1, 2, 5, 10])
            low, high = axes.get_ylim()
            axes.set_ylim(min(low, max(0, high - most_drop)), max(high, most_drop), auto=True)
            style.category_ticks(axes, steps)
        label = f"A fall of {paper_string(apa.bounded(most_drop, 3))} from the step before"
        panels[0].hlines(cfi[:-1] - most_drop, positions[1:] - 0.3, positions[1:] + 0.3, style.GREY, "--", label=label)
        panels[0].autoscale(axis="y")
        figure.legend(loc="outside lower left")
    return figure
