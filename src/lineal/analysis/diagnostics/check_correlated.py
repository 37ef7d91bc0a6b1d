"""The checks of a fit with correlated errors. Those of its rows use the residuals freed of those correlations."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lineal.analysis.diagnostics.check_design import collinearity
from lineal.analysis.diagnostics.check_independence import DESIGN_EFFECT_LIMITS, SERIAL_LIMITS, grouped_finding
from lineal.analysis.diagnostics.check_linearity import grouped_linearity
from lineal.analysis.diagnostics.check_spread import constant_variance, normality
from lineal.analysis.diagnostics.data_columns import data_columns
from lineal.analysis.diagnostics.finding import Finding, Verdict
from lineal.analysis.diagnostics.remedies import string_literal
from lineal.display import apa
from lineal.models.core.correlated_errors import CorrelatedErrors, SeriesResiduals
from lineal.models.core.model import Model
from lineal.numerics.distributions.tails import NORMAL_95, chisq_p_value
from lineal.prose import say

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEWEST_PAIRS = 10
_MOST_ROWS_APART = 6
_TESTED_ROWS_APART = {1: "of neighbouring times", 2: "two times apart"}
_MEASURE = "remaining correlation"


def correlated_findings(model: Model, errors: CorrelatedErrors) -> list[Finding]:
    residuals = errors.residuals()
    function = f"var_ident({string_literal(errors.time.text)})" if errors.is_unstructured else "var_power()"
    spread_remedy = f"refit with another variance function, such as variance=li.{function}, or transform the response"
    findings = [
        grouped_linearity(model, residuals),
        replace(constant_variance(residuals, is_robust=False), remedy=spread_remedy),
        replace(normality(model, residuals), remedy="transform the response, as by log(), or use li.bootstrap(fit)"),
    ]
    if not errors.is_unstructured:
        findings.append(_autoregression(residuals))
    if wider_groups := grouped_finding(model, residuals, data_columns(residuals)):
        findings.append(
            replace(wider_groups, remedy="li.lmer, with a random intercept for that id and for the subject")
        )
    return [*findings, collinearity(residuals, model.estimates.aliased_names)]


@dataclass(frozen=True)
class _PairTest:
    """The mean product of some pairs of normalised residuals, less what fitting the coefficients gives it.

    Attributes:
        which: The pairs, in words.
        correlation: That mean.
        n_pairs: The number of pairs.
        partners: If they are all the pairs of each subject, the mean number of them that a row is in; otherwise 0.
    """

    which: str
    correlation: float
    n_pairs: float
    partners: float = 0

    @property
    def p_value(self) -> float:
        return float(chisq_p_value(self.n_pairs * self.correlation**2, 1))

    def verdict(self, n_tests: int) -> Verdict:
        """A small correlation among very many rows matters by its design effect."""
        if self.partners:
            return DESIGN_EFFECT_LIMITS.verdict(self.p_value * n_tests, 1 + self.partners * abs(self.correlation))
        return SERIAL_LIMITS.verdict(self.p_value * n_tests, abs(self.correlation))


def _rows_apart(residuals: SeriesResiduals, rows_apart: int) -> _PairTest:
    """Under the model, the residuals of two rows have the covariance −φ times the product of their basis rows."""
    earlier, later = residuals.pairs(rows_apart)
    total = residuals.pearson[earlier] @ residuals.pearson[later] / residuals.fit.dispersion
    total += sum(column[earlier] @ column[later] for column in residuals.whitened_basis)
    return _PairTest(_TESTED_ROWS_APART.get(rows_apart, ""), total / max(len(later), 1), len(later))


def _all_pairs(residuals: SeriesResiduals) -> _PairTest:
    """A lasting difference between subjects, which an autoregression forgets, makes all their rows alike."""
    columns = [residuals.pearson / math.sqrt(residuals.fit.dispersion), *residuals.whitened_basis]
    total = sum(np.sum(np.bincount(residuals.subjects, column) ** 2) - column @ column for column in columns) / 2
    sizes = np.bincount(residuals.subjects)
    n_pairs = float(sizes @ (sizes - 1)) / 2
    return _PairTest("of one subject", float(total / n_pairs), n_pairs, 2 * n_pairs / len(residuals.subjects))


def _autoregression(residuals: SeriesResiduals) -> Finding:
    """Look for correlation that the autoregression leaves within subjects."""
    tests = [_rows_apart(residuals, rows_apart) for rows_apart in _TESTED_ROWS_APART]
    if residuals.subjects.max() >= _FEWEST_PAIRS:
        tests.append(_all_pairs(residuals))
    tests = [test for test in tests if test.n_pairs >= _FEWEST_PAIRS]
    draw = partial(_draw_remaining, residuals)
    if not tests:
        message = "There are too few rows to check the autoregression."
        return Finding("autoregression", "ok", _MEASURE, math.nan, math.nan, message, "", draw)
    gravity = ["problem", "caution", "ok"]
    test = min(tests, key=lambda test: (gravity.index(test.verdict(len(tests))), test.p_value))
    verdict = test.verdict(len(tests))
    message = "The autoregression leaves no clear correlation in the residuals."
    if verdict != "ok":
        message = say(
            "With the autoregression taken out, residuals {} still correlate at {}, so the standard errors may be off.",
            test.which,
            apa.bounded(test.correlation),
        )
    remedy = "add any missing trend or season to the formula"
    if residuals.subjects.any():
        remedy = "refit with li.cor_unstructured if the times are few, or use li.lmer with a random slope in time"
    p_value = min(test.p_value * len(tests), 1)
    return Finding("autoregression", verdict, _MEASURE, test.correlation, p_value, message, remedy, draw)


def _draw_remaining(residuals: SeriesResiduals, axes: "Axes") -> None:
    """Draw the correlation at each distance, with the limits that chance would keep it within."""
    from lineal.display.plots import diagnostics, style

    tests = [_rows_apart(residuals, rows_apart) for rows_apart in range(1, _MOST_ROWS_APART + 1)]
    tests = [test for test in tests if test.n_pairs]
    distances = np.arange(1, len(tests) + 1)
    limits = np.array([NORMAL_95 / math.sqrt(test.n_pairs) for test in tests])
    axes.bar(distances, 2 * limits, 0.5, -limits, color=style.GREY, alpha=0.25, lw=0)
    axes.plot(distances, [test.correlation for test in tests], "o", color=style.BLUE, ms=4)
    diagnostics.zero_line(axes)
    axes.use_sticky_edges = False
    axes.set(xlabel="Times apart (bars show chance)", ylabel="Remaining correlation", xticks=distances)
