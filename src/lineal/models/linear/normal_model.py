"""What lm and gls share: a response that is normal about a linear mean."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from lineal.data.inputs import Data
from lineal.errors import LinealError, require_choice
from lineal.models.core.building import PerRow
from lineal.models.core.independent_rows import IndependentRowsModel
from lineal.models.core.joint_test import JointTest
from lineal.models.core.linear_predictor import LinearPredictor, response_predictor
from lineal.models.core.predicting import LinearPrediction, Rows, interval_level, table_of_rows
from lineal.models.core.protocol import ModelProtocol
from lineal.models.linear.solving import LinearWorkingModel
from lineal.numerics.arrays import Array

Interval: TypeAlias = Literal["confidence", "prediction"]
NewVariance: TypeAlias = Callable[[Rows, Array], Array | float]


@dataclass(frozen=True, eq=False, repr=False)
class NormalModel(IndependentRowsModel):
    """A model that has prediction intervals and a residual standard error."""

    _working: LinearWorkingModel

    @property
    @abstractmethod
    def sigma(self) -> float:
        """The residual standard error."""

    @abstractmethod
    def _new_variance(self, weights: PerRow) -> NewVariance:
        """Return the function that gives the variance of a new response about its predicted mean."""

    @cached_property
    def predictors(self) -> tuple[LinearPredictor, ...]:
        """The one linear predictor."""
        return (response_predictor(self.problem, self._working.centred),)

    @property
    def _explained_sum_of_squares(self) -> float:
        """This is about the mean if there is an intercept, and about zero if there is none."""
        first = int(self.problem.design.terms.intercept)
        return float(np.sum(self._working.solution.effects[first:] ** 2))

    @cached_property
    def overall_test(self) -> JointTest:
        """The F test that no term has any effect."""
        if self.estimates.is_robust:
            return super().overall_test
        df = self._working.rank - int(self.problem.design.terms.intercept)
        with np.errstate(divide="ignore", invalid="ignore"):
            chi_squared = float(np.float64(self._explained_sum_of_squares) / self._working.dispersion)
        return JointTest(chi_squared if df else math.nan, df, self.df_residual)

    @property
    def notes(self) -> list[str]:
        """What a reader of any table from this fit must know."""
        return [*super().notes, *self.problem.scoring_note()]

    def predict(
        self, new: Data = None, *, interval: Interval | None = None, level: float = 0.95, weights: PerRow = None
    ) -> pd.DataFrame:
        """Predict each row of `new`, or the fitted rows, with a "confidence" or "prediction" interval if asked.

        A weighted fit's prediction interval needs the new rows' weights: the same column as in the fit, or `weights`.

        >>> li.lm("mpg ~ wt", li.dataset("mtcars")).predict({"wt": [3]}, interval="prediction").round(2)
           estimate  std_error  conf_low  conf_high
        0     21.25       0.55     14.93      27.57
        """
        return normal_predictions(self, new, interval, level, weights, self._new_variance)


def normal_predictions(
    fit: ModelProtocol,
    new: Data,
    interval: Interval | None,
    level: float,
    weights: PerRow,
    variance_given: Callable[[PerRow], NewVariance],
) -> pd.DataFrame:
    """Check the options of `predict`, and predict. `variance_given` makes the new rows' variance from `weights`."""
    require_choice("interval", interval, (None, *get_args(Interval)))
    new_variance = None
    if interval == "prediction":
        new_variance = variance_given(weights)
    elif weights is not None:
        raise LinealError("weights= changes only a prediction interval. Add interval='prediction', or leave it out.")
    prediction = LinearPrediction(
        fit.estimates, fit.predictors[0], interval_level(interval, level), new_variance=new_variance
    )
    table: pd.DataFrame = table_of_rows(fit.problem, new, prediction)
    return table
