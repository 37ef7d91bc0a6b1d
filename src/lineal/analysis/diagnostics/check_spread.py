"""Checks of how the residuals are spread."""

import math
from functools import partial
from typing import Any

import numpy as np

from lineal.analysis.classical.shapiro import MOST_SHAPIRO_ROWS
from lineal.analysis.diagnostics.durbin_watson import durbin_watson, lag_panel
from lineal.analysis.diagnostics.finding import BEYOND_CHANCE, Finding, checked_rows, graded, panel
from lineal.analysis.diagnostics.ncv import regressed
from lineal.models.core.model import Model
from lineal.models.core.residuals import Residuals
from lineal.numerics.descriptive.correlation import column_matrix
from lineal.numerics.descriptive.moments import Moments
from lineal.numerics.distributions.tails import chisq_p_value, f_p_value
from lineal.numerics.glm.families import Binomial

_SERIAL_TEST_ROWS = 50_000


def constant_variance(fit: Residuals, is_robust: bool) -> Finding:
    """Regress the residuals' sizes on the fitted values, and on the predictors; compare the top and bottom thirds."""
    rows = checked_rows(fit)
    rows = rows[fit.leverage[rows] < 1]
    sizes, tests = np.abs(fit.standardised[rows]), []
    for name, matrix in (
        ("the fitted values", column_matrix([fit.eta[rows]])),
        ("the predictors", fit.problem.matrix.subset(rows)),
    ):
        solution = regressed(sizes, matrix)
        if (df := solution.rank - 1) and len(rows) > solution.rank + 1 and solution.rss[0]:
            statistic = np.sum(solution.effects[1:] ** 2) / df / (solution.rss[0] / (len(rows) - solution.rank))
            trend = matrix.times(solution.coef[:, 0])
            low, high = np.quantile(trend, [1 / 3, 2 / 3], method="nearest")
            top = trend >= high if high > low else trend > low if trend.max() > low else trend >= low
            ratio = sizes[top].mean() / max(sizes[~top & (trend <= low)].mean(), 1e-12) if not top.all() else 1.0
            tests.append((float(f_p_value(statistic, df, len(rows) - solution.rank)), name, float(ratio)))
    p_value, name, ratio = min(tests, default=(math.nan, "", math.nan))
    verdict = graded(p_value := min(p_value * len(tests), 1), ratio, 1.3, 1.6)
    message = f"The residuals spread {ratio:.1f} times as widely at one end of {name} as at the other"
    if verdict == "ok":
        message = "There is no clear sign that the residuals spread unequally"
    elif is_robust:
        verdict, message = "ok", message + ", which the fit's robust errors allow for"
    else:
        message += ", so the standard errors are off"
    remedy = "refit with vcov='HC3'" + ("" if fit.fit.is_generalised else ", or li.gls(..., variance=li.var_power())")
    return Finding(
        "constant variance",
        verdict,
        "ratio of spreads",
        ratio,
        p_value,
        message + ".",
        remedy,
        panel(fit, "scale_location"),
    )


def normality(fit: Residuals) -> Finding:
    from scipy import stats

    values = fit.standardised[fit.counted]
    values = values[np.isfinite(values)]
    skew, kurtosis = Moments.of(values).shape
    sample = (
        values
        if len(values) <= MOST_SHAPIRO_ROWS
        else np.random.default_rng(0).choice(values, MOST_SHAPIRO_ROWS, replace=False)
    )
    p_value = float(stats.shapiro(sample).pvalue) if len(values) > 3 and not math.isnan(skew) else math.nan
    size = max(abs(skew), abs(kurtosis) / 2)
    verdict, shape = graded(p_value, size, 0.65, 1), f"skew {skew:.1f}, excess kurtosis {kurtosis:.1f}"
    message = f"The residuals show no clear and large departure from normal ({shape})."
    if verdict != "ok":
        # With enough rows, the coefficients are normal whatever the residuals are.
        many = fit.fit.df_residual > 100 * (1 + skew**2 + abs(kurtosis) / 4)
        harm = (
            "With so many rows the tests hold, but prediction intervals do not"
            if many
            else "Tests and intervals may be off"
        )
        verdict, message = "caution" if many else verdict, f"The residuals are not normal ({shape}). {harm}."
    remedy = (
        "li.box_cox(fit)"
        if fit.response.min() > 0
        else "li.influence(fit).outlier_test(), or li.glm with a family that suits"
    )
    return Finding("normality", verdict, "|skew|, or half |kurtosis|", size, p_value, message, remedy, panel(fit, "qq"))


def independence(model: Model, fit: Residuals) -> Finding:
    residuals = fit.pearson[fit.counted]
    correlation = float(residuals[1:] @ residuals[:-1] / (residuals @ residuals))
    large = fit.fit.n > max(_SERIAL_TEST_ROWS, 1000 * fit.fit.solution.rank)
    p_value = float(chisq_p_value(fit.fit.n * correlation**2, 1) if large else durbin_watson(model).figures["p_value"])
    verdict, remedy = (
        graded(p_value, abs(correlation), 0.1, 0.3) if p_value < BEYOND_CHANCE else "ok",
        "refit with cluster= naming what the rows share",
    )
    message = f"Neighbouring rows' residuals correlate at {correlation:.2f}"
    if verdict == "ok":
        message = "Neighbouring rows show no clear relation; only the design can show that no others have one."
    elif "cluster" in fit.problem.options:
        verdict, message = "ok", message + ", which clustered errors allow for within clusters."
    elif (np.diff(fit.response) >= 0).all() or (np.diff(fit.response) <= 0).all():
        verdict, message = (
            "caution",
            "The rows run in the order of the response. Unless that is time, it says nothing of independence.",
        )
    else:
        message += ". If the order reflects time or groups, the standard errors are off."
    return Finding(
        "independence",
        verdict,
        "lag-1 correlation",
        correlation,
        p_value,
        message,
        remedy,
        partial(lag_panel, residuals=residuals),
    )


def overdispersion(fit: Residuals, is_robust: bool) -> Finding:
    assert fit.fit.family is not None
    pearson = float(fit.pearson @ fit.pearson)
    ratio, p_value = (
        pearson / fit.fit.df_residual,
        float(chisq_p_value(pearson, fit.fit.df_residual)),
    )
    verdict = graded(p_value, ratio, 1.2, 1.5)
    message = f"The variance is {ratio:.2f} times what the {fit.fit.family.name} family assumes"
    if verdict != "ok" and (fit.fit.family.quasi or is_robust):
        verdict, message = "ok", f"The dispersion is {ratio:.2f}, which the fit's errors allow for"
    remedy = (
        "refit with family='quasibinomial'"
        if isinstance(fit.fit.family, Binomial)
        else "refit with family='negative_binomial' or 'quasipoisson'"
    )

    draw = partial(_draw_dispersion, fit)
    ending = "." if verdict == "ok" else ", so the standard errors are too small."
    return Finding("overdispersion", verdict, "variance ratio", ratio, p_value, message + ending, remedy, draw)


def _draw_dispersion(fit: Residuals, axes: Any) -> None:
    from lineal.display.plots import diagnostics, style

    diagnostics.smoothed(axes, fit.means[fit.counted], fit.pearson[fit.counted] ** 2, robust=False)
    axes.axhline(1, color=style.GREY, ls="--", lw=0.9)
    axes.set(xlabel="Fitted value", ylabel="Squared Pearson residual")
