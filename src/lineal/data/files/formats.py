"""A file's bytes and its format: by its name, checked against how it begins."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from lineal.data.files.options import Format
from lineal.data.files.paths import PARQUET_SUFFIXES
from lineal.errors import LinealError, listing

MOST_UNPACKED_BYTES = 8 * 2**30
_LINE_OPTION = re.compile(r"\b((?:drop|keep)_lines)=(\[[\d, ]+\])")

SUFFIXES: dict[Format, tuple[str, ...]] = {
    "excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "sav": (".sav", ".zsav"),
    "por": (".por",),
    "dta": (".dta",),
    "sas7bdat": (".sas7bdat",),
    "xpt": (".xpt",),
    "rds": (".rds",),
    "rdata": (".rdata", ".rda"),
    "parquet": PARQUET_SUFFIXES,
    "feather": (".feather", ".arrow", ".ipc"),
    "text": (".csv", ".tsv", ".tab", ".txt", ".dat"),
}

_SIGNATURES: dict[bytes, Format] = {
    b"PK\x03\x04": "excel",
    b"\xd0\xcf\x11\xe0": "excel",
    b"$FL2": "sav",
    b"$FL3": "sav",
    b"<stata_dta>": "dta",
    b"HEADER RECORD*******LIB": "xpt",
    b"\0" * 12 + b"\xc2\xea\x81\x60": "sas7bdat",
    b"PAR1": "parquet",
    b"ARROW1": "feather",
    b"FEA1": "feather",
}

# Sound files of kinds that lineal does not read, by how they begin (in lower case) and by their endings.
_OTHER_SIGNATURES = {
    b"%pdf": "a PDF document",
    b"<!doctype html": "a web page",
    b"<html": "a web page",
    b"<table": "a web page",
    b"<?xml": "an XML document",
    b"{\\rtf": "an RTF document",
    b'{"': "JSON",
    b"[{": "JSON",
    b"sqlite format": "an SQLite database",
    b"\x89hdf": "an HDF5 file",
    b"cdf\x01": "a NetCDF file",
    b"matlab ": "a MATLAB file",
    b"\x93numpy": "a NumPy array",
    b"**compressed**": "a SAS CPORT file",
    b"\x89png": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"rar!": "a RAR archive",
}
_OTHER_SUFFIXES = {
    "JSON": (".json", ".jsonl", ".ndjson", ".geojson"),
    "a Word document": (".doc", ".docx", ".odt"),
    "a presentation": (".ppt", ".pptx"),
    "a Numbers spreadsheet": (".numbers",),
    "a jamovi file": (".omv",),
    "a JASP file": (".jasp",),
    "a JMP table": (".jmp",),
    "a Minitab file": (".mtw", ".mwx", ".mpj", ".mpx"),
    "SPSS output": (".spv", ".spo"),
    "a SAS catalogue of formats": (".sas7bcat",),
    "an Access database": (".mdb", ".accdb"),
    "a dBase table": (".dbf",),
    "a Weka file": (".arff",),
    "a Python pickle": (".pkl", ".pickle"),
    "a NumPy archive": (".npz",),
    "an ORC file": (".orc",),
    "an Avro file": (".avro",),
    "an fst or qs file": (".fst", ".qs"),
    "a tar archive": (".tar", ".tgz"),
}


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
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


def is_packed(path: Path) -> bool:
    return path.suffix.lower() in _UNPACKERS


def opened(path: Path) -> Any:
    """Open a stream of the file's unpacked bytes."""
    if is_packed(path):
        return _UNPACKERS[path.suffix.lower()](path)
    return path.open("rb")


def inner_suffix(path: Path) -> str:
    """Return the ending that names the format of the unpacked bytes."""
    if path.suffix.lower() == ".zip":
        with opened(path) as member:
            return Path(member.name).suffix.lower()
    return Path(path.stem if is_packed(path) else path).suffix.lower()


def whole_content(path: Path) -> io.BytesIO:
    content = io.BytesIO()
    with opened(path) as stream:
        while chunk := stream.read(1 << 24):
            content.write(chunk)
            require_loadable(path, content.tell())
    content.seek(0)
    return content


def require_loadable(path: Path, unpacked_bytes: int) -> None:
    if is_packed(path) and unpacked_bytes > MOST_UNPACKED_BYTES:
        raise LinealError(f"It unpacks to over {MOST_UNPACKED_BYTES >> 30} GB. Unpack it first.")


def format_of(path: Path) -> Format:
    suffix = inner_suffix(path)
    with opened(path) as stream:
        start = stream.read(64)
    if not start:
        raise LinealError("It is empty. Save or download it again.")
    named = next((kind for kind, suffixes in SUFFIXES.items() if suffix in suffixes), None)
    found = next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), None)
    if other := _other_kind(start, suffix):
        raise LinealError(f"It is {other}, which lineal does not read. Export the data as CSV, and read that.")
    if named and found and named != found:
        raise LinealError(
            f"Its name ends in {suffix}, but it is in the {found} format. Rename it, or pass format='{found}'."
        )
    if start.startswith(b"\x1f\x8b") and named not in ("rds", "rdata"):
        raise LinealError("It is compressed by gzip. Give it a name that ends in .gz.")
    if not found and named in ("excel", "sav", "parquet"):
        raise LinealError(
            f"Its name ends in {suffix}, but it is not in that format. If it is plain text, pass format='text'."
        )
    return named or found or "text"


def _other_kind(start: bytes, suffix: str) -> str | None:
    plain = start.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    by_name = (kind for kind, suffixes in _OTHER_SUFFIXES.items() if suffix in suffixes)
    by_start = (kind for signature, kind in _OTHER_SIGNATURES.items() if plain.startswith(signature))
    return next(by_name, None) or next(by_start, None)


@contextmanager
def reading(path: Path, key: str = "") -> Iterator[None]:
    """Name the file in any error that comes of reading it. Among several files, a remedy's lines go under its `key`."""
    try:
        yield
    except LinealError as error:
        message = str(error)
        if f"'{path}'" in message:
            raise
        if key:
            message = _LINE_OPTION.sub(lambda found: f"{found[1]}={{{key!r}: {found[2]}}}", message)
        raise LinealError(f"Cannot read '{path}': {message[0].lower()}{message[1:]}") from None
    except (MemoryError, Warning):
        raise
    except PermissionError:
        raise LinealError(f"Cannot read '{path}': it cannot be opened. Check its permissions.") from None
    except NotImplementedError as error:
        raise LinealError(
            f"Cannot read '{path}': it uses a feature that lineal does not read ({error}). Export the data as CSV."
        ) from error
    except Exception as error:  # Each library has errors of its own, which do not tell these causes apart.
        raise LinealError(
            f"Cannot read '{path}': it is cut short, is protected by a password, or is not of the kind or version "
            f"that its name says ({error}). Save or download it again."
        ) from error
