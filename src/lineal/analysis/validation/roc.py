"""The receiver operating characteristic, with DeLong's inference on the area under it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from lineal.analysis.classical.result import HypothesisTest
from lineal.analysis.validation.scored import Scored, Scores, Truth, scored
from lineal.data.inputs import Data
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph
from lineal.display.result import Result
from lineal.display.statements import Statement, claimed
from lineal.display.tabulate import tabulate
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError, counted, require_choice, require_proportion
from lineal.models.core.estimates import wald_columns
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import t_critical
from lineal.options import Names, as_list
from lineal.prose import either, paper_string, say

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CutOffMethod = Literal["youden", "corner"]

_TIE_TOLERANCE = 1e-12
_NEGLIGIBLE_VARIANCE = 1e-28
_MOST_CUT_OFFS_SHOWN = 5
_MOST_POINTS_DRAWN = 3000


class _Curve(NamedTuple):
    """The curve at a threshold below the least score, between each two neighbouring ones, and above the greatest."""

    sensitivity: Array
    specificity: Array


class _Placements(NamedTuple):
    """Each row's placement values, in which a tie counts half.

    Attributes:
        as_event: The share of non-events that the row outscores.
        as_other: The share of events that outscore the row.
    """

    as_event: Array
    as_other: Array


@dataclass(frozen=True, eq=False, repr=False)
class Roc(Result):
    """The result of `roc`.

    Attributes:
        data: The rows' outcomes and scores.
        scores: The distinct scores, in rising order.
        places: Each row's position among those.
        level: The confidence level of the intervals.
    """

    data: Scored
    scores: Array
    places: Array
    level: float

    @cached_property
    def _curve(self) -> _Curve:
        sensitivity = 1 - self._shares_below(self.data.events)
        specificity = self._shares_below(self.data.others)
        return _Curve(sensitivity, specificity)

    def _shares_below(self, counts: Array) -> Array:
        """Return the share of the counts that lies below each threshold."""
        cumulative = np.append(0, np.bincount(self.places, counts).cumsum())
        return np.asarray(cumulative / cumulative[-1])

    @cached_property
    def _placements(self) -> _Placements:
        as_event = _midpoints(self._curve.specificity).take(self.places)
        as_other = _midpoints(self._curve.sensitivity).take(self.places)
        return _Placements(as_event, as_other)

    @cached_property
    def auc(self) -> float:
        """The area under the curve, which is the probability that an event outscores a non-event."""
        return float(self.data.events @ self._placements.as_event / self.data.events.sum())

    @cached_property
    def std_error(self) -> float:
        """The standard error of the area."""
        return math.sqrt(_variance_of_area(self.data, self._placements, self.auc))

    @property
    def _interval(self) -> tuple[float, float]:
        margin = t_critical(self.level, math.inf) * self.std_error
        low, high = np.clip([self.auc - margin, self.auc + margin], 0, 1)
        return low, high

    def tidy(self) -> pd.DataFrame:
        """Return the curve. A row is called positive if its score is above the threshold."""
        thresholds = np.concatenate([[-np.inf], _midpoints(self.scores), [np.inf]])
        sensitivity, specificity = self._curve
        return tidy_frame({"threshold": thresholds, "sensitivity": sensitivity, "specificity": specificity})

    def glance(self) -> pd.DataFrame:
        """Return the area with its confidence interval, and the numbers of observations and events."""
        low, high = self._interval
        figures = {
            "auc": self.auc,
            "std_error": self.std_error,
            "conf_low": low,
            "conf_high": high,
            "n": float(np.sum(self.data.events + self.data.others)),
            "n_events": float(self.data.events.sum()),
        }
        return one_row(figures)

    def best(self, method: CutOffMethod = "youden") -> pd.DataFrame:
        """Return the cut-off with the greatest sensitivity + specificity, or the one nearest the top left "corner".

        If several tie, each has a row.
        """
        require_choice("method", method, get_args(CutOffMethod))
        sensitivity, specificity = self._curve
        if method == "youden":
            merit = sensitivity + specificity
        else:
            squared_distance = (1 - sensitivity) ** 2 + (1 - specificity) ** 2
            merit = -squared_distance
        rows = np.flatnonzero(merit >= merit.max() - _TIE_TOLERANCE)
        return self.tidy().iloc[rows].reset_index(drop=True)

    def compare(self, other: "Roc", *, paired: bool = True) -> HypothesisTest:
        """Test this area less the other's by DeLong's method. The rows must be the same unless `paired` is False."""
        _require_curve(other, "compare")
        difference = self.auc - other.auc
        if paired:
            variance = self._paired_variance(other)
            df = math.inf
        else:
            variance = self.std_error**2 + other.std_error**2
            df = self._satterthwaite_df(other)

        columns = wald_columns(np.array(difference), np.sqrt(variance), df, self.level)
        figures = {name: float(value) for name, value in columns.items()}
        if variance <= _NEGLIGIBLE_VARIANCE and abs(difference) <= _TIE_TOLERANCE:
            figures["statistic"] = 0.0
            figures["p_value"] = 1.0

        areas = say("{} and {}", apa.bounded(self.auc), apa.bounded(other.auc))
        verdict = apa.significantly(figures["p_value"], self.level, "differed", "did not differ")
        test = apa.t_test(figures["statistic"], figures["p_value"], df)
        return HypothesisTest(
            title="DeLong's test of two ROC curves",
            symbol="z" if paired else "t",
            figures=figures,
            statement=claimed(say("The areas under the curves, {}, {} significantly", areas, verdict), test, "auc"),
            estimate_name="Difference of areas",
            level=self.level,
        )

    def _paired_variance(self, other: "Roc") -> float:
        """Return the variance of the difference between two areas on the same rows."""
        same_events = np.array_equal(self.data.events, other.data.events)
        same_others = np.array_equal(self.data.others, other.data.others)
        if not same_events or not same_others:
            raise LinealError(
                "The curves are on different rows or outcomes. Use the same rows, or paired=False for two samples."
            )
        differences = _Placements(
            as_event=self._placements.as_event - other._placements.as_event,
            as_other=self._placements.as_other - other._placements.as_other,
        )
        # If either curve knows that the rows are clustered, they are.
        data = self.data if other.data.clusters is None else other.data
        return _variance_of_area(data, differences, self.auc - other.auc)

    def _satterthwaite_df(self, other: "Roc") -> float:
        """Return the degrees of freedom of the difference between two independent areas."""
        variance = self.std_error**2 + other.std_error**2
        if variance == 0:
            return math.inf
        return variance**2 / sum(curve.std_error**4 / (len(curve.places) - 1) for curve in (self, other))

    def _statements(self) -> list[Statement]:
        area = say("{}, {}", apa.bounded(self.auc), apa.interval(*self._interval, self.level, unit=True))
        return [Statement(say("The area under the ROC curve was {}.", area), say("AUC = {}", area), ["auc"])]

    def blocks(self) -> list[Block]:
        low, high = self._interval
        interval = f"{numbers.percent(self.level)} interval {numbers.number(low)} to {numbers.number(high)}"
        summary = either(f"AUC: {numbers.number(self.auc)}, {interval} (DeLong)", self._statements()[0].sentence)
        best = self.best().head(_MOST_CUT_OFFS_SHOWN)
        table = tabulate(
            best,
            {name: name.capitalize() for name in best.columns},
            meanings={"threshold": "estimate", "sensitivity": "bounded", "specificity": "bounded"},
            title=either("Best cut-off by Youden's index:", say("Best cut-off by Youden's index")),
            notes=self.data.notes,
        )
        return [Heading("ROC curve"), Paragraph(summary), table]

    def plot(self, *others: "Roc", labels: Names = None) -> "Figure":
        """Draw this curve and any others, each with its best cut-off marked. `labels` has a name for each curve."""
        from lineal.display.plots import style

        curves = [self, *others]
        for other in others:
            _require_curve(other, "plot")
        legend = _legend(curves, labels)
        with style.panels(size=(4.2, 4.2)) as (figure, (axes,)):
            axes.plot([0, 1], [0, 1], color=style.GREY, ls=":", lw=0.9)
            lines = []
            for position, curve in enumerate(curves):
                colour = style.colour(position)
                sensitivity = _thinned(curve._curve.sensitivity)
                specificity = _thinned(curve._curve.specificity)
                lines += axes.plot(1 - specificity, sensitivity, color=colour, ls=style.dashes(position))
                best = curve.best().iloc[0]
                axes.plot(1 - best.specificity, best.sensitivity, marker=style.marker(position), color=colour)
                _label_cut_off(axes, best, position, colour)
            axes.legend(lines, legend, loc="lower right")
            axes.set(xlabel="1 − specificity", ylabel="Sensitivity", aspect=1)
        return figure


def roc(truth: Truth, scores: Scores = None, *, data: Data = None, level: float = 0.95) -> Roc:
    """Find the ROC curve of a binomial fit (on new `data` if given), of truth and scores, or of "truth ~ score".

    A higher score always means the event, so useless scores get an area near 0.5 and reversed ones below it.

    >>> round(li.roc(li.glm("low ~ lwt + smoke", li.dataset("birthwt"), family="binomial")).auc, 3)
    0.64
    """
    require_proportion("level", level)
    observed = scored(truth, scores, data, "roc")
    distinct, places = np.unique(observed.scores, return_inverse=True)
    return Roc(observed, distinct, places, level)


def _variance_of_area(data: Scored, placements: _Placements, area: float) -> float:
    """Return the variance of an area, or of a difference of areas, from its placement values.

    The method is that of DeLong, DeLong and Clarke-Pearson (1988), and of Obuchowski (1997) for clusters.
    """
    event_deviations = placements.as_event - area
    other_deviations = placements.as_other - area
    if data.are_independent_trials:
        return _variance_of_mean(event_deviations, data.events) + _variance_of_mean(other_deviations, data.others)

    event_influence = data.events * event_deviations / data.events.sum()
    other_influence = data.others * other_deviations / data.others.sum()
    influence = data.unit_totals(event_influence + other_influence)
    n_units = len(influence)
    return float(influence @ influence) * n_units / (n_units - 1)


def _variance_of_mean(deviations: Array, counts: Array) -> float:
    """Return the variance of a mean, from the deviations about it and the number of times that each occurs."""
    n = float(counts.sum())
    if n == 1:
        return math.nan
    return float(counts @ deviations**2) / (n * (n - 1))


def _midpoints(values: Array) -> Array:
    return np.asarray((values[1:] + values[:-1]) / 2)


def _thinned(values: Array) -> Array:
    """Return enough evenly spaced values to draw, and the last."""
    stride = len(values) // _MOST_POINTS_DRAWN + 1
    return np.append(values[::stride], values[-1])


def _require_curve(given: object, method: str) -> None:
    if not isinstance(given, Roc):
        raise LinealError(f"{method} takes another ROC curve, not a {type(given).__name__}. Pass the result of roc.")


def _label_cut_off(axes: "Axes", cut_off: "pd.Series[float]", position: int, colour: str) -> None:
    """Write a cut-off's values beside its mark. Each curve's label is a step further down than the last's."""
    sensitivity = apa.bounded(cut_off["sensitivity"])
    specificity = apa.bounded(cut_off["specificity"])
    words = say("Cut-off {}\nSensitivity {}, specificity {}", apa.value(cut_off["threshold"]), sensitivity, specificity)
    place = (1 - cut_off["specificity"], cut_off["sensitivity"])
    axes.annotate(
        paper_string(words),
        place,
        (0.97, 0.45 - 0.11 * position),
        ha="right",
        size=8,
        color=colour,
        arrowprops={"arrowstyle": "-", "lw": 0.5, "color": colour, "relpos": (0, 1)},
    )


def _legend(curves: list[Roc], labels: Names) -> list[str]:
    """Return each curve's area, followed by its label if there are any."""
    areas = [f"AUC = {apa.bounded(curve.auc, 3)}" for curve in curves]
    if labels is None:
        return areas
    names = as_list(labels)
    if len(names) != len(curves):
        raise LinealError(
            f"labels= has {counted(len(names), 'name')} for {counted(len(curves), 'curve')}. Give one to each."
        )
    return [f"{area}, {name}" for area, name in zip(areas, names, strict=True)]
