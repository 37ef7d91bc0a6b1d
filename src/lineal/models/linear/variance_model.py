"""Generalised least squares on independent rows: a linear model whose variance is modelled too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from lineal.data.columns import Numeric
from lineal.display import numbers
from lineal.display.blocks import Block
from lineal.errors import LinealError
from lineal.models.core.anova_table import Anova
from lineal.models.core.building import PerRow
from lineal.models.core.capabilities import LeastSquares, OwnComparison, RefitByML, RescaledRefit
from lineal.models.core.fit import Fit
from lineal.models.core.model import Model
from lineal.models.core.problem import Problem
from lineal.models.core.protocol import information_criteria
from lineal.models.core.wording import summary_blocks, written_call
from lineal.models.linear.fitted_variance import FittedVariance, Method
from lineal.models.linear.linear_model import fit_linear
from lineal.models.linear.normal_model import NewVariance, NormalModel
from lineal.models.linear.variance_comparison import VarianceStructure, compare_variances
from lineal.models.linear.variance_fitting import fit_with_variance
from lineal.models.linear.variance_functions import VarianceFunction
from lineal.numerics.glm.families import normal_log_lik


@dataclass(frozen=True, eq=False, repr=False)
class VarianceModel(NormalModel):
    """The result of `gls` without `correlation`."""

    _variance: FittedVariance

    @classmethod
    def _fitted_to(cls, problem: Problem, function: VarianceFunction | None, method: Method) -> Self:
        working, variance = fit_with_variance(problem.loaded("gls"), function, method)
        return cls(problem, working, "classical", variance)

    def refit(self, problem: Problem) -> Self:
        return self._fitted_to(problem, self._variance.function, self._variance.method)

    @property
    def title(self) -> str:
        return "generalised least-squares regression"

    @property
    def call(self) -> str:
        return written_call("li.gls", self.problem, self._variance.arguments)

    @property
    def _n_in_likelihood(self) -> int:
        return self._variance.n_in_likelihood(self.n, self._working.rank)

    @property
    def _n_parameters(self) -> int:
        return self._working.rank + self._variance.n_parameters

    @property
    def log_lik(self) -> float:
        log_lik = normal_log_lik(self.deviance, self._n_in_likelihood, 0)
        if self._variance.method == "REML":
            log_lik -= float(np.log(np.abs(self._working.solution.factor.diagonal())).sum())
        return log_lik

    @property
    def sigma(self) -> float:
        """The residual SD where the variance function is 1, which with groups is in the first."""
        return self._variance.sigma(self.deviance / self._n_in_likelihood)

    @property
    def variance_parameters(self) -> pd.DataFrame:
        """The power or rate, or each group's SD as a multiple of the first's."""
        return self._variance.parameters(self.problem)

    @property
    def statistics(self) -> dict[str, Any]:
        test = self.overall_test
        return {
            "sigma": self.sigma,
            "statistic": test.statistic,
            "p_value": test.p_value,
            "df": test.df,
            "df_residual": self.df_residual,
            **information_criteria(self.log_lik, self._n_parameters, self._n_in_likelihood),
            "n": self.n,
        }

    @property
    def notes(self) -> list[str]:
        return [*super().notes, *self._variance.note(self.problem), f"Fitted by {self._variance.method}."]

    def _offer(self, kind: object) -> object:
        if kind is VarianceStructure:
            return VarianceStructure(self, self._variance, self._working.weights, self._n_parameters)
        if kind is OwnComparison:
            return OwnComparison(partial(compare_gls, self._variance.method))
        if kind is RefitByML and self._variance.method == "REML":
            return RefitByML(partial(self._fitted_to, self.problem, self._variance.function, "ML"))
        if kind is RescaledRefit:
            return RescaledRefit(self._refit_with_these_weights)
        return super()._offer(kind)

    def _refit_with_these_weights(self, problem: Problem) -> Model:
        """The variance function belongs to the original units, so its weights are kept."""
        loaded = problem.loaded()
        weights = np.ones(loaded.frame.n_rows)
        if self._working.weights is not None:
            weights[loaded.model.positions] = self._working.weights
        return fit_linear(loaded.with_model(replace(loaded.model, extras={"weights": Numeric(weights)})), "classical")

    def _new_variance(self, weights: PerRow) -> NewVariance:
        return self._variance.new_variance(self.problem, self._working.dispersion, self._working.weights, weights)

    def blocks(self) -> list[Block]:
        lines = [
            f"Residual standard error: {numbers.number(self.sigma, 6)} on {self.df_residual} degrees of freedom",
            likelihood_line(self.statistics),
        ]
        heading = f"Generalised least squares by {self._variance.method}"
        return summary_blocks(self, heading, lines, *self._variance.tables(self.problem))


def likelihood_line(statistics: Mapping[str, Any]) -> str:
    log_lik, aic, bic = (numbers.number(statistics[key], 6) for key in ("log_lik", "aic", "bic"))
    return f"Log-likelihood: {log_lik}, AIC: {aic}, BIC: {bic}"


def compare_gls(method: Method, fits: Sequence[Fit]) -> Anova:
    """A plain lm counts as a gls with independent errors of constant variance."""
    structures = []
    for fit in fits:
        if isinstance(fit, Model) and _is_plain_least_squares(fit):
            fit = VarianceModel._fitted_to(fit.problem, None, method)
        structure = fit.capability(VarianceStructure)
        if structure is None or structure.variance.method != method:
            raise LinealError("Compare gls fits by one method, with each other or with a plain lm. Fit them all alike.")
        structures.append(structure)
    return compare_variances(structures)


def _is_plain_least_squares(fit: Model) -> bool:
    if fit.capability(LeastSquares) is None:
        return False
    return not fit.estimates.is_robust and "weights" not in fit.problem.options
