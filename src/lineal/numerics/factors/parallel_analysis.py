"""This module compares the eigenvalues of a correlation matrix with those of unrelated variables (Horn, 1965)."""

from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import TINY, Array, diagonals
from lineal.numerics.distributions.resampling import in_batches

QUANTILE = 0.95
_MOST_SWEEPS = 200
_LOADING_TOLERANCE = 1e-4


@dataclass(frozen=True)
class ParallelAnalysis:
    """The eigenvalues of the data, from the largest down, and the 95th percentile of each under chance."""

    observed: Array
    by_chance: Array

    @property
    def count(self) -> int:
        """The number of eigenvalues that beat chance before the first that does not."""
        return int(np.append(self.observed > self.by_chance, False).argmin())


def parallel_analysis(
    correlations: Array, information: Array, simulations: int, seed: int, *, is_reduced: bool
) -> ParallelAnalysis:
    """Draw correlation matrices of unrelated variables that are as precise as the observed one.

    `information` is the reciprocal of each correlation's variance under independence, which for Pearson's is n − 1.
    If the matrices are to be reduced, as for common factors, each has its own one-factor communalities on its diagonal.
    """
    size = len(correlations)
    pairs = ~np.eye(size, dtype=bool)
    df = max(2, round(information[pairs].max()))
    inflation = np.where(pairs, np.sqrt(df / information), 1)

    def eigenvalues(matrices: Array) -> Array:
        if is_reduced:
            matrices = matrices.copy()
            diagonals(matrices)[:] = _one_factor_communalities(matrices)
        return np.linalg.eigvalsh(matrices)[:, ::-1]

    def draw(generator: np.random.Generator, count: int) -> Array:
        return eigenvalues(_null_correlations(generator, count, size, df) * inflation)

    drawn = in_batches(draw, simulations, size**2, seed, "Parallel analysis")
    return ParallelAnalysis(eigenvalues(correlations[None])[0], np.quantile(drawn, QUANTILE, axis=0))


def _null_correlations(generator: np.random.Generator, count: int, size: int, df: int) -> Array:
    """Draw the correlations of df + 1 rows of independent normal variables, at a cost that is free of df.

    The triangular factor of their cross-products has independent normal and chi entries (Bartlett, 1933).
    """
    rank = min(size, df)
    roots = np.tril(generator.standard_normal((count, size, rank)), -1)
    diagonals(roots[:, :rank])[:] = np.sqrt(generator.chisquare(df - np.arange(rank), (count, rank)))
    roots /= np.sqrt((roots**2).sum(axis=2, keepdims=True))
    return np.asarray(roots @ roots.swapaxes(1, 2))


def _one_factor_communalities(matrices: Array) -> Array:
    """Fit one factor by least squares to each matrix of a stack, starting from its first principal component.

    Each sweep moves every loading half way to its best value given the others. `extract` takes one matrix at a time,
    which for a hundred draws would cost many times as much as the rest of the analysis.
    """
    off_diagonal = matrices - np.eye(matrices.shape[1])
    values, vectors = np.linalg.eigh(off_diagonal)
    loadings = vectors[:, :, -1:] * np.sqrt(values[:, -1:, None].clip(0))
    for _ in range(_MOST_SWEEPS):
        squares = loadings**2
        others = np.maximum(squares.sum(axis=1, keepdims=True) - squares, TINY)
        steps = ((off_diagonal @ loadings) / others).clip(-1, 1) - loadings
        loadings += steps / 2
        if np.abs(steps).max() < _LOADING_TOLERANCE:
            break
    return np.asarray(loadings[:, :, 0] ** 2)
