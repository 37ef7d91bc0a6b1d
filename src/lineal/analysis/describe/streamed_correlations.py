"""Pearson correlations of streamed data, from sums that add up across its parts."""

from functools import partial

import numpy as np

from lineal.analysis.describe.selection import complete_cases
from lineal.data.frame import Frame
from lineal.data.streams.source import Source
from lineal.formula.operators import numbers
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.correlation import column_matrix, pairwise_moments, pairwise_sums, rough_centres


def streamed_pearson_matrices(
    source: Source, first_rows: dict[str, Array], *, listwise: bool
) -> tuple[Array, tuple[Array, Array, Array]]:
    """Return the means, and the matrices of counts, covariances and correlations, from one pass over the data.

    Every part is centred on the means of the `first_rows`, so that a large mean costs the sums no digits. If
    `listwise`, only the rows that have every column are used.
    """
    names = list(first_rows)
    centres = rough_centres(list(first_rows.values()))
    sums_by_part = source.each(partial(_sums_of_part, names, centres, listwise), names)
    sums = np.asarray(sum(sums_by_part))
    means = centres[1:] + sums[1].diagonal() / np.maximum(sums[0].diagonal(), 1)
    return means, pairwise_moments(sums)


def _sums_of_part(names: list[str], centres: Array, listwise: bool, part: Frame) -> Array:
    """Return four matrices, which give for each pair of columns the count and the sums of x, x² and xy."""
    values = {name: numbers(part.column(name), f"Column '{name}'") for name in names}
    columns = list(values.values())
    complete = complete_cases(part, values)
    if complete is None:
        return pairwise_sums(column_matrix(columns), centres, complete=True)
    if not listwise:
        return pairwise_sums(column_matrix(columns), centres, complete=False)
    if len(complete) == 0:
        return np.zeros((4, len(names), len(names)))
    return pairwise_sums(column_matrix(columns, complete), centres, complete=True)
