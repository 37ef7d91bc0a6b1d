"""Estimates of the rows of a grid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
import pandas as pd

from lineal.display import apa
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, counted, listing, require_choice, warn
from lineal.models.core.estimates import Estimates, wald_columns
from lineal.models.core.scales import Scale
from lineal.models.marginal.grid import Grid, Settings, crossed
from lineal.numerics.arrays import Array

CURVE_POINTS = 51
ScaleName: TypeAlias = Literal["response", "link"]


def estimated(estimates: Estimates, rows: Array, level: float) -> dict[str, Array]:
    """Return the usual columns and the df for rows of a grid."""
    contrasts = rows[:, :-1]
    estimate, error = estimates.combine(contrasts)
    df = estimates.df(contrasts)
    return {**wald_columns(estimate + rows[:, -1], error, df, level), "df": df}


def inestimable_note(estimates: Estimates, values: Array, what: str) -> list[str]:
    """Warn if some values could not be estimated, and return the warning as a note."""
    lost = int(np.isnan(values).sum())
    if not lost:
        return []
    cause = "values outside the model"
    if estimates.aliased_names:
        cause = f"an empty cell or the aliased {listing(estimates.aliased_names, 3)}"
    note = f"{counted(lost, what)} cannot be estimated and left NaN, owing to {cause}."
    warn(note)
    return [note]


def keyed(grid: Grid, settings: Settings, columns: Mapping[str, Any]) -> pd.DataFrame:
    """Return the variables' values, then the columns. A variable named like one of those ends in an underscore."""
    keys = {}
    for name, values in settings.items():
        key = f"{name}_" if name in columns else name
        keys[key] = grid.variables[name].shown(values)
    return tidy_frame({**keys, **columns})


def setting_words(grid: Grid, names: Sequence[str], row: Mapping[Any, Any]) -> str:
    """Return the values of some variables on a row of a `keyed` table, in words."""
    pieces = []
    for name in names:
        value = row.get(f"{name}_", row[name])
        if not isinstance(value, str):
            value = f"{value:.0f}" if value == int(value) else apa.value(value)
        pieces.append(f"{grid.variables[name].label} = {value}")
    return " and ".join(pieces)


def chosen_scale(grid: Grid, scale: ScaleName) -> Scale:
    require_choice("scale", scale, get_args(ScaleName))
    if scale == "response":
        return grid.scale
    if not grid.is_linear:
        raise LinealError(f"A {grid.fit.title} has several linear predictors, and so no one link. Leave out scale=.")
    return Scale()


@dataclass(frozen=True, eq=False, repr=False)
class PredictedGrid:
    """Predictions at every combination of some variables' values.

    Attributes:
        grid: The grid, which holds the fit.
        values: Each variable's settings, with the focal variable first.
        columns: The estimates, errors and limits.
        df: Each prediction's degrees of freedom.
        scale: The way in which the predictions were back-transformed.
        level: The level of the intervals.
        doubts: The warnings that were given.
    """

    grid: Grid
    values: Mapping[str, Array]
    columns: Mapping[str, Array]
    df: Array
    scale: Scale
    level: float
    doubts: list[str]

    @classmethod
    def at_values(cls, grid: Grid, values: Mapping[str, Array], scale: Scale, level: float) -> Self:
        settings = crossed(values)
        columns = scale.back(estimated(grid.fit.estimates, grid.rows(settings), level))
        doubts = inestimable_note(grid.fit.estimates, columns["estimate"][grid.exists(settings)], "prediction")
        shown = {key: columns[key] for key in ("estimate", "std_error", "conf_low", "conf_high")}
        return cls(grid, values, shown, columns["df"], scale, level, doubts)

    @classmethod
    def along(cls, grid: Grid, names: Sequence[str], scale: Scale, level: float) -> Self:
        """Predict along the first variable, at the usual values of a moderator for the others."""
        variables = [grid.variable(name) for name in grid.with_outcome(names)]
        if not 1 <= len(variables) <= 3 or len(set(variables)) < len(variables):
            raise LinealError(
                f"Effects are over one to three different variables, not {listing(names) or 'none'}. Name some of the"
                " model's."
            )
        values = {variable.name: grid.moderator_values(variable) for variable in variables}
        focal = variables[0]
        if focal.levels is None and focal.name not in grid.given:
            values[focal.name] = np.linspace(*focal.range, CURVE_POINTS)
        return cls.at_values(grid, values, scale, level)

    @property
    def label(self) -> str:
        """What the predictions are of."""
        fit = self.grid.fit
        model_scale = self.grid.scale
        if self.scale.name or not model_scale.name:
            return fit.predictors[0].mean_label
        if model_scale.is_link:
            return f"{model_scale.name} of {fit.predictors[0].mean_label}"
        return fit.problem.response_label
