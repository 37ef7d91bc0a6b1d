"""Adaptive Gauss-Hermite quadrature for one scalar random effect, with its exact gradient.

Each group's nodes are û + sz, where s is the conditional SD that Laplace's method takes. The deviance is Laplace's,
less twice the logarithm of each group's mean ratio of the true density to that normal one. The gradient allows for the
nodes' moving with û and s, so it is exact for the rule as well as for the integral.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array, weighted_sum
from lineal.numerics.mixed.laplace import LaplacePoint, MarginalDeviance
from lineal.numerics.mixed.laplace_modes import Expansion

_NORMAL = 1e-16  # If the data add less than this to an effect's precision, it is normal to the last digit.


@dataclass(frozen=True)
class Quadrature:
    """The approximation that has a number of nodes."""

    n_nodes: int

    @cached_property
    def rule(self) -> tuple[Array, Array]:
        """The nodes z, and the logarithms of their weights over the standard normal density's kernel."""
        nodes, weights = special.roots_hermitenorm(self.n_nodes)
        return nodes, np.log(weights / weights.sum()) + nodes**2 / 2

    def __call__(self, deviance: MarginalDeviance, extras: Array, mode: Expansion) -> LaplacePoint:
        # At a variance of zero the rule's gradient is all cancellation, and Laplace's is the same and exact.
        if mode.conditional.roots[0].item() ** 2 * mode.products.blocks[0].max() < _NORMAL:
            return LaplacePoint(deviance, extras, mode)
        return QuadraturePoint(deviance, extras, mode, *self.rule)


class QuadraturePoint(LaplacePoint):
    """In the gradient, each derivative of the loss at the mode gives way to its mean over the group's nodes."""

    def __init__(
        self, deviance: MarginalDeviance, extras: Array, mode: Expansion, nodes: Array, log_weights: Array
    ) -> None:
        super().__init__(deviance, extras, mode)
        (self._grouping,) = self._structure.groupings
        self._root = mode.conditional.roots[0].item()
        self._information = mode.products.blocks[0].ravel()
        self._sds = 1 / np.sqrt(1 + self._root**2 * self._information)
        self._average_over(nodes, log_weights)

    @np.errstate(all="ignore")
    def _average_over(self, nodes: Array, log_weights: Array) -> None:
        mode = self.mode
        codes = self._grouping.codes
        losses = mode.conditional.losses
        total = np.zeros(len(self._sds))
        of_groups = np.zeros((3, len(total)))
        of_rows: Array | float = 0.0
        for node, log_weight in zip(nodes, log_weights, strict=True):
            there = mode.conditional.at(mode.spherical + self._sds * node)
            rise = self._by_group(there.rows.value - mode.rows.value) + (there.spherical**2 - mode.spherical**2) / 2
            weight = np.nan_to_num(np.exp(log_weight - rise))  # A node with an impossible mean has no density.
            values = np.array([-there.descent, -there.descent * node, -there.score * node])
            total += weight
            of_groups += np.where(weight > 0, weight * values, 0)
            row_weights = weight[codes]
            slopes = np.array([there.rows.first, *(each.value for each in losses.dispersion_slopes(there.eta))])
            of_rows += np.where(row_weights > 0, row_weights * slopes, 0)
        self.value -= 2 * float(np.log(total).sum())
        self._mean_first, *self._mean_parameter_slopes = of_rows / total[codes]
        self._mean_slopes, moments, self._score_moments = of_groups / total
        # Widening the nodes offsets log |Ω|, wholly so if the rule is exact. This is the share that is left.
        self._log_det_shares = 1 - self._sds * moments

    def _by_group(self, values: Array) -> Array:
        return np.bincount(self._grouping.codes, values, self._grouping.n_groups)

    @cached_property
    def _weight_slopes(self) -> Array:
        return np.asarray(self.factor.row_variances() * self._log_det_shares[self._grouping.codes])

    @property
    def _slope_in_mode(self) -> Array:
        return np.asarray(2 * self._mean_slopes)

    @property
    def _first_derivatives(self) -> Array:
        return np.asarray(self._mean_first)

    def _log_det_gradient(self) -> list[Array]:
        """Λ also scales each node's distance from the mode, which is the second term."""
        of_log_det = self._root * weighted_sum(self._log_det_shares, self._information * self._sds**2)
        return [np.array([[2 * (of_log_det + weighted_sum(self._sds, self._score_moments))]])]

    def _parameter_derivatives(self, position: int, at_mode: Array) -> Array:
        return np.asarray(self._mean_parameter_slopes[position])
