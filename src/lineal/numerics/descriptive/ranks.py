"""This module computes ranks, and the null distributions and order statistics that rank tests need."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array
from lineal.numerics.curves.roots import monotone_root

_MOST_EXACT_SPEARMAN_ROWS = 9
_MOST_SORTED_PAIRS = 250_000

# Best and Roberts (1975), Applied Statistics 24, 377-379: row i, column j multiplies n^-i z^2j.
_SPEARMAN_SERIES = np.array(
    [
        [0.2274, -0.0758, 0, 0, 0, 0],
        [0.2531, 0.1033, -0.0879, 0.0072, 0, 0],
        [0.1745, 0.3932, -0.0151, -0.0831, 0.0131, -0.00046],
    ]
)


def run_lengths(ordered: Array) -> Array:
    """Return how often each distinct value of a sorted array occurs."""
    is_boundary = np.concatenate([[True], ordered[1:] != ordered[:-1], [True]])
    return np.diff(np.flatnonzero(is_boundary))


def ranked(values: Array) -> tuple[Array, Array]:
    """Return the ranks from 1, with ties given their average rank, and how often each distinct value occurs."""
    order = values.argsort()
    runs = run_lengths(values[order])
    ranks = np.empty(len(values))
    if len(runs) == len(values):
        ranks[order] = np.arange(1, len(values) + 1)
    else:
        midranks = runs.cumsum() - (runs - 1) / 2
        ranks[order] = np.repeat(midranks, runs)
    return ranks, runs


def ranked_in_rows(values: Array) -> Array:
    """Return each value's rank in its row, with ties given their average rank."""
    order = values.argsort(axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    starts_run = np.ones(values.shape, bool)
    starts_run[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(starts_run)
    runs = np.diff(starts, append=values.size)
    midranks = starts % values.shape[1] + (runs + 1) / 2
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, midranks.repeat(runs).reshape(values.shape), axis=1)
    return ranks


def tie_sum(runs: Array) -> float:
    """Return Σ (t³ − t) over the sizes t of the ties, which corrects the variance of a rank statistic."""
    tied = runs[runs > 1].astype(float)
    return float((tied**3 - tied).sum())


@cache
def rank_sum_null(m: int, n: int) -> Array:
    """Return P(W = 0), P(W = 1), … under the null, for Wilcoxon's rank-sum statistic on samples of m and n."""
    least_sum = m * (m + 1) // 2
    # ways[k, s] counts the subsets of k of the ranks so far whose sum is s.
    ways = np.zeros((m + 1, least_sum + m * n + 1))
    ways[0, 0] = 1
    for rank in range(1, m + n + 1):
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    counts = ways[m, least_sum:]
    null: Array = counts / counts.sum()
    return null


@cache
def signed_rank_null(n: int) -> Array:
    """Return P(V = 0), P(V = 1), … under the null, for Wilcoxon's signed-rank statistic on n differences."""
    null = np.ones(1)
    for rank in range(1, n + 1):
        if_negative = np.pad(null, (0, rank))
        if_positive = np.pad(null, (rank, 0))
        null = (if_negative + if_positive) / 2
    return null


@cache
def kendall_null(n: int) -> Array:
    """Return the null distribution of the number of concordant pairs in n rows, which is a sum of uniform variables."""
    null = np.ones(1)
    for k in range(2, n + 1):
        null = np.convolve(null, np.full(k, 1 / k))
    return null


def spearman_upper_tail(statistic: float, n: int) -> float:
    """Return P(S ≥ statistic) under the null, where S is the sum of squared rank differences.

    This is exact up to 9 rows, and comes from an Edgeworth series beyond.
    """
    if n <= _MOST_EXACT_SPEARMAN_ROWS:
        counts = _spearman_counts(n)
        threshold = max(round(statistic), 0)
        return float(counts[threshold:].sum() / counts.sum())
    z = (6 * (statistic - 1) / (n**3 - n) - 1) * np.sqrt(n - 1)
    powers_of_n = float(n) ** -np.arange(3)
    powers_of_z = z ** (2 * np.arange(6))
    series = powers_of_n @ _SPEARMAN_SERIES @ powers_of_z
    correction = z / n * series * np.exp(-z * z / 2)
    return float(np.clip(special.ndtr(-z) + correction, 0, 1))


def _spearman_counts(n: int) -> Array:
    """Return the number of permutations of n ranks that give each sum of squared rank differences, from 0 up."""
    n_sums = (n**3 - n) // 3 + 1
    n_subsets = 1 << n
    # ways[taken, s] counts the ways to give the first rows the ranks in the bit mask `taken`, with the sum s so far.
    ways = np.zeros((n_subsets, n_sums))
    ways[0, 0] = 1
    for taken in range(n_subsets - 1):
        row = taken.bit_count()
        for rank in range(n):
            bit = 1 << rank
            if not taken & bit:
                square = (rank - row) ** 2
                ways[taken | bit, square:] += ways[taken, : n_sums - square]
    counts: Array = ways[-1]
    return counts


def pair_order_statistic(x: Array, y: Array | None) -> Callable[[int], float]:
    """Return a function that gives the k-th smallest of all the differences x − y, counting from 1.

    Without y, it gives the k-th smallest Walsh average (x[i] + x[j]) / 2 for i ≤ j.
    """
    x = np.sort(x)
    # Either way, the values are the sums of an element of `first` and an element of `second`.
    if y is None:
        first = second = x / 2
    else:
        first = x
        second = np.sort(-y)

    if len(first) * len(second) <= _MOST_SORTED_PAIRS:
        sums = first[:, None] + second
        if y is None:
            sums = sums[np.triu_indices(len(x))]
        ordered = np.sort(sums, axis=None)
        return lambda k: float(ordered[k - 1])

    descending = first[::-1].copy()  # This makes the keys of each search ascend, which is quicker.

    def count_up_to(limit: float) -> float:
        pairs = second.searchsorted(limit - descending, "right").sum()
        if y is None:
            # The pairs with i ≠ j were counted twice, and those with i = j once.
            return float((pairs + x.searchsorted(limit, "right")) / 2)
        return float(pairs)

    def select(k: int) -> float:
        """Find roughly where the count passes k, and return the sum that is nearest to that point."""
        start = float(np.median(first) + np.median(second))
        standard_error = float(first.std() + second.std()) / np.sqrt(min(len(first), len(second)))
        near = monotone_root(lambda limit: count_up_to(limit) - k + 0.5, start, standard_error or 1, rising=True)
        positions = second.searchsorted(near - descending)
        just_above = descending + second.take(positions, mode="clip")
        just_below = descending + second.take(positions - 1, mode="clip")
        candidates = np.concatenate([just_above, just_below])
        return float(candidates[np.abs(candidates - near).argmin()])

    return select
