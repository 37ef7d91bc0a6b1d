"""This module hands a frame's table to the user, and takes back what they make of it."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from lineal.data.frame import Frame
from lineal.errors import LinealError


def table_attrs(frame: Frame) -> dict[Any, Any]:
    """Return what is known of a frame's columns, without the code that read it, which would not give this table."""
    return {key: value for key, value in frame.attrs.items() if key != "call"}


def as_table(frame: Frame) -> pd.DataFrame:
    """Return a copy of a frame's table for the user, with its labels and codes."""
    table = frame.table.copy()
    table.attrs = table_attrs(frame)
    return table


def changed_frame(frame: Frame, change: Callable[[pd.DataFrame], pd.DataFrame]) -> Frame:
    """Return the frame of what the user's function makes of a frame's table."""
    table = change(as_table(frame))
    if not isinstance(table, pd.DataFrame):
        raise LinealError(f"The function gave a {type(table).__name__}. It must return the changed DataFrame.")
    return Frame(table, table.attrs or table_attrs(frame))
