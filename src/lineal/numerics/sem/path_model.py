"""This module computes the moments that a path model implies.

The model is v = A v + u, with Cov(u) = S and E(u) = m (McArdle and McDonald, 1984). The vector v holds the dependent
observed variables, then the exogenous ones, then the latent ones. `theta` is the vector of free parameters.

Every function accepts leading axes, for bootstrap replicates, and complex numbers, for exact derivatives.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np

from lineal.numerics.arrays import Array

# In lavaan's notation these are a path, a variance or covariance, an intercept and a threshold.
ParameterKind = Literal["~", "~~", "~1", "|"]

_COMPLEX_STEP = 1e-100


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


@dataclass(frozen=True)
class PathModel:
    """A path model is a table with a row for each parameter. The first five fields are its columns.

    Attributes:
        kinds: Each parameter's `ParameterKind`. A loading is a path from a factor to its indicator.
        targets: The variable that the parameter belongs to, which for a path is the one that it points at.
        sources: The variable that a path comes from, or the other variable of a covariance. Otherwise it is the target.
        free: The parameter's position in `theta`, or −1 if it is fixed. Parameters that must be equal share one.
        fixed: The value of a fixed parameter, or 0 for a free one.
        size: The number of variables, latent ones included.
        n_dependent: The number of observed variables that the model explains.
        n_observed: The number of observed variables, exogenous ones included.
        ordered: The positions of the ordered variables.
    """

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
        """Return the length of `theta`."""
        return int(self.free.max()) + 1

    @cached_property
    def rows(self) -> dict[ParameterKind, Array]:
        """Return the table's rows for each kind of parameter."""
        return {kind: np.flatnonzero(self.kinds == kind) for kind in get_args(ParameterKind)}

    @property
    def has_means(self) -> bool:
        """Say whether the model has a mean structure."""
        return len(self.rows["~1"]) > 0

    @property
    def exogenous(self) -> slice:
        """Return the positions of the exogenous observed variables."""
        return slice(self.n_dependent, self.n_observed)

    def values(self, theta: Array) -> Array:
        """Return the value of every parameter in the table, whether it is free or fixed."""
        if not self.n_free:
            return np.broadcast_to(self.fixed, (*theta.shape[:-1], len(self.fixed)))
        return np.where(self.free >= 0, theta[..., self.free], self.fixed)

    def theta(self, values: Array) -> Array:
        """Return the free parameters, given a value for every row of the table. Rows that share one are averaged."""
        membership = (self.free[:, None] == np.arange(self.n_free)).astype(float)
        return np.asarray(values @ (membership / membership.sum(axis=0)))

    def implied(self, theta: Array, x_covariance: Array, x_means: Array) -> Implied:
        """Return what the parameters imply, given the covariances and the means of the exogenous variables."""
        values = self.values(theta)
        batch_shape = theta.shape[:-1]

        paths = np.zeros((*batch_shape, self.size, self.size), theta.dtype)
        rows = self.rows["~"]
        paths[..., self.targets[rows], self.sources[rows]] = values[..., rows]
        total = np.linalg.inv(np.eye(self.size) - paths)

        residual = np.zeros(paths.shape, theta.dtype)
        rows = self.rows["~~"]
        residual[..., self.targets[rows], self.sources[rows]] = values[..., rows]
        residual[..., self.sources[rows], self.targets[rows]] = values[..., rows]
        if len(self.ordered):
            residual[..., self.ordered, self.ordered] = self._ordered_residual_variances(total, residual)
        residual[..., self.exogenous, self.exogenous] = x_covariance

        intercepts = np.zeros((*batch_shape, self.size), theta.dtype)
        rows = self.rows["~1"]
        intercepts[..., self.targets[rows]] = values[..., rows]
        intercepts[..., self.exogenous] = x_means

        covariance = total @ residual @ total.mT
        means = (total @ intercepts[..., None])[..., 0]
        return Implied(total, residual, covariance, means)

    def _ordered_residual_variances(self, total: Array, residual: Array) -> Array:
        """Return the residual variances that give each ordered variable the variance 1, given the exogenous ones.

        `residual` must still have zeros in their places and in those of the exogenous variables.
        """
        effects = total[..., self.ordered, :]
        explained = ((effects @ residual) * effects).sum(axis=-1)
        effects_on_each_other = total[..., self.ordered[:, None], self.ordered]
        return np.linalg.solve(effects_on_each_other**2, 1 - explained[..., None])[..., 0]


def derivatives(function: Callable[[Array], tuple[Array, ...]], theta: Array) -> list[Array]:
    """Return the derivatives of each of the function's outputs, with the parameters on a new first axis.

    They come from the complex step, f′(θ) = Im f(θ + ih) / h, which loses no digits to subtraction.
    """
    n_parameters = theta.shape[-1]
    batch_axes = [1] * (theta.ndim - 1)
    directions = np.eye(n_parameters).reshape(n_parameters, *batch_axes, n_parameters)
    outputs = function(theta + 1j * _COMPLEX_STEP * directions)
    return [output.imag / _COMPLEX_STEP for output in outputs]
