"""How well a structural model fits, against a saturated model and one in which nothing covaries."""

import math

import numpy as np

from lineal.models.sem.estimation import DiagonallyWeighted, Estimator, MaximumLikelihood
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.noncentral import f_noncentrality
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.numerics.linalg.triangular import orthonormal_basis

RMSEA_LEVEL = 0.9


def unfitted_covariance(estimator: Estimator) -> Array:
    """Of the whitened moments, in the directions that the model cannot fit."""
    basis = orthonormal_basis(estimator.slopes)
    projector = np.eye(len(basis)) - basis @ basis.T
    return np.asarray(projector @ estimator.gamma @ projector)


def scaled_and_shifted(statistic: float, df: int, covariance: Array) -> float:
    """Given the mean and variance of a chi-squared (Asparouhov and Muthén, 2010)."""
    slope = math.sqrt(df / np.sum(covariance**2)) if df else 0
    return float(slope * (statistic - np.trace(covariance)) + df)


def _indices(statistic: float, df: int, baseline: float, baseline_df: int, n: int) -> dict[str, float]:
    excess, worst = max(statistic - df, 0), max(statistic - df, baseline - baseline_df, 0)
    low, high = f_noncentrality(statistic / df, df, math.inf, RMSEA_LEVEL) if df else (0, 0)
    ratio = baseline / baseline_df if baseline_df else math.nan
    rmsea = {
        name: math.sqrt(value / (max(df, 1) * n))
        for name, value in (("rmsea", excess), ("rmsea_low", low), ("rmsea_high", high))
    }
    return {
        "cfi": 1 - excess / worst if worst else 1.0,
        "tli": (ratio - statistic / df) / (ratio - 1) if df else 1.0,
        **rmsea,
    }


def fit_measures(estimator: Estimator, *, robust: bool) -> dict[str, float]:
    model, n, statistic, df = estimator.model, estimator.sample.n, estimator.statistic, estimator.df
    p, y, x = model.n_observed, model.n_dependent, model.exogenous
    figures = {"chisq": statistic, "df": df, "p_value": float(chisq_p_value(statistic, df))}
    sample = estimator.latent_covariance if isinstance(estimator, DiagonallyWeighted) else estimator.covariance
    implied, spreads = estimator.implied.covariance[:p, :p], np.sqrt(sample.diagonal())
    residuals = ((sample - implied) / spreads / spreads[:, None])[np.tril_indices(p)]
    if isinstance(estimator, MaximumLikelihood):
        given_x = np.linalg.slogdet(sample)[1] - np.linalg.slogdet(sample[x, x])[1]
        baseline, baseline_df = n * (2 * np.log(spreads[:y]).sum() - given_x), y * (y - 1) // 2 + y * (p - y)
        log_lik = -(n * (y * (math.log(2 * math.pi) + 1) + given_x) + statistic) / 2
        if estimator.has_means:
            residuals = np.append(residuals, (estimator.means - estimator.implied.means[:p]) / spreads)
        extra = {
            "log_lik": log_lik,
            "aic": 2 * (model.n_free - log_lik),
            "bic": math.log(n) * model.n_free - 2 * log_lik,
        }
        if robust:  # Satorra and Bentler (1994)
            scaled = statistic * df / np.trace(unfitted_covariance(estimator)) if df else 0.0
            figures |= {"chisq_scaled": scaled, "p_value": float(chisq_p_value(scaled, df))}
    else:
        assert isinstance(estimator, DiagonallyWeighted)
        baseline_df, discrepancy = y * (y - 1) // 2, estimator.discrepancy
        pairs = slice(estimator.n_moments - baseline_df, None)
        baseline = (n - 1) * np.sum((discrepancy.statistics / discrepancy.errors)[0, pairs] ** 2)
        scaled = scaled_and_shifted(statistic, df, unfitted_covariance(estimator))
        figures |= {"chisq_scaled": scaled, "p_value": float(chisq_p_value(scaled, df))}
        scaled_baseline = scaled_and_shifted(baseline, baseline_df, estimator.gamma[pairs, pairs])
        extra = {
            f"{key}_scaled": value for key, value in _indices(scaled, df, scaled_baseline, baseline_df, n - 1).items()
        }
    indices = _indices(statistic, df, baseline, baseline_df, estimator.multiplier)
    return (
        figures | indices | {"srmr": math.sqrt(np.mean(residuals**2))} | extra | {"n_parameters": model.n_free, "n": n}
    )
