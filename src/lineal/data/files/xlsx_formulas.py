"""This module finds the formulas that an .xlsx file holds without their values.

calamine gives such a cell as a blank, so the file's own XML is searched for them.
"""

import html
import io
import re
import zipfile
from dataclasses import dataclass
from xml.etree import ElementTree

_ZIP_SIGNATURE = b"PK"
_WORKBOOK = "xl/workbook.xml"
_RELATIONSHIPS = "xl/_rels/workbook.xml.rels"
_CELL_START = rb'<c r="([A-Z]+)(\d+)"(?![^>]*\bt="str")[^>]*>'  # A formula whose value is text may rightly give "".
_FORMULA = rb"<f\b(?:[^>]*/>|[^>]*>([^<]*)</f>)"
_NO_VALUE = rb"(?:<v ?/>|<v></v>)?"
_UNCOMPUTED = re.compile(_CELL_START + _FORMULA + _NO_VALUE + rb"</c>")
_N_LETTERS = 26


@dataclass(frozen=True)
class Formula:
    """A formula that was saved without its value, as programs other than spreadsheets save them.

    Its `row` and `column` count from 0.
    """

    row: int
    column: int
    text: str


def uncomputed_formulas(content: io.BytesIO, sheet_name: str) -> list[Formula]:
    """Return a sheet's formulas that have no value. There are none to find in a workbook of another format."""
    xml = _sheet_xml(content, sheet_name)
    if b"<f>" not in xml and b"<f " not in xml:
        return []
    return [
        Formula(row=int(line) - 1, column=_column_number(letters) - 1, text="=" + html.unescape(text.decode()))
        for letters, line, text in _UNCOMPUTED.findall(xml)
    ]


def _sheet_xml(content: io.BytesIO, sheet_name: str) -> bytes:
    """Return the XML of a sheet, which is empty unless the workbook is an .xlsx file."""
    if bytes(content.getbuffer()[: len(_ZIP_SIGNATURE)]) != _ZIP_SIGNATURE:
        return b""
    with zipfile.ZipFile(content) as archive:
        members = archive.namelist()
        if _WORKBOOK not in members or _RELATIONSHIPS not in members:
            return b""
        sheets = ElementTree.fromstring(archive.read(_WORKBOOK)).iterfind(".//{*}sheet")
        attributes = next(sheet.attrib for sheet in sheets if sheet.get("name") == sheet_name)
        relationship_id = next(value for key, value in attributes.items() if key.endswith("}id"))
        relationships = ElementTree.fromstring(archive.read(_RELATIONSHIPS))
        target = next(each.attrib["Target"] for each in relationships if each.get("Id") == relationship_id)
        if target.startswith("/"):
            return archive.read(target.removeprefix("/"))
        return archive.read(f"xl/{target}")


def _column_number(letters: bytes) -> int:
    """Return 1 for the column A, 26 for Z, 27 for AA and so on."""
    number = 0
    for letter in letters:
        number = _N_LETTERS * number + letter - ord("A") + 1
    return number
