"""A fit's predictions over one to three variables, as a result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, tabulate
from lineal.display.result import Result
from lineal.errors import require_choice
from lineal.models.marginal.grid import count_rows, crossed
from lineal.models.marginal.predicted_grid import CURVE_POINTS, PredictedGrid, keyed, setting_words
from lineal.numerics.arrays import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PredictionPlot: TypeAlias = Literal["lines", "surface"]


@dataclass(frozen=True, eq=False, repr=False)
class Predictions(PredictedGrid, Result):
    """The result of `effects`."""

    def tidy(self) -> pd.DataFrame:
        return self._table(self.columns)

    def _table(self, columns: Mapping[str, Array]) -> pd.DataFrame:
        """A nested factor's level has no row in a group that it is not in."""
        settings = crossed(self.values)
        table = keyed(self.grid, settings, columns)
        exists = self.grid.exists(settings)
        return table if exists.all() else table[exists].reset_index(drop=True)

    def _thinned(self, count: int) -> pd.DataFrame:
        """Return the tidy table, with a curve cut down to so many evenly spaced points."""
        table = self.tidy()
        if count_rows(self.values) != CURVE_POINTS:
            return table
        spacing = (CURVE_POINTS - 1) // (count - 1)
        return table[table.index % CURVE_POINTS % spacing == 0]

    def blocks(self) -> list[Block]:
        notes = [
            f"Intervals are {numbers.percent(self.level)}.",
            *self.grid.notes(list(self.values)),
            *self.doubts,
            *self.grid.fit.notes,
        ]
        return [
            Heading(f"Predicted {self.label} by {', '.join(self.values)}"),
            tabulate(self._thinned(6), notes=notes, missing="NA"),
        ]

    def apa(self) -> str:
        """Return a sentence for each level, or for the ends and the middle of a curve."""
        lines = []
        for row in self._thinned(3).to_dict("records"):
            if np.isnan(row["estimate"]):
                value = "not estimable"
            else:
                value = f"{apa.value(row['estimate'])}, {apa.interval(row['conf_low'], row['conf_high'], self.level)}"
            where = setting_words(self.grid, list(self.values), row)
            lines.append(f"At {where}, the predicted {self.label} was {value}.")
        return "\n".join(lines)

    def plot(self, kind: PredictionPlot = "lines", *, points: bool = True) -> "Figure":
        """Draw "lines" with bands, over the data if `points`, or the "surface" over two numeric variables."""
        from lineal.models.marginal import plots

        require_choice("kind", kind, get_args(PredictionPlot))
        if kind == "surface":
            return plots.surface(self, points)
        return plots.lines(self, points)
