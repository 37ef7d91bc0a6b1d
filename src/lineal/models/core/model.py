"""The verbs that follow from the protocol, and that every model with one response therefore has."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from lineal.data.inputs import Data
from lineal.display.apa import level_name
from lineal.display.blocks import Block
from lineal.display.statements import Prose, Statement, labelled, stated
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError, require_choice
from lineal.models.core.categories import Categories
from lineal.models.core.fit import augmented
from lineal.models.core.observed import observed_response
from lineal.models.core.predicting import interval_level, mean_prediction, table_of_rows
from lineal.models.core.problem import LoadedProblem
from lineal.models.core.protocol import ModelProtocol
from lineal.models.core.residuals import Residuals, WorkingModel
from lineal.models.core.wording import (
    coefficient_statements,
    null_model_line,
    overall_words,
    summary_blocks,
    written_call,
)
from lineal.numerics.arrays import Array
from lineal.prose import say

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Model(ModelProtocol):
    """The class that a new model extends."""

    @property
    def coef(self) -> "pd.Series[float]":
        """The coefficients by name, NaN where aliased."""
        values, _ = self.estimates.coefficients()
        return pd.Series(values, self.estimates.names, name="estimate")

    @property
    def vcov(self) -> pd.DataFrame:
        """The coefficients' covariance matrix, robust or clustered if the fit is."""
        estimates = self.estimates
        _, errors = estimates.coefficients()
        root = np.where(np.isnan(errors)[:, None], np.nan, estimates.root)
        return pd.DataFrame(root @ root.T, estimates.names, estimates.names)

    @property
    def call(self) -> str:
        """The code that gives this fit."""
        return written_call(type(self).__name__, self.problem, {})

    def tidy(self, *, level: float = 0.95) -> pd.DataFrame:
        """Return a row for each coefficient, with its test and its confidence interval."""
        return tidy_frame({"term": self.estimates.names, **self.estimates.coefficient_columns(level)})

    def glance(self) -> pd.DataFrame:
        """Return one row of whole-model figures. The model's test is Wald's if the fit is robust or clustered."""
        return one_row(self.statistics)

    def predict(
        self, new: Data = None, *, interval: Literal["confidence"] | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Predict the mean of each row of `new`, or of the fitted rows, with a "confidence" interval if asked."""
        require_choice("interval", interval, (None, "confidence"))
        table: pd.DataFrame = table_of_rows(self.problem, new, mean_prediction(self, interval_level(interval, level)))
        return table

    def _fitted_and_residuals(self) -> tuple[Array, Array]:
        rows = self.capability(Residuals)
        if rows is not None:
            return rows.means, rows.usual
        problem = self.problem.loaded()
        response = observed_response(self, problem).values
        if response is None:
            raise LinealError(f"A {self.title} has no one fitted value for a row. Use predict().")
        fitted = mean_prediction(self, None)(problem)["estimate"].to_numpy()
        return fitted, response - fitted

    @property
    def fitted(self) -> "pd.Series[float]":
        """The fitted values of the rows used."""
        fitted, _ = self._fitted_and_residuals()
        return pd.Series(fitted, self.problem.loaded().model.index, name="fitted")

    @property
    def residuals(self) -> "pd.Series[float]":
        """The residuals of the rows used. Those of a glm are deviance residuals, as in R."""
        _, residuals = self._fitted_and_residuals()
        return pd.Series(residuals, self.problem.loaded().model.index, name="resid")

    def augment(self) -> pd.DataFrame:
        """Return the rows used, with fitted values and residuals, and leverage and Cook's distance if there are any."""
        working = self.capability(WorkingModel)
        if working is None:
            fitted, residuals = self._fitted_and_residuals()
            return augmented(self.problem.loaded(), {"fitted": fitted, "resid": residuals})
        table: pd.DataFrame = self.problem.table(partial(_with_influence, working))
        return table

    def apa(self, term: str | None = None, *, level: float = 0.95) -> Prose:
        """Return the model's test and a line for each coefficient, or one coefficient's figures alone."""
        return stated(self._statements(level), term)

    def _statements(self, level: float = 0.95) -> list[Statement]:
        statements = coefficient_statements(self, level)
        if math.isnan(self.overall_test.p_value):
            return statements
        predictor = self.predictors[0]  # Under a link, the mean's label names a binary response's event.
        has_one_link = predictor.scale.is_link and len(self.predictors) == 1
        whole = say("The model of {}", predictor.mean_label if has_one_link else self.problem.response_label)
        categories = self.capability(Categories)
        if categories is not None and categories.has_order_in_words:
            whole += say(", ordered from {} up to {}", *map(level_name, (categories.names[0], categories.names[-1])))
        return [labelled(whole, overall_words(self), "(Model)"), *statements]

    def plot(
        self,
        which: str | int | Sequence[str | int] | None = None,
        *,
        x: str | Sequence[str] | None = None,
        by: str | None = None,
    ) -> "Figure":
        """Draw four diagnostic panels, "all" six, or those given by name or by R's numbers 1 to 6.

        "residuals" with `x` draws them against each of those variables, in a colour for each group of `by`.
        "added_variable" and "component_residual" have a panel for each predictor, or for those in `x`. "curve" draws
        the fit over the data along `x`, with a line for each value of `by`. "forest" draws the coefficients, and
        "rootogram" sets a count model's frequencies beside the data's.
        """
        from lineal.models.core.fit_plots import plot_of

        return plot_of(self, which, x, by)

    def blocks(self) -> list[Block]:
        """Return the summary as headings, paragraphs and tables."""
        return summary_blocks(self, self.title[:1].upper() + self.title[1:], null_model_line(self))


def _with_influence(working: WorkingModel, problem: LoadedProblem) -> pd.DataFrame:
    rows = working.on(problem)
    columns = {
        "fitted": rows.means,
        "resid": rows.usual,
        "hat": rows.leverage,
        "std_resid": rows.standardised,
        "cooks_d": rows.cooks_distances,
    }
    return augmented(problem, columns)
