"""Blocks as an HTML fragment, for a notebook."""

from collections.abc import Iterable
from html import escape

from lineal.display.blocks import Block, Heading, Paragraph, Table


def to_html(blocks: Iterable[Block]) -> str:
    # The classes keep MathJax from reading a label's dollar signs as mathematics.
    return '<div class="lineal tex2jax_ignore mathjax_ignore">\n' + "\n".join(map(_block, blocks)) + "\n</div>"


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"<p><strong>{escape(block.text)}</strong></p>"
        case Paragraph():
            return "<p>" + "<br>".join(map(escape, block.text.split("\n"))) + "</p>"
        case Table():
            return _table(block)


def _table(table: Table) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        sides = ("left" if i in table.left else "right" for i in range(len(table.header)))
        pairs = zip(sides, cells, strict=True)
        return (
            "<tr>"
            + "".join(f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>' for side, cell in pairs)
            + "</tr>"
        )

    caption = (
        f'<caption style="caption-side:top;text-align:left">{escape(table.title)}</caption>' if table.title else ""
    )
    head = f"<thead>{row('th', table.header)}</thead>" if any(table.header) else ""
    body = "\n".join(row("td", cells) for cells in table.rows)
    notes = "<p><small>" + "<br>".join(map(escape, table.notes)) + "</small></p>" if table.notes else ""
    return f"<table>{caption}{head}<tbody>\n{body}\n</tbody></table>{notes}"
