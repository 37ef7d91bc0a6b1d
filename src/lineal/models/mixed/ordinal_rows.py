"""An ordinal mixed model's rows, given their groups' effects."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lineal.models.mixed.working_model import ConditionalRows
from lineal.numerics.arrays import TINY, Array
from lineal.numerics.mixed.ordinal_losses import OrdinalLosses
from lineal.numerics.vector_glm.categorical import Ordinal


@dataclass(frozen=True, eq=False, kw_only=True)
class OrdinalRows(ConditionalRows):
    """The response and its mean are positions among the categories, from 1. The residuals are scores in η.

    Attributes:
        log_chances: The log-probability of each row's own category.
        scores: Its derivative in η.
        information: The variance of that derivative.
    """

    log_chances: Array
    scores: Array
    information: Array

    @classmethod
    def of(cls, losses: OrdinalLosses, family: Ordinal, eta: Array) -> Self:
        logits = eta[:, None] - losses.thresholds
        chances = family.probabilities(logits)
        densities = np.pad(np.exp(family.latent.log_density(-logits)), ((0, 0), (1, 1)))
        slopes = -np.diff(densities) / np.maximum(chances, TINY)
        own = np.arange(len(eta)), losses.y
        return cls(
            response=losses.y + 1.0,
            means=chances @ np.arange(1, family.n_categories + 1),
            prior_weights=losses.weights,
            dispersion=1.0,
            family=losses.family,
            log_chances=np.log(np.maximum(chances[own], TINY)),
            scores=slopes[own],
            information=np.maximum(np.sum(chances * slopes**2, axis=1), TINY),
        )

    @property
    def fitted(self) -> Array:
        """The probability of each row's own category, as in R's clmm."""
        return np.asarray(np.exp(self.log_chances))

    @cached_property
    def working(self) -> Array:
        return np.asarray(self.scores / self.information)

    @cached_property
    def working_weights(self) -> Array:
        return np.asarray(self.case_weights * self.information)

    @property
    def pearson(self) -> Array:
        return np.asarray(self.working * np.sqrt(self.working_weights))

    @cached_property
    def deviance(self) -> Array:
        return np.asarray(np.copysign(np.sqrt(-2 * self.case_weights * np.minimum(self.log_chances, 0)), self.scores))
