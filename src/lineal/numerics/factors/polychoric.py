"""This module gives the polychoric correlations of ordered items, each pair on the rows that have both answers."""

import itertools
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array
from lineal.numerics.runtime.parallel import spans
from lineal.numerics.sem.margins import normal_density
from lineal.numerics.sem.polychoric import PairTables

_GROUP = 30  # The tables of two groups of so many items are held at a time.


class _TablesWithGaps(PairTables):
    """These are tables of items that have the code −1 where they are missing."""

    @cached_property
    def counts(self) -> Array:
        size = self.levels.max() + 1
        columns = self.codes + 1
        rows = columns * size
        tables = [np.bincount(rows[i] + columns[j], minlength=size**2) for i, j in zip(*self.pairs, strict=True)]
        return np.reshape(tables, (-1, size, size))[:, 1:, 1:].astype(float)


def polychoric_correlations(codes: Sequence[Array]) -> tuple[Array, Array, Array]:
    """Return the correlations, the share of each item's latent variance that its categories keep, and some pairs.

    Those are the pairs of items whose tables a correlation of ±1 would fit best, so that their estimates are rough.

    The `codes` number each item's categories from 0, with −1 where it is missing. Its thresholds come from all its
    answers. Under independence, the information on a correlation is the product of two shares for each row.
    """
    counts = [np.bincount(item + 1)[1:] for item in codes]
    shares = [each / each.sum() for each in counts]
    thresholds = [special.ndtri(each.cumsum()[:-1]) for each in shares]
    levels = np.array([len(each) for each in counts])
    items = np.arange(len(codes))
    groups = [np.concatenate([items[a], items[b]]) for a, b in itertools.combinations(spans(len(codes), _GROUP), 2)]

    correlations = np.eye(len(codes))
    is_perfect = np.zeros(correlations.shape, bool)
    for group in groups or [items]:
        own_codes = np.array([codes[item] for item in group])
        own_thresholds = [thresholds[item] for item in group]
        tables = _TablesWithGaps(own_codes, levels[group], own_thresholds, np.ones(len(codes[0])))
        first, second = (group[positions] for positions in tables.pairs)
        correlations[first, second] = correlations[second, first] = tables.correlations()
        is_perfect[first, second] = tables.is_perfectly_ordered
    variances_kept = np.array([_variance_kept(*each) for each in zip(thresholds, shares, strict=True)])
    return correlations, variances_kept, np.argwhere(is_perfect)


def _variance_kept(thresholds: Array, shares: Array) -> float:
    """Return the variance of the latent response's mean within its category."""
    return float((np.diff(normal_density(thresholds), prepend=0, append=0) ** 2 / shares).sum())
