"""Tests of equal variances."""

import math
from dataclasses import replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from lineal.analysis.classical.grouped_samples import is_constant
from lineal.analysis.classical.oneway import classical_f, f_test_result
from lineal.analysis.classical.result import EffectSize, HypothesisTest, one_sided_remark
from lineal.analysis.classical.samples import FormulaOrSamples, checked_alternative, read_samples
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.statements import claimed
from lineal.errors import LinealError, require_choice, require_proportion
from lineal.numerics.distributions.noncentral import tails
from lineal.numerics.distributions.tails import Alternative, p_value_from_tails
from lineal.prose import join

Center = Literal["median", "mean"]


def var_test(
    x: FormulaOrSamples,
    y: ArrayLike | Data = None,
    *,
    data: Data = None,
    ratio: float = 1,
    alternative: Alternative = "two-sided",
    level: float = 0.95,
) -> HypothesisTest:
    """Test the first group's variance over the second's against `ratio`. Give "y ~ group" and the data, or two arrays.

    This F test relies on normality, and `levene_test` does not.

    >>> li.var_test("mpg ~ am", li.dataset("mtcars")).tidy()["estimate"].round(3).item()
    0.387
    """
    alternative = checked_alternative(alternative, level)
    if not ratio > 0:
        raise LinealError(f"ratio={ratio} is a ratio of variances, so it must be positive.")
    samples = read_samples(x, [y], data)
    samples.require_independent("var_test")
    samples.require_several_groups("var_test")
    samples.require_one_or_two_groups("var_test", instead="levene_test")
    samples.require_rows("var_test", 2)
    samples.require_variation(in_each=True)

    first, second = samples.values
    df = len(first) - 1
    df_residual = len(second) - 1
    variances = [float(first.var(ddof=1)), float(second.var(ddof=1))]
    estimate = variances[0] / variances[1]
    statistic = estimate / ratio
    at_most = special.fdtr(df, df_residual, statistic)
    at_least = special.fdtrc(df, df_residual, statistic)
    p_value = p_value_from_tails(at_most, at_least, alternative)

    area_below, area_above = tails(level, alternative)
    low = 0.0 if alternative == "less" else estimate / special.fdtri(df, df_residual, 1 - area_below)
    high = math.inf if alternative == "greater" else estimate / special.fdtri(df, df_residual, area_above)
    effect = EffectSize("variance ratio", estimate, low, high, is_bounded=False)

    verdict = apa.significantly(p_value, level, "differed", "did not differ")
    claim = f"The ratio of the variances of {samples.subject} {verdict} significantly from {ratio:g}"
    test = apa.test("F", statistic, p_value, df, df_residual) + one_sided_remark(alternative)
    first_name, second_name = samples.names
    return HypothesisTest(
        title=f"F test of two variances: {samples.subject}",
        symbol="F",
        figures={
            "estimate": estimate,
            "statistic": statistic,
            "df": df,
            "df_residual": df_residual,
            "p_value": p_value,
            "conf_low": low,
            "conf_high": high,
            "n": samples.n,
        },
        statement=claimed(claim, join(", ", [test, effect.apa(level)]), *samples.terms),
        effect=effect,
        estimate_name=f"Ratio of variances, {first_name} / {second_name}",
        alternative=alternative,
        level=level,
        tables=[samples.table({"Variance": variances})],
        notes=samples.notes,
        draw=samples.draw,
        usual_plot="dot",
    )


def levene_test(
    x: FormulaOrSamples, *more: ArrayLike | Data, data: Data = None, center: Center = "median", level: float = 0.95
) -> HypothesisTest:
    """Test whether groups have the same spread. Give "y ~ group" and the data, or an array for each group.

    Levene's test is an ANOVA of the distances from each group's "median" (Brown and Forsythe's form) or "mean".

    >>> li.levene_test("count ~ spray", li.dataset("insect_sprays")).tidy()["statistic"].round(3).item()
    3.821
    """
    require_choice("center", center, get_args(Center))
    require_proportion("level", level)
    samples = read_samples(x, more, data)
    samples.require_independent("levene_test")
    samples.require_several_groups("levene_test")
    samples.require_rows("levene_test", 1)
    samples.require_variation()

    distances = []
    for values in samples.values:
        middle = np.median(values) if center == "median" else values.mean()
        distances.append(np.abs(values - middle))
    # Two values always lie equally far from their centre, whatever rounding makes of the distances.
    if all(len(group) <= 2 or is_constant(group) for group in distances):
        raise LinealError("The distances from the centre are constant in each group: there are too few rows. Add rows.")

    title = f"Levene's test (about the {center})"
    test = f_test_result(title, samples, classical_f(distances), compared="variances", level=level)
    return replace(test, usual_plot="dot")
