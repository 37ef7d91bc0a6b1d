"""Smoothers for plots, in time linear in the rows."""

import numpy as np

from lineal.numerics.arrays import Array

_GRID = 512
_SMOOTHED_ROWS = 5000


def kernel_density(values: Array) -> tuple[Array, Array]:
    """A Gaussian kernel with Silverman's bandwidth, on binned values."""
    spread = values.std(ddof=1)
    quartile_spread = float(np.ptp(np.quantile(values, [0.25, 0.75]))) / 1.34
    width = 0.9 * (min(spread, quartile_spread) or spread or 1) * len(values) ** -0.2
    counts, edges = np.histogram(values, _GRID, (values.min() - 3 * width, values.max() + 3 * width))
    step = edges[1] - edges[0]
    kernel = np.exp(-0.5 * (np.arange(1 - _GRID, _GRID) * step / width) ** 2)
    return edges[:-1] + step / 2, np.convolve(counts, kernel / kernel.sum(), "valid") / (len(values) * step)


def lowess(x: Array, y: Array, *, span: float = 2 / 3, robust_steps: int = 3) -> tuple[Array, Array]:
    """Cleveland's (1979) local lines, at up to 60 points and from a sample of the rows."""
    finite = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    rows = (
        finite
        if len(finite) <= _SMOOTHED_ROWS
        else np.random.default_rng(0).choice(finite, _SMOOTHED_ROWS, replace=False)
    )
    x, y = x[rows], y[rows]
    if len(x) < 3:
        return x[:0], y[:0]
    at = np.unique(np.quantile(x, np.linspace(0, 1, 60), method="nearest"))
    offsets = x - at[:, None]
    radius = np.quantile(np.abs(offsets), span, axis=1, method="lower", keepdims=True)
    near = (1 - np.minimum(np.abs(offsets) / np.maximum(radius, 1e-300), 1) ** 3) ** 3
    weights = near
    for _ in range(robust_steps + 1):
        weights = weights / weights.sum(axis=1, keepdims=True)
        centre = (weights * offsets).sum(axis=1, keepdims=True)
        variance = (weights * (offsets - centre) ** 2).sum(axis=1)
        slope = (weights * (offsets - centre)) @ y / np.where(variance > 1e-8 * np.ptp(x) ** 2, variance, np.inf)
        smooth = weights @ y - slope * centre[:, 0]
        misses = np.abs(y - np.interp(x, at, smooth))
        weights = near * ((1 - np.minimum(misses / (6 * np.median(misses) or 1), 1) ** 2) ** 2 + 1e-9)
    return at, smooth
