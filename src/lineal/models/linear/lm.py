"""The linear model."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import pandas as pd

from lineal.data.columns import Matrix
from lineal.data.frame import Frame
from lineal.data.inputs import Data
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph, Table
from lineal.errors import LinealError, require_choice, require_proportion, warn
from lineal.formula import operators
from lineal.formula.contrasts import Contrasts
from lineal.formula.design import numeric_response, response_column
from lineal.formula.evaluate import Scope
from lineal.formula.model_frame import per_row
from lineal.formula.syntax import Node
from lineal.models.core.covariance import checked_kind
from lineal.models.core.problem import Problem, pose
from lineal.models.core.regression import Regression, new_frame
from lineal.models.core.scales import Scale, response_scale
from lineal.numerics.arrays import EPSILON, Array
from lineal.numerics.distributions.tails import f_p_value, t_critical
from lineal.numerics.glm.families import normal_log_lik
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.numerics.linalg.least_squares import Solution, alias_floors, refined, solve
from lineal.numerics.linalg.refinement import Products, added, residual_products
from lineal.numerics.linalg.row_summary import merged, summarise

if TYPE_CHECKING:
    from lineal.models.linear.multivariate import MultivariateModel


def lm(
    formula: str,
    data: Data,
    *,
    weights: Any = None,
    offset: Any = None,
    contrasts: Contrasts = None,
    vcov: str | None = None,
    cluster: Any = None,
) -> "LinearModel | MultivariateModel":
    """Fit a linear model by least squares, as R's lm does.

    `weights`, `offset` and `cluster` are each a column's name, an expression such as "1 / x", or an array.
    `contrasts` is a scheme ("treatment", "sum", "helmert", "poly"), or a dict that gives a factor a scheme or a matrix.
    `vcov` is "HC0" to "HC3" for robust errors. Every later test on the fit honours it and `cluster`.
    A response such as cbind(y1, y2) gives a multivariate fit, for `manova`.

    >>> fit = li.lm("mpg ~ wt + factor(cyl)", li.dataset("mtcars"))
    >>> fit.coef.round(2).to_dict()
    {'(Intercept)': 33.99, 'wt': -3.21, 'factor(cyl)6': -4.26, 'factor(cyl)8': -6.07}
    """
    kind = checked_kind(vcov, cluster is not None)
    problem = pose(formula, data, {"weights": weights, "cluster": cluster}, offset=offset, contrasts=contrasts)
    if isinstance(numeric_response(problem.head.model), Matrix):
        from lineal.models.linear.multivariate import MultivariateModel

        return MultivariateModel.fitted_to(problem, kind)
    return LinearModel.fitted_to(problem, kind)


def with_responses(problem: Problem) -> ImplicitMatrix:
    """[1 X y], where y is the response less the offset."""
    response = numeric_response(problem.model)
    columns = response.columns if isinstance(response, Matrix) else (response.values,)
    return problem.matrix.with_columns([y if problem.offset is None else y - problem.offset for y in columns])


def least_squares(problem: Problem, weights: Array | None = None) -> Solution:
    """`weights` take the place of the problem's own."""
    design = problem.design

    def chosen(part: Problem) -> Array | None:
        return part.weights if weights is None else weights

    def products(combination: Array) -> Products:
        return added(problem.each(lambda part: residual_products(with_responses(part), combination, chosen(part))))

    summary = merged(problem.each(lambda part: summarise(with_responses(part), chosen(part))))
    sizes = np.maximum(np.abs(summary.root).max(axis=0), np.abs(summary.shift))
    if not 1e-150 < sizes.min(where=sizes > 0, initial=1) <= sizes.max() < 1e150:
        raise LinealError("A column's numbers are too large or small to square (beyond 1e±150). Rescale it.")
    floors = alias_floors(summary, design.columns, design.derived)
    return refined(solve(summary, design.columns, np.arange(problem.width, len(summary.root)), floors), products)


@dataclass(frozen=True, eq=False, repr=False)
class LinearModel(Regression):
    """The result of `lm`."""

    @classmethod
    def fitted_to(cls, problem: Problem, vcov_kind: str) -> Self:
        fit = cls(problem, least_squares(problem), vcov_kind)
        if len(fit.solution.responses) > 1:
            raise LinealError("A fit of one response cannot be updated to several. Call lm with the new formula.")
        response = fit.solution.summary.root[:, -1]
        if not fit.covariance.df:
            warn(f"There are only {fit.n} rows, so the fit is exact and has no errors or tests. Use fewer terms.")
        elif fit.deviance <= EPSILON**2 * float(response @ response):
            warn(
                "The fit is essentially perfect, so its errors and tests mean little. Check that the response is not "
                "constant or computed from the predictors."
            )
        return fit

    def refit(self, problem: Problem) -> Self:
        return self.fitted_to(problem, self.vcov_kind)

    @property
    def deviance(self) -> float:
        """The weighted residual sum of squares."""
        return float(self.solution.residual_root[0, 0] ** 2)

    @property
    def dispersion(self) -> float:
        return self.deviance / self.df_residual if self.df_residual else math.nan

    @cached_property
    def working_residuals(self) -> Array:
        combination = -self.solution.shifted_fit()[:, 0]
        combination[-1] = 1
        return with_responses(self.problem).times(combination, self.solution.summary.shift)

    @property
    def response(self) -> Array:
        return self.problem.model.used(operators.numbers(numeric_response(self.problem.model), "The response"))

    @property
    def eta(self) -> Array:
        eta: Array = self.response - self.working_residuals
        return eta

    @property
    def shifted_coef(self) -> Array:
        coef = self.solution.shifted_fit()[:-1, 0]
        coef[0] += self.solution.summary.shift[-1]
        return coef

    @cached_property
    def _scale_and_response(self) -> tuple[Scale, Node]:
        model = self.problem.head.model
        return response_scale(
            response_column(model)[0], lambda n: operators.numbers(Scope(model.frame).value(n), "")[0]
        )

    @property
    def scale(self) -> Scale:
        return self._scale_and_response[0]

    @property
    def plain_response_label(self) -> str:
        return self.problem.model.frame.label(self._scale_and_response[1].label)

    @property
    def parameter_count(self) -> int:
        return self.solution.rank + 1

    @property
    def r_squared(self) -> float:
        """About the mean if there is an intercept, and about zero if there is none."""
        explained = float((self.solution.effects[self.problem.design.terms.intercept :] ** 2).sum())
        return explained / (explained + self.deviance) if explained + self.deviance else math.nan

    @property
    def log_lik(self) -> float:
        return normal_log_lik(self.deviance, self.n, self.problem.log_weights)

    @property
    def figures(self) -> dict[str, Any]:
        intercept, covariance = int(self.problem.design.terms.intercept), self.covariance
        df = self.solution.rank - intercept
        statistic = self.overall_wald() / (df or math.nan)
        return {
            "r_squared": self.r_squared,
            "adj_r_squared": 1 - (1 - self.r_squared) * (self.n - intercept) / (self.df_residual or math.nan),
            "sigma": math.sqrt(self.dispersion),
            "statistic": statistic,
            "p_value": float(f_p_value(statistic, df, covariance.df)),
            "df": df,
            "df_residual": self.df_residual,
            **self.information_criteria(),
            "deviance": self.deviance,
            "n": self.n,
        }

    def notes(self) -> list[str]:
        return super().notes() + self.problem.scoring_note()

    def model_words(self) -> str:
        figures = self.figures
        test = apa.test("F", figures["statistic"], figures["p_value"], figures["df"], self.covariance.df)
        return f"R² = {apa.bounded(self.r_squared)}, adjusted R² = {apa.bounded(figures['adj_r_squared'])}, {test}"

    def predict(
        self, new: Data = None, *, interval: str | None = None, level: float = 0.95, weights: Any = None
    ) -> pd.DataFrame:
        """Predict each row of `new`, or the fitted rows, with a "confidence" or "prediction" interval if asked.

        A weighted fit's prediction interval needs the new rows' weights: the same column as in the fit, or `weights`.

        >>> li.lm("mpg ~ wt", li.dataset("mtcars")).predict({"wt": [3]}, interval="prediction").round(2)
           estimate  std_error  conf_low  conf_high
        0     21.25       0.55     14.93      27.57
        """
        require_choice("interval", interval, (None, "confidence", "prediction"))
        require_proportion("level", level)
        if (
            lazy := self.lazily(
                new, lambda fit, part: fit.predict(part, interval=interval, level=level, weights=weights)
            )
        ) is not None:
            return cast("pd.DataFrame", lazy)
        frame = new_frame(new)
        estimate, error, index = self.predicted(frame)
        columns = {"estimate": estimate, "std_error": error}
        if interval:
            if interval == "prediction":
                error = np.sqrt(error**2 + self.row_variances(frame, estimate, weights))
            reach = t_critical(level, self.covariance.df) * error
            columns |= {"conf_low": estimate - reach, "conf_high": estimate + reach}
        return pd.DataFrame(columns, index, copy=False)

    def row_variances(self, frame: Frame | None, estimate: Array, given: Any) -> Array | float:
        """Of new responses about their means."""
        model, source = self.problem.head.model, self.problem.options.get("weights") if given is None else given
        if source is None:
            return self.dispersion
        if isinstance(source, int | float):
            weights = np.array([float(source)])
        elif frame is None:
            weights = model.used(operators.numbers(per_row(source, "weights", Scope(model.frame)), "weights"))
        else:
            try:
                if given is None and not isinstance(source, str):
                    raise LinealError("The fit's weights were an array.")
                weights = operators.numbers(per_row(source, "weights", Scope(frame, model.memory)), "weights")
            except LinealError as error:
                raise LinealError(
                    f"A prediction interval needs the new rows' weights; pass weights=. {error}"
                ) from None
        with np.errstate(divide="ignore"):
            return self.dispersion / np.where(weights >= 0, weights, np.nan)

    def residual_table(self, residuals: Array, title: str) -> Table:
        quartiles = np.quantile(residuals[self.counted], [0, 0.25, 0.5, 0.75, 1])
        size = np.abs(quartiles).max()
        rounded = np.round(quartiles, 4 - math.floor(math.log10(size))) if size else quartiles
        cells = numbers.aligned_numbers(rounded)
        return Table(["Min", "1Q", "Median", "3Q", "Max"], [[cell] for cell in cells], title=title)

    def blocks(self) -> list[Block]:
        figures = self.figures
        shown = {key: numbers.number(value) for key, value in figures.items()}
        lines = [f"Residual standard error: {shown['sigma']} on {self.df_residual} degrees of freedom"]
        if figures["df"]:
            about = "" if self.problem.design.terms.intercept else " (about zero, as there is no intercept)"
            lines.append(
                f"Multiple R-squared: {shown['r_squared']}, Adjusted R-squared: {shown['adj_r_squared']}{about}"
            )
            lines.append(
                f"{'Wald ' * self.robust}F-statistic: {shown['statistic']} on {figures['df']} and "
                f"{self.covariance.df} DF, p-value: {numbers.p_value(figures['p_value'], 4)}"
            )
        title = "Weighted residuals:" if "weights" in self.problem.options else "Residuals:"
        return [
            Heading(f"Linear model: {self.formula}"),
            *([] if self.problem.streamed else [self.residual_table(self.pearson_residuals, title)]),
            self.coefficient_table(),
            Paragraph("\n".join(lines + self.notes())),
        ]
