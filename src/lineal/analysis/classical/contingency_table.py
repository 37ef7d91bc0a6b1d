"""The table of counts that a test of categories works on, and how it is read from the test's arguments."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lineal.analysis.classical.samples import (
    column_names,
    formula_model,
    model_factors,
    model_frame_of_arrays,
    model_notes,
    refuse_data_without_formula,
)
from lineal.data.frame import as_series
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.blocks import Table
from lineal.display.columns import Column, Numbers, Words
from lineal.errors import LinealError, require_choice
from lineal.formula.labels import variable_label
from lineal.formula.model_frame import ModelFrame
from lineal.formula.operators import numbers
from lineal.formula.syntax import quoted
from lineal.numerics.arrays import Array
from lineal.prose import either, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CELLS = 1_000_000
_MOST_ROWS_SHOWN = 30
_MOST_COLUMNS_SHOWN = 12
_NAMES_OF_TOTALS = ("All", "Total")


@dataclass(frozen=True)
class ContingencyTable:
    """The counts of one categorical variable, or of two that are crossed.

    Attributes:
        counts: An array with an axis for each variable.
        names: Each variable's label.
        levels: Each variable's categories, in the order of its axis.
        notes: Sentences on how the data was read, and on the rows that were dropped.
        variables: The names of the columns that were counted.
    """

    counts: Array
    names: list[str]
    levels: list[list[str]]
    notes: list[str]
    variables: Sequence[str] = ()

    @property
    def subject(self) -> str:
        """The variables as a title names them."""
        return " and ".join(self.names)

    @property
    def n(self) -> int:
        return int(self.counts.sum())

    @property
    def amounts(self) -> Array:
        """What percentages and tests are made from. They are the counts, unless the rows have weights."""
        return self.counts

    @property
    def expected_if_independent(self) -> Array:
        return expected_if_independent(self.amounts)

    @property
    def is_two_way(self) -> bool:
        return self.counts.ndim == 2

    @property
    def is_two_by_two(self) -> bool:
        return bool(self.counts.shape == (2, 2))

    def labelled(self, values: Array) -> pd.DataFrame:
        """Label an array that has the table's shape with the categories. One variable gives a single row."""
        rows = pd.Index(self.levels[0], name=self.names[0]) if self.is_two_way else pd.Index(["n"])
        columns = pd.Index(self.levels[-1], name=self.names[-1])
        return pd.DataFrame(np.atleast_2d(values), index=rows, columns=columns)

    def table(self) -> Table:
        """Format the counts for printing. Of a large table, only the top left corner is shown."""
        shown = self.labelled(self.counts).iloc[:_MOST_ROWS_SHOWN, :_MOST_COLUMNS_SHOWN]
        heading = either(" \\ ".join(self.names), self.names[0] if self.is_two_way else "")
        columns: list[Column] = [Words(heading, [apa.level_name(str(name)) for name in shown.index])]
        for level, counts in shown.items():
            spanner = paper_only(self.names[-1])
            columns.append(Numbers(apa.level_name(str(level)), counts.tolist(), "count", spanner=spanner))
        notes = []
        if shown.size < self.counts.size:
            notes.append("Only part of the table is shown.")
        return Table(columns, paper_only(say("Counts by {}", self.subject)), notes)

    @property
    def terms(self) -> list[str]:
        """The names by which a user can ask for a test of this table."""
        return [*self.variables, *self.names]

    def draw(self, kind: str) -> "Figure":
        """Draw the counts as bars, coloured by the second variable if there is one."""
        from lineal.display.plots import distributions, style

        require_choice("kind", kind, ("bar",))
        with style.panels() as (figure, (axes,)):
            distributions.bars(axes, np.atleast_2d(self.counts.T), self.levels[0], self.names[0])
            if self.is_two_way:
                style.group_legend(figure, self.levels[1], self.names[1], filled=True)
        return figure


def expected_if_independent(observed: Array) -> Array:
    """Return the two-way table that has the same margins and no association."""
    row_totals = observed.sum(axis=1)
    column_shares = observed.sum(axis=0) / observed.sum()
    return np.outer(row_totals, column_shares)


def read_table(x: str | ArrayLike, y: ArrayLike | Data, data: Data) -> ContingencyTable:
    """Return the table that a test's arguments give.

    They are a formula ("~ a + b", "count ~ a + b" or "~ a") and data, one or two arrays of categories, or counts.
    """
    return checked_table(counted_table(x, y, data))


def checked_table(table: ContingencyTable) -> ContingencyTable:
    """Return a table without its empty rows and columns, or refuse it if a variable is constant."""
    if table.is_two_way:
        table = _without_empty_categories(table)
    for name, levels in zip(table.names, table.levels, strict=True):
        if len(levels) < 2 or table.n == 0:
            raise LinealError(f"'{name}' is constant: it needs counts in at least two categories. Check the data.")
    return table


def counted_table(x: str | ArrayLike, y: ArrayLike | Data, data: Data) -> ContingencyTable:
    """Return the same table with any empty categories, and without asking that its variables vary."""
    if isinstance(x, str):
        return cross_tabulate(formula_model(x, y, data))
    refuse_data_without_formula(data)
    if y is not None:
        return cross_tabulate(model_frame_of_arrays(x, y))
    if np.ndim(x) == 1:
        return _one_way_table(as_series(x, "x"))
    return _table_of_counts(x)


def _one_way_table(series: "pd.Series[Any]") -> ContingencyTable:
    """Take a lone array of numbers as counts, and any other as categories to be counted."""
    if series.dtype.kind in "fiu":
        return _table_of_counts(series)
    name = str(series.name or "x")
    return cross_tabulate(formula_model(f"~ {quoted(name)}", {name: series}, None))


def _without_empty_categories(table: ContingencyTable) -> ContingencyTable:
    """Drop the rows and columns of a two-way table that hold only zeros."""
    rows = np.flatnonzero(table.counts.sum(axis=1))
    columns = np.flatnonzero(table.counts.sum(axis=0))
    row_levels = [table.levels[0][row] for row in rows]
    column_levels = [table.levels[1][column] for column in columns]
    return replace(table, counts=table.counts[np.ix_(rows, columns)], levels=[row_levels, column_levels])


def _as_counts(values: Array) -> Array:
    """Return the values as integers, or refuse them if they cannot be counts."""
    is_in_range = np.isfinite(values) & (values >= 0)
    if not is_in_range.all() or (values % 1).any():
        raise LinealError("Counts must be whole numbers, zero or more. Give counts, not percentages or measurements.")
    return values.astype(np.int64)


def _table_of_counts(given: Any) -> ContingencyTable:
    """Read counts that the user has tabulated already, in any form that pandas can make a table of."""
    try:
        frame = pd.DataFrame(given).astype(float)
    except (TypeError, ValueError):
        raise LinealError("A table must hold counts. For rows of data, give a formula first: '~ a + b'.") from None

    row_levels = [str(key) for key in frame.index]
    column_levels = [str(key) for key in frame.columns]
    for levels in (row_levels, column_levels):
        if levels and levels[-1] in _NAMES_OF_TOTALS:
            raise LinealError("The table's last row or column looks like totals. Leave out the margins.")

    counts = _as_counts(frame.to_numpy())
    if len(row_levels) == 1 or len(column_levels) == 1:
        name = str(frame.index.name or "category")
        levels = row_levels if len(column_levels) == 1 else column_levels
        return ContingencyTable(counts.ravel(), [name], [levels], notes=[])
    row_name = str(frame.index.name or "Rows")
    column_name = str(frame.columns.name or "Columns")
    return ContingencyTable(counts, [row_name, column_name], [row_levels, column_levels], notes=[])


def cross_tabulate(model: ModelFrame) -> ContingencyTable:
    """Count the rows in each cell of the formula's variables. A response gives the frequency of each row."""
    factors = model_factors(model)
    response = model.terms.formula.response
    is_one_way = len(factors) == 1 and response is None
    if not is_one_way and len(factors) != 2:
        raise LinealError(
            "Write '~ a + b' for two variables, 'count ~ a + b' if the rows are counts, or '~ a' for one."
        )

    names = [variable_label(node, model.frame.labels) for node in model.terms.predictors]
    levels = [list(factor.levels) for factor in factors]
    shape = tuple(len(factor.levels) for factor in factors)
    n_cells = math.prod(shape)
    if n_cells > _MOST_CELLS:
        raise LinealError(f"The table of {' and '.join(names)} would have over {_MOST_CELLS:,} cells. Use categories.")

    frequencies = None
    if response is not None:
        frequencies = _as_counts(model.used(numbers(model.variables[response], response.text)))
    cell_of_row = np.ravel_multi_index([factor.codes for factor in factors], shape)
    counts = np.bincount(cell_of_row, weights=frequencies, minlength=n_cells)
    return ContingencyTable(
        counts.astype(np.int64).reshape(shape), names, levels, model_notes(model), column_names(model)
    )
