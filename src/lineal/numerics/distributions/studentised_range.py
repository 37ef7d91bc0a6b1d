"""The upper tail of the studentised range, for many values at once."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array
from lineal.numerics.curves.roots import crossing
from lineal.numerics.runtime.parallel import spans

_WIDEST = 50.0  # The tail of the range of normals is under 1e-270 from here on.


@lru_cache(maxsize=32)
def _log_range_tail(means: int) -> Any:
    """P(range > w) = k ∫ φ(z) Φ(z)^(k−1) [1 − (1 − Φ(z−w)/Φ(z))^(k−1)] dz, as a spline through its logarithms."""
    from scipy.interpolate import make_interp_spline

    w = np.concatenate([np.arange(0, 10, 0.05), np.linspace(10, _WIDEST, 81)])[:, None]
    z = w / 2 + np.arange(-8, 8, 0.125)
    below = special.ndtr(z)
    with np.errstate(divide="ignore"):
        some_outside = -np.expm1((means - 1) * np.log1p(-special.ndtr(z - w) / below))
    tail = means * 0.125 / np.sqrt(2 * np.pi) * (np.exp(-z * z / 2) * below ** (means - 1) * some_outside).sum(axis=1)
    return make_interp_spline(w[:, 0], np.log(tail), k=5)


def range_p_value(q: Array, means: int, df: float) -> Array:
    """The tail of the range, averaged over t = log(s / σ) by the trapezoid rule, which is exact to rounding here."""
    log_tail, known = _log_range_tail(means), np.minimum(np.nan_to_num(q), 1e100)[:, None]
    if df > 1e7:
        return np.where(np.isnan(q), np.nan, np.exp(log_tail(np.minimum(known[:, 0], _WIDEST))).clip(0, 1))
    reach, peak = 9 / np.sqrt(2 * df), np.maximum(-np.log1p(known**2 / (2 * df)) / 2, -np.log1p(_WIDEST**2 / df))
    peak = np.minimum(peak, np.log(_WIDEST / np.maximum(known, 1)))
    low, high = peak - reach - 25 / df, np.minimum(peak + 2.5, 0) + min(reach, 2.5)
    count = min(int((high - low).max(initial=1) / min(0.05, reach / 12)) + 2, 2000)
    log_constant = np.log(2) + df / 2 * (np.log(df / 2) - 1) - special.gammaln(df / 2)
    p_values = np.empty(len(q))
    for span in spans(len(q), 200_000 // count):
        t = low[span] + (high - low)[span] * np.linspace(0, 1, count)
        terms = np.exp(
            log_constant + df * (t - np.expm1(2 * t) / 2) + log_tail(np.minimum(known[span] * np.exp(t), _WIDEST))
        )
        p_values[span] = terms.sum(axis=1) * (t[:, 1] - t[:, 0])
    return np.where(np.isnan(q), np.nan, p_values.clip(0, 1))


@lru_cache(maxsize=256)
def range_critical(level: float, means: int, df: float) -> float:
    return crossing(lambda q: range_p_value(np.array([max(q, 0)]), means, df)[0] - (1 - level), 3.5, 1, rising=False)
