"""This module computes the moments that a path model implies, and their derivatives.

The model is v = A v + u, with Cov(u) = S and E(u) = m (McArdle and McDonald, 1984). The vector v holds the dependent
observed variables, then the exogenous ones, then the latent ones. `theta` is the vector of free parameters, which the
models of several groups share. Every function accepts leading axes, for bootstrap replicates.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np

from lineal.numerics.arrays import Array

# In lavaan's notation these are a path, a variance or covariance, an intercept, a threshold and a scaling factor.
ParameterKind = Literal["~", "~~", "~1", "|", "~*~"]


class Implied(NamedTuple):
    """These are the matrices that a model implies. Each covers every variable, with the latent ones last.

    Attributes:
        total: The total effects, (I − A)⁻¹.
        residual: The covariance matrix S of the residuals u.
        covariance: The covariance matrix of the variables.
        means: The means of the variables.
    """

    total: Array
    residual: Array
    covariance: Array
    means: Array


@cache
def moment_pairs(n_variables: int) -> tuple[Array, Array]:
    """Return the row and the column of each distinct moment in [[Σ, μ], [μ', 1]]: the covariances, then the means."""
    rows, columns = np.tril_indices(n_variables + 1)
    return rows[:-1], columns[:-1]


class Directions(NamedTuple):
    """These are the derivatives of the observed moments, each of which has rank two.

    A parameter changes the matrix [[Σ, μ], [μ', 1]] by u v' + v u'. Both arrays have a row for each parameter.
    """

    u: Array
    v: Array

    def jacobian(self) -> Array:
        """Return the derivatives in full, with a row for each of `moment_pairs` and a column for each parameter."""
        rows, columns = moment_pairs(self.u.shape[-1] - 1)
        u = np.ascontiguousarray(self.u.mT)
        v = np.ascontiguousarray(self.v.mT)
        return np.asarray(u[..., rows, :] * v[..., columns, :] + u[..., columns, :] * v[..., rows, :])


@dataclass(frozen=True)
class Entries:
    """These are the places of some parameters in a model's matrices.

    Attributes:
        kinds: Each parameter's `ParameterKind`. A loading is a path from a factor to its indicator.
        targets: The variable that the parameter belongs to, which for a path is the one that it points at.
        sources: The variable that a path comes from, the other variable of a covariance, or a threshold's number from
            0. Otherwise it is the target.
    """

    kinds: Array
    targets: Array
    sources: Array

    @cached_property
    def rows(self) -> dict[ParameterKind, Array]:
        """Return the positions of each kind of parameter."""
        return {kind: np.flatnonzero(self.kinds == kind) for kind in get_args(ParameterKind)}

    def take(self, rows: Array | slice) -> "Entries":
        return Entries(self.kinds[rows], self.targets[rows], self.sources[rows])

    def followed_by(self, other: "Entries") -> "Entries":
        return Entries(
            np.append(self.kinds, other.kinds),
            np.append(self.targets, other.targets),
            np.append(self.sources, other.sources),
        )

    def directions(self, implied: Implied, n_observed: int) -> Directions:
        """Return the derivatives of the first `n_observed` variables' moments. Thresholds and scales move none."""
        effects = implied.total.mT[..., :n_observed]
        u = np.zeros((*effects.shape[:-2], len(self.kinds), n_observed + 1))
        v = np.zeros(u.shape)
        u[..., :-1] = effects[..., self.targets, :]

        paths = self.rows["~"]
        v[..., paths, :-1] = implied.covariance[..., self.sources[paths], :n_observed]
        v[..., paths, -1] = implied.means[..., self.sources[paths]]
        covariances = self.rows["~~"]
        v[..., covariances, :-1] = effects[..., self.sources[covariances], :] * self._halves[:, None]
        v[..., self.rows["~1"], -1] = 1
        return Directions(u, v)

    @cached_property
    def _halves(self) -> Array:
        """A variance stands once in its matrix, where a covariance stands twice."""
        rows = self.rows["~~"]
        return np.where(self.targets[rows] == self.sources[rows], 0.5, 1)

    def second_derivatives(self, implied: Implied, by_covariance: Array, by_means: Array) -> Array:
        """Return the Hessian of tr(G Σ) / 2 + g'μ, for a constant matrix G and vector g over the observed variables.

        Σ and μ are linear in all but the paths, so only a path's row and column are not zero.
        """
        n_observed = by_means.shape[-1]
        total = implied.total
        effects = total[..., :n_observed, :].mT
        weighted = effects @ by_covariance
        by_residuals = weighted @ effects.mT
        by_intercepts = effects @ by_means[..., None]
        by_paths = weighted @ implied.covariance[..., :n_observed, :] + by_intercepts * implied.means[..., None, :]

        paths = self.rows["~"]
        heads = self.targets[paths, None]
        tails = self.sources[paths, None]
        block = np.zeros((*total.shape[:-2], len(paths), len(self.kinds)))
        chained = total[..., tails, heads.T] * by_paths[..., heads, tails.T]
        spread = by_residuals[..., heads, heads.T] * implied.covariance[..., tails, tails.T]
        block[..., paths] = chained + chained.mT + spread

        covariances = self.rows["~~"]
        first = self.targets[covariances]
        second = self.sources[covariances]
        one_way = by_residuals[..., heads, first] * total[..., tails, second]
        other_way = by_residuals[..., heads, second] * total[..., tails, first]
        block[..., covariances] = (one_way + other_way) * self._halves

        intercepts = self.rows["~1"]
        block[..., intercepts] = by_intercepts[..., heads[:, 0], :] * total[..., tails, self.targets[intercepts]]

        hessian = np.zeros((*total.shape[:-2], len(self.kinds), len(self.kinds)))
        hessian[..., paths, :] = block
        hessian[..., paths] = block.mT
        return hessian


@dataclass(frozen=True)
class PathModel(Entries):
    """A path model is one group's table, with a row for each parameter. The first five fields are its columns.

    Attributes:
        free: The parameter's position in `theta`, or −1 if it is fixed. Parameters that must be equal share one.
        fixed: The value of a fixed parameter, or 0 for a free one.
        n_free: The length of `theta`.
        size: The number of variables, latent ones included.
        n_dependent: The number of observed variables that the model explains.
        n_observed: The number of observed variables, exogenous ones included.
        ordered: The positions of the ordered variables.
    """

    free: Array
    fixed: Array
    n_free: int
    size: int
    n_dependent: int
    n_observed: int
    ordered: Array

    @property
    def has_means(self) -> bool:
        """Say whether the model has a mean structure."""
        return len(self.rows["~1"]) > 0

    @property
    def exogenous(self) -> slice:
        """Return the positions of the exogenous observed variables."""
        return slice(self.n_dependent, self.n_observed)

    @property
    def scaled(self) -> Array:
        """Return the ordered variables whose residual variances follow from their scaling factors."""
        return np.asarray(self.targets[self.rows["~*~"]])

    @cached_property
    def free_entries(self) -> Entries:
        """Return the rows that are not fixed."""
        return self.take(self.free >= 0)

    @cached_property
    def positions(self) -> Array:
        """Return the distinct positions in `theta` that this group's parameters have."""
        return np.array(list(dict.fromkeys(self.free[self.free >= 0].tolist())), int)

    @cached_property
    def _membership(self) -> Array | None:
        positions = self.free[self.free >= 0]
        if len(positions) == len(self.positions):
            return None
        return np.asarray(positions[:, None] == self.positions, float)

    def gathered(self, by_entry: Array) -> Array:
        """Sum the last axis, which runs over `free_entries`, so that it runs over `positions`."""
        return by_entry if self._membership is None else by_entry @ self._membership

    def spread(self, by_entry: Array) -> Array:
        """Sum the last axis, which runs over `free_entries`, so that it runs over all of `theta`."""
        by_parameter = np.zeros((*by_entry.shape[:-1], self.n_free))
        by_parameter[..., self.positions] = self.gathered(by_entry)
        return by_parameter

    def values(self, theta: Array) -> Array:
        """Return the value of every parameter in the table, whether it is free or fixed."""
        if not self.n_free:
            return np.broadcast_to(self.fixed, (*theta.shape[:-1], len(self.fixed)))
        return np.where(self.free >= 0, theta[..., self.free], self.fixed)

    def implied(self, theta: Array, x_covariance: Array | float = 0.0, x_means: Array | float = 0.0) -> Implied:
        """Return what the parameters imply, given the covariances and the means of the exogenous variables.

        With these left at zero, the moments are conditional on the exogenous variables.
        """
        values = self.values(theta)
        batch_shape = theta.shape[:-1]

        paths = np.zeros((*batch_shape, self.size, self.size))
        rows = self.rows["~"]
        paths[..., self.targets[rows], self.sources[rows]] = values[..., rows]
        total = self._total_effects(paths)

        residual = np.zeros(paths.shape)
        rows = self.rows["~~"]
        residual[..., self.targets[rows], self.sources[rows]] = values[..., rows]
        residual[..., self.sources[rows], self.targets[rows]] = values[..., rows]
        if len(self.scaled):
            effects = total[..., self.scaled, :]
            unexplained = values[..., self.rows["~*~"]] ** -2 - ((effects @ residual) * effects).sum(axis=-1)
            residual[..., self.scaled, self.scaled] = self.scaled_residuals(total, unexplained[..., None])[..., 0]
        residual[..., self.exogenous, self.exogenous] = x_covariance

        intercepts = np.zeros((*batch_shape, self.size))
        rows = self.rows["~1"]
        intercepts[..., self.targets[rows]] = values[..., rows]
        intercepts[..., self.exogenous] = x_means

        covariance = total @ residual @ total.mT
        means = (total @ intercepts[..., None])[..., 0]
        return Implied(total, residual, covariance, means)

    def scaled_residuals(self, total: Array, variances: Array) -> Array:
        """Return the residual variances of the `scaled` variables that add each column of variances to theirs."""
        return np.linalg.solve(total[..., self.scaled[:, None], self.scaled] ** 2, variances)

    @cached_property
    def _longest_chain(self) -> int | None:
        """Return the number of paths in the longest chain, or None if the paths form a loop."""
        rows = self.rows["~"]
        is_reached = np.ones(self.size, bool)
        for length in range(self.size):
            ends = self.targets[rows][is_reached[self.sources[rows]]]
            if not len(ends):
                return length
            is_reached = np.bincount(ends, minlength=self.size) > 0
        return None

    def _total_effects(self, paths: Array) -> Array:
        """Without a loop, I + A + A² + … ends. Unlike an inverse, it keeps its zeros exact in any units."""
        identity = np.eye(self.size)
        if self._longest_chain is None:
            return np.linalg.inv(identity - paths)
        total = identity + paths
        for _ in range(self._longest_chain - 1):
            total = identity + paths @ total
        return np.asarray(total)
