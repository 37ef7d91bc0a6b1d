"""Which rows are held out together in cross-validation."""

from typing import Any

import numpy as np

from lineal.data.columns import as_factor
from lineal.errors import LinealError
from lineal.formula.evaluate import Scope
from lineal.formula.model_frame import ModelFrame, per_row
from lineal.numerics.arrays import Array


def row_codes(model: ModelFrame, given: Any, role: str) -> Array:
    """Codes from 0 on the rows in use, from a column's name or from values for all rows or for those in use."""
    if not isinstance(given, str) and model.rows is not None and len(given) == model.n_rows:
        given = np.asarray(given)[np.minimum(model.rows.searchsorted(np.arange(model.frame.n_rows)), model.n_rows - 1)]
    factor = as_factor(per_row(given, role, Scope(model.frame))).take(model.positions)
    if (factor.codes < 0).any():
        raise LinealError(f"{role} is missing in some of the model's rows. Give every row a value.")
    return factor.with_levels(factor.used_levels()).codes


def assign_folds(model: ModelFrame, folds: Any, generator: np.random.Generator, groups: Array | None = None) -> Array:
    """Each row's fold: as given, one for each unit ("loo"), or so many at random. A group stays together."""
    units = model.n_rows if groups is None else int(groups.max()) + 1
    if isinstance(folds, int | np.integer):
        if not 2 <= folds <= units:
            raise LinealError(f"folds={folds} must be from 2 to {units:,}, the number of rows or groups. Use fewer.")
        of_unit = generator.permutation(units) % folds
    elif isinstance(folds, str) and folds == "loo":
        of_unit = np.arange(units)
    elif (codes := row_codes(model, folds, "folds")).any():
        return codes
    else:
        raise LinealError("folds has one value only, so nothing is left to fit on. Give at least two folds.")
    return of_unit if groups is None else of_unit[groups]


def fold_rows(folds: Array) -> list[Array]:
    return np.split(
        folds.astype(np.min_scalar_type(folds.max())).argsort(kind="stable"), np.bincount(folds).cumsum()[:-1]
    )


def fold_error(losses: Array, sizes: Array) -> Array:
    """The standard error of the mean loss, from its spread between folds."""
    mean = np.average(losses, axis=0, weights=sizes)
    return np.asarray(np.sqrt(np.average((losses - mean) ** 2, axis=0, weights=sizes) / (len(sizes) - 1 or np.nan)))
