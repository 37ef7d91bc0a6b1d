"""This module measures how well a structural model fits, against a saturated model and a baseline model."""

import math

import numpy as np

from lineal.models.sem.as_if_complete import tests_as_if_complete
from lineal.models.sem.baseline import FitTest, baseline_test
from lineal.models.sem.estimation import Estimator
from lineal.models.sem.likelihood_estimator import MaximumLikelihood
from lineal.models.sem.options import Method
from lineal.models.sem.ordinal_estimator import DiagonallyWeighted
from lineal.numerics.distributions.noncentral import rmsea_interval
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.numerics.sem.discrepancy import GroupPoint

_SCALED = "_scaled"
_ROBUST = "_robust"


def fit_measures(estimator: Estimator[GroupPoint]) -> dict[str, float]:
    """Return the figures of `glance`. If there is a scaled test, the p-value is its."""
    if isinstance(estimator, DiagonallyWeighted):
        figures = _least_squares_measures(estimator)
    else:
        assert isinstance(estimator, MaximumLikelihood)
        figures = _likelihood_measures(estimator)
    return figures | {"n_parameters": estimator.n_parameters, "n": estimator.sample.n}


def reported_measures(figures: dict[str, float], method: Method) -> dict[str, float]:
    """Return the figures to print: any scaled test in place of the plain one, with its indices or MLR's robust ones."""
    reported = dict(figures)
    for suffix in (_SCALED, _ROBUST) if method == "MLR" else (_SCALED,):
        reported |= {key.removesuffix(suffix): value for key, value in figures.items() if key.endswith(suffix)}
    return reported


def scaled_and_shifted(statistic: float, df: int, mean: float, half_variance: float) -> float:
    """Give a statistic the mean and the variance of a chi-squared on `df` (Asparouhov and Muthén, 2010)."""
    slope = math.sqrt(df / half_variance) if df else 0
    return float(slope * (statistic - mean) + df)


def _p_value(test: FitTest) -> float:
    return float(chisq_p_value(test.statistic, test.df))


def _indices(test: FitTest, baseline: FitTest, n: float, suffix: str = "") -> dict[str, float]:
    """Return the CFI, the TLI, and the RMSEA with its interval. `n` is the mean size of a group (Steiger, 1998).

    The robust ones estimate the same quantities as the plain ones do under normality (Brosseau-Liard and Savalei,
    2014), by taking a statistic's own mean from it in place of its degrees of freedom.
    """
    cfi, tli, rmsea, low, high = 1.0, 1.0, 0.0, 0.0, 0.0
    if test.df:
        mean, baseline_mean = (test.expected, baseline.expected) if suffix == _ROBUST else (test.df, baseline.df)
        excess = test.statistic - mean if mean > 0 else math.nan
        baseline_excess = baseline.statistic - baseline_mean
        noncentrality = max(excess, 0)
        worst_noncentrality = max(noncentrality, baseline_excess)
        cfi = 1 - noncentrality / worst_noncentrality if worst_noncentrality else 1.0
        tli = 1 - (excess / test.df) / (baseline_excess / baseline.df) if baseline.df else math.nan
        rmsea = math.sqrt(noncentrality / (test.df * n))
        scaling = mean / test.df if mean > 0 else math.nan
        low, high = rmsea_interval(test.statistic / scaling, test.df, n / scaling)
    indices = {"cfi": cfi, "tli": tli, "rmsea": rmsea, "rmsea_low": low, "rmsea_high": high}
    return {key + suffix: value for key, value in indices.items()}


def _likelihood_measures(estimator: MaximumLikelihood) -> dict[str, float]:
    """Return the measures of a fit by maximum likelihood, with the scaled and the robust ones that it has."""
    n = estimator.sample.n
    group_size = n / len(estimator.models)
    expected = estimator.expected_statistic if estimator.is_robust else math.nan
    test = FitTest(estimator.statistic, estimator.df, expected)
    baseline = baseline_test(estimator)

    figures = {"chisq": test.statistic, "df": test.df, "p_value": _p_value(test)}
    corrected = {}
    if estimator.is_robust:
        figures |= {"chisq_scaled": test.scaled.statistic, "p_value": _p_value(test.scaled)}
        corrected = _indices(test.scaled, baseline.scaled, group_size, _SCALED)
        if test.df and expected > 0:
            # lavaan refers the plain statistic to a chi-squared whose degrees of freedom are its expected value.
            low, high = rmsea_interval(test.statistic, expected, group_size)
            corrected |= {"rmsea_low_scaled": low, "rmsea_high_scaled": high}
    if estimator.is_fiml:
        corrected |= _indices(*tests_as_if_complete(estimator), group_size, _ROBUST)
    elif estimator.is_robust:
        corrected |= _indices(test, baseline, group_size, _ROBUST)

    log_lik = _saturated_log_lik(estimator) - test.statistic / 2
    return {
        **figures,
        **_indices(test, baseline, group_size),
        "srmr": _likelihood_srmr(estimator),
        **corrected,
        "log_lik": log_lik,
        "aic": 2 * (estimator.n_parameters - log_lik),
        "bic": math.log(n) * estimator.n_parameters - 2 * log_lik,
    }


def _saturated_log_lik(estimator: MaximumLikelihood) -> float:
    """Return the saturated model's log-likelihood, given the exogenous variables."""
    x = estimator.models[0].exogenous
    deviance = 0.0
    for group in estimator.sample.groups:
        n_values = group.moments.n_values - len(estimator.structure.roles.exogenous)
        log_determinant = group.moments.log_determinant - np.linalg.slogdet(group.moments.covariance[x, x]).logabsdet
        deviance += group.n * (n_values * (math.log(2 * math.pi) + 1) + log_determinant)
    return -deviance / 2


def _likelihood_srmr(estimator: MaximumLikelihood) -> float:
    """Return the root mean square of the standardised residuals of the covariances, and of any fitted means."""
    p = estimator.models[0].n_observed
    by_group = []
    for group, implied in zip(estimator.sample.groups, estimator.implied, strict=True):
        sds = np.sqrt(group.moments.covariance.diagonal())
        differences = group.moments.covariance - implied.covariance[:p, :p]
        residuals = (differences / sds / sds[:, None])[np.tril_indices(p)]
        if estimator.has_means:
            residuals = np.append(residuals, (group.moments.means - implied.means[:p]) / sds)
        by_group.append(math.sqrt(np.mean(residuals**2)))
    return float(np.dot(by_group, estimator.sample.shares))


def _least_squares_measures(estimator: DiagonallyWeighted) -> dict[str, float]:
    """Return the measures of a fit with ordered variables, both plain and scaled. Its baseline keeps the slopes."""
    p = estimator.models[0].n_dependent
    n_pairs = p * (p - 1) // 2
    pairs = slice(len(estimator.gammas[0]) - n_pairs, None)  # The covariances are the last of the statistics.
    group_size = estimator.multiplier / len(estimator.models)

    test = FitTest(estimator.statistic, estimator.df)
    scaled = scaled_and_shifted(test.statistic, test.df, estimator.expected_statistic, estimator.half_variance)
    squares = [np.sum((group.statistics / group.errors)[0, pairs] ** 2) for group in estimator.groups]
    baseline = FitTest(estimator.multiplier * np.dot(squares, estimator.discrepancy.shares), n_pairs * len(squares))
    half_variance = sum(np.einsum("ij,ij", gamma[pairs, pairs], gamma[pairs, pairs]) for gamma in estimator.gammas)
    scaled_baseline = scaled_and_shifted(baseline.statistic, baseline.df, baseline.df, half_variance)
    return {
        "chisq": test.statistic,
        "df": test.df,
        "p_value": _p_value(FitTest(scaled, test.df)),
        "chisq_scaled": scaled,
        **_indices(test, baseline, group_size),
        "srmr": _least_squares_srmr(estimator, pairs),
        **_indices(FitTest(scaled, test.df), FitTest(scaled_baseline, baseline.df), group_size, _SCALED),
    }


def _least_squares_srmr(estimator: DiagonallyWeighted, pairs: slice) -> float:
    """Return the SRMR of the dependent variables' covariances given the exogenous variables, as lavaan defines it.

    The variances count among the p(p + 1) / 2 residuals, but as zeros. Thresholds, means and slopes do not count.
    """
    p = estimator.models[0].n_dependent
    first, second = np.triu_indices(p, 1)
    by_group = []
    for moments, point in zip(estimator.moments, estimator.point.groups, strict=True):
        sds = moments.residual_sds
        residuals = (moments.statistics - point.fitted[0])[pairs] / (sds[first] * sds[second])
        by_group.append(math.sqrt(np.sum(residuals**2) / (p * (p + 1) / 2)))
    return float(np.dot(by_group, estimator.sample.shares))
