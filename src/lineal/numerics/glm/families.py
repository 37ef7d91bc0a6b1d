"""Exponential families: each is a variance function, a deviance and a likelihood."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array, weighted_sum


def _y_log_ratio(y: Array, mu: Array) -> Any:
    """Return y log(y / μ), which is 0 at y = 0."""
    return y * np.log(np.where(y == 0, 1, y) / mu)


@dataclass(frozen=True)
class Family(ABC):
    """A distribution of the response about its mean.

    Attributes:
        quasi: Whether only the variance function is kept, with an estimated dispersion and no likelihood.
        variance_name: For R's general quasi family, its variance function as R writes it.
        title: The distribution's name.
        links: The links that suit it, with the default first.
        bounds: The range of its mean.
        has_scale: Whether the distribution itself has a dispersion parameter.
        weights_are_cases: Whether the likelihood counts a row of weight w as w rows, rather than as one precise row.
        ratio_of_means: What to call a ratio of two means.
    """

    quasi: bool = False
    variance_name: str = ""
    title: ClassVar[str]
    links: ClassVar[tuple[str, ...]]
    bounds: ClassVar[tuple[float, float]] = (0, math.inf)
    has_scale: ClassVar[bool] = False
    weights_are_cases: ClassVar[bool] = True
    ratio_of_means: ClassVar[str] = "ratio"

    @property
    def name(self) -> str:
        if self.variance_name:
            return f"quasi (variance {self.variance_name})"
        return f"quasi{self.title}" if self.quasi else self.title

    @property
    def free_dispersion(self) -> bool:
        """Whether the dispersion is estimated."""
        return self.quasi or self.has_scale

    @abstractmethod
    def variance(self, mu: Array) -> Any:
        """Return the variance at each mean, at a dispersion of 1."""

    @abstractmethod
    def deviances(self, y: Array, mu: Array) -> Any:
        """Return each row's deviance at weight 1."""

    def deviance_residuals(self, y: Array, mu: Array, weights: Array | None) -> Array:
        deviances = np.maximum(self.deviances(y, mu), 0)
        if weights is not None:
            deviances *= weights
        return np.asarray(np.sign(y - mu) * np.sqrt(deviances))

    @abstractmethod
    def log_lik(self, y: Array, mu: Array, weights: Array, trials: Array | None, scale: float) -> float:
        """Return the log-likelihood of all the rows, at the dispersion `scale` if the family has one."""

    @abstractmethod
    def draw(self, generator: np.random.Generator, mu: Array, weights: Array, scale: float) -> Array:
        """Draw a response for each mean, with the variance scale × V(μ) / weight. Counts must have a weight of 1."""

    def start(self, y: Array, weights: Array | float) -> Any:
        """Return means near the data that every link can take."""
        return y


class Binomial(Family):
    title = "binomial"
    links = ("logit", "probit", "cloglog", "log", "identity")
    bounds = (0, 1)
    ratio_of_means = "risk ratio"

    def variance(self, mu: Array) -> Any:
        return mu * (1 - mu)

    def deviances(self, y: Array, mu: Array) -> Any:
        is_binary = (y * y == y).all()
        if not is_binary:
            return 2 * (_y_log_ratio(y, mu) + _y_log_ratio(1 - y, 1 - mu))
        if mu.min(initial=1) > 1e-4:  # This is quicker than choosing, but would lose the digits of a tiny mean.
            return -2 * np.log(np.abs(1 - y - mu))
        return -2 * np.log(np.where(y == 1, mu, 1 - mu))

    def trials_log_lik(self, y: Array, mu: Array, weights: Array | None) -> float:
        """Return the log-likelihood of the single trials, without the ways in which they could be ordered."""
        rows = y * np.log(mu) + (1 - y) * np.log1p(-mu)
        return float(rows.sum() if weights is None else weighted_sum(weights, rows))

    def draw(self, generator: np.random.Generator, mu: Array, weights: Array, scale: float) -> Array:
        return np.asarray(generator.binomial(weights.astype(np.int64), mu) / np.maximum(weights, 1))

    def log_lik(self, y: Array, mu: Array, weights: Array, trials: Array | None, scale: float) -> float:
        mixed = (y > 0) & (y < 1) & (weights > 0)
        sizes = (weights if trials is None else trials)[mixed]
        shares = y[mixed]
        log_orderings = -np.log1p(sizes) - special.betaln(sizes * shares + 1, sizes * (1 - shares) + 1)
        return float(self.trials_log_lik(y, mu, weights) + weights[mixed] / sizes @ log_orderings)

    def start(self, y: Array, weights: Array | float) -> Any:
        return (weights * y + 0.5) / (weights + 1)


class Poisson(Family):
    title = "poisson"
    links = ("log", "identity", "sqrt")
    ratio_of_means = "rate ratio"

    def variance(self, mu: Array) -> Any:
        return mu

    def deviances(self, y: Array, mu: Array) -> Any:
        return 2 * (_y_log_ratio(y, mu) - (y - mu))

    def draw(self, generator: np.random.Generator, mu: Array, weights: Array, scale: float) -> Array:
        return generator.poisson(mu).astype(float)

    def log_lik(self, y: Array, mu: Array, weights: Array, trials: Array | None, scale: float) -> float:
        return weighted_sum(weights, y * np.log(mu) - mu - special.gammaln(y + 1))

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

    def draw(self, generator: np.random.Generator, mu: Array, weights: Array, scale: float) -> Array:
        return generator.poisson(generator.gamma(self.theta, mu / self.theta)).astype(float)

    def log_lik(self, y: Array, mu: Array, weights: Array, trials: Array | None, scale: float) -> float:
        theta = self.theta
        choices = -np.log(y + theta) - special.betaln(y + 1, theta)
        return weighted_sum(weights, choices + y * np.log(mu / (mu + theta)) - theta * np.log1p(mu / theta))


class Gamma(Family):
    title = "gamma"
    links = ("inverse", "log", "identity")
    has_scale = True

    def variance(self, mu: Array) -> Any:
        return mu * mu

    def deviances(self, y: Array, mu: Array) -> Any:
        """A quasi family allows y = 0, whose deviance is defined only up to a constant."""
        return 2 * ((y - mu) / mu - np.log(np.where(y == 0, 1, y) / mu))

    def draw(self, generator: np.random.Generator, mu: Array, weights: Array, scale: float) -> Array:
        return generator.gamma(weights / scale, mu * scale / weights)

    def log_lik(self, y: Array, mu: Array, weights: Array, trials: Array | None, scale: float) -> float:
        shape = 1 / scale
        return weighted_sum(weights, shape * (np.log(shape * y / mu) - y / mu) - np.log(y) - special.gammaln(shape))


class InverseGaussian(Family):
    title = "inverse gaussian"
    links = ("1/mu^2", "inverse", "log", "identity")
    has_scale = True

    def variance(self, mu: Array) -> Any:
        return mu * mu * mu

    def deviances(self, y: Array, mu: Array) -> Any:
        return (y - mu) ** 2 / (y * mu * mu)

    def draw(self, generator: np.random.Generator, mu: Array, weights: Array, scale: float) -> Array:
        return generator.wald(mu, weights / scale)

    def log_lik(self, y: Array, mu: Array, weights: Array, trials: Array | None, scale: float) -> float:
        return -weighted_sum(weights, np.log(2 * np.pi * scale * y**3) + self.deviances(y, mu) / scale) / 2


class Gaussian(Family):
    title = "gaussian"
    links = ("identity", "log", "inverse")
    bounds = (-math.inf, math.inf)
    has_scale = True
    weights_are_cases = False

    def variance(self, mu: Array) -> Any:
        return 1.0

    def deviances(self, y: Array, mu: Array) -> Any:
        return (y - mu) ** 2

    def draw(self, generator: np.random.Generator, mu: Array, weights: Array, scale: float) -> Array:
        return generator.normal(mu, np.sqrt(scale / weights))

    def log_lik(self, y: Array, mu: Array, weights: Array, trials: Array | None, scale: float) -> float:
        precisions = weights[weights > 0] / scale
        return float(np.log(precisions / (2 * np.pi)).sum() - weighted_sum(weights, (y - mu) ** 2) / scale) / 2


def normal_log_lik(rss: float, n: int, log_weights: float) -> float:
    """Return the normal log-likelihood at the variance rss / n, which maximises it."""
    log_variance = math.log(rss / n) if rss else -math.inf
    return (log_weights - n * (math.log(2 * math.pi) + 1 + log_variance)) / 2
