"""This module writes a table as a data file, with its labels where the format holds them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from lineal.data.columns import Factor
from lineal.data.convert import exceeds_floats
from lineal.data.files.packages import PackageTable
from lineal.data.files.reader import Reader
from lineal.data.files.spellings import MISSING
from lineal.data.files.text import TextTable
from lineal.data.files.writing import replacing, require_folder
from lineal.data.frame import Frame
from lineal.data.spreadsheet import to_csv
from lineal.errors import LinealError, listing, warn

DATA_SUFFIXES = (".sav", ".dta", ".parquet", ".csv")


def checked_data_target(path: str | os.PathLike[str]) -> Path:
    """Return the path of a data file to write, after checking that its format is one that can be written."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in DATA_SUFFIXES:
        raise LinealError(f"Cannot write data as '{target}'. End its name with one of {listing(DATA_SUFFIXES)}.")
    require_folder(target)
    return target


def write_data(table: pd.DataFrame, target: Path) -> None:
    """Write a table as an SPSS, Stata, Parquet or CSV file, by the end of the name."""
    suffix = target.suffix.lower()
    if suffix == ".parquet":
        with replacing(target) as draft:
            table.to_parquet(draft)
        return
    if not table.index.equals(pd.RangeIndex(len(table))):
        attrs = table.attrs
        table = table.reset_index(allow_duplicates=True)
        table.attrs = attrs
    frame = Frame(table)
    if suffix == ".csv":
        _write_text(to_csv(frame.table), target)
        _warn_of_lost_labels(frame)
    else:
        _write_coded(frame, target)


def write_extended(reader: Reader, table: pd.DataFrame, added: Sequence[str], target: Path) -> None:
    """Write a table that is the reader's with some columns `added`.

    In the file's own format its columns are copied as they are stored, since reading makes several codes one missing
    value, and drops display formats and leading zeros.
    """
    source = reader.tables[0]
    suffix = target.suffix.lower()
    is_one_whole_file = len(reader.tables) == 1 and set(reader.names) <= set(table.columns)
    new_columns = {name: table[name].to_numpy() for name in added}
    if is_one_whole_file and isinstance(source, PackageTable) and suffix == f".{source.kind}":
        _extend_package_file(source, new_columns, target)
    elif is_one_whole_file and isinstance(source, TextTable) and suffix == ".csv":
        _extend_text_file(reader, new_columns, target)
    else:
        write_data(table, target)
        if isinstance(source, PackageTable) and source.has_declared_missing():
            warn(f"The codes that '{source.path.name}' declares missing are all plain missing values in '{target}'.")


def _write_text(text: str, target: Path) -> None:
    with replacing(target) as draft:
        draft.write_bytes(text.encode("utf-8" if text.isascii() else "utf-8-sig"))  # Excel needs the mark for UTF-8.


def _extend_text_file(reader: Reader, added: Mapping[str, Any], target: Path) -> None:
    """Write the cells as they were typed, with the file's own separator and decimal mark."""
    options = replace(reader.options, text=reader.names, na=(), not_na=sorted(MISSING), case="keep")
    as_typed = Reader(reader.files, options).load(reader.names)
    assumed = reader.attrs([])["assumed"]
    whole = pd.concat([as_typed, pd.DataFrame(added, index=as_typed.index)], axis=1)
    separator = assumed.get("sep", ",").replace(" ", ",")
    has_row_names = not isinstance(whole.index, pd.RangeIndex)
    text = whole.to_csv(sep=separator, decimal=assumed.get("decimal", "."), index=has_row_names, lineterminator="\n")
    _write_text(text, target)
    _warn_of_lost_labels(Frame(as_typed))


def _warn_of_lost_labels(frame: Frame) -> None:
    if any(frame.attrs.get(key) for key in ("labels", "codes", "value_labels")):
        warn(
            "A CSV file has no place for variable labels or for the codes behind value labels. To keep them, write "
            "a .sav, .dta or .parquet file."
        )


def _extend_package_file(source: PackageTable, added: Mapping[str, Any], target: Path) -> None:
    stored, metadata = source.as_stored()
    settings = {
        "file_label": metadata.file_label or "",
        "column_labels": source.labels,
        "variable_value_labels": metadata.variable_value_labels,
        "variable_format": {name: form for name, form in source.display_formats.items() if form},
    }
    if source.kind == "sav":
        settings |= {
            "missing_ranges": metadata.missing_ranges,
            "variable_display_width": metadata.variable_display_width,
            "variable_measure": metadata.variable_measure | dict.fromkeys(added, "scale"),
            "note": metadata.notes or None,
        }
    else:
        settings["missing_user_values"] = metadata.missing_user_values
    _write_package(pd.concat([stored, pd.DataFrame(added)], axis=1), settings, target)
    if getattr(metadata, "mr_sets", None):
        warn(f"The multiple-response sets of '{source.path.name}' cannot be written. Define them again in SPSS.")


def _write_coded(frame: Frame, target: Path) -> None:
    """Write categories as codes with value labels. Those that have no codes are numbered from 1."""
    columns: dict[str, Any] = {}
    value_labels = {}
    for name in frame.names:
        series = frame.series(name)
        labels = frame.value_labels(name)
        if isinstance(series.dtype, pd.CategoricalDtype):
            column = frame.column(name)
            assert isinstance(column, Factor)
            codes = column.scores or _numbered(column)
            columns[name] = column.lookup(np.array([codes[level] for level in column.levels], float))
            labels = {code: level for level, code in codes.items()}
        else:
            columns[name] = _storable(name, series)
        if labels:
            value_labels[name] = {int(code) if code % 1 == 0 else code: label for code, label in labels.items()}
    settings = {"column_labels": dict(frame.labels), "variable_value_labels": value_labels}
    _write_package(pd.DataFrame(columns), settings, target)


def _numbered(column: Factor) -> dict[str, float]:
    """Return a code for each level: its own number if all are whole numbers, or else its position."""
    numbers = column.level_numbers()
    if not (np.isfinite(numbers).all() and (numbers % 1 == 0).all() and len(set(numbers)) == len(numbers)):
        numbers = np.arange(1.0, len(column.levels) + 1)
    return dict(zip(column.levels, numbers.tolist(), strict=True))


def _storable(name: str, series: "pd.Series[Any]") -> Any:
    """Return a column in a type that SPSS and Stata have. Durations become seconds, and times lose their zone."""
    if exceeds_floats(series):
        return series.astype("string").fillna("").to_numpy(object)
    if series.dtype.kind in "fiub" or pd.api.types.infer_dtype(series) == "boolean":
        return series.to_numpy(float, na_value=np.nan)
    if series.dtype.kind == "m":
        warn(f"The durations in '{name}' are written as numbers of seconds.")
        return series.dt.total_seconds().to_numpy()
    if series.dtype.kind == "M":
        return series.dt.tz_localize(None).to_numpy()
    return series.astype("string").fillna("").to_numpy(object)


def _require_distinct_in_spss(names: "pd.Index[str]", target: Path) -> None:
    """Refuse names that differ only in case, which pyreadstat would write although SPSS cannot tell them apart."""
    alike = names[names.str.casefold().duplicated(keep=False)]
    if len(alike):
        raise LinealError(f"Cannot write '{target}': SPSS ignores case, so {listing(alike)} clash. Use another name.")


def _write_package(table: pd.DataFrame, settings: Mapping[str, Any], target: Path) -> None:
    is_spss = target.suffix.lower() == ".sav"
    if is_spss:
        _require_distinct_in_spss(table.columns, target)
    write = pyreadstat.write_sav if is_spss else pyreadstat.write_dta
    with replacing(target) as draft:
        try:
            write(table, draft, **settings)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise LinealError(
                f"Cannot write '{target}': {str(error).rstrip('.!')}. A .parquet file takes any names and values."
            ) from None
