"""Data frames saved by R, in .rds and .RData files."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import rdata

from lineal.data.files.labelled import with_value_labels, without_codes
from lineal.data.files.options import Options
from lineal.errors import LinealError, listing

_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}


def read_r(content: Any, kind: str, options: Options) -> pd.DataFrame:
    parsed = rdata.parser.parse_data(content.to_pybytes(), extension=".rds" if kind == "rds" else ".rda")
    converter = rdata.conversion.SimpleConverter(
        {}, default_encoding=options.encoding or parsed.extra.encoding or "utf-8"
    )

    def convert(item: Any) -> Any:
        with warnings.catch_warnings(action="ignore"):  # It warns of each class that is handled here.
            return {} if item is None else converter.convert(item)

    objects = {"": parsed.object} if kind == "rds" else {convert(tag): item for tag, item in _pairs(parsed.object)}
    frames = {name: item for name, item in objects.items() if "data.frame" in convert(item.attributes).get("class", ())}
    frame = frames[_chosen(list(frames), options)]
    about, columns, labels = convert(frame.attributes), {}, {}
    for name, item in zip(map(str, about["names"]), frame.value, strict=True):
        if name in columns:
            raise LinealError(f"It has two columns named '{name}'. Rename one in R.")
        if options.wants(name):
            attributes = convert(item.attributes)
            column = without_codes(name, _series(name, convert(item), attributes), options)
            columns[name] = with_value_labels(name, column, _value_labels(item, attributes, convert), options)
            if "label" in attributes:
                labels[name] = str(attributes["label"][0])
    table = pd.DataFrame(columns, copy=False)
    if columns and about["row.names"].dtype.kind == "U":
        table.index = pd.Index(about["row.names"].tolist())
    table.attrs["labels"] = labels
    return table


def _pairs(pairlist: Any) -> Iterator[tuple[Any, Any]]:
    while pairlist is not None and pairlist.tag is not None:
        yield pairlist.tag, pairlist.value[0]
        pairlist = pairlist.value[1]


def _chosen(names: list[str], options: Options) -> str:
    if not names:
        raise LinealError("It holds no data frame. In R, convert the object with as.data.frame() and save that.")
    if options.sheet is None and len(names) == 1:
        return names[0]
    if options.sheet not in names:
        raise LinealError(f"It holds the data frames {listing(names)}. Name one with sheet=.")
    return str(options.sheet)


def _series(name: str, values: Any, attributes: dict[str, Any]) -> "pd.Series[Any]":
    classes = set(attributes.get("class", ()))
    array = values if isinstance(values, np.ndarray) else getattr(values, "values", None)
    if not isinstance(array, np.ndarray) or array.size != len(array):
        raise LinealError(f"Column '{name}' is a list or a matrix. Leave it out with columns=, or flatten it in R.")
    array = array.ravel()  # scale() leaves a matrix of one column.
    if "factor" in classes:
        levels = ["NA" if level is None else str(level) for level in attributes["levels"]]
        return pd.Series(pd.Categorical.from_codes(np.ma.filled(array, 0) - 1, pd.Index(levels), "ordered" in classes))
    if array.dtype.kind in "UO":
        return pd.Series(array, dtype="str").mask(lambda text: _declared_missing(text, attributes))
    if "integer64" in classes:
        whole = array.view(np.int64)
        return pd.Series(pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min))
    if array.dtype.kind == "b" and np.ma.is_masked(array):
        return pd.Series(pd.arrays.BooleanArray(np.ma.getdata(array), np.ma.getmaskarray(array)))
    # R's NA is a signalling NaN, which would make later arithmetic warn.
    plain = np.ma.filled(array.astype(float), np.nan) if np.ma.is_masked(array) else np.asarray(array)
    numbers = pd.Series(np.where(np.isnan(plain), np.nan, plain) if plain.dtype.kind == "f" else plain)
    if classes & {"Date", "POSIXct"}:
        return pd.to_datetime(numbers, unit="D" if "Date" in classes else "s").dt.as_unit("us")
    if "difftime" in classes:
        return pd.to_timedelta(numbers * _SECONDS[attributes["units"][0]], unit="s")
    return numbers.mask(_declared_missing(numbers, attributes))


def _declared_missing(values: "pd.Series[Any]", attributes: dict[str, Any]) -> "pd.Series[bool]":
    declared = values.isin(list(attributes.get("na_values", ())))
    return declared | values.between(*attributes["na_range"]) if "na_range" in attributes else declared


def _value_labels(item: Any, attributes: dict[str, Any], convert: Any) -> dict[Any, str]:
    """haven's: a vector of codes, named by their labels."""
    for tag, codes in _pairs(item.attributes):
        if convert(tag) == "labels" and "names" in (about := convert(codes.attributes)):
            values = pd.Series(np.asarray(convert(codes)), about["names"]).dropna()
            return {code: str(label) for label, code in values[~_declared_missing(values, attributes)].items()}
    return {}
