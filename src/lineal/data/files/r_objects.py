"""Data frames saved by R, in .rds and .RData files. No object is converted but the data frame's own columns."""

import codecs
import zoneinfo
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from dateutil import tz
from rdata.parser import CharFlags, RObjectType

from lineal.data.files.formats import whole_content
from lineal.data.files.names import distinct_names
from lineal.data.files.options import Format, Options
from lineal.data.files.r_parser import parse_r_file
from lineal.data.files.table import Part, Table
from lineal.data.files.values import from_seconds
from lineal.errors import LinealError, listing

_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
_EPOCH = np.datetime64("1970-01-01", "us")
_ATOMIC = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL, RObjectType.CPLX, RObjectType.STR)


class RTable(Table):
    """The file is parsed whole, so it has one piece."""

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
        if self._content is not None:
            return self._content
        parsed = parse_r_file(whole_content(self.path).getvalue(), ".rds" if self.is_rds else ".rda")
        self.encoding = self.options.encoding or _known_encoding(parsed.extra.encoding)
        frame = self._chosen_frame(parsed.object)
        row_names = self._attribute(frame, "row.names")
        self.has_row_names = row_names.dtype.kind == "O"
        is_compact = np.ma.is_masked(row_names)  # R writes the numbers 1 to n as NA and ±n.
        n_rows = abs(int(row_names[1])) if is_compact else len(row_names)

        found = list(self._columns(frame, "", n_rows))
        self.names, self.notes = distinct_names([name for name, _, _ in found])
        columns: dict[str, Any] = {}
        for name, (_, item, values) in zip(self.names, found, strict=True):
            columns[name] = self._series(item, values)
            if len(label := self._attribute(item, "label")):
                self.labels[name] = str(label[0])
            if labels := self._value_labels(item):
                self.value_labels[name] = labels
            elif columns[name].dtype.kind != "O":
                self.stored_types[name] = str(columns[name].dtype)
        self._content = Part(columns, n_rows, pd.Index(row_names.tolist()) if self.has_row_names else None)
        return self._content

    def _chosen_frame(self, root: Any) -> Any:
        """An .RData file holds a list of named objects, and an .rds file one object."""
        objects = dict(self._pairs(root)) if root.info.type is RObjectType.LIST else {"": root}
        frames = {name: item for name, item in objects.items() if "data.frame" in self._attribute(item, "class")}
        if not frames:
            raise LinealError("It holds no data frame. In R, convert the object with as.data.frame() and save that.")
        if self.options.sheet is None and len(frames) == 1:
            return next(iter(frames.values()))
        if self.options.sheet not in frames:
            raise LinealError(f"It holds the data frames {listing(frames)}. Name one with sheet=.")
        return frames[str(self.options.sheet)]

    def _pairs(self, pairlist: Any) -> Iterator[tuple[str, Any]]:
        while pairlist is not None and pairlist.tag is not None:
            yield str(self._text(_referent(pairlist.tag).value)), _referent(pairlist.value[0])
            pairlist = pairlist.value[1]

    def _text(self, item: Any) -> str | None:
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

    def _vector(self, item: Any) -> Any:
        """Return an atomic vector as an array, and any other object as an empty one."""
        if item is None or item.info.type not in _ATOMIC:
            return np.zeros(0)
        if item.info.type is RObjectType.STR:
            return np.array([self._text(each) for each in item.value], object)
        return item.value

    def _attribute(self, item: Any, name: str) -> Any:
        values = self._vector(dict(self._pairs(item.attributes)).get(name))
        return values.astype(object) if name == "class" else values

    def _columns(self, frame: Any, prefix: str, n_rows: int) -> Iterator[tuple[str, Any, Any]]:
        """Yield each column's name, object and values. A matrix or a data frame inside is taken apart."""
        for name, item in zip(self._attribute(frame, "names"), frame.value, strict=True):
            name = f"{prefix}{name}"
            item = _referent(item)
            values = self._vector(item)
            if "data.frame" in self._attribute(item, "class"):
                yield from self._columns(item, f"{name}.", n_rows)
            elif item.info.type not in _ATOMIC:
                yield name, item, self._list_column(item, n_rows)
            elif len(values) == n_rows:
                yield name, item, values
            else:
                dimnames = dict(self._pairs(item.attributes)).get("dimnames")
                suffixes = self._vector(dimnames.value[-1]) if dimnames else ()
                for j in range(len(values) // n_rows):
                    suffix = suffixes[j] if len(suffixes) * n_rows == len(values) else j + 1
                    self.matrices.setdefault(name, {})[str(suffix)] = f"{name}.{suffix}"
                    yield f"{name}.{suffix}", item, values[j * n_rows : (j + 1) * n_rows]

    def _list_column(self, item: Any, n_rows: int) -> Any:
        """Each cell is a list of its values, which a model refuses. A POSIXlt column lists its fields instead."""
        vectors = [self._vector(_referent(each)) for each in item.value] if item.info.type is RObjectType.VEC else []
        if "POSIXlt" in self._attribute(item, "class"):
            second, minute, hour, day, month, year = (np.ma.filled(each.astype(float), np.nan) for each in vectors[:6])
            fields = {"year": year + 1900, "month": month + 1, "day": day, "hour": hour, "minute": minute}
            return pd.to_datetime(pd.DataFrame(fields | {"second": second}), errors="coerce").to_numpy("M8[us]")
        cells = np.empty(n_rows, object)
        for row in range(n_rows):
            cells[row] = vectors[row].tolist() if len(vectors) == n_rows else []
        return cells

    def _series(self, item: Any, values: Any) -> "pd.Series[Any]":
        classes = set(self._attribute(item, "class"))
        if "factor" in classes:
            levels = pd.Index(["NA" if level is None else level for level in self._attribute(item, "levels")])
            positions = np.append(levels.unique().get_indexer(levels), -1)[np.ma.filled(values, 0) - 1]
            return pd.Series(pd.Categorical.from_codes(positions, levels.unique(), "ordered" in classes))
        if item.info.type not in _ATOMIC:
            return pd.Series(values)
        if "integer64" in classes:
            whole = np.asarray(values).view(np.int64)
            return pd.Series(pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min))
        if values.dtype.kind == "b" and np.ma.is_masked(values):
            return pd.Series(pd.arrays.BooleanArray(np.ma.getdata(values), np.ma.getmaskarray(values)))
        plain = np.ma.filled(values.astype(float), np.nan) if np.ma.is_masked(values) else np.asarray(values)
        if plain.dtype.kind == "f":  # R's NA is a signalling NaN, which would make later arithmetic warn.
            plain = np.where(np.isnan(plain), np.nan, plain)
        if "Date" in classes:
            return pd.Series(_EPOCH + from_seconds(plain * float(_SECONDS["days"])))
        if "POSIXct" in classes:
            return _in_zone(pd.Series(_EPOCH + from_seconds(plain.astype(float))), self._attribute(item, "tzone"))
        if "difftime" in classes:
            return pd.Series(from_seconds(plain * float(_SECONDS[self._attribute(item, "units")[0]])))
        column = pd.Series(plain)
        declared = self._declared_missing(item, column)
        return column.mask(declared) if declared.any() else column

    def _declared_missing(self, item: Any, values: "pd.Series[Any]") -> "pd.Series[bool]":
        declared = values.isin(self._attribute(item, "na_values").tolist())
        limits = self._attribute(item, "na_range").tolist()
        return declared | values.between(*limits) if limits else declared

    def _value_labels(self, item: Any) -> dict[Any, str]:
        """haven keeps them as a vector of codes, named by their labels."""
        codes = dict(self._pairs(item.attributes)).get("labels")
        if codes is None or "factor" in self._attribute(item, "class") or not len(self._attribute(codes, "names")):
            return {}
        values = pd.Series(self._vector(codes).tolist(), self._attribute(codes, "names")).dropna()
        return {code: str(label) for label, code in values[~self._declared_missing(item, values)].items()}


def _referent(item: Any) -> Any:
    return item.referenced_object or item


def _known_encoding(declared: str | None) -> str:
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
