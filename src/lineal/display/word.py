"""Blocks as a Word document, with tables ruled as APA style asks."""

import io
from collections.abc import Iterable
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor

from lineal.display.blocks import Block, Code, Heading, Paragraph, Picture, Table, printable

_TEXT_WIDTH = 6.5  # inches


def to_word(blocks: Iterable[Block]) -> bytes:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    for section in document.sections:
        section.left_margin = section.right_margin = Inches(1)
    for name in ("Normal", "Heading 1", "Heading 2"):
        style: Any = document.styles[name]
        style.font.name, style.font.color.rgb = "Arial", RGBColor(0, 0, 0)
    document.styles["Normal"].font.size = Pt(10)
    for block in blocks:
        match block:
            case Heading(level=0):
                _paragraph(document, block.text, with_next=True).font.bold = True
            case Heading():
                document.add_heading(printable(block.text), block.level)
            case Paragraph():
                _paragraph(document, block.text)
            case Code():
                _paragraph(document, block.text, size=9).font.name = "Courier New"
            case Picture():
                document.add_picture(
                    io.BytesIO(block.image("png")), Inches(min(block.figure.get_figwidth(), _TEXT_WIDTH))
                )
                document.paragraphs[-1].paragraph_format.keep_with_next = True
                _paragraph(document, block.caption, size=9).font.italic = True
            case Table():
                _table(document, block)
    content = io.BytesIO()
    document.save(content)
    return content.getvalue()


def _paragraph(document: Any, text: str, *, size: float | None = None, with_next: bool = False) -> Any:
    paragraph = document.add_paragraph()
    paragraph.paragraph_format.keep_with_next, paragraph.paragraph_format.space_after = (
        with_next,
        Pt(3 if with_next else 9),
    )
    run = paragraph.add_run("\n".join(map(printable, text.split("\n"))))
    run.font.size = Pt(size) if size else None
    return run


def _element(tag: str, **attributes: str) -> Any:
    return OxmlElement(f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()})


def _table(document: Any, table: Table) -> None:
    if table.title:
        _paragraph(document, table.title, with_next=True).font.italic = True
    rows = [table.header, *table.rows] if any(table.header) else list(table.rows)
    lengths = [min(max(len(row[j].strip()) for row in rows), 36) for j in range(len(table.header))]
    size = max(min(9, 9 * (_TEXT_WIDTH - 0.22 * len(lengths)) / (0.068 * sum(lengths) or 1)), 6)
    widths = [0.22 + 0.068 * length * size / 9 for length in lengths]
    widths = [Inches(width * min(1, _TEXT_WIDTH / sum(widths))) for width in widths]
    grid = document.add_table(0, len(widths))
    grid.autofit = False
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = width
    for i, values in enumerate(rows):
        row, is_header = grid.add_row(), i == 0 and any(table.header)
        if is_header:
            row._tr.get_or_add_trPr().append(_element("tblHeader"))
        for j, (cell, value) in enumerate(zip(row.cells, values, strict=True)):
            paragraph = cell.paragraphs[0]
            paragraph.add_run(printable(value).strip()).font.size = Pt(size)
            paragraph.alignment = WD_ALIGN_PARAGRAPH.LEFT if j in table.left else WD_ALIGN_PARAGRAPH.RIGHT
            paragraph.paragraph_format.space_after = paragraph.paragraph_format.space_before = Pt(1)
            paragraph.paragraph_format.keep_with_next = len(rows) < 30
            borders = _element("tcBorders")
            for side in ["top"] * (i == 0) + ["bottom"] * (is_header or i == len(rows) - 1):
                borders.append(_element(side, val="single", sz="6", color="000000"))
            cell._tc.get_or_add_tcPr().append(borders)
    _paragraph(document, "\n".join(table.notes), size=8)
    document.paragraphs[-1].paragraph_format.space_before = Pt(3)
