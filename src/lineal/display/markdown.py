"""This module writes blocks as Markdown with pipe tables, which Quarto turns into Word and PDF tables."""

import base64
import re
from collections.abc import Iterable

from lineal.display.blocks import Block, Code, Heading, Paragraph, Picture, Table, printable

_SPECIAL = re.compile(
    r"""
    [\\`*_{}\[\]<>\#|$~^@&!"']       # These are markup anywhere.
    | (?<=-)-                        # Two hyphens make a dash.
    | ^[-+=:>]                       # These begin a list, a rule, a definition or a quotation.
    | (?<=^\d)[.)] | (?<=^\d\d)[.)]  # These begin a numbered list.
    """,
    re.VERBOSE,
)
_NUMBER = re.compile(r"-?[\d.]+(e[-+]\d+)?")
_LINE_BREAK = "  \n"


def to_markdown(blocks: Iterable[Block]) -> str:
    """Return the blocks as Markdown, with any figures embedded in it."""
    return "\n\n".join(map(_block, blocks)) + "\n"


def _escaped(text: str) -> str:
    return _SPECIAL.sub(lambda match: "\\" + match[0], printable(text).strip())


def _escaped_cell(text: str) -> str:
    """Escape a table's cell. A number is left as it is, since it cannot begin a list there."""
    text = printable(text).strip()
    return text if _NUMBER.fullmatch(text) else _escaped(text)


def _block(block: Block) -> str:
    match block:
        case Heading(level=0):
            return f"**{_escaped(block.text)}**"
        case Heading():
            return f"{'#' * block.level} {_escaped(block.text)}"
        case Paragraph():
            return _LINE_BREAK.join(map(_escaped, block.text.split("\n")))
        case Code():
            return "\n".join("    " + printable(line) for line in block.text.split("\n"))
        case Picture():
            encoded = base64.b64encode(block.image("png")).decode()
            return f"![{_escaped(block.caption)}](data:image/png;base64,{encoded})"
        case Table():
            return _table(block)


def _table(table: Table) -> str:
    lines = [_row(map(_escaped_cell, table.header)), _row(_rules(table))]
    for cells in table.rows:
        lines.append(_row(map(_escaped_cell, cells)))
    title = _escaped(table.title)
    grid = "\n".join(lines)
    notes = _LINE_BREAK.join(map(_escaped, table.notes))
    return "\n\n".join(part for part in (title, grid, notes) if part)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _rules(table: Table) -> list[str]:
    """Return the dashes under each heading. Pandoc takes a column's alignment and relative width from them."""
    rules = []
    for j, (heading, cells) in enumerate(zip(table.header, table.columns, strict=True)):
        longest = max(map(len, (heading, *cells)))
        dashes = "-" * (min(longest, 30) + 3)
        rules.append(f":{dashes}" if j in table.left else f"{dashes}:")
    return rules
