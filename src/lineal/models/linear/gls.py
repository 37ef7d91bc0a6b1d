"""Generalised least squares: a linear model whose variance is modelled too."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from lineal.data.columns import Factor, Numeric, as_factor
from lineal.data.frame import Frame
from lineal.data.inputs import Data
from lineal.data.streams.source import needs_memory
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph, tabulate
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, listing, require_choice
from lineal.formula import operators
from lineal.formula.contrasts import Contrasts
from lineal.formula.evaluate import Scope
from lineal.formula.model_frame import per_row
from lineal.models.core.problem import Problem, pose
from lineal.models.linear.lm import LinearModel, least_squares
from lineal.models.linear.variance_functions import VarianceFunction, scoring_step
from lineal.numerics.arrays import Array
from lineal.numerics.glm.families import normal_log_lik

_MOST_STEPS = 500


def gls(
    formula: str,
    data: Data,
    *,
    variance: VarianceFunction | None = None,
    method: str = "REML",
    contrasts: Contrasts = None,
) -> "VarianceModel":
    """Fit a linear model and its `variance` (`var_power`, `var_exp` or `var_ident`) by "REML" or "ML", as nlme does.

    >>> fit = li.gls("cty ~ hwy", li.dataset("mpg"), variance=li.var_power("hwy"))
    >>> fit.variance_parameters.round(2)
        term  estimate
    0  power      0.87
    """
    require_choice("method", method.upper(), ("REML", "ML"))
    if variance is not None and not isinstance(variance, VarianceFunction):
        raise LinealError("variance= takes li.var_power(...), li.var_exp(...) or li.var_ident(...).")
    problem = pose(formula, data, {"variance": variance.of if variance else None}, contrasts=contrasts)
    if problem.streamed:
        raise needs_memory("gls")
    return VarianceModel.estimated(problem, variance, method.upper())


@dataclass(frozen=True, eq=False, repr=False)
class VarianceModel(LinearModel):
    """The result of `gls`. Weights are exp(−2 (θ × covariate − `centre`)), with a geometric mean of 1."""

    variance: VarianceFunction | None
    method: str
    theta: Array
    centre: float
    weights: Array | None
    function = "gls"

    @classmethod
    def estimated(cls, problem: Problem, variance: VarianceFunction | None, method: str) -> Self:
        """Alternate weighted least squares with a scoring step for θ; the two are orthogonal."""
        theta, centre, covariate = np.zeros(0), 0.0, None
        weights: Array | None = None
        move = last = theta
        for _ in range(_MOST_STEPS):
            fit = cls(problem, least_squares(problem, weights), "classical", variance, method, theta, centre, weights)
            if len(fit.solution.responses) > 1 or fit.df_residual < 2 or not fit.deviance:
                raise LinealError("gls needs one response with some residual variation. Use fewer terms, or lm.")
            if variance is None:
                return fit
            if covariate is None or variance.of is None:
                covariate = _covariate(fit, variance)
            expected = 1 - fit.hat if method == "REML" else np.ones(fit.n)
            step = scoring_step(covariate, fit.pearson_residuals**2 * (expected.sum() / fit.deviance), expected)
            # With one parameter and a fixed covariate, the last two steps give a secant to where the step is zero.
            secant = (
                len(theta) == 1
                and variance.of is not None
                and 0.2 * move[0] ** 2 < (last - step)[0] * move[0] < 5 * move[0] ** 2
            )
            move, last = step * move / (last - step) if secant else step, step
            theta = theta + move if len(theta) else move
            log_sd = _log_sd(covariate, theta)
            centre, before = float(log_sd.mean()), weights
            if not np.ptp(log_sd) < 100:
                break
            weights = np.exp(-2 * (log_sd - centre))
            if before is not None and np.abs(weights / before - 1).max() < 1e-9:
                return fit
        raise LinealError(f"The variance function ({variance}) did not converge. Try another, or lm with vcov='HC3'.")

    def refit(self, problem: Problem) -> Self:
        return self.estimated(problem, self.variance, self.method)

    def own_arguments(self) -> dict[str, str]:
        variance = f"li.var_{self.variance.kind}({self.variance.of!r})" if self.variance else "None"
        return {"variance": variance, "method": repr(self.method)}

    @property
    def working_weights(self) -> Array | None:
        return self.weights

    @property
    def likelihood_rows(self) -> int:
        return self.df_residual if self.method == "REML" else self.n

    @property
    def log_lik(self) -> float:
        restriction = np.log(np.abs(self.solution.factor.diagonal())).sum() if self.method == "REML" else 0
        return normal_log_lik(self.deviance, self.likelihood_rows, 0) - float(restriction)

    @property
    def parameter_count(self) -> int:
        return self.solution.rank + 1 + len(self.variance_parameters) - self._grouped

    @property
    def _grouped(self) -> bool:
        return self.variance is not None and self.variance.kind == "ident"

    @property
    def variance_parameters(self) -> pd.DataFrame:
        """The power or rate, or each group's SD as a multiple of the first's."""
        if self._grouped:
            return tidy_frame(
                {"term": list(self.problem.groups("variance").levels), "estimate": np.exp(self.theta - self.theta[0])}
            )
        names = [] if self.variance is None else ["power" if self.variance.kind == "power" else "rate"]
        return tidy_frame({"term": names, "estimate": self.theta})

    @property
    def figures(self) -> dict[str, Any]:
        """`sigma` is the SD where the variance function is 1."""
        at_one = (self.theta[0] if self._grouped else 0) - self.centre
        sigma = math.sqrt(self.deviance / self.likelihood_rows) * float(np.exp(min(at_one, 700)))
        shared = {key: value for key, value in super().figures.items() if "squared" not in key and key != "deviance"}
        return shared | {"sigma": sigma, **self.information_criteria(self.likelihood_rows)}

    def row_variances(self, frame: Frame | None, estimate: Array, given: Any) -> Array | float:
        if given is not None:
            raise LinealError("A gls fit's variance function gives the new rows' weights. Leave out weights=.")
        if self.variance is None or self.weights is None:
            return self.dispersion
        if frame is None:
            return self.dispersion / self.weights
        of = self.variance.of
        column = Numeric(estimate) if of is None else per_row(of, "variance", Scope(frame, self.problem.model.memory))
        if self._grouped:
            levels, factor = self.problem.groups("variance").levels, as_factor(column)
            if new := set(factor.used_levels()) - set(levels):
                raise LinealError(f"There is no variance for the new group {listing(new)}. Drop or recode those rows.")
            log_sd = factor.with_levels(levels).lookup(self.theta)
        else:
            log_sd = _log_sd(self.variance.covariate(operators.numbers(column, "variance")), self.theta)
        variances: Array = self.dispersion * np.exp(2 * (log_sd - self.centre))
        return variances

    def model_words(self) -> str:
        figures = self.figures
        return apa.test("F", figures["statistic"], figures["p_value"], figures["df"], self.df_residual)

    def notes(self) -> list[str]:
        return super().notes() + (
            [f"Weighted by an estimated variance function: {self.variance}."] if self.variance else []
        )

    def blocks(self) -> list[Block]:
        shown = {key: numbers.number(value, 6) for key, value in self.figures.items()}
        lines = [
            f"Residual standard error: {shown['sigma']} on {self.df_residual} degrees of freedom",
            f"Log-likelihood: {shown['log_lik']}, AIC: {shown['aic']}, BIC: {shown['bic']}",
        ]
        return [
            Heading(f"Generalised least squares by {self.method}: {self.formula}"),
            self.coefficient_table(),
            *(
                [tabulate(self.variance_parameters, title=f"Variance function, {self.variance}:")]
                if self.variance
                else []
            ),
            Paragraph("\n".join(lines + super().notes())),
        ]


def _covariate(fit: VarianceModel, variance: VarianceFunction) -> Array | Factor:
    model = fit.problem.model
    if variance.kind == "ident":
        return fit.problem.groups("variance")
    values = (
        fit.means
        if variance.of is None
        else model.used(operators.numbers(model.extras["variance"], f"'{variance.of}'"))
    )
    covariate = variance.covariate(values)
    if np.ptp(covariate) <= 1e-12 * np.abs(covariate).max():
        raise LinealError(
            f"'{variance.of or 'fitted'}' is constant, so the variance cannot depend on it. Name another."
        )
    return covariate


def _log_sd(covariate: Array | Factor, theta: Array) -> Array:
    return theta.take(covariate.codes) if isinstance(covariate, Factor) else np.asarray(theta[0] * covariate)
