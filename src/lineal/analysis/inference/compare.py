"""Tests between nested models."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from lineal.analysis.inference.anova_table import Anova
from lineal.analysis.inference.nesting import added_space, require_same_rows
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, listing, require_choice, warn
from lineal.models.core.regression import Regression
from lineal.models.glm.glm import GeneralisedModel
from lineal.models.linear.gls import VarianceModel
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import chisq_p_value, f_p_value

_ABOVE = "Each model is tested against the one above it."


def chosen_test(fit: Regression, test: str | None) -> str:
    """ "LR", "F" or "Wald"."""
    test = {"Chisq": "LR", "LRT": "LR", "wald": "Wald"}.get(test or "", test)
    if fit.robust:
        allowed: tuple[str, ...] = ("Wald",) if fit.is_generalised else ("Wald", "F")
    elif isinstance(fit, GeneralisedModel):
        allowed = ("LR", "Wald", "F") if fit.family.free_dispersion else ("LR", "Wald")
    else:
        allowed = ("F",)
    if test == "F" and "F" not in allowed:
        raise LinealError(
            "test='F' needs an estimated dispersion and classical errors. Use a quasi family, or leave it out."
        )
    require_choice("test", test or allowed[0], allowed)
    return "Wald" if fit.robust else test or allowed[0]


def tested(
    chi_squared: Array, df: Array, fit: Regression, test: str, df_residual: Any = None
) -> tuple[str, dict[str, Array]]:
    """The statistic's symbol, and its columns."""
    df = np.where(df != 0, np.abs(df), np.nan)
    if fit.is_generalised and test != "F" and not ("cluster" in fit.problem.options and fit.covariance.df < np.inf):
        return "χ²", {"statistic": chi_squared + 0 * df, "p_value": chisq_p_value(chi_squared, df)}
    below = fit.covariance.df if df_residual is None else df_residual
    return "F", {"statistic": chi_squared / df, "p_value": f_p_value(chi_squared / df, df, below)}


def warn_if_untestable(fit: Regression, names: Sequence[str]) -> None:
    if names and fit.robust:
        warn(
            f"The robust covariance is singular for {listing(names)}, so there is no test. There are too few clusters "
            "or rows for so many coefficients; use fewer terms."
        )


def compare(fits: Sequence[Regression], test: str | None = None) -> Anova:
    """As in R, classical tests all use the largest model's dispersion. A robust test uses the larger of its pair."""
    for before, after in itertools.pairwise(fits):
        require_same_rows(before, after)
    if any(isinstance(fit, VarianceModel) for fit in fits):
        return _compare_variances(fits)
    largest = min(reversed(fits), key=lambda fit: fit.df_residual)
    test, rows = chosen_test(largest, test), [(np.nan,) * 4]
    for before, after in itertools.pairwise(fits):
        small, large = sorted((before, after), key=lambda fit: fit.solution.rank)
        if (small.robust and not large.robust) or large.robust != largest.robust:
            raise LinealError("Some of the models have robust errors and some have not. Fit them all alike.")
        basis, effects = added_space(small, large)
        if largest not in (small, large):
            added_space(large, largest)
        covariance, sign = (large if test == "Wald" else largest).covariance, 1 if large is after else -1
        if isinstance(large, GeneralisedModel) and test != "Wald":
            fall = _likelihood_ratio(small, large)
            chi_squared = fall / covariance.dispersion
        else:
            fall, chi_squared = np.sum((effects @ basis) ** 2), covariance.wald(basis, effects)
            warn_if_untestable(large, [large.formula] if basis.size and np.isnan(chi_squared) else [])
        rows.append((sign * basis.shape[1], sign * fall, chi_squared, covariance.df))
    df, falls, statistics, df_tests = np.array(rows, float).T
    symbol, figures = tested(statistics, df, largest, test, df_tests)
    columns = {
        "term": [fit.formula for fit in fits],
        "df_residual": [fit.df_residual for fit in fits],
        "deviance": [fit.deviance for fit in fits],
        "df": df,
        **({} if largest.is_generalised else {"sumsq": falls}),
    }
    headings = {"term": "Model", "deviance": "Res. Deviance" if largest.is_generalised else "RSS"}
    title = "Comparison of nested models" + {"Wald": ", Wald tests", "LR": ", likelihood-ratio tests"}.get(test, "")
    return Anova(title, tidy_frame(columns | figures), symbol, df_tests, [_ABOVE, *largest.notes()], headings)


def _likelihood_ratio(small: Regression, large: GeneralisedModel) -> float:
    if large.settings.firth:
        raise LinealError("Firth fits have different penalties. Use anova(larger, type=2), or test='Wald'.")
    fall = 2 * (large.log_lik - small.log_lik) if large.settings.estimates_theta else small.deviance - large.deviance
    return max(fall, 0)


def _compare_variances(given: Sequence[Regression]) -> Anova:
    """Likelihood ratios. A plain lm counts as a gls with constant variance."""
    methods = {fit.method for fit in given if isinstance(fit, VarianceModel)}
    if len(methods) > 1 or any(fit.robust or fit.prior_weights is not None for fit in given):
        raise LinealError("Compare gls fits by one method, with each other or with a plain lm. Fit them all alike.")
    (method,) = methods
    fits = [
        fit if isinstance(fit, VarianceModel) else VarianceModel.estimated(fit.problem, None, method) for fit in given
    ]
    for pair in itertools.pairwise(fits):
        small, large = sorted(pair, key=lambda fit: fit.parameter_count)
        added_space(small, large)
        if method == "REML" and set(small.problem.design.names) != set(large.problem.design.names):
            raise LinealError("REML likelihoods of different predictors cannot be compared. Fit both with method='ML'.")
        if not _variance_inside(small, large):
            raise LinealError(
                f"The variance functions are not nested ({small.variance}; {large.variance}). Compare their AIC in"
                " glance()."
            )
    counts, log_lik = np.array([[fit.parameter_count, fit.log_lik] for fit in fits]).T
    df = np.diff(counts, prepend=np.nan)
    statistic = np.maximum(2 * np.diff(log_lik, prepend=np.nan) * np.where(df == 0, np.nan, np.sign(df)), 0)
    columns = {
        "term": [fit.formula + (f"; {fit.variance}" if fit.variance else "") for fit in fits],
        "n_parameters": counts.astype(int),
        **{key: [fit.figures[key] for fit in fits] for key in ("aic", "bic", "log_lik")},
        "df": df,
        "statistic": statistic,
        "p_value": chisq_p_value(statistic, np.abs(df)),
    }
    headings = {"term": "Model", "n_parameters": "Parameters", "aic": "AIC", "bic": "BIC", "log_lik": "Log-lik."}
    return Anova(f"Likelihood-ratio tests by {method}", tidy_frame(columns), "χ²", np.inf, [_ABOVE], headings)


def _variance_inside(small: VarianceModel, large: VarianceModel) -> bool:
    if small.variance is None or small.variance == large.variance:
        return True
    if large.variance is None or large.variance.kind != "ident" or small.weights is None:
        return False
    groups = large.problem.groups("variance")
    of_group = np.zeros(len(groups.levels))
    of_group[groups.codes] = small.weights
    return bool(np.allclose(of_group[groups.codes], small.weights, rtol=1e-9, atol=0))
