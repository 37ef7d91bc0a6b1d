"""Dunn's comparisons of mean ranks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from lineal.analysis.classical.group_comparisons import GroupComparisons, compared_pairs
from lineal.analysis.classical.kruskal import JointRanks
from lineal.analysis.classical.samples import FormulaOrSamples, read_samples
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.blocks import Table
from lineal.display.tabulate import tabulate
from lineal.errors import require_choice
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.multiplicity import ADJUSTMENTS, Adjustment, adjusted
from lineal.numerics.distributions.tails import t_p_value
from lineal.prose import either, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class RankComparisons(GroupComparisons):
    """The result of `dunn_test`. In `tidy()`, the `estimate` is a difference of mean ranks."""

    def _table(self) -> Table:
        headings = {
            "contrast": paper_only("Contrast"),
            "estimate": either("Estimate", "Difference"),
            "statistic": say("z"),
            "rank_biserial": say("r"),
        }
        return tabulate(self.columns, headings, meanings={"rank_biserial": "bounded"}, notes=self.notes, stars=True)

    def _figures(self, row: Mapping[str, Any]) -> str:
        return say(
            "difference in mean ranks = {}, {}, rank-biserial r = {}",
            apa.fixed(row["estimate"], 2),
            apa.test("z", row["statistic"], row["p_value"]),
            apa.bounded(row["rank_biserial"]),
        )

    def plot(self, kind: str = "box") -> "Figure":
        """Draw the groups as "box", "dot" or another `kind` of plot."""
        return self.samples.draw(kind)


def dunn_test(
    x: FormulaOrSamples, *more: ArrayLike | Data, data: Data = None, adjust: Adjustment = "holm"
) -> RankComparisons:
    """Compare each pair of groups by their mean ranks in the whole sample (Dunn, 1964). This follows `kruskal_test`.

    Give "y ~ group" and the data, or an array for each group. The p-values are two-sided, and `adjust` is "holm",
    "bonferroni", "fdr" or "none". The effect size is the rank-biserial correlation of the two groups alone.

    >>> li.dunn_test("count ~ spray", li.dataset("insect_sprays")).apa("D - A")
    'difference in mean ranks = −26.58, z = −3.12, p = .013, rank-biserial r = −.95'
    """
    require_choice("adjust", adjust, ADJUSTMENTS)
    samples = read_samples(x, more, data, ranks=True)
    names, earlier, later = compared_pairs(samples, "dunn_test")
    samples.require_rows("dunn_test", 1)

    ranks = JointRanks.of(samples)
    difference = ranks.means[later] - ranks.means[earlier]
    error = np.sqrt(ranks.variance * (1 / ranks.sizes[earlier] + 1 / ranks.sizes[later]))
    statistic = difference / error
    tallies = [np.unique(values, return_counts=True) for values in samples.values]
    columns = {
        "contrast": names,
        "estimate": difference,
        "std_error": error,
        "statistic": statistic,
        "p_value": adjusted(t_p_value(statistic, math.inf), adjust),
        "rank_biserial": np.array([_dominance(tallies[j], tallies[i]) for i, j in zip(earlier, later, strict=True)]),
    }

    notes = [say("Differences are of mean ranks in the whole sample, and r is a pair's rank-biserial correlation.")]
    if len(names) > 1:
        notes.append(say("{} are {}.", either("P-values", say("The p-values")), ADJUSTMENTS[adjust]))
    title = say("Dunn's comparisons of {}", samples.subject)
    return RankComparisons(title, samples, columns, [*notes, *samples.notes])


def _dominance(first: tuple[Array, Array], second: tuple[Array, Array]) -> float:
    """Return the share of pairs in which the first group's value is the higher, less the share in which it is lower.

    Each group is given as its distinct values, in order, and their counts.
    """
    values, counts = first
    others, other_counts = second
    share_below = np.concatenate([[0], other_counts.cumsum()]) / other_counts.sum()
    lower = share_below[others.searchsorted(values, "left")]
    higher = 1 - share_below[others.searchsorted(values, "right")]
    return float(counts @ (lower - higher) / counts.sum())
