"""A model's predictions over some of its variables."""

from collections.abc import Mapping, Sequence
from typing import Any

from lineal.analysis.inference.emmeans import variable_names
from lineal.analysis.requirements import regression
from lineal.models.core.grid import Grid
from lineal.models.core.predictions import Predictions, chosen_scale


def effects(
    fit: Any,
    x: str | Sequence[str],
    *,
    by: str | Sequence[str] | None = None,
    at: Mapping[str, Any] | None = None,
    weights: str = "proportional",
    scale: str = "response",
    level: float = 0.95,
) -> Predictions:
    """Predict along `x`, at each level of up to two `by` variables, or at their mean and one SD either side.

    Other numeric variables are at their means, and factors are mixed as in the data. `at` sets any variable's values.

    >>> fit = li.lm("mpg ~ wt * factor(am)", li.dataset("mtcars"))
    >>> li.effects(fit, "wt", by="am", at={"wt": [2, 3]}).tidy()["estimate"].round(1).tolist()
    [23.8, 20.1, 28.1, 19.0]
    """
    model = regression(fit, "effects")
    grid = Grid(model, at, weights)
    return Predictions.of(
        model, grid, variable_names(grid, x) + variable_names(grid, by), chosen_scale(model, scale), level
    )
