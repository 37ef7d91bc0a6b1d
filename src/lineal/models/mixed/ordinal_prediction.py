"""An ordinal mixed model's predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lineal.models.core.predicting import LinearPrediction, Rows, index_of, probability_limits, spread_along
from lineal.models.mixed.fitted_effects import FittedEffects
from lineal.models.mixed.group_prediction import GroupPrediction
from lineal.numerics.arrays import Array, row_norms
from lineal.numerics.distributions.tails import t_critical
from lineal.numerics.runtime.parallel import spans
from lineal.numerics.vector_glm.categorical import Ordinal

_SPAN_CELLS = 400_000


@dataclass(frozen=True, eq=False)
class OrdinalPrediction:
    """Each logit is the first one, less its threshold's distance from the first threshold.

    Attributes:
        fixed: The prediction of the first logit's fixed part, with the level of the intervals.
        effects: The random effects, unless they are left at zero.
        family: What turns the logits into probabilities, unless they are wanted as they are.
        names: The names of a row's predictions.
    """

    fixed: LinearPrediction
    effects: FittedEffects | None
    family: Ordinal | None
    names: Sequence[str]

    def __call__(self, rows: Rows) -> pd.DataFrame:
        if self.effects is None:
            eta = self.fixed.eta(rows)
            spread = spread_along(self.fixed.predictor, self.fixed.estimates.root, rows)
            variance = row_norms(spread) ** 2
        else:
            eta, spread, variance = GroupPrediction(self.fixed, self.effects).linearised(rows)
        pieces = spans(len(eta), max(_SPAN_CELLS // len(self.names) ** 2, 1)) or [slice(0, 0)]
        estimate, error = np.hstack([self._of_span(eta[span], spread[span], variance[span]) for span in pieces])
        columns = {
            "response": np.tile(np.array(self.names, object), len(eta)),
            "estimate": estimate,
            "std_error": error,
        }
        if self.fixed.level is not None:
            margin = t_critical(self.fixed.level, np.inf) * error
            on_link = {"conf_low": estimate - margin, "conf_high": estimate + margin}
            columns |= on_link if self.family is None else probability_limits(estimate, margin)
        return pd.DataFrame(columns, index_of(rows).repeat(len(self.names)))

    @np.errstate(invalid="ignore")
    def _of_span(self, eta: Array, spread: Array, variance: Array) -> Array:
        """Return the estimates and their errors, by the delta method."""
        estimates = self.fixed.estimates
        count = len(self.names) if self.family is None else self.family.n_scalars
        distances = estimates.root[:count] - estimates.root[0]
        values = eta[:, None] - (estimates.coef[:count] - estimates.coef[0])
        jacobian = np.eye(count)[None]
        if self.family is not None:
            values, jacobian = self.family.probabilities(values), self.family.jacobian(values)
        slopes = jacobian.sum(axis=2)
        shared = (jacobian @ (spread @ distances.T)[:, :, None])[:, :, 0]
        of_distances = np.sum(jacobian @ (distances @ distances.T) * jacobian, axis=2)
        errors = np.sqrt(np.maximum(slopes * (slopes * variance[:, None] - 2 * shared) + of_distances, 0))
        return np.array([values.ravel(), np.where(np.isnan(values), np.nan, errors).ravel()])
