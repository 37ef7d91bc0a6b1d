"""Profile-likelihood limits for the coefficients of a model with several linear predictors."""

import math

import numpy as np

from lineal.models.categorical.vector_fit import VectorFit
from lineal.models.glm.profile import distance_to_limit
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.triangular import invert_upper, orthogonal_complement
from lineal.numerics.vector_glm.newton import LIKELIHOOD_ALONE, maximise

_NO_RISE = 1e-6  # A rise in deviance that is as good as none.
_FAR = 30  # A typical linear predictor that moves this much has gone from one extreme to the other.
_FURTHEST = 1e4


def profile_limits(fit: VectorFit, rise: float, is_unbounded: Array) -> Array:
    """Return, for each coefficient, the two values at which the deviance is `rise` above its least.

    `is_unbounded` marks the coefficients that separation leaves with no finite estimate.
    """
    limits = np.full((len(is_unbounded), 2), np.nan)
    for j in fit.information.kept.tolist():
        profile = _Profile(fit, j + fit.n_nuisance, rise)
        limits[j] = profile.limits_of_unbounded() if is_unbounded[j] else profile.limits()
    return limits


class _Profile:
    """One parameter's profile, which remembers the best point at each value so far."""

    def __init__(self, fit: VectorFit, parameter: int, rise: float) -> None:
        self._fit = fit
        self._parameter = parameter
        self._rise = rise
        self._estimate = float(fit.optimum.coef[parameter])
        self._null_value = float(fit.start[parameter])
        self._gradient = fit.likelihood.coordinates.inverse[parameter]
        self._others = orthogonal_complement(self._gradient[:, None])
        self._reach = float(np.linalg.norm(self._gradient))  # This change can move a typical linear predictor by 1.
        self._points = {self._estimate: fit.optimum.point}
        self._rises = {self._estimate: 0.0}

    def limits(self) -> list[float]:
        error = float(np.linalg.norm(self._fit.optimum.covariance_root[self._parameter]))
        guess = math.sqrt(self._rise) * error
        return [
            self._estimate + sign * distance_to_limit(self._root_of_rise, sign, self._rise, guess) for sign in (-1, 1)
        ]

    def _root_of_rise(self, change: float) -> float:
        if not self._fit.optimum.converged and abs(change) > _FAR * (abs(self._estimate) + self._reach):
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
        """Fit the other parameters, and return the rise in deviance, which is infinite if no fit is found."""
        if value in self._rises:
            return self._rises[value]
        for point in self._starts(value):
            found = maximise(self._fit.likelihood, point, self._others, tolerance=LIKELIHOOD_ALONE)
            if found is not None and found.is_settled:
                self._points[value] = found.point
                self._rises[value] = 2 * max(self._fit.optimum.log_lik - found.log_lik, 0)
                return self._rises[value]
        return math.inf

    def _starts(self, value: float) -> list[Array]:
        """Return points at which the parameter has a value, the most promising first."""
        best = self._fit.optimum
        null = self._fit.likelihood.coordinates.factor @ self._fit.start
        from_null = self._moved(null, value)
        if best.converged:  # The other parameters follow this one along their regression on it.
            row = best.covariance_root[self._parameter]
            path = invert_upper(best.information_root) @ row / (row @ row)
            return [best.point + path * (value - self._estimate), from_null]

        nearest, *others = sorted(self._points, key=lambda known: abs(known - value))
        point = self._points[nearest]
        opposite = [known for known in others if (known < value) != (nearest < value)]
        second_points = [(known, self._points[known]) for known in {*others[:1], *opposite[:1]}]
        if nearest != self._null_value:
            second_points.append((self._null_value, null))
        starts = [from_null, self._moved(point, value)]
        for known, second in second_points:  # Far out, the profile's path is nearly straight.
            starts.append(point + (second - point) * (value - nearest) / (known - nearest))
        log_liks = np.array([self._fit.likelihood.sums(start).log_lik for start in starts])
        return [starts[i] for i in np.argsort(-log_liks)]

    def _moved(self, point: Array, value: float) -> Array:
        """Give the parameter a value, with the least change in the linear predictors."""
        n_scalars = self._fit.likelihood.coordinates.family.n_scalars
        direction = self._gradient.copy()
        if self._parameter < n_scalars:  # Thresholds keep their order.
            direction[:n_scalars] = direction[self._parameter]
        return np.asarray(point + direction * (value - point @ self._gradient) / (direction @ self._gradient))
