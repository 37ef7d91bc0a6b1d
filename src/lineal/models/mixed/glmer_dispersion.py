"""How a generalised linear mixed model's responses vary about their means, given the random effects."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from lineal.models.core.overdispersion import Overdispersion
from lineal.models.core.problem import LoadedProblem
from lineal.models.core.residuals import Residuals
from lineal.models.glm.response import Response
from lineal.models.mixed.glmer_fitting import MixedMaximum
from lineal.models.mixed.glmer_steps import LATENT_VARIANCES
from lineal.models.mixed.working_model import ConditionalRows
from lineal.numerics.arrays import TINY, Array
from lineal.numerics.glm.families import Binomial, Gamma
from lineal.numerics.mixed.laplace import FixedPart
from lineal.numerics.mixed.laplace_search import maximised
from lineal.numerics.mixed.structure import Structure
from lineal.numerics.runtime.parallel import one_blas_thread

_LARGEST_LOG_MEAN = 300  # The square of the mean must not overflow.


def overdispersion(
    rows: ConditionalRows, response: Response, residuals: Callable[[], Residuals]
) -> Overdispersion | None:
    """Return Pearson's test, of which single trials have none. The fit's df are the trace of its hat matrix."""
    cases = rows.case_weights
    if isinstance(rows.family, Binomial):
        if np.isin(rows.response, (0, 1)).all():
            return None
        cases = cases / np.maximum(cases if response.trials is None else response.trials, TINY)
    df = float(cases.sum() - residuals().leverage.sum())
    return Overdispersion.of(rows.pearson, df) if df >= 1 else None


def group_and_row_variances(structure: Structure, roots: Sequence[Array]) -> tuple[float, float]:
    """Return the mean variance of the groups' effects, and that of any effects that have a group for each row."""
    variances = np.array([np.sum(root**2) for root in roots])
    is_of_rows = np.array([grouping.n_groups == len(grouping.codes) for grouping in structure.groupings])
    return float(variances[~is_of_rows].sum()), float(variances[is_of_rows].sum())


def link_variance(maximum: MixedMaximum, problem: LoadedProblem) -> float:
    """Return the variance of one response or trial on the link's scale (Nakagawa, Johnson and Schielzeth, 2017).

    Under a log link it is that of the lognormal with the same coefficient of variation. Where there is neither that
    nor a latent variable, it is by the delta method at the mean response.
    """
    losses = maximum.losses
    family = losses.family
    link = losses.link
    if link.name in LATENT_VARIANCES:
        return LATENT_VARIANCES[link.name]
    mean = np.asarray(np.average(losses.y, weights=losses.weights))
    if link.name == "log" and not isinstance(family, Binomial | Gamma):
        mean = _null_mean(maximum, problem.used_offset, mean)
    variance = losses.dispersion * family.variance(mean) / link.slope(link.forward(mean), mean) ** 2
    return float(np.log1p(variance) if link.name == "log" else variance)


def _null_mean(maximum: MixedMaximum, offset: Array | None, observed_mean: Array) -> Array:
    """Return the mean count over all groups, at a typical exposure, under the model with only an intercept."""
    deviance = maximum.optimum.point.deviance
    n_rows = len(deviance.losses.y)
    centred = np.zeros(n_rows) if offset is None else offset - offset.mean()
    start = centred + np.log(observed_mean) - special.logsumexp(centred, b=1 / n_rows)
    intercept = FixedPart(start, np.full((1, n_rows), 1 / math.sqrt(n_rows)), np.eye(1))
    with one_blas_thread:
        null = maximised(replace(deviance, fixed=intercept, last_mode=None), 1.0)
    if null is None or not null.converged:
        return observed_mean
    variance, _ = group_and_row_variances(deviance.layout.structure, null.roots)
    return np.asarray(np.exp(min(null.point.mode.conditional.fixed.mean() + variance / 2, _LARGEST_LOG_MEAN)))
