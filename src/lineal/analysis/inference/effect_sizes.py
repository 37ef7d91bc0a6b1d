"""How much of the response's variance each term accounts for."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from lineal.analysis.inference.anova import TermTests
from lineal.analysis.inference.term_tests import Coding, TestType, checked_type
from lineal.analysis.requirements import refuse_pooled, require_least_squares, require_model
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Table
from lineal.display.columns import Column, Words
from lineal.display.result import Result
from lineal.display.statements import Prose, Statement, labelled, stated
from lineal.display.tidy import Columns, tidy_frame
from lineal.errors import require_choice, require_proportion
from lineal.models.core.anova_table import Anova
from lineal.models.core.model import Model
from lineal.models.core.random_effects import RandomEffects
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.noncentral import f_noncentrality
from lineal.prose import capitalised, either, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Measure: TypeAlias = Literal[
    "eta_squared",
    "partial_eta_squared",
    "omega_squared",
    "partial_omega_squared",
    "semipartial_r_squared",
    "cohens_f_squared",
]
MEASURES: dict[Measure, str] = {
    "eta_squared": "η²",
    "partial_eta_squared": "partial η²",
    "omega_squared": "ω²",
    "partial_omega_squared": "partial ω²",
    "semipartial_r_squared": "sr²",
    "cohens_f_squared": "f²",
}


@dataclass(frozen=True, eq=False, repr=False)
class EffectSizes(Result):
    """The result of `effect_sizes`."""

    columns: Columns
    tests: Anova
    response_label: str
    level: float

    def tidy(self) -> pd.DataFrame:
        """Return a row for each term. Each measure has its limits in columns that end in _low and _high."""
        return tidy_frame(self.columns)

    def _with_limits(self, measure: Measure) -> list[list[float]]:
        require_choice("measure", measure, [each for each in MEASURES if each in self.columns])
        return [self.columns[key].tolist() for key in (measure, f"{measure}_low", f"{measure}_high")]

    def blocks(self) -> list[Block]:
        columns: list[Column] = [Words(paper_only("Source"), self.columns["term"])]
        for measure, symbol in MEASURES.items():
            # Partial ω² is shown only in place of ω², for want of room.
            if measure in self.columns and (measure != "partial_omega_squared" or "omega_squared" not in self.columns):
                write = partial(apa.fixed if measure == "cohens_f_squared" else apa.bounded, decimals=2)
                rows = zip(*self._with_limits(measure), strict=True)
                cells = [say("{} {}", write(x), apa.limits(write(low), write(high))) for x, low, high in rows]
                columns.append(Words(either(symbol, capitalised(say(symbol))), cells, "centre"))
        notes = [f"Brackets hold {numbers.percent(self.level)} confidence intervals.", *self.tests.notes]
        title = either(
            self.tests.title.replace("Analysis of variance", "Effect sizes", 1),
            say("Effect sizes for {}", self.response_label),
        )
        return [Heading(title), Table(columns, notes=notes)]

    def apa(self, term: str | None = None, *, measure: Measure = "partial_eta_squared") -> Prose:
        """Return a line for each term, with its test and the `measure` with its interval, or one term's figures."""
        return stated(self._statements(measure), term)

    def _statements(self, measure: Measure = "partial_eta_squared") -> list[Statement]:
        statements = []
        is_bounded = measure != "cohens_f_squared"
        for position, (size, low, high) in enumerate(zip(*self._with_limits(measure), strict=True)):
            if not np.isnan(low):
                figures = say(
                    "{}, {} = {}, {}",
                    self.tests.test_words(position, with_effect=False),
                    say(MEASURES[measure]),
                    apa.bounded(size) if is_bounded else apa.fixed(size, 2),
                    apa.interval(low, high, self.level, unit=is_bounded, decimals=2),
                )
                statements.append(labelled(self.columns["term"][position], figures))
        return statements

    def plot(self, measure: Measure = "partial_eta_squared") -> "Figure":
        from lineal.display.plots.estimates import interval_rows

        size, low, high = np.array(self._with_limits(measure))
        label = f"{capitalised(say(MEASURES[measure]))}, with {numbers.percent(self.level)} CI"
        return interval_rows(self.columns["term"], size, low, high, label, 0)


def effect_sizes(fit: Model, *, type: TestType = 2, coding: Coding = "sum", level: float = 0.95) -> EffectSizes:
    """Give each term's η², ω², their partial forms, squared semipartial correlation and Cohen's f², with intervals.

    η² and ω² are shares of the ANOVA table's total, as in R's effectsize; the semipartial is a share of the response's.
    A linear mixed model has only the partial measures, which follow from each term's F and its degrees of freedom.

    >>> sizes = li.effect_sizes(li.lm("mpg ~ wt + hp", li.dataset("mtcars")))
    >>> sizes.tidy()["partial_eta_squared"].round(3).tolist()
    [0.564, 0.299]
    """
    require_proportion("level", level)
    fit = require_model(fit, "effect_sizes")
    refuse_pooled(fit, "effect_sizes")  # A pooled test's df measure what is missing too, and so give no η².
    if fit.capability(RandomEffects) is not None and not fit.predictors[0].scale.is_link:
        return _from_f_tests(fit, TermTests.of(fit, checked_type(type, coding), coding), level)
    instead = "Other fits have no sums of squares to share out; use standardize."
    squares = require_least_squares(fit, "effect_sizes", instead)
    terms = TermTests.of(fit, checked_type(type, coding), coding)
    sumsq = terms.reductions
    assert sumsq is not None
    df = np.array([test.df for test in terms.tests], int)
    total = np.nansum(sumsq) + squares.deviance
    excess = np.maximum(sumsq - df * squares.dispersion, 0)
    shares = {
        "eta_squared": sumsq / total,
        "partial_eta_squared": sumsq / (sumsq + squares.deviance),
        "omega_squared": excess / (total + squares.dispersion),
        "partial_omega_squared": excess / (excess + squares.n * squares.dispersion),
        "semipartial_r_squared": sumsq * (1 - squares.r_squared) / squares.deviance,
    }
    # A robust F is the classical one over a design effect, which widens the interval in proportion.
    design_effects = np.ones(len(df))
    if fit.estimates.is_robust:
        with np.errstate(divide="ignore", invalid="ignore"):
            design_effects = sumsq / squares.dispersion / np.array([test.chi_squared for test in terms.tests])

    columns: dict[str, Any] = {"term": terms.names, "df": df}
    for name, share in shares.items():
        columns |= _with_interval(name, share, terms, squares.df_residual, design_effects, level)
    return EffectSizes(columns | _cohens_f_squared(columns), terms.table(), fit.problem.response_label, level)


def _cohens_f_squared(columns: Columns) -> dict[str, Any]:
    shares = {suffix: columns[f"partial_eta_squared{suffix}"] for suffix in ("", "_low", "_high")}
    return {f"cohens_f_squared{suffix}": share / (1 - share) for suffix, share in shares.items()}


def _from_f_tests(fit: Model, terms: TermTests, level: float) -> EffectSizes:
    """Return the sizes that a least-squares fit would have, if it had the same tests."""
    f, df, df_residual = (
        np.array([[test.statistic, test.df, test.df_residual] for test in terms.tests]).reshape(-1, 3).T
    )
    excess = np.maximum(f - 1, 0) * df
    shares = {
        "partial_eta_squared": np.array([test.partial_eta_squared for test in terms.tests]),
        "partial_omega_squared": excess / (f * df + df_residual + 1),
    }
    columns: dict[str, Any] = {"term": terms.names, "df": df.astype(int)}
    for name, share in shares.items():
        columns |= _with_interval(name, share, terms, df_residual, 1, level)
    return EffectSizes(columns | _cohens_f_squared(columns), terms.table(), fit.problem.response_label, level)


def _with_interval(
    name: str, share: Array, terms: TermTests, df_residual: Array | int, design_effects: Array | int, level: float
) -> dict[str, Array]:
    """Return a share and its limits, from the noncentrality of the F that the share implies."""
    df = np.array([test.df for test in terms.tests])
    implied_f = share / (1 - share) * df_residual / df / design_effects
    limits = [
        f_noncentrality(f, test.df, test.df_residual, level) for f, test in zip(implied_f, terms.tests, strict=True)
    ]
    low, high = np.array(limits).reshape(-1, 2).T * design_effects
    return {name: share, f"{name}_low": low / (low + df_residual), f"{name}_high": high / (high + df_residual)}
