"""The random part of a mixed model, averaged over the imputations."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from lineal.display.blocks import Block, Table
from lineal.errors import LinealError
from lineal.models.core.imputations import cannot_pool
from lineal.models.core.random_effects import GroupedResiduals, GroupEffects, RandomEffects
from lineal.models.mixed.mixed_model import MixedModel
from lineal.models.mixed.variance_tables import variance_tables
from lineal.models.pooled.notes import merged_notes
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.pooling import Pooled
from lineal.prose import join


class PooledRandomEffects(RandomEffects):
    """Variances and covariances are averaged, as in R's mitml, and SDs and correlations are those of the averages."""

    def __init__(self, fits: Sequence[MixedModel]) -> None:
        self._fits = fits
        self._first = fits[0]._random_summary

    @cached_property
    def _covariances(self) -> list[Array]:
        by_fit = [[root @ root.T for root in fit._effects.roots] for fit in self._fits]
        return [np.mean(of_grouping, axis=0) for of_grouping in zip(*by_fit, strict=True)]

    @cached_property
    def _values(self) -> list[float]:
        """Each SD, and then each correlation."""
        values = []
        for grouping, first, second in self._first.effects.components:
            covariance = self._covariances[grouping]
            product = np.sqrt(covariance[first, first] * covariance[second, second])
            values.append(
                float(np.sqrt(product) if first == second else covariance[first, second] / (product or np.nan))
            )
        return values

    @property
    def variances(self) -> pd.DataFrame:
        variances = np.mean([fit.variances["variance"] for fit in self._fits], axis=0)
        return self._fits[0].variances.assign(variance=variances, sd=np.sqrt(variances))

    @property
    def correlations(self) -> pd.DataFrame:
        pairs = zip(self._first.effects.components, self._values, strict=True)
        return self._fits[0].correlations.assign(correlation=[value for each, value in pairs if not each.is_sd])

    @property
    def random_effects(self) -> pd.DataFrame:
        table = self._fits[0].random_effects
        modes = np.concatenate([grouping.modes.ravel() for grouping in self.groupings])
        errors = np.concatenate([grouping.errors.ravel() for grouping in self.groupings])
        return table.assign(estimate=modes, std_error=errors)

    @cached_property
    def groupings(self) -> list[GroupEffects]:
        pooled = []
        by_grouping = zip(*(fit._random_summary.groupings for fit in self._fits), strict=True)
        for copies, covariance in zip(by_grouping, self._covariances, strict=True):
            first = copies[0]
            if any(list(copy.levels) != list(first.levels) for copy in copies):
                raise LinealError(f"The imputations have different groups of '{first.name}'. Look at each of fit.fits.")
            modes = Pooled.of(np.array([each.modes for each in copies]), np.array([each.errors for each in copies]), 0)
            pooled.append(replace(first, modes=modes.estimate, errors=modes.error, sds=np.sqrt(covariance.diagonal())))
        return pooled

    @property
    def in_words(self) -> str:
        return self._first.in_words

    @property
    def figures(self) -> list[tuple[str, str]]:
        residual_sd = None if self._first.residual_sd is None else float(self.variances["sd"].iloc[-1])
        return self._first.figures_of(self._values, residual_sd)

    @property
    def singularity(self) -> str:
        sentences = [fit._random_summary.singularity for fit in self._fits]
        return join(" ", merged_notes([[sentence] if sentence else [] for sentence in sentences]))

    @property
    def simpler_formula(self) -> str:
        formulas = {fit._random_summary.simpler_formula for fit in self._fits}
        return formulas.pop() if len(formulas) == 1 else ""

    def blocks(self) -> list[Block]:
        tables = variance_tables(self._first.problem, self._first.effects, self.variances, self.correlations)
        return [replace(table, notes=[]) for table in tables if isinstance(table, Table)]

    def residuals(self) -> GroupedResiduals:
        raise cannot_pool("Residuals")
