"""This module defines contrasts, by which a factor's levels become columns of a design."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from lineal.errors import LinealError, listing, suggestion
from lineal.numerics.arrays import Array
from lineal.numerics.curves.polynomials import discrete_polynomials

# A factor's contrasts are requested by a scheme's name, or as a table in any form that pandas.DataFrame accepts,
# such as a matrix or a dict of named weights.
ContrastRequest: TypeAlias = Any
# The contrasts= option names one scheme for every factor, or makes a request for each factor that it names.
Contrasts: TypeAlias = str | Mapping[str, ContrastRequest] | None

Scheme = Literal["treatment", "sum", "helmert", "poly", "SAS", "given"]
_NAMED_SCHEMES: tuple[Scheme, ...] = ("treatment", "sum", "helmert", "poly", "SAS")
_POLYNOMIAL_SUFFIXES = {1: ".L", 2: ".Q", 3: ".C"}


@dataclass(frozen=True)
class Coding:
    """A coding holds the levels that a factor has in a fit, and the contrasts among them.

    Attributes:
        levels: The levels, in order.
        scheme: The name of R's scheme, or "given" for the user's own contrasts.
        given: The user's own contrasts by name, each with a weight for every level.
    """

    levels: tuple[str, ...]
    scheme: Scheme
    given: Mapping[str, Array] | None = None

    @cached_property
    def suffixes(self) -> list[str]:
        """Return what follows the factor's name in the name of each of its coefficients."""
        if self.given is not None:
            return list(self.given)
        if self.scheme == "treatment":
            return list(self.levels[1:])
        if self.scheme == "SAS":
            return list(self.levels[:-1])
        orders = range(1, len(self.levels))
        if self.scheme == "poly":
            return [_POLYNOMIAL_SUFFIXES.get(order, f"^{order}") for order in orders]
        return [str(order) for order in orders]

    @cached_property
    def matrix(self) -> Array:
        """Return the matrix with a row for each contrast and a column for each level, the transpose of R's."""
        if self.given is not None:
            return np.array(list(self.given.values()))
        count = len(self.levels)
        if self.scheme == "poly":
            return discrete_polynomials(count).T
        if self.scheme == "treatment":
            return np.eye(count - 1, count, k=1)
        if self.scheme == "helmert":
            # Contrast j gives the weight j to level j (counting from 0), and −1 to each level before it.
            return np.eye(count - 1, count, k=1) * np.arange(count) - np.tri(count - 1, count)
        matrix = np.eye(count - 1, count)
        if self.scheme == "sum":
            matrix[:, -1] = -1
        return matrix

    def summing_to_zero(self) -> "Coding":
        """Return contrasts that sum to zero and, together with a constant, span the same space as these."""
        if self.given is not None:
            centred = {name: weights - weights.mean() for name, weights in self.given.items()}
            return Coding(self.levels, self.scheme, centred)
        if self.scheme in ("treatment", "SAS"):
            return Coding(self.levels, "sum")
        return self


def make_coding(name: str, levels: tuple[str, ...], request: ContrastRequest) -> Coding:
    """Return the coding that is requested for the factor called `name`."""
    if isinstance(request, str):
        return Coding(levels, _named_scheme(request))
    table = _in_level_order(name, _as_table(name, request), levels)
    weights = table.to_numpy()
    _check_weights(name, weights, levels)
    if isinstance(table.columns, pd.RangeIndex):
        suffixes = [str(j + 1) for j in range(len(table.columns))]
    else:
        suffixes = [str(column) for column in table.columns]
    return Coding(levels, "given", {suffix: weights[:, j] for j, suffix in enumerate(suffixes)})


def _named_scheme(request: str) -> Scheme:
    """Return the scheme that a name such as "sum", "Sum" or "contr.sum" stands for."""
    name = request.removeprefix("contr.").replace("polynomial", "poly")
    for scheme in _NAMED_SCHEMES:
        if scheme in (name, name.lower()):
            return scheme
    raise LinealError(f"'{request}' is not a kind of contrast. {suggestion(name.lower(), _NAMED_SCHEMES)}")


def _as_table(name: str, request: ContrastRequest) -> pd.DataFrame:
    try:
        return pd.DataFrame(request, dtype=float)
    except (TypeError, ValueError):
        raise LinealError(
            f"The contrasts of '{name}' are not understood. Give a name such as 'sum', a matrix with one row for "
            "each level, or a dict of named weights."
        ) from None


def _in_level_order(name: str, table: pd.DataFrame, levels: tuple[str, ...]) -> pd.DataFrame:
    """Pick the row of each level from a table whose rows are labelled. Unlabelled rows are taken as they stand."""
    if isinstance(table.index, pd.RangeIndex):
        return table
    table.index = table.index.map(str)
    absent = [level for level in levels if level not in table.index]
    if absent:
        raise LinealError(f"The contrasts of '{name}' have no row for {listing(absent)}. Add one for each level.")
    return table.loc[list(levels)]


def _check_weights(name: str, weights: Array, levels: tuple[str, ...]) -> None:
    """Refuse contrasts that have the wrong number of rows, or whose coefficients could not be estimated."""
    n_rows, n_contrasts = weights.shape
    if n_rows != len(levels):
        raise LinealError(
            f"The contrasts of '{name}' have {n_rows} rows, but its levels in this fit are {listing(levels)}. "
            "Give one row to each level and one column to each contrast."
        )
    with_constant = np.column_stack([np.ones(n_rows), weights])
    if not weights.size or not np.isfinite(weights).all() or np.linalg.matrix_rank(with_constant) <= n_contrasts:
        raise LinealError(
            f"The contrasts of '{name}' must be finite and independent of each other and of a constant. "
            f"Give at most {len(levels) - 1} such columns."
        )
