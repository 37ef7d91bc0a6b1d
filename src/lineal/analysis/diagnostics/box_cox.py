"""The Box-Cox transformation, by maximum likelihood."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from lineal.analysis.requirements import (
    require_least_squares,
    require_model,
    require_residuals,
)
from lineal.data.frame import as_series
from lineal.data.inputs import Data
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph
from lineal.display.result import Result
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError, require_proportion
from lineal.formula.design import response_column
from lineal.formula.syntax import quoted
from lineal.models.core.model import Model
from lineal.models.core.residuals import Residuals
from lineal.models.linear.lm import lm
from lineal.numerics.arrays import Array
from lineal.numerics.curves.roots import monotone_root
from lineal.numerics.distributions.tails import chisq_p_value, t_critical
from lineal.numerics.glm.families import normal_log_lik
from lineal.numerics.linalg.least_squares import solve
from lineal.numerics.linalg.row_summary import summarise

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CUSTOMARY = (1, 0, 0.5, -1, -0.5, 2, -2)


@dataclass(frozen=True, eq=False, repr=False)
class BoxCox(Result):
    """The result of `box_cox`."""

    model: Model
    fit: Residuals
    level: float

    @cached_property
    def _logs(self) -> Array:
        return np.log(np.where(self.fit.response > 0, self.fit.response, 1))

    def log_lik(self, power: float) -> float:
        """Dividing by the geometric mean takes the place of the Jacobian."""
        fit, centre = self.fit, float(self._logs[self.fit.counted].mean())
        # An intercept absorbs the constant that centring the logs adds; without one it must stay.
        logs = self._logs - centre * fit.problem.design.terms.intercept
        transformed = np.expm1(np.clip(power * logs, -150, 150)) / power if power else logs
        summary, kept = (
            summarise(fit.problem.matrix.with_values([transformed]), fit.prior_weights),
            fit.fit.solution.kept,
        )
        rss = solve(summary, fit.fit.solution.predictors[kept], fit.fit.solution.responses, np.zeros(len(kept))).rss[0]
        jacobian = -centre if fit.problem.design.terms.intercept else (power - 1) * centre
        return normal_log_lik(float(rss), fit.fit.n, fit.problem.log_weights) + fit.fit.n * jacobian

    @cached_property
    def figures(self) -> dict[str, float]:
        from scipy.optimize import minimize_scalar

        spread = float(self._logs[self.fit.counted].std())
        best = minimize_scalar(lambda power: -self.log_lik(power), (0, 1 / max(spread, 1)), tol=1e-7)
        power, peak, step = float(best.x), -float(best.fun), 0.01 / spread
        curvature = (2 * peak - self.log_lik(power - step) - self.log_lik(power + step)) / step**2
        if not curvature > 0 or abs(power) * spread > 30:
            raise LinealError("The likelihood has no maximum in λ, so no power suits this response. Leave it as it is.")
        error, reach = curvature**-0.5, float(t_critical(self.level, math.inf))

        def limit(sign: int) -> float:
            def excess(distance: float) -> float:
                return math.sqrt(2 * max(peak - self.log_lik(power + sign * max(distance, 0)), 0)) - reach

            return power + sign * monotone_root(excess, reach * error, error / 4, rising=True)

        tests = {
            f"p_{name}": float(chisq_p_value(2 * (peak - self.log_lik(at)), 1))
            for name, at in (("log", 0), ("none", 1))
        }
        return {
            "estimate": power,
            "std_error": error,
            "conf_low": limit(-1),
            "conf_high": limit(1),
            "log_lik": peak,
            **tests,
        }

    @property
    def lambda_(self) -> float:
        return self.figures["estimate"]

    @property
    def rounded(self) -> float:
        """A customary power if the interval holds one."""
        low, high = self.figures["conf_low"], self.figures["conf_high"]
        return next((power for power in _CUSTOMARY if low <= power <= high), round(self.lambda_, 2))

    def tidy(self) -> pd.DataFrame:
        """λ with its profile interval, and the likelihood-ratio tests of a log and of no transformation."""
        return one_row({"term": "lambda", **self.figures})

    def transform(self, y: Any) -> Any:
        """(y^λ − 1) / λ."""
        if (np.asarray(y) <= 0).any():
            raise LinealError("Only positive values can be transformed. Add a constant, or drop the others.")
        return special.boxcox(y, self.lambda_)

    def inverse(self, transformed: Any) -> Any:
        return special.inv_boxcox(transformed, self.lambda_)

    def apa(self) -> str:
        interval = apa.interval(self.figures["conf_low"], self.figures["conf_high"], self.level)
        return f"The Box-Cox power for {self.fit.problem.response_label} was λ = {apa.value(self.lambda_)}, {interval}."

    def blocks(self) -> list[Block]:
        shown, power = {key: numbers.number(value) for key, value in self.figures.items()}, self.rounded
        response = response_column(self.fit.problem.model)[0]
        y = response.text if response.kind in ("name", "call") else f"({response.text})"
        advice = {1: "no transformation", 0: f"log({response.text})", 0.5: f"sqrt({response.text})"}.get(
            power, f"I(({y}^{power:g} - 1) / {power:g})"
        )
        lines = [
            (
                f"λ = {shown['estimate']}, {numbers.percent(self.level)} interval {shown['conf_low']} to"
                f" {shown['conf_high']}"
            ),
            (
                f"Against a log: p-value {numbers.p_value(self.figures['p_log'])}. Against none:"
                f" {numbers.p_value(self.figures['p_none'])}."
            ),
            f"Suggested: {advice}.",
            *["The interval and tests rest on the normal likelihood, not on the fit's robust errors."]
            * self.model.estimates.is_robust,
        ]
        return [
            Heading(f"Box-Cox transformation: {self.model.formula}"),
            Paragraph("\n".join(lines + self.fit.problem.notes())),
        ]

    @property
    def profile(self) -> pd.DataFrame:
        powers = self.lambda_ + self.figures["std_error"] * np.linspace(-5, 5, 25)
        return tidy_frame({"lambda_": powers, "log_lik": [self.log_lik(power) for power in powers]})

    def plot(self) -> "Figure":
        from lineal.display.plots import style

        profile, figures = self.profile, self.figures
        with style.panels() as (figure, (axes,)):
            axes.plot(profile["lambda_"], profile["log_lik"], color=style.BLUE)
            axes.axvspan(figures["conf_low"], figures["conf_high"], color=style.BLUE, alpha=0.12, lw=0)
            axes.axvline(self.lambda_, color=style.GREY, ls="--", lw=0.9)
            axes.set(
                xlabel="λ",
                ylabel="Log-likelihood",
                title=f"λ = {self.lambda_:.2f}, with its {numbers.percent(self.level)} interval",
            )
        return figure


def box_cox(fit: Any, data: Data = None, *, level: float = 0.95) -> BoxCox:
    """Find the power λ that makes a fit's response, or a column, most nearly normal with constant variance.

    Give a fit from `lm`, an array, or a column's name and the data.

    >>> round(li.box_cox(li.lm("mpg ~ wt + hp", li.dataset("mtcars"))).lambda_, 2)
    -0.12
    """
    require_proportion("level", level)
    if isinstance(fit, str):
        fit = lm(fit if "~" in fit else f"{quoted(fit)} ~ 1", data)
    elif not isinstance(fit, Result):
        name = str((column := as_series(fit, "The column")).name or "x")
        fit = lm(f"{quoted(name)} ~ 1", {name: column})
    model = require_model(fit, "box_cox")
    require_least_squares(model, "box_cox", "Choose a glm's link, or a gls fit's variance function, instead.")
    rows = require_residuals(model, "box_cox")
    if rows.problem.offset is not None:
        raise LinealError("An offset is on the response's present scale, so it cannot be transformed. Make it a term.")
    if (least := rows.response[rows.counted].min()) <= 0:
        raise LinealError(
            f"box_cox needs positive values, but '{model.problem.response_label}' goes down to {least:g}. Add a"
            " constant."
        )
    result = BoxCox(model, rows, level)
    _ = result.figures
    return result
