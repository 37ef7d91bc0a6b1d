"""This module finds the best subset of each size by branch and bound (Furnival and Wilson, 1974).

The search starts from the full model and drops one column at each level of a tree. Dropping columns never improves the
fit, so a model's residual sum of squares (RSS) bounds those of all the models below it. Every RSS here is measured
from that of the full model.
"""

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.runtime.compiled import compiled

_NODES_PER_CALL = 300_000

# These are the columns of the array `nodes`.
_N_DROPPABLE = 0  # This is the number of columns that may still be dropped.
_NEXT_CHILD = 1  # This is the one to drop next. It counts down, and is −1 when all have been tried.
_MASK = 2  # This is the bit mask of the columns in the model.


@compiled()
def _search(
    inverses: Array,
    coefs: Array,
    labels: Array,
    nodes: Array,
    rss: Array,
    best_rss: Array,
    best_mask: Array,
    depth: int,
) -> int:
    """Continue a depth-first search for a while. Return the depth that it has reached, or −1 if it is done.

    The first five arrays are the search's stack, with an entry for the model at each depth. For the columns that may
    still be dropped, they hold (X'X)⁻¹, the coefficients and the original positions. Those columns are sorted with the
    costliest to drop first, so that the large subtrees have the worst bounds. `best_rss` and `best_mask` describe the
    best model found of each size.
    """
    n_columns = len(best_rss) - 1
    for _ in range(_NODES_PER_CALL):
        n_droppable = nodes[depth, _N_DROPPABLE]
        dropped = nodes[depth, _NEXT_CHILD]
        if dropped < 0:
            depth -= 1
            if depth < 0:
                break
            continue
        nodes[depth, _NEXT_CHILD] -= 1

        # Score the child, which is this model without one column.
        inverse = inverses[depth]
        coef = coefs[depth]
        size = n_columns - depth - 1
        child_rss = rss[depth] + coef[dropped] ** 2 / inverse[dropped, dropped]
        child_mask = nodes[depth, _MASK] ^ (1 << labels[depth, dropped])
        if child_rss < best_rss[size]:
            best_rss[size] = child_rss
            best_mask[size] = child_mask

        # The child may drop only later columns, so that each subset is reached once.
        n_later = n_droppable - dropped - 1
        smallest_size = max(size - n_later, 1)
        if n_later == 0 or child_rss >= best_rss[smallest_size]:
            continue

        # Find the child's coefficients, and how much dropping each later column would add to its RSS.
        later = np.arange(dropped + 1, n_droppable)
        multipliers = inverse[dropped, dropped + 1 : n_droppable] / inverse[dropped, dropped]
        child_coef = coef[dropped + 1 : n_droppable] - multipliers * coef[dropped]
        negated_costs = np.empty(n_later)
        for i in range(n_later):
            variance = inverse[later[i], later[i]] - multipliers[i] * inverse[dropped, later[i]]
            negated_costs[i] = -(child_coef[i] ** 2) / variance
        order = np.argsort(negated_costs)

        # Dropping k more columns costs at least as much as the k-th cheapest single drop.
        may_improve = False
        for k in range(1, min(n_later, size - 1) + 1):
            lower_bound = child_rss - negated_costs[order[n_later - k]]
            if lower_bound < best_rss[size - k]:
                may_improve = True
                break
        if not may_improve:
            continue

        # Push the child on the stack.
        depth += 1
        for i in range(n_later):
            row = later[order[i]]
            coefs[depth, i] = child_coef[order[i]]
            labels[depth, i] = labels[depth - 1, row]
            for j in range(n_later):
                column = later[order[j]]
                inverses[depth, i, j] = inverse[row, column] - multipliers[order[i]] * inverse[dropped, column]
        nodes[depth, _N_DROPPABLE] = n_later
        nodes[depth, _NEXT_CHILD] = n_later - 1
        nodes[depth, _MASK] = child_mask
        rss[depth] = child_rss
    return depth


def best_masks(inverse: Array, coef: Array, most_size: int, most_nodes: int) -> list[int] | None:
    """Return the bit mask of the best subset of each size from 1 to `most_size`.

    `inverse` and `coef` are the full model's (X'X)⁻¹ and coefficients. The result is None if the search would visit
    more than `most_nodes` nodes.
    """
    p = len(coef)
    full_mask = (1 << p) - 1
    costliest_first = np.argsort(-(coef**2) / inverse.diagonal())

    inverses = np.zeros((p + 1, p, p))
    inverses[0] = inverse[np.ix_(costliest_first, costliest_first)]
    coefs = np.zeros((p + 1, p))
    coefs[0] = coef[costliest_first]
    labels = np.zeros((p + 1, p), np.int64)
    labels[0] = costliest_first
    nodes = np.zeros((p + 1, 3), np.int64)
    nodes[0, _N_DROPPABLE] = p
    nodes[0, _NEXT_CHILD] = p - 1
    nodes[0, _MASK] = full_mask
    rss = np.zeros(p + 1)

    best_rss = np.full(p + 1, np.inf)
    best_rss[most_size + 1 :] = -np.inf  # No model can beat this, so the unwanted sizes prompt no search.
    best_mask = np.full(p + 1, full_mask, np.int64)

    depth = 0
    for _ in range(most_nodes // _NODES_PER_CALL):  # Short calls let Ctrl-C through.
        depth = _search(inverses, coefs, labels, nodes, rss, best_rss, best_mask, depth)
        if depth < 0:
            return [int(mask) for mask in best_mask[1 : most_size + 1]]
    return None
