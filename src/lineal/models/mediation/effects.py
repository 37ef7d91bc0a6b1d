"""This module estimates a mediation's paths and effects, with their tests and intervals, from its fitted path model."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from lineal.models.core.estimates import wald_columns
from lineal.models.mediation.mediation_model import Effect, MediationModel
from lineal.models.sem.delta_method import delta_errors
from lineal.models.sem.structural_model import StructuralModel
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import percentile_limits

Interval = Literal["percentile", "monte_carlo", "sobel"]


@dataclass(frozen=True, eq=False)
class MediationEffects:
    """These are the numbers behind a mediation's tables.

    Attributes:
        plan: The equations, and the effects as functions of their paths.
        model: The path model, fitted.
        interval: How the effects' intervals are found.
        n_draws: The number of bootstrap replicates or Monte Carlo draws.
        seed: The seed of those draws.
    """

    plan: MediationModel
    model: StructuralModel
    interval: Interval
    n_draws: int
    seed: int

    @property
    def n(self) -> int:
        """Return the number of rows used."""
        return self.model.estimator.sample.n

    @property
    def is_probit(self) -> bool:
        """Say whether the outcome or any mediator is modelled by probit."""
        return len(self.model.estimator.models[0].ordered) > 0

    @property
    def total_is_least_squares(self) -> bool:
        """Say whether the total effect is a slope in the least-squares regression of y without the mediators.

        Substituting the mediators' equations into the outcome's gives that regression only if they all have the same
        other predictors. With a probit mediator the model must also be saturated, so as to reproduce y's slopes.
        """
        estimator = self.model.estimator
        y_is_ordered = estimator.sample.levels[estimator.structure.roles.observed.index(self.plan.y)] > 0
        if y_is_ordered or not self.plan.shares_predictors:
            return False
        return not self.is_probit or estimator.df == 0

    @cached_property
    def positions(self) -> dict[tuple[str, str], int]:
        """Return the position among the free parameters of each path, by its outcome and its predictor."""
        structure = self.model.estimator.structure
        positions = {}
        for row, position in zip(structure.rows, structure.free.tolist(), strict=True):
            if row.op == "~" and row.lhs in self.plan.equations:
                positions[row.lhs, row.rhs] = position
        return positions

    @cached_property
    def estimates(self) -> dict[Effect, float]:
        """Return each effect's estimate, in the order of the table."""
        effects = self._effects_at(self.model.estimator.theta[None])
        return {effect: values[0] for effect, values in effects.items()}

    def path_columns(self, level: float) -> dict[str, Array]:
        """Return each path's estimate, test and interval."""
        return wald_columns(*self.path_errors(), level)

    def path_errors(self) -> tuple[Array, Array, Array]:
        """Return each path's estimate, standard error and degrees of freedom."""
        positions = list(self.positions.values())
        errors = np.sqrt(self._vcov.diagonal()[positions])
        df = np.array([self._residual_df(outcome) for outcome, _ in self.positions])
        return self.model.estimator.theta[positions], errors, df

    def effect_errors(self) -> tuple[Array, Array, Array]:
        """Return each effect's estimate, and the standard error and degrees of freedom of its test."""
        estimate = np.array(list(self.estimates.values()))
        errors = delta_errors(self._stacked_effects, self.model.estimator.theta, self._vcov)
        df = np.full(len(estimate), math.inf)
        for j, effect in enumerate(self.estimates):
            if effect.kind == "direct":
                df[j] = self._residual_df(self.plan.y)
            elif effect.kind == "total" and self.total_is_least_squares:
                errors[j], df[j] = self._least_squares_error(effect)
        return estimate, errors, df

    def simulated(self) -> Array:
        """Return the effects in each replicate or draw."""
        return self._stacked_effects(self._draws())

    def effect_columns(self, level: float) -> dict[str, Array]:
        """Return each effect's estimate, test and interval. Draws give the errors and intervals, but not the tests."""
        columns = wald_columns(*self.effect_errors(), level)
        if self.interval != "sobel":
            simulated = self.simulated()
            shares = np.array([1 - level, 1 + level]) / 2
            columns["std_error"] = simulated.std(axis=0, ddof=1)
            columns["conf_low"], columns["conf_high"] = percentile_limits(simulated, shares)
        return columns

    def sds(self) -> dict[str, float]:
        """Return each column's standard deviation, which in a probit model is the one that the model implies."""
        estimator = self.model.estimator
        n = estimator.sample.n
        covariance = estimator.implied[0].covariance if self.is_probit else estimator.covariances[0] * n / (n - 1)
        return dict(zip(estimator.structure.roles.observed, np.sqrt(covariance.diagonal()), strict=True))

    def _effects_at(self, theta: Array) -> dict[Effect, Array]:
        return self.plan.effects({path: theta[:, j] for path, j in self.positions.items()})

    def _stacked_effects(self, theta: Array) -> Array:
        return np.column_stack(list(self._effects_at(theta).values()))

    def _residual_df(self, outcome: str) -> float:
        """Return the degrees of freedom of an equation's tests, which are z tests in a probit model."""
        if self.is_probit:
            return math.inf
        return self.model.estimator.sample.n - 1 - len(self.plan.equations[outcome])

    @cached_property
    def _vcov(self) -> Array:
        """Return the free parameters' covariance matrix, which for linear equations is that of least squares."""
        estimator = self.model.estimator
        if self.is_probit:
            return estimator.vcov
        model = estimator.models[0]
        outcomes = model.targets[model.rows["~"]]
        predictors = model.sources[model.rows["~"]]
        dependent = slice(model.n_dependent)
        precision = np.linalg.inv(estimator.implied[0].residual[dependent, dependent])
        # These are the predictors' own covariances, which the model does not reproduce if it has a mediator's product.
        information = precision[np.ix_(outcomes, outcomes)] * estimator.covariances[0][np.ix_(predictors, predictors)]
        df = [self._residual_df(outcome) for outcome, _ in self.positions]

        vcov = np.eye(model.n_free)  # No effect depends on the other parameters, so any variance serves for them.
        positions = list(self.positions.values())
        vcov[np.ix_(positions, positions)] = np.linalg.inv(information) / np.sqrt(np.outer(df, df))
        return vcov

    def _least_squares_error(self, total: Effect) -> tuple[float, int]:
        """Return a total effect's standard error and degrees of freedom in the regression without the mediators."""
        estimator = self.model.estimator
        predictors = self.plan.first_stage
        columns = [estimator.structure.roles.observed.index(name) for name in (*predictors, self.plan.y)]
        # With y last, the root's last pivot is its residual standard deviation, with divisor n.
        root = np.linalg.cholesky(estimator.sample.groups[0].moments.covariance[np.ix_(columns, columns)])
        weights = self.plan.slope_weights(total.x, self.plan.settings[total.setting])
        contrast = [weights.get(name, 0.0) for name in predictors]
        df = estimator.sample.n - 1 - len(predictors)
        error = root[-1, -1] * np.linalg.norm(np.linalg.solve(root[:-1, :-1], contrast)) / math.sqrt(df)
        return float(error), df

    def _draws(self) -> Array:
        """Return the free parameters in each bootstrap replicate, or else in draws from their normal distribution."""
        if self.model.draws is not None:
            return self.model.draws
        errors = np.sqrt(self._vcov.diagonal())
        correlations = self._vcov / errors / errors[:, None]
        generator = np.random.default_rng(self.seed)
        noise = generator.multivariate_normal(np.zeros(len(errors)), correlations, self.n_draws, method="eigh")
        return np.asarray(self.model.estimator.theta + noise * errors)
