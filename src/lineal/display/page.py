"""Fitting tables and figures to a printed page. Lengths are in points, unless they are said to be in ems."""

import re
import unicodedata
from dataclasses import dataclass, replace

from lineal.display.apa import MISSING
from lineal.display.grid import Grid, GridColumn
from lineal.prose import Run, runs_of, say

TEXT_WIDTH = 468  # This is 6.5 inches.
LANDSCAPE_WIDTH = 648
FIGURE_INCHES = (6.5, 7.8)  # The height leaves room for the figure's title and note.
CELL_PADDING = 4
INDENT_EMS = 1.0

_FONT_SIZES = (10, 9)
_SMALLEST_FONT = 8
_WIDEST_WORDS_EMS = 24  # Longer text wraps even where there is room.
_NARROWEST_WORDS_EMS = 11  # Shorter text never wraps, unless nothing else helps.
_SLACK = 1.06

# These are the widths of Times' characters, in ems. Its digits, and most other letters, are half an em wide.
_WIDTHS = {
    **dict.fromkeys(" \u00a0.,", 0.25),
    **dict.fromkeys("ijlt:;/'", 0.28),
    **dict.fromkeys("frI()[]-²³", 0.33),
    **dict.fromkeys("acesz", 0.44),
    **dict.fromkeys("−<>=+×", 0.565),
    **dict.fromkeys("ABCDEFGHKLNOPQRSTUVXYZΔw∞", 0.72),
    **dict.fromkeys("mM%&", 0.85),
    **dict.fromkeys("W—@→", 1.0),
}
_UP_TO_POINT = re.compile(r"[^\d.]*[\d,]*")


def ems(text: str) -> float:
    """Estimate the width of some text."""
    width = 0.0
    for char in text:
        if char in _WIDTHS:
            width += _WIDTHS[char]
        elif char.isascii():
            width += 0.5
        elif not unicodedata.combining(char):
            width += 1.0 if unicodedata.east_asian_width(char) in "WF" else 0.65
    return width


_UNBROKEN = re.compile(r" ?[=<>] |(?<=\d), (?=[\d.]+\))")  # A relation, or the comma between two degrees of freedom


def unbroken_runs(text: str) -> list[Run]:
    """Return some text's runs, with no-break spaces that keep a symbol on the line of its value.

    Subscripts and superscripts become ordinary characters in a run of that font, as few typefaces have them all.
    """
    runs = []
    for run in runs_of(text):
        if run.font in ("subscript", "superscript") and run.text not in ("²", "³"):
            run = run._replace(text=unicodedata.normalize("NFKC", run.text))
        elif run.font == "superscript":
            run = run._replace(font="upright")
        elif run.is_ours:
            run = run._replace(text=_UNBROKEN.sub(lambda match: match[0].replace(" ", "\u00a0"), run.text))
        runs.append(run)
    return runs


def point_padding(column: GridColumn) -> list[float]:
    """Return the ems to leave on the right of each cell, so that right-aligned numbers line up on the point."""
    tails = [ems(_after_point(cell)) for cell in column.cells]
    longest = max(tails, default=0)
    # A dash stands under the point and the digit after it.
    tails = [min(longest, 0.75) if cell == MISSING else tail for cell, tail in zip(column.cells, tails, strict=True)]
    return [longest - tail for tail in tails]


def _after_point(cell: str) -> str:
    """Return what follows a number's whole part. An interval lines up on its end."""
    match = _UP_TO_POINT.match(cell)
    return "" if cell.startswith("[") or match is None else cell[match.end() :]


def numbers_ems(column: GridColumn) -> float:
    """Return the width that a column's numbers take once they are lined up."""
    return max(
        (ems(cell) + padding for cell, padding in zip(column.cells, point_padding(column), strict=True)), default=0
    )


@dataclass(frozen=True)
class Fitted:
    """A table, or some of its columns, with the size of type and the columns' widths at which it fits a page."""

    grid: Grid
    font_size: int
    widths: list[float]
    is_landscape: bool


@dataclass(frozen=True)
class _Needs:
    """A column's width in ems, with nothing wrapped and with its text wrapped."""

    natural: float
    wrapped: float


def fitted(grid: Grid) -> list[Fitted]:
    """Fit a table by wrapping its text, then by smaller type, then in landscape, and last by dividing its columns."""
    needs = _needs(grid)
    attempts = [(TEXT_WIDTH, size) for size in _FONT_SIZES] + [(LANDSCAPE_WIDTH, size) for size in _FONT_SIZES]
    for page_width, size in [*attempts, (LANDSCAPE_WIDTH, _SMALLEST_FONT)]:
        room = (page_width - 2 * CELL_PADDING * len(needs)) / size
        if sum(need.wrapped for need in needs) <= room:
            return [Fitted(grid, size, _shared_out(needs, room, size), page_width == LANDSCAPE_WIDTH)]
    if len(needs) <= 2:
        scale = room / sum(need.wrapped for need in needs)
        return [Fitted(grid, size, [need.wrapped * scale * size + 2 * CELL_PADDING for need in needs], True)]
    first, second = _halves(grid)
    return fitted(first) + fitted(second)


def _needs(grid: Grid) -> list[_Needs]:
    needs = []
    for position, column in enumerate(grid.columns):
        indent = INDENT_EMS if position == 0 and grid.indented else 0
        texts = [column.heading, *column.cells] if column.align == "left" else [column.heading]
        longest_word = max((ems(word) for text in texts for word in text.split(" ")), default=0) + indent
        least = min(longest_word, _WIDEST_WORDS_EMS)
        if column.align == "point":
            least = max(least, numbers_ems(column))
        elif column.align == "centre":
            least = max(least, *map(ems, column.cells))
        natural = max(least, min(max(map(ems, texts)) + indent, _WIDEST_WORDS_EMS))
        wrapped = max(least, min(natural, _NARROWEST_WORDS_EMS)) if column.align == "left" else least
        needs.append(_Needs(natural * _SLACK, wrapped * _SLACK))
    return needs


def _shared_out(needs: list[_Needs], room: float, size: int) -> list[float]:
    """Give each column what it must have, then what saves it from wrapping, and then an equal share of the rest."""
    wanted = sum(need.natural - need.wrapped for need in needs)
    spare = room - sum(need.wrapped for need in needs)
    share = min(spare / wanted, 1) if wanted else 0
    extra = (spare - share * wanted) / len(needs)
    return [(need.wrapped + share * (need.natural - need.wrapped) + extra) * size + 2 * CELL_PADDING for need in needs]


def _halves(grid: Grid) -> tuple[Grid, Grid]:
    """Divide a table near its middle, between spanners if it can be. Both halves keep the first column."""
    columns = grid.columns
    places = range(2, len(columns))
    between_spanners = [j for j in places if columns[j].spanner != columns[j - 1].spanner]
    cut = min(between_spanners or places, key=lambda j: abs(j - (len(columns) + 1) / 2))
    continued = grid.number
    if continued and not continued.endswith("(continued)"):
        continued = say("{} (continued)", continued)
    first = replace(grid, columns=columns[:cut], notes=())
    second = replace(grid, columns=[columns[0], *columns[cut:]], title="", number=continued)
    return first, second
