"""This module spreads a matrix over ordinary columns of a table, so that a formula can still name it whole."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lineal.errors import LinealError


def spread_matrices(data: Mapping[Any, Any]) -> tuple[dict[Any, Any], dict[str, dict[str, str]]]:
    """Return the columns with each matrix X replaced by X.1, X.2 and so on, and each matrix's columns by suffix."""
    columns = {}
    matrices = {}
    for name, values in data.items():
        if getattr(values, "ndim", 1) != 2:
            columns[name] = values
            continue
        matrix = np.asarray(values)
        if isinstance(values, pd.DataFrame):
            suffixes = list(map(str, values.columns))
        else:
            suffixes = [str(j + 1) for j in range(matrix.shape[1])]
        members = {suffix: f"{name}.{suffix}" for suffix in suffixes}
        if len(members) < len(suffixes) or any(member in data for member in members.values()):
            raise LinealError(f"The columns of the matrix '{name}' would repeat a name. Rename them.")
        columns |= dict(zip(members.values(), matrix.T, strict=True))
        matrices[str(name)] = members
    return columns, matrices
