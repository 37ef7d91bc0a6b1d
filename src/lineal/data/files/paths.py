"""This module finds the files that a path, a pattern or a folder stands for."""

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
PARQUET_SIGNATURE = b"PAR1"


@dataclass(frozen=True)
class FileSet:
    """Files that hold one table.

    Attributes:
        paths: The files, in order.
        root: The folder that was named, or the one in which a pattern starts. The names of the folders below it may
            be partition keys, such as site=a.
        written: The path or the pattern as the user gave it. For a list, it is a count such as "3 files".
    """

    paths: list[Path]
    root: Path | None
    written: str

    @property
    def is_single(self) -> bool:
        """Whether the user named one file, rather than a pattern, a folder or a list."""
        return self.written == str(self.paths[0]) and self.root is None

    @property
    def name(self) -> str:
        """What to call the files in a note. A single file goes by its name without its folder."""
        return self.paths[0].name if self.is_single else self.written


def is_location(data: object) -> bool:
    """Tell whether `data` is a path, a pattern or a list of paths."""
    if isinstance(data, list):
        return bool(data) and all(isinstance(each, os.PathLike) for each in data)
    return isinstance(data, str | os.PathLike)


def find_files(location: Location) -> FileSet:
    """Return the files at a location. A file whose own name holds * or [ is that file, and not a pattern."""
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
    parts_of = {path: path.absolute().parts for path in paths}
    n_files = len(set(parts_of.values()))
    depth = 1
    while len({parts[-depth:] for parts in parts_of.values()}) < n_files:
        depth += 1
    return {path: glob.escape(Path(*parts[-depth:]).as_posix()) for path, parts in parts_of.items()}


def _is_pattern(text: str) -> bool:
    return any(mark in text for mark in "*?[")


def _existing(path: Path) -> Path:
    """Return the path if it is a file, and otherwise refuse it with the nearest name in its folder."""
    if os.path.isfile(path):  # noqa: PTH113
        return path
    hint = "Check the path."
    if os.path.isdir(path.parent):  # noqa: PTH112
        neighbours = [each.name for each in path.parent.iterdir()]
        if neighbours:
            hint = suggestion(path.name, neighbours)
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
    """Tell whether a file is a marker or unfinished work, which Parquet's writers name with a leading _ or dot."""
    return any(part.startswith(("_", ".")) for part in path.relative_to(root).parts)


def _is_parquet(path: Path) -> bool:
    if path.suffix.lower() in PARQUET_SUFFIXES:
        return True
    with path.open("rb") as file:  # Hive gives its files no ending.
        return file.read(len(PARQUET_SIGNATURE)) == PARQUET_SIGNATURE
