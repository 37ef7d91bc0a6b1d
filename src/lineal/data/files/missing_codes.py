"""This module finds the user's codes for missing among values, without taking one long number for its neighbour."""

import math
from collections.abc import Collection
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from lineal.data.labels import parse_number
from lineal.numerics.arrays import Array


class MissingCodes:
    """The codes that mean missing in one column.

    A float matches a code that rounds to it, since its file could hold nothing nearer. Any other value must be equal.
    """

    def __init__(self, texts: Collection[str]) -> None:
        self.texts = set(texts)
        self._exact = {Decimal(text) for text in texts if math.isfinite(parse_number(text))}
        self._floats = {number for number in map(parse_number, texts) if not math.isnan(number)}

    def __bool__(self) -> bool:
        return bool(self.texts)

    def __contains__(self, value: object) -> bool:
        if isinstance(value, str):
            return value in self.texts
        if isinstance(value, float | np.floating):
            return float(value) in self._floats
        if isinstance(value, int | np.integer):
            return int(value) in self._exact
        return isinstance(value, Decimal) and value in self._exact

    def among_numbers(self, numbers: Array) -> Array:
        """Return a mask of the integers or floats that are codes."""
        if numbers.dtype.kind == "f":
            return np.isin(numbers, list(self._floats))
        limits = np.iinfo(numbers.dtype)
        integers = [int(code) for code in self._exact if limits.min <= code <= limits.max and code == int(code)]
        # Comparing with each of a few codes is quicker than the lookup table that NumPy would make for integers.
        return np.isin(numbers, np.array(integers, numbers.dtype), kind="sort")

    def among(self, column: "pd.Series[Any]") -> Array:
        """Return a mask of the values that are codes, in a column whose type its file declares."""
        dtype = column.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            return column.isin([level for level in dtype.categories if level in self]).to_numpy(bool)
        if dtype.kind in "bMm":
            return np.zeros(len(column), bool)
        if dtype.kind not in "fiu":
            has_decimals = pd.api.types.infer_dtype(column) == "decimal"
            return column.isin(self._exact if has_decimals else self.texts).to_numpy(bool)
        if isinstance(dtype, np.dtype):
            return self.among_numbers(column.to_numpy())
        filled = column.to_numpy(dtype.numpy_dtype, na_value=0)  # type: ignore[attr-defined]
        return np.asarray(self.among_numbers(filled) & column.notna().to_numpy())
