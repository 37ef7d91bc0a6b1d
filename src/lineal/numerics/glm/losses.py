"""Each row's loss, which is minus its log-likelihood, with three derivatives in the linear predictor η.

Laplace's approximation holds the second derivative, so its gradient needs the third. The links of `links.py` clip the
mean, which would make these derivatives disagree in the tails, so they are worked out here from log μ and log(1 − μ).
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array, weighted_sum
from lineal.numerics.glm.families import Binomial, Family, Gamma, NegativeBinomial, Poisson
from lineal.numerics.glm.links import Link

_POWER_LINKS = {"identity": 1, "inverse": -1, "sqrt": 2}  # μ is η to this power.
_SATURATED = 40.0  # Beyond this η, log(1 + exp(η)) is η to the last digit.
_STIRLING_SERIES = 0.02  # Below this 1/z, three terms of Stirling's series for log Γ(z) are exact to rounding.


class Derivatives(NamedTuple):
    """A function's value in each row, and its first three derivatives."""

    value: Any
    first: Any
    second: Any
    third: Any

    def times(self, factor: Array | float) -> "Derivatives":
        return Derivatives(*(factor * part for part in self))

    def through(self, inner: "Derivatives") -> "Derivatives":
        """Apply the chain rule, where these derivatives are in the value of `inner`."""
        square = inner.first * inner.first
        return Derivatives(
            self.value,
            self.first * inner.first,
            self.second * square + self.first * inner.second,
            (self.third * square + 3 * self.second * inner.second) * inner.first + self.first * inner.third,
        )


class DispersionSlopes(NamedTuple):
    """The derivatives in a dispersion parameter of each row's loss, and of its first two derivatives in η."""

    value: Array
    first: Array
    second: Array


class ParameterInformation(NamedTuple):
    """The second derivatives in the family's m parameters: with each row's η, m × n, and of the total loss, m × m."""

    with_eta: Array
    own: Array


def _logarithm(x: Array, slope: float = 1.0) -> Derivatives:
    """Return log x, where x has a constant slope in η."""
    ratio = slope / x
    return Derivatives(np.log(x), ratio, -ratio * ratio, 2 * ratio * ratio * ratio)


def _log_normal_cdf(eta: Array, sign: float) -> Derivatives:
    """Return log Φ(sign × η)."""
    x = sign * eta
    mills = math.sqrt(2 / math.pi) / special.erfcx(-x / math.sqrt(2))
    second = -mills * (x + mills)
    return Derivatives(special.log_ndtr(x), sign * mills, second, -sign * (second * (x + 2 * mills) + mills))


def _log_complement(log_p: Derivatives) -> Derivatives:
    """Return log(1 − p), given log p."""
    complement = -np.expm1(log_p.value)
    odds = np.exp(log_p.value) / complement
    second = -odds / complement
    return Derivatives(np.log(complement), -odds, second, second * (1 + 2 * odds)).through(log_p)


def _probit(eta: Array) -> tuple[Derivatives, Derivatives]:
    return _log_normal_cdf(eta, 1), _log_normal_cdf(eta, -1)


def _cloglog(eta: Array) -> tuple[Derivatives, Derivatives]:
    hazard = np.exp(np.clip(eta, -200, 200))  # Its cube must neither overflow nor vanish.
    log_survival = Derivatives(-hazard, -hazard, -hazard, -hazard)
    return _log_complement(log_survival), log_survival


def _log_risk(eta: Array) -> tuple[Derivatives, Derivatives]:
    log_p = Derivatives(eta, 1.0, 0.0, 0.0)
    return log_p, _log_complement(log_p)


def _plain_risk(eta: Array) -> tuple[Derivatives, Derivatives]:
    return _logarithm(eta), _logarithm(1 - eta, -1)


_LOG_PROBABILITIES: dict[str, Callable[[Array], tuple[Derivatives, Derivatives]]] = {
    "probit": _probit,
    "cloglog": _cloglog,
    "log": _log_risk,
    "identity": _plain_risk,
}


@dataclass(frozen=True, eq=False)
class Losses(ABC):
    """The losses of a response's rows. A loss is not finite where η gives an impossible mean.

    Attributes:
        y: The response.
        weights: What each row's log-likelihood is multiplied by, which for a binomial includes the trials.
        link: The link.
        parameters: The family's own parameters that are estimated, on a scale that has no bounds.
    """

    y: Array
    weights: Array | None
    link: Link
    parameters: Array = field(default_factory=lambda: np.zeros(0))

    def at(self, parameters: Array) -> Self:
        return replace(self, parameters=parameters) if len(parameters) else self

    @np.errstate(all="ignore")
    def derivatives(self, eta: Array) -> Derivatives:
        rows = self._unweighted(eta)
        return rows if self.weights is None else rows.times(self.weights)

    @abstractmethod
    def _unweighted(self, eta: Array) -> Derivatives:
        """Return the losses at weight 1."""

    def dispersion_slopes(self, eta: Array) -> list[DispersionSlopes]:
        """Return the derivatives in each parameter that a row's loss has."""
        return []

    def gathered(self, slopes: Sequence[Array]) -> Array:
        """Add up derivatives in each row's own parameters, to give those in the `parameters`."""
        return np.array([each.sum() for each in slopes])

    def parameter_information(self, eta: Array) -> ParameterInformation | None:
        """Return the second derivatives, if the parameters are far from orthogonal to the coefficients."""
        return None

    @property
    @abstractmethod
    def constant(self) -> float:
        """The part of the total loss that depends on no parameter, and that the rows' losses leave out."""

    @property
    @abstractmethod
    def family(self) -> Family:
        """The distribution at these parameters."""

    @property
    def dispersion(self) -> float:
        """The factor by which the response's variance exceeds the family's variance function."""
        return 1.0

    def _total(self, values: Array) -> float:
        return float(values.sum()) if self.weights is None else weighted_sum(self.weights, values)


@dataclass(frozen=True, eq=False)
class BinomialLosses(Losses):
    """`trials` are the numbers of trials behind the shares `y`. Without them, each row is one trial."""

    trials: Array | None = None

    def _unweighted(self, eta: Array) -> Derivatives:
        if self.link.name == "logit":
            return self._logistic(eta)
        log_p, log_q = _LOG_PROBABILITIES[self.link.name](eta)
        return Derivatives(*(-self.y * event - (1 - self.y) * other for event, other in zip(log_p, log_q, strict=True)))

    def _logistic(self, eta: Array) -> Derivatives:
        """This is most of a large fit's time, so it reuses its arrays."""
        capped = np.minimum(eta, _SATURATED)
        p = np.exp(capped)
        q = p + 1
        value = np.log(q)
        value -= capped
        value += np.multiply(self._other_shares, eta, out=capped)
        np.reciprocal(q, out=q)
        p *= q
        variance = np.multiply(p, q, out=capped)
        q -= p
        q *= variance
        p -= self.y
        return Derivatives(value, p, variance, q)

    @cached_property
    def _other_shares(self) -> Array:
        return np.asarray(1 - self.y)

    @property
    def constant(self) -> float:
        weights = np.ones(len(self.y)) if self.weights is None else self.weights
        half = np.full(len(self.y), 0.5)
        family = Binomial()
        return family.trials_log_lik(self.y, half, weights) - family.log_lik(self.y, half, weights, self.trials, 1)

    @property
    def family(self) -> Family:
        return Binomial()


class _PositiveMeanLosses(Losses):
    """These losses are written in log μ, of which each link is a simple function."""

    @abstractmethod
    def _in_log_mean(self, log_mu: Array) -> Derivatives:
        """Return the losses at weight 1, with their derivatives in log μ."""

    def _slopes_in_log_mean(self, log_mu: Array) -> DispersionSlopes:
        """Return the derivatives in the family's parameter, of a family that has one."""
        raise NotImplementedError

    def _log_mean(self, eta: Array) -> Derivatives:
        if self.link.name == "log":
            return Derivatives(eta, 1.0, 0.0, 0.0)
        return _logarithm(eta).times(_POWER_LINKS[self.link.name])

    def _unweighted(self, eta: Array) -> Derivatives:
        if self.link.name == "log":
            return self._in_log_mean(eta)
        log_mu = self._log_mean(eta)
        return self._in_log_mean(log_mu.value).through(log_mu)

    @np.errstate(all="ignore")
    def dispersion_slopes(self, eta: Array) -> list[DispersionSlopes]:
        if not len(self.parameters):
            return []
        log_mu = self._log_mean(eta)
        slopes = Derivatives(*self._slopes_in_log_mean(log_mu.value), 0.0).through(log_mu)
        if self.weights is not None:
            slopes = slopes.times(self.weights)
        return [DispersionSlopes(slopes.value, slopes.first, slopes.second)]


class PoissonLosses(_PositiveMeanLosses):
    @cached_property
    def _log_y(self) -> Array:
        return np.asarray(np.log(np.maximum(self.y, 1)))

    def _in_log_mean(self, log_mu: Array) -> Derivatives:
        # Measured from its least value, the loss keeps its digits however large the counts are.
        mu = np.exp(log_mu)
        gap = log_mu - self._log_y
        return Derivatives(np.where(self.y > 0, self.y * (np.expm1(gap) - gap), mu), mu - self.y, mu, mu)

    def _by_count(self, function: Callable[[Array], tuple[Array, ...]]) -> tuple[Array, ...]:
        """Apply a function of the counts, by way of a table if that is shorter than the rows."""
        largest = round(self.y.max())
        if largest >= len(self.y):
            return function(self.y)
        return tuple(values[self._counts] for values in function(np.arange(largest + 1.0)))

    @cached_property
    def _counts(self) -> Array:
        return np.round(self.y).astype(np.intp)

    @property
    def row_constants(self) -> Array:
        """What each row's loss at weight 1 leaves out."""
        return self._by_count(_least_poisson_loss)[0]

    @property
    def constant(self) -> float:
        return self._total(self.row_constants)

    @property
    def family(self) -> Family:
        return Poisson()


def _stirling_remainder(v: Array) -> tuple[Array, Array]:
    """Return what Stirling's formula omits from log Γ(1 / v), and its derivative in v. Both are smooth at v = 0."""
    square = v * v
    value = v * (1 / 12 - square * (1 / 360 - square / 1260))
    slope = 1 / 12 - square * (1 / 120 - square / 252)
    is_far = v > _STIRLING_SERIES
    z = 1 / v[is_far]
    value[is_far] = special.gammaln(z) - (z - 0.5) * np.log(z) + z - math.log(2 * math.pi) / 2
    slope[is_far] = z * z * (np.log(z) - special.digamma(z)) - z / 2
    return value, slope


def _least_poisson_loss(y: Array) -> tuple[Array]:
    """Return a Poisson's loss at μ = y."""
    remainder, _ = _stirling_remainder(1 / np.maximum(y, 1))
    return (np.where(y > 0, np.log(2 * math.pi * np.maximum(y, 1)) / 2 + remainder, 0),)


def _stirling_curvature(v: Array) -> Array:
    """Return the second derivative of that remainder."""
    curvature = v * (v * v * (1 / 63 - v * v / 40) - 1 / 60)
    is_far = v > _STIRLING_SERIES
    z = 1 / v[is_far]
    curvature[is_far] = z * z * (z * z * special.zeta(2, z) + 0.5 - z - 2 * z * (np.log(z) - special.digamma(z)))
    return np.asarray(curvature)


def _least_excess_curvature(y: Array, alpha: float) -> tuple[Array]:
    """Return the second derivative in α of what `_least_excess_loss` gives."""
    shrink = 1 / (1 + alpha * y)
    _, slope = _stirling_remainder(alpha * shrink)
    upper = shrink**3 * (_stirling_curvature(alpha * shrink) * shrink - 2 * y * slope)
    return (_stirling_curvature(np.array([alpha])) - upper - (y * shrink) ** 2 / 2,)


def _least_excess_loss(y: Array, alpha: float) -> tuple[Array, Array]:
    """Return a negative binomial's loss at μ = y, less the Poisson's, and its derivative in α."""
    spread = 1 + alpha * y
    upper, upper_slope = _stirling_remainder(alpha / spread)
    lower, lower_slope = _stirling_remainder(np.array([alpha]))
    return np.log(spread) / 2 + lower - upper, y / spread / 2 + lower_slope - upper_slope / spread**2


@dataclass(frozen=True, eq=False)
class NegativeBinomialLosses(PoissonLosses):
    """The variance is μ + αμ², where α = 1/θ. Unless `theta` is given, the parameter is the root of α.

    The Poisson distribution is then the ordinary point 0, as a variance of zero is for a random effect.
    """

    theta: float | None = None

    @property
    def alpha(self) -> float:
        return float(self.parameters[0] ** 2) if self.theta is None else 1 / self.theta

    @cached_property
    def _least(self) -> tuple[Array, ...]:
        return self._by_count(partial(_least_excess_loss, alpha=self.alpha))

    def _log_spread_ratio(self, mu: Array, first: Array) -> tuple[Array, Array]:
        """Return x = (1 + αy) / (1 + αμ) − 1, and log(1 + x) with all its digits."""
        x = -self.alpha * first
        return x, np.where(x > -0.5, np.log1p(x), np.log((1 + self.alpha * self.y) / (1 + self.alpha * mu)))

    def _in_log_mean(self, log_mu: Array) -> Derivatives:
        mu = np.exp(log_mu)
        shrink = 1 / (1 + self.alpha * mu)
        spread = 1 + self.alpha * self.y
        first = (mu - self.y) * shrink
        x, log_ratio = self._log_spread_ratio(mu, first)
        half_deviance = first * np.where(x == 0, 1, log_ratio / x)
        half_deviance += np.where(self.y > 0, self.y * np.log1p((self.y - mu) / (mu * spread)), 0)
        second = mu * spread * shrink * shrink
        return Derivatives(half_deviance + self._least[0], first, second, second * (2 * shrink - 1))

    def _bend(self, mu: Array, first: Array) -> tuple[Array, Array]:
        """Return that x, and (x − log(1 + x)) / x²."""
        x, log_ratio = self._log_spread_ratio(mu, first)
        series = 1 / 2 - x * (1 / 3 - x * (1 / 4 - x * (1 / 5 - x / 6)))
        return x, np.where(np.abs(x) < 1e-3, series, (x - log_ratio) / (x * x))

    @np.errstate(all="ignore")
    def in_alpha(self, mu: Array) -> tuple[Array, Array, Array]:
        """Return each row's derivative in α at weight 1, and the derivatives of that in log μ and in α."""
        shrink = 1 / (1 + self.alpha * mu)
        first = (mu - self.y) * shrink
        x, bend = self._bend(mu, first)
        series = x * (1 / 2 - x * (3 / 5 - x * 2 / 3)) - 1 / 3
        bend_slope = np.where(np.abs(x) < 1e-3, series, (1 / (shrink * (1 + self.alpha * self.y)) - 2 * bend) / x)
        (least_curvature,) = self._by_count(partial(_least_excess_curvature, alpha=self.alpha))
        square = first * first
        curvature = least_curvature + square * shrink * (2 * mu * bend + first * bend_slope)
        return self._least[1] - square * bend, -mu * shrink * first, curvature

    def _slopes_in_log_mean(self, log_mu: Array) -> DispersionSlopes:
        mu = np.exp(log_mu)
        rows = self._in_log_mean(log_mu)
        _, bend = self._bend(mu, rows.first)
        shrunk = mu / (1 + self.alpha * mu)
        alpha_slope = 2 * self.parameters[0]
        return DispersionSlopes(
            alpha_slope * (self._least[1] - rows.first**2 * bend),
            alpha_slope * -shrunk * rows.first,
            alpha_slope * rows.second * (self.y / (1 + self.alpha * self.y) - 2 * shrunk),
        )

    @property
    def family(self) -> Family:
        return NegativeBinomial(theta=self.theta or 1 / self.alpha) if self.alpha else Poisson()


class GammaLosses(_PositiveMeanLosses):
    """The parameter is the logarithm of the dispersion, which is the reciprocal of the shape."""

    @property
    def dispersion(self) -> float:
        return float(np.exp(self.parameters[0]))

    @cached_property
    def _log_y(self) -> Array:
        return np.asarray(np.log(self.y))

    @property
    def _shape(self) -> Any:
        return np.exp(-self.parameters[0])

    def _in_log_mean(self, log_mu: Array) -> Derivatives:
        shape = self._shape
        gap = self._log_y - log_mu
        excess = np.expm1(gap)
        second = shape * np.exp(gap)
        return Derivatives(shape * (excess - gap) + self._normaliser[0], -shape * excess, second, -second)

    @property
    def _normaliser(self) -> tuple[float, float]:
        """The part of a row's loss that depends only on the shape ν, and its derivative in the parameter."""
        dispersion = np.exp(self.parameters)
        remainder, slope = _stirling_remainder(dispersion)
        return (math.log(2 * math.pi) + self.parameters[0]) / 2 + remainder[0], 0.5 + slope[0] * dispersion[0]

    def _slopes_in_log_mean(self, log_mu: Array) -> DispersionSlopes:
        rows = self._in_log_mean(log_mu)
        normaliser, slope = self._normaliser
        return DispersionSlopes(normaliser + slope - rows.value, -rows.first, -rows.second)

    @property
    def constant(self) -> float:
        return self._total(self._log_y)

    @property
    def family(self) -> Family:
        return Gamma()
