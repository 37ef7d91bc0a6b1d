"""This module sets the style of all plots, which is fit for a journal and safe for colour-blind readers."""

import io
import math
import textwrap
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from matplotlib.typing import LineStyleType

from lineal.display import apa
from lineal.display.page import FIGURE_INCHES
from lineal.errors import LinealError
from lineal.prose import paper_string

# Okabe and Ito's palette. Groups differ in marker and dashes too, for print in grey.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
DASHES: tuple[LineStyleType, ...] = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
HATCHES = ("", "////", "....", "\\\\\\\\", "xxxx", "----", "||||")
BLUE = COLOURS[0]
RED = COLOURS[1]
GREY = "#666666"
MOST_PANELS = 36
MOST_COLOURS = 16
_CHARACTERS_PER_INCH = 12
_Y_AXIS_INCHES = 0.7  # The width of its label and its numbers.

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


_style_lock = threading.RLock()


@contextmanager
def _styled() -> Iterator[None]:
    """Apply the style for a while. matplotlib's settings belong to the whole process, so threads take turns."""
    with _style_lock, mpl.rc_context(_STYLE):
        yield


class Plot(Figure):
    """A plot is a figure that pyplot does not hold, so a notebook shows it once and nothing leaks."""

    def draw(self, renderer: RendererBase) -> None:
        with _styled():  # Ticks are made as late as this.
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with _styled():
            super().savefig(*arguments, **options)

    def show(self, warn: bool = True) -> None:
        """Open a window from a script."""
        from matplotlib import pyplot

        def this_figure(*_arguments: object, **_options: object) -> Figure:
            return self

        # pyplot gives a window only to a figure that it makes, so it is handed a constructor that returns this one.
        pyplot.figure(FigureClass=cast(type[Figure], this_figure))
        pyplot.show()

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


@contextmanager
def panels(
    count: int = 1, *, columns: int | None = None, size: tuple[float, float] | None = None
) -> Iterator[tuple[Plot, list[Any]]]:
    """Yield a figure and its axes, row by row, with the style applied. `size` is one panel's, in inches.

    The figure is never larger than a page, so that its type is printed at the size at which it is drawn.
    """
    if count > MOST_PANELS and columns is None:
        raise LinealError(f"That would be {count} panels, and {MOST_PANELS} is the most that can be read. Name fewer.")
    columns = columns or _default_columns(count)
    rows = math.ceil(count / columns) or 1
    width, height = size or _default_panel_size(count, columns)
    most_width, most_height = FIGURE_INCHES
    figure_size = (min(width * columns, most_width), min(height * rows, most_height))
    with _styled():
        figure = Plot(figure_size, layout="constrained")
        grid = figure.add_gridspec(rows, columns)
        yield figure, [figure.add_subplot(grid[i]) for i in range(count)]


def _default_columns(count: int) -> int:
    """Return how many panels stand side by side: as few as fit the page's height, since labels need the width."""
    if count <= 3:
        return count
    if count <= 6:
        return 2
    return 3 if count <= 12 else 4


def _default_panel_size(count: int, columns: int) -> tuple[float, float]:
    if count == 1:
        return 5.2, 3.6
    if columns == 2:
        return 3.3, 2.5
    return 2.5, 2.1


def colour(group: int) -> str:
    """Return the colour of a group, which is numbered from 0."""
    return COLOURS[group % len(COLOURS)]


def marker(group: int) -> str:
    """Return the marker of a group, which is numbered from 0."""
    return MARKERS[group % len(MARKERS)]


def dashes(group: int) -> LineStyleType:
    """Return the line style of a group, which is numbered from 0."""
    return DASHES[group % len(DASHES)]


def hatch(group: int) -> str:
    """Return the hatching of a group's bars, which is numbered from 0."""
    return HATCHES[group % len(HATCHES)]


def wrapped(label: str, width: int = 32, lines: int = 3) -> str:
    """Break a label, as a paper has it, into at most so many lines of `width` characters, and cut off the rest."""
    label = paper_string(label)
    if lines == 1:
        return label if len(label) <= width else label[: width - 1] + "…"
    return "\n".join(textwrap.wrap(label, width, max_lines=lines, placeholder="…")) or label


def plain_log_ticks(axis: Axis, low: float, high: float) -> None:
    """Mark a logarithmic axis with round numbers, written in full."""
    decades = math.log10(high / low)
    if decades < 1.2:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], min_n_ticks=4))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 3 else (1,)))
    axis.set_major_formatter(lambda value, _: paper_string(apa.signed(f"{value:.8g}")))
    axis.set_minor_locator(NullLocator())


def group_legend(
    figure: Figure, names: Sequence[str], title: str, *, lines: bool = False, points: bool = True, filled: bool = False
) -> None:
    """Add a legend of the groups' lines, points or `filled` bars beside the panels, unless there is only one group."""
    if len(names) > MOST_COLOURS:
        raise LinealError(f"'{title}' has {len(names)} groups; colours can tell {MOST_COLOURS} apart. Merge some.")
    if len(names) <= 1:
        return
    handles: list[Artist] = []
    for group in range(len(names)):
        if filled:
            handles.append(Patch(fc=colour(group), ec="white", hatch=hatch(group)))
            continue
        group_marker = marker(group) if points else ""
        line_style = dashes(group) if lines else ""
        handles.append(Line2D([], [], color=colour(group), marker=group_marker, ls=line_style, ms=5))
    # matplotlib hides a label that begins with _, so the names are put in after the legend is made.
    legend = figure.legend(handles, ["-"] * len(names), title=wrapped(title, 18), loc="outside right upper")
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(wrapped(name, 22))


def category_ticks(axes: Axes, names: Sequence[str]) -> None:
    """Label the positions 0, 1, 2… on the x axis with names, which slant if they would not fit side by side."""
    figure = axes.get_figure(root=True)
    grid = axes.get_gridspec()
    assert figure is not None and grid is not None
    inches = figure.get_figwidth() / grid.ncols - _Y_AXIS_INCHES
    room = int(_CHARACTERS_PER_INCH * inches / max(len(names), 1))  # In characters
    longest_word = max((len(word) for name in names for word in paper_string(name).split()), default=0)
    is_crowded = longest_word > room or any(len(paper_string(name)) > 2.5 * room for name in names)
    labels = [wrapped(name, 20 if is_crowded else max(room, 1)) for name in names]
    if is_crowded:
        axes.set_xticks(range(len(names)), labels, rotation=40, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(range(len(names)), labels)
    axes.set_xlim(-0.6, len(names) - 0.4)
