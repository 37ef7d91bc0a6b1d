"""This module writes blocks as a Word document, with tables ruled as APA style asks."""

import io
from collections.abc import Iterable, Sequence
from typing import Literal

import docx
from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Inches, Length, Pt, RGBColor
from docx.table import _Cell
from docx.text.run import Run

from lineal.display.blocks import Block, Code, Heading, Paragraph, Picture, Table, printable, printable_lines

# Widths are in inches, and the sizes of fonts are in points.
_TEXT_WIDTH = 6.5
_CELL_PADDING = 0.22
_CHARACTER_WIDTH = 0.068  # This is the width in the largest font.
_LARGEST_TABLE_FONT = 9
_SMALLEST_TABLE_FONT = 6
_MOST_CHARACTERS = 36  # A longer cell wraps.
_LONG_TABLE_ROWS = 30  # A table with fewer rows is kept on one page.

Side = Literal["top", "bottom"]


def to_word(blocks: Iterable[Block]) -> bytes:
    """Return the content of a .docx file."""
    document = _new_document()
    for block in blocks:
        _add_block(document, block)
    content = io.BytesIO()
    document.save(content)
    return content.getvalue()


def _new_document() -> Document:
    """Return an empty document in black Arial, without the author and comment that python-docx puts in."""
    document = docx.Document()
    document.core_properties.author = ""
    document.core_properties.comments = ""
    for section in document.sections:
        section.left_margin = Inches(1)
        section.right_margin = Inches(1)
    for name in ("Normal", "Heading 1", "Heading 2"):
        font = document.styles[name].font
        font.name = "Arial"
        font.color.rgb = RGBColor(0, 0, 0)
    document.styles["Normal"].font.size = Pt(10)
    return document


def _add_block(document: Document, block: Block) -> None:
    match block:
        case Heading(level=0):
            run = _add_paragraph(document, block.text, keep_with_next=True)
            run.font.bold = True
        case Heading():
            document.add_heading(printable(block.text), block.level)
        case Paragraph():
            _add_paragraph(document, block.text)
        case Code():
            run = _add_paragraph(document, block.text, size=9)
            run.font.name = "Courier New"
        case Picture():
            _add_picture(document, block)
        case Table():
            _add_table(document, block)


def _add_paragraph(document: Document, text: str, *, size: float | None = None, keep_with_next: bool = False) -> Run:
    """Add a paragraph, and return its run of text so that the caller can set the font."""
    paragraph = document.add_paragraph()
    paragraph.paragraph_format.keep_with_next = keep_with_next
    paragraph.paragraph_format.space_after = Pt(3 if keep_with_next else 9)
    run = paragraph.add_run(printable_lines(text))
    run.font.size = Pt(size) if size else None
    return run


def _add_picture(document: Document, picture: Picture) -> None:
    image = io.BytesIO(picture.image("png"))
    width = min(picture.figure.get_figwidth(), _TEXT_WIDTH)
    document.add_picture(image, Inches(width))
    document.paragraphs[-1].paragraph_format.keep_with_next = True
    caption = _add_paragraph(document, picture.caption, size=9)
    caption.font.italic = True


def _add_table(document: Document, table: Table) -> None:
    if table.title:
        title = _add_paragraph(document, table.title, keep_with_next=True)
        title.font.italic = True
    rows: list[Sequence[str]] = list(table.rows)
    if table.has_header:
        rows.insert(0, table.header)
    font_size, widths = _fit_to_page(rows, len(table.header))
    grid = document.add_table(0, len(widths))
    grid.autofit = False
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = width

    for i, texts in enumerate(rows):
        row = grid.add_row()
        is_header = i == 0 and table.has_header
        if is_header:
            row._tr.get_or_add_trPr().append(_element("tblHeader"))  # Word repeats this row on each page.
        ruled_sides: list[Side] = []
        if i == 0:
            ruled_sides.append("top")
        if is_header or i == len(rows) - 1:
            ruled_sides.append("bottom")
        for j, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            _fill_cell(cell, text, font_size, align_left=j in table.left, keep_with_next=len(rows) < _LONG_TABLE_ROWS)
            _rule_cell(cell, ruled_sides)

    _add_paragraph(document, "\n".join(table.notes), size=8)
    document.paragraphs[-1].paragraph_format.space_before = Pt(3)


def _fit_to_page(rows: Sequence[Sequence[str]], n_columns: int) -> tuple[float, list[Length]]:
    """Return the font size and the columns' widths. A wide table first gets a smaller font, then narrower columns."""
    lengths = []
    for j in range(n_columns):
        longest = max(len(row[j].strip()) for row in rows)
        lengths.append(min(longest, _MOST_CHARACTERS))
    available = _TEXT_WIDTH - _CELL_PADDING * n_columns
    needed = _CHARACTER_WIDTH * sum(lengths) or 1
    fitting_size = _LARGEST_TABLE_FONT * available / needed
    font_size = max(min(_LARGEST_TABLE_FONT, fitting_size), _SMALLEST_TABLE_FONT)
    widths = [_CELL_PADDING + _CHARACTER_WIDTH * length * font_size / _LARGEST_TABLE_FONT for length in lengths]
    return font_size, [Inches(width * min(1, _TEXT_WIDTH / sum(widths))) for width in widths]


def _fill_cell(cell: _Cell, text: str, font_size: float, *, align_left: bool, keep_with_next: bool) -> None:
    paragraph = cell.paragraphs[0]
    run = paragraph.add_run(printable(text).strip())
    run.font.size = Pt(font_size)
    paragraph.alignment = WD_ALIGN_PARAGRAPH.LEFT if align_left else WD_ALIGN_PARAGRAPH.RIGHT
    paragraph.paragraph_format.space_after = Pt(1)
    paragraph.paragraph_format.space_before = Pt(1)
    paragraph.paragraph_format.keep_with_next = keep_with_next


def _rule_cell(cell: _Cell, sides: Sequence[Side]) -> None:
    """Draw a line along the given sides of a cell, for which python-docx has no interface."""
    borders = _element("tcBorders")
    for side in sides:
        borders.append(_element(side, val="single", sz="6", color="000000"))
    cell._tc.get_or_add_tcPr().append(borders)


def _element(tag: str, **attributes: str) -> BaseOxmlElement:
    """Return an XML element in Word's namespace."""
    return OxmlElement(f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()})
