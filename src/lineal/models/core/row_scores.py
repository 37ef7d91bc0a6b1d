"""The capability of a likelihood of independent rows, whose scores give any sandwich covariance."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from lineal.data.streams.source import Outcome
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.sandwich import sums_by_cluster
from lineal.numerics.linalg.triangular import triangular_factor


@dataclass(frozen=True, eq=False, kw_only=True)
class RowScores(ABC):
    """A fit without its rows, which is light enough to send to each part of a stream.

    Scores are weighted, and whitened as those of a `WorkingModel` are: a row moves the coefficients by
    `estimates.information.inverse` times its score.

    Attributes:
        n: The number of rows that have weight.
        rank: The number of estimable coefficients, which is the length of a score.
    """

    n: int
    rank: int

    dispersion = 1.0
    df_dispersion = math.inf

    @abstractmethod
    def on(self, problem: LoadedProblem) -> "ScoredRows":
        """Return the scores of the fit's own rows, or of a part of them."""

    def each(self, problem: Problem, work: "Callable[[ScoredRows], Outcome]") -> Iterator[Outcome]:
        """Make one pass over the scores, part by part."""
        return problem.each(partial(self._on_part, work))

    def _on_part(self, work: "Callable[[ScoredRows], Outcome]", part: LoadedProblem) -> Outcome:
        return work(self.on(part))

    @property
    def df_residual(self) -> int:
        return self.n - self.rank


class ScoredRows(ABC):
    """The scores of the rows in use."""

    def __init__(self, fit: RowScores, problem: LoadedProblem) -> None:
        self.fit = fit
        self.problem = problem

    @abstractmethod
    def spans(self) -> Iterator[tuple[slice, Array]]:
        """Yield each span of rows in order, with its scores as rows × rank."""

    @property
    def counted(self) -> Array | slice:
        """An index of the rows that have weight."""
        return slice(None) if self.problem.weights is None else self.problem.weights > 0

    def meat(self) -> Array:
        """Return a root M of the scores' cross-products, with M'M = Σ score score'."""
        return triangular_factor(np.vstack([triangular_factor(scores) for _, scores in self.spans()]))

    def cluster_sums(self, clusters: Array, count: int) -> Array:
        """Return the sum of the scores in each cluster, given each row's cluster."""
        totals = np.zeros((count, self.fit.rank))
        for span, scores in self.spans():
            met, sums = sums_by_cluster(clusters[span], np.ones(len(scores)), scores)
            totals[met] += sums
        return totals


class LeveragedRows(ScoredRows):
    """Scores that come from weighted least squares, in which each row of the data has several working rows."""

    @property
    @abstractmethod
    def depth(self) -> int:
        """The number of working rows to each row of the data."""

    @abstractmethod
    def working_rows(self, positions: Array) -> tuple[Array, Array]:
        """Return some rows' share of the orthonormal basis, rows × depth × rank, and their residuals, rows × depth."""

    @abstractmethod
    def working_spans(self) -> Iterator[tuple[slice, Array, Array]]:
        """Yield each span of rows in order, with its working rows."""

    def spans(self) -> Iterator[tuple[slice, Array]]:
        for span, basis, residuals in self.working_spans():
            yield span, np.einsum("ikj,ik->ij", basis, residuals)

    def basis_and_residual(self, rows: Array, places: Array) -> Array:
        """Return the working rows at some places among all those of `rows`, with the residual as a last column."""
        met, position = np.unique(places // self.depth, return_inverse=True)
        basis, residuals = self.working_rows(rows[met])
        return np.column_stack([basis[position, places % self.depth], residuals[position, places % self.depth]])
