"""This module writes a paper as HTML: a fragment for a notebook, or a page that needs no other file."""

import base64
from collections.abc import Iterable, Sequence
from html import escape

from lineal.display import page
from lineal.display.blocks import Code, Heading, Paragraph, Picture
from lineal.display.grid import Grid, GridColumn, Typeset

_STYLE = """
body { font: 17px/1.55 "Times New Roman", Times, serif; color: #111; background: #fff; margin: 0 auto;
  max-width: 46rem; padding: 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.45em; text-align: center }
h2 { font-size: 1.15em; margin-top: 2.2rem }
table { min-width: 100%; font-size: .9em; overflow-wrap: normal }
th, td { padding: .2em .5em }
pre { background: #f4f4f4; padding: .8em; overflow-x: auto; font-size: .8em }
"""
_TAGS = {"italic": "i", "bold": "b", "subscript": "sub", "superscript": "sup"}
_MOST_UNWRAPPED = 30  # A column of words is wrapped only if one has more characters than this.
_RULE = "1px solid"


def to_page(blocks: Sequence[Typeset]) -> str:
    """Return a whole HTML page, whose title is the first heading."""
    title = next((block.text for block in blocks if isinstance(block, Heading)), "Results")
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n<link rel="icon" href="data:,">\n'
        f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n</head>\n<body>\n{to_html(blocks)}\n</body>\n</html>\n"
    )


def to_html(blocks: Iterable[Typeset]) -> str:
    """Return a fragment of HTML, to be put into a notebook or a page."""
    # The classes keep MathJax from reading a label's dollar signs as mathematics.
    return '<div class="lineal tex2jax_ignore mathjax_ignore">\n' + "\n".join(map(_block, blocks)) + "\n</div>"


def inline(text: str) -> str:
    """Return running text in its fonts."""
    pieces = []
    for run in page.unbroken_runs(text):
        escaped = escape(run.text).replace("\n", "<br>")
        tag = _TAGS.get(run.font)
        pieces.append(f"<{tag}>{escaped}</{tag}>" if tag else escaped)
    return "".join(pieces)


def _block(block: Typeset) -> str:
    match block:
        case Heading():
            return f"<h{block.level}>{inline(block.text)}</h{block.level}>"
        case Code():
            return f"<pre><code>{escape(block.text)}</code></pre>"
        case Picture():
            return _captioned(block, _image(block))
        case Paragraph():
            return f"<p>{inline(block.text)}</p>"
        case Grid():
            return _captioned(block, f'<div style="overflow-x:auto">{_table(block)}</div>')


def _captioned(block: Grid | Picture, content: str) -> str:
    """Put the number and the title above a table or a figure, and its notes below."""
    lines = []
    if block.number:
        lines.append(f"<b>{escape(block.number)}</b>")
    if block.title:
        lines.append(f"<i>{inline(block.title)}</i>")
    pieces = ['<figure style="margin:1.6em 0">']
    if lines:
        pieces.append(f'<figcaption style="text-align:left;margin-bottom:.5em">{"<br>".join(lines)}</figcaption>')
    pieces.append(content)
    pieces += [f'<p style="font-size:.85em;margin:.4em 0 0">{inline(note)}</p>' for note in block.notes]
    return "".join(pieces) + "</figure>"


def _image(picture: Picture) -> str:
    encoded = base64.b64encode(picture.image("svg")).decode()
    return f'<img src="data:image/svg+xml;base64,{encoded}" alt="{escape(picture.title)}" style="max-width:100%">'


def _table(grid: Grid) -> str:
    style = f"border-collapse:collapse;border-top:{_RULE};border-bottom:{_RULE};font-variant-numeric:tabular-nums"
    header = f'<thead style="border-bottom:{_RULE}">{_header(grid)}</thead>' if grid.has_header else ""
    columns = [_cells(column, grid.indented if j == 0 else frozenset()) for j, column in enumerate(grid.columns)]
    rows = [f"<tr>{''.join(cells)}</tr>" for cells in zip(*columns, strict=True)]
    n_body_rows = len(rows) - grid.n_footer_rows
    body = "<tbody>\n" + "\n".join(rows[:n_body_rows]) + "\n</tbody>"
    if grid.n_footer_rows:
        body += f'<tbody style="border-top:{_RULE}">\n' + "\n".join(rows[n_body_rows:]) + "\n</tbody>"
    return f'<table style="{style}">{header}{body}</table>'


def _header(grid: Grid) -> str:
    rows = []
    if grid.spanners:
        cells = []
        for text, count in grid.spanners:
            rule = f'<div style="border-bottom:{_RULE}">{inline(text)}</div>' if text else ""
            cells.append(f'<th colspan="{count}" style="text-align:center;font-weight:normal">{rule}</th>')
        rows.append(cells)
    cells = []
    for column in grid.columns:
        side = "left" if column.align == "left" else "center"
        cells.append(f'<th scope="col" style="text-align:{side};font-weight:normal">{inline(column.heading)}</th>')
    return "".join(f"<tr>{''.join(cells)}</tr>" for cells in [*rows, cells])


def _cells(column: GridColumn, indented: frozenset[int]) -> list[str]:
    if column.align == "left":
        indent = f";padding-left:{page.INDENT_EMS + 0.5}em"
        is_narrow = max(map(len, column.cells), default=0) <= _MOST_UNWRAPPED
        style = "text-align:left;white-space:nowrap" if is_narrow else "text-align:left"
        return [
            f'<td style="{style}{indent if i in indented else ""}">{inline(cell)}</td>'
            for i, cell in enumerate(column.cells)
        ]
    contents = [inline(cell) for cell in column.cells]
    if column.align == "point":  # Boxes of one width, each with its number on the right, are centred in the column.
        width = page.numbers_ems(column) * 1.1
        for i, padding in enumerate(page.point_padding(column)):
            box = (
                f"display:inline-block;text-align:right;min-width:{width - padding:.2f}em;margin-right:{padding:.2f}em"
            )
            contents[i] = f'<span style="{box}">{contents[i]}</span>' if contents[i] else ""
    return [f'<td style="text-align:center;white-space:nowrap">{content}</td>' for content in contents]
