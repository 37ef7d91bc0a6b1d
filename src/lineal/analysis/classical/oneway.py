"""One-way analysis of variance, with equal variances or by Welch's method."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from lineal.analysis.classical.grouped_samples import Samples
from lineal.analysis.classical.result import EffectSize, HypothesisTest
from lineal.analysis.classical.samples import FormulaOrSamples, read_samples
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.statements import claimed
from lineal.errors import require_proportion
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.noncentral import variance_share
from lineal.numerics.distributions.tails import f_p_value
from lineal.prose import join, say

_APPROXIMATE_EFFECT = say("The η² is an approximation from Welch's F and its df, not a share of the sum of squares.")


@dataclass(frozen=True)
class FStatistic:
    """An F statistic with the degrees of freedom of its numerator and its denominator."""

    value: float
    df: float
    df_residual: float
    is_welchs: bool = False


def oneway_test(
    x: FormulaOrSamples, *more: ArrayLike | Data, data: Data = None, equal_var: bool = False, level: float = 0.95
) -> HypothesisTest:
    """Test whether groups have the same mean, by Welch's (1951) test or, with `equal_var`, by the classical F.

    Give "y ~ group" and the data, or an array for each group.

    >>> li.oneway_test("count ~ spray", li.dataset("insect_sprays")).apa("spray")
    'F(5, 30.04) = 36.07, p < .001, approximate η² = .86, 95% CI [.74, .91]'
    """
    require_proportion("level", level)
    samples = read_samples(x, more, data)
    samples.require_independent("oneway_test")
    samples.require_several_groups("oneway_test")
    if equal_var:
        samples.require_rows("oneway_test", 1)
        samples.require_variation()
        title = "One-way ANOVA"
        statistic = classical_f(samples.values)
    else:
        samples.require_rows("oneway_test", 2)
        samples.require_variation(in_each=True)
        title = "Welch's one-way ANOVA"
        statistic = _welch_f(samples.values)
        samples = replace(samples, notes=[*samples.notes, _APPROXIMATE_EFFECT])
    return f_test_result(title, samples, statistic, compared="means", level=level)


def classical_f(groups: list[Array]) -> FStatistic:
    """Return the ratio of the mean squares between and within groups."""
    sizes, means, sums_of_squares = group_summaries(groups)
    df_residual = sizes.sum() - len(groups)
    within = sums_of_squares.sum() / df_residual
    between = _mean_square_between(means, weights=sizes)
    return FStatistic(between / within, len(groups) - 1, df_residual)


def _welch_f(groups: list[Array]) -> FStatistic:
    """Return Welch's F, which weights each group's mean by the inverse of its estimated variance."""
    k = len(groups)
    sizes, means, sums_of_squares = group_summaries(groups)
    weights = sizes * (sizes - 1) / sums_of_squares
    between = _mean_square_between(means, weights)
    # This term allows for the error in the weights, and shrinks to zero as the groups grow.
    correction = ((1 - weights / weights.sum()) ** 2 / (sizes - 1)).sum() / (k**2 - 1)
    return FStatistic(between / (1 + 2 * (k - 2) * correction), k - 1, 1 / (3 * correction), is_welchs=True)


def group_summaries(groups: list[Array]) -> tuple[Array, Array, Array]:
    """Return the groups' sizes, their means, and their sums of squares about those means.

    The means are measured from the first value, so that a large common offset costs their differences no digits.
    """
    origin = groups[0][0]
    sizes = np.array([len(group) for group in groups])
    means = np.array([(group - origin).mean() for group in groups])
    sums_of_squares = np.array([group.var() * len(group) for group in groups])
    return sizes, means, sums_of_squares


def _mean_square_between(means: Array, weights: Array) -> float:
    grand_mean = weights @ means / weights.sum()
    return float(weights @ (means - grand_mean) ** 2 / (len(means) - 1))


def f_test_result(
    title: str, samples: Samples, statistic: FStatistic, *, compared: str, level: float
) -> HypothesisTest:
    """Return the result of an F test of groups. `compared` says what may differ: their "means" or "variances"."""
    df = statistic.df
    df_residual = statistic.df_residual
    p_value = float(f_p_value(statistic.value, df, df_residual))
    eta_squared, low, high = variance_share(statistic.value, df, df_residual, level)
    effect = EffectSize("η²", eta_squared, low, high)
    effect_words = say("approximate {}", effect.apa(level)) if statistic.is_welchs else effect.apa(level)

    verdict = apa.significantly(p_value, level, "differed", "did not differ")
    claim = f"The {compared} of {samples.subject} {verdict} significantly"
    test = apa.test("F", statistic.value, p_value, df, df_residual)
    means = [values.mean() for values in samples.values]
    sds = [_sample_sd(values) for values in samples.values]
    return HypothesisTest(
        title=f"{title}: {samples.subject}",
        symbol="F",
        figures={
            "statistic": statistic.value,
            "df": df,
            "df_residual": df_residual,
            "p_value": p_value,
            "n": samples.n,
        },
        statement=claimed(claim, join(", ", [test, effect_words]), *samples.terms),
        effect=effect,
        level=level,
        tables=[samples.table({"mean": means, "sd": sds})],
        notes=samples.notes,
        draw=samples.draw,
    )


def _sample_sd(values: Array) -> float:
    """Return the standard deviation, which a single value does not have."""
    if len(values) < 2:
        return np.nan
    return float(values.std(ddof=1))
