"""What the models that have several linear predictors share, once their likelihood is maximised."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, get_args

import numpy as np
import pandas as pd

from lineal.display import numbers
from lineal.display.blocks import Block
from lineal.errors import require_choice, warn, warnings_held
from lineal.formula.labels import named_listing, named_term
from lineal.models.categorical.leverages import with_leverages
from lineal.models.categorical.profile import profile_limits
from lineal.models.categorical.search import VectorScorer
from lineal.models.categorical.vector_fit import VectorFit, VectorScores
from lineal.models.core.capabilities import LikelihoodRatios
from lineal.models.core.covariance import estimates_from_scores
from lineal.models.core.estimates import Estimates
from lineal.models.core.joint_test import JointTest
from lineal.models.core.likelihood_model import LikelihoodModel
from lineal.models.core.problem import Problem
from lineal.models.core.protocol import information_criteria
from lineal.models.core.row_scores import RowScores
from lineal.models.core.term_search import Scorer, TermSearch
from lineal.models.core.units import Units
from lineal.models.core.vcov_options import Vcov, cluster_units
from lineal.models.core.wording import null_model_line, summary_blocks, written_call
from lineal.models.glm.generalised_model import CoefficientInterval
from lineal.models.glm.link_scales import as_ratios
from lineal.models.glm.null_model import discrete_r_squared
from lineal.models.glm.profile import profile_rise
from lineal.numerics.arrays import Array
from lineal.numerics.vector_glm.newton import flat_root
from lineal.prose import console_only, say

_MOST_TRIED_ALONE = 20


@dataclass(frozen=True, eq=False, repr=False)
class VectorModel(LikelihoodModel):
    """A model of independent or clustered rows, each of which depends on several linear predictors.

    A subclass gives `title`, `refit`, `predictors`, `mean` and the abstract members here. Its weights count as cases.
    """

    _fit: VectorFit
    _vcov: Vcov

    @property
    @abstractmethod
    def _names(self) -> list[str]:
        """The coefficients' names, each different from the others."""

    @property
    @abstractmethod
    def _keys(self) -> dict[str, list[str]]:
        """The columns of `tidy` that say which coefficient a row is of."""

    @property
    @abstractmethod
    def _arguments(self) -> dict[str, str]:
        """The model's own options, as code."""

    def _checked(self) -> Self:
        """Give the fit's warnings. Robust errors fail here, if they are going to."""
        if self.estimates.failure:
            warn(self.estimates.failure)
        return self

    @property
    def vector_fit(self) -> VectorFit:
        """The maximum in the engine's own terms, from which a larger model can start."""
        return self._fit

    @property
    def call(self) -> str:
        vcov = {} if self._vcov == "classical" else {"vcov": repr(self._vcov)}
        return written_call("li.glm", self.problem, {**vcov, **self._arguments})

    @property
    def units(self) -> Units:
        """What is resampled or held out whole: the clusters if there are any, and otherwise the rows."""
        return cluster_units(self.problem)

    @property
    def converged(self) -> bool:
        """Whether the likelihood has a maximum, which under separation it has not."""
        return self.estimates.converged

    @cached_property
    def _fit_and_scores(self) -> tuple[VectorFit, VectorScores]:
        """The information and the scores from which the covariance is made."""
        if self._vcov in ("HC2", "HC3", "CR2") and self._fit.information.rank:
            return with_leverages(self._fit, self.problem)
        return self._fit, self._fit.scores

    @cached_property
    def estimates(self) -> Estimates:
        fit, scores = self._fit_and_scores
        information = fit.information
        coef = fit.optimum.coef[fit.n_nuisance :]
        classical = Estimates(self._names, coef, information.inverse, math.inf, information)
        classical = self._with_separation(classical, fit)
        return estimates_from_scores(classical, scores, self.problem, self._vcov, len(self._intercepts) or 1)

    def _with_separation(self, classical: Estimates, fit: VectorFit) -> Estimates:
        if fit.optimum.divergence is None:
            return classical
        divergence = fit.optimum.divergence[fit.n_nuisance :]
        is_infinite = np.isinf(replace(classical, divergence=divergence).coefficients()[0])
        if not is_infinite.any():  # Only a nuisance parameter is at the end of its range.
            return classical
        failure = self._separation_message(divergence * is_infinite)
        flat = flat_root(fit.likelihood, fit.optimum)[fit.n_nuisance :]
        return replace(classical, divergence=divergence, flat_root=flat, failure=failure)

    @cached_property
    def _coefficients_by_term(self) -> dict[str, list[int]]:
        """The positions of each term's coefficients, in all the predictors."""
        positions: dict[str, list[int]] = {}
        for predictor in self.predictors:
            design = predictor.design
            for term, columns in zip(design.terms.terms, design.term_columns, strict=True):
                name = named_term(term, self.problem.frame.labels)
                positions.setdefault(name, []).extend(predictor.columns[columns].tolist())
        return positions

    def _diverging_terms(self, divergence: Array) -> list[str]:
        """Name the terms that move as the fit diverges, the fastest first."""
        factor = self._fit.likelihood.coordinates.factor[:, self._fit.n_nuisance :]
        movement = np.zeros(len(divergence))
        kept = self._fit.information.kept
        movement[kept] = np.abs(divergence[kept] * factor[self._fit.n_nuisance :, kept].diagonal())
        sizes = {name: movement[positions].max() for name, positions in self._coefficients_by_term.items()}
        moving = [name for name, size in sizes.items() if size > 1e-3 * max(sizes.values())]
        return sorted(moving, key=lambda name: -sizes[name])

    def _separates_alone(self, name: str) -> bool:
        coefficients = np.append(self._intercepts, self._coefficients_by_term[name])
        return self._fit.diverges_with(np.intersect1d(coefficients, self._fit.information.kept))

    def _separation_message(self, divergence: Array) -> str:
        terms = self._diverging_terms(divergence)
        if 1 < len(terms) <= _MOST_TRIED_ALONE:  # Once one term separates every row, the others drift with it.
            terms = list(filter(self._separates_alone, terms)) or terms
        return say(
            "Separation: {} {} out some outcome in some or all rows, so the fit has not converged. The coefficients "
            "involved are really infinite, and their errors and Wald tests mean nothing. Merge rare levels or "
            "categories, or drop the term.",
            named_listing(terms) if terms else "the model",
            "rule" if len(terms) > 1 else "rules",
        )

    @property
    def log_lik(self) -> float:
        return self._fit.optimum.log_lik

    @property
    def deviance(self) -> float:
        """Minus twice the log-likelihood."""
        return -2 * self.log_lik

    @property
    def _n_cases(self) -> float:
        """The total weight, which is a whole number if the weights are counts."""
        weight = self._fit.likelihood.weight
        return round(weight) if abs(weight - round(weight)) < 1e-10 * weight else weight

    @property
    def df_residual(self) -> float:
        """The number of cases less the number of estimable parameters."""
        return self._n_cases - self._fit.likelihood.coordinates.rank

    @property
    def _intercepts(self) -> Array:
        """The positions of the null model's coefficients."""
        return np.array([each.columns[0] for each in self.predictors if each.design.terms.intercept], int)

    @cached_property
    def _null_log_lik(self) -> float:
        """The log-likelihood of the intercepts alone. As in R, an offset is kept."""
        return self._fit.restricted(self._intercepts).log_lik

    @cached_property
    def overall_test(self) -> JointTest:
        """The likelihood-ratio test against the null model, or Wald's if the fit is robust."""
        if self.estimates.is_robust:
            return replace(super().overall_test, method="Wald")
        df = self.estimates.rank - len(self._intercepts)
        return JointTest(2 * max(self.log_lik - self._null_log_lik, 0) if df else math.nan, df, math.inf)

    @property
    def _other_statistics(self) -> dict[str, Any]:
        """The model's own columns of `glance`."""
        return {}

    @property
    def statistics(self) -> dict[str, Any]:
        test = self.overall_test
        likelihood = self._fit.likelihood
        return {
            "null_deviance": -2 * self._null_log_lik,
            "deviance": self.deviance,
            "df_residual": self.df_residual,
            "statistic": test.statistic,
            "df": test.df,
            "p_value": test.p_value,
            **information_criteria(self.log_lik, likelihood.coordinates.rank, likelihood.weight),
            **discrete_r_squared(self.log_lik - self._null_log_lik, self._null_log_lik, likelihood.weight),
            **self._other_statistics,
            "converged": self.converged,
            "n": self.n,
        }

    @property
    def notes(self) -> list[str]:
        failure = self.estimates.failure
        return [*([failure] if failure else []), *self._response_notes, *super().notes, *self._cases_note]

    @property
    def _cases_note(self) -> list[str]:
        if "weights" not in self.problem.options or self.estimates.is_robust:
            return []
        advice = console_only(" For sampling weights, add vcov='HC0'.")
        return [say("The weights count as cases, {} in all.", round(self._n_cases)) + advice]

    @property
    def _response_notes(self) -> list[str]:
        return []

    def _offer(self, kind: object) -> object:
        if kind is LikelihoodRatios:
            return LikelihoodRatios(self.deviance, self._restricted_deviance, 1.0, math.inf, self.deviance)
        if kind is RowScores:
            return self._fit_and_scores[1]
        if kind is TermSearch:
            return TermSearch(self._scorer, self.log_lik, self._fit.n_nuisance, self._n_cases)
        return super()._offer(kind)

    def _scorer(self, largest: Problem) -> Scorer:
        with warnings_held():
            fit = self._fit if largest is self.problem else replace(self, _vcov="classical").refit(largest)._fit
        return VectorScorer(largest, fit, has_intercept=self.problem.design.terms.intercept)

    def _restricted_deviance(self, coefficients: Array) -> float:
        return -2 * self._fit.restricted(coefficients).log_lik

    def tidy(
        self, *, level: float = 0.95, exponentiate: bool = False, interval: CoefficientInterval = "wald"
    ) -> pd.DataFrame:
        """Return the coefficients, with "wald" or "profile" intervals.

        `exponentiate` turns estimates and limits into odds or rate ratios; `std_error` stays on the link's scale.
        """
        require_choice("interval", interval, get_args(CoefficientInterval))
        table = super().tidy(level=level).drop(columns="term")
        for position, (name, values) in enumerate(self._keys.items()):
            table.insert(position, name, values)
        if interval == "profile":
            is_unbounded = ~np.isfinite(table["estimate"].to_numpy())
            table[["conf_low", "conf_high"]] = profile_limits(
                self._fit, profile_rise(self.estimates, level), is_unbounded
            )
        scale = self.predictors[0].scale
        return as_ratios(table, replace(scale.link, ratio=scale.ratio)) if exponentiate else table

    def blocks(self) -> list[Block]:
        figures = self.statistics
        lines = [
            f"Log-likelihood: {numbers.number(self.log_lik, 5)}",
            *(f"{name.capitalize()}: {numbers.number(value)}" for name, value in self._other_statistics.items()),
            f"AIC: {numbers.number(figures['aic'], 5)}",
            *null_model_line(self),
        ]
        state = "" if self.converged else ", NOT CONVERGED"
        return summary_blocks(self, self.title[:1].upper() + self.title[1:] + state, lines)
