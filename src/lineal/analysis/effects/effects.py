"""A model's predictions over some of its variables."""

from collections.abc import Mapping, Sequence
from typing import Any

from lineal.analysis.inference.emmeans import variable_names
from lineal.analysis.requirements import require_means
from lineal.models.core.component import Component, component_of
from lineal.models.core.fit import Fit
from lineal.models.marginal.grid import Averaging, Grid
from lineal.models.marginal.predicted_grid import ScaleName, chosen_scale
from lineal.models.marginal.predictions import Predictions
from lineal.options import Names


def effects(
    fit: Fit,
    x: str | Sequence[str],
    *,
    by: Names = None,
    at: Mapping[str, Any] | None = None,
    weights: Averaging = "proportional",
    scale: ScaleName = "response",
    component: Component | None = None,
    level: float = 0.95,
) -> Predictions:
    """Predict along `x`, at each level of up to two `by` variables, or at their mean and one SD either side.

    Other numeric variables are at their means, and factors are mixed as in the data. `at` sets any variable's values.
    `component` chooses the "count" or the "zero" part of a zero-inflated fit, as in `emmeans`.

    >>> fit = li.lm("mpg ~ wt * factor(am)", li.dataset("mtcars"))
    >>> li.effects(fit, "wt", by="am", at={"wt": [2, 3]}).tidy()["estimate"].round(1).tolist()
    [23.8, 20.1, 28.1, 19.0]
    """
    grid = Grid(component_of(require_means(fit, "effects"), component), at, weights, on_link=scale == "link")
    names = [*variable_names(grid, x), *variable_names(grid, by)]
    grid.ties.require_together([*names, *grid.given])
    return Predictions.along(grid, names, chosen_scale(grid, scale), level)
