"""Pearson's chi-squared tests of independence and of goodness of fit."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lineal.analysis.classical.contingency_table import ContingencyTable, expected_if_independent, read_table
from lineal.analysis.classical.result import EffectSize, HypothesisTest
from lineal.analysis.classical.samples import formula_data
from lineal.analysis.survey.tables import SurveyTable, survey_table
from lineal.data.inputs import Data
from lineal.data.survey import Survey
from lineal.display import apa
from lineal.display.statements import claimed
from lineal.errors import LinealError, listing, require_proportion, warn
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.noncentral import f_noncentrality
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.options import refuse_unused
from lineal.prose import console_only, either, join, say

_LEAST_RELIABLE_EXPECTED_COUNT = 5


def chisq_test(
    x: str | ArrayLike,
    y: ArrayLike | Data = None,
    *,
    data: Data = None,
    p: ArrayLike | Mapping[Any, float] | None = None,
    correct: bool | None = None,
    level: float = 0.95,
) -> HypothesisTest:
    """Test two variables for independence, or one for its fit to the shares `p` (equal by default).

    Give "~ a + b", "count ~ a + b" or "~ a" and the data, two arrays of categories, or a table or list of counts. A
    2 × 2 table gets Yates' correction unless `correct` is False. The result's `details` has the observed and expected
    counts and the residuals. A `survey` gets the second-order F test of Rao and Scott.

    >>> li.chisq_test("~ low + smoke", li.dataset("birthwt")).tidy()[["statistic", "p_value"]].round(4)
       statistic  p_value
    0     4.2359   0.0396
    """
    require_proportion("level", level)
    return chisq_test_of(plain_or_survey_table(x, y, data), p, correct, level)


def plain_or_survey_table(x: str | ArrayLike, y: ArrayLike | Data, data: Data) -> ContingencyTable:
    """Return the table that a test's arguments give, with its design if the data is a survey sample."""
    if isinstance(y, Survey) or isinstance(data, Survey):
        return survey_table(x, formula_data(str(x), y, data))
    return read_table(x, y, data)


def has_small_expected_count(observed: Array) -> bool:
    """Say whether the test of independence would be unreliable on a two-way table."""
    return bool(expected_if_independent(observed).min() < _LEAST_RELIABLE_EXPECTED_COUNT)


def chisq_test_of(
    table: ContingencyTable, p: ArrayLike | Mapping[Any, float] | None, correct: bool | None, level: float
) -> HypothesisTest:
    if table.is_two_way and p is not None:
        raise LinealError("p= gives the shares of one variable. Leave it out to test two for independence.")
    if isinstance(table, SurveyTable):
        refuse_unused("the Rao-Scott test has no continuity correction", correct=bool(correct))
        return _rao_scott_test(table, p, level)
    if correct is None:
        correct = table.is_two_by_two
    elif correct and not table.is_two_by_two:
        raise LinealError("correct= controls Yates' correction, which only a 2 × 2 table gets. Leave it out.")

    observed = table.counts
    n = table.n
    df = _degrees_of_freedom(observed)

    if table.is_two_way:
        title = "Chi-squared test of independence"
        expected = expected_if_independent(observed)
        row_shares = observed.sum(axis=1) / n
        column_shares = observed.sum(axis=0) / n
        residual_variance = expected * np.outer(1 - row_shares, 1 - column_shares)
        effect = cramers_v(observed, level)
    else:
        title = "Chi-squared test of fit"
        expected = n * _expected_shares(p, table.levels[0])
        residual_variance = expected * (1 - expected / n)
        effect = _cohens_w(observed, expected, level)

    residuals = observed - expected
    deviations = np.abs(residuals)
    notes = list(table.notes)
    if correct:
        # The correction moves each count toward its expected value, and never past it.
        deviations = deviations - min(0.5, deviations.min())
        notes.append(either("With Yates' continuity correction.", "The test has Yates' continuity correction."))
    statistic = float((deviations**2 / expected).sum())
    p_value = float(chisq_p_value(statistic, df))

    if expected.min() < _LEAST_RELIABLE_EXPECTED_COUNT:
        remedy = "Use fisher_test, or merge" if table.is_two_way else "Merge"
        doubt = say("An expected count is only {}, so the p-value may be off.", apa.value(expected.min()))
        doubt += console_only(f" {remedy} rare categories.")
        warn(doubt)
        notes.append(doubt)

    claim = _claim(table, p_value, level)
    test = apa.chi_squared(statistic, p_value, df, n)
    return HypothesisTest(
        title=f"{title}: {table.subject}",
        symbol="χ²",
        figures={"statistic": statistic, "df": df, "p_value": p_value, "n": n},
        statement=claimed(claim, join(", ", [test, effect.apa(level)]), *table.terms),
        effect=effect,
        level=level,
        tables=[table.table()],
        notes=notes,
        draw=table.draw,
        usual_plot="bar",
        details={
            "observed": table.labelled(observed),
            "expected": table.labelled(expected),
            "residuals": table.labelled(residuals / np.sqrt(expected)),
            "std_residuals": table.labelled(residuals / np.sqrt(residual_variance)),
        },
    )


def _rao_scott_test(table: SurveyTable, p: ArrayLike | Mapping[Any, float] | None, level: float) -> HypothesisTest:
    n = table.n
    expected = table.expected_if_independent if table.is_two_way else n * _expected_shares(p, table.levels[0])
    corrected = table.rao_scott(expected)
    test = corrected.test
    scale = n * (min(expected.shape) - 1) if table.is_two_way else n
    size, low, high = (math.sqrt(each / scale) for each in (corrected.pearson, *corrected.noncentrality(level)))
    if table.is_two_way:
        effect = EffectSize("V", size, low, min(high, 1))
    else:
        effect = EffectSize("w", size, low, high, is_bounded=False)

    figures = join(", ", [test.apa(), say("N = {}", n), effect.apa(level)])
    return HypothesisTest(
        title=f"Rao-Scott test of {'independence' if table.is_two_way else 'fit'}: {table.subject}",
        symbol="F",
        figures={
            "statistic": test.statistic,
            "df": test.df,
            "df_residual": test.df_residual,
            "p_value": test.p_value,
            "n": n,
        },
        statement=claimed(_claim(table, test.p_value, level), figures, *table.terms),
        effect=effect,
        level=level,
        tables=[table.table()],
        notes=table.notes,
        draw=table.draw,
        usual_plot="bar",
        details={"observed": table.labelled(table.amounts), "expected": table.labelled(expected)},
    )


def cramers_v(observed: Array, level: float) -> EffectSize:
    """Return Cramér's V of a two-way table, without continuity correction."""
    largest_statistic = observed.sum() * (min(observed.shape) - 1)
    estimate, low, high = _root_of_scaled_chisq(observed, expected_if_independent(observed), largest_statistic, level)
    return EffectSize("V", estimate, low, min(high, 1))


def _cohens_w(observed: Array, expected: Array, level: float) -> EffectSize:
    estimate, low, high = _root_of_scaled_chisq(observed, expected, observed.sum(), level)
    return EffectSize("w", estimate, low, high, is_bounded=False)


def _root_of_scaled_chisq(observed: Array, expected: Array, scale: float, level: float) -> tuple[float, float, float]:
    """Return √(χ² / scale), and the same function of the lower and upper confidence limits of χ²'s noncentrality."""
    df = _degrees_of_freedom(observed)
    statistic = float(((observed - expected) ** 2 / expected).sum())
    # χ² / df is an F with infinite residual degrees of freedom.
    low, high = f_noncentrality(statistic / df, df, math.inf, level)
    return math.sqrt(statistic / scale), math.sqrt(low / scale), math.sqrt(high / scale)


def _degrees_of_freedom(observed: Array) -> int:
    return math.prod(size - 1 for size in observed.shape)


def _expected_shares(p: ArrayLike | Mapping[Any, float] | None, levels: list[str]) -> Array:
    """Return each level's share under the null hypothesis. `p` gives them in order, or by name."""
    if p is None:
        return np.full(len(levels), 1 / len(levels))

    if isinstance(p, Mapping | pd.Series):
        by_name = {str(level): share for level, share in p.items()}
        if by_name.keys() != set(levels):
            raise LinealError(
                f"p names {listing(by_name)}, but the categories are {listing(levels)}. Give a share to each."
            )
        shares = np.array([by_name[level] for level in levels], float)
    else:
        shares = np.asarray(p, float)

    if shares.shape != (len(levels),) or not (shares > 0).all() or abs(shares.sum() - 1) > 1e-8:
        raise LinealError(f"p must be {len(levels)} positive shares that sum to 1, one for each of {listing(levels)}.")
    return shares


def _claim(table: ContingencyTable, p_value: float, level: float) -> str:
    """Write the part of the APA sentence that comes before the statistics."""
    verdict = apa.significantly(p_value, level, "were", "were not")
    if table.is_two_way:
        return f"{table.subject} {verdict} significantly associated"
    return f"The shares of {table.subject} {verdict} significantly different from those expected"
