"""The maxima and minima of a fitted curve."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.polynomial import polynomial

from lineal.analysis.effects.conditional import ConditionalEffect
from lineal.analysis.effects.curves import as_polynomial, crossings, from_unit, real_roots
from lineal.analysis.requirements import require_means, require_one_scale
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tabulate import tabulate
from lineal.display.tidy import Columns, only_rows, records
from lineal.errors import LinealError, require_proportion
from lineal.models.core.fit import Fit
from lineal.models.marginal.grid import Grid, Settings
from lineal.models.marginal.predicted_grid import keyed, keyed_table, places
from lineal.models.marginal.predictions import Predictions
from lineal.models.marginal.variable import Variable
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import t_critical
from lineal.prose import join, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class TurningPoints(Result):
    """The result of `turning_points`. In its table, `fitted` is the response's predicted value at the turn."""

    grid: Grid
    x: Variable
    settings: Settings
    columns: Columns
    level: float

    def tidy(self) -> pd.DataFrame:
        return keyed(self.grid, self.settings, self.columns)

    def _statements(self) -> list[Statement]:
        low, high = self.x.range
        response = self.grid.mean_label
        rows = records(self.columns)
        openings = [say("At {}, the", place.words) for place in places(self.grid, self.settings)] or [say("The")] * len(
            rows
        )
        statements = []
        for opening, row in zip(openings, rows, strict=True):
            place = apa.with_interval(row["estimate"], row["conf_low"], row["conf_high"], self.level)
            figures = say("{} = {}", self.x.label, place)
            if not row["in_range"]:
                figures += say(", outside the data ({} to {})", apa.value(low), apa.value(high))
            sentence = say("{} predicted {} had a {} at {}.", opening, response, row["kind"], figures)
            statements.append(Statement(sentence, figures, [row["kind"], self.x.name]))
        no_turn = say("The fitted curve has no turning point along {}.", self.x.label)
        return statements or [Statement(no_turn, "no turning point", [self.x.name])]

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [Heading(say("Turning points along {}", self.x.label))]
        if len(self.columns["kind"]):
            notes = [
                f"Intervals are {numbers.percent(self.level)}, by the delta method.",
                *self.grid.notes([self.x.name, *self.settings]),
                *self.grid.fit.notes,
            ]
            headings = {
                "kind": paper_only("Turn"),
                "estimate": self.x.label,
                "fitted": "Predicted",
                "in_range": "In the data",
            }
            table = tabulate(self.columns, headings, meanings={"fitted": "estimate"}, notes=notes, level=self.level)
            blocks.append(keyed_table(self.grid, self.settings, table))
        return [*blocks, Paragraph(join("\n", (statement.sentence for statement in self._statements())))]

    def plot(self, *, bands: bool = True) -> "Figure":
        inside = only_rows(self.columns, self.columns["in_range"])
        figure = Predictions.along(self.grid, [self.x.name, *self.settings], self.grid.scale, self.level).plot(
            bands=bands
        )
        axes = figure.axes[0]
        limits = axes.get_xlim()
        margins = inside["conf_high"] - inside["estimate"]
        axes.errorbar(inside["estimate"], inside["fitted"], xerr=margins, fmt="D", color="black", ms=5, lw=1.2)
        axes.set_xlim(limits)
        n_outside = np.count_nonzero(~self.columns["in_range"])
        if n_outside:
            axes.text(0, 1.02, f"Turning points outside the data: {n_outside}", transform=axes.transAxes, size=8)
        return figure


class _Turns(NamedTuple):
    """Where a curve turns, and the grid's rows for its height, slope and curvature there."""

    places: Array
    heights: Array
    slopes: Array
    curvatures: Array


def turning_points(
    fit: Fit, x: str, *, by: str | None = None, at: Mapping[str, Any] | None = None, level: float = 0.95
) -> TurningPoints:
    """Find where the fitted curve along `x` turns, in the units of `x`; for each value of `by` if that is given.

    A polynomial's turning points are all found; another curve's, such as a spline's, only within the data.

    >>> li.turning_points(li.lm("mpg ~ poly(hp, 2)", li.dataset("mtcars")), "hp").tidy()["estimate"].round(1).item()
    253.4
    """
    require_proportion("level", level)
    fit = require_means(fit, "turning_points")
    require_one_scale(fit, "turning_points")
    grid = Grid(fit, at, "proportional", on_link=True)
    variable = grid.variable(x)
    if variable.name in grid.given:
        raise LinealError(f"at= cannot fix '{x}', along which the turns are sought. Leave it out.")
    effect = ConditionalEffect(grid, variable)
    effect.require_moderator(variable)
    keys = {}
    if by is None:
        turns = _turns(grid, variable, {})
    else:
        moderator = grid.variable(by)
        effect.require_moderator(moderator)
        values = grid.moderator_values(moderator)
        by_value = [_turns(grid, variable, {moderator.name: np.array([value])}) for value in values]
        turns = _Turns(*map(np.concatenate, zip(*by_value, strict=True)))
        keys[moderator.name] = np.repeat(values, [len(each.places) for each in by_value])

    # By the delta method, a turn's error is the slope's error over the curvature.
    coef = np.append(fit.estimates.coef, 1)
    curvatures = turns.curvatures @ coef
    _, slope_errors = fit.estimates.combine(turns.slopes[:, :-1])
    errors = slope_errors / np.abs(curvatures)
    if np.isnan(errors).any():
        raise LinealError(
            f"The curve along '{x}' cannot be estimated, or has no errors, in this model. Drop aliased terms."
        )
    margins = t_critical(level, fit.estimates.df(turns.slopes[:, :-1])) * errors
    is_minimum = curvatures < 0 if grid.scale.is_decreasing else curvatures > 0
    low, high = variable.range
    columns = {
        "kind": ["minimum" if each else "maximum" for each in is_minimum],
        "estimate": turns.places,
        "std_error": errors,
        "conf_low": turns.places - margins,
        "conf_high": turns.places + margins,
        "fitted": grid.scale.inverse(turns.heights @ coef),
        "in_range": (turns.places >= low) & (turns.places <= high),
    }
    return TurningPoints(grid, variable, keys, columns, level)


def _turns(grid: Grid, x: Variable, setting: Settings) -> _Turns:
    low, high = x.range
    coef = np.append(grid.fit.estimates.coef, 1)

    def along(values: Array) -> Settings:
        return {**{name: np.resize(value, len(values)) for name, value in setting.items()}, x.name: values}

    powers = as_polynomial(lambda values: grid.rows(along(values)), low, high)
    if powers is not None:
        u = real_roots(polynomial.polyder(powers @ coef))
        derivatives = [polynomial.polyval(u, polynomial.polyder(powers, k, 2 / (high - low))).T for k in range(3)]
        return _Turns(from_unit(u, low, high), *derivatives)
    places = crossings(lambda values: grid.slopes(along(values), x) @ coef, low, high)
    if not len(places):
        no_rows = np.zeros((0, len(coef)))
        return _Turns(places, no_rows, no_rows, no_rows)
    step = (high - low) * 1e-5
    curvatures = (grid.slopes(along(places + step), x) - grid.slopes(along(places - step), x)) / (2 * step)
    return _Turns(places, grid.rows(along(places)), grid.slopes(along(places), x), curvatures)
