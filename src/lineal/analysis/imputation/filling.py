"""Putting the chains' values in the data's gaps. Every column keeps its type, and its observed cells."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lineal.analysis.imputation.analysis_model import Completion
from lineal.analysis.imputation.chain import Run
from lineal.analysis.imputation.derived import Composite
from lineal.data.frame import Frame
from lineal.numerics.arrays import Array


def completed_frames(frame: Frame, completion: Completion, runs: Sequence[Run]) -> list[Frame]:
    """Return a copy of the data for each chain. The copies share the columns that had no gaps."""
    given = [frame.series(name).reset_index(drop=True) for name in frame.names]
    is_filled = [
        series.hasnans and (name in completion.variables or name in completion.derived)
        for name, series in zip(frame.names, given, strict=True)
    ]
    attrs = {key: value for key, value in frame.attrs.items() if key != "call"}
    frames = []
    for run in runs:
        codes = {name: each.completed(run.imputed.get(name)) for name, each in completion.variables.items()}
        columns = {
            place: _filled(series, name, completion, codes) if is_filled[place] else series
            for place, (name, series) in enumerate(zip(frame.names, given, strict=True))
        }
        table = pd.DataFrame(columns, copy=False)
        table.columns = frame.table.columns
        table.index = frame.index
        frames.append(Frame(table, attrs, shared=False))
    return frames


def _filled(series: "pd.Series[Any]", name: str, completion: Completion, codes: Mapping[str, Array]) -> Any:
    rows = np.arange(len(series))
    derived = completion.derived.get(name)
    if isinstance(derived, Composite):
        return _with_numbers(series, np.isnan(derived.given), derived.values(codes, rows).floats)
    variable = completion.variables[name] if derived is None else derived.variable
    own = codes[name] if derived is None else derived.codes(codes, rows)
    if variable.is_extended:
        return _with_numbers(series, variable.gaps, variable.scores[own])
    rows[variable.gaps] = variable.examples[own[variable.gaps]]
    return pd.Series(series.array.take(rows), series.index, series.dtype, copy=False)


def _with_numbers(series: "pd.Series[Any]", gaps: Array, numbers: Array) -> Any:
    values = series.array.copy()
    values[gaps] = pd.Series(numbers[gaps]).astype(series.dtype).array
    return pd.Series(values, series.index, series.dtype, copy=False)
