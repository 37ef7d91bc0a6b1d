"""Error bars for comparing means that were measured on the same subjects."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from lineal.display import numbers
from lineal.models.marginal.grid import Grid
from lineal.models.marginal.predicted_grid import PredictedGrid, estimated

Means = TypeVar("Means", bound=PredictedGrid)
_MOST_DRAWN = 3


def default_factors(grid: Grid, within: Sequence[str]) -> list[str]:
    """Return the factors to draw: the first within-subject one across, then a between-subject one, then the others."""
    between = [name for name, variable in grid.variables.items() if name not in within and variable.levels is not None]
    return [*within[:1], *between[:1], *within[1:], *between[1:]][:_MOST_DRAWN]


def with_within_subject_limits(means: Means, within: Sequence[str]) -> Means:
    """Return means with the limits of Cousineau and Morey, or as they are if no `within` factor is among theirs.

    Taking out each subject's own level leaves a mean's departure from the average of its J repeated cells. The
    variance of that is too small by the factor (J − 1) / J, which is undone.
    """
    sizes = {name: len(values) for name, values in reversed(list(means.values.items()))}  # The first varies fastest.
    axes = tuple(axis for axis, name in enumerate(sizes) if name in within)
    if not axes:
        return means
    count = math.prod(size for name, size in sizes.items() if name in within)
    cells = means.rows.reshape(*sizes.values(), -1)
    departures = (cells - cells.mean(axis=axes, keepdims=True)).reshape(means.rows.shape)
    estimates = means.grid.fit.estimates
    spread = estimated(estimates, departures * math.sqrt(count / (count - 1)), means.level)
    margin = spread["conf_high"] - spread["estimate"]
    centre = estimated(estimates, means.rows, means.level)["estimate"]
    columns = {
        "estimate": centre,
        "std_error": spread["std_error"],
        "conf_low": centre - margin,
        "conf_high": centre + margin,
    }
    return replace(means, columns=means.scale.back(columns))


def bars_note(means: PredictedGrid, within: Sequence[str]) -> str:
    """Say what the error bars are, and what they cannot show."""
    level = numbers.percent(means.level)
    if set(within).isdisjoint(means.values):
        return f"Error bars are {level} confidence intervals."
    note = f"Error bars are {level} within-subject confidence intervals (Cousineau–Morey)"
    if set(within).issuperset(means.values):
        return f"{note}."
    return f"{note}, which do not compare groups."
