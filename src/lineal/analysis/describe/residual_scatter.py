"""What is left of some columns once others are regressed out of them, as a small triangular factor."""

import numpy as np

from lineal.errors import LinealError, listing
from lineal.numerics.arrays import column_norms
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.numerics.linalg.least_squares import Solution, alias_floors, solve
from lineal.numerics.linalg.row_summary import summarise


def residual_scatter(matrix: ImplicitMatrix, names: list[str], covariates: list[str], *, invertible: bool) -> Solution:
    """The named columns are the matrix's last. Each must keep some variation, and if `invertible`, some of its own."""
    first = matrix.width - len(names)
    needed = matrix.width if invertible else first + 2
    if matrix.n_rows < needed:
        raise LinealError(f"There are {matrix.n_rows} complete rows, and {needed} are needed. Use fewer columns.")
    summary = summarise(matrix)
    floors = alias_floors(summary, np.arange(matrix.width))
    solution = solve(summary, np.arange(first), np.arange(first, matrix.width), floors[:first])
    for name, spread, left, floor in zip(
        names, column_norms(summary.root[1:, first:]), np.sqrt(solution.rss), floors[first:], strict=True
    ):
        if spread <= floor:
            raise LinealError(f"'{name}' is constant on the complete rows, so nothing can vary with it. Leave it out.")
        if left <= floor:
            raise LinealError(
                f"'{name}' is determined by {listing(covariates)}, so nothing is left of it. Drop one of them."
            )
    if invertible and (lost := np.flatnonzero(np.abs(solution.residual_root.diagonal()) <= floors[first:])).size:
        j, root = lost[0], solution.residual_root
        parts = np.abs(np.linalg.solve(root[:j, :j], root[:j, j])) * column_norms(root[:, :j])
        others = [names[i] for i in np.flatnonzero(parts > 1e-6 * parts.max())]
        raise LinealError(
            f"'{names[j]}' is determined by {listing(others)}, so nothing is left of it. Drop one of them."
        )
    return solution
