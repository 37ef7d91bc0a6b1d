"""One fit's average effects with their gradients, from which errors follow by the delta method."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np

from lineal.analysis.effects.marginal_request import Request
from lineal.errors import LinealError
from lineal.models.core.effect_spread import EffectSpread
from lineal.models.core.estimates import Estimates
from lineal.models.core.protocol import ModelProtocol
from lineal.models.core.scales import Scale
from lineal.models.marginal.averaging import Averaging
from lineal.models.marginal.grid import MOST_GRID_CELLS
from lineal.models.marginal.predicted_grid import ScaleName
from lineal.models.marginal.row_means import MeanFunction, over_groups, through_model, through_scale, with_predictors
from lineal.numerics.arrays import Array, row_norms

_ROUNDING = 1e-9

Comparison: TypeAlias = Literal["difference", "ratio"]
OverGroups: TypeAlias = Literal["average", "zero"]


class Method(NamedTuple):
    """The options of `marginal_effects` that say how the effects are reckoned."""

    compare: Comparison = "difference"
    scale: ScaleName = "response"
    weighted: bool = True
    random_effects: OverGroups = "average"

    def spread_of(self, fit: ModelProtocol) -> EffectSpread | None:
        """Return the random effects over which the means are averaged, if there are any."""
        if self.scale == "link" or self.random_effects == "zero":
            return None
        return fit.capability(EffectSpread)


@dataclass(frozen=True, eq=False)
class AverageEffects:
    """Effects in rows, by variable and contrast, then by outcome, and then by place. A ratio is held as its logarithm.

    Attributes:
        estimates: The fit's estimates.
        values: The effects. One that is undefined, or that separation leaves unbounded, is NaN.
        gradients: Their derivatives in the coefficients, and then in any variables of an `EffectSpread`.
        is_separated: Whether each moves a linear predictor that grows without end.
        has_rows: Whether each place, which is a group at a setting, has any row.
    """

    estimates: Estimates
    values: Array
    gradients: Array
    is_separated: Array
    has_rows: Array

    def taking(self, positions: Array) -> Self:
        """Return only some of the effects."""
        return replace(
            self,
            values=self.values[positions],
            gradients=self.gradients[positions],
            is_separated=self.is_separated[positions],
        )

    def differences(self, earlier: Array, later: Array) -> Self:
        """Return the effects at the `later` positions less those at the `earlier`.

        Where the model makes two effects the same, their difference is only rounding, and must not be tested.
        """
        values = self.values[later] - self.values[earlier]
        gradients = self.gradients[later] - self.gradients[earlier]
        root = self.estimates.root
        errors = row_norms(self.gradients[later, : len(root)] @ root)
        is_same = row_norms(gradients[:, : len(root)] @ root) < _ROUNDING * errors
        is_same &= np.abs(values) < _ROUNDING * (errors + np.abs(self.values[later]))
        return replace(
            self,
            values=np.where(is_same, 0, values),
            gradients=np.where(is_same[:, None], 0, gradients),
            is_separated=self.is_separated[later] | self.is_separated[earlier],
        )

    def tested(self) -> tuple[Array, Array, Array]:
        """Return the estimates, their errors and their degrees of freedom, which are NaN where there are none."""
        estimates = replace(self.estimates, divergence=None)
        is_defined = np.isfinite(self.values) & np.isfinite(self.gradients).all(axis=1)
        gradients = np.where(is_defined[:, None], self.gradients, 0)
        in_coefficients, in_others = np.split(gradients, [len(estimates.coef)], axis=1)
        linear, error = estimates.combine(in_coefficients)
        if in_others.size:
            in_others[:, : estimates.root.shape[1]] += in_coefficients @ estimates.root
            error = row_norms(in_others)
        known = np.where(is_defined & ~np.isnan(linear), 1.0, np.nan)
        error[~gradients.any(axis=1)] = np.nan  # The model itself makes such an effect zero.
        return self.values * known, error * known, estimates.df(in_coefficients)


def average_effects(fit: ModelProtocol, request: Request, method: Method) -> AverageEffects:
    """Average over the fit's own rows, in one pass. The request may have been made of another fit of the formula."""
    estimates = fit.estimates
    spread = method.spread_of(fit)
    means_of = _mean_function(fit, method.scale)
    n_outcomes = fit.mean(np.zeros((0, len(fit.predictors))))[0].shape[1]
    n_means = n_outcomes
    if spread is not None:
        means_of = partial(over_groups, means_of)
    if estimates.divergence is not None:  # The effects on the predictors show which effects the separation reaches.
        means_of = partial(with_predictors, means_of)
        n_means += len(fit.predictors) + (0 if spread is None else 1)

    changes = [focus.change for focus in request.focuses]
    averaging = Averaging(
        fit.predictors,
        estimates.coef,
        spread,
        means_of,
        n_means,
        changes,
        request.settings,
        request.by,
        method.weighted,
    )
    if math.prod(averaging.shape) > MOST_GRID_CELLS:
        raise LinealError("There are too many effects to give at once. Name fewer variables, groups or values.")
    averages, totals = averaging.averages(fit.problem)
    by_quantity = averages.reshape(-1, *averages.shape[2:]).transpose(1, 2, 0, 3)
    sizes = [change.size for change in changes]
    effects = _effects(by_quantity[:, :n_outcomes], sizes, method.compare)

    is_separated = np.zeros(effects.shape[:-1], bool)
    if estimates.divergence is not None:
        on_predictors = _effects(by_quantity[:, n_outcomes:], sizes, "difference")[..., 1 : 1 + len(estimates.coef)]
        linear, _ = estimates.combine(on_predictors.reshape(-1, len(estimates.coef)))
        is_separated |= np.isinf(linear).reshape(on_predictors.shape[:-1]).any(axis=1, keepdims=True)
        effects[is_separated] = np.nan
    rows = effects.reshape(-1, effects.shape[-1])
    has_rows = np.repeat(totals > 0, len(request.settings))
    return AverageEffects(estimates, rows[:, 0], rows[:, 1:], is_separated.ravel(), has_rows)


def _mean_function(fit: ModelProtocol, scale: ScaleName) -> MeanFunction:
    if len(fit.predictors) > 1:
        return partial(through_model, fit)
    (predictor,) = fit.predictors
    return partial(through_scale, Scale() if scale == "link" else predictor.scale.followed_by(predictor.transform))


def _effects(averages: Array, sizes: list[int], compare: Comparison) -> Array:
    """Turn the averaged quantities into effects. On the last axis of both, a value is followed by its gradient."""
    mean, *by_change = np.split(averages, np.cumsum([1, *sizes[:-1]]))
    effects = []
    with np.errstate(divide="ignore", invalid="ignore"):
        for own in by_change:
            if len(own) == 1:
                effects.append(own if compare == "difference" else _slope_of_logarithm(own, mean))
            else:
                compared = own if compare == "difference" else _logarithm(own)
                effects.append(compared[1:] - compared[:1])
    return np.concatenate(effects)


def _logarithm(mean: Array) -> Array:
    value = mean[..., :1]
    return np.concatenate([np.log(value), mean[..., 1:] / value], axis=-1)


def _slope_of_logarithm(slope: Array, mean: Array) -> Array:
    """The logarithm of the average mean has the slope s / m, whose gradient is (∇s − ∇m × s / m) / m."""
    size = np.where(mean[..., :1] > 0, mean[..., :1], np.nan)
    value = slope[..., :1] / size
    return np.concatenate([value, (slope[..., 1:] - value * mean[..., 1:]) / size], axis=-1)
