"""This module holds the copies of imputed data as one frame, so that a formula can learn from them all at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lineal.data.columns import Factor, Numeric
from lineal.data.frame import Frame
from lineal.data.imputed import Imputed, stack


class StackedFrame(Frame):
    """The imputations one below another. A column is stacked when it is first needed.

    Attributes:
        data: The imputed data.
        copies: Its completed copies, with any columns that a model has added to them.
        spans: The rows of each copy.
    """

    def __init__(self, data: Imputed, copies: Sequence[Frame] | None = None) -> None:
        self.data = data
        self.copies = data.frames if copies is None else copies
        first = self.copies[0]
        size = first.n_rows
        attrs = {**first.attrs, "call": data.source_code}
        super().__init__(stack(self.copies, []), attrs, shared=False)
        self._set_names(first.names)
        self.n_copies = data.m
        self.spans = [slice(start * size, (start + 1) * size) for start in range(data.m)]

    @property
    def columns(self) -> list[str]:
        """The names of the columns, as a table has them."""
        return self.names

    @property
    def table(self) -> pd.DataFrame:
        self.fetch(None)
        return self._table[self.names]

    def fetch(self, names: Sequence[str] | None) -> None:
        wanted = [name for name in (self.names if names is None else names) if name in self and name not in self._table]
        if wanted:
            added = stack(self.copies, list(dict.fromkeys(wanted)))
            self._table = pd.concat([self._table, added], axis=1) if len(self._table.columns) else added

    def aligned(self, values: Any, role: str) -> Numeric | Factor:
        """Return values that are given for the rows of one copy, repeated for each."""
        first = self.copies[0]
        return first.aligned(values, role).take(np.tile(np.arange(first.n_rows), self.n_copies))

    def with_table(self, table: pd.DataFrame) -> Frame:
        if not table.index.equals(self.index):
            return super().with_table(table)
        return StackedFrame(self.data, [self.copies[0].with_table(table.iloc[span]) for span in self.spans])
