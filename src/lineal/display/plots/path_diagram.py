"""This module draws the path diagram of a mediation or structural equation model."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyBboxPatch, Polygon

from lineal.display import apa
from lineal.display.page import FIGURE_INCHES
from lineal.display.plots import style
from lineal.display.plots.path_layout import Arrow as Arrow
from lineal.display.plots.path_layout import Layout, lay_out
from lineal.errors import LinealError
from lineal.numerics.arrays import Array

MOST_ARROWS = 120


def path_diagram(
    labels: Mapping[str, str], arrows: Sequence[Arrow], *, latent: Collection[str] = (), note: str = ""
) -> style.Plot:
    """Draw a box with each variable's label, and the arrows between them. Latent variables have round boxes."""
    if len(arrows) > MOST_ARROWS:
        raise LinealError(f"{len(arrows)} paths are too many to draw (the limit is {MOST_ARROWS}). Use tidy().")
    layout = lay_out(labels, arrows)
    low, high = _corners(layout)
    scale = float(min(1, *(FIGURE_INCHES / (high - low))))  # What is too large for the page shrinks, type and all.
    width, height = (high - low) * scale
    with style.panels(size=(width, height)) as (figure, (axes,)):
        # The axes fill the figure, so that the layout's lengths hold.
        figure.set_layout_engine("none")
        axes.set(position=(0, 0, 1, 1), xlim=(low[0], high[0]), ylim=(low[1], high[1]))
        axes.set_axis_off()
        for name, box in layout.boxes.items():
            _draw_box(axes, box, layout.texts[name], scale, rounded=name in latent)
        for arrow, curve, label_box in zip(arrows, layout.curves, layout.labels, strict=True):
            _draw_arrow(axes, arrow, curve, label_box, scale)
        caption = f"{note} {apa.STARS_KEY}"
        if len(caption) > 17 * width:  # The key then has a line of its own, so that it is never broken.
            caption = f"{style.wrapped(note, int(17 * width))}\n{apa.STARS_KEY}"
        axes.text(low[0] + 0.1, low[1] + 0.06, caption, size=7, va="bottom")
    return figure


def _corners(layout: Layout) -> tuple[Array, Array]:
    """Return the lower left and upper right corners of the figure, leaving room for a caption at the bottom."""
    boxes = np.array([*layout.boxes.values(), *layout.labels])
    centres = boxes[:, :2]
    half_sizes = boxes[:, 2:]
    drawn = np.concatenate([centres - half_sizes, centres + half_sizes, *layout.curves])
    low = drawn.min(axis=0) - np.array([0.1, 0.4])
    high = drawn.max(axis=0) + 0.1
    high[0] = max(high[0], low[0] + 3.6)  # The caption needs this width.
    return low, high


def _draw_box(axes: Axes, box: Array, text: str, scale: float, *, rounded: bool) -> None:
    x, y, half_width, half_height = box
    radius = min(half_width, half_height) if rounded else 0.01
    corner = (x - half_width, y - half_height)
    shape = f"round,pad=0,rounding_size={radius}"
    axes.add_patch(FancyBboxPatch(corner, 2 * half_width, 2 * half_height, shape, fc="white", ec="black", lw=0.9))
    axes.text(x, y, text, ha="center", va="center", size=8.5 * scale, linespacing=1.05)


def _draw_arrow(axes: Axes, arrow: Arrow, curve: Array, label_box: Array, scale: float) -> None:
    colour = style.GREY if arrow.two_headed else "black"
    shaft = curve[1:-1]  # The line stops short, so that it does not blunt the tips.
    axes.plot(shaft[:, 0], shaft[:, 1], color=colour, lw=0.8, ls="--" if arrow.two_headed else "-")
    _draw_arrowhead(axes, curve[-1], curve[-3], colour)
    if arrow.two_headed:
        _draw_arrowhead(axes, curve[0], curve[2], colour)
    x, y = label_box[:2]
    background = {"fc": "white", "ec": "none", "pad": 0.6}
    axes.text(x, y, arrow.label, ha="center", va="center", size=7.5 * scale, bbox=background)


def _draw_arrowhead(axes: Axes, tip: Array, behind: Array, colour: str) -> None:
    """Draw a triangle at `tip` that points away from the point `behind`."""
    backwards = (behind - tip) / np.linalg.norm(behind - tip) * 0.09
    sideways = np.array([backwards[1], -backwards[0]]) * 0.33
    base = tip + backwards
    axes.add_patch(Polygon([tip, base + sideways, base - sideways], color=colour, lw=0))
