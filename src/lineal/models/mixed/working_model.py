"""A mixed model's residuals about each group's own fit, in the linear model that approximates it there."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.models.core.problem import LoadedProblem
from lineal.models.core.random_effects import GroupedResiduals
from lineal.models.core.residuals import FULL_LEVERAGE, WorkingModel
from lineal.models.mixed.fitted_effects import FittedEffects
from lineal.numerics.arrays import Array
from lineal.numerics.glm.families import Family
from lineal.numerics.linalg.least_squares import alias_floors, solve
from lineal.numerics.linalg.row_summary import summarise
from lineal.numerics.mixed.factor import CrossProducts, Factorisation


@dataclass(frozen=True, eq=False)
class ConditionalRows:
    """Each row's distribution given the random effects.

    Attributes:
        response: The observed values.
        means: Their means.
        prior_weights: The weights, which include a binomial response's trials.
        dispersion: The variance of a row is this, times the family's variance function, over its weight.
        family: The distribution, unless it is normal.
        slopes: The derivative of each mean in its linear predictor.
    """

    response: Array
    means: Array
    prior_weights: Array | None
    dispersion: float
    family: Family | None = None
    slopes: Array | float = 1.0

    @property
    def fitted(self) -> Array:
        return self.means

    @cached_property
    def working(self) -> Array:
        return np.asarray((self.response - self.means) / self.slopes)

    @cached_property
    def case_weights(self) -> Array:
        return np.ones(len(self.means)) if self.prior_weights is None else self.prior_weights

    @cached_property
    def _precisions(self) -> Array:
        """The inverse of each response's variance, at a dispersion of 1."""
        return self.case_weights if self.family is None else self.case_weights / self.family.variance(self.means)

    @cached_property
    def working_weights(self) -> Array:
        return np.asarray(self._precisions * self.slopes**2)

    @property
    def pearson(self) -> Array:
        return np.asarray((self.response - self.means) * np.sqrt(self._precisions))

    @cached_property
    def deviance(self) -> Array:
        if self.family is None:
            return self.pearson
        return self.family.deviance_residuals(self.response, self.means, self.case_weights)


@dataclass(frozen=True, eq=False, kw_only=True)
class ConditionalModel(WorkingModel):
    """The working model of a mixed fit. Its `solution` is the fixed design's alone, and has no response."""

    rows: ConditionalRows
    effects: FittedEffects
    fixed_eta: Array

    @classmethod
    def of(
        cls, problem: LoadedProblem, rows: ConditionalRows, effects: FittedEffects, fixed_eta: Array
    ) -> "ConditionalModel":
        design = problem.design
        summary = summarise(problem.matrix, rows.working_weights)
        floors = alias_floors(summary, design.columns, design.derived)
        return cls(
            solution=solve(summary, design.columns, design.columns[:0], floors),
            n=problem.n,
            deviance=float(np.sum(rows.working_weights * rows.working**2)),
            dispersion=rows.dispersion,
            family=rows.family,
            rows=rows,
            effects=effects,
            fixed_eta=fixed_eta,
        )

    def on(self, problem: LoadedProblem) -> "WorkingResiduals":
        return WorkingResiduals(self, problem)


class WorkingResiduals(GroupedResiduals):
    """With working weights W, V = W⁻¹ + ZΛΛ'Z', and so V⁻¹ = W − WZΛΩ⁻¹Λ'Z'W, where Ω = Λ'Z'WZΛ + I."""

    def __init__(self, fit: ConditionalModel, problem: LoadedProblem) -> None:
        super().__init__(fit, problem)
        self._rows = fit.rows
        self._effects = fit.effects
        self._fixed_eta = fit.fixed_eta
        self._structure = fit.effects.part.structure

    @property
    def response(self) -> Array:
        return self._rows.response

    @property
    def fixed_eta(self) -> Array:
        return self._fixed_eta

    @cached_property
    def eta(self) -> Array:
        return np.asarray(self._fixed_eta + self._structure.times(self._effects.modes))

    @property
    def means(self) -> Array:
        return self._rows.means

    @property
    def working(self) -> Array:
        return self._rows.working

    @property
    def prior_weights(self) -> Array | None:
        return self._rows.prior_weights

    @property
    def working_weights(self) -> Array:
        return self._rows.working_weights

    @property
    def pearson(self) -> Array:
        return self._rows.pearson

    @property
    def deviance(self) -> Array:
        return self._rows.deviance

    @cached_property
    def _factor(self) -> Factorisation:
        roots = [root / np.sqrt(self._rows.dispersion) for root in self._effects.internal_roots]
        return Factorisation(CrossProducts.of_rows(self._effects.part.layout, self.working_weights), roots)

    def codes(self, grouping: int) -> Array:
        return self._structure.groupings[grouping].codes

    def precision_times(self, columns: Array) -> Array:
        structure = self._structure
        roots = self._factor.roots
        totals = structure.transposed_times(np.ascontiguousarray(columns), self.working_weights)
        spherical = self._factor.solve(structure.scaled([root.T for root in roots], totals))
        return np.asarray((columns - structure.times(structure.scaled(roots, spherical))) * self.working_weights)

    @cached_property
    def basis(self) -> tuple[Array, Array]:
        columns = self.problem.matrix.times(self.whitener).T
        weighted = self.precision_times(columns)
        to_orthonormal = np.linalg.inv(np.linalg.cholesky(columns @ weighted.T))
        return to_orthonormal @ columns, to_orthonormal @ weighted

    @cached_property
    def leverage(self) -> Array:
        """Each row's weight in its own fitted value, through both kinds of effect."""
        weights = self.working_weights
        _, weighted = self.basis
        on_fixed = np.einsum("ji,ji->i", weighted, weighted) / np.where(weights > 0, weights, 1)
        leverage: Array = weights * self._factor.row_variances() + on_fixed
        leverage[leverage > FULL_LEVERAGE] = 1
        return leverage

    @property
    def outermost(self) -> list[int]:
        groupings = self._structure.groupings
        return [
            index
            for index, grouping in enumerate(groupings)
            if not any(other.n_groups < grouping.n_groups and grouping.is_nested_in(other) for other in groupings)
        ]

    def effects_within(self, grouping: int) -> Array:
        groupings = self._structure.groupings
        is_within = [each.is_nested_in(groupings[grouping]) for each in groupings]
        return self._structure.times(self._effects.only(is_within).modes)
