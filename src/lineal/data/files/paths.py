"""The files that a path, a pattern or a folder stands for."""

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import TypeAlias

from lineal.errors import LinealError, suggestion

Location: TypeAlias = str | os.PathLike[str] | Sequence[os.PathLike[str]]

PARQUET_SUFFIXES = (".parquet", ".pq")


@dataclass(frozen=True)
class FileSet:
    """Files that hold one table. The names of the folders below `root` may be partition keys, such as site=a."""

    paths: list[Path]
    root: Path | None
    written: str

    @property
    def is_single(self) -> bool:
        """Whether the user named one file, rather than a pattern, a folder or a list."""
        return self.written == str(self.paths[0]) and self.root is None


def is_location(data: object) -> bool:
    if isinstance(data, list):
        return bool(data) and all(isinstance(each, os.PathLike) for each in data)
    return isinstance(data, str | os.PathLike)


def find_files(location: Location) -> FileSet:
    """A file whose own name holds * or [ is that file, and not a pattern."""
    if not isinstance(location, str | os.PathLike):
        paths = [_existing(Path(each).expanduser()) for each in location]
        if not paths:
            raise LinealError("The list of files is empty. Check the pattern that it came from.")
        return FileSet(paths, None, f"{len(paths):,} files")
    path = Path(location).expanduser()
    # Path's own tests raise an error on a name that is too long.
    if os.path.isdir(path):  # noqa: PTH112
        return FileSet(_parquet_folder(path), path, str(path))
    if os.path.isfile(path) or not _is_pattern(str(path)):  # noqa: PTH113
        return FileSet([_existing(path)], None, str(path))
    root = Path(*takewhile(lambda part: not _is_pattern(part), path.parts))
    return FileSet(_matches(path, root), root, str(path))


def distinct_endings(paths: Sequence[Path]) -> dict[Path, str]:
    """Return a pattern for each file that matches no other: its name, with as many folders as that takes."""
    parts = {path: path.absolute().parts for path in paths}
    count = 1
    while len({each[-count:] for each in parts.values()}) < len(set(parts.values())):
        count += 1
    return {path: glob.escape(Path(*each[-count:]).as_posix()) for path, each in parts.items()}


def _is_pattern(text: str) -> bool:
    return any(mark in text for mark in "*?[")


def _existing(path: Path) -> Path:
    if os.path.isfile(path):  # noqa: PTH113
        return path
    hint = "Check the path."
    if os.path.isdir(path.parent) and (near := [each.name for each in path.parent.iterdir()]):  # noqa: PTH112
        hint = suggestion(path.name, near)
    raise LinealError(f"Cannot read '{path}': there is no such file. {hint}")


def _matches(pattern: Path, root: Path) -> list[Path]:
    found = sorted(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207
    # Excel keeps a lock file, ~$name.xlsx, beside a workbook that is open.
    files = [path for path in found if path.is_file() and not path.name.startswith("~$")]
    if any(path.suffix.lower() in PARQUET_SUFFIXES for path in files):
        files = [path for path in files if not _is_scratch(path, root)]
    if not files:
        raise LinealError(f"No file matches '{pattern}'. Check the pattern and the folder.")
    return files


def _parquet_folder(folder: Path) -> list[Path]:
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and not _is_scratch(path, folder)]
    files = [path for path in files if _is_parquet(path)]
    if not files:
        raise LinealError(
            f"Cannot read '{folder}': it is a folder with no Parquet files. Name a file in it, or a pattern such as "
            f"'{folder / '*.csv'}'."
        )
    return files


def _is_scratch(path: Path, root: Path) -> bool:
    """Writers of Parquet folders begin the names of their markers and unfinished work with _ or a dot."""
    return any(part.startswith(("_", ".")) for part in path.relative_to(root).parts)


def _is_parquet(path: Path) -> bool:
    if path.suffix.lower() in PARQUET_SUFFIXES:
        return True
    with path.open("rb") as file:  # Hive gives its files no ending.
        return file.read(4) == b"PAR1"
