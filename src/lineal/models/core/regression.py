"""What all regressions with one response share."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
import pandas as pd

from lineal.data.frame import Frame
from lineal.data.inputs import Data, as_frame, as_source
from lineal.data.streams.source import Outcome
from lineal.display import apa
from lineal.display.blocks import Table, tabulate
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError, counted, listing, suggestion, warn
from lineal.formula.design import response_column
from lineal.models.core.covariance import Covariance, leverage, meat_of, sandwich
from lineal.models.core.estimates import ESTIMABLE, Estimates, wald_columns
from lineal.models.core.fit import Fit
from lineal.models.core.grid import Grid
from lineal.models.core.predictions import Predictions
from lineal.models.core.problem import Problem
from lineal.models.core.scales import Scale
from lineal.numerics.arrays import Array, row_norms
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Regression(Fit):
    """`vcov_kind` is "classical" or "HC0" to "HC3"."""

    vcov_kind: str
    is_generalised: ClassVar[bool] = False
    function: ClassVar[str] = "lm"

    @property
    @abstractmethod
    def dispersion(self) -> float:
        """The variance of a row of weight 1."""

    @property
    @abstractmethod
    def deviance(self) -> float: ...

    @property
    @abstractmethod
    def log_lik(self) -> float: ...

    @property
    @abstractmethod
    def parameter_count(self) -> int: ...

    @property
    @abstractmethod
    def figures(self) -> dict[str, Any]:
        """The columns of `glance`."""

    @property
    @abstractmethod
    def scale(self) -> Scale: ...

    @property
    @abstractmethod
    def shifted_coef(self) -> Array:
        """Gives the linear predictor from the shifted columns, in which huge means do not cancel."""

    @property
    @abstractmethod
    def response(self) -> Array: ...

    @property
    @abstractmethod
    def eta(self) -> Array:
        """The linear predictor, offset included."""

    @property
    @abstractmethod
    def working_residuals(self) -> Array:
        """The residuals of the last least-squares step."""

    @abstractmethod
    def model_words(self) -> str:
        """The test of the whole model, in APA style."""

    def own_arguments(self) -> dict[str, str]:
        """As code, those that only this kind of model takes."""
        return {}

    @property
    def call(self) -> str:
        """The code that gives this fit."""
        options = {
            role: repr(value) if isinstance(value, str) else "..." for role, value in self.problem.options.items()
        }
        options |= {"vcov": repr(self.vcov_kind)} if self.robust else {}
        options |= {"contrasts": repr(self.problem.contrasts)} if self.problem.contrasts else {}
        written = "".join(f", {name}={value}" for name, value in (options | self.own_arguments()).items())
        return f"li.{self.function}({self.formula!r}, data{written})"

    @property
    def means(self) -> Array:
        return self.eta

    @property
    def prior_weights(self) -> Array | None:
        return self.problem.weights

    @property
    def working_weights(self) -> Array | None:
        """The weights of the last least-squares step."""
        return self.prior_weights

    @property
    def counted(self) -> Array | slice:
        """Which of the rows in use have weight."""
        return slice(None) if self.prior_weights is None else self.prior_weights > 0

    @property
    def raw_residuals(self) -> Array:
        return self.working_residuals

    @property
    def pearson_residuals(self) -> Array:
        weights = self.working_weights
        return self.working_residuals if weights is None else self.working_residuals * np.sqrt(weights)

    @property
    def deviance_residuals(self) -> Array:
        return self.pearson_residuals

    @cached_property
    def unexplained(self) -> Array:
        """1 − leverage, NaN for a row that is fitted exactly whatever its response."""
        return np.where(self.hat < 1, 1 - self.hat, np.nan)

    @property
    def standardised_residuals(self) -> Array:
        standardised: Array = self.deviance_residuals / np.sqrt((self.dispersion or math.nan) * self.unexplained)
        return standardised

    @property
    def cooks_distances(self) -> Array:
        scale = self.dispersion * self.solution.rank or math.nan
        distances: Array = (self.pearson_residuals / self.unexplained) ** 2 * self.hat / scale
        return distances

    @property
    def response_label(self) -> str:
        return self.problem.model.frame.label(response_column(self.problem.head.model)[0].label)

    @property
    def plain_response_label(self) -> str:
        """What a back-transformed prediction is of."""
        return self.response_label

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
        return sandwich(self, self.each(meat_of))

    def on(self, part: Problem) -> Self:
        """The same coefficients beside some rows, as if those were the fit's own."""
        return replace(self, problem=part)

    def detached(self) -> Self:
        """Light enough to send to each part of streamed data, and of use only for `on`."""
        return replace(self, problem=cast("Problem", None))

    def each(self, work: "Callable[[Self], Outcome]") -> Iterator[Outcome]:
        """One pass over the fit's rows, part by part."""
        if not self.problem.streamed:
            return iter([work(self)])
        light = self.detached()
        return self.problem.each(lambda part: work(light.on(part)))

    @cached_property
    def on_sample(self) -> Self:
        """The fit itself, or for streamed data a refit to a sample."""
        return self.refit(self.problem.sample) if self.problem.streamed else self

    def lazily(self, new: Data, make: Callable[[Self, Frame | None], pd.DataFrame]) -> Any:
        """A table for each part of streamed new data, or of the fit's own streamed rows; None if there are no parts."""
        source, problem = as_source(new), self.problem
        if source is None and not (new is None and problem.streamed):
            return None
        light, whole = self.detached(), {"n": self.n, "covariance": self.covariance}
        recipe: Any = getattr(problem, "recipe", None)
        stand_in = problem.head if source else None

        def table(frame: Frame) -> pd.DataFrame:
            local = light.on(stand_in or recipe.on(frame))
            vars(local).update(whole)  # What the whole fit knows, where this one would work it out from its part.
            return make(local, frame if source else None)

        return (source or cast("Any", problem.model).source).lazily(table, None)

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

    def glance(self) -> pd.DataFrame:
        """One row of whole-model figures. The model's test is Wald's if the fit is robust or clustered."""
        return one_row(self.figures)

    def overall_wald(self) -> float:
        """Chi-squared for all coefficients but the intercept."""
        tested = np.eye(self.solution.rank)[:, self.problem.design.terms.intercept :]
        return self.covariance.wald(tested, self.effects) if tested.size else math.nan

    @property
    def _untestable(self) -> bool:
        return (
            self.robust and self.solution.rank > self.problem.design.terms.intercept and math.isnan(self.overall_wald())
        )

    def information_criteria(self, n: int | None = None) -> dict[str, float]:
        log_lik, count = self.log_lik, self.parameter_count
        return {"log_lik": log_lik, "aic": 2 * (count - log_lik), "bic": math.log(n or self.n) * count - 2 * log_lik}

    @property
    def fitted(self) -> "pd.Series[float]":
        return pd.Series(self.means, self.problem.model.index, name="fitted")

    @property
    def residuals(self) -> "pd.Series[float]":
        return pd.Series(self.raw_residuals, self.problem.model.index, name="resid")

    def augment(self) -> pd.DataFrame:
        """The rows used, with fitted values, residuals, leverage, standardised residuals and Cook's distance."""
        if (lazy := self.lazily(None, lambda fit, _: fit.augment())) is not None:
            return cast("pd.DataFrame", lazy)
        columns = {"fitted": self.means, "resid": self.raw_residuals, "hat": self.hat}
        return self.with_data(columns | {"std_resid": self.standardised_residuals, "cooks_d": self.cooks_distances})

    def apa(self, term: str | None = None, *, level: float = 0.95) -> str:
        """The model's test and a line for each coefficient, or one coefficient's figures alone."""
        rows = {row["term"]: row for row in self.tidy(level=level).to_dict("records")}
        if term is not None:
            if term not in rows:
                raise LinealError(f"The model has no coefficient '{term}'. {suggestion(term, rows)}")
            return self.estimate_words(rows[term], level)
        lines = (
            [f"The model of {self.response_label}: {self.model_words()}."]
            if not math.isnan(self.figures["p_value"])
            else []
        )
        shown = list(rows)[self.problem.design.terms.intercept and len(rows) > 1 :]
        return "\n".join(lines + [f"{name}: {self.estimate_words(rows[name], level)}." for name in shown])

    def estimate_words(self, row: dict[Any, Any], level: float, symbol: str = "b") -> str:
        if math.isnan(row["estimate"]):
            return "not estimable"
        words = f"{symbol} = {apa.value(row['estimate'])}, SE = {apa.value(row['std_error'])}, "
        test = apa.t_test(row["statistic"], row["p_value"], self.covariance.df)
        if not (self.is_generalised and self.scale.ratio):
            return f"{words}{apa.interval(row['conf_low'], row['conf_high'], level)}, {test}"
        ratio, low, high = np.exp(np.minimum([row["estimate"], row["conf_low"], row["conf_high"]], 700))
        name = "OR" if self.scale.ratio == "odds ratio" else self.scale.ratio
        return f"{words}{test}, {name} = {apa.value(ratio)}, {apa.interval(low, high, level)}"

    def plot(self, which: Any = None, *, x: str | Sequence[str] | None = None, by: str | None = None) -> "Figure":
        """Draw four diagnostic panels, "all" six, or those given by name or by R's numbers 1 to 6.

        "added_variable" and "component_residual" have a panel for each predictor, or for those in `x`. "curve" draws
        the fit over the data along `x`, with a line for each value of `by`.
        """
        from lineal.models.core import fit_plots

        if which == "curve" or (which is None and x is not None):
            grid = Grid(self, weights="proportional")
            names = [x] if isinstance(x, str) else list(x or list(grid.variables)[:1])
            return Predictions.of(self, grid, names + ([by] if by else []), self.scale, 0.95).plot()
        if which in ("added_variable", "component_residual"):
            return (fit_plots.added_variable if which == "added_variable" else fit_plots.component_residual)(self, x)
        return fit_plots.diagnostic_panels(self, which)

    def linear_predictor(self, matrix: ImplicitMatrix, offset: Array | None) -> Array:
        linear = matrix.times(self.shifted_coef, self.solution.summary.shift[: matrix.width])
        return linear if offset is None else linear + offset

    def predicted(self, frame: Frame | None) -> "tuple[Array, Array, pd.Index[Any]]":
        """The linear predictor and its standard error on new data or the fitted rows; NaN where it is unknown."""
        problem, design = self.problem, self.problem.design
        if frame is None:
            matrix, index = problem.matrix, problem.model.index
            offset = None if problem.offset is None else problem.model.used(problem.offset)
        else:
            (matrix, offset), index = design.on(frame), frame.index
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
        robust = [f"Tests use {self.covariance.description}."] * self.robust
        return (
            super().notes()
            + robust
            + ["There are too few clusters or rows to test the whole model."] * self._untestable
        )

    def coefficient_table(self) -> Table:
        letter = "z" if self.covariance.df == np.inf else "t"
        headings = {"statistic": f"{letter} value", "p_value": f"Pr(>|{letter}|)"}
        tidy = self.tidy().drop(columns=["conf_low", "conf_high"])
        return tabulate(tidy, headings, title="Coefficients:", stars=True, missing="NA")


def new_frame(new: Data) -> Frame | None:
    return None if new is None else as_frame(new)
