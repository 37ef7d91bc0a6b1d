"""This module regresses on every subset of some groups of columns, and averages over the orders in which they enter.

A subset is written as a bit mask, in which bit g is set if group g is in the model.
"""

from collections.abc import Sequence

import numpy as np

from lineal.numerics.arrays import Array

_RIDGE = 1e-14  # This lets Cholesky's method finish when the fit is perfect.


def all_subsets(gram: Array, widths: Sequence[int], *, coefficients: bool = False) -> Array:
    """Return the residual sum of squares of every subset, indexed by its mask on the last axis.

    `gram` is the Gram matrix of [X y], or a stack of them, and `widths` has the number of columns in each group. With
    `coefficients`, which takes only one matrix, the result is instead a row of coefficients for each subset.
    """
    # Each group is either skipped or eliminated, which doubles the matrices. They are stacked on the last axis.
    matrices = np.moveaxis(gram.reshape(-1, *gram.shape[-2:]), 0, -1)
    if coefficients:
        return _subset_coefficients(matrices, widths)
    return _subset_rss(matrices, widths).reshape(2 ** len(widths), *gram.shape[:-2]).T


def _subset_rss(matrices: Array, widths: Sequence[int]) -> Array:
    """Run Gaussian elimination, dropping each pivot's row and column, until only the response's entry is left."""
    for width in widths:
        entered = matrices
        for _ in range(width):
            pivot_row = entered[0, 1:] / entered[0, 0]
            entered = entered[1:, 1:] - entered[1:, :1] * pivot_row
        skipped = matrices[width:, width:].copy()
        matrices = np.concatenate([skipped, entered], axis=-1)
    return np.asarray(matrices[0, 0])


def _subset_coefficients(matrices: Array, widths: Sequence[int]) -> Array:
    """Run Gauss-Jordan elimination, dropping each pivot's column, until only the column of coefficients is left."""
    start = 0
    for width in widths:
        entered = matrices
        for pivot in range(start, start + width):
            pivot_row = entered[pivot, 1:] / entered[pivot, 0]
            entered = entered[:, 1:] - entered[:, :1] * pivot_row
            entered[pivot] = pivot_row
        skipped = matrices[:, width:].copy()
        skipped[start : start + width] = 0
        matrices = np.concatenate([skipped, entered], axis=-1)
        start += width
    return matrices[:-1, 0].T


def _split_by_group(by_mask: Array, group: int) -> tuple[Array, Array]:
    """Return views of the entries for the subsets without a group, and for the same subsets with it."""
    split = by_mask.reshape(*by_mask.shape[:-1], -1, 2, 1 << group)
    return split[..., 0, :], split[..., 1, :]


def ordering_counts(needs: Sequence[int]) -> tuple[Array, Array]:
    """Count, for each subset, the orders in which its groups can enter, and the orders in which the rest can follow.

    `needs` has, for each group, the mask of the groups that must enter before it.
    """
    n_groups = len(needs)
    masks = np.arange(1 << n_groups)
    sizes = np.bitwise_count(masks)
    if not any(needs):
        factorials = np.cumprod([1.0, *range(1, n_groups + 1)])
        return factorials[sizes], factorials[n_groups - sizes]

    allowed = np.ones(len(masks), bool)
    for group, needed in enumerate(needs):
        lacks_group = (masks & (1 << group)) == 0
        has_needed = (masks & needed) == needed
        allowed &= lacks_group | has_needed
    by_size = [np.flatnonzero(allowed & (sizes == size)) for size in range(n_groups + 1)]
    return _count_paths(by_size), _count_paths(by_size[::-1])


def _count_paths(levels: list[Array]) -> Array:
    """Count the paths from the mask in levels[0] to each other mask, where a step goes to the next level by one bit."""
    n_groups = len(levels) - 1
    counts = np.zeros(1 << n_groups)
    counts[levels[0]] = 1
    for masks in levels[1:]:
        # Of the masks that differ in one bit, only those in the level before have a count yet.
        counts[masks] = sum(counts[masks ^ (1 << group)] for group in range(n_groups))
    return counts


def average_gains(rss: Array, before: Array, after: Array) -> Array:
    """Return the fall in the residual sum of squares when each group enters, averaged over the orders of entry.

    `rss` comes from `all_subsets`, and `before` and `after` from `ordering_counts`.
    """
    n_groups = len(before).bit_length() - 1
    totals = []
    for group in range(n_groups):
        rss_without, rss_with = _split_by_group(rss, group)
        orders_before, _ = _split_by_group(before, group)
        _, orders_after = _split_by_group(after, group)
        totals.append(np.einsum("...ij,ij->...", rss_without - rss_with, orders_before * orders_after))
    n_orders = after[0]
    return np.asarray(np.moveaxis(np.array(totals) / n_orders, 0, -1))


def sampled_gains(
    gram: Array,
    spans: Sequence[Sequence[int]],
    needs: Sequence[Sequence[int]],
    generator: np.random.Generator,
    count: int,
) -> Array:
    """Return a row for each of `count` random orders: each group's gain, then the log of the importance weight.

    A gain is the fall in the residual sum of squares. For each group, `spans` has its columns and `needs` has the
    groups that must enter before it.
    """
    orders, log_weights = _random_orders(needs, generator, count)
    group_of_column = np.repeat(np.arange(len(spans)), [len(span) for span in spans])
    ridge = _RIDGE * np.eye(len(gram))
    gains = []
    for order in orders:
        position_of_group = np.argsort(order)
        columns = np.argsort(position_of_group[group_of_column], kind="stable")
        with_response = np.append(columns, -1)
        factor = np.linalg.cholesky(gram[np.ix_(with_response, with_response)] + ridge)
        sequential_squares = factor[-1, :-1] ** 2
        gains.append(np.bincount(group_of_column[columns], sequential_squares))
    return np.column_stack([gains, log_weights])


def _random_orders(needs: Sequence[Sequence[int]], generator: np.random.Generator, count: int) -> tuple[Array, Array]:
    """Draw orders of entry, choosing evenly at each step among the groups that may enter.

    The orders are not equally likely, so each comes with the log of the inverse of its probability.
    """
    n_groups = len(needs)
    precedes = np.zeros((n_groups, n_groups))
    for group, needed in enumerate(needs):
        precedes[list(needed), group] = 1
    # In each order, this counts the groups that each group still waits for. It is −1 once the group has entered.
    n_awaited = np.tile(precedes.sum(axis=0), (count, 1))
    orders = np.zeros((count, n_groups), int)
    log_weights = np.zeros(count)
    for position in range(n_groups):
        ready = n_awaited == 0
        chosen = np.where(ready, generator.random(ready.shape), -1).argmax(axis=1)
        orders[:, position] = chosen
        log_weights += np.log(ready.sum(axis=1))
        n_awaited -= precedes[chosen]
        n_awaited[np.arange(count), chosen] = -1
    return orders, log_weights
