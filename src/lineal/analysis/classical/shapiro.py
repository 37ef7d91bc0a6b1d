"""The Shapiro-Wilk test of normality."""

import numpy as np

from lineal.analysis.classical.grouped_samples import Samples
from lineal.analysis.classical.result import HypothesisTest
from lineal.analysis.classical.samples import FormulaOrSamples, read_samples
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.statements import claimed
from lineal.errors import LinealError
from lineal.numerics.descriptive.moments import Moments
from lineal.prose import console_only, join, say

MOST_SHAPIRO_ROWS = 5_000


def shapiro_test(x: FormulaOrSamples, data: Data = None) -> HypothesisTest:
    """Test whether one sample is normal. Give an array, or "y ~ 1" and the data.

    With "y ~ group", the deviations from each group's mean are tested together, since a t test or an ANOVA assumes
    that those are normal. The skew and the kurtosis show how large the departure is.

    >>> li.shapiro_test(li.dataset("mtcars")["hp"]).tidy()["statistic"].round(4).item()
    0.9334
    """
    from scipy import stats

    if isinstance(x, str) and "~" not in x:
        x = f"{x} ~ 1"
    sample = _sample_to_test(read_samples(x, [], data))
    sample.require_rows("shapiro_test", 3)
    sample.require_variation()
    name = sample.response
    values = sample.one_sample()
    if len(values) > MOST_SHAPIRO_ROWS:
        raise LinealError(
            f"The Shapiro-Wilk p-value holds up to {MOST_SHAPIRO_ROWS:,} rows, and '{name}' has {len(values):,}. With"
            " so many, any departure is significant: judge its size from describe(...).plot('qq')."
        )

    moments = Moments.of(values)
    skew, kurtosis = moments.shape
    # W does not depend on location or scale, and is computed most accurately from standard scores.
    result = stats.shapiro((values - moments.mean) / moments.variance**0.5)
    statistic = float(result.statistic)
    p_value = float(result.pvalue)

    verdict = apa.significantly(p_value, 0.95, "departed", "did not depart")
    test = say("W = {}, {}", apa.bounded(statistic), apa.p(p_value))
    shape = say("skew = {}, excess kurtosis = {}", apa.fixed(skew, 2), apa.fixed(kurtosis, 2))
    claim = f"The distribution of {name} {verdict} significantly from normal"
    return HypothesisTest(
        title=f"Shapiro-Wilk test: {name}",
        symbol="W",
        figures={"statistic": statistic, "p_value": p_value, "skew": skew, "kurtosis": kurtosis, "n": len(values)},
        statement=claimed(claim, join(", ", [test, shape]), *sample.terms),
        notes=[console_only(f"n = {len(values):,}, {shape}"), *sample.notes],
        draw=sample.draw,
        usual_plot="qq",
    )


def _sample_to_test(samples: Samples) -> Samples:
    """Reduce pairs to their differences, and several groups to the deviations from their means."""
    if samples.paired:
        name = f"the difference between {samples.subject}"
        values = samples.one_sample()
    elif len(samples.groups) > 1:
        name = f"{samples.subject} (about the group means)"
        values = np.concatenate([group - group.mean() for group in samples.values])
    else:
        return samples
    return Samples(response=name, by="", groups={name: values}, paired=False, notes=samples.notes)
