"""The one error and the one warning that users meet, and help with wording them."""

import difflib
import importlib
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import FrameType
from typing import Any


class LinealError(ValueError):
    """A mistake in the data or the call. The message names the cause and the remedy."""


class LinealWarning(UserWarning):
    """A doubt about a result that was nevertheless computed."""


_held: ContextVar[list[str] | None] = ContextVar("held", default=None)


@contextmanager
def warnings_held() -> Iterator[list[str]]:
    """Collect lineal's warnings instead of issuing them. Unlike Python's filters, this leaves other threads alone."""
    held: list[str] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


def warn(message: str) -> None:
    """Warn, pointing at the user's own line."""
    if (held := _held.get()) is not None:
        held.append(message)
        return
    package = str(Path(__file__).with_name("_"))[:-1]
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and (frame.f_code.co_filename.startswith(package) or frame.f_globals.get("__name__") == "functools"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, LinealWarning, stacklevel=level)


def extra(module: str, name: str, purpose: str) -> Any:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise LinealError(
            f"{purpose} needs the '{name}' extra. In lineal's folder, run: pip install \".[{name}]\""
        ) from None


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items."""
    quoted = [f"'{item}'" for item in items]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """Offer the nearest known name, or else list them."""
    names = list(known)
    folded = {candidate.casefold(): candidate for candidate in names}
    numbered = [candidate for candidate in folded if candidate == f"{name.casefold()}.1"]
    near = numbered or difflib.get_close_matches(name.casefold(), folded, n=1)
    if near:
        return f"Did you mean '{folded[near[0]]}'?"
    return f"Choose from {listing(names, 12)}." if names else "There is none to choose from."


def no_such_column(name: str, known: Iterable[str], where: str = "The data") -> LinealError:
    return LinealError(f"{where} has no column '{name}'. {suggestion(name, known)}")


def require_choice(option: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise LinealError(f"{option}={value!r} is not known. Use one of {', '.join(map(repr, choices))}.")


def require_proportion(option: str, value: float) -> None:
    if not 0 < value < 1:
        raise LinealError(f"{option}={value!r} must lie between 0 and 1. For 95%, write 0.95.")
