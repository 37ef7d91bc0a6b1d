"""This module holds the options of `read`: what the user has settled about a file."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

from lineal.data.files.missing_codes import MissingCodes
from lineal.data.files.spellings import EXACT_DIGITS, MISSING
from lineal.data.labels import number_label
from lineal.errors import LinealError

Format = Literal["text", "excel", "sav", "por", "dta", "sas7bdat", "xpt", "rds", "rdata", "parquet", "feather"]
Lines = Collection[int] | Mapping[str, Collection[int]]

_FOR_EVERY_FORMAT = {"format", "na", "case"}
_FOR_CELLS = {
    "not_na",
    "text",
    "decimal",
    "skip",
    "header",
    "names",
    "drop_lines",
    "keep_lines",
    "dayfirst",
    "last_year",
}
_FOR_LABELLED = {"labels", "not_na", "encoding"}
_APPLICABLE: dict[Format, set[str]] = {
    "text": _FOR_CELLS | {"sep", "encoding", "fill", "quotes"},
    "excel": _FOR_CELLS | {"sheet"},
    "sav": _FOR_LABELLED,
    "por": _FOR_LABELLED - {"encoding"},
    "dta": _FOR_LABELLED,
    "sas7bdat": _FOR_LABELLED,
    "xpt": {"encoding"},
    "rds": _FOR_LABELLED,
    "rdata": _FOR_LABELLED | {"sheet"},
    "parquet": {"labels", "not_na"},
    "feather": set(),
}


@dataclass(frozen=True)
class Options:
    """The options of `read`, which docs/reading.md describes."""

    sheet: str | int | None = None
    labels: bool | Mapping[str, bool] | None = None
    na: Sequence[Any] | Mapping[str, Sequence[Any]] = ()
    not_na: Sequence[Any] = ()
    text: Sequence[str] = ()
    format: Format | None = None
    sep: str | None = None
    quotes: bool = True
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    skip: int | None = None
    header: bool | None = None
    names: Sequence[str] | None = None
    drop_lines: Lines = ()
    keep_lines: Lines = ()
    fill: bool = False
    dayfirst: bool | None = None
    last_year: int | None = None
    case: Literal["keep", "merge"] | None = None

    def given(self) -> dict[str, Any]:
        """Return the options that differ from their defaults."""
        given = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if value not in (field.default, [], {}):
                given[field.name] = value
        return given

    def require_effect(self, formats: Collection[Format]) -> None:
        """Refuse an option that means nothing to any of these formats."""
        applicable = _FOR_EVERY_FORMAT.union(*(_APPLICABLE[each] for each in formats))
        for name in self.given():
            if name not in applicable:
                kinds = " or ".join(sorted(formats))
                raise LinealError(f"{name}= has no effect on a file in the {kinds} format. Leave it out.")

    def uses_labels(self, column: str) -> bool | None:
        """Return the user's choice between a column's value labels and its codes, if one was made."""
        return self.labels.get(column) if isinstance(self.labels, Mapping) else self.labels

    def missing_texts(self, column: str) -> set[str]:
        """Return the user's codes for missing in a column, written as text."""
        codes = self.na.get(column, ()) if isinstance(self.na, Mapping) else self.na
        # R writes 100000 as 1e+05, and other programs write it in full.
        in_full = {str(int(code)) for code in codes if isinstance(code, Integral)}
        return {as_text(code) for code in codes} | in_full

    def missing_codes(self, column: str) -> MissingCodes:
        """Return the user's codes for missing in a column, to be matched as text or as numbers."""
        return MissingCodes(self.missing_texts(column))

    def missing_marks(self, column: str) -> set[str]:
        """Return the cells that mean missing in a column whatever its type: the usual marks, and the user's codes."""
        return set(MISSING - self.real_texts) | self.missing_texts(column)

    @property
    def real_texts(self) -> set[str]:
        """The usual marks of missing that the user has declared real values."""
        return {as_text(code) for code in self.not_na}

    def named_columns(self) -> list[str]:
        """Return the columns that the options name."""
        by_column = [option for option in (self.labels, self.na) if isinstance(option, Mapping)]
        return [*self.text, *(name for option in by_column for name in option)]


def as_text(code: Any) -> str:
    """Return a code as text, whether it was given as text or as a number. A long number keeps all its digits."""
    if isinstance(code, str):
        return code
    if isinstance(code, Integral) and abs(int(code)) >= 10**EXACT_DIGITS:
        return str(code)
    label = number_label(code)
    if abs(code) >= 10**EXACT_DIGITS and float(label) != code:
        return str(int(code))
    return label


def lines_of(lines: Lines, path: Path) -> frozenset[int]:
    """Return the lines that `drop_lines` or `keep_lines` names in one file."""
    if not isinstance(lines, Mapping):
        return frozenset(lines)
    in_file: set[int] = set()
    for pattern, numbers in lines.items():
        if path.absolute().match(pattern):
            in_file.update(numbers)
    return frozenset(in_file)
