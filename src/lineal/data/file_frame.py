"""This module holds a frame over a file, which reads each column when it is first needed."""

import threading
from collections.abc import Sequence

import pandas as pd

from lineal.data.columns import Factor, Numeric
from lineal.data.files.reader import Reader
from lineal.data.frame import Frame
from lineal.errors import warn

_fetching = threading.RLock()


class FileFrame(Frame):
    """A frame that offers all of a file's columns, and knows its names and rows after the first `fetch`.

    Reading a further column is refused if the file has changed since then.
    """

    def __init__(self, reader: Reader) -> None:
        super().__init__(pd.DataFrame(), shared=False)
        self.reader = reader
        self._warned: set[str] = set()

    @property
    def table(self) -> pd.DataFrame:
        self.fetch(None)
        return self._table

    def fetch(self, names: Sequence[str] | None) -> None:
        if names is not None and self._has_loaded(names):
            return
        with _fetching:
            is_first_fetch = not self.names
            known = self.reader.among(None) if is_first_fetch else self.names
            wanted = set(known if names is None else names)
            unread = [name for name in known if name in wanted and name not in self._table]
            if unread or is_first_fetch:
                self._add(pd.DataFrame(self.reader.load(unread)))

    def _has_loaded(self, names: Sequence[str]) -> bool:
        """Tell whether the file has been read, with all those of the names that are its columns."""
        if not self.names:
            return False
        return all(name in self._table for name in names if name in self)

    def _add(self, added: pd.DataFrame) -> None:
        """Put newly read columns among the earlier ones, in the file's order."""
        self._set_names(self.reader.names)
        table = added
        if len(self._table.columns):
            table = pd.concat([self._table, added.set_axis(self.index)], axis=1)
            table = table[[name for name in self.names if name in table]]
        self.attrs = self.reader.attrs(list(table.columns))
        self.labels = self.attrs["labels"]
        self.index = table.index
        self.n_rows = len(table)
        self._table = table

    def column(self, name: str) -> Numeric | Factor:
        """Return a typed column. On its first use, warn of the choices that were made in reading it."""
        is_first_use = name not in self._columns
        column = super().column(name)
        if is_first_use:
            for warning in self.reader.warnings([name]):
                if warning not in self._warned:
                    self._warned.add(warning)
                    warn(warning)
        return column
