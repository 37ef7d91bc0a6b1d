"""Exponential families: each is a variance function, a deviance and a likelihood."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array


def _y_log_ratio(y: Array, mu: Array) -> Any:
    """y log(y / μ), which is 0 at y = 0."""
    return y * np.log((y + (y == 0)) / mu)


@dataclass(frozen=True)
class Family(ABC):
    """A `quasi` family keeps the variance function, estimates the dispersion and has no likelihood."""

    quasi: bool = False
    title: ClassVar[str]
    links: ClassVar[tuple[str, ...]]
    bounds: ClassVar[tuple[float, float]] = (0, math.inf)
    has_scale: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return "quasi" * self.quasi + self.title

    @property
    def free_dispersion(self) -> bool:
        return self.quasi or self.has_scale

    @abstractmethod
    def variance(self, mu: Array) -> Any: ...

    @abstractmethod
    def deviances(self, y: Array, mu: Array) -> Any:
        """Each row's deviance at weight 1."""

    @abstractmethod
    def log_lik(self, y: Array, mu: Array, weights: Array, trials: Array | None, scale: float) -> float:
        """A sum over the rows, at the dispersion `scale` if the family has one."""

    def start(self, y: Array, weights: Array | float) -> Any:
        """Means near the data that every link can take."""
        return y


class Binomial(Family):
    title, links, bounds = "binomial", ("logit", "probit", "cloglog", "log", "identity"), (0, 1)

    def variance(self, mu: Array) -> Any:
        return mu * (1 - mu)

    def deviances(self, y: Array, mu: Array) -> Any:
        if (y * y == y).all():
            return -2 * np.log(np.abs(1 - y - mu) if mu.min(initial=1) > 1e-4 else np.where(y == 1, mu, 1 - mu))
        return 2 * (_y_log_ratio(y, mu) + _y_log_ratio(1 - y, 1 - mu))

    def trials_log_lik(self, y: Array, mu: Array, weights: Array | None) -> float:
        """Of the single trials, without the ways in which they could be ordered."""
        rows = y * np.log(mu) + (1 - y) * np.log1p(-mu)
        return float(rows.sum() if weights is None else weights @ rows)

    def log_lik(self, y: Array, mu: Array, weights: Array, trials: Array | None, scale: float) -> float:
        kernel, mixed = self.trials_log_lik(y, mu, weights), (y > 0) & (y < 1) & (weights > 0)
        m, y = (weights if trials is None else trials)[mixed], y[mixed]
        return float(kernel - weights[mixed] / m @ (np.log1p(m) + special.betaln(m * y + 1, m * (1 - y) + 1)))

    def start(self, y: Array, weights: Array | float) -> Any:
        return (weights * y + 0.5) / (weights + 1)


class Poisson(Family):
    title, links = "poisson", ("log", "identity", "sqrt")

    def variance(self, mu: Array) -> Any:
        return mu

    def deviances(self, y: Array, mu: Array) -> Any:
        return 2 * (_y_log_ratio(y, mu) - (y - mu))

    def log_lik(self, y: Array, mu: Array, weights: Array, trials: Array | None, scale: float) -> float:
        return float(weights @ (y * np.log(mu) - mu - special.gammaln(y + 1)))

    def start(self, y: Array, weights: Array | float) -> Any:
        return y + 0.1


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    theta: float = 1.0
    title = "negative binomial"

    def variance(self, mu: Array) -> Any:
        return mu + mu * mu / self.theta

    def deviances(self, y: Array, mu: Array) -> Any:
        return 2 * (_y_log_ratio(y, mu) - (y + self.theta) * np.log1p((y - mu) / (mu + self.theta)))

    def log_lik(self, y: Array, mu: Array, weights: Array, trials: Array | None, scale: float) -> float:
        theta = self.theta
        choices = -np.log(y + theta) - special.betaln(y + 1, theta)
        return float(weights @ (choices + y * np.log(mu / (mu + theta)) - theta * np.log1p(mu / theta)))


class Gamma(Family):
    title, links, has_scale = "gamma", ("inverse", "log", "identity"), True

    def variance(self, mu: Array) -> Any:
        return mu * mu

    def deviances(self, y: Array, mu: Array) -> Any:
        return 2 * ((y - mu) / mu - np.log(y / mu))

    def log_lik(self, y: Array, mu: Array, weights: Array, trials: Array | None, scale: float) -> float:
        shape = 1 / scale
        return float(weights @ (shape * (np.log(shape * y / mu) - y / mu) - np.log(y) - special.gammaln(shape)))


class Gaussian(Family):
    title, links, has_scale, bounds = "gaussian", ("identity", "log", "inverse"), True, (-math.inf, math.inf)

    def variance(self, mu: Array) -> Any:
        return 1.0

    def deviances(self, y: Array, mu: Array) -> Any:
        return (y - mu) ** 2

    def log_lik(self, y: Array, mu: Array, weights: Array, trials: Array | None, scale: float) -> float:
        precisions = weights[weights > 0] / scale
        return float(np.log(precisions / (2 * np.pi)).sum() - weights @ (y - mu) ** 2 / scale) / 2


def normal_log_lik(rss: float, n: int, log_weights: float) -> float:
    """At the variance rss / n."""
    return (log_weights - n * (math.log(2 * math.pi) + 1 + (math.log(rss / n) if rss else -math.inf))) / 2
