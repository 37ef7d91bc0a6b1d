"""`rlm`: a linear model that resists outliers in the response."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, get_args

import numpy as np
import pandas as pd

from lineal.data.inputs import Data
from lineal.display import numbers
from lineal.display.blocks import Block
from lineal.errors import LinealError, counted
from lineal.formula.contrasts import Contrasts
from lineal.formula.labels import named_listing
from lineal.models.core.building import PerRow, build_problem
from lineal.models.core.estimates import Estimates
from lineal.models.core.fit import augmented
from lineal.models.core.information import Information
from lineal.models.core.linear_predictor import LinearPredictor, response_predictor
from lineal.models.core.model import Model
from lineal.models.core.problem import Problem
from lineal.models.core.units import ROWS, Units
from lineal.models.core.wording import null_model_line, summary_blocks, written_call
from lineal.models.linear.solving import LinearWorkingModel
from lineal.models.pooled.pooling import pooling
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.m_estimation import PSI, effective_sd, mad_scale
from lineal.options import chosen
from lineal.prose import say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PsiName: TypeAlias = Literal["huber", "bisquare"]
_MOST_STEPS = 1000
_CONVERGED = 1e-6  # The length of the last change in the residuals, in SDs. It bounds the change in standard errors.
_LOW_WEIGHT = 0.5


@pooling
def rlm(
    formula: str,
    data: Data,
    *,
    psi: PsiName = "huber",
    weights: PerRow = None,
    offset: PerRow = None,
    subset: PerRow = None,
    contrasts: Contrasts = None,
) -> "RobustModel":
    """Fit a linear model by M-estimation, as MASS::rlm does, so that outlying responses count for less.

    `psi` is "huber", which limits an outlier's pull, or "bisquare", which takes it away. The other options are `lm`'s.

    >>> li.rlm("mpg ~ wt", li.dataset("mtcars")).coef.round(2).tolist()
    [36.74, -5.25]
    """
    psi = chosen("psi", psi, get_args(PsiName))
    problem = build_problem(formula, data, {"weights": weights, "subset": subset}, offset=offset, contrasts=contrasts)
    return RobustModel._fitted_to(problem, psi)


@dataclass(frozen=True, eq=False, repr=False)
class RobustModel(Model):
    """The result of `rlm`. `sigma` is the residuals' robust SD, from their median absolute value."""

    _psi: PsiName
    _last_step: LinearWorkingModel
    _estimates: Estimates
    _weights: Array
    sigma: float

    @classmethod
    def _fitted_to(cls, given: Problem, psi: PsiName) -> Self:
        """Reweight least squares until the residuals settle, estimating their scale anew at each step."""
        problem = given.loaded("rlm")
        function = PSI[psi]
        step = start = LinearWorkingModel.fitted_to(problem)
        rows = start.on(problem)
        roots = np.sqrt(rows.case_weights)
        residuals = rows.pearson
        rounding = 1e-13 * float(np.linalg.norm(start.solution.summary.root[1:, -1]))
        for _ in range(_MOST_STEPS):
            scale = mad_scale(residuals[rows.counted])
            if scale * math.sqrt(start.n) <= 1e3 * rounding or not start.df_residual:
                raise LinealError("Half the rows or more are fitted exactly, so there is no scale for rlm. Use lm.")
            weights = function.weights(residuals / scale)
            step = LinearWorkingModel.fitted_to(problem, weights * rows.case_weights)
            if step.rank < start.rank:
                raise LinealError("The bisquare gives some level or term no weight at all. Use psi='huber'.")
            last_residuals = residuals
            residuals = step.on(problem).working * roots
            if np.linalg.norm(residuals - last_residuals) <= _CONVERGED * scale + rounding:
                break
        else:
            raise LinealError("rlm did not converge. Try the other psi, or fewer terms.")
        information = Information.of_solution(start.solution)
        root = information.inverse * effective_sd(function, residuals[rows.counted], scale, start.rank)
        estimates = Estimates(problem.design.names, step.solution.coef[:, 0], root, start.df_residual, information)
        return cls(problem, psi, step, estimates, weights, scale)

    def refit(self, problem: Problem) -> Self:
        return self._fitted_to(problem, self._psi)

    @property
    def title(self) -> str:
        return f"{PSI[self._psi].title} robust regression"

    @property
    def call(self) -> str:
        return written_call("li.rlm", self.problem, {"psi": repr(self._psi)})

    @property
    def estimates(self) -> Estimates:
        return self._estimates

    @property
    def units(self) -> Units:
        return ROWS

    @cached_property
    def predictors(self) -> tuple[LinearPredictor, ...]:
        return (response_predictor(self.problem, self._last_step.centred),)

    @property
    def robust_weights(self) -> "pd.Series[float]":
        """How much each row counts, from 1 for an ordinary row down to 0."""
        return pd.Series(self._weights, self.problem.loaded().model.index, name="robust_weight")

    @property
    def statistics(self) -> dict[str, Any]:
        return {"sigma": self.sigma, **super().statistics}

    @property
    def notes(self) -> list[str]:
        weights = self.robust_weights
        low = weights[weights < _LOW_WEIGHT].sort_values()
        note = f"Fitted by {self.title}."
        if len(low):
            note += say(
                " Under half weight is given to {}: {}.",
                counted(len(low), "row"),
                named_listing(map(str, low.index), most=5),
            )
        return [note, *super().notes, *self.problem.scoring_note()]

    def augment(self) -> pd.DataFrame:
        """Return the rows used, with fitted values, residuals and robust weights."""
        fitted, residuals = self._fitted_and_residuals()
        return augmented(self.problem.loaded(), {"fitted": fitted, "resid": residuals, "robust_weight": self._weights})

    def plot(
        self,
        which: str | int | Sequence[str | int] | None = None,
        *,
        x: str | Sequence[str] | None = None,
        by: str | None = None,
    ) -> "Figure":
        """Draw the residuals and their weights, or with `x` or "curve" the fit over the data."""
        from lineal.display.plots import diagnostics, scatter, style

        if which is not None or x is not None or by is not None:
            return super().plot(which, x=x, by=by)
        fitted, residuals = self._fitted_and_residuals()
        index = self.problem.loaded().model.index
        with style.panels(2, size=(3.3, 2.9)) as (figure, (left, right)):
            diagnostics.smoothed(left, fitted, residuals)
            diagnostics.zero_line(left)
            scatter.label_extremes(left, fitted, residuals, 1 - self._weights, index, 3)
            left.set(xlabel="Fitted value", ylabel="Residual")
            scatter.points(right, residuals, self._weights)
            right.set(xlabel="Residual", ylabel="Robust weight", ylim=(-0.05, 1.05))
        return figure

    def blocks(self) -> list[Block]:
        line = f"Robust residual SD: {numbers.number(self.sigma)} on {self._estimates.common_df} degrees of freedom"
        return summary_blocks(self, "Robust linear model", [line, *null_model_line(self)])
