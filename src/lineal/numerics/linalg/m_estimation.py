"""The influence functions of M-estimators, tuned to be 95% efficient under normal errors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import Array

_HUBER = 1.345
_BISQUARE = 4.685
_MAD_OF_NORMAL = 0.6745


@dataclass(frozen=True)
class Psi:
    """An influence function ψ, as its weight ψ(u) / u and its derivative at each standardised residual u."""

    title: str
    weights: Callable[[Array], Array]
    slopes: Callable[[Array], Array]


def _huber_weights(u: Array) -> Array:
    return np.asarray(_HUBER / np.maximum(np.abs(u), _HUBER))


def _huber_slopes(u: Array) -> Array:
    return np.asarray(np.abs(u) <= _HUBER, float)


def _bisquare_weights(u: Array) -> Array:
    return np.asarray((1 - np.minimum((u / _BISQUARE) ** 2, 1)) ** 2)


def _bisquare_slopes(u: Array) -> Array:
    squares = np.minimum((u / _BISQUARE) ** 2, 1)
    return np.asarray((1 - squares) * (1 - 5 * squares))


PSI = {
    "huber": Psi("Huber", _huber_weights, _huber_slopes),
    "bisquare": Psi("bisquare", _bisquare_weights, _bisquare_slopes),
}


def mad_scale(residuals: Array) -> float:
    """Return the median absolute residual, scaled to estimate a normal SD."""
    return float(np.median(np.abs(residuals), overwrite_input=True)) / _MAD_OF_NORMAL


def effective_sd(psi: Psi, residuals: Array, scale: float, rank: int) -> float:
    """Return what takes the place of σ in the coefficients' covariance, with Huber's (1981) correction for rank."""
    n = len(residuals)
    u = residuals / scale
    slopes = psi.slopes(u)
    correction = 1 + rank * slopes.var(ddof=1) / (n * slopes.mean() ** 2)
    influence = residuals * psi.weights(u)
    return float(np.sqrt(influence @ influence / (n - rank)) * correction / slopes.mean())
