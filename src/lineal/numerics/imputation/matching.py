"""Drawing values from the rows whose predicted means are near a missing value's own."""

import math

import numpy as np

from lineal.numerics.arrays import Array

DONORS = 5
_RANK_BITS = 36  # Predicted means that agree to this many bits of their range are tied.
_FEWEST_NEIGHBOURS = 10
_BANDWIDTH = 0.4  # This is in SDs of the residuals.
_COMMON_SHARE = 0.05  # A value that this share of the rows have is a category or a floor, and no point on a continuum.


def matched_donors(
    donors: Array, recipients: Array, generator: np.random.Generator, nearest: int = DONORS, draws: int = 1
) -> Array:
    """Draw for each recipient one of the `nearest` donors by predicted mean. The result has a row for each draw.

    The donors have the weights of a Bayesian bootstrap. Without them, the few that serve many recipients would be taken
    for the whole of their distribution, and the imputations would differ too little. All the donors that tie with the
    one drawn share its chance.
    """
    count = len(donors)
    nearest = min(nearest, count)
    low = donors.min()
    index_bits = count.bit_length()
    scale = 2.0 ** min(_RANK_BITS, 61 - index_bits) / (donors.max() - low or 1.0)
    # Sorting integers that end in the row's number is several times quicker than argsort, and the same everywhere.
    keys = ((donors - low) * scale).astype(np.int64)
    keys <<= index_bits
    keys |= np.arange(count)
    keys.sort()
    means = keys >> index_bits

    # A window of donors moves on by one when the recipient passes the midpoint of its first and the next beyond it.
    twice_midpoints = means[: count - nearest] + means[nearest:]
    twice_targets = np.clip((recipients - low) * (2 * scale), -1, 2 * means[-1] + 1).astype(np.int64)
    starts = twice_midpoints.searchsorted(twice_targets)
    has_ties = 2 * np.count_nonzero(means[1:] == means[:-1]) > nearest
    cumulative = np.zeros(count + 1)
    generator.standard_exponential(count).cumsum(out=cumulative[1:])
    if draws == 1:
        places = _weighted_places(cumulative, starts[None], starts[None] + nearest, generator)
    else:  # Many draws are only candidates, whose weights will come from a likelihood.
        places = starts + generator.integers(0, nearest, (draws, len(starts)))
    if has_ties:
        starts_run = np.append(True, means[1:] != means[:-1])
        bounds = np.append(np.flatnonzero(starts_run), count)
        runs = starts_run.cumsum()[places] - 1
        places = _weighted_places(cumulative, bounds[runs], bounds[runs + 1], generator)
    rows: Array = keys[places] & ((1 << index_bits) - 1)
    return rows


def _weighted_places(cumulative: Array, starts: Array, stops: Array, generator: np.random.Generator) -> Array:
    """Draw a place from each range, given the places' cumulative weights."""
    low = cumulative[starts]
    points = low + (cumulative[stops] - low) * generator.random(starts.shape)
    return np.asarray(np.minimum(cumulative.searchsorted(points, side="right"), stops) - 1)


def local_residual_draws(
    support: Array, codes: Array, donors: Array, recipients: Array, generator: np.random.Generator, draws: int = 1
) -> Array:
    """Add to each recipient's predicted mean the residual of a neighbour, and round to one of the sorted `support`.

    The donors' values are support[codes], and the result is codes too, with a row for each draw. The neighbourhood is
    wide enough to stand for a whole conditional distribution, with its local skew and spread. Moving each value by the
    difference in means keeps that width from flattening the regression. Smoothing, which keeps the variance, lets a
    chain reach a tail in which nothing was observed.
    """
    neighbours = max(_FEWEST_NEIGHBOURS, round(2 * math.sqrt(len(donors))))
    rows = matched_donors(donors, recipients, generator, neighbours, draws)
    drawn = codes[rows]
    is_common = np.bincount(codes, minlength=len(support)) > max(_COMMON_SHARE * len(codes), DONORS)
    if is_common[codes].all():
        return drawn
    residuals = support[codes] - donors
    jitter = generator.laplace(0, _BANDWIDTH * residuals.std() / math.sqrt(2), rows.shape)
    moved = recipients + (residuals[rows] + jitter) / math.sqrt(1 + _BANDWIDTH**2)
    # Rounding up with a chance equal to the fraction of the gap leaves the mean as it was.
    positions = np.interp(moved, support, np.arange(len(support)))
    rounded = np.minimum((positions + generator.random(positions.shape)).astype(np.intp), len(support) - 1)
    return np.where(is_common[drawn], drawn, rounded)


def weighted_choice(log_weights: Array, generator: np.random.Generator) -> Array:
    """Draw a row for each column, by the exponentials of the log weights. If all are −∞, it is the first."""
    largest = log_weights.max(axis=0)
    weights = np.exp(log_weights - np.where(np.isfinite(largest), largest, 0))
    cumulative = weights.cumsum(axis=0)
    thresholds = generator.random(cumulative.shape[1]) * cumulative[-1]
    return np.asarray((cumulative < thresholds).sum(axis=0))


def nearest_donors(donors: Array, recipients: Array) -> Array:
    """Return the position of the donor whose value is nearest to each recipient's."""
    order = donors.argsort(kind="stable")
    ordered = donors[order]
    midpoints = ordered[:-1] / 2 + ordered[1:] / 2
    return np.asarray(order[midpoints.searchsorted(recipients)])
