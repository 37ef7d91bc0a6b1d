"""The one look of all plots: fit for a journal and safe for colour-blind readers."""

import io
import math
import textwrap
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lineal.errors import LinealError

# Okabe and Ito's palette. Groups differ in marker and dashes too, for print in grey.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
BLUE, RED, GREY = COLOURS[0], COLOURS[1], "#666666"
MOST_PANELS = 36
MOST_COLOURS = 16

_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.7,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.5,
    "legend.frameon": False,
    "text.parse_math": False,  # A label's dollar signs stay text.
    "text.usetex": False,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,
}


_styling = threading.RLock()


@contextmanager
def _styled() -> Iterator[None]:
    """matplotlib's settings belong to the whole process, so threads take turns to change and restore them."""
    with _styling, mpl.rc_context(_STYLE):
        yield


class Plot(Figure):
    """A figure that pyplot does not hold, so a notebook shows it once and nothing leaks."""

    def draw(self, renderer: Any) -> None:
        with _styled():  # Ticks are made as late as this.
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with _styled():
            super().savefig(*arguments, **options)

    def show(self, warn: bool = True) -> None:
        """Open a window from a script."""
        from matplotlib import pyplot

        adopt: Any = lambda *_, **__: self  # noqa: E731
        pyplot.figure(FigureClass=adopt)
        pyplot.show()

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


@contextmanager
def panels(
    count: int = 1, *, columns: int | None = None, size: tuple[float, float] | None = None
) -> Iterator[tuple[Plot, list[Any]]]:
    """A figure and its axes, row by row. `size` is one panel's, in inches."""
    if count > MOST_PANELS and columns is None:
        raise LinealError(f"That would be {count} panels, and {MOST_PANELS} is the most that can be read. Name fewer.")
    columns = columns or (count if count <= 3 else 2 if count == 4 else 3 if count <= 9 else 4 if count <= 16 else 5)
    rows = math.ceil(count / columns) or 1
    width, height = size or ((5.2, 3.6) if count == 1 else (3.3, 2.7) if columns == 2 else (2.5, 2.1))
    with _styled():
        figure = Plot((width * columns, height * rows), layout="constrained")
        grid = figure.add_gridspec(rows, columns)
        yield figure, [figure.add_subplot(grid[i]) for i in range(count)]


def colour(group: int) -> str:
    return COLOURS[group % len(COLOURS)]


def marker(group: int) -> str:
    return MARKERS[group % len(MARKERS)]


def dashes(group: int) -> Any:
    return DASHES[group % len(DASHES)]


def wrapped(label: str, width: int = 32) -> str:
    return "\n".join(textwrap.wrap(label, width, max_lines=3, placeholder="…")) or label


def group_legend(figure: Figure, names: Sequence[str], title: str, *, lines: bool = False, points: bool = True) -> None:
    if len(names) > MOST_COLOURS:
        raise LinealError(f"'{title}' has {len(names)} groups; colours can tell {MOST_COLOURS} apart. Merge some.")
    if len(names) > 1:
        handles = [
            Line2D([], [], color=colour(g), marker=marker(g) if points else "", ls=dashes(g) if lines else "", ms=5)
            for g in range(len(names))
        ]
        legend = figure.legend(handles, ["-"] * len(names), title=wrapped(title, 18), loc="outside right upper")
        for text, name in zip(legend.get_texts(), names, strict=True):  # matplotlib hides a label that begins with _.
            text.set_text(wrapped(name, 22))


def category_ticks(axes: Any, names: Sequence[str]) -> None:
    crowded = max(map(len, names), default=0) * len(names) > 11 * axes.figure.get_figwidth() / axes.get_gridspec().ncols
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axes.set_xticks(range(len(names)), [wrapped(name, 20) for name in names], **slant)
    axes.set_xlim(-0.6, len(names) - 0.4)
