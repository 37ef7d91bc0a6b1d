"""Pearson's chi-squared tests."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lineal.analysis.classical.counts import Counts, counts_of
from lineal.analysis.classical.outcome import Effect, HypothesisTest
from lineal.data.inputs import Data
from lineal.display import apa, numbers
from lineal.errors import LinealError, listing, require_proportion, warn
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.noncentral import f_noncentrality
from lineal.numerics.distributions.tails import chisq_p_value


def chisq_test(
    x: Any, y: Any = None, *, data: Data = None, p: Any = None, correct: bool = True, level: float = 0.95
) -> HypothesisTest:
    """Test two variables for independence, or one for its fit to the shares `p` (equal by default).

    Give "~ a + b", "count ~ a + b" or "~ a" and the data, two arrays of categories, or a table or list of counts. A
    2 × 2 table gets Yates' correction if `correct`. `details` has the observed and expected counts and the residuals.

    >>> li.chisq_test("~ low + smoke", li.dataset("birthwt")).tidy()[["statistic", "p_value"]].round(4)
       statistic  p_value
    0     4.2359   0.0396
    """
    require_proportion("level", level)
    counts = counts_of(x, y, data)
    observed, n = counts.cells, int(counts.cells.sum())
    if observed.ndim == 2:
        if p is not None:
            raise LinealError("p= gives the shares of one variable. Leave it out to test two for independence.")
        expected, df = independent_counts(observed), (observed.shape[0] - 1) * (observed.shape[1] - 1)
        variance = expected * np.outer(1 - observed.sum(axis=1) / n, 1 - observed.sum(axis=0) / n)
        title, claim = "Chi-squared test of independence", (counts.subject, "associated")
    else:
        expected, df = n * _shares(p, counts.levels[0]), len(observed) - 1
        variance = expected * (1 - expected / n)
        title, claim = "Chi-squared test of fit", (f"The shares of {counts.subject}", "different from those expected")
    gaps, yates = np.abs(observed - expected), correct and observed.shape == (2, 2)
    statistic = float(((gaps - (min(0.5, gaps.min()) if yates else 0)) ** 2 / expected).sum())
    p_value, effect = float(chisq_p_value(statistic, df)), association(counts, expected, level)
    if expected.min() < 5:
        remedy = "Use fisher_test, or merge" if observed.ndim == 2 else "Merge"
        warn(f"An expected count is only {expected.min():.2g}, so the p-value may be off. {remedy} rare categories.")
    verdict = apa.significantly(p_value, level, "were", "were not")
    details = {"observed": observed, "expected": expected, "residuals": (observed - expected) / np.sqrt(expected)}
    details["std_residuals"] = (observed - expected) / np.sqrt(variance)
    return HypothesisTest(
        f"{title}: {counts.subject}",
        "χ²",
        {"statistic": statistic, "df": df, "p_value": p_value, "n": n},
        f"{claim[0]} {verdict} significantly {claim[1]}, χ²({df}, N = {n}) = {numbers.fixed(statistic, 2)}, "
        f"{apa.p(p_value)}, {effect.words(level)}.",
        effect,
        level=level,
        tables=[counts.table()],
        notes=counts.notes + ["With Yates' continuity correction."] * yates,
        draw=counts.draw,
        usual_plot="bar",
        details={name: counts.frame(values) for name, values in details.items()},
    )


def independent_counts(observed: Array) -> Array:
    expected: Array = np.outer(observed.sum(axis=1), observed.sum(axis=0) / observed.sum())
    return expected


def association(counts: Counts, expected: Array, level: float) -> Effect:
    """Cramér's V, or for one variable Cohen's w, without continuity correction."""
    observed, df = counts.cells, math.prod(size - 1 for size in counts.cells.shape)
    statistic = float(((observed - expected) ** 2 / expected).sum())
    most = observed.sum() * (min(observed.shape) - 1 if observed.ndim == 2 else 1)
    size, low, high = (
        math.sqrt(value / most) for value in (statistic, *f_noncentrality(statistic / df, df, math.inf, level))
    )
    return Effect("V", size, low, min(high, 1)) if observed.ndim == 2 else Effect("w", size, low, high, unit=False)


def _shares(p: Any, levels: list[str]) -> Array:
    if isinstance(p, Mapping | pd.Series):
        named = {str(level): share for level, share in p.items()}
        if named.keys() != set(levels):
            raise LinealError(
                f"p names {listing(named)}, but the categories are {listing(levels)}. Give a share to each."
            )
        p = [named[level] for level in levels]
    shares = np.full(len(levels), 1 / len(levels)) if p is None else np.asarray(p, float)
    if shares.shape != (len(levels),) or not (shares > 0).all() or abs(shares.sum() - 1) > 1e-8:
        raise LinealError(f"p must be {len(levels)} positive shares that sum to 1, one for each of {listing(levels)}.")
    return shares
