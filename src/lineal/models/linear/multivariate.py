"""A linear model with several responses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from lineal.data.columns import Matrix, Numeric
from lineal.data.inputs import Data
from lineal.display.blocks import Block
from lineal.display.statements import Statement
from lineal.errors import require_choice
from lineal.formula import syntax
from lineal.formula.design import response_column
from lineal.models.core.capabilities import SeveralResponses, SumsOfSquares
from lineal.models.core.fit import FormulaFit, augmented
from lineal.models.core.problem import Problem
from lineal.models.core.protocol import aliasing_note
from lineal.models.core.vcov_options import Vcov
from lineal.models.linear.linear_model import LinearModel, fit_linear
from lineal.models.linear.normal_model import Interval
from lineal.models.linear.solving import least_squares
from lineal.numerics.linalg.least_squares import Solution
from lineal.prose import say

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class MultivariateModel(FormulaFit):
    """The result of `lm` with a cbind() response. `manova` tests its terms; `models` has each response's own fit."""

    _solution: Solution
    _vcov: Vcov

    @property
    def title(self) -> str:
        return "multivariate linear regression"

    @property
    def notes(self) -> list[str]:
        aliased = [self.problem.design.names[j] for j in np.flatnonzero(self._solution.aliased)]
        return [*self.problem.notes(), *aliasing_note(self.problem, aliased)]

    def refit(self, problem: Problem) -> Self:
        return type(self)(problem, least_squares(problem), self._vcov)

    def _offer(self, kind: object) -> object:
        if kind in (SeveralResponses, SumsOfSquares):
            names = [node.label for node in self._response_nodes]
            return SeveralResponses(self._solution, self.n, names, is_robust=self._vcov != "classical")
        return None

    @property
    def _response_nodes(self) -> Sequence[syntax.Node]:
        whole, matrix = response_column(self.problem.head.model)
        assert isinstance(matrix, Matrix)
        if whole.calls("cbind") and len(whole.children) == len(matrix.names):
            return whole.children
        return [syntax.name(whole.text + suffix) for suffix in matrix.names]

    @cached_property
    def models(self) -> dict[str, LinearModel]:
        """Each response's own fit, all on the same rows."""
        problem = self.problem.loaded()
        model = problem.model
        _, matrix = response_column(model)
        assert isinstance(matrix, Matrix)
        fits = {}
        for node, values in zip(self._response_nodes, matrix.columns, strict=True):
            terms = replace(model.terms, formula=replace(model.terms.formula, response=node))
            single = replace(model, terms=terms, variables={**model.variables, node: Numeric(values)})
            fits[node.label] = fit_linear(problem.with_model(single), self._vcov)
        return fits

    @property
    def coef(self) -> pd.DataFrame:
        return _side_by_side({response: fit.coef for response, fit in self.models.items()})

    @property
    def fitted(self) -> pd.DataFrame:
        return _side_by_side({response: fit.fitted for response, fit in self.models.items()})

    @property
    def residuals(self) -> pd.DataFrame:
        return _side_by_side({response: fit.residuals for response, fit in self.models.items()})

    def tidy(self, *, level: float = 0.95) -> pd.DataFrame:
        tables = {response: fit.tidy(level=level) for response, fit in self.models.items()}
        return _stacked(tables).reset_index(drop=True)

    def glance(self) -> pd.DataFrame:
        return _stacked({response: fit.glance() for response, fit in self.models.items()}).reset_index(drop=True)

    def augment(self) -> pd.DataFrame:
        fitted = {f"fitted_{response}": fit.fitted.to_numpy() for response, fit in self.models.items()}
        residuals = {f"resid_{response}": fit.residuals.to_numpy() for response, fit in self.models.items()}
        return augmented(self.problem.loaded(), fitted | residuals)

    def predict(self, new: Data = None, *, interval: Interval | None = None, level: float = 0.95) -> pd.DataFrame:
        """Predict the rows of `new`, once for each response."""
        tables = {response: fit.predict(new, interval=interval, level=level) for response, fit in self.models.items()}
        return _stacked(tables)

    def plot(self, response: str | None = None, which: str | int | Sequence[str | int] | None = None) -> "Figure":
        """Draw one response's diagnostic panels, by default the first's."""
        require_choice("response", response, (None, *self.models))
        return self.models[response or next(iter(self.models))].plot(which)

    def _statements(self) -> list[Statement]:
        statements = []
        for fit in self.models.values():
            whole, *others = fit._statements()
            opening = say("For {}, ", fit.problem.response_label)
            statements += [
                whole,
                *(each._replace(sentence=each.sentence and opening + each.sentence) for each in others),
            ]
        return statements

    def blocks(self) -> list[Block]:
        return [block for fit in self.models.values() for block in fit.blocks()]


def _side_by_side(columns: "Mapping[str, pd.Series[float]]") -> pd.DataFrame:
    """The columns share an index, which may have repeats that pandas could not align."""
    index = next(iter(columns.values())).index
    return pd.DataFrame({response: column.to_numpy() for response, column in columns.items()}, index)


def _stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["response"]).reset_index(0)
