"""From columns of text to numbers, booleans, dates or labels."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lineal.data.files.dates import as_dates
from lineal.data.files.options import Options
from lineal.data.files.spellings import CURRENCY, GAP, MISSING, MISSING_AMONG_NUMBERS, number_pattern
from lineal.errors import LinealError, listing, warn

_PROBE = 100  # cells tried before a whole column is
_MOST_GROUPS = 100
_EXACT_INTEGERS = 2**53


def typed_columns(
    columns: Mapping[str, Any], others: list[Any], line_of: Callable[[int], int], options: Options, usual: str | None
) -> dict[str, Any]:
    """`others` are samples of unwanted columns, which still show the file's decimal mark.

    `usual` is the mark that goes with the file's separator, if one does.
    """
    cells = {name: _Cells(name, values, options) for name, values in columns.items() if pa.types.is_string(values.type)}
    samples = [_Cells("", values, options) for values in others if pa.types.is_string(values.type)]
    shown = {each.marks[0] for each in (*cells.values(), *samples) if len(each.marks) == 1}
    if any(pa.types.is_floating(values.type) for values in (*columns.values(), *others)):
        shown.add(options.assumed["decimal"])
    options.assumed["decimal"] = options.decimal or ("," if "," in shown else ".")
    return {
        name: cells[name].typed(shown, usual, line_of) if name in cells else _from_arrow_numbers(values)
        for name, values in columns.items()
    }


def _without(values: Any, marks: Iterable[str], *, any_case: bool = False) -> Any:
    found = pc.is_in(pc.utf8_lower(values) if any_case else values, pa.array(list(marks), pa.string()))
    return pc.if_else(found, None, values) if pc.any(found).as_py() else values


def _all_match(values: Any, pattern: str) -> bool:
    if not all(cell is None or re.fullmatch(pattern, cell, re.ASCII) for cell in values[:_PROBE].to_pylist()):
        return False
    return len(values) <= _PROBE or bool(
        pc.all(pc.match_substring_regex(values, f"^(?:{pattern})$"), min_count=0).as_py()
    )


def _any_match(values: Any, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(values, pattern)).as_py())


def _from_arrow_numbers(values: Any) -> Any:
    if pa.types.is_null(values.type):
        return np.full(len(values), np.nan)
    if pa.types.is_integer(values.type) and values.null_count and pc.max(pc.abs(values)).as_py() > _EXACT_INTEGERS:
        return pd.array(values.to_pylist(), "Int64")
    return values.to_pandas().array


class _Cells:
    """One column of text. `marks` are the decimal marks under which all of it is numbers."""

    def __init__(self, name: str, raw: Any, options: Options) -> None:
        self.name, self.raw, self.options = name, raw, options
        codes = [code for code in options.missing_codes(name) if isinstance(code, str)]
        self.text = _without(raw, {*MISSING, *codes} - {*options.not_na})
        self.values = _without(
            self.text, MISSING_AMONG_NUMBERS - {mark.lower() for mark in options.not_na}, any_case=True
        )
        self.bare = self.values
        if _any_match(self.values, f"{CURRENCY}|[%(−０-９]|-$"):
            self.bare = pc.replace_substring_regex(pc.utf8_normalize(self.bare, "NFKC"), rf"\s?(?:{CURRENCY}|%)\s?", "")
            self.bare = pc.replace_substring_regex(self.bare, r"^(?:−(.*)|\((.*)\)|(.*[.,]\d+)-)$", r"-\1\2\3")
        possible = "" if name in options.text else options.decimal or ".,"
        self.marks = [mark for mark in possible if _all_match(self.bare, number_pattern(mark))]

    def typed(self, shown: set[str], usual: str | None, line_of: Callable[[int], int]) -> Any:
        if self.name in self.options.text:
            return self.text.to_pandas().array
        if self.values.null_count == len(self.values) and self.text.null_count == len(self.text):
            return np.full(len(self.text), np.nan)
        if self.marks == [","] and "." in shown and usual == "." and not self.options.decimal:
            warn(f"Column '{self.name}' has commas where others have decimal points, so it is left as text.")
        elif self.marks and self.values.null_count < len(self.values) and not _any_match(self.bare, r"^\d{19,}$"):
            return self.numbers(self.decimal_mark(shown, usual, line_of))
        if self.values.null_count < len(self.values) and _all_match(self.values, "(?i:true|false)"):
            truth = pc.equal(pc.utf8_lower(self.values), "true")
            return pd.array(truth.to_pylist(), "boolean") if truth.null_count else truth.to_numpy()
        dates = as_dates(self.name, self.values, line_of, self.options)
        return self.labels() if dates is None else dates

    def decimal_mark(self, shown: set[str], usual: str | None, line_of: Callable[[int], int]) -> str:
        """1,234 and 1.234 can each be read both ways; the file's other columns may settle it."""
        if len(self.marks) == 1:
            return self.marks[0]
        row = pc.index(pc.match_substring_regex(self.bare, "[.,]"), True).as_py()
        if row < 0 or (usual == "." and not _any_match(self.bare, ",")):
            return "."
        if len(shown) == 1:
            return next(iter(shown))
        if usual is None and not _any_match(self.bare, ","):
            return "."
        raise LinealError(
            f"In column '{self.name}', {self.bare[row]} on line {line_of(row)} could be a decimal or thousands. "
            "Pass decimal=',' or decimal='.' to say which mark the file uses for decimals."
        )

    def numbers(self, mark: str) -> Any:
        plain = pc.replace_substring_regex(self.bare, rf"^\+|{GAP}|[{'.' if mark == ',' else ','}]", "")
        plain = pc.replace_substring(plain, ",", ".") if mark == "," else plain
        if _any_match(self.values, "%"):
            warn(f"Column '{self.name}' is in percent, so 12% is read as 0.12. Pass text=['{self.name}'] to keep it.")
            share = pc.if_else(pc.match_substring(self.values, "%"), 100.0, 1.0)
            return _from_arrow_numbers(pc.divide(plain.cast(pa.float64()), share))
        return _from_arrow_numbers(plain.cast(pa.int64() if _all_match(plain, r"-?\d{1,18}") else pa.float64()))

    def labels(self) -> Any:
        text = self.text.to_pandas()
        if pc.count_distinct(self.text).as_py() > _MOST_GROUPS:
            return text.array
        counts = text.value_counts(sort=False).sort_values(ascending=False, kind="stable")
        labels = counts.index.tolist()
        doubtful = {label for label in labels if label.lower() in MISSING_AMONG_NUMBERS} - {*self.options.not_na}
        if doubtful - ({"-"} if "+" in labels else set()):
            warn(
                f"Column '{self.name}' has the group {listing(sorted(doubtful))}. If it means missing, pass it in na=."
            )
        codes = all(len(label) == 2 and label.isupper() for label in labels) and "NA" not in labels
        if len(labels) > 1 and codes and pc.any(pc.equal(self.raw, "NA")).as_py():
            warn(
                f"Column '{self.name}' holds two-letter codes, and its NA is read as missing. If not, pass"
                " not_na=['NA']."
            )
        commonest = {label.casefold(): label for label in reversed(labels)}
        if len(commonest) == len(labels) or self.options.case == "keep":
            return text.array
        if self.options.case == "merge":
            return text.map({label: commonest[label.casefold()] for label in labels}).array
        odd = next(label for label in labels if commonest[label.casefold()] != label)
        if counts.sum() < 1.5 * len(commonest):  # Free text, not groups.
            return text.array
        raise LinealError(
            f"Column '{self.name}' has labels that differ only by case: '{commonest[odd.casefold()]}' and '{odd}'. "
            "Pass case='merge' to make them one group, or case='keep' if they differ."
        )
