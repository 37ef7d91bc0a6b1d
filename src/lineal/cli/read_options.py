"""The options of `read`, as `-r NAME=VALUE` spells them."""

import ast
from collections.abc import Callable
from typing import Any

from lineal.errors import LinealError, suggestion


def _flag(value: str) -> bool:
    if value.lower() not in ("true", "false", ""):
        raise ValueError("true or false")
    return value.lower() != "false"


def _whole(value: str) -> int:
    if not value.strip().removeprefix("-").isdecimal():
        raise ValueError("a whole number")
    return int(value)


def _text(value: str) -> str:
    """The quotes of the library's spelling may have come through the shell."""
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    return (value[1:-1] if is_quoted else value).replace("\\t", "\t")


def _texts(value: str) -> list[Any]:
    """Items are joined by commas. One that holds a comma needs the library's spelling: ['a,b']."""
    if value.startswith("[") and value.endswith("]"):
        if "'" in value or '"' in value:
            return list(_literal(value))
        value = value[1:-1]
    return [_text(item.strip()) for item in value.split(",")]


def _literal(value: str) -> Any:
    try:
        return ast.literal_eval(value.replace(": true", ": True").replace(": false", ": False"))
    except (ValueError, SyntaxError, TypeError):
        raise ValueError("items joined by commas") from None


def _lines(value: str) -> list[int]:
    return [_whole(str(item)) for item in _texts(value)]


READ_OPTIONS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(["columns", "na", "not_na", "text", "names"], _texts),
    **dict.fromkeys(["drop_lines", "keep_lines"], _lines),
    **dict.fromkeys(["labels", "quotes", "header", "fill", "dayfirst"], _flag),
    **dict.fromkeys(["format", "sep", "decimal", "encoding", "case"], _text),
    **dict.fromkeys(["skip", "last_year"], _whole),
    "sheet": lambda value: int(value) if value.isdecimal() else _text(value),
}
_KEYED = ("na", "labels", "drop_lines", "keep_lines")  # These take a column or a file too, as in na:age=999.


def parse_read_options(settings: list[str]) -> dict[str, Any]:
    """Lists add up when an option is repeated. Any other repeat must agree, so that none is lost."""
    plain: dict[str, Any] = {}
    keyed: dict[str, dict[str, Any]] = {}
    for setting in settings:
        left, _, value = setting.partition("=")
        if left.startswith(("drop_lines:", "keep_lines:")) and "=" in value:
            left, _, value = setting.rpartition("=")  # The file may be in a folder such as site=a.
        name, _, key = left.partition(":")
        if name not in READ_OPTIONS:
            raise LinealError(f"--read has no option '{name}'. {suggestion(name, READ_OPTIONS)}")
        if key and name not in _KEYED:
            raise LinealError(f"-r {name} is for the whole file. Leave out ':{key}'.")
        try:
            if name in _KEYED and value.startswith("{") and isinstance(entries := _literal(value), dict):
                for key, each in entries.items():
                    _add(keyed.setdefault(name, {}), key, each, setting)
            elif key:
                _add(keyed.setdefault(name, {}), key, READ_OPTIONS[name](value), setting)
            else:
                _add(plain, name, READ_OPTIONS[name](value), setting)
        except LinealError:
            raise
        except ValueError as error:
            raise LinealError(f"In -r {setting}, the value must be {error}.") from None
    if both := sorted(plain.keys() & keyed.keys()):
        raise LinealError(f"-r {both[0]} is given both with and without a name after a colon. Use one way throughout.")
    return plain | keyed


def _add(options: dict[str, Any], name: str, value: Any, setting: str) -> None:
    if isinstance(value, list) and isinstance(options.get(name), list):
        options[name] += value
    elif options.setdefault(name, value) != value:
        raise LinealError(f"-r {setting} contradicts an earlier one. Give it once.")
