"""The result of `describe` on data in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, ClassVar, Literal, get_args

import numpy as np
import pandas as pd

from lineal.analysis.describe.column_plots import distribution_plots, finite_values, pairs_plot
from lineal.analysis.describe.description_tables import (
    category_table,
    counts_in_words,
    missing_pattern_table,
    statistics_table,
)
from lineal.analysis.describe.groups import Cells, group_headings
from lineal.analysis.describe.selection import column_names
from lineal.data.columns import Factor, as_factor, missing_rows
from lineal.data.frame import Frame
from lineal.display import apa
from lineal.display.blocks import Block, Heading, Paragraph, Table
from lineal.display.result import Result
from lineal.display.statements import Statement, labelled
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError, counted, require_choice
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.column_statistics import STATISTICS
from lineal.options import Names, refuse_unused
from lineal.prose import Text, join, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PlotKind = Literal["histogram", "density", "box", "dot", "means", "qq", "bar", "pairs"]

# The statistics of one variable in one group, by name: "n", "mean", "sd" and so on.
Statistics = dict[str, float]


@dataclass(frozen=True, eq=False, repr=False)
class Description(Result):
    """Descriptive statistics, counts of categories and patterns of missing values.

    Attributes:
        frame: The data.
        names: The variables that are described.
        by: The grouping variables.
        cells: The groups that those make. Without `by`, there is one group of all the rows.
        statistics: The statistics of each quantitative variable, group by group.
        doubts: The warnings that were given about the variables.
    """

    frame: Frame
    names: list[str]
    by: list[str]
    cells: Cells
    statistics: dict[str, list[Statistics]]
    doubts: list[str]

    _STATISTICS: ClassVar[Sequence[str]] = STATISTICS

    @cached_property
    def _group_sizes(self) -> list[int]:
        return [len(codes) for codes in self.cells.split(self.cells.codes)]

    @cached_property
    def _factors(self) -> dict[str, Factor]:
        """The variables whose categories are counted. Booleans are among them, besides having statistics."""
        factors = {}
        for name in self.names:
            column = self.frame.column(name)
            if isinstance(column, Factor) or column.kind == "logical":
                factors[name] = as_factor(column)
        return factors

    @cached_property
    def _is_missing(self) -> dict[str, Array]:
        """For each variable that has missing values, whether it is missing in each row."""
        is_missing = {}
        for name in (*self.by, *self.names):
            n_counted = sum(group["n"] for group in self.statistics.get(name, ()))
            if n_counted == self.frame.n_rows:  # This saves a pass over a column that is known to be complete.
                continue
            rows = missing_rows(self.frame.column(name))
            if rows.any():
                is_missing[name] = rows
        return is_missing

    @property
    def _n_complete(self) -> int:
        is_incomplete = np.logical_or.reduce(list(self._is_missing.values()))
        return self.frame.n_rows - int(is_incomplete.sum())

    @property
    def _by_label(self) -> str:
        return ", ".join(self.frame.label(name) for name in self.by)

    def tidy(self) -> pd.DataFrame:
        """Return a row for each variable and group. Categories and dates have only their counts here."""
        variables = []
        groups = []
        rows = []
        for name in self.names:
            for group, statistics in enumerate(self._statistics_or_counts(name)):
                variables.append(name)
                groups.append(group)
                rows.append(statistics)

        n = np.array([row["n"] for row in rows])
        columns = {"n": n, "missing": np.tile(self._group_sizes, len(self.names)) - n}
        for statistic in self._STATISTICS:
            columns[statistic] = np.array([row.get(statistic, np.nan) for row in rows], float)
        return self._long_table(variables, groups, columns)

    def _statistics_or_counts(self, name: str) -> list[Statistics]:
        """Return a variable's statistics in each group, or only its number of values if it is not quantitative."""
        if name in self.statistics:
            return self.statistics[name]
        has_value = ~missing_rows(self.frame.column(name))
        return [{"n": int(rows.sum())} for rows in self.cells.split(has_value)]

    @property
    def categories(self) -> pd.DataFrame:
        """Each level's count, and its percentage of the group's rows that have a value."""
        variables: list[str] = []
        groups: list[int] = []
        levels: list[str] = []
        counts: list[int] = []
        percents: list[float] = []
        for name, factor in self._factors.items():
            for group, tally in enumerate(self.cells.tally(factor)):
                total = tally.sum() or np.nan
                variables += [name] * len(tally)
                groups += [group] * len(tally)
                levels += factor.levels
                counts += tally.tolist()
                percents += (100 * tally / total).tolist()
        return self._long_table(variables, groups, {"level": levels, "n": counts, "percent": percents})

    def _long_table(
        self, variables: list[str], groups: list[int], columns: Mapping[str, Sequence[object] | Array]
    ) -> pd.DataFrame:
        """Put each row's variable and the levels of its group before the other columns."""
        keys = {"variable": variables}
        for position, heading in enumerate(group_headings(self.by, columns)):
            keys[heading] = [self.cells.keys[group][position] for group in groups]
        return tidy_frame({**keys, **columns})

    @property
    def missing_patterns(self) -> pd.DataFrame:
        """Each set of variables that are missing together, commonest first. The empty set is the complete rows."""
        labels = [", ".join(names) for names, _ in self._patterns]
        counts = np.array([count for _, count in self._patterns])
        return tidy_frame({"missing": labels, "n": counts, "percent": 100 * counts / self.frame.n_rows})

    @cached_property
    def _patterns(self) -> list[tuple[list[str], int]]:
        if not self._is_missing:
            return [([], self.frame.n_rows)]
        counts = pd.DataFrame(self._is_missing).value_counts()
        return [
            (list(compress(self._is_missing, pattern)), count)
            for pattern, count in zip(counts.index, counts, strict=True)
        ]

    def glance(self) -> pd.DataFrame:
        """Return the numbers of rows, complete rows and variables."""
        return one_row({"n": self.frame.n_rows, "n_complete": self._n_complete, "n_variables": len(self.names)})

    def blocks(self) -> list[Block]:
        title = say("Descriptive statistics by {}", self._by_label) if self.by else say("Descriptive statistics")
        group_names = self.cells.names if self.by else None
        tables = []
        if self.statistics:
            tables.append(self._statistics_table(group_names))
        if self._factors:
            tables.append(self._category_table(group_names))
        if not tables:
            return [Heading(title), Paragraph(join("\n", self._notes()))]
        tables = self._with_notes(tables)
        if self._is_missing:
            tables.append(missing_pattern_table(self.frame, self._patterns))
        return [Heading(title), *tables]

    def _statistics_table(self, group_names: list[str] | None) -> Table:
        return statistics_table(self.frame, self.statistics, group_names, self._group_sizes)

    def _category_table(self, group_names: list[str] | None) -> Table:
        return category_table(self.frame, self._factors, self.cells, group_names, self._group_sizes)

    def _with_notes(self, tables: list[Table]) -> list[Table]:
        return [*tables[:-1], replace(tables[-1], notes=self._notes())]

    def _statements(self) -> list[Statement]:
        statements = []
        for name in self.names:
            label = self.frame.label(name)
            for group, group_name in enumerate(self.cells.names):
                subject = say("{} for {} = {}", label, self._by_label, apa.level_name(group_name)) if self.by else label
                if (figures := self._figures_in_words(name, group)) is not None:
                    statements.append(labelled(subject, figures, name))
        return statements

    def _figures_in_words(self, name: str, group: int) -> Text | None:
        if name in self._factors:
            factor = self._factors[name]
            return counts_in_words(factor, self.cells.tally(factor)[group])
        if name in self.statistics:
            return apa.mean_and_sd(self.statistics[name][group]["mean"], self.statistics[name][group]["sd"])
        return None

    def _notes(self) -> list[str]:
        """Return sentences on how the data was read, on doubtful variables, on each date's range, and on the rows."""
        notes = [*self.frame.reading_note, *self.doubts]
        for name in self.names:
            if name not in self.statistics and name not in self._factors:
                times = self.frame.series(name).dropna()
                note = f"{self.frame.label(name)} runs from {times.min()} to {times.max()}."
                notes.append(note.replace(" 00:00:00", ""))

        n_ungrouped = self.frame.n_rows - sum(self._group_sizes)
        if n_ungrouped:
            notes.append(f"{counted(n_ungrouped, 'row')} without a group left out.")
        notes.append(f"{self._n_complete:,} of {counted(self.frame.n_rows, 'row')} are complete.")
        return notes

    def plot(self, kind: PlotKind = "histogram", columns: Names = None, *, bins: int | None = None) -> "Figure":
        """Draw "histogram", "density", "box", "dot", "means" or "qq" panels, "bar" charts, or scatterplots of "pairs".

        Without `columns`, every variable that suits the kind is drawn. The histogram of a category is a bar chart.
        `bins` is the number of a histogram's bars.
        """
        require_choice("kind", kind, get_args(PlotKind))
        refuse_unused("only a histogram has bins", bins=bins is not None and kind != "histogram")
        names = column_names(columns) or self._names_suited_to(kind)
        if not names:
            raise LinealError(f"There is no column that a {kind} plot suits. Try kind='bar'.")
        return self._drawn(names, kind, bins)

    def _drawn(self, names: list[str], kind: str, bins: int | None) -> "Figure":
        if kind == "pairs":
            values = {name: finite_values(self.frame, name) for name in names}
            return pairs_plot(self.frame, values, self.cells, self._by_label)
        return distribution_plots(self.frame, names, kind, self.cells, self._by_label, bins)

    def _names_suited_to(self, kind: PlotKind) -> list[str]:
        """Return the variables that a kind of plot draws by default. A variable without values is passed over."""
        quantitative = []
        for name, by_group in self.statistics.items():
            if any(group["n"] > 0 for group in by_group):
                quantitative.append(name)

        if kind == "bar" and self._factors:
            return list(self._factors)
        if kind == "histogram":
            return [name for name in self.names if name in quantitative or name in self._factors]
        return quantitative
