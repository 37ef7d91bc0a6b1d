"""The moments that a path model implies: v = A v + u, with Cov(u) = S and E(u) = m (McArdle and McDonald, 1984).

Everything takes any leading axes, for bootstrap replicates, and complex numbers, for exact derivatives.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lineal.numerics.arrays import Array

_COMPLEX_STEP = 1e-100


class Implied(NamedTuple):
    """`total` is (I − A)⁻¹. All cover every variable, latent ones last."""

    total: Array
    residual: Array
    covariance: Array
    means: Array


@dataclass(frozen=True)
class PathModel:
    """A row for each parameter: its kind ("~", "~~", "~1" or "|"), its place, and its free number, or −1 if fixed."""

    kinds: Array
    targets: Array
    sources: Array
    free: Array
    fixed: Array
    size: int
    n_dependent: int
    n_observed: int
    ordered: Array

    @cached_property
    def n_free(self) -> int:
        return int(self.free.max()) + 1

    @cached_property
    def rows(self) -> dict[str, Array]:
        return {kind: np.flatnonzero(self.kinds == kind) for kind in ("~", "~~", "~1", "|")}

    @property
    def exogenous(self) -> slice:
        return slice(self.n_dependent, self.n_observed)

    def values(self, theta: Array) -> Array:
        return (
            np.where(self.free >= 0, theta[..., self.free], self.fixed)
            if self.n_free
            else np.broadcast_to(self.fixed, (*theta.shape[:-1], len(self.fixed)))
        )

    def theta(self, values: Array) -> Array:
        """Free parameters from a value for every row; rows that share one are averaged."""
        shares = (self.free[:, None] == np.arange(self.n_free)).astype(float)
        return np.asarray(values @ (shares / shares.sum(axis=0)))

    def implied(self, theta: Array, x_covariance: Array, x_means: Array) -> Implied:
        """An ordered variable's residual variance is what makes its variance 1, given the exogenous ones."""
        values, lead = self.values(theta), theta.shape[:-1]
        paths, residual = np.zeros((2, *lead, self.size, self.size), theta.dtype)
        means, (to, by) = np.zeros((*lead, self.size), theta.dtype), (self.targets, self.sources)
        r = self.rows["~"]
        paths[..., to[r], by[r]] = values[..., r]
        r = self.rows["~~"]
        residual[..., to[r], by[r]] = residual[..., by[r], to[r]] = values[..., r]
        means[..., to[self.rows["~1"]]], means[..., self.exogenous] = values[..., self.rows["~1"]], x_means
        total = np.linalg.inv(np.eye(self.size) - paths)
        if len(o := self.ordered):
            explained = ((total[..., o, :] @ residual) * total[..., o, :]).sum(axis=-1)
            residual[..., o, o] = np.linalg.solve(total[..., o[:, None], o] ** 2, 1 - explained[..., None])[..., 0]
        residual[..., self.exogenous, self.exogenous] = x_covariance
        return Implied(total, residual, total @ residual @ total.mT, (total @ means[..., None])[..., 0])

    def start(self, covariance: Array, means: Array) -> Array:
        """Least squares for equations among observed variables, which in a recursive model is the answer itself."""
        p, lead, to, by = self.n_observed, covariance.shape[:-2], self.targets, self.sources
        values = np.broadcast_to(self.fixed, (*lead, len(self.fixed))).copy()
        marker, spread = self._markers(covariance)
        left = np.broadcast_to(np.eye(p), (*lead, p, p)).copy()
        for target in np.unique(to[self.rows["~"]]).tolist():
            own = self.rows["~"][to[self.rows["~"]] == target]
            seen = own[(by[own] < p) & (self.free[own] >= 0)]
            if target < p and len(seen):
                x = by[seen]
                values[..., seen] = np.linalg.solve(covariance[..., x[:, None], x], covariance[..., x, target, None])[
                    ..., 0
                ]
                left[..., target, x] = -values[..., seen]
            for row in own[(by[own] >= p) & (self.free[own] >= 0)]:
                shared = covariance[..., marker[target], marker[by[row]]]
                sole = (by[own] >= p).sum() == 1
                values[..., row] = (
                    np.where(shared < 0, -1, 1) * spread[..., target] / spread[..., by[row]] * (0.7 if sole else 0.2)
                )
        residual, r = left @ covariance @ left.mT, self.rows["~~"]
        measured = np.isin(np.arange(self.size), to[self.rows["~"]][by[self.rows["~"]] >= p])
        plain = (to[r] < p) & (by[r] < p) & ~measured[to[r]] & ~measured[by[r]]
        guess = np.where(to[r] == by[r], spread[..., to[r]] ** 2 * np.where(measured[to[r]], 0.5, 1), 0)
        values[..., r] = np.where(plain, residual[..., marker[to[r]], marker[by[r]]], guess)
        r = self.rows["~1"]
        values[..., r] = (left @ means[..., None])[..., marker[to[r]], 0] * (to[r] < p)
        return self.theta(values)

    def _markers(self, covariance: Array) -> tuple[Array, Array]:
        """For each variable, an observed one that stands for it, and a guess at its SD."""
        marker, r = np.arange(self.size), self.rows["~"]
        spread = np.ones((*covariance.shape[:-2], self.size))
        spread[..., : self.n_observed] = np.sqrt(np.einsum("...ii->...i", covariance))
        for _ in range(self.size - self.n_observed):
            for latent in np.flatnonzero(marker >= self.n_observed):
                if len(own := r[(self.sources[r] == latent) & (marker[self.targets[r]] < self.n_observed)]):
                    row = own[(self.fixed[own] != 0).argmax()]
                    marker[latent] = marker[self.targets[row]]
                    spread[..., latent] = (
                        0.7 * spread[..., self.targets[row]] / abs(self.fixed[row]) if self.fixed[row] else 1
                    )
        return np.minimum(marker, self.n_observed - 1), spread


def derivatives(function: Callable[[Array], tuple[Array, ...]], theta: Array) -> list[Array]:
    """Of each output by each parameter, on a new first axis, by the complex step."""
    steps = np.eye(theta.shape[-1]).reshape(theta.shape[-1], *[1] * (theta.ndim - 1), theta.shape[-1])
    return [output.imag / _COMPLEX_STEP for output in function(theta + 1j * _COMPLEX_STEP * steps)]
