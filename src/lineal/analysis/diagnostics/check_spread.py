"""Checks of how the residuals are spread."""

import math
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lineal.analysis.classical.shapiro import MOST_SHAPIRO_ROWS
from lineal.analysis.diagnostics.finding import Finding, Limits, Verdict, checked_rows, panel
from lineal.analysis.diagnostics.ncv import auxiliary_regression
from lineal.analysis.diagnostics.remedies import ROBUST_REGRESSION, suits_box_cox
from lineal.display import apa
from lineal.models.core.capabilities import LeastSquares
from lineal.models.core.model import Model
from lineal.models.core.overdispersion import Overdispersion
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.correlation import column_matrix
from lineal.numerics.descriptive.moments import Moments
from lineal.numerics.distributions.tails import f_p_value
from lineal.numerics.glm.families import Binomial, Family
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.prose import say

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SPREAD_LIMITS = Limits(caution=1.3, problem=1.6)
_SHAPE_LIMITS = Limits(caution=0.65, problem=1)
DISPERSION_LIMITS = Limits(caution=1.2, problem=1.5)
_LEAST_SPREAD = 1e-12
# The coefficients are near normal with this many residual degrees of freedom, or more as the residuals are less so.
_CENTRAL_LIMIT_DF = 100


@dataclass(frozen=True, order=True)
class SpreadTest:
    """Glejser's test of a trend in the absolute residuals.

    Attributes:
        p_value: The p-value of the trend's F test.
        along: What the trend runs along, in words.
        ratio: The mean absolute residual in the trend's top third, over that in its bottom third.
    """

    p_value: float
    along: str
    ratio: float


def constant_variance(residuals: Residuals, is_robust: bool) -> Finding:
    """Regress the absolute residuals on the fitted values, and on the predictors."""
    tests = _spread_tests(residuals)
    test = min(tests, default=SpreadTest(math.nan, "", math.nan))
    p_value = min(test.p_value * len(tests), 1)
    verdict = _SPREAD_LIMITS.verdict(p_value, test.ratio)

    message = f"The residuals spread {test.ratio:.1f} times as widely at one end of {test.along} as at the other"
    if verdict == "ok":
        message = "There is no clear sign that the residuals spread unequally."
    elif is_robust:
        verdict = "ok"
        message += ", which the fit's robust errors allow for."
    else:
        message += ", so the standard errors are off."
    remedy = "refit with vcov='HC3'"
    if not residuals.fit.is_generalised:
        remedy += ", or li.gls(fit.formula, data, variance=li.var_power())"
    draw = panel(residuals, "scale_location")
    return Finding("constant variance", verdict, "ratio of spreads", test.ratio, p_value, message, remedy, draw)


def _spread_tests(residuals: Residuals) -> list[SpreadTest]:
    rows = checked_rows(residuals)
    rows = rows[residuals.leverage[rows] < 1]
    sizes = np.abs(residuals.standardised[rows])
    tests = [
        _spread_test(sizes, column_matrix([residuals.eta[rows]]), "the fitted values"),
        _spread_test(sizes, residuals.problem.matrix.subset(rows), "the predictors"),
    ]
    return [test for test in tests if test is not None]


def _spread_test(sizes: Array, matrix: ImplicitMatrix, along: str) -> SpreadTest | None:
    """Test for a trend along a matrix's columns, if there is anything to test."""
    solution = auxiliary_regression(sizes, matrix)
    df = solution.rank - 1
    df_residual = len(sizes) - solution.rank
    if not df or df_residual < 2 or not solution.rss[0]:
        return None
    statistic = np.sum(solution.effects[1:] ** 2) / df / (solution.rss[0] / df_residual)
    p_value = float(f_p_value(statistic, df, df_residual))
    trend = matrix.times(solution.coef[:, 0])
    return SpreadTest(p_value, along, _ratio_of_thirds(sizes, trend))


def _ratio_of_thirds(sizes: Array, trend: Array) -> float:
    """Return the mean size in the top third of a trend over that in the bottom third, keeping ties together."""
    low, high = np.quantile(trend, [1 / 3, 2 / 3], method="nearest")
    is_top = trend >= high
    if high == low and trend.max() > low:
        is_top = trend > low
    if is_top.all():
        return 1.0
    is_bottom = ~is_top & (trend <= low)
    return float(sizes[is_top].mean() / max(sizes[is_bottom].mean(), _LEAST_SPREAD))


@dataclass(frozen=True)
class Shape:
    """The skew and excess kurtosis of some values, with the p-value of Shapiro and Wilk's test."""

    skew: float
    kurtosis: float
    p_value: float

    @classmethod
    def of(cls, values: Array) -> "Shape":
        skew, kurtosis = Moments.of(values).shape
        return cls(skew, kurtosis, math.nan if math.isnan(skew) else _shapiro_p_value(values))

    @property
    def size(self) -> float:
        return max(abs(self.skew), abs(self.kurtosis) / 2)

    @property
    def in_words(self) -> str:
        return say("skew {}, excess kurtosis {}", apa.fixed(self.skew, 1), apa.fixed(self.kurtosis, 1))

    def verdict(self, p_value: float) -> Verdict:
        """Grade the departure from normal, at a p-value that allows for any other tests."""
        return _SHAPE_LIMITS.verdict(p_value, self.size)


def normality(model: Model, residuals: Residuals) -> Finding:
    """Test the standardised residuals by Shapiro and Wilk's test, and measure their skew and kurtosis."""
    values = residuals.standardised[residuals.counted]
    shape = Shape.of(values[np.isfinite(values)])
    verdict = shape.verdict(shape.p_value)

    message = say("The residuals are not normal ({}).", shape.in_words)
    if verdict == "ok":
        message = say("The residuals show no clear and large departure from normal ({}).", shape.in_words)
    elif residuals.fit.df_residual > _CENTRAL_LIMIT_DF * (1 + shape.skew**2 + abs(shape.kurtosis) / 4):
        verdict = "caution"
        message += " With so many rows the tests hold, but prediction intervals do not."
    else:
        message += " Tests and intervals may be off."
    remedy = _normality_remedy(model, residuals, has_heavy_tails=shape.kurtosis > 0)
    draw = panel(residuals, "qq")
    return Finding("normality", verdict, "|skew|, or half |kurtosis|", shape.size, shape.p_value, message, remedy, draw)


def _normality_remedy(model: Model, residuals: Residuals, has_heavy_tails: bool) -> str:
    if suits_box_cox(model, residuals):
        remedy = "li.box_cox(fit)"
    else:
        remedy = "li.influence(fit).outlier_test(), or li.glm with a family that suits"
    if has_heavy_tails and model.capability(LeastSquares) is not None:
        remedy += f"; for outliers, {ROBUST_REGRESSION}"
    return remedy


def _shapiro_p_value(values: Array) -> float:
    from scipy import stats

    if len(values) <= 3:
        return math.nan
    if len(values) > MOST_SHAPIRO_ROWS:
        values = np.random.default_rng(0).choice(values, MOST_SHAPIRO_ROWS, replace=False)
    return float(stats.shapiro(values).pvalue)


def overdispersion(residuals: Residuals, family: Family, is_robust: bool, test: Overdispersion) -> Finding:
    """Compare Pearson's statistic with its degrees of freedom."""
    ratio = test.ratio
    verdict = DISPERSION_LIMITS.verdict(test.p_value, ratio)

    message = f"The variance is {ratio:.2f} times what its family assumes"
    if verdict == "ok":
        message += "."
    elif family.quasi or is_robust:
        verdict = "ok"
        message = f"The dispersion is {ratio:.2f}, which the fit's errors allow for."
    else:
        message += ", so the standard errors are too small."
    if isinstance(family, Binomial):
        remedy = "refit with family='quasibinomial'"
    else:
        remedy = "refit with family='negative_binomial' or 'quasipoisson'"
    draw = partial(draw_dispersion, residuals)
    return Finding("overdispersion", verdict, "variance ratio", ratio, test.p_value, message, remedy, draw)


def draw_dispersion(residuals: Residuals, axes: "Axes") -> None:
    from lineal.display.plots import diagnostics, style

    rows = residuals.counted
    diagnostics.smoothed(axes, residuals.means[rows], residuals.pearson[rows] ** 2, robust=False)
    axes.axhline(1, color=style.GREY, ls="--", lw=0.9)
    axes.set(xlabel="Fitted value", ylabel="Squared Pearson residual")
