"""This module pools the paths and effects of a mediation over imputations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.models.core.estimates import wald_columns
from lineal.models.mediation.effects import MediationEffects
from lineal.models.mediation.mediation_model import Effect
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.pooling import Pooled
from lineal.numerics.distributions.resampling import percentile_limits


@dataclass(frozen=True, eq=False)
class PooledEffects(MediationEffects):
    """Each effect is found in every one of the `copies`, and then pooled. The `model` is that of the first."""

    copies: Sequence[MediationEffects]

    @property
    def n(self) -> int:
        return round(np.mean([copy.n for copy in self.copies]))

    @cached_property
    def _pooled(self) -> Pooled:
        return _pooled([copy.effect_errors() for copy in self.copies])

    @cached_property
    def estimates(self) -> dict[Effect, float]:
        return dict(zip(self.copies[0].estimates, self._pooled.estimate.tolist(), strict=True))

    def path_columns(self, level: float) -> dict[str, Array]:
        return _columns(_pooled([copy.path_errors() for copy in self.copies]), level)

    def effect_columns(self, level: float) -> dict[str, Array]:
        """Return the pooled effects. Draws give the intervals, but neither the errors nor the tests."""
        columns = _columns(self._pooled, level)
        if self.interval != "sobel":
            shares = np.array([1 - level, 1 + level]) / 2
            columns["conf_low"], columns["conf_high"] = percentile_limits(self.simulated(), shares)
        return columns

    def simulated(self) -> Array:
        """Add the two kinds of error to the pooled estimates.

        That of sampling is each imputation's own draws about its own estimate, which keeps a product's skew. That of
        imputing is Rubin's (1987): the spread between the imputations, times Student's t on m − 1 degrees of freedom.
        """
        pooled = self._pooled
        sampling = np.vstack([copy.simulated() - np.array(list(copy.estimates.values())) for copy in self.copies])
        imputing = np.random.default_rng(self.seed).standard_t(pooled.m - 1, (len(sampling), 1))
        return np.asarray(pooled.estimate + sampling + imputing * np.sqrt(pooled.between))

    def sds(self) -> dict[str, float]:
        by_copy = [copy.sds() for copy in self.copies]
        return {name: math.sqrt(np.mean([sds[name] ** 2 for sds in by_copy])) for name in by_copy[0]}


def _pooled(by_copy: Sequence[tuple[Array, Array, Array]]) -> Pooled:
    estimates, errors, df = map(np.array, zip(*by_copy, strict=True))
    return Pooled.of(estimates, errors, df.mean(axis=0))


def _columns(pooled: Pooled, level: float) -> dict[str, Array]:
    return {**wald_columns(pooled.estimate, pooled.error, pooled.df, level), "df": pooled.df, "fmi": pooled.fmi}
