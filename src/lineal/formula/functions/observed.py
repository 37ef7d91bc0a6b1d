"""The values that a transform learns from: a column in memory, or the same column over all of a source's parts."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from lineal.errors import LinealError
from lineal.numerics.arrays import Array, present
from lineal.numerics.curves.polynomials import OrthogonalPolynomials
from lineal.numerics.descriptive.correlation import column_matrix
from lineal.numerics.descriptive.moments import Moments
from lineal.numerics.linalg.row_summary import merged, summarise

Pass = Callable[[Callable[[Array], Any]], Iterator[Any]]


class Observed:
    """`each` runs work on the column's parts; without it, `column` is the whole."""

    def __init__(self, text: str, column: Array, each: Pass | None = None) -> None:
        self.text, self.column, self.each = text, column, each

    @cached_property
    def moments(self) -> Moments:
        with np.errstate(invalid="ignore", over="ignore"):
            moments = sum(self.each(Moments.of), Moments()) if self.each else Moments.of(self.column)
        if not np.isfinite([moments.low, moments.high]).all():
            raise LinealError(
                f"In {self.text}: the values are all missing, or some are infinite. Mend or drop those rows."
            )
        return moments

    @property
    def values(self) -> Array:
        if self.each:
            raise LinealError(
                f"{self.text} needs quantiles, so the data in memory. Give knots= or numbers in their place."
            )
        _ = self.moments
        return present(self.column)

    def polynomials(self, degree: int) -> OrthogonalPolynomials | None:
        """None if there are too few distinct values."""
        if self.each is None:
            values = self.values
            few = len(np.unique(values[:1000])) <= degree and len(np.unique(values)) <= degree
            return None if few else OrthogonalPolynomials.on(values, degree)
        centre, scale = self.moments.mean, self.moments.variance**0.5 or 1

        def powers(column: Array) -> Any:
            u = (present(column) - centre) / scale
            return summarise(column_matrix([u**k for k in range(1, degree + 1)])) if len(u) else None

        root = merged(summary for summary in self.each(powers) if summary).root
        enough = (np.abs(root.diagonal()) > 1e-9 * np.linalg.norm(root, axis=0)).all()
        return OrthogonalPolynomials.from_root(root, centre, scale) if enough else None
