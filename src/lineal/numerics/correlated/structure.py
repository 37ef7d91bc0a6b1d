"""What the likelihood needs of a correlation matrix R, which has a block for each subject and is never written out.

A matrix of columns is held transposed, one column to a row. Its entries are in the order of `series_order`.
"""

from abc import ABC, abstractmethod

import numpy as np

from lineal.numerics.arrays import Array


def series_order(subjects: Array, times: Array) -> Array:
    """Return the order that puts each subject's rows together, by time, and subjects with as many rows side by side."""
    sizes = np.bincount(subjects)[subjects]
    return np.lexsort((times, subjects, sizes))


class Whitening(ABC):
    """The inverse of the Cholesky factor L of R, at some values of the parameters. `log_det` is log |R|."""

    log_det: float

    @abstractmethod
    def whitened(self, columns: Array) -> Array:
        """Return L⁻¹A, whose entries are uncorrelated if those of A have the correlations R."""

    @abstractmethod
    def transposed(self, whitened: Array) -> Array:
        """Return the transpose of L⁻¹ times some columns, which turns L⁻¹A into R⁻¹A."""

    @abstractmethod
    def untransposed(self, solved: Array) -> Array:
        """Return the transpose of L times some columns, which turns R⁻¹A back into L⁻¹A."""

    @abstractmethod
    def slopes(self, columns: Array, whitened: Array, mixed: Array) -> tuple[Array, Array]:
        """Return the gradient of log |R| + tr(A'R⁻¹AG) in the parameters, and the diagonal of R⁻¹AGA'.

        The arguments are A, L⁻¹A and L⁻¹AG, for a symmetric G that is held fixed.
        """


class Structure(ABC):
    """A family of correlation matrices for some rows. Its `size` parameters have no bounds."""

    size: int

    @abstractmethod
    def starts(self, residuals: Array) -> list[Array]:
        """Return some parameters from the best of which to search, given residuals of about equal variance."""

    @abstractmethod
    def at(self, parameters: Array) -> Whitening:
        """Factor R, or raise LinAlgError if it is singular to working precision."""

    @abstractmethod
    def correlations(self, parameters: Array) -> Array:
        """Return the correlations that the parameters stand for, which are as many."""

    def is_at_bound(self, parameters: Array) -> bool:
        """Say whether the parameters are at a limit at which R no longer depends on them."""
        return False
