"""SPSS, Stata and SAS files."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from lineal.data.files.formats import whole_content
from lineal.data.files.options import Format, Options
from lineal.data.files.table import Part, Table
from lineal.data.files.values import from_seconds
from lineal.errors import LinealError
from lineal.numerics.arrays import Array

_DAY = 86_400
_SPSS_EPOCH = np.datetime64("1582-10-14", "us")
_EPOCH = np.datetime64("1960-01-01", "us")  # of Stata and SAS

# A number is a date or a time by its display format. Each entry has the format, the seconds in a unit, and the epoch.
_SPSS_TIMES = [("[AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR", 1.0, _SPSS_EPOCH), ("[DM]?TIME", 1.0, None)]
_STATA_TIMES = [("%-?T?D", _DAY, _EPOCH), ("%-?TC", 0.001, _EPOCH)]
_SAS_TIMES = [
    ("DATETIME|DATEAMPM|MDYAMPM|NLDATM|DT[A-Z]+|[BE]8601D[NTXZ]|IS8601D[NTZ]", 1.0, _EPOCH),
    ("TIME|TOD|HHMM|MMSS|HOUR|NLTIM|[BE]8601T[MZ]|IS8601TM", 1.0, None),
    (
        "DATE|DDMMYY|MMDDYY|YYMM|MMYY|MONYY|YYMON|YYQ|WEEKDAT|WORDDAT|NLDATE|EURDF|JULIAN|[BE]8601DA|IS8601DA",
        _DAY,
        _EPOCH,
    ),
]
_TIMES: dict[str, list[Any]] = {
    "sav": _SPSS_TIMES,
    "por": _SPSS_TIMES,
    "dta": _STATA_TIMES,
    "sas7bdat": _SAS_TIMES,
    "xpt": _SAS_TIMES,
}
_STATA_MONTHS = {"m": 1, "q": 3, "h": 6}


class PackageTable(Table):
    def __init__(self, path: Path, options: Options, kind: Format) -> None:
        super().__init__(path, options)
        self.kind = kind
        # The codes that SPSS declares missing are listed only along with user_missing.
        settings = {"user_missing": True} if kind == "sav" else {}
        _, about = self._load(metadataonly=True, **settings)
        self.names = list(about.column_names)
        self.labels = {name: label for name, label in about.column_names_to_labels.items() if label}
        self.display_formats = dict(about.original_variable_types)
        value_labels = _sas_formats(path, about) if kind == "sas7bdat" else about.variable_value_labels
        for name in self.names:
            is_text = about.readstat_variable_types[name] == "string"
            ranges = about.missing_ranges.get(name, ())
            labels = {
                code: label
                for code, label in value_labels.get(name, {}).items()
                if isinstance(code, str) == is_text and not any(span["lo"] <= code <= span["hi"] for span in ranges)
            }
            if labels and not self._time_format(name):
                self.value_labels[name] = labels
            elif not is_text:
                self.stored_types[name] = str(self._time_format(name) or "number")

    def _load(self, **settings: Any) -> Any:
        load = getattr(pyreadstat, "read_xport" if self.kind == "xpt" else f"read_{self.kind}")
        if self.options.encoding and self.kind != "por":
            settings["encoding"] = self.options.encoding
        try:
            return load(whole_content(self.path), disable_datetime_conversion=True, **settings)
        except (UnicodeError, pyreadstat.ReadstatError) as error:
            if isinstance(error, UnicodeError) or "encoding" in str(error) or "character set" in str(error):
                raise LinealError(
                    f"Its text is not in the encoding that it declares ({error}). Pass encoding=, such as 'cp1252'."
                ) from None
            raise

    def _time_format(self, name: str) -> tuple[float, Any] | None:
        display = (self.display_formats.get(name) or "").upper()
        return next(((unit, epoch) for form, unit, epoch in _TIMES[self.kind] if re.match(form, display)), None)

    def parts(self, piece: None, names: Sequence[str], plain: Collection[str]) -> Iterator[Part]:
        table, _ = self._load(usecols=list(names) or self.names[:1])
        yield Part({name: self._column(name, table[name]) for name in names}, len(table))

    def _column(self, name: str, column: "pd.Series[Any]") -> "pd.Series[Any]":
        if column.dtype.kind == "O":
            if pd.api.types.infer_dtype(column) == "string":
                trimmed = column.str.strip()
                return trimmed.mask(trimmed == "")  # These formats have no missing text but the empty string.
            column = column.astype(float)
        if time := self._time_format(name):
            unit, epoch = time
            durations = from_seconds(column.to_numpy(float) * unit)
            return pd.Series(durations if epoch is None else epoch + durations)
        if self.kind == "dta" and (period := re.match(r"%-?t([wmqh])", self.display_formats.get(name) or "")):
            return pd.Series(_stata_periods(column.to_numpy(float), period[1]))
        return column


def _stata_periods(counts: Array, unit: str) -> Array:
    """Return the first days of weeks, months, quarters or half-years. Stata's years have 52 weeks each."""
    known = np.isfinite(counts)
    whole = np.where(known, counts, 0).astype(np.int64)
    months = whole // 52 * 12 if unit == "w" else whole * _STATA_MONTHS[unit]
    days = whole % 52 * 7 if unit == "w" else np.zeros_like(whole)
    starts = (np.datetime64("1960-01") + months).astype("M8[D]") + days
    return np.where(known, starts.astype("M8[us]"), np.datetime64("NaT", "us"))


def _sas_formats(path: Path, about: Any) -> dict[str, Any]:
    """SAS keeps value labels in a catalogue beside the data."""
    for catalogue in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")):
        if catalogue.exists():
            formats = pyreadstat.read_sas7bcat(catalogue)[1].value_labels
            return {name: formats.get(key, {}) for name, key in about.variable_to_label.items()}
    return {}
