"""Profile-likelihood limits for the coefficients of a generalised linear model."""

import math
from collections.abc import Callable

import numpy as np

from lineal.errors import LinealError
from lineal.models.core.estimates import Estimates
from lineal.models.glm.fitting import Maximum
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import t_critical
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
        profile = _Profile(maximum, np.delete(free, j), direction, rise)
        limits[j] = _limits_around(best.point.coef[column], error, drift, profile.root_of_rise, rise)
    return limits


def profile_rise(estimates: Estimates, level: float) -> float:
    """Return the rise in deviance at the limits, at a dispersion of 1."""
    if estimates.is_robust:
        raise LinealError("A profile interval would ignore the fit's robust errors. Use interval='wald'.")
    return float(t_critical(level, math.inf) ** 2)


def _limits_around(
    estimate: float, error: float, drift: float, root_of_rise: Callable[[float], float], rise: float
) -> list[float]:
    """Return one coefficient's limits. `drift` is its last step, if the fit diverges.

    `root_of_rise` takes a change in the coefficient, and gives the square root of the least rise in the objective.
    """
    is_infinite = 1e-7 * error < abs(drift) < 1e3 * error
    guess = abs(estimate) if is_infinite else math.sqrt(rise) * error
    limits = []
    for sign in (-1, 1):
        if is_infinite and drift * sign > 0:
            limits.append(sign * math.inf)
        else:
            limits.append(estimate + sign * distance_to_limit(root_of_rise, sign, rise, guess))
    return limits


class _Profile:
    """One coefficient's profile. The `others` are fitted, starting from where the `direction` takes them."""

    def __init__(self, maximum: Maximum, others: Array, direction: Array, rise: float) -> None:
        self._likelihood = maximum.likelihood
        self._best = maximum.optimum
        self._others = others
        self._direction = direction
        self._rise = rise
        self._path_on_side: dict[bool, Array] = {}

    def root_of_rise(self, distance: float) -> float:
        """Move the coefficient, and return the square root of the objective's least rise."""
        side = distance > 0
        fits = [self._fitted(self._direction, distance)]
        if side in self._path_on_side:
            fits.append(self._fitted(self._path_on_side[side], distance))
        found = min(filter(None, fits), key=lambda fit: fit.objective, default=None)
        if found is None:
            return math.inf
        rise = max(found.objective - self._best.objective, 0)
        # Firth's penalised likelihood can have several peaks, so the profile's own path is followed as well.
        if self._likelihood.is_penalised and rise < self._rise:
            self._path_on_side[side] = (found.point.coef - self._best.point.coef) / distance
        return math.sqrt(rise)

    def _fitted(self, direction: Array, distance: float) -> Optimum | None:
        likelihood = self._likelihood
        start = self._best.point.moved(likelihood.point(direction), distance)
        is_separated = self._best.divergence is not None
        if is_separated:  # Far out, the likelihood is too flat to start from.
            coef = start.coef.copy()
            coef[self._others] = 0
            start = likelihood.point(coef)
        return maximise(likelihood, self._others, start, from_data=is_separated, tolerance=1e-10)


def distance_to_limit(root_of_rise: Callable[[float], float], sign: int, rise: float, guess: float) -> float:
    """The root of the rise is nearly linear in the distance, so secants within a bracket need few fits."""
    target = math.sqrt(rise)
    low = 0.0
    high = math.inf
    last_guess = 0.0
    last_root = 0.0
    for _ in range(_MOST_STEPS):
        root = root_of_rise(sign * guess)
        if abs(root - target) < 1e-7 * target:
            return guess
        if root < target:
            low = guess
        else:
            high = guess
        slope = (root - last_root) / (guess - last_guess or math.nan)
        secant = guess + (target - root) / (slope or math.nan)
        last_guess = guess
        last_root = root
        guess = secant if low < secant < min(high, 4 * guess) else min((low + high) / 2, 2 * guess)
    return math.inf if high == math.inf else math.nan
