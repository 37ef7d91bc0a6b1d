"""Student's and Welch's t tests."""

import math
from typing import Any

from lineal.analysis.classical.outcome import Effect, HypothesisTest, group_table, sidedness
from lineal.analysis.classical.samples import checked_alternative, samples_of
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.errors import LinealError
from lineal.numerics.distributions.noncentral import t_noncentrality
from lineal.numerics.distributions.tails import t_critical, t_p_value


def t_test(
    x: Any,
    y: Any = None,
    *,
    data: Data = None,
    mu: float = 0,
    paired: bool = False,
    equal_var: bool = False,
    alternative: str = "two-sided",
    level: float = 0.95,
) -> HypothesisTest:
    """Test a mean, or the first group's mean less the second's, against `mu`. Welch's test unless `equal_var`.

    Give "y ~ group", "y ~ 1" or "Pair(before, after) ~ 1" and the data, or one or two arrays. Cohen's d is on the
    pooled SD, for Welch's test on the root of the mean variance, and for pairs on the SD of their differences.

    >>> li.t_test("mpg ~ am", li.dataset("mtcars")).tidy()[["estimate", "statistic", "df"]].round(2)
       estimate  statistic     df
    0     -7.24      -3.77  18.33
    """
    alternative = checked_alternative(alternative, level)
    samples = samples_of(x, (y,), data, paired=paired)
    samples.require("t_test", 1, 2, rows=2, instead=", or use oneway_test")
    samples.require_spread()
    names, values = list(samples.groups), samples.values
    means, variances = [float(v.mean()) for v in values], [float(v.var(ddof=1)) for v in values]
    if samples.paired or len(values) == 1:
        single = values[0] - values[1] if samples.paired else values[0]
        title = "Paired t test" if samples.paired else "One-sample t test"
        estimate, spread, df = float(single.mean()), float(single.std(ddof=1)), len(single) - 1.0
        error = spread / math.sqrt(len(single))
        if spread <= 1e-14 * max(map(abs, means)):
            raise LinealError(
                f"The difference between {samples.subject} is constant, so it has no error. Check the data."
            )
    else:
        (m, n), (first, second), estimate = map(len, values), variances, means[0] - means[1]
        if equal_var:
            title, df = "Two-sample t test, equal variances", m + n - 2
            spread = math.sqrt(((m - 1) * first + (n - 1) * second) / df)
            error = spread * math.sqrt(1 / m + 1 / n)
        else:
            title, spread, error = "Welch's t test", math.sqrt((first + second) / 2), math.sqrt(first / m + second / n)
            share = first / m / error**2
            df = 1 / (share**2 / (m - 1) + (1 - share) ** 2 / (n - 1))
    statistic, reach = (estimate - mu) / error, t_critical(level, df, alternative) * error
    p_value = float(t_p_value(statistic, df, alternative))
    low, high = (
        -math.inf if alternative == "less" else estimate - reach,
        math.inf if alternative == "greater" else estimate + reach,
    )
    limits = t_noncentrality(statistic, df, level, alternative)
    effect = Effect("d", (estimate - mu) / spread, limits[0] * error / spread, limits[1] * error / spread, unit=False)

    described = [
        f"{name} (M = {apa.value(m)}, SD = {apa.value(v**0.5)})"
        for name, m, v in zip(names, means, variances, strict=True)
    ]
    direction = {"less": "lower than", "greater": "higher than"}.get(
        alternative, "higher than" if statistic > 0 else "lower than"
    )
    verdict = apa.significantly(p_value, level, "significantly", "not significantly")
    relation = direction if p_value < 1 - level or alternative != "two-sided" else "different from"
    against = f"{mu:g}" if len(names) == 1 else f"that of {described[1]}" + (f" plus {mu:g}" if mu else "")
    sentence = (
        f"The mean {f'{samples.outcome} ' if samples.by else ''}of"
        f" {f'{samples.by} ' if samples.by else ''}{described[0]} was {verdict} {relation} {against},"
        f" {apa.t_test(statistic, p_value, df)}{sidedness(alternative)}, {effect.words(level)}."
    )
    figures = {"estimate": estimate, "std_error": error, "statistic": statistic, "df": float(df), "p_value": p_value}
    return HypothesisTest(
        f"{title}: {samples.subject}",
        "t",
        figures | {"conf_low": low, "conf_high": high, "n": samples.n},
        sentence,
        effect,
        "Mean" if len(names) == 1 else f"Difference of means, {names[0]} - {names[1]}",
        alternative,
        level,
        [group_table(samples.groups, {"M": means, "SD": [v**0.5 for v in variances]})],
        samples.notes + ([f"Tested against {mu:g}."] if mu or len(names) == 1 else []),
        samples.draw,
    )
