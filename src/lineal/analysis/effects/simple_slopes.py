"""Simple slopes: a predictor's effect at chosen values of its moderators."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.analysis.effects.conditional import ConditionalEffect
from lineal.analysis.inference.contrasts import Comparisons, compared
from lineal.analysis.inference.emmeans import cell_names, variable_names
from lineal.analysis.requirements import regression
from lineal.data.streams.source import needs_memory
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, tabulate
from lineal.display.result import Result
from lineal.errors import LinealError, listing, require_choice
from lineal.models.core.grid import Grid, crossed
from lineal.models.core.predictions import CURVE_POINTS, Predictions, estimated, keyed, moderator_values, setting_words
from lineal.models.core.scales import Scale
from lineal.numerics.arrays import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class SimpleSlopes(Result):
    """The result of `simple_slopes`."""

    effect: ConditionalEffect
    values: Mapping[str, Array]
    rows: Array
    columns: Mapping[str, Array]
    level: float

    def tidy(self) -> pd.DataFrame:
        count, per = self.rows.shape[:2]
        settings = {name: np.repeat(values, per) for name, values in crossed(self.values).items()}
        labels = {"contrast": self.effect.labels * count} if self.effect.labels else {}
        return keyed(
            self.effect.grid,
            settings,
            {**labels, **self.columns, "df": np.full(count * per, self.effect.fit.estimates.df)},
        )

    def differences(self, *, adjust: str = "tukey") -> Comparisons:
        """Test each pair of slopes against each other."""
        effect, cells = self.effect, cell_names(self.effect.grid, crossed(self.values))
        rows = self.rows.transpose(1, 0, 2).reshape(-1, self.rows.shape[2])
        title = f"Differences in the {effect.name} between values of {':'.join(self.values)}"
        notes = [note for note in effect.notes(list(self.values)) if not note.endswith(" scale.")]
        result = compared(
            effect.fit,
            effect.grid,
            rows,
            cells,
            {},
            "pairwise",
            adjust=adjust,
            level=self.level,
            title=title,
            notes=notes,
        )
        if effect.labels:
            labels = np.repeat(effect.labels, len(result.table) // len(effect.labels))
            result.table["contrast"] = [
                f"({label}) at {at}" for label, at in zip(labels, result.table["contrast"], strict=True)
            ]
        return result

    def blocks(self) -> list[Block]:
        effect, notes = self.effect, [f"Intervals are {numbers.percent(self.level)}."]
        for name, values in self.values.items():
            variable = effect.grid.variables[name]
            if variable.levels is None and len(
                beyond := values[(values < variable.range[0]) | (values > variable.range[1])]
            ):
                notes.append(f"{name} = {', '.join(variable.written(beyond))} lies outside the data.")
        notes += effect.notes(list(self.values))
        table = tabulate(self.tidy().drop(columns="df"), {"contrast": ""}, notes=notes, stars=True, missing="NA")
        return [
            Heading(f"The {effect.name} in predicting {effect.fit.response_label}, by {' and '.join(self.values)}"),
            table,
        ]

    def apa(self) -> str:
        effect, lines = self.effect, []
        for row in self.tidy().to_dict("records"):
            what = f"difference {row['contrast']} in {effect.x.label}" if effect.labels else effect.name
            verdict = apa.significantly(row["p_value"], self.level, "significant, ", "not significant, ") * (
                not np.isnan(row["p_value"])
            )
            where = setting_words(effect.grid, list(self.values), row)
            lines.append(f"At {where}, the {what} was {verdict}{effect.fit.estimate_words(row, self.level)}.")
        return "\n".join(lines)

    def plot(self, kind: str = "lines") -> "Figure":
        """The fitted "lines" whose slopes these are, or the slopes as "intervals"."""
        from lineal.display.plots.estimates import interval_rows

        require_choice("kind", kind, ("lines", "intervals"))
        effect, x = self.effect, self.effect.x
        if kind == "lines" and x.name not in self.values:
            across = np.linspace(*x.range, CURVE_POINTS) if x.levels is None else x.every_level
            return Predictions.over(
                effect.fit, effect.grid, {x.name: across, **self.values}, Scale(), self.level
            ).plot()
        names = [
            setting_words(effect.grid, list(self.values), row) + (f": {row['contrast']}" if effect.labels else "")
            for row in self.tidy().to_dict("records")
        ]
        estimate, low, high = (self.columns[key] for key in ("estimate", "conf_low", "conf_high"))
        return interval_rows(names, estimate, low, high, f"The {effect.name}", 0)


def simple_slopes(
    fit: Any,
    x: str,
    *,
    by: str | Sequence[str],
    at: Any = None,
    percentiles: Sequence[float] | None = None,
    level: float = 0.95,
) -> SimpleSlopes:
    """The slope of `x`, or the differences between its groups, at values of one or two moderators.

    A numeric moderator is taken at its mean and one SD either side, at `percentiles` such as [16, 50, 84], or `at` a
    list of values; a dict in `at` sets any variable. `by=x` gives a curve's rate of change.

    >>> fit = li.lm("bdi ~ stateanx * epiNeur", li.dataset("epi_bfi"))
    >>> li.simple_slopes(fit, "epiNeur", by="stateanx").tidy()["estimate"].round(2).tolist()
    [0.29, 0.46, 0.64]
    """
    model = regression(fit, "simple_slopes")
    if isinstance(at, str) and at == "percentiles":
        at, percentiles = None, (16, 50, 84)
    if at is not None and not isinstance(at, Mapping):
        at = {by if isinstance(by, str) else by[0]: at}
    grid = Grid(model, at)
    effect, names, values = ConditionalEffect(model, grid, grid.variable(x)), variable_names(grid, by), {}
    if not 1 <= len(names) <= 2:
        raise LinealError(f"by= takes one or two moderators, not {listing(names) or 'none'}. Fix others with at=.")
    if percentiles is not None and not all(0 <= each <= 100 for each in percentiles):
        raise LinealError("percentiles run from 0 to 100, as in [16, 50, 84].")
    for variable in (grid.variables[name] for name in names):
        effect.require_moderator(variable)
        ranked = percentiles is not None and variable.levels is None and variable.name not in grid.given
        if ranked and model.problem.streamed:
            raise needs_memory("Finding percentiles")
        values[variable.name] = (
            np.nanpercentile(variable.values, percentiles or ()) if ranked else moderator_values(grid, variable)
        )
    rows = effect.rows(crossed(values))
    return SimpleSlopes(effect, values, rows, estimated(model, rows.reshape(-1, rows.shape[2]), level, "slope"), level)
