"""What all regressions with one response share."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from lineal.data.frame import Data, Frame, as_frame
from lineal.display.blocks import Table, tabulate
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.errors import counted, listing, warn
from lineal.models.covariance import Covariance, leverage, sandwich
from lineal.models.estimates import ESTIMABLE, Estimates, wald_columns
from lineal.models.problem import Problem
from lineal.numerics.arrays import Array, row_norms
from lineal.numerics.implicit import ImplicitMatrix
from lineal.numerics.least_squares import Solution


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    """A formula fitted by least squares, plain or reweighted."""

    problem: Problem
    solution: Solution

    @abstractmethod
    def refit(self, problem: Problem) -> Self:
        """The same kind of model, with the same options, on another problem."""

    @property
    def formula(self) -> str:
        return self.problem.model.terms.formula.text

    @property
    def n(self) -> int:
        """The rows used, less any of zero weight."""
        return self.problem.n

    @property
    def df_residual(self) -> int:
        return self.n - self.solution.rank

    def update(self, formula: str = ". ~ .", data: Data = None) -> Self:
        """Fit a changed formula, or other data, with the same options. A dot stands for what was there.

        >>> li.lm("mpg ~ wt * hp", li.dataset("mtcars")).update("log(.) ~ . - wt:hp + am").formula
        'log(mpg) ~ wt + hp + am'
        """
        return self.refit(self.problem.updated(formula, data))

    def model_matrix(self) -> pd.DataFrame:
        """The design matrix of the rows used, with R's column names."""
        design = self.problem.design
        values = self.problem.matrix.block(slice(None))[int(not design.terms.intercept) :]
        return pd.DataFrame(values.T, self.problem.model.index, design.names, copy=False)

    @property
    def aliased_names(self) -> list[str]:
        return [self.problem.design.names[j] for j in np.flatnonzero(self.solution.aliased)]

    def notes(self) -> list[str]:
        """What a reader of any table from this fit must know."""
        notes = self.problem.notes()
        if aliased := self.aliased_names:
            notes.append(f"Not estimable, as other columns determine them (aliased): {listing(aliased)}.")
        return notes


@dataclass(frozen=True, eq=False, repr=False)
class Regression(Fit):
    """`vcov_kind` is "classical" or "HC0" to "HC3"."""

    vcov_kind: str

    @property
    @abstractmethod
    def dispersion(self) -> float:
        """The variance of a row of weight 1."""

    @property
    @abstractmethod
    def working_residuals(self) -> Array:
        """The residuals of the last least-squares step."""

    @property
    def working_weights(self) -> Array | None:
        """The weights of the last least-squares step."""
        return self.problem.weights

    @property
    def classical_df(self) -> float:
        return self.df_residual

    @property
    def robust(self) -> bool:
        return self.vcov_kind != "classical"

    @cached_property
    def covariance(self) -> Covariance:
        if not self.robust:
            return Covariance(self.dispersion, self.classical_df)
        weights, residuals = self.working_weights, self.working_residuals
        return sandwich(self.vcov_kind, self.problem, self.solution, weights, residuals, self.classical_df)

    @cached_property
    def estimates(self) -> Estimates:
        root = self.covariance.root(self.solution)
        return Estimates(self.solution.coef[:, 0], root, self.covariance.df, self.solution)

    @cached_property
    def hat(self) -> Array:
        return leverage(self.problem, self.solution, self.working_weights)

    @property
    def effects(self) -> Array:
        """R β: the coefficients on orthonormal columns."""
        effects: Array = self.solution.factor @ self.solution.coef[self.solution.kept, 0]
        return effects

    @property
    def _defined(self) -> Array:
        return np.where(self.solution.aliased, np.nan, 1.0)

    @property
    def coef(self) -> "pd.Series[float]":
        """The coefficients by name, NaN where aliased."""
        return pd.Series(self.solution.coef[:, 0] * self._defined, self.problem.design.names, name="estimate")

    @property
    def vcov(self) -> pd.DataFrame:
        """The coefficients' covariance matrix, robust or clustered if the fit is."""
        root, names = self.estimates.root * self._defined[:, None], self.problem.design.names
        return pd.DataFrame(root @ root.T, names, names)

    def tidy(self, *, level: float = 0.95) -> pd.DataFrame:
        """One row for each coefficient, with its test and its confidence interval."""
        estimates, defined = self.estimates, self._defined
        columns = wald_columns(estimates.coef * defined, row_norms(estimates.root) * defined, estimates.df, level)
        return tidy_frame({"term": self.problem.design.names, **columns})

    def per_row(self, values: Array, name: str) -> "pd.Series[float]":
        return pd.Series(values, self.problem.model.index, name=name)

    def with_data(self, columns: dict[str, Array]) -> pd.DataFrame:
        """The rows used, with new columns. One whose name the data already has ends in an underscore."""
        model = self.problem.model
        table = model.frame.table if model.rows is None else model.frame.table.iloc[model.rows]
        added: dict[str, Any] = {}
        for name, values in columns.items():
            while name in table.columns:
                name += "_"
            added[name] = values
        return table.assign(**added)

    def linear_predictor(self, matrix: ImplicitMatrix, offset: Array | None) -> Array:
        """Xβ + offset, from shifted columns so that huge means do not cancel."""
        summary = self.solution.summary
        centred = matrix.times(self.solution.shifted_fit()[: matrix.width, 0], summary.shift[: matrix.width])
        centred += summary.shift[self.solution.responses[0]]
        return centred if offset is None else centred + offset

    def predicted(self, frame: Frame | None) -> "tuple[Array, Array, pd.Index[Any]]":
        """The linear predictor and its standard error on new data or the fitted rows; NaN where it is unknown."""
        problem, design = self.problem, self.problem.design
        if frame is None:
            matrix, index = problem.matrix, problem.model.index
            offset = None if problem.offset is None else problem.model.used(problem.offset)
        else:
            (matrix, offset), index = design.on(frame), frame.table.index
        values = np.array(
            [self.linear_predictor(matrix, offset), np.sqrt(matrix.squared_norms(design.padded(self.estimates.root)))]
        )
        if self.solution.aliased.any():
            stray = matrix.squared_norms(design.padded(self.estimates.null_space))
            size = matrix.squared_norms(design.padded(np.diag(1 / self.estimates.scales)))
            if (unknown := stray > (1e3 * ESTIMABLE) ** 2 * size).any():
                values[:, unknown] = np.nan
                warn(
                    f"{counted(int(unknown.sum()), 'prediction')} cannot be estimated and left NaN, depending on the "
                    f"aliased {listing(self.aliased_names, 3)}. Take the aliased terms out to predict there."
                )
        if frame is not None and matrix.rows is not None:
            complete, values = values, np.full((2, frame.n_rows), np.nan)
            values[:, matrix.rows] = complete
        return values[0], values[1], index

    def notes(self) -> list[str]:
        return super().notes() + ([f"Tests use {self.covariance.description}."] if self.robust else [])

    def coefficient_table(self) -> Table:
        letter = "z" if self.covariance.df == np.inf else "t"
        headings = {"statistic": f"{letter} value", "p_value": f"Pr(>|{letter}|)"}
        tidy = self.tidy().drop(columns=["conf_low", "conf_high"])
        return tabulate(tidy, headings, title="Coefficients:", stars=True, missing="NA")


def new_frame(new: Data) -> Frame | None:
    return None if new is None else as_frame(new)
