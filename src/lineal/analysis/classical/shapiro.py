"""The Shapiro-Wilk test of normality."""

from typing import Any

import numpy as np

from lineal.analysis.classical.outcome import HypothesisTest
from lineal.analysis.classical.samples import Samples, samples_of
from lineal.data.inputs import Data
from lineal.display import apa, numbers
from lineal.errors import LinealError
from lineal.numerics.descriptive.moments import Moments

MOST_SHAPIRO_ROWS = 5_000


def shapiro_test(x: Any, data: Data = None) -> HypothesisTest:
    """Test whether one sample is normal: an array, or "y ~ 1" and the data. Skew and kurtosis size the departure.

    With "y ~ group", the deviations from each group's mean are tested together, as a t test or an ANOVA assumes them.

    >>> li.shapiro_test(li.dataset("mtcars")["hp"]).tidy()["statistic"].round(4).item()
    0.9334
    """
    from scipy import stats

    samples = samples_of(f"{x} ~ 1" if isinstance(x, str) and "~" not in x else x, (), data)
    name, values = samples.outcome, samples.values[0]
    if samples.paired:
        name, values = "the difference between " + samples.subject, values - samples.values[1]
    elif len(samples.groups) > 1:
        name, values = (
            f"{samples.subject} (about the group means)",
            np.concatenate([v - v.mean() for v in samples.values]),
        )
    samples = Samples(name, "", {name: values}, False, samples.notes)
    samples.require("shapiro_test", 1, 1, rows=3)
    samples.require_spread()
    if len(values) > MOST_SHAPIRO_ROWS:
        raise LinealError(
            f"The Shapiro-Wilk p-value holds up to {MOST_SHAPIRO_ROWS:,} rows, and '{name}' has {len(values):,}. With"
            " so many, any departure is significant: judge its size from describe(...).plot('qq')."
        )
    moments = Moments.of(values)
    skew, kurtosis = moments.shape
    statistic, p_value = map(float, stats.shapiro((values - moments.mean) / moments.variance**0.5))
    verdict = apa.significantly(p_value, 0.95, "departed", "did not depart")
    shape = f"skew = {numbers.fixed(skew, 2)}, excess kurtosis = {numbers.fixed(kurtosis, 2)}"
    return HypothesisTest(
        f"Shapiro-Wilk test: {name}",
        "W",
        {"statistic": statistic, "p_value": p_value, "skew": skew, "kurtosis": kurtosis, "n": len(values)},
        f"The distribution of {name} {verdict} significantly from normal, W = {apa.bounded(statistic)},"
        f" {apa.p(p_value)}, {shape}.",
        notes=[f"n = {len(values):,}, {shape}", *samples.notes],
        draw=samples.draw,
        usual_plot="qq",
    )
