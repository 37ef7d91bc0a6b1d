"""The maxima and minima of a fitted curve."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.polynomial import polynomial

from lineal.analysis.effects.conditional import ConditionalEffect
from lineal.analysis.effects.curves import as_polynomial, crossings, from_unit, real_roots
from lineal.analysis.requirements import regression
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph, tabulate
from lineal.display.result import Result
from lineal.errors import LinealError, require_proportion
from lineal.models.core.grid import Grid, Settings, Variable
from lineal.models.core.predictions import Predictions, keyed, moderator_values, setting_words
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import t_critical

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class TurningPoints(Result):
    """The result of `turning_points`. `fitted` is the response's predicted value there."""

    effect: ConditionalEffect
    by: list[str]
    table: pd.DataFrame
    level: float

    def tidy(self) -> pd.DataFrame:
        return self.table.copy()

    def apa(self) -> str:
        effect, x = self.effect, self.effect.x
        lines = [
            (f"At {setting_words(effect.grid, self.by, row)}, the" if self.by else "The")
            + f" predicted {effect.fit.plain_response_label} had a {row['kind']} at {x.label} ="
            f" {apa.value(row['estimate'])}, "
            + apa.interval(row["conf_low"], row["conf_high"], self.level)
            + ("." if row["in_range"] else f", outside the data ({apa.value(x.range[0])} to {apa.value(x.range[1])}).")
            for row in self.table.to_dict("records")
        ]
        return "\n".join(lines) or f"The fitted curve has no turning point along {x.label}."

    def blocks(self) -> list[Block]:
        effect = self.effect
        notes = [
            f"Intervals are {numbers.percent(self.level)}, by the delta method.",
            *effect.grid.notes([effect.x.name, *self.by]),
        ]
        headings = {"kind": "", "estimate": effect.x.label, "fitted": "Predicted", "in_range": "In the data"}
        table = [tabulate(self.table, headings)] if len(self.table) else []
        return [
            Heading(f"Turning points along {effect.x.label}"),
            *table,
            Paragraph("\n".join([self.apa(), *notes, *effect.fit.notes()])),
        ]

    def plot(self) -> "Figure":
        effect, inside = self.effect, self.table[self.table["in_range"].astype(bool)]
        figure = Predictions.of(effect.fit, effect.grid, [effect.x.name, *self.by], effect.fit.scale, self.level).plot()
        axes = figure.axes[0]
        limits = axes.get_xlim()
        axes.errorbar(
            inside["estimate"],
            inside["fitted"],
            xerr=inside["conf_high"] - inside["estimate"],
            fmt="D",
            color="black",
            ms=5,
            lw=1.2,
        )
        axes.set_xlim(limits)
        if outside := len(self.table) - len(inside):
            axes.text(0, 1.02, f"Turning points outside the data: {outside}", transform=axes.transAxes, size=8)
        return figure


def turning_points(
    fit: Any, x: str, *, by: str | None = None, at: Mapping[str, Any] | None = None, level: float = 0.95
) -> TurningPoints:
    """Find where the fitted curve along `x` turns, in the units of `x`; for each value of `by` if that is given.

    A polynomial's turning points are all found; another curve's, such as a spline's, only within the data.

    >>> li.turning_points(li.lm("mpg ~ poly(hp, 2)", li.dataset("mtcars")), "hp").tidy()["estimate"].round(1).item()
    253.4
    """
    require_proportion("level", level)
    model = regression(fit, "turning_points")
    grid = Grid(model, at, "proportional")
    effect = ConditionalEffect(model, grid, grid.variable(x))
    effect.require_moderator(effect.x)
    settings: list[Settings] = [{}]
    if by is not None:
        effect.require_moderator(moderator := grid.variable(by))
        settings = [{moderator.name: np.array([value])} for value in moderator_values(grid, moderator)]
    found = [_turns(effect, effect.x, setting) for setting in settings]
    where, error, bend, fitted = np.concatenate(found, axis=1)
    if np.isnan(error).any():
        raise LinealError(
            f"The curve along '{x}' cannot be estimated, or has no errors, in this model. Drop aliased terms."
        )
    reach, (low, high) = t_critical(level, model.estimates.df) * error, effect.x.range
    rising = 1 - 2 * (model.scale.link.name == "inverse")  # The inverse link turns a peak into a trough.
    columns = {
        "kind": ["minimum" if value * rising > 0 else "maximum" for value in bend],
        "estimate": where,
        "std_error": error,
    }
    columns |= {
        "conf_low": where - reach,
        "conf_high": where + reach,
        "fitted": model.scale.inverse(fitted),
        "in_range": (where >= low) & (where <= high),
    }
    keys = {
        name: np.repeat([each[name][0] for each in settings], [turns.shape[1] for turns in found])
        for name in settings[0]
    }
    return TurningPoints(effect, list(keys), keyed(grid, keys, columns), level)


def _turns(effect: ConditionalEffect, x: Variable, setting: Settings) -> Array:
    """The places, their errors (the slope's over the curvature), the curvatures and the fitted values."""
    grid, estimates, (low, high) = effect.grid, effect.fit.estimates, x.range
    coef = np.append(estimates.coef, 1)

    def along(values: Array) -> Settings:
        return {**{name: np.resize(value, len(values)) for name, value in setting.items()}, x.name: values}

    terms = as_polynomial(lambda values: grid.rows(along(values)), low, high)
    if terms is not None:
        u = real_roots(polynomial.polyder(terms @ coef))
        where = from_unit(u, low, high)
        rows, slopes, bends = (
            polynomial.polyval(u, polynomial.polyder(terms, k, 2 / (high - low))).T for k in range(3)
        )
    else:
        where, step = crossings(lambda values: grid.slopes(along(values), x) @ coef, low, high), (high - low) * 1e-5
        if not len(where):
            return np.zeros((4, 0))
        rows, slopes = grid.rows(along(where)), grid.slopes(along(where), x)
        bends = (grid.slopes(along(where + step), x) - grid.slopes(along(where - step), x)) / (2 * step)
    return np.array([where, estimates.combine(slopes[:, :-1])[1] / np.abs(bends @ coef), bends @ coef, rows @ coef])
