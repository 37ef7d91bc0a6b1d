"""Estimating the correlations of the errors, together with any variance function."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lineal.data.columns import Factor
from lineal.errors import LinealError
from lineal.models.core.information import Information
from lineal.models.core.linear_predictor import Centred
from lineal.models.core.problem import LoadedProblem
from lineal.models.core.small_sample import DfMethod
from lineal.models.linear.fitted_variance import FittedVariance, Method
from lineal.models.linear.series import Series
from lineal.models.linear.solving import LinearWorkingModel
from lineal.models.linear.variance_fitting import fit_with_variance, variance_covariate
from lineal.models.linear.variance_functions import VarianceFunction
from lineal.numerics.arrays import Array
from lineal.numerics.correlated.likelihood import Likelihood, LogSD, Point
from lineal.numerics.correlated.optimum import (
    NoOptimumError,
    Uncertainty,
    adjusted_covariance,
    minimise,
    uncertainty_at,
)
from lineal.numerics.runtime.parallel import one_blas_thread

_MOST_ROUNDS = 100
_CONVERGED = 1e-8  # The largest change in a row's log SD.


@dataclass(frozen=True, eq=False)
class CorrelatedFit:
    """The generalised least-squares solution at the estimated covariance.

    Attributes:
        series: The rows' subjects and times.
        variance: The variance function.
        parameters: The correlation structure's parameters.
        uncertainty: That of all the covariance's parameters, of which the correlation structure's come first.
        df_method: How tests allow for that uncertainty.
        inflation: The matrix by which that method multiplies the root of the coefficients' covariance.
        coef: The coefficients, zero where aliased.
        centred: The same for the shifted columns.
        information: X'V⁻¹X, where V is the covariance without its factor σ².
        working: The generalised sum of squares and its dispersion. Its solution takes the rows as independent, and
            serves only to describe the design.
        log_lik: The maximised log-likelihood, which is the restricted one under REML.
        whitened_residuals: Each row's residual given its subject's earlier ones, all on the scale of σ.
        log_sd: The logarithm of each row's SD as a multiple of σ.
    """

    series: Series
    variance: FittedVariance
    parameters: Array
    uncertainty: Uncertainty
    df_method: DfMethod
    inflation: Array
    coef: Array
    centred: Centred
    information: Information
    working: LinearWorkingModel
    log_lik: float
    whitened_residuals: Array
    log_sd: Array


def fit_with_correlation(
    problem: LoadedProblem, series: Series, function: VarianceFunction | None, method: Method, df_method: DfMethod
) -> CorrelatedFit:
    """Start from the fit that takes the rows as independent, and work on its orthonormal basis and its residuals."""
    working, variance = fit_with_variance(problem, function, method)
    if not working.rank:
        raise LinealError("Correlated errors need a model with coefficients. Add an intercept or a term.")
    search = _Search(problem, series, working, variance)
    try:
        with one_blas_thread:
            point, variance = search.optimum()
            return search.solution(point, variance, df_method)
    except NoOptimumError:
        raise LinealError(_failure_message(series, function)) from None


def _failure_message(series: Series, function: VarianceFunction | None) -> str:
    model = f"{series.correlation}, with {function}" if function else str(series.correlation)
    message = f"The errors' covariance ({model}) has no best estimate: "
    if series.correlation.kind == "ar1":
        return message + (
            "the correlation tends to ±1, or the terms leave nothing from which to estimate it. Check for a response "
            "that does not vary within subjects, or for a trend that the formula lacks; or use lm with cluster=."
        )
    return message + (
        f"{series.n_subjects:,} subjects may be too few for {len(series.time_names)} times, or the response at one "
        "time is fixed by the others or by the terms, as a change from baseline is at baseline. Drop such times, or "
        "use cor_ar1."
    )


@dataclass(frozen=True, eq=False)
class _Search:
    """`working` and `start` are the fit that takes the rows as independent."""

    problem: LoadedProblem
    series: Series
    working: LinearWorkingModel
    start: FittedVariance

    @cached_property
    def _whitener(self) -> Array:
        return self.working.solution.whitener(self.problem.width)

    @cached_property
    def _residuals(self) -> Array:
        return self.working.on(self.problem).working

    @cached_property
    def _columns(self) -> Array:
        """The basis and the residuals, in the order of the series."""
        shift = self.working.centred.shift
        basis = self._of_shifted(self._whitener).T @ self.problem.matrix.block(slice(None), shift)
        return np.vstack([basis, self._residuals]).take(self.series.order, axis=1)

    def _of_shifted(self, coef: Array) -> Array:
        """Turn coefficients of the matrix's columns into those of the columns less their shift."""
        shifted = coef.copy()
        shifted[0] += self.working.centred.shift @ coef
        return shifted

    def _centred(self, point: Point) -> Centred:
        centred = self.working.centred
        return replace(centred, coef=centred.coef + self._of_shifted(self._whitener @ point.coef))

    def _means(self, centred: Centred) -> Array:
        means = self.problem.matrix.times(centred.coef, centred.shift)
        offset = self.problem.used_offset
        return means if offset is None else means + offset

    def optimum(self) -> tuple[Point, FittedVariance]:
        """A variance that depends on the fitted values takes them as known, and is fitted by turns with them."""
        function = self.start.function
        weights = self.working.weights
        pearson = self._residuals if weights is None else self._residuals * np.sqrt(weights)
        starts = self.series.structure.starts(pearson[self.series.order])
        if function is None:
            return minimise(self._likelihood(LogSD()), starts), self.start

        size = self.series.structure.size
        covariate = variance_covariate(self.problem, function, self._means(self.working.centred))
        if isinstance(covariate, Factor):
            theta = self.start.theta[1:] - self.start.theta[0]
            likelihood = self._likelihood(LogSD(groups=covariate.codes[self.series.order]))
            point = minimise(likelihood, [np.append(start, theta) for start in starts])
            return point, replace(self.start, theta=np.append(0.0, point.parameters[size:]), centre=0.0)

        theta = self.start.theta
        for _ in range(_MOST_ROUNDS):
            mean = covariate.mean()
            spread = covariate.std()
            likelihood = self._likelihood(LogSD(covariate=(covariate[self.series.order] - mean) / spread))
            point = minimise(likelihood, [np.append(start, theta * spread) for start in starts])
            starts = [point.parameters[:size]]
            theta = point.parameters[size:] / spread
            last_covariate = covariate
            covariate = variance_covariate(self.problem, function, self._means(self._centred(point)))
            assert not isinstance(covariate, Factor)
            if np.abs(theta * (covariate - last_covariate)).max() < _CONVERGED:
                return point, replace(self.start, theta=theta, centre=float(theta[0] * mean))
        raise NoOptimumError

    def _likelihood(self, log_sd: LogSD) -> Likelihood:
        return Likelihood(self._columns, self.series.structure, log_sd, is_restricted=self.start.method == "REML")

    def solution(self, point: Point, variance: FittedVariance, df_method: DfMethod) -> CorrelatedFit:
        """Carry the optimum back from the basis to the design's coefficients, and to the order of the data."""
        uncertainty = uncertainty_at(point)
        inflation = np.eye(len(point.factor))
        if df_method == "kenward-roger":
            inflation = np.linalg.cholesky(adjusted_covariance(point, uncertainty))
        solution = self.working.solution
        independent = Information.of_solution(solution)
        information = Information(
            root=point.factor @ independent.root,
            inverse=independent.inverse @ point.inverse,
            kept=independent.kept,
            floors=independent.floors * point.factor.diagonal().min(),
        )
        log_lik = -point.deviance / 2
        if variance.method == "REML":
            log_lik -= math.fsum(np.log(np.abs(solution.factor.diagonal())))
        size = self.series.structure.size
        log_sd = point.likelihood.log_sd.values(point.parameters[size:])
        return CorrelatedFit(
            series=self.series,
            variance=variance,
            parameters=point.parameters[:size],
            uncertainty=uncertainty,
            df_method=df_method,
            inflation=inflation,
            coef=solution.coef[:, 0] + independent.inverse @ point.coef,
            centred=self._centred(point),
            information=information,
            # As in nlme, standard errors divide by the residual df under ML too.
            working=replace(self.working, deviance=point.rss, dispersion=point.rss / self.working.df_residual),
            log_lik=log_lik,
            whitened_residuals=self.series.in_data_order(point.whitened_residuals),
            log_sd=np.zeros(self.working.n) if log_sd is None else self.series.in_data_order(log_sd),
        )
