"""The result of `lm` or `glm` on a survey sample."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from lineal.data.columns import Numeric
from lineal.data.inputs import Data
from lineal.data.sampling import Sampling
from lineal.data.survey import SurveyFrame, survey_frame
from lineal.errors import LinealError
from lineal.models.core.building import PerRow, on_other_data, with_changed_zero
from lineal.models.core.capabilities import BinaryOutcome, UsualTestType
from lineal.models.core.categories import Categories
from lineal.models.core.design_based import WeightedFit, coefficient_df
from lineal.models.core.estimates import Estimates
from lineal.models.core.joint_test import JointTest
from lineal.models.core.linear_predictor import LinearPredictor
from lineal.models.core.model import Model
from lineal.models.core.observed import ResponseReader, observed_response
from lineal.models.core.problem import Problem
from lineal.models.core.units import Units
from lineal.models.survey.sample import SurveySample
from lineal.numerics.arrays import Array
from lineal.numerics.glm.families import Family
from lineal.spellings import UnknownName

# What describes the weighted fit, and assumes nothing of how its rows were drawn.
_KEPT_CAPABILITIES = (Family, BinaryOutcome, Categories, UsualTestType)
_KEPT_FIGURES = ("r_squared", "theta", "converged")


@dataclass(frozen=True, eq=False, repr=False)
class SurveyModel(Model):
    """A model of a survey sample.

    It shows only those parts of the weighted fit that hold under the design. The weighted likelihood is none of them:
    it gives the estimates, but it is not the probability of the sample.

    Attributes:
        _weighted: The fit that solves the weighted estimating equations. Its covariance is the design's.
        _subset: The option that chose its subpopulation, if one was given.
    """

    _weighted: Model
    _subset: PerRow

    @property
    def title(self) -> str:
        return f"survey-weighted {self._weighted.title}"

    @property
    def call(self) -> str:
        return self._weighted.call

    @property
    def estimates(self) -> Estimates:
        return self._weighted.estimates

    @property
    def units(self) -> Units:
        return Units("sampling units", "sampling units")

    @cached_property
    def predictors(self) -> tuple[LinearPredictor, ...]:
        return self._weighted.predictors

    def mean(self, etas: Array) -> tuple[Array, Array]:
        return self._weighted.mean(etas)

    def _mean_hessian(self, etas: Array) -> Array:
        return self._weighted._mean_hessian(etas)

    def refit(self, problem: Problem) -> Self:
        weighted = self._weighted.refit(problem)
        return replace(self, problem=weighted.problem, _weighted=weighted)

    def update(self, formula: str = ". ~ .", data: Data = None, *, zero: str | None = None) -> Self:
        """Fit a changed formula, a changed `zero` part, or another survey sample, with the same options."""
        problem = with_changed_zero(self.problem, zero)
        if data is None:
            return self.refit(problem.updated(formula))
        if not isinstance(data, SurveySample):
            raise LinealError("This fit is of a survey sample, and the new data has no design. Give it li.survey(...).")
        if self._subset is not None and not isinstance(self._subset, str):
            raise LinealError("subset was given as an array, which belongs to the old data. Fit the model anew.")
        frame, weights = rows_and_weights(data, self._subset)
        return self.refit(on_other_data(problem, formula, frame, {"weights": weights}))

    @cached_property
    def overall_test(self) -> JointTest:
        """Wald's test that no term has any effect. Infinite estimates have none."""
        test = replace(self._weighted.overall_test, method="Wald")
        return test if self.estimates.converged else replace(test, chi_squared=math.nan)

    @property
    def df_residual(self) -> int:
        """The degrees of freedom of a coefficient's test."""
        return coefficient_df(self.estimates)

    @cached_property
    def _figures(self) -> dict[str, Any]:
        figures = self._weighted.statistics
        return {name: figures[name] for name in _KEPT_FIGURES if name in figures}

    @property
    def statistics(self) -> dict[str, Any]:
        figures = super().statistics
        if not self.overall_test.df:
            figures["df_residual"] = self.df_residual
        return {**self._figures, **figures, "df_design": self._sampling.df}

    @property
    def notes(self) -> list[str]:
        return self._weighted.notes

    @property
    def _sampling(self) -> Sampling:
        assert self.problem.sampling is not None
        return self.problem.sampling

    def _offer(self, kind: object) -> object:
        if kind is Sampling:
            return self._sampling
        if kind is WeightedFit:
            return WeightedFit(self._weighted, self._sampling)
        if kind is ResponseReader:
            return ResponseReader(partial(observed_response, self._weighted))
        if kind in _KEPT_CAPABILITIES:
            return self._weighted._offer(kind)
        return super()._offer(kind)

    def _fitted_and_residuals(self) -> tuple[Array, Array]:
        return self._weighted._fitted_and_residuals()

    def tidy(self, **options: Any) -> pd.DataFrame:
        """Return the coefficients with their design-based tests. The options are those of an ordinary fit."""
        return self._weighted.tidy(**options)

    def predict(self, new: Data = None, **options: Any) -> pd.DataFrame:
        """Predict the mean of each row of `new`, or of the fitted rows. The options are those of an ordinary fit."""
        if options.get("interval") == "prediction":
            raise LinealError(
                "A prediction interval needs a model of the errors, and a survey's design gives none. Use "
                "interval='confidence'."
            )
        if isinstance(new, SurveySample):
            new = survey_frame(new)
        return self._weighted.predict(new, **options)

    if not TYPE_CHECKING:  # A type checker would take any name for a member.

        def __getattr__(self, name: str) -> object:
            """Give those of the weighted fit's own members that hold under the design, and refuse the others."""
            if name.startswith("_") or hasattr(type(self), name) or name not in dir(self._weighted):
                return super().__getattr__(name)
            if name in _KEPT_FIGURES:
                return getattr(self._weighted, name)
            raise UnknownName(
                f"A survey fit has no '{name}', which would take its rows for independent draws from the model. "
                "Compare nested fits with li.anova."
            )


def rows_and_weights(data: SurveySample, subset: PerRow) -> tuple[SurveyFrame, Numeric]:
    """Return the rows to fit, and their weights on the scale that tests of convergence expect.

    The scale is the whole sample's, so that fits of the same rows can be compared however those were chosen.
    """
    frame = survey_frame(data if subset is None else data.where(subset))
    return frame, Numeric(frame.sampling.weights / frame.sampling.mean_weight)
