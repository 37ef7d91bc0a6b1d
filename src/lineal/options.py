"""Checks of a call's options."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias, TypeVar

from lineal.errors import LinealError, require_choice

Choice = TypeVar("Choice")
Names: TypeAlias = str | Sequence[str] | None


def chosen(
    option: str, value: object, choices: Sequence[Choice], aliases: Mapping[str, Choice] | None = None
) -> Choice:
    """Return the choice that a value names, in any case or by one of its `aliases`."""
    by_name = {str(choice).casefold(): choice for choice in choices}
    by_name |= {name.casefold(): choice for name, choice in (aliases or {}).items()}
    name = str(value).casefold()
    if name not in by_name:
        require_choice(option, value, choices)
    return by_name[name]


def refuse_unused(reason: str, **given: bool) -> None:
    """Refuse the first of some options that was given, as the call would ignore it for this reason."""
    for option, is_given in given.items():
        if is_given:
            raise LinealError(f"{option}= would change nothing, as {reason}. Leave it out.")


def as_list(names: str | Iterable[str] | None) -> list[str]:
    """Return one name, several or none as a list."""
    if names is None:
        return []
    return [names] if isinstance(names, str) else list(names)
