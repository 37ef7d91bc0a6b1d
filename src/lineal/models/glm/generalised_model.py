"""The result of `glm`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
import pandas as pd

from lineal.data.inputs import Data
from lineal.display import numbers
from lineal.display.blocks import Block
from lineal.errors import require_choice, warn, warnings_noted
from lineal.models.core.capabilities import BinaryOutcome, HeldOutPredictions, LikelihoodRatios
from lineal.models.core.estimates import Estimates
from lineal.models.core.independent_rows import IndependentRowsModel
from lineal.models.core.joint_test import JointTest
from lineal.models.core.linear_predictor import Centred, LinearPredictor
from lineal.models.core.predicting import LinearPrediction, interval_level, table_of_rows
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.core.protocol import information_criteria
from lineal.models.core.scales import link_scale
from lineal.models.core.simulation import Simulation, refitted
from lineal.models.core.term_search import Scorer, TermSearch
from lineal.models.core.vcov_options import Vcov
from lineal.models.core.wording import null_model_line, summary_blocks, written_call
from lineal.models.glm.fitting import LikelihoodRule, Maximum, fit_design, likelihood_of, optimum_of
from lineal.models.glm.link_scales import as_ratios, linked_predictor, outcome_of, response_note
from lineal.models.glm.null_model import null_fit, pseudo_r_squared
from lineal.models.glm.profile import profile_limits, profile_rise
from lineal.models.glm.residuals import GeneralisedWorkingModel, held_out_predictions
from lineal.models.glm.search import GeneralisedScorer
from lineal.models.glm.settings import Settings
from lineal.models.glm.simulation import response_sampler
from lineal.models.marginal.predicted_grid import ScaleName
from lineal.numerics.arrays import Array
from lineal.numerics.glm.counts import Counts
from lineal.numerics.glm.families import Family, NegativeBinomial, Poisson
from lineal.numerics.glm.likelihood import GoodnessOfFit

CoefficientInterval: TypeAlias = Literal["wald", "profile"]


@dataclass(frozen=True, eq=False, repr=False)
class GeneralisedModel(IndependentRowsModel):
    """The result of `glm`."""

    _settings: Settings
    _maximum: Maximum
    _outcome: BinaryOutcome | None

    @classmethod
    def fitted_to(cls, problem: Problem, vcov: Vcov, settings: Settings) -> Self:
        with warnings_noted() as about_response:
            likelihood, response = likelihood_of(problem, settings.starting_family, settings.link)
            maximum = fit_design(likelihood, problem, settings)
        for doubt in maximum.doubts:
            warn(doubt)
        maximum = replace(maximum, doubts=(*about_response, *maximum.doubts))
        family = maximum.likelihood.family
        n = likelihood.totals.n
        pearson = float(np.sum(maximum.optimum.summary.root[:, -1] ** 2))
        working = GeneralisedWorkingModel(
            solution=maximum.solution,
            n=n,
            deviance=max(maximum.optimum.deviance, 0),
            dispersion=pearson / (n - maximum.solution.rank or math.nan) if family.free_dispersion else 1.0,
            family=family,
            rule=LikelihoodRule(family, settings.link, likelihood.shift, response.levels),
            point=maximum.optimum.point,
        )
        fit = cls(problem, working, vcov, settings, maximum, outcome_of(response, family))
        _ = fit.estimates  # Robust errors fail here, if they are going to.
        return fit

    def refit(self, problem: Problem) -> Self:
        return self.fitted_to(problem, self._vcov, self._settings)

    @property
    def title(self) -> str:
        return self._settings.title

    @property
    def call(self) -> str:
        return written_call("li.glm", self.problem, {**self._vcov_argument, **self._settings.arguments})

    @property
    def converged(self) -> bool:
        """Whether the likelihood has a maximum, which under separation it has not."""
        return self._maximum.optimum.converged

    @property
    def _family(self) -> Family:
        return self._maximum.likelihood.family

    @cached_property
    def estimates(self) -> Estimates:
        divergence = self._maximum.optimum.divergence
        if divergence is None:
            return super().estimates
        direction = divergence.coef[self.problem.design.columns]
        return replace(super().estimates, failure=self._maximum.doubts[-1], divergence=direction)

    @cached_property
    def predictors(self) -> tuple[LinearPredictor, ...]:
        scale = link_scale(self._settings.link, self._family)
        centred = Centred(self._maximum.optimum.point.shifted, self._maximum.likelihood.shift)
        return (linked_predictor(self.problem, scale, self._outcome, centred),)

    def _restricted_objective(self, coefficients: Array) -> float:
        """Return the least objective with only these coefficients, none of which may be aliased."""
        return optimum_of(self._maximum.likelihood, self.problem.design.columns[coefficients]).objective

    @cached_property
    def _null(self) -> GoodnessOfFit:
        terms = self.problem.design.terms
        return null_fit(self._maximum.likelihood, has_intercept=terms.intercept, has_offset=bool(terms.offsets))

    @cached_property
    def log_lik(self) -> float:
        return self._maximum.likelihood.goodness_of_fit(self._maximum.optimum.point).log_lik

    @property
    def _n_other_parameters(self) -> int:
        """A scale or θ that is estimated counts as a parameter."""
        return 1 if self._family.has_scale or self._settings.estimates_theta else 0

    @cached_property
    def overall_test(self) -> JointTest:
        """The likelihood-ratio test against the null model, or Wald's if the fit is robust."""
        if self.estimates.is_robust:
            return replace(super().overall_test, method="Wald")
        n_intercepts = int(self.problem.design.terms.intercept)
        df = self._working.rank - n_intercepts
        if not df:
            fall = math.nan
        elif self._settings.firth:
            fall = self._restricted_objective(np.arange(n_intercepts)) - self._maximum.optimum.objective
        else:
            fall = self._null.deviance - self.deviance
        return JointTest(fall / (self._working.dispersion or math.nan), df, self._working.df_dispersion)

    @property
    def statistics(self) -> dict[str, Any]:
        test = self.overall_test
        figures = {
            "null_deviance": self._null.deviance,
            "df_null": self.n - int(self.problem.design.terms.intercept),
            "deviance": self.deviance,
            "df_residual": self.df_residual,
            "statistic": test.statistic,
            "df": test.df,
            "p_value": test.p_value,
            **information_criteria(self.log_lik, self._working.rank + self._n_other_parameters, self.n),
            **pseudo_r_squared(self._maximum.likelihood, self.log_lik, self._null),
            "dispersion": self._working.dispersion,
        }
        if isinstance(self._family, NegativeBinomial):
            figures["theta"] = self._family.theta
        return {**figures, "converged": self.converged, "n": self.n}

    @property
    def notes(self) -> list[str]:
        return [*self._maximum.doubts, *response_note(self.problem, self._outcome), *super().notes]

    def _offer(self, kind: object) -> object:
        if kind is Family:
            return self._family
        if kind is BinaryOutcome:
            return self._outcome
        if kind is Counts and isinstance(self._family, Poisson) and not self._family.quasi:
            rows = self._residuals
            alpha = 1 / self._family.theta if isinstance(self._family, NegativeBinomial) else 0.0
            return Counts(rows.response, rows.case_weights, rows.means, alpha)
        if kind is LikelihoodRatios:
            return self._likelihood_ratios()
        if kind is HeldOutPredictions:
            return HeldOutPredictions(partial(held_out_predictions, self._maximum, self._residuals))
        if kind is TermSearch and not (self._family.quasi or self._settings.firth):
            return TermSearch(self._scorer, self.log_lik, self._n_other_parameters)
        if kind is Simulation and not (self._family.quasi or self.estimates.is_robust):
            return Simulation(self._studies)
        return super()._offer(kind)

    def _studies(
        self, problem: LoadedProblem, eta: Array, generator: np.random.Generator, count: int
    ) -> Iterator[Estimates | None]:
        draw = response_sampler(problem, self._family, self._settings.link, self._working.dispersion)
        for _ in range(count):
            yield refitted(self, problem, draw(generator, eta))

    def _likelihood_ratios(self) -> LikelihoodRatios:
        between_fits: float | str = self.deviance
        if self._settings.firth:
            between_fits = "Firth fits have different penalties. Use anova(larger, type=2), or test='Wald'."
        elif self._settings.estimates_theta:  # Deviances under different θ are from different saturated models.
            between_fits = -2 * self.log_lik
        return LikelihoodRatios(
            objective=self._maximum.optimum.objective,
            restricted=self._restricted_objective,
            dispersion=self._working.dispersion,
            df_dispersion=self._working.df_dispersion,
            between_fits=between_fits,
        )

    def _scorer(self, largest: Problem) -> Scorer:
        likelihood, _ = likelihood_of(largest, self._family, self._settings.link)
        return GeneralisedScorer(
            largest,
            likelihood,
            has_intercept=self.problem.design.terms.intercept,
            estimates_theta=self._settings.estimates_theta,
            saturated=-2 * self.log_lik - self.deviance,
        )

    def tidy(
        self, *, level: float = 0.95, exponentiate: bool = False, interval: CoefficientInterval = "wald"
    ) -> pd.DataFrame:
        """Return the coefficients, with "wald" or "profile" intervals.

        `exponentiate` turns estimates and limits into odds or rate ratios; `std_error` stays on the link's scale.
        """
        require_choice("interval", interval, get_args(CoefficientInterval))
        table = super().tidy(level=level)
        if interval == "profile":
            table[["conf_low", "conf_high"]] = self._profile_limits(level)
        return as_ratios(table, self._settings.link) if exponentiate else table

    def _profile_limits(self, level: float) -> Array:
        rise = profile_rise(self.estimates, level) * self._working.dispersion
        limits = self._maximum.solution.spread(profile_limits(self._maximum, rise))
        return np.where(self.estimates.aliased[:, None], np.nan, limits)

    def predict(
        self,
        new: Data = None,
        *,
        scale: ScaleName = "response",
        interval: Literal["confidence"] | None = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Predict on the "response" or "link" scale. A "confidence" interval stays in the response's range."""
        require_choice("scale", scale, get_args(ScaleName))
        require_choice("interval", interval, (None, "confidence"))
        prediction = LinearPrediction(
            self.estimates, self.predictors[0], interval_level(interval, level), back_transformed=scale == "response"
        )
        table: pd.DataFrame = table_of_rows(self.problem, new, prediction)
        return table

    def blocks(self) -> list[Block]:
        kind = f"{self._family.name}, {self._settings.link.name} link"
        if self._settings.firth:
            kind += ", Firth's penalty"
        state = "" if self.converged else ", NOT CONVERGED"
        return summary_blocks(self, f"Generalised linear model ({kind}){state}", self._lines_of_fit())

    def _lines_of_fit(self) -> list[str]:
        figures = self.statistics
        lines = [
            f"Null deviance: {numbers.number(figures['null_deviance'], 5)} on {figures['df_null']} degrees of freedom",
            f"Residual deviance: {numbers.number(self.deviance, 5)} on {self.df_residual} degrees of freedom",
        ]
        if self._family.free_dispersion:
            lines.append(f"Dispersion: {numbers.number(figures['dispersion'])}")
        if "theta" in figures:
            lines.append(f"Theta: {numbers.number(figures['theta'])}")
        if not self._family.quasi:
            lines.append(f"AIC: {numbers.number(figures['aic'], 5)}")
        return [*lines, *null_model_line(self)]
