"""Each subject's mean in each combination of the within-subject factors."""

import math
from dataclasses import dataclass

import numpy as np

from lineal.data.columns import Factor, as_factor
from lineal.errors import LinealError, counted
from lineal.formula.design import numeric_response
from lineal.formula.operators import numbers
from lineal.formula.subset import SUBSET, in_subset
from lineal.formula.syntax import Node
from lineal.models.repeated.measurements import SUBJECT, Measurements
from lineal.numerics.arrays import Array


@dataclass(frozen=True)
class SubjectCells:
    """The subjects that have every cell. Each array has a row for a subject and a column for a cell.

    Attributes:
        means: The mean response.
        counts: The number of rows that were averaged.
        rows: The position in the data of one of those rows.
        incomplete: The subjects that were left out.
        n_with_some: How many of those have a row that a mixed model could use.
    """

    means: Array
    counts: Array
    rows: Array
    incomplete: list[str]
    n_with_some: int

    @property
    def is_averaged(self) -> bool:
        return bool(self.counts.max() > 1)


def subject_cells(measurements: Measurements, subjects: Factor, within: list[Node]) -> SubjectCells:
    """Average the rows in each subject's cells. `subjects` is on the rows in use."""
    model = measurements.model
    chosen = np.flatnonzero(in_subset(model.extras[SUBSET])) if SUBSET in model.extras else None
    factors = []
    for node in within:  # A level whose every response is missing still counts, so that it is not lost in silence.
        factor = as_factor(model.variables[node])
        factors.append(model.used_column(factor.with_levels(factor.used_levels(chosen))))
    n_cells = math.prod(len(factor.levels) for factor in factors)
    n_rows = subjects.counts()
    candidates = np.flatnonzero(n_rows >= n_cells)  # Only these get a row, so the table is no larger than the data.
    if len(candidates) < 2:
        raise _too_few_complete(measurements, within, factors)

    place = np.full(len(n_rows), -1)
    place[candidates] = np.arange(len(candidates))
    cells = place[subjects.codes]
    for factor in factors:  # The rows of other subjects stay negative.
        cells *= len(factor.levels)
        cells += factor.codes
    positions = model.positions
    if cells.min() < 0:
        positions = positions[cells >= 0]
        cells = cells[cells >= 0]
    size = len(candidates) * n_cells
    counts = np.bincount(cells, minlength=size).reshape(-1, n_cells)
    is_complete = counts.all(axis=1)
    if np.count_nonzero(is_complete) < 2:
        raise _too_few_complete(measurements, within, factors)
    response = numbers(numeric_response(model), "The response")
    totals = np.bincount(cells, response[positions], size).reshape(-1, n_cells)
    rows = np.zeros(size, np.intp)
    rows[cells] = positions

    everyone = as_factor(model.extras[SUBJECT])
    is_left_out = everyone.counts(chosen) > 0
    is_left_out[candidates[is_complete]] = False
    return SubjectCells(
        means=totals[is_complete] / counts[is_complete],
        counts=counts[is_complete],
        rows=rows.reshape(-1, n_cells)[is_complete],
        incomplete=[everyone.levels[code] for code in np.flatnonzero(is_left_out).tolist()],
        n_with_some=int(np.count_nonzero(n_rows[is_left_out])),
    )


def _too_few_complete(measurements: Measurements, within: list[Node], factors: list[Factor]) -> LinealError:
    for node, factor in zip(within, factors, strict=True):
        empty = np.flatnonzero(factor.counts() == 0)
        if len(empty):
            return LinealError(
                f"No subject has a value where '{node.label}' is '{factor.levels[empty[0]]}'. Leave that level out."
            )
    sizes = " × ".join(
        f"'{node.label}' ({counted(len(factor.levels), 'level')})" for node, factor in zip(within, factors, strict=True)
    )
    dropped = "" if measurements.was_wide else "".join(f" {note}" for note in measurements.model.dropped_note())
    return LinealError(
        f"Fewer than two subjects have a value in every cell of {sizes}, which is what varies within subjects.{dropped}"
        " For incomplete data, or a covariate that changes within subjects, use lmer."
    )
