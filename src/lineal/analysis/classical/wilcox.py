"""Wilcoxon's rank sum and signed rank tests."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from lineal.analysis.classical.outcome import Effect, HypothesisTest, group_table, sidedness
from lineal.analysis.classical.samples import checked_alternative, samples_of
from lineal.data.inputs import Data
from lineal.display import apa, numbers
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
from lineal.numerics.distributions.tails import sided

_EXACT_BELOW = 50
_MOST_EXACT = 200


@dataclass(frozen=True)
class _Count:
    """Both statistics count pairs: differences x − y, or averages of two x's, that exceed the tested value.

    A tie takes `per_tie` × (t³ − t) from the variance. Under any other shift, only `ties_within` samples remain.
    """

    statistic: float
    pairs: int
    variance: float
    per_tie: float
    ties: float
    ties_within: float


def _rank_sum(x: Array, y: Array) -> _Count:
    m, n = len(x), len(y)
    ranks, runs = ranked(np.concatenate([x, y]))
    within = sum(tie_sum(run_lengths(np.sort(sample))) for sample in (x, y))
    per_tie = m * n / (12 * (m + n) * (m + n - 1))
    return _Count(ranks[:m].sum() - m * (m + 1) / 2, m * n, m * n * (m + n + 1) / 12, per_tie, tie_sum(runs), within)


def _signed_rank(x: Array) -> _Count:
    n, (ranks, runs) = len(x), ranked(np.abs(x))
    within = tie_sum(run_lengths(np.sort(x)))
    return _Count(ranks[x > 0].sum(), n * (n + 1) // 2, n * (n + 1) * (2 * n + 1) / 24, 1 / 48, tie_sum(runs), within)


def wilcox_test(
    x: Any,
    y: Any = None,
    *,
    data: Data = None,
    mu: float = 0,
    paired: bool = False,
    exact: bool | None = None,
    correct: bool = True,
    alternative: str = "two-sided",
    level: float = 0.95,
) -> HypothesisTest:
    """The rank sum (Mann-Whitney) test of two groups, or the signed rank test of one sample or of pairs.

    As in R, it is exact under 50 rows without ties or zeros, and otherwise normal, with a continuity correction if
    `correct`. The estimate is Hodges and Lehmann's, and the effect size the rank-biserial correlation.

    >>> li.wilcox_test([1.1, 2.2, 3.3, 4.4], [3.5, 5.1, 6.2, 7.3]).tidy()[["statistic", "p_value"]].round(4)
       statistic  p_value
    0        1.0   0.0571
    """
    alternative = checked_alternative(alternative, level)
    samples = samples_of(x, (y,), data, paired=paired, ranks=True)
    samples.require("wilcox_test", 1, 2, rows=1, instead=", or use kruskal_test")
    values, names, notes, zeros = samples.values, list(samples.groups), list(samples.notes), 0
    first, second = values[0] - mu, values[1] if len(values) == 2 and not samples.paired else None
    if second is None:
        first = (values[0] - values[1] if samples.paired else values[0]) - mu
        first, zeros = first[first != 0], int((first == 0).sum())
        notes += [f"{counted(zeros, 'difference')} of zero left out."] if zeros else []
    count = _signed_rank(first) if second is None else _rank_sum(first, second)
    spread = math.sqrt(max(count.variance - count.per_tie * count.ties, 0))
    if spread <= 1e-6 * math.sqrt(count.variance):
        raise LinealError(f"The values of {samples.subject} are constant, so there is nothing to rank. Check the data.")

    largest, tied = max(len(first), 0 if second is None else len(second)), bool(count.ties or zeros)
    if exact and (tied or largest > _MOST_EXACT):
        warn(
            f"There is no exact test with ties, zeros or over {_MOST_EXACT} rows, so the normal approximation is used."
        )
    is_exact = not tied and (largest < _EXACT_BELOW if exact is None else exact and largest <= _MOST_EXACT)
    outside, half, centre = max(tails(level, alternative)), 0.5 * correct, count.pairs / 2
    if is_exact:
        null = signed_rank_null(len(first)) if second is None else rank_sum_null(len(first), len(second))
        p_value = sided(null[: int(count.statistic) + 1].sum(), null[int(count.statistic) :].sum(), alternative)
        depth = int(null.cumsum().searchsorted(outside * (1 - 1e-12)))
    else:
        offset = count.statistic - centre
        p_value = sided(special.ndtr((offset + half) / spread), special.ndtr((half - offset) / spread), alternative)
        depth = math.ceil(
            centre - half + special.ndtri(outside) * math.sqrt(count.variance - count.per_tie * count.ties_within)
        )
    if depth < 1:
        notes.append(
            f"So few rows cannot reach {numbers.percent(level)} confidence; the interval is the widest there is."
        )
    kth, depth = pair_order_statistic(first, second), max(depth, 1)
    estimate = mu + sum(middle := [kth(k) for k in {(count.pairs + 1) // 2, count.pairs // 2 + 1}]) / len(middle)
    low = -math.inf if alternative == "less" else mu + kth(depth)
    high = math.inf if alternative == "greater" else mu + kth(count.pairs + 1 - depth)

    biserial = count.statistic / centre - 1
    effect = Effect(
        "rank-biserial r", biserial, *fisher_interval(biserial, count.variance / centre**2, level, alternative)
    )
    kind, symbol = ("signed rank", "V") if second is None else ("rank sum", "W")
    medians = [float(np.median(v)) for v in values]
    described = " and ".join(f"{name} (Mdn = {apa.value(m)})" for name, m in zip(names, medians, strict=True))
    verdict = apa.significantly(p_value, level, "differed", "did not differ")
    return HypothesisTest(
        f"Wilcoxon {kind} test ({'exact' if is_exact else 'normal approximation'}): {samples.subject}",
        symbol,
        {
            "estimate": estimate,
            "statistic": float(count.statistic),
            "p_value": p_value,
            "conf_low": low,
            "conf_high": high,
            "n": samples.n,
        },
        f"In a Wilcoxon {kind} test{f' of {samples.subject}' if samples.by else ''}, {described} {verdict}"
        f" significantly{f' from {mu:g}' if len(names) == 1 else f' from a shift of {mu:g}' if mu else ''}, {symbol} ="
        f" {count.statistic:.12g}, {apa.p(p_value)}{sidedness(alternative)}, {effect.words(level)}.",
        effect,
        "Pseudomedian" if len(names) == 1 else f"Shift, {names[0]} - {names[1]}",
        alternative,
        level,
        [group_table(samples.groups, {"Median": medians})],
        notes,
        samples.draw,
        "box",
    )
