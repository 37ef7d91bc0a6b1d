"""This module writes a paper as a Word document, in named styles that a journal's template can change."""

import io
from collections.abc import Iterable
from dataclasses import dataclass

import docx
from docx.document import Document
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor

from lineal.display import page, word_markup
from lineal.display.blocks import Code, Heading, Paragraph, Picture, printable
from lineal.display.grid import Grid, Typeset

_TYPEFACE = "Times New Roman"
_TABLE_FONT_SIZE = 10


@dataclass(frozen=True)
class _Style:
    """A paragraph style. Its lengths are in points."""

    size: int = 12
    before: int = 0
    after: int = 0
    spacing: float = 1.0
    first_indent: int = 0
    bold: bool = False
    italic: bool = False
    centred: bool = False
    stays_with_next: bool = False
    typeface: str = _TYPEFACE


_CAPTION = _Style(before=18, after=6, spacing=1.15, italic=True, stays_with_next=True)
_NOTE = _Style(size=10, before=4)
_STYLES = {
    "Normal": _Style(),
    "Heading 1": _Style(size=14, before=24, after=12, bold=True, centred=True, stays_with_next=True),
    "Heading 2": _Style(before=18, after=6, bold=True, stays_with_next=True),
    "Body Text": _Style(before=6, spacing=1.15, first_indent=36),
    "Code": _Style(size=9, before=6, after=6, typeface="Courier New"),
    "Table Caption": _CAPTION,
    "Table Heading": _Style(size=_TABLE_FONT_SIZE, before=3, after=3, centred=True, stays_with_next=True),
    "Table Text": _Style(size=_TABLE_FONT_SIZE, before=2, after=2),
    "Table Note": _NOTE,
    "Figure Caption": _CAPTION,
    "Figure": _Style(),
    "Figure Note": _NOTE,
}


def to_word(blocks: Iterable[Typeset]) -> bytes:
    """Return the content of a .docx file."""
    writer = _Writer()
    for block in blocks:
        writer.add(block)
    content = io.BytesIO()
    writer.document.save(content)
    return content.getvalue()


def _new_document() -> Document:
    """Return an empty document with our styles, and without the author and comment that python-docx puts in."""
    document = docx.Document()
    document.core_properties.author = ""
    document.core_properties.comments = ""
    section = document.sections[0]
    section.left_margin = Inches(1)
    section.right_margin = Inches(1)
    running_head = section.header.paragraphs[0]
    running_head.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    running_head._p.append(word_markup.element(word_markup.page_number()))

    document.styles.element.append(word_markup.element(word_markup.table_style()))
    for name, style in _STYLES.items():
        _define_style(document, name, style)
    return document


def _define_style(document: Document, name: str, style: _Style) -> None:
    if name in document.styles:
        definition = document.styles[name]
    else:
        definition = document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        definition.base_style = document.styles["Normal"]
    for fonts in definition.element.findall(f"{qn('w:rPr')}/{qn('w:rFonts')}"):  # A theme's font would win over ours.
        fonts.attrib.clear()
    font = definition.font
    font.name = style.typeface
    font.size = Pt(style.size)
    font.bold = style.bold
    font.italic = style.italic
    font.color.rgb = RGBColor(0, 0, 0)
    layout = definition.paragraph_format
    layout.space_before = Pt(style.before)
    layout.space_after = Pt(style.after)
    layout.line_spacing = style.spacing
    layout.first_line_indent = Pt(style.first_indent)
    layout.keep_with_next = style.stays_with_next
    layout.alignment = WD_ALIGN_PARAGRAPH.CENTER if style.centred else WD_ALIGN_PARAGRAPH.LEFT


class _Writer:
    def __init__(self) -> None:
        self.document = _new_document()
        self._is_landscape = False
        self._is_empty = True
        self._follows_display = False

    def add(self, block: Typeset) -> None:
        if not isinstance(block, Grid):
            self._turn_page(landscape=False)
        match block:
            case Heading():
                self._add_paragraph(block.text, f"Heading{block.level}")
            case Paragraph():
                gap = '<w:spacing w:before="280"/>' if self._follows_display else ""
                self._add_paragraph(block.text, "BodyText", gap)
            case Code():
                self._add_paragraph(block.text, "Code")
            case Picture():
                self._add_picture(block)
            case Grid():
                for fitted in page.fitted(block):
                    self._add_table(fitted)
        self._follows_display = isinstance(block, Grid | Picture)

    def _append(self, markup: str) -> None:
        self.document.element.body.sectPr.addprevious(word_markup.element(markup))
        self._is_empty = False

    def _add_paragraph(self, text: str, style: str, properties: str = "") -> None:
        self._append(word_markup.paragraph(text, style, properties))

    def _turn_page(self, *, landscape: bool) -> None:
        """Begin a section of the other orientation, if the present one is not what is needed."""
        if landscape == self._is_landscape:
            return
        section = self.document.sections[-1] if self._is_empty else self.document.add_section()
        section.orientation = WD_ORIENT.LANDSCAPE if landscape else WD_ORIENT.PORTRAIT
        section.page_width, section.page_height = section.page_height, section.page_width
        self._is_landscape = landscape

    def _add_caption(self, block: Grid | Picture, kind: str) -> None:
        if block.number or block.title:
            self._append(word_markup.caption(block.number, block.title, f"{kind}Caption"))

    def _add_table(self, fitted: page.Fitted) -> None:
        self._turn_page(landscape=fitted.is_landscape)
        self._add_caption(fitted.grid, "Table")
        self._append(word_markup.TableMarkup(fitted, _TABLE_FONT_SIZE).whole())
        for note in fitted.grid.notes or [""]:  # Word joins tables that have no paragraph between them.
            self._add_paragraph(note, "TableNote")

    def _add_picture(self, picture: Picture) -> None:
        self._add_caption(picture, "Figure")
        paragraph = self.document.add_paragraph(style="Figure")
        paragraph.paragraph_format.keep_with_next = bool(picture.notes)
        width = Inches(picture.width_within(*page.FIGURE_INCHES))
        shape = paragraph.add_run().add_picture(io.BytesIO(picture.image("png")), width)
        shape._inline.docPr.set("descr", printable(picture.title))  # A screen reader says this.
        self._is_empty = False
        for note in picture.notes:
            self._add_paragraph(note, "FigureNote")
