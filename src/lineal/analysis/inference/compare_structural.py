"""Chi-squared difference tests between nested structural models."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lineal.analysis.inference.anova_table import Anova
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError
from lineal.models.sem.estimation import WeightedSquares
from lineal.models.sem.fit_measures import leftover_covariance, scaled_and_shifted
from lineal.models.sem.sem import StructuralModel
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.numerics.linalg.triangular import orthonormal_basis
from lineal.numerics.sem.discrepancy import DiagonalSquares, NormalLikelihood, minimise


def compare_structural(given: Sequence[Any]) -> Anova:
    """From the freest model to the most restricted, as lavaan lists them."""
    if (
        len(given) < 2
        or not all(isinstance(fit, StructuralModel) for fit in given)
        or len({fit.robust for fit in given}) > 1
    ):
        raise LinealError(
            "anova compares two or more nested sem fits with the same kind of errors. Fit them all alike."
        )
    fits = sorted(given, key=lambda fit: fit.estimator.df)
    statistic = np.array([np.nan, *itertools.starmap(_difference, itertools.pairwise(fits))])
    df = np.diff([fit.estimator.df for fit in fits], prepend=np.nan)
    columns: dict[str, Any] = {
        "term": [f"Model {given.index(fit) + 1}" for fit in fits],
        "df_residual": [fit.estimator.df for fit in fits],
    }
    columns |= {key: [fit.figures[key] for fit in fits] for key in ("aic", "bic", "chisq") if key in fits[0].figures}
    table = tidy_frame(columns | {"df": df, "statistic": statistic, "p_value": chisq_p_value(statistic, df)})
    headings = {"aic": "AIC", "bic": "BIC", "chisq": "Model χ²", "statistic": "Difference"}
    return Anova(
        f"{'Scaled c' if fits[0].robust else 'C'}hi-squared difference tests",
        table,
        "χ²",
        np.inf,
        fits[0].estimator.sample.notes,
        headings,
    )


def _difference(freer: StructuralModel, tighter: StructuralModel) -> float:
    large, small, names = freer.estimator, tighter.estimator, freer.roles.observed
    if set(names) != set(tighter.roles.observed):
        raise LinealError("The models have different variables. Keep each in both, with a path fixed to zero: y ~ 0*x.")
    order = [tighter.roles.observed.index(name) for name in names]
    if large.sample.n != small.sample.n or not np.allclose(
        large.covariance, small.covariance[np.ix_(order, order)], 1e-9, 0
    ):
        raise LinealError("The models are fitted to different rows. Fit both to the same data.")
    # The freer model must reproduce the tighter one's moments exactly (Bentler and Satorra, 2010).
    if isinstance(large, WeightedSquares) and isinstance(small, WeightedSquares) and names == tighter.roles.observed:
        target: DiagonalSquares | NormalLikelihood = replace(
            large.discrepancy, statistics=small.discrepancy.moments(small.theta[None])[0]
        )
    elif not isinstance(large, WeightedSquares) and not isinstance(small, WeightedSquares):
        means = small.implied.means[order] if len(small.model.rows["~1"]) else large.means
        target = NormalLikelihood(large.model, small.implied.covariance[np.ix_(order, order)][None], means[None])
    else:
        raise LinealError("The models order their variables differently, or differ in ordered=. Write both alike.")
    df, difference = small.df - large.df, max(small.statistic - large.statistic, 0)
    if not df or target.value(minimise(target, large.theta[None])[0])[0] > 1e-8:
        raise LinealError(
            "The models are not nested: neither is a restriction of the other. Compare their AIC in glance()."
        )
    if isinstance(large, WeightedSquares):  # Satorra (2000)
        basis = orthonormal_basis(large.slopes)
        inside = orthonormal_basis(
            large.slopes
            @ np.linalg.lstsq(large.slopes * large.discrepancy.errors.T, small.slopes * large.discrepancy.errors.T)[0]
        )
        projector = basis @ basis.T - inside @ inside.T
        return scaled_and_shifted(difference, df, projector @ large.gamma @ projector)
    if freer.robust:  # Satorra and Bentler (2001)
        scale = (np.trace(leftover_covariance(small)) - np.trace(leftover_covariance(large))) / df
        return float(difference / scale) if scale > 0 else np.nan
    return difference
