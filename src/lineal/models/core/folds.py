"""Which rows are held out together in cross-validation."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lineal.data.columns import as_factor
from lineal.errors import LinealError
from lineal.formula.evaluate import Scope
from lineal.formula.groupings import grouping_text
from lineal.formula.model_frame import ModelFrame, per_row
from lineal.numerics.arrays import Array, grouping_order

# A number of folds, "loo", a column's name, or each row's fold.
Folds: TypeAlias = int | str | ArrayLike


def row_codes(model: ModelFrame, given: str | ArrayLike, role: str) -> Array:
    """Return codes from 0 on the rows in use, from a column's name or from values for all rows or for those in use."""
    if isinstance(given, str):
        given = grouping_text(given, model.frame.names)
    elif model.rows is not None and np.shape(given) == (model.n_rows,):
        # A dropped row borrows the next used row's value, which is never read.
        nearest = np.minimum(model.rows.searchsorted(np.arange(model.frame.n_rows)), model.n_rows - 1)
        given = np.asarray(given)[nearest]
    factor = as_factor(per_row(given, role, Scope(model.frame))).take(model.positions)
    if (factor.codes < 0).any():
        raise LinealError(f"{role} is missing in some of the model's rows. Give every row a value.")
    return factor.with_levels(factor.used_levels()).codes


def assign_folds(model: ModelFrame, folds: Folds, generator: np.random.Generator, groups: Array | None = None) -> Array:
    """Return each row's fold: as given, one for each unit ("loo"), or so many at random. A group stays together."""
    n_units = model.n_rows if groups is None else int(groups.max()) + 1
    if isinstance(folds, int | np.integer):
        if not 2 <= folds <= n_units:
            raise LinealError(f"folds={folds} must be from 2 to {n_units:,}, the number of rows or groups. Use fewer.")
        of_unit = generator.permutation(n_units) % int(folds)
    elif isinstance(folds, str) and folds == "loo":
        of_unit = np.arange(n_units)
    else:
        codes = row_codes(model, folds, "folds")
        if not codes.any():
            raise LinealError("folds has one value only, so nothing is left to fit on. Give at least two folds.")
        return codes
    return of_unit if groups is None else of_unit[groups]


def fold_rows(folds: Array) -> list[Array]:
    """Return the rows of each fold."""
    return np.split(grouping_order(folds), np.bincount(folds).cumsum()[:-1])


def fold_error(losses: Array, sizes: Array) -> Array:
    """Return the standard error of the mean loss, from its spread between folds."""
    mean = np.average(losses, axis=0, weights=sizes)
    variance = np.average((losses - mean) ** 2, axis=0, weights=sizes)
    return np.asarray(np.sqrt(variance / (len(sizes) - 1 or np.nan)))
