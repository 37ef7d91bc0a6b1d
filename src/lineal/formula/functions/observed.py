"""This module gives transforms the data that they learn from, whether it is in memory or streamed in parts."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from lineal.errors import LinealError
from lineal.formula.syntax import Node
from lineal.numerics.arrays import Array, present
from lineal.numerics.curves.polynomials import OrthogonalPolynomials
from lineal.numerics.descriptive.correlation import column_matrix
from lineal.numerics.descriptive.moments import Moments
from lineal.numerics.linalg.row_summary import Summary, merged, summarise

# A pass applies a function to each part of a streamed column, and yields the results.
Pass = Callable[[Callable[[Array], Any]], Iterator[Any]]


class Observed:
    """This is a numeric column that a transform learns from.

    Attributes:
        text: The text of the call, for error messages.
        column: The values in memory, which are the whole column unless it is streamed.
        each: The pass over the parts of a streamed column, or None.
    """

    def __init__(self, text: str, column: Array, each: Pass | None = None) -> None:
        self.text = text
        self.column = column
        self.each = each

    @cached_property
    def moments(self) -> Moments:
        """Return the moments of the values, of which some must be present and none infinite."""
        with np.errstate(invalid="ignore", over="ignore"):
            moments = sum(self.each(Moments.of), Moments()) if self.each else Moments.of(self.column)
        if not np.isfinite([moments.low, moments.high]).all():
            raise LinealError(
                f"In {self.text}: the values are all missing, or some are infinite. Mend or drop those rows."
            )
        return moments

    @property
    def values(self) -> Array:
        """Return the values that are not missing. A streamed column cannot give them."""
        if self.each:
            raise LinealError(
                f"{self.text} needs quantiles, so the data in memory. Give knots= or numbers in their place."
            )
        _ = self.moments  # This refuses values that are all missing, or infinite.
        return present(self.column)

    def polynomials(self, degree: int) -> OrthogonalPolynomials | None:
        """Return the polynomials that are orthogonal on the values, or None if too few values are distinct."""
        if self.each is not None:
            return self._streamed_polynomials(self.each, degree)
        values = self.values
        # The first thousand values nearly always settle it, which saves sorting them all.
        if len(np.unique(values[:1000])) <= degree and len(np.unique(values)) <= degree:
            return None
        return OrthogonalPolynomials.on(values, degree)

    def _streamed_polynomials(self, each: Pass, degree: int) -> OrthogonalPolynomials | None:
        """Find the polynomials from the R factor of the QR decomposition of the standardised column's powers."""
        centre = self.moments.mean
        scale = self.moments.variance**0.5 or 1
        summaries = each(partial(_summarise_powers, centre, scale, degree))
        root = merged(summary for summary in summaries if summary).root
        is_full_rank = (np.abs(root.diagonal()) > 1e-9 * np.linalg.norm(root, axis=0)).all()
        if not is_full_rank:
            return None
        return OrthogonalPolynomials.from_root(root, centre, scale)


class ObservedCopies(Observed):
    """This is a column of stacked imputations, which stands for one column of the usual length.

    So a column that has no imputed value teaches a transform just what it would in one copy.
    """

    def __init__(self, n_copies: int, text: str, _: Node, column: Array) -> None:
        super().__init__(text, column)
        self.n_copies = n_copies

    @cached_property
    def moments(self) -> Moments:
        return Observed(self.text, self.column).moments.per_copy(self.n_copies)

    @property
    def values(self) -> Array:
        """Return evenly spaced order statistics of all the copies, as many as one copy has values."""
        values = np.sort(super().values)
        places = np.linspace(0, len(values) - 1, max(self.moments.n, 1))
        return np.asarray(values[places.round().astype(int)])


# An observer takes a call's text, an argument, and its values in one part, and returns the whole streamed column.
Observer = Callable[[str, Node, Array], Observed]


def _summarise_powers(centre: float, scale: float, degree: int, part: Array) -> Summary | None:
    """Summarise the powers of one part's standardised values, or return None if they are all missing."""
    standardised = (present(part) - centre) / scale
    if not len(standardised):
        return None
    return summarise(column_matrix([standardised**power for power in range(1, degree + 1)]))
