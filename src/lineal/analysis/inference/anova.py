"""Analysis of variance or deviance, of one model's terms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from lineal.analysis.inference.compare import compare
from lineal.analysis.inference.methods import (
    Method,
    TestName,
    chosen_method,
    statistic_columns,
    symbol_of,
    untestable_note,
)
from lineal.analysis.inference.term_tests import (
    TYPE_NAMES,
    Coding,
    TermColumns,
    TestType,
    against_first_levels,
    checked_type,
    columns_of,
    left_out_terms,
    require_unaliased,
    summing_to_zero,
    term_contrasts,
    term_effects,
    term_names,
    terms_of_predictors,
    type_note,
)
from lineal.analysis.requirements import require_fit, require_model
from lineal.data.sampling import Sampling
from lineal.errors import LinealError
from lineal.models.core.anova_table import DENOMINATOR_DF, Anova, EffectColumn
from lineal.models.core.capabilities import LeastSquares, LikelihoodRatios, OwnComparison, UsualTestType
from lineal.models.core.fit import Fit
from lineal.models.core.information import Information
from lineal.models.core.joint_test import JointTest
from lineal.models.core.model import Model
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import f_p_value
from lineal.numerics.linalg.triangular import independent_columns
from lineal.options import refuse_unused
from lineal.prose import either, paper_only, say

_RESIDUALS = either("Residuals", "Residual")


def anova(
    fit: Fit, *others: Fit, type: TestType | None = None, coding: Coding = "sum", test: TestName | None = None
) -> Anova:
    """Test each term of a model, or each of several nested models against the one before.

    Type 1 is sequential, type 2 adjusts a term for all that do not contain it, and type 3 for all others. Type 3
    uses sum-to-zero contrasts whatever the model's are; `coding="model"` keeps the model's, as R's car does.
    The default is type 1, or type 3 for a mixed model.
    A glm's `test` is "LR", "F" or "Wald". The default is "F" if its dispersion is estimated, and otherwise "LR". That
    of a robust or clustered fit is always Wald's.

    >>> fit = li.lm("mpg ~ factor(cyl) * factor(am)", li.dataset("mtcars"))
    >>> li.anova(fit, type=2).apa("factor(cyl)")
    'F(2, 26) = 24.82, p < .001, partial η² = .66'
    """
    fits = [require_fit(each, "anova") for each in (fit, *others)]
    if type is None:
        usual = None if others else fit.capability(UsualTestType)
        type = 1 if usual is None else usual.kind
    kind = checked_type(type, coding)
    if not others and isinstance(fit, Model):
        return TermTests.of(fit, kind, coding, test).table()
    if others and kind != 1:
        raise LinealError("type= is for the terms of one model. Leave it out to compare models.")
    for each in fits:
        if own := each.capability(OwnComparison):
            refuse_unused("these fits are compared by their likelihoods", test=test not in (None, "LR", "LRT", "Chisq"))
            return own.compare(fits)
    return compare([require_model(each, "anova") for each in fits], test)


@dataclass(frozen=True)
class TermTests:
    """The test of each term.

    Attributes:
        fit: The model as the user fitted it.
        kind: The type of the tests, from 1 to 3.
        coding: The contrasts of Type III tests.
        method: How the terms were tested.
        labels: The terms.
        tests: Their tests.
        reductions: Each term's sum of squares, or its fall in deviance, if the model has such a thing.
    """

    fit: Model
    kind: int
    coding: Coding
    method: Method
    labels: list[str]
    tests: list[JointTest]
    reductions: Array | None

    @classmethod
    def of(cls, fit: Model, kind: int, coding: Coding, test: TestName | None = None) -> "TermTests":
        terms = terms_of_predictors(fit.predictors)
        if kind == 1 and len(terms) > 1 and fit.capability(Sampling) is not None:
            return cls._by_refitting(fit, terms, test)
        coded = fit
        if kind == 3:
            require_unaliased(fit.estimates.aliased, terms)
            if coding == "sum":
                coded = summing_to_zero(fit)
        method = chosen_method(coded, test)
        estimates = coded.estimates
        squares = coded.capability(LeastSquares)
        reductions = None
        if squares is not None:
            effects = term_effects(squares, coded.problem.design, kind)
            reductions = np.array([np.sum(each**2) if len(each) else np.nan for each in effects])
        if method.ratios is not None:
            reductions, dfs = _falls_in_deviance(method.ratios, estimates.information, terms, kind)
            tests = [method.of_fall(fall, df) for fall, df in zip(reductions.tolist(), dfs, strict=True)]
        elif squares is not None and reductions is not None and not estimates.is_robust:
            with np.errstate(divide="ignore", invalid="ignore"):
                statistics = (reductions / squares.dispersion).tolist()
            tests = [JointTest(x, len(each), squares.df_residual) for x, each in zip(statistics, effects, strict=True)]
        else:
            robust_root = estimates.root if estimates.is_robust else None
            hypotheses = term_contrasts(estimates.information, terms, kind, robust_root)
            if kind == 3 and estimates.common_df is None and len(coded.predictors) == 1:
                hypotheses = against_first_levels(coded.problem.design, hypotheses)
            tests = [method.referred(estimates.joint(contrasts)) for contrasts in hypotheses]
        return cls(fit, kind, coding, method, [term.label for term in terms], tests, reductions)

    @classmethod
    def _by_refitting(cls, fit: Model, terms: Sequence[TermColumns], test: TestName | None) -> "TermTests":
        """Test each term in the model that ends with it, as R's survey package does.

        The contrasts that would do so in the whole model depend on the predictors, which a survey samples too.
        """
        if len({predictor.component for predictor in fit.predictors}) > 1:
            raise LinealError("A survey fit with several parts has no sequential tests. Use type=2.")
        method = chosen_method(fit, test)
        tests = []
        for index in range(len(terms)):
            later = "".join(f" - {term.label}" for term in terms[index + 1 :])
            step = fit.refit(fit.problem.updated(f". ~ .{later}", rows_of=[fit.problem])) if later else fit
            hypotheses = term_contrasts(step.estimates.information, terms_of_predictors(step.predictors), 1)
            tests.append(step.estimates.joint(hypotheses[-1]))
        return cls(fit, 1, "sum", method, [term.label for term in terms], tests, None)

    @property
    def names(self) -> list[str]:
        """The terms, by R's labels for the console and by their variables' for a paper."""
        return term_names(self.fit)

    def table(self) -> Anova:
        fit = self.fit
        squares = fit.capability(LeastSquares)
        symbol = symbol_of(self.tests)
        df_denominator: Array | float = np.array([test.df_residual for test in self.tests])
        columns: dict[str, Any] = {"term": self.names, "df": np.array([test.df for test in self.tests], int)}
        if squares is not None and not fit.estimates.is_robust:
            columns = self._with_residuals(squares, columns["df"])
            df_denominator = squares.df_residual
        else:
            if self.method.ratios is not None:
                columns["deviance"] = self.reductions
            if symbol == "F":
                columns["df_residual"] = df_denominator
            columns |= statistic_columns(self.tests)

        kind = f"Type {TYPE_NAMES[self.kind]} {self.method.words}".strip()
        notes = [type_note(self.kind, self.coding, fit.problem.design)] if len(self.labels) > 1 else []
        if fit.estimates.is_robust:
            tested = zip(self.labels, self.tests, strict=True)
            notes += untestable_note([label for label, test in tested if test.is_untestable])
        return Anova(
            title=self._title(kind, symbol),
            columns=columns,
            symbol=symbol,
            df_denominator=df_denominator,
            notes=[paper_only(f"{kind}{'' if self.method.words else ' tests'}."), *notes, *fit.notes],
            headings={"df_residual": DENOMINATOR_DF},
            effect=self._partial_eta_squared(squares),
        )

    def _title(self, kind: str, symbol: str) -> str:
        """Tests by χ² that come from the covariance alone divide neither a variance nor a deviance."""
        fit = self.fit
        name = "Analysis of variance"
        if fit.capability(LikelihoodRatios):
            name = "Analysis of deviance"
        elif symbol == "χ²" or fit.capability(Sampling) is not None:
            name = "Wald tests of the terms"
            kind = f"Type {TYPE_NAMES[self.kind]}"
        return either(f"{name}, {kind}: {fit.problem.formulas}", say(f"{name} for {{}}", fit.problem.response_label))

    def _with_residuals(self, squares: LeastSquares, df: Array) -> dict[str, Any]:
        """Return the columns of the classical table, whose last row is the residuals'."""
        assert self.reductions is not None
        df = np.array([*df, squares.df_residual])
        sumsq = np.array([*self.reductions, squares.deviance if squares.df_residual else np.nan])
        statistic = np.array([*(test.statistic for test in self.tests), np.nan])
        figures = {"statistic": statistic, "p_value": f_p_value(statistic, df, squares.df_residual)}
        return {"term": [*self.names, _RESIDUALS], "df": df, "sumsq": sumsq, "meansq": sumsq / df, **figures}

    def _partial_eta_squared(self, squares: LeastSquares | None) -> EffectColumn | None:
        if squares is None or self.reductions is None:
            return None
        shares = [sumsq / (sumsq + squares.deviance or math.nan) for sumsq in self.reductions.tolist()]
        if not self.fit.estimates.is_robust:  # The table has a last row for the residuals.
            shares.append(math.nan)
        return EffectColumn("partial η²", np.array(shares), is_share=True)


def _falls_in_deviance(
    ratios: LikelihoodRatios, information: Information, terms: Sequence[TermColumns], kind: int
) -> tuple[Array, list[int]]:
    """Return the fall in deviance and the gain in rank when each term joins those that it is adjusted for."""

    @cache
    def fit_without(left_out: frozenset[int]) -> tuple[float, int]:
        if not left_out:
            return ratios.objective, information.rank
        columns = np.setdiff1d(np.arange(len(information.aliased)), columns_of(terms, list(left_out)))
        if not information.is_full_rank and len(columns):
            columns = columns[independent_columns(information.root[:, columns], information.floors[columns])]
        return ratios.restricted(columns), len(columns)

    falls = []
    dfs = []
    for index in range(len(terms)):
        left_out = frozenset(left_out_terms(terms, index, kind))
        objective, rank = fit_without(left_out)
        objective_before, rank_before = fit_without(left_out | {index})
        falls.append(max(objective_before - objective, 0))
        dfs.append(rank - rank_before)
    return np.array(falls), dfs
