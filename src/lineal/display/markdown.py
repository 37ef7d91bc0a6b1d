"""Blocks as Markdown with pipe tables, which Quarto turns into Word and PDF tables."""

import base64
import re
from collections.abc import Iterable

from lineal.display.blocks import Block, Code, Heading, Paragraph, Picture, Table, printable

_SPECIAL = re.compile(r"""[\\`*_{}\[\]<>#|$~^@&!"']|(?<=-)-|^[-+=:>]|(?<=^\d)[.)]|(?<=^\d\d)[.)]""")


def _escaped(text: str, *, cell: bool = False) -> str:
    text = printable(text).strip()
    if cell and re.fullmatch(r"-?[\d.]+(e[-+]\d+)?", text):
        return text
    return _SPECIAL.sub(lambda match: "\\" + match[0], text)


def to_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_block, blocks)) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"{'#' * block.level} {_escaped(block.text)}" if block.level else f"**{_escaped(block.text)}**"
        case Paragraph():
            return "  \n".join(map(_escaped, block.text.split("\n")))
        case Code():
            return "\n".join("    " + printable(line) for line in block.text.split("\n"))
        case Picture():
            return (
                f"![{_escaped(block.caption)}](data:image/png;base64,{base64.b64encode(block.image('png')).decode()})"
            )
        case Table():
            return _table(block)


def _table(table: Table) -> str:
    # Pandoc takes the columns' relative widths from the dashes.
    widths = [
        min(max(map(len, (name, *cells))), 30) + 3 for name, cells in zip(table.header, table.columns, strict=True)
    ]
    rule = [f":{'-' * width}" if i in table.left else f"{'-' * width}:" for i, width in enumerate(widths)]
    header, *rows = ([_escaped(cell, cell=True) for cell in row] for row in (table.header, *table.rows))
    grid = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    return "\n\n".join(filter(None, (_escaped(table.title), grid, "  \n".join(map(_escaped, table.notes)))))
