"""The result of `reliability`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.analysis.describe.correlate import Rows
from lineal.data.frame import Frame
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Table
from lineal.display.columns import Column, Numbers, Precision, Stub, Stubs, Words, intervals
from lineal.display.result import Result
from lineal.display.statements import Prose, Statement, claimed, stated
from lineal.display.tidy import tidy_frame
from lineal.prose import Text, console_only, either, join, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SYMBOLS = {"alpha": "α", "omega": "ω"}


@dataclass(frozen=True)
class ScaleReliability:
    """One scale's results.

    Attributes:
        name: What the user calls it.
        figures: Its row of `glance()`.
        by_item: Its rows of `tidy()`.
        dropped: The number of rows that are not used.
        is_complete: Whether those that are used have every answer.
    """

    name: str
    figures: Mapping[str, float]
    by_item: Mapping[str, Any]
    dropped: int
    is_complete: bool


@dataclass(frozen=True, eq=False, repr=False)
class Reliability(Result):
    """The reliability of some scales, and how each item bears on it.

    Attributes:
        frame: The data, for the items' labels.
        scales: Each scale's results.
        has_names: Whether the user named the scales.
        rows: Whether missing answers were deleted "pairwise", or only "complete" rows were used.
        is_feldt: Whether α has Feldt's interval.
        level: The confidence level.
        notes: Sentences on the reading of the data, and on any doubts.
    """

    frame: Frame
    scales: Sequence[ScaleReliability]
    has_names: bool
    rows: Rows
    is_feldt: bool
    level: float
    notes: Sequence[str]

    def tidy(self) -> pd.DataFrame:
        """Return a row for each item. Its mean is of the answers as given, and the rest are of the item as scored."""
        names = [scale.name for scale in self.scales for _ in scale.by_item["item"]]
        return tidy_frame({"scale": names, **{key: self._of_items(key) for key in self.scales[0].by_item}})

    def glance(self) -> pd.DataFrame:
        """Return a row for each scale, with α and ω and their limits."""
        names = [scale.name for scale in self.scales]
        return tidy_frame({"scale": names, **{key: self._of_scales(key) for key in self.scales[0].figures}})

    def _of_scales(self, key: str) -> list[float]:
        return [scale.figures[key] for scale in self.scales]

    def _of_items(self, key: str) -> list[Any]:
        return [value for scale in self.scales for value in np.asarray(scale.by_item[key]).tolist()]

    def blocks(self) -> list[Block]:
        return [Heading(say("Reliability")), self._scale_table(), self._item_table()]

    def _scale_table(self) -> Table:
        columns: list[Column] = []
        if self.has_names:
            columns.append(Words("Scale", [self.frame.label(scale.name) for scale in self.scales]))
        columns.append(Numbers("Items", self._of_scales("items"), "count"))
        columns.append(Numbers(say("n"), self._of_scales("n"), "count"))
        notes: list[str] = [say("α is Cronbach's alpha.")]
        if self._has("omega"):
            notes = [say("α is Cronbach's alpha, and ω is McDonald's omega from a one-factor model.")]
        if 2 in self._of_scales("items"):
            notes.append(say("Two items are too few for ω."))
        if self._has("mean"):
            columns += _described(self._of_scales("mean"), self._of_scales("sd"))
            notes.append(say("M and SD are of the mean of each person's answers."))
        for key, symbol in _SYMBOLS.items():
            if self._has(key):
                columns.append(Numbers(symbol, self._of_scales(key), "bounded", marks_missing=True))
                lows = self._of_scales(f"{key}_low")
                columns.append(intervals(lows, self._of_scales(f"{key}_high"), self.level, "bounded"))
        notes += [self._interval_note(), *self._missing_notes(), *self.notes]
        return Table(columns, paper_only(say("Reliability of the scale" + "s" * (len(self.scales) > 1))), notes)

    def _has(self, key: str) -> bool:
        return not all(map(math.isnan, self._of_scales(key)))

    def _interval_note(self) -> Text:
        level = numbers.percent(self.level)
        if not self.is_feldt:
            return say("The {} intervals do not assume normal answers.", level)
        return say("The {} interval for α is Feldt's, which assumes normal answers.", level)

    def _missing_notes(self) -> list[str]:
        if self.rows == "complete" and any(scale.dropped for scale in self.scales):
            total = self.frame.n_rows
            return [say("Of {} people, those who missed any of a scale's items were left out (listwise).", total)]
        if not all(scale.is_complete and not scale.dropped for scale in self.scales):
            return [say("Missing answers were deleted pairwise, and n counts the people who gave any.")]
        return []

    def _stubs(self, *, is_short: bool = False) -> list[Stub]:
        """Name the items. Where a long label may be cut short, the mark of a reversed one goes before it."""
        stubs = []
        for scale in self.scales:
            group = self.frame.label(scale.name) if self.has_names else ""
            for name, is_reversed in zip(scale.by_item["item"], scale.by_item["reversed"], strict=True):
                label = self.frame.label(name)
                in_console = name if label == name else f"{name}: {label}"
                words = either(in_console, label)
                if is_reversed:
                    words = "(Reversed) " + words if is_short else words + " (reversed)"
                stubs.append(Stub("", words, group))
        return stubs

    def _item_table(self) -> Table:
        stubs = self._stubs()
        first: Column = Stubs("Item", stubs) if self.has_names else Words("Item", [stub.label for stub in stubs])
        columns = [
            first,
            Numbers(say("n"), self._of_items("n"), "count"),
            *_described(self._of_items("mean"), self._of_items("sd")),
            Numbers(either("Item-rest r", say("Item–rest r")), self._of_items("item_rest"), "bounded"),
        ]
        if max(self._of_scales("items")) > 2:
            columns.append(Numbers("α if dropped", self._of_items("alpha_if_dropped"), "bounded", marks_missing=True))
        if self._has("omega"):
            columns.append(Numbers("Loading", self._of_items("loading"), "bounded", marks_missing=True))
        notes: list[str] = [say("The item–rest r is with the sum of the scale's other items.")]
        if self._has("omega"):
            notes.append(paper_only(say("Loadings are standardised, from the model behind ω.")))
        if any(self._of_items("reversed")):
            notes.append(say("A reversed item's M is of the answers as they were given."))
        return Table(columns, console_only("Items") + paper_only(say("Item statistics")), notes)

    def _statements(self) -> list[Statement]:
        statements = []
        for scale in self.scales:
            size = int(scale.figures["items"])
            subject = say("{} ({} items)", self.frame.label(scale.name), size)
            if not self.has_names:
                subject = say("the scale's {} items", size)
            figures = join(", and ", self._coefficients(scale).values())
            statements.append(claimed(say("For {}", subject), figures, scale.name))
        return statements

    def _coefficients(self, scale: ScaleReliability) -> dict[str, Text]:
        written = {}
        for key, symbol in _SYMBOLS.items():
            estimate, low, high = (scale.figures[name] for name in (key, f"{key}_low", f"{key}_high"))
            if math.isnan(estimate):
                continue
            written[key] = say("{} = {}", symbol, apa.bounded(estimate))
            if not math.isnan(low):
                written[key] += say(", {}", apa.interval(low, high, self.level, unit=True))
        return written

    def apa(self, term: str | None = None) -> Prose:
        """Return a line for each scale, or the figures of one: by its name, or as "agree:alpha" or "omega"."""
        statements = self._statements()
        if term is not None:
            for scale in self.scales:
                for key, figures in self._coefficients(scale).items():
                    statements.append(claimed(self.frame.label(scale.name), figures, f"{scale.name}:{key}", key))
        return stated(statements, term)

    def plot(self) -> "Figure":
        """Draw each item's correlation with the rest of its scale, and the α that dropping it would leave."""
        from lineal.display.plots.factors import item_plot

        alphas = [scale.figures["alpha"] for scale in self.scales for _ in scale.by_item["item"]]
        figures = (
            np.array(values) for values in (self._of_items("item_rest"), self._of_items("alpha_if_dropped"), alphas)
        )
        return item_plot(self._stubs(is_short=True), *figures)


def _described(means: Sequence[float], sds: Sequence[float]) -> list[Column]:
    mean = Numbers(say("M"), means, "descriptive", Precision(sds), marks_missing=True)
    return [mean, replace(mean, heading=say("SD"), values=sds)]
