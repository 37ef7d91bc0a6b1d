"""This module has `sem`, which fits a structural equation model."""

from collections.abc import Collection
from typing import Literal, get_args

import numpy as np

from lineal.data.inputs import Data
from lineal.display import apa
from lineal.errors import LinealError, require_choice, warn
from lineal.formula.labels import named, named_listing
from lineal.models.core.building import PerRow
from lineal.models.sem.estimation import DiagonallyWeighted, Estimator, MaximumLikelihood
from lineal.models.sem.sample import Sample, load_sample
from lineal.models.sem.specification import Roles, parameter_table, path_model, roles_in
from lineal.models.sem.structural_model import StructuralModel
from lineal.models.sem.syntax import Statement, Syntax, parse_model
from lineal.numerics.distributions.resampling import checked_replicates, chosen_seed, without_failures
from lineal.prose import say

StandardErrors = Literal["standard", "robust", "bootstrap"]

ROBUST_NOTE = "Standard errors are robust."
_DEFAULT_REPLICATES = 1000
_LEAST_PROPER_EIGENVALUE = -1e-8  # This allows for rounding in a correlation matrix that is singular.


def sem(
    model: str,
    data: Data,
    *,
    ordered: Collection[str] | bool = (),
    subset: PerRow = None,
    se: StandardErrors | None = None,
    bootstrap: int | None = None,
    seed: int | None = None,
) -> StructuralModel:
    """Fit a model in lavaan's syntax to the complete rows, with the defaults of lavaan::sem.

    `se` is "standard", "robust" or "bootstrap"; `bootstrap`, the number of replicates, implies the last. "robust" is
    lavaan's estimator MLM, which also scales the test of fit and the indices by Satorra and Bentler's method. The
    variables named in `ordered` are binary or ordinal, and get probit latent responses with robust errors.

    >>> fit = li.sem("educw ~ a*educwm; hearnw ~ b*educw + educwm; ab := a*b", li.dataset("mroz"))
    >>> fit.tidy().query("op == ':='")["estimate"].round(3).item()
    0.144
    """
    require_choice("se", se, (None, *get_args(StandardErrors)))
    n_replicates = _replicate_count(se, bootstrap)
    syntax = parse_model(model)
    roles = roles_in(syntax)
    sample = load_sample(data, syntax, roles, ordered, subset)
    is_ordinal = any(sample.levels)
    if is_ordinal and se == "standard":
        raise LinealError("se='standard' does not go with ordered variables. Leave se out.")
    rows, estimator = _estimate(syntax, roles, sample)

    robust = is_ordinal or se == "robust"
    notes = sample.notes + estimator.warnings
    draws = None
    if n_replicates:
        seed = chosen_seed(seed)
        notes.append(
            say(
                "Errors and percentile intervals are from {} bootstrap replicates{}.",
                n_replicates,
                apa.seed_remark(seed),
            )
        )
        draws = without_failures(estimator.replicates(n_replicates, seed), notes)
    elif robust:
        _ = estimator.gamma  # This refuses streamed data at once, and not when the fit is printed.
        notes.append(ROBUST_NOTE)
    impropriety = _impropriety(estimator, [named(name, estimator.sample.labels) for name in roles.everything])
    if impropriety:
        warn(impropriety)
        notes.append(impropriety)
    return StructuralModel(roles, rows, estimator, robust, draws, syntax, notes)


def _replicate_count(se: StandardErrors | None, bootstrap: int | None) -> int:
    """Return the number of bootstrap replicates that the options ask for, which is 0 for no bootstrap."""
    if se == "bootstrap":
        return checked_replicates(_DEFAULT_REPLICATES if bootstrap is None else bootstrap)
    if not bootstrap:
        return 0
    if se is not None:
        raise LinealError(f"se={se!r} does not go with bootstrap=. Leave se out.")
    return checked_replicates(bootstrap)


def _estimate(syntax: Syntax, roles: Roles, sample: Sample) -> tuple[list[Statement], Estimator]:
    """Complete the table of parameters with lavaan's defaults, and fit it by the estimator that suits the sample."""
    thresholds = {name: count - 1 for name, count in zip(roles.observed, sample.levels, strict=True) if count}
    rows = parameter_table(syntax, roles, thresholds)
    model = path_model(rows, syntax, roles, thresholds)
    name_at = {}
    for position, row in zip(model.free.tolist(), rows, strict=True):
        name_at[position] = f"{row.lhs} {row.op} {row.rhs}".strip()
    parameters = [name_at[position] for position in range(model.n_free)]
    if thresholds:
        return rows, DiagonallyWeighted(model, sample, roles.observed, parameters)
    return rows, MaximumLikelihood(model, sample, roles.observed, parameters)


def _impropriety(estimator: Estimator, names: list[str]) -> str | None:
    """Say why no population could have the estimated variances and covariances, or return None if one could."""
    residual = estimator.implied.residual
    variances = residual.diagonal()
    negative = [names[j] for j in np.flatnonzero(variances < 0)]
    if negative:
        return say(
            "The variance of {} is negative, so the solution is improper. The model may be wrong.",
            named_listing(negative),
        )
    sds = np.sqrt(np.where(variances > 0, variances, np.inf))
    if np.linalg.eigvalsh(residual / sds / sds[:, None])[0] < _LEAST_PROPER_EIGENVALUE:
        return "The estimated covariances are impossible, as with a correlation beyond 1. Merge factors that overlap."
    return None
