"""Generalised least squares: a linear model whose variance is modelled too."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, get_args

import numpy as np
import pandas as pd

from lineal.data.columns import Numeric, as_factor
from lineal.data.frame import Frame
from lineal.data.inputs import Data
from lineal.display import numbers
from lineal.display.blocks import Block
from lineal.display.tabulate import tabulate
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, listing
from lineal.formula import operators
from lineal.formula.contrasts import Contrasts
from lineal.formula.evaluate import Scope
from lineal.formula.labels import named_expression
from lineal.formula.model_frame import per_row
from lineal.models.core.anova_table import Anova
from lineal.models.core.building import PerRow, build_problem
from lineal.models.core.capabilities import LeastSquares, OwnComparison, RescaledRefit
from lineal.models.core.fit import Fit
from lineal.models.core.model import Model
from lineal.models.core.predicting import Rows
from lineal.models.core.problem import Problem
from lineal.models.core.protocol import information_criteria
from lineal.models.core.wording import summary_blocks, written_call
from lineal.models.linear.linear_model import fit_linear
from lineal.models.linear.normal_model import NewVariance, NormalModel
from lineal.models.linear.variance_comparison import VarianceStructure, compare_variances
from lineal.models.linear.variance_fitting import FittedVariance, Method, fit_with_variance, log_sd
from lineal.models.linear.variance_functions import VarianceFunction
from lineal.numerics.arrays import Array
from lineal.numerics.glm.families import normal_log_lik
from lineal.options import chosen
from lineal.prose import either, paper_only, paper_string, say


def gls(
    formula: str,
    data: Data,
    *,
    variance: VarianceFunction | None = None,
    method: Method = "REML",
    subset: PerRow = None,
    contrasts: Contrasts = None,
) -> "VarianceModel":
    """Fit a linear model and its `variance` (`var_power`, `var_exp` or `var_ident`) by "REML" or "ML", as nlme does.

    >>> fit = li.gls("cty ~ hwy", li.dataset("mpg"), variance=li.var_power("hwy"))
    >>> fit.variance_parameters.round(2)
        term  estimate
    0  power      0.87
    """
    method = chosen("method", method, get_args(Method))
    if variance is not None and not isinstance(variance, VarianceFunction):
        raise LinealError("variance= takes li.var_power(...), li.var_exp(...) or li.var_ident(...).")
    options = {"variance": variance.of if variance else None, "subset": subset}
    problem = build_problem(formula, data, options, contrasts=contrasts)
    return VarianceModel._fitted_to(problem, variance, method)


@dataclass(frozen=True, eq=False, repr=False)
class VarianceModel(NormalModel):
    """The result of `gls`."""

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
        function = self._variance.function
        variance = f"li.var_{function.kind}({function.of!r})" if function else "None"
        return written_call("li.gls", self.problem, {"variance": variance, "method": repr(self._variance.method)})

    @property
    def _has_groups(self) -> bool:
        return self._variance.function is not None and self._variance.function.kind == "ident"

    @property
    def _n_in_likelihood(self) -> int:
        return self.df_residual if self._variance.method == "REML" else self.n

    @property
    def _n_parameters(self) -> int:
        """The groups' SDs include σ, which any other variance function leaves to be counted."""
        count = self._working.rank + len(self._variance.theta)
        return count if self._has_groups else count + 1

    @property
    def log_lik(self) -> float:
        log_lik = normal_log_lik(self.deviance, self._n_in_likelihood, 0)
        if self._variance.method == "REML":
            log_lik -= float(np.log(np.abs(self._working.solution.factor.diagonal())).sum())
        return log_lik

    @property
    def sigma(self) -> float:
        """The residual SD where the variance function is 1, which with groups is in the first."""
        log_multiple = -self._variance.centre
        if self._has_groups:
            log_multiple += self._variance.theta[0]
        return math.sqrt(self.deviance / self._n_in_likelihood) * math.exp(min(log_multiple, 700))

    @property
    def variance_parameters(self) -> pd.DataFrame:
        """The power or rate, or each group's SD as a multiple of the first's."""
        function = self._variance.function
        theta = self._variance.theta
        if function is None:
            return tidy_frame({"term": [], "estimate": theta})
        if self._has_groups:
            levels = self.problem.loaded().groups("variance").levels
            return tidy_frame({"term": levels, "estimate": np.exp(theta - theta[0])})
        return tidy_frame({"term": ["power" if function.kind == "power" else "rate"], "estimate": theta})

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
        notes = super().notes
        labels = self.problem.frame.labels
        if function := self._variance.function:
            labelled = replace(function, of=function.of and paper_string(named_expression(function.of, labels)))
            notes.append(say("Weighted by an estimated variance function: {}.", either(str(function), str(labelled))))
        return [*notes, f"Fitted by {self._variance.method}."]

    def _offer(self, kind: object) -> object:
        if kind is VarianceStructure:
            return VarianceStructure(self, self._variance, self._working.weights, self._n_parameters)
        if kind is OwnComparison:
            return OwnComparison(self._compare)
        if kind is RescaledRefit:
            return RescaledRefit(self._refit_with_these_weights)
        return super()._offer(kind)

    def _compare(self, fits: Sequence[Fit]) -> Anova:
        """A plain lm counts as a gls with constant variance."""
        method = self._variance.method
        structures = []
        for fit in fits:
            if isinstance(fit, Model) and _is_plain_least_squares(fit):
                fit = self._fitted_to(fit.problem, None, method)
            structure = fit.capability(VarianceStructure)
            if structure is None or structure.variance.method != method:
                raise LinealError(
                    "Compare gls fits by one method, with each other or with a plain lm. Fit them all alike."
                )
            structures.append(structure)
        return compare_variances(structures)

    def _refit_with_these_weights(self, problem: Problem) -> Model:
        """The variance function belongs to the original units, so its weights are kept."""
        loaded = problem.loaded()
        weights = np.ones(loaded.frame.n_rows)
        if self._working.weights is not None:
            weights[loaded.model.positions] = self._working.weights
        return fit_linear(loaded.with_model(replace(loaded.model, extras={"weights": Numeric(weights)})), "classical")

    def _new_variance(self, weights: PerRow) -> NewVariance:
        if weights is not None:
            raise LinealError("A gls fit's variance function gives the new rows' weights. Leave out weights=.")
        return self._variances_of

    def _variances_of(self, rows: Rows, means: Array) -> Array | float:
        function = self._variance.function
        dispersion = self._working.dispersion
        if function is None or self._working.weights is None:
            return dispersion
        if not isinstance(rows, Frame):
            return dispersion / self._working.weights
        scope = Scope(rows, self.problem.design.memory)
        column = Numeric(means) if function.of is None else per_row(function.of, "variance", scope)
        if self._has_groups:
            levels = self.problem.loaded().groups("variance").levels
            groups = as_factor(column)
            new = set(groups.used_levels()) - set(levels)
            if new:
                raise LinealError(f"There is no variance for the new group {listing(new)}. Drop or recode those rows.")
            logs = log_sd(groups.with_levels(levels), self._variance.theta)
        else:
            logs = log_sd(function.covariate(operators.numbers(column, "variance")), self._variance.theta)
        return np.asarray(dispersion * np.exp(2 * (logs - self._variance.centre)))

    def blocks(self) -> list[Block]:
        shown = {key: numbers.number(value, 6) for key, value in self.statistics.items()}
        lines = [
            f"Residual standard error: {shown['sigma']} on {self.df_residual} degrees of freedom",
            f"Log-likelihood: {shown['log_lik']}, AIC: {shown['aic']}, BIC: {shown['bic']}",
        ]
        tables = []
        if self._variance.function:
            title = either(f"Variance function, {self._variance.function}:", say("parameters of the variance function"))
            tables.append(tabulate(self.variance_parameters, {"term": paper_only("Parameter")}, title=title))
        return summary_blocks(self, f"Generalised least squares by {self._variance.method}", lines, *tables)


def _is_plain_least_squares(fit: Model) -> bool:
    if fit.capability(LeastSquares) is None:
        return False
    return not fit.estimates.is_robust and "weights" not in fit.problem.options
