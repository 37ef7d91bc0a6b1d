"""Simple slopes: a predictor's effect at chosen values of its moderators."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from lineal.analysis.effects.conditional import ConditionalEffect
from lineal.analysis.inference.comparisons import Comparisons, FamilyAdjustment, compared, with_df_if_varying
from lineal.analysis.inference.emmeans import cell_names, variable_names
from lineal.analysis.requirements import require_model, require_one_predictor
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, tabulate
from lineal.display.result import Result
from lineal.errors import LinealError, listing, require_choice
from lineal.models.core.model import Model
from lineal.models.core.scales import Scale
from lineal.models.core.wording import estimate_words
from lineal.models.marginal.grid import Grid, crossed
from lineal.models.marginal.predicted_grid import CURVE_POINTS, estimated, inestimable_note, keyed, setting_words
from lineal.models.marginal.predictions import Predictions
from lineal.numerics.arrays import Array
from lineal.options import as_list, refuse_unused

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class SimpleSlopes(Result):
    """The result of `simple_slopes`. `rows` of the grid are by setting of the moderators, and then by difference."""

    effect: ConditionalEffect
    values: Mapping[str, Array]
    rows: Array
    columns: Mapping[str, Array]
    level: float
    doubts: list[str]

    def tidy(self) -> pd.DataFrame:
        n_settings, n_differences = self.rows.shape[:2]
        settings = {name: np.repeat(values, n_differences) for name, values in crossed(self.values).items()}
        labels = {"contrast": self.effect.labels * n_settings} if self.effect.labels else {}
        return keyed(self.effect.grid, settings, {**labels, **self.columns})

    def differences(self, *, adjust: FamilyAdjustment = "tukey") -> Comparisons:
        """Test each pair of slopes against each other."""
        effect = self.effect
        comparisons = compared(
            effect.grid,
            self.rows.transpose(1, 0, 2).reshape(-1, self.rows.shape[2]),
            cell_names(effect.grid, crossed(self.values)),
            {},
            "pairwise",
            adjust=adjust,
            level=self.level,
            title=f"Differences in the {effect.name} between values of {':'.join(self.values)}",
            notes=effect.notes(list(self.values)),
        )
        if not effect.labels:
            return comparisons
        table = comparisons.table
        labels = np.repeat(effect.labels, len(table) // len(effect.labels))
        names = [f"({label}) at {pair}" for label, pair in zip(labels, table["contrast"], strict=True)]
        return replace(comparisons, table=table.assign(contrast=names))

    def _extrapolation_notes(self) -> list[str]:
        notes = []
        for name, values in self.values.items():
            variable = self.effect.grid.variables[name]
            if variable.levels is None:
                low, high = variable.range
                beyond = values[(values < low) | (values > high)]
                if len(beyond):
                    notes.append(f"{name} = {', '.join(variable.written(beyond))} lies outside the data.")
        return notes

    def blocks(self) -> list[Block]:
        effect = self.effect
        notes = [
            f"Intervals are {numbers.percent(self.level)}.",
            *self.doubts,
            *self._extrapolation_notes(),
            *effect.scale_note(),
            *effect.notes(list(self.values)),
        ]
        shown = with_df_if_varying(self.tidy(), effect.grid)
        response = effect.grid.problem.response_label
        return [
            Heading(f"The {effect.name} in predicting {response}, by {' and '.join(self.values)}"),
            tabulate(shown, {"contrast": ""}, notes=notes, stars=True, missing="NA"),
        ]

    def _where(self, row: Mapping[Any, Any]) -> str:
        return setting_words(self.effect.grid, list(self.values), row)

    def apa(self) -> str:
        lines = []
        for row in self.tidy().to_dict("records"):
            figures = estimate_words(self.effect.grid.fit, row, self.level)
            if not np.isnan(row["p_value"]):
                verdict = apa.significantly(row["p_value"], self.level, "significant", "not significant")
                figures = f"{verdict}, {figures}"
            subject = self.effect.subject(row["contrast"] if self.effect.labels else None)
            lines.append(f"At {self._where(row)}, the {subject} was {figures}.")
        return "\n".join(lines)

    def plot(self, kind: Literal["lines", "intervals"] = "lines") -> "Figure":
        """Draw the fitted "lines" whose slopes these are, or the slopes as "intervals"."""
        from lineal.display.plots.estimates import interval_rows

        require_choice("kind", kind, ("lines", "intervals"))
        x = self.effect.x
        if kind == "lines" and x.name not in self.values:
            across = np.linspace(*x.range, CURVE_POINTS) if x.levels is None else x.every_level
            return Predictions.at_values(self.effect.grid, {x.name: across, **self.values}, Scale(), self.level).plot()
        names = []
        for row in self.tidy().to_dict("records"):
            names.append(f"{self._where(row)}: {row['contrast']}" if self.effect.labels else self._where(row))
        estimate, low, high = (self.columns[key] for key in ("estimate", "conf_low", "conf_high"))
        return interval_rows(names, estimate, low, high, f"The {self.effect.name}", 0)


def simple_slopes(
    fit: Model,
    x: str,
    *,
    by: str | Sequence[str],
    at: Mapping[str, Any] | Sequence[Any] | float | None = None,
    percentiles: Sequence[float] | None = None,
    level: float = 0.95,
) -> SimpleSlopes:
    """Give the slope of `x`, or the differences between its groups, at values of one or two moderators.

    A numeric moderator is taken at its mean and one SD either side, at `percentiles` such as [16, 50, 84], or `at` a
    list of values; a dict in `at` sets any variable. `by=x` gives a curve's rate of change.

    >>> fit = li.lm("bdi ~ stateanx * epiNeur", li.dataset("epi_bfi"))
    >>> li.simple_slopes(fit, "epiNeur", by="stateanx").tidy()["estimate"].round(2).tolist()
    [0.29, 0.46, 0.64]
    """
    fit = require_model(fit, "simple_slopes")
    require_one_predictor(fit, "simple_slopes")
    if isinstance(at, str) and at == "percentiles":
        at = None
        percentiles = percentiles or (16, 50, 84)
    if at is not None and not isinstance(at, Mapping):
        at = dict.fromkeys(as_list(by)[:1], at)
    grid = Grid(fit, at)
    effect = ConditionalEffect(grid, grid.variable(x))
    names = variable_names(grid, by)
    if not 1 <= len(names) <= 2:
        raise LinealError(f"by= takes one or two moderators, not {listing(names) or 'none'}. Fix others with at=.")
    values = {}
    for name in names:
        effect.require_moderator(grid.variables[name])
        values[name] = grid.moderator_values(grid.variables[name])
    if percentiles is not None:
        values |= _percentiles(grid, names, percentiles)
    rows = effect.rows(crossed(values))
    columns = estimated(fit.estimates, rows.reshape(-1, rows.shape[2]), level)
    doubts = inestimable_note(fit.estimates, columns["estimate"], "slope")
    return SimpleSlopes(effect, values, rows, columns, level, doubts)


def _percentiles(grid: Grid, names: list[str], percentiles: Sequence[float]) -> dict[str, Array]:
    """Return the percentiles of those moderators that are numeric and have no given values."""
    if not all(0 <= each <= 100 for each in percentiles):
        raise LinealError("percentiles run from 0 to 100, as in [16, 50, 84].")
    free = [name for name in names if grid.variables[name].levels is None and name not in grid.given]
    refuse_unused("each moderator has groups or given values", percentiles=not free)
    grid.fit.problem.loaded("Finding percentiles")
    return {name: np.nanpercentile(grid.variables[name].values, percentiles) for name in free}
