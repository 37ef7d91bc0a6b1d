"""The result of a power analysis by simulation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from lineal.analysis.power.assumed_effect import AssumedEffect
from lineal.analysis.power.quantities import alpha_words, sides
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tabulate import tabulate
from lineal.display.tidy import records, tidy_frame
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import Alternative
from lineal.prose import Text, capitalised, either, join, say, series

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEVEL = 0.95


@dataclass(frozen=True, eq=False, repr=False)
class SimulatedPower(Result):
    """The result of `power` for a fit.

    Attributes:
        model: The kind of model.
        response: The label of its response.
        assumed: The term that was tested, and its true coefficients.
        is_estimate: Whether those are the fit's own estimates.
        unit: What the sizes count, in the plural.
        sizes: The sizes of the studies.
        significant: At each size, the number of studies in which the term was significant.
        failures: The number in which it could not be tested.
        simulations: The number of studies at each size.
        seed: The seed of the draws.
        alpha: The significance level.
        alternative: The alternative hypothesis.
        notes: What a reader must know.
    """

    model: str
    response: str
    assumed: AssumedEffect
    is_estimate: bool
    unit: str
    sizes: Array
    significant: Array
    failures: Array
    simulations: int
    seed: int
    alpha: float
    alternative: Alternative
    notes: Sequence[str]

    @property
    def _columns(self) -> dict[str, Array]:
        """The power with its Monte Carlo error, and Clopper and Pearson's interval."""
        hits = self.significant
        misses = self.simulations - hits
        power = hits / self.simulations
        tail = (1 - _LEVEL) / 2
        return {
            "n": self.sizes,
            "power": power,
            "std_error": np.sqrt(power * (1 - power) / self.simulations),
            "conf_low": np.where(hits > 0, special.betaincinv(hits, misses + 1, tail), 0),
            "conf_high": np.where(misses > 0, special.betaincinv(hits + 1, misses, 1 - tail), 1),
        }

    def tidy(self) -> pd.DataFrame:
        """Return a row for each size. The error and the 95% interval are those of the simulation alone."""
        count = len(self.sizes)
        columns = {"term": [self.assumed.term] * count, **self._columns}
        return tidy_frame(columns | {"simulations": [self.simulations] * count, "failures": self.failures})

    @property
    def _effect_words(self) -> Text:
        assumed = self.assumed
        write = apa.value if self.is_estimate else apa.exact
        values = [write(value) for value in assumed.values.tolist()]
        if len(values) == 1:
            return say("a coefficient of {} for {}", values[0], assumed.label)
        each = [say("{} for {}", value, label) for value, label in zip(values, assumed.labels, strict=True)]
        return say("coefficients of {}", series(each))

    @property
    def _method(self) -> Text:
        """Say what was simulated and how it was tested."""
        test = f"a {sides(self.alternative)}" if len(self.assumed.columns) == 1 else "a joint"
        return say(
            "We simulated {} studies{} from the {} of {}, assuming {}{}, and made {} Wald test at {} in each.",
            self.simulations,
            " of each size" if len(self.sizes) > 1 else "",
            self.model,
            self.response,
            self._effect_words,
            " as estimated from the data" if self.is_estimate else "",
            test,
            alpha_words(self.alpha),
        )

    def _statements(self) -> list[Statement]:
        findings = []
        for row in records(self._columns):
            limits = apa.limits(apa.percent(row["conf_low"]), apa.percent(row["conf_high"]))
            interval = say("{} Monte Carlo CI {}", numbers.percent(_LEVEL), limits)
            findings.append(say("{} with {} {} ({})", apa.percent(row["power"]), row["n"], self.unit, interval))
        figures = series(findings)
        return [Statement(join(" ", [self._method, say("The power was {}.", figures)]), figures, [self.assumed.term])]

    def blocks(self) -> list[Block]:
        notes = [
            *self.notes,
            say(
                "Other coefficients and any variances are taken from the fit as if known. The error and the interval "
                "are those of the simulation alone{}.",
                apa.seed_remark(self.seed),
            ),
        ]
        shares = self._columns
        sizes = shares.pop("n")
        percentages = {"estimate" if name == "power" else name: 100 * share for name, share in shares.items()}
        table = tabulate(
            {"n": sizes, **percentages},
            {
                "n": either(self.unit[0].upper() + self.unit[1:], capitalised(self.unit)),
                "estimate": "Power (%)",
                "std_error": either("MC error", say("SE")),
            },
            meanings={"estimate": "percent"},
            notes=notes,
            level=_LEVEL,
        )
        return [Heading(say("Simulated power for {}", self.assumed.label)), table, Paragraph(self._method)]

    def plot(self) -> "Figure":
        """Draw the power at each size, with its Monte Carlo interval."""
        from lineal.display.plots.power_curve import simulated_curve

        power, low, high = (self._columns[key] for key in ("power", "conf_low", "conf_high"))
        return simulated_curve(self.sizes, power, low, high, say("Number of {}", self.unit), numbers.percent(_LEVEL))
