"""Covariances over pairwise complete rows, and the inference on a correlation."""

from typing import Any

import numpy as np

from lineal.numerics.arrays import Array, present
from lineal.numerics.distributions.tails import t_critical, t_p_value
from lineal.numerics.linalg.cross_products import cross_products
from lineal.numerics.linalg.implicit_matrix import ONES, ImplicitMatrix


def column_matrix(columns: list[Array], rows: Array | None = None) -> ImplicitMatrix:
    return ImplicitMatrix([ONES], len(columns[0] if rows is None else rows), rows).with_columns(columns)


def rough_centres(columns: list[Array]) -> Array:
    """A shift for `column_matrix`, from a few of each column's values."""
    step = max(1, len(columns[0]) // 256)
    samples = (sample if len(sample := present(values[::step])) else present(values) for values in columns)
    return np.array([0, *(sample.mean(dtype=float) if len(sample) else 0 for sample in samples)])


def pairwise_sums(matrix: ImplicitMatrix, shift: Array, *, complete: bool) -> Array:
    """For each pair of columns, on the rows that have both: the count, and the sums of x, x² and xy."""

    def span_sums(span: slice) -> Array:
        block = matrix.block(span, shift)[1:]
        absent = np.isnan(block)
        block[absent] = 0
        there = (~absent).astype(float)
        return np.array(
            [
                np.dot(left, right.T)
                for left, right in ((there, there), (block, there), (block**2, there), (block, block))
            ]
        )

    if not complete:
        return np.asarray(sum(matrix.each_span(span_sums, 2 * matrix.width)))
    gram = cross_products(matrix, shift)
    return np.array(np.broadcast_arrays(gram[0, 0], gram[1:, :1], gram.diagonal()[1:, None], gram[1:, 1:]))


def pairwise_moments(totals: Array) -> tuple[Array, Array, Array]:
    """The counts, covariances and correlations."""
    n, sums, squares, products = totals
    with np.errstate(divide="ignore", invalid="ignore"):
        about_means, spread = products - sums * sums.T / n, squares - sums**2 / n
        spread = np.sqrt(np.where(spread > 1e-13 * squares, spread, np.nan))
        return n.astype(int), about_means / (n - 1), np.clip(about_means / spread / spread.T, -1, 1)


def correlation_test(r: Any, df: Any, alternative: str = "two-sided") -> tuple[Any, Any]:
    df = np.where(np.asarray(df) > 0, df, np.nan)
    with np.errstate(divide="ignore"):
        statistic = r * np.sqrt(df / (1 - np.square(r)))
    return statistic, t_p_value(statistic, df, alternative)


def fisher_variance(method: str, n: Any) -> Any:
    """Of atanh(r); for rank correlations, by Fieller, Hartley and Pearson (1957)."""
    scale, lost = {"pearson": (1, 3), "spearman": (1.06, 3), "kendall": (0.437, 4)}[method]
    return scale / np.where(np.asarray(n) > lost, n - lost, np.nan)


def fisher_interval(r: Any, variance: Any, level: float, alternative: str = "two-sided") -> tuple[Any, Any]:
    reach = t_critical(level, np.inf, alternative) * np.sqrt(variance)
    with np.errstate(divide="ignore"):
        z = np.arctanh(r)
    return -1.0 if alternative == "less" else np.tanh(z - reach), 1.0 if alternative == "greater" else np.tanh(
        z + reach
    )
