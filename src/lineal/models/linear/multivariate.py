"""A linear model with several responses."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from lineal.data.columns import Matrix, Numeric
from lineal.data.inputs import Data
from lineal.display.blocks import Block
from lineal.errors import require_choice
from lineal.formula import syntax
from lineal.formula.design import response_column
from lineal.models.core.fit import Fit
from lineal.models.core.problem import Problem
from lineal.models.linear.lm import LinearModel, least_squares

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class MultivariateModel(Fit):
    """The result of `lm` with a cbind() response. `manova` tests its terms; `models` has each response's own fit."""

    vcov_kind: str

    @classmethod
    def fitted_to(cls, problem: Problem, vcov_kind: str) -> Self:
        return cls(problem, least_squares(problem), vcov_kind)

    def refit(self, problem: Problem) -> Self:
        return self.fitted_to(problem, self.vcov_kind)

    @cached_property
    def models(self) -> dict[str, LinearModel]:
        """All on the same rows."""
        model, fits = self.problem.model, {}
        whole, matrix = response_column(model)
        assert isinstance(matrix, Matrix)
        nodes = whole.children if whole.calls("cbind") else [syntax.name(whole.text + name) for name in matrix.names]
        for node, values in zip(nodes, matrix.columns, strict=True):
            terms = replace(model.terms, formula=replace(model.terms.formula, response=node))
            single = replace(model, terms=terms, variables={**model.variables, node: Numeric(values)})
            fits[node.label] = LinearModel.fitted_to(replace(self.problem, model=single), self.vcov_kind)
        return fits

    def _side_by_side(self, name: str) -> pd.DataFrame:
        columns = {response: getattr(fit, name) for response, fit in self.models.items()}
        return pd.DataFrame(
            {key: column.to_numpy() for key, column in columns.items()}, next(iter(columns.values())).index
        )

    def _stacked(self, table: Callable[[LinearModel], pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(
            {response: table(fit) for response, fit in self.models.items()}, names=["response"]
        ).reset_index(0)

    @property
    def coef(self) -> pd.DataFrame:
        return self._side_by_side("coef")

    @property
    def fitted(self) -> pd.DataFrame:
        return self._side_by_side("fitted")

    @property
    def residuals(self) -> pd.DataFrame:
        return self._side_by_side("residuals")

    def tidy(self, *, level: float = 0.95) -> pd.DataFrame:
        return self._stacked(lambda fit: fit.tidy(level=level)).reset_index(drop=True)

    def glance(self) -> pd.DataFrame:
        return self._stacked(LinearModel.glance).reset_index(drop=True)

    def augment(self) -> pd.DataFrame:
        tables = {"fitted": self.fitted, "resid": self.residuals}
        return self.with_data(
            {f"{kind}_{name}": table[name].to_numpy() for kind, table in tables.items() for name in table}
        )

    def predict(self, new: Data = None, *, interval: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """The rows of `new`, once for each response."""
        return self._stacked(lambda fit: fit.predict(new, interval=interval, level=level))

    def plot(self, response: str | None = None, which: Any = None) -> "Figure":
        """One response's diagnostic panels; the first's by default."""
        require_choice("response", response, (None, *self.models))
        return self.models[response or next(iter(self.models))].plot(which)

    def apa(self) -> str:
        return "\n".join(fit.apa() for fit in self.models.values())

    def blocks(self) -> list[Block]:
        return [block for fit in self.models.values() for block in fit.blocks()]
