"""Student's and Welch's t tests."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from lineal.analysis.classical.grouped_samples import Samples
from lineal.analysis.classical.result import EffectSize, HypothesisTest, one_sided_remark
from lineal.analysis.classical.samples import FormulaOrSamples, checked_alternative, formula_data, read_copies
from lineal.analysis.survey.samples import SurveySamples, survey_samples
from lineal.data.inputs import Data
from lineal.data.survey import Survey
from lineal.display import apa
from lineal.display.statements import claimed
from lineal.errors import LinealError
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.noncentral import t_noncentrality
from lineal.numerics.distributions.pooling import Pooled
from lineal.numerics.distributions.tails import Alternative, t_critical, t_p_value
from lineal.options import refuse_unused
from lineal.prose import console_only, join, say


@dataclass(frozen=True)
class _Summary:
    """The size, mean and variance of a sample."""

    n: int
    mean: float
    variance: float

    @classmethod
    def of(cls, values: Array) -> "_Summary":
        return cls(len(values), float(values.mean()), float(values.var(ddof=1)))

    @classmethod
    def averaged(cls, copies: Sequence["_Summary"]) -> "_Summary":
        """Average one sample's summaries over the imputations."""
        n, mean, variance = np.mean([[each.n, each.mean, each.variance] for each in copies], axis=0).tolist()
        return cls(round(n), mean, variance)

    @property
    def sd(self) -> float:
        return math.sqrt(self.variance)


@dataclass(frozen=True)
class _Estimate:
    """A mean or a difference of means. Cohen's d divides it by the `standardizer`, which is a standard deviation."""

    value: float
    std_error: float
    df: float
    standardizer: float
    fmi: float | None = None


def t_test(
    x: FormulaOrSamples,
    y: ArrayLike | Data = None,
    *,
    data: Data = None,
    mu: float = 0,
    paired: bool | None = None,
    equal_var: bool = False,
    alternative: Alternative = "two-sided",
    level: float = 0.95,
) -> HypothesisTest:
    """Test a mean, or the first group's mean less the second's, against `mu`.

    Give "y ~ group", "y ~ 1" or "Pair(before, after) ~ 1" and the data, or one or two arrays. Two independent groups
    get Welch's test unless `equal_var` is set. Cohen's d divides by the pooled SD, for Welch's test by the root of the
    mean variance, and for pairs by the SD of their differences. A test of imputed data is pooled, and one of a `survey`
    is design-based.

    >>> li.t_test("mpg ~ am", li.dataset("mtcars")).tidy()[["estimate", "statistic", "df"]].round(2)
       estimate  statistic     df
    0     -7.24      -3.77  18.33
    """
    alternative = checked_alternative(alternative, level)
    copies: Sequence[Samples]
    if isinstance(y, Survey) or isinstance(data, Survey):
        refuse_unused("a survey's design gives the variance", equal_var=equal_var)
        copies = [survey_samples(x, formula_data(str(x), y, data), paired=paired)]
    else:
        copies = read_copies(x, y, data, paired=paired)
    samples = copies[0]
    titles, estimates, by_copy = zip(*(_estimated(copy, equal_var) for copy in copies), strict=True)
    title = titles[0]
    estimate = _over_imputations(estimates)
    summaries = [_Summary.averaged(of_group) for of_group in zip(*by_copy, strict=True)]

    statistic = (estimate.value - mu) / estimate.std_error
    p_value = float(t_p_value(statistic, estimate.df, alternative))
    low, high = _limits(estimate.value, estimate.std_error, estimate.df, level, alternative)
    if isinstance(samples, SurveySamples):  # The SD is known far better than the design's few df would imply.
        d = (estimate.value - mu) / estimate.standardizer
        limits = _limits(d, samples.error(d) / estimate.standardizer, estimate.df, level, alternative)
        effect = EffectSize("d", d, *limits, is_bounded=False)
    elif len(copies) == 1:
        effect = _cohens_d(estimate, mu, level, alternative)
    else:
        effect = _d_over_imputations(estimates, mu, level, alternative)

    verdict = apa.significantly(p_value, level, "significantly", "not significantly")
    relation = _relation(statistic, alternative, is_significant=p_value < 1 - level)
    claim = _claim(samples, summaries, mu, f"{verdict} {relation}")
    test = apa.t_test(statistic, p_value, estimate.df) + one_sided_remark(alternative)

    names = samples.names
    estimate_name = "Mean" if len(names) == 1 else "Difference of means, " + samples.difference_name
    notes = list(samples.notes)
    if mu != 0 or len(names) == 1:
        notes.append(console_only(f"Tested against {mu:g}."))
    means = [summary.mean for summary in summaries]
    sds = [summary.sd for summary in summaries]
    return HypothesisTest(
        title=f"{title}: {samples.subject}",
        symbol="t",
        figures={
            "estimate": estimate.value,
            "std_error": estimate.std_error,
            "statistic": statistic,
            "df": float(estimate.df),
            "p_value": p_value,
            "conf_low": low,
            "conf_high": high,
            "n": round(sum(copy.n for copy in copies) / len(copies)),
            **({} if estimate.fmi is None else {"fmi": estimate.fmi}),
        },
        statement=claimed(claim, join(", ", [test, effect.apa(level)]), *samples.terms),
        effect=effect,
        estimate_name=estimate_name,
        alternative=alternative,
        level=level,
        tables=[samples.table({"n": [summary.n for summary in summaries], "mean": means, "sd": sds})],
        notes=notes,
        draw=samples.draw if len(copies) == 1 else _refuse_plot,
    )


def _limits(value: float, error: float, df: float, level: float, alternative: Alternative) -> tuple[float, float]:
    margin = t_critical(level, df, alternative) * error
    low = -math.inf if alternative == "less" else value - margin
    high = math.inf if alternative == "greater" else value + margin
    return low, high


def _estimated(samples: Samples, equal_var: bool) -> tuple[str, _Estimate, list[_Summary]]:
    """Return the name of the test that suits the samples, its estimate, and each sample's summary."""
    samples.require_one_or_two_groups("t_test", instead="lm" if isinstance(samples, SurveySamples) else "oneway_test")
    samples.require_rows("t_test", 2)
    samples.require_variation()
    if equal_var and samples.is_one_sample:
        design = "paired" if samples.paired else "one-sample"
        raise LinealError(
            f"equal_var= pools the variances of two independent groups, and a {design} test has only one variance."
            " Leave it out."
        )
    if isinstance(samples, SurveySamples):
        samples.require_error()
        title = "Design-based paired t test" if samples.paired else "Design-based t test"
        estimate = _Estimate(samples.estimate, samples.error(), samples.df, samples.standardizer)
        return title, estimate, [_Summary(len(each.values), each.mean, each.variance) for each in samples.weighted]
    summaries = [_Summary.of(values) for values in samples.values]
    if samples.is_one_sample:
        title = "Paired t test" if samples.paired else "One-sample t test"
        return title, _one_sample_estimate(samples, summaries), summaries
    if equal_var:
        return "Two-sample t test, equal variances", _pooled_estimate(*summaries), summaries
    return "Welch's t test", _welch_estimate(*summaries), summaries


def _over_imputations(copies: Sequence[_Estimate]) -> _Estimate:
    """Pool the estimates of several imputations by Rubin's rules."""
    if len(copies) == 1:
        return copies[0]
    values, errors, df, sds = _columns(copies)
    pooled = Pooled.of(values, errors, df.mean())
    sd = math.sqrt(np.mean(sds**2))
    return _Estimate(float(pooled.estimate), float(pooled.error), float(pooled.df), sd, float(pooled.fmi))


def _refuse_plot(*_: object, **__: object) -> NoReturn:
    raise LinealError("Each imputation has its own values to draw. Plot a test of data.original or data.complete(1).")


def _one_sample_estimate(samples: Samples, summaries: list[_Summary]) -> _Estimate:
    """Estimate the mean of one sample, or of the differences of pairs."""
    summary = _Summary.of(samples.one_sample()) if samples.paired else summaries[0]
    rounding_error = 1e-14 * max(abs(each.mean) for each in summaries)
    if summary.sd <= rounding_error:
        raise LinealError(f"The difference between {samples.subject} is constant, so it has no error. Check the data.")
    std_error = summary.sd / math.sqrt(summary.n)
    return _Estimate(summary.mean, std_error, df=summary.n - 1, standardizer=summary.sd)


def _pooled_estimate(first: _Summary, second: _Summary) -> _Estimate:
    """Estimate a difference of means, taking the two groups to share one variance."""
    df = first.n + second.n - 2
    sum_of_squares = (first.n - 1) * first.variance + (second.n - 1) * second.variance
    pooled_sd = math.sqrt(sum_of_squares / df)
    std_error = pooled_sd * math.sqrt(1 / first.n + 1 / second.n)
    return _Estimate(first.mean - second.mean, std_error, df, standardizer=pooled_sd)


def _welch_estimate(first: _Summary, second: _Summary) -> _Estimate:
    """Estimate a difference of means with separate variances, on Welch and Satterthwaite's degrees of freedom."""
    std_error = math.sqrt(first.variance / first.n + second.variance / second.n)
    first_share = first.variance / first.n / std_error**2
    second_share = 1 - first_share
    df = 1 / (first_share**2 / (first.n - 1) + second_share**2 / (second.n - 1))
    average_sd = math.sqrt((first.variance + second.variance) / 2)
    return _Estimate(first.mean - second.mean, std_error, df, standardizer=average_sd)


def _cohens_d(estimate: _Estimate, mu: float, level: float, alternative: Alternative) -> EffectSize:
    """Return Cohen's d. It is a multiple of t, so its limits are that multiple of the limits of t's noncentrality."""
    difference = estimate.value - mu
    low, high = t_noncentrality(difference / estimate.std_error, estimate.df, level, alternative)
    d_per_t = estimate.std_error / estimate.standardizer
    return EffectSize("d", difference / estimate.standardizer, low * d_per_t, high * d_per_t, is_bounded=False)


def _d_over_imputations(copies: Sequence[_Estimate], mu: float, level: float, alternative: Alternative) -> EffectSize:
    """Pool Cohen's d. Its variance is the difference's, and d² / 2df from the standardizer (Hedges, 1981)."""
    values, errors, df, sds = _columns(copies)
    d = (values - mu) / sds
    pooled = Pooled.of(d, np.sqrt((errors / sds) ** 2 + d**2 / (2 * df)), df.mean())
    margin = float(t_critical(level, pooled.df, alternative) * pooled.error)
    mean = float(pooled.estimate)
    low = -math.inf if alternative == "less" else mean - margin
    high = math.inf if alternative == "greater" else mean + margin
    return EffectSize("d", mean, low, high, is_bounded=False)


def _columns(copies: Sequence[_Estimate]) -> Array:
    return np.array([[each.value, each.std_error, each.df, each.standardizer] for each in copies]).T


def _relation(statistic: float, alternative: Alternative, *, is_significant: bool) -> str:
    """Choose the words for how the mean compares. A two-sided test names a direction only if it is significant."""
    if alternative == "less":
        return "lower than"
    if alternative == "greater":
        return "higher than"
    if not is_significant:
        return "different from"
    return "higher than" if statistic > 0 else "lower than"


def _claim(samples: Samples, summaries: list[_Summary], mu: float, relation: str) -> str:
    """Write the part of the APA sentence that comes before the statistics."""
    groups = []
    for name, summary in zip(samples.names, summaries, strict=True):
        groups.append(say("{} ({})", samples.group_words(name), apa.mean_and_sd(summary.mean, summary.sd)))

    link = "for" if samples.by else "of"
    if len(groups) == 1:
        reference = apa.exact(mu)
    elif mu == 0:
        reference = say("that {} {}", link, groups[1])
    else:
        reference = say("that {} {} plus {}", link, groups[1], apa.exact(mu))
    subject = f"The mean {samples.response}" if samples.by else "The mean"
    return say("{} {} {} was {} {}", subject, link, groups[0], relation, reference)
