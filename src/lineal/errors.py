"""The one error and the one warning that users meet, and help with wording them."""

import difflib
import importlib
import sys
import warnings
from collections.abc import Collection, Iterable
from pathlib import Path
from types import FrameType
from typing import Any


class LinealError(ValueError):
    """A mistake in the data or the call. The message names the cause and the remedy."""


class LinealWarning(UserWarning):
    """A doubt about a result that was nevertheless computed."""


def warn(message: str) -> None:
    """Warn, pointing at the user's own line."""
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
    near = difflib.get_close_matches(name.casefold(), folded, n=1)
    if near:
        return f"Did you mean '{folded[near[0]]}'?"
    return f"Choose from {listing(names, 12)}." if names else "There is none to choose from."


def require_choice(option: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise LinealError(f"{option}={value!r} is not known. Use one of {', '.join(map(repr, choices))}.")


def require_proportion(option: str, value: float) -> None:
    if not 0 < value < 1:
        raise LinealError(f"{option}={value!r} must lie between 0 and 1. For 95%, write 0.95.")
