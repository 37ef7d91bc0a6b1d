"""A way to keep the warnings of an analysis, so that its result can repeat them."""

from collections.abc import Iterator
from contextlib import contextmanager

from lineal.errors import warn, warnings_held


@contextmanager
def warnings_noted() -> Iterator[list[str]]:
    """Collect lineal's warnings in a list, and issue them as well."""
    with warnings_held() as held:
        yield held
    for message in held:
        warn(message)


def without_repeats(notes: list[str]) -> list[str]:
    """Return each note once, in order."""
    return list(dict.fromkeys(notes))
