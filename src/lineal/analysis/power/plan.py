"""The result of a power analysis by formula."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
import pandas as pd

from lineal.analysis.power.planned_tests import PlannedTest
from lineal.analysis.power.quantities import alpha_words, power_words
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph, Table
from lineal.display.columns import Words
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tidy import one_row
from lineal.prose import Run, Text, capitalised, join, of_runs, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Unknown: TypeAlias = Literal["effect", "n", "power"]
_CURVE_POINTS = 120


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Result):
    """The result of `power` for a named test.

    Attributes:
        name: The test's name.
        test: The test and its design.
        unknown: What was solved for.
        effect: The effect size.
        n: The size of each group, or of the one sample.
        power: The power at that size. Since n is rounded up, it may exceed the `target`.
        target: The power that was asked for, if any was.
        alpha: The significance level.
        proportions: The two proportions, if the effect was given as those.
    """

    name: str
    test: PlannedTest
    unknown: Unknown
    effect: float
    n: int
    power: float
    target: float | None
    alpha: float
    proportions: tuple[float, float] | None = None

    @property
    def n_total(self) -> int:
        """The size of all the groups together."""
        return self.n * self.test.n_groups

    def tidy(self) -> pd.DataFrame:
        """Return the plan as a table of one row."""
        row = {"test": self.name, "effect": self.test.symbol, "effect_size": self.effect, "n": self.n}
        row |= {"n_total": self.n_total, "power": self.power, "alpha": self.alpha}
        if self.test.direction is not None:
            row["alternative"] = self.test.direction
        return one_row(row)

    def glance(self) -> pd.DataFrame:
        """Return the same row as `tidy()`."""
        return self.tidy()

    @property
    def _symbol(self) -> Text:
        letter, exponent = self.test.symbol[0], self.test.symbol[1:]
        return of_runs([Run(letter, "italic", is_ours=True)]) + say(exponent)

    @property
    def _effect_number(self) -> Text:
        """An effect that the user gave keeps its digits."""
        decimals = apa.decimals_alone(self.effect)
        if self.unknown != "effect" and self.proportions is None:
            decimals = next((more for more in range(2, 5) if round(self.effect, more) == self.effect), decimals + 1)
        return apa.bounded(self.effect, decimals) if self.test.largest_effect == 1 else apa.fixed(self.effect, decimals)

    @property
    def _effect_words(self) -> Text:
        size = say("{} = {}", self._symbol, self._effect_number)
        if self.proportions is None:
            return say("an effect of {}", size)
        first, second = map(numbers.percent, self.proportions)
        return say("a difference between {} and {} ({})", first, second, size)

    @property
    def _size_words(self) -> Text:
        if self.test.n_groups == 1:
            return say("{} {}", self.n, self.test.unit)
        return say("{} {} in each group ({} in all)", self.n, self.test.unit, self.n_total)

    def _statements(self) -> list[Statement]:
        test = say("{} at {}", self.test.words, alpha_words(self.alpha))
        power = power_words(self.power) if self.target is None else f"{100 * self.target:.10g}%"
        aim = say("{} power to detect {}", power, self._effect_words)
        if self.unknown == "n":
            sentence = say("For {}, {} needs {}.", aim, test, self._size_words)
            figures = self._size_words
        else:
            sentence = say("With {}, {} has {}.", self._size_words, test, aim)
            figures = aim
        return [Statement(join(" ", [sentence, self.test.assumptions]), figures, [self.unknown])]

    def blocks(self) -> list[Block]:
        columns = [Words(self._symbol, [self._effect_number], "centre")]
        if self.test.n_groups > 1:
            columns.append(Words(say("n in each group"), [f"{self.n:,}"], "centre"))
        columns.append(Words(say("N"), [f"{self.n_total:,}"], "centre"))
        columns.append(Words("Power", [power_words(self.power)], "centre"))
        notes = [say("The effect size {} is {}.", self._symbol, say(self.test.definition))]
        if self.unknown == "n":
            notes.append(say("The size is rounded up, and allows for no dropout."))
        (statement,) = self._statements()
        return [Heading(say("Power analysis")), Table(columns, notes=notes), Paragraph(capitalised(statement.sentence))]

    def plot(self) -> "Figure":
        """Draw the power against the size of the sample, and mark this plan."""
        from lineal.display.plots.power_curve import power_curve

        spaced = np.linspace(self.test.least_n, 2 * self.n + 2, _CURVE_POINTS)
        sizes = np.union1d(spaced.astype(np.int64), [self.n])
        powers = np.array([self.test.power(self.effect, size, self.alpha) for size in sizes.tolist()])
        label = self.test.unit.capitalize() + (" in each group" if self.test.n_groups > 1 else "")
        return power_curve(sizes, powers, label, self.n, self.power)
