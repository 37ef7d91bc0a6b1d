"""A path diagram."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from matplotlib.patches import FancyBboxPatch, Polygon

from lineal.display import apa
from lineal.display.plots import style
from lineal.display.plots.path_layout import Arrow as Arrow
from lineal.display.plots.path_layout import lay_out
from lineal.errors import LinealError

MOST_ARROWS = 120


def path_diagram(
    labels: Mapping[str, str], arrows: Sequence[Arrow], *, latent: Collection[str] = (), note: str = ""
) -> style.Plot:
    """Latent variables have round boxes."""
    if len(arrows) > MOST_ARROWS:
        raise LinealError(f"{len(arrows)} paths are too many to draw (the limit is {MOST_ARROWS}). Use tidy().")
    texts = {name: style.wrapped(label, 16) for name, label in labels.items()}
    layout = lay_out(texts, arrows)
    boxes = np.array([*layout.boxes.values(), *layout.labels])
    extent = np.concatenate([boxes[:, :2] - boxes[:, 2:], boxes[:, :2] + boxes[:, 2:], *layout.curves])
    low, high = extent.min(axis=0) - np.array([0.1, 0.5]), extent.max(axis=0) + 0.1
    high[0] = max(high[0], low[0] + 3.6)
    with style.panels(size=(high[0] - low[0], high[1] - low[1])) as (figure, (axes,)):
        figure.set_layout_engine("none")
        axes.set(position=(0, 0, 1, 1), xlim=(low[0], high[0]), ylim=(low[1], high[1]))
        axes.set_axis_off()
        for name, (x, y, width, height) in layout.boxes.items():
            shape = f"round,pad=0,rounding_size={min(width, height) if name in latent else 0.01}"
            axes.add_patch(
                FancyBboxPatch((x - width, y - height), 2 * width, 2 * height, shape, fc="white", ec="black", lw=0.9)
            )
            axes.text(x, y, texts[name], ha="center", va="center", size=8.5)
        for arrow, curve, (x, y, _, _) in zip(arrows, layout.curves, layout.labels, strict=True):
            ink = style.GREY if arrow.two_headed else "black"
            axes.plot(*curve[1:-1].T, color=ink, lw=0.8, ls="--" if arrow.two_headed else "-")
            for tip, behind in [(curve[-1], curve[-3]), (curve[0], curve[2])][: 1 + arrow.two_headed]:
                back = (behind - tip) / np.linalg.norm(behind - tip) * 0.09
                wing = np.array([back[1], -back[0]]) * 0.33
                axes.add_patch(Polygon([tip, tip + back + wing, tip + back - wing], color=ink, lw=0))
            axes.text(
                x, y, arrow.label, ha="center", va="center", size=8, bbox={"fc": "white", "ec": "none", "pad": 0.8}
            )
        caption = style.wrapped(f"{note} {apa.STARS_KEY}", int(17 * (high[0] - low[0])))
        axes.text(low[0] + 0.1, low[1] + 0.06, caption, size=7, va="bottom")
    return figure
