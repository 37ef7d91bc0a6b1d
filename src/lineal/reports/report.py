"""Results, figures and prose as one document."""

import os
import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

from lineal.display.blocks import Block, Heading, Paragraph, Picture, tabulate
from lineal.display.result import Result, checked_target
from lineal.errors import LinealError
from lineal.models.core.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class Report(Result):
    """The result of `report`."""

    parts: list[Block]

    def blocks(self) -> list[Block]:
        return list(self.parts)

    def tidy(self) -> pd.DataFrame:
        raise LinealError("A report is many tables, so it has no tidy or CSV form. Use those of one result.")


def report(*items: object, to: str | os.PathLike[str] | None = None, title: str | None = None) -> Report | None:
    """Write results, data frames, figures and prose `to` a .docx, .html or .pdf file; without `to`, return the report.

    Given only a fit, it writes the whole analysis. In prose, a line that begins with "# " is a heading and the rest is
    plain text. A pair (figure, "caption") has a caption.

    >>> whole = li.report(li.lm("mpg ~ wt * hp", li.dataset("mtcars")))
    >>> "Johnson-Neyman" in whole.to_text()
    True
    """
    target = None if to is None else checked_target(to)
    if not items:
        raise LinealError("There is nothing to report. Give a fit, or results, figures and prose.")
    if len(items) == 1 and isinstance(items[0], Model):
        from lineal.reports.full_analysis import full_analysis

        title = title or f"Analysis of {items[0].problem.response_label}"
        parts = full_analysis(items[0])
    else:
        parts = [block for item in items for block in _blocks(item)]
    document = Report([Heading(title, 1), *parts] if title else parts)
    if target is None:
        return document
    document.save(target)
    return None


def _blocks(item: Any) -> list[Block]:
    if isinstance(item, Result):
        return item.blocks()
    if isinstance(item, str):
        return _prose(item)
    if isinstance(item, pd.DataFrame | pd.Series):
        return [_data_table(pd.DataFrame(item))]
    figure, caption = item if isinstance(item, tuple) and len(item) == 2 else (item, "")
    if hasattr(figure, "savefig") and hasattr(figure, "get_figwidth"):
        return [Picture(figure, str(caption))]
    raise LinealError(
        f"A report cannot hold a {type(item).__name__}. Give results, data frames, matplotlib figures or text."
    )


def _prose(text: str) -> list[Block]:
    """Divide text at its empty lines and its headings."""
    blocks: list[Block] = []
    for piece in re.split(r"\n\s*\n|^\s*(#+ .*)$", text, flags=re.MULTILINE):
        piece = (piece or "").strip()
        if re.match("#+ ", piece):
            blocks.append(Heading(piece.lstrip("# "), 2))
        elif piece:
            blocks.append(Paragraph(" ".join(piece.split())))
    return blocks


def _data_table(frame: pd.DataFrame) -> Block:
    """An index is shown unless it only counts the rows."""
    if not frame.index.equals(pd.RangeIndex(len(frame))):
        frame = frame.reset_index(allow_duplicates=True).rename(columns={"index": ""})
    return tabulate(frame, {str(name): str(name) for name in frame.columns})
