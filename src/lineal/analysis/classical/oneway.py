"""One-way analysis of variance."""

from typing import Any

import numpy as np

from lineal.analysis.classical.outcome import Effect, HypothesisTest, group_table
from lineal.analysis.classical.samples import Samples, samples_of
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.errors import require_proportion
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.noncentral import variance_share
from lineal.numerics.distributions.tails import f_p_value


def oneway_test(x: Any, *more: Any, data: Data = None, equal_var: bool = False, level: float = 0.95) -> HypothesisTest:
    """Test whether groups have the same mean: Welch's (1951) test, or the classical F if `equal_var`.

    >>> li.oneway_test("count ~ spray", li.dataset("insect_sprays")).apa()
    'The means of count by spray differed significantly, F(5, 30.04) = 36.07, p < .001, η² = .86, 95% CI [.74, .91].'
    """
    require_proportion("level", level)
    samples = samples_of(x, more, data)
    samples.require("oneway_test", 2, None, rows=1 if equal_var else 2, independent=True)
    samples.require_spread(in_each=not equal_var)
    title = "One-way ANOVA" if equal_var else "Welch's one-way ANOVA"
    return f_test(title, "means", samples, one_way(samples.values, equal_var=equal_var), level)


def one_way(groups: list[Array], *, equal_var: bool) -> tuple[float, float, float]:
    """F and its degrees of freedom."""
    origin, k, sizes = groups[0][0], len(groups), np.array([len(group) for group in groups])
    means, spreads = np.array([((group - origin).mean(), group.var() * len(group)) for group in groups]).T
    weights = sizes if equal_var else sizes * (sizes - 1) / spreads
    between = weights @ (means - weights @ means / weights.sum()) ** 2 / (k - 1)
    if equal_var:
        return between / (spreads.sum() / (sizes.sum() - k)), k - 1, sizes.sum() - k
    unevenness = ((1 - weights / weights.sum()) ** 2 / (sizes - 1)).sum() / (k**2 - 1)
    return between / (1 + 2 * (k - 2) * unevenness), k - 1, 1 / (3 * unevenness)


def f_test(title: str, of: str, samples: Samples, result: tuple[float, float, float], level: float) -> HypothesisTest:
    statistic, df, df_residual = result
    p_value, effect = float(f_p_value(*result)), Effect("η²", *variance_share(*result, level))
    verdict = apa.significantly(p_value, level, "differed", "did not differ")
    spreads = [v.std(ddof=1) if len(v) > 1 else np.nan for v in samples.values]
    return HypothesisTest(
        f"{title}: {samples.subject}",
        "F",
        {"statistic": statistic, "df": df, "df_residual": df_residual, "p_value": p_value, "n": samples.n},
        f"The {of} of {samples.subject} {verdict} significantly, {apa.test('F', statistic, p_value, df, df_residual)}, "
        f"{effect.words(level)}.",
        effect,
        level=level,
        tables=[group_table(samples.groups, {"M": [v.mean() for v in samples.values], "SD": spreads})],
        notes=samples.notes,
        draw=samples.draw,
    )
