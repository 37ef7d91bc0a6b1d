"""The sections of a report, in which a refusal or a warning becomes a paragraph, so that the reader learns of it."""

from collections.abc import Callable
from typing import TypeAlias, TypeVar

from lineal.display.blocks import Block, Heading, Paragraph
from lineal.errors import LinealError, warnings_held

Outcome = TypeVar("Outcome")
Part: TypeAlias = Callable[[], list[Block]]


def attempted(make: Callable[[], Outcome]) -> tuple[Outcome | None, list[Block]]:
    """Return what was made, or None if it was refused, and a paragraph for each thing that was said."""
    outcome = None
    said = []
    with warnings_held() as held:
        try:
            outcome = make()
        except LinealError as error:
            said.append(f"Not shown: {error}")
    said += [f"Warning: {message}" for message in held]
    return outcome, [Paragraph(text) for text in dict.fromkeys(said)]


def section(title: str, *parts: Part, starts_appendix: bool = False) -> list[Block]:
    """Return a heading and its parts. A section with nothing in it is left out."""
    blocks: list[Block] = []
    for part in parts:
        made, said = attempted(part)
        blocks += [*(made or []), *said]
    return [Heading(title, 2, starts_appendix), *blocks] if blocks else []
