"""Probit regressions and polychoric, polyserial and Pearson correlations, and their covariance (Muthén, 1984)."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array

_FAR = 12.0  # stands for an infinite threshold
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(20)
MOST_CORRELATION = 0.999


def _density(z: Array) -> Any:
    return np.exp(-z * z / 2) / np.sqrt(2 * np.pi)


def _between(low: Array, high: Array) -> Any:
    flip = np.where(low > 0, -1, 1)
    return np.maximum(flip * (special.ndtr(flip * high) - special.ndtr(flip * low)), 1e-300)


@dataclass(frozen=True)
class Margin:
    """One variable's regression. Each row has two numbers, `ends`, with their `slopes` in the parameters.

    For an ordered variable they bound its standardised residual; for a continuous one they are it, and log σ.
    """

    is_ordered: bool
    parameters: Array
    ends: tuple[Array, Array]
    slopes: tuple[Array, Array]
    scores: Array

    def chained(self, by_first: Any, by_second: Any) -> Array:
        return np.asarray(
            self.slopes[0] * np.reshape(by_first, (-1, 1)) + self.slopes[1] * np.reshape(by_second, (-1, 1))
        )


def continuous_margin(y: Array, x: Array, weights: Array) -> Margin:
    design = np.column_stack([np.ones(len(y)), x])
    coef = np.linalg.solve((design.T * weights) @ design, design.T @ (weights * y))
    variance = weights @ (y - design @ coef) ** 2 / weights.sum()
    z = (y - design @ coef) / np.sqrt(variance)
    by_z, by_log_sd = (
        np.column_stack([-design / np.sqrt(variance), -z / (2 * variance)]),
        np.append(0 * coef, 0.5 / variance),
    )
    return Margin(False, np.append(coef, variance), (z, z), (by_z, by_log_sd), -z[:, None] * by_z - by_log_sd)


def ordered_margin(codes: Array, levels: int, x: Array, weights: Array, start: Array | None = None) -> Margin:
    """By Newton's method on a concave likelihood. Raises ArithmeticError if a level is empty or separated."""
    counts, places = np.bincount(codes, weights, levels), np.eye(levels + 1)[:, 1:-1]
    if not counts.all():
        raise ArithmeticError
    theta = (
        np.append(special.ndtri(counts.cumsum()[:-1] / counts.sum()), np.zeros(x.shape[1])) if start is None else start
    )
    lower, upper = np.hstack([places[codes], -x]), np.hstack([places[codes + 1], -x])
    for _ in range(25):
        low, high = np.where(codes == 0, -_FAR, lower @ theta), np.where(codes == levels - 1, _FAR, upper @ theta)
        chance = _between(low, high)
        below, above = _density(low) / chance, _density(high) / chance
        scores = upper * above[:, None] - lower * below[:, None]
        curvature = (
            (scores.T * weights) @ scores
            + (upper.T * (weights * high * above)) @ upper
            - (lower.T * (weights * low * below)) @ lower
        )
        step = np.linalg.solve(curvature, weights @ scores)
        if np.abs(upper @ step).max() < 1e-7:
            return Margin(True, theta + step, (low, high), (lower, upper), scores)
        while (np.diff((theta + step)[: levels - 1]) <= 0).any():
            step /= 2
        theta = theta + step
    raise ArithmeticError


def _pair_scores(first: Margin, second: Margin, rho: float, rows: Any = slice(None)) -> list[Any]:
    """The pair's log-likelihood differentiated by ρ, by the first's two ends, and by the second's."""
    s, (a, b), (c, d) = np.sqrt(1 - rho**2), (end[rows] for end in first.ends), (end[rows] for end in second.ends)
    if first.is_ordered and not second.is_ordered:
        by_rho, *others = _pair_scores(second, first, rho, rows)
        return [by_rho, *others[2:], *others[:2]]
    if not second.is_ordered:
        by_rho = (rho + a * c - rho * (a * a - 2 * rho * a * c + c * c) / s**2) / s**2
        return [by_rho, (rho * c - a) / s**2, -1, (rho * a - c) / s**2, -1]
    if not first.is_ordered:
        low, high = (c - rho * a) / s, (d - rho * a) / s
        chance = _between(low, high)
        below, above = _density(low) / chance / s, _density(high) / chance / s
        return [
            above * (rho * high / s - a) - below * (rho * low / s - a),
            -a - rho * (above - below),
            -1,
            -below,
            above,
        ]
    # The bivariate normal's distribution function is the integral of its density over the correlation.
    sines, chance, by_rho = np.sin(np.arcsin(rho) * (_NODES + 1) / 2), _between(a, b) * _between(c, d), np.zeros(len(a))
    for h, k, sign in ((a, c, 1), (a, d, -1), (b, c, -1), (b, d, 1)):
        near = np.flatnonzero((np.abs(h) < _FAR) & (np.abs(k) < _FAR))
        product, half = h[near] * k[near], (h[near] ** 2 + k[near] ** 2) / 2
        chance[near] += (
            sign
            * np.arcsin(rho)
            / (4 * np.pi)
            * np.exp((product[:, None] * sines - half[:, None]) / (1 - sines**2))
            @ _WEIGHTS
        )
        by_rho[near] += sign * np.exp((rho * product - half) / s**2) / (2 * np.pi * s)
    sides = ((-1, a, c, d), (1, b, c, d), (-1, c, a, b), (1, d, a, b))
    edges = [
        sign * _density(at) * _between((low - rho * at) / s, (high - rho * at) / s) for sign, at, low, high in sides
    ]
    return [slope / np.maximum(chance, 1e-15) for slope in (by_rho, *edges)]


def _correlation(first: Margin, second: Margin, weights: Array, rho: float, rows: Any) -> float:
    """Where the score is zero, by secants inside a shrinking bracket."""
    if not (first.is_ordered or second.is_ordered):
        return float(weights @ (first.ends[0] * second.ends[0]) / weights.sum())
    low, high, last = -MOST_CORRELATION, MOST_CORRELATION, None
    for _ in range(100):
        scores = _pair_scores(first, second, rho, rows)[0]
        total = float(weights @ scores)
        low, high = (rho, high) if total > 0 else (low, rho)
        slope = (total - last[1]) / (rho - last[0]) if last else -float(weights @ scores**2)
        last, rho = (rho, total), rho - total / slope if slope < 0 else np.inf
        if abs(rho - last[0]) < 1e-8 or high - low < 1e-8:
            return float(np.clip(rho, low, high))
        rho = rho if low < rho < high else (low + high) / 2
    raise ArithmeticError


@dataclass(frozen=True)
class LatentMoments:
    """The margins, and the correlations of their residuals, pair by pair in row order."""

    margins: list[Margin]
    correlations: Array
    weights: Array

    @classmethod
    def of(
        cls, y: Sequence[Array], levels: Sequence[int], x: Array, weights: Array, near: "LatentMoments | None" = None
    ) -> "LatentMoments":
        """`levels` is 0 for a continuous variable."""
        margins = [
            (
                ordered_margin(column.astype(int), count, x, weights, near.margins[j].parameters if near else None)
                if count
                else continuous_margin(column, x, weights)
            )
            for j, (column, count) in enumerate(zip(y, levels, strict=True))
        ]
        correlations = []
        for pair, (i, j) in enumerate(itertools.combinations(range(len(y)), 2)):
            rows: Any = slice(None)
            counts = weights
            if levels[i] and levels[j] and not x.shape[1]:  # One row stands for each cell of the table.
                _, rows, cells = np.unique(y[i] * levels[j] + y[j], return_index=True, return_inverse=True)
                counts = np.bincount(cells, weights)
            correlations.append(
                _correlation(margins[i], margins[j], counts, near.correlations[pair] if near else 0.0, rows)
            )
        return cls(margins, np.array(correlations), weights)

    @property
    def spreads(self) -> Array:
        return np.sqrt([1 if margin.is_ordered else margin.parameters[-1] for margin in self.margins])

    @property
    def statistics(self) -> Array:
        covariances = self.correlations * np.outer(self.spreads, self.spreads)[np.triu_indices(len(self.margins), 1)]
        return np.concatenate([*(margin.parameters for margin in self.margins), covariances])

    def influence(self) -> Array:
        """Each row's effect on the statistics, times n. Hessians are estimated by products of scores, as in lavaan."""
        weights, spreads = self.weights, self.spreads
        own = [np.linalg.solve((m.scores.T * weights) @ m.scores, m.scores.T).T for m in self.margins]
        pairs = []
        for rho, (i, j) in zip(self.correlations, itertools.combinations(range(len(own)), 2), strict=True):
            score, *by_ends = _pair_scores(self.margins[i], self.margins[j], rho)
            through = sum(
                own[k] @ ((weights * score) @ self.margins[k].chained(*ends))
                for k, ends in ((i, by_ends[:2]), (j, by_ends[2:]))
            )
            by_variances = sum(own[k][:, -1] / (2 * spreads[k] ** 2) for k in (i, j) if not self.margins[k].is_ordered)
            pairs.append(((score - through) / (weights @ score**2) + rho * by_variances) * spreads[i] * spreads[j])
        return np.asarray(np.column_stack([*own, *pairs]) * weights.sum())
