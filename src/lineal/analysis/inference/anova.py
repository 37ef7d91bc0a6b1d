"""Analysis of variance or deviance, of one model's terms."""

from typing import Any

import numpy as np

from lineal.analysis.inference.anova_table import Anova
from lineal.analysis.inference.compare import chosen_test, compare, tested, warn_if_untestable
from lineal.analysis.inference.compare_structural import compare_structural
from lineal.analysis.inference.term_tests import (
    TYPE_NAMES,
    Hypothesis,
    checked_type,
    coded_for,
    term_hypotheses,
    type_note,
)
from lineal.analysis.requirements import regression
from lineal.display import apa
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError
from lineal.models.core.regression import Regression
from lineal.models.glm.glm import GeneralisedModel
from lineal.models.linear.lm import LinearModel
from lineal.models.sem.sem import StructuralModel
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.least_squares import solve


def anova(fit: Any, *others: Any, type: int | str = 1, coding: str = "sum", test: str | None = None) -> Anova:
    """Test each term of a model, or each of several nested models against the one before.

    Type 1 is sequential, type 2 adjusts a term for all that do not contain it, and type 3 for all others. Type 3
    uses sum-to-zero contrasts whatever the model's are; `coding="model"` keeps the model's, as R's car does.
    A glm's `test` is "LR" (the default), "F" or "Wald"; that of a robust or clustered fit is always Wald's.

    >>> fit = li.lm("mpg ~ factor(cyl) * factor(am)", li.dataset("mtcars"))
    >>> li.anova(fit, type=2).apa("factor(cyl)")
    'F(2, 26) = 24.82, p < .001, partial η² = .66'
    """
    if any(isinstance(each, StructuralModel) for each in (fit, *others)):
        return compare_structural([fit, *others])
    fits, kind = [regression(each, "anova") for each in (fit, *others)], checked_type(type)
    if others and kind != 1:
        raise LinealError("type= is for the terms of one model. Leave it out to compare models.")
    return compare(fits, test) if others else _terms(fits[0], kind, coding, chosen_test(fits[0], test))


def wald_statistic(fit: Regression, hypothesis: Hypothesis) -> float:
    """Chi-squared for a term. Under a sandwich, Type II is the term with those above it, less those alone."""
    covariance, effects = fit.covariance, fit.effects
    if not fit.robust:
        return covariance.wald(hypothesis.tested, effects)
    both = covariance.wald(np.hstack([hypothesis.ignored, hypothesis.tested]), effects)
    return both - covariance.wald(hypothesis.ignored, effects)


def _terms(original: Regression, kind: int, coding: str, test: str) -> Anova:
    fit = coded_for(original, kind, coding)
    hypotheses = term_hypotheses(fit, kind)
    labels, df = [h.term for h in hypotheses], np.array([h.df for h in hypotheses], int)
    columns: dict[str, Any] = {"term": labels, "df": df}
    if isinstance(fit, GeneralisedModel) and test != "Wald":
        columns["deviance"] = _deviance_drops(fit, kind)
        chi_squared = columns["deviance"] / fit.dispersion
    else:
        chi_squared = np.array([wald_statistic(fit, h) for h in hypotheses])
        warn_if_untestable(
            fit, [label for label, d, value in zip(labels, df, chi_squared, strict=True) if d and np.isnan(value)]
        )
    symbol, figures = tested(chi_squared, df, fit, test)
    columns, effect = columns | figures, None
    if type(fit) is LinearModel:
        sumsq = np.array([*(np.sum((fit.solution.effects[:, 0] @ h.tested) ** 2) for h in hypotheses), fit.deviance])
        df = np.append(df, fit.df_residual)
        sumsq[df == 0] = np.nan
        columns = {"term": [*labels, "Residuals"], "df": df, "sumsq": sumsq, "meansq": sumsq / df}
        columns |= {name: np.append(values, np.nan) for name, values in figures.items()}
        shares = (value / (value + fit.deviance or np.nan) for value in sumsq[:-1].tolist())
        effect = {label: f", partial η² = {apa.bounded(share)}" for label, share in zip(labels, shares, strict=True)}
    how = {"Wald": " Wald tests", "LR": " likelihood-ratio tests"}.get(test, "")
    title = (
        f"Analysis of {'deviance' if fit.is_generalised else 'variance'}, Type {TYPE_NAMES[kind]}{how}: {fit.formula}"
    )
    notes = [type_note(kind, coding, fit)] * (len(labels) > 1) + original.notes()
    return Anova(title, tidy_frame(columns), symbol, fit.covariance.df, notes, {"deviance": "Deviance"}, effect)


def _deviance_drops(fit: GeneralisedModel, kind: int) -> Array:
    """For each term, the fall in deviance when it joins the terms that it is adjusted for."""
    design, solution = fit.problem.design, fit.solution
    everything = frozenset(range(len(design.widths)))
    known = {everything: fit.outcome.objective}

    def objective(terms: frozenset[int]) -> float:
        if terms not in known:
            chosen = np.array(
                [*range(design.terms.intercept), *(j for t in sorted(terms) for j in design.term_columns[t])], int
            )
            if solution.aliased.any():
                chosen = chosen[
                    solve(solution.summary, solution.predictors[chosen], chosen[:0], solution.floors[chosen]).kept
                ]
            known[terms] = fit.restricted(chosen).objective
        return known[terms]

    drops = []
    for term in sorted(everything):
        beside = {1: frozenset(range(term + 1)), 2: everything - set(design.terms.containing(term)), 3: everything}[
            kind
        ]
        drops.append(max(objective(beside - {term}) - objective(beside), 0))
    return np.array(drops)
