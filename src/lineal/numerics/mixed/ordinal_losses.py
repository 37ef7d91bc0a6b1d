"""The losses of a cumulative link model, with the three derivatives that Laplace's approximation needs.

A row's likelihood is the probability between two limits, each a threshold less η. Raising η lowers both alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.glm.families import Binomial, Family
from lineal.numerics.glm.losses import Derivatives, DispersionSlopes, Losses, ParameterInformation
from lineal.numerics.vector_glm.latent import FAR, LATENTS, Interval


@dataclass(frozen=True, eq=False)
class OrdinalLosses(Losses):
    """`y` numbers the categories from 0. The first threshold is 0, as η has an intercept. The rest are `parameters`."""

    @cached_property
    def thresholds(self) -> Array:
        return np.append(0.0, self.parameters)

    @cached_property
    def _own_thresholds(self) -> tuple[Array, Array]:
        limits = np.concatenate([[-FAR], self.thresholds, [FAR]])
        return limits.take(self.y), limits[1:].take(self.y)

    def _expanded(self, eta: Array) -> tuple[Interval, list[DispersionSlopes]]:
        """Return the rows' intervals, and the derivatives in the threshold below and in that above, at weight 1."""
        latent = LATENTS[self.link.name]
        lower, upper = (thresholds - eta for thresholds in self._own_thresholds)
        found = latent.interval(lower, upper)
        first = found.lower_slope + found.upper_slope
        with_lower = found.lower_curvature + found.crossed_curvature
        with_upper = found.upper_curvature + found.crossed_curvature
        second = with_lower + with_upper
        slopes = []
        for limit, slope, shared in ((lower, found.lower_slope, with_lower), (upper, found.upper_slope, with_upper)):
            of_second = shared * (latent.log_density_slope(limit) - first)
            of_second -= slope * (latent.log_density_curvature(limit) + second)
            slopes.append(DispersionSlopes(-slope, -shared, of_second))
        return found, slopes

    def _unweighted(self, eta: Array) -> Derivatives:
        found, (lower, upper) = self._expanded(eta)
        return Derivatives(-found.log_probability, *(-below - above for below, above in zip(lower, upper, strict=True)))

    def _weighted(self, values: Array) -> Array:
        return values if self.weights is None else values * self.weights

    @np.errstate(all="ignore")
    def dispersion_slopes(self, eta: Array) -> list[DispersionSlopes]:
        _, slopes = self._expanded(eta)
        return [DispersionSlopes(*map(self._weighted, each)) for each in slopes]

    def gathered(self, slopes: Sequence[Array]) -> Array:
        below, above = (np.bincount(self.y, each, len(self.thresholds) + 1) for each in slopes)
        return np.asarray(below[2:] + above[1:-1])

    def loadings(self, patterns: Array) -> tuple[Array, Array]:
        """Turn thresholds × m moves into the m × n moves of each row's threshold below, and of that above."""
        padded = np.pad(patterns.T, ((0, 0), (1, 1)))
        return padded.take(self.y, axis=1), padded.take(self.y + 1, axis=1)

    @property
    def own_loadings(self) -> tuple[Array, Array]:
        """The moves that the `parameters` make."""
        return self.loadings(np.eye(len(self.thresholds))[:, 1:])

    def parameter_information(self, eta: Array) -> ParameterInformation:
        return self.information_along(eta, *self.own_loadings)

    @np.errstate(all="ignore")
    def information_along(self, eta: Array, below: Array, above: Array) -> ParameterInformation:
        """Return the second derivatives in some parameters, given how they move each row's two thresholds."""
        found, _ = self._expanded(eta)
        crossed = self._weighted(found.crossed_curvature)
        of_below = below * self._weighted(found.lower_curvature) + above * crossed
        of_above = above * self._weighted(found.upper_curvature) + below * crossed
        return ParameterInformation(-of_below - of_above, np.dot(of_below, below.T) + np.dot(of_above, above.T))

    @property
    def constant(self) -> float:
        return 0.0

    @property
    def family(self) -> Family:
        """Each split of the categories at a threshold is binomial."""
        return Binomial()
