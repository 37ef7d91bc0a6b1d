"""A correlation matrix as colours."""

from collections.abc import Sequence

import numpy as np

from lineal.display import apa, numbers
from lineal.display.plots import style
from lineal.numerics.arrays import Array

_MOST_WITH_NUMBERS = 14
_MOST_WITH_STARS = 30
_MOST_NAMED = 80


def clustered_order(correlations: Array) -> Array:
    """Average linkage on 1 − r, which puts related variables side by side."""
    from scipy.cluster import hierarchy

    distances = 1 - np.nan_to_num(correlations)[np.triu_indices(len(correlations), 1)]
    return np.asarray(hierarchy.leaves_list(hierarchy.linkage(distances.clip(0), "average")))


def heat_map(correlations: Array, p_values: Array, names: Sequence[str], label: str, *, cluster: bool) -> style.Plot:
    count = len(names)
    order = clustered_order(correlations) if cluster else np.arange(count)
    r, p = correlations[np.ix_(order, order)], p_values[np.ix_(order, order)]
    side = min(2.2 + 0.45 * count, 9)
    with style.panels(size=(side + 1, side)) as (figure, (axes,)):
        image = axes.imshow(r, cmap="RdBu", vmin=-1, vmax=1, interpolation="nearest")
        figure.colorbar(image, label=label, shrink=0.6).outline.set_visible(False)
        shown = [style.wrapped(names[j], 24) for j in order.tolist()] if count <= _MOST_NAMED else []
        size = 9 if count <= _MOST_WITH_STARS else 6
        axes.set_xticks(range(len(shown)), shown, rotation=45, ha="right", rotation_mode="anchor", size=size)
        axes.set_yticks(range(len(shown)), shown, size=size)
        axes.spines[:].set_visible(False)
        if count <= _MOST_WITH_STARS:
            for i, j in zip(*np.tril_indices(count, -1), strict=True):
                stars = apa.stars(p[i, j])
                text = f"{numbers.fixed(r[i, j], 2)}\n{stars}".strip() if count <= _MOST_WITH_NUMBERS else stars
                ink = "white" if abs(r[i, j]) > 0.6 else "black"
                axes.text(j, i, text, ha="center", va="center", color=ink, size=7, in_layout=False)
            axes.set_title(apa.STARS_KEY, size=8)
    return figure
