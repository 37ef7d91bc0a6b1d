"""SPSS, Stata and SAS files."""

import io
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from lineal.data.files.labelled import with_value_labels, without_codes
from lineal.data.files.options import Options


def read_package(content: Any, path: Path, kind: str, options: Options) -> pd.DataFrame:
    def load(**settings: Any) -> Any:
        reader = getattr(pyreadstat, f"read_{'xport' if kind == 'xpt' else kind}")
        return reader(io.BytesIO(content), **({"encoding": options.encoding} if options.encoding else {}), **settings)

    # The codes that SPSS declares missing are listed only along with user_missing.
    _, declared = load(metadataonly=True, **({"user_missing": True} if kind == "sav" else {}))
    names = [name for name in declared.column_names if options.wants(name)]
    table, about = load(usecols=names or declared.column_names[:1], dates_as_pandas_datetime=True)
    value_labels = _sas_formats(path, about) if kind == "sas7bdat" else about.variable_value_labels
    columns = {}
    for name in names:
        column = _plain(table[name])
        ranges, is_text = declared.missing_ranges.get(name, ()), column.dtype.kind == "O"
        labels = {
            code: label
            for code, label in value_labels.get(name, {}).items()
            if isinstance(code, str) == is_text and not any(span["lo"] <= code <= span["hi"] for span in ranges)
        }
        columns[name] = with_value_labels(name, without_codes(name, column, options), labels, options)
    result = pd.DataFrame(columns, table.index, copy=False)
    result.attrs["labels"] = {name: label for name, label in about.column_names_to_labels.items() if label}
    return result


def _plain(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """These formats have no missing text but the empty string."""
    if column.dtype.kind != "O":
        return column
    inferred = column.infer_objects()
    if isinstance(inferred.dtype, pd.StringDtype):
        return inferred.str.strip().replace("", None).astype("str")
    return inferred.astype(float) if inferred.isna().all() else inferred


def _sas_formats(path: Path, about: Any) -> dict[str, Any]:
    """SAS keeps value labels in a catalogue beside the data."""
    for catalogue in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")):
        if catalogue.exists():
            formats = pyreadstat.read_sas7bcat(catalogue)[1].value_labels
            return {name: formats.get(key, {}) for name, key in about.variable_to_label.items()}
    return {}
