"""Predictions that are made from each imputation's fit, and then pooled."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lineal.data.frame import Frame
from lineal.errors import LinealError, warnings_noted
from lineal.models.core.model import Model
from lineal.models.core.predicting import LinearPrediction, Rows, matrix_and_offset, probability_limits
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
    """Pool each row's prediction on the scale of the link, where it is nearest to normal."""
    first = fits[0]
    scale = first.predictors[0].scale
    has_link = "scale" in inspect.signature(first.predict).parameters
    asked: dict[str, Any] = {**options, "interval": interval, "level": level}
    if has_link and asked.get("scale", "response") == "response":
        asked["scale"] = "link"
    tables = _predictions(fits, new, asked)
    estimates, errors = _figures(tables)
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


def pooled_outcomes(
    fits: Sequence[Model],
    rules: RubinsRules,
    new: Frame | None,
    interval: str | None,
    level: float,
    options: Mapping[str, Any],
) -> pd.DataFrame:
    """Pool the predictions of several linear predictors as they are, so that probabilities still sum to 1."""
    tables = _predictions(fits, new, {**options, "interval": interval, "level": level})
    complete_df = float(np.mean([fit.estimates.common_df or np.inf for fit in fits]))
    pooled = Pooled.of(*_figures(tables), rules.finite(complete_df))
    table = tables[0].assign(estimate=pooled.estimate, std_error=pooled.error)
    if interval is None:
        return table
    margin = t_critical(level, pooled.df) * pooled.error
    if options.get("scale") == "link":
        return table.assign(conf_low=pooled.estimate - margin, conf_high=pooled.estimate + margin)
    has_outcomes = table.columns[0] != "estimate"
    if has_outcomes or options.get("component") == "zero":
        return table.assign(**probability_limits(pooled.estimate, margin))
    factor = np.exp(margin / pooled.estimate)  # The mean of a count has its interval on the log scale.
    return table.assign(conf_low=pooled.estimate / factor, conf_high=pooled.estimate * factor)


def _predictions(fits: Sequence[Model], new: Frame | None, options: Mapping[str, Any]) -> list[pd.DataFrame]:
    with warnings_noted():
        tables = [fit.predict(new, **options) for fit in fits]
    if not all(table.index.equals(tables[0].index) for table in tables):
        raise LinealError("The rows that were fitted differ between the imputations. Give the rows to predict, as new.")
    return tables


def _figures(tables: Sequence[pd.DataFrame]) -> tuple[Array, Array]:
    return np.array([table["estimate"] for table in tables]), np.array([table["std_error"] for table in tables])


def _complete_df(fit: Model, rows: Rows) -> Array:
    """Return the degrees of freedom of one imputation's prediction of each row."""
    (predictor,) = fit.predictors
    matrix, _ = matrix_and_offset(predictor.design, rows)
    df = np.broadcast_to(LinearPrediction(fit.estimates, predictor).df(matrix, rows), rows.n_rows)
    return np.where(np.isnan(df), np.inf, df)  # A row whose fixed columns are all zero has no df.
