"""Blocks as LaTeX, to be put into a document that loads booktabs."""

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
_HEADINGS = (r"\noindent\textbf", r"\section*", r"\subsection*")
_ESCAPES = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}", "[": "{[}", "]": "{]}"}
    | {mark: f"${code}$" for mark, code in _MATHEMATICS.items()}
)


def _escaped(text: str) -> str:
    return printable(text).strip().translate(_ESCAPES).replace("--", "-{}-")


def to_latex(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_block, blocks)) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"{_HEADINGS[block.level]}{{{_escaped(block.text)}}}"
        case Paragraph():
            return r"\noindent " + "\\newline\n".join(map(_escaped, block.text.split("\n")))
        case Code():
            return r"\noindent{\ttfamily " + "\\newline\n".join(map(_escaped, block.text.split("\n"))) + "}"
        case Picture():
            raise LinealError(
                "This report has figures, which a .tex file cannot hold. Write HTML, Word or PDF, or save a table."
            )
        case Table():
            return _table(block)


def _table(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return "{}" + " & ".join(map(_escaped, cells)) + r" \\"  # The braces keep a leading * from joining the \\.

    sides = "".join("l" if i in table.left else "r" for i in range(len(table.header)))
    head = [line(table.header), r"\midrule"] if any(table.header) else []
    grid = [
        rf"\noindent\begin{{tabular}}{{{sides}}}",
        r"\toprule",
        *head,
        *map(line, table.rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    title = rf"\noindent\textit{{{_escaped(table.title)}}}" if table.title else ""
    notes = (
        r"\noindent{\footnotesize " + "\\newline\n".join(map(_escaped, table.notes)) + r"\par}" if table.notes else ""
    )
    return "\n\n".join(filter(None, (title, "\n".join(grid), notes)))
