"""Links between a mean μ and a linear predictor η."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from lineal.numerics.arrays import EPSILON, Array


@dataclass(frozen=True)
class Link:
    """`slope` is dμ/dη, given η and μ. `ratio` names exp(a difference in η), where that means something."""

    name: str
    forward: Callable[[Array], Any]
    inverse: Callable[[Array], Any]
    slope: Callable[[Array, Array], Any]
    ratio: str = ""

    def __reduce__(self) -> tuple[Any, ...]:
        return link_named, (self.name,)


def _probability(values: Array) -> Any:
    return np.clip(values, EPSILON, 1 - EPSILON)


def _logistic(eta: Array) -> Any:
    return 1 / (1 + np.exp(-np.clip(eta, -36, 36)))


_ALL = (
    Link("identity", np.asarray, np.asarray, lambda eta, _: np.ones_like(eta)),
    Link("log", np.log, lambda eta: np.exp(np.clip(eta, -300, 700)), lambda _, mu: mu, "ratio"),
    Link("logit", special.logit, _logistic, lambda _, mu: mu * (1 - mu), "odds ratio"),
    Link(
        "probit",
        special.ndtri,
        lambda eta: _probability(special.ndtr(eta)),
        lambda eta, _: np.maximum(np.exp(-eta * eta / 2) / np.sqrt(2 * np.pi), EPSILON),
    ),
    Link(
        "cloglog",
        lambda mu: np.log(-np.log1p(-mu)),
        lambda eta: _probability(-np.expm1(-np.exp(np.minimum(eta, 30)))),
        lambda eta, _: np.maximum(np.exp(eta - np.exp(np.minimum(eta, 600))), EPSILON),
        "hazard ratio",
    ),
    Link("inverse", lambda mu: 1 / mu, lambda eta: 1 / eta, lambda _, mu: -mu * mu),
    Link("sqrt", np.sqrt, lambda eta: np.maximum(eta, 0) ** 2, lambda eta, _: 2 * eta),
)
LINKS = {link.name: link for link in _ALL}


def link_named(name: str) -> Link:
    return LINKS[name]
