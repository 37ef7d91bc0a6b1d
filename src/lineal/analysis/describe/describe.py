"""Descriptive statistics: a paper's first table."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.analysis.describe.groups import Cells
from lineal.analysis.describe.selection import Names, as_list, chosen
from lineal.analysis.describe.streamed import StreamedDescription, describe_streamed
from lineal.data.columns import Factor, Numeric, as_factor, missing_rows
from lineal.data.frame import Frame
from lineal.data.inputs import Data, as_source
from lineal.display import numbers
from lineal.display.blocks import Block, Heading, Paragraph, Table, tabulate
from lineal.display.result import Result
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError, counted, require_choice, warn
from lineal.formula.model_frame import refuse_spoilt_numbers
from lineal.numerics.arrays import Array, present
from lineal.numerics.descriptive.column_statistics import STATISTICS, descriptives
from lineal.numerics.runtime.parallel import in_parallel

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LEVELS_SHOWN = 20
_MOST_PATTERNS_SHOWN = 5
_SHOWN = {
    "mean": "M",
    "sd": "SD",
    "median": "Median",
    "min": "Min",
    "max": "Max",
    "skew": "Skew",
    "kurtosis": "Kurtosis",
}


def describe(data: Data, columns: Names = None, *, by: Names = None) -> "Description | StreamedDescription":
    """Describe each column, in all the rows or `by` groups. The statistics are defined as in R's psych.

    >>> iris = li.describe(li.dataset("iris"), "Petal.Width", by="Species")
    >>> iris.tidy()[["Species", "n", "mean", "sd"]].round(2)
          Species   n  mean    sd
    0      setosa  50  0.25  0.11
    1  versicolor  50  1.33  0.20
    2   virginica  50  2.03  0.27
    """
    groups = as_list(by)
    if source := as_source(data):
        return describe_streamed(source, *chosen(source, columns, groups), groups)
    frame, names = chosen(data, columns, groups)
    if not names:
        raise LinealError("There is no column to describe besides the groups. Name some.")
    cells = Cells.of([as_factor(frame.column(name)) for name in groups], frame.n_rows)
    if not cells.keys:
        raise LinealError(f"Every row is missing its group in {', '.join(groups)}. Choose another column for by=.")
    measured = [name for name in names if _is_measured(frame.column(name))]

    def column_figures(name: str) -> list[dict[str, float]]:
        with np.errstate(invalid="ignore"):
            return [descriptives(values) for values in cells.split(_values(frame, name))]

    figures = dict(
        zip(measured, (in_parallel if frame.n_rows > 20_000 else map)(column_figures, measured), strict=True)
    )
    for name in names:
        if any(np.isinf([each["min"], each["max"]]).any() for each in figures.get(name, ())):
            warn(f"'{name}' has infinite values, so its mean and spread are undefined. Drop or recode them.")
        try:
            refuse_spoilt_numbers(name, frame.column(name))
        except LinealError as error:
            warn(f"{error} It is described as categories.")
    return Description(frame, names, groups, cells, figures)


def _is_measured(column: Numeric | Factor) -> bool:
    return isinstance(column, Numeric) and column.kind == "number"


def _values(frame: Frame, name: str) -> Array:
    column = frame.column(name)
    assert isinstance(column, Numeric)
    return column.values


@dataclass(frozen=True, eq=False, repr=False)
class Description(Result):
    """The result of `describe`."""

    frame: Frame
    names: list[str]
    by: list[str]
    cells: Cells
    figures: dict[str, list[dict[str, float]]]

    @cached_property
    def _sizes(self) -> list[int]:
        return [len(codes) for codes in self.cells.split(self.cells.codes)]

    @cached_property
    def _factors(self) -> dict[str, Factor]:
        columns = {name: self.frame.column(name) for name in self.names if name not in self.figures}
        return {name: as_factor(c) for name, c in columns.items() if isinstance(c, Factor) or not c.is_time}

    def _keyed(self, rows: list[tuple[str, int]], columns: dict[str, Any]) -> pd.DataFrame:
        """A table whose rows are each a variable and a cell."""
        keys = {"variable": [name for name, _ in rows]}
        for j, name in enumerate(self.by):
            keys[name + "_" * (name in columns or name == "variable")] = [self.cells.keys[cell][j] for _, cell in rows]
        return tidy_frame(keys | columns)

    def tidy(self) -> pd.DataFrame:
        """A row for each variable and group. Categories and dates have only their counts here."""
        rows = [(name, cell) for name in self.names for cell in range(len(self.cells.keys))]
        figures: list[dict[str, Any]] = []
        for name in self.names:
            gaps = () if name in self.figures else self.cells.split(missing_rows(self.frame.column(name)))
            figures += self.figures.get(name) or [{"n": int((~gap).sum())} for gap in gaps]
        n = np.array([each["n"] for each in figures])
        statistics = {key: np.array([each.get(key, np.nan) for each in figures], float) for key in STATISTICS}
        return self._keyed(rows, {"n": n, "missing": np.tile(self._sizes, len(self.names)) - n, **statistics})

    @property
    def categories(self) -> pd.DataFrame:
        """Each level's count, and its percentage of the group's rows that have a value."""
        rows, counts, percents = [], [], []
        levels: list[str] = []
        for name, factor in self._factors.items():
            for cell, tally in enumerate(self.cells.tally(factor)):
                rows += [(name, cell)] * len(tally)
                levels += factor.levels
                counts += tally.tolist()
                percents += (100 * tally / (tally.sum() or np.nan)).tolist()
        return self._keyed(rows, {"level": levels, "n": counts, "percent": percents})

    @cached_property
    def _gaps(self) -> dict[str, Array]:
        whole = {name for name, each in self.figures.items() if sum(cell["n"] for cell in each) == self.frame.n_rows}
        gaps = {name: missing_rows(self.frame.column(name)) for name in (*self.by, *self.names) if name not in whole}
        return {name: gap for name, gap in gaps.items() if gap.any()}

    @property
    def missing_patterns(self) -> pd.DataFrame:
        """Each set of variables that are missing together, commonest first; the empty set is the complete rows."""
        gaps = self._gaps or {"": np.zeros(self.frame.n_rows, bool)}
        patterns = pd.DataFrame(gaps).value_counts()
        names = [", ".join(name for name, gap in zip(gaps, key, strict=True) if gap) for key in patterns.index]
        return tidy_frame(
            {"missing": names, "n": patterns.to_numpy(), "percent": 100 * patterns.to_numpy() / self.frame.n_rows}
        )

    def glance(self) -> pd.DataFrame:
        incomplete = int(np.logical_or.reduce(list(self._gaps.values())).sum())
        return one_row(
            {"n": self.frame.n_rows, "n_complete": self.frame.n_rows - incomplete, "n_variables": len(self.names)}
        )

    def _numeric_table(self) -> Table:
        header, rows = ["", *(["Group"] if self.by else []), "n", "Missing", *_SHOWN.values()], []
        for name, by_cell in self.figures.items():
            spread = np.nanmax([*(each["sd"] for each in by_cell), 0])
            places = max(2, 1 - int(np.floor(np.log10(spread)))) if 0 < spread < np.inf else 2
            for cell, (each, size) in enumerate(zip(by_cell, self._sizes, strict=True)):
                cells = [numbers.fixed(each[key], 2 if key in ("skew", "kurtosis") else places) for key in _SHOWN]
                group = [self.cells.names[cell]] if self.by else []
                rows.append(
                    ["" if cell else self.frame.label(name), *group, str(each["n"]), str(size - each["n"]), *cells]
                )
        return Table(header, list(zip(*rows, strict=True)), frozenset(range(1 + bool(self.by))))

    def _category_table(self) -> Table:
        rows = []
        for name, factor in self._factors.items():
            tally, label = self.cells.tally(factor), self.frame.label(name)
            shown = np.sort(np.argsort(-tally.sum(axis=0), kind="stable")[:_MOST_LEVELS_SHOWN])
            if len(factor.levels) > max(_MOST_LEVELS_SHOWN, tally.sum() / 2):  # An identifier, or free text.
                shown = shown[:0]
            totals, lines = tally.sum(axis=1), [(factor.levels[j], tally[:, j]) for j in shown]
            if others := len(factor.levels) - len(shown):
                lines.append(
                    (
                        f"({others:,} {'other' if len(shown) else 'distinct'} values)",
                        totals - tally[:, shown].sum(axis=1),
                    )
                )
            for i, (level, counts) in enumerate(lines):
                shares = (f"{n} ({100 * n / (total or 1):.1f}%)" for n, total in zip(counts, totals, strict=True))
                rows.append(["" if i else label, level, *shares])
            if (absent := self._sizes - totals).any():
                rows.append(["", "(missing)", *map(str, absent)])
        return Table(
            ["", "", *(self.cells.names if self.by else ["n (%)"])], list(zip(*rows, strict=True)), frozenset([0, 1])
        )

    def blocks(self) -> list[Block]:
        by = f" by {', '.join(map(self.frame.label, self.by))}" if self.by else ""
        blocks: list[Block] = [Heading(f"Descriptive statistics{by}")]
        blocks += [self._numeric_table()] if self.figures else []
        blocks += [self._category_table()] if self._factors else []
        notes = list(self.frame.reading_note)
        for name in (name for name in self.names if name not in self.figures and name not in self._factors):
            times = self.frame.series(name).dropna()
            notes.append(f"{self.frame.label(name)} runs from {times.min()} to {times.max()}.".replace(" 00:00:00", ""))
        if ungrouped := self.frame.n_rows - sum(self._sizes):
            notes.append(f"{counted(ungrouped, 'row')} without a group left out.")
        notes.append(f"{self.glance()['n_complete'][0]:,} of {counted(self.frame.n_rows, 'row')} are complete.")
        blocks.append(Paragraph("\n".join(notes)))
        if self._gaps:
            patterns = self.missing_patterns.query("missing != ''")
            top = patterns.head(_MOST_PATTERNS_SHOWN).assign(missing=lambda table: table["missing"].str.slice(0, 70))
            title = "Missing values" + f", commonest of {len(patterns):,} patterns" * (len(patterns) > len(top)) + ":"
            blocks.append(
                tabulate(top, {"missing": "Missing in", "percent": "%"}, title=title, decimals={"percent": 1})
            )
        return blocks

    def plot(self, kind: str = "histogram", columns: Names = None) -> "Figure":
        """Draw "histogram", "density", "box", "dot" or "qq" panels, "bar" charts, or scatterplots of "pairs"."""
        from lineal.display.plots import distributions, scatter, style

        require_choice("kind", kind, (*distributions.KINDS, "bar", "pairs"))
        frame, cells, by = self.frame, self.cells, ", ".join(map(self.frame.label, self.by))
        measured = [name for name, each in self.figures.items() if any(cell["n"] for cell in each)]
        suited = {
            "bar": list(self._factors) or measured,
            "histogram": [n for n in self.names if n in (*measured, *self._factors)],
        }
        names = as_list(columns) or suited.get(kind, measured)
        if not names:
            raise LinealError(f"There is no column that a {kind} plot suits. Try kind='bar'.")
        if kind == "pairs":
            values = {frame.label(name): _finite(frame, name) for name in names}
            return scatter.scatter_matrix(values, cells.codes if self.by else None, cells.names, by)
        with style.panels(len(names)) as (figure, panels):
            for axes, name in zip(panels, names, strict=True):
                if kind == "bar" or not _is_measured(frame.column(name)):
                    factor = as_factor(frame.column(name))
                    distributions.bars(axes, cells.tally(factor), factor.levels, frame.label(name))
                else:
                    groups = dict(zip(cells.names, map(present, cells.split(_finite(frame, name))), strict=True))
                    distributions.KINDS[kind](axes, groups, frame.label(name), by)
            distributions.legend_for(figure, kind, cells.names, by)
        return figure


def _finite(frame: Frame, name: str) -> Array:
    column = frame.column(name)
    if not isinstance(column, Numeric):
        raise LinealError(f"'{name}' is not numeric. Use it as by=, or draw it with kind='bar'.")
    return np.where(np.isinf(column.values), np.nan, column.floats)
