"""Estimating a variance function, by turns with the coefficients, to which its parameters are orthogonal."""

import numpy as np

from lineal.data.columns import Factor
from lineal.errors import LinealError
from lineal.formula.operators import numbers
from lineal.models.core.problem import LoadedProblem
from lineal.models.linear.fitted_variance import FittedVariance, Method, log_sd
from lineal.models.linear.solving import LinearWorkingModel
from lineal.models.linear.variance_functions import VarianceFunction
from lineal.numerics.arrays import Array

_MOST_STEPS = 500
_WIDEST_LOG_SD = 100
_CONVERGED = 1e-9  # The largest relative change in a weight.


def fit_with_variance(
    problem: LoadedProblem, function: VarianceFunction | None, method: Method
) -> tuple[LinearWorkingModel, FittedVariance]:
    """Alternate weighted least squares with a scoring step for θ."""
    theta = last_step = last_move = np.zeros(0)
    centre = 0.0
    weights: Array | None = None
    covariate: Array | Factor | None = None
    for _ in range(_MOST_STEPS):
        fit = LinearWorkingModel.fitted_to(problem, weights)
        if fit.df_residual < 2 or not fit.deviance:
            raise LinealError("gls needs a response with some residual variation. Use fewer terms, or lm.")
        current = FittedVariance(function, method, theta, centre)
        if function is None:
            return fit, current
        rows = fit.on(problem)
        if covariate is None or function.of is None:
            covariate = variance_covariate(problem, function, rows.means)
        expected = 1 - rows.leverage if method == "REML" else np.ones(fit.n)
        step = _scoring_step(covariate, rows.pearson**2 * (expected.sum() / fit.deviance), expected)
        move = step
        if len(theta) == 1 and function.of is not None:
            move = _secant_move(step, last_step, last_move)
        last_step = step
        last_move = move
        theta = theta + move if len(theta) else move

        logs = log_sd(covariate, theta)
        if not np.ptp(logs) < _WIDEST_LOG_SD:
            break
        centre = float(logs.mean())
        last_weights = weights
        weights = np.exp(-2 * (logs - centre))
        if last_weights is not None and np.abs(weights / last_weights - 1).max() < _CONVERGED:
            return fit, current
    raise LinealError(f"The variance function ({function}) did not converge. Try another, or lm with vcov='HC3'.")


def _secant_move(step: Array, last_step: Array, last_move: Array) -> Array:
    """With one parameter and a fixed covariate, the last two steps give a secant to where the step is zero."""
    fall = last_step - step
    if 0.2 * last_move[0] ** 2 < fall[0] * last_move[0] < 5 * last_move[0] ** 2:
        return np.asarray(step * last_move / fall)
    return step


def variance_covariate(problem: LoadedProblem, function: VarianceFunction, means: Array) -> Array | Factor:
    """Return the groups, or what the logarithm of the SD is linear in. `means` are the fitted values."""
    model = problem.model
    if function.kind == "ident":
        return problem.groups("variance")
    values = means if function.of is None else model.used(numbers(model.extras["variance"], f"'{function.of}'"))
    covariate = function.covariate(values)
    if np.ptp(covariate) <= 1e-12 * np.abs(covariate).max():
        raise LinealError(
            f"'{function.of or 'fitted'}' is constant, so the variance cannot depend on it. Name another."
        )
    return covariate


def _scoring_step(covariate: Array | Factor, squares: Array, expected: Array) -> Array:
    """Return the change in θ that brings the standardised squared residuals towards what is expected of them."""
    if isinstance(covariate, Factor):
        found = np.bincount(covariate.codes, squares)
        wanted = np.bincount(covariate.codes, expected)
        is_exact = (wanted < 1e-6) | (found < 1e-14 * wanted)
        if is_exact.any():
            raise LinealError(
                f"The group '{covariate.levels[is_exact.argmax()]}' is fitted exactly, so its variance would be zero. "
                "Merge it with another."
            )
        return np.asarray(np.log(found / wanted) / 2)
    information = (squares + expected) / 2
    centred = covariate - information @ covariate / information.sum()
    step = centred @ (squares - expected) / (2 * information @ centred**2)
    return np.array([step / max(1, abs(step) * centred.std())])
