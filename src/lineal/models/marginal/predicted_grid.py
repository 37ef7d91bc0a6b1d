"""Estimates of the rows of a grid."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self, TypeAlias, get_args

import numpy as np
import pandas as pd

from lineal.display import apa
from lineal.display.blocks import Table
from lineal.display.columns import Words
from lineal.display.tabulate import in_order
from lineal.display.tidy import Columns, tidy_frame
from lineal.errors import LinealError, counted, listing, require_choice, warn
from lineal.models.core.estimates import Estimates, wald_columns
from lineal.models.core.predicting import probability_limits
from lineal.models.core.scales import Scale
from lineal.models.marginal.grid import Grid, Settings, crossed
from lineal.numerics.arrays import Array
from lineal.prose import Text, console_only, either, paper_string, say, series

CURVE_POINTS = 51
ScaleName: TypeAlias = Literal["response", "link"]


def estimated(estimates: Estimates, rows: Array, level: float) -> dict[str, Array]:
    """Return the usual columns and the df for rows of a grid."""
    contrasts = rows[:, :-1]
    estimate, error = estimates.combine(contrasts)
    df = estimates.df(contrasts)
    return {**wald_columns(estimate + rows[:, -1], error, df, level), "df": df}


def inestimable_note(estimates: Estimates, values: Array, what: str, cause: str = "") -> list[str]:
    """Warn if some values could not be estimated, and return the warning as a note. The usual `cause` is aliasing."""
    lost = int(np.isnan(values).sum())
    if not lost:
        return []
    if not cause and not estimates.aliased_names:
        cause = "values outside the model"
    elif not cause:
        cause = say("an empty cell or {}", either(f"the aliased {listing(estimates.aliased_names, 3)}", "aliasing"))
    note = say("{} cannot be estimated{}, owing to {}.", counted(lost, what), console_only(" and left NaN"), cause)
    warn(note)
    return [note]


def keyed(grid: Grid, settings: Settings, columns: Columns) -> pd.DataFrame:
    """Return the variables' values, then the columns. A variable named like one of those ends in an underscore."""
    keys = {}
    for name, values in settings.items():
        key = f"{name}_" if name in columns else name
        keys[key] = grid.variables[name].shown(values)
    return tidy_frame({**keys, **columns})


def keyed_table(grid: Grid, settings: Settings, table: Table) -> Table:
    """Put a column for each variable's settings before a table's own."""
    keys = [
        Words(grid.variables[name].named, grid.variables[name].in_words(values)) for name, values in settings.items()
    ]
    return replace(table, columns=[*keys, *table.columns])


def with_df_if_varying(columns: Columns, grid: Grid) -> Columns:
    """Return the columns of a table to show, which has df only if each contrast has its own."""
    shown = dict(columns)
    if grid.fit.estimates.common_df is not None:
        del shown["df"]
    return in_order(shown, "df", "statistic", "p_value", "cohens_d")


def t_heading(grid: Grid) -> Text:
    """Name the statistic of a table that leaves out the df which all its rows share."""
    df = grid.fit.estimates.common_df
    if df is None or df == math.inf:
        return say("t" if df is None else "z")
    return say("t({})", apa.degrees_of_freedom(df))


class Place(NamedTuple):
    """A row of settings, in words, and as the names by which a user can ask for it."""

    words: Text
    terms: list[str]


def places(grid: Grid, settings: Settings) -> list[Place]:
    """Describe each row of settings, as in "drive = f and weight = 3.22"."""
    variables = [grid.variables[name] for name in settings]
    by_variable = [variable.in_words(settings[variable.name]) for variable in variables]
    brief = [variable.in_words(settings[variable.name], briefly=True) for variable in variables]
    found = []
    for values, names in zip(zip(*by_variable, strict=True), zip(*brief, strict=True), strict=True):
        pieces = [say("{} = {}", variable.label, value) for variable, value in zip(variables, values, strict=True)]
        in_paper = ":".join(map(paper_string, names))
        found.append(Place(series(pieces), [":".join(values), in_paper, in_paper.replace("−", "-")]))
    return found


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
        rows: The rows of the grid.
        columns: The estimates, errors and limits.
        df: Each prediction's degrees of freedom.
        scale: The way in which the predictions were back-transformed.
        level: The level of the intervals.
        doubts: The warnings that were given.
    """

    grid: Grid
    values: Mapping[str, Array]
    rows: Array
    columns: Mapping[str, Array]
    df: Array
    scale: Scale
    level: float
    doubts: list[str]

    @classmethod
    def at_values(cls, grid: Grid, values: Mapping[str, Array], scale: Scale, level: float) -> Self:
        settings = crossed(values)
        rows = grid.rows(settings)
        plain = estimated(grid.estimates, rows, level)
        columns = scale.back(plain)
        if grid.has_probabilities:
            columns["estimate"] = np.clip(plain["estimate"], 0, 1)
            columns |= probability_limits(columns["estimate"], plain["conf_high"] - plain["estimate"])
        doubts = inestimable_note(grid.fit.estimates, columns["estimate"][grid.exists(settings)], "prediction")
        shown = {key: columns[key] for key in ("estimate", "std_error", "conf_low", "conf_high")}
        return cls(grid, values, rows, shown, columns["df"], scale, level, doubts)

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
    def subject(self) -> Text:
        """What the predictions are of and by, for a title."""
        return self.grid.subject(self.label, self.values)

    @property
    def label(self) -> str:
        """What the predictions are of."""
        fit = self.grid.fit
        model_scale = self.grid.scale
        if self.scale.name or not model_scale.name or len(fit.predictors) > 1:
            return self.grid.mean_label
        if model_scale.is_link:
            return say("{} of {}", model_scale.name, fit.predictors[0].mean_label)
        return fit.problem.response_label
