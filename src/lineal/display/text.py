"""Blocks as plain text, for a terminal."""

import textwrap
import unicodedata
from collections.abc import Iterable

from lineal.display.blocks import Block, Code, Heading, Paragraph, Picture, Table, printable

_WIDTH = 100


def to_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_block, blocks))


def _block(block: Block) -> str:
    match block:
        case Heading():
            return printable(block.text) + ("\n" + " =-"[block.level] * len(block.text)) * bool(block.level)
        case Code():
            return "\n".join("    " + printable(line) for line in block.text.split("\n"))
        case Picture():
            return _wrapped(f"[Figure: {block.caption}]" if block.caption else "[Figure]")
        case Paragraph():
            return _wrapped(block.text)
        case Table():
            return _table(block)


def _wrapped(text: str) -> str:
    lines = (
        textwrap.fill(printable(line), _WIDTH, break_long_words=False, break_on_hyphens=False)
        for line in text.split("\n")
    )
    return "\n".join(lines)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _table(table: Table) -> str:
    padded = []
    for i, (heading, column) in enumerate(zip(table.header, table.columns, strict=True)):
        cells = [printable(cell) for cell in (heading, *column)]
        width = max(map(_width, cells))
        gaps = (" " * (width - _width(cell)) for cell in cells)
        padded.append([cell + gap if i in table.left else gap + cell for cell, gap in zip(cells, gaps, strict=True)])
    lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    title = [_wrapped(table.title)] if table.title else []
    return "\n".join([*title, *(lines if any(table.header) else lines[1:]), *map(_wrapped, table.notes)])
