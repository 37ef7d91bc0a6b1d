"""A result describes itself in blocks, which this module defines. No string in them is ever read as markup."""

import io
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from lineal.display.columns import Column, Style

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_UNPRINTABLE_CATEGORIES = ("Cc", "Cs", "Cn")  # These are Unicode's controls, surrogates and unassigned characters.


@dataclass(frozen=True)
class Heading:
    """A heading of level 1 is a document's title, and 2 a section's.

    Level 0 is a result's own. A paper makes it the title of the table that follows, if that has none.
    Tables and figures after a heading that `starts_appendix` are numbered A1, A2 and so on.
    """

    text: str
    level: int = 0
    starts_appendix: bool = False


@dataclass(frozen=True)
class Paragraph:
    """A paragraph is running text, in which line breaks are kept."""

    text: str


class FooterRow(NamedTuple):
    """A row of figures under a table's body, such as R². Its cells go by the positions of their columns."""

    label: str
    cells: Mapping[int, str]


@dataclass(frozen=True)
class Table:
    """A table of values.

    Attributes:
        columns: Its columns, which are all equally long.
        title: The caption above it.
        notes: The sentences below it.
        footer: Any rows of other figures.
        has_stars: Whether the console puts R's stars after the p-values.
        is_rounded: Whether the console too rounds as a paper would.
        key: The name by which a sentence can refer to it.
        only: The one style that shows it, if not both do.
    """

    columns: Sequence[Column]
    title: str = ""
    notes: Sequence[str] = ()
    footer: Sequence[FooterRow] = ()
    has_stars: bool = False
    is_rounded: bool = False
    key: str = ""
    only: Style | None = None


@dataclass(frozen=True)
class Code:
    """Code is text that is shown in a fixed-width font."""

    text: str


@dataclass(frozen=True)
class Picture:
    """A picture is a matplotlib figure with a title and notes. A document gives it its `number`."""

    figure: "Figure"
    title: str = ""
    notes: Sequence[str] = ()
    key: str = ""
    number: str = ""

    def image(self, format: Literal["png", "svg", "pdf"]) -> bytes:
        """Return the content of an image file of the figure."""
        content = io.BytesIO()
        self.figure.savefig(content, format=format, dpi=200)
        return content.getvalue()

    def width_within(self, most_width: float, most_height: float) -> float:
        """Return the figure's width in inches, or a smaller one at which it fits."""
        width, height = self.figure.get_size_inches()
        return float(width * min(1, most_width / width, most_height / height))


Block = Heading | Paragraph | Table | Code | Picture


def printable(text: str) -> str:
    """Put a space in place of each character that could break a line, steer a terminal or spoil a document."""
    if text.isprintable():
        return text
    return "".join(" " if unicodedata.category(char) in _UNPRINTABLE_CATEGORIES else char for char in text)


def printable_lines(text: str) -> str:
    """Make each line of the text printable, and keep the breaks between them."""
    return "\n".join(map(printable, text.split("\n")))
