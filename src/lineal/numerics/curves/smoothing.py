"""This module smooths data for plots, in time that is linear in the number of rows."""

import numpy as np

from lineal.numerics.arrays import TINY, Array

_DENSITY_BINS = 512
_NORMAL_IQR = 1.34  # This is the interquartile range of a standard normal variable.
_MOST_LOWESS_ROWS = 5000
_MOST_LOWESS_POINTS = 60
_LEAST_RELATIVE_VARIANCE = 1e-8  # Where x varies less than this times its squared range, the local line is flat.
_LEAST_ROBUSTNESS_WEIGHT = 1e-9  # This keeps a neighbourhood of nothing but outliers from having no weight at all.


def kernel_density(values: Array) -> tuple[Array, Array]:
    """Return a grid and the Gaussian kernel density estimate on it, which is computed from binned values."""
    bandwidth = _silverman_bandwidth(values)
    limits = (values.min() - 3 * bandwidth, values.max() + 3 * bandwidth)
    counts, edges = np.histogram(values, _DENSITY_BINS, limits)
    bin_width = edges[1] - edges[0]
    distances = np.arange(1 - _DENSITY_BINS, _DENSITY_BINS) * bin_width
    kernel = np.exp(-0.5 * (distances / bandwidth) ** 2)
    smoothed_counts = np.convolve(counts, kernel / kernel.sum(), "valid")
    midpoints = edges[:-1] + bin_width / 2
    return midpoints, smoothed_counts / (len(values) * bin_width)


def _silverman_bandwidth(values: Array) -> float:
    """Return the bandwidth by Silverman's rule of thumb, which is positive even if the values are tied."""
    sd = values.std(ddof=1)
    sd_from_quartiles = float(np.ptp(np.quantile(values, [0.25, 0.75]))) / _NORMAL_IQR
    spread = min(sd, sd_from_quartiles) or sd or 1
    bandwidth: float = 0.9 * spread * len(values) ** -0.2
    return bandwidth


def lowess(x: Array, y: Array, *, span: float = 2 / 3, robust_steps: int = 3) -> tuple[Array, Array]:
    """Return up to 60 values of x, and Cleveland's (1979) robust local linear fit at each.

    Each line is fitted to the nearest share `span` of the rows. Of many rows, only a sample is used.
    """
    rows = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(rows) > _MOST_LOWESS_ROWS:
        rows = np.random.default_rng(0).choice(rows, _MOST_LOWESS_ROWS, replace=False)
    x = x[rows]
    y = y[rows]
    if len(x) < 3:
        return x[:0], y[:0]

    grid = np.unique(np.quantile(x, np.linspace(0, 1, _MOST_LOWESS_POINTS), method="nearest"))
    offsets = x - grid[:, None]
    radius = np.quantile(np.abs(offsets), span, axis=1, method="lower", keepdims=True)
    relative_distances = np.minimum(np.abs(offsets) / np.maximum(radius, TINY), 1)
    tricube_weights = (1 - relative_distances**3) ** 3
    least_variance = _LEAST_RELATIVE_VARIANCE * np.ptp(x) ** 2

    weights = tricube_weights
    for _ in range(robust_steps + 1):
        smooth = _local_lines(offsets, y, weights, least_variance)
        residuals = y - np.interp(x, grid, smooth)
        weights = tricube_weights * _bisquare_weights(residuals)
    return grid, smooth


def _local_lines(offsets: Array, y: Array, weights: Array, least_variance: float) -> Array:
    """Return the intercept of the weighted regression of y on each row of `offsets`."""
    weights = weights / weights.sum(axis=1, keepdims=True)
    mean_offset = (weights * offsets).sum(axis=1, keepdims=True)
    centred = offsets - mean_offset
    variance = (weights * centred**2).sum(axis=1)
    covariance = (weights * centred) @ y
    slope = covariance / np.where(variance > least_variance, variance, np.inf)
    intercept: Array = weights @ y - slope * mean_offset[:, 0]
    return intercept


def _bisquare_weights(residuals: Array) -> Array:
    """Return weights that fall to nearly zero at six times the median absolute residual."""
    sizes = np.abs(residuals)
    cutoff = 6 * np.median(sizes) or 1
    relative_sizes = np.minimum(sizes / cutoff, 1)
    weights: Array = (1 - relative_sizes**2) ** 2 + _LEAST_ROBUSTNESS_WEIGHT
    return weights
