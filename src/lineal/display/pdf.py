"""This module writes blocks as a PDF. Typst gets them as JSON, so that no text is ever read as markup."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from lineal.display.blocks import Block, Code, Heading, Paragraph, Picture, Table, printable, printable_lines
from lineal.errors import import_optional


def to_pdf(blocks: Iterable[Block]) -> bytes:
    """Return the content of a PDF file, which the template document.typ lays out."""
    typst = import_optional("typst", "pdf", "PDF output")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        records = [_record(block, folder / f"{i}.png") for i, block in enumerate(blocks)]
        (folder / "blocks.json").write_text(json.dumps(records), "utf-8")
        template = shutil.copy(Path(__file__).with_name("document.typ"), folder)
        return bytes(typst.compile(template))


def _record(block: Block, image_path: Path) -> dict[str, object]:
    """Return a block as the template expects it. A picture's image is written to `image_path`."""
    match block:
        case Heading():
            return {"kind": "heading", "text": printable(block.text), "level": block.level}
        case Paragraph():
            return {"kind": "paragraph", "text": printable_lines(block.text)}
        case Code():
            return {"kind": "code", "text": printable_lines(block.text)}
        case Picture():
            image_path.write_bytes(block.image("png"))
            return {
                "kind": "picture",
                "file": image_path.name,
                "text": printable(block.caption),
                "width": block.figure.get_figwidth(),
            }
        case Table():
            header = _cleaned(block.header)
            return {
                "kind": "table",
                "text": printable(block.title),
                "header": header if any(header) else [],
                "rows": [_cleaned(row) for row in block.rows],
                "left": [j in block.left for j in range(len(header))],
                "notes": [printable(note) for note in block.notes],
            }


def _cleaned(cells: Sequence[str]) -> list[str]:
    return [printable(cell).strip() for cell in cells]
