"""A fit's predictions over one to three variables, and their picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, tabulate
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, counted, listing, require_choice, warn
from lineal.models.core.estimates import wald_columns
from lineal.models.core.grid import Grid, Settings, Variable, crossed
from lineal.models.core.scales import Scale
from lineal.numerics.arrays import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lineal.models.core.regression import Regression

CURVE_POINTS = 51


def estimated(fit: "Regression", rows: Array, level: float, what: str) -> dict[str, Array]:
    """The usual columns for rows of a grid, with a warning if some cannot be estimated."""
    estimate, error = fit.estimates.combine(rows[:, :-1])
    if lost := int(np.isnan(estimate).sum()):
        cause = (
            f"an empty cell or the aliased {listing(fit.aliased_names, 3)}"
            if fit.aliased_names
            else "values outside the model"
        )
        warn(f"{counted(lost, what)} cannot be estimated and left NaN, owing to {cause}.")
    return wald_columns(estimate + rows[:, -1], error, fit.estimates.df, level)


def keyed(grid: Grid, settings: Settings, columns: Mapping[str, Any]) -> pd.DataFrame:
    """The variables' values, then the columns. A variable named like one of those ends in an underscore."""
    keys = {name + "_" * (name in columns): grid.variables[name].shown(values) for name, values in settings.items()}
    return tidy_frame(keys | dict(columns))


def chosen_scale(fit: "Regression", scale: str) -> Scale:
    require_choice("scale", scale, ("response", "link"))
    return fit.scale if scale == "response" else Scale()


def scale_label(fit: "Regression", scale: Scale) -> str:
    if scale.name or not fit.scale.name:
        return fit.plain_response_label
    return f"{fit.scale.name} of {fit.plain_response_label}" if fit.is_generalised else fit.response_label


def moderator_values(grid: Grid, variable: Variable) -> Array:
    """Each level, or the mean and one SD either side."""
    if variable.name in grid.given or variable.levels is not None:
        return grid.typical(variable)
    return np.array([variable.mean - variable.sd, variable.mean, variable.mean + variable.sd])


@dataclass(frozen=True, eq=False, repr=False)
class Predictions(Result):
    """The result of `effects`. `values` holds the focal variable first."""

    fit: "Regression"
    grid: Grid
    values: Mapping[str, Array]
    columns: Mapping[str, Array]
    scale: Scale
    level: float

    @classmethod
    def over(
        cls, fit: "Regression", grid: Grid, values: Mapping[str, Array], scale: Scale, level: float
    ) -> "Predictions":
        columns = scale.back(estimated(fit, grid.rows(crossed(values)), level, "prediction"))
        del columns["statistic"], columns["p_value"]
        return cls(fit, grid, values, columns, scale, level)

    @classmethod
    def of(cls, fit: "Regression", grid: Grid, names: Sequence[str], scale: Scale, level: float) -> "Predictions":
        variables = [grid.variable(name) for name in names]
        if not 1 <= len(variables) <= 3 or len(set(variables)) < len(variables):
            raise LinealError(
                f"Effects are over one to three different variables, not {listing(names) or 'none'}. Name some of the"
                " model's."
            )
        values, focal = {v.name: moderator_values(grid, v) for v in variables}, variables[0]
        if focal.levels is None and focal.name not in grid.given:
            values[focal.name] = np.linspace(*focal.range, CURVE_POINTS)
        return cls.over(fit, grid, values, scale, level)

    @property
    def label(self) -> str:
        return scale_label(self.fit, self.scale)

    def tidy(self) -> pd.DataFrame:
        return keyed(self.grid, crossed(self.values), self.columns)

    def _some(self, count: int) -> pd.DataFrame:
        """A curve at a few points."""
        table, length = self.tidy(), len(next(iter(self.values.values())))
        return table[table.index % length % ((length - 1) // (count - 1)) == 0] if length == CURVE_POINTS else table

    def blocks(self) -> list[Block]:
        notes = [
            f"Intervals are {numbers.percent(self.level)}.",
            *self.grid.notes(list(self.values)),
            *self.fit.notes(),
        ]
        return [
            Heading(f"Predicted {self.label} by {', '.join(self.values)}"),
            tabulate(self._some(6), notes=notes, missing="NA"),
        ]

    def apa(self) -> str:
        """A sentence for each level, or for the ends and the middle of a curve."""
        return "\n".join(
            f"At {setting_words(self.grid, list(self.values), row)}, the predicted {self.label} was "
            + (
                "not estimable."
                if np.isnan(row["estimate"])
                else f"{apa.value(row['estimate'])}, {apa.interval(row['conf_low'], row['conf_high'], self.level)}."
            )
            for row in self._some(3).to_dict("records")
        )

    def plot(self, kind: str = "lines", *, points: bool = True) -> "Figure":
        """Draw "lines" with bands, over the data if `points`, or the "surface" over two numeric variables."""
        from lineal.models.core import prediction_plots

        require_choice("kind", kind, ("lines", "surface"))
        return (prediction_plots.lines if kind == "lines" else prediction_plots.surface)(self, points)


def setting_words(grid: Grid, names: Sequence[str], row: Mapping[Any, Any]) -> str:
    values = (row.get(name + "_", row[name]) for name in names)
    written = (
        value if isinstance(value, str) else f"{value:.0f}" if value == int(value) else apa.value(value)
        for value in values
    )
    return " and ".join(f"{grid.variables[name].label} = {value}" for name, value in zip(names, written, strict=True))
