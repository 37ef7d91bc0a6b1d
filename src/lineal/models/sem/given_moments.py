"""This module takes a covariance matrix, with its n and perhaps its means, in place of the rows."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from lineal.data.inputs import Data, as_frame
from lineal.errors import LinealError, listing, no_such_column
from lineal.formula.operators import numbers
from lineal.models.sem.options import Options
from lineal.models.sem.sample import MOST_GROUPS, Group, Sample, require_independent
from lineal.models.sem.specification import Roles
from lineal.numerics.arrays import Array
from lineal.numerics.sem.minimise import is_positive_definite
from lineal.numerics.sem.saturated import Saturated

_MOST_ASYMMETRY = 1e-6  # This is on the scale of a correlation.
_CORRELATIONS_NOTE = (
    "The matrix holds correlations, which were treated as covariances, so the standard errors may be wrong. Multiply "
    "them by the standard deviations if those are known."
)


def refuse_matrix_as_rows(data: Data) -> None:
    """Refuse a table whose rows have the names of its columns, which is a matrix of moments and not of cases."""
    if not isinstance(data, pd.DataFrame) or not 0 <= data.shape[1] - len(data) <= 1 or not len(data):
        return
    row_names = data.index if data.shape[1] == len(data) else data.iloc[:, 0]
    if list(row_names) == list(data.columns[-len(data) :]) and isinstance(data.columns[-1], str):
        raise LinealError("The data is a covariance or correlation matrix. Give its number of cases as n=.")


def given_sample(data: Data, roles: Roles, options: Options) -> Sample:
    """Read one matrix, or a dict with one for each group. Each has the divisor n − 1, as `DataFrame.cov` gives."""
    matrices: Mapping[Any, Any] = {"": data}
    sizes: Mapping[Any, Any] = {"": options.n}
    means: Mapping[Any, Any] = {"": options.means}
    if isinstance(options.n, Mapping):
        matrices = data
        sizes = options.n
        means = dict.fromkeys(sizes) if options.means is None else options.means
        for each in (matrices, means):
            if not isinstance(each, Mapping) or set(each) != set(sizes) or not 2 <= len(sizes) <= MOST_GROUPS:
                raise LinealError(
                    f"For 2 to {MOST_GROUPS} groups, give data, n= and any means= as dicts with the same keys."
                )
    elif isinstance(data, Mapping) and any(isinstance(each, pd.DataFrame) for each in data.values()):
        raise LinealError("The data has a matrix for each group. Give n= as a dict with the same keys.")

    groups = []
    labels: dict[str, str] = {}
    notes = ["The model was fitted to summary statistics, and not to rows."]
    for key, matrix in matrices.items():
        n = sizes[key]
        if not isinstance(n, Real) or isinstance(n, bool) or not 1 < float(n) < 1e15 or float(n) % 1:
            raise LinealError(f"n={n!r} is not a number of cases. Give a whole number, or a dict of them by group.")
        n = int(float(n))
        covariance = _covariance(matrix, roles.observed, labels)
        if (covariance.diagonal() == 1).all() and _CORRELATIONS_NOTE not in notes:
            notes.append(_CORRELATIONS_NOTE)
        groups.append(Group(str(key), n, Saturated(_means(means[key], roles.observed), covariance * (n - 1) / n)))
        require_independent(groups[-1], roles.observed)
    return Sample(groups, [0] * len(roles.observed), labels, notes)


def _covariance(matrix: Data, variables: list[str], labels: dict[str, str]) -> Array:
    """Return the variables' part of a square table, either of whose triangles may be empty. Record their labels."""
    frame = as_frame(matrix)
    names = frame.names
    row_names = [str(name) for name in frame.index]
    if len(names) == frame.n_rows + 1:  # A file has the names of its rows in its first column.
        row_names = [str(name) for name in frame.series(names[0])]
        names = names[1:]
    if len(names) != frame.n_rows:
        raise LinealError(
            f"n= goes with a square covariance matrix, and the data has {frame.n_rows:,} rows for {len(names)} "
            "columns. Leave n= out."
        )
    if set(row_names) != set(names):
        row_names = names
    for name in variables:
        if name not in names:
            raise no_such_column(name, names, "The covariance matrix")
        labels[name] = frame.label(name)
    rows = [row_names.index(name) for name in variables]
    values = np.array([numbers(frame.column(name), f"Column '{name}'")[rows] for name in variables])
    values = np.where(np.isnan(values), values.T, values)

    with np.errstate(all="ignore"):
        sds = np.sqrt(values.diagonal())
        is_faulty = ~(np.abs(values - values.T) / sds / sds[:, None] <= _MOST_ASYMMETRY)
    if is_faulty.any():
        pair = np.argwhere(is_faulty)[0] if not is_faulty.diagonal().any() else [is_faulty.diagonal().argmax()]
        raise LinealError(
            f"The matrix is no covariance matrix at {listing(variables[j] for j in pair)}. It must be symmetric, or "
            "have one triangle empty, with positive variances."
        )
    if not is_positive_definite(values):
        raise LinealError("The covariance matrix is not positive definite, so no data has it. Check its entries.")
    return np.asarray((values + values.T) / 2)


def _means(given: Any, variables: list[str]) -> Array:
    if given is None:
        return np.zeros(len(variables))
    if not isinstance(given, Mapping | pd.Series):
        raise LinealError("means= takes a Series or a dict, with a mean for each variable's name.")
    for name in variables:
        if name not in given or not isinstance(given[name], Real) or not np.isfinite(given[name]):
            raise LinealError(f"means= has no number for '{name}'. Give a mean for each of the model's variables.")
    return np.array([given[name] for name in variables], float)
