"""How a mixed model divides the variance of its linear predictor (Nakagawa and Schielzeth, 2013; Johnson, 2014)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from lineal.formula.random_design import GroupingDesign
from lineal.models.core.linear_predictor import LinearPredictor
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.mixed.fitted_effects import FittedEffects
from lineal.models.mixed.random_part import effect_columns
from lineal.numerics.arrays import Array


@dataclass(frozen=True)
class VarianceParts:
    """Averages over the rows that have weight.

    Attributes:
        fixed: The variance of Xβ.
        random: The mean of the rows' variances of Zb.
        mean_inverse_weight: What the residual variance at a weight of 1 is multiplied by in an average row.
    """

    fixed: float
    random: float
    mean_inverse_weight: float

    @classmethod
    def of(cls, problem: Problem, predictor: LinearPredictor, coef: Array, effects: FittedEffects) -> Self:
        work = partial(_sums_of_part, predictor, coef, effects.part.designs, effects.roots)
        counts, means, squares, random, inverse_weights = np.array(list(problem.each(work))).T
        n = counts.sum()
        fixed = squares.sum() + counts @ (means - counts @ means / n) ** 2
        return cls(float(fixed / (n - 1)), float(random.sum() / n), float(inverse_weights.sum() / n))


def _sums_of_part(
    predictor: LinearPredictor,
    coef: Array,
    designs: Sequence[GroupingDesign],
    roots: Sequence[Array],
    part: LoadedProblem,
) -> tuple[float, ...]:
    inverse_weights = float(part.n)
    if not part.n:
        return 0, 0, 0, 0, 0
    if part.weights is not None:
        inverse_weights = float(np.sum(1 / part.weights[part.weights > 0]))
        part = part.taking(np.flatnonzero(part.weights))
    eta = predictor.values(part.matrix, None, coef)
    random = 0.0
    for design, root in zip(designs, roots, strict=True):
        random += float(np.sum((root.T @ effect_columns(part, design)) ** 2))
    return len(eta), float(eta.mean()), float(eta.var() * len(eta)), random, inverse_weights
