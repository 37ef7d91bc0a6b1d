"""`read`: any data file as a pandas DataFrame."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lineal.data.files.formats import SUFFIXES, format_of, open_file
from lineal.data.files.labelled import without_codes
from lineal.data.files.options import Options
from lineal.errors import LinealError, require_choice, suggestion


def read(
    path: str | os.PathLike[str],
    *,
    columns: Sequence[str] | None = None,
    sheet: str | int | None = None,
    labels: bool | Mapping[str, bool] | None = None,
    na: Sequence[Any] | Mapping[str, Sequence[Any]] = (),
    not_na: Sequence[str] = (),
    text: Sequence[str] = (),
    format: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    skip: int | None = None,
    header: bool | None = None,
    names: Sequence[str] | None = None,
    drop_lines: Collection[int] = (),
    keep_lines: Collection[int] = (),
    fill: bool = False,
    dayfirst: bool | None = None,
    case: str | None = None,
) -> pd.DataFrame:
    """Read delimited text, a workbook, an SPSS, Stata, SAS or R file, Parquet or Feather.

    The layout is worked out, and `attrs["assumed"]` shows it. What is ambiguous raises an error that names the option
    that settles it. `na` adds missing codes, for all columns or by column. `labels` forces value labels on or off.
    Variable labels are in `attrs["labels"]`. docs/reading.md describes every option.

    >>> survey = li.read("tests/files/european.csv")
    >>> survey["score"].max().item(), survey.attrs["assumed"]["decimal"]
    (1234.5, ',')
    """
    require_choice("format", format, (None, *SUFFIXES))
    require_choice("decimal", decimal, (None, ".", ","))
    require_choice("case", case, (None, "keep", "merge"))
    if sep is not None and (len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0'):
        raise LinealError(
            f"sep={sep!r} must be one character, such as ';' or '\\t'. A space stands for any run of spaces."
        )
    if skip is not None and skip < 0:
        raise LinealError("skip counts the lines above the header, so it cannot be negative.")
    options = Options(
        wanted=None if columns is None else _listed(columns),
        sheet=sheet,
        labels=labels,
        na={name: _listed(codes) for name, codes in na.items()} if isinstance(na, Mapping) else _listed(na),
        not_na=_listed(not_na),
        text=_listed(text),
        sep=sep,
        decimal=decimal,
        encoding=encoding,
        skip=skip,
        header=header,
        names=names,
        drop_lines=frozenset(_listed(drop_lines)),
        keep_lines=frozenset(_listed(keep_lines)),
        fill=fill,
        dayfirst=dayfirst,
        case=case,
    )
    table = read_with(path, options, format)
    by_column = [option for option in (labels, na) if isinstance(option, Mapping)]
    for name in (*(options.wanted or ()), *options.text, *(key for option in by_column for key in option)):
        if name not in table.columns and name not in options.unread:
            known = dict.fromkeys([*map(str, table.columns), *options.unread])
            raise LinealError(f"{Path(path).name} has no column '{name}'. {suggestion(name, known)}")
    return table if columns is None else table[_listed(columns)]


def _listed(values: Any) -> list[Any]:
    return [values] if np.isscalar(values) else list(values)


def read_with(path: str | os.PathLike[str], options: Options, kind: str | None = None) -> pd.DataFrame:
    file = Path(path).expanduser()
    try:
        content, suffix = open_file(file)
        if not len(content):
            raise LinealError("It is empty. Save or download it again.")
        kind = options.assumed["format"] = kind or format_of(content, suffix)
        table = _read_format(content, file, suffix, kind, options)
    except LinealError as error:
        message = str(error)
        raise LinealError(f"Cannot read '{file}': {message[0].lower()}{message[1:]}") from None
    except (MemoryError, Warning):
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        cause = (
            "cannot be opened"
            if isinstance(error, PermissionError)
            else "is damaged, cut short or not what its name says"
        )
        raise LinealError(f"Cannot read '{file}': it {cause} ({error}). Save or download it again.") from error
    if options.na and kind in ("text", "excel", "parquet", "feather"):
        for name in table.columns:
            table[name] = without_codes(name, table[name], options)
    table.attrs |= {"file": file.name, "assumed": options.assumed, "call": _call(file, options)}
    return table


def _call(file: Path, options: Options) -> str:
    """For a report to show."""
    given = {
        field.name: getattr(options, field.name)
        for field in fields(options)
        if field.name not in ("wanted", "assumed", "unread")
    }
    shown = (
        f", {name}={sorted(value) if isinstance(value, frozenset) else value!r}"
        for name, value in given.items()
        if value or (value is False and name != "fill")
    )
    return f"li.read({file.name!r}{''.join(shown)})"


def _read_format(content: Any, path: Path, suffix: str, kind: str, options: Options) -> pd.DataFrame:
    match kind:
        case "text":
            from lineal.data.files.text import read_text

            return read_text(content, suffix, options)
        case "excel":
            from lineal.data.files.sheets import read_sheet

            return read_sheet(content, options)
        case "rds" | "rdata":
            from lineal.data.files.r_objects import read_r

            return read_r(content, kind, options)
        case "parquet" | "feather":
            return _read_arrow(content, kind, options)
    from lineal.data.files.packages import read_package

    return read_package(content, path, kind, options)


def _read_arrow(content: Any, kind: str, options: Options) -> pd.DataFrame:
    if kind == "parquet":
        import pyarrow.parquet as parquet

        file = parquet.ParquetFile(pa.BufferReader(content))
        table = file.read([name for name in file.schema_arrow.names if options.wants(name)], use_pandas_metadata=True)
    else:
        # From a copy: uncompressed columns would otherwise stay mapped to a file that may change.
        table = pa.ipc.open_file(content.to_pybytes()).read_all()
    frame: pd.DataFrame = table.to_pandas(date_as_object=False)
    return frame
