"""This module writes blocks as plain text, for a terminal."""

import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

from lineal.display import console
from lineal.display.blocks import Block, Code, Heading, Paragraph, Picture, printable
from lineal.display.grid import Grid, Typeset

_LINE_WIDTH = 100
_UNDERLINES = {1: "=", 2: "-"}  # The keys are the levels of headings.


def to_text(blocks: Iterable[Block]) -> str:
    """Return the blocks as plain text, in which a figure is shown only by its title."""
    return "\n\n".join(map(_block, console.typeset(blocks)))


def _block(block: Typeset) -> str:
    match block:
        case Heading(level=0):
            return printable(block.text)
        case Heading():
            underline = _UNDERLINES[block.level] * len(block.text)
            return f"{printable(block.text)}\n{underline}"
        case Code():
            return "\n".join("    " + printable(line) for line in block.text.split("\n"))
        case Picture():
            return _wrapped(f"[Figure: {block.title}]" if block.title else "[Figure]")
        case Paragraph():
            return _wrapped(block.text)
        case Grid():
            return _table(block)


def _wrapped(text: str) -> str:
    lines = [
        textwrap.fill(printable(line), _LINE_WIDTH, break_long_words=False, break_on_hyphens=False)
        for line in text.split("\n")
    ]
    return "\n".join(lines)


def _display_width(text: str) -> int:
    """Return the columns that text takes in a terminal: none for an accent, and two for a wide East Asian character."""
    if text.isascii():
        return len(text)
    width = 0
    for char in text:
        if not unicodedata.combining(char):
            width += 2 if unicodedata.east_asian_width(char) in ("W", "F") else 1
    return width


def _padded(column: Sequence[str], *, align_left: bool) -> list[str]:
    """Pad the cells of a column to the same width."""
    cells = [printable(cell) for cell in column]
    width = max(map(_display_width, cells))
    padded = []
    for cell in cells:
        gap = " " * (width - _display_width(cell))
        padded.append(cell + gap if align_left else gap + cell)
    return padded


def _table(grid: Grid) -> str:
    columns = []
    for j, (heading, column) in enumerate(zip(grid.flat_headings(), grid.columns, strict=True)):
        cells = [f"  {cell}" if j == 0 and i in grid.indented else cell for i, cell in enumerate(column.cells)]
        columns.append(_padded([heading, *cells], align_left=column.align == "left"))
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    if not grid.has_header:
        lines = lines[1:]

    if grid.title:
        lines.insert(0, _wrapped(grid.title))
    lines += map(_wrapped, grid.notes)
    return "\n".join(lines)
