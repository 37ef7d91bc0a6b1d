"""Blocks as a PDF. Typst gets them as JSON, so that no text is ever read as markup."""

import json
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lineal.display.blocks import Block, Code, Heading, Paragraph, Picture, Table, printable
from lineal.errors import extra


def to_pdf(blocks: Iterable[Block]) -> bytes:
    typst = extra("typst", "pdf", "PDF output")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        described = [_described(block, folder / f"{i}.png") for i, block in enumerate(blocks)]
        (folder / "blocks.json").write_text(json.dumps(described), "utf-8")
        return bytes(typst.compile(shutil.copy(Path(__file__).with_name("document.typ"), folder)))


def _described(block: Block, image: Path) -> dict[str, Any]:
    match block:
        case Heading():
            return {"kind": "heading", "text": printable(block.text), "level": block.level}
        case Paragraph() | Code():
            return {"kind": type(block).__name__.lower(), "text": "\n".join(map(printable, block.text.split("\n")))}
        case Picture():
            image.write_bytes(block.image("png"))
            return {
                "kind": "picture",
                "file": image.name,
                "text": printable(block.caption),
                "width": block.figure.get_figwidth(),
            }
        case Table():
            header, *rows = ([printable(cell).strip() for cell in row] for row in (block.header, *block.rows))
            left, notes = [j in block.left for j in range(len(header))], list(map(printable, block.notes))
            return {
                "kind": "table",
                "text": printable(block.title),
                "header": header * any(header),
                "rows": rows,
                "left": left,
                "notes": notes,
            }
