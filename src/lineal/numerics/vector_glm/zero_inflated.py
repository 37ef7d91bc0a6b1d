"""Counts that are mixed with structural zeros (Lambert, 1992).

A row is a structural zero with probability π = expit(ζ), and otherwise a count with mean μ = exp(η) and variance
μ + αμ². The predictors are η and ζ. If α is estimated, the one scalar is its root, so that the Poisson distribution is
the ordinary point 0 and not an end of the range.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array
from lineal.numerics.glm.counts import count_losses
from lineal.numerics.glm.links import LINKS
from lineal.numerics.glm.losses import PoissonLosses
from lineal.numerics.vector_glm.rows import RowTerms, VectorFamily

_SATURATED = 300.0


@dataclass(frozen=True)
class ZeroInflated(VectorFamily):
    """`given_alpha` is 1/θ, which is 0 for Poisson counts, or None if it is estimated."""

    given_alpha: float | None

    @property
    def designs(self) -> tuple[int, ...]:
        return (0, 1)

    @property
    def n_scalars(self) -> int:
        return int(self.given_alpha is None)

    def alpha(self, scalars: Array) -> float:
        return float(scalars[0] ** 2) if self.given_alpha is None else self.given_alpha

    def count_terms(self, y: Array, eta: Array, scalars: Array) -> RowTerms:
        """Evaluate the counts' own distribution, whose arguments are η and any scalar."""
        alpha = self.alpha(scalars)
        spread = count_losses(y, alpha)
        losses = spread if alpha else PoissonLosses(y, None, LINKS["log"])
        eta = np.clip(eta, -_SATURATED, _SATURATED)
        rows = losses.derivatives(eta)
        log_lik = -rows.value - losses.row_constants
        if not self.n_scalars:
            return RowTerms(log_lik, -rows.first[None], {(0, 0): rows.second})
        slope, with_eta, curvature = spread.in_alpha(np.exp(eta))
        rate = 2 * scalars[0]
        curvatures = {(0, 0): rows.second, (0, 1): rate * with_eta, (1, 1): rate**2 * curvature + 2 * slope}
        return RowTerms(log_lik, np.array([-rows.first, -rate * slope]), curvatures, (0,))

    def terms(self, y: Array, etas: Array, scalars: Array) -> RowTerms:
        """Each derivative is its mean given the row's count, less the variance that is due to not knowing its kind."""
        counts = self.count_terms(y, etas[0], scalars)
        zeta = np.clip(etas[1], -_SATURATED, _SATURATED)
        odds = np.exp(zeta)
        ordinary = 1 / (1 + odds)
        structural = odds * ordinary

        zeros = np.flatnonzero(y == 0)
        as_count = np.exp(counts.log_lik[zeros])
        either = odds[zeros] + as_count
        log_lik = counts.log_lik
        log_lik[zeros] = np.log(either)
        log_lik -= np.log1p(odds)
        is_count = np.ones(len(y))
        is_count[zeros] = as_count / either
        is_structural = np.zeros(len(y))
        is_structural[zeros] = odds[zeros] / either
        doubt = is_count * is_structural

        places = (0, 2)  # Of the counts' arguments, among the mixture's.
        of_zeta = is_structural * ordinary - is_count * structural
        scores = np.array([is_count * counts.scores[0], of_zeta, *(is_count * counts.scores[1:])])
        curvatures = {(1, 1): structural * ordinary - doubt}
        doubted = doubt * counts.scores
        for (j, k), values in counts.curvatures.items():
            curvatures[places[j], places[k]] = is_count * values - doubted[j] * counts.scores[k]
        curvatures |= dict(zip([(0, 1), (1, 2)], doubted, strict=False))
        return RowTerms(log_lik, scores, curvatures, counts.scalars)


def inflated_hessian(etas: Array) -> Array:
    """Return the mean's second derivatives, as rows × 1 × 2 × 2."""
    mean, jacobian = inflated_mean(etas)
    by_zeta = jacobian[:, 0, 1]
    twice = -by_zeta * np.tanh(etas[:, 1] / 2)
    return np.column_stack([mean[:, 0], by_zeta, by_zeta, twice]).reshape(-1, 1, 2, 2)


def inflated_mean(etas: Array) -> tuple[Array, Array]:
    """Return (1 − π)μ and its derivatives, given rows × 2 predictors."""
    mean = LINKS["log"].inverse(etas[:, 0]) * special.expit(-etas[:, 1])
    return mean[:, None], np.column_stack([mean, -mean * special.expit(etas[:, 1])])[:, None]
