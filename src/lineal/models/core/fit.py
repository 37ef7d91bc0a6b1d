"""What every fitted formula has."""

from abc import abstractmethod
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from lineal.data.inputs import Data
from lineal.display.result import Result
from lineal.errors import listing
from lineal.models.core.problem import Problem
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.least_squares import Solution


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

    @cached_property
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

    def with_data(self, columns: dict[str, Array]) -> pd.DataFrame:
        """The rows used, with new columns. One whose name the data already has ends in an underscore."""
        model = self.problem.model
        table = model.frame.table if model.rows is None else model.frame.table.iloc[model.rows]
        added: dict[str, Any] = {}
        for name, values in columns.items():
            while name in table.columns:
                name += "_"
            added[name] = values
        table = table.assign(**added)
        table.attrs = deepcopy(model.frame.attrs)
        return table
