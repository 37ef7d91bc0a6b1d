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


@np.errstate(all="ignore")
def pseudo_r_squared(likelihood: Likelihood, log_lik: float, null: GoodnessOfFit) -> dict[str, float]:
    """Weights count as cases, and a binomial's as single trials, so that grouping the rows changes nothing."""
    family = likelihood.family
    cases = likelihood.totals.weight if family.weights_are_cases else likelihood.totals.n
    gain = np.float64(log_lik - null.log_lik)
    cox_snell = -np.expm1(-2 * gain / cases)
    if family.has_scale:  # A density has no ceiling to scale by.
        return {"r2_cox_snell": cox_snell, "r2_nagelkerke": math.nan, "r2_mcfadden": math.nan}
    return {
        "r2_cox_snell": cox_snell,
        "r2_nagelkerke": cox_snell / -np.expm1(2 * null.trials_log_lik / cases),
        "r2_mcfadden": -gain / null.trials_log_lik,
    }
