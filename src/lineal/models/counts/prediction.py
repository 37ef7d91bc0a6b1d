"""A zero-inflated model's predictions that need both its parts: the mean, and each count's probability."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lineal.errors import LinealError
from lineal.models.core.estimates import Estimates
from lineal.models.core.linear_predictor import LinearPredictor
from lineal.models.core.predicting import LinearPrediction, Rows, index_of, probability_limits, spread_along
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import t_critical
from lineal.numerics.vector_glm.zero_inflated import ZeroInflated, inflated_mean

_MOST_CELLS = 50_000_000


def checked_counts(counts: int | Sequence[int]) -> Array:
    values = np.atleast_1d(np.asarray(counts))
    if values.ndim != 1 or not len(values) or values.dtype.kind not in "iuf" or not np.isfinite(values).all():
        raise LinealError("counts= takes the counts whose probabilities are wanted, such as range(6) or [0, 1].")
    if (values < 0).any() or (values % 1).any():
        raise LinealError("counts= must be whole numbers from 0, such as range(6) or [0, 1].")
    return values.astype(np.int64)


@dataclass(frozen=True, eq=False)
class InflatedPrediction:
    """The errors are by the delta method. It holds no rows itself.

    Attributes:
        family: The distribution.
        predictors: The count part and the zero part.
        estimates: The coefficients.
        parameters: Those, after the family's scalar if the prediction depends on it.
        counts: The counts whose probabilities are wanted, or None for the mean.
        level: The level of the intervals, or None for none.
    """

    family: ZeroInflated
    predictors: Sequence[LinearPredictor]
    estimates: Estimates
    parameters: Estimates
    counts: Array | None
    level: float | None

    def __call__(self, rows: Rows) -> pd.DataFrame:
        index = index_of(rows)
        n_each = 1 if self.counts is None else len(self.counts)
        if len(index) * n_each > _MOST_CELLS:
            raise LinealError(f"That would be {len(index) * n_each:,} predictions. Give fewer rows or counts.")
        etas = np.array([LinearPrediction(self.estimates, each).eta(rows) for each in self.predictors])
        covariances = self._covariances(rows)
        values = []
        variances = []
        for count in [None] if self.counts is None else self.counts:
            value, slopes = self._with_slopes(etas, count)
            values.append(value)
            variances.append(np.einsum("ji,jki,ki->i", slopes, covariances, slopes))
        estimate = np.column_stack(values).ravel()
        error = np.sqrt(np.maximum(np.column_stack(variances).ravel(), 0))
        columns: dict[str, Any] = {} if self.counts is None else {"response": np.tile(self.counts, len(index))}
        columns |= {"estimate": estimate, "std_error": error, **self._limits(estimate, error)}
        return pd.DataFrame(columns, index.repeat(n_each))

    def _covariances(self, rows: Rows) -> Array:
        """Return the covariances of each row's predictors and any scalar, as arguments × arguments × rows."""
        root = self.parameters.root
        n_scalars = len(root) - len(self.estimates.coef)
        spreads = [spread_along(each, root[n_scalars:], rows) for each in self.predictors]
        spreads += [np.broadcast_to(row, spreads[0].shape) for row in root[:n_scalars]]
        return np.array([[np.einsum("ij,ij->i", left, right) for right in spreads] for left in spreads])

    @np.errstate(all="ignore")
    def _with_slopes(self, etas: Array, count: int | None) -> tuple[Array, Array]:
        if count is None:
            means, jacobian = inflated_mean(etas.T)
            return means[:, 0], jacobian[:, 0].T
        if not etas.size:
            return np.zeros(0), np.zeros((2 + self.family.n_scalars, 0))
        terms = self.family.terms(np.full(etas.shape[1], float(count)), etas, self.parameters.coef)
        chances = np.exp(terms.log_lik)
        return chances, chances * terms.scores

    @np.errstate(all="ignore")
    def _limits(self, estimate: Array, error: Array) -> dict[str, Array]:
        """A mean's limits are made on the log scale."""
        if self.level is None:
            return {}
        margin = t_critical(self.level, self.estimates.common_df or np.inf) * error
        if self.counts is not None:
            return probability_limits(estimate, margin)
        factor = np.exp(np.where(margin == 0, 0, margin / estimate))
        return {"conf_low": estimate / factor, "conf_high": np.where(np.isinf(factor), np.inf, estimate * factor)}
