"""A large text file in parts of whole lines, each read by the ordinary reader under the first part's layout."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa

from lineal.data.files.formats import SUFFIXES, opened
from lineal.data.files.options import Options
from lineal.data.files.read import read_with
from lineal.data.files.text import read_text
from lineal.data.streams.source import Columns
from lineal.errors import LinealError

PART_BYTES = 32 * 2**20
_LONGEST_CELL_LINES = 1000


def _whole_rows(stream: IO[bytes]) -> Iterator[bytes]:
    """A part goes on to the end of its line, and further while a quotation is open."""
    while part := stream.read(PART_BYTES):
        lines, quotes = [part], part.count(b'"')
        while len(lines) == 1 or (quotes % 2 and len(lines) < _LONGEST_CELL_LINES):
            lines.append(stream.readline(PART_BYTES))
            quotes += lines[-1].count(b'"')
        if len(lines[1]) == PART_BYTES:
            raise LinealError("It has no line feeds to stream by. Load it whole with li.read.")
        yield b"".join(lines)


def text_parts(path: Path, columns: Columns) -> Iterator[pd.DataFrame]:
    """A file of another format, or of one part, is read whole."""
    options, lines = Options(wanted=columns), 0
    is_text = not set(SUFFIXES["text"]).isdisjoint(map(str.lower, path.suffixes))
    if not is_text or (path.suffix.lower() in SUFFIXES["text"] and path.stat().st_size <= PART_BYTES):
        try:
            yield read_with(path, options)
        except LinealError as error:
            if "header but no rows" not in str(error):
                raise
        return
    try:
        with opened(path) as (stream, suffix):
            header = b""
            for part in _whole_rows(stream):
                table = read_text(pa.py_buffer(header + part), suffix, options)
                if not header:
                    header, options = _pinned(part, table, options)
                lines += part.count(b"\n")
                yield table
    except (LinealError, OSError, EOFError) as error:
        where = f" after line {lines:,} (the lines below count on from there, the header being 1)" * bool(lines)
        raise LinealError(f"Cannot read '{path}'{where}: {error}") from None


def _pinned(first: bytes, table: pd.DataFrame, options: Options) -> tuple[bytes, Options]:
    """The header's line, and the options under which later parts are read as the first was."""
    assumed = options.assumed
    if "16" in assumed["encoding"] or "32" in assumed["encoding"].replace("932", ""):
        raise LinealError("UTF-16 text cannot be streamed. Save it as UTF-8, or load it whole with li.read.")
    text = [str(name) for name, column in table.items() if column.dtype.kind == "O"]
    settled = {
        "sep": assumed["sep"],
        "dayfirst": assumed.get("dayfirst"),
        "decimal": "," if assumed["decimal"] == "," else None,
    }
    encoding = None if assumed["encoding"].startswith("utf-8") else assumed["encoding"]
    header = first.split(b"\n", assumed["skip"] + 1)[-2] + b"\n"
    return header, replace(options, skip=0, header=True, text=text, encoding=encoding, assumed={}, **settled)
