"""The Kruskal-Wallis test."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from lineal.analysis.classical.grouped_samples import Samples
from lineal.analysis.classical.result import EffectSize, HypothesisTest
from lineal.analysis.classical.samples import FormulaOrSamples, read_samples
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.statements import claimed
from lineal.errors import LinealError, require_proportion
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.ranks import ranked
from lineal.numerics.distributions.noncentral import variance_share
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.prose import join


@dataclass(frozen=True)
class JointRanks:
    """The groups' sizes and mean ranks in the whole sample. The `variance` that the ranks have allows for ties."""

    sizes: Array
    means: Array
    variance: float

    @classmethod
    def of(cls, samples: Samples) -> Self:
        ranks, runs = ranked(np.concatenate(samples.values))
        if len(runs) == 1:
            raise LinealError(
                f"The values of {samples.subject} are constant, so there is nothing to rank. Check the data."
            )
        sizes = np.array([len(values) for values in samples.values])
        starts = sizes.cumsum() - sizes
        return cls(sizes, np.add.reduceat(ranks, starts) / sizes, float(ranks.var(ddof=1)))


def kruskal_test(
    x: FormulaOrSamples, *more: ArrayLike | Data, data: Data = None, level: float = 0.95
) -> HypothesisTest:
    """Test whether groups differ in their ranks. Give "y ~ group" and the data, or an array for each group.

    The effect size ε² is the share of the ranks' variance that lies between groups.

    >>> li.kruskal_test("count ~ spray", li.dataset("insect_sprays")).tidy()["statistic"].round(2).item()
    54.69
    """
    require_proportion("level", level)
    samples = read_samples(x, more, data, ranks=True)
    samples.require_independent("kruskal_test")
    samples.require_several_groups("kruskal_test")
    samples.require_rows("kruskal_test", 1)

    ranks = JointRanks.of(samples)
    n = samples.n
    df = len(samples.groups) - 1
    between_sum_of_squares = ranks.sizes @ (ranks.means - (n + 1) / 2) ** 2
    statistic = float(between_sum_of_squares / ranks.variance)
    p_value = float(chisq_p_value(statistic, df))
    effect = _epsilon_squared(statistic, df, n, level)

    verdict = apa.significantly(p_value, level, "differed", "did not differ")
    claim = f"The ranks of {samples.subject} {verdict} significantly"
    test = apa.test("H", statistic, p_value, df)
    medians = [np.median(values) for values in samples.values]
    return HypothesisTest(
        title=f"Kruskal-Wallis test: {samples.subject}",
        symbol="H",
        figures={"statistic": statistic, "df": df, "p_value": p_value, "n": n},
        statement=claimed(claim, join(", ", [test, effect.apa(level)]), *samples.terms),
        effect=effect,
        level=level,
        tables=[samples.table({"median": medians, "Mean rank": ranks.means})],
        notes=samples.notes,
        draw=samples.draw,
        usual_plot="box",
    )


def _epsilon_squared(statistic: float, df: int, n: int, level: float) -> EffectSize:
    """Return ε². It is the η² of a one-way ANOVA of the ranks, and takes its interval from that ANOVA's F."""
    share = statistic / (n - 1)
    df_residual = n - df - 1
    varies_within_groups = share < 1 - 1e-12
    f_statistic = share / df * df_residual / (1 - share) if varies_within_groups else math.nan
    _, low, high = variance_share(f_statistic, df, df_residual, level)
    return EffectSize("ε²", share, low, high)
