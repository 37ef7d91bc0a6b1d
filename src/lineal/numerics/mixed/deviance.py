"""This module gives the deviance of a linear mixed model, and its exact derivatives, from cross-products alone.

The response has the covariance σ²V, where V = W⁻¹ + ZΛΛ'Z'. P is V⁻¹ with the fixed effects projected out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from lineal.numerics.arrays import EPSILON, Array
from lineal.numerics.mixed.factor import CrossProducts, Factorisation
from lineal.numerics.mixed.factor_kernels import summed_products
from lineal.numerics.mixed.optimiser import NO_EXTRAS, Point
from lineal.numerics.mixed.structure import Structure


@dataclass(frozen=True, eq=False)
class Criterion:
    """All that the likelihood needs of the rows.

    The fixed columns are taken as an orthonormal basis Q, and the response as its least-squares residuals e, scaled to
    length 1. So no predictor's units or origin can cost a digit.

    Attributes:
        products: Z'WZ.
        on_columns: Z'W[Q e].
        gram: [Q e]'W[Q e], which is the identity but for rounding.
        n: The number of rows that have weight.
        is_restricted: Whether the likelihood is REML's.
    """

    products: CrossProducts
    on_columns: Array
    gram: Array
    n: int
    is_restricted: bool

    @property
    def structure(self) -> Structure:
        return self.products.layout.structure

    @property
    def df(self) -> int:
        """What the penalised sum of squares is divided by to estimate σ²."""
        return self.n - (len(self.gram) - 1) if self.is_restricted else self.n

    @cached_property
    def resolutions(self) -> list[float]:
        return self.products.resolutions()

    def __call__(self, roots: Sequence[Array], extras: Array = NO_EXTRAS) -> "Deviance":
        return Deviance(self, roots)


class Deviance(Point):
    """The deviance at some roots, with the coefficients and σ at their best. It omits the terms that are constant.

    Attributes:
        criterion: The cross-products.
        factor: The factorisation of Λ'Z'WZΛ + I.
        lower: The Cholesky factor of [Q e]'V⁻¹[Q e]. Its last element is the root of the penalised sum of squares.
        whitener: The upper-triangular matrix that makes [Q e] orthonormal under V⁻¹.
        spherical: The spherical effects u that each of those orthonormal columns would have as a response.
        log_det: The log-determinants in the deviance.
    """

    def __init__(self, criterion: Criterion, roots: Sequence[Array]) -> None:
        self.criterion = criterion
        self.factor = Factorisation(criterion.products, roots)
        self._structure = criterion.structure
        self._transposed = [root.T for root in roots]
        right = self._structure.scaled(self._transposed, criterion.on_columns)
        solved = self.factor.solve(right)
        self.lower, failure = lapack.dpotrf(criterion.gram - np.dot(right.T, solved), lower=1)
        if failure:
            raise np.linalg.LinAlgError("The random effects leave no residual variation.")
        self.whitener = lapack.dtrtri(self.lower, lower=1)[0].T
        self.spherical = np.dot(solved, self.whitener)

        pivots = self.lower.diagonal()
        self.length = float(pivots[-1])
        self.log_det = self.factor.log_det
        if criterion.is_restricted:
            self.log_det += 2 * float(np.log(pivots[:-1]).sum())
        self.value = self.log_det + 2 * criterion.df * math.log(self.length)
        self.precision = EPSILON / float(pivots.min()) ** 2
        self.rounding = 4 * self.precision * (criterion.n + abs(self.value))

    @cached_property
    def scores(self) -> Array:
        """Z'V⁻¹ times the orthonormal columns. The last is Z'Py, over the root of the penalised sum of squares."""
        effects = self._structure.scaled(self.factor.roots, self.spherical)
        return np.asarray(np.dot(self.criterion.on_columns, self.whitener) - self.criterion.products.times(effects))

    def _summed(self, first: int, stop: int) -> list[Array]:
        """Return, for each grouping, the summed products of a range of the scores with their spherical effects."""
        parts = zip(self._structure.split(self.scores), self._structure.split(self.spherical), strict=True)
        return [summed_products(scores, spherical, first, stop) for scores, spherical in parts]

    @cached_property
    def log_det_gradients(self) -> list[Array]:
        """The derivative of `log_det` in each Λ. Under REML it is twice the summed diagonal blocks of Z'PZΛ."""
        gradients = self.factor.log_det_gradient()
        if not self.criterion.is_restricted:
            return gradients
        of_fixed = self._summed(0, len(self.lower) - 1)
        return [gradient - 2 * each for gradient, each in zip(gradients, of_fixed, strict=True)]

    @cached_property
    def square_gradients(self) -> list[Array]:
        """The derivative in each Λ of the logarithm of the penalised sum of squares."""
        return [-2 * each for each in self._summed(len(self.lower) - 1, len(self.lower))]

    @cached_property
    def root_gradients(self) -> list[Array]:
        parts = zip(self.log_det_gradients, self.square_gradients, strict=True)
        return [of_log_det + self.criterion.df * of_square for of_log_det, of_square in parts]

    def projected_products(self, effects: Array) -> Array:
        """Return the cross-products, under P, of Z times some columns of effects."""
        weighted = self.criterion.products.times(effects)
        right = self._structure.scaled(self._transposed, weighted)
        on_fixed = np.dot(self.scores.T, effects)[:-1]
        products = np.dot(effects.T, weighted) - np.dot(right.T, self.factor.solve(right))
        return np.asarray(products - np.dot(on_fixed.T, on_fixed))

    def curvature(self, directions: Sequence[Array]) -> Array:
        """Return the average of the observed and the expected Hessians, in which the costly traces cancel."""
        score = np.ascontiguousarray(self.scores[:, -1])
        images = self._structure.along(directions, score)
        slopes = np.dot(score, images)
        return np.asarray(self.criterion.df * (self.projected_products(images) - slopes[:, None] * slopes))


class DevianceAtSigma(Point):
    """The deviance with σ as a free parameter, and the roots in the units of a `reference` σ.

    The parameter is log(σ / reference), in units of its standard error.
    """

    def __init__(self, criterion: Criterion, reference: float, roots: Sequence[Array], extras: Array) -> None:
        self._unit = log_sigma_unit(criterion)
        log_ratio = float(extras[0]) * self._unit
        if abs(log_ratio) > 100:
            raise np.linalg.LinAlgError("The residual variance is out of range.")
        self._ratio = math.exp(log_ratio)
        self._profiled = profiled = Deviance(criterion, [root / self._ratio for root in roots])
        self._square = (profiled.length / (reference * self._ratio)) ** 2
        self.value = profiled.log_det + 2 * criterion.df * log_ratio + self._square

    @cached_property
    def root_gradients(self) -> list[Array]:
        parts = zip(self._profiled.log_det_gradients, self._profiled.square_gradients, strict=True)
        return [(of_log_det + self._square * of_square) / self._ratio for of_log_det, of_square in parts]

    @property
    def extra_gradient(self) -> Array:
        parts = zip(self.root_gradients, self._profiled.factor.roots, strict=True)
        through_roots = self._ratio * sum(float(np.sum(gradient * root)) for gradient, root in parts)
        return np.array([self._unit * (2 * (self._profiled.criterion.df - self._square) - through_roots)])


def log_sigma_unit(criterion: Criterion) -> float:
    """Return about the standard error of log σ."""
    return 1 / math.sqrt(2 * criterion.df)
