"""Bootstrap replicates as counts: a replicate's summary is the data's under other weights."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.errors import LinealError, warn
from lineal.numerics.arrays import Array
from lineal.numerics.runtime.parallel import in_parallel, spans
from lineal.numerics.runtime.progress import tracked

MOST_REPLICATES = 10_000_000
_BATCH_CELLS = 250_000
_MOST_OUTER_CELLS = 20_000_000


def chosen_seed(seed: int | None) -> int:
    """A seed is drawn if none is given, so that the printout can name it."""
    return secrets.randbelow(1_000_000) if seed is None else seed


def in_batches(
    work: Callable[[np.random.Generator, int], Array],
    total: int,
    cells: int,
    seed: int,
    label: str,
    *,
    threads: bool = True,
) -> Array:
    """Stack work(generator, count) over batches. Each has its own stream, so the thread count changes nothing."""
    batches = spans(total, max(1, min(_BATCH_CELLS // cells, 250)))

    def run(batch: slice) -> Array:
        return work(np.random.Generator(np.random.SFC64([seed, batch.start])), batch.stop - batch.start)

    return np.concatenate(list(tracked((in_parallel if threads else map)(run, batches), len(batches), label)))


def drawn_counts(generator: np.random.Generator, replicates: int, units: int) -> Array:
    """How often each unit is drawn in each replicate."""
    draws = generator.integers(0, units, (replicates, units), np.uint32) + units * np.arange(replicates)[:, None]
    return np.bincount(draws.ravel(), minlength=replicates * units).reshape(replicates, units).astype(float)


@dataclass(frozen=True)
class Resampler:
    """`columns` has the variables in rows. With `clusters`, each row's code, whole clusters are drawn."""

    columns: Array
    clusters: Array | None = None

    @property
    def units(self) -> int:
        return self.columns.shape[1] if self.clusters is None else int(self.clusters.max()) + 1

    @cached_property
    def _outer(self) -> Array | None:
        """Each unit's products of pairs of variables, if there is room for them."""
        first, second = np.triu_indices(len(self.columns))
        if len(first) * self.units > _MOST_OUTER_CELLS:
            return None
        products = (self.columns[i] * self.columns[j] for i, j in zip(first, second, strict=True))
        return np.array([p if self.clusters is None else np.bincount(self.clusters, p) for p in products])

    def grams(self, counts: Array) -> Array:
        size = len(self.columns)
        if self._outer is None:
            rooted = (self.columns * np.sqrt(row if self.clusters is None else row[self.clusters]) for row in counts)
            return np.array([np.dot(block, block.T) for block in rooted])
        grams, (first, second) = np.empty((len(counts), size, size)), np.triu_indices(size)
        grams[:, first, second] = grams[:, second, first] = np.dot(counts, self._outer.T)
        return grams

    def replicates(self, statistic: Callable[[Array], Array], total: int, seed: int, cells: int = 0) -> Array:
        """The statistic of each replicate's counts. `cells` is the memory that it needs for one."""
        _ = self._outer
        cells = max(self.units, len(self.columns) ** 2, cells)
        return in_batches(
            lambda rng, count: statistic(drawn_counts(rng, count, self.units)), total, cells, seed, "Bootstrap"
        )


def jackknife(statistic: Callable[[Array], Array], units: int, most: int) -> Array:
    """The statistic without each unit, or of many units without each of `most` groups of them."""
    groups = np.arange(units) if units <= most else np.random.default_rng(0).permutation(units) % most
    batches = spans(int(groups.max()) + 1, max(1, min(_BATCH_CELLS // units, 50)))
    return np.concatenate([statistic((groups != np.arange(b.start, b.stop)[:, None]).astype(float)) for b in batches])


def batched_solve(grams: Array, right: Array) -> Array:
    """NaN where a Gram matrix is singular."""
    scale = np.sqrt(np.maximum(np.einsum("...ii->...i", grams), 1e-300))
    unit = grams / scale[..., None] / scale[..., None, :] + 1e-12 * np.eye(grams.shape[-1])
    singular = (np.einsum("...ii->...i", np.linalg.cholesky(unit)) < 1e-4).any(axis=-1)
    safe = np.where(singular[..., None, None], np.eye(grams.shape[-1]), grams)
    return np.where(singular[..., None], np.nan, np.linalg.solve(safe, right[..., None])[..., 0])


def percentile_limits(replicates: Array, shares: Array) -> Array:
    """Column by column, the (n + 1) × share-th ordered replicate. `shares` has a row for each limit."""
    shares = np.broadcast_to(np.reshape(shares, (len(shares), -1)), (len(shares), replicates.shape[1]))
    ordered, place = (
        np.sort(replicates, axis=0),
        np.clip(np.nan_to_num(shares) * (len(replicates) + 1) - 1, 0, len(replicates) - 1),
    )
    low, high = (np.take_along_axis(ordered, f(place).astype(int), 0) for f in (np.floor, np.ceil))
    return np.where(np.isnan(shares), np.nan, low + (place % 1) * (high - low))


def without_failures(replicates: Array, notes: list[str]) -> Array:
    """Drop the replicates that could not be fitted, and say so in `notes`."""
    failed = ~np.isfinite(replicates).all(axis=1)
    if len(replicates) - failed.sum() < 2:
        raise LinealError(
            "Almost no replicate could be fitted. Ask for more, merge rare levels, or use a smaller model."
        )
    if failed.any():
        notes.append(
            f"{failed.sum():,} of {len(replicates):,} replicates could not be fitted (as when a rare level is not"
            " drawn) and are left out."
        )
        if failed.mean() > 0.01:
            warn(notes[-1])
    return np.asarray(replicates[~failed])


def checked_replicates(count: int) -> int:
    if not 2 <= count <= MOST_REPLICATES:
        raise LinealError(
            f"The number of replicates must be from 2 to {MOST_REPLICATES:,}, not {count}. Thousands are usual."
        )
    return count
