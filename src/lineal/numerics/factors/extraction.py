"""This module extracts common factors from a correlation matrix R, by least squares or by maximum likelihood.

Given the uniquenesses ψ, the best loadings come from an eigendecomposition. What is left of either criterion is a sum
over the eigenvalues that no factor takes, which Newton's method minimises over ψ (Jöreskog, 1977).
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from lineal.numerics.arrays import Array

Extraction = Literal["minres", "ml", "pa"]

LEAST_UNIQUENESS = 0.005  # This is the bound of R's factanal and psych. An item that reaches it is a Heywood case.
_MOST_STEPS = 200
_MOST_HALVINGS = 30
_GRADIENT_TOLERANCE = 1e-9
_STALLED_GRADIENT = 1e-6  # Below this, rounding error can hide any further fall of the criterion.
_LEAST_CURVATURE = 1e-8
_ROUNDING = 1e-15
_PRINCIPAL_AXIS_STEPS = 50
_OTHER_STARTS = 12
_AGREEING_STARTS = 4  # If so many lead back to the first minimum, no more are tried.
_NEAR = 0.01
_CLEAR_GAP = 4
_ALIKE = 0.2
_NOTABLE_FALL = 1e-7


@dataclass(frozen=True)
class Extracted:
    """Unrotated factors.

    Attributes:
        loadings: A row for each item and a column for each factor.
        uniquenesses: The unique variances, none of which is below the bound.
        criterion: The least value of the criterion.
        has_converged: Whether the gradient vanished.
    """

    loadings: Array
    uniquenesses: Array
    criterion: float
    has_converged: bool

    @property
    def is_heywood(self) -> Array:
        """Whether each item's uniqueness is at its bound."""
        return np.asarray(self.uniquenesses <= LEAST_UNIQUENESS * (1 + 1e-6))


class _Point(NamedTuple):
    """The criterion at some parameters, with the eigenvalues and vectors of which the first `major` are factors."""

    parameters: Array
    value: float
    gradient: Array
    values: Array
    vectors: Array
    major: int


class _LeastSquares:
    """Half the sum of the squared residuals, which are the minor eigenvalues e of R − Ψ. The parameters are ψ."""

    least = LEAST_UNIQUENESS
    null_eigenvalue = 0

    def __init__(self, correlations: Array, factors: int) -> None:
        self.correlations = correlations
        self.factors = factors

    def parameters(self, uniquenesses: Array) -> Array:
        return uniquenesses

    def uniquenesses(self, parameters: Array) -> Array:
        return parameters

    def at(self, parameters: Array) -> _Point:
        values, vectors = descending_eigen(self.correlations - np.diag(parameters))
        major = int(np.count_nonzero(values[: self.factors] > 0))
        minor = values[major:]
        return _Point(parameters, minor @ minor / 2, -(vectors[:, major:] ** 2) @ minor, values, vectors, major)

    def hessian(self, point: _Point) -> Array:
        minor = point.values[point.major :]
        return _hessian(point, np.ones(len(minor)), 2 * minor[:, None])

    def loadings(self, point: _Point) -> Array:
        return np.asarray(point.vectors[:, : self.factors] * np.sqrt(point.values[: self.factors].clip(0)))


class _Likelihood(_LeastSquares):
    """The sum of θ − log θ − 1 over the minor eigenvalues θ of Ψ^−½ R Ψ^−½. The parameters are log ψ."""

    least = float(np.log(LEAST_UNIQUENESS))
    null_eigenvalue = 1

    def parameters(self, uniquenesses: Array) -> Array:
        return np.asarray(np.log(uniquenesses))

    def uniquenesses(self, parameters: Array) -> Array:
        return np.asarray(np.exp(parameters))

    def at(self, parameters: Array) -> _Point:
        scales = np.exp(-parameters / 2)
        values, vectors = descending_eigen(self.correlations * np.outer(scales, scales))
        major = int(np.count_nonzero(values[: self.factors] > 1))
        excess = values[major:] - 1
        value = (excess - np.log1p(excess)).sum() if excess[-1] > -1 else np.inf
        return _Point(parameters, value, -(vectors[:, major:] ** 2) @ excess, values, vectors, major)

    def hessian(self, point: _Point) -> Array:
        minor = point.values[point.major :, None]
        return _hessian(point, minor[:, 0], (minor - 1) * (minor + point.values[: point.major]))

    def loadings(self, point: _Point) -> Array:
        scaled = point.vectors[:, : self.factors] * np.sqrt((point.values[: self.factors] - 1).clip(0))
        return np.asarray(scaled * np.exp(point.parameters / 2)[:, None])


def descending_eigen(matrix: Array) -> tuple[Array, Array]:
    """Return a symmetric matrix's eigenvalues from the largest down, and its eigenvectors as columns."""
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], np.ascontiguousarray(vectors[:, ::-1])


def _hessian(point: _Point, among_minor: Array, across: Array) -> Array:
    """Return the second derivatives, which follow from the perturbation of the eigenvectors.

    Each pair of eigenvectors u and v adds a multiple of (u ∘ v)(u ∘ v)ᵀ. For two minor ones it is `among_minor` of u,
    and for a minor and a major one it is `across` over the difference of their eigenvalues.
    """
    minor = point.vectors[:, point.major :]
    gaps = np.minimum(point.values[point.major :, None] - point.values[: point.major], -_LEAST_CURVATURE)
    hessian: Array = ((minor * among_minor) @ minor.T) * (minor @ minor.T)
    multiples = across / gaps
    if point.major and np.ptp(multiples, axis=1).max() < _ALIKE:  # One product then stands for all the factors.
        major = point.vectors[:, : point.major]
        return np.asarray(hessian + ((minor * multiples.mean(axis=1)) @ minor.T) * (major @ major.T))
    for vector, weights in zip(point.vectors.T, multiples.T, strict=False):
        products = minor * vector[:, None]
        hessian += (products * weights) @ products.T
    return hessian


def extract(correlations: Array, factors: int, method: Extraction) -> Extracted:
    """Return the factors that fit best, from the squared multiple correlations and some other starts.

    Other minima come of Heywood cases, or of a close choice between the last factor and the next. With neither, one
    start is enough.

    Iterated principal axes converge to a least-squares solution, but slowly, so Newton's method finishes them.
    """
    criterion = (_Likelihood if method == "ml" else _LeastSquares)(correlations, factors)
    start = _starting_uniquenesses(correlations)
    if method == "pa":
        return _minimised(criterion, _point_at(criterion, _principal_axes(criterion, start)))
    first = _point_at(criterion, start)
    best = _minimised(criterion, first)
    last_factor, next_factor = first.values[factors - 1 : factors + 1] - criterion.null_eigenvalue
    if last_factor > _CLEAR_GAP * abs(next_factor) and best.has_converged and not best.is_heywood.any():
        return best
    generator = np.random.default_rng(0)  # The starts are always the same, so that the answer is.
    has_other_minima = False
    for number in range(_OTHER_STARTS):
        if number == _AGREEING_STARTS and not has_other_minima:
            break
        other = _minimised(criterion, _point_at(criterion, start * generator.uniform(0.1, 1, len(start))), best)
        has_other_minima |= abs(other.criterion - best.criterion) > _NOTABLE_FALL
        is_lower = other.criterion < best.criterion - _NOTABLE_FALL
        if other.has_converged and (is_lower or not best.has_converged):
            best = other
    return best


def _starting_uniquenesses(correlations: Array) -> Array:
    """Return one less each item's squared multiple correlation, or less its largest correlation if R is indefinite."""
    values, vectors = np.linalg.eigh(correlations)
    if values[0] > 0:
        return np.asarray(1 / (vectors**2 @ (1 / values)))
    return np.asarray(1 - np.abs(correlations - np.eye(len(correlations))).max(axis=1))


def _principal_axes(criterion: _LeastSquares, uniquenesses: Array) -> Array:
    for _ in range(_PRINCIPAL_AXIS_STEPS):
        loadings = criterion.loadings(criterion.at(uniquenesses))
        uniquenesses = np.maximum(1 - (loadings**2).sum(axis=1), LEAST_UNIQUENESS)
    return uniquenesses


def _point_at(criterion: _LeastSquares, uniquenesses: Array) -> _Point:
    return criterion.at(criterion.parameters(uniquenesses.clip(LEAST_UNIQUENESS, 1)))


def _minimised(criterion: _LeastSquares, point: _Point, known: Extracted | None = None) -> Extracted:
    """Take Newton steps in the parameters that their bound does not hold, until they end or near a `known` minimum."""
    for _ in range(_MOST_STEPS):
        if known is not None and known.has_converged and point.value >= known.criterion:
            distance = np.abs(criterion.uniquenesses(point.parameters) - known.uniquenesses).max()
            if distance < _NEAR:
                return known
        is_free = (point.parameters > criterion.least) | (point.gradient < 0)
        steepness = np.abs(point.gradient[is_free]).max(initial=0)
        if steepness < _GRADIENT_TOLERANCE:
            break
        lower = _descended(criterion, point, _newton_step(criterion, point, is_free))
        if lower is None and steepness >= _STALLED_GRADIENT:
            lower = _descended(criterion, point, -point.gradient)
        if lower is None:
            break
        point = lower
    uniquenesses = criterion.uniquenesses(point.parameters)
    return Extracted(criterion.loadings(point), uniquenesses, float(point.value), bool(steepness < _STALLED_GRADIENT))


def _newton_step(criterion: _LeastSquares, point: _Point, is_free: Array) -> Array:
    """Return the step. Negative curvature counts as positive, so that the step always leads downhill."""
    hessian = criterion.hessian(point)[np.ix_(is_free, is_free)]
    step = np.zeros(len(is_free))
    with suppress(np.linalg.LinAlgError):
        np.linalg.cholesky(hessian)
        step[is_free] = np.linalg.solve(hessian, -point.gradient[is_free])
        if np.abs(step).max() <= 1:
            return step
    curvatures, axes = np.linalg.eigh(hessian)
    along_axes = -(point.gradient[is_free] @ axes) / np.maximum(np.abs(curvatures), _LEAST_CURVATURE)
    step[is_free] = axes @ along_axes.clip(-1, 1)
    return step


def _descended(criterion: _LeastSquares, point: _Point, step: Array) -> _Point | None:
    """Return the first point that is lower as the step is halved, or None if there is none."""
    for halvings in range(_MOST_HALVINGS):
        trial = criterion.at(np.maximum(point.parameters + step / 2**halvings, criterion.least))
        if trial.value < point.value:
            return trial
        if abs(step @ point.gradient) / 2**halvings < _ROUNDING:
            break
    return None
