"""This module puts the parts of a column together."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from lineal.data.convert import exceeds_floats
from lineal.errors import LinealError
from lineal.numerics.arrays import Array

ColumnArray: TypeAlias = Array | ExtensionArray


def concatenated(name: str, parts: Sequence[ColumnArray]) -> ColumnArray:
    """Put a column's parts together, in an array of its own that can be changed."""
    arrays = [_unwrapped(part) for part in parts]
    if all(isinstance(array, np.ndarray) and array.dtype == arrays[0].dtype for array in arrays):
        return np.concatenate(arrays)

    series = [pd.Series(array, dtype=array.dtype) for array in arrays]
    whole = pd.concat(series, ignore_index=True)
    if whole.dtype.kind == "f" and any(map(exceeds_floats, series)):
        whole = _with_every_digit(series, whole)
    categorical_dtypes = [array.dtype for array in arrays if isinstance(array.dtype, pd.CategoricalDtype)]
    if categorical_dtypes and whole.dtype != "category":
        whole = _with_common_categories(name, whole, categorical_dtypes)
    copied: ColumnArray = whole.to_numpy(copy=True) if isinstance(whole.dtype, np.dtype) else whole.array.copy()
    return copied


def _unwrapped(array: ColumnArray) -> Any:
    """Return the NumPy array inside pandas' plain wrapper, and any other array as it is."""
    # The test is for the exact type, since pandas' arrays of text are of a subclass.
    if type(array) is pd.arrays.NumpyExtensionArray:
        return array.to_numpy()
    return array


def _with_every_digit(parts: Sequence["pd.Series[Any]"], floats: "pd.Series[Any]") -> "pd.Series[Any]":
    """Join long integers to parts that are floats, as a part with gaps may be. `floats` is the parts joined as floats.

    The result is integers if one type holds them all, and otherwise Python's own numbers.
    """
    present = floats.dropna().to_numpy(float)
    if np.isfinite(present).all() and (present == np.floor(present)).all():
        filled = [part for part in parts if part.count()]
        least = min(int(part.min()) for part in filled)
        greatest = max(int(part.max()) for part in filled)
        for dtype in (pd.Int64Dtype(), pd.UInt64Dtype()):
            limits = np.iinfo(dtype.type)
            if limits.min <= least and greatest <= limits.max:
                return pd.concat([part.astype(dtype) for part in parts], ignore_index=True)
    return pd.concat([part.astype(object) for part in parts], ignore_index=True)


def _with_common_categories(
    name: str, whole: "pd.Series[Any]", dtypes: Sequence[pd.CategoricalDtype]
) -> "pd.Series[Any]":
    """Restore the categories of a column whose parts had different ones.

    They keep their order if one part has them all, and are otherwise sorted as text or numbers are.
    """
    widest = max(dtypes, key=lambda dtype: len(dtype.categories))
    if whole.dropna().isin(widest.categories).all():
        return whole.astype(object).astype(widest)
    if widest.ordered:
        raise LinealError(f"The parts disagree on the ordered categories of '{name}'. Give them all the same.")
    if widest.categories.dtype.kind in "fiu":
        return whole.astype("category")
    return whole
