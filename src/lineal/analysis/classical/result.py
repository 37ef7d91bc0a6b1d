"""The result that every classical test returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph, Table
from lineal.display.result import Result
from lineal.display.tidy import one_row
from lineal.errors import LinealError
from lineal.numerics.distributions.tails import Alternative

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class EffectSize:
    """An effect size with its confidence limits.

    Attributes:
        symbol: What a paper calls it, such as "d" or "η²".
        is_bounded: Whether it cannot exceed 1, in which case APA style drops its leading zero.
    """

    symbol: str
    estimate: float
    low: float
    high: float
    is_bounded: bool = True

    def apa(self, level: float) -> str:
        """Write the effect size and its interval in APA style."""
        estimate = apa.bounded(self.estimate) if self.is_bounded else apa.value(self.estimate)
        interval = apa.interval(self.low, self.high, level, unit=self.is_bounded)
        return f"{self.symbol} = {estimate}, {interval}"


@dataclass(frozen=True, eq=False, repr=False)
class HypothesisTest(Result):
    """The result of a test of one hypothesis.

    In `tidy()`, `conf_low` and `conf_high` bound the `estimate`, and `effect_low` and `effect_high` the `effect_size`.

    Attributes:
        title: The name of the test and of its variables.
        symbol: The symbol of the test statistic, such as "t".
        figures: The numbers that `tidy()` gives, by column name. They always include "p_value".
        sentence: The result in APA style.
        effect: The effect size, if the test has one.
        estimate_name: What `figures["estimate"]` estimates. It is empty if the test has no estimate.
        alternative: The alternative hypothesis: "two-sided", "less" or "greater".
        level: The confidence level of the intervals.
        tables: Summaries of the data, which are printed above the test.
        notes: Sentences that are printed below the test.
        draw: A function that draws the data, given the kind of plot.
        usual_plot: The kind that `plot()` draws by default.
        details: Further tables by name, such as the expected counts of a chi-squared test.
    """

    title: str
    symbol: str
    figures: Mapping[str, float]
    sentence: str
    effect: EffectSize | None = None
    estimate_name: str = ""
    alternative: str = "two-sided"
    level: float = 0.95
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()
    draw: "Callable[[str], Figure] | None" = None
    usual_plot: str = "dot"
    details: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    def tidy(self) -> pd.DataFrame:
        """Return the test and its effect size as a table of one row."""
        row: dict[str, float | str] = dict(self.figures)
        if self.effect is not None:
            row["effect"] = self.effect.symbol
            row["effect_size"] = self.effect.estimate
            row["effect_low"] = self.effect.low
            row["effect_high"] = self.effect.high
        row["alternative"] = self.alternative
        return one_row(row)

    def glance(self) -> pd.DataFrame:
        """Return the same row as `tidy()`."""
        return self.tidy()

    def apa(self) -> str:
        """Return the result as a sentence in APA style."""
        return self.sentence

    def plot(self, kind: str | None = None) -> "Figure":
        """Draw the data behind the test. Samples can be drawn as "dot", "box", "histogram", "density" or "qq"."""
        if self.draw is None:
            raise LinealError("This test has no plot of its own.")
        return self.draw(kind or self.usual_plot)

    def blocks(self) -> list[Block]:
        lines = [self._test_line(), *self._interval_lines(), *self.notes]
        return [Heading(self.title), *self.tables, Paragraph("\n".join(lines))]

    def _test_line(self) -> str:
        """Write the statistic, its degrees of freedom and the p-value."""
        parts = []
        if "statistic" in self.figures:
            parts.append(f"{self.symbol} = {numbers.number(self.figures['statistic'], 5)}")

        dfs = [numbers.number(self.figures[key], 5) for key in ("df", "df_residual") if key in self.figures]
        if dfs:
            parts.append(f"df = {' and '.join(dfs)}")

        p_value = numbers.p_value(self.figures["p_value"], 4)
        if p_value.startswith("<"):
            parts.append(f"p < {p_value.removeprefix('<')}")
        else:
            parts.append(f"p = {p_value}")

        line = ", ".join(parts)
        if self.alternative != "two-sided":
            line += f" (one-sided: {self.alternative})"
        return line

    def _interval_lines(self) -> list[str]:
        """Write the estimate and the effect size, each with its confidence interval."""
        lines = []
        estimate_text = ""
        if self.estimate_name:
            figures = self.figures
            estimate_text = self._with_interval(figures["estimate"], figures["conf_low"], figures["conf_high"])
            lines.append(f"{self.estimate_name}: {estimate_text}")

        effect = self.effect
        if effect is not None:
            effect_text = self._with_interval(effect.estimate, effect.low, effect.high)
            if effect_text != estimate_text:  # A correlation or an odds ratio is its own effect size.
                lines.append(f"Effect size, {effect.symbol}: {effect_text}")
        return lines

    def _with_interval(self, estimate: float, low: float, high: float) -> str:
        confidence = numbers.percent(self.level)
        return f"{numbers.number(estimate)}, {confidence} interval {numbers.number(low)} to {numbers.number(high)}"


def one_sided_remark(alternative: Alternative) -> str:
    """Return the words that follow a one-sided p-value in a sentence. A two-sided one needs none."""
    if alternative == "two-sided":
        return ""
    return " (one-sided)"
