"""Columns of dates in their usual spellings."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd
import pyarrow.compute as pc

from lineal.data.files.options import Options
from lineal.errors import LinealError

_TIME = r"(?:,?[ T]\s*\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?(?:Z|UTC|[+-]\d\d:?\d\d))?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = re.compile(rf"\d{{4}}([-/.])\d\d?\1\d\d?{_TIME}", re.IGNORECASE)
_NAMED = re.compile(rf"(?:\d\d?[-/ ]?{_MONTH}[-/ ]?|{_MONTH} \d\d?,? )(?:\d\d)?\d\d{_TIME}", re.IGNORECASE)
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2((?:\d\d)?\d\d)({_TIME})", re.IGNORECASE)


def as_dates(name: str, values: Any, line_of: Callable[[int], int], options: Options) -> Any:
    """The column as datetimes, or None if it is something else."""
    probe = values.drop_null()[:20].to_pylist()
    if not probe or not all(map(_is_date, probe)):
        return None
    distinct = pc.unique(values).drop_null()
    texts = distinct.to_pylist()
    if not all(map(_is_date, texts)):
        return None
    matches = [match for text in texts if (match := _YEAR_LAST.fullmatch(text))]
    if matches:
        dayfirst = _day_is_first(name, matches, lambda text: line_of(pc.index(values, text).as_py()), options)
        year_first = {match.string: _year_first(match, dayfirst) for match in matches}
        texts = [year_first.get(text, text) for text in texts]
    stamps = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
    if stamps.hasnans:
        stamps = pd.to_datetime(texts, format="mixed", errors="coerce", utc=True)
    if stamps.hasnans:
        bad = distinct[int(stamps.isna().argmax())]
        raise LinealError(
            f"In column '{name}', {bad} on line {line_of(pc.index(values, bad).as_py())} is not a real date. Mend it, "
            f"check dayfirst=, or pass text=['{name}']."
        )
    positions = pc.fill_null(pc.index_in(values, distinct), -1).to_numpy()
    return stamps.tz_localize(None).as_unit("us").array.take(positions, allow_fill=True)


def _is_date(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in (_YEAR_FIRST, _YEAR_LAST, _NAMED))


def _year_first(match: re.Match[str], dayfirst: bool) -> str:
    first, _, second, year, time = match.groups()
    century = "" if len(year) == 4 else "20" if year < "69" else "19"
    day, month = (first, second) if dayfirst else (second, first)
    return f"{century}{year}-{month:0>2}-{day:0>2}{time.lstrip(',')}"


def _day_is_first(name: str, matches: list[re.Match[str]], line_of: Callable[[str], int], options: Options) -> bool:
    if options.dayfirst is not None:
        return options.dayfirst
    # Nobody writes the month first with dots.
    day_first = any(int(match[1]) > 12 or match[2] == "." for match in matches)
    month_first = any(int(match[3]) > 12 for match in matches)
    unclear = [match.string for match in matches if int(match[1]) != int(match[3])]
    if day_first == month_first and unclear:
        raise LinealError(
            f"In column '{name}', {unclear[0]} on line {line_of(unclear[0])} could have the day or the month first. "
            "Pass dayfirst=True or dayfirst=False."
        )
    options.assumed["dayfirst"] = day_first
    return day_first
