"""Chi-squared difference tests between nested structural models."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lineal.errors import LinealError
from lineal.models.core.anova_table import Anova
from lineal.models.core.fit import Fit
from lineal.models.sem.estimation import DiagonallyWeighted, Estimator
from lineal.models.sem.fit_measures import scaled_and_shifted, unfitted_covariance
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.numerics.linalg.triangular import orthonormal_basis
from lineal.numerics.sem.discrepancy import DiagonalDiscrepancy, NormalLikelihood, minimise
from lineal.prose import either, paper_only, say

_HEADINGS = {"term": paper_only("Model"), "chisq": "Model χ²", "statistic": either("Difference", "Δχ²")}


@dataclass(frozen=True, eq=False)
class ComparedStructure:
    """What the comparison needs of a structural model."""

    estimator: Estimator
    observed: list[str]
    is_robust: bool
    figures: Mapping[str, float]


def compare_structural(fits: Sequence[Fit]) -> Anova:
    """List the models from the freest to the most restricted, as lavaan does, and test each against the last."""
    given = [structure for fit in fits if (structure := fit.capability(ComparedStructure))]
    if len(given) < max(len(fits), 2) or len({model.is_robust for model in given}) > 1:
        raise LinealError(
            "anova compares two or more nested sem fits with the same kind of errors. Fit them all alike."
        )
    models = sorted(given, key=lambda model: model.estimator.df)
    statistic = np.array([np.nan, *itertools.starmap(_difference, itertools.pairwise(models))])
    df_residual = [model.estimator.df for model in models]
    df = np.diff(df_residual, prepend=np.nan)
    columns: dict[str, Any] = {
        "term": [f"Model {given.index(model) + 1}" for model in models],
        "df_residual": df_residual,
    }
    for key in ("aic", "bic", "chisq"):
        if key in models[0].figures:
            columns[key] = [model.figures[key] for model in models]
    columns |= {"df": df, "statistic": statistic, "p_value": chisq_p_value(statistic, df)}
    title = "Scaled chi-squared difference tests" if models[0].is_robust else "Chi-squared difference tests"
    return Anova(say(title), columns, "χ²", np.inf, models[0].estimator.sample.notes, _HEADINGS)


def _require_nested(freer: ComparedStructure, tighter: ComparedStructure) -> None:
    """The freer model must reproduce the tighter one's moments exactly (Bentler and Satorra, 2010)."""
    large = freer.estimator
    small = tighter.estimator
    if set(freer.observed) != set(tighter.observed):
        raise LinealError("The models have different variables. Keep each in both, with a path fixed to zero: y ~ 0*x.")
    order = [tighter.observed.index(name) for name in freer.observed]
    reordered = np.ix_(order, order)
    if large.sample.n != small.sample.n or not np.allclose(large.covariance, small.covariance[reordered], 1e-9, 0):
        raise LinealError("The models are fitted to different rows. Fit both to the same data.")
    target: DiagonalDiscrepancy | NormalLikelihood
    if (
        isinstance(large, DiagonallyWeighted)
        and isinstance(small, DiagonallyWeighted)
        and freer.observed == tighter.observed
    ):
        target = replace(large.discrepancy, statistics=small.discrepancy.moments(small.theta[None])[0])
    elif not isinstance(large, DiagonallyWeighted) and not isinstance(small, DiagonallyWeighted):
        means = small.implied.means[order] if len(small.model.rows["~1"]) else large.means
        target = NormalLikelihood(large.model, small.implied.covariance[reordered][None], means[None])
    else:
        raise LinealError("The models order their variables differently, or differ in ordered=. Write both alike.")
    if small.df == large.df or target.value(minimise(target, large.theta[None])[0])[0] > 1e-8:
        raise LinealError(
            "The models are not nested: neither is a restriction of the other. Compare their AIC in glance()."
        )


def _difference(freer: ComparedStructure, tighter: ComparedStructure) -> float:
    _require_nested(freer, tighter)
    large = freer.estimator
    small = tighter.estimator
    df = small.df - large.df
    difference = max(small.statistic - large.statistic, 0)
    if isinstance(large, DiagonallyWeighted):  # Satorra (2000)
        errors = large.discrepancy.errors.T
        embedding = np.linalg.lstsq(large.slopes * errors, small.slopes * errors)[0]
        outer = orthonormal_basis(large.slopes)
        inner = orthonormal_basis(large.slopes @ embedding)
        projector = outer @ outer.T - inner @ inner.T
        return scaled_and_shifted(difference, df, projector @ large.gamma @ projector)
    if freer.is_robust:  # Satorra and Bentler (2001)
        scale = (np.trace(unfitted_covariance(small)) - np.trace(unfitted_covariance(large))) / df
        return float(difference / scale) if scale > 0 else np.nan
    return difference
