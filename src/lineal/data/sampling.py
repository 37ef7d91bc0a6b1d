"""This module holds how a survey's rows were sampled, and the variances that follow from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from lineal.errors import LinealError
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.triangular import triangular_factor
from lineal.numerics.survey.stage import Stage
from lineal.prose import say

DfRule: TypeAlias = Literal["residual", "design"]
WaldRule: TypeAlias = Literal["adjusted", "unadjusted"]
# A function from each row's unit, and the number of units, to each unit's totals of some scores.
UnitTotals: TypeAlias = Callable[[Array, int], Array]

ERRORS_NOTE = "Standard errors are design-based (Taylor linearisation)."


@dataclass(frozen=True, eq=False)
class Sampling:
    """The design of a survey, on some of its rows. A variance from these rows allows for the whole design.

    Attributes:
        weights: Each row's sampling weight, which is positive.
        mean_weight: The mean weight in the whole sample.
        stages: The stages of sampling that add to the variance. The first has the primary units.
        df_rule: Whether a model's tests have the design's degrees of freedom, or those less its coefficients.
        wald: Whether a joint test allows for the noise in its estimated covariance.
        notes: Sentences on the design, and on the subpopulation.
        code: The code that gives the sample, from a table called `data`.
    """

    weights: Array
    mean_weight: float
    stages: tuple[Stage, ...]
    df_rule: DfRule
    wald: WaldRule
    notes: tuple[str, ...]
    code: str

    def take(self, rows: Array | None) -> "Sampling":
        """Return the design on the rows at some positions, or on all of them for None."""
        if rows is None:
            return self
        return replace(self, weights=self.weights[rows], stages=tuple(stage.take(rows) for stage in self.stages))

    @property
    def df(self) -> int:
        """The design's degrees of freedom: the primary units that have a row here, less their strata."""
        return self.stages[0].n_units - self.stages[0].n_strata

    @property
    def has_errors(self) -> bool:
        """Whether these rows show their sampling error. In one cluster they do not, unless it was sure to be drawn."""
        first = self.stages[0]
        return first.n_units > 1 or (first.n_units == 1 and bool(first.fractions[0] == 1))

    def df_of_model(self, n_slopes: int) -> int:
        """Return the degrees of freedom of a model with so many coefficients besides its intercept."""
        if not self.df:
            raise LinealError(
                "These rows lie in only one cluster of each stratum, so the design has no degrees of freedom for a "
                "test. Use a wider subpopulation, or merge strata."
            )
        if self.df_rule == "design":
            return self.df
        if self.df <= n_slopes:
            raise LinealError(
                f"The design has only {self.df} df on these rows (clusters less strata), and the "
                "model's coefficients leave none. Use fewer terms, or give li.survey df='design', which takes none "
                "away for them."
            )
        return self.df - n_slopes

    def root(self, totals: UnitTotals) -> Array:
        """Return a square M for which M'M is the covariance of the sums of some scores, which sum to zero."""
        factors: list[Array] = []
        for stage in self.stages:
            factors += map(triangular_factor, stage.deviations(totals(stage.units, stage.n_units)))
        return triangular_factor(np.vstack(factors))

    def error(self, influence: Array) -> float:
        """Return the standard error of an estimate, given each row's weighted influence on it."""
        if not self.has_errors:
            return np.nan
        return abs(float(self.root(lambda units, count: np.bincount(units, influence, count)[:, None])[0, 0]))

    def shares(self, cells: Array, n_cells: int) -> tuple[Array, Array]:
        """Return the share of the population in each cell, and the covariance of the shares."""
        weights = self.weights / self.weights.sum()
        shares = np.bincount(cells, weights, n_cells)
        of_totals = sum(stage.cell_covariance(cells, weights, n_cells) for stage in self.stages)
        jacobian = np.eye(n_cells) - shares[:, None]
        return shares, jacobian @ of_totals @ jacobian.T

    def is_same_as(self, other: "Sampling") -> bool:
        """Say whether another design puts the same rows in the same units and strata, under the same rules."""
        if self.df_rule != other.df_rule or self.wald != other.wald or len(self.stages) != len(other.stages):
            return False
        return all(
            np.array_equal(value, vars(second)[name])
            for first, second in zip(self.stages, other.stages, strict=True)
            for name, value in vars(first).items()
        )

    @property
    def method(self) -> str:
        """How a model's tests are made, in words."""
        return say(
            "design-based standard errors (Taylor linearisation, {} design df) and, for joint tests, the {} Wald F",
            self.df,
            self.wald,
        )
