"""Whether two fits can be compared: the same rows and response, and one model inside the other."""

import numpy as np

from lineal.errors import LinealError, listing
from lineal.models.regression import Regression
from lineal.numerics.arrays import Array, column_norms
from lineal.numerics.implicit import ImplicitMatrix
from lineal.numerics.least_squares import solve
from lineal.numerics.summary import summarise
from lineal.numerics.triangular import orthogonal_complement


def require_same_rows(first: Regression, other: Regression) -> None:
    one, two = first.problem, other.problem
    remedy = "Drop the rows that are incomplete for any of the models, then fit them all again."
    if one.model.n_rows != two.model.n_rows:
        raise LinealError(
            f"The models are fitted to different rows: {one.model.n_rows:,} for '{first.formula}' and "
            f"{two.model.n_rows:,} for '{other.formula}'. {remedy}"
        )
    same_place = one.model.frame.table.index.equals(two.model.frame.table.index)
    if same_place and not np.array_equal(one.model.positions, two.model.positions):
        raise LinealError(f"The models each use {one.model.n_rows:,} rows, but not the same rows. {remedy}")
    if not np.allclose(first.response, other.response, rtol=1e-12, atol=0):
        raise LinealError(
            f"'{first.formula}' and '{other.formula}' have different responses, or different rows. "
            "Fit both to the same response on the same data."
        )
    if getattr(first, "settings", None) != getattr(other, "settings", None):
        raise LinealError(
            "The models differ in kind, family, link or method, so neither is inside the other. Fit both alike."
        )
    weights = [np.ones(1) if fit.prior_weights is None else fit.prior_weights for fit in (first, other)]
    if not np.allclose(weights[0], weights[1], rtol=1e-12, atol=0):
        raise LinealError("The models have different weights. Fit both with the same weights.")


def added_space(small: Regression, large: Regression) -> tuple[Array, Array]:
    """A basis of what `large` adds to `small`, among its effects, and those effects less the small model's offset.

    Nesting is judged on the columns themselves, so that x lies inside poly(x, 2).
    """
    outer, inner = large.problem.matrix.compacted(), small.problem.matrix.compacted()
    joint: ImplicitMatrix = outer.beside(inner).with_columns([_offset(small) - _offset(large)])
    kept = small.solution.predictors[small.solution.kept]
    columns = np.append(np.where(kept > 0, kept + outer.width - 1, 0), joint.width - 1)
    summary, predictors = summarise(joint, large.working_weights), large.solution.predictors[large.solution.kept]
    on_large = solve(summary, predictors, columns, np.zeros(len(predictors)))
    allowed = 1e-6 * column_norms(summary.root[1:, columns]) + 1e-12 * column_norms(summary.root[:, columns])
    if len(outside := np.flatnonzero(np.sqrt(on_large.rss) > allowed)):
        names = [*(small.problem.design.names[j] for j in small.solution.kept), "the offset"]
        raise LinealError(
            f"The models are not nested: {listing(names[j] for j in outside)} of '{small.formula}' lies outside "
            f"'{large.formula}'. Compare them by AIC in glance(), or add that to the larger model."
        )
    effects = np.sign(on_large.factor.diagonal() * large.solution.factor.diagonal())[:, None] * on_large.effects
    return orthogonal_complement(effects[:, :-1]), large.effects - effects[:, -1]


def _offset(fit: Regression) -> Array:
    problem = fit.problem
    return np.zeros(problem.model.n_rows) if problem.offset is None else problem.model.used(problem.offset)
