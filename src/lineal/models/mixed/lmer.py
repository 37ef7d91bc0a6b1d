"""Linear mixed models."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
import pandas as pd

from lineal.data.columns import Numeric
from lineal.data.inputs import Data
from lineal.display import numbers
from lineal.display.blocks import Block
from lineal.errors import LinealError, require_choice, warn
from lineal.formula.contrasts import Contrasts
from lineal.formula.design import response_column
from lineal.models.core.building import PerRow, build_problem
from lineal.models.core.capabilities import ResponseSpread
from lineal.models.core.estimates import Estimates
from lineal.models.core.fit import Fit
from lineal.models.core.information import Information
from lineal.models.core.joint_test import JointTest
from lineal.models.core.linear_predictor import Centred, LinearPredictor, response_predictor
from lineal.models.core.predicting import interval_level
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.core.protocol import information_criteria
from lineal.models.core.simulation import refitted
from lineal.models.core.small_sample import (
    DF_NAMES,
    ContrastDf,
    DfMethod,
    KenwardRogerEstimates,
    SatterthwaiteEstimates,
    checked_df_method,
)
from lineal.models.core.wording import summary_blocks, written_call
from lineal.models.linear.linear_model import LinearModel, WeightedVariance
from lineal.models.linear.normal_model import Interval
from lineal.models.mixed.fitted_effects import FittedEffects
from lineal.models.mixed.lmer_batches import batch_estimates
from lineal.models.mixed.lmer_df import SatterthwaiteDf
from lineal.models.mixed.lmer_summary import GroupSummary
from lineal.models.mixed.mixed_model import MixedModel
from lineal.models.mixed.working_model import ConditionalRows
from lineal.models.pooled.pooling import pooling
from lineal.numerics.arrays import Array
from lineal.numerics.mixed.deviance import Deviance, DevianceAtSigma, log_sigma_unit
from lineal.numerics.mixed.many_responses import suits_a_batch
from lineal.numerics.mixed.optimiser import LEAST_PRECISION, Optimum
from lineal.numerics.mixed.profile import Likelihood, Profiler
from lineal.numerics.mixed.search import least_deviance
from lineal.numerics.mixed.small_sample import kenward_roger
from lineal.numerics.runtime.parallel import one_blas_thread, spans
from lineal.options import chosen
from lineal.prose import say

Method: TypeAlias = Literal["REML", "ML"]
_BATCH_CELLS = 50_000


@pooling
def lmer(
    formula: str,
    data: Data,
    *,
    method: Method = "REML",
    df: DfMethod = "satterthwaite",
    weights: PerRow = None,
    offset: PerRow = None,
    subset: PerRow = None,
    contrasts: Contrasts = None,
) -> "LinearMixedModel":
    """Fit a linear mixed model by "REML" or "ML", with "satterthwaite" or "kenward-roger" degrees of freedom.

    Random terms are written as in lme4: (1 | g), (x | g), (0 + x | g), (1 | a/b) for b within a, and (1 | a:b). With
    (x || g) every column is independent, those of a factor too. A row's residual variance is σ² over its weight.

    >>> fit = li.lmer("Reaction ~ Days + (Days | Subject)", li.dataset("sleepstudy"))
    >>> fit.variances.round(2)
          group         term  variance     sd
    0   Subject  (Intercept)    612.09  24.74
    1   Subject         Days     35.07   5.92
    2  Residual                 654.94  25.59
    """
    method = chosen("method", method, get_args(Method))
    df = checked_df_method(df, method)
    options = {"weights": weights, "subset": subset}
    problem = build_problem(formula, data, options, offset=offset, contrasts=contrasts, mixed=True)
    return LinearMixedModel._fitted_to(problem, method, df)


@dataclass(frozen=True, eq=False, repr=False)
class LinearMixedModel(MixedModel):
    """The result of `lmer`.

    Attributes:
        method: "REML" or "ML".
        df_method: "satterthwaite" or "kenward-roger".
        estimates: The fixed effects, their covariance and their degrees of freedom.
    """

    method: Method
    df_method: DfMethod
    _summary: GroupSummary
    _optimum: Optimum[Deviance]
    _estimates: Estimates

    @classmethod
    def _fitted_to(
        cls, problem: Problem, method: Method, df_method: DfMethod, summary: GroupSummary | None = None
    ) -> Self:
        summary = summary or GroupSummary.of(problem)
        structure = summary.part.structure
        with one_blas_thread:
            optimum = least_deviance(summary.criterion(is_restricted=method == "REML"))
            point = optimum.point
            if point.precision > LEAST_PRECISION:
                raise LinealError(
                    "The random effects fit the response exactly, or almost, so no residual variance is left. Use "
                    "fewer random effects, or, if the response is constant within groups, li.lm on a row for each."
                )
            sigma = summary.residual_length * point.length / math.sqrt(point.criterion.df)
            estimates, inflation = _estimates_at(problem, summary, optimum, sigma, df_method)
            effects = structure.scaled(optimum.roots, point.spherical)
        modes = effects[:, -1] * (summary.residual_length * point.length)
        coupling = effects[:, :-1] @ (sigma * inflation)
        if estimates.failure:
            warn(estimates.failure)
        fitted = FittedEffects(summary.part, point.factor, modes, sigma, coupling)
        return cls(problem, fitted, method, df_method, summary, optimum, estimates)

    def refit(self, problem: Problem) -> Self:
        return self._fitted_to(problem, self.method, self.df_method)

    @property
    def title(self) -> str:
        return "linear mixed model"

    @property
    def call(self) -> str:
        arguments = {}
        if self.method != "REML":
            arguments["method"] = repr(self.method)
        if self.df_method != "satterthwaite":
            arguments["df"] = repr(self.df_method)
        return written_call("li.lmer", self.problem, arguments)

    @property
    def estimates(self) -> Estimates:
        return self._estimates

    @cached_property
    def predictors(self) -> tuple[LinearPredictor, ...]:
        """The fixed part, which is the mean of an average group."""
        solution = self._summary.solution
        shift = solution.summary.shift
        coef = solution.shifted_fit()[:, 0] + self._summary.basis[:, :-1] @ _correction(self._summary, self._optimum)
        coef[0] += shift[-1]
        return (response_predictor(self.problem, Centred(coef[:-1], shift[:-1])),)

    @cached_property
    def overall_test(self) -> JointTest:
        """The test that no fixed term has any effect. Satterthwaite's df are combined in a way that has no units."""
        if self.df_method == "kenward-roger":
            return super().overall_test
        tested = np.eye(len(self.estimates.coef))[~self.estimates.aliased]
        return Estimates.joint(self.estimates, tested[int(self.problem.design.terms.intercept) :])

    @property
    def sigma(self) -> float:
        """The residual SD of a row whose weight is 1."""
        return self._effects.sigma

    @property
    def log_lik(self) -> float:
        """The log-likelihood, which is the restricted one under REML."""
        point = self._optimum.point
        return self._summary.log_lik(point.criterion, point.value)

    @property
    def n_parameters(self) -> int:
        """The number of coefficients, variances and correlations."""
        return self.estimates.rank + self._summary.part.structure.n_parameters + 1

    @property
    def statistics(self) -> dict[str, Any]:
        criteria = information_criteria(self.log_lik, self.n_parameters, self.n)
        return {"sigma": self.sigma, **self._variance_shares(), **criteria, **super().statistics}

    @property
    def notes(self) -> list[str]:
        method = say(f"Fitted by {self.method}, with {DF_NAMES[self.df_method]} degrees of freedom.")
        failure = [self.estimates.failure] if self.estimates.failure else []
        return [*super().notes, *self.problem.scoring_note(), method, *failure]

    def predict(
        self,
        new: Data = None,
        *,
        random: bool = True,
        interval: Interval | None = None,
        level: float = 0.95,
        weights: PerRow = None,
    ) -> pd.DataFrame:
        """Predict each row of `new`, or the fitted rows, in its own groups, or with `random=False` in an average one.

        A "confidence" interval is for the mean, and a "prediction" interval for a new response, which under
        `random=False` comes from a new group. A weighted fit's prediction interval needs the new rows' `weights`.

        >>> fit = li.lmer("Reaction ~ Days + (Days | Subject)", li.dataset("sleepstudy"))
        >>> fit.predict({"Days": [5]}, random=False, interval="confidence").round(1)
           estimate  std_error  conf_low  conf_high
        0     303.7        9.6     283.5      324.0
        """
        require_choice("interval", interval, (None, *get_args(Interval)))
        new_variance = None
        if interval == "prediction":
            new_variance = WeightedVariance.of(self.problem, self.sigma**2, weights)
        elif weights is not None:
            raise LinealError(
                "weights= changes only a prediction interval. Add interval='prediction', or leave it out."
            )
        return self._predicted(new, random, interval_level(interval, level), new_variance)

    def blocks(self) -> list[Block]:
        shown = {key: numbers.number(value, 6) for key, value in self.statistics.items()}
        name = "REML log-likelihood" if self.method == "REML" else "Log-likelihood"
        lines = [f"{name}: {shown['log_lik']}, AIC: {shown['aic']}, BIC: {shown['bic']}", self._shares_line()]
        return summary_blocks(self, f"Linear mixed model by {self.method}", lines, *self._random_blocks())

    def _offer(self, kind: object) -> object:
        if kind is ResponseSpread and "weights" not in self.problem.options:
            return ResponseSpread(math.sqrt(self._variance_parts.random + self.sigma**2))
        return super()._offer(kind)

    @property
    def _residual_sd(self) -> float:
        return self.sigma

    @property
    def _residual_variance(self) -> float:
        return self.sigma**2 * self._variance_parts.mean_inverse_weight

    @cached_property
    def _by_ml(self) -> Self:
        if self.method == "ML":
            return self
        return self._fitted_to(self.problem, "ML", "satterthwaite", self._summary)

    @property
    def _likelihood_name(self) -> str:
        return self.method

    def _is_comparable(self, other: Fit) -> bool:
        return isinstance(other, LinearMixedModel) or (isinstance(other, LinearModel) and not other.estimates.is_robust)

    def _log_lik_without_effects(self) -> float:
        criterion = self._optimum.point.criterion
        return self._summary.log_lik(criterion, criterion([0 * root for root in self._optimum.roots]).value)

    @property
    def _conditional_rows(self) -> ConditionalRows:
        fitted, residuals = self._fitted_and_residuals()
        return ConditionalRows(fitted + residuals, fitted, self.problem.loaded().weights, self.sigma**2)

    def _draw(self, eta: Array, generator: np.random.Generator) -> Array:
        """A row of no weight tells nothing of its response's spread, and is left at its mean."""
        errors = self.sigma * generator.standard_normal(len(eta))
        weights = self.problem.loaded().weights
        if weights is not None:
            errors /= np.sqrt(np.where(weights > 0, weights, np.inf))
        return np.asarray(eta + errors)

    def _refit_to(self, response: Array) -> Self:
        problem = self.problem.loaded()
        values = np.zeros(problem.frame.n_rows)
        values[problem.model.positions] = response
        variables = {**problem.model.variables, response_column(problem.model)[0]: Numeric(values)}
        problem = problem.with_model(replace(problem.model, variables=variables))
        summary = GroupSummary.of_response(problem, self._summary.part, self._summary.products)
        return self._fitted_to(problem, self.method, "satterthwaite", summary)

    def _studies(
        self, problem: LoadedProblem, eta: Array, generator: np.random.Generator, count: int
    ) -> Iterator[Estimates | None]:
        try:
            summary = GroupSummary.of(problem)
        except LinealError:  # So few groups may not tell the variances apart.
            yield from [None] * count
            return
        criterion = summary.criterion(is_restricted=self.method == "REML")
        is_full_rank = summary.solution.rank == len(self.estimates.coef)
        is_batched = self.df_method == "satterthwaite" and is_full_rank and suits_a_batch(criterion)
        effects = self._effects.distribution_in(summary.part)
        sds = self.sigma if problem.weights is None else self.sigma / np.sqrt(problem.weights)
        for span in spans(count, max(_BATCH_CELLS // problem.n_rows, 1)):
            responses = generator.normal(eta + effects.drawn(generator, span.stop - span.start), sds)
            found: Iterable[Estimates | None] = [None] * len(responses)
            if is_batched:
                found = batch_estimates(problem, summary, criterion, responses, effects.roots[0] / self.sigma)
            for estimates, response in zip(found, responses, strict=True):
                yield estimates or refitted(self, problem, Numeric(response))

    def _profile_likelihood(self) -> Likelihood:
        fit = self._by_ml
        criterion = fit._optimum.point.criterion
        objective = partial(DevianceAtSigma, criterion, fit.sigma / fit._summary.residual_length)
        return Likelihood(objective, fit._optimum.roots, np.zeros(1), fit.sigma, criterion.resolutions)

    def _residual_limits(self, profiler: Profiler) -> tuple[float, float]:
        fit = self._by_ml
        unit = log_sigma_unit(fit._optimum.point.criterion)
        low, high = fit.sigma * np.exp(unit * np.array(profiler.extra(0)))
        return float(low), float(high)


def _correction(summary: GroupSummary, optimum: Optimum[Deviance]) -> Array:
    """Return what generalised least squares adds to the least-squares coefficients of the orthonormal basis."""
    point = optimum.point
    return np.asarray(summary.residual_length * point.whitener[:-1, :-1] @ point.lower[-1, :-1])


def _estimates_at(
    problem: Problem, summary: GroupSummary, optimum: Optimum[Deviance], sigma: float, df_method: DfMethod
) -> tuple[Estimates, Array]:
    """Return the estimates, and the matrix by which Kenward and Roger's method inflates their covariance's root."""
    point = optimum.point
    ordinary = Information.of_solution(summary.solution)
    upper = point.lower[:-1, :-1].T
    floors = ordinary.floors * upper.diagonal().min(initial=1)
    inverse = ordinary.inverse @ point.whitener[:-1, :-1]
    information = Information(upper @ ordinary.root, inverse, ordinary.kept, floors)
    coef = summary.solution.coef[:, 0] + ordinary.inverse @ _correction(summary, optimum)
    failure = ""
    if not optimum.converged:
        failure = (
            f"The fit has not converged: its gradient shows that the deviance could fall by {optimum.shortfall:.2g}. "
            "Simplify the random terms."
        )

    names = problem.design.names
    if df_method == "satterthwaite":
        degrees = SatterthwaiteDf(optimum, information)
        estimates = SatterthwaiteEstimates(names, coef, sigma * inverse, degrees, information, failure=failure)
        return estimates, np.eye(len(upper))
    errors, adjusted = kenward_roger(optimum)
    inflation = np.linalg.cholesky(adjusted)
    root = sigma * inverse @ inflation
    adjusted_degrees = ContrastDf(errors, inverse)
    return KenwardRogerEstimates(names, coef, root, adjusted_degrees, information, failure=failure), inflation
