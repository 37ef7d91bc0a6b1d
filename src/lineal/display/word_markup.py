"""The XML of a Word document's styles, paragraphs and tables.

python-docx has no interface for borders or table styles, and takes a millisecond to fill each cell.
"""

from collections.abc import Iterable
from xml.sax.saxutils import escape

from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.oxml.xmlchemy import BaseOxmlElement

from lineal.display import page
from lineal.display.blocks import printable
from lineal.display.grid import GridColumn

TABLE_STYLE = "APATable"

_TWIPS_PER_POINT = 20
_LONG_TABLE_ROWS = 30  # A table with fewer rows is kept on one page.
_RULE = 'w:val="single" w:sz="6" w:space="0" w:color="000000"'
_FONTS = {
    "italic": "<w:i/>",
    "bold": "<w:b/>",
    "subscript": '<w:vertAlign w:val="subscript"/>',
    "superscript": '<w:vertAlign w:val="superscript"/>',
}


def element(markup: str) -> BaseOxmlElement:
    """Parse one element, whose tags are in Word's namespace."""
    wrapper = parse_xml(f"<w:body {nsdecls('w')}>{markup}</w:body>")
    child: BaseOxmlElement = wrapper[0]
    return child


def _twips(points: float) -> int:
    return round(points * _TWIPS_PER_POINT)


def table_style() -> str:
    """Return a style with rules above and below the table, and no others."""
    padding = f'w:w="{_twips(page.CELL_PADDING)}" w:type="dxa"'
    return (
        f'<w:style w:type="table" w:customStyle="1" w:styleId="{TABLE_STYLE}"><w:name w:val="APA Table"/>'
        f'<w:basedOn w:val="TableNormal"/><w:tblPr><w:tblBorders><w:top {_RULE}/><w:bottom {_RULE}/></w:tblBorders>'
        f"<w:tblCellMar><w:left {padding}/><w:right {padding}/></w:tblCellMar></w:tblPr></w:style>"
    )


def page_number() -> str:
    return '<w:fldSimple w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'


def paragraph(text: str, style: str, properties: str = "", font_size: int | None = None) -> str:
    """Return a paragraph in a named style, with any other `properties`."""
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{properties}</w:pPr>{_runs(text, font_size)}</w:p>'


def caption(number: str, title: str, style: str) -> str:
    """Return a bold number above its title. As two paragraphs, LibreOffice may part them from what they name."""
    lines = []
    if number:
        lines.append(f'<w:r><w:rPr><w:b/><w:i w:val="0"/></w:rPr><w:t>{escape(number)}</w:t></w:r>')
    if title:
        lines.append(_runs(title))
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr>{"<w:r><w:br/></w:r>".join(lines)}</w:p>'


def _runs(text: str, font_size: int | None = None) -> str:
    size = "" if font_size is None else f'<w:sz w:val="{2 * font_size}"/>'
    runs = []
    for run in page.unbroken_runs(text):
        font = _FONTS.get(run.font, "")
        formats = size + font if "script" in run.font else font + size  # The schema fixes their order.
        lines = (f'<w:t xml:space="preserve">{escape(printable(line))}</w:t>' for line in run.text.split("\n"))
        runs.append(f"<w:r><w:rPr>{formats}</w:rPr>{'<w:br/>'.join(lines)}</w:r>")
    return "".join(runs)


class TableMarkup:
    """The XML of a table that has been fitted to the page."""

    def __init__(self, fitted: page.Fitted, usual_font_size: int) -> None:
        self._grid = fitted.grid
        self._widths = fitted.widths
        self._em = fitted.font_size
        self._font_size = None if fitted.font_size == usual_font_size else fitted.font_size

    def whole(self) -> str:
        grid = self._grid
        properties = (
            f'<w:tblStyle w:val="{TABLE_STYLE}"/><w:tblW w:w="{_twips(sum(self._widths))}" w:type="dxa"/>'
            '<w:tblLayout w:type="fixed"/><w:tblLook w:val="0020"/>'
        )
        widths = "".join(f'<w:gridCol w:w="{_twips(width)}"/>' for width in self._widths)
        rows = []
        if grid.spanners:
            rows.append(_row(self._spanner_cells(), is_header=True))
        if grid.has_header:
            rows.append(_row(map(self._heading_cell, grid.columns, self._widths), is_header=True))
        columns = [self._body_cells(j) for j in range(len(grid.columns))]
        rows += [_row(cells, is_header=False) for cells in zip(*columns, strict=True)]
        return f"<w:tbl><w:tblPr>{properties}</w:tblPr><w:tblGrid>{widths}</w:tblGrid>{''.join(rows)}</w:tbl>"

    def _spanner_cells(self) -> list[str]:
        cells = []
        first = 0
        for text, count in self._grid.spanners:
            rule = f"<w:pBdr><w:bottom {_RULE}/></w:pBdr>" if text else ""  # This leaves gaps between spanners.
            content = paragraph(text, "TableHeading", rule, self._font_size)
            width = sum(self._widths[first : first + count])
            cells.append(_cell(content, width, f'<w:gridSpan w:val="{count}"/><w:vAlign w:val="bottom"/>'))
            first += count
        return cells

    def _heading_cell(self, column: GridColumn, width: float) -> str:
        alignment = '<w:jc w:val="left"/>' if column.align == "left" else ""
        content = paragraph(column.heading, "TableHeading", alignment, self._font_size)
        return _cell(content, width, f'<w:tcBorders><w:bottom {_RULE}/></w:tcBorders><w:vAlign w:val="bottom"/>')

    def _body_cells(self, position: int) -> list[str]:
        grid = self._grid
        column = grid.columns[position]
        cells = []
        for i, (text, alignment) in enumerate(zip(column.cells, self._alignments(position), strict=True)):
            is_last = i == grid.n_rows - 1
            is_kept_with_next = bool(grid.notes) if is_last else grid.n_rows < _LONG_TABLE_ROWS
            starts_group = i + 1 in grid.indented and i not in grid.indented
            keep = "<w:keepNext/>" if is_kept_with_next or starts_group else ""
            rule = f"<w:tcBorders><w:top {_RULE}/></w:tcBorders>" if i == grid.n_rows - grid.n_footer_rows else ""
            content = paragraph(text, "TableText", keep + alignment, self._font_size)
            cells.append(_cell(content, self._widths[position], rule))
        return cells

    def _alignments(self, position: int) -> list[str]:
        """Right indents line numbers up, as a decimal tab would look for the reader's own decimal mark."""
        grid = self._grid
        column = grid.columns[position]
        if column.align == "centre":
            return ['<w:jc w:val="center"/>'] * grid.n_rows
        if column.align == "left":
            indent = f'<w:ind w:left="{_twips(page.INDENT_EMS * self._em)}"/>'
            return [indent if position == 0 and i in grid.indented else "" for i in range(grid.n_rows)]
        room = self._widths[position] - 2 * page.CELL_PADDING
        margin = max(room - page.numbers_ems(column) * self._em, 0) / 2
        indents = [_twips(margin + padding * self._em) for padding in page.point_padding(column)]
        return [f'<w:ind w:right="{indent}"/><w:jc w:val="right"/>' for indent in indents]


def _cell(content: str, width: float, properties: str) -> str:
    return f'<w:tc><w:tcPr><w:tcW w:w="{_twips(width)}" w:type="dxa"/>{properties}</w:tcPr>{content}</w:tc>'


def _row(cells: Iterable[str], *, is_header: bool) -> str:
    repeated = "<w:tblHeader/>" if is_header else ""  # Word repeats such a row on each page.
    return f"<w:tr><w:trPr><w:cantSplit/>{repeated}</w:trPr>{''.join(cells)}</w:tr>"
