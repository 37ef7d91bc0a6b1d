"""The independent units of a sample, which are resampled or held out whole."""

from dataclasses import dataclass, replace

import numpy as np

from lineal.data.columns import Factor
from lineal.errors import LinealError
from lineal.models.core.problem import LoadedProblem
from lineal.numerics.arrays import Array


@dataclass(frozen=True)
class Units:
    """Single rows, or groups of rows.

    Attributes:
        name: What the units are called, in the plural.
        option: The per-row option of the problem that gives each row's group, or None if each row stands alone.
        are_crossed: Whether other groups cut across these, so that no units are independent.
    """

    name: str
    option: str | None = None
    are_crossed: bool = False

    @property
    def are_rows(self) -> bool:
        return self.option is None

    def codes(self, problem: LoadedProblem, rows: Array | slice = slice(None)) -> Array | None:
        """Return the group of each of some rows in use, numbered from 0. Single rows have none."""
        if self.option is None:
            return None
        if self.are_crossed:
            raise LinealError(
                f"The fit's {self.name} cross each other, so none can be resampled or held out alone. Refit with one."
            )
        return np.unique(problem.groups(self.option).codes[rows], return_inverse=True)[1]

    def resampled(self, problem: LoadedProblem, rows: Array, counts: Array) -> LoadedProblem:
        """Return the problem with each unit among `rows` taken `counts` times. Each copy of a group is a new group."""
        codes = self.codes(problem, rows)
        if codes is None or self.option is None:
            return problem.taking(rows.repeat(counts))
        times = counts[codes]
        copy_number = np.arange(times.sum()) - (times.cumsum() - times).repeat(times)
        new_codes = (counts.cumsum() - counts)[codes].repeat(times) + copy_number
        groups = Factor(new_codes, tuple(map(str, range(counts.sum()))))

        model = problem.model
        positions = model.positions[rows.repeat(times)]
        frame = model.frame.with_table(model.frame.table.iloc[positions])
        variables = {node: column.take(positions) for node, column in model.variables.items()}
        extras = {role: column.take(positions) for role, column in model.extras.items()}
        extras[self.option] = groups
        return problem.with_model(replace(model, frame=frame, variables=variables, extras=extras, rows=None))


ROWS = Units("rows")
CLUSTERS = Units("clusters", "cluster")
CROSSED_CLUSTERS = Units("clusters", "cluster", are_crossed=True)
