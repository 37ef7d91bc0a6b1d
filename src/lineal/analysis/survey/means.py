"""Means of a survey's population, with their design-based errors."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lineal.data.sampling import Sampling
from lineal.models.core.design_based import design_based_estimates
from lineal.models.core.estimates import Estimates
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import t_critical
from lineal.numerics.survey.weighted import mean_and_variance


@dataclass(frozen=True, eq=False)
class WeightedValues:
    """Some values, of which none is missing, and the design on their rows."""

    values: Array
    sampling: Sampling

    @classmethod
    def of_rows(cls, column: Array, sampling: Sampling, rows: Array) -> "WeightedValues":
        """Take those of some rows that have a value."""
        rows = rows[~np.isnan(column[rows])]
        return cls(column[rows].astype(float), sampling.take(None if len(rows) == len(column) else rows))

    @cached_property
    def _moments(self) -> tuple[float, float]:
        return mean_and_variance(self.values, self.sampling.weights)

    @property
    def mean(self) -> float:
        return self._moments[0]

    @property
    def variance(self) -> float:
        return self._moments[1]

    def influence(self, deviations: Array) -> Array:
        """Return each row's influence on a weighted mean, given its deviation from that mean."""
        return np.asarray(self.sampling.weights * deviations / self.sampling.weights.sum())

    @cached_property
    def error(self) -> float:
        """The standard error of the mean."""
        if not math.isfinite(self.variance):
            return math.nan
        return self.sampling.error(self.influence(self.values - self.mean))

    @property
    def margin(self) -> float:
        """Half the width of the mean's 95% interval."""
        return float(t_critical(0.95, self.sampling.df or math.nan) * self.error)


def group_means(values: Array, groups: Array, sampling: Sampling) -> Estimates:
    """Return the means of groups that are numbered from 0, with the covariance and the df of their regression."""
    weights = sampling.weights / sampling.weights.mean()
    sizes = np.bincount(groups, weights)
    count = len(sizes)
    origin = values[0]
    means = np.bincount(groups, weights * (values - origin)) / sizes
    residuals = values - origin - means[groups]
    classical = Estimates(list(map(str, range(count))), origin + means, np.diag(sizes**-0.5), math.inf)
    influence = weights * residuals / sizes[groups]

    def totals(units: Array, n_units: int) -> Array:
        by_group = np.bincount(units * count + groups, influence, n_units * count).reshape(n_units, count)
        return np.asarray(by_group @ classical.information.root.T)

    spread = math.sqrt(np.average(residuals**2, weights=weights))
    estimates = design_based_estimates(classical, sampling, totals)
    return replace(estimates, model_information=classical.information, model_sd=spread)
