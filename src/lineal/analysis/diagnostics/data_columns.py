"""The data's own columns, in the model or not, which may say how the rows are grouped or ordered."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lineal.data.frame import Frame
from lineal.errors import LinealError, warnings_held
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array

_MOST_PREDICTORS = 60
_MOST_BY_NAME = 8
# Columns whose names give no hint are looked at only among the first few of short data, as they may have to be read.
_MOST_BY_PLACE = 30
_LONG_DATA = 100_000

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ID_NAME = re.compile(
    r"(id|pid|sid|uid|identifier|subj|subject|participant|respondent|patient|person|individual|child|pupil|student"
    r"|user|worker|customer|animal|mouse|rat|chick|litter|family|household|hh|couple|dyad|pair|team|class|classroom"
    r"|teacher|school|clinic|hospital|site|center|centre|firm|company|store|village|county|state|country|plot|block"
    r"|batch|cluster|item|rater)(id)?"
)
_SERIAL_WORDS = {"no", "nr", "num", "number", "code"}
_TIME_NAME = re.compile(r"t|time|timestamp|date|datetime|year|yr|quarter|month|week|day|hour|period|wave|trial")


@dataclass(frozen=True, eq=False)
class DataColumn:
    """A column of the data, on the rows that count in a fit.

    Attributes:
        name: Its name in the data.
        values: Its values.
        is_predictor: Whether some term of the model uses it.
    """

    name: str
    values: pd.Series
    is_predictor: bool

    @cached_property
    def codes(self) -> Array:
        """Each value's number in order of first appearance, or −1 where it is missing."""
        try:
            return np.asarray(pd.factorize(self.values)[0])
        except (TypeError, NotImplementedError):  # Cells such as lists cannot be compared.
            return np.full(len(self.values), -1)

    @property
    def is_date(self) -> bool:
        return self.values.dtype.kind in "mM" or isinstance(self.values.dtype, pd.PeriodDtype)

    @cached_property
    def numbers(self) -> Array | None:
        """The values as numbers, or None if they are text or categories."""
        if self.is_date:
            return self.values.rank(method="dense").to_numpy(float, na_value=np.nan)
        if self.values.dtype.kind in "biuf":
            return self.values.to_numpy(float, na_value=np.nan)
        return None

    @cached_property
    def changes(self) -> Array:
        """Whether each row's value differs from the next row's."""
        values = self.codes if self.numbers is None else self.numbers
        return np.asarray(values[1:] != values[:-1])


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def is_id_name(name: str) -> bool:
    """Tell whether a name is like "id", "SubjectNo" or "school_id", and not like "school_size"."""
    words = [word for word in _words(name) if word not in _SERIAL_WORDS]
    if not words:
        return False
    return "id" in words or (len(words) == 1 and bool(_ID_NAME.fullmatch(words[0])))


def is_time_name(name: str) -> bool:
    """Tell whether a name is like "year" or "visit_date"."""
    return any(_TIME_NAME.fullmatch(word) for word in _words(name))


def data_columns(residuals: Residuals) -> list[DataColumn]:
    """Return the predictors' columns and a bounded number of others, but not the response's or any unreadable one."""
    model = residuals.problem.model
    frame = model.frame
    response = model.terms.formula.response
    in_response = [] if response is None else response.names()
    in_terms = dict.fromkeys(name for predictor in model.terms.predictors for name in predictor.names())
    predictors = [name for name in in_terms if name in frame][:_MOST_PREDICTORS]
    names = [name for name in dict.fromkeys([*predictors, *_other_names(frame)]) if name not in in_response]
    positions = model.positions[residuals.counted]
    uses_all_rows = model.rows is None and len(positions) == frame.n_rows

    columns = []
    with warnings_held():  # Doubts about a column are for the analyses that use it.
        try:
            frame.fetch(names)
        except (LinealError, OSError):  # The file has changed or gone since the fit.
            names = [name for name in names if name in predictors]
        for name in names:
            with suppress(LinealError):
                values = frame.series(name) if uses_all_rows else frame.series(name).iloc[positions]
                columns.append(DataColumn(name, values, name in in_terms))
    return columns


def _other_names(frame: Frame) -> list[str]:
    names = [name for name in frame.names if is_id_name(name)][:_MOST_BY_NAME]
    names += [name for name in frame.names if is_time_name(name)][:_MOST_BY_NAME]
    if frame.n_rows <= _LONG_DATA:
        names += frame.names[:_MOST_BY_PLACE]
    return names
