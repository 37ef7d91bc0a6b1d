"""The result of `correlate` and of `partial_cor`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
import pandas as pd

from lineal.analysis.describe.column_plots import pairs_plot
from lineal.analysis.describe.groups import Cells
from lineal.analysis.describe.selection import numeric_columns
from lineal.data.frame import Frame
from lineal.data.streams.source import needs_memory
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Table, tabulate
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, require_choice
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.multiplicity import ADJUSTMENTS, Adjustment

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PlotKind = Literal["heatmap", "pairs"]

_FEWEST_IN_MATRIX = 4
_MOST_IN_MATRIX = 14
_MOST_PAIRS_LISTED = 60
_STRONGEST_PAIRS_LISTED = 30


@dataclass(frozen=True, eq=False, repr=False)
class Correlations(Result):
    """The correlations of pairs of variables, each with its test and its confidence interval.

    Attributes:
        title: The kind of correlation, as a heading.
        symbol: What a paper calls the coefficient, such as "r".
        frame: The data, for the variables' labels and for scatterplots.
        names: The variables' names.
        pairs: The position in `names` of each pair's x, and that of each pair's y.
        figures: The numeric columns of `tidy()`, each with a value for each pair.
        level: The confidence level of the intervals.
        notes: Sentences that are printed below the table.
        covariances: The covariance matrix, which only plain Pearson correlations have.
    """

    title: str
    symbol: str
    frame: Frame
    names: list[str]
    pairs: tuple[Array, Array]
    figures: Mapping[str, Array]
    level: float
    notes: Sequence[str]
    covariances: Array | None = None

    def tidy(self) -> pd.DataFrame:
        """Return a row for each pair."""
        x_positions, y_positions = self.pairs
        x_names = [self.names[position] for position in x_positions.tolist()]
        y_names = [self.names[position] for position in y_positions.tolist()]
        return tidy_frame({"x": x_names, "y": y_names, **self.figures})

    @property
    def matrix(self) -> pd.DataFrame:
        """The correlations as a square table, with x in the rows and y in the columns."""
        return pd.DataFrame(self._as_square("estimate"), index=self.names, columns=self.names)

    @property
    def covariance(self) -> pd.DataFrame:
        """The covariances as a square table."""
        if self.covariances is None:
            raise LinealError("Covariances go with plain Pearson correlations. Use correlate(method='pearson').")
        return pd.DataFrame(self.covariances, index=self.names, columns=self.names, copy=True)

    def _as_square(self, column: str) -> Array:
        """Arrange one column of `figures` as a matrix with ones on its diagonal."""
        x, y = self.pairs
        square = np.ones((len(self.names), len(self.names)))
        # The mirror image goes in first. Semipartial correlations have both orders of a pair, and overwrite it.
        square[y, x] = self.figures[column]
        square[x, y] = self.figures[column]
        return square

    @property
    def _is_symmetric(self) -> bool:
        x, y = self.pairs
        return bool((x < y).all())

    def blocks(self) -> list[Block]:
        notes = [self._sample_size_note(), *self.notes]
        if self._is_symmetric and _FEWEST_IN_MATRIX <= len(self.names) <= _MOST_IN_MATRIX:
            return [Heading(self.title), self._triangle_table(notes)]
        return [Heading(self.title), self._pairs_table(notes)]

    def _sample_size_note(self) -> str:
        smallest = self.figures["n"].min()
        largest = self.figures["n"].max()
        if smallest == largest:
            return f"n = {smallest:,}."
        return f"n is {smallest:,} to {largest:,}, pair by pair."

    def _pairs_table(self, notes: Sequence[str]) -> Table:
        """List the pairs with their intervals, or only the strongest if there are many."""
        notes = list(notes)
        table = self.tidy()[["x", "y", "estimate", "conf_low", "conf_high", "p_value"]]
        if len(table) > _MOST_PAIRS_LISTED:
            notes.append(f"The {_STRONGEST_PAIRS_LISTED} strongest of {len(table):,} pairs; tidy() has them all.")
            table = table.sort_values("estimate", key=abs, ascending=False).head(_STRONGEST_PAIRS_LISTED)
        notes.append(f"Intervals are {numbers.percent(self.level)}.")

        table = table.assign(x=table["x"].map(self.frame.label), y=table["y"].map(self.frame.label))
        decimals = {"estimate": 3, "conf_low": 3, "conf_high": 3}
        return tabulate(table, {"estimate": self.symbol}, notes=notes, stars=True, decimals=decimals)

    def _triangle_table(self, notes: Sequence[str]) -> Table:
        """Lay out the lower triangle of the matrix with stars, as a paper does."""
        size = len(self.names)
        estimates = self._as_square("estimate")
        p_values = self._as_square("p_value")

        header = [""]
        columns = [[f"{number}. {self.frame.label(name)}" for number, name in enumerate(self.names, start=1)]]
        # Every entry ends in three places for stars, so that the digits line up.
        for j in range(size - 1):
            header.append(f"{j + 1}   ")
            column = [""] * j
            column.append("—   ")
            for i in range(j + 1, size):
                column.append(f"{apa.bounded(estimates[i, j])}{apa.stars(p_values[i, j]):3}")
            columns.append(column)
        return Table(header, columns, left=frozenset([0]), notes=[apa.STARS_KEY, *notes])

    def apa(self) -> str:
        """Return a line in APA style for each pair."""
        lines = []
        for pair, (x, y) in enumerate(zip(*self.pairs, strict=True)):
            x_label = self.frame.label(self.names[x])
            y_label = self.frame.label(self.names[y])
            figures = {key: values[pair] for key, values in self.figures.items()}
            lines.append(f"{x_label} and {y_label}: {correlation_in_apa_style(self.symbol, figures, self.level)}.")
        return "\n".join(lines)

    def plot(self, kind: PlotKind = "heatmap", *, cluster: bool | None = None) -> "Figure":
        """Draw a "heatmap", with related variables together unless `cluster` is False, or scatterplots of "pairs"."""
        from lineal.display.plots.heat_map import heat_map

        require_choice("kind", kind, get_args(PlotKind))
        if kind == "pairs":
            if cluster is not None:
                raise LinealError("cluster= orders a heatmap, and has no effect on a pairs plot. Leave it out.")
            return self._pairs_plot()

        if cluster is None:
            cluster = True
        labels = [self.frame.label(name) for name in self.names]
        return heat_map(self._as_square("estimate"), self._as_square("p_value"), labels, self.title, cluster=cluster)

    def _pairs_plot(self) -> "Figure":
        """Draw the numbers that were correlated, which for labelled or ordered categories are their scores."""
        if self.frame.is_part:
            raise needs_memory("A scatterplot matrix")
        values, _ = numeric_columns(self.frame, self.names, named_by_user=True, ranks=True)
        floats = {name: column.astype(float, copy=False) for name, column in values.items()}
        return pairs_plot(self.frame, floats, Cells.of([], self.frame.n_rows), by="")


def correlation_in_apa_style(symbol: str, figures: Mapping[str, float], level: float) -> str:
    """Write one correlation with its interval and p-value, from its row of `tidy()`."""
    df = figures.get("df", np.nan)
    if np.isfinite(df):
        symbol += f"({df:.0f})"
    interval = apa.interval(figures["conf_low"], figures["conf_high"], level, unit=True)
    return f"{symbol} = {apa.bounded(figures['estimate'])}, {interval}, {apa.p(figures['p_value'])}"


def adjustment_notes(adjust: Adjustment) -> list[str]:
    """Return the note that says how the p-values were adjusted for their number, if they were."""
    if adjust == "none":
        return []
    return [f"P-values, but not intervals, are {ADJUSTMENTS[adjust]}."]
