"""This module writes a paper as LaTeX: a fragment for a document that loads booktabs, or a whole document."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from lineal.display import page
from lineal.display.blocks import Code, Heading, Paragraph, Picture, printable
from lineal.display.grid import Grid, GridColumn, Typeset
from lineal.errors import LinealError
from lineal.prose import lines_of

_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[margin=1in]{geometry}
\usepackage{iftex}
\ifPDFTeX\usepackage[T1]{fontenc}\usepackage{mathptmx}\else\usepackage{fontspec}\fi
\usepackage{booktabs,graphicx,longtable,pdflscape}
\begin{document}
\raggedright\setlength{\parindent}{0.5in}
"""
_GREEK = {
    letter: "\\" + unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_MATHEMATICS = {
    **_GREEK,
    "Δ": r"\Delta",
    "Λ": r"\Lambda",
    "²": "^2",
    "³": "^3",
    "×": r"\times",
    "−": "-",
    "→": r"\rightarrow",
    "∝": r"\propto",
    "∞": r"\infty",
    "±": r"\pm",
    "≤": r"\leq",
    "≥": r"\geq",
    "<": "<",
    ">": ">",
    "|": "|",
    "~": r"\sim",
}
_ESCAPES = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}", "[": "{[}", "]": "{]}"}
    | {mark: f"${code}$" for mark, code in _MATHEMATICS.items()}
    | {"\u00a0": "~"}
)
_FONTS = {"italic": r"\textit", "bold": r"\textbf", "subscript": r"\textsubscript", "superscript": r"\textsuperscript"}
_HEADING_COMMANDS = {1: r"\section*", 2: r"\subsection*"}
_MOST_ROWS_ON_A_PAGE = 32


def to_latex(blocks: Iterable[Typeset]) -> str:
    """Return the blocks as LaTeX, without a preamble."""
    return "\n\n".join(_block(block, None, is_document=False) for block in blocks) + "\n"


def to_document(blocks: Sequence[Typeset], figure_files: Mapping[int, str]) -> str:
    """Return a whole document. Each picture has the name of its file, by its position among the blocks."""
    body = [_block(block, figure_files.get(position), is_document=True) for position, block in enumerate(blocks)]
    return _PREAMBLE + "\n\n".join(body) + "\n\\end{document}\n"


def _escaped(text: str) -> str:
    escaped = printable(text).translate(_ESCAPES)
    return escaped.replace("--", "-{}-")  # LaTeX would join two hyphens into a dash.


def _line(text: str) -> str:
    pieces = []
    for run in page.unbroken_runs(text):
        command = _FONTS.get(run.font)
        pieces.append(f"{command}{{{_escaped(run.text)}}}" if command else _escaped(run.text))
    return "".join(pieces).strip()


def _lines(text: str) -> str:
    return "\\newline\n".join(map(_line, lines_of(text)))


def _block(block: Typeset, figure_file: str | None, *, is_document: bool) -> str:
    match block:
        case Heading():
            return _HEADING_COMMANDS[block.level] + "{" + _line(block.text) + "}"
        case Paragraph():
            return _lines(block.text)
        case Code():
            return r"{\noindent\small\ttfamily\raggedright " + _lines(block.text) + r"\par}"
        case Picture():
            if figure_file is None:
                raise LinealError("LaTeX needs each figure in a file of its own. Use save('name.tex') to write them.")
            width = block.width_within(*page.FIGURE_INCHES)
            image = rf"\noindent\includegraphics[width={width:.2f}in]{{{figure_file}}}"
            return _kept_together(_captioned(block, image))
        case Grid() if is_document:
            return "\n\n".join(map(_fitted_table, page.fitted(block)))
        case Grid():
            return _captioned(block, _tabular(block, ["l" if each.align == "left" else "c" for each in block.columns]))


def _captioned(block: Grid | Picture, content: str) -> str:
    """Put the number and the title above a table or a figure, and its notes below."""
    paragraphs = []
    if block.number:
        paragraphs.append(r"\noindent\textbf{" + _escaped(block.number) + r"}\par\nobreak\smallskip")
    if block.title:
        paragraphs.append(r"\noindent\textit{" + _line(block.title) + r"}\par\nobreak\smallskip")
    paragraphs.append(content + r"\par")
    paragraphs += [r"\smallskip{\noindent\small " + _lines(note) + r"\par}" for note in block.notes]
    return "\n".join(paragraphs)


def _kept_together(content: str) -> str:
    return "\\bigskip\\noindent\\begin{minipage}{\\linewidth}\n" + content + "\n\\end{minipage}\\bigskip"


def _fitted_table(fitted: page.Fitted) -> str:
    grid = fitted.grid
    formats = [f"p{{{width - 2 * page.CELL_PADDING:.1f}pt}}" for width in fitted.widths]
    is_long = grid.n_rows > _MOST_ROWS_ON_A_PAGE
    size = rf"\fontsize{{{fitted.font_size}}}{{{fitted.font_size + 3}}}\selectfont"
    spacing = rf"\setlength{{\tabcolsep}}{{{page.CELL_PADDING}pt}}"
    table = _captioned(grid, "{" + size + spacing + "\n" + _tabular(grid, formats, is_long=is_long) + "}")
    table = "\\bigskip\n" + table if is_long else _kept_together(table)
    return "\\begin{landscape}\n" + table + "\n\\end{landscape}" if fitted.is_landscape else table


def _tabular(grid: Grid, formats: Sequence[str], *, is_long: bool = False) -> str:
    """Return the environment that holds a table's cells. A long one repeats its header on each page."""
    environment = "longtable" if is_long else "tabular"
    indentation = "" if is_long else r"\noindent"
    lines = [indentation + r"\begin{" + environment + "}{" + "".join(formats) + "}", r"\toprule"]
    alignments = [_alignment(column, form) for column, form in zip(grid.columns, formats, strict=True)]
    if grid.spanners:
        lines += _spanner_lines(grid)
    if grid.has_header:
        lines += [_row([_line(column.heading) for column in grid.columns], alignments), r"\midrule"]
    if is_long:
        lines.append(r"\endhead")

    columns = [_cells(column, grid.indented if j == 0 else frozenset()) for j, column in enumerate(grid.columns)]
    for i, cells in enumerate(zip(*columns, strict=True)):
        if i == grid.n_rows - grid.n_footer_rows:
            lines.append(r"\midrule")
        lines.append(_row(cells, alignments))
    return "\n".join([*lines, r"\bottomrule", r"\end{" + environment + "}"])


def _alignment(column: GridColumn, form: str) -> str:
    """A column of fixed width is justified unless each cell says otherwise."""
    if not form.startswith("p"):
        return ""
    return r"\raggedright " if column.align == "left" else r"\centering "


def _spanner_lines(grid: Grid) -> list[str]:
    cells = []
    rules = []
    first = 1
    for text, count in grid.spanners:
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{_line(text)}}}")
        if text:
            rules.append(rf"\cmidrule(lr){{{first}-{first + count - 1}}}")
        first += count
    return [" & ".join(cells) + r" \tabularnewline", "".join(rules)]


def _cells(column: GridColumn, indented: frozenset[int]) -> list[str]:
    cells = [(r"\quad " if i in indented else "") + _line(cell) for i, cell in enumerate(column.cells)]
    if column.align != "point":
        return cells
    width = page.numbers_ems(column) * 1.05
    boxes = []
    for cell, padding in zip(cells, page.point_padding(column), strict=True):
        room = rf"\hspace{{{padding:.2f}em}}" if padding else ""
        boxes.append(rf"\makebox[{width:.2f}em][r]{{{cell}{room}}}" if cell else "")
    return boxes


def _row(cells: Iterable[str], alignments: Sequence[str]) -> str:
    # The braces keep a leading * from joining the command that ends the row before.
    aligned = [alignment + cell for alignment, cell in zip(alignments, cells, strict=True)]
    return "{}" + " & ".join(aligned) + r" \tabularnewline"
