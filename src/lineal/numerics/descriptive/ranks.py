"""Ranks, the exact null distributions of rank statistics, and order statistics of pairs."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array
from lineal.numerics.curves.roots import crossing

# Best and Roberts (1975), Applied Statistics 24, 377-379: row i, column j multiplies n^-i z^2j.
_SPEARMAN_SERIES = np.array(
    [
        [0.2274, -0.0758, 0, 0, 0, 0],
        [0.2531, 0.1033, -0.0879, 0.0072, 0, 0],
        [0.1745, 0.3932, -0.0151, -0.0831, 0.0131, -0.00046],
    ]
)


def run_lengths(ordered: Array) -> Array:
    """How often each distinct value of a sorted array occurs."""
    return np.diff(np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]])))


def ranked(values: Array) -> tuple[Array, Array]:
    """Average ranks from 1, and the sizes of the ties."""
    order = values.argsort()
    runs, ranks = run_lengths(values[order]), np.empty(len(values))
    ranks[order] = (
        np.arange(1, len(values) + 1) if len(runs) == len(values) else np.repeat(runs.cumsum() - (runs - 1) / 2, runs)
    )
    return ranks, runs


def tie_sum(runs: Array) -> float:
    tied = runs[runs > 1].astype(float)
    return float((tied**3 - tied).sum())


@cache
def rank_sum_null(m: int, n: int) -> Array:
    """P(W = 0), P(W = 1), …: the subsets of m among the ranks 1..m+n, counted by their sum."""
    least = m * (m + 1) // 2
    ways = np.zeros((m + 1, least + m * n + 1))
    ways[0, 0] = 1
    for rank in range(1, m + n + 1):
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    null: Array = ways[m, least:] / ways[m, least:].sum()
    return null


@cache
def signed_rank_null(n: int) -> Array:
    null = np.ones(1)
    for rank in range(1, n + 1):
        null = (np.pad(null, (0, rank)) + np.pad(null, (rank, 0))) / 2
    return null


@cache
def kendall_null(n: int) -> Array:
    """Of the count of concordant pairs: a sum of uniform variables."""
    null = np.ones(1)
    for k in range(2, n + 1):
        null = np.convolve(null, np.full(k, 1 / k))
    return null


def spearman_above(statistic: float, n: int) -> float:
    """P(S ≥ statistic) for the sum of squared rank differences: counted up to 9 rows, by Edgeworth's series beyond."""
    if n > 9:
        z = (6 * (statistic - 1) / (n**3 - n) - 1) * np.sqrt(n - 1)
        series = float(n) ** -np.arange(3) @ _SPEARMAN_SERIES @ z ** (2 * np.arange(6))
        return float(np.clip(special.ndtr(-z) + z / n * series * np.exp(-z * z / 2), 0, 1))
    size = (n**3 - n) // 3 + 1
    ways = np.zeros((1 << n, size))
    ways[0, 0] = 1
    for taken in range((1 << n) - 1):
        for rank in (rank for rank in range(n) if not taken >> rank & 1):
            step = (rank - taken.bit_count()) ** 2
            ways[taken | 1 << rank, step:] += ways[taken, : size - step]
    return float(ways[-1, max(round(statistic), 0) :].sum() / ways[-1].sum())


def pair_order_statistic(x: Array, y: Array | None) -> Callable[[int], float]:
    """A function giving the k-th smallest of all x − y, or without y of all averages of two x's, k from 1."""
    x = np.sort(x)
    first, second = (x / 2, x / 2) if y is None else (x, np.sort(-y))
    if len(first) * len(second) <= 250_000:
        sums = first[:, None] + second
        ordered = np.sort(sums[np.triu_indices(len(x))] if y is None else sums, axis=None)
        return lambda k: float(ordered[k - 1])
    descending = first[::-1].copy()

    def count(at: float) -> float:
        pairs = second.searchsorted(at - descending, "right").sum()
        return float((pairs + x.searchsorted(at, "right")) / 2 if y is None else pairs)

    def select(k: int) -> float:
        step = float(first.std() + second.std()) / np.sqrt(min(len(first), len(second))) or 1
        near = crossing(lambda at: count(at) - k + 0.5, float(np.median(first) + np.median(second)), step, rising=True)
        places = second.searchsorted(near - descending)
        sums = np.concatenate([descending + second.take(places - back, mode="clip") for back in (0, 1)])
        return float(sums[np.abs(sums - near).argmin()])

    return select
