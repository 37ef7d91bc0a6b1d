"""This module tells whether a file is still the one that was read."""

from dataclasses import dataclass
from pathlib import Path

from lineal.errors import LinealError


@dataclass(frozen=True)
class Stamp:
    """A file's identity and state. It is the same by whichever name or link the file is reached."""

    device: int
    inode: int
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        status = path.stat()
        return cls(status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)


_inputs: set[Stamp] = set()


def stamp_input(path: Path) -> Stamp:
    """Stamp a file that is read as data, and remember it so that no output replaces it."""
    stamp = Stamp.of(path)
    _inputs.add(stamp)
    return stamp


def is_input(path: Path) -> bool:
    """Tell whether a file has been read as data, and has not changed since."""
    return path.exists() and Stamp.of(path) in _inputs


def require_unchanged(path: Path, stamp: Stamp) -> None:
    """Refuse a file whose size or time of change differs from its stamp's.

    The device and the inode are left aside, since each machine of a cluster numbers its own.
    """
    try:
        now = Stamp.of(path)
    except OSError:
        raise LinealError(
            f"'{path}' has changed since it was first read: it is gone, or cannot be opened. Put it back and fit again."
        ) from None
    if now.size != stamp.size or now.modified != stamp.modified:
        raise LinealError(f"'{path}' has changed since it was first read. Fit again once it is final.")
