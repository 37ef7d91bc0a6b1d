"""Drawing values from the rows whose predicted means are near a missing value's own."""

import math

import numpy as np

from lineal.numerics.arrays import Array

DONORS = 5
_RANK_BITS = 36  # Predicted means that agree to this many bits of their range are tied.
_FEWEST_NEIGHBOURS = 10
_COMMON_SHARE = 0.05  # A value that this share of the rows have is a category or a floor, and no point on a continuum.


def matched_donors(
    donors: Array, recipients: Array, generator: np.random.Generator, nearest: int = DONORS, draws: int = 1
) -> Array:
    """Draw for each recipient one of the `nearest` donors by predicted mean. The result has a row for each draw.

    All the donors that tie with the one drawn share its chance, by the weights of a Bayesian bootstrap. Without those
    weights, matching within the cells of categorical predictors would take each cell's distribution as known.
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
    places = twice_midpoints.searchsorted(twice_targets) + generator.integers(0, nearest, (draws, len(recipients)))
    if 2 * np.count_nonzero(means[1:] == means[:-1]) > nearest:
        places = _among_ties(means, places, generator)
    rows: Array = keys[places] & ((1 << index_bits) - 1)
    return rows


def _among_ties(means: Array, places: Array, generator: np.random.Generator) -> Array:
    """Replace each place among the sorted means by a weighted draw from those that have the same mean."""
    starts_run = np.append(True, means[1:] != means[:-1])
    bounds = np.append(np.flatnonzero(starts_run), len(means))
    runs = starts_run.cumsum()[places] - 1
    cumulative = np.append(0, generator.standard_exponential(len(means)).cumsum())
    low = cumulative[bounds[runs]]
    high = cumulative[bounds[runs + 1]]
    drawn = cumulative.searchsorted(low + (high - low) * generator.random(places.shape), side="right") - 1
    return np.asarray(np.minimum(drawn, len(means) - 1))


def local_residual_draws(
    support: Array, codes: Array, donors: Array, recipients: Array, generator: np.random.Generator, draws: int = 1
) -> Array:
    """Add to each recipient's predicted mean the residual of a neighbour, and round to one of the sorted `support`.

    The donors' values are support[codes], and the result is codes too, with a row for each draw. The neighbourhood is
    wide enough to stand for a whole conditional distribution, with its local skew and spread. Moving each value by the
    difference in means keeps that width from flattening the regression.
    """
    neighbours = max(_FEWEST_NEIGHBOURS, round(2 * math.sqrt(len(donors))))
    rows = matched_donors(donors, recipients, generator, neighbours, draws)
    drawn = codes[rows]
    is_common = np.bincount(codes, minlength=len(support)) > max(_COMMON_SHARE * len(codes), DONORS)
    if is_common.all():
        return drawn
    moved = support[drawn] + (recipients - donors[rows])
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
