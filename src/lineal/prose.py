"""Text that has two forms: a string for the console, and runs of type for a paper.

Only lineal's own templates are ever searched for symbols. A plain string, such as a user's label, stays as it is.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, Self, SupportsIndex

Font = Literal["upright", "italic", "bold", "subscript", "superscript", "reference"]

# APA style sets Latin statistical symbols in italics. Greek letters and acronyms stay upright.
_SYMBOLS = "SE|SD|SS|MS|Mdn|IQR|OR|df|sr|[bdfgknprtwzDFHMNQRTUVW]"
_SPECIAL = re.compile(
    rf"(?<![A-Za-z'’_.])(?P<italic>{_SYMBOLS})(?![A-Za-z0-9'’_=])|(?P<subscript>[ₛₚ]+)|(?P<superscript>⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+)"
)
_MINOR_WORDS = {"a", "an", "and", "as", "at", "by", "for", "in", "of", "on", "or", "per", "the", "to"}


class Run(NamedTuple):
    """A stretch of text in one font. The text of a "reference" is the key of a table or figure.

    Only a run that `is_ours` may be changed by a style, as by capitals in a title.
    """

    text: str
    font: Font = "upright"
    is_ours: bool = False


class Text(str):
    """A string, which is what the console shows, that also knows how a paper sets it."""

    runs: tuple[Run, ...]

    def __new__(cls, console: str = "", runs: Iterable[Run] | None = None) -> Self:
        text = super().__new__(cls, console)
        text.runs = runs_of(console) if runs is None else tuple(runs)
        return text

    def __add__(self, other: str) -> Self:
        return type(self)(str.__add__(self, other), self.runs + runs_of(other))

    def __radd__(self, other: str) -> Self:
        return type(self)(str.__add__(other, self), runs_of(other) + self.runs)


def runs_of(text: str) -> tuple[Run, ...]:
    """Return the runs in which a paper sets some text."""
    if isinstance(text, Text):
        return text.runs
    return (Run(text),) if text else ()


def paper_string(text: str) -> str:
    """Return the characters that a paper shows, without their fonts."""
    return "".join(run.text for run in runs_of(text))


def of_runs(runs: Iterable[Run]) -> Text:
    """Return text that reads the same in the console as in a paper."""
    runs = tuple(runs)
    return Text("".join(run.text for run in runs), runs)


def either(console: str, paper: str) -> Text:
    """Return text that is worded in one way for the console, and in another for a paper."""
    return Text(console, runs_of(paper))


def console_only(text: str) -> Text:
    return either(text, "")


def paper_only(text: str) -> Text:
    return either("", text)


def reference_to(key: str) -> Text:
    """Return what a document turns into the number of one of its tables or figures, as in "Table 2"."""
    return Text("", [Run(key, "reference")])


@lru_cache(maxsize=2048)
def _template_pieces(template: str) -> list[Text]:
    pieces = []
    for piece in template.split("{}"):
        runs = []
        position = 0
        for match in _SPECIAL.finditer(piece):
            runs.append(Run(piece[position : match.start()], is_ours=True))
            runs.append(Run(match[0], match.lastgroup, is_ours=True))  # type: ignore[arg-type]
            position = match.end()
        runs.append(Run(piece[position:], is_ours=True))
        pieces.append(Text(piece, (run for run in runs if run.text)))
    return pieces


def say(template: str, *values: str | SupportsIndex) -> Text:
    """Fill each {} of one of lineal's own templates, whose statistical symbols go in italics."""
    first, *others = _template_pieces(template)
    parts: list[str] = [first]
    for value, piece in zip(values, others, strict=True):
        parts += [value if isinstance(value, str) else f"{value:,}", piece]
    return join("", parts)


def join(separator: str, items: Iterable[str]) -> Text:
    """Join pieces of text, as str.join does. A piece that one style lacks has no separator there."""
    items = list(items)
    runs: list[Run] = []
    for item in items:
        own = runs_of(item)
        if runs and own and separator:
            runs += runs_of(separator)
        runs += own
    return Text(separator.join(filter(None, items)), runs)


def series(items: Sequence[str], conjunction: str = "and") -> Text:
    """Join words as an APA sentence does: "a and b", or "a, b, and c"."""
    if len(items) <= 2:
        return join(say(f" {conjunction} "), items)
    return join(", ", items[:-1]) + say(f", {conjunction} ") + items[-1]


def lines_of(text: str) -> list[Text]:
    """Divide the paper's form of some text at its line breaks."""
    lines: list[list[Run]] = [[]]
    for run in runs_of(text):
        first, *others = run.text.split("\n")
        lines[-1].append(run._replace(text=first))
        lines += [[run._replace(text=other)] for other in others]
    return [of_runs(run for run in line if run.text) for line in lines]


def capitalised(text: str) -> Text:
    """Begin some text with a capital, unless it begins with a symbol or with the user's own words."""
    runs = runs_of(text)
    if not runs or not runs[0].is_ours or runs[0].font != "upright" or not runs[0].text[0].isascii():
        return Text(text)
    first = runs[0]._replace(text=runs[0].text[0].upper() + runs[0].text[1:])
    console = text[0].upper() + text[1:] if text.startswith(runs[0].text) else text
    return Text(console, (first, *runs[1:]))


def title_case(text: str) -> Text:
    """Capitalise the major words among our own, as APA style asks of a title."""

    def capital(word: re.Match[str]) -> str:
        return word[0] if word[0] in _MINOR_WORDS else word[0].capitalize()

    runs = []
    for run in capitalised(text).runs:
        if run.is_ours and run.font == "upright":
            run = run._replace(text=re.sub(r"(?<![\w'’])[a-z]+\b", capital, run.text))
        runs.append(run)
    return Text(text, runs)
