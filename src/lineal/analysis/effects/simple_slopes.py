"""Simple slopes: a predictor's effect at chosen values of its moderators."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from lineal.analysis.effects.conditional import ConditionalEffect
from lineal.analysis.inference.comparisons import Comparisons, FamilyAdjustment, compared
from lineal.analysis.inference.emmeans import cell_names, variable_names
from lineal.analysis.requirements import require_means, require_one_scale
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tabulate import tabulate
from lineal.display.tidy import Columns, records
from lineal.errors import LinealError, listing, require_choice
from lineal.models.core.categories import Categories
from lineal.models.core.fit import Fit
from lineal.models.core.scales import Scale
from lineal.models.core.wording import estimate_words, level_note
from lineal.models.marginal.grid import Grid, Settings, crossed
from lineal.models.marginal.predicted_grid import (
    CURVE_POINTS,
    estimated,
    inestimable_note,
    keyed,
    keyed_table,
    places,
    t_heading,
    with_df_if_varying,
)
from lineal.models.marginal.predictions import Predictions
from lineal.numerics.arrays import Array
from lineal.options import as_list, refuse_unused
from lineal.prose import capitalised, either, join, paper_only, say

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

    @property
    def _moderators(self) -> list[str]:
        grid = self.effect.grid
        return [name for name in self.values if grid.variables[name] is not grid.outcome]

    @property
    def _settings(self) -> Settings:
        return {name: np.repeat(values, self.rows.shape[1]) for name, values in crossed(self.values).items()}

    @property
    def _columns(self) -> Columns:
        labels = {"contrast": self.effect.labels * len(self.rows)} if self.effect.labels else {}
        return {**labels, **self.columns}

    def tidy(self) -> pd.DataFrame:
        return keyed(self.effect.grid, self._settings, self._columns)

    def differences(self, *, adjust: FamilyAdjustment = "tukey") -> Comparisons:
        """Test each pair of slopes against each other."""
        effect = self.effect
        outcomes = {name: values for name, values in self.values.items() if name not in self._moderators}
        n_differences = self.rows.shape[1]
        comparisons = compared(
            effect.grid,
            self.rows.transpose(1, 0, 2).reshape(-1, self.rows.shape[2]),
            cell_names(effect.grid, crossed({name: self.values[name] for name in self._moderators})),
            {name: np.tile(values, n_differences) for name, values in outcomes.items()},
            "pairwise",
            adjust=adjust,
            level=self.level,
            title=say("Differences in the {} between values of {}", effect.name, effect.grid.named(self._moderators)),
            notes=effect.notes(list(self.values)),
        )
        if not effect.labels:
            return comparisons
        pairs = comparisons.columns["contrast"]
        n_pairs = len(pairs) // len(effect.labels)
        names = [say("({}) at {}", effect.labels[i // n_pairs], pair) for i, pair in enumerate(pairs)]
        return replace(comparisons, columns={**comparisons.columns, "contrast": names})

    def _extrapolation_notes(self) -> list[str]:
        notes: list[str] = []
        for name, values in self.values.items():
            variable = self.effect.grid.variables[name]
            if variable.levels is None:
                low, high = variable.range
                beyond = values[(values < low) | (values > high)]
                if len(beyond):
                    outside = join(", ", variable.in_words(beyond))
                    notes.append(say("{} = {} lies outside the data.", variable.named, outside))
        return notes

    def blocks(self) -> list[Block]:
        effect = self.effect
        grid = effect.grid
        notes = [
            level_note(self.level),
            *self.doubts,
            *self._extrapolation_notes(),
            *effect.scale_note(),
            *effect.notes(list(self.values)),
        ]
        headings = {
            "contrast": paper_only("Contrast"),
            "estimate": either("Estimate", say("b")),
            "statistic": t_heading(grid),
        }
        columns = with_df_if_varying(self._columns, grid)
        table = tabulate(columns, headings, notes=notes, level=self.level, stars=True, marks_missing=True)
        title = say(
            "The {} in predicting {}, by {}", effect.name, grid.problem.response_label, grid.named(self._moderators)
        )
        return [Heading(title), keyed_table(grid, self._settings, table)]

    def _statements(self) -> list[Statement]:
        statements = []
        for place, row in zip(places(self.effect.grid, self._settings), records(self._columns), strict=True):
            figures = estimate_words(self.effect.grid.fit, row, self.level)
            words = figures
            if not np.isnan(row["p_value"]):
                verdict = apa.significantly(row["p_value"], self.level, "significant", "not significant")
                words = say("{}, {}", verdict, figures)
            sentence = say("At {}, the {} was {}.", place.words, self.effect.subject(row.get("contrast")), words)
            statements.append(Statement(sentence, figures, place.terms))
        return statements

    def predictions(self, scale: Scale) -> Predictions:
        """Return the fitted lines whose slopes these are."""
        x = self.effect.x
        across = np.linspace(*x.range, CURVE_POINTS) if x.levels is None else x.every_level
        return Predictions.at_values(self.effect.grid, {x.name: across, **self.values}, scale, self.level)

    def plot(
        self, kind: Literal["lines", "intervals"] = "lines", *, points: bool = True, bands: bool = True
    ) -> "Figure":
        """Draw the fitted "lines" whose slopes these are, or the slopes as "intervals".

        The lines are drawn over the data's `points`, and with `bands` for their intervals.
        """
        from lineal.display.plots.estimates import interval_rows

        require_choice("kind", kind, ("lines", "intervals"))
        if kind == "lines" and self.effect.x.name not in self.values:
            return self.predictions(Scale()).plot(points=points, bands=bands)
        refuse_unused("a plot of intervals has none", points=not points, bands=not bands)
        names = [place.words for place in places(self.effect.grid, self._settings)]
        if self.effect.labels:
            names = [say("{}: {}", *pair) for pair in zip(names, self._columns["contrast"], strict=True)]
        estimate, low, high = (self.columns[key] for key in ("estimate", "conf_low", "conf_high"))
        label = say("{}, with\u00a0{}\u00a0CI", capitalised(self.effect.name), numbers.percent(self.level))
        return interval_rows(names, estimate, low, high, label, 0)


def simple_slopes(
    fit: Fit,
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
    An ordinal fit's slopes are on its latent scale, and a multinomial one has a slope for each outcome's log odds.

    >>> fit = li.lm("bdi ~ stateanx * epiNeur", li.dataset("epi_bfi"))
    >>> li.simple_slopes(fit, "epiNeur", by="stateanx").tidy()["estimate"].round(2).tolist()
    [0.29, 0.46, 0.64]
    """
    fit = require_means(fit, "simple_slopes")
    if not fit.capability(Categories):
        require_one_scale(fit, "simple_slopes")
    if isinstance(at, str) and at == "percentiles":
        at = None
        percentiles = percentiles or (16, 50, 84)
    if at is not None and not isinstance(at, Mapping):
        at = dict.fromkeys(as_list(by)[:1], at)
    grid = Grid(fit, at, on_link=True)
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
    if grid.outcome is not None:
        values[grid.outcome.name] = grid.typical(grid.outcome)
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
    if grid.fit.problem.is_streamed:
        grid.fit.problem.loaded("Finding percentiles")
    return {name: np.nanpercentile(grid.variables[name].values, percentiles) for name in free}
