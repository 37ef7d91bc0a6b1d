"""The best subset of each size (Furnival and Wilson, 1974): dropping columns never improves the fit."""

from typing import Any

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.runtime.compiled import compiled

_NODES_A_CALL = 300_000


@compiled()
def _search(inverse: Any, coef: Any, labels: Any, nodes: Any, rss: Any, best: Any, winners: Any, depth: int) -> int:
    """Go on with a depth-first search for a while, and return its depth, or −1 when it is done.

    At each depth, `nodes` has the count of columns that may still go, the next child, and the subset's bit mask.
    Those columns are sorted dearest first, so that the large subtrees have the worst bounds.
    """
    total = len(best) - 1
    for _ in range(_NODES_A_CALL):
        count, child = nodes[depth, 0], nodes[depth, 1]
        if child < 0:
            depth -= 1
            if depth < 0:
                break
            continue
        nodes[depth, 1] -= 1
        v, b, size, rest = inverse[depth], coef[depth], total - depth - 1, count - child - 1
        value, mask = rss[depth] + b[child] ** 2 / v[child, child], nodes[depth, 2] ^ (1 << labels[depth, child])
        if value < best[size]:
            best[size], winners[size] = value, mask
        if rest == 0 or value >= best[max(size - rest, 1)]:
            continue
        tail = np.arange(child + 1, count)
        pull = v[child, child + 1 : count] / v[child, child]
        new_coef, costs = b[child + 1 : count] - pull * b[child], np.empty(rest)
        for i in range(rest):
            costs[i] = -(new_coef[i] ** 2) / (v[tail[i], tail[i]] - pull[i] * v[child, tail[i]])
        order = np.argsort(costs)
        # Dropping k more costs at least the k-th cheapest single drop.
        hopeful = False
        for k in range(1, min(rest, size - 1) + 1):
            hopeful = hopeful or value - costs[order[rest - k]] < best[size - k]
        if not hopeful:
            continue
        depth += 1
        for i in range(rest):
            row = tail[order[i]]
            coef[depth, i], labels[depth, i] = new_coef[order[i]], labels[depth - 1, row]
            for j in range(rest):
                inverse[depth, i, j] = v[row, tail[order[j]]] - pull[order[i]] * v[child, tail[order[j]]]
        nodes[depth, 0], nodes[depth, 1], nodes[depth, 2], rss[depth] = rest, rest - 1, mask, value
    return depth


def best_masks(inverse: Array, coef: Array, most_size: int, most_nodes: int) -> list[int] | None:
    """From the full fit's (X'X)⁻¹ and coefficients. None if the search would be too long."""
    p, order = len(coef), np.argsort(-(coef**2) / inverse.diagonal())
    inverses, coefs, labels = np.zeros((p + 1, p, p)), np.zeros((p + 1, p)), np.zeros((p + 1, p), np.int64)
    inverses[0], coefs[0], labels[0] = inverse[np.ix_(order, order)], coef[order], order
    nodes, best, winners = (
        np.zeros((p + 1, 3), np.int64),
        np.full(p + 1, np.inf),
        np.full(p + 1, (1 << p) - 1, np.int64),
    )
    nodes[0], best[most_size + 1 :], depth, rss = (p, p - 1, winners[p]), -np.inf, 0, np.zeros(p + 1)
    for _ in range(most_nodes // _NODES_A_CALL):  # Short calls let Ctrl-C through.
        if (depth := _search(inverses, coefs, labels, nodes, rss, best, winners, depth)) < 0:
            return [int(mask) for mask in winners[1 : most_size + 1]]
    return None
