"""The Box-Cox transformation, by maximum likelihood."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from lineal.analysis.requirements import require_least_squares, require_model, require_residuals
from lineal.data.frame import as_series
from lineal.data.inputs import Data
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError, require_proportion, warnings_noted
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
from lineal.options import refuse_unused
from lineal.prose import either, join, paper_string, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Transformed: TypeAlias = "float | Array | pd.Series[float]"

_CUSTOMARY = (1, 0, 0.5, -1, -0.5, 2, -2)
_LARGEST_EXPONENT = 150  # The squares of larger exponentials could overflow.
_TOLERANCE = 1e-7
# These two are powers multiplied by the standard deviation of the log response, which sets the scale of λ.
_DIFFERENCE_STEP = 0.01
_LARGEST_POWER = 30
_PROFILE_ERRORS = 5
_PROFILE_POINTS = 25


@dataclass(frozen=True, eq=False, repr=False)
class BoxCox(Result):
    """The result of `box_cox`."""

    model: Model
    residuals: Residuals
    level: float
    warnings: tuple[str, ...] = ()

    @cached_property
    def _logs(self) -> Array:
        """The log response. Only a row of zero weight can have a response that is not positive."""
        response = self.residuals.response
        return np.log(np.where(response > 0, response, 1))

    def log_lik(self, power: float) -> float:
        """Return the profile log-likelihood of a power."""
        problem = self.residuals.problem
        n = self.residuals.fit.n
        mean_log = float(self._logs[self.residuals.counted].mean())
        if problem.design.terms.intercept:
            # Dividing by the geometric mean keeps the powers in range, and the intercept absorbs the shift it makes.
            logs = self._logs - mean_log
            log_jacobian = -mean_log
        else:
            logs = self._logs
            log_jacobian = (power - 1) * mean_log
        transformed = logs
        if power:
            transformed = np.expm1(np.clip(power * logs, -_LARGEST_EXPONENT, _LARGEST_EXPONENT)) / power
        return normal_log_lik(self._rss(transformed), n, problem.log_weights) + n * log_jacobian

    def _rss(self, response: Array) -> float:
        """Return the residual sum of squares of another response on the model's columns."""
        residuals = self.residuals
        solution = residuals.fit.solution
        summary = summarise(residuals.problem.matrix.with_values([response]), residuals.prior_weights)
        columns = solution.predictors[solution.kept]
        return float(solve(summary, columns, solution.responses, np.zeros(len(columns))).rss[0])

    @cached_property
    def figures(self) -> dict[str, float]:
        """The numbers that `tidy` gives, by column name."""
        from scipy.optimize import minimize_scalar

        spread = float(self._logs[self.residuals.counted].std())
        best = minimize_scalar(lambda power: -self.log_lik(power), (0, 1 / max(spread, 1)), tol=_TOLERANCE)
        power = float(best.x)
        peak = -float(best.fun)
        step = _DIFFERENCE_STEP / spread
        curvature = (2 * peak - self.log_lik(power - step) - self.log_lik(power + step)) / step**2
        if not curvature > 0 or abs(power) * spread > _LARGEST_POWER:
            raise LinealError("The likelihood has no maximum in λ, so no power suits this response. Leave it as it is.")
        error = curvature**-0.5
        return {
            "estimate": power,
            "std_error": error,
            "conf_low": self._profile_limit(power, peak, error, direction=-1),
            "conf_high": self._profile_limit(power, peak, error, direction=1),
            "log_lik": peak,
            "p_log": float(chisq_p_value(2 * (peak - self.log_lik(0)), 1)),
            "p_none": float(chisq_p_value(2 * (peak - self.log_lik(1)), 1)),
        }

    def _profile_limit(self, power: float, peak: float, error: float, direction: int) -> float:
        """Return the power, on one side of the best, at which the likelihood ratio becomes significant."""
        critical = float(t_critical(self.level, math.inf))

        def excess(distance: float) -> float:
            fall = peak - self.log_lik(power + direction * max(distance, 0))
            return math.sqrt(2 * max(fall, 0)) - critical

        return power + direction * monotone_root(excess, critical * error, error / 4, rising=True)

    @property
    def lambda_(self) -> float:
        """The most likely power."""
        return self.figures["estimate"]

    @property
    def rounded(self) -> float:
        """A customary power if the interval holds one, and otherwise λ to two decimals."""
        for power in _CUSTOMARY:
            if self.figures["conf_low"] <= power <= self.figures["conf_high"]:
                return power
        return round(self.lambda_, 2)

    def tidy(self) -> pd.DataFrame:
        """Return λ with its profile interval, and the likelihood-ratio tests of a log and of no transformation."""
        return one_row({"term": "lambda", **self.figures})

    def transform(self, y: ArrayLike) -> Transformed:
        """Return (y^λ − 1) / λ."""
        if (np.asarray(y) <= 0).any():
            raise LinealError("Only positive values can be transformed. Add a constant, or drop the others.")
        transformed: Transformed = special.boxcox(y, self.lambda_)
        return transformed

    def inverse(self, transformed: ArrayLike) -> Transformed:
        """Return transformed values to the response's own scale."""
        values: Transformed = special.inv_boxcox(transformed, self.lambda_)
        return values

    def _statements(self) -> list[Statement]:
        power = apa.with_interval(self.lambda_, self.figures["conf_low"], self.figures["conf_high"], self.level)
        figures = say("λ = {}", power)
        sentence = say("The Box-Cox power for {} was {}.", self.model.problem.response_label, figures)
        return [Statement(sentence, figures, ["lambda"])]

    @property
    def notes(self) -> list[str]:
        """What a reader of the result must know."""
        notes = []
        if self.model.estimates.is_robust:
            notes.append("The interval and tests rest on the normal likelihood, not on the fit's robust errors.")
        return list(dict.fromkeys([*notes, *self.model.problem.notes(), *self.warnings]))

    def blocks(self) -> list[Block]:
        figures = self.figures
        interval = f"{numbers.number(figures['conf_low'])} to {numbers.number(figures['conf_high'])}"
        against_log = numbers.p_value(figures["p_log"])
        against_none = numbers.p_value(figures["p_none"])
        lines = [
            f"λ = {numbers.number(self.lambda_)}, {numbers.percent(self.level)} interval {interval}",
            f"Against a log: p-value {against_log}. Against none: {against_none}.",
            f"Suggested: {self._suggestion()}.",
            *self.notes,
        ]
        tests = say(
            "The likelihood-ratio test of a logarithm gave {}, and that of no transformation {}.",
            apa.p(figures["p_log"]),
            apa.p(figures["p_none"]),
        )
        in_paper = join(" ", [self._statements()[0].sentence, tests, *self.notes])
        return [
            Heading(f"Box-Cox transformation: {self.model.formula}"),
            Paragraph(either(join("\n", lines), in_paper)),
        ]

    def _suggestion(self) -> str:
        """Return the response under the rounded power, as a formula would have it."""
        power = self.rounded
        response, _ = response_column(self.residuals.problem.model)
        if power == 1:
            return "no transformation"
        if power == 0:
            return f"log({response.text})"
        if power == 0.5:
            return f"sqrt({response.text})"
        base = response.text if response.kind in ("name", "call") else f"({response.text})"
        return f"I(({base}^{power:g} - 1) / {power:g})"

    @property
    def profile(self) -> pd.DataFrame:
        """The log-likelihood at powers around λ."""
        steps = np.linspace(-_PROFILE_ERRORS, _PROFILE_ERRORS, _PROFILE_POINTS)
        powers = self.lambda_ + self.figures["std_error"] * steps
        return tidy_frame({"lambda_": powers, "log_lik": [self.log_lik(power) for power in powers]})

    def plot(self) -> "Figure":
        """Draw the profile log-likelihood, with λ and its interval."""
        from lineal.display.plots import style

        profile = self.profile
        figures = self.figures
        with style.panels() as (figure, (axes,)):
            axes.plot(profile["lambda_"], profile["log_lik"], color=style.BLUE)
            axes.axvspan(figures["conf_low"], figures["conf_high"], color=style.BLUE, alpha=0.12, lw=0)
            axes.axvline(self.lambda_, color=style.GREY, ls="--", lw=0.9)
            axes.set(
                xlabel="λ",
                ylabel="Log-likelihood",
                title=paper_string(self._statements()[0].figures),
            )
        return figure


def box_cox(fit: Model | str | ArrayLike, data: Data = None, *, level: float = 0.95) -> BoxCox:
    """Find the power λ that makes a fit's response, or a column, most nearly normal with constant variance.

    Give a fit from `lm`, an array, or a column's name and the data.

    >>> round(li.box_cox(li.lm("mpg ~ wt + hp", li.dataset("mtcars"))).lambda_, 2)
    -0.12
    """
    require_proportion("level", level)
    with warnings_noted() as warnings:
        model = _model_of(fit, data)
    require_least_squares(model, "box_cox", "Choose a glm's link, or a gls fit's variance function, instead.")
    residuals = require_residuals(model, "box_cox")
    if residuals.problem.offset is not None:
        raise LinealError("An offset is on the response's present scale, so it cannot be transformed. Make it a term.")
    least = residuals.response[residuals.counted].min()
    if least <= 0:
        response = model.problem.response_label
        raise LinealError(f"box_cox needs positive values, but '{response}' goes down to {least:g}. Add a constant.")
    result = BoxCox(model, residuals, level, tuple(warnings))
    _ = result.figures  # A likelihood with no maximum is refused now, and not when the result is printed.
    return result


def _model_of(given: Model | str | ArrayLike, data: Data) -> Model:
    """Return the fit that was given, or fit a formula, or fit the mean of a column."""
    if isinstance(given, str):
        formula = given if "~" in given else f"{quoted(given)} ~ 1"
        return require_model(lm(formula, data), "box_cox")
    if isinstance(given, Result):
        refuse_unused("a fit has its own data", data=data is not None)
        return require_model(given, "box_cox")
    refuse_unused("the values themselves were given", data=data is not None)
    column = as_series(given, "The column")
    name = str(column.name or "x")
    return require_model(lm(f"{quoted(name)} ~ 1", {name: column}), "box_cox")
