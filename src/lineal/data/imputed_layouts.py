"""This module holds `imputed`, which takes imputations that were made elsewhere."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lineal.data.columns import Factor, as_factor
from lineal.data.frame import Frame
from lineal.data.imputed import Imputed, stack
from lineal.data.inputs import Data, as_frame
from lineal.data.rearranged import rearranged_columns
from lineal.errors import LinealError, counted
from lineal.numerics.arrays import Array

# The column that numbers the imputations in SPSS, mice, Stata and SAS, and the one that numbers the rows beside it.
_NUMBERINGS = {"Imputation_": None, ".imp": ".id", "_mi_m": "_mi_id", "_Imputation_": None}
_NUMBERINGS |= dict.fromkeys(["_IMPUTATION_", "_imputation_", "_Imputat", "_IMPUTAT"])  # As SAS may export it.
IMPUTATION_COLUMNS = tuple(_NUMBERINGS)
_LEAST_SHARE_SAME = 0.1  # Copies that agree in fewer of their cells than this are not of the same rows.
_STATA_INCOMPLETE = "_mi_miss"
_STATA_WIDE_COLUMN = re.compile(r"_(\d+)_(.+)")


def imputed(data: Data, *, by: str | None = None, id: str | None = None) -> Imputed:
    """Take multiple imputations that were made elsewhere, as `data` whose analyses are pooled by Rubin's rules.

    `data` is a list of completed tables, or one table that has them one below another, numbered in the column `by`.
    That column is found by its name in the layouts of SPSS, mice, Stata and SAS. Number 0 is the original data, with
    its missing values. Rows are matched by their order, or by the column `id`. Stata's styles "mlong" and "wide" are
    completed from the original.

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
    if by in (None, _STATA_INCOMPLETE) and _STATA_INCOMPLETE in whole and "_mi_m" not in whole:
        return _from_wide(whole)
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
    if by == "_mi_m" and _STATA_INCOMPLETE in whole:
        if original is not None and id is not None:
            frames = [_with_complete_rows(frame, original, id) for frame in frames]
        frames = [_without_stata_mark(frame) for frame in frames]
        original = None if original is None else _without_stata_mark(original)
    matched = _matched(frames, original, id, drops_id=id == layout_id)
    return replace(matched, source_code=f"li.imputed({whole.source_code or 'your_table'}, by={by!r}, id={id!r})")


def _without_stata_mark(frame: Frame) -> Frame:
    return frame.with_table(frame.table.drop(columns=_STATA_INCOMPLETE))


def _with_complete_rows(frame: Frame, original: Frame, id: str) -> Frame:
    """Complete an imputation in Stata's style "mlong", which repeats only the rows that have gaps."""
    is_incomplete = (original.series(_STATA_INCOMPLETE) == 1).to_numpy(bool, na_value=False)
    ids = pd.Index(original.series(id))
    if frame.n_rows == original.n_rows or set(frame.series(id)) != set(ids[is_incomplete]):
        return frame
    both = stack([original, frame])
    rows = np.arange(original.n_rows)
    rows[ids.get_indexer_for(pd.Index(frame.series(id)))] = np.arange(original.n_rows, len(both))
    return frame.with_table(both.iloc[rows].reset_index(drop=True))


def _from_wide(whole: Frame) -> Imputed:
    """Take Stata's style "wide", in which the column `_3_age` is the third imputation of `age`."""
    sources: dict[int, dict[str, str]] = {}
    for name in whole.names:
        match = _STATA_WIDE_COLUMN.fullmatch(name)
        if match and match[2] in whole:
            sources.setdefault(int(match[1]), {})[match[2]] = name
    if len({frozenset(columns) for columns in sources.values()}) > 1:
        raise LinealError("A column such as '_1_age' is there for only some imputations. Give the whole file.")
    copied = [name for columns in sources.values() for name in columns.values()]
    table = whole.table.drop(columns=[_STATA_INCOMPLETE, *copied])
    frames = [
        whole.with_table(table.assign(**{name: whole.series(source) for name, source in sources[number].items()}))
        for number in sorted(sources)
    ]
    matched = _matched(frames, whole.with_table(table), None)
    return replace(matched, source_code=f"li.imputed({whole.source_code or 'your_table'})")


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
    if id is None and (moved := rearranged_columns([*frames, *([] if original is None else [original])])):
        return _matched(frames, original, _identifier(first, moved))
    _require_same_rows(data)
    return data


def _identifier(first: Frame, moved: Sequence[str]) -> str:
    for name in moved:
        if first.series(name).is_unique:
            return name
    raise LinealError(
        f"The imputations have their rows in different orders, as '{moved[0]}' shows, and no column identifies the "
        "rows. Give them as they were before any sort by an imputed column."
    )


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
    elif _is_permutation(frame.index, first.index):
        table = table.loc[first.index]
    return Frame(table.set_axis(first.index), {**(frame.attrs or first.attrs), "call": ""}, shared=False)


def _is_permutation(index: "pd.Index[Any]", first: "pd.Index[Any]") -> bool:
    """Tell whether an index has the labels of the first in another order."""
    return not index.equals(first) and index.is_unique and first.is_unique and bool(first.isin(index).all())


def _require_same_rows(data: Imputed) -> None:
    """Refuse copies that disagree on so much that they cannot be completions of one table."""
    if data.filled.to_numpy().mean() > 1 - _LEAST_SHARE_SAME:
        raise LinealError(
            "The tables differ in nearly every cell, so they are not imputations of the same rows in the same order. "
            "Name the column that identifies the rows, with id=."
        )
