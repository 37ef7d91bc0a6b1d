"""This module defines the base class of all results, which shows them and saves them."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from lineal.data.files.writing import replacing, require_folder
from lineal.data.spreadsheet import to_csv
from lineal.display import paper
from lineal.display.blocks import Block
from lineal.display.grid import Typeset
from lineal.display.html import to_html, to_page
from lineal.display.latex import to_latex
from lineal.display.markdown import to_markdown
from lineal.display.statements import Prose, Statement, stated
from lineal.display.text import to_text
from lineal.errors import LinealError, listing
from lineal.spellings import naming_our_options, no_such_member

SUFFIXES = (".html", ".docx", ".pdf", ".md", ".tex", ".csv", ".txt")


def checked_target(path: str | os.PathLike[str]) -> Path:
    """Return the path to save to, after checking that its format is known and that its folder exists."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in SUFFIXES:
        raise LinealError(f"Cannot tell the format of '{target}'. End its name with one of {listing(SUFFIXES)}.")
    require_folder(target)
    return target


class Result(ABC):
    """A result describes itself once, in `blocks`; the terminal, the notebook and every file format show that."""

    @abstractmethod
    def blocks(self) -> list[Block]:
        """Return the result as headings, paragraphs and tables."""

    @abstractmethod
    def tidy(self) -> pd.DataFrame:
        """Return the result's main table, at full precision."""

    @abstractmethod
    def _statements(self) -> list[Statement]:
        """Return the findings, each as a sentence."""

    def apa(self, term: str | None = None) -> Prose:
        """Return the findings in APA style, a line for each, or one term's figures alone."""
        return stated(self._statements(), term)

    def _for_paper(self, *, is_document: bool = False) -> list[Typeset]:
        """Tables and figures have numbers only in a document."""
        return paper.typeset(self.blocks(), numbered=is_document)

    def to_text(self) -> str:
        """Return the result as plain text."""
        return to_text(self.blocks())

    def to_markdown(self) -> str:
        """Return the result as Markdown."""
        return to_markdown(self._for_paper())

    def to_html(self) -> str:
        """Return the result as a fragment of HTML."""
        return to_html(self._for_paper())

    def to_latex(self) -> str:
        """Return the result as LaTeX, for a document that loads booktabs."""
        return to_latex(self._for_paper())

    def to_csv(self) -> str:
        """Return the tidy table as CSV."""
        return to_csv(self.tidy())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result as .docx, .html, .pdf, .md, .tex, .csv or .txt, by the end of the name."""
        target = checked_target(path)
        content = self._file_content(target.suffix.lower())
        with replacing(target) as draft:
            draft.write_bytes(content)

    def _file_content(self, suffix: str) -> bytes:
        """Return the bytes of a file with one of the known suffixes. Word and PDF writers load only when needed."""
        match suffix:
            case ".docx":
                from lineal.display.word import to_word

                return to_word(self._for_paper(is_document=True))
            case ".pdf":
                from lineal.display.pdf import to_pdf

                return to_pdf(self._for_paper(is_document=True))
            case ".html":
                return to_page(self._for_paper(is_document=True)).encode()
            case ".csv":
                return self.to_csv().encode("utf-8-sig")  # Excel needs the byte order mark to read UTF-8.
            case ".md":
                return self.to_markdown().encode()
            case ".tex":
                return self.to_latex().encode()
            case _:
                return self.to_text().encode()

    def __init_subclass__(cls) -> None:
        for name in ("tidy", "predict"):  # These are the methods to which R's own options are brought.
            if name in vars(cls):
                setattr(cls, name, naming_our_options(vars(cls)[name]))

    if not TYPE_CHECKING:  # A type checker would take any name for a member.

        def __getattr__(self, name: str) -> object:
            if hasattr(type(self), name):  # A property has failed, and its own error is the one to show.
                return object.__getattribute__(self, name)
            raise no_such_member(self, name)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()

    def _repr_markdown_(self) -> str:
        return self.to_markdown()
