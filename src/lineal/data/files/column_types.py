"""This module defines the type that is decided for a column, to which each of its parts is converted."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from lineal.data.doubts import Doubt


@dataclass(frozen=True)
class ColumnType:
    """How every part of a column is converted.

    Attributes:
        kind: What the column becomes. "whole" is whole numbers, and "long" is whole numbers of more digits than a
            float keeps. "stored" leaves it as the file declares it, and "labelled" makes categories of its codes.
        has_missing: Whether any value is missing, which whole numbers and booleans need room for.
        other_mark: Whether its decimal mark is not the file's.
        dayfirst: Whether the day comes first, where the column shows that.
        offset: The minutes by which all its times are ahead of UTC.
        spellings: Text to be replaced by another spelling of the same value.
        keeps_na: Whether the text NA is kept as a value.
        categories: For a labelled column, the name of each code, in order.
        value_labels: For a labelled column that stays numbers, the label of each code that has one.
        doubt: Why the column cannot be used, if it cannot.
        warning: A choice that the user should check.
        note: A choice that is worth a mention.
    """

    kind: Literal["empty", "whole", "long", "number", "boolean", "date", "duration", "text", "labelled", "stored"]
    has_missing: bool = False
    other_mark: bool = False
    dayfirst: bool | None = None
    offset: int = 0
    spellings: Mapping[str, str] = field(default_factory=dict)
    keeps_na: bool = False
    categories: Mapping[Any, str] = field(default_factory=dict)
    value_labels: Mapping[float, str] = field(default_factory=dict)
    doubt: Doubt | None = None
    warning: str = ""
    note: str = ""
