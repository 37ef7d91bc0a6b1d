"""Links between a mean μ and a linear predictor η."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from lineal.numerics.arrays import EPSILON, Array


@dataclass(frozen=True)
class Link:
    """A link function. Its inverse is clipped where the mean would reach the edge of its range.

    Attributes:
        name: R's name for it.
        forward: The function from μ to η.
        inverse: The function from η to μ.
        slope: The derivative dμ/dη, given both η and μ.
        curvature: The second derivative, given the same.
        ratio: What to call the exponential of a difference in η, where that means something.
        is_decreasing: Whether μ falls as η rises.
    """

    name: str
    forward: Callable[[Array], Any]
    inverse: Callable[[Array], Any]
    slope: Callable[[Array, Array], Any]
    curvature: Callable[[Array, Array], Any]
    ratio: str = ""
    is_decreasing: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        """A link is pickled by its name, as its functions cannot be."""
        return link_named, (self.name,)


def _probability(values: Array) -> Any:
    return np.clip(values, EPSILON, 1 - EPSILON)


def _cloglog_curvature(eta: Array) -> Any:
    return -np.expm1(eta) * np.exp(eta - np.exp(eta))


_ALL = (
    Link(
        "identity",
        forward=np.asarray,
        inverse=np.asarray,
        slope=lambda eta, _: np.ones_like(eta),
        curvature=lambda eta, _: np.zeros_like(eta),
    ),
    Link(
        "log",
        forward=np.log,
        inverse=lambda eta: np.exp(np.clip(eta, -300, 700)),
        slope=lambda _, mu: mu,
        curvature=lambda _, mu: mu,
        ratio="ratio",
    ),
    Link(
        "logit",
        forward=special.logit,
        inverse=lambda eta: 1 / (1 + np.exp(-np.clip(eta, -36, 36))),
        slope=lambda _, mu: mu * (1 - mu),
        curvature=lambda _, mu: mu * (1 - mu) * (1 - 2 * mu),
        ratio="odds ratio",
    ),
    Link(
        "probit",
        forward=special.ndtri,
        inverse=lambda eta: _probability(special.ndtr(eta)),
        slope=lambda eta, _: np.maximum(np.exp(-eta * eta / 2) / np.sqrt(2 * np.pi), EPSILON),
        curvature=lambda eta, _: -eta * np.exp(-eta * eta / 2) / np.sqrt(2 * np.pi),
    ),
    Link(
        "cloglog",
        forward=lambda mu: np.log(-np.log1p(-mu)),
        inverse=lambda eta: _probability(-np.expm1(-np.exp(np.minimum(eta, 30)))),
        slope=lambda eta, _: np.maximum(np.exp(eta - np.exp(np.minimum(eta, 600))), EPSILON),
        curvature=lambda eta, _: _cloglog_curvature(np.minimum(eta, 600)),
        ratio="hazard ratio",
    ),
    Link(
        "inverse",
        forward=lambda mu: 1 / mu,
        inverse=lambda eta: 1 / eta,
        slope=lambda _, mu: -mu * mu,
        curvature=lambda _, mu: 2 * mu**3,
        is_decreasing=True,
    ),
    Link(
        "1/mu^2",
        forward=lambda mu: 1 / (mu * mu),
        inverse=lambda eta: 1 / np.sqrt(eta),
        slope=lambda _, mu: -mu * mu * mu / 2,
        curvature=lambda _, mu: 3 * mu**5 / 4,
        is_decreasing=True,
    ),
    Link(
        "sqrt",
        forward=np.sqrt,
        inverse=lambda eta: np.maximum(eta, 0) ** 2,
        slope=lambda eta, _: 2 * eta,
        curvature=lambda eta, _: np.full_like(eta, 2.0),
    ),
)
LINKS = {link.name: link for link in _ALL}


def link_named(name: str) -> Link:
    return LINKS[name]
