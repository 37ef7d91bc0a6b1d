"""A seeded sample of a stream's rows, for pictures and checks."""

import zlib

import numpy as np
import pandas as pd

from lineal.data.columns import Numeric, as_factor
from lineal.data.frame import Frame
from lineal.data.streams.exemplars import first_rows
from lineal.models.core.problem import LoadedProblem
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.moments import Moments

SAMPLE_ROWS = 50_000


def part_generator(frame: Frame, seed: int) -> np.random.Generator:
    """Return a generator seeded by the part's own first rows, so that it is the same on every pass and machine."""
    hashes = pd.util.hash_pandas_object(frame.table.head(8), index=False).to_numpy()
    return np.random.default_rng([seed, zlib.crc32(hashes.tobytes())])


def level_rows(part: LoadedProblem) -> Array:
    """Return the position of a complete row for each level of each factor."""
    model = part.model
    factors = [node for design in part.design.parts for node in design.codings]
    codes = (model.used(as_factor(model.variables[node]).codes) for node in factors)
    return model.positions[first_rows(codes)]


def sample_and_moments(rate: float, part: LoadedProblem) -> tuple[pd.DataFrame, dict[str, Moments]]:
    """Return a share of the rows, and the moments of all. Every level and each of two values is among the rows."""
    model = part.model
    numeric = {}
    for name in model.frame.names:
        column = model.frame.column(name)
        if isinstance(column, Numeric):
            numeric[name] = model.used(column.floats)
    with np.errstate(invalid="ignore"):
        moments = {name: Moments.of(values) for name, values in numeric.items()}
    two_valued = first_rows(values for name, values in numeric.items() if len(moments[name].few) <= 2)
    drawn = np.flatnonzero(part_generator(model.frame, 0).random(model.n_rows) < rate)
    positions = np.union1d(level_rows(part), model.positions[np.union1d(two_valued, drawn)])
    return model.frame.table.iloc[positions], moments
