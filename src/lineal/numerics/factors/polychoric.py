"""This module gives the polychoric correlations of ordered items, each pair on the rows that have both answers."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.sem.latent_correlation import latent_correlation
from lineal.numerics.sem.margins import Margin, normal_density, normal_probability, ordered_margin

_EMPTY_CELL = 0.5  # In a 2 × 2 table an empty cell would put the correlation at ±1, however weak the evidence.


def polychoric_correlations(codes: Sequence[Array]) -> tuple[Array, Array]:
    """Return the correlations, and the share of each item's latent variance that its categories keep.

    The `codes` number each item's categories from 0, with −1 where it is missing. Its thresholds come from all its
    answers. Under independence, the information on a correlation is the product of two shares for each row.
    """
    margins = [_margin(item) for item in codes]
    sizes = [len(margin.parameters) + 1 for margin in margins]
    correlations = np.eye(len(codes))
    for i, j in itertools.combinations(range(len(codes)), 2):
        cells = np.bincount((codes[i] + 1) * (sizes[j] + 1) + codes[j] + 1, minlength=(sizes[i] + 1) * (sizes[j] + 1))
        table = cells.reshape(sizes[i] + 1, sizes[j] + 1)[1:, 1:].astype(float)
        if table.size == 4:
            table[table == 0] = _EMPTY_CELL
        first, second = np.nonzero(table)
        rho = latent_correlation(_at(margins[i], first), _at(margins[j], second), table[first, second], 0.0)
        correlations[i, j] = correlations[j, i] = rho
    return correlations, np.array([_variance_kept(margin) for margin in margins])


def _margin(codes: Array) -> Margin:
    """Return an item's thresholds, as a margin with one row for each category."""
    counts = np.bincount(codes + 1)[1:].astype(float)
    return ordered_margin(np.arange(len(counts)), len(counts), np.empty((len(counts), 0)), counts)


def _at(margin: Margin, categories: Array) -> Margin:
    low, high = margin.bounds
    return replace(margin, bounds=(low[categories], high[categories]))


def _variance_kept(margin: Margin) -> float:
    """Return the variance of the latent response's mean within its category."""
    low, high = margin.bounds
    return float(((normal_density(low) - normal_density(high)) ** 2 / normal_probability(low, high)).sum())
