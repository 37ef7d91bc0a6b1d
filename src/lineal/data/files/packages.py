"""This module reads the files of the statistical packages SPSS, Stata and SAS."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from lineal.data.files.compression import whole_content
from lineal.data.files.options import Format, Options
from lineal.data.files.package_times import STATA_PERIOD, stata_period_starts, time_scale
from lineal.data.files.table import Part, Table
from lineal.errors import LinealError


class PackageTable(Table):
    """An SPSS, Stata or SAS file. Its metadata is read at once, and its rows as one part when they are asked for."""

    def __init__(self, path: Path, options: Options, kind: Format) -> None:
        super().__init__(path, options)
        self.kind = kind
        # The codes that SPSS declares missing are listed only along with user_missing.
        settings = {"user_missing": True} if kind == "sav" else {}
        _, metadata = self._load(metadataonly=True, **settings)
        self.names = list(metadata.column_names)
        self.labels = {name: label for name, label in metadata.column_names_to_labels.items() if label}
        self.display_formats = {name: metadata.original_variable_types.get(name) or "" for name in self.names}
        self._has_missing_ranges = bool(metadata.missing_ranges)
        value_labels = _sas_value_labels(path, metadata) if kind == "sas7bdat" else metadata.variable_value_labels
        for name in self.names:
            is_text = metadata.readstat_variable_types[name] == "string"
            labels = _usable_labels(value_labels.get(name, {}), metadata.missing_ranges.get(name, ()), is_text=is_text)
            scale = time_scale(kind, self.display_formats[name])
            if labels and scale is None:
                self.value_labels[name] = labels
            elif not is_text:
                self.stored_types[name] = "number" if scale is None else str(scale)

    def _load(self, **settings: object) -> tuple[pd.DataFrame, Any]:
        """Return the data and the metadata, as pyreadstat reads them with these settings."""
        load = getattr(pyreadstat, "read_xport" if self.kind == "xpt" else f"read_{self.kind}")
        if self.options.encoding and self.kind != "por":
            settings["encoding"] = self.options.encoding
        try:
            table, metadata = load(whole_content(self.path), disable_datetime_conversion=True, **settings)
        except (UnicodeError, pyreadstat.ReadstatError) as error:
            if isinstance(error, UnicodeError) or "encoding" in str(error) or "character set" in str(error):
                raise LinealError(
                    f"Its text is not in the encoding that it declares ({error}). Pass encoding=, such as 'cp1252'."
                ) from None
            raise
        return table, metadata

    def as_stored(self) -> tuple[pd.DataFrame, Any]:
        """Return the data and the metadata of an SPSS, Stata or SAS file, with the codes that it declares missing."""
        return self._load(user_missing=True)

    def has_declared_missing(self) -> bool:
        """Tell whether it has its own codes for missing. Those of Stata and SAS, .a to .z, show only in the rows."""
        if self.kind in ("dta", "sas7bdat"):
            return bool(self.as_stored()[1].missing_user_values)
        return self._has_missing_ranges

    def parts(self, piece: None, names: Sequence[str], plain: Collection[str]) -> Iterator[Part]:
        to_read = list(names) or self.names[:1]  # It takes a column to count the rows.
        table, _ = self._load(usecols=to_read)
        yield Part({name: self._column(name, table[name]) for name in names}, len(table))

    def _column(self, name: str, column: "pd.Series[Any]") -> "pd.Series[Any]":
        """Return a column with its text trimmed, or with its numbers as dates or times if they are displayed so."""
        if column.dtype.kind == "O":
            if pd.api.types.infer_dtype(column) == "string":
                trimmed = column.str.strip()
                return trimmed.mask(trimmed == "")  # These formats have no missing text but the empty string.
            column = column.astype(float)
        display_format = self.display_formats[name]
        if scale := time_scale(self.kind, display_format):
            return pd.Series(scale.times(column.to_numpy(float)))
        period = STATA_PERIOD.match(display_format)
        if self.kind == "dta" and period:
            return pd.Series(stata_period_starts(column.to_numpy(float), period["unit"]))
        return column


def _usable_labels(
    labels: Mapping[Any, str], missing_ranges: Sequence[Mapping[str, Any]], *, is_text: bool
) -> dict[Any, str]:
    """Return the labels of those codes that are of the column's type, and that the file does not declare missing."""
    usable = {}
    for code, label in labels.items():
        if isinstance(code, str) != is_text:  # Stata's missing values .a to .z have letters for their codes.
            continue
        if not any(span["lo"] <= code <= span["hi"] for span in missing_ranges):
            usable[code] = label
    return usable


def _sas_value_labels(path: Path, metadata: Any) -> dict[str, Mapping[Any, str]]:
    """Return each column's value labels, which SAS keeps in a catalogue of formats beside the data."""
    for catalogue in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")):
        if catalogue.exists():
            _, catalogue_metadata = pyreadstat.read_sas7bcat(catalogue)
            formats = catalogue_metadata.value_labels
            return {name: formats.get(format_name, {}) for name, format_name in metadata.variable_to_label.items()}
    return {}
