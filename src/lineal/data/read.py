"""This module holds `read`, which gives any data file, or several, as a pandas DataFrame or as a stream."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args, overload

import numpy as np
import pandas as pd

from lineal.data.files.options import Format, Lines, Options
from lineal.data.files.paths import Location, find_files
from lineal.data.files.reader import Reader
from lineal.data.streams.files import Files
from lineal.errors import LinealError, require_choice, warn

_FULL_YEARS = range(200, 10_000)


@overload
def read(path: Location, *, stream: Literal[True], **options: Any) -> Files: ...


@overload
def read(path: Location, *, stream: Literal[False] = False, **options: Any) -> pd.DataFrame: ...


def read(  # type: ignore[misc]
    path: Location,
    *,
    columns: Sequence[str] | None = None,
    stream: bool = False,
    sheet: str | int | None = None,
    labels: bool | Mapping[str, bool] | None = None,
    na: Sequence[Any] | Mapping[str, Sequence[Any]] = (),
    not_na: Sequence[Any] = (),
    text: Sequence[str] = (),
    format: Format | None = None,
    sep: str | None = None,
    quotes: bool = True,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    skip: int | None = None,
    header: bool | None = None,
    names: Sequence[str] | None = None,
    drop_lines: Lines = (),
    keep_lines: Lines = (),
    fill: bool = False,
    dayfirst: bool | None = None,
    last_year: int | None = None,
    case: Literal["keep", "merge"] | None = None,
) -> pd.DataFrame | Files:
    """Read delimited text, a workbook, an SPSS, Stata, SAS or R file, Parquet or Feather.

    `path` may also be a pattern, a list of paths or a folder of Parquet files. With `stream=True` nothing is loaded,
    and the result serves as `data` in constant memory.

    The layout is worked out, and `attrs["assumed"]` shows it. A column that could mean two things is kept as it was
    typed, and whatever uses it is refused with the option that settles it. `na` adds missing codes, for all columns or
    by column. `labels` forces value labels on or off. docs/reading.md describes every option.

    >>> survey = li.read("tests/files/european.csv")
    >>> survey["score"].max().item(), survey.attrs["assumed"]["decimal"]
    (1234.5, ',')
    """
    options = Options(
        sheet=sheet,
        labels=labels,
        na=_listed_by_name(na),
        not_na=_listed(not_na),
        text=_listed(text),
        format=format,
        sep=sep,
        quotes=quotes,
        decimal=decimal,
        encoding=encoding,
        skip=skip,
        header=header,
        names=None if names is None else _listed(names),
        drop_lines=_listed_by_name(drop_lines),
        keep_lines=_listed_by_name(keep_lines),
        fill=fill,
        dayfirst=dayfirst,
        last_year=last_year,
        case=case,
    )
    _check(options)
    reader = Reader(find_files(path), options)
    chosen = None if columns is None else _listed(columns)
    reader.require_columns(chosen or ())
    if stream:
        return Files(reader, chosen)
    if chosen is None:
        chosen = reader.among(None)
    table = reader.load(chosen)
    for warning in reader.warnings(list(table.columns)):
        warn(warning)
    return table


def _listed(values: Any) -> list[Any]:
    """Return an option's values as a list. A lone value makes a list of one."""
    return [values] if np.isscalar(values) else list(values)


def _listed_by_name(values: Any) -> list[Any] | dict[str, list[Any]]:
    """Return an option's values as a list, or as a list for each column or file if they were given by name."""
    if isinstance(values, Mapping):
        return {name: _listed(each) for name, each in values.items()}
    return _listed(values)


def _check(options: Options) -> None:
    """Refuse an option whose value could be right for no file."""
    require_choice("format", options.format, (None, *get_args(Format)))
    require_choice("decimal", options.decimal, (None, ".", ","))
    require_choice("case", options.case, (None, "keep", "merge"))
    for name in ("header", "dayfirst", "fill", "quotes"):
        value = getattr(options, name)
        if value is not None and not isinstance(value, bool):
            raise LinealError(f"{name}= is true or false, not {value!r}.")
    sep = options.sep
    if sep is not None and (len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0'):
        raise LinealError(
            f"sep={sep!r} must be one character, such as ';' or '\\t'. A space stands for any run of spaces."
        )
    skip = options.skip
    if skip is not None and not (isinstance(skip, int) and skip >= 0):
        raise LinealError("skip= counts the lines above the header, so it must be a whole number, zero or more.")
    last_year = options.last_year
    if last_year is not None and not (isinstance(last_year, int) and last_year in _FULL_YEARS):
        raise LinealError("last_year= must be a year in full, such as 2040.")
