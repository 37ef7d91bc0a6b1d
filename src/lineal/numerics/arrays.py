"""Names shared by all numerical code."""

import sys
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
EPSILON = sys.float_info.epsilon


def column_norms(matrix: Array) -> Array:
    norms: Array = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    return norms


def row_norms(matrix: Array) -> Array:
    return column_norms(matrix.T)


def present(values: Array) -> Array:
    """The values that are not missing; the array itself where none is."""
    missing = np.isnan(values)
    return values[~missing] if missing.any() else values
