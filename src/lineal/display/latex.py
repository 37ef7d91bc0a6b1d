"""This module writes blocks as LaTeX, to be put into a document that loads booktabs."""

from collections.abc import Iterable

from lineal.display.blocks import Block, Code, Heading, Paragraph, Picture, Table, printable
from lineal.errors import LinealError

_MATHEMATICS = {
    "α": r"\alpha",
    "β": r"\beta",
    "χ": r"\chi",
    "Δ": r"\Delta",
    "ε": r"\varepsilon",
    "η": r"\eta",
    "κ": r"\kappa",
    "λ": r"\lambda",
    "Λ": r"\Lambda",
    "τ": r"\tau",
    "ω": r"\omega",
    "²": "^2",
    "ₛ": "_s",
    "×": r"\times",
    "−": "-",
    "→": r"\rightarrow",
    "∝": r"\propto",
    "∞": r"\infty",
    "±": r"\pm",
    "<": "<",
    ">": ">",
    "|": "|",
    "~": r"\sim",
}
_HEADING_COMMANDS = {0: r"\noindent\textbf", 1: r"\section*", 2: r"\subsection*"}
_ESCAPES = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}", "[": "{[}", "]": "{]}"}
    | {mark: f"${code}$" for mark, code in _MATHEMATICS.items()}
)


def to_latex(blocks: Iterable[Block]) -> str:
    """Return the blocks as LaTeX, without a preamble."""
    return "\n\n".join(map(_block, blocks)) + "\n"


def _escaped(text: str) -> str:
    escaped = printable(text).strip().translate(_ESCAPES)
    return escaped.replace("--", "-{}-")  # LaTeX would join two hyphens into a dash.


def _with_breaks(lines: Iterable[str]) -> str:
    return "\\newline\n".join(map(_escaped, lines))


def _block(block: Block) -> str:
    match block:
        case Heading():
            return _HEADING_COMMANDS[block.level] + "{" + _escaped(block.text) + "}"
        case Paragraph():
            return r"\noindent " + _with_breaks(block.text.split("\n"))
        case Code():
            return r"\noindent{\ttfamily " + _with_breaks(block.text.split("\n")) + "}"
        case Picture():
            raise LinealError(
                "This report has figures, which a .tex file cannot hold. Write HTML, Word or PDF, or save a table."
            )
        case Table():
            return _table(block)


def _table(table: Table) -> str:
    paragraphs = []
    if table.title:
        paragraphs.append(r"\noindent\textit{" + _escaped(table.title) + "}")
    paragraphs.append(_tabular(table))
    if table.notes:
        paragraphs.append(r"\noindent{\footnotesize " + _with_breaks(table.notes) + r"\par}")
    return "\n\n".join(paragraphs)


def _tabular(table: Table) -> str:
    """Return the tabular environment that holds a table's cells."""
    alignments = "".join("l" if j in table.left else "r" for j in range(len(table.header)))
    lines = [r"\noindent\begin{tabular}{" + alignments + "}", r"\toprule"]
    if table.has_header:
        lines += [_row(table.header), r"\midrule"]
    lines += map(_row, table.rows)
    lines += [r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines)


def _row(cells: Iterable[str]) -> str:
    # The braces keep a leading * from joining the \\ that ends the row before.
    return "{}" + " & ".join(map(_escaped, cells)) + r" \\"
