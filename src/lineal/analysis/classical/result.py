"""The result that every classical test returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph, Table
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tidy import one_row
from lineal.errors import LinealError
from lineal.numerics.distributions.tails import Alternative
from lineal.options import refuse_unused
from lineal.prose import Text, capitalised, console_only, join, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RATIOS = ("OR", "variance ratio")
_OF_SAMPLES = ("means", "box", "qq")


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

    def apa(self, level: float) -> Text:
        """Write the effect size and its interval in APA style."""
        if self.is_bounded:
            interval = apa.interval(self.low, self.high, level, unit=True)
            return say("{} = {}, {}", say(self.symbol), apa.bounded(self.estimate), interval)
        null = 1 if self.symbol in _RATIOS else 0
        return say("{} = {}", say(self.symbol), apa.with_interval(self.estimate, self.low, self.high, level, null=null))


@dataclass(frozen=True, eq=False, repr=False)
class HypothesisTest(Result):
    """The result of a test of one hypothesis.

    In `tidy()`, `conf_low` and `conf_high` bound the `estimate`, and `effect_low` and `effect_high` the `effect_size`.

    Attributes:
        title: The name of the test and of its variables.
        symbol: The symbol of the test statistic, such as "t".
        figures: The numbers that `tidy()` gives, by column name. They always include "p_value".
        statement: The result in APA style.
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
    statement: Statement
    effect: EffectSize | None = None
    estimate_name: str = ""
    alternative: str = "two-sided"
    level: float = 0.95
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()
    draw: "Callable[..., Figure] | None" = None
    usual_plot: str = "means"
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

    def _statements(self) -> list[Statement]:
        return [self.statement]

    def plot(self, kind: str | None = None, *, bins: int | None = None) -> "Figure":
        """Draw the data behind the test. Samples can be drawn as "dot", "box", "histogram", "density" or "qq".

        "means" draws each sample's mean and its interval over the points. `bins` is a histogram's number of bars.
        """
        if self.draw is None:
            raise LinealError("This test has no plot of its own.")
        if bins is None:
            return self.draw(kind or self.usual_plot)
        refuse_unused("only a histogram has bins", bins=kind != "histogram" or self.usual_plot not in _OF_SAMPLES)
        return self.draw(kind, bins=bins)

    def blocks(self) -> list[Block]:
        lines = [self._test_line(), *self._interval_lines(), *self.notes]
        in_paper = join(" ", [self._method(), capitalised(self.statement.sentence), self._estimate(), *self.notes])
        return [
            Heading(self.title),
            Paragraph(paper_only(in_paper)),
            *self.tables,
            Paragraph(console_only(join("\n", lines))),
        ]

    def _method(self) -> str:
        """Name the test for a paper, unless its sentence does."""
        name = self.title.partition(":")[0]
        return "" if name.partition(" (")[0] in self.statement.sentence else say(name + ".")

    def _estimate(self) -> str:
        """Give the estimate for a paper, unless it is the effect size, which the sentence has."""
        figures = self.figures
        if not self.estimate_name or (self.effect is not None and self.effect.estimate == figures["estimate"]):
            return ""
        estimate = apa.with_interval(figures["estimate"], figures["conf_low"], figures["conf_high"], self.level)
        return say("{}: {}.", self.estimate_name, estimate)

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
