"""Wilcoxon's rank sum and signed rank tests.

Both statistics count pairs. The rank sum statistic counts the differences x − y that exceed the tested value, and the
signed rank statistic counts the averages of two x's (Walsh averages) that do. The median of those differences or
averages is Hodges and Lehmann's estimate, and two more of their order statistics are its confidence limits.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from lineal.analysis.classical.grouped_samples import Samples
from lineal.analysis.classical.result import EffectSize, HypothesisTest, one_sided_remark
from lineal.analysis.classical.samples import FormulaOrSamples, checked_alternative, read_samples
from lineal.data.inputs import Data
from lineal.display import apa, numbers
from lineal.display.statements import claimed
from lineal.errors import LinealError, counted, warn
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.correlation import fisher_interval
from lineal.numerics.descriptive.ranks import (
    pair_order_statistic,
    rank_sum_null,
    ranked,
    run_lengths,
    signed_rank_null,
    tie_sum,
)
from lineal.numerics.distributions.noncentral import tails
from lineal.numerics.distributions.tails import Alternative, p_value_from_tails
from lineal.prose import join, say

_EXACT_BY_DEFAULT_BELOW = 50
_MOST_EXACT_ROWS = 200
_NO_EXACT_TEST = (
    f"There is no exact test with ties, zeros or over {_MOST_EXACT_ROWS} rows, so the normal approximation is used."
)


@dataclass(frozen=True)
class _RankStatistic:
    """A rank sum or signed rank statistic, with what is needed of its distribution under the null hypothesis.

    Attributes:
        first: The first sample, or the differences of pairs, less the tested value.
        second: The second sample of a rank sum test, and None for a signed rank test.
        value: The number of pairs that exceed the tested value, where a tie counts as half.
        n_pairs: The number of pairs.
        untied_variance: The variance that the statistic would have without ties.
        variance_per_tie: A run of t tied values takes this × (t³ − t) from the variance.
        ties: The sum of t³ − t over the runs of tied ranks.
        ties_within: The same sum over ties within a sample, which are all that remain under any other shift.
        n_zeros: The number of differences of zero that a signed rank test left out.
    """

    first: Array
    second: Array | None
    value: float
    n_pairs: int
    untied_variance: float
    variance_per_tie: float
    ties: float
    ties_within: float
    n_zeros: int = 0

    @property
    def mean(self) -> float:
        return self.n_pairs / 2

    @property
    def sd(self) -> float:
        variance = self.untied_variance - self.variance_per_tie * self.ties
        return math.sqrt(max(variance, 0))

    @property
    def largest_sample(self) -> int:
        if self.second is None:
            return len(self.first)
        return max(len(self.first), len(self.second))

    def null_probabilities(self) -> Array:
        """Return the exact probability of each value from 0 to `n_pairs`, which holds only without ties."""
        if self.second is None:
            return signed_rank_null(len(self.first))
        return rank_sum_null(len(self.first), len(self.second))


def wilcox_test(
    x: FormulaOrSamples,
    y: ArrayLike | Data = None,
    *,
    data: Data = None,
    mu: float = 0,
    paired: bool | None = None,
    exact: bool | None = None,
    correct: bool | None = None,
    alternative: Alternative = "two-sided",
    level: float = 0.95,
) -> HypothesisTest:
    """Run the rank sum (Mann-Whitney) test of two groups, or the signed rank test of one sample or of pairs.

    As in R, the test is exact under 50 rows without ties or zeros. Otherwise it uses the normal approximation, with a
    continuity correction unless `correct` is False. The estimate is Hodges and Lehmann's, and the effect size is the
    rank-biserial correlation.

    >>> li.wilcox_test([1.1, 2.2, 3.3, 4.4], [3.5, 5.1, 6.2, 7.3]).tidy()[["statistic", "p_value"]].round(4)
       statistic  p_value
    0        1.0   0.0571
    """
    alternative = checked_alternative(alternative, level)
    samples = read_samples(x, [y], data, paired=paired, ranks=True)
    samples.require_one_or_two_groups("wilcox_test", instead="kruskal_test")
    samples.require_rows("wilcox_test", 1)

    if samples.is_one_sample:
        test_name = "Wilcoxon signed rank test"
        symbol = "V"
        statistic = _signed_rank(samples.one_sample() - mu)
    else:
        test_name = "Wilcoxon rank sum test"
        symbol = "W"
        statistic = _rank_sum(samples.values[0] - mu, samples.values[1])
    if statistic.sd <= 1e-6 * math.sqrt(statistic.untied_variance):
        raise LinealError(f"The values of {samples.subject} are constant, so there is nothing to rank. Check the data.")

    tail_area = max(tails(level, alternative))
    if _uses_exact_test(statistic, exact):
        if correct:
            raise LinealError(
                "correct= applies to the normal approximation, and this test is exact. Leave it out, or set"
                " exact=False."
            )
        method = "exact"
        p_value, depth = _exact_test(statistic, alternative, tail_area)
    else:
        method = "normal approximation"
        continuity = 0.5 if correct is None or correct else 0.0
        p_value, depth = _normal_test(statistic, alternative, tail_area, continuity)

    notes = list(samples.notes)
    if exact and method != "exact":
        warn(_NO_EXACT_TEST)
        notes.append(_NO_EXACT_TEST)
    if statistic.n_zeros:
        notes.append(f"{counted(statistic.n_zeros, 'difference')} of zero left out.")
    if depth < 1:
        depth = 1
        notes.append(
            f"So few rows cannot reach {numbers.percent(level)} confidence; the interval is the widest there is."
        )
    shift, low, high = _hodges_lehmann(statistic, depth, alternative)
    effect = _rank_biserial(statistic, level, alternative)

    medians = [float(np.median(values)) for values in samples.values]
    verdict = apa.significantly(p_value, level, "differed", "did not differ")
    claim = _claim(test_name, samples, medians, mu, verdict)
    test = say("{} = {}, {}{}", say(symbol), apa.exact(statistic.value), apa.p(p_value), one_sided_remark(alternative))
    names = samples.names
    estimate_name = "Pseudomedian" if len(names) == 1 else "Shift, " + samples.difference_name
    return HypothesisTest(
        title=f"{test_name} ({method}): {samples.subject}",
        symbol=symbol,
        figures={
            "estimate": mu + shift,
            "statistic": statistic.value,
            "p_value": p_value,
            "conf_low": mu + low,
            "conf_high": mu + high,
            "n": samples.n,
        },
        statement=claimed(claim, join(", ", [test, effect.apa(level)]), *samples.terms),
        effect=effect,
        estimate_name=estimate_name,
        alternative=alternative,
        level=level,
        tables=[samples.table({"median": medians})],
        notes=notes,
        draw=samples.draw,
        usual_plot="box",
    )


def _rank_sum(x: Array, y: Array) -> _RankStatistic:
    m = len(x)
    n = len(y)
    ranks, runs = ranked(np.concatenate([x, y]))
    return _RankStatistic(
        first=x,
        second=y,
        value=float(ranks[:m].sum() - m * (m + 1) / 2),
        n_pairs=m * n,
        untied_variance=m * n * (m + n + 1) / 12,
        variance_per_tie=m * n / (12 * (m + n) * (m + n - 1)),
        ties=tie_sum(runs),
        ties_within=_ties_in(x) + _ties_in(y),
    )


def _signed_rank(differences: Array) -> _RankStatistic:
    nonzero = differences[differences != 0]
    n = len(nonzero)
    ranks, runs = ranked(np.abs(nonzero))
    return _RankStatistic(
        first=nonzero,
        second=None,
        value=float(ranks[nonzero > 0].sum()),
        n_pairs=n * (n + 1) // 2,
        untied_variance=n * (n + 1) * (2 * n + 1) / 24,
        variance_per_tie=1 / 48,
        ties=tie_sum(runs),
        ties_within=_ties_in(nonzero),
        n_zeros=len(differences) - n,
    )


def _ties_in(values: Array) -> float:
    """Return the sum of t³ − t over the sets of t equal values."""
    return tie_sum(run_lengths(np.sort(values)))


def _uses_exact_test(statistic: _RankStatistic, exact: bool | None) -> bool:
    """Decide whether the test is exact. It may not be so even if that was asked for."""
    is_untied = statistic.ties == 0 and statistic.n_zeros == 0
    if exact is None:
        return is_untied and statistic.largest_sample < _EXACT_BY_DEFAULT_BELOW
    return exact and is_untied and statistic.largest_sample <= _MOST_EXACT_ROWS


def _exact_test(statistic: _RankStatistic, alternative: Alternative, tail_area: float) -> tuple[float, int]:
    """Return the exact p-value, and the depth of the confidence limits: how many pairs in from each end they lie."""
    probabilities = statistic.null_probabilities()
    observed = int(statistic.value)
    at_most = probabilities[: observed + 1].sum()
    at_least = probabilities[observed:].sum()
    # The margin lets a cumulative probability that equals the tail area but for rounding count as reaching it.
    depth = int(probabilities.cumsum().searchsorted(tail_area * (1 - 1e-12)))
    return p_value_from_tails(at_most, at_least, alternative), depth


def _normal_test(
    statistic: _RankStatistic, alternative: Alternative, tail_area: float, continuity: float
) -> tuple[float, int]:
    """Return the p-value and the depth of the confidence limits by the normal approximation."""
    deviation = statistic.value - statistic.mean
    at_most = special.ndtr((deviation + continuity) / statistic.sd)
    at_least = special.ndtr((continuity - deviation) / statistic.sd)
    shifted_variance = statistic.untied_variance - statistic.variance_per_tie * statistic.ties_within
    depth = math.ceil(statistic.mean - continuity + special.ndtri(tail_area) * math.sqrt(shifted_variance))
    return p_value_from_tails(at_most, at_least, alternative), depth


def _hodges_lehmann(statistic: _RankStatistic, depth: int, alternative: Alternative) -> tuple[float, float, float]:
    """Return the estimated shift from the tested value, and its lower and upper confidence limits."""
    kth_smallest = pair_order_statistic(statistic.first, statistic.second)
    n_pairs = statistic.n_pairs
    if n_pairs % 2 == 1:
        median = kth_smallest((n_pairs + 1) // 2)
    else:
        median = (kth_smallest(n_pairs // 2) + kth_smallest(n_pairs // 2 + 1)) / 2
    low = -math.inf if alternative == "less" else kth_smallest(depth)
    high = math.inf if alternative == "greater" else kth_smallest(n_pairs + 1 - depth)
    return median, low, high


def _rank_biserial(statistic: _RankStatistic, level: float, alternative: Alternative) -> EffectSize:
    """Return the rank-biserial correlation: the share of pairs above the tested value, less the share below it."""
    correlation = statistic.value / statistic.mean - 1
    variance = statistic.untied_variance / statistic.mean**2
    low, high = fisher_interval(correlation, variance, level, alternative)
    return EffectSize("rank-biserial r", correlation, low, high)


def _claim(test_name: str, samples: Samples, medians: list[float], mu: float, verdict: str) -> str:
    """Write the part of the APA sentence that comes before the statistics."""
    opening = f"In a {test_name}"
    if samples.by:
        opening += f" of {samples.response}"

    groups = []
    for name, median in zip(samples.names, medians, strict=True):
        groups.append(say("{} (Mdn = {})", samples.group_words(name), apa.value(median)))

    claim = say("{}, {} {} significantly", opening, join(" and ", groups), verdict)
    if len(groups) == 1:
        claim += " from " + apa.exact(mu)
    elif mu != 0:
        claim += " from a shift of " + apa.exact(mu)
    return claim
