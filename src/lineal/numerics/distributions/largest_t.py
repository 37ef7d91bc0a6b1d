"""This module computes the distribution of the largest of several correlated |t| statistics (Dunnett, 1955).

Comparisons of independent means with one control have correlations λᵢλⱼ. Given the control's mean they are
independent, and quadrature gives the tail. Covariates disturb that pattern. The tail under the nearest such pattern is
then multiplied by the ratio of the two tails, as estimated from the same fixed quasi-random directions.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array, row_norms
from lineal.numerics.curves.roots import monotone_root
from lineal.numerics.distributions.studentised_range import RANGE_KNOTS, studentised_tail
from lineal.numerics.distributions.tails import f_p_value, t_critical, t_p_value

_MOST_SHARED = 0.9999  # The quadrature's step shrinks with the root of the variance that is not shared.
_SAME_CORRELATION = 1e-9
_DIRECTIONS = {8: 2**19, 16: 2**18, math.inf: 2**17}  # Up to so many statistics get so many directions.
_DIRECTIONS_AT_ONCE = 2**13
_BINS = 1024


class LargestT:
    """The distribution of max |tᵢ|, for statistics that have some correlation matrix and share their denominator."""

    def __init__(self, correlation: Array) -> None:
        self._count = len(correlation)
        loadings = _loadings(correlation)
        self._log_tail = _log_normal_tail(tuple(np.abs(loadings).round(12).tolist()))
        nearest = np.outer(loadings, loadings)
        np.fill_diagonal(nearest, 1)
        self._projections = []
        if np.abs(nearest - correlation).max() > _SAME_CORRELATION:
            self._projections = _largest_projections([correlation, nearest])

    def p_value(self, statistics: Array, df: float) -> Array:
        """Return the probability that the largest |t| exceeds the size of each statistic."""
        sizes = np.abs(statistics)
        p_values = studentised_tail(self._log_tail, sizes * math.sqrt(2), df)
        if self._projections:
            actual, nearest = (self._sampled_tail(sizes, df, *each) for each in self._projections)
            p_values *= np.divide(actual, nearest, out=np.ones(len(sizes)), where=nearest > 0)
        # The tail lies between that of one statistic and Bonferroni's bound.
        single = t_p_value(sizes, df)
        return np.asarray(np.clip(p_values, single, np.minimum(self._count * single, 1)))

    def critical(self, level: float, df: float) -> float:
        """Return the value that the largest |t| stays under with the probability `level`."""

        def excess(size: float) -> float:
            return float(self.p_value(np.array([max(size, 0)]), df)[0]) - (1 - level)

        return monotone_root(excess, start=float(t_critical(level, df)), step=0.5, rising=False)

    def _sampled_tail(self, sizes: Array, df: float, projections: Array, counts: Array) -> Array:
        """Sum the tail over directions. The largest |t| is a projection times a radius, whose square is k F(k, df)."""
        statistics = (sizes[:, None] / projections) ** 2 / self._count
        return np.asarray(f_p_value(statistics, self._count, df) @ counts)


def _loadings(correlation: Array) -> Array:
    """Return the λ whose products are near the correlations, and equal them if any can.

    Since rᵢⱼ rᵢₖ = λᵢ² rⱼₖ, each λᵢ² is a slope through the origin over the pairs of other statistics.
    """
    between = correlation - np.eye(len(correlation))
    if len(between) == 2:
        shared = np.full(2, abs(between[0, 1]))
    else:
        squares = between**2
        among_others = squares.sum() - 2 * squares.sum(axis=1)
        shared = ((between @ between) * between).sum(axis=1) / np.maximum(among_others, 1e-12)
    _, axes = np.linalg.eigh(correlation)
    return np.asarray(np.copysign(np.sqrt(shared.clip(0, _MOST_SHARED)), axes[:, -1]))


@lru_cache(maxsize=32)
def _log_normal_tail(loadings: tuple[float, ...]) -> Callable[[Array], Array]:
    """Return a spline in w through log P(√2 max |zᵢ| > w), where zᵢ = λᵢ z + √(1 − λᵢ²) eᵢ.

    The factor √2 gives each z the variance of a difference, and so the scale of a range.
    """
    from scipy.interpolate import make_interp_spline

    distinct, counts = np.unique(loadings, return_counts=True)
    own_sds = np.sqrt(1 - distinct**2)
    step = own_sds.min() / 4
    bounds = RANGE_KNOTS[:, None] / math.sqrt(2)
    z = np.arange(step / 2, bounds.max() + 8, step)  # The integrand is even in z.
    log_all_inside = np.zeros((len(bounds), len(z)))
    for loading, sd, count in zip(distinct, own_sds, counts, strict=True):
        outside = special.ndtr((loading * z - bounds) / sd) + special.ndtr((-loading * z - bounds) / sd)
        with np.errstate(divide="ignore"):
            log_all_inside += count * np.log1p(-np.minimum(outside, 1))
    tail = -np.expm1(log_all_inside) @ np.exp(-z * z / 2) * 2 * step / math.sqrt(2 * math.pi)
    spline: Callable[[Array], Array] = make_interp_spline(RANGE_KNOTS, np.log(tail), k=5)
    return spline


def _largest_projections(correlations: list[Array]) -> list[tuple[Array, Array]]:
    """Return for each matrix the largest projection of unit vectors on its root's rows, as bins' means and counts.

    Each gets one more projection of 1, the largest possible. That draws the ratio of two tails to 1 where they lie
    too far out for the directions to measure.
    """
    from scipy.stats import qmc

    roots = []
    for correlation in correlations:
        variances, axes = np.linalg.eigh(correlation)
        roots.append(axes * np.sqrt(variances.clip(0)) @ axes.T)  # Symmetric roots of near matrices are near.

    points = qmc.Sobol(len(roots[0]), seed=0)
    n_directions = next(count for most, count in _DIRECTIONS.items() if len(roots[0]) <= most)
    projections: list[list[Array]] = [[np.ones(1)] for _ in roots]
    for _ in range(n_directions // _DIRECTIONS_AT_ONCE):
        normals = special.ndtri(points.random(_DIRECTIONS_AT_ONCE).clip(1e-12))
        lengths = row_norms(normals)
        for root, found in zip(roots, projections, strict=True):
            found.append(np.abs(root @ normals.T).max(axis=0) / lengths)
    return [_binned(np.concatenate(found)) for found in projections]


def _binned(shares: Array) -> tuple[Array, Array]:
    bins = (shares * _BINS).astype(int)
    counts = np.bincount(bins)
    is_used = counts > 0
    return np.bincount(bins, shares)[is_used] / counts[is_used], counts[is_used]
