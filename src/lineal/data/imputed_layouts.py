"""This module holds `imputed`, which takes imputations that were made elsewhere."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from lineal.data.columns import Factor, as_factor
from lineal.data.frame import Frame
from lineal.data.imputed import Imputed
from lineal.data.inputs import Data, as_frame
from lineal.errors import LinealError, counted
from lineal.numerics.arrays import Array

# The column that numbers the imputations in SPSS, mice, Stata and SAS, and the one that numbers the rows beside it.
_NUMBERINGS = {"Imputation_": None, ".imp": ".id", "_mi_m": "_mi_id", "_Imputation_": None}
IMPUTATION_COLUMNS = tuple(_NUMBERINGS)
_LEAST_SHARE_SAME = 0.1  # Copies that agree in fewer of their cells than this are not of the same rows.


def imputed(data: Data, *, by: str | None = None, id: str | None = None) -> Imputed:
    """Take multiple imputations that were made elsewhere, as `data` whose analyses are pooled by Rubin's rules.

    `data` is a list of completed tables, or one table that has them one below another, numbered in the column `by`.
    That column is found by its name in the layouts of SPSS, mice, Stata and SAS. Number 0 is the original data, with
    its missing values. Rows are matched by their order, or by the column `id`.

    >>> cars = li.dataset("mtcars")
    >>> li.imputed([cars, cars.replace({"hp": {110: 120}})]).m
    2
    """
    if isinstance(data, Imputed):
        return data
    if isinstance(data, list | tuple):
        if by is not None:
            raise LinealError("by= names the column that numbers the imputations in one table. A list needs none.")
        frames = [as_frame(table) for table in data]
        return _matched(frames, None, id)

    whole = as_frame(data)
    by = by or _numbering_column(whole)
    numbers = _numbering(whole, by)
    layout_id = _NUMBERINGS.get(by)
    if id is None and layout_id is not None and layout_id in whole:
        id = layout_id
    table = whole.table.drop(columns=[whole.series(by).name])
    frames = [
        whole.with_table(table.iloc[np.flatnonzero(numbers.codes == code)].reset_index(drop=True))
        for code in range(len(numbers.levels))
    ]
    original = frames.pop(0) if _has_original(whole, by, numbers) else None
    matched = _matched(frames, original, id, drops_id=id == layout_id)
    return replace(matched, source_code=f"li.imputed({whole.source_code or 'your_table'}, by={by!r}, id={id!r})")


def _numbering_column(whole: Frame) -> str:
    for name in (*IMPUTATION_COLUMNS, "imputation"):
        if name in whole:
            return name
    raise LinealError("Name the column that numbers the imputations, with by=. To impute this data, use li.impute.")


def _numbering(whole: Frame, by: str) -> Factor:
    """Return the imputation of each row, in the order of their numbers. SPSS labels 0 alone, as "Original data"."""
    column = whole.column(by)
    numbers = as_factor(column)
    unnumbered = int(np.count_nonzero(numbers.codes < 0))
    if unnumbered:
        raise LinealError(f"'{by}' is missing in {counted(unnumbered, 'row')}. Number the original data 0.")
    numbers = numbers.with_levels(numbers.used_levels())
    order = np.argsort(_level_numbers(numbers), kind="stable")
    return numbers.with_levels(tuple(numbers.levels[place] for place in order))


def _level_numbers(numbers: Factor) -> Array:
    if numbers.scores:
        return np.array([numbers.scores[level] for level in numbers.levels])
    is_original = [level.casefold().startswith("original") for level in numbers.levels]
    return np.where(is_original, 0.0, numbers.level_numbers())


def _has_original(whole: Frame, by: str, numbers: Factor) -> bool:
    """Tell whether the first table is the original. One that is numbered 0 and has no more gaps is an imputation."""
    if len(numbers.levels) < 2 or _level_numbers(numbers)[0] != 0:
        return False
    gaps = np.bincount(numbers.codes, whole.table.isna().sum(axis=1).to_numpy())
    return bool(gaps[0] > gaps[1]) or by in IMPUTATION_COLUMNS


def _matched(frames: Sequence[Frame], original: Frame | None, id: str | None, *, drops_id: bool = False) -> Imputed:
    """Return the copies with their rows in one order, and under one index."""
    data = Imputed(frames=tuple(frames), incomplete=original)
    first = data.frames[0]
    frames = [_in_order_of(first, frame, id, drops_id) for frame in frames]
    if original is not None:
        original = _in_order_of(first, original, id, drops_id)
    data = Imputed(frames=tuple(frames), incomplete=original)
    _require_same_rows(data)
    return data


def _in_order_of(first: Frame, frame: Frame, id: str | None, drops_id: bool) -> Frame:
    table = frame.table
    if id is not None:
        ids = pd.Index(frame.series(id))
        wanted = pd.Index(first.series(id))
        if not ids.is_unique or not wanted.isin(ids).all():
            raise LinealError(f"'{id}' must name each row once in every imputation. Give another id=, or none.")
        table = table.iloc[ids.get_indexer(wanted)]
        if drops_id:
            table = table.drop(columns=id)
    elif frame.index.is_unique and first.index.is_unique and first.index.isin(frame.index).all():
        table = table.loc[first.index]
    return Frame(table.set_axis(first.index), {**(frame.attrs or first.attrs), "call": ""}, shared=False)


def _require_same_rows(data: Imputed) -> None:
    """Refuse copies that disagree on so much that they cannot be completions of one table."""
    if data.filled.to_numpy().mean() > 1 - _LEAST_SHARE_SAME:
        raise LinealError(
            "The tables differ in nearly every cell, so they are not imputations of the same rows in the same order. "
            "Name the column that identifies the rows, with id=."
        )
