"""The Kruskal-Wallis test."""

import math
from typing import Any

import numpy as np

from lineal.analysis.classical.outcome import Effect, HypothesisTest, group_table
from lineal.analysis.classical.samples import samples_of
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.errors import LinealError, require_proportion
from lineal.numerics.descriptive.ranks import ranked
from lineal.numerics.distributions.noncentral import variance_share
from lineal.numerics.distributions.tails import chisq_p_value


def kruskal_test(x: Any, *more: Any, data: Data = None, level: float = 0.95) -> HypothesisTest:
    """Test whether groups differ in their ranks. The effect size ε² is the share of the ranks' variance between groups.

    >>> li.kruskal_test("count ~ spray", li.dataset("insect_sprays")).tidy()["statistic"].round(2).item()
    54.69
    """
    require_proportion("level", level)
    samples = samples_of(x, more, data, ranks=True)
    samples.require("kruskal_test", 2, None, rows=1, independent=True)
    (ranks, runs), n, df = ranked(np.concatenate(samples.values)), samples.n, len(samples.groups) - 1
    if len(runs) == 1:
        raise LinealError(f"The values of {samples.subject} are constant, so there is nothing to rank. Check the data.")
    sizes = np.array([len(values) for values in samples.values])
    mean_ranks = np.add.reduceat(ranks, sizes.cumsum() - sizes) / sizes
    statistic = float(sizes @ (mean_ranks - (n + 1) / 2) ** 2 / ranks.var(ddof=1))
    p_value, share, within = float(chisq_p_value(statistic, df)), statistic / (n - 1), n - df - 1
    # ε² is η² of the ranks, and takes that interval.
    ratio = share / df * within / (1 - share) if share < 1 - 1e-12 else math.nan
    effect = Effect("ε²", share, *variance_share(ratio, df, within, level)[1:])
    verdict = apa.significantly(p_value, level, "differed", "did not differ")
    return HypothesisTest(
        f"Kruskal-Wallis test: {samples.subject}",
        "H",
        {"statistic": statistic, "df": df, "p_value": p_value, "n": n},
        f"The ranks of {samples.subject} {verdict} significantly, {apa.test('H', statistic, p_value, df)},"
        f" {effect.words(level)}.",
        effect,
        level=level,
        tables=[
            group_table(samples.groups, {"Median": [np.median(v) for v in samples.values], "Mean rank": mean_ranks})
        ],
        notes=samples.notes,
        draw=samples.draw,
        usual_plot="box",
    )
