"""A generalised linear model's null fit, and the pseudo-R² that measure the gain over it."""

import math
from dataclasses import replace

import numpy as np

from lineal.models.glm.fitting import optimum_of
from lineal.numerics.glm.likelihood import GoodnessOfFit, Likelihood, LoadedLikelihood


def null_fit(likelihood: Likelihood, *, has_intercept: bool, has_offset: bool) -> GoodnessOfFit:
    """Fit the intercept alone, or nothing if the model has none. As in R, an offset is kept."""
    if isinstance(likelihood, LoadedLikelihood) and likelihood.is_penalised:
        likelihood = replace(likelihood, penalised=None)
    if not has_intercept:
        point = likelihood.constant(0)
    elif has_offset:
        point = optimum_of(likelihood, np.arange(1)).point
    else:
        point = likelihood.constant(likelihood.link_of_mean)
    return likelihood.goodness_of_fit(point)


def pseudo_r_squared(likelihood: Likelihood, log_lik: float, null: GoodnessOfFit) -> dict[str, float]:
    """Weights count as cases, and a binomial's as single trials, so that grouping the rows changes nothing."""
    family = likelihood.family
    cases = likelihood.totals.weight if family.weights_are_cases else likelihood.totals.n
    figures = discrete_r_squared(log_lik - null.log_lik, null.trials_log_lik, cases)
    if family.has_scale:  # A density has no ceiling to scale by.
        return {**figures, "r2_nagelkerke": math.nan, "r2_mcfadden": math.nan}
    return figures


@np.errstate(all="ignore")
def discrete_r_squared(gain: float, null_log_lik: float, cases: float) -> dict[str, float]:
    """Return the pseudo-R² of a discrete response, given the gain in log-likelihood over the null model."""
    cox_snell = -np.expm1(-2 * np.float64(gain) / cases)
    return {
        "r2_cox_snell": cox_snell,
        "r2_nagelkerke": cox_snell / -np.expm1(2 * null_log_lik / cases),
        "r2_mcfadden": -np.float64(gain) / null_log_lik,
    }
