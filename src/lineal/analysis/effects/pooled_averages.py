"""Average effects of imputed data, which are averaged over each imputation's own rows and then pooled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lineal.analysis.effects.average_effects import AverageEffects, Method, average_effects
from lineal.analysis.effects.marginal_request import Request
from lineal.errors import LinealError
from lineal.models.core.estimates import Estimates
from lineal.models.core.imputations import Imputations
from lineal.models.core.model import Model
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.pooling import Pooled


@dataclass(frozen=True, eq=False)
class PooledAverages(AverageEffects):
    """The means of the effects in the `copies`. `df_rows` stands for the df of a model that has z tests."""

    copies: Sequence[AverageEffects]
    df_rows: int

    @classmethod
    def of(cls, estimates: Estimates, copies: Sequence[AverageEffects], df_rows: int) -> "PooledAverages":
        values = np.mean([copy.values for copy in copies], axis=0)
        gradients = np.mean([copy.gradients for copy in copies], axis=0)
        return cls(estimates, values, gradients, copies[0].is_separated, copies[0].has_rows, copies, df_rows)

    def taking(self, positions: Array) -> "PooledAverages":
        return self.of(self.estimates, [copy.taking(positions) for copy in self.copies], self.df_rows)

    def differences(self, earlier: Array, later: Array) -> "PooledAverages":
        return self.of(self.estimates, [copy.differences(earlier, later) for copy in self.copies], self.df_rows)

    def tested(self) -> tuple[Array, Array, Array]:
        values, errors, df = map(np.array, zip(*(copy.tested() for copy in self.copies), strict=True))
        pooled = Pooled.of(values, errors, np.where(np.isinf(df), self.df_rows, df).mean(axis=0))
        return pooled.estimate, pooled.error, pooled.df


def pooled_averages(fit: Model, imputations: Imputations, request: Request, method: Method) -> PooledAverages:
    copies = [average_effects(each, request, method) for each in imputations.fits]
    if any((copy.has_rows != copies[0].has_rows).any() for copy in copies):
        raise LinealError("Some group of by= has rows in only some of the imputations. Merge it with another.")
    return PooledAverages.of(fit.estimates, copies, max(fit.n - fit.estimates.rank, 1))
