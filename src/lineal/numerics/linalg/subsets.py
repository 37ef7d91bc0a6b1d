"""Regressions on every subset of some groups of columns, and averages over the orders in which they can enter."""

from collections.abc import Sequence

import numpy as np

from lineal.numerics.arrays import Array


def all_subsets(gram: Array, widths: Sequence[int], *, coefficients: bool = False) -> Array:
    """Eliminate each group, or not, from Gram matrices of [X y], doubling the cases each time.

    Gives each RSS, indexed by bit mask on the last axis; or for one matrix, each subset's coefficients.
    """
    state, kept_rows = np.moveaxis(gram.reshape(-1, *gram.shape[-2:]), 0, -1), 0
    for width in widths:
        entered = state
        for row in range(kept_rows, kept_rows + width):
            pivot = row if coefficients else 0
            scaled = entered[pivot, 1:] / entered[pivot, 0]
            rows = entered if coefficients else entered[1:]
            entered = rows[:, 1:] - rows[:, :1] * scaled
            if coefficients:
                entered[pivot] = scaled
        skipped = state[0 if coefficients else width :, width:].copy()
        if coefficients:
            skipped[kept_rows : kept_rows + width] = 0
        state, kept_rows = np.concatenate([skipped, entered], axis=-1), kept_rows + width
    if coefficients:
        return state[:-1, 0].T
    return np.asarray(state[0, 0]).reshape(2 ** len(widths), *gram.shape[:-2]).T


def _halves(by_mask: Array, bit: int) -> tuple[Array, Array]:
    """Views of the masks without and with a bit."""
    split = by_mask.reshape(*by_mask.shape[:-1], -1, 2, 1 << bit)
    return split[..., 0, :], split[..., 1, :]


def ordering_counts(needs: Sequence[int]) -> tuple[Array, Array]:
    """For each subset, the orders in which it can be built and completed. `needs` are masks of what must come first."""
    masks = np.arange(1 << len(needs))
    sizes = np.bitwise_count(masks)
    if not any(needs):
        factorials = np.cumprod([1.0, *range(1, len(needs) + 1)])
        return factorials[sizes], factorials[len(needs) - sizes]
    allowed = np.logical_and.reduce(
        [(masks >> bit & 1 == 0) | (masks & need == need) for bit, need in enumerate(needs)]
    )
    levels = [np.flatnonzero(allowed & (sizes == size)) for size in range(len(needs) + 1)]
    before, after = np.zeros(len(masks)), np.zeros(len(masks))
    before[0] = after[-1] = 1
    for counts, order in ((before, levels[1:]), (after, levels[-2::-1])):
        for level in order:  # Only the neighbours on the side already done are non-zero.
            counts[level] = sum(counts[level ^ 1 << bit] for bit in range(len(needs)))
    return before, after


def average_gains(rss: Array, before: Array, after: Array) -> Array:
    """Each group's fall in RSS on entering, averaged over the orders."""
    gains = []
    for bit in range(len(before).bit_length() - 1):
        without, within = _halves(rss, bit)
        gains.append(np.einsum("...ij,ij->...", without - within, _halves(before, bit)[0] * _halves(after, bit)[1]))
    return np.asarray(np.moveaxis(np.array(gains) / after[0], 0, -1))


def sampled_gains(
    gram: Array,
    spans: Sequence[Sequence[int]],
    needs: Sequence[Sequence[int]],
    generator: np.random.Generator,
    count: int,
) -> Array:
    """The gains under random orders, then the log of each order's importance weight."""
    waits = np.zeros((len(spans), len(spans)))
    for group, needed in enumerate(needs):
        waits[list(needed), group] = 1
    waiting, orders, log_weights = (
        np.tile(waits.sum(axis=0), (count, 1)),
        np.zeros((count, len(spans)), int),
        np.zeros(count),
    )
    for place in range(len(spans)):
        free = waiting == 0
        chosen = orders[:, place] = np.where(free, generator.random(free.shape), -1).argmax(axis=1)
        log_weights += np.log(free.sum(axis=1))
        waiting -= waits[chosen]
        waiting[np.arange(count), chosen] = -1
    owner, gains = np.repeat(np.arange(len(spans)), [len(span) for span in spans]), []
    for order in orders:
        columns = np.argsort(np.argsort(order)[owner], kind="stable")
        factor = np.linalg.cholesky(gram[np.ix_(*[np.append(columns, -1)] * 2)] + 1e-14 * np.eye(len(gram)))
        gains.append(np.bincount(owner[columns], factor[-1, :-1] ** 2))
    return np.column_stack([gains, log_weights])
