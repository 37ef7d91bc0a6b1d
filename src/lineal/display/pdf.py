"""This module writes a paper as a PDF. Typst gets the blocks as JSON, so that no text is ever read as markup."""

import json
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from lineal.display import page
from lineal.display.blocks import Code, Heading, Paragraph, Picture, printable_lines
from lineal.display.grid import Grid, GridColumn, Typeset
from lineal.errors import import_optional

Record = dict[str, object]


def to_pdf(blocks: Iterable[Typeset]) -> bytes:
    """Return the content of a PDF file, which the template document.typ lays out."""
    typst = import_optional("typst", "pdf", "PDF output")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        records = [record for i, block in enumerate(blocks) for record in _records(block, folder / f"{i}.png")]
        (folder / "blocks.json").write_text(json.dumps(records), "utf-8")
        template = shutil.copy(Path(__file__).with_name("document.typ"), folder)
        return bytes(typst.compile(template))


def _runs(text: str) -> list[tuple[str, str]]:
    return [(printable_lines(run.text), run.font) for run in page.unbroken_runs(text)]


def _caption(block: Grid | Picture) -> Record:
    return {"number": block.number, "title": _runs(block.title), "notes": list(map(_runs, block.notes))}


def _records(block: Typeset, image_path: Path) -> list[Record]:
    """Return a block as the template expects it. A picture's image is written to `image_path`."""
    match block:
        case Heading():
            return [{"kind": "heading", "runs": _runs(block.text), "level": block.level}]
        case Paragraph():
            return [{"kind": "paragraph", "runs": _runs(block.text)}]
        case Code():
            return [{"kind": "code", "text": printable_lines(block.text)}]
        case Picture():
            image_path.write_bytes(block.image("png"))
            width = block.width_within(*page.FIGURE_INCHES)
            return [{"kind": "picture", "file": image_path.name, "width": width, **_caption(block)}]
        case Grid():
            return [_table(fitted) for fitted in page.fitted(block)]


def _table(fitted: page.Fitted) -> Record:
    grid = fitted.grid
    return {
        "kind": "table",
        "size": fitted.font_size,
        "widths": fitted.widths,
        "landscape": fitted.is_landscape,
        "has_header": grid.has_header,
        "spanners": [{"runs": _runs(text), "count": count} for text, count in grid.spanners],
        "columns": list(map(_column, grid.columns)),
        "indented": sorted(grid.indented),
        "n_rows": grid.n_rows,
        "n_footer_rows": grid.n_footer_rows,
        **_caption(grid),
    }


def _column(column: GridColumn) -> Record:
    return {
        "heading": _runs(column.heading),
        "align": column.align,
        "cells": list(map(_runs, column.cells)),
        "padding": page.point_padding(column),
        "ems": page.numbers_ems(column),
    }
