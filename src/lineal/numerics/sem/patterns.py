"""This module sums a normal log-likelihood over the patterns of missing values.

Let K be the inverse of Σ, and m a row's missing variables. Given the rest, they have the covariance V = (K_mm)⁻¹. Let
e be the row's residual from the mean, with the gaps filled by their conditional means. The row's deviance is then
log |Σ| + log |K_mm| + e'Ke, so a pattern needs an inverse only as large as its gaps. Complete data is one pattern.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.runtime.parallel import spans
from lineal.numerics.sem.path_model import moment_pairs

_BLOCK_CELLS = 2_000_000


class _Block(NamedTuple):
    """These are some rows that lack equally many values, sorted by their pattern.

    Attributes:
        rows: Their positions in the data.
        missing: The variables that each pattern lacks.
        counts: The number of rows with each pattern.
        pattern: Each row's pattern.
        cells: The positions of each row's gaps in the flattened data.
        pairs: The positions of each pattern's pairs of gaps in a flattened covariance matrix.
    """

    rows: Array
    missing: Array
    counts: Array
    pattern: Array
    cells: Array
    pairs: Array


@dataclass(frozen=True)
class Patterns:
    """This is data with a row for each case and NaN for a missing value."""

    values: Array

    @cached_property
    def is_missing(self) -> Array:
        return np.asarray(np.isnan(self.values))

    @cached_property
    def blocks(self) -> list[_Block]:
        p = self.values.shape[1]
        n_missing = self.is_missing.sum(axis=1)
        order = np.lexsort([*np.packbits(self.is_missing, axis=1).T, n_missing])
        blocks = []
        for alike in np.split(order, np.flatnonzero(np.diff(n_missing[order])) + 1):
            for span in spans(len(alike), _BLOCK_CELLS // p**2):
                rows = alike[span]
                gaps = np.nonzero(self.is_missing[rows])[1].reshape(len(rows), n_missing[rows[0]])
                is_first = np.append(True, (gaps[1:] != gaps[:-1]).any(axis=1))
                pattern = is_first.cumsum() - 1
                missing = gaps[is_first]
                pairs = missing[:, :, None] * p + missing[:, None, :]
                blocks.append(_Block(rows, missing, np.bincount(pattern), pattern, rows[:, None] * p + gaps, pairs))
        return blocks


@dataclass(frozen=True)
class Completed:
    """This is the data with its gaps filled under some means and precision matrix K.

    Attributes:
        residuals: Each row's e.
        conditionals: The matrices V of each block's patterns.
        uncertainty: The mean over the rows of V, padded with zeros.
        log_determinant: The mean over the rows of log |K_mm|.
    """

    patterns: Patterns
    precision: Array
    residuals: Array
    conditionals: list[Array]
    uncertainty: Array
    log_determinant: float

    @classmethod
    def of(cls, patterns: Patterns, means: Array, precision: Array) -> Self:
        n, p = patterns.values.shape
        residuals = np.ascontiguousarray(np.where(patterns.is_missing, 0, patterns.values - means))
        pulls = (residuals @ precision).ravel()
        conditionals = []
        uncertainty = np.zeros(p * p)
        log_determinant = 0.0
        for block in patterns.blocks:
            among_gaps = precision.take(block.pairs)
            conditional = np.linalg.inv(among_gaps)
            conditionals.append(conditional)
            residuals.put(block.cells, -np.einsum("rij,rj->ri", conditional[block.pattern], pulls[block.cells]))
            uncertainty += np.bincount(block.pairs.ravel(), (conditional * block.counts[:, None, None]).ravel(), p * p)
            log_determinant += block.counts @ np.linalg.slogdet(among_gaps).logabsdet
        return cls(patterns, precision, residuals, conditionals, uncertainty.reshape(p, p) / n, log_determinant / n)

    @cached_property
    def scatter(self) -> Array:
        """Return the mean of e e'."""
        return np.asarray(self.residuals.T @ self.residuals / len(self.residuals))

    def _triangles(self) -> Iterator[tuple[_Block, Array, Array]]:
        """Yield each block with the `moment_pairs` of its patterns' W and of its rows' b b'.

        W is the inverse of the observed variables' covariance matrix, padded with zeros, and b is K e followed by 1.
        """
        n, p = self.residuals.shape
        rows, columns = moment_pairs(p)
        precision = np.pad(self.precision, (0, 1))
        pulls = np.column_stack([self.residuals @ self.precision, np.ones(n)])
        for block, conditional in zip(self.patterns.blocks, self.conditionals, strict=True):
            of_gaps = precision[block.missing]
            inverses = precision[rows, columns] - (of_gaps.mT @ conditional @ of_gaps)[:, rows, columns]
            by_variable = np.ascontiguousarray(pulls[block.rows].T)
            yield block, inverses, (by_variable[rows] * by_variable[columns]).T

    def moment_curvature(self, *, observed: bool) -> Array:
        """Return one row's observed or expected information about the `moment_pairs`.

        For changes D and E in the moments it is the mean of tr(D W E P), where P is b b' − W / 2 or its expectation.
        One product of matrices gives the mean of every element of W times every element of P.
        """
        n, p = self.residuals.shape
        rows, columns = moment_pairs(p)
        products = np.zeros((len(rows) + 1, len(rows) + 1))
        for block, inverses, squares in self._triangles():
            halves = inverses * block.counts[:, None] / 2
            weights = np.add.reduceat(squares, block.counts.cumsum() - block.counts) - halves if observed else halves
            products[:-1, :-1] += inverses.T @ weights
            products[:-1, -1] += block.counts @ inverses

        position = np.full((p + 1, p + 1), len(rows))
        position[rows, columns] = position[columns, rows] = np.arange(len(rows))
        curvature = np.zeros((len(rows), len(rows)))
        for first, second in ((rows, columns), (columns, rows)):
            for third, fourth in ((rows, columns), (columns, rows)):
                curvature += products[position[first][:, third], position[second][:, fourth]]
        once = np.where(rows == columns, 0.5, 1)
        return np.asarray(curvature * once * once[:, None] / n)

    def score_products(self, jacobian: Array | None = None) -> Array:
        """Return the mean outer product of the rows' scores for the moments, or for parameters with this Jacobian."""
        n, p = self.residuals.shape
        rows, columns = moment_pairs(p)
        once = np.where(rows == columns, 0.5, 1)
        total = np.zeros(())
        for block, inverses, squares in self._triangles():
            scores = (squares - inverses[block.pattern]) * once
            if jacobian is not None:
                scores = scores @ jacobian
            total = total + scores.T @ scores
        return np.asarray(total / n)
