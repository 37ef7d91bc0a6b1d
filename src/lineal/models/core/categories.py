"""The capability of a model whose response is one of several categories."""

import math
from dataclasses import dataclass

import numpy as np

from lineal.data.columns import as_factor
from lineal.data.labels import parse_number
from lineal.formula.design import response_column
from lineal.models.core.problem import LoadedProblem
from lineal.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Categories:
    """The outcomes of a model, in the order of the columns of its `mean`. It holds no rows.

    Attributes:
        names: The categories that occur.
        counts: The number of rows in each, or their total weight.
        is_ordered: Whether the model uses their order. Its predictors are then one latent variable less each threshold.
        empty: The response's other levels, which no row in use has.
    """

    names: tuple[str, ...]
    counts: Array
    is_ordered: bool
    empty: tuple[str, ...] = ()

    @property
    def has_order_in_words(self) -> bool:
        """Whether a reader must be told which end is the high one, as when 1 codes "Strongly agree"."""
        are_intervals = all(name.startswith(("(", "[")) for name in self.names)
        numbers = [parse_number(name) for name in self.names]
        are_rising = not any(map(math.isnan, numbers)) and numbers == sorted(numbers)
        return self.is_ordered and not are_intervals and not are_rising

    def codes(self, problem: LoadedProblem) -> Array:
        """Return each row's position among the names. A row of no weight, whose category may be none of them, has 0."""
        return np.maximum(self._positions(problem), 0, dtype=np.intp)

    def covers(self, problem: LoadedProblem) -> Array:
        """Say whether each row's category is among the names."""
        return self._positions(problem) >= 0

    def _positions(self, problem: LoadedProblem) -> Array:
        _, column = response_column(problem.model)
        return as_factor(problem.model.used_column(column)).with_levels(self.names).codes
