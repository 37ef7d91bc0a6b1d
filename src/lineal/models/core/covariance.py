"""The covariance of a fit's coefficients: classical, robust or clustered."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lineal.errors import LinealError, require_choice, warn
from lineal.models.core.problem import Problem
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.least_squares import Solution
from lineal.numerics.linalg.sandwich import cluster_sums, row_meat
from lineal.numerics.linalg.triangular import triangular_factor

if TYPE_CHECKING:
    from lineal.models.core.regression import Regression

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


@dataclass(frozen=True)
class Meat:
    """One part's share of a sandwich: a root of its scores' cross-products, or each named cluster's sum of scores."""

    rows: Array
    clusters: Sequence[str] = ()


def meat_of(fit: "Regression") -> Meat:
    problem, weights, right = fit.problem, fit.working_weights, whitener(fit.problem, fit.solution)
    scores = fit.working_residuals if weights is None else fit.working_residuals * weights
    if "cluster" in problem.options:
        clusters = problem.groups("cluster")
        sums, met = (
            cluster_sums(problem.matrix, scores, right, clusters.codes, len(clusters.levels)),
            np.unique(clusters.codes[fit.counted]),
        )
        return Meat(sums[met], [clusters.levels[code] for code in met.tolist()])
    if fit.vcov_kind in ("HC2", "HC3"):
        if (fit.hat == 1).any():
            raise LinealError(
                f"{fit.vcov_kind} is undefined, as the row at index {problem.model.index[int(fit.hat.argmax())]} has "
                "leverage 1: it alone fixes a coefficient. Merge its level with another, drop it, or use vcov='HC1'."
            )
        scores = scores / (np.sqrt(1 - fit.hat) if fit.vcov_kind == "HC2" else 1 - fit.hat)
    return Meat(row_meat(problem.matrix, scores, right))


def sandwich(fit: "Regression", parts: Iterable[Meat]) -> Covariance:
    """The estimators of White (1980), MacKinnon and White (1985) and, with clusters, Liang and Zeger (1986)."""
    kind, n, rank, df = fit.vcov_kind, fit.n, fit.solution.rank, fit.classical_df
    if n == rank:
        raise LinealError("Robust errors need more rows than coefficients. Use a smaller model.")
    rows, places = np.zeros((0, rank)), dict[str, int]()
    for part in parts:
        if "cluster" in fit.problem.options:
            where = [places.setdefault(name, len(places)) for name in part.clusters]
            rows = np.vstack([rows, np.zeros((len(places) - len(rows), rank))]) if len(places) > len(rows) else rows
            rows[where] += part.rows
        else:
            rows = triangular_factor(np.vstack([rows, part.rows]))
    if "cluster" not in fit.problem.options:
        return Covariance(n / (n - rank) if kind == "HC1" else 1.0, df, rows, f"{kind} robust standard errors")
    count, source = len(places), fit.problem.options["cluster"]
    if count < 2:
        raise LinealError("cluster has only one group. Clustered errors need several; name another column.")
    if count < 10:
        warn(f"With only {count} clusters, clustered errors tend to be too small. Treat the tests with caution.")
    factor = count / (count - 1) * ((n - 1) / (n - rank) if kind == "HC1" else 1)
    words = f"standard errors clustered{f' by {source}' if isinstance(source, str) else ''} ({count:,} clusters)"
    return Covariance(factor, df if df == np.inf else count - 1, triangular_factor(rows), words)
