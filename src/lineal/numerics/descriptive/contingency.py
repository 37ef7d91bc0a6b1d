"""This module does exact inference on contingency tables with fixed margins.

It estimates the odds ratio of a 2 × 2 table, and runs Fisher's test on larger ones by the network algorithm of Mehta
and Patel (1983). The "weight" of some cells is log(1 / Π cell!), their part of the table's log probability.
"""

from collections import defaultdict
from functools import cache

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array
from lineal.numerics.curves.roots import monotone_root

_MOST_WORK = 30_000_000
_TIE_TOLERANCE = 1e-7  # Tables whose log probabilities are this close count as equally likely.
_MERGE_DECIMALS = 9  # Paths whose weights agree to this many decimals are merged.

Totals = tuple[int, ...]  # These are the row totals that remain to be filled, in ascending order.
Paths = tuple[Array, Array]  # These are the weights of some partly filled tables, and how many have each weight.


class _TooLargeError(Exception):
    """The exact test would take too long."""


def table_log_weight(tables: Array) -> Array:
    """Return log(1 / Π cell!) for each table. This is its log probability, but for a constant that the margins fix."""
    weight: Array = -special.gammaln(tables + 1).sum(axis=(-2, -1))
    return weight


def conditional_odds_ratio(table: Array, below: float, above: float) -> tuple[float, float, float]:
    """Return the conditional maximum-likelihood estimate of a 2 × 2 table's odds ratio, and its confidence limits.

    The limits leave the probabilities `below` and `above` outside.
    """
    # With the margins fixed, a table is determined by the change in its first cell.
    most_decrease = int(min(table[0, 0], table[1, 1]))
    most_increase = int(min(table[0, 1], table[1, 0]))
    # The first cell's SD is below the root of the least cell, so tables further off than this have no weight.
    furthest = int(100 + 40 * np.sqrt(table.min()))
    change = np.arange(-min(most_decrease, furthest), min(most_increase, furthest) + 1)
    weights = table_log_weight(table + change[:, None, None] * np.array([[1, -1], [-1, 1]]))
    sample_log_odds = float(np.log(table + 0.5).ravel() @ [1, -1, -1, 1])
    step = 1 / np.sqrt(table.min() + 1)

    def odds_ratio_for(values: Array, expectation: float) -> float:
        """Return the odds ratio under which `values`, one for each possible table, have this expectation."""

        def excess(log_odds: float) -> float:
            probabilities = special.softmax(weights + change * log_odds)
            return float(probabilities @ values) - expectation

        return float(np.exp(monotone_root(excess, sample_log_odds, step, rising=True)))

    if most_decrease and most_increase:
        estimate = odds_ratio_for(change, 0)
    elif most_decrease:
        estimate = np.inf
    elif most_increase:
        estimate = 0.0
    else:
        estimate = np.nan
    low = odds_ratio_for(change >= 0, below) if most_decrease and below else 0.0
    high = odds_ratio_for(change > 0, 1 - above) if most_increase and above else np.inf
    return estimate, low, high


def exact_p_value(table: Array) -> float | None:
    """Return the probability of the tables no likelier than this one, or None if there are too many to go through."""
    n_rows, n_columns = table.shape
    if n_rows > n_columns:
        table = table.T
    try:
        return _Network(table).p_value()
    except _TooLargeError:
        return None


def _merge_paths(arrivals: list[Paths]) -> Paths:
    """Pool the paths that reach one node, adding up the counts of those with equal weights."""
    weights = np.concatenate([weights for weights, _ in arrivals])
    counts = np.concatenate([counts for _, counts in arrivals])
    _, first, groups = np.unique(weights.round(_MERGE_DECIMALS), return_index=True, return_inverse=True)
    return weights[first], np.bincount(groups, counts)


class _Network:
    """This network has a path for each table with the observed margins.

    The columns are filled in turn, one at each `stage`. What is left to fill depends only on the sorted row totals that
    remain, so a stage and those totals make a node, which many paths share.
    """

    def __init__(self, table: Array) -> None:
        self.column_totals: list[int] = sorted(table.sum(axis=0).tolist())
        self.row_totals: Totals = tuple(sorted(table.sum(axis=1).tolist()))
        self.last_stage = len(self.column_totals) - 2  # The margins then determine the last column.
        self.weight_limit = float(table_log_weight(table)) + _TIE_TOLERANCE
        self.work = 0
        self.fillings = cache(self._fillings)
        self.weight_bounds = cache(self._weight_bounds)

    def count_work(self, work: int) -> None:
        """Add to the estimate of the work done, and give up if it is too much."""
        self.work += work
        if self.work > _MOST_WORK:
            raise _TooLargeError

    def _fillings(self, stage: int, remaining: Totals) -> tuple[Array, Array]:
        """Return, for every way to fill this stage's column, its weight and the row totals that then remain."""
        cells = np.zeros((1, 0), int)  # This has a row for each filling, and gains one cell at a time.
        for row, row_total in enumerate(remaining):
            unplaced = self.column_totals[stage] - cells.sum(axis=1)
            least = np.maximum(unplaced - sum(remaining[row + 1 :]), 0)
            most = np.minimum(unplaced, row_total)
            n_choices = most - least + 1
            self.count_work(500 + 3 * int(n_choices.sum()))
            # Extend each filling by every value from its least to its most.
            starts = n_choices.cumsum() - n_choices
            new_cell = np.arange(n_choices.sum()) + np.repeat(least - starts, n_choices)
            cells = np.column_stack([np.repeat(cells, n_choices, axis=0), new_cell])
        return table_log_weight(cells[:, None]), np.sort(np.array(remaining) - cells, axis=1)

    def ending_weights(self, remaining: Totals) -> Array:
        """Return the weight of every way to fill the last two columns."""
        weights, last_columns = self.fillings(self.last_stage, remaining)
        both: Array = weights + table_log_weight(last_columns[:, None])
        return both

    def _weight_bounds(self, stage: int, remaining: Totals) -> tuple[float, float]:
        """Return the greatest and the least weight of any way to complete the table from this node."""
        if stage == self.last_stage:
            endings = self.ending_weights(remaining)
            return float(endings.max()), float(endings.min())
        weights, next_nodes = self.fillings(stage, remaining)
        self.count_work(10 * len(weights))
        bounds = np.array([self.weight_bounds(stage + 1, tuple(totals)) for totals in next_nodes.tolist()])
        greatest = (weights + bounds[:, 0]).max()
        least = (weights + bounds[:, 1]).min()
        return float(greatest), float(least)

    def total_weight(self, stage: int, remaining: Totals) -> float:
        """Return log Σ exp(weight) over all the ways to complete the table from this node, in closed form."""
        margins = np.array([[*remaining, *self.column_totals[stage:]]])
        return float(special.gammaln(sum(remaining) + 1) + table_log_weight(margins))

    def p_value(self) -> float:
        """Add up the probabilities of the tables whose weight is at most the limit."""
        log_normaliser = self.total_weight(0, self.row_totals)
        p_value = 0.0
        nodes: dict[Totals, list[Paths]] = {self.row_totals: [(np.zeros(1), np.ones(1))]}
        for stage in range(self.last_stage + 1):
            next_nodes = defaultdict(list)
            for remaining, arrivals in nodes.items():
                past, counts = _merge_paths(arrivals)
                if stage == self.last_stage:
                    p_value += counts @ np.exp(past + self._weight_within_limit(remaining, past) - log_normaliser)
                    continue

                # A path need go no further if all its completions count, or if none does.
                greatest, least = self.weight_bounds(stage, remaining)
                all_count = past + greatest <= self.weight_limit
                log_probabilities = past[all_count] + self.total_weight(stage, remaining) - log_normaliser
                p_value += counts[all_count] @ np.exp(log_probabilities)
                undecided = ~all_count & (past + least <= self.weight_limit)
                if not undecided.any():
                    continue

                past = past[undecided]
                counts = counts[undecided]
                weights, next_totals = self.fillings(stage, remaining)
                self.count_work(len(weights) * (20 + len(past)))
                for weight, totals in zip(weights.tolist(), next_totals.tolist(), strict=True):
                    next_nodes[tuple(totals)].append((past + weight, counts))
            nodes = next_nodes
        return min(float(p_value), 1.0)

    def _weight_within_limit(self, remaining: Totals, past: Array) -> Array:
        """Return, for each past weight, log Σ exp(weight) over the endings that keep the table within the limit."""
        endings = np.sort(self.ending_weights(remaining))
        cumulative = np.concatenate([[-np.inf], np.logaddexp.accumulate(endings)])
        return cumulative[endings.searchsorted(self.weight_limit - past, "right")]
