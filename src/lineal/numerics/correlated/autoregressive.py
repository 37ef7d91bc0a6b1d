"""Errors whose correlation is a power of ρ, by the time between them. Each depends on the past only through the last.

With φ the correlation of a row with the one before, (aₜ − φ aₜ₋₁) / √(1 − φ²) is uncorrelated with all earlier rows.
"""

import math

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.correlated.structure import Structure, Whitening

_WHOLE = 1e-6  # A ratio of gaps that is this near a whole number is one.
_MOST_STEPS = 1000  # If the usual gap is more steps than this, the step is only the precision of a clock.
_NEGLIGIBLE = 1e-6
_LEAST_INNOVATION = 1e-13
_TRIAL_CORRELATIONS = (0.05, 0.3, 0.6, 0.9)


class Autoregressive(Structure):
    """If every gap is a multiple of the shortest, time is discrete and ρ is tanh θ. Otherwise ρ is exp(−exp θ).

    Attributes:
        lag: The time at which the correlation is ρ: the shortest gap if time is discrete, or else the median gap.
        is_discrete: Whether time comes in whole steps, without which a negative ρ has no meaning.
        lags: The distinct gaps between neighbouring rows of a subject, in units of `lag`.
        lag_of_row: Each row's place among the `lags`, or their number for a subject's first row.
    """

    size = 1

    def __init__(self, subjects: Array, times: Array) -> None:
        follows = np.flatnonzero(subjects[1:] == subjects[:-1]) + 1
        gaps = times[follows] - times[follows - 1]
        distinct = np.unique(gaps)
        self._median_gap = float(np.median(gaps))
        steps = distinct / distinct[0]
        is_whole = np.allclose(steps, steps.round(), rtol=0, atol=_WHOLE)
        self.is_discrete = bool(is_whole and self._median_gap <= _MOST_STEPS * distinct[0])
        self.lag = float(distinct[0]) if self.is_discrete else self._median_gap
        self.lags = steps.round() if self.is_discrete else distinct / self.lag
        self.lag_of_row = np.full(len(times), len(distinct))
        self.lag_of_row[follows] = distinct.searchsorted(gaps)
        self._follows = follows

    def starts(self, residuals: Array) -> list[Array]:
        if self.lags[0] == self.lags[-1]:
            now = residuals[self._follows]
            before = residuals[self._follows - 1]
            correlation = 2 * (now @ before) / (now @ now + before @ before or 1)
            return [np.arctanh(np.clip([correlation], -0.99, 0.99))]
        # With unequal gaps the likelihood can have several peaks, and is flat near zero.
        trials = np.array(_TRIAL_CORRELATIONS)[:, None]
        if not self.is_discrete:
            at_shortest_gap = trials[:2] ** (1 / max(self.lags[0], 0.02))
            return list(np.log(-np.log([*trials, *at_shortest_gap])))
        per_step = np.unique([*trials, *trials ** (self.lag / self._median_gap)])[:, None]
        return list(np.arctanh([*per_step, *-per_step]))

    def correlations(self, parameters: Array) -> Array:
        if self.is_discrete:
            return np.asarray(np.tanh(parameters))
        return np.asarray(np.exp(-np.exp(parameters)))

    def is_at_bound(self, parameters: Array) -> bool:
        return not self.is_discrete and bool(self._links(parameters)[0][0] < _NEGLIGIBLE)

    def _links(self, parameters: Array) -> tuple[Array, Array]:
        """Return φ at each of the lags, and its derivative in θ."""
        if self.is_discrete:
            rho = math.tanh(parameters[0])
            return rho**self.lags, self.lags * rho ** (self.lags - 1) * (1 - rho**2)
        decay = self.lags * math.exp(parameters[0])
        return np.exp(-decay), -decay * np.exp(-decay)

    def at(self, parameters: Array) -> Whitening:
        links, slopes = self._links(parameters)
        if 1 - links[0] ** 2 < _LEAST_INNOVATION:
            raise np.linalg.LinAlgError("Neighbouring rows are perfectly correlated.")
        return _Innovations(np.append(links, 0), np.append(slopes, 0), self.lag_of_row)


class _Innovations(Whitening):
    def __init__(self, links: Array, link_slopes: Array, lag_of_row: Array) -> None:
        variances = 1 - links**2
        self.log_det = float(np.log(variances).take(lag_of_row).sum())
        self._precision = (variances**-0.5).take(lag_of_row)
        self._carried = (links / np.sqrt(variances)).take(lag_of_row)
        self._link_slopes = link_slopes.take(lag_of_row)

    def whitened(self, columns: Array) -> Array:
        whitened: Array = columns * self._precision
        for column, result in zip(columns, whitened, strict=True):
            result[1:] -= self._carried[1:] * column[:-1]
        return whitened

    def transposed(self, whitened: Array) -> Array:
        solved: Array = whitened * self._precision
        solved[:, :-1] -= self._carried[1:] * whitened[:, 1:]
        return solved

    def untransposed(self, solved: Array) -> Array:
        from scipy.linalg import solve_banded

        bands = np.array([-self._carried, self._precision])
        return np.asarray(solve_banded((0, 1), bands, solved.T, check_finite=False).T)

    def slopes(self, columns: Array, whitened: Array, mixed: Array) -> tuple[Array, Array]:
        squares = np.einsum("ji,ji->i", mixed, whitened)
        with_last = np.zeros(len(squares))
        with_last[1:] = np.einsum("ji,ji->i", mixed[:, 1:], columns[:, :-1])
        in_links = 2 * self._precision * (self._carried * (squares - 1) - with_last)
        passed_on = self._carried * with_last
        diagonal = squares + passed_on
        diagonal[:-1] -= passed_on[1:]
        return np.array([in_links @ self._link_slopes]), diagonal
