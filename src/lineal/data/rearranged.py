"""This module tells from their values that tables have the same rows in different orders, whatever their index."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lineal.data.frame import Frame
from lineal.numerics.arrays import Array

_MOST_SHARE_SWAPPED = 0.25  # One column's imputed values may happen to change places, in up to this share of the rows.


def are_aligned(frames: Sequence[Frame]) -> bool:
    """Tell whether some tables have one index, and nothing in their values shows that rows have changed places."""
    return all(frame.index.equals(frames[0].index) for frame in frames) and not rearranged_columns(frames)


def rearranged_columns(frames: Sequence[Frame]) -> list[str]:
    """Return the columns which show that some tables of one length have their rows in different orders.

    Such a column has the same values in every table, but in other rows. A recoded column may too, so the values must
    also have moved together with those of every column that was kept.
    """
    first, *others = frames
    uses = [Counter(frame.names) for frame in frames]
    fixed = []
    moved = {}
    for name in first.names:
        if any(counts[name] != 1 for counts in uses):
            continue
        if all(first.series(name).array.equals(frame.series(name).array) for frame in others):
            fixed.append(name)
        elif _is_rearranged(hashes := _hashes(frames, name)):
            moved[name] = hashes
    if not moved:
        return []
    kept = [*moved.values(), *(_hashes(frames, name) for name in fixed)]
    if len(kept) == 1 and (kept[0] != kept[0][0]).mean(axis=1).max() <= _MOST_SHARE_SWAPPED:
        return []
    rows = pd.util.hash_pandas_object(pd.DataFrame(np.reshape(kept, (len(kept), -1)).T), index=False)
    return list(moved) if _is_rearranged(rows.to_numpy().reshape(len(frames), -1)) else []


def _hashes(frames: Sequence[Frame], name: str) -> Array:
    """Return a number for each value of a column, with a row for each table."""
    hashes = []
    for frame in frames:
        column = frame.series(name)
        if column.dtype == object:  # Its cells may be lists, which have no hash.
            column = column.map(repr)
        hashes.append(pd.util.hash_pandas_object(column, index=False, categorize=False))
    return np.array(hashes)


def _is_rearranged(hashes: Array) -> bool:
    ordered = np.sort(hashes, axis=1)
    return bool((ordered == ordered[0]).all() and (hashes != hashes[0]).any())
