"""Results, figures and prose as one document."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from lineal.data.files.writing import replacing
from lineal.display import latex, paper
from lineal.display.blocks import Block, Heading, Paragraph, Picture, Table
from lineal.display.grid import Typeset
from lineal.display.result import Result, checked_target
from lineal.display.statements import Statement
from lineal.display.tabulate import frame_table
from lineal.errors import LinealError
from lineal.models.core.capabilities import RepeatedMeasures
from lineal.models.core.fit import Fit
from lineal.models.core.model import Model
from lineal.prose import say
from lineal.reports.cross_references import cross_referenced, is_figure
from lineal.reports.user_text import text_blocks


@dataclass(frozen=True, eq=False, repr=False)
class Report(Result):
    """The result of `report`."""

    parts: list[Block]
    _findings: list[Statement] | list[Result]

    def blocks(self) -> list[Block]:
        return list(self.parts)

    def tidy(self) -> pd.DataFrame:
        raise LinealError("A report is many tables, so it has no tidy or CSV form. Use those of one result.")

    def _statements(self) -> list[Statement]:
        statements = []
        for finding in self._findings:
            statements += finding._statements() if isinstance(finding, Result) else [finding]
        return statements

    def _for_paper(self, *, is_document: bool = True) -> list[Typeset]:
        return paper.typeset(self.blocks(), numbered=True)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report as .docx, .html, .pdf, .md, .tex or .txt. The figures of a .tex file go beside it."""
        target = checked_target(path)
        if target.suffix.lower() != ".tex":
            super().save(target)
            return
        blocks = self._for_paper()
        stem = "".join(char if char.isascii() and char.isalnum() else "-" for char in target.stem)  # LaTeX is fussy.
        figure_files = {}
        for position, block in enumerate(blocks):
            if isinstance(block, Picture):
                figure_files[position] = f"{stem}-{block.number.lower().replace(' ', '-')}.pdf"
                _write(target.with_name(figure_files[position]), block.image("pdf"))
        _write(target, latex.to_document(blocks, figure_files).encode())


def _write(target: Path, content: bytes) -> None:
    with replacing(target) as draft:
        draft.write_bytes(content)


def report(*items: object, to: str | os.PathLike[str] | None = None, title: str | None = None) -> Report | None:
    """Write results, data frames, figures and prose `to` a .docx, .html, .pdf or .tex file, or else return the report.

    Given only a fit, it writes the whole analysis. In prose, a line that begins with "# " is a heading and the rest is
    plain text, unless it comes from `markup` or `apa`. A figure has a title, and a note, as (figure, "title", "note").

    >>> whole = li.report(li.lm("mpg ~ wt * hp", li.dataset("mtcars")))
    >>> "Johnson-Neyman" in whole.to_text()
    True
    """
    target = None if to is None else checked_target(to)
    if not items:
        raise LinealError("There is nothing to report. Give a fit, or results, figures and prose.")
    if len(items) == 1 and isinstance(items[0], Model):
        from lineal.reports.full_analysis import full_analysis

        parts, findings = full_analysis(items[0], None if target is None else target.name)
        heading = title or say("Analysis of {}", items[0].problem.response_label)
        document = Report([Heading(heading, 1), *parts], findings)
    elif len(items) == 1 and isinstance(items[0], Fit) and (measures := items[0].capability(RepeatedMeasures)):
        from lineal.reports.full_analysis import repeated_analysis

        parts, findings = repeated_analysis(measures, None if target is None else target.name)
        heading = title or say("Analysis of {}", measures.model.problem.response_label)
        document = Report([Heading(heading, 1), *parts], findings)
    else:
        contents = [item[0] if isinstance(item, tuple) and item else item for item in items]
        parts = cross_referenced(contents, [_blocks(item) for item in items])
        results = [item for item in items if isinstance(item, Result)]
        document = Report([Heading(title, 1), *parts] if title else parts, results)
    if target is None:
        return document
    document.save(target)
    return None


def _blocks(item: Any) -> list[Block]:
    if isinstance(item, Result):
        return item.blocks()
    if isinstance(item, str):
        return text_blocks(item)
    content, *captions = item if isinstance(item, tuple) and 2 <= len(item) <= 3 else (item,)
    title, *notes = [caption if isinstance(caption, str) else str(caption) for caption in captions] or [""]
    if isinstance(content, pd.DataFrame | pd.Series):
        return [frame_table(pd.DataFrame(content), title, notes)]
    if isinstance(content, Result):
        return _retitled(content.blocks(), title, notes)
    if is_figure(content):
        return [Picture(content, title, notes)]
    raise LinealError(
        f"A report cannot hold a {type(content).__name__}. Give results, data frames, matplotlib figures or text."
    )


def _retitled(blocks: list[Block], title: str, notes: list[str]) -> list[Block]:
    """Give a result's first table the user's own title, and any note."""
    for position, block in enumerate(blocks):
        if isinstance(block, Table) and block.only != "console":
            table = replace(block, title=title, notes=[*notes, *block.notes])
            return [*blocks[:position], table, *blocks[position + 1 :]]
    return [Heading(title, 2), *blocks, *map(Paragraph, notes)]
