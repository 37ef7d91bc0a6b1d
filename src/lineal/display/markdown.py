"""This module writes a paper as Markdown with pipe tables, which Quarto turns into Word and PDF tables."""

import base64
import re
from collections.abc import Iterable

from lineal.display.blocks import Code, Heading, Paragraph, Picture, printable
from lineal.display.grid import Grid, Typeset
from lineal.prose import lines_of, runs_of

_SPECIAL = re.compile(
    r"""
    [\\`*_{}\[\]<>\#|$~^@&!"']  # These are markup anywhere.
    | (?<=-)-                   # Two hyphens make a dash.
    """,
    re.VERBOSE,
)
_OPENS_BLOCK = re.compile(r"^(\d{0,9})([-+=:.)])(?!\d)")  # Such a line would begin a list, a rule or a definition.
_MARKS = {"italic": "*", "bold": "**"}
_WIDEST_WORDS = 18
_WIDEST_NUMBERS = 30
_LINE_BREAK = "  \n"
_INDENT = "\u2003"  # Ordinary spaces would be dropped from a cell.


def to_markdown(blocks: Iterable[Typeset]) -> str:
    """Return the blocks as Markdown, with any figures embedded in it."""
    return "\n\n".join(map(_block, blocks)) + "\n"


def inline(text: str) -> str:
    """Return running text in its fonts."""
    lines = [_OPENS_BLOCK.sub(r"\1\\\2", _line(line)) for line in lines_of(text)]
    return _LINE_BREAK.join(lines)


def _escaped(text: str) -> str:
    return _SPECIAL.sub(lambda match: "\\" + match[0], printable(text))


def _line(text: str) -> str:
    pieces = []
    for run in runs_of(text):
        mark = _MARKS.get(run.font, "")
        pieces.append(mark + _escaped(run.text) + mark)
    return "".join(pieces).strip()


def _block(block: Typeset) -> str:
    match block:
        case Heading():
            return f"{'#' * block.level} {_line(block.text)}"
        case Paragraph():
            return inline(block.text)
        case Code():
            return "\n".join("    " + printable(line) for line in block.text.split("\n"))
        case Picture():
            encoded = base64.b64encode(block.image("png")).decode()
            # The backslash keeps Pandoc from repeating the description as a caption.
            return _captioned(block, f"![{_escaped(block.title)}](data:image/png;base64,{encoded})\\ ")
        case Grid():
            return _captioned(block, _table(block))


def _captioned(block: Grid | Picture, content: str) -> str:
    """Put the number and the title above a table or a figure, and its notes below."""
    lines = []
    if block.number:
        lines.append(f"**{block.number}**")
    if block.title:
        lines.append(f"*{_escaped(block.title).strip()}*")
    parts = [_LINE_BREAK.join(lines), content, _LINE_BREAK.join(map(inline, block.notes))]
    return "\n\n".join(filter(None, parts))


def _table(grid: Grid) -> str:
    headings = grid.flat_headings()
    lines = [_row(map(_line, headings)), _row(_rules(grid, headings))]
    for i, (first, *others) in enumerate(grid.rows):
        indent = _INDENT if i in grid.indented else ""
        lines.append(_row([indent + _line(first), *map(_line, others)]))
    return "\n".join(lines)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _rules(grid: Grid, headings: list[str]) -> list[str]:
    """Return the dashes under each heading. Pandoc takes a column's alignment and relative width from them."""
    rules = []
    for heading, column in zip(headings, grid.columns, strict=True):
        # Headings and words can wrap, and so leave their room to the numbers, which must not.
        longest = max(map(len, ("", *heading.split(), *column.cells)))
        dashes = "-" * (min(longest, _WIDEST_WORDS if column.align == "left" else _WIDEST_NUMBERS) + 3)
        rules.append({"left": f":{dashes}", "point": f"{dashes}:", "centre": f":{dashes}:"}[column.align])
    return rules
