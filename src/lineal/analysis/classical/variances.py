"""Tests of equal variances."""

import math
from typing import Any

import numpy as np
from scipy import special

from lineal.analysis.classical.oneway import f_test, one_way
from lineal.analysis.classical.outcome import Effect, HypothesisTest, group_table, sidedness
from lineal.analysis.classical.samples import checked_alternative, is_constant, samples_of
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.errors import LinealError, require_choice, require_proportion
from lineal.numerics.distributions.noncentral import tails
from lineal.numerics.distributions.tails import sided


def var_test(
    x: Any, y: Any = None, *, data: Data = None, ratio: float = 1, alternative: str = "two-sided", level: float = 0.95
) -> HypothesisTest:
    """The F test of the first group's variance over the second's. It leans on normality; `levene_test` does not.

    >>> li.var_test("mpg ~ am", li.dataset("mtcars")).tidy()["estimate"].round(3).item()
    0.387
    """
    alternative = checked_alternative(alternative, level)
    if not ratio > 0:
        raise LinealError(f"ratio={ratio} is a ratio of variances, so it must be positive.")
    samples = samples_of(x, (y,), data)
    samples.require("var_test", 2, 2, rows=2, instead=", or use levene_test", independent=True)
    samples.require_spread(in_each=True)
    variances, dfs = [float(v.var(ddof=1)) for v in samples.values], [len(v) - 1 for v in samples.values]
    estimate = variances[0] / variances[1]
    statistic, (below, above) = estimate / ratio, tails(level, alternative)
    p_value = sided(special.fdtr(*dfs, statistic), special.fdtrc(*dfs, statistic), alternative)
    low = estimate / special.fdtri(*dfs, 1 - below) if below else 0.0
    high = estimate / special.fdtri(*dfs, above) if above else math.inf
    effect = Effect("variance ratio", estimate, low, high, unit=False)
    verdict = apa.significantly(p_value, level, "differed", "did not differ")
    figures = {"estimate": estimate, "statistic": statistic, "df": dfs[0], "df_residual": dfs[1], "p_value": p_value}
    return HypothesisTest(
        f"F test of two variances: {samples.subject}",
        "F",
        figures | {"conf_low": low, "conf_high": high, "n": samples.n},
        f"The ratio of the variances of {samples.subject} {verdict} significantly from {ratio:g}, "
        f"{apa.test('F', statistic, p_value, *dfs)}{sidedness(alternative)}, {effect.words(level)}.",
        effect,
        "Ratio of variances, {} / {}".format(*samples.groups),
        alternative,
        level,
        [group_table(samples.groups, {"Variance": variances})],
        samples.notes,
        samples.draw,
    )


def levene_test(x: Any, *more: Any, data: Data = None, center: str = "median", level: float = 0.95) -> HypothesisTest:
    """Levene's test: an ANOVA of distances from each group's "median" (Brown and Forsythe's form) or "mean".

    >>> li.levene_test("count ~ spray", li.dataset("insect_sprays")).tidy()["statistic"].round(3).item()
    3.821
    """
    require_choice("center", center, ("median", "mean"))
    require_proportion("level", level)
    samples = samples_of(x, more, data)
    samples.require("levene_test", 2, None, rows=1, independent=True)
    samples.require_spread()
    distances = [np.abs(v - (np.median(v) if center == "median" else v.mean())) for v in samples.values]
    if all(len(each) <= 2 or is_constant(each) for each in distances):
        raise LinealError("The distances from the centre are constant in each group: there are too few rows. Add rows.")
    return f_test(
        f"Levene's test (about the {center})", "variances", samples, one_way(distances, equal_var=True), level
    )
