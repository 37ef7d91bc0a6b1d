"""Blocks as HTML: a fragment for a notebook, or a page that needs no other file."""

import base64
from collections.abc import Iterable, Sequence
from html import escape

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
    title = next((block.text for block in blocks if isinstance(block, Heading)), "Results")
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n<link rel="icon" href="data:,">\n'
        f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n</head>\n<body>\n{to_html(blocks)}\n</body>\n</html>\n"
    )


def to_html(blocks: Iterable[Block]) -> str:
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
            source, caption = base64.b64encode(block.image("svg")).decode(), escape(block.caption)
            image = f'<img src="data:image/svg+xml;base64,{source}" alt="{caption}" style="max-width:100%">'
            return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"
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
    return (
        "<div"
        f' style="overflow-x:auto;margin-top:1em"><table>{caption}{head}<tbody>\n{body}\n</tbody></table></div>{notes}'
    )
