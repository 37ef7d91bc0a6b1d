"""This module works out the encoding of a text file."""

import codecs
from pathlib import Path

import chardet

from lineal.data.files.compression import open_unpacked
from lineal.errors import LinealError

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_SINGLE_BYTE = ("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "mac-roman", "koi8-r")
_EAST_ASIAN = ("cp932", "cp949", "gb18030")
_ENCODINGS = _UNICODE + _SINGLE_BYTE + _EAST_ASIAN
_DETECTION_BYTES = 4_000_000


def encoding_of(path: Path, given: str | None) -> str:
    """Return Python's name for the encoding that the user gave, or else for the one that the file seems to have."""
    with open_unpacked(path) as stream:
        start = stream.read(_DETECTION_BYTES)
    found = given or chardet.detect(start, max_bytes=len(start) or 1, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise LinealError("It is neither text nor a kind of data file that lineal reads. Export the data as CSV.")
    try:
        name = codecs.lookup(found).name
    except LookupError:
        raise LinealError(f"The encoding {found!r} is not known. Use one such as 'utf-8' or 'cp1252'.") from None
    if name in ("ascii", "utf-8"):
        return "utf-8-sig" if start.startswith(codecs.BOM_UTF8) else "utf-8"
    return name
