"""Whether two fits can be compared: the same rows and response, and one model inside the other."""

import numpy as np

from lineal.errors import LinealError, listing
from lineal.models.core.regression import Regression
from lineal.models.streamed.problem import StreamedProblem
from lineal.numerics.arrays import Array, column_norms
from lineal.numerics.linalg.least_squares import solve
from lineal.numerics.linalg.row_summary import Summary, merged, summarise
from lineal.numerics.linalg.triangular import orthogonal_complement

_COMPLETE_ROWS = "Drop the rows that are incomplete for any of the models, then fit them all again."


def require_same_rows(first: Regression, other: Regression) -> None:
    one, two = first.problem, other.problem
    if one.model.n_rows != two.model.n_rows:
        raise LinealError(
            f"The models are fitted to different rows: {one.model.n_rows:,} for '{first.formula}' and "
            f"{two.model.n_rows:,} for '{other.formula}'. {_COMPLETE_ROWS}"
        )
    if getattr(first, "settings", None) != getattr(other, "settings", None):
        raise LinealError(
            "The models differ in kind, family, link or method, so neither is inside the other. Fit both alike."
        )
    if one.streamed != two.streamed:
        raise LinealError("One model is of streamed data and the other is not. Fit both to the same data.")
    if not one.streamed:  # Streamed rows are checked part by part, as they come.
        _require_same_values(first, other)


def _require_same_values(first: Regression, other: Regression) -> None:
    one, two = first.problem.model, other.problem.model
    if one.frame.index.equals(two.frame.index) and not np.array_equal(one.positions, two.positions):
        raise LinealError(f"The models use as many rows, but not the same rows. {_COMPLETE_ROWS}")
    if not np.allclose(first.response, other.response, rtol=1e-12, atol=0):
        raise LinealError(
            f"'{first.formula}' and '{other.formula}' have different responses, or different rows. "
            "Fit both to the same response on the same data."
        )
    weights = [np.ones(1) if fit.prior_weights is None else fit.prior_weights for fit in (first, other)]
    if not np.allclose(weights[0], weights[1], rtol=1e-12, atol=0):
        raise LinealError("The models have different weights. Fit both with the same weights.")


def added_space(small: Regression, large: Regression) -> tuple[Array, Array]:
    """A basis of what `large` adds to `small`, among its effects, and those effects less the small model's offset.

    Nesting is judged on the columns themselves, so that x lies inside poly(x, 2).
    """
    summary, predictors = _joint_summary(small, large), large.solution.predictors[large.solution.kept]
    kept = small.solution.predictors[small.solution.kept]
    columns = np.append(np.where(kept > 0, kept + large.problem.width - 1, 0), len(summary.root) - 1)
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


def _joint_summary(small: Regression, large: Regression) -> Summary:
    """Of the larger model's columns, the smaller's, and the difference of their offsets."""

    def joint(inner: Regression, outer: Regression) -> Summary:
        matrix = outer.problem.matrix.compacted().beside(inner.problem.matrix.compacted())
        return summarise(matrix.with_columns([_offset(inner) - _offset(outer)]), outer.working_weights)

    if not isinstance(small.problem, StreamedProblem):
        return joint(small, large)
    if not set(small.problem.model.frame.names) <= set(large.problem.model.frame.names):
        raise LinealError(
            f"The models are not nested: '{small.formula}' uses other columns than '{large.formula}'. Compare their"
            " AIC."
        )
    light, recipe = small.detached(), small.problem.recipe

    def on_part(outer: Regression) -> Summary:
        inner = light.on(recipe.on(outer.problem.model.frame))
        if inner.problem.model.n_rows != outer.problem.model.n_rows:
            raise LinealError(f"The models are fitted to different rows. {_COMPLETE_ROWS}")
        _require_same_values(inner, outer)
        return joint(inner, outer)

    return merged(large.each(on_part))


def _offset(fit: Regression) -> Array:
    problem = fit.problem
    return np.zeros(problem.model.n_rows) if problem.offset is None else problem.model.used(problem.offset)
