"""The check that the residuals do not curve along a predictor or the fitted values."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lineal.analysis.diagnostics.finding import Finding, Limits, checked_rows, panel
from lineal.analysis.diagnostics.remedies import interactions_call, suits_box_cox, term_text, update_call
from lineal.data.columns import Numeric
from lineal.display import apa
from lineal.formula.labels import Labels, named_term
from lineal.formula.syntax import Node
from lineal.models.core.model import Model
from lineal.models.core.random_effects import DependentResiduals
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import chisq_p_value, f_p_value
from lineal.numerics.linalg.least_squares import Solution, alias_floors, solve
from lineal.numerics.linalg.row_summary import summarise
from lineal.numerics.linalg.triangular import independent_columns
from lineal.prose import say

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MEASURE = "share of residual variance"
_LIMITS = Limits(caution=0.01, problem=0.04)
# Counts and binary outcomes are mostly noise, so a curve that matters explains less of them.
_LIMITS_AT_KNOWN_DISPERSION = Limits(caution=0.003, problem=0.01)
_MOST_PREDICTORS = 60
_FEWEST_CODES = 3
_MOST_CODES = 7
_FEWEST_ROWS_PER_CODE = 5
_GLANCED_ROWS = 100
_SPLINE_DF = 4
# A predictor takes the blame for a curve along the fitted values if its own curve explains this share as much.
_NEARLY_AS_MUCH = 0.8
_ALIAS_MARGIN = 10
_LEAST_UNEXPLAINED = 1e-20
_LEAST_NEW = 1e-9
_RIDGE = 1e-24


@dataclass(frozen=True, eq=False)
class Candidate:
    """A way in which the mean may bend.

    Attributes:
        predictor: The predictor along which it bends, or None for the fitted values.
        columns: The columns that would let the model follow the bend.
        values: The values along which it bends.
        n_codes: The number of distinct values if they are few enough to make a factor, and otherwise 0.
    """

    predictor: Node | None
    columns: list[Array]
    values: Array
    n_codes: int = 0

    @classmethod
    def of_predictor(cls, predictor: Node, values: Array) -> "Candidate":
        """Give a predictor of few values a mean for each, which is the test of lack of fit, and any other a cubic."""
        if len(np.unique(values[:_GLANCED_ROWS])) > _MOST_CODES:
            return cls(predictor, _square_and_cube(values), values)
        codes, counts = np.unique(values, return_counts=True)
        if not _FEWEST_CODES <= len(codes) <= _MOST_CODES:
            return cls(predictor, _square_and_cube(values), values)
        if counts.min() < _FEWEST_ROWS_PER_CODE:  # The mean of a rare code would only chase its outliers.
            return cls(predictor, _square_and_cube(values), values, len(codes))
        indicators = [(values == code).astype(float) for code in codes[1:-1]]
        return cls(predictor, indicators, values, len(codes))


@dataclass(frozen=True, eq=False)
class CurveTest:
    """The test of one candidate.

    Attributes:
        candidate: The bend that was tested.
        p_value: The p-value of its F test.
        share: The share of the residual variance that it explains.
        columns: The places of its estimable columns in the augmented matrix.
    """

    candidate: Candidate
    p_value: float
    share: float
    columns: Array


class AugmentedRegression:
    """The regression of the working residuals on the model's columns and on those of any one candidate."""

    def __init__(self, residuals: Residuals, rows: Array, candidates: list[Candidate]) -> None:
        solution = residuals.fit.solution
        added = [column for candidate in candidates for column in candidate.columns]
        self._candidates = candidates
        self._has_known_dispersion = residuals.fit.df_dispersion == math.inf
        self._model_columns = solution.predictors[solution.kept]
        self._first_added = residuals.problem.matrix.width
        self._weights = None if residuals.working_weights is None else residuals.working_weights[rows]
        self._matrix = residuals.problem.matrix.subset(rows).with_columns([*added, residuals.working[rows]])
        self._summary = summarise(self._matrix, self._weights)

    def _solve(self, predictors: Array, responses: Array) -> Solution:
        floors = alias_floors(self._summary, predictors, np.ones(len(predictors), bool))
        return solve(self._summary, predictors, responses, floors)

    def tests(self) -> list[CurveTest]:
        """Test each candidate that adds something to the model."""
        added = np.arange(self._first_added, self._matrix.width)
        adjusted = self._solve(self._model_columns, added)
        root = adjusted.residual_root
        floors = _ALIAS_MARGIN * alias_floors(self._summary, added)
        total = float(adjusted.rss[-1])

        tests = []
        start = 0
        for candidate in self._candidates:
            span = slice(start, start + len(candidate.columns))
            start = span.stop
            estimable = span.start + independent_columns(root[:, span], floors[span])
            df = len(estimable)
            df_residual = self._matrix.n_rows - adjusted.rank - df
            if not df or df_residual <= 0:
                continue
            basis, _ = np.linalg.qr(root[:, estimable])
            explained = float(np.sum((root[:, -1] @ basis) ** 2))
            statistic = explained / df / self._error_variance(total, explained, df_residual)
            p_value = float(f_p_value(statistic, df, df_residual))
            tests.append(CurveTest(candidate, p_value, explained / total, added[estimable]))
        return tests

    def _error_variance(self, total: float, explained: float, df_residual: int) -> float:
        """Return the family's own dispersion, unless it has none or the residuals spread more widely."""
        if self._has_known_dispersion and total < self._matrix.n_rows:
            return 1
        return max(total - explained, _LEAST_UNEXPLAINED * total) / df_residual

    def sandwich_p_value(self, test: CurveTest) -> float:
        """Test a candidate again with the HC1 covariance, which does not assume equal variances."""
        matrix = self._matrix
        df = len(test.columns)
        columns = np.concatenate([self._model_columns, test.columns])
        solution = self._solve(columns, np.array([matrix.width - 1]))

        # One product gives the residuals, and then an orthonormal basis of what the candidate adds.
        multipliers = np.zeros((matrix.width, 1 + df))
        multipliers[columns, 0] = -solution.coef[:, 0]
        multipliers[-1, 0] = 1
        multipliers[columns[solution.kept], 1:] = solution.inverse[:, -df:]
        products = matrix.times(multipliers)
        errors = products[:, 0] if self._weights is None else products[:, 0] * self._weights
        scores = products[:, 1:] * errors[:, None]

        effects = solution.effects[-df:, 0]
        df_residual = matrix.n_rows - solution.rank
        meat = scores.T @ scores * (matrix.n_rows / df_residual)
        ridge = _RIDGE * (effects @ effects or 1) * np.eye(df)  # An exact fit leaves no meat.
        statistic = effects @ np.linalg.solve(meat + ridge, effects)
        return float(f_p_value(statistic / df, df, df_residual))


def linearity(model: Model, residuals: Residuals) -> Finding:
    """Try a bend along each numeric predictor, and along the fitted values, on the residuals."""
    rows = checked_rows(residuals)
    regression = AugmentedRegression(residuals, rows, _candidates(residuals, rows, residuals.eta))
    return _finding(model, residuals, regression.tests(), regression.sandwich_p_value)


def grouped_linearity(model: Model, residuals: DependentResiduals) -> Finding:
    """Try the same bends where the rows are not independent, by score tests under the fitted covariance."""
    basis, weighted = residuals.basis
    unfitted = basis @ residuals.scores  # This is zero for a linear model, but not at Laplace's estimates.
    tests = []
    for candidate in _candidates(residuals, np.arange(residuals.problem.n_rows), residuals.fixed_eta):
        columns = np.array(candidate.columns)
        overlap = columns @ weighted.T
        whole = columns @ residuals.precision_times(columns).T
        sizes, directions = np.linalg.eigh(whole - overlap @ overlap.T)
        is_new = sizes > _LEAST_NEW * whole.trace()
        if is_new.any():
            scores = (columns @ residuals.scores - overlap @ unfitted) @ directions[:, is_new]
            statistic = float(np.sum(scores**2 / sizes[is_new])) / residuals.fit.dispersion
            p_value = float(chisq_p_value(statistic, is_new.sum()))
            tests.append(CurveTest(candidate, p_value, min(statistic / residuals.fit.n, 1), np.flatnonzero(is_new)))
    return _finding(model, residuals, tests, lambda test: test.p_value)


def scored_linearity(
    model: Model,
    residuals: Residuals,
    rows: Array,
    test_of: Callable[[Candidate], CurveTest | None],
    draw: "Callable[[Candidate, Axes], None]",
) -> Finding | None:
    """Try the same bends on some rows by a model's own test. There is no finding if there is no bend to try."""
    tests = [test for test in map(test_of, _candidates(residuals, rows, residuals.eta)) if test is not None]
    if not tests:
        return None
    finding = _finding(model, residuals, tests, lambda test: test.p_value)
    return replace(finding, draw=partial(draw, _clearest(tests).candidate))


def _finding(
    model: Model, residuals: Residuals, tests: list[CurveTest], second_test: Callable[[CurveTest], float]
) -> Finding:
    draw = panel(residuals, "residuals")
    if not tests:
        return Finding("linearity", "ok", _MEASURE, math.nan, math.nan, "There is no curve to miss.", "", draw)

    test = _clearest(tests)
    # Unequal variances make a false curve look significant, so any sandwich test must agree.
    p_value = max(test.p_value, second_test(test))
    p_value = min(p_value * len(tests), 1)
    limits = _LIMITS_AT_KNOWN_DISPERSION if residuals.fit.df_dispersion == math.inf else _LIMITS
    verdict = limits.verdict(p_value, test.share)
    message = (
        "The residuals show no clear curve that matters."
        if verdict == "ok"
        else _message(test, residuals.problem.frame.labels)
    )
    remedy = _remedy(model, residuals, test.candidate)
    return Finding("linearity", verdict, _MEASURE, test.share, p_value, message, remedy, draw)


def _candidates(residuals: Residuals, rows: Array, eta: Array) -> list[Candidate]:
    model = residuals.problem.model
    design = residuals.problem.design
    positions = model.positions[rows]
    candidates: list[Candidate] = []
    for predictor in design.terms.predictors:
        variable = _underlying(predictor)
        column = model.variables[predictor] if variable == predictor else model.frame.column(variable.value)
        if not isinstance(column, Numeric) or predictor in design.codings or "^" in predictor.text:
            continue
        candidates.append(Candidate.of_predictor(predictor, column.floats[positions]))
        if len(candidates) == _MOST_PREDICTORS:
            break
    if len(design.terms.predictors) > 1:
        candidates.append(Candidate(None, _square_and_cube(eta[rows]), eta[rows]))
    return candidates


def _underlying(predictor: Node) -> Node:
    """Return the column of which a predictor is a polynomial, or else the predictor itself."""
    if predictor.calls("poly") and predictor.children[0].kind == "name":
        return predictor.children[0]
    return predictor


def _square_and_cube(values: Array) -> list[Array]:
    scores = (values - values.mean()) / (values.std() or 1)
    square = scores * scores
    return [square, square * scores]


def _clearest(tests: list[CurveTest]) -> CurveTest:
    """Return the most significant test, but prefer a predictor to the fitted values, as its remedy is plainer."""

    def rank(test: CurveTest) -> tuple[float, float]:
        return test.p_value, -test.share

    best = min(tests, key=rank)
    if best.candidate.predictor is not None:
        return best
    rivals = [test for test in tests if test is not best and test.share > _NEARLY_AS_MUCH * best.share]
    return min(rivals, key=rank, default=best)


def _message(test: CurveTest, labels: Labels) -> str:
    predictor = test.candidate.predictor
    where = "the fitted values" if predictor is None else named_term([_underlying(predictor)], labels)
    share = apa.percent(test.share)
    if test.candidate.n_codes:
        return say(
            "{} has only {} values, whose effects the model misses: as a factor it would explain {} of the residual "
            "variance.",
            where,
            test.candidate.n_codes,
            share,
        )
    return say("The residuals curve along {}: a bend would explain {} of them.", where, share)


def _remedy(model: Model, residuals: Residuals, candidate: Candidate) -> str:
    predictor = candidate.predictor
    if predictor is None:
        remedy = interactions_call(residuals.problem.terms)
        if suits_box_cox(model, residuals):
            remedy += ", or li.box_cox(fit)"
        return remedy

    term = term_text((predictor,))
    variable = _underlying(predictor).text
    if candidate.n_codes:
        return update_call(f"- {term} + factor({variable})")
    knots = np.quantile(candidate.values, np.linspace(0, 1, _SPLINE_DF + 1))
    if np.diff(knots).all():
        return update_call(f"- {term} + ns({variable}, {_SPLINE_DF})")
    # Ties would put the spline's knots on top of each other, so they go at quantiles of the distinct values.
    inner = np.quantile(np.unique(candidate.values), [1 / 3, 2 / 3])
    return update_call(f"- {term} + ns({variable}, knots = c({inner[0]:.10g}, {inner[1]:.10g}))")
