"""This module estimates the polychoric correlations of many pairs of ordered variables at once, from their tables.

It serves where there are no exogenous variables, so that all the rows in a cell of a pair's table are alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.sem.latent_correlation import (
    cell_probability,
    corner_density,
    corner_excess,
    roots_of_scores,
)
from lineal.numerics.sem.margins import INFINITE_BOUND, normal_density, normal_probability

_ADDED_TO_EMPTY_CELL = 0.5


@dataclass(frozen=True)
class PairTables:
    """These are the two-way tables of the pairs (0, 1), (0, 2), …, (1, 2), and so on, of some ordered variables.

    Every table is padded to the most levels that any variable has.

    Attributes:
        codes: The levels, from 0, with a row for each variable.
        levels: Each variable's number of levels.
        thresholds: Each variable's thresholds.
        weights: The weight of each case.
    """

    codes: Array
    levels: Array
    thresholds: Sequence[Array]
    weights: Array

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        first, second = np.triu_indices(len(self.levels), 1)
        return first, second

    @cached_property
    def _cuts(self) -> Array:
        """Return each variable's thresholds, between bounds that stand for infinity."""
        cuts = np.full((len(self.levels), self.levels.max() + 1), INFINITE_BOUND)
        cuts[:, 0] = -INFINITE_BOUND
        for j, thresholds in enumerate(self.thresholds):
            cuts[j, 1 : len(thresholds) + 1] = thresholds
        return cuts

    def _cells(self, pair: int) -> Array:
        first, second = self.pairs
        return np.asarray(self._row_starts[first[pair]] + self.codes[second[pair]])

    @cached_property
    def _row_starts(self) -> Array:
        return np.asarray(self.codes * self.levels.max())

    @cached_property
    def counts(self) -> Array:
        size = self.levels.max()
        tables = [np.bincount(self._cells(pair), self.weights, size**2) for pair in range(len(self.pairs[0]))]
        return np.reshape(tables, (-1, size, size))

    @cached_property
    def has_empty_cell(self) -> Array:
        """Say which pairs have a 2 × 2 table with one empty cell, whose likelihood is greatest at ρ = ±1."""
        first, second = self.pairs
        is_binary = (self.levels[first] == 2) & (self.levels[second] == 2)
        return np.asarray(is_binary & ((self.counts[:, :2, :2] == 0).sum(axis=(1, 2)) == 1))

    @cached_property
    def is_perfectly_ordered(self) -> Array:
        """Say which other pairs never put two cases in opposite orders, or never in the same. They too favour ±1."""
        is_perfect = np.zeros(len(self.counts), bool)
        for counts in (self.counts, self.counts[:, :, ::-1]):
            earlier = counts.cumsum(axis=1).cumsum(axis=2)
            is_perfect |= ~(counts[:, 1:, 1:] * earlier[:, :-1, :-1]).any(axis=(1, 2))
        return np.asarray(is_perfect & ~self.has_empty_cell)

    @cached_property
    def _corrected_counts(self) -> Array:
        """Move half a case into the empty cell of a 2 × 2 table, and keep its margins (Brown and Benedetti, 1977)."""
        counts = self.counts.copy()
        concordant = np.array([[1, -1], [-1, 1]])
        tables = counts[self.has_empty_cell, :2, :2]
        signs = ((tables == 0) * concordant).sum(axis=(1, 2), keepdims=True)
        counts[self.has_empty_cell, :2, :2] = tables + _ADDED_TO_EMPTY_CELL * signs * concordant
        return counts

    def _cell_terms(self, rho: Array, which: Array | slice) -> tuple[Array, Array]:
        """Return each cell's probability, and, unless it is empty, the derivative of its logarithm by ρ."""
        first, second = (variables[which] for variables in self.pairs)
        x = self._cuts[first, 1:-1, None]
        y = self._cuts[second, None, 1:-1]

        def by_cell(at_corners: Array) -> Array:
            return np.diff(np.diff(np.pad(at_corners, ((0, 0), (1, 1), (1, 1))), axis=1), axis=2)

        shares = normal_probability(self._cuts[:, :-1], self._cuts[:, 1:])
        independent = shares[first, :, None] * shares[second, None, :]
        lows = self._cuts[:, :-1]
        highs = self._cuts[:, 1:]
        bounds = (lows[first, :, None], highs[first, :, None], lows[second, None, :], highs[second, None, :])
        excess = by_cell(corner_excess(x, y, rho[:, None, None]))
        probability = cell_probability(independent, excess, bounds, rho[:, None, None])
        slopes = by_cell(corner_density(x, y, rho[:, None, None]))
        return probability, np.where(self._corrected_counts[which] > 0, slopes, 0) / probability

    def correlations(self, start: Array | None = None) -> Array:
        """Return the maximum-likelihood estimates, with the thresholds held fixed."""
        counts = self._corrected_counts

        def scores(rho: Array, which: Array) -> tuple[Array, Array]:
            _, by_rho = self._cell_terms(rho, which)
            weighted = counts[which] * by_rho
            return weighted.sum(axis=(1, 2)), (weighted * by_rho).sum(axis=(1, 2))

        return roots_of_scores(scores, self._rough_correlations() if start is None else start)

    def _rough_correlations(self) -> Array:
        """Return the correlations of the levels' normal scores, which are a little too near zero."""
        first, second = self.pairs
        scores = -np.diff(normal_density(self._cuts)) / normal_probability(self._cuts[:, :-1], self._cuts[:, 1:])
        return np.asarray(np.einsum("pa,pab,pb->p", scores[first], self.counts, scores[second]) / self.weights.sum())

    def influence(self, rho: Array, on_thresholds: Sequence[Array], out: Sequence[Array]) -> None:
        """Write each case's effect on each correlation into that pair's array in `out`.

        `on_thresholds` has, for each variable, the effect of a case at each level on each of its thresholds.
        """
        first, second = self.pairs
        size = self.levels.max()
        probability, by_rho = self._cell_terms(rho, slice(None))
        weighted = self.counts * by_rho / probability
        on_cuts = np.zeros((len(self.levels), size, size - 1))
        for j, effects in enumerate(on_thresholds):
            on_cuts[j, : effects.shape[0], : effects.shape[1]] = effects

        def through_thresholds(own: Array, other: Array, by_cell: Array) -> Array:
            """Return the effect of a case at each level on the score for ρ, through its variable's thresholds."""
            edges = self._cuts[own, 1:-1, None]
            correlation = rho[:, None, None]
            given_edge = (self._cuts[other, None] - correlation * edges) / np.sqrt(1 - correlation**2)
            along_edges = normal_density(edges) * normal_probability(given_edge[..., :-1], given_edge[..., 1:])
            cross_information = -(along_edges * np.diff(by_cell, axis=1)).sum(axis=2)
            return np.asarray(np.einsum("plt,pt->pl", on_cuts[own], cross_information))

        through_first = through_thresholds(first, second, weighted)[:, :, None]
        through_second = through_thresholds(second, first, weighted.mT)[:, None, :]
        information = (self.counts * by_rho**2).sum(axis=(1, 2), keepdims=True)
        for pair, effects in enumerate((by_rho - through_first - through_second) / information):
            out[pair][:] = effects.take(self._cells(pair))
