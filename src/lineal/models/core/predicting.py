"""Predictions for rows of data, loaded or streamed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from lineal.data.columns import as_factor
from lineal.data.frame import Frame
from lineal.data.inputs import Data, as_frame, as_source
from lineal.errors import LinealError, counted, listing, require_proportion, warn
from lineal.formula.design import Design, response_column
from lineal.models.core.categories import Categories
from lineal.models.core.estimates import ESTIMABLE, Estimates
from lineal.models.core.linear_predictor import LinearPredictor
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.core.protocol import ModelProtocol
from lineal.numerics.arrays import EPSILON, TINY, Array, row_norms
from lineal.numerics.distributions.tails import t_critical
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.numerics.runtime.parallel import spans

Rows = LoadedProblem | Frame  # The fit's own rows or a part of them, or new data.
_DENSE_CELLS = 400_000
_DENSE_ROWS = 4096  # So many rows of contrasts are written out at a time.


def table_of_rows(problem: Problem, new: Data, make: Callable[[Rows], pd.DataFrame]) -> Any:
    """Make a table of the new data, or of the problem's own rows. Of streamed rows it is made lazily, part by part.

    `make` is then sent to each part, so it must hold no rows.
    """
    if new is not None:
        source = as_source(new)
        return make(as_frame(new)) if source is None else source.lazily(make, None)
    return problem.table(make)


def index_of(rows: Rows) -> "pd.Index[Any]":
    return rows.index if isinstance(rows, Frame) else rows.model.index


def matrix_and_offset(design: Design, rows: Rows) -> tuple[ImplicitMatrix, Array | None]:
    if isinstance(rows, Frame):
        return design.on(rows)
    problem = rows if rows.design is design else rows.with_design(design)
    return problem.matrix, problem.used_offset


def with_incomplete_rows(values: Array, matrix: ImplicitMatrix, rows: Rows) -> Array:
    """Give new data's incomplete rows, which the matrix lacks, the value NaN. Rows are on the first axis."""
    if not isinstance(rows, Frame) or matrix.rows is None:
        return values
    whole = np.full((rows.n_rows, *values.shape[1:]), np.nan)
    whole[matrix.rows] = values
    return whole


def spread_along(predictor: LinearPredictor, root: Array, rows: Rows) -> Array:
    """Return the change in each row's predictor along each column of a root of the coefficients' covariance."""
    matrix, _ = matrix_and_offset(predictor.design, rows)
    return with_incomplete_rows(matrix.times(predictor.on_matrix(root)), matrix, rows)


def _estimable_rows(estimates: Estimates, predictor: LinearPredictor, matrix: ImplicitMatrix) -> Array:
    """Return 1 for each row whose prediction is the same whichever columns are aliased, and NaN for the others."""
    outside = matrix.squared_norms(predictor.on_matrix(estimates.null_space))
    size = matrix.squared_norms(predictor.on_matrix(np.diag(1 / estimates.information.scales)))
    unknown = outside > (1e3 * ESTIMABLE) ** 2 * size
    if unknown.any():
        warn(
            f"{counted(int(unknown.sum()), 'prediction')} cannot be estimated and left NaN, depending on the "
            f"aliased {listing(estimates.aliased_names, 3)}. Take the aliased terms out to predict there."
        )
    return np.where(unknown, np.nan, 1.0)


@dataclass(frozen=True)
class LinearPrediction:
    """Predicts rows by a model's one linear predictor. It holds no rows itself.

    Attributes:
        estimates: The model's estimates.
        predictor: Its predictor.
        level: The level of the intervals, or None for none.
        back_transformed: Whether to undo the predictor's link.
        new_variance: For a prediction interval, a function of the rows and their means that gives the variance of a
            new response about each mean.
    """

    estimates: Estimates
    predictor: LinearPredictor
    level: float | None = None
    back_transformed: bool = False
    new_variance: Callable[[Rows, Array], Array | float] | None = None

    def __call__(self, rows: Rows) -> pd.DataFrame:
        return pd.DataFrame(self.columns(rows), index_of(rows), copy=False)

    def eta(self, rows: Rows) -> Array:
        """Return the linear predictor alone."""
        matrix, offset = matrix_and_offset(self.predictor.design, rows)
        return with_incomplete_rows(self._eta(matrix, offset), matrix, rows)

    def _eta(self, matrix: ImplicitMatrix, offset: Array | None) -> Array:
        eta = self.predictor.values(matrix, offset, self.estimates.coef)
        if self.estimates.aliased.any():
            eta *= _estimable_rows(self.estimates, self.predictor, matrix)
        return eta

    def columns(self, rows: Rows) -> dict[str, Array]:
        matrix, offset = matrix_and_offset(self.predictor.design, rows)
        eta = self._eta(matrix, offset)
        error = np.sqrt(matrix.squared_norms(self.predictor.on_matrix(self.estimates.root)))
        if self.estimates.aliased.any():
            error[np.isnan(eta)] = np.nan
        if self.estimates.is_robust:
            unscaled = np.sqrt(matrix.squared_norms(self.predictor.on_matrix(self.estimates.information.inverse)))
            error[self.estimates.is_zero(error, unscaled)] = np.nan
        eta = with_incomplete_rows(eta, matrix, rows)
        error = with_incomplete_rows(error, matrix, rows)
        columns = {"estimate": eta, "std_error": error}
        if self.level is not None:
            if self.new_variance is not None:
                error = np.sqrt(error**2 + self.new_variance(rows, eta))
            margin = t_critical(self.level, self.df(matrix, rows)) * error
            columns["conf_low"] = eta - margin
            columns["conf_high"] = eta + margin
        return self.predictor.scale.back(columns) if self.back_transformed else columns

    def df(self, matrix: ImplicitMatrix, rows: Rows) -> Array | float:
        """Return the degrees of freedom of each row's prediction."""
        if self.estimates.common_df is not None:
            return self.estimates.common_df
        df = np.empty(matrix.n_rows)
        for span in spans(matrix.n_rows, _DENSE_ROWS):
            df[span] = self.estimates.df(self.predictor.contrasts(matrix.block(span), len(self.estimates.coef)))
        return with_incomplete_rows(df, matrix, rows)


def outcome_names(fit: ModelProtocol) -> tuple[str, ...]:
    """Return the levels of a categorical response, which are the outcomes of a model that has several."""
    if categories := fit.capability(Categories):
        return categories.names
    model = fit.problem.sample.model
    return as_factor(response_column(model)[1]).used_levels(model.rows)


def linearised_means(fit: ModelProtocol, contrasts: Array, offsets: Array) -> tuple[Array, Array]:
    """Return each outcome's mean, and its gradient in the coefficients, for the delta method.

    `contrasts` is rows × predictors × coefficients, and `offsets` is rows × predictors.
    """
    means, jacobian = fit.mean(contrasts @ fit.estimates.coef + offsets)
    return means, jacobian @ contrasts


def _linearised_spans(fit: ModelProtocol, rows: Rows) -> Iterator[tuple[Array, Array]]:
    """Yield the means and gradients of each span of rows in turn. Those of an incomplete row are NaN."""
    count = len(fit.estimates.coef)
    n_rows = len(index_of(rows))
    designs = {id(predictor.design): predictor.design for predictor in fit.predictors}
    matrices = {key: matrix_and_offset(design, rows) for key, design in designs.items()}
    places = {
        key: with_incomplete_rows(np.arange(matrix.n_rows), matrix, rows) for key, (matrix, _) in matrices.items()
    }
    is_complete = ~np.isnan(sum(places.values()))
    for span in spans(n_rows, max(_DENSE_CELLS // (count * len(fit.predictors)), 1)) or [slice(0, 0)]:
        here = is_complete[span]
        own = {key: each[span][here].astype(np.intp) for key, each in places.items()}
        blocks = {key: matrix.block(own[key]) for key, (matrix, _) in matrices.items()}
        contrasts = np.full((len(here), len(fit.predictors), count), np.nan)
        offsets = np.zeros(contrasts.shape[:2])
        for j, predictor in enumerate(fit.predictors):
            key = id(predictor.design)
            contrasts[here, j] = predictor.contrasts(blocks[key], count)
            if (offset := matrices[key][1]) is not None:
                offsets[here, j] = offset[own[key]]
        with np.errstate(invalid="ignore"):
            means, gradients = linearised_means(fit, contrasts, offsets)
        if fit.estimates.aliased.any():
            is_known = fit.estimates.estimable(contrasts.reshape(-1, count)).reshape(offsets.shape).all(axis=1)
            means[~is_known] = np.nan
            gradients[~is_known] = np.nan
        yield means, gradients


def outcome_means(fit: ModelProtocol, rows: Rows) -> Array:
    """Return rows × outcomes means, which are NaN for a row that is incomplete or cannot be predicted."""
    if fit.estimates.aliased.any():
        return np.concatenate([means for means, _ in _linearised_spans(fit, rows)])
    etas = np.column_stack([LinearPrediction(fit.estimates, predictor).eta(rows) for predictor in fit.predictors])
    with np.errstate(invalid="ignore"):
        return np.concatenate([fit.mean(etas[span])[0] for span in spans(len(etas), _DENSE_ROWS) or [slice(0, 0)]])


def probability_limits(estimate: Array, margin: Array) -> dict[str, Array]:
    """Return the limits of probabilities, made on the logit scale from their delta-method margins."""
    inside = np.clip(estimate, TINY, 1 - EPSILON)
    centre = special.logit(inside)
    reach = margin / (inside * (1 - inside))
    low = np.minimum(special.expit(centre - reach), estimate)
    return {"conf_low": low, "conf_high": np.maximum(special.expit(centre + reach), estimate)}


def _predicted_means(fit: ModelProtocol, level: float | None, rows: Rows) -> pd.DataFrame:
    """Predict by several linear predictors. With several outcomes, each row of the data has a row for each."""
    estimates = fit.estimates
    parts = []
    for means, by_outcome in _linearised_spans(fit, rows):
        gradients = by_outcome.reshape(means.size, len(estimates.coef))
        df = np.zeros(means.size) if level is None else estimates.df(gradients)
        parts.append((means.ravel(), row_norms(np.dot(gradients, estimates.root)), df))
    estimate, error, df = map(np.concatenate, zip(*parts, strict=True))
    n_outcomes = means.shape[1]
    index = index_of(rows)
    columns: dict[str, Any] = {"estimate": estimate, "std_error": error}
    if n_outcomes > 1:
        columns = {"response": np.tile(np.array(outcome_names(fit), object), len(index)), **columns}
    if level is not None:
        margin = t_critical(level, estimates.common_df or df) * error
        low, high = fit.predictors[0].scale.bounds
        limits = {"conf_low": np.maximum(estimate - margin, low), "conf_high": np.minimum(estimate + margin, high)}
        columns |= probability_limits(estimate, margin) if n_outcomes > 1 else limits
    if estimates.aliased.any() and np.isnan(estimate).any():
        warn(
            f"Some predictions cannot be estimated and are left NaN: their rows are incomplete, or depend on the "
            f"aliased {listing(estimates.aliased_names, 3)}. Take the aliased terms out to predict there."
        )
    return pd.DataFrame(columns, index.repeat(n_outcomes))


def mean_prediction(fit: ModelProtocol, level: float | None) -> Callable[[Rows], pd.DataFrame]:
    """Return the function that predicts a model's mean. A link is undone, and a transform of the response is not."""
    if len(fit.predictors) > 1:
        return partial(_predicted_means, fit, level)
    (predictor,) = fit.predictors
    return LinearPrediction(fit.estimates, predictor, level, back_transformed=predictor.scale.is_link)


def interval_level(interval: str | None, level: float) -> float | None:
    """Return the level of the intervals, or None if none were asked for."""
    require_proportion("level", level)
    if interval is None and level != 0.95:
        raise LinealError("level= is for an interval, and none was asked for. Add interval='confidence'.")
    return None if interval is None else level
