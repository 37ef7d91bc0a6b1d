"""Generalised least squares with errors that are correlated within subjects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from lineal.data.columns import Numeric
from lineal.data.inputs import Data
from lineal.display import numbers
from lineal.display.blocks import Block
from lineal.display.statements import Statement
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, counted
from lineal.models.core.capabilities import OwnComparison, RefitByML, RescaledRefit, UsualTestType
from lineal.models.core.correlated_errors import CorrelatedErrors
from lineal.models.core.estimates import Estimates
from lineal.models.core.fit import augmented
from lineal.models.core.likelihood_model import LikelihoodModel
from lineal.models.core.linear_predictor import LinearPredictor, response_predictor
from lineal.models.core.model import Model
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.core.protocol import information_criteria
from lineal.models.core.small_sample import (
    DF_NAMES,
    ContrastDf,
    DfMethod,
    KenwardRogerEstimates,
    SatterthwaiteEstimates,
)
from lineal.models.core.units import Units
from lineal.models.core.wording import summary_blocks, written_call
from lineal.models.linear.correlated_residuals import CorrelatedResiduals
from lineal.models.linear.correlation_fitting import CorrelatedFit, fit_with_correlation
from lineal.models.linear.correlation_structures import CorrelationStructure
from lineal.models.linear.correlation_summary import correlation_statements, correlation_table, estimated_correlations
from lineal.models.linear.fitted_variance import Method
from lineal.models.linear.normal_model import Interval, normal_predictions
from lineal.models.linear.series import Series
from lineal.models.linear.variance_comparison import VarianceStructure
from lineal.models.linear.variance_functions import VarianceFunction
from lineal.models.linear.variance_model import compare_gls, likelihood_line
from lineal.numerics.arrays import Array
from lineal.prose import console_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ENOUGH_SUBJECTS_PER_TIME = 10  # With 6, Satterthwaite's tests under unstructured correlations reject 8% of true nulls.


class _OneSeries(Units):
    """Rows that all depend on each other."""

    def codes(self, problem: LoadedProblem, rows: Array | slice = slice(None)) -> Array | None:
        raise LinealError(
            "The rows are one correlated series, so none can be resampled or held out alone. Use the fit's own "
            "intervals and AIC."
        )

    def ways(self, problem: LoadedProblem) -> list[Array]:
        return [np.zeros(problem.n_rows, np.intp)]


@dataclass(frozen=True, eq=False, repr=False)
class CorrelatedModel(LikelihoodModel):
    """The result of `gls` with `correlation`."""

    _fit: CorrelatedFit

    @classmethod
    def _fitted_to(
        cls,
        problem: Problem,
        correlation: CorrelationStructure,
        function: VarianceFunction | None,
        method: Method,
        df_method: DfMethod,
    ) -> Self:
        loaded = problem.loaded("gls")
        series = Series.of(loaded, correlation)
        return cls(problem, fit_with_correlation(loaded, series, function, method, df_method))

    def refit(self, problem: Problem) -> Self:
        """Fit the same kind of model, with the same options, to another problem."""
        return self._refit_with(problem, self._fit.variance.function)

    def _refit_with(self, problem: Problem, function: VarianceFunction | None) -> Self:
        return self._fitted_to(problem, self._correlation, function, self._fit.variance.method, self._fit.df_method)

    @property
    def _correlation(self) -> CorrelationStructure:
        return self._fit.series.correlation

    @property
    def title(self) -> str:
        """The kind of model, as a sentence names it."""
        return "regression with correlated errors"

    @property
    def call(self) -> str:
        """The code that gives this fit."""
        others = {role: value for role, value in self.problem.options.items() if role not in self._correlation.options}
        arguments = {"correlation": self._correlation.call, **self._fit.variance.arguments}
        if self._fit.df_method != "satterthwaite":
            arguments["df"] = repr(self._fit.df_method)
        return written_call("li.gls", replace(self.problem, options=others), arguments)

    @property
    def units(self) -> Units:
        """The subjects, which are resampled or held out whole."""
        if self._fit.series.n_subjects == 1:
            return _OneSeries("series", "time")
        return Units("subjects", "subject")

    @cached_property
    def estimates(self) -> Estimates:
        """The coefficients, their covariance, and the degrees of freedom of any contrast."""
        fit = self._fit
        root = fit.information.inverse @ fit.inflation * np.sqrt(fit.working.dispersion)
        degrees = ContrastDf(fit.uncertainty.errors, fit.information.inverse)
        kind = KenwardRogerEstimates if fit.df_method == "kenward-roger" else SatterthwaiteEstimates
        return kind(self.problem.design.names, fit.coef, root, degrees, fit.information)

    @cached_property
    def predictors(self) -> tuple[LinearPredictor, ...]:
        """The one linear predictor."""
        return (response_predictor(self.problem, self._fit.centred),)

    @property
    def n_subjects(self) -> int:
        """The number of subjects that have a row in use."""
        return self._fit.series.n_subjects

    @property
    def _n_in_likelihood(self) -> int:
        return self._fit.variance.n_in_likelihood(self.n, self.estimates.rank)

    @property
    def _n_parameters(self) -> int:
        return self.estimates.rank + len(self._fit.parameters) + self._fit.variance.n_parameters

    @property
    def sigma(self) -> float:
        """The residual SD where the variance function is 1, which with groups is in the first."""
        return self._fit.variance.sigma(self._fit.working.deviance / self._n_in_likelihood)

    @property
    def log_lik(self) -> float:
        """The maximised log-likelihood, which is the restricted one under REML."""
        return self._fit.log_lik

    @property
    def variance_parameters(self) -> pd.DataFrame:
        """The power or rate, or each group's SD as a multiple of the first's."""
        return self._fit.variance.parameters(self.problem)

    def correlations(self, *, level: float = 0.95) -> pd.DataFrame:
        """Return ρ with the `lag` in time at which it holds, or the correlation of each pair of times.

        The intervals are Wald's on the scale of Fisher's z.
        """
        return tidy_frame(estimated_correlations(self._fit, level))

    @property
    def statistics(self) -> dict[str, Any]:
        """The whole-model figures, which are the columns of `glance`."""
        criteria = information_criteria(self.log_lik, self._n_parameters, self._n_in_likelihood)
        return {"sigma": self.sigma, **criteria, **super().statistics, "n_subjects": self.n_subjects}

    @property
    def notes(self) -> list[str]:
        """What a reader of any table from this fit must know."""
        problem = self.problem.loaded()
        series = self._fit.series
        errors = say("The errors have {}", self._correlation.in_words(problem.frame.labels))
        if self._correlation.subject is not None:
            errors += say(" ({})", counted(self.n_subjects, "subject"))
        notes = [*super().notes, *problem.scoring_note(), errors + ".", *series.spacing_note(problem)]
        if series.structure.is_at_bound(self._fit.parameters):
            notes.append("The correlation is estimated as zero. With uneven times it cannot be negative.")
        method = say("Fitted by {}.", self._method_words)
        if self._needs_correction:
            method += console_only(" With so few subjects these tests reject too often; use df='kenward-roger'.")
        return [*notes, *self._fit.variance.note(problem), method]

    @property
    def _needs_correction(self) -> bool:
        if self._correlation.kind != "unstructured" or self._fit.df_method == "kenward-roger":
            return False
        return self.n_subjects < _ENOUGH_SUBJECTS_PER_TIME * len(self._fit.series.time_names)

    @property
    def _method_words(self) -> str:
        return f"{self._fit.variance.method}, with {DF_NAMES[self._fit.df_method]} degrees of freedom"

    @property
    def _weights(self) -> Array:
        return np.asarray(np.exp(-2 * self._fit.log_sd))

    def predict(self, new: Data = None, *, interval: Interval | None = None, level: float = 0.95) -> pd.DataFrame:
        """Predict the mean of each row of `new`, or of the fitted rows.

        A "confidence" interval is for the mean, and a "prediction" interval for one response of a new subject.
        """
        variance_given = partial(
            self._fit.variance.new_variance, self.problem, self._fit.working.dispersion, self._weights
        )
        return normal_predictions(self, new, interval, level, None, variance_given)

    @property
    def _normalised_residuals(self) -> Array:
        return np.asarray(self._fit.whitened_residuals / np.sqrt(self._fit.working.deviance / self._n_in_likelihood))

    def augment(self) -> pd.DataFrame:
        """Return the rows used, with fitted values, residuals, and normalised residuals.

        Those are each row's departure from what its subject's earlier rows predict, in SDs. If the model is right,
        they are nearly independent and standard normal.
        """
        fitted, residuals = self._fitted_and_residuals()
        columns = {"fitted": fitted, "resid": residuals, "normalised_resid": self._normalised_residuals}
        return augmented(self.problem.loaded(), columns)

    def plot(
        self,
        which: str | int | Sequence[str | int] | None = None,
        *,
        x: str | Sequence[str] | None = None,
        by: str | None = None,
    ) -> "Figure":
        """Draw the panels "residuals", "qq", "lag" and "correlation", or those that are named.

        The first three show the normalised residuals, and the last the model's correlations, which under
        `cor_ar1` stand beside those of the residuals.

        "curve" draws the fit over the data along `x`, with a line for each value of `by`. "forest" draws the
        coefficients.
        """
        from lineal.models.linear.correlation_plots import ErrorPanels

        if which in ("curve", "forest") or (which is None and (x is not None or by is not None)):
            return super().plot(which, x=x, by=by)
        if x is not None or by is not None:
            raise LinealError("With correlated errors, x= and by= are for the plot 'curve'. Leave them out.")
        fitted, residuals = self._fitted_and_residuals()
        pearson = residuals * np.sqrt(self._weights)
        return ErrorPanels(self.problem.loaded(), self._fit, fitted, pearson, self._normalised_residuals).drawn(which)

    def _statements(self, level: float = 0.95) -> list[Statement]:
        return [*super()._statements(level), *correlation_statements(self._fit, self.problem.frame.labels, level)]

    def _offer(self, kind: object) -> object:
        variance = self._fit.variance
        if kind is VarianceStructure:
            return VarianceStructure(self, variance, self._weights, self._n_parameters, self._fit.series)
        if kind is OwnComparison:
            return OwnComparison(partial(compare_gls, variance.method))
        if kind is CorrelatedErrors:
            (finding,) = correlation_statements(self._fit, self.problem.frame.labels, 0.95)
            is_unstructured = self._correlation.kind == "unstructured"
            sentence = say("{} {}", self._structure_sentence, finding.sentence)
            return CorrelatedErrors(self._correlation.time, is_unstructured, sentence, self._tables(), self._residuals)
        if kind is RefitByML and variance.method == "REML":
            arguments = self.problem, self._correlation, variance.function
            return RefitByML(partial(self._fitted_to, *arguments, "ML", "satterthwaite"))
        if kind is UsualTestType:
            return UsualTestType(3)
        if kind is RescaledRefit and variance.function is not None and variance.function.of is None:
            return RescaledRefit(partial(self._refit_with_these_means, variance.function.kind))
        return super()._offer(kind)

    @property
    def _structure_sentence(self) -> str:
        words = self._correlation.in_words(self.problem.frame.labels)
        return say("The model had {}, and was fitted by {}.", words, self._method_words)

    def _tables(self) -> list[Block]:
        return [correlation_table(self._fit, self.problem.frame.labels), *self._fit.variance.tables(self.problem)]

    def _residuals(self) -> CorrelatedResiduals:
        return CorrelatedResiduals(self._fit, self.problem.loaded(), *self._fitted_and_residuals())

    def _refit_with_these_means(self, kind: Literal["power", "exp", "ident"], problem: Problem) -> Model:
        """The variance depends on the fitted values in their original units, so those are kept."""
        loaded = problem.loaded()
        means = np.ones(loaded.frame.n_rows)
        means[loaded.model.positions] = self.fitted
        model = replace(loaded.model, extras={**loaded.model.extras, "variance": Numeric(means)})
        return self._refit_with(loaded.with_model(model), VarianceFunction(kind, "fitted"))

    def blocks(self) -> list[Block]:
        """Return the summary as headings, paragraphs and tables."""
        lines = [f"Residual standard error: {numbers.number(self.sigma, 6)}", likelihood_line(self.statistics)]
        return summary_blocks(self, f"Generalised least squares by {self._fit.variance.method}", lines, *self._tables())
