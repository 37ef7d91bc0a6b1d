"""Tables with fixed margins: the odds ratio of a 2 × 2, and for larger ones Fisher's test (Mehta and Patel, 1983)."""

from collections import defaultdict
from functools import cache

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array
from lineal.numerics.curves.roots import crossing

_MOST_WORK = 30_000_000
_TIE = 1e-7
Totals = tuple[int, ...]


class _TooLargeError(Exception):
    pass


def table_weight(tables: Array) -> Array:
    """log(1 / Π cell!): a table's log probability, but for a constant that the margins fix."""
    weight: Array = -special.gammaln(tables + 1).sum(axis=(-2, -1))
    return weight


def conditional_odds_ratio(table: Array, below: float, above: float) -> tuple[float, float, float]:
    """The conditional maximum-likelihood estimate, and the limits that leave the given probabilities outside."""
    fewer, more = int(table[[0, 1], [0, 1]].min()), int(table[[0, 1], [1, 0]].min())
    # The first cell's SD is below the root of the least cell, so tables further off than this have no weight.
    reach = int(100 + 40 * np.sqrt(table.min()))
    change = np.arange(-min(fewer, reach), min(more, reach) + 1)
    weights = table_weight(table + change[:, None, None] * np.array([[1, -1], [-1, 1]]))
    start = float(np.log(table + 0.5).ravel() @ [1, -1, -1, 1])

    def where(values: Array, mean: float) -> float:
        def excess(log_odds: float) -> float:
            return float(special.softmax(weights + change * log_odds) @ values) - mean

        return float(np.exp(crossing(excess, start, 1 / np.sqrt(table.min() + 1), rising=True)))

    estimate = where(change, 0) if fewer and more else np.inf if fewer else 0.0 if more else np.nan
    low = where(change >= 0, below) if fewer and below else 0.0
    return estimate, low, where(change > 0, 1 - above) if more and above else np.inf


def exact_p_value(table: Array) -> float | None:
    """The probability of tables no likelier than this, or None if there are too many to go through."""
    try:
        return _Network(table.T if table.shape[0] > table.shape[1] else table).p_value()
    except _TooLargeError:
        return None


class _Network:
    """Columns are filled in turn. What is left to fill depends only on the sorted row totals that remain."""

    def __init__(self, table: Array) -> None:
        self.columns: list[int] = sorted(table.sum(axis=0).tolist())
        self.rows: Totals = tuple(sorted(table.sum(axis=1).tolist()))
        self.limit = float(table_weight(table)) + _TIE
        self.work = 0
        self.fillings = cache(self._fillings)
        self.heaviest_and_lightest = cache(self._heaviest_and_lightest)

    def charge(self, work: int) -> None:
        self.work += work
        if self.work > _MOST_WORK:
            raise _TooLargeError

    def _fillings(self, stage: int, left: Totals) -> tuple[Array, Array]:
        """Every way to fill a column: its weight, and the totals then left."""
        cells, total = np.zeros((1, 0), int), self.columns[stage]
        for i, most in enumerate(left):
            wanted = total - cells.sum(axis=1)
            low = np.maximum(wanted - sum(left[i + 1 :]), 0)
            counts = np.minimum(wanted, most) - low + 1
            self.charge(500 + 3 * int(counts.sum()))
            chosen = np.arange(counts.sum()) + np.repeat(low - counts.cumsum() + counts, counts)
            cells = np.column_stack([np.repeat(cells, counts, axis=0), chosen])
        return table_weight(cells[:, None]), np.sort(np.array(left) - cells, axis=1)

    def last_two(self, left: Totals) -> Array:
        weights, rest = self.fillings(len(self.columns) - 2, left)
        both: Array = weights + table_weight(rest[:, None])
        return both

    def _heaviest_and_lightest(self, stage: int, left: Totals) -> tuple[float, float]:
        if stage == len(self.columns) - 2:
            endings = self.last_two(left)
            return float(endings.max()), float(endings.min())
        weights, rest = self.fillings(stage, left)
        self.charge(10 * len(weights))
        bounds = np.array([self.heaviest_and_lightest(stage + 1, tuple(totals)) for totals in rest.tolist()])
        return float((weights + bounds[:, 0]).max()), float((weights + bounds[:, 1]).min())

    def whole_weight(self, stage: int, left: Totals) -> float:
        return float(special.gammaln(sum(left) + 1) + table_weight(np.array([[*left, *self.columns[stage:]]])))

    def p_value(self) -> float:
        whole, p_value = self.whole_weight(0, self.rows), 0.0
        paths: dict[Totals, list[tuple[Array, Array]]] = {self.rows: [(np.zeros(1), np.ones(1))]}
        for stage in range(len(self.columns) - 1):
            following = defaultdict(list)
            for left, arrivals in paths.items():
                past, counts = (np.concatenate(parts) for parts in zip(*arrivals, strict=True))
                _, first, same = np.unique(past.round(9), return_index=True, return_inverse=True)
                past, counts = past[first], np.bincount(same, counts)
                if stage == len(self.columns) - 2:
                    endings = np.sort(self.last_two(left))
                    below = np.concatenate([[-np.inf], np.logaddexp.accumulate(endings)])
                    p_value += counts @ np.exp(past + below[endings.searchsorted(self.limit - past, "right")] - whole)
                    continue
                heaviest, lightest = self.heaviest_and_lightest(stage, left)
                settled = past + heaviest <= self.limit
                p_value += counts[settled] @ np.exp(past[settled] + self.whole_weight(stage, left) - whole)
                if (open_ := ~settled & (past + lightest <= self.limit)).any():
                    past, counts, (weights, rest) = past[open_], counts[open_], self.fillings(stage, left)
                    self.charge(len(weights) * (20 + len(past)))
                    for weight, totals in zip(weights.tolist(), rest.tolist(), strict=True):
                        following[tuple(totals)].append((past + weight, counts))
            paths = following
        return min(float(p_value), 1.0)
