"""Regressing covariates out of some columns, for partial correlations and Mahalanobis distances."""

import numpy as np

from lineal.errors import LinealError, listing
from lineal.numerics.arrays import Array, column_norms
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.numerics.linalg.least_squares import Solution, alias_floors, solve
from lineal.numerics.linalg.row_summary import summarise


def residualise(matrix: ImplicitMatrix, names: list[str], covariates: list[str], *, full_rank: bool) -> Solution:
    """Regress the matrix's last columns, which have the given `names`, on its intercept and covariates.

    The solution's `residual_root` is a triangular R for which R'R holds the residuals' cross-products. A column whose
    residuals are all zero is refused. With `full_rank`, so is one that the other named columns determine.
    """
    n_predictors = matrix.width - len(names)
    rows_needed = matrix.width if full_rank else n_predictors + 2
    if matrix.n_rows < rows_needed:
        raise LinealError(f"There are {matrix.n_rows} complete rows, and {rows_needed} are needed. Use fewer columns.")

    predictors = np.arange(n_predictors)
    responses = np.arange(n_predictors, matrix.width)
    summary = summarise(matrix)
    tolerances = alias_floors(summary, np.arange(matrix.width))
    solution = solve(summary, predictors, responses, tolerances[predictors])

    # The root's first row belongs to the intercept, so the other rows measure the columns about their means.
    centred_norms = column_norms(summary.root[1:, n_predictors:])
    residual_norms = np.sqrt(solution.rss)
    response_tolerances = tolerances[responses]
    for j, name in enumerate(names):
        if centred_norms[j] <= response_tolerances[j]:
            raise LinealError(f"'{name}' is constant on the complete rows, so nothing can vary with it. Leave it out.")
        if residual_norms[j] <= response_tolerances[j]:
            raise _collinearity_error(name, covariates)
    if full_rank:
        _require_full_rank(solution.residual_root, names, response_tolerances)
    return solution


def _require_full_rank(root: Array, names: list[str], tolerances: Array) -> None:
    """Refuse the first column that is a linear combination of those before it, and name the ones that enter."""
    dependent = np.flatnonzero(np.abs(root.diagonal()) <= tolerances)
    if len(dependent) == 0:
        return
    j = dependent[0]
    coefficients = np.linalg.solve(root[:j, :j], root[:j, j])
    contributions = np.abs(coefficients) * column_norms(root[:, :j])
    involved = np.flatnonzero(contributions > 1e-6 * contributions.max())
    raise _collinearity_error(names[j], [names[i] for i in involved])


def _collinearity_error(name: str, others: list[str]) -> LinealError:
    return LinealError(f"'{name}' is determined by {listing(others)}, so nothing is left of it. Drop one of them.")
