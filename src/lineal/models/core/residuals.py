"""The residuals of a model of independent rows, whose last step was weighted least squares."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from lineal.data.streams.source import Outcome
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.numerics.arrays import Array
from lineal.numerics.glm.families import Family
from lineal.numerics.linalg.least_squares import Solution
from lineal.numerics.linalg.sandwich import cluster_sums

FULL_LEVERAGE = 1 - 1e-10


@dataclass(frozen=True, eq=False, kw_only=True)
class WorkingModel(ABC):
    """The capability of having residuals: the weighted linear model of a fit's last step, without its rows.

    It is light enough to send to each part of a stream.

    Attributes:
        solution: The last step's least-squares solution.
        n: The number of rows that have weight.
        deviance: The residual deviance, which for a linear model is the weighted sum of squares.
        dispersion: The variance of a row of weight 1.
        family: The response's distribution, for a generalised model.
    """

    solution: Solution
    n: int
    deviance: float
    dispersion: float
    family: Family | None = None

    @abstractmethod
    def on(self, problem: LoadedProblem) -> "Residuals":
        """Return the residuals of the fit's own rows, or of a part of them."""

    def each(self, problem: Problem, work: "Callable[[Residuals], Outcome]") -> Iterator[Outcome]:
        """Make one pass over the residuals, part by part."""
        return problem.each(partial(self._on_part, work))

    def _on_part(self, work: "Callable[[Residuals], Outcome]", part: LoadedProblem) -> Outcome:
        return work(self.on(part))

    @property
    def rank(self) -> int:
        return self.solution.rank

    @property
    def df_residual(self) -> int:
        return self.n - self.rank

    @property
    def is_generalised(self) -> bool:
        return self.family is not None

    @property
    def df_dispersion(self) -> float:
        """The degrees of freedom of the dispersion, which are infinite if the family fixes it."""
        if self.family is None or self.family.free_dispersion:
            return self.df_residual
        return math.inf


class Residuals(ABC):
    """A value for each row in use. The defaults are those of a linear model."""

    def __init__(self, fit: WorkingModel, problem: LoadedProblem) -> None:
        self.fit = fit
        self.problem = problem

    @property
    @abstractmethod
    def response(self) -> Array:
        """The observed values."""

    @property
    @abstractmethod
    def eta(self) -> Array:
        """The linear predictor, offset included."""

    @property
    @abstractmethod
    def working(self) -> Array:
        """The residuals of the last least-squares step."""

    @property
    def means(self) -> Array:
        """The fitted values."""
        return self.eta

    @property
    def prior_weights(self) -> Array | None:
        return self.problem.weights

    @property
    def working_weights(self) -> Array | None:
        """The weights of the last least-squares step."""
        return self.prior_weights

    @property
    def case_weights(self) -> Array:
        """The prior weights, or ones if there are none."""
        return np.ones(self.problem.n_rows) if self.prior_weights is None else self.prior_weights

    @property
    def counted(self) -> Array | slice:
        """An index of the rows that have weight."""
        return slice(None) if self.prior_weights is None else self.prior_weights > 0

    @property
    def usual(self) -> Array:
        """The residuals that R's residuals() gives."""
        return self.working

    @property
    def weighted(self) -> Array:
        """The working residuals times the roots of their weights."""
        weights = self.working_weights
        return self.working if weights is None else self.working * np.sqrt(weights)

    @property
    def scores(self) -> Array:
        """Each row's score is this number times its row of the design."""
        weights = self.working_weights
        return self.working if weights is None else self.working * weights

    @property
    def pearson(self) -> Array:
        return self.weighted

    @property
    def deviance(self) -> Array:
        return self.pearson

    @cached_property
    def whitener(self) -> Array:
        """The matrix B for which the weighted columns of X @ B are orthonormal."""
        return self.fit.solution.whitener(self.problem.width)

    def cluster_sums(self, clusters: Array, count: int) -> Array:
        """Return the sum of the whitened scores in each cluster, given each row's cluster."""
        return cluster_sums(self.problem.matrix, self.scores, self.whitener, clusters, count)

    def orthonormal_rows(self, rows: Array | slice, spare_columns: int = 0) -> Array:
        """Return some rows of the weighted design's orthonormal basis, with any spare columns of zeros after it."""
        whitener = np.hstack([self.whitener, np.zeros((len(self.whitener), spare_columns))])
        basis: Array = np.dot(self.problem.matrix.block(rows).T, whitener)
        if self.working_weights is not None:
            basis *= np.sqrt(self.working_weights[rows])[:, None]
        return basis

    @cached_property
    def leverage(self) -> Array:
        leverage = self.problem.matrix.squared_norms(self.whitener)
        if self.working_weights is not None:
            leverage *= self.working_weights
        leverage[leverage > FULL_LEVERAGE] = 1
        return leverage

    @cached_property
    def one_minus_leverage(self) -> Array:
        """This is NaN for a row that is fitted exactly whatever its response."""
        return np.where(self.leverage < 1, 1 - self.leverage, np.nan)

    @property
    def standardised(self) -> Array:
        dispersion = self.fit.dispersion or math.nan
        return np.asarray(self.deviance / np.sqrt(dispersion * self.one_minus_leverage))

    @property
    def cooks_distances(self) -> Array:
        scale = self.fit.dispersion * self.fit.rank or math.nan
        return np.asarray((self.pearson / self.one_minus_leverage) ** 2 * self.leverage / scale)
