"""The result of `describe` on a survey sample."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from lineal.analysis.describe.description import Description, Statistics
from lineal.analysis.describe.description_tables import variable_stubs
from lineal.analysis.describe.groups import Cells
from lineal.analysis.survey.means import WeightedValues
from lineal.analysis.survey.plots import weighted_plots
from lineal.data.columns import Factor
from lineal.data.sampling import ERRORS_NOTE, Sampling
from lineal.display import apa
from lineal.display.blocks import Table
from lineal.display.columns import Column, Numbers, Precision, Stub, Stubs, intervals
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import t_critical
from lineal.numerics.survey.weighted import quantiles
from lineal.prose import Text, either, join, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LEVELS = 100  # A column with more is likely an identifier, and its levels get no errors.
_QUANTILES = {"min": 0, "q1": 0.25, "median": 0.5, "q3": 0.75, "max": 1}
_STATISTICS = ("mean", "se", "conf_low", "conf_high", "df", "deff", "sd", "variance", *_QUANTILES, "population")


def weighted_statistics(sampling: Sampling, cells: Cells, values: Array) -> list[Statistics]:
    """Return the statistics of one column in each cell."""
    with np.errstate(invalid="ignore"):  # Infinite values get a warning that names their column.
        return [_statistics(WeightedValues.of_rows(values, sampling, rows)) for rows in cells.rows]


def _statistics(sample: WeightedValues) -> Statistics:
    n = len(sample.values)
    weights = sample.sampling.weights
    figures = dict(zip(_QUANTILES, quantiles(sample.values, weights, list(_QUANTILES.values())), strict=True))
    return {
        "n": n,
        "mean": sample.mean,
        "se": sample.error,
        "conf_low": sample.mean - sample.margin,
        "conf_high": sample.mean + sample.margin,
        "df": sample.sampling.df,
        "deff": sample.error**2 * n / (sample.variance or math.nan),
        "sd": math.sqrt(sample.variance),
        "variance": sample.variance,
        **figures,
        "population": weights.sum(),
    }


def _level_figures(factor: Factor, sampling: Sampling, rows: Array) -> dict[str, Array]:
    """Return each level's count and percentage. The interval is made on the logit scale, so it stays in range."""
    rows = rows[factor.codes[rows] >= 0]
    codes = factor.codes[rows]
    count = len(factor.levels)
    sampling = sampling.take(rows)
    shares = np.bincount(codes, sampling.weights, count) / (sampling.weights.sum() or math.nan)
    errors = np.full(count, np.nan)
    if count <= _MOST_LEVELS and sampling.has_errors:
        errors = np.sqrt(np.maximum(sampling.shares(codes, count)[1].diagonal(), 0))
    inside = np.where((shares > 0) & (np.count_nonzero(shares) > 1), shares, np.nan)
    margins = t_critical(0.95, sampling.df or math.nan) * errors / (inside * (1 - inside))
    return {
        "n": np.bincount(codes, minlength=count),
        "percent": 100 * shares,
        "se": 100 * errors,
        "conf_low": 100 * special.expit(special.logit(inside) - margins),
        "conf_high": 100 * special.expit(special.logit(inside) + margins),
    }


@dataclass(frozen=True, eq=False, repr=False)
class SurveyDescription(Description):
    """Estimates for the population, beside the numbers of rows. Intervals are 95%, on the design's df."""

    _sampling: Sampling

    _STATISTICS = _STATISTICS

    @cached_property
    def _levels(self) -> dict[str, list[dict[str, Array]]]:
        """The figures of each factor's levels, group by group."""
        return {
            name: [_level_figures(factor, self._sampling, rows) for rows in self.cells.rows]
            for name, factor in self._factors.items()
        }

    @property
    def categories(self) -> pd.DataFrame:
        """Each level's number of rows, and its weighted percentage with a standard error and an interval."""
        table = super().categories
        groups = [figures for by_group in self._levels.values() for figures in by_group]
        for key in ("percent", "se", "conf_low", "conf_high"):
            table[key] = np.concatenate([np.zeros(0), *(figures[key] for figures in groups)])
        return table

    def _statistics_table(self, group_names: list[str] | None) -> Table:
        rows = [figures for by_group in self.statistics.values() for figures in by_group]
        values: dict[str, list[Any]] = {key: [row[key] for row in rows] for key in rows[0]}
        sizes = self._group_sizes * len(self.statistics)
        missing = [size - n for size, n in zip(sizes, values["n"], strict=True)]
        precision = Precision(values["mean"], values["se"], values["conf_low"], values["conf_high"])
        spread = Precision(values["sd"])
        columns: list[Column] = [
            Stubs(paper_only("Variable"), variable_stubs(self.frame, list(self.statistics), group_names)),
            Numbers(say("n"), values["n"], "count"),
            Numbers("Missing", missing, "count", only=None if any(missing) else "console"),
            Numbers(say("M"), values["mean"], "estimate", precision, marks_missing=True),
            Numbers(say("SE"), values["se"], "estimate", precision, marks_missing=True),
            intervals(values["conf_low"], values["conf_high"], 0.95, "estimate", precision),
            Numbers(say("SD"), values["sd"], "descriptive", spread, marks_missing=True),
            Numbers(either("Median", say("Mdn")), values["median"], "descriptive", spread, marks_missing=True),
            Numbers("Design effect", values["deff"], "statistic", marks_missing=True),
        ]
        return Table(columns, is_rounded=True)

    def _category_table(self, group_names: list[str] | None) -> Table:
        stubs = []
        rows: list[list[tuple[float, float, float]]] = []  # Each has a count, a percentage and its error by group.
        for name, by_group in self._levels.items():
            label = self.frame.label(name)
            levels = self._factors[name].levels
            counted = [int(figures["n"].sum()) for figures in by_group]
            if len(levels) > _MOST_LEVELS:
                stubs.append(Stub("", f"({len(levels):,} distinct values)", label))
                rows.append([(n, math.nan, math.nan) for n in counted])
            else:
                stubs += [Stub("", apa.level_name(level), label) for level in levels]
                rows += [[(g["n"][j], g["percent"][j], g["se"][j]) for g in by_group] for j in range(len(levels))]
            if counted != self._group_sizes:
                stubs.append(Stub("", "(missing)", label))
                rows.append(
                    [(size - n, math.nan, math.nan) for size, n in zip(self._group_sizes, counted, strict=True)]
                )

        columns: list[Column] = [Stubs(paper_only("Variable"), stubs)]
        for group, name in enumerate(group_names or [""]):
            counts, percents, errors = ([row[group][k] for row in rows] for k in range(3))
            spanner = apa.level_name(name)
            columns.append(Numbers(say("n"), [int(count) for count in counts], "count", spanner=spanner))
            columns.append(Numbers("%", percents, "percent", spanner=spanner))
            columns.append(Numbers(say("SE"), errors, "percent", spanner=spanner))
        return Table(columns, paper_only(say("Percentages of categories")), is_rounded=True)

    def _with_notes(self, tables: list[Table]) -> list[Table]:
        """Each table of a paper stands alone, so the first too says that it is weighted."""
        *first, last = tables
        weighting = [say("All figures but n are weighted."), ERRORS_NOTE, *self._sampling.notes]
        first = [replace(table, notes=list(map(paper_only, weighting))) for table in first]
        return [*first, replace(last, notes=[*weighting, *self._notes()])]

    def _figures_in_words(self, name: str, group: int) -> Text | None:
        if name in self._factors:
            levels = self._factors[name].levels
            if len(levels) > _MOST_LEVELS:
                return say("{} distinct values", len(levels))
            figures = self._levels[name][group]
            pieces = [
                say("{} {} (n = {})", apa.level_name(level), apa.percent(percent / 100), int(n))
                for level, percent, n in zip(levels, np.nan_to_num(figures["percent"]), figures["n"], strict=True)
            ]
            return join(", ", pieces)
        if name not in self.statistics:
            return None
        row = self.statistics[name][group]
        decimals = apa.decimals_for(row["mean"], row["se"])
        mean, error, sd = (apa.fixed(row[key], decimals) for key in ("mean", "se", "sd"))
        interval = apa.interval(row["conf_low"], row["conf_high"], 0.95, decimals=decimals)
        return say("M = {}, SE = {}, {}, SD = {}", mean, error, interval, sd)

    def _drawn(self, names: list[str], kind: str, bins: int | None) -> "Figure":
        return weighted_plots(self.frame, self._sampling, names, kind, self.cells, self._by_label, bins)
