"""The result of `correlate` and of `partial_cor`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
import pandas as pd

from lineal.analysis.describe.column_plots import pairs_plot
from lineal.analysis.describe.groups import Cells
from lineal.analysis.describe.selection import numeric_columns
from lineal.data.frame import Frame
from lineal.data.stacked import StackedFrame
from lineal.data.streams.source import needs_memory
from lineal.display import apa
from lineal.display.blocks import Block, Heading, Table
from lineal.display.columns import Column, Numbers, Precision, Words
from lineal.display.result import Result
from lineal.display.statements import Statement, labelled
from lineal.display.tabulate import tabulate
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, require_choice
from lineal.models.core.wording import level_note
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.multiplicity import ADJUSTMENTS, Adjustment
from lineal.prose import Text, capitalised, console_only, either, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PlotKind = Literal["heatmap", "pairs"]

_FEWEST_IN_MATRIX = 4
_MOST_IN_MATRIX = 14
_MOST_IN_PAPER_MATRIX = 30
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
        summaries: A function that gives the variables' means and SDs, which partial correlations lack.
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
    summaries: Callable[[], tuple[Array, Array]] | None = None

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
        size = len(self.names)
        console_has_matrix = self._is_symmetric and _FEWEST_IN_MATRIX <= size <= _MOST_IN_MATRIX
        paper_has_matrix = console_has_matrix or (self.summaries is not None and size <= _MOST_IN_PAPER_MATRIX)
        blocks: list[Block] = [Heading(say(self.title))]
        if paper_has_matrix:
            blocks.append(replace(self.matrix_table(), only=None if console_has_matrix else "paper"))
        if not console_has_matrix:
            is_repeated = paper_has_matrix and size >= _FEWEST_IN_MATRIX
            blocks.append(replace(self._pairs_table(), only="console" if is_repeated else None))
        return blocks

    @property
    def _notes(self) -> list[str]:
        smallest = int(self.figures["n"].min())
        largest = int(self.figures["n"].max())
        size = either(f"n = {smallest:,}.", say("N = {}.", smallest))
        if smallest < largest:
            size = say("n is {} to {}, pair by pair.", smallest, largest)
        return [size, *self.notes]

    def _pairs_table(self) -> Table:
        """List the pairs with their intervals, or only the strongest if there are many."""
        notes = self._notes
        table = self.tidy()[["x", "y", "estimate", "conf_low", "conf_high", "p_value"]]
        if len(table) > _MOST_PAIRS_LISTED:
            note = say("These are the {} strongest of {} pairs.", _STRONGEST_PAIRS_LISTED, len(table))
            notes.append(note + console_only(" tidy() has them all."))
            table = table.sort_values("estimate", key=abs, ascending=False).head(_STRONGEST_PAIRS_LISTED)
        table = table.assign(x=table["x"].map(self.frame.label), y=table["y"].map(self.frame.label))
        return tabulate(
            table,
            {
                "x": either("x", "Variable x"),
                "y": either("y", "Variable y"),
                "estimate": either(self.symbol, capitalised(say(self.symbol))),
            },
            meanings={"estimate": "bounded"},
            title=paper_only(say(self.title)),
            notes=[*notes, level_note(self.level)],
            level=self.level,
            stars=True,
        )

    def matrix_table(self, *, has_stars: bool = True) -> Table:
        """Lay out the lower triangle of the matrix with stars, after each variable's mean and SD."""
        size = len(self.names)
        estimates = self._as_square("estimate")
        p_values = self._as_square("p_value")
        names = [f"{number}. {self.frame.label(name)}" for number, name in enumerate(self.names, start=1)]
        columns: list[Column] = [Words(paper_only("Variable"), names)]
        title = say(self.title)
        if self.summaries is not None:
            means, sds = (values.tolist() for values in self.summaries())
            columns += [
                Numbers(say("M"), means, "descriptive", Precision(sds)),
                Numbers(say("SD"), sds, "descriptive", Precision(sds)),
            ]
            title = say("Means, standard deviations, and {}", title)
        for j in range(size - 1):
            below = np.where(np.arange(size) > j, estimates[:, j], np.nan).tolist()
            has_dash = (np.arange(size) >= j).tolist()
            stars = p_values[:, j].tolist() if has_stars else None
            columns.append(Numbers(str(j + 1), below, "bounded", p_values=stars, marks_missing=has_dash))
        return Table(columns, paper_only(title), self._notes, is_rounded=True)

    def _statements(self) -> list[Statement]:
        statements = []
        for pair, (x, y) in enumerate(zip(*self.pairs, strict=True)):
            first = self.names[x]
            second = self.names[y]
            figures = {key: values[pair] for key, values in self.figures.items()}
            words = correlation_in_apa_style(self.symbol, figures, self.level)
            label = f"{self.frame.label(first)} and {self.frame.label(second)}"
            statements.append(labelled(label, words, f"{first}:{second}", f"{second}:{first}", first, second))
        return statements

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
        if isinstance(self.frame, StackedFrame):
            raise self.frame.data.refused("A scatterplot matrix")
        values, _ = numeric_columns(self.frame, self.names, named_by_user=True, ranks=True)
        floats = {name: column.astype(float, copy=False) for name, column in values.items()}
        own = None if self.summaries is None else self._as_square("estimate")  # Partial ones are not of these points.
        return pairs_plot(self.frame, floats, Cells.of([], self.frame.n_rows), "", own)


def correlation_in_apa_style(symbol: str, figures: Mapping[str, float], level: float) -> Text:
    """Write one correlation with its interval and p-value, from its row of `tidy()`."""
    df = figures.get("df", np.nan)
    has_df = np.isfinite(df) and not figures.get("fmi")  # In r(df), a reader takes the df for n − 2.
    name = say(symbol) + (f"({df:.0f})" if has_df else "")
    interval = apa.interval(figures["conf_low"], figures["conf_high"], level, unit=True)
    return say("{} = {}, {}, {}", name, apa.bounded(figures["estimate"]), interval, apa.p(figures["p_value"]))


def adjustment_notes(adjust: Adjustment) -> list[str]:
    """Return the note that says how the p-values were adjusted for their number, if they were."""
    if adjust == "none":
        return []
    return [say("The p-values, but not the intervals, are {}.", ADJUSTMENTS[adjust])]
