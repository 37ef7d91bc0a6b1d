"""This module defines what the reader needs of a file in any format: its columns' names, and its rows.

A file is opened as one or more tables. A table divides into pieces, which can be read at the same time, and a piece
yields its rows in one or more parts.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

import pandas as pd
import pyarrow as pa

from lineal.data.doubts import Doubt
from lineal.data.files.options import Options
from lineal.data.files.spellings import Convention
from lineal.data.files.stamps import stamp_input
from lineal.numerics.arrays import Array


@dataclass
class Cells:
    """A column of a text file or a sheet, as it was typed.

    Attributes:
        text: The trimmed cells, null where blank. It is None if they were read straight as numbers.
        lines: The line that each cell is on.
        convention: The file's way of writing decimals.
        stored: In a workbook, a mask of the cells that are stored as numbers.
        uncomputed: In a workbook, a mask of the cells that are formulas with no value, if there are any.
        numbers: The cells as plain numbers, if they have been read so. They are kept so that this is done once.
    """

    text: pa.StringArray
    lines: Array
    convention: Convention
    stored: Array | None = None
    uncomputed: Array | None = None
    numbers: pa.Array = None

    @property
    def content(self) -> pa.Array:
        """The text, or the numbers where there is no text."""
        return self.numbers if self.text is None else self.text


RawColumn: TypeAlias = "Cells | pd.Series[Any]"  # A format that declares its types gives a Series.
SuspectKind = Literal["header", "total", "average", "group"]


@dataclass(frozen=True)
class Suspect:
    """A row that may be no observation.

    Attributes:
        kind: Whether it repeats the "header", or is labelled as a "total" or an "average". A "group" stands for all
            the rows of a part with such a label, where they are too many to be summaries.
        label: Its first cell.
        line: Its line in the file.
        row: Its position among the rows of its part.
    """

    kind: SuspectKind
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
        stamp: The state of the file when it was opened.
        key: What stands for the file in `drop_lines` and `keep_lines`, if it is one of several.
        names: The columns, in order.
        unnamed: Those that have no heading, and so are dropped if they prove empty.
        labels: The variable labels.
        codes: For each column that is stored as categories, the code of each.
        matrices: For each matrix, its columns by their suffixes.
        doubts: The doubts that were saved with the table.
        value_labels: For each column that has them, the label of each code.
        saved_value_labels: For columns of numbers, the pairs of code and label that were saved with the table.
        stored_types: The types that the file declares. Text is left out, since its values must still be looked at.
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
        self.matrices: dict[str, dict[str, str]] = {}
        self.doubts: dict[str, Doubt] = {}
        self.value_labels: dict[str, Mapping[Any, str]] = {}
        self.saved_value_labels: dict[str, list[list[Any]]] = {}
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
        """Yield the rows of a piece, with the named columns. The `plain` ones may come as numbers without text."""

    def check_rows(self, n_rows: int, suspects: Sequence[Suspect]) -> None:  # noqa: B027
        """Refuse rows that are no observations, once all have been seen. Only text and sheets can have such rows."""

    def release(self) -> None:  # noqa: B027
        """Let go of any content that is held in memory. It is read again if it is needed."""
