"""This module defines the error and the warning that users meet, and helps to word their messages."""

import difflib
import importlib
import os
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import FrameType, ModuleType


class LinealError(ValueError):
    """This error reports a mistake in the data or the call. The message names the cause and the remedy."""


class LinealWarning(UserWarning):
    """This warning reports a doubt about a result that was nevertheless computed."""


_PACKAGE_FOLDER = f"{Path(__file__).parent}{os.sep}"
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


@contextmanager
def warnings_noted() -> Iterator[list[str]]:
    """Collect lineal's warnings for a result's notes, and issue each of them once at the end."""
    with warnings_held() as held:
        yield held
    held[:] = dict.fromkeys(held)
    for message in held:
        warn(message)


def warn(message: str) -> None:
    """Issue a LinealWarning that points at the user's own line of code."""
    held = _held.get()
    if held is not None:
        held.append(message)
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and _is_internal(frame):
        frame = frame.f_back
        level += 1
    warnings.warn(message, LinealWarning, stacklevel=level)


def _is_internal(frame: FrameType) -> bool:
    """Tell whether a stack frame belongs to lineal, or runs its cached properties or its context managers."""
    is_go_between = frame.f_globals.get("__name__") in ("functools", "contextlib")
    return is_go_between or frame.f_code.co_filename.startswith(_PACKAGE_FOLDER)


def import_optional(module: str, name: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or raise an error that says how to install the extra called `name`."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise LinealError(
            f"{purpose} needs the '{name}' extra. In lineal's folder, run: pip install \".[{name}]\""
        ) from None


def listing(items: Iterable[object], most: int = 8) -> str:
    """Return the first `most` items in quotation marks, followed by a count of the rest."""
    quoted = [f"'{item}'" for item in items]
    text = ", ".join(quoted[:most])
    if len(quoted) > most:
        text += f" and {len(quoted) - most:,} more"
    return text


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 row" or "2,000 rows"."""
    if count == 1:
        return f"{count:,} {noun}"
    return f"{count:,} {noun}s"


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or else lists the known names."""
    names = list(known)
    if not names:
        return "There is none to choose from."
    wanted = name.casefold()
    spellings = {candidate.casefold(): candidate for candidate in names}
    numbered = f"{wanted}.1"  # Names that a file repeats are told apart by numbers.
    if numbered in spellings:
        return f"Did you mean '{spellings[numbered]}'?"
    nearest = difflib.get_close_matches(wanted, spellings, n=1)
    if nearest:
        return f"Did you mean '{spellings[nearest[0]]}'?"
    return f"Choose from {listing(names, 12)}."


def no_such_column(name: str, known: Iterable[str], where: str = "The data") -> LinealError:
    """Return the error for an unknown column, which suggests a known one."""
    return LinealError(f"{where} has no column '{name}'. {suggestion(name, known)}")


def require_choice(option: str, value: object, choices: Collection[object]) -> None:
    """Raise an error unless an option's value is one of the choices."""
    if value not in list(choices):  # A list can be searched for an unhashable value, where a set or dict cannot.
        raise LinealError(f"{option}={value!r} is not known. Use one of {', '.join(map(repr, choices))}.")


def require_proportion(option: str, value: float) -> None:
    """Raise an error unless an option's value lies strictly between 0 and 1."""
    if not 0 < value < 1:
        raise LinealError(f"{option}={value!r} must lie between 0 and 1. For 95%, write 0.95.")
