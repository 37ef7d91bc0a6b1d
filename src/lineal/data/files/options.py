"""What the user has settled about a file, and what was assumed for the rest."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Options:
    """The options of `read`. `wanted` columns may be absent. Reading fills in `assumed` and the `unread` names."""

    wanted: Collection[str] | None = None
    sheet: str | int | None = None
    labels: bool | Mapping[str, bool] | None = None
    na: Sequence[Any] | Mapping[str, Sequence[Any]] = ()
    not_na: Sequence[str] = ()
    text: Sequence[str] = ()
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip: int | None = None
    header: bool | None = None
    names: Sequence[str] | None = None
    drop_lines: Collection[int] = ()
    keep_lines: Collection[int] = ()
    fill: bool = False
    dayfirst: bool | None = None
    case: str | None = None
    assumed: dict[str, Any] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)

    def missing_codes(self, column: str) -> Sequence[Any]:
        return self.na.get(column, ()) if isinstance(self.na, Mapping) else self.na

    def wants(self, column: str) -> bool:
        if self.wanted is None or column in self.wanted:
            return True
        self.unread.append(column)
        return False


_ORDINARY = {"sep": ",", "decimal": ".", "encoding": "utf-8", "skip": 0}


def assumptions_note(file: str, assumed: Mapping[str, Any]) -> list[str]:
    """A sentence on whatever was assumed beyond a plain CSV file."""
    unusual = [f"{key}={value!r}" for key, value in assumed.items() if key != "format" and value != _ORDINARY.get(key)]
    return [f"Read {file} with {', '.join(unusual)}."] if unusual else []
