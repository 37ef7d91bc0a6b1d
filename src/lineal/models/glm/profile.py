"""Profile-likelihood limits for the coefficients of a generalised linear model."""

import math

import numpy as np

from lineal.errors import LinealError
from lineal.models.core.estimates import Estimates
from lineal.models.glm.fitting import Maximum, design_summary
from lineal.numerics.arrays import Array
from lineal.numerics.curves.profile_path import ProfilePath, distance_to_limit
from lineal.numerics.distributions.tails import t_critical
from lineal.numerics.glm.irls import Optimum, maximise
from lineal.numerics.linalg.least_squares import solve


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
        changes = [sign * distance_to_limit(profile.root_of_rise, sign, rise, guess) for sign in (-1, 1)]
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
        self._path_on_side: dict[bool, Array] = {}

    def root_of_rise(self, distance: float) -> float:
        """Move the coefficient, and return the square root of the objective's least rise."""
        side = distance > 0
        straight = self._best.point.coef + distance * self._direction
        starts = [straight]
        if self._likelihood.is_penalised:  # Firth's penalised likelihood can have several peaks.
            starts += [self._with_others(straight, factor * self._best.point.coef) for factor in (0, 3)]
            if side in self._path_on_side:
                starts.append(self._best.point.coef + distance * self._path_on_side[side])
        found = min(filter(None, map(self._fitted, starts)), key=lambda fit: fit.objective, default=None)
        if found is None:
            return math.inf
        rise = max(found.objective - self._best.objective, 0)
        if rise < self._rise:
            self._path_on_side[side] = (found.point.coef - self._best.point.coef) / distance
        return math.sqrt(rise)

    def _with_others(self, coef: Array, source: Array) -> Array:
        changed = coef.copy()
        changed[self._others] = source[self._others]
        return changed

    def _fitted(self, coef: Array) -> Optimum | None:
        best = self._best.point
        start = best.moved(self._likelihood.point(coef - best.coef))
        return maximise(self._likelihood, self._others, start, tolerance=1e-10)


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
