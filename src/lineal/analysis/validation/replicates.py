"""A linear fit's rows in the basis in which resampling them is cheap and well conditioned."""

from dataclasses import dataclass

import numpy as np

from lineal.models.core.covariance import whitener
from lineal.models.core.regression import Regression
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import Resampler, batched_solve


def cluster_codes(fit: Regression) -> Array | None:
    """From 0, on the rows that count."""
    if "cluster" not in fit.problem.options:
        return None
    return np.unique(fit.problem.groups("cluster").codes[fit.counted], return_inverse=True)[1]


@dataclass(frozen=True)
class Orthonormal:
    """The weighted rows of [Q e]. A refit on other weights changes the effects by (Q'CQ)⁻¹ Q'Ce.

    [Q e] @ `back` is [X y], centred if there is an intercept.
    """

    resampler: Resampler
    back: Array

    @classmethod
    def of(cls, fit: Regression, *, by_cluster: bool = True) -> "Orthonormal":
        solution, rank = fit.solution, fit.solution.rank
        basis = fit.problem.matrix.times(whitener(fit.problem, solution)).T
        basis *= 1 if fit.working_weights is None else np.sqrt(fit.working_weights)
        back = np.block([[solution.factor, fit.effects[:, None]], [np.zeros((1, rank)), np.ones((1, 1))]])
        back[0, 1:] *= not fit.problem.design.terms.intercept
        columns = np.vstack([basis, fit.pearson_residuals])[:, fit.counted]
        return cls(Resampler(columns, cluster_codes(fit) if by_cluster else None), back)

    @property
    def unit(self) -> str:
        return "rows" if self.resampler.clusters is None else "clusters"


def changes(grams: Array) -> Array:
    return batched_solve(grams[:, :-1, :-1], grams[:, :-1, -1])
