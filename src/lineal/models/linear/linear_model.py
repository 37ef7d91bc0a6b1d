"""The result of `lm`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np

from lineal.data.columns import Numeric
from lineal.data.frame import Frame
from lineal.display import numbers
from lineal.display.blocks import Block, Table
from lineal.display.columns import Words
from lineal.errors import LinealError, warn
from lineal.formula import operators
from lineal.formula.evaluate import Memory, Scope
from lineal.formula.model_frame import per_row
from lineal.models.core.building import PerRow
from lineal.models.core.capabilities import HeldOutPredictions, LeastSquares, ResponseSpread, SumsOfSquares
from lineal.models.core.estimates import Estimates
from lineal.models.core.predicting import Rows
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.core.protocol import information_criteria
from lineal.models.core.simulation import Simulation, refitted
from lineal.models.core.term_search import Scorer, TermSearch
from lineal.models.core.vcov_options import Vcov
from lineal.models.core.wording import summary_blocks, written_call
from lineal.models.linear.normal_model import NewVariance, NormalModel
from lineal.models.linear.search import LinearScorer
from lineal.models.linear.solving import LinearWorkingModel, held_out_predictions, least_squares
from lineal.numerics.arrays import EPSILON, Array
from lineal.numerics.glm.families import normal_log_lik

AnyLinearModel = TypeVar("AnyLinearModel", bound="LinearModel")


@dataclass(frozen=True, eq=False, repr=False)
class LinearModel(NormalModel):
    """The result of `lm`."""

    @property
    def title(self) -> str:
        """The kind of model, as a sentence would name it."""
        return "linear regression"

    def refit(self, problem: Problem) -> Self:
        """Fit a linear model, with the same options, to another problem."""
        return checked(type(self)(problem, LinearWorkingModel.fitted_to(problem), self._vcov))

    @property
    def call(self) -> str:
        """The code that gives this fit."""
        return written_call("li.lm", self.problem, self._vcov_argument)

    @property
    def sigma(self) -> float:
        """The residual standard error."""
        return math.sqrt(self._working.dispersion)

    @property
    def r_squared(self) -> float:
        """The share of variance explained: about the mean if there is an intercept, and about zero if not."""
        explained = self._explained_sum_of_squares
        return explained / (explained + self.deviance or math.nan)

    @property
    def log_lik(self) -> float:
        """The maximised log-likelihood."""
        return normal_log_lik(self.deviance, self.n, self.problem.log_weights)

    @property
    def statistics(self) -> dict[str, Any]:
        """The whole-model figures, which are the columns of `glance`."""
        df_total = self.n - int(self.problem.design.terms.intercept)
        test = self.overall_test
        return {
            "r_squared": self.r_squared,
            "adj_r_squared": 1 - (1 - self.r_squared) * df_total / (self.df_residual or math.nan),
            "sigma": self.sigma,
            "statistic": test.statistic,
            "p_value": test.p_value,
            "df": test.df,
            "df_residual": self.df_residual,
            **information_criteria(self.log_lik, self._working.rank + 1, self.n),
            "deviance": self.deviance,
            "n": self.n,
        }

    @property
    def notes(self) -> list[str]:
        """What a reader of any table from this fit must know."""
        return [*_doubts(self._working), *super().notes]

    def _offer(self, kind: object) -> object:
        working = self._working
        if kind in (LeastSquares, SumsOfSquares):
            return LeastSquares(working.solution, self.n, self.deviance, working.dispersion, self.r_squared)
        if kind is ResponseSpread and "weights" not in self.problem.options:
            return ResponseSpread(self.sigma)
        if kind is HeldOutPredictions:
            return HeldOutPredictions(partial(held_out_predictions, self._residuals))
        if kind is TermSearch:
            return TermSearch(self._scorer, self.log_lik, n_other_parameters=1)
        if kind is Simulation and not self.estimates.is_robust:
            return Simulation(self._studies)
        return super()._offer(kind)

    def _studies(
        self, problem: LoadedProblem, eta: Array, generator: np.random.Generator, count: int
    ) -> Iterator[Estimates | None]:
        sds = self.sigma if problem.weights is None else self.sigma / np.sqrt(problem.weights)
        for _ in range(count):
            yield refitted(self, problem, Numeric(generator.normal(eta, sds)))

    def _scorer(self, largest: Problem) -> Scorer:
        solution = self._working.solution if largest is self.problem else least_squares(largest)
        return LinearScorer(largest, solution.summary, has_intercept=self.problem.design.terms.intercept)

    def _new_variance(self, weights: PerRow) -> NewVariance:
        return WeightedVariance.of(self.problem, self._working.dispersion, weights)

    def blocks(self) -> list[Block]:
        """Return the summary as headings, paragraphs and tables."""
        heading, *others = summary_blocks(self, "Linear model", self._lines_of_fit())
        return [heading, *others] if self.problem.is_streamed else [heading, self._residual_table(), *others]

    def _residual_table(self) -> Table:
        rows = self._residuals
        quartiles = np.quantile(rows.pearson[rows.counted], [0, 0.25, 0.5, 0.75, 1])
        size = np.abs(quartiles).max()
        if size:
            quartiles = np.round(quartiles, 4 - math.floor(math.log10(size)))
        title = "Weighted residuals:" if "weights" in self.problem.options else "Residuals:"
        cells = zip(["Min", "1Q", "Median", "3Q", "Max"], numbers.aligned_numbers(quartiles), strict=True)
        return Table([Words(name, [cell], "point") for name, cell in cells], title, only="console")

    def _lines_of_fit(self) -> list[str]:
        shown = {key: numbers.number(value) for key, value in self.statistics.items()}
        lines = [f"Residual standard error: {shown['sigma']} on {self.df_residual} degrees of freedom"]
        test = self.overall_test
        if test.df:
            about = "" if self.problem.design.terms.intercept else " (about zero, as there is no intercept)"
            name = "Wald F-statistic" if self.estimates.is_robust else "F-statistic"
            lines += [
                f"Multiple R-squared: {shown['r_squared']}, Adjusted R-squared: {shown['adj_r_squared']}{about}",
                f"{name}: {shown['statistic']} on {test.df} and {numbers.number(test.df_residual)} DF, "
                f"p-value: {numbers.p_value(test.p_value, 4)}",
            ]
        return lines


def fit_linear(problem: Problem, vcov: Vcov) -> LinearModel:
    return checked(LinearModel(problem, LinearWorkingModel.fitted_to(problem), vcov))


def checked(fit: AnyLinearModel) -> AnyLinearModel:
    """Warn of a new fit's doubts. If its robust errors are going to fail, they do so here."""
    if fit._vcov != "classical":
        _ = fit.estimates
    for doubt in _doubts(fit._working):
        warn(doubt)
    return fit


def _doubts(fit: LinearWorkingModel) -> list[str]:
    if not fit.df_residual:
        return [f"There are only {fit.n} rows, so the fit is exact and has no errors or tests. Use fewer terms."]
    response = fit.solution.summary.root[:, -1]
    if fit.deviance <= EPSILON**2 * float(response @ response):
        return [
            "The fit is essentially perfect, so its errors and tests mean little. Check that the response is not "
            "constant or computed from the predictors."
        ]
    return []


@dataclass(frozen=True)
class WeightedVariance:
    """The variance of a new response, which is the dispersion over its weight.

    Attributes:
        dispersion: The variance at a weight of 1.
        weights: Where the weights come from. It is None if the fit had none, or had them as an array.
        is_weighted: Whether the fit had weights.
        memory: What the formula's transforms learnt, for weights that are an expression.
    """

    dispersion: float
    weights: PerRow
    is_weighted: bool
    memory: Memory

    @classmethod
    def of(cls, problem: Problem, dispersion: float, weights: PerRow) -> "WeightedVariance":
        """Take the new rows' weights from the fit's own column, unless others are given."""
        own = problem.options.get("weights")
        if weights is None and isinstance(own, str):
            weights = own
        return cls(dispersion, weights, own is not None, problem.design.memory)

    def __call__(self, rows: Rows, _: Array) -> Array | float:
        if self.weights is None and not self.is_weighted:
            return self.dispersion
        weights = self._weights_of(rows)
        with np.errstate(divide="ignore"):
            return self.dispersion / np.where(weights >= 0, weights, np.nan)

    def _weights_of(self, rows: Rows) -> Array:
        if isinstance(self.weights, int | float):
            return np.array([float(self.weights)])
        if not isinstance(rows, Frame):
            are_own = self.weights is None or self.weights is rows.options.get("weights")
            source = rows.model.extras["weights"] if are_own else self.weights
            return rows.model.used(operators.numbers(per_row(source, "weights", Scope(rows.frame)), "weights"))
        advice = "A prediction interval needs the new rows' weights; pass weights=."
        if self.weights is None:
            raise LinealError(f"{advice} The fit's weights were an array.")
        try:
            return operators.numbers(per_row(self.weights, "weights", Scope(rows, self.memory)), "weights")
        except LinealError as error:
            raise LinealError(f"{advice} {error}") from None
