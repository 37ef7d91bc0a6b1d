"""This module draws a correlation matrix as a heat map."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from lineal.display import apa
from lineal.display.plots import style
from lineal.numerics.arrays import Array
from lineal.prose import paper_string

# The more variables there are, the less is written on the map.
_MOST_WITH_NUMBERS = 12
_MOST_WITH_STARS = 30
_MOST_NAMED = 60


def _clustered_order(correlations: Array) -> Array:
    """Return an order that puts related variables side by side, from average-linkage clustering on 1 − r."""
    from scipy.cluster import hierarchy

    pairs = np.triu_indices(len(correlations), 1)
    distances = 1 - np.nan_to_num(correlations)[pairs]
    tree = hierarchy.linkage(distances.clip(0), "average")
    return np.asarray(hierarchy.leaves_list(tree))


def heat_map(
    correlations: Array, p_values: Array | None, names: Sequence[str], label: str, *, cluster: bool, limit: float = 1
) -> style.Plot:
    """Draw the correlations as colours, with `label` on the colour bar, which ends at ±`limit`.

    `cluster` reorders the variables. Without `p_values` there are no stars.
    """
    count = len(names)
    order = _clustered_order(correlations) if cluster else np.arange(count)
    correlations = correlations[np.ix_(order, order)]
    tested = np.ones(correlations.shape) if p_values is None else p_values[np.ix_(order, order)]
    side = min(2.2 + 0.45 * count, 5.6)
    with style.panels(size=(side + 1, side)) as (figure, (axes,)):
        image = axes.imshow(correlations, cmap="RdBu", vmin=-limit, vmax=limit, interpolation="nearest")
        colour_bar = figure.colorbar(image, label=label, shrink=0.6)
        colour_bar.outline.set_visible(False)
        _name_variables(axes, [names[j] for j in order.tolist()])
        axes.spines[:].set_visible(False)
        if count <= _MOST_WITH_STARS:
            _annotate_cells(axes, correlations, tested, limit)
        if count <= _MOST_WITH_STARS and p_values is not None:
            axes.set_title(paper_string(apa.STARS_KEY), size=8)
    return figure


def _name_variables(axes: Axes, names: Sequence[str]) -> None:
    """Write the names along both axes, unless there are too many to read."""
    labels = (
        [style.wrapped(name, 24, lines=2 if len(names) < 10 else 1) for name in names]
        if len(names) <= _MOST_NAMED
        else []
    )
    size = min(9, 280 / len(names))
    axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right", rotation_mode="anchor", size=size)
    axes.set_yticks(range(len(labels)), labels, size=size)


def _annotate_cells(axes: Axes, correlations: Array, p_values: Array, limit: float) -> None:
    """Write the stars in each cell below the diagonal, and the correlation too if there is room."""
    count = len(correlations)
    for i in range(count):
        for j in range(i):
            text = apa.stars(p_values[i, j])
            if count <= _MOST_WITH_NUMBERS:
                text = f"{paper_string(apa.bounded(correlations[i, j]))}\n{text}".strip()
            colour = "white" if abs(correlations[i, j]) > 0.6 * limit else "black"
            axes.text(j, i, text, ha="center", va="center", color=colour, size=7 if count <= 20 else 5, in_layout=False)
