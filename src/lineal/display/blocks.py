"""A result describes itself in blocks, which this module defines. Their strings are plain text, never markup."""

import io
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import pandas as pd

from lineal.display import numbers
from lineal.display.cells import numeric_cells

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS_SHOWN = 5_000
_UNPRINTABLE_CATEGORIES = ("Cc", "Cs", "Cn")  # These are Unicode's controls, surrogates and unassigned characters.


@dataclass(frozen=True)
class Heading:
    """A heading of level 1 is a document's title and 2 a section's. Level 0, a result's own, is not in the outline."""

    text: str
    level: int = 0


@dataclass(frozen=True)
class Paragraph:
    """A paragraph is running text, in which line breaks are kept."""

    text: str


@dataclass(frozen=True)
class Table:
    """A table holds cells that are already formatted.

    Attributes:
        header: The heading of each column. If all are empty, no header row is shown.
        columns: The cells, column by column.
        left: The positions of the columns that hold words and are aligned left. The others are aligned right.
        title: The caption above the table.
        notes: The lines below the table.
    """

    header: Sequence[str]
    columns: Sequence[Sequence[str]]
    left: frozenset[int] = frozenset()
    title: str = ""
    notes: Sequence[str] = ()

    @property
    def rows(self) -> list[tuple[str, ...]]:
        """Return the cells row by row, without the header."""
        return list(zip(*self.columns, strict=True))

    @property
    def has_header(self) -> bool:
        """Tell whether any column has a heading."""
        return any(self.header)


@dataclass(frozen=True)
class Code:
    """Code is text that is shown in a fixed-width font."""

    text: str


@dataclass(frozen=True)
class Picture:
    """A picture is a matplotlib figure with its caption."""

    figure: "Figure"
    caption: str = ""

    def image(self, format: Literal["png", "svg"]) -> bytes:
        """Return the content of an image file of the figure."""
        content = io.BytesIO()
        self.figure.savefig(content, format=format, dpi=170)
        return content.getvalue()


Block = Heading | Paragraph | Table | Code | Picture


def printable(text: str) -> str:
    """Put a space in place of each character that could break a line, steer a terminal or spoil a document."""
    if text.isprintable():
        return text
    return "".join(" " if unicodedata.category(char) in _UNPRINTABLE_CATEGORIES else char for char in text)


def printable_lines(text: str) -> str:
    """Make each line of the text printable, and keep the breaks between them."""
    return "\n".join(map(printable, text.split("\n")))


HEADINGS = {
    "term": "",
    "estimate": "Estimate",
    "std_error": "Std. Error",
    "statistic": "Statistic",
    "df": "Df",
    "df_residual": "Res. Df",
    "p_value": "p",
    "conf_low": "Lower",
    "conf_high": "Upper",
    "sumsq": "Sum Sq",
    "meansq": "Mean Sq",
    "r_squared": "R²",
    "adj_r_squared": "Adj. R²",
}


def tabulate(
    tidy: pd.DataFrame,
    headings: Mapping[str, str] | None = None,
    *,
    title: str = "",
    notes: Sequence[str] = (),
    stars: bool = False,
    missing: str = "",
    decimals: Mapping[str, int] | None = None,
) -> Table:
    """Format a tidy table, each column in the way that its name calls for.

    Args:
        tidy: The table, whose columns have the names that all results share.
        headings: Headings by column name, which add to or replace the usual ones.
        title: The caption above the table.
        notes: The lines below the table.
        stars: Whether significance stars follow the p-values.
        missing: The text of a missing number.
        decimals: Fixed counts of decimals, by column name.
    """
    if len(tidy) > MOST_ROWS_SHOWN:
        notes = [*notes, f"The first {MOST_ROWS_SHOWN:,} of {len(tidy):,} rows; tidy() has them all."]
        tidy = tidy.head(MOST_ROWS_SHOWN)
    headings = HEADINGS | dict(headings or {})
    decimals = decimals or {}
    header: list[str] = []
    columns: list[list[str]] = []
    left = set()
    for key, series in tidy.items():
        name = str(key)
        values = series.tolist()
        header.append(headings.get(name, name))
        is_numeric = series.dtype.kind in "fiu"
        if not is_numeric:
            left.add(len(columns))
            columns.append(["" if pd.isna(value) else str(value) for value in values])
            continue
        columns.append(numeric_cells(name, values, tidy, missing, decimals.get(name)))
        if stars and name == "p_value":
            left.add(len(columns))
            header.append("")
            columns.append([numbers.stars(value) for value in values])
    if stars and (tidy["p_value"] < 0.1).any():
        notes = [numbers.STAR_LEGEND, *notes]
    return Table(header, columns, frozenset(left), title, list(notes))
