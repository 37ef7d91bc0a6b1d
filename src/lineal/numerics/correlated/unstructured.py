"""Errors with a correlation of their own for each pair of times. A subject's block is the part for the times seen.

The parameters lie below the diagonal of a unit lower-triangular matrix. With its rows scaled to unit length it is the
Cholesky factor of the correlations, which are thus positive definite whatever the parameters.
"""

from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import Array, row_norms
from lineal.numerics.correlated.structure import Structure, Whitening

_LEAST_EIGENVALUE_AT_START = 0.02
_LEAST_PIVOT = 1e-6


@dataclass(frozen=True)
class _Batch:
    """The subjects that have one number of rows.

    Attributes:
        rows: The place of their rows among all.
        patterns: For each distinct set of times, the cells of the whole matrix that its block takes.
        pattern_of: Each subject's pattern.
        counts: The number of subjects with each pattern.
        cells: Each subject's cells, end to end.
    """

    rows: slice
    patterns: Array
    pattern_of: Array
    counts: Array
    cells: Array

    def stacked(self, columns: Array) -> Array:
        """Return a view of these subjects' entries, as subjects × columns × times."""
        return columns[:, self.rows].reshape(len(columns), len(self.pattern_of), -1).swapaxes(0, 1)


class Unstructured(Structure):
    """`times` are numbered from 0. `together` counts the subjects who have both of each pair of times."""

    def __init__(self, subjects: Array, times: Array) -> None:
        self.n_times = int(times.max()) + 1
        self.pairs = np.triu_indices(self.n_times, 1)
        self.size = len(self.pairs[0])
        self.batches = []
        sizes = np.bincount(subjects)[subjects]
        for size in np.unique(sizes).tolist():
            rows = slice(*sizes.searchsorted([size, size + 1]).tolist())
            seen = times[rows].reshape(-1, size)
            keys = (1 << seen.astype(np.int64)).sum(axis=1)
            _, first, pattern_of, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
            patterns = seen[first, :, None] * self.n_times + seen[first, None, :]
            self.batches.append(_Batch(rows, patterns, pattern_of, counts, patterns[pattern_of].ravel()))
        self.together = self.products(np.ones(len(times)))

    def summed(self, cells: Array, values: Array) -> Array:
        """Add each value to its cell of a matrix of times × times."""
        return np.bincount(cells.ravel(), values.ravel(), self.n_times**2).reshape(self.n_times, self.n_times)

    def products(self, values: Array) -> Array:
        """Return, for each pair of times, the sum of the products of a subject's values at the two."""
        total = np.zeros((self.n_times, self.n_times))
        for batch in self.batches:
            stacked = batch.stacked(values[None])
            total += self.summed(batch.cells, stacked.swapaxes(1, 2) * stacked)
        return total

    def starts(self, residuals: Array) -> list[Array]:
        """Correlations from pairs of residuals need not be positive definite, and are shrunk until they are."""
        covariances = self.products(residuals) / self.together
        sds = np.sqrt(covariances.diagonal() + 1e-8 * covariances.diagonal().max())
        correlations = covariances / sds / sds[:, None]
        shortfall = max(_LEAST_EIGENVALUE_AT_START - np.linalg.eigvalsh(correlations)[0], 0)
        root = np.linalg.cholesky(correlations + shortfall * np.eye(self.n_times))
        return [(root / root.diagonal()[:, None]).T[self.pairs]]

    def root(self, parameters: Array) -> Array:
        """Return the Cholesky factor of the correlations of all the times."""
        root = np.eye(self.n_times)
        root.T[self.pairs] = parameters
        return np.asarray(root / row_norms(root)[:, None])

    def correlations(self, parameters: Array) -> Array:
        root = self.root(parameters)
        return np.asarray((root @ root.T)[self.pairs])

    def at(self, parameters: Array) -> Whitening:
        root = self.root(parameters)
        if root.diagonal().min() < _LEAST_PIVOT:
            raise np.linalg.LinAlgError("The errors at one time are determined by those at the others.")
        return _Blocks(self, root)


class _Blocks(Whitening):
    def __init__(self, structure: Unstructured, root: Array) -> None:
        self._structure = structure
        self._root = root
        self._factors = []
        self._inverses = []
        self.log_det = 0.0
        correlations = root @ root.T
        for batch in structure.batches:
            factors = np.linalg.cholesky(correlations.take(batch.patterns))
            self.log_det += 2 * float(batch.counts @ np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1))
            self._factors.append(factors)
            self._inverses.append(np.linalg.inv(factors))

    def whitened(self, columns: Array) -> Array:
        return self._by_pattern(columns, [inverses.swapaxes(1, 2) for inverses in self._inverses])

    def transposed(self, whitened: Array) -> Array:
        return self._by_pattern(whitened, self._inverses)

    def untransposed(self, solved: Array) -> Array:
        return self._by_pattern(solved, self._factors)

    def _by_pattern(self, columns: Array, matrices: list[Array]) -> Array:
        """Multiply each subject's entries by the matrix of its pattern. `matrices` has a stack for each batch."""
        result = np.empty(columns.shape)
        for batch, stack in zip(self._structure.batches, matrices, strict=True):
            batch.stacked(result)[:] = _times(batch, columns, stack)
        return result

    def slopes(self, columns: Array, whitened: Array, mixed: Array) -> tuple[Array, Array]:
        """In the elements of one block, the gradient is R⁻¹ − R⁻¹AGA'R⁻¹."""
        structure = self._structure
        in_cells = np.zeros(self._root.shape)
        diagonal = np.empty(columns.shape[1])
        for batch, inverses in zip(structure.batches, self._inverses, strict=True):
            solved = _times(batch, mixed, inverses)
            precisions = inverses.swapaxes(1, 2) @ inverses
            in_cells += structure.summed(batch.patterns, precisions * batch.counts[:, None, None])
            in_cells -= structure.summed(batch.cells, solved.swapaxes(1, 2) @ _times(batch, whitened, inverses))
            diagonal[batch.rows] = np.einsum("sjt,sjt->st", solved, batch.stacked(columns)).ravel()

        # A row of the root keeps its length, and its last element is the inverse of the length before scaling.
        in_root = (in_cells + in_cells.T) @ self._root
        in_root -= self._root * np.sum(in_root * self._root, axis=1, keepdims=True)
        return (in_root * self._root.diagonal()[:, None]).T[structure.pairs], diagonal


def _times(batch: _Batch, columns: Array, matrices: Array) -> Array:
    """Multiply each subject's columns × times by the matrix of its pattern."""
    stacked = batch.stacked(columns)
    if len(matrices) == 1:  # This way round, each column is one large product.
        return np.asarray(stacked.swapaxes(0, 1) @ matrices[0]).swapaxes(0, 1)
    return np.asarray(stacked @ matrices[batch.pattern_of])
