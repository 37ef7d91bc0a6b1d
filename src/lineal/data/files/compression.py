"""This module gives a file's bytes, unpacked if the file is compressed."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from lineal.errors import LinealError, listing

_GIGABYTE = 2**30
_CHUNK_BYTES = 16 * 2**20
MOST_UNPACKED_BYTES = 8 * _GIGABYTE


def _open_only_member(path: Path) -> IO[bytes]:
    """Open the one file in a zip archive. Folders, and the metadata that macOS adds, do not count."""
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(members) != 1:
            raise LinealError(f"The archive holds {listing(members) or 'nothing'}. Unpack it, and read one file.")
        return archive.open(members[0])


def _open_zstandard(path: Path) -> IO[bytes]:
    return io.BufferedReader(pa.input_stream(path))


_UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_only_member,
    ".zst": _open_zstandard,
}


def is_packed(path: Path) -> bool:
    return path.suffix.lower() in _UNPACKERS


def open_unpacked(path: Path) -> Any:
    """Open a stream of the file's unpacked bytes."""
    if is_packed(path):
        unpacker = _UNPACKERS[path.suffix.lower()]
        return unpacker(path)
    return path.open("rb")


def inner_suffix(path: Path) -> str:
    """Return the ending that names the format of the unpacked bytes."""
    if path.suffix.lower() == ".zip":
        with open_unpacked(path) as member:
            return Path(member.name).suffix.lower()
    if is_packed(path):
        return Path(path.stem).suffix.lower()
    return path.suffix.lower()


def whole_content(path: Path) -> io.BytesIO:
    """Return all the file's unpacked bytes, in memory."""
    content = io.BytesIO()
    with open_unpacked(path) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            content.write(chunk)
            require_loadable(path, content.tell())
    content.seek(0)
    return content


def require_loadable(path: Path, unpacked_bytes: int) -> None:
    """Refuse a compressed file that has unpacked to more than should be held in memory unawares."""
    if is_packed(path) and unpacked_bytes > MOST_UNPACKED_BYTES:
        raise LinealError(f"It unpacks to over {MOST_UNPACKED_BYTES // _GIGABYTE} GB. Unpack it first.")
