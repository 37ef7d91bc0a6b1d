"""One variable of a table that describes a sample: its figures in each group, and how they are written."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from lineal.analysis.describe.groups import Cells
from lineal.data.columns import Numeric, as_factor
from lineal.data.frame import Frame
from lineal.display import apa
from lineal.display.columns import Stub
from lineal.errors import LinealError
from lineal.formula.model_frame import refuse_numbers_stored_as_text
from lineal.formula.operators import numbers
from lineal.numerics.arrays import Array, present
from lineal.numerics.survey.weighted import mean_and_variance, quantiles
from lineal.prose import Text, join, say

Kind: TypeAlias = Literal["mean", "median", "category"]

_MOST_LEVELS = 50


class Unsuitable(LinealError):
    """A column that such a table cannot summarise."""


@dataclass(frozen=True, eq=False)
class Characteristic:
    """A variable in some groups. Wherever figures go by group, the last are those of all the groups together.

    Attributes:
        name: The column's name.
        label: Its label.
        kind: How it is summarised.
        missing: The number of missing values in each group.
        samples: A number's values in each group, without the total.
        levels: A category's levels.
        counts: Their counts, with a row for each group.
        weights: In a survey, the weights of a number's values in each group.
        totals: In a survey, the sums of the weights that go with the counts.
    """

    name: str
    label: str
    kind: Kind
    missing: Array
    samples: Sequence[Array] = ()
    levels: Sequence[str] = ()
    counts: Array | None = None
    weights: Sequence[Array] = ()
    totals: Array | None = None

    @property
    def amounts(self) -> Array | None:
        """What a category's percentages are made from."""
        return self.counts if self.totals is None else self.totals

    @cached_property
    def summaries(self) -> list[dict[str, float]]:
        """A number's figures in each group."""
        if self.weights:
            samples = [*self.samples, np.concatenate(self.samples)]
            weights = [*self.weights, np.concatenate(self.weights)]
            return [_weighted_summary(*pair, self.kind) for pair in zip(samples, weights, strict=True)]
        groups = [_summary(values, self.kind) for values in self.samples]
        return [*groups, groups[0] if len(groups) == 1 else _summary(np.concatenate(self.samples), self.kind)]

    def figures(self, group: int) -> list[tuple[str, dict[str, float]]]:
        """Return the figures of each level in one group. A number has one level, which has no name."""
        missing = {"missing": int(self.missing[group])}
        if self.counts is None or self.amounts is None:
            return [("", self.summaries[group] | missing)]
        percents = 100 * self.amounts[group] / (self.amounts[group].sum() or math.nan)
        rows = zip(self.levels, self.counts[group].tolist(), percents.tolist(), strict=True)
        return [(level, {"n": count, "percent": percent} | missing) for level, count, percent in rows]

    @cached_property
    def _decimals(self) -> int:
        """Every group has the decimals that the spread of all calls for."""
        whole = self.summaries[-1]
        return apa.decimals_alone(whole["sd"] if self.kind == "mean" else whole["q3"] - whole["q1"] or whole["median"])

    def _written(self, group: int, *keys: str) -> list[Text]:
        return [apa.fixed(self.summaries[group][key], self._decimals) for key in keys]

    def _cell(self, group: int) -> str:
        if not self.summaries[group]["n"]:
            return apa.MISSING
        if self.kind == "mean":
            return say("{} ({})", *self._written(group, "mean", "sd"))
        return say("{} [{}, {}]", *self._written(group, "median", "q1", "q3"))

    def rows(self, groups: Sequence[int]) -> list[tuple[Stub, list[str]]]:
        """Return the variable's rows of the table, each with a cell for each of some groups."""
        if self.counts is None:
            rows = [(Stub("", self.label), [self._cell(group) for group in groups])]
        else:
            rows = [(Stub("", self.label), [""] * len(groups))]
            by_level = zip(*(self.figures(group) for group in groups), strict=True)
            for level, cells in zip(self.levels, by_level, strict=True):
                rows.append((Stub("", apa.level_name(level), self.label), [_count(figures) for _, figures in cells]))
        if self.missing.any():
            rows.append((Stub("", "Missing", self.label), [f"{self.missing[group]:,}" for group in groups]))
        return rows

    def in_words(self, group: int) -> Text:
        """Return one group's figures for a sentence."""
        if self.kind == "mean":
            return say("M = {}, SD = {}", *self._written(group, "mean", "sd"))
        if self.kind == "median":
            return say("Mdn = {}, IQR {} to {}", *self._written(group, "median", "q1", "q3"))
        pieces = [say("{} {}", apa.level_name(level), _count(figures, "%")) for level, figures in self.figures(group)]
        return join(", ", pieces)


def _count(figures: dict[str, float], unit: str = "") -> str:
    if math.isnan(figures["percent"]):
        return f"{figures['n']:,}"
    return f"{figures['n']:,} ({figures['percent']:.1f}{unit})"


def _summary(values: Array, kind: Kind) -> dict[str, float]:
    n = len(values)
    figures: dict[str, float] = {"n": n, "mean": math.nan, "sd": math.nan}
    if n:
        figures["mean"] = float(values.mean())
    if n > 1:
        figures["sd"] = float(values.std(ddof=1))
    if kind == "median":
        quartiles = np.quantile(values, [0.25, 0.5, 0.75]).tolist() if n else [math.nan] * 3
        figures |= dict(zip(("q1", "median", "q3"), quartiles, strict=True))
    return figures


def _weighted_summary(values: Array, weights: Array, kind: Kind) -> dict[str, float]:
    mean, variance = mean_and_variance(values, weights)
    figures = {"n": len(values), "mean": mean, "sd": math.sqrt(variance)}
    if kind == "median":
        figures |= dict(zip(("q1", "median", "q3"), quantiles(values, weights, [0.25, 0.5, 0.75]), strict=True))
    return figures


def characteristic(frame: Frame, name: str, kind: Kind, cells: Cells) -> Characteristic:
    """Summarise a column in each group. Rows without a group count nowhere."""
    column = frame.column(name)
    sizes = np.array([len(rows) for rows in cells.rows])
    if isinstance(column, Numeric) and column.is_time and not column.is_duration and kind != "category":
        raise Unsuitable(f"'{name}' holds dates, which have no place in this table. Use describe for their range.")
    if kind == "category":
        refuse_numbers_stored_as_text(name, column)
        factor = as_factor(column)
        if len(factor.levels) > _MOST_LEVELS:
            raise Unsuitable(
                f"'{name}' has {len(factor.levels):,} distinct values, and this table takes {_MOST_LEVELS}. Group them."
            )
        counts = cells.tally(factor)
        missing = sizes - counts.sum(axis=1)
        totals = None if frame.sampling is None else _with_total(cells.tally(factor, frame.sampling.weights))
        return Characteristic(
            name, frame.label(name), kind, _with_total(missing), (), factor.levels, _with_total(counts), totals=totals
        )

    by_cell = cells.split(numbers(column, f"Column '{name}'"))
    samples = [present(values) for values in by_cell]
    if any(np.isinf(values).any() for values in samples):
        raise Unsuitable(f"'{name}' has infinite values, so it has no mean. Recode them.")
    missing = sizes - [len(values) for values in samples]
    weights = []
    if frame.sampling is not None:
        pairs = zip(cells.split(frame.sampling.weights), by_cell, strict=True)
        weights = [of_cell[~np.isnan(values)] for of_cell, values in pairs]
    return Characteristic(name, frame.label(name), kind, _with_total(missing), samples, weights=weights)


def _with_total(counts: Array) -> Array:
    """Follow the groups' figures, which are on the first axis, with their sum."""
    return np.concatenate([counts, counts.sum(axis=0, keepdims=True)])
