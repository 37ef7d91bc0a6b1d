"""Profile-likelihood limits for the coefficients of a model with several linear predictors."""

import numpy as np

from lineal.models.categorical.vector_fit import VectorFit
from lineal.numerics.arrays import Array
from lineal.numerics.curves.profile_path import ProfilePath
from lineal.numerics.linalg.triangular import invert_upper, orthogonal_complement
from lineal.numerics.vector_glm.newton import LIKELIHOOD_ALONE, maximise


def profile_limits(fit: VectorFit, rise: float, is_unbounded: Array) -> Array:
    """Return, for each coefficient, the two values at which the deviance is `rise` above its least.

    `is_unbounded` marks the coefficients that separation leaves with no finite estimate.
    """
    limits = np.full((len(is_unbounded), 2), np.nan)
    for j in fit.information.kept.tolist():
        profile = _Profile(fit, j + fit.n_nuisance, rise)
        error = float(np.linalg.norm(fit.optimum.covariance_root[j + fit.n_nuisance]))
        limits[j] = profile.limits_of_unbounded() if is_unbounded[j] else profile.limits(error)
    return limits


class _Profile(ProfilePath):
    def __init__(self, fit: VectorFit, parameter: int, rise: float) -> None:
        self._fit = fit
        self._parameter = parameter
        coordinates = fit.likelihood.coordinates
        gradient = coordinates.inverse[parameter]
        self._others = orthogonal_complement(gradient[:, None])
        direction = gradient.copy()
        if parameter < coordinates.family.n_scalars:  # Thresholds keep their order.
            direction[: coordinates.family.n_scalars] = direction[parameter]
        reach = float(np.linalg.norm(gradient))
        super().__init__(fit.optimum.point, coordinates.factor @ fit.start, gradient, direction, reach, rise)

    def _deviance(self, point: Array) -> float:
        return -2 * self._fit.likelihood.sums(point).log_lik

    def _fitted(self, start: Array) -> tuple[Array, float] | None:
        found = maximise(self._fit.likelihood, start, self._others, tolerance=LIKELIHOOD_ALONE)
        if found is None or not found.is_settled:
            return None
        return found.point, 2 * (self._fit.optimum.log_lik - found.log_lik)

    def _starts(self, value: float) -> list[Array]:
        """Near a maximum, the other parameters follow this one along their regression on it."""
        best = self._fit.optimum
        if not best.converged:
            return super()._starts(value)
        row = best.covariance_root[self._parameter]
        path = invert_upper(best.information_root) @ row / (row @ row)
        return [best.point + path * (value - self._estimate), self._moved(self._null, value)]
