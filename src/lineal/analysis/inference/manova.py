"""Multivariate tests of a model's terms."""

import math
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from lineal.analysis.inference.term_tests import (
    TYPE_NAMES,
    Coding,
    TestType,
    checked_type,
    require_unaliased,
    summing_to_zero,
    term_effects,
    terms_of_design,
    type_note,
)
from lineal.analysis.requirements import require_fit
from lineal.errors import LinealError
from lineal.formula.labels import named_expression, named_term
from lineal.models.core.anova_table import DENOMINATOR_DF, Anova, EffectColumn
from lineal.models.core.capabilities import SeveralResponses
from lineal.models.core.fit import FormulaFit
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import f_p_value
from lineal.numerics.linalg.least_squares import alias_floors
from lineal.numerics.linalg.triangular import invert_upper
from lineal.options import chosen
from lineal.prose import either, paper_only, say, series

Criterion: TypeAlias = Literal["Pillai", "Wilks", "Hotelling-Lawley", "Roy"]
_SYMBOLS = {"Pillai": "Pillai's V", "Wilks": "Wilks' Λ", "Hotelling-Lawley": "Hotelling's T", "Roy": "Roy's root"}


class _Test(NamedTuple):
    """A criterion's value, its approximate F, and that F's degrees of freedom."""

    value: float
    statistic: float
    df_tested: float
    df_residual: float


def manova(fit: FormulaFit, *, type: TestType = 1, test: Criterion = "Pillai", coding: Coding = "sum") -> Anova:
    """Test each term on all the responses of lm("cbind(y1, y2) ~ ..."). `type` and `coding` are as in `anova`.

    `test` is "Pillai", "Wilks", "Hotelling-Lawley" or "Roy". The F is on `df_tested` and `df_residual`.

    >>> li.manova(li.lm("cbind(Sepal.Length, Petal.Width) ~ Species", li.dataset("iris"))).apa("Species")
    "F(4, 294) = 63.85, p < .001, Pillai's V = 0.93"
    """
    kind = checked_type(type, coding)
    test = chosen("test", test, get_args(Criterion))
    squares = _responses_of(fit)
    design = fit.problem.design
    if kind == 3:
        require_unaliased(squares.solution.aliased, terms_of_design(design))
        if coding == "sum":
            squares = _responses_of(summing_to_zero(fit))

    whitener = invert_upper(squares.solution.residual_root)
    effects = term_effects(squares, design, kind)
    tests = []
    for of_term in effects:
        if len(of_term):
            eigenvalues = np.linalg.svdvals(of_term @ whitener) ** 2  # These are the eigenvalues of E⁻¹H.
            tests.append(_test(test, eigenvalues, len(whitener), len(of_term), squares.df_residual))
        else:
            tests.append(_Test(math.nan, math.nan, math.nan, math.nan))
    figures = dict(zip(_Test._fields, np.array(tests).reshape(-1, 4).T, strict=True))
    p_value = f_p_value(figures["statistic"], figures["df_tested"], figures["df_residual"])
    labels = fit.problem.frame.labels
    names = [named_term(term, labels) for term in design.terms.terms]
    columns = {"term": names, "df": [len(each) for each in effects], **figures, "p_value": p_value}
    notes = [paper_only(f"Type {TYPE_NAMES[kind]} tests."), type_note(kind, coding, design)]
    if test == "Roy":
        notes.append(say("Roy's F is an upper bound, so its p-value is a lower one."))
    headings = {
        "value": either(test, say(_SYMBOLS[test])),
        "statistic": either("approx F", say("F")),
        "df_tested": either("num Df", say("Numerator df")),
        "df_residual": either("den Df", DENOMINATOR_DF),
    }
    responses = series([named_expression(name, labels) for name in squares.names])
    title = either(
        f"MANOVA, Type {TYPE_NAMES[kind]}: {fit.formula}", say("Multivariate analysis of variance for {}", responses)
    )
    effect = EffectColumn(_SYMBOLS[test], figures["value"], is_share=False)
    return Anova(title, columns, "F", figures["df_residual"], [*notes, *fit.notes], headings, effect)


def _responses_of(fit: FormulaFit) -> SeveralResponses:
    squares = require_fit(fit, "manova").capability(SeveralResponses)
    if squares is None:
        raise LinealError("manova takes a fit with several responses: lm('cbind(y1, y2) ~ ...'). For one, use anova.")
    if squares.is_robust:
        raise LinealError(
            "manova's tests have no robust form. Refit without vcov= and cluster=, or test each of fit.models."
        )
    solution = squares.solution
    is_determined = np.abs(solution.residual_root.diagonal()) <= alias_floors(solution.summary, solution.responses)
    if is_determined.any():
        raise LinealError(
            f"The response '{squares.names[int(is_determined.argmax())]}' is determined by the predictors and the"
            " other responses, or there are too few rows. Leave it out."
        )
    return squares


def _test(criterion: Criterion, eigenvalues: Array, p: int, q: int, df_error: int) -> _Test:
    """Test p responses on a hypothesis of q degrees of freedom."""
    smaller = min(p, q)
    larger = max(p, q)
    if criterion == "Pillai":
        value = (eigenvalues / (1 + eigenvalues)).sum()
        ratio = value / (smaller - value)
        df_tested = p * q
        df_residual: float = smaller * (df_error - p + smaller)
    elif criterion == "Wilks":  # This is Rao's approximation.
        power = math.sqrt((p * p * q * q - 4) / (p * p + q * q - 5)) if p * p + q * q > 5 else 1
        value = 1 / np.prod(1 + eigenvalues)
        ratio = value ** (-1 / power) - 1
        df_tested = p * q
        df_residual = (df_error - (p - q + 1) / 2) * power - (p * q - 2) / 2
    elif criterion == "Roy":
        value = ratio = eigenvalues.max()
        df_tested = larger
        df_residual = df_error - larger + q
    else:
        value = eigenvalues.sum()
        ratio = value / smaller
        df_tested = p * q
        df_residual = smaller * (df_error - p - 1) + 2
    return _Test(value, ratio * df_residual / df_tested, df_tested, df_residual)
