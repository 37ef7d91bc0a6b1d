"""The result that every classical test returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph, Table, tabulate
from lineal.display.result import Result
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError
from lineal.numerics.arrays import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Effect:
    """An effect size and its limits. A `unit` one cannot exceed 1."""

    symbol: str
    size: float
    low: float
    high: float
    unit: bool = True

    def words(self, level: float) -> str:
        size = apa.bounded(self.size) if self.unit else apa.value(self.size)
        return f"{self.symbol} = {size}, {apa.interval(self.low, self.high, level, unit=self.unit)}"


@dataclass(frozen=True, eq=False, repr=False)
class HypothesisTest(Result):
    """`conf_low` and `conf_high` bound the `estimate`; `effect_low` and `effect_high` the `effect_size`."""

    title: str
    symbol: str
    figures: Mapping[str, Any]
    sentence: str
    effect: Effect | None = None
    estimate_name: str = ""
    alternative: str = "two-sided"
    level: float = 0.95
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()
    draw: "Callable[[str], Figure] | None" = None
    usual_plot: str = "dot"
    details: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    def tidy(self) -> pd.DataFrame:
        row, effect = dict(self.figures), self.effect
        if effect:
            row |= {
                "effect": effect.symbol,
                "effect_size": effect.size,
                "effect_low": effect.low,
                "effect_high": effect.high,
            }
        return one_row(row | {"alternative": self.alternative})

    def glance(self) -> pd.DataFrame:
        return self.tidy()

    def apa(self) -> str:
        return self.sentence

    def plot(self, kind: str | None = None) -> "Figure":
        """The data behind the test. Samples can be drawn as "dot", "box", "histogram", "density" or "qq"."""
        if self.draw is None:
            raise LinealError("This test has no plot of its own.")
        return self.draw(kind or self.usual_plot)

    def blocks(self) -> list[Block]:
        figures, effect, confidence = self.figures, self.effect, numbers.percent(self.level)
        parts = [f"{self.symbol} = {numbers.number(figures['statistic'], 5)}"] if "statistic" in figures else []
        if dfs := [numbers.number(figures[key], 5) for key in ("df", "df_residual") if key in figures]:
            parts.append(f"df = {' and '.join(dfs)}")
        p_value = numbers.p_value(figures["p_value"], 4)
        parts.append(f"p {'< ' + p_value[1:] if p_value[0] == '<' else '= ' + p_value}")
        lines = [", ".join(parts) + ("" if self.alternative == "two-sided" else f" (one-sided: {self.alternative})")]
        ranges: list[Any] = (
            [(self.estimate_name, *(figures[k] for k in ("estimate", "conf_low", "conf_high")))]
            if self.estimate_name
            else []
        )
        ranges += [(f"Effect size, {effect.symbol}", effect.size, effect.low, effect.high)] if effect else []
        for name, *values in ranges[: 1 if effect and effect.size == figures.get("estimate") else 2]:
            estimate, low, high = map(numbers.number, values)
            lines.append(f"{name}: {estimate}, {confidence} interval {low} to {high}")
        return [Heading(self.title), *self.tables, Paragraph("\n".join([*lines, *self.notes]))]


def group_table(groups: Mapping[str, Array], columns: Mapping[str, Any]) -> Table:
    return tabulate(tidy_frame({"term": list(groups), "n": list(map(len, groups.values())), **columns}))


def sidedness(alternative: str) -> str:
    return "" if alternative == "two-sided" else " (one-sided)"
