"""A frame over a file, which reads each column when it is first needed."""

import threading
from collections.abc import Sequence

import pandas as pd

from lineal.data.columns import Factor, Numeric
from lineal.data.files.reader import Reader
from lineal.data.frame import Frame
from lineal.errors import warn

_fetching = threading.RLock()


class FileFrame(Frame):
    """It has all the file's columns, and knows its rows after the first `fetch`.

    Reading a further column is refused if the file has changed since then.
    """

    def __init__(self, reader: Reader) -> None:
        super().__init__(pd.DataFrame(), shared=False)
        self._reader = reader
        self._warned: set[str] = set()

    @property
    def table(self) -> pd.DataFrame:
        self.fetch(None)
        return self._table

    def fetch(self, names: Sequence[str] | None) -> None:
        if self.names and names is not None and all(name in self._table or name not in self for name in names):
            return
        with _fetching:
            known = self.names or self._reader.among(None)
            wanted = set(known if names is None else names)
            unread = [name for name in known if name in wanted and name not in self._table]
            if unread or not self.names:
                self._add(pd.DataFrame(self._reader.load(unread)))

    def _add(self, added: pd.DataFrame) -> None:
        self._set_names(self._reader.names)
        if len(self._table.columns):
            added = pd.concat([self._table, added.set_axis(self.index)], axis=1)
            added = added[[name for name in self.names if name in added]]
        self.attrs = self._reader.attrs(list(added.columns))
        self.labels = self.attrs["labels"]
        self.index = added.index
        self.n_rows = len(added)
        self._table = added

    def column(self, name: str) -> Numeric | Factor:
        """The choices that were made about a column are warned of when it is first used."""
        is_new = name not in self._columns
        column = super().column(name)
        for warning in self._reader.warnings([name]) if is_new else ():
            if warning not in self._warned:
                self._warned.add(warning)
                warn(warning)
        return column
