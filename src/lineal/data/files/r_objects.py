"""This module reads data frames from R's .rds and .RData files. It converts no object but the frame's columns."""

import codecs
import zoneinfo
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dateutil import tz
from rdata.parser import CharFlags, RObject, RObjectType

from lineal.data.files.compression import whole_content
from lineal.data.files.names import distinct_names
from lineal.data.files.options import Format, Options
from lineal.data.files.r_parser import parse_r_file
from lineal.data.files.table import Part, RawColumn, Table
from lineal.data.files.values import from_seconds
from lineal.errors import LinealError, listing
from lineal.numerics.arrays import Array

_SECONDS_A_UNIT = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
_EPOCH = np.datetime64("1970-01-01", "us")
_ATOMIC = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL, RObjectType.CPLX, RObjectType.STR)
_INTEGER64_NA = np.iinfo(np.int64).min
_POSIXLT_FIELDS = ("second", "minute", "hour", "day", "month", "year")  # These come first, in this order.
_POSIXLT_FIRST_YEAR = 1900


class _Column(NamedTuple):
    """A column of a data frame. `item` is the R object that has its attributes, which may be a whole matrix."""

    name: str
    item: RObject
    values: Array


class RTable(Table):
    """A data frame in one of R's files. The file is parsed whole, so it has one piece."""

    def __init__(self, path: Path, options: Options, kind: Format) -> None:
        super().__init__(path, options)
        self.is_rds = kind == "rds"
        self._content: Part | None = None
        self.n_rows = self._loaded().n_rows

    def release(self) -> None:
        self._content = None

    def parts(self, piece: None, names: Sequence[str], plain: Collection[str]) -> Iterator[Part]:
        content = self._loaded()
        yield Part({name: content.columns[name] for name in names}, content.n_rows, content.row_names)

    def _loaded(self) -> Part:
        """Return all the rows and columns, parsing the file if they are not in memory."""
        if self._content is None:
            parsed = parse_r_file(whole_content(self.path).getvalue(), ".rds" if self.is_rds else ".rda")
            self.encoding = self.options.encoding or _known_encoding(parsed.extra.encoding)
            self._content = self._read_frame(self._chosen_frame(parsed.object))
        return self._content

    def _read_frame(self, frame: RObject) -> Part:
        """Convert a data frame, and record its columns' names, labels and types."""
        row_names = self._attribute(frame, "row.names")
        self.has_row_names = row_names.dtype.kind == "O"
        n_rows = _row_count(row_names)

        found = list(self._columns(frame, "", n_rows))
        self.names, self.notes = distinct_names([column.name for column in found])
        columns: dict[str, RawColumn] = {}
        for name, column in zip(self.names, found, strict=True):
            series = self._series(column.item, column.values)
            columns[name] = series
            label = self._attribute(column.item, "label")
            if len(label):
                self.labels[name] = str(label[0])
            if value_labels := self._value_labels(column.item):
                self.value_labels[name] = value_labels
            elif series.dtype.kind != "O":
                self.stored_types[name] = str(series.dtype)
        index = pd.Index(row_names.tolist()) if self.has_row_names else None
        return Part(columns, n_rows, index)

    def _chosen_frame(self, root: RObject) -> RObject:
        """Return the data frame to read. An .RData file holds a list of named objects, and an .rds file one object."""
        objects = dict(self._pairs(root)) if root.info.type is RObjectType.LIST else {"": root}
        frames = {name: item for name, item in objects.items() if "data.frame" in self._attribute(item, "class")}
        if not frames:
            raise LinealError("It holds no data frame. In R, convert the object with as.data.frame() and save that.")
        if self.options.sheet is None and len(frames) == 1:
            return next(iter(frames.values()))
        if self.options.sheet not in frames:
            raise LinealError(f"It holds the data frames {listing(frames)}. Name one with sheet=.")
        return frames[str(self.options.sheet)]

    def _pairs(self, pairlist: RObject | None) -> Iterator[tuple[str, RObject]]:
        """Yield the name and the value of each entry in a pairlist, which is R's linked list."""
        while pairlist is not None and pairlist.tag is not None:
            name = self._text(_referent(pairlist.tag).value)
            value, rest = pairlist.value
            yield str(name), _referent(value)
            pairlist = rest

    def _text(self, item: RObject) -> str | None:
        """Decode one of R's strings, which may declare an encoding of its own. NA gives None."""
        if item.value is None:
            return None
        encoding = self.encoding
        if item.info.gp & CharFlags.UTF8:
            encoding = "utf-8"
        elif item.info.gp & CharFlags.LATIN1:
            encoding = "cp1252"  # R on Windows marks its own code page so.
        try:
            return str(item.value.decode(encoding))
        except UnicodeError:
            raise LinealError(f"Its text is not {encoding}. Pass encoding=, such as 'cp1252'.") from None

    def _vector(self, item: RObject | None) -> Any:
        """Return an atomic vector as an array, and any other object as an empty one."""
        if item is None or item.info.type not in _ATOMIC:
            return np.zeros(0)
        if item.info.type is RObjectType.STR:
            return np.array([self._text(each) for each in item.value], object)
        return item.value

    def _attribute_object(self, item: RObject, name: str) -> RObject | None:
        return dict(self._pairs(item.attributes)).get(name)

    def _attribute(self, item: RObject, name: str) -> Any:
        """Return an attribute as an array, which is empty if the object has no such attribute."""
        values = self._vector(self._attribute_object(item, name))
        return values.astype(object) if name == "class" else values

    def _columns(self, frame: RObject, prefix: str, n_rows: int) -> Iterator[_Column]:
        """Yield the columns of a data frame. A matrix or a data frame inside it is taken apart."""
        for own_name, reference in zip(self._attribute(frame, "names"), frame.value, strict=True):
            name = f"{prefix}{own_name}"
            item = _referent(reference)
            values = self._vector(item)
            if "data.frame" in self._attribute(item, "class"):
                yield from self._columns(item, f"{name}.", n_rows)
            elif item.info.type not in _ATOMIC:
                yield _Column(name, item, self._list_column(item, n_rows))
            elif len(values) == n_rows:
                yield _Column(name, item, values)
            else:
                yield from self._matrix_columns(_Column(name, item, values), n_rows)

    def _matrix_columns(self, matrix: _Column, n_rows: int) -> Iterator[_Column]:
        """Yield the columns of a matrix, with their names or else their numbers as suffixes, and record the matrix."""
        dimnames = self._attribute_object(matrix.item, "dimnames")
        column_names = self._vector(dimnames.value[-1]) if dimnames else ()
        are_named = len(column_names) * n_rows == len(matrix.values)
        for j in range(len(matrix.values) // n_rows):
            suffix = str(column_names[j] if are_named else j + 1)
            name = f"{matrix.name}.{suffix}"
            self.matrices.setdefault(matrix.name, {})[suffix] = name
            yield _Column(name, matrix.item, matrix.values[j * n_rows : (j + 1) * n_rows])

    def _list_column(self, item: RObject, n_rows: int) -> Array:
        """Return a column that R keeps as a list: times if it is POSIXlt, and else lists, which a model refuses."""
        vectors = []
        if item.info.type is RObjectType.VEC:
            vectors = [self._vector(_referent(each)) for each in item.value]
        if "POSIXlt" in self._attribute(item, "class"):
            return _posixlt_times(vectors)
        cells = np.empty(n_rows, object)
        for row in range(n_rows):
            cells[row] = vectors[row].tolist() if len(vectors) == n_rows else []
        return cells

    def _series(self, item: RObject, values: Array) -> "pd.Series[Any]":
        """Return a column's values in the dtype that matches its class in R."""
        classes = set(self._attribute(item, "class"))
        if "factor" in classes:
            return _factor(values, self._attribute(item, "levels"), ordered="ordered" in classes)
        if item.info.type not in _ATOMIC:
            return pd.Series(values)
        if "integer64" in classes:
            integers = np.asarray(values).view(np.int64)
            return pd.Series(pd.arrays.IntegerArray(integers, integers == _INTEGER64_NA))
        if values.dtype.kind == "b" and np.ma.is_masked(values):
            return pd.Series(pd.arrays.BooleanArray(np.ma.getdata(values), np.ma.getmaskarray(values)))
        plain = _with_nan_for_missing(values)
        if "Date" in classes:
            return pd.Series(_EPOCH + _durations(plain, "days"))
        if "POSIXct" in classes:
            in_utc = pd.Series(_EPOCH + from_seconds(plain.astype(float)))
            return _in_zone(in_utc, self._attribute(item, "tzone"))
        if "difftime" in classes:
            unit = self._attribute(item, "units")[0]
            return pd.Series(_durations(plain, unit))
        column = pd.Series(plain)
        declared = self._declared_missing(item, column)
        return column.mask(declared) if declared.any() else column

    def _declared_missing(self, item: RObject, values: "pd.Series[Any]") -> "pd.Series[bool]":
        """Return a mask of the values that SPSS declared missing, as haven records them."""
        declared = values.isin(self._attribute(item, "na_values").tolist())
        if limits := self._attribute(item, "na_range").tolist():
            return declared | values.between(*limits)
        return declared

    def _value_labels(self, item: RObject) -> dict[Any, str]:
        """Return the label of each code. haven keeps them as a vector of codes, named by their labels."""
        named_codes = self._attribute_object(item, "labels")
        if named_codes is None or "factor" in self._attribute(item, "class"):
            return {}
        labels = self._attribute(named_codes, "names")
        if not len(labels):
            return {}
        codes = pd.Series(self._vector(named_codes).tolist(), index=labels).dropna()
        codes = codes[~self._declared_missing(item, codes)]
        return {code: str(label) for label, code in codes.items()}


def _referent(item: RObject) -> RObject:
    """Return the object that a reference stands for, and any other object as it is."""
    return item.referenced_object or item


def _row_count(row_names: Array) -> int:
    if np.ma.is_masked(row_names):  # R writes the numbers 1 to n as NA and ±n.
        return abs(int(row_names[1]))
    return len(row_names)


def _factor(codes: Array, levels: Array, *, ordered: bool) -> "pd.Series[Any]":
    """Return a factor as categories, from codes that count from 1 and are masked where missing."""
    names = pd.Index(["NA" if level is None else level for level in levels])
    categories = names.unique()
    category_of_level = np.append(categories.get_indexer(names), -1)  # A missing value picks the extra entry.
    positions = category_of_level[np.ma.filled(codes, 0) - 1]
    return pd.Series(pd.Categorical.from_codes(positions, categories, ordered))


def _with_nan_for_missing(values: Array) -> Array:
    """Return a vector as a plain array, which is of floats if any integer is missing."""
    plain: Array = np.ma.filled(values.astype(float), np.nan) if np.ma.is_masked(values) else np.asarray(values)
    if plain.dtype.kind == "f":  # R's NA is a signalling NaN, which would make later arithmetic warn.
        return np.where(np.isnan(plain), np.nan, plain)
    return plain


def _durations(counts: Array, unit: str) -> Array:
    return from_seconds(counts * float(_SECONDS_A_UNIT[unit]))


def _posixlt_times(vectors: Sequence[Array]) -> Array:
    """Return the times of a POSIXlt column, which has a vector for each field and counts months from 0."""
    fields = pd.DataFrame()
    for name, vector in zip(_POSIXLT_FIELDS, vectors[: len(_POSIXLT_FIELDS)], strict=True):
        fields[name] = np.ma.filled(vector.astype(float), np.nan)
    fields["year"] += _POSIXLT_FIRST_YEAR
    fields["month"] += 1
    return pd.to_datetime(fields, errors="coerce").to_numpy("M8[us]")


def _known_encoding(declared: str | None) -> str:
    """Return the encoding that a file declares, or UTF-8 if that is ASCII, absent or unknown to Python."""
    try:
        return codecs.lookup(declared or "utf-8").name.replace("ascii", "utf-8")
    except LookupError:
        return "utf-8"


def _in_zone(stamps: "pd.Series[Any]", zones: Sequence[str]) -> "pd.Series[Any]":
    """Show times on the clock that R shows them on: their own zone's, or if they have none, this machine's."""
    zone = zones[0] if len(zones) else ""
    if zone in ("UTC", "GMT"):
        return stamps
    in_utc: Any = stamps.dt.tz_localize("UTC")
    if zone in zoneinfo.available_timezones():
        return pd.Series(in_utc.dt.tz_convert(zone))
    return pd.Series(in_utc.dt.tz_convert(tz.tzlocal()).dt.tz_localize(None))
