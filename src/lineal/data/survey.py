"""This module holds a survey sample: a table, the design by which it was drawn, and the rows of a subpopulation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from lineal.data.columns import Factor, Numeric
from lineal.data.frame import Frame
from lineal.data.kinds import DataKind
from lineal.data.sampling import Sampling
from lineal.numerics.arrays import Array


class SurveyFrame(Frame):
    """Some rows of a frame, with their design. A survey has many columns, so each is taken when it is first needed.

    It passes for a plain frame, so it is handed only to code that looks at its `sampling`.

    Attributes:
        whole: The frame of all the rows that the user gave.
        rows: The positions in it of the rows that are here, or None if all are.
    """

    sampling: Sampling

    def __init__(self, whole: Frame, rows: Array | None, sampling: Sampling) -> None:
        super().__init__(pd.DataFrame(), whole.attrs, shared=False)
        self.whole = whole
        self.rows = rows
        self.sampling = sampling
        self.index = whole.index if rows is None else whole.index[rows]
        self.n_rows = len(self.index)
        self.labels = whole.labels
        self._set_names(whole.names)

    def taking(self, rows: Array, sampling: Sampling | None = None) -> "SurveyFrame":
        """Return the frame of some of these rows. `sampling` is a rewording of this frame's own."""
        positions = rows if self.rows is None else self.rows[rows]
        return SurveyFrame(self.whole, positions, (sampling or self.sampling).take(rows))

    @cached_property
    def table(self) -> pd.DataFrame:
        return self.whole.table if self.rows is None else self.whole.table.iloc[self.rows]

    def fetch(self, names: Sequence[str] | None) -> None:
        self.whole.fetch(names)
        self.attrs = self.whole.attrs
        self.labels = self.whole.labels

    def series(self, name: str) -> "pd.Series[Any]":
        self.fetch([name])
        series = self.whole.series(name)
        return series if self.rows is None else series.iloc[self.rows]

    def column(self, name: str) -> Numeric | Factor:
        if name not in self._columns:
            self.fetch([name])
            self._columns[name] = self._taken(self.whole.column(name))
        return self._columns[name]

    def doubt(self, name: str) -> str:
        return self.whole.doubt(name)

    def aligned(self, values: Any, role: str) -> Numeric | Factor:
        """Return values that are given for all the user's rows, or for just those that are here."""
        if hasattr(values, "__len__") and len(values) == self.n_rows:
            return super().aligned(values, role)
        return self._taken(self.whole.aligned(values, role))

    def _taken(self, column: Numeric | Factor) -> Numeric | Factor:
        return column if self.rows is None else column.take(self.rows)

    def with_table(self, table: pd.DataFrame) -> Frame:
        """A table of the same rows keeps their design."""
        frame = super().with_table(table)
        return SurveyFrame(frame, None, self.sampling) if table.index.equals(self.index) else frame


@dataclass(frozen=True, eq=False, repr=False)
class Survey(DataKind):
    """A survey sample, as the analyses that allow for its design know it."""

    _frame: SurveyFrame

    @property
    def columns(self) -> list[str]:
        """The names of the table's columns."""
        return list(self._frame.names)

    def refusal(self, what: str) -> str:
        return (
            f"{what} does not allow for a survey's design, and would ignore its weights. Use lm, glm, describe, "
            "table_one, crosstab, t_test or chisq_test, or give it data.table to study the sample alone."
        )


def survey_frame(survey: Survey) -> SurveyFrame:
    """Return a new frame of the rows that have weight and are in the subpopulation, for one analysis to use."""
    frame = survey._frame
    return SurveyFrame(frame.whole, frame.rows, frame.sampling)
