"""Pearson's, Spearman's and Kendall's correlation coefficients, with their large-sample tests."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.correlation import (
    column_matrix,
    correlation_test,
    pairwise_moments,
    pairwise_sums,
    rough_centres,
)
from lineal.numerics.descriptive.ranks import ranked
from lineal.numerics.runtime.parallel import in_parallel

SYMBOLS = {"pearson": "r", "spearman": "rₛ", "kendall": "τ"}


@dataclass(frozen=True)
class PairTests:
    """The correlations of pairs of columns with their two-sided tests. Each array has a value for each pair.

    Kendall's statistic is a z, so its `df` is NaN.
    """

    estimate: Array
    n: Array
    statistic: Array
    df: Array
    p_value: Array

    @classmethod
    def by_t_test(cls, r: Array, n: Array) -> "PairTests":
        """Test each correlation by t, on n − 2 degrees of freedom."""
        df = n - 2
        statistic, p_value = correlation_test(r, df)
        return cls(r, n.astype(int), statistic, df, p_value)

    @classmethod
    def of_matrices(cls, correlations: Array, counts: Array) -> "PairTests":
        """Test the correlations above the diagonal of a matrix, row by row."""
        upper = np.triu_indices(len(correlations), 1)
        return cls.by_t_test(correlations[upper], counts[upper])


def pearson_matrices(columns: list[Array], *, is_complete: bool) -> tuple[Array, Array, Array]:
    """Return the matrices of counts, covariances and correlations. Each pair uses the rows that have both."""
    sums = pairwise_sums(column_matrix(columns), rough_centres(columns), complete=is_complete)
    return pairwise_moments(sums)


def spearman_tests(columns: list[Array], *, is_complete: bool) -> PairTests:
    """Test Spearman's correlation of each pair of columns."""
    if is_complete:
        ranks = [column_ranks for column_ranks, _ in in_parallel(ranked, columns)]
        counts, _, correlations = pearson_matrices(ranks, is_complete=True)
        return PairTests.of_matrices(correlations, counts)

    # With missing values, the ranks depend on which rows a pair shares.
    n, rho = _for_each_pair(_spearman_of_pair, columns)
    return PairTests.by_t_test(rho, n)


def kendall_tests(columns: list[Array]) -> PairTests:
    """Test Kendall's correlation of each pair of columns."""
    n, tau, z, p_value = _for_each_pair(_kendall_of_pair, columns)
    return PairTests(tau, n.astype(int), z, np.full(len(n), np.nan), p_value)


def _for_each_pair(work: Callable[[tuple[Array, Array]], tuple[float, ...]], columns: list[Array]) -> Array:
    """Apply `work` to each pair of columns, and return a row for each of the numbers that it gives."""
    pairs = list(itertools.combinations(columns, 2))
    return np.array(list(in_parallel(work, pairs))).T


def _spearman_of_pair(pair: tuple[Array, Array]) -> tuple[float, ...]:
    """Return the number of rows that two columns share, and Spearman's correlation on those."""
    x, y = _shared_values(*pair)
    if not _can_correlate(x, y):
        return len(x), math.nan
    x_ranks, _ = ranked(x)
    y_ranks, _ = ranked(y)
    return len(x), np.corrcoef(x_ranks, y_ranks)[0, 1]


def _kendall_of_pair(pair: tuple[Array, Array]) -> tuple[float, ...]:
    """Return the number of rows that two columns share, and Kendall's tau on those with its z and p-value."""
    x, y = _shared_values(*pair)
    if not _can_correlate(x, y):
        return len(x), math.nan, math.nan, math.nan
    tau, z, p_value = kendall_tau(x, y)
    return len(x), tau, z, p_value


def _shared_values(x: Array, y: Array) -> tuple[Array, Array]:
    has_both = ~(np.isnan(x) | np.isnan(y))
    return x[has_both].astype(float), y[has_both].astype(float)


def _can_correlate(x: Array, y: Array) -> bool:
    return bool(len(x) >= 3 and np.ptp(x) != 0 and np.ptp(y) != 0)


def kendall_tau(x: Array, y: Array) -> tuple[float, float, float]:
    """Return Kendall's tau-b, the z of its large-sample test, and that test's two-sided p-value."""
    from scipy import special, stats

    tau, p_value = stats.kendalltau(x, y, method="asymptotic")
    # SciPy does not give z, but its p-value does, unless that has underflowed.
    has_underflowed = not p_value > 1e-300
    z = _kendall_z(tau, x, y) if has_underflowed else np.sign(tau) * -special.ndtri(p_value / 2)
    return float(tau), float(z), float(p_value)


def _kendall_z(tau: float, x: Array, y: Array) -> float:
    """Return the score (concordant less discordant pairs) over its standard deviation, allowing for ties."""
    n = float(len(x))
    all_pairs = n * (n - 1)
    x_pairs, x_triples = _tied_pairs_and_triples(x)
    y_pairs, y_triples = _tied_pairs_and_triples(y)

    variance = (all_pairs * (2 * n + 5) - 2 * (x_triples + y_triples) - 9 * (x_pairs + y_pairs)) / 18
    variance += x_pairs * y_pairs / (2 * all_pairs)
    variance += x_triples * y_triples / (9 * all_pairs * (n - 2))
    score = tau * np.sqrt((all_pairs - x_pairs) * (all_pairs - y_pairs)) / 2
    return float(score / np.sqrt(variance))


def _tied_pairs_and_triples(values: Array) -> tuple[float, float]:
    """Count the ordered pairs and the ordered triples of rows that have equal values."""
    sizes = np.unique_counts(values).counts.astype(float)
    pairs = sizes * (sizes - 1)
    triples = pairs * (sizes - 2)
    return pairs.sum(), triples.sum()
