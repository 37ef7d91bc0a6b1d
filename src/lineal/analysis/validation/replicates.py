"""A least-squares fit's rows, in the basis in which resampling them is cheap and well conditioned."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lineal.models.core.residuals import Residuals
from lineal.models.core.units import Units
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import Resampler, batched_solve


@dataclass(frozen=True)
class OrthonormalRows:
    """The weighted rows of [Q e], for the orthonormal basis Q of the design and the residuals e.

    Attributes:
        resampler: What gives their cross-products under each replicate's counts.
        to_original: The matrix that turns [Q e] into [X y], centred if there is an intercept.
    """

    resampler: Resampler
    to_original: Array

    @classmethod
    def of(cls, rows: Residuals, units: Units) -> Self:
        solution = rows.fit.solution
        basis = rows.problem.matrix.times(rows.whitener).T
        if rows.working_weights is not None:
            basis *= np.sqrt(rows.working_weights)
        to_original = np.eye(solution.rank + 1)
        to_original[:-1, :-1] = solution.factor
        to_original[:-1, -1] = solution.factor @ solution.coef[solution.kept, 0]
        if rows.problem.design.terms.intercept:
            to_original[0, 1:] = 0
        columns = np.vstack([basis, rows.pearson])[:, rows.counted]
        return cls(Resampler(columns, units.codes(rows.problem, rows.counted)), to_original)


def changes_in_effects(grams: Array) -> Array:
    """A refit under counts C changes the effects by (Q'CQ)⁻¹ Q'Ce. That is NaN if the refit is singular."""
    return batched_solve(grams[:, :-1, :-1], grams[:, :-1, -1])
