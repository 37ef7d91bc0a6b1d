"""Tests between nested models."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lineal.analysis.inference.methods import (
    Method,
    TestName,
    chosen_method,
    statistic_columns,
    symbol_of,
    untestable_note,
)
from lineal.errors import LinealError
from lineal.models.core.anova_table import DENOMINATOR_DF, EACH_AGAINST_THE_LAST, Anova
from lineal.models.core.capabilities import LeastSquares, LikelihoodRatios
from lineal.models.core.joint_test import JointTest
from lineal.models.core.model import Model
from lineal.models.core.nesting import require_same_rows, restriction
from lineal.models.core.residuals import WorkingModel
from lineal.models.core.row_scores import RowScores
from lineal.models.core.wording import model_names
from lineal.prose import either, paper_only, say


@dataclass(frozen=True)
class _Step:
    """The test of one model against the last. `sign` is −1 if it is the smaller of the two."""

    test: JointTest
    sumsq: float
    sign: int


def compare(fits: Sequence[Model], test: TestName | None = None) -> Anova:
    """As in R, classical tests all use the largest model's dispersion. Wald's test uses the larger of its pair."""
    if len({fit.title for fit in fits}) > 1:
        raise LinealError(
            "The models differ in kind, family, link or method, so neither is inside the other. Fit both alike."
        )
    for before, after in itertools.pairwise(fits):
        require_same_rows(before, after)
    largest = max(reversed(fits), key=lambda fit: fit.estimates.rank)
    method = chosen_method(largest, test)
    steps = [_step(before, after, largest, method) for before, after in itertools.pairwise(fits)]
    tests = [JointTest(math.nan, 0, math.nan), *(step.test for step in steps)]
    symbol = symbol_of(tests)
    df_denominator = np.array([each.df_residual for each in tests])

    names, about_models = model_names(fits)
    columns: dict[str, Any] = {"term": names}
    working = [model for fit in fits if (model := fit.capability(WorkingModel))]
    if working:
        columns["df_residual"] = [model.df_residual for model in working]
        columns["deviance"] = [model.deviance for model in working]
    elif all(fit.capability(RowScores) and fit.capability(LikelihoodRatios) for fit in fits):
        columns |= {key: [fit.statistics[key] for fit in fits] for key in ("df_residual", "deviance")}
    columns["df"] = [math.nan, *(step.sign * step.test.df for step in steps)]
    is_least_squares = largest.capability(LeastSquares) is not None
    if is_least_squares and not largest.estimates.is_robust:
        columns["sumsq"] = [math.nan, *(step.sign * step.sumsq for step in steps)]
    elif symbol == "F" and method.ratios is None:
        columns["df_denominator"] = df_denominator
    columns |= statistic_columns(tests)

    notes = [*about_models, EACH_AGAINST_THE_LAST]
    if largest.estimates.is_robust:
        notes += untestable_note([fit.formula for fit, each in zip(fits, tests, strict=True) if each.is_untestable])
    title = either(
        f"Comparison of nested models, {method.words}".removesuffix(", "),
        say("Comparison of nested models of {}", largest.problem.response_label),
    )
    if method.words:
        notes.append(paper_only(f"These are {method.words}."))
    headings = {
        "term": "Model",
        "deviance": either("RSS", say("Residual SS")) if is_least_squares else either("Res. Deviance", "Deviance"),
        "df_denominator": DENOMINATOR_DF,
    }
    return Anova(title, columns, symbol, df_denominator, [*notes, *largest.notes], headings)


def _step(before: Model, after: Model, largest: Model, method: Method) -> _Step:
    small, large = sorted((before, after), key=lambda fit: fit.estimates.rank)
    is_robust = largest.estimates.is_robust
    if large.estimates.is_robust != is_robust or (small.estimates.is_robust and not is_robust):
        raise LinealError("Some of the models have robust errors and some have not. Fit them all alike.")
    hypothesis = restriction(small, large)
    if largest not in (small, large):
        restriction(large, largest)
    df = len(hypothesis.contrasts)
    sign = 1 if large is after else -1
    if method.ratios is not None:
        return _Step(method.of_fall(_objective(small) - _objective(large), df), math.nan, sign)
    squares = largest.capability(LeastSquares)
    if squares is None or is_robust:
        return _Step(method.referred(large.estimates.joint(hypothesis.contrasts, hypothesis.rhs)), math.nan, sign)
    sumsq = np.sum((hypothesis.contrasts @ large.estimates.coef - hypothesis.rhs) ** 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        return _Step(JointTest(float(sumsq / squares.dispersion), df, squares.df_residual), float(sumsq), sign)


def _objective(fit: Model) -> float:
    ratios = fit.capability(LikelihoodRatios)
    assert ratios is not None  # All the fits are of one kind.
    if isinstance(ratios.between_fits, str):
        raise LinealError(ratios.between_fits)
    return ratios.between_fits
