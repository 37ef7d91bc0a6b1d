"""The result of `glm(zero=)`: Poisson or negative binomial counts, mixed with structural zeros."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd
from scipy import special

from lineal.data.inputs import Data
from lineal.errors import LinealError, require_choice, warn, warnings_held
from lineal.formula.labels import named_listing
from lineal.models.categorical.vector_model import VectorModel
from lineal.models.core.building import on_other_data, with_changed_zero
from lineal.models.core.capabilities import UsualTestType
from lineal.models.core.component import Component
from lineal.models.core.covariance import estimates_from_scores
from lineal.models.core.estimates import Estimates
from lineal.models.core.fit import augmented
from lineal.models.core.linear_predictor import LinearPredictor
from lineal.models.core.predicting import LinearPrediction, Rows, interval_level, table_of_rows
from lineal.models.core.problem import Problem
from lineal.models.core.scales import link_scale
from lineal.models.core.vcov_options import Vcov
from lineal.models.counts.fitting import InflatedFit, fit_inflated
from lineal.models.counts.prediction import InflatedPrediction, checked_counts
from lineal.models.glm.settings import Settings
from lineal.models.marginal.predicted_grid import ScaleName
from lineal.numerics.arrays import Array
from lineal.numerics.glm.counts import Counts
from lineal.numerics.glm.families import Binomial, NegativeBinomial, Poisson
from lineal.numerics.glm.links import LINKS
from lineal.numerics.linalg.triangular import invert_upper
from lineal.numerics.vector_glm.inflation_tests import Inflation
from lineal.numerics.vector_glm.sums import RowsAt
from lineal.numerics.vector_glm.zero_inflated import ZeroInflated, inflated_hessian, inflated_mean
from lineal.options import refuse_unused
from lineal.prose import say

_NO_SPREAD = 1e-9  # An α that changes the deviance by less than this is 0.


def require_inflatable(settings: Settings) -> None:
    family = settings.family
    if not isinstance(family, Poisson) or family.quasi:
        raise LinealError("zero= is for family='poisson' or 'negative_binomial'. Choose one, or leave it out.")
    if settings.link.name != "log" or settings.firth:
        raise LinealError("A model with zero= has a log link and no penalty. Leave out link= and method=.")


@dataclass(frozen=True, eq=False, repr=False)
class ZeroInflatedModel(VectorModel):
    """The count part's coefficients are log rate ratios, and the zero part's are log odds of a structural zero."""

    _fit: InflatedFit
    _settings: Settings
    _family: ZeroInflated

    @classmethod
    def fitted_to(cls, problem: Problem, vcov: Vcov, settings: Settings) -> Self:
        family = ZeroInflated(None if settings.estimates_theta else 1 / (settings.theta or math.inf))
        return cls(problem, fit_inflated(problem, family, settings.family), vcov, settings, family)._checked()

    def refit(self, problem: Problem) -> Self:
        return self.fitted_to(problem, self._vcov, self._settings)

    @property
    def title(self) -> str:
        return "zero-inflated " + self._settings.title.replace("a log link and ", "").removesuffix(" with a log link")

    @property
    def _arguments(self) -> dict[str, str]:
        return {name: value for name, value in self._settings.arguments.items() if name != "link"}

    @property
    def _keys(self) -> dict[str, list[str]]:
        return {
            "component": [each.component for each in self.predictors for _ in each.columns],
            "term": [name for each in self.predictors for name in each.design.names],
        }

    @property
    def _names(self) -> list[str]:
        return [f"{each.component}_{name}" for each in self.predictors for name in each.design.names]

    @cached_property
    def predictors(self) -> tuple[LinearPredictor, ...]:
        count, zero = self.problem.design.parts
        places = np.split(np.arange(len(count.columns) + len(zero.columns)), [len(count.columns)])
        of_count = link_scale(LINKS["log"], self._settings.family)
        of_zero = link_scale(LINKS["logit"], Binomial())
        label = self.problem.response_label
        return (
            LinearPredictor(count, places[0], of_count, label, "Count part", "count"),
            LinearPredictor(zero, places[1], of_zero, say("probability of a structural zero"), "Zero part", "zero"),
        )

    def mean(self, etas: Array) -> tuple[Array, Array]:
        return inflated_mean(etas)

    def _mean_hessian(self, etas: Array) -> Array:
        return inflated_hessian(etas)

    def update(self, formula: str = ". ~ .", data: Data = None, *, zero: str | None = None) -> Self:
        """Fit a changed formula, a changed `zero` part, or other data. In each, a dot stands for what was there."""
        problem = with_changed_zero(self.problem, zero)
        return self.refit(problem.updated(formula) if data is None else on_other_data(problem, formula, data))

    @property
    def _alpha(self) -> float:
        """This is 1/θ, and exactly 0 where the estimate is at that end of its range."""
        alpha = self._family.alpha(self._fit.optimum.point)
        if not self._family.n_scalars:
            return alpha
        return alpha if alpha * self._fit.optimum.information[0, 0] > _NO_SPREAD else 0.0

    @property
    def _other_statistics(self) -> dict[str, Any]:
        if not isinstance(self._settings.family, NegativeBinomial):
            return {}
        return {"theta": self._settings.theta or (1 / self._alpha if self._alpha else math.inf)}

    @property
    def _doubts(self) -> list[str]:
        if self._alpha or not self._family.n_scalars:
            return []
        return ["Theta is infinite: the counts are not overdispersed. This is the fit of family='poisson'."]

    def _checked(self) -> Self:
        for doubt in self._doubts:
            warn(doubt)
        return super()._checked()

    @property
    def _response_notes(self) -> list[str]:
        parts = (
            "The count part is the log mean of the rows that are not structural zeros, and gives rate ratios. The zero "
            "part is the log odds of being a structural zero, and gives odds ratios."
        )
        return [*self._doubts, *self.problem.scoring_note(), parts]

    def _separation_message(self, divergence: Array) -> str:
        if self._fit.has_no_inflation and not divergence[self.predictors[0].columns].any():
            return (
                "There are no extra zeros: the probability of a structural zero runs to 0, so the zero part's log odds "
                "are minus infinity. The count part is that of the model without inflation. Leave out zero=."
            )
        is_of_counts = np.isin(np.arange(len(divergence)), self.predictors[0].columns)
        if (divergence * is_of_counts).any():
            names = named_listing(self._diverging_terms(divergence * is_of_counts)) or "the model"
            fault = say("in the count part, {} singles out rows that are all zero", names)
        else:
            names = named_listing(self._diverging_terms(divergence)) or "the model"
            fault = say("in the zero part, {} singles out rows that are all zero, or that have no extra zeros", names)
        return say(
            "Separation: {}, so the fit has not converged. The coefficients involved are really infinite, and their "
            "errors and Wald tests mean nothing. Merge rare levels, or drop the term.",
            fault,
        )

    @cached_property
    def _counts(self) -> Counts:
        problem = self.problem.loaded("A count model's residuals")
        rows = self._fit.reader.on(problem)
        at = RowsAt(self._fit.likelihood.coordinates, self._fit.optimum.point, rows)
        etas = np.hstack([at.etas(span, at.blocks(span)) for span in at.spans])
        return Counts(rows.y, rows.case_weights, LINKS["log"].inverse(etas[0]), self._alpha, special.expit(etas[1]))

    def _fitted_and_residuals(self) -> tuple[Array, Array]:
        """The residuals are Pearson's, as in pscl."""
        counts = self._counts
        return counts.overall_means, counts.pearson

    def augment(self) -> pd.DataFrame:
        """Return the rows used, with their means, Pearson residuals and probabilities of being structural zeros."""
        fitted, residuals = self._fitted_and_residuals()
        columns = {"fitted": fitted, "resid": residuals, "prob_structural": np.asarray(self._counts.structural)}
        return augmented(self.problem.loaded(), columns)

    def _offer(self, kind: object) -> object:
        if kind is UsualTestType:  # Terms of two parts have no natural order.
            return UsualTestType(2)
        if kind is Counts:
            return self._counts
        if kind is Inflation:
            return Inflation(self._fit.likelihood, self._fit.optimum)
        return super()._offer(kind)

    @cached_property
    def _with_theta(self) -> Estimates:
        """The estimates of every parameter, as a count's probability depends on θ too."""
        fit, scores = self._fit_and_scores
        optimum = fit.optimum
        if not self._fit.n_nuisance:
            return self.estimates
        information = fit.information_from(0)
        classical = Estimates(["", *self._names], optimum.coef, information.inverse, math.inf, information)
        scores = replace(scores, rank=len(optimum.point), whitener=invert_upper(optimum.information_root))
        with warnings_held():
            return estimates_from_scores(classical, scores, self.problem, self._vcov)

    def predict(
        self,
        new: Data = None,
        *,
        component: Component | None = None,
        counts: int | Sequence[int] | None = None,
        scale: ScaleName = "response",
        interval: Literal["confidence"] | None = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Predict each row's mean, or with `counts` give it a row for the probability of each of those.

        `component="zero"` gives the probability of a structural zero, and "count" the mean of a row that is not one.
        Either can be on its "link" scale.
        """
        require_choice("component", component, (None, *get_args(Component)))
        require_choice("scale", scale, get_args(ScaleName))
        require_choice("interval", interval, (None, "confidence"))
        refuse_unused("a count's probability needs both parts", component=component is not None and counts is not None)
        if scale == "link" and component is None:
            raise LinealError("Each part has a link of its own. Choose one with component='count' or 'zero'.")
        confidence = interval_level(interval, level)
        prediction: Callable[[Rows], pd.DataFrame]
        if component is not None:
            predictor = self.predictors[get_args(Component).index(component)]
            prediction = LinearPrediction(self.estimates, predictor, confidence, scale == "response")
        else:
            chosen = None if counts is None else checked_counts(counts)
            estimates = self.estimates if counts is None else self._with_theta
            prediction = InflatedPrediction(
                self._family, self.predictors, self.estimates, estimates, chosen, confidence
            )
        table: pd.DataFrame = table_of_rows(self.problem, new, prediction)
        return table
