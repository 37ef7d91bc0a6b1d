"""A file's bytes and its format: by its name, checked against how it begins."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from lineal.errors import LinealError, listing, suggestion

MOST_UNPACKED_BYTES = 8 * 2**30

SUFFIXES = {
    "excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "sav": (".sav", ".zsav"),
    "por": (".por",),
    "dta": (".dta",),
    "sas7bdat": (".sas7bdat",),
    "xpt": (".xpt",),
    "rds": (".rds",),
    "rdata": (".rdata", ".rda"),
    "parquet": (".parquet", ".pq"),
    "feather": (".feather", ".arrow", ".ipc"),
    "text": (".csv", ".tsv", ".tab", ".txt", ".dat"),
}
_SIGNATURES = {
    b"PK\x03\x04": "excel",
    b"\xd0\xcf\x11\xe0": "excel",
    b"$FL2": "sav",
    b"$FL3": "sav",
    b"<stata_dta>": "dta",
    b"HEADER RECORD*******LIB": "xpt",
    b"\0" * 12 + b"\xc2\xea\x81\x60": "sas7bdat",
    b"PAR1": "parquet",
    b"ARROW1": "feather",
}
_NOT_TABLES = {
    b"%pdf": "a PDF document",
    b"<!doctype html": "a web page",
    b"<html": "a web page",
    b"<?xml": "an XML document",
    b'{"': "JSON",
    b"[{": "JSON",
    b"\x1f\x8b": "compressed by gzip, and needs a name that ends in .gz",
}


def _only_member(path: Path) -> IO[bytes]:
    archive = zipfile.ZipFile(path)
    members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
    if len(members) != 1:
        raise LinealError(f"The archive holds {listing(members) or 'nothing'}. Unpack it, and read one file.")
    return archive.open(members[0])


_UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
    ".zst": lambda path: io.BufferedReader(pa.input_stream(path)),
}


@contextmanager
def opened(path: Path) -> Iterator[tuple[Any, str]]:
    """A stream of the unpacked bytes, and the suffix that names their format."""
    outer = path.suffix.lower()
    with _UNPACKERS[outer](path) if outer in _UNPACKERS else path.open("rb") as stream:
        yield (
            stream,
            Path(stream.name if outer == ".zip" else path.stem if outer in _UNPACKERS else path).suffix.lower(),
        )


def open_file(path: Path) -> tuple[Any, str]:
    """The unpacked bytes, as an Arrow buffer, and the suffix that names their format."""
    if not path.is_file():
        near = [other.name for other in path.parent.glob("*") if other.is_file()] if path.parent.is_dir() else []
        hint = (
            "It is a folder; name a file in it."
            if path.is_dir()
            else suggestion(path.name, near)
            if near
            else "Check the path."
        )
        raise LinealError(f"There is no such file. {hint}")
    if path.suffix.lower() not in _UNPACKERS:
        return pa.memory_map(str(path)).read_buffer(), path.suffix.lower()
    unpacked = io.BytesIO()
    with opened(path) as (stream, suffix):
        while chunk := stream.read(1 << 24):
            if unpacked.write(chunk) and unpacked.tell() > MOST_UNPACKED_BYTES:
                raise LinealError(f"It unpacks to over {MOST_UNPACKED_BYTES >> 30} GB. Unpack it first.")
    return pa.py_buffer(unpacked.getbuffer()), suffix


def format_of(content: Any, suffix: str) -> str:
    start = content[:64].to_pybytes()
    named = next((kind for kind, suffixes in SUFFIXES.items() if suffix in suffixes), None)
    found = next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), None)
    if named and found and named != found:
        raise LinealError(
            f"Its name ends in {suffix}, but it is in the {found} format. Rename it, or pass format='{found}'."
        )
    if named not in ("rds", "rdata") and not found:
        if other := [what for signature, what in _NOT_TABLES.items() if start.lstrip().lower().startswith(signature)]:
            raise LinealError(f"It is not a table of data: it is {other[0]}. Download or export it again.")
        if named in ("excel", "sav", "parquet"):
            raise LinealError(
                f"Its name ends in {suffix}, but it is not in that format. If it is plain text, pass format='text'."
            )
    return named or found or "text"
