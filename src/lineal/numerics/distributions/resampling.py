"""This module runs the bootstrap and the jackknife.

A replicate is never a copy of the data. It is the number of times that each unit is drawn, and its statistics are
those of the data with these counts as weights.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.errors import LinealError, warn
from lineal.numerics.arrays import TINY, Array, diagonals
from lineal.numerics.runtime.parallel import in_parallel, spans
from lineal.numerics.runtime.progress import with_progress

MOST_REPLICATES = 10_000_000
_BATCH_CELLS = 250_000
_COUNTING_CELLS = 32_000  # So many draws stay in the processor's cache. The random stream does not depend on it.
_LARGEST_BATCH = 250
_LARGEST_JACKKNIFE_BATCH = 50
_MOST_PRODUCT_CELLS = 20_000_000
_RIDGE = 1e-12  # This lets Cholesky's method finish on a singular matrix with a unit diagonal.
_LEAST_PIVOT = 1e-4
_FAILURE_SHARE_TO_WARN = 0.01


def chosen_seed(seed: int | None) -> int:
    """Return the given seed, or draw one if there is none, so that the printout can name it."""
    return secrets.randbelow(1_000_000) if seed is None else seed


def _batches(total: int, cells_each: int, largest: int) -> list[slice]:
    """Cut the replicates into batches that fit in `_BATCH_CELLS` array elements."""
    size = min(_BATCH_CELLS // cells_each, largest)
    return spans(total, max(1, size))


def in_batches(
    work: Callable[[np.random.Generator, int], Array],
    total: int,
    cells: int,
    seed: int,
    label: str,
    *,
    threads: bool = True,
) -> Array:
    """Compute `total` replicates by calling work(generator, count) on batches of them, and stack the results.

    `cells` is the number of array elements that one replicate needs, and `label` names the progress bar. Each batch
    has its own random stream, so the thread count changes no answer.
    """
    batches = _batches(total, cells, _LARGEST_BATCH)

    def run(batch: slice) -> Array:
        generator = np.random.Generator(np.random.SFC64([seed, batch.start]))
        return work(generator, batch.stop - batch.start)

    results = in_parallel(run, batches) if threads else map(run, batches)
    return np.concatenate(list(with_progress(results, len(batches), label)))


def drawn_counts(generator: np.random.Generator, replicates: int, units: int) -> Array:
    """Draw units with replacement, and return how often each was drawn, with a row for each replicate."""
    counts = np.empty((replicates, units))
    for span in spans(replicates, max(1, _COUNTING_CELLS // units)):
        block = counts[span]
        # Each replicate is offset into bins of its own, so that one call counts them all.
        offsets = units * np.arange(len(block))[:, None]
        bins = generator.integers(0, units, block.shape, np.uint32) + offsets
        block[:] = np.bincount(bins.ravel(), minlength=block.size).reshape(block.shape)
    return counts


@dataclass(frozen=True)
class Resampler:
    """A resampler draws bootstrap replicates of some variables, and computes their Gram matrices.

    Attributes:
        columns: The data, transposed so that it has a row for each variable.
        clusters: Each observation's cluster, numbered from 0. If this is given, whole clusters are drawn.
    """

    columns: Array
    clusters: Array | None = None

    @property
    def units(self) -> int:
        """Return the number of things that are drawn, whether observations or clusters."""
        if self.clusters is None:
            return int(self.columns.shape[1])
        return int(self.clusters.max()) + 1

    @cached_property
    def _unit_products(self) -> Array | None:
        """Return each unit's sum of products for each pair of variables, or None if there is no room for them."""
        first, second = np.triu_indices(len(self.columns))
        if len(first) * self.units > _MOST_PRODUCT_CELLS:
            return None
        by_pair = []
        for i, j in zip(first, second, strict=True):
            products = self.columns[i] * self.columns[j]
            if self.clusters is not None:
                products = np.bincount(self.clusters, products)
            by_pair.append(products)
        return np.array(by_pair)

    def grams(self, counts: Array) -> Array:
        """Return the variables' matrix of cross-products under each row of counts."""
        if self._unit_products is None:
            return np.array([self._gram(unit_counts) for unit_counts in counts])
        size = len(self.columns)
        first, second = np.triu_indices(size)
        triangles = np.dot(counts, self._unit_products.T)
        grams = np.empty((len(counts), size, size))
        grams[:, first, second] = triangles
        grams[:, second, first] = triangles
        return grams

    def _gram(self, unit_counts: Array) -> Array:
        weights = unit_counts if self.clusters is None else unit_counts[self.clusters]
        weighted = self.columns * np.sqrt(weights)
        gram: Array = np.dot(weighted, weighted.T)
        return gram

    def replicates(self, statistic: Callable[[Array], Array], total: int, seed: int, cells: int = 0) -> Array:
        """Draw `total` replicates and return the statistic of each.

        `statistic` takes a row of counts for each replicate, and needs `cells` array elements for each.
        """
        _ = self._unit_products  # Fill the cache before the threads start.
        cells = max(self.units, len(self.columns) ** 2, cells)

        def batch(generator: np.random.Generator, count: int) -> Array:
            return statistic(drawn_counts(generator, count, self.units))

        return in_batches(batch, total, cells, seed, "Bootstrap")


def jackknife(statistic: Callable[[Array], Array], units: int, most: int) -> Array:
    """Return the statistic with each unit left out in turn.

    If there are more than `most` units, they are dealt at random into that many groups, and each group is left out.
    """
    groups = np.arange(units) if units <= most else np.random.default_rng(0).permutation(units) % most
    n_groups = int(groups.max()) + 1
    results = []
    for batch in _batches(n_groups, units, _LARGEST_JACKKNIFE_BATCH):
        left_out = np.arange(batch.start, batch.stop)[:, None]
        counts = (groups != left_out).astype(float)
        results.append(statistic(counts))
    return np.concatenate(results)


def is_singular(grams: Array) -> Array:
    """Say of each of a stack of Gram matrices whether it is singular."""
    scale = np.sqrt(np.maximum(diagonals(grams), TINY))
    unit_grams = grams / scale[..., None] / scale[..., None, :] + _RIDGE * np.eye(grams.shape[-1])
    pivots = diagonals(np.linalg.cholesky(unit_grams))
    return np.asarray((pivots < _LEAST_PIVOT).any(axis=-1))


def batched_solve(grams: Array, right: Array) -> Array:
    """Solve gram @ x = right for each of a stack of Gram matrices. The solution is NaN where the matrix is singular."""
    singular = is_singular(grams)
    solvable = np.where(singular[..., None, None], np.eye(grams.shape[-1]), grams)
    solutions = np.linalg.solve(solvable, right[..., None])[..., 0]
    return np.where(singular[..., None], np.nan, solutions)


def percentile_limits(replicates: Array, shares: Array) -> Array:
    """Return quantiles of each column of n replicates: the order statistic of rank (n + 1) × share, interpolated.

    `shares` has a row for each limit, which is either one probability or one for each column.
    """
    n_replicates, n_columns = replicates.shape
    n_limits = len(shares)
    shares = np.broadcast_to(np.reshape(shares, (n_limits, -1)), (n_limits, n_columns))
    ordered = np.sort(replicates, axis=0)
    position = np.clip(np.nan_to_num(shares) * (n_replicates + 1) - 1, 0, n_replicates - 1)
    low = np.take_along_axis(ordered, np.floor(position).astype(int), axis=0)
    high = np.take_along_axis(ordered, np.ceil(position).astype(int), axis=0)
    limits = low + (position % 1) * (high - low)
    return np.where(np.isnan(shares), np.nan, limits)


def without_failures(replicates: Array, notes: list[str]) -> Array:
    """Drop the replicates that could not be fitted, and say so in `notes`."""
    failed = ~np.isfinite(replicates).all(axis=1)
    if len(replicates) - failed.sum() < 2:
        raise LinealError(
            "Almost no replicate could be fitted. Ask for more, merge rare levels, or use a smaller model."
        )
    if failed.any():
        note = (
            f"{failed.sum():,} of {len(replicates):,} replicates could not be fitted (as when a rare level is not"
            " drawn) and are left out."
        )
        notes.append(note)
        if failed.mean() > _FAILURE_SHARE_TO_WARN:
            warn(note)
    return np.asarray(replicates[~failed])


def checked_replicates(count: int) -> int:
    """Return the number of replicates that a user asked for, or refuse it if it is out of range."""
    if not 2 <= count <= MOST_REPLICATES:
        raise LinealError(
            f"The number of replicates must be from 2 to {MOST_REPLICATES:,}, not {count}. Thousands are usual."
        )
    return count
