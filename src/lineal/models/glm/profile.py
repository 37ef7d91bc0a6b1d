"""Profile-likelihood limits for the coefficients of a generalised linear model."""

import math

import numpy as np

from lineal.errors import LinealError
from lineal.models.core.estimates import Estimates
from lineal.models.glm.fitting import Maximum, design_summary
from lineal.numerics.arrays import Array
from lineal.numerics.curves.profile_path import ProfilePath, distance_to_limit
from lineal.numerics.distributions.tails import t_critical
from lineal.numerics.glm.irls import MOST_STEPS, Optimum, maximise
from lineal.numerics.linalg.least_squares import solve

_MOST_TRIAL_STEPS = 25


def profile_limits(maximum: Maximum, rise: float) -> Array:
    """Return, for each kept coefficient, the two values at which the objective is `rise` above its least."""
    solution = maximum.solution
    best = maximum.optimum
    if best.divergence is not None:
        return _limits_under_separation(maximum, best.divergence.coef, rise)
    free = solution.predictors[solution.kept]
    limits = np.empty((len(free), 2))
    for j, column in enumerate(free):
        error = float(np.linalg.norm(solution.inverse[j]))
        # The other coefficients follow this one along their regression on it.
        direction = np.zeros(len(best.point.coef))
        direction[free] = solution.inverse @ solution.inverse[j] / error**2
        profile = _Profile(maximum, np.delete(free, j), direction, rise)
        guess = math.sqrt(rise) * error
        changes = [profile.change_at_limit(sign, guess) for sign in (-1, 1)]
        limits[j] = best.point.coef[column] + np.array(changes)
    return limits


def profile_rise(estimates: Estimates, level: float) -> float:
    """Return the rise in deviance at the limits, at a dispersion of 1."""
    if estimates.is_robust:
        raise LinealError("A profile interval would ignore the fit's robust errors. Use interval='wald'.")
    return float(t_critical(level, math.inf) ** 2)


def _limits_under_separation(maximum: Maximum, divergence: Array, rise: float) -> Array:
    solution = maximum.solution
    likelihood = maximum.likelihood
    free = solution.predictors[solution.kept]
    unweighted = solve(design_summary(likelihood), free, free[:0], np.zeros(len(free))).inverse
    limits = np.empty((len(free), 2))
    for j, column in enumerate(free.tolist()):
        path = np.zeros(likelihood.width)
        path[free] = unweighted @ unweighted[j]
        reach = math.sqrt(path[column] * likelihood.totals.weight)
        profile = _SeparatedProfile(maximum, column, path, reach, rise)
        error = float(np.linalg.norm(solution.inverse[j]))
        is_unbounded = abs(divergence[column]) > 1e-7 * error
        limits[j] = profile.limits_of_unbounded() if is_unbounded or error > 1e3 * reach else profile.limits(error)
    return limits


class _Profile:
    """One coefficient's profile. The `others` are fitted, starting from where the `direction` takes them."""

    def __init__(self, maximum: Maximum, others: Array, direction: Array, rise: float) -> None:
        self._likelihood = maximum.likelihood
        self._best = maximum.optimum
        self._others = others
        self._direction = direction
        self._rise = rise
        self._path = direction

    def change_at_limit(self, sign: int, guess: float) -> float:
        """Return the change in the coefficient at its lower or upper limit."""
        self._path = self._direction
        distance = distance_to_limit(self._root_of_rise, sign, self._rise, guess)
        if self._likelihood.is_penalised and math.isfinite(distance) and self._moves_to_higher_peak(sign * distance):
            distance = distance_to_limit(self._root_of_rise, sign, self._rise, distance)
        return sign * distance

    def _root_of_rise(self, change: float) -> float:
        """Move the coefficient, and return the square root of the objective's least rise."""
        found = self._fitted(change * self._path)
        if found is None:
            return math.inf
        rise = max(found.objective - self._best.objective, 0)
        if self._likelihood.is_penalised and rise < self._rise:  # A straight line could lead to another peak.
            self._follow(found, change)
        return math.sqrt(rise)

    def _moves_to_higher_peak(self, change: float) -> bool:
        """Firth's penalised likelihood can have several peaks, so at a limit the others are started afresh."""
        best = self._best.point.coef
        starts = [change * self._direction for _ in range(3)]
        starts[1][self._others] = -best[self._others]
        starts[2][self._others] = 2 * best[self._others]
        fits = filter(None, (self._fitted(start, _MOST_TRIAL_STEPS) for start in starts))
        found = min(fits, key=lambda fit: fit.objective, default=None)
        if found is None or found.objective - self._best.objective > self._rise * (1 - 1e-5):
            return False
        self._follow(found, change)
        return True

    def _follow(self, found: Optimum, change: float) -> None:
        self._path = (found.point.coef - self._best.point.coef) / change

    def _fitted(self, changes: Array, most_steps: int = MOST_STEPS) -> Optimum | None:
        start = self._best.point.moved(self._likelihood.point(changes))
        return maximise(self._likelihood, self._others, start, most_steps=most_steps, tolerance=1e-10)


class _SeparatedProfile(ProfilePath):
    """One coefficient's profile, in a fit that diverges. `path` moves it with the least change in the predictor."""

    def __init__(self, maximum: Maximum, column: int, path: Array, reach: float, rise: float) -> None:
        likelihood = maximum.likelihood
        free = maximum.solution.predictors[maximum.solution.kept]
        self._likelihood = likelihood
        self._least = maximum.optimum.objective
        self._others = free[free != column]
        null = likelihood.constant(likelihood.link_of_mean if 0 in free else 0).coef
        gradient = np.eye(likelihood.width)[column]
        super().__init__(
            maximum.optimum.point.coef, np.nan_to_num(null, posinf=0, neginf=0), gradient, path, reach, rise
        )

    def _deviance(self, point: Array) -> float:
        found = self._likelihood.evaluate(self._likelihood.point(point))
        return math.inf if found is None else found.objective

    def _fitted(self, start: Array) -> tuple[Array, float] | None:
        found = maximise(self._likelihood, self._others, self._likelihood.point(start), tolerance=1e-10)
        if found is None or not found.is_settled:
            return None
        return found.point.coef, found.objective - self._least
