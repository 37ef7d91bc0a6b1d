"""How a factor's levels become columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from lineal.errors import LinealError, listing, suggestion
from lineal.numerics.arrays import Array
from lineal.numerics.curves.polynomials import discrete_polynomials

# One scheme for every factor, or for each named factor a scheme, a matrix, or a dict of named weights.
Contrasts: TypeAlias = str | Mapping[str, Any] | None

_SCHEMES = ("treatment", "sum", "helmert", "poly", "SAS")


@dataclass(frozen=True)
class Coding:
    """A factor's levels in a fit, and its contrasts: a scheme's, or the columns in `given`."""

    levels: tuple[str, ...]
    scheme: str
    given: Mapping[str, Array] | None = None

    @cached_property
    def suffixes(self) -> list[str]:
        if self.given is not None:
            return list(self.given)
        if self.scheme in ("treatment", "SAS"):
            return list(self.levels[1:] if self.scheme == "treatment" else self.levels[:-1])
        orders = range(1, len(self.levels))
        return (
            [f".{'LQC'[k - 1]}" if k <= 3 else f"^{k}" for k in orders]
            if self.scheme == "poly"
            else list(map(str, orders))
        )

    @cached_property
    def matrix(self) -> Array:
        """One row for each contrast, one column for each level."""
        count = len(self.levels)
        if self.given is not None:
            return np.array(list(self.given.values()))
        if self.scheme == "poly":
            return discrete_polynomials(count).T
        matrix = np.eye(count - 1, count, int(self.scheme in ("treatment", "helmert")))
        if self.scheme == "sum":
            matrix[:, -1] = -1
        if self.scheme == "helmert":
            return matrix * np.arange(count) - np.tri(count - 1, count)
        return matrix

    def summing_to_zero(self) -> "Coding":
        """Contrasts that sum to zero and, with a constant, span what these do."""
        if self.given is not None:
            return Coding(self.levels, self.scheme, {name: row - row.mean() for name, row in self.given.items()})
        return Coding(self.levels, "sum") if self.scheme in ("treatment", "SAS") else self


def make_coding(name: str, levels: tuple[str, ...], request: Any) -> Coding:
    if isinstance(request, str):
        scheme = request.removeprefix("contr.").replace("polynomial", "poly")
        scheme = scheme if scheme in _SCHEMES else scheme.lower()
        if scheme not in _SCHEMES:
            raise LinealError(f"'{request}' is not a kind of contrast. {suggestion(scheme, _SCHEMES)}")
        return Coding(levels, scheme)
    table = _as_table(name, request)
    if not isinstance(table.index, pd.RangeIndex):
        table.index = table.index.map(str)
        if absent := [level for level in levels if level not in table.index]:
            raise LinealError(f"The contrasts of '{name}' have no row for {listing(absent)}. Add one for each level.")
        table = table.loc[list(levels)]
    values = table.to_numpy()
    if len(values) != len(levels):
        raise LinealError(
            f"The contrasts of '{name}' have {len(values)} rows, but its levels in this fit are {listing(levels)}. "
            "Give one row to each level and one column to each contrast."
        )
    with_constant = np.column_stack([np.ones(len(levels)), values])
    if not values.size or not np.isfinite(values).all() or np.linalg.matrix_rank(with_constant) <= values.shape[1]:
        raise LinealError(
            f"The contrasts of '{name}' must be finite and independent of each other and of a constant. "
            f"Give at most {len(levels) - 1} such columns."
        )
    numbered = isinstance(table.columns, pd.RangeIndex)
    return Coding(
        levels, "given", {str(j + 1 if numbered else key): values[:, j] for j, key in enumerate(table.columns)}
    )


def _as_table(name: str, request: Any) -> pd.DataFrame:
    try:
        return pd.DataFrame(request, dtype=float)
    except (TypeError, ValueError):
        raise LinealError(
            f"The contrasts of '{name}' are not understood. Give a name such as 'sum', a matrix with one row for "
            "each level, or a dict of named weights."
        ) from None
