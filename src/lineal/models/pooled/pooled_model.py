"""The result of any model of imputed data."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from lineal.data.imputed import Imputed
from lineal.data.inputs import Data, as_frame
from lineal.data.kinds import KindRefused
from lineal.data.stacked import StackedFrame
from lineal.display import numbers
from lineal.display.blocks import Block
from lineal.errors import LinealError, require_choice, warn, warnings_held
from lineal.formula.imputed_rows import counting_all_copies
from lineal.models.core.capabilities import BinaryOutcome, ResponseSpread, UsualTestType
from lineal.models.core.categories import Categories
from lineal.models.core.imputations import Imputations, cannot_pool
from lineal.models.core.linear_predictor import LinearPredictor
from lineal.models.core.model import Model
from lineal.models.core.observed import ObservedResponse, ResponseReader, observed_response
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.core.random_effects import RandomEffects
from lineal.models.core.units import Units
from lineal.models.core.wording import exponentiated, null_model_line, summary_blocks
from lineal.models.pooled import error_parameters as errors
from lineal.models.pooled.estimates import PooledEstimates, pooled_estimates
from lineal.models.pooled.notes import merged_notes
from lineal.models.pooled.predictions import pooled_outcomes, pooled_predictions
from lineal.models.pooled.problem import ImputedProblem, OneImputation
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.pooling import pooled_r_squared
from lineal.prose import say
from lineal.spellings import UnknownName, require_options

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_AVERAGED = {"r2_marginal", "r2_conditional", "icc", "dispersion", "theta"}
_OF_RANDOM_EFFECTS = ("variances", "correlations", "random_effects")
_LINE_NAMES = {"sigma": "Residual standard error", "dispersion": "Dispersion", "theta": "Theta", "icc": "ICC"}


@dataclass(frozen=True, eq=False, repr=False)
class PooledModel(Model):
    """A model that is fitted to each imputation, and pooled by Rubin's rules. `fits` has each imputation's own fit."""

    problem: ImputedProblem
    fits: Sequence[Model]

    def __post_init__(self) -> None:
        _ = self.estimates  # Fits that cannot be pooled are refused here.

    @classmethod
    def _fitted_by(cls, fit_first: Callable[[StackedFrame], object], data: Imputed) -> Self:
        """A model's function learns its coding from the stacked imputations, and then fits the first of them."""
        with warnings_held() as held, counting_all_copies():
            first = fit_first(StackedFrame(data))
        if not isinstance(first, Model):
            raise LinealError("A model of several responses cannot be pooled over imputations. Fit each on its own.")
        assert isinstance(first.problem, OneImputation)
        problem = first.problem.whole
        of_formula = problem.rows.stacked.doubts
        for doubt in of_formula:
            warn(doubt)
        pooled = cls._refitted(problem, first, [doubt for doubt in held if doubt not in of_formula])
        for doubt in pooled._response_doubts:
            warn(doubt)
        return pooled

    @classmethod
    def _refitted(cls, problem: ImputedProblem, like: Model, first_warnings: list[str] | None = None) -> Self:
        """Fit each imputation like another fit, which is that of the first if its warnings are given."""
        fits = [] if first_warnings is None else [like]
        warnings = [] if first_warnings is None else [first_warnings]
        for copy in problem.copies[len(fits) :]:
            try:
                with warnings_held() as held:
                    fits.append(like.refit(copy))
            except LinealError as error:
                raise LinealError(f"In imputation {len(fits) + 1}: {error}") from None
            warnings.append(held)
        pooled = cls(problem, fits)
        for message in merged_notes(warnings):
            warn(message)
        return pooled

    def refit(self, problem: Problem) -> Self:
        assert isinstance(problem, ImputedProblem)
        return self._refitted(problem, self.fits[0])

    def update(self, formula: str = ". ~ .", data: Data = None, **options: Any) -> Any:
        """Fit a changed formula, or other data, with the same options. The data need not be imputed."""
        if data is None and not options:
            return super().update(formula)
        of_first = partial(self.fits[0].update, formula, **options)
        data = self.problem.rows.data if data is None else data
        return (
            self._fitted_by(of_first, data)
            if isinstance(data, Imputed)
            else self.fits[0].update(formula, data, **options)
        )

    @property
    def title(self) -> str:
        return f"pooled {self.fits[0].title}"

    @property
    def call(self) -> str:
        return self.fits[0].call

    @property
    def units(self) -> Units:
        return self.fits[0].units

    @cached_property
    def estimates(self) -> PooledEstimates:
        return pooled_estimates([fit.estimates for fit in self.fits], self.n)

    @cached_property
    def predictors(self) -> tuple[LinearPredictor, ...]:
        return tuple(replace(predictor, centred=None) for predictor in self.fits[0].predictors)

    def mean(self, etas: Array) -> tuple[Array, Array]:
        return self.fits[0].mean(etas)

    def _mean_hessian(self, etas: Array) -> Array:
        return self.fits[0]._mean_hessian(etas)

    @cached_property
    def _figures_of_fit(self) -> dict[str, Any]:
        """The figures that have a meaning when they are pooled. A likelihood, and so AIC, has none."""
        table = pd.DataFrame([fit.statistics for fit in self.fits])
        figures: dict[str, Any] = {}
        for key in map(str, table.columns):
            values = table[key].to_numpy()
            if key in ("r_squared", "adj_r_squared"):
                figures[key] = pooled_r_squared(values)
            elif key == "sigma":
                figures[key] = _root_mean_square(values)
            elif key in _AVERAGED or key.startswith("r2_"):
                figures[key] = float(values.mean())
            elif key == "n_subjects":
                figures[key] = round(values.mean())
        return figures

    @property
    def statistics(self) -> dict[str, Any]:
        return {**self._figures_of_fit, **super().statistics, "m": len(self.fits)}

    @cached_property
    def _notes(self) -> list[str]:
        by_imputation = []
        for fit in self.fits:
            of_rows = fit.problem.notes()
            by_imputation.append([note for note in fit.notes if note not in of_rows])
        return [*merged_notes(by_imputation), *self.problem.notes(), *self._response_doubts]

    @property
    def _response_doubts(self) -> list[str]:
        categories = self.fits[0].capability(Categories)
        if categories is None or categories.is_ordered:
            return []
        return self.problem.rows.unordered_response_doubts()

    def _too_few_note(self) -> list[str]:
        """There should be an imputation for each percent of missing information (White, Royston and Wood, 2011)."""
        m = len(self.fits)
        worst = float(np.nanmax(self.estimates.fmi(), initial=0))
        if 100 * worst <= 2 * m:  # The fraction is itself rough, so only a clear shortfall is noted.
            return []
        advice = f"With up to {worst:.0%} of the information missing, about {math.ceil(10 * worst) * 10} imputations "
        return [advice + "would give results that change less with the seed."]

    @property
    def notes(self) -> list[str]:
        return list(self._notes)

    def _offer(self, kind: object) -> object:
        first = self.fits[0]
        if kind is Imputations:
            return Imputations(self.fits, self.problem.rows, _split, partial(type(self), self.problem))
        if kind in (BinaryOutcome, Categories, UsualTestType):
            return first._offer(kind)
        if kind is ResponseReader:
            return ResponseReader(self._stacked_response)
        if kind is ResponseSpread and first.capability(ResponseSpread) is not None:
            spreads = [fit.capability(ResponseSpread) for fit in self.fits]
            return ResponseSpread(_root_mean_square([spread.sd for spread in spreads if spread]))
        if kind is RandomEffects:
            return self._random_effects
        return super()._offer(kind)

    @cached_property
    def _random_effects(self) -> RandomEffects | None:
        if self.fits[0].capability(RandomEffects) is None:
            return None
        from lineal.models.mixed.mixed_model import MixedModel
        from lineal.models.pooled.random_effects import PooledRandomEffects

        return PooledRandomEffects([fit for fit in self.fits if isinstance(fit, MixedModel)])

    def _stacked_response(self, stacked: LoadedProblem) -> ObservedResponse:
        parts = [observed_response(fit, fit.problem.loaded()) for fit in self.fits]
        values = [part.values for part in parts if part.values is not None]
        weights = [part.weights for part in parts if part.weights is not None]
        return ObservedResponse(
            np.concatenate(values) if values else None, np.concatenate(weights) if weights else None, stacked.n_rows
        )

    def tidy(self, *, level: float = 0.95, exponentiate: bool = False, interval: str = "wald") -> pd.DataFrame:
        """Return the pooled coefficients, each with its `df` and its fraction of missing information, `fmi`.

        Under a log or logit link, `exponentiate` turns the estimates and their limits into ratios.
        """
        if interval == "profile":
            raise LinealError("A profile interval needs a likelihood, which a pooled fit lacks. Use interval='wald'.")
        require_choice("interval", interval, ["wald"])
        own = self.fits[0].tidy()
        keys = own.iloc[:, : list(own.columns).index("estimate")]  # A model may have several, as an outcome and a term.
        table = keys.assign(**self.estimates.coefficient_columns(level), fmi=self.estimates.fmi())
        if exponentiate:
            if not self.predictors[0].scale.coefficient_ratio:
                raise LinealError("exponentiate= is for a log or logit link, and there is none. Leave it out.")
            for column in ("estimate", "conf_low", "conf_high"):
                table[column] = exponentiated(table[column].to_numpy())
        return table

    def predict(self, new: Data = None, *, interval: Any = None, level: float = 0.95, **options: Any) -> pd.DataFrame:
        """Predict each row of `new`, or the fitted rows, from every imputation's fit, and pool the predictions.

        The options are those of the model's own `predict`.
        """
        known = inspect.signature(self.fits[0].predict).parameters
        require_options(options, known)
        try:
            rows = None if new is None else as_frame(new)
        except KindRefused:
            raise LinealError(
                "The rows to predict must be one table. Give data.complete(1), or leave new out."
            ) from None
        pooled = pooled_predictions if len(self.predictors) == 1 else pooled_outcomes
        return pooled(self.fits, self.estimates.degrees, rows, interval, level, options)

    def _fitted_and_residuals(self) -> tuple[Array, Array]:
        raise cannot_pool("Fitted values and residuals")

    def plot(
        self,
        which: str | int | Sequence[str | int] | None = None,
        *,
        x: str | Sequence[str] | None = None,
        by: str | None = None,
    ) -> "Figure":
        """Draw the pooled "curve" over the rows that have no imputed value, or the coefficients as a "forest".

        A mixed model also has its "caterpillar" plot. Plots of residuals belong to each of `fits`.
        """
        from lineal.models.core.fit_plots import caterpillar_plot, plot_of

        if which == "caterpillar" and self._random_effects is not None and x is None and by is None:
            return caterpillar_plot(self._random_effects.groupings)
        if which not in (None, "curve", "forest"):
            raise cannot_pool("Any plot but 'curve' and 'forest'")
        return plot_of(self, which or "curve", x, by)

    def blocks(self) -> list[Block]:
        figures = self._figures_of_fit
        shown = [f"{name}: {numbers.number(figures[key])}" for key, name in _LINE_NAMES.items() if key in figures]
        if figures.get("dispersion") == 1:
            shown = [line for line in shown if not line.startswith(_LINE_NAMES["dispersion"])]
        others = errors.error_tables(self.fits) if self._random_effects is None else self._random_effects.blocks()
        heading = str(say("Pooled {}", self.fits[0].title))
        lines = [", ".join(shown), *null_model_line(self), *self._too_few_note()]
        return summary_blocks(self, heading, lines, *others, more_columns={"fmi": self.estimates.fmi()})

    if not TYPE_CHECKING:  # A type checker would take any name for a member.

        def __getattr__(self, name: str) -> object:
            """Give those of the model's own members that can be pooled, and refuse the others by name."""
            if name.startswith("_") or name == "fits" or hasattr(type(self), name) or name not in dir(self.fits[0]):
                return super().__getattr__(name)
            if name in self._figures_of_fit:
                return self._figures_of_fit[name]
            if name == "converged":
                return self.estimates.converged
            if name in _OF_RANDOM_EFFECTS and self._random_effects is not None:
                return getattr(self._random_effects, name)
            if name == "correlations":
                return partial(errors.correlations, self.fits)
            if name == "variance_parameters":
                return errors.variance_parameters(self.fits)
            raise UnknownName(f"'{name}' cannot be pooled over imputations. Each of fit.fits has its own.")


def _split(stacked: LoadedProblem) -> Sequence[LoadedProblem]:
    return ImputedProblem.of(stacked).copies


def _root_mean_square(values: Sequence[float] | Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
