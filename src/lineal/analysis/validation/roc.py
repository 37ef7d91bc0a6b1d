"""The receiver operating characteristic, with DeLong's inference on the area under it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.analysis.classical.result import HypothesisTest
from lineal.analysis.validation.scored import Scored, scored
from lineal.data.inputs import Data
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph, tabulate
from lineal.display.result import Result
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError, require_choice, require_proportion
from lineal.models.core.estimates import wald_columns
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import t_critical

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _variance(data: Scored, of_events: Array, of_others: Array) -> float:
    """From each row's centred placement values (DeLong, DeLong and Clarke-Pearson, 1988; Obuchowski, 1997)."""
    sides = ((data.events, of_events), (data.others, of_others))
    if data.clusters is None and all(np.abs(counts - counts.round()).max() < 1e-6 for counts, _ in sides):
        return sum(
            float(counts @ values**2) / (counts.sum() * (counts.sum() - 1) or math.nan) for counts, values in sides
        )
    # Weights that are not counts are sampling weights, and rows or clusters are the units.
    pulls = np.sum([counts * values / counts.sum() for counts, values in sides], axis=0)
    pulls = pulls if data.clusters is None else np.bincount(data.clusters, pulls)
    return float(pulls @ pulls) * len(pulls) / (len(pulls) - 1)


@dataclass(frozen=True, eq=False, repr=False)
class Roc(Result):
    """The result of `roc`. `scores` are the distinct ones in order, and `places` each row's position among them."""

    data: Scored
    scores: Array
    places: Array
    level: float

    @cached_property
    def _curve(self) -> tuple[Array, Array]:
        """Sensitivity and specificity below the least score, between neighbouring ones, and above the greatest."""
        events, others = (
            np.append(0, np.bincount(self.places, counts).cumsum()) for counts in (self.data.events, self.data.others)
        )
        return 1 - events / events[-1], others / others[-1]

    @cached_property
    def _placements(self) -> tuple[Array, Array]:
        """The share of non-events that each row outscores, and of events that outscore it; a tie counts half."""
        of_others, of_events = (((values[1:] + values[:-1]) / 2).take(self.places) for values in self._curve)
        return of_events, of_others

    @cached_property
    def auc(self) -> float:
        return float(self.data.events @ self._placements[0] / self.data.events.sum())

    @cached_property
    def std_error(self) -> float:
        return math.sqrt(_variance(self.data, *(values - self.auc for values in self._placements)))

    def tidy(self) -> pd.DataFrame:
        """The curve. A row is called positive if its score is above the threshold."""
        thresholds = np.concatenate([[-np.inf], (self.scores[1:] + self.scores[:-1]) / 2, [np.inf]])
        return tidy_frame({"threshold": thresholds, "sensitivity": self._curve[0], "specificity": self._curve[1]})

    def glance(self) -> pd.DataFrame:
        low, high = np.clip(self.auc + np.array([-1, 1]) * t_critical(self.level, math.inf) * self.std_error, 0, 1)
        counts = {"n": float(np.sum(self.data.events + self.data.others)), "n_events": float(self.data.events.sum())}
        return one_row({"auc": self.auc, "std_error": self.std_error, "conf_low": low, "conf_high": high, **counts})

    def best(self, method: str = "youden") -> pd.DataFrame:
        """The cut-off with the greatest sensitivity + specificity, or nearest the "corner"; several if they tie."""
        require_choice("method", method, ("youden", "corner"))
        sensitivity, specificity = self._curve
        merit = sensitivity + specificity if method == "youden" else -((1 - sensitivity) ** 2 + (1 - specificity) ** 2)
        return self.tidy().iloc[np.flatnonzero(merit >= merit.max() - 1e-12)].reset_index(drop=True)

    def compare(self, other: "Roc", *, paired: bool = True) -> HypothesisTest:
        """DeLong's test of this area less the other's, on the same rows unless `paired` is off."""
        if paired and not (
            np.array_equal(self.data.events, other.data.events) and np.array_equal(self.data.others, other.data.others)
        ):
            raise LinealError(
                "The curves are on different rows or outcomes. Use the same rows, or paired=False for two samples."
            )
        difference, df = self.auc - other.auc, math.inf
        if paired:
            gaps = (
                mine - theirs - difference for mine, theirs in zip(self._placements, other._placements, strict=True)
            )
            variance = _variance(self.data if other.data.clusters is None else other.data, *gaps)
        else:
            variance = self.std_error**2 + other.std_error**2
            df = variance**2 / sum(each.std_error**4 / (len(each.places) - 1) for each in (self, other))
        figures = {
            key: float(value)
            for key, value in wald_columns(np.array(difference), np.sqrt(variance), df, self.level).items()
        }
        figures |= {} if variance > 1e-28 else {"statistic": 0.0, "p_value": 1.0}
        verdict = apa.significantly(figures["p_value"], self.level, "differed", "did not differ")
        test = apa.t_test(figures["statistic"], figures["p_value"], df)
        sentence = (
            f"The areas under the curves, {apa.bounded(self.auc)} and {apa.bounded(other.auc)}, {verdict}"
            f" significantly, {test}."
        )
        symbol = "z" if paired else "t"
        return HypothesisTest(
            "DeLong's test of two ROC curves", symbol, figures, sentence, None, "Difference of areas", level=self.level
        )

    def apa(self) -> str:
        row = self.glance().iloc[0]
        return (
            f"The area under the ROC curve was {apa.bounded(self.auc)},"
            f" {apa.interval(row.conf_low, row.conf_high, self.level, unit=True)}."
        )

    def blocks(self) -> list[Block]:
        shown = {key: numbers.number(value) for key, value in self.glance().to_dict("records")[0].items()}
        line = (
            f"AUC: {shown['auc']}, {numbers.percent(self.level)} interval {shown['conf_low']} to {shown['conf_high']}"
            " (DeLong)"
        )
        best = self.best().head(5)
        table = tabulate(
            best, {name: name.capitalize() for name in best.columns}, title="Best cut-off by Youden's index:"
        )
        return [Heading("ROC curve"), Paragraph("\n".join([line, *self.data.notes])), table]

    def plot(self, *others: "Roc", labels: list[str] | None = None) -> "Figure":
        """This curve and any others, each with its best cut-off marked."""
        from lineal.display.plots import style

        with style.panels(size=(4.2, 4.2)) as (figure, (axes,)):
            axes.plot([0, 1], [0, 1], color=style.GREY, ls=":", lw=0.9)
            lines, names = [], []
            for g, each in enumerate((self, *others)):
                sensitivity, specificity = (
                    np.append(values[:: len(values) // 3000 + 1], values[-1]) for values in each._curve
                )
                lines += axes.plot(1 - specificity, sensitivity, color=style.colour(g), ls=style.dashes(g))
                best = each.best().iloc[0]
                axes.plot(1 - best.specificity, best.sensitivity, marker=style.marker(g), color=style.colour(g))
                names.append(f"AUC = {each.auc:.3f}" + (f", {labels[g]}" if labels else ""))
            axes.legend(lines, names, loc="lower right")
            axes.set(xlabel="1 − specificity", ylabel="Sensitivity", aspect=1)
        return figure


def roc(truth: Any, scores: Any = None, *, data: Data = None, level: float = 0.95) -> Roc:
    """The ROC curve of a binomial fit (on new `data` if given), of truth and scores, or of "truth ~ score" in the data.

    A higher score always means the event, so useless scores get an area near 0.5 and reversed ones below it.

    >>> round(li.roc(li.glm("low ~ lwt + smoke", li.dataset("birthwt"), family="binomial")).auc, 3)
    0.64
    """
    require_proportion("level", level)
    observed = scored(truth, scores, data, "roc")
    distinct, places = np.unique(observed.scores, return_inverse=True)
    return Roc(observed, distinct, places, level)
