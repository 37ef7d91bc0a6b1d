"""This module measures how well a structural model fits, against a saturated model and a baseline model.

In the baseline model, the dependent variables covary neither with each other nor with the exogenous ones.
"""

import math
from typing import NamedTuple

import numpy as np

from lineal.models.sem.estimation import DiagonallyWeighted, Estimator, MaximumLikelihood
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.noncentral import f_noncentrality
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.numerics.linalg.triangular import orthonormal_basis

RMSEA_LEVEL = 0.9
_SCALED = "_scaled"


class _Test(NamedTuple):
    """This is a chi-squared test of a model against the saturated one."""

    statistic: float
    df: int

    @property
    def p_value(self) -> float:
        return float(chisq_p_value(self.statistic, self.df))


def fit_measures(estimator: Estimator, *, robust: bool) -> dict[str, float]:
    """Return the figures of `glance`. If there is a scaled test, the p-value is its."""
    if isinstance(estimator, DiagonallyWeighted):
        figures = _least_squares_measures(estimator)
    else:
        assert isinstance(estimator, MaximumLikelihood)
        figures = _likelihood_measures(estimator, robust=robust)
    return figures | {"n_parameters": estimator.model.n_free, "n": estimator.sample.n}


def reported_measures(figures: dict[str, float]) -> dict[str, float]:
    """Return the figures to print, in which any scaled test and indices take the place of the plain ones."""
    scaled = {key.removesuffix(_SCALED): value for key, value in figures.items() if key.endswith(_SCALED)}
    return figures | scaled


def unfitted_covariance(estimator: Estimator) -> Array:
    """Return the covariance matrix of the whitened moments, in the directions that the model cannot fit."""
    basis = orthonormal_basis(estimator.slopes)
    projector = np.eye(len(basis)) - basis @ basis.T
    return np.asarray(projector @ estimator.gamma @ projector)


def scaled_and_shifted(statistic: float, df: int, covariance: Array) -> float:
    """Give a statistic the mean and the variance of a chi-squared on `df` (Asparouhov and Muthén, 2010)."""
    slope = math.sqrt(df / np.sum(covariance**2)) if df else 0
    return float(slope * (statistic - np.trace(covariance)) + df)


def _mean_scaled(test: _Test, expected_statistic: float) -> _Test:
    """Give a statistic the mean of a chi-squared on its degrees of freedom (Satorra and Bentler, 1994)."""
    if test.df == 0:
        return _Test(0.0, 0)
    return _Test(test.statistic * test.df / expected_statistic, test.df)


def _rmsea_interval(statistic: float, df: float, n: int) -> tuple[float, float]:
    """Return the limits of the RMSEA, from those of the statistic's noncentrality."""
    low, high = f_noncentrality(statistic / df, df, math.inf, RMSEA_LEVEL)
    return math.sqrt(low / (df * n)), math.sqrt(high / (df * n))


def _indices(test: _Test, baseline: _Test, n: int) -> dict[str, float]:
    """Return the CFI, the TLI, and the RMSEA with its interval."""
    if test.df == 0:
        return {"cfi": 1.0, "tli": 1.0, "rmsea": 0.0, "rmsea_low": 0.0, "rmsea_high": 0.0}
    noncentrality = max(test.statistic - test.df, 0)
    worst_noncentrality = max(noncentrality, baseline.statistic - baseline.df)
    ratio = test.statistic / test.df
    baseline_ratio = baseline.statistic / baseline.df if baseline.df else math.nan
    low, high = _rmsea_interval(test.statistic, test.df, n)
    return {
        "cfi": 1 - noncentrality / worst_noncentrality if worst_noncentrality else 1.0,
        "tli": (baseline_ratio - ratio) / (baseline_ratio - 1),
        "rmsea": math.sqrt(noncentrality / (test.df * n)),
        "rmsea_low": low,
        "rmsea_high": high,
    }


def _scaled_indices(test: _Test, baseline: _Test, n: int) -> dict[str, float]:
    """Return the indices of a scaled test against a scaled baseline, under names that say so."""
    return {key + _SCALED: value for key, value in _indices(test, baseline, n).items()}


def _likelihood_measures(estimator: MaximumLikelihood, *, robust: bool) -> dict[str, float]:
    """Return the measures of a fit by maximum likelihood, with Satorra and Bentler's scaled ones if it is robust."""
    model = estimator.model
    n = estimator.sample.n
    p = model.n_dependent
    x = model.exogenous
    covariance = estimator.covariance
    test = _Test(estimator.statistic, estimator.df)

    # This is the log determinant of the dependent variables' covariance matrix, given the exogenous variables.
    log_determinant = np.linalg.slogdet(covariance)[1] - np.linalg.slogdet(covariance[x, x])[1]
    baseline_log_determinant = np.log(covariance.diagonal()[:p]).sum()
    baseline_df = p * (p - 1) // 2 + p * (model.n_observed - p)
    baseline = _Test(n * (baseline_log_determinant - log_determinant), baseline_df)
    log_lik = -(n * (p * (math.log(2 * math.pi) + 1) + log_determinant) + test.statistic) / 2

    figures = {"chisq": test.statistic, "df": test.df, "p_value": test.p_value}
    scaled_indices = {}
    if robust:
        expected_statistic = float(np.trace(unfitted_covariance(estimator)))
        scaled = _mean_scaled(test, expected_statistic)
        scaled_baseline = _mean_scaled(baseline, _expected_baseline_statistic(estimator))
        figures |= {"chisq_scaled": scaled.statistic, "p_value": scaled.p_value}
        scaled_indices = _scaled_indices(scaled, scaled_baseline, n)
        if test.df:
            # lavaan refers the plain statistic to a chi-squared whose degrees of freedom are its expected value.
            low, high = _rmsea_interval(test.statistic, expected_statistic, n)
            scaled_indices |= {"rmsea_low_scaled": low, "rmsea_high_scaled": high}
    return {
        **figures,
        **_indices(test, baseline, n),
        "srmr": _likelihood_srmr(estimator),
        **scaled_indices,
        "log_lik": log_lik,
        "aic": 2 * (model.n_free - log_lik),
        "bic": math.log(n) * model.n_free - 2 * log_lik,
    }


def _expected_baseline_statistic(estimator: MaximumLikelihood) -> float:
    """Return the mean of the baseline model's statistic without assuming normality, which is the trace of UΓ.

    The baseline is whitened by standardising the dependent variables and decorrelating the exogenous ones. The trace
    is then the summed variance of the products whose means it fixes at zero. As in the model's own Γ, what the
    exogenous variables predict is taken out of each product.
    """
    n = estimator.sample.n
    p = estimator.model.n_dependent
    x = estimator.model.exogenous
    standardised = estimator.centred / np.sqrt(estimator.covariance.diagonal())[:, None]
    dependent = standardised[:p]
    exogenous = math.sqrt(n) * np.linalg.qr(standardised[x].T)[0].T
    predicted = (dependent @ exogenous.T / n) @ exogenous

    # A residual is orthogonal to the exogenous variables, so its products with them have the mean zero.
    with_exogenous = ((dependent - predicted) ** 2).sum(axis=0) @ (exogenous**2).sum(axis=0) / n

    def mean_products(variables: Array) -> Array:
        return np.asarray(variables @ variables.T / n)

    means = mean_products(dependent) - mean_products(predicted)
    mean_squares = mean_products(dependent**2) - 2 * mean_products(dependent * predicted) + mean_products(predicted**2)
    with_each_other = np.triu(mean_squares - means**2, 1).sum()
    return float(with_exogenous + with_each_other)


def _likelihood_srmr(estimator: MaximumLikelihood) -> float:
    """Return the root mean square of the standardised residuals of the covariances, and of any fitted means."""
    p = estimator.model.n_observed
    sds = np.sqrt(estimator.covariance.diagonal())
    differences = estimator.covariance - estimator.implied.covariance[:p, :p]
    residuals = (differences / sds / sds[:, None])[np.tril_indices(p)]
    if estimator.has_means:
        residuals = np.append(residuals, (estimator.means - estimator.implied.means[:p]) / sds)
    return math.sqrt(np.mean(residuals**2))


def _least_squares_measures(estimator: DiagonallyWeighted) -> dict[str, float]:
    """Return the measures of a fit with ordered variables, both plain and scaled. Its baseline keeps the slopes."""
    p = estimator.model.n_dependent
    n_pairs = p * (p - 1) // 2
    pairs = slice(estimator.n_moments - n_pairs, None)  # The covariances are the last of the statistics.
    multiplier = estimator.multiplier
    whitened = (estimator.discrepancy.statistics / estimator.discrepancy.errors)[0]

    test = _Test(estimator.statistic, estimator.df)
    baseline = _Test(multiplier * np.sum(whitened[pairs] ** 2), n_pairs)
    scaled = _Test(scaled_and_shifted(test.statistic, test.df, unfitted_covariance(estimator)), test.df)
    scaled_baseline = _Test(scaled_and_shifted(baseline.statistic, n_pairs, estimator.gamma[pairs, pairs]), n_pairs)
    return {
        "chisq": test.statistic,
        "df": test.df,
        "p_value": scaled.p_value,
        "chisq_scaled": scaled.statistic,
        **_indices(test, baseline, multiplier),
        "srmr": _least_squares_srmr(estimator, pairs),
        **_scaled_indices(scaled, scaled_baseline, multiplier),
    }


def _least_squares_srmr(estimator: DiagonallyWeighted, pairs: slice) -> float:
    """Return the SRMR of the dependent variables' covariances given the exogenous variables, as lavaan defines it.

    The variances count among the p(p + 1) / 2 residuals, but as zeros. Thresholds, means and slopes do not count.
    """
    p = estimator.model.n_dependent
    (fitted,) = estimator.discrepancy.moments(estimator.theta)
    differences = (estimator.discrepancy.statistics[0] - fitted)[pairs]
    sds = np.asarray(estimator.moments.residual_sds)
    first, second = np.triu_indices(p, 1)
    residuals = differences / (sds[first] * sds[second])
    return math.sqrt(np.sum(residuals**2) / (p * (p + 1) / 2))
