"""This module tells a file's format by its name, checked against how the file begins."""

import codecs
from pathlib import Path

from lineal.data.files.compression import inner_suffix, open_unpacked
from lineal.data.files.options import Format
from lineal.data.files.paths import PARQUET_SIGNATURE, PARQUET_SUFFIXES
from lineal.errors import LinealError

GZIP_SIGNATURE = b"\x1f\x8b"
_SIGNATURE_BYTES = 64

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
    PARQUET_SIGNATURE: "parquet",
    b"ARROW1": "feather",
    b"FEA1": "feather",
}

# These are kinds of file that lineal does not read, by how they begin (in lower case) and by their endings.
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


def format_of(path: Path) -> Format:
    """Return a file's format. Refuse a file whose name and content disagree, or that is of a kind not read."""
    suffix = inner_suffix(path)
    with open_unpacked(path) as stream:
        start = stream.read(_SIGNATURE_BYTES)
    if not start:
        raise LinealError("It is empty. Save or download it again.")
    if other := _other_kind(start, suffix):
        raise LinealError(f"It is {other}, which lineal does not read. Export the data as CSV, and read that.")

    by_name = next((kind for kind, suffixes in SUFFIXES.items() if suffix in suffixes), None)
    by_content = next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), None)
    if by_name and by_content and by_name != by_content:
        raise LinealError(
            f"Its name ends in {suffix}, but it is in the {by_content} format. Rename it, or pass "
            f"format='{by_content}'."
        )
    if start.startswith(GZIP_SIGNATURE) and by_name not in ("rds", "rdata"):
        raise LinealError("It is compressed by gzip. Give it a name that ends in .gz.")
    if not by_content and by_name in ("excel", "sav", "parquet"):
        raise LinealError(
            f"Its name ends in {suffix}, but it is not in that format. If it is plain text, pass format='text'."
        )
    return by_name or by_content or "text"


def _other_kind(start: bytes, suffix: str) -> str | None:
    """Say what a file is, if it is of a known kind that lineal does not read."""
    for kind, suffixes in _OTHER_SUFFIXES.items():
        if suffix in suffixes:
            return kind
    plain_start = start.removeprefix(codecs.BOM_UTF8).lstrip().lower()
    for signature, kind in _OTHER_SIGNATURES.items():
        if plain_start.startswith(signature):
            return kind
    return None
