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
    """`y` numbers the categories from 0. The first threshold is 0, so η has an intercept; the others are `parameters`."""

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

    def _by_threshold(self, lower: Array | float, upper: Array | float) -> Array:
        """Add up values that belong to each row's two thresholds."""
        count = len(self.thresholds) + 1
        below, above = (np.bincount(self.y, np.broadcast_to(each, self.y.shape), count) for each in (lower, upper))
        return np.asarray(below[1:] + above[:-1])

    def gathered(self, slopes: Sequence[Array]) -> Array:
        return self._by_threshold(*slopes)[1:]

    def parameter_information(self, eta: Array) -> ParameterInformation:
        return self.varying_information(eta, np.ones((1, len(eta))))

    @np.errstate(all="ignore")
    def varying_information(self, eta: Array, columns: Array) -> ParameterInformation:
        """Return the second derivatives in the `parameters`, were each a regression on some columns.

        The coefficients are in the order of the columns, and within that of the thresholds.
        """
        found, (lower, upper) = self._expanded(eta)
        count = len(self.parameters)
        by_limit = np.zeros((count + 3, len(eta)))
        rows = np.arange(len(eta))
        by_limit[self.y, rows] = self._weighted(lower.first)
        by_limit[self.y + 1, rows] = self._weighted(upper.first)
        own = np.zeros((len(columns), count, len(columns), count))
        for j, k in np.transpose(np.triu_indices(len(columns))).tolist():
            products = self._weighted(columns[j] * columns[k])
            diagonal = self.gathered([products * found.lower_curvature, products * found.upper_curvature])
            beside = self._by_threshold(products * found.crossed_curvature, 0.0)[1:-1]
            own[j, :, k] = own[k, :, j] = np.diag(diagonal) + np.diag(beside, 1) + np.diag(beside, -1)
        with_eta = (columns[:, None] * by_limit[2:-1]).reshape(-1, len(eta))
        return ParameterInformation(with_eta, own.reshape(len(with_eta), -1))

    @property
    def constant(self) -> float:
        return 0.0

    @property
    def family(self) -> Family:
        """Each split of the categories at a threshold is binomial."""
        return Binomial()
