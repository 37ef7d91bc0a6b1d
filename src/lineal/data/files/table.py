"""What the reader needs of a file in any format: its columns' names, and its rows part by part."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from lineal.data.doubts import Doubt
from lineal.data.files.options import Options
from lineal.data.files.spellings import Convention
from lineal.data.files.stamps import stamp_input
from lineal.numerics.arrays import Array


@dataclass
class Cells:
    """A column as it was typed: trimmed Arrow text, null where blank, with the line that each cell is on.

    A workbook also tells which cells are `stored` numbers, and which are `uncomputed` formulas.
    `numbers` keeps the result of reading the cells as plain numbers, so that it is done once. Where they were
    read straight as numbers, there is no `text`.
    """

    text: Any
    lines: Array
    convention: Convention
    stored: Array | None = None
    uncomputed: Array | None = None
    numbers: Any = None


RawColumn: TypeAlias = "Cells | pd.Series[Any]"


@dataclass(frozen=True)
class Suspect:
    """A row that may be no observation. `row` counts from the first row of its part."""

    kind: str
    label: str
    line: int
    row: int


@dataclass
class Part:
    """Consecutive rows of one file, before the types of their columns are decided."""

    columns: dict[str, RawColumn]
    n_rows: int
    row_names: "pd.Index[Any] | None" = None
    suspects: list[Suspect] = field(default_factory=list)


class Table(ABC):
    """One opened file, or a range of a large file's rows. It holds no open handle, so it can go to another machine.

    Attributes:
        key: What stands for the file in `drop_lines` and `keep_lines`, if it is one of several.
        names: The columns, in order.
        unnamed: Those that have no heading, and so are dropped if they prove empty.
        labels: The variable labels.
        codes: For each column that is stored as categories, the code of each.
        doubts: Those that were saved with the table.
        value_labels: For each column that has them, the label of each code.
        stored_types: The types that the file declares, but for text, whose values must still be looked at.
        has_row_names: Whether the rows have names of their own.
        assumed: What was assumed or found about the layout, by the name of the option that would set it.
        notes: Sentences on what was left out or renamed.
        warnings: Sentences on choices that the user should check.
        n_rows: The number of rows, if that is known without reading them.
    """

    def __init__(self, path: Path, options: Options) -> None:
        self.path = path.absolute()
        self.options = options
        self.stamp = stamp_input(path)
        self.key = ""
        self.names: list[str] = []
        self.unnamed: list[str] = []
        self.labels: dict[str, str] = {}
        self.codes: dict[str, dict[str, float]] = {}
        self.matrices: dict[str, dict[str, str]] = {}  # Each matrix's columns, by their suffixes.
        self.doubts: dict[str, Doubt] = {}
        self.value_labels: dict[str, Mapping[Any, str]] = {}
        self.stored_types: dict[str, str] = {}
        self.has_row_names = False
        self.assumed: dict[str, Any] = {}
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.n_rows: int | None = None

    def pieces(self) -> Iterator[Any]:
        """Yield the pieces of the file that can be read at the same time. Most formats have one."""
        yield None

    @abstractmethod
    def parts(self, piece: Any, names: Sequence[str], plain: Collection[str]) -> Iterator[Part]:
        """Yield the rows of a piece, with the named columns. Numbers in `plain` ones may come without text."""

    def check_rows(self, n_rows: int, suspects: Sequence[Suspect]) -> None:  # noqa: B027
        """Refuse rows that are no observations, once all have been seen. Only typed cells can have such rows."""

    def release(self) -> None:  # noqa: B027
        """Let go of any content that is held in memory. It is read again if it is needed."""
