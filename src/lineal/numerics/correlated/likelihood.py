"""The deviance of y ~ N(Xβ, σ² DRD), with β and σ profiled out, and its exact gradient.

R is a correlation matrix, and D is diagonal with a logarithm that is linear in its parameters. With A = [X y] and
M = A'(DRD)⁻¹A, the deviance is log |DRD| + m log RSS, and under REML also log |Mₓₓ|. Each costs one pass over the rows.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.correlated.structure import Structure
from lineal.numerics.linalg.triangular import invert_upper

_WIDEST_LOG_SD = 100


@dataclass(frozen=True)
class LogSD:
    """The logarithm of D: a value for each group after the first, or a multiple of a covariate, or else zero."""

    groups: Array | None = None
    covariate: Array | None = None

    def values(self, parameters: Array) -> Array | None:
        if self.groups is not None:
            return np.append(0.0, parameters).take(self.groups)
        if self.covariate is not None:
            return np.asarray(parameters[0] * self.covariate)
        return None

    def gradient(self, in_values: Array) -> Array:
        """Turn a derivative in each row's value into the derivative in the parameters."""
        if self.groups is not None:
            return np.bincount(self.groups, in_values)[1:]
        if self.covariate is not None:
            return np.array([self.covariate @ in_values])
        return np.zeros(0)


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The parameters are those of R, followed by those of D.

    Attributes:
        columns: The transpose of [X y]. X should be nearly orthonormal, and y nearly orthogonal to it.
        structure: The family of R.
        log_sd: The family of D.
        is_restricted: Whether this is the REML likelihood.
    """

    columns: Array
    structure: Structure
    log_sd: LogSD
    is_restricted: bool

    @property
    def n(self) -> int:
        """The number of independent quantities whose likelihood this is."""
        width, n_rows = self.columns.shape
        return int(n_rows - (width - 1) if self.is_restricted else n_rows)


class Point:
    """The fit at some parameters. LinAlgError is raised where there is none.

    Attributes:
        deviance: −2 log-likelihood.
        factor: The upper-triangular root of Mₓₓ.
        inverse: Its inverse.
        coef: β.
        rss: The generalised sum of squared residuals.
    """

    def __init__(self, likelihood: Likelihood, parameters: Array) -> None:
        self.likelihood = likelihood
        self.parameters = parameters
        size = likelihood.structure.size
        self._whitening = likelihood.structure.at(parameters[:size])
        log_det = self._whitening.log_det
        self._scaled = likelihood.columns
        self._inverse_sds: Array | float = 1.0
        logs = likelihood.log_sd.values(parameters[size:])
        if logs is not None:
            if np.ptp(logs) > _WIDEST_LOG_SD:
                raise np.linalg.LinAlgError("Some variances are as good as zero.")
            self._inverse_sds = np.exp(-logs)
            self._scaled = likelihood.columns * self._inverse_sds
            log_det += 2 * float(logs.sum())
        self._whitened = self._whitening.whitened(self._scaled)

        root = np.linalg.cholesky(self._whitened @ self._whitened.T, upper=True)
        self.factor = root[:-1, :-1]
        self.inverse = invert_upper(self.factor)
        self.coef = self.inverse @ root[:-1, -1]
        self.rss = float(root[-1, -1] ** 2)
        if likelihood.is_restricted:
            log_det += 2 * float(np.log(self.factor.diagonal()).sum())
        self.deviance = log_det + likelihood.n * (1 + math.log(2 * math.pi * self.rss / likelihood.n))

    @property
    def whitened_residuals(self) -> Array:
        return np.asarray(np.append(-self.coef, 1) @ self._whitened)

    def response_weights(self) -> Array:
        """Return the weight of each response in each coefficient, which is Mₓₓ⁻¹X'(DRD)⁻¹."""
        solved = self._whitening.transposed(self._whitened[:-1]) * self._inverse_sds
        return np.asarray(self.inverse @ self.inverse.T @ solved)

    def covariance_of(self, weights: Array) -> Array:
        """Return the covariance of some weighted sums of the responses, in units of σ²."""
        root = self._whitening.untransposed(weights / self._inverse_sds)
        return np.asarray(root @ root.T)

    @cached_property
    def gradient(self) -> Array:
        """The deviance changes with M as tr(MG) does, for the G below."""
        combination = np.append(-self.coef, 1)
        mixture = np.outer(combination, combination) * (self.likelihood.n / self.rss)
        if self.likelihood.is_restricted:
            mixture[:-1, :-1] += self.inverse @ self.inverse.T
        in_correlations, diagonal = self._whitening.slopes(self._scaled, self._whitened, mixture @ self._whitened)
        return np.concatenate([in_correlations, self.likelihood.log_sd.gradient(2 - 2 * diagonal)])
