"""What every fit has, and what every fit of a formula has."""

from abc import abstractmethod
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Self, TypeVar, cast

import pandas as pd

from lineal.data.imputed import Imputed
from lineal.data.inputs import Data
from lineal.display.result import Result
from lineal.errors import LinealError
from lineal.models.core.building import on_other_data
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.numerics.arrays import Array

Capability = TypeVar("Capability")


class Fit(Result):
    """A fitted model of any kind. An analysis asks it for a capability, and never asks its class."""

    @property
    @abstractmethod
    def title(self) -> str:
        """The kind of model, as a sentence would name it. Fits are compared only if their titles are the same."""

    @property
    @abstractmethod
    def notes(self) -> list[str]:
        """What a reader of any table from this fit must know."""

    @abstractmethod
    def glance(self) -> pd.DataFrame:
        """Return the whole-model figures."""

    def capability(self, kind: Callable[..., Capability]) -> Capability | None:
        """Return the fit's capability of this kind, or None if the model has not opted into it."""
        # The kind is a class. It is typed as a callable because type checkers take no abstract class for type[...].
        return cast("Capability | None", self._offer(kind))

    def _offer(self, kind: object) -> object:
        """A model opts into a capability by returning it here."""
        return None


@dataclass(frozen=True, eq=False, repr=False)
class FormulaFit(Fit):
    """A fit of a formula. `problem` is the formula met with its data."""

    problem: Problem

    @abstractmethod
    def refit(self, problem: Problem) -> Self:
        """Fit the same kind of model, with the same options, to another problem."""

    @property
    def formula(self) -> str:
        """The formula as text."""
        return self.problem.terms.formula.text

    @property
    def n(self) -> int:
        """The number of rows used, less any of zero weight."""
        return self.problem.n

    def update(self, formula: str = ". ~ .", data: Data = None) -> Self:
        """Fit a changed formula, or other data, with the same options. A dot stands for what was there.

        >>> li.lm("mpg ~ wt * hp", li.dataset("mtcars")).update("log(.) ~ . - wt:hp + am").formula
        'log(mpg) ~ wt + hp + am'
        """
        if data is None:
            return self.refit(self.problem.updated(formula))
        if isinstance(data, Imputed):
            raise LinealError("This fit is of one table. To pool over imputed data, give that to the model's function.")
        return self.refit(on_other_data(self.problem, formula, data))

    def model_matrix(self) -> pd.DataFrame:
        """Return the design matrix of the rows used, with R's column names."""
        problem = self.problem.loaded("The model matrix")
        values = problem.matrix.block(slice(None))
        if not problem.design.terms.intercept:
            values = values[1:]
        return pd.DataFrame(values.T, problem.model.index, problem.design.names, copy=False)


def augmented(problem: LoadedProblem, columns: dict[str, Array]) -> pd.DataFrame:
    """Return the rows used, with new columns. One whose name the data already has ends in an underscore."""
    table = problem.frame.table
    if problem.model.rows is not None:
        table = table.iloc[problem.model.rows]
    added = {}
    for name, values in columns.items():
        while name in table.columns:
            name += "_"
        added[name] = values
    table = table.assign(**added)
    table.attrs = deepcopy(problem.frame.attrs)
    return table
