"""Estimates of linear combinations of coefficients, with their tests and intervals."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lineal.errors import require_proportion
from lineal.numerics.arrays import Array, column_norms, row_norms
from lineal.numerics.distributions.tails import t_critical, t_p_value
from lineal.numerics.linalg.least_squares import Solution

ESTIMABLE = 1e-8


@dataclass(frozen=True)
class Estimates:
    """`coef` is zero where aliased, and root @ root' is its covariance."""

    coef: Array
    root: Array
    df: float
    solution: Solution

    @cached_property
    def scales(self) -> Array:
        """Each column's length, so that what is estimable does not depend on units."""
        lengths = column_norms(self.solution.summary.root[:, self.solution.predictors])
        return np.where(lengths > 0, lengths, lengths.max(initial=1))

    @cached_property
    def null_space(self) -> Array:
        vectors = self.solution.null_space()
        scaled: Array = vectors / column_norms(vectors * self.scales[:, None])
        return scaled

    def estimable(self, combinations: Array) -> Array:
        """Whether each row's combination is the same whichever columns are chosen to be aliased."""
        if self.solution.rank == len(self.coef):
            return np.ones(len(combinations), bool)
        return row_norms(combinations @ self.null_space) <= ESTIMABLE * row_norms(combinations / self.scales)

    def combine(self, combinations: Array) -> tuple[Array, Array]:
        """Each row's estimate and standard error, NaN where it cannot be estimated."""
        known = np.where(self.estimable(combinations), 1.0, np.nan)
        return combinations @ self.coef * known, row_norms(combinations @ self.root) * known


def wald_columns(estimate: Array, error: Array, df: Any, level: float) -> dict[str, Array]:
    """The usual columns of a table of estimates."""
    require_proportion("level", level)
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = estimate / error
    reach = t_critical(level, df) * error
    return {
        "estimate": estimate,
        "std_error": error,
        "statistic": statistic,
        "p_value": t_p_value(statistic, df),
        "conf_low": estimate - reach,
        "conf_high": estimate + reach,
    }
