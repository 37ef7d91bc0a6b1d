"""Analysis of variance: of one model's terms, or between nested models."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lineal.analysis.inference.hypotheses import (
    TYPE_NAMES,
    Hypothesis,
    checked_type,
    coded_for,
    term_hypotheses,
    type_note,
)
from lineal.analysis.inference.nesting import added_space, require_same_rows
from lineal.display.blocks import Block, Heading, Paragraph, tabulate
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, listing, warn
from lineal.models.lm import LinearModel
from lineal.models.regression import Regression
from lineal.numerics.distributions import f_p_value

_F_HEADINGS = {"statistic": "F value", "p_value": "Pr(>F)"}


@dataclass(frozen=True, eq=False, repr=False)
class Anova(Result):
    """The result of `anova`."""

    title: str
    table: pd.DataFrame
    headings: Mapping[str, str]
    notes: Sequence[str]

    def tidy(self) -> pd.DataFrame:
        return self.table.copy()

    def blocks(self) -> list[Block]:
        return [Heading(self.title), tabulate(self.table, self.headings, stars=True), Paragraph("\n".join(self.notes))]


def anova(fit: LinearModel, *others: LinearModel, type: int | str = 1, coding: str = "sum") -> Anova:
    """Test each term of a model, or each of several nested models against the one before.

    Type 1 is sequential, type 2 adjusts a term for all that do not contain it, and type 3 for all others. Type 3
    uses sum-to-zero contrasts whatever the model's are; `coding="model"` keeps the model's, as R's car does.

    >>> fit = li.lm("mpg ~ factor(cyl) * factor(am)", li.dataset("mtcars"))
    >>> li.anova(fit, type=2).tidy()[["term", "df", "statistic"]].round(2)
                         term  df  statistic
    0             factor(cyl)   2      24.82
    1              factor(am)   1       4.00
    2  factor(cyl):factor(am)   2       1.38
    3               Residuals  26        NaN
    """
    for each in (fit, *others):
        if not isinstance(each, LinearModel):
            raise LinealError(
                f"anova takes fitted models, not a {each.__class__.__name__}. Give options by name: type=2."
            )
    kind = checked_type(type)
    if others and kind != 1:
        raise LinealError("type= is for the terms of one model. Leave it out to compare models.")
    return _compare([fit, *others]) if others else _terms(fit, kind, coding)


def wald_statistic(fit: Regression, hypothesis: Hypothesis) -> float:
    """Chi-squared for a term. Under a sandwich, Type II is the term with those above it, less those alone."""
    covariance, effects = fit.covariance, fit.effects
    if not fit.robust:
        return covariance.wald(hypothesis.tested, effects)
    both = covariance.wald(np.hstack([hypothesis.ignored, hypothesis.tested]), effects)
    return both - covariance.wald(hypothesis.ignored, effects)


def _warn_if_untestable(fit: Regression, names: Sequence[str]) -> None:
    if names and fit.robust:
        warn(
            f"The robust covariance is singular for {listing(names)}, so there is no test. There are too few clusters "
            "or rows for so many coefficients; use fewer terms."
        )


def _terms(original: LinearModel, kind: int, coding: str) -> Anova:
    fit = coded_for(original, kind, coding)
    hypotheses = term_hypotheses(fit, kind)
    df = np.array([*(h.df for h in hypotheses), fit.df_residual])
    sumsq = np.array([*(np.sum((fit.solution.effects[:, 0] @ h.tested) ** 2) for h in hypotheses), fit.deviance])
    divisor = np.where(df > 0, df, np.nan)
    wald = [wald_statistic(fit, h) for h in hypotheses] if fit.robust else sumsq[:-1] / (fit.dispersion or np.nan)
    statistic = np.append(wald, np.nan) / divisor
    _warn_if_untestable(fit, [h.term for h, value in zip(hypotheses, wald, strict=True) if h.df and np.isnan(value)])
    table = tidy_frame(
        {
            "term": [*(h.term for h in hypotheses), "Residuals"],
            "df": df,
            "sumsq": np.where(df > 0, sumsq, np.nan),
            "meansq": sumsq / divisor,
            "statistic": statistic,
            "p_value": f_p_value(statistic, divisor, fit.covariance.df),
        }
    )
    title = f"Analysis of variance, Type {TYPE_NAMES[kind]}{' Wald tests' * fit.robust}: {fit.formula}"
    return Anova(title, table, _F_HEADINGS, [type_note(kind, coding, fit), *original.notes()])


def _compare(fits: Sequence[LinearModel]) -> Anova:
    """As in R, classical tests all use the largest model's error. A robust test uses the larger of its pair."""
    largest = min(fits, key=lambda fit: fit.df_residual)
    rows = [(np.nan,) * 4]
    for before, after in itertools.pairwise(fits):
        require_same_rows(before, after)
        small, large = sorted((before, after), key=lambda fit: fit.solution.rank)
        if small.robust and not large.robust:
            raise LinealError(f"'{small.formula}' has robust errors and '{large.formula}' has not. Fit both alike.")
        basis, effects = added_space(small, large)
        if largest not in (small, large):
            added_space(large, largest)
        covariance, df = (large if large.robust else largest).covariance, basis.shape[1]
        statistic = covariance.wald(basis, effects) / (df or np.nan)
        _warn_if_untestable(large, [large.formula] if df and np.isnan(statistic) else [])
        sign = 1 if large is after else -1
        rows.append(
            (sign * df, sign * np.sum((effects @ basis) ** 2), statistic, f_p_value(statistic, df, covariance.df))
        )
    table = tidy_frame(
        {
            "term": [fit.formula for fit in fits],
            "df_residual": [fit.df_residual for fit in fits],
            "deviance": [fit.deviance for fit in fits],
            **dict(zip(("df", "sumsq", "statistic", "p_value"), np.array(rows, float).T, strict=True)),
        }
    )
    notes = ["Each model is tested against the one above it.", *largest.notes()]
    return Anova("Comparison of nested models", table, _F_HEADINGS | {"term": "Model", "deviance": "RSS"}, notes)
