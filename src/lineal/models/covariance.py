"""The covariance of a fit's coefficients: classical, robust or clustered."""

from dataclasses import dataclass

import numpy as np

from lineal.errors import LinealError, require_choice, warn
from lineal.models.problem import Problem
from lineal.numerics.arrays import Array
from lineal.numerics.least_squares import Solution
from lineal.numerics.sandwich import cluster_meat, row_meat

KINDS = ("classical", "HC0", "HC1", "HC2", "HC3")
FULL_LEVERAGE = 1 - 1e-10


@dataclass(frozen=True)
class Covariance:
    """Cov(R β) = dispersion × meat'meat, where no meat means the identity. `df` serves every t and F test.

    Covariances stay as roots: x'Vx from V itself loses all its digits on a column such as a timestamp.
    """

    dispersion: float
    df: float
    meat: Array | None = None
    description: str = ""

    def root(self, solution: Solution) -> Array:
        """L with LL' = Cov(β), and rows of zeros for aliased coefficients."""
        inverse = solution.inverse if self.meat is None else solution.inverse @ self.meat.T
        return solution.spread(inverse * np.sqrt(self.dispersion))

    def wald(self, basis: Array, effects: Array) -> float:
        """The chi-squared statistic that the effects have no part in the span of an orthonormal basis."""
        projected = effects @ basis
        if self.meat is not None and basis.shape[1]:
            _, spread, directions = np.linalg.svd(self.meat @ basis, full_matrices=False)
            if spread[-1] <= 1e-7 * spread[0] or len(spread) < len(projected):
                return np.nan
            projected = directions @ projected / spread
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(projected @ projected / np.float64(self.dispersion))


def checked_kind(vcov: str | None, clustered: bool) -> str:
    kind = vcov or ("HC1" if clustered else "classical")
    require_choice("vcov", kind, KINDS)
    if clustered and kind not in ("HC0", "HC1"):
        raise LinealError(f"vcov={kind!r} cannot be combined with cluster=. Leave vcov out, or use 'HC0' or 'HC1'.")
    return kind


def whitener(problem: Problem, solution: Solution) -> Array:
    """B such that the weighted columns of X @ B are orthonormal."""
    return problem.design.padded(solution.spread(solution.inverse))


def leverage(problem: Problem, solution: Solution, weights: Array | None) -> Array:
    hat = problem.matrix.squared_norms(whitener(problem, solution))
    if weights is not None:
        hat *= weights
    hat[hat > FULL_LEVERAGE] = 1
    return hat


def sandwich(
    kind: str, problem: Problem, solution: Solution, weights: Array | None, residuals: Array, df: float
) -> Covariance:
    """The estimators of White (1980), MacKinnon and White (1985) and, with clusters, Liang and Zeger (1986)."""
    n, rank = len(residuals) if weights is None else int(np.count_nonzero(weights)), solution.rank
    if n == rank:
        raise LinealError("Robust errors need more rows than coefficients. Use a smaller model.")
    scores = residuals if weights is None else residuals * weights
    if "cluster" in problem.options:
        return _clustered(kind, problem, solution, scores, df)
    if kind in ("HC2", "HC3"):
        hat = leverage(problem, solution, weights)
        if (hat == 1).any():
            raise LinealError(
                f"{kind} is undefined, as the row at index {problem.model.index[int(hat.argmax())]} has leverage 1: it "
                "alone fixes a coefficient. Merge its level with another, drop it, or use vcov='HC1'."
            )
        scores = scores / (np.sqrt(1 - hat) if kind == "HC2" else 1 - hat)
    meat = row_meat(problem.matrix, scores, whitener(problem, solution))
    return Covariance(n / (n - rank) if kind == "HC1" else 1.0, df, meat, f"{kind} robust standard errors")


def _clustered(kind: str, problem: Problem, solution: Solution, scores: Array, df: float) -> Covariance:
    clusters, source = problem.groups("cluster"), problem.options["cluster"]
    count = len(clusters.used_levels(None if problem.weights is None else problem.weights > 0))
    if count < 2:
        raise LinealError("cluster has only one group. Clustered errors need several; name another column.")
    if count < 10:
        warn(f"With only {count} clusters, clustered errors tend to be too small. Treat the tests with caution.")
    meat = cluster_meat(problem.matrix, scores, whitener(problem, solution), clusters.codes, len(clusters.levels))
    factor = count / (count - 1) * ((problem.n - 1) / (problem.n - solution.rank) if kind == "HC1" else 1)
    named = f" by {source}" if isinstance(source, str) else ""
    df = df if df == np.inf else count - 1
    return Covariance(factor, df, meat, f"standard errors clustered{named} ({count:,} clusters)")
