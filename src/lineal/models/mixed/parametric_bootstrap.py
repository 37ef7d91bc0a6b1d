"""Intervals for a mixed model's variance components, from refits to responses that are drawn from the fit."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from lineal.errors import LinealError, warnings_held
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import checked_replicates, in_batches, without_failures

_COST_PER_ROW = 100


def percentile_limits(
    replicate: Callable[[np.random.Generator], Array | None], size: int, n_rows: int, level: float, n: int, seed: int
) -> Array:
    """Return the lower and upper limits of `size` components. A replicate is None if its fit did not converge.

    A correlation's limits are from the replicates in which both its effects vary.
    """

    def batch(generator: np.random.Generator, count: int) -> Array:
        values = np.full((count, size), np.nan)
        for row in values:
            with suppress(LinealError), warnings_held():
                components = replicate(generator)
                if components is not None:
                    row[:] = components
        return values

    replicates = in_batches(batch, checked_replicates(n), _COST_PER_ROW * n_rows, seed, "Bootstrap", threads=False)
    without_failures(replicates[:, :1], [])
    limits = np.full((2, size), np.nan)
    for j, column in enumerate(replicates.T):
        if not np.isnan(column).all():
            limits[:, j] = np.nanquantile(column, [(1 - level) / 2, (1 + level) / 2], method="weibull")
    return limits
