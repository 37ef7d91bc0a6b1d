"""Profile-likelihood limits for the coefficients of a generalised linear model."""

import math

import numpy as np

from lineal.models.glm.fitting import Maximum
from lineal.numerics.arrays import Array
from lineal.numerics.glm.irls import Optimum, maximise

_MOST_STEPS = 60


def profile_limits(maximum: Maximum, rise: float) -> Array:
    """Return, for each kept coefficient, the two values at which the objective is `rise` above its least."""
    solution = maximum.solution
    best = maximum.optimum
    free = solution.predictors[solution.kept]
    limits = np.empty((len(free), 2))
    for j, column in enumerate(free):
        error = float(np.linalg.norm(solution.inverse[j]))
        # The other coefficients follow this one along their regression on it.
        direction = np.zeros(len(best.point.coef))
        direction[free] = solution.inverse @ solution.inverse[j] / error**2
        drift = 0.0 if best.divergence is None else best.divergence.coef[column]
        is_infinite = 1e-7 * error < abs(drift) < 1e3 * error
        estimate = best.point.coef[column]
        for side, sign in enumerate((-1, 1)):
            if is_infinite and drift * sign > 0:
                limits[j, side] = sign * math.inf
                continue
            guess = abs(estimate) if is_infinite else math.sqrt(rise) * error
            limits[j, side] = estimate + sign * _distance(maximum, np.delete(free, j), sign * direction, rise, guess)
    return limits


def _conditional_maximum(maximum: Maximum, others: Array, direction: Array, distance: float) -> Optimum | None:
    """Move one coefficient, and fit the `others` from where the direction takes them."""
    likelihood = maximum.likelihood
    best = maximum.optimum
    start = best.point.moved(likelihood.point(direction), distance)
    is_separated = best.divergence is not None
    if is_separated:  # Far out, the likelihood is too flat to start from.
        coef = start.coef.copy()
        coef[others] = 0
        start = likelihood.point(coef)
    return maximise(likelihood, others, start, from_data=is_separated, tolerance=1e-10)


def _distance(maximum: Maximum, others: Array, direction: Array, rise: float, guess: float) -> float:
    """The root of the rise is nearly linear in the distance, so secants within a bracket need few fits."""
    target = math.sqrt(rise)
    low = 0.0
    high = math.inf
    last_guess = 0.0
    last_root = 0.0
    best = maximum.optimum
    directions = [direction]
    for _ in range(_MOST_STEPS):
        fits = [_conditional_maximum(maximum, others, each, guess) for each in directions]
        found = min(filter(None, fits), key=lambda fit: fit.objective, default=None)
        root = math.inf if found is None else math.sqrt(max(found.objective - best.objective, 0))
        if abs(root - target) < 1e-7 * target:
            return guess
        if found is not None and root < target:
            low = guess
            # Firth's penalised likelihood can have several peaks, so the profile's own path is followed as well.
            if maximum.likelihood.is_penalised:
                directions = [direction, (found.point.coef - best.point.coef) / guess]
        else:
            high = guess
        slope = (root - last_root) / (guess - last_guess or math.nan)
        secant = guess + (target - root) / (slope or math.nan)
        last_guess = guess
        last_root = root
        guess = secant if low < secant < min(high, 4 * guess) else min((low + high) / 2, 2 * guess)
    return math.inf if high == math.inf else math.nan
