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
        crossed_with: The options of any other groups that cut across these, which leaves no units independent.
    """

    name: str
    option: str | None = None
    crossed_with: tuple[str, ...] = ()

    @property
    def are_rows(self) -> bool:
        return self.option is None

    def codes(self, problem: LoadedProblem, rows: Array | slice = slice(None)) -> Array | None:
        """Return the group of each of some rows in use, numbered from 0. Single rows have none."""
        if self.option is None:
            return None
        if self.crossed_with:
            raise LinealError(
                f"The fit's {self.name} cross each other, so none can be resampled or held out alone. Refit with one."
            )
        return np.unique(self._groups(problem)[rows], return_inverse=True)[1]

    def _groups(self, problem: LoadedProblem) -> Array:
        assert self.option is not None
        return problem.groups(self.option).codes

    def ways(self, problem: LoadedProblem) -> list[Array]:
        """Return each row's group in each way in which the rows are grouped."""
        options = () if self.option is None else (self.option, *self.crossed_with)
        return [problem.groups(option).codes for option in options]

    def resampled(self, problem: LoadedProblem, rows: Array, counts: Array) -> LoadedProblem:
        """Return the problem with each unit among `rows` taken `counts` times. Each copy of a group is a new group."""
        codes = self.codes(problem, rows)
        if codes is None or self.option is None:
            return problem.taking(rows.repeat(counts))
        times = counts[codes]
        copy_number = np.arange(times.sum()) - (times.cumsum() - times).repeat(times)
        new_codes = (counts.cumsum() - counts)[codes].repeat(times) + copy_number
        groups = Factor(new_codes, tuple(map(str, range(counts.sum()))))

        model = problem.taking(rows.repeat(times)).compacted().model
        return problem.with_model(replace(model, extras={**model.extras, self.option: groups}))


ROWS = Units("rows")


def keeps_whole(outer: Array, inner: Array) -> bool:
    """Say whether each of the inner groups lies within one of the outer."""
    outer_of = np.zeros(inner.max() + 1, outer.dtype)
    outer_of[inner] = outer
    return bool((outer_of[inner] == outer).all())
