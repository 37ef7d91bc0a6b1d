"""Profile-likelihood limits for the coefficients of a generalised linear model."""

import math

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.glm.irls import Likelihood, Outcome, maximise
from lineal.numerics.linalg.least_squares import Solution


def profile_limits(likelihood: Likelihood, best: Outcome, solution: Solution, rise: float) -> Array:
    """For each kept coefficient, the two values at which the objective is `rise` above its least."""
    free, inverse = solution.predictors[solution.kept], solution.inverse
    limits = np.empty((len(free), 2))
    for j, column in enumerate(free):
        # The others follow this coefficient along their regression on it.
        along, error = np.zeros(len(best.point.coef)), float(np.linalg.norm(inverse[j]))
        along[free] = inverse @ inverse[j] / error**2
        escape = 0.0 if best.escape is None else best.escape.coef[column]
        runs_off = best.escape is not None and abs(escape) * 1e-3 < error and abs(escape) > 1e-7 * error
        for side, sign in enumerate((-1, 1)):
            if runs_off and escape * sign > 0:
                limits[j, side] = sign * math.inf
                continue
            guess = abs(best.point.coef[column]) if runs_off else math.sqrt(rise) * error
            distance = _distance(likelihood, best, np.delete(free, j), sign * along, rise, guess)
            limits[j, side] = best.point.coef[column] + sign * distance
    return limits


def _distance(likelihood: Likelihood, best: Outcome, others: Array, along: Array, rise: float, guess: float) -> float:
    """The root of the rise is nearly linear in the distance, so secants within a bracket need few fits."""
    target, low, high, last = math.sqrt(rise), 0.0, math.inf, (0.0, 0.0)
    for _ in range(60):
        start = best.point.moved(likelihood.point(along), guess)
        if best.escape is not None:  # Far out, the likelihood is too flat to start from.
            start = likelihood.point(np.where(np.isin(np.arange(len(along)), others), 0, start.coef))
        found = maximise(likelihood, others, start, fresh=best.escape is not None, tolerance=1e-10)
        root = math.sqrt(max(found.objective - best.objective, 0)) if found else math.inf
        if abs(root - target) < 1e-7 * target:
            return guess
        low, high = (guess, high) if root < target else (low, guess)
        slope = (root - last[1]) / (guess - last[0] or math.nan)
        secant, last = guess + (target - root) / (slope or math.nan), (guess, root)
        guess = secant if low < secant < min(high, 4 * guess) else min((low + high) / 2, 2 * guess)
    return math.inf if high == math.inf else math.nan
