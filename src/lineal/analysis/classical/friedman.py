"""Friedman's test."""

import math

import numpy as np
from numpy.typing import ArrayLike

from lineal.analysis.classical.matched_samples import read_matched
from lineal.analysis.classical.result import EffectSize, HypothesisTest
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.statements import claimed
from lineal.errors import LinealError, require_proportion
from lineal.numerics.descriptive.ranks import ranked_in_rows
from lineal.numerics.distributions.noncentral import f_noncentrality
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.prose import join, say


def friedman_test(x: str | ArrayLike, y: Data = None, *, data: Data = None, level: float = 0.95) -> HypothesisTest:
    """Test whether repeated measures differ in their ranks within subjects.

    Give "y ~ time | id" and a long table, "~ pre + post + later" and a wide one, or a table alone that has a row for
    each subject. A subject who lacks a measure is left out. The effect size is Kendall's W, corrected for ties.

    >>> li.friedman_test("~ A2 + A3 + A4 + A5", li.dataset("bfi")).tidy()[["df", "effect_size"]].round(3)
       df  effect_size
    0   3        0.017
    """
    require_proportion("level", level)
    samples = read_matched(x, y, data)
    n = samples.n
    if n < 2:
        raise LinealError("friedman_test needs at least 2 subjects who have every measure, and there is 1. Add more.")

    count = len(samples.groups)
    df = count - 1
    ranks = ranked_in_rows(np.column_stack(samples.values))
    middle = (count + 1) / 2
    # Dividing by the variation that the ranks really have is the correction for ties.
    total = float(np.sum((ranks - middle) ** 2))
    if not total:
        raise LinealError(
            f"The values of {samples.subject} are constant within each subject, so there is nothing to rank. Check the"
            " data."
        )
    mean_ranks = ranks.mean(axis=0)
    concordance = n * float(np.sum((mean_ranks - middle) ** 2)) / total
    statistic = n * df * concordance
    p_value = float(chisq_p_value(statistic, df))
    # The noncentral χ² keeps the variance that the ranks have under the null, so the interval of a large W is wide.
    # The F of an ANOVA of the ranks would give one that is too short, as their spread lies along the effect.
    low, high = f_noncentrality(statistic / df, df, math.inf, level)
    effect = EffectSize("W", concordance, low / (n * df), min(high / (n * df), 1))

    verdict = apa.significantly(p_value, level, "differed", "did not differ")
    claim = f"By Friedman's test, the ranks of {samples.subject} {verdict} significantly"
    test = apa.chi_squared(statistic, p_value, df, n)
    medians = [np.median(values) for values in samples.values]
    return HypothesisTest(
        title=f"Friedman's test: {samples.subject}",
        symbol="χ²",
        figures={"statistic": statistic, "df": df, "p_value": p_value, "n": n},
        statement=claimed(claim, join(", ", [test, say("Kendall's {}", effect.apa(level))]), *samples.terms),
        effect=effect,
        level=level,
        tables=[samples.table({"median": medians, "Mean rank": mean_ranks})],
        notes=samples.notes,
        draw=samples.draw,
        usual_plot="box",
    )
