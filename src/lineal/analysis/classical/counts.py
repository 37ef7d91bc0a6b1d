"""The table of counts that a test of categories is on."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.analysis.classical.samples import formula_model, model_factors, model_notes, paired_model
from lineal.data.frame import as_series
from lineal.display.blocks import Table
from lineal.errors import LinealError, require_choice
from lineal.formula.model_frame import ModelFrame
from lineal.formula.operators import numbers
from lineal.formula.syntax import quoted
from lineal.numerics.arrays import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CELLS = 1_000_000


@dataclass(frozen=True)
class Counts:
    """One or two variables, each with its levels."""

    cells: Array
    names: list[str]
    levels: list[list[str]]
    notes: list[str]

    @property
    def subject(self) -> str:
        return " and ".join(self.names)

    def frame(self, values: Array) -> pd.DataFrame:
        across = pd.Index(self.levels[-1], name=self.names[-1])
        return pd.DataFrame(
            np.atleast_2d(values), pd.Index(self.levels[0], name=self.names[0]) if values.ndim == 2 else ["n"], across
        )

    def table(self) -> Table:
        shown = self.frame(self.cells).iloc[:30, :12]
        header = [" \\ ".join(self.names), *map(str, shown.columns)]
        notes = ["Only part of the table is shown."] if shown.size < self.cells.size else []
        return Table(
            header, [list(map(str, shown.index)), *shown.T.astype(str).to_numpy().tolist()], frozenset([0]), notes=notes
        )

    def draw(self, kind: str) -> "Figure":
        from lineal.display.plots import distributions, style

        require_choice("kind", kind, ("bar",))
        with style.panels() as (figure, (axes,)):
            distributions.bars(axes, np.atleast_2d(self.cells.T), self.levels[0], self.names[0])
            if self.cells.ndim == 2:
                style.group_legend(figure, self.levels[1], self.names[1])
        return figure


def counts_of(x: Any, y: Any, data: Any) -> Counts:
    """From "~ a + b" or "count ~ a + b" and data, two arrays of categories, one of categories, or counts."""
    if isinstance(x, str):
        counts = _tallied(formula_model(x, y, data))
    elif y is not None:
        counts = _tallied(paired_model(x, y))
    elif np.ndim(x) == 1 and (series := as_series(x, "x")).dtype.kind not in "fiu":
        name = str(series.name or "x")
        counts = _tallied(formula_model(f"~ {quoted(name)}", {name: series}, None))
    else:
        counts = _given(x)
    if counts.cells.ndim == 2:  # An empty row or column is no category.
        used = [np.flatnonzero(counts.cells.sum(axis=1 - axis)) for axis in (0, 1)]
        levels = [[counts.levels[axis][j] for j in used[axis]] for axis in (0, 1)]
        counts = Counts(counts.cells[np.ix_(*used)], counts.names, levels, counts.notes)
    for name, found in zip(counts.names, counts.levels, strict=True):
        if len(found) < 2 or not counts.cells.any():
            raise LinealError(f"'{name}' is constant: it needs counts in at least two categories. Check the data.")
    return counts


def _whole(values: Array) -> Array:
    if not (np.isfinite(values) & (values >= 0)).all() or (values % 1).any():
        raise LinealError("Counts must be whole numbers, zero or more. Give counts, not percentages or measurements.")
    return values.astype(np.int64)


def _given(x: Any) -> Counts:
    try:
        table = pd.DataFrame(x).astype(float)
    except (TypeError, ValueError):
        raise LinealError("A table must hold counts. For rows of data, give a formula first: '~ a + b'.") from None
    rows, columns = ([str(key) for key in keys] for keys in table.axes)
    if {"All", "Total"} & {rows[-1] if rows else "", columns[-1] if columns else ""}:
        raise LinealError("The table's last row or column looks like totals. Leave out the margins.")
    if 1 in table.shape:
        cells, levels = _whole(table.to_numpy().ravel()), rows if table.shape[1] == 1 else columns
        return Counts(cells, [str(table.index.name or "category")], [levels], [])
    return Counts(
        _whole(table.to_numpy()),
        [str(table.index.name or "rows"), str(table.columns.name or "columns")],
        [rows, columns],
        [],
    )


def _tallied(model: ModelFrame) -> Counts:
    factors, response = model_factors(model), model.terms.formula.response
    names = [model.frame.label(node.label) for node in model.terms.predictors]
    if len(factors) not in (1, 2) or (response and len(factors) == 1):
        raise LinealError(
            "Write '~ a + b' for two variables, 'count ~ a + b' if the rows are counts, or '~ a' for one."
        )
    shape = tuple(len(factor.levels) for factor in factors)
    if np.prod(shape) > _MOST_CELLS:
        raise LinealError(f"The table of {' and '.join(names)} would have over {_MOST_CELLS:,} cells. Use categories.")
    weights = _whole(model.used(numbers(model.variables[response], response.text))) if response else None
    cells = np.bincount(np.ravel_multi_index([factor.codes for factor in factors], shape), weights, int(np.prod(shape)))
    return Counts(
        cells.astype(np.int64).reshape(shape), names, [list(factor.levels) for factor in factors], model_notes(model)
    )
