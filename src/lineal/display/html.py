"""This module writes blocks as HTML: a fragment for a notebook, or a page that needs no other file."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from typing import Literal

from lineal.display.blocks import Block, Code, Heading, Paragraph, Picture, Table

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1b1b1b; background: #fff; margin: 0 auto; max-width: 52rem;
  padding: 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #ddd }
table { border-collapse: collapse; border-block: 1.5px solid; font-size: .9em; font-variant-numeric: tabular-nums }
th, td { padding: .2em .6em; white-space: pre }
thead { border-bottom: 1px solid }
caption, figcaption { font-style: italic }
figure { margin: 1.5rem 0 }
figcaption, small { font-size: .85em; color: #444 }
pre { background: #f4f4f4; padding: .8em; overflow-x: auto }
"""


def to_page(blocks: Sequence[Block]) -> str:
    """Return a whole HTML page, whose title is the first heading."""
    title = next((block.text for block in blocks if isinstance(block, Heading)), "Results")
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n<link rel="icon" href="data:,">\n'
        f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n</head>\n<body>\n{to_html(blocks)}\n</body>\n</html>\n"
    )


def to_html(blocks: Iterable[Block]) -> str:
    """Return a fragment of HTML, to be put into a notebook or a page."""
    # The classes keep MathJax from reading a label's dollar signs as mathematics.
    return '<div class="lineal tex2jax_ignore mathjax_ignore">\n' + "\n".join(map(_block, blocks)) + "\n</div>"


def _block(block: Block) -> str:
    match block:
        case Heading(level=0):
            return f"<p><strong>{escape(block.text)}</strong></p>"
        case Heading():
            return f"<h{block.level}>{escape(block.text)}</h{block.level}>"
        case Code():
            return f"<pre><code>{escape(block.text)}</code></pre>"
        case Picture():
            return _picture(block)
        case Paragraph():
            lines = block.text.split("\n")
            return f"<p>{_with_breaks(lines)}</p>"
        case Table():
            return _table(block)


def _with_breaks(lines: Iterable[str]) -> str:
    return "<br>".join(map(escape, lines))


def _picture(picture: Picture) -> str:
    encoded = base64.b64encode(picture.image("svg")).decode()
    caption = escape(picture.caption)
    image = f'<img src="data:image/svg+xml;base64,{encoded}" alt="{caption}" style="max-width:100%">'
    return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"


def _table(table: Table) -> str:
    alignments = ["left" if j in table.left else "right" for j in range(len(table.header))]
    pieces = ['<div style="overflow-x:auto;margin-top:1em"><table>']
    if table.title:
        pieces.append(f'<caption style="caption-side:top;text-align:left">{escape(table.title)}</caption>')
    if table.has_header:
        pieces.append(f"<thead>{_row('th', table.header, alignments)}</thead>")
    body = "\n".join(_row("td", cells, alignments) for cells in table.rows)
    pieces.append(f"<tbody>\n{body}\n</tbody></table></div>")
    if table.notes:
        pieces.append(f"<p><small>{_with_breaks(table.notes)}</small></p>")
    return "".join(pieces)


def _row(tag: Literal["th", "td"], cells: Sequence[str], alignments: Sequence[str]) -> str:
    elements = [
        f'<{tag} style="text-align:{alignment}">{escape(cell)}</{tag}>'
        for cell, alignment in zip(cells, alignments, strict=True)
    ]
    return f"<tr>{''.join(elements)}</tr>"
