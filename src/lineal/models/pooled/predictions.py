"""Predictions that are made from each imputation's fit, and then pooled."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lineal.data.frame import Frame
from lineal.errors import LinealError, warn, warnings_held
from lineal.models.core.model import Model
from lineal.models.core.predicting import LinearPrediction, Rows, matrix_and_offset
from lineal.models.pooled.estimates import RubinsRules
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.pooling import Pooled
from lineal.numerics.distributions.tails import t_critical


def pooled_predictions(
    fits: Sequence[Model],
    rules: RubinsRules,
    new: Frame | None,
    interval: str | None,
    level: float,
    options: Mapping[str, Any],
) -> pd.DataFrame:
    """Pool each row's prediction on the scale of the link, where it is nearest to normal. There is one predictor."""
    first = fits[0]
    scale = first.predictors[0].scale
    has_link = "scale" in inspect.signature(first.predict).parameters
    asked: dict[str, Any] = {**options, "interval": interval, "level": level}
    if has_link and asked.get("scale", "response") == "response":
        asked["scale"] = "link"
    with warnings_held() as held:
        tables = [fit.predict(new, **asked) for fit in fits]
    for message in dict.fromkeys(held):
        warn(message)
    if not all(table.index.equals(tables[0].index) for table in tables):
        raise LinealError("The rows that were fitted differ between the imputations. Give the rows to predict, as new.")

    estimates, errors = (np.array([table[key] for table in tables]) for key in ("estimate", "std_error"))
    pooled = Pooled.of(estimates, errors, np.inf)
    columns = {"estimate": pooled.estimate, "std_error": pooled.error}
    if interval is not None:
        own_df = np.array([_complete_df(fit, fit.problem.loaded() if new is None else new) for fit in fits])
        # Each interval gives back the error that it was made from, which may include a new response's own spread.
        spreads = (np.array([table["conf_high"] for table in tables]) - estimates) / t_critical(level, own_df)
        pooled = Pooled.of(estimates, spreads, rules.finite(own_df.mean(axis=0)))
        margin = t_critical(level, pooled.df) * pooled.error
        columns["conf_low"] = pooled.estimate - margin
        columns["conf_high"] = pooled.estimate + margin
    if has_link and options.get("scale", "response") == "response":
        columns = scale.back(columns)
    return pd.DataFrame(columns, tables[0].index)


def _complete_df(fit: Model, rows: Rows) -> Array:
    """Return the degrees of freedom of one imputation's prediction of each row."""
    (predictor,) = fit.predictors
    matrix, _ = matrix_and_offset(predictor.design, rows)
    df = np.broadcast_to(LinearPrediction(fit.estimates, predictor).df(matrix, rows), rows.n_rows)
    return np.where(np.isnan(df), np.inf, df)  # A row whose fixed columns are all zero has no df.
