"""Several fits of the same data, on the rows that all of them can use."""

from functools import reduce
from typing import Any, cast

import numpy as np

from lineal.models.core.regression import Regression


def on_common_rows(fits: list[Regression]) -> list[Regression]:
    if all(fit.problem.model.n_rows == fit.problem.model.n_given for fit in fits):
        return fits
    if fits[0].problem.streamed:  # Its `rows` are the variables that must be complete.
        required = tuple(node for fit in fits for node in cast("Any", fit.problem.model.rows))
        return [fit.refit(fit.problem.updated(". ~ .", within=required)) for fit in fits]
    rows = reduce(np.intersect1d, (fit.problem.model.positions for fit in fits))
    return [
        fit if fit.problem.model.n_rows == len(rows) else fit.refit(fit.problem.updated(". ~ .", within=rows))
        for fit in fits
    ]
