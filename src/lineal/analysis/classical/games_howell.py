"""Games and Howell's comparisons of means."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from lineal.analysis.classical.group_comparisons import GroupComparisons, compared_pairs
from lineal.analysis.classical.oneway import group_summaries
from lineal.analysis.classical.samples import FormulaOrSamples, read_samples
from lineal.analysis.inference.comparisons import adjustment_note, comparison_figures, family_columns, plot_of_intervals
from lineal.data.inputs import Data
from lineal.display.blocks import Table
from lineal.display.tabulate import in_order, tabulate
from lineal.errors import require_proportion
from lineal.prose import either, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class MeanComparisons(GroupComparisons):
    """The result of `games_howell`. Its intervals hold together at the confidence `level`."""

    level: float

    def _table(self) -> Table:
        return tabulate(
            in_order(self.columns, "df", "statistic", "p_value", "cohens_d"),
            {"contrast": paper_only("Contrast"), "estimate": either("Estimate", "Difference"), "statistic": say("t")},
            notes=self.notes,
            level=self.level,
            stars=True,
        )

    def _figures(self, row: Mapping[str, Any]) -> str:
        return comparison_figures(row, self.level)

    def plot(self, kind: str | None = None) -> "Figure":
        """Draw the differences with their intervals, or the groups as "means", "box" or another `kind` of plot."""
        if kind is not None:
            return self.samples.draw(kind)
        return plot_of_intervals(self.columns["contrast"], self.columns, self.level)


def games_howell(
    x: FormulaOrSamples, *more: ArrayLike | Data, data: Data = None, level: float = 0.95
) -> MeanComparisons:
    """Compare each pair of means without taking the variances to be equal. This follows Welch's `oneway_test`.

    Give "y ~ group" and the data, or an array for each group. Each pair has Welch's t and degrees of freedom, and is
    referred to the studentised range (Games and Howell, 1976).

    >>> li.games_howell("count ~ spray", li.dataset("insect_sprays")).apa("D - C")
    'difference = 2.83, 95% CI [−0.05, 5.71], t(20.87) = 3.08, p = .056, d = 1.26'
    """
    require_proportion("level", level)
    samples = read_samples(x, more, data)
    names, earlier, later = compared_pairs(samples, "games_howell")
    samples.require_rows("games_howell", 2)
    samples.require_variation(in_each=True)

    sizes, means, sums_of_squares = group_summaries(samples.values)
    variances = sums_of_squares / (sizes - 1)
    of_means = variances / sizes
    of_difference = of_means[earlier] + of_means[later]
    share = of_means[earlier] / of_difference
    df = 1 / (share**2 / (sizes[earlier] - 1) + (1 - share) ** 2 / (sizes[later] - 1))
    difference = means[later] - means[earlier]
    columns = family_columns(difference, np.sqrt(of_difference), df, level, "tukey")
    columns["cohens_d"] = difference / np.sqrt((variances[earlier] + variances[later]) / 2)

    notes = [
        say("Each pair has Welch's error and df."),
        adjustment_note("tukey", level, len(names)),
        say("Cohen's d is in units of the root of the two groups' mean variance."),
        *samples.notes,
    ]
    title = say("Games-Howell comparisons of {}", samples.subject)
    return MeanComparisons(title, samples, {"contrast": names, **columns}, notes, level)
