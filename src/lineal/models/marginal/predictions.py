"""A fit's predictions over one to three variables, as a result."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from lineal.display import apa
from lineal.display.blocks import Block, Heading
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tabulate import tabulate
from lineal.display.tidy import Columns, only_rows, records
from lineal.errors import require_choice
from lineal.models.core.wording import level_note
from lineal.models.marginal.grid import Settings, count_rows, crossed
from lineal.models.marginal.predicted_grid import CURVE_POINTS, PredictedGrid, keyed, keyed_table, places
from lineal.options import refuse_unused
from lineal.prose import say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PredictionPlot: TypeAlias = Literal["lines", "surface"]


@dataclass(frozen=True, eq=False, repr=False)
class Predictions(PredictedGrid, Result):
    """The result of `effects`."""

    def tidy(self) -> pd.DataFrame:
        return keyed(self.grid, *self._rows(self.columns))

    def _rows(self, columns: Columns, curve_points: int = CURVE_POINTS) -> tuple[Settings, Columns]:
        """Return the settings and the columns, with a curve cut down to so many evenly spaced points.

        A nested factor's level has no row in a group that it is not in.
        """
        settings = crossed(self.values)
        is_kept = self.grid.exists(settings)
        if count_rows(self.values) == CURVE_POINTS:
            spacing = (CURVE_POINTS - 1) // (curve_points - 1)
            is_kept &= np.arange(len(is_kept)) % CURVE_POINTS % spacing == 0
        return only_rows(settings, is_kept), only_rows(columns, is_kept)

    def blocks(self) -> list[Block]:
        notes = [level_note(self.level), *self.grid.notes(list(self.values)), *self.doubts, *self.grid.fit.notes]
        settings, columns = self._rows(self.columns, 6)
        table = tabulate(columns, notes=notes, level=self.level, marks_missing=True)
        title = say("Predicted {}", self.subject)
        return [Heading(title), keyed_table(self.grid, settings, table)]

    def _statements(self) -> list[Statement]:
        """There is a sentence for each level, or for the ends and the middle of a curve."""
        settings, columns = self._rows(self.columns, 3)
        statements = []
        for place, row in zip(places(self.grid, settings), records(columns), strict=True):
            value: str = "not estimable"
            if not np.isnan(row["estimate"]):
                value = apa.with_interval(row["estimate"], row["conf_low"], row["conf_high"], self.level)
            sentence = say("At {}, the predicted {} was {}.", place.words, self.label, value)
            statements.append(Statement(sentence, value, place.terms))
        return statements

    def plot(self, kind: PredictionPlot = "lines", *, points: bool = True, bands: bool = True) -> "Figure":
        """Draw "lines", or the "surface" over two numeric variables.

        The lines are drawn over the data's `points`, and with `bands` or error bars for their intervals.
        """
        from lineal.models.marginal import plots

        require_choice("kind", kind, get_args(PredictionPlot))
        if kind == "surface":
            refuse_unused("a surface has none", bands=not bands)
            return plots.surface(self, points)
        return plots.lines(self, points=points, bands=bands)
