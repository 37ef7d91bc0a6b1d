"""The search for one parameter's profile-likelihood limits, which may be infinite under separation."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from lineal.numerics.arrays import Array

_MOST_STEPS = 60
_NO_RISE = 1e-6  # A rise in deviance that is as good as none.
_FAR = 30  # A typical linear predictor that moves this much has gone from one extreme to the other.
_FURTHEST = 1e4


class ProfilePath(ABC):
    """A profile that remembers its best point at each value so far, and starts each fit from those.

    Args:
        best: The point at which the whole model's search ended.
        null: The null model's point.
        gradient: What gives the parameter's value, in its product with a point.
        direction: A move that changes the parameter with little change in the linear predictors.
        reach: The change in the parameter that can move a typical linear predictor by 1.
        rise: The rise in deviance at the limits.
    """

    def __init__(self, best: Array, null: Array, gradient: Array, direction: Array, reach: float, rise: float) -> None:
        self._null = null
        self._gradient = gradient
        self._direction = direction / (direction @ gradient)
        self._reach = reach
        self._rise = rise
        self._estimate = float(best @ gradient)
        self._null_value = float(null @ gradient)
        self._points = {self._estimate: best}
        self._rises = {self._estimate: 0.0}

    @abstractmethod
    def _deviance(self, point: Array) -> float:
        """Return the deviance at a point, which is infinite or NaN if that is out of range."""

    @abstractmethod
    def _fitted(self, start: Array) -> tuple[Array, float] | None:
        """Fit the other parameters, and return their point with its rise in deviance, unless the search fails."""

    def limits(self, error: float) -> list[float]:
        """Return the limits of a parameter that has a finite estimate, with this standard error."""
        guess = math.sqrt(self._rise) * error
        return [
            self._estimate + sign * distance_to_limit(self._root_of_rise, sign, self._rise, guess) for sign in (-1, 1)
        ]

    def _root_of_rise(self, change: float) -> float:
        if abs(change) > _FURTHEST * (abs(self._estimate) + self._reach):
            return 0.0  # The search for a limit comes this far only if the deviance never rises enough.
        return math.sqrt(self._rise_at(self._estimate + change))

    def limits_of_unbounded(self) -> list[float]:
        """The search stopped at an arbitrary value far out, where fits are hard. So start from the null model's."""
        if self._rise_at(self._null_value) < self._rise:
            return [self._limit_beyond_null(sign) for sign in (-1, 1)]
        limit = self._limit_between(self._estimate, self._null_value)
        return [limit, math.inf] if self._estimate > self._null_value else [-math.inf, limit]

    def _limit_beyond_null(self, sign: int) -> float:
        inside = self._null_value
        distance = 1.0
        while distance < _FURTHEST:
            value = self._null_value + sign * distance * self._reach
            rise = self._rise_at(value)
            if rise >= self._rise:
                return self._limit_between(inside, value)
            if distance >= _FAR and rise < self._rise_at(inside) + _NO_RISE:
                break
            inside = value
            distance *= 2
        return sign * math.inf

    def _limit_between(self, inside: float, outside: float) -> float:
        """The limit is NaN if a fit on the way fails."""
        from scipy.optimize import brentq

        def excess(value: float) -> float:
            rise = self._rise_at(value)
            return math.sqrt(rise) - math.sqrt(self._rise) if math.isfinite(rise) else math.nan

        try:
            return float(brentq(excess, inside, outside, xtol=1e-8 * self._reach, rtol=1e-8))
        except ValueError:
            return math.nan

    def _rise_at(self, value: float) -> float:
        """Return the least rise in deviance at a value, which is infinite if no fit is found."""
        if value not in self._rises:
            found = next(filter(None, map(self._fitted, self._starts(value))), None)
            if found is None:
                return math.inf
            self._points[value] = found[0]
            self._rises[value] = max(found[1], 0)
        return self._rises[value]

    def _starts(self, value: float) -> list[Array]:
        """Return points at which the parameter has a value, the most promising first."""
        nearest, *others = sorted(self._points, key=lambda known: abs(known - value))
        point = self._points[nearest]
        opposite = [known for known in others if (known < value) != (nearest < value)]
        second_points = [(known, self._points[known]) for known in {*others[:1], *opposite[:1]}]
        if nearest != self._null_value:
            second_points.append((self._null_value, self._null))
        starts = [self._moved(self._null, value), self._moved(point, value)]
        for known, second in second_points:  # Far out, the profile's path is nearly straight.
            starts.append(point + (second - point) * (value - nearest) / (known - nearest))
        return [starts[i] for i in np.argsort(list(map(self._deviance, starts)))]

    def _moved(self, point: Array, value: float) -> Array:
        return np.asarray(point + self._direction * (value - point @ self._gradient))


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
