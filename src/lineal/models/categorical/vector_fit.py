"""The maximum of a likelihood with several linear predictors, and what follows from it without knowing the model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from lineal.data.streams.source import Outcome
from lineal.errors import LinealError
from lineal.formula.design import Design
from lineal.models.core.information import Information
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.core.row_scores import RowScores, ScoredRows
from lineal.models.glm.profile import limits_around
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.triangular import invert_upper, orthogonal_complement
from lineal.numerics.vector_glm.coordinates import Coordinates
from lineal.numerics.vector_glm.likelihood import VectorLikelihood
from lineal.numerics.vector_glm.newton import LIKELIHOOD_ALONE, Optimum, fit, maximise
from lineal.numerics.vector_glm.rows import Rows, VectorFamily
from lineal.numerics.vector_glm.sums import RowsAt

MOST_PARAMETERS = 2_000
_FURTHEST = 30


class RowReader(ABC):
    """What turns any rows of a problem into the engine's. It holds no rows itself."""

    @abstractmethod
    def on(self, problem: LoadedProblem) -> Rows: ...

    def each(self, problem: Problem, work: Callable[[Rows], Outcome]) -> Iterator[Outcome]:
        return problem.each(partial(self._on_part, work))

    def _on_part(self, work: Callable[[Rows], Outcome], part: LoadedProblem) -> Outcome:
        return work(self.on(part))


def vector_likelihood(
    problem: Problem, family: VectorFamily, reader: RowReader, designs: Sequence[Design]
) -> VectorLikelihood:
    """Return a problem's likelihood. `designs` are those of the reader's matrices."""
    count = family.n_scalars + sum(len(designs[position].columns) for position in family.designs)
    if count > MOST_PARAMETERS:
        raise LinealError(
            f"The model is too large: it would have {count:,} parameters, and the limit is {MOST_PARAMETERS:,}. Use "
            "fewer terms, or merge some categories."
        )
    source = partial(reader.each, problem) if problem.is_streamed else reader.on(problem.loaded())
    columns = [design.columns for design in designs]
    return VectorLikelihood.of(family, source, columns, [design.derived for design in designs])


@dataclass(frozen=True, eq=False)
class VectorFit:
    """A maximum, or the state in which the search found that there is none.

    The parameters are the scalars and then each predictor's coefficients. The model's "coefficients" are those that its
    `estimates` show: thresholds are among them, but any other scalar is a nuisance parameter.

    Attributes:
        likelihood: The likelihood.
        reader: The way from a problem's rows to the likelihood's.
        start: The parameters from which the search began.
        optimum: Where it ended.
    """

    likelihood: VectorLikelihood
    reader: RowReader
    start: Array
    optimum: Optimum

    @classmethod
    def of(cls, likelihood: VectorLikelihood, reader: RowReader, start: Array) -> Self:
        return cls(likelihood, reader, start, settled(fit(likelihood, start)))

    @property
    def n_nuisance(self) -> int:
        family = self.likelihood.coordinates.family
        return 0 if family.has_thresholds else family.n_scalars

    @cached_property
    def information(self) -> Information:
        """The coefficients' information, which allows for the nuisance parameters as those come first in its root."""
        return self.information_from(self.n_nuisance)

    def information_from(self, first: int) -> Information:
        """Return the information on the parameters from one onwards."""
        coordinates = self.likelihood.coordinates
        root = self.optimum.information_root @ coordinates.factor
        floors = coordinates.floors * np.abs(self.optimum.information_root.diagonal()).min(initial=1)
        inverse = self.optimum.covariance_root[first:, first:]
        return Information(root[first:, first:], inverse, coordinates.kept[first:] - first, floors[first:])

    def parameters_of(self, coefficients: Array) -> Array:
        """Return the positions among the parameters of the nuisance parameters and of some coefficients."""
        return np.concatenate([np.arange(self.n_nuisance), np.sort(coefficients) + self.n_nuisance])

    def maximum_of(self, smaller: VectorLikelihood, start: Array) -> Optimum:
        """Maximise the likelihood of a submodel that has coordinates of its own, from some of its parameters."""
        return settled(fit(smaller, start, tolerance=LIKELIHOOD_ALONE))

    def restricted(self, coefficients: Array) -> Optimum:
        """Maximise with only some coefficients free, which must be independent, and the others at zero."""
        free = self.parameters_of(coefficients)
        coordinates = self.likelihood.coordinates
        directions = coordinates.directions(free)
        if self.optimum.converged:  # The best point under the quadratic approximation is usually near.
            weighted = directions.T @ self.optimum.information
            near = directions @ np.linalg.solve(weighted @ directions, weighted @ self.optimum.point)
            found = maximise(self.likelihood, near, directions, most_steps=12, tolerance=LIKELIHOOD_ALONE)
            if found is not None and found.converged:
                return found
        point = coordinates.factor[:, free] @ self.start[free]
        return settled(maximise(self.likelihood, point, directions, tolerance=LIKELIHOOD_ALONE))

    def profile_limits(self, rise: float) -> Array:
        """Return, for each coefficient, the two values at which the deviance is `rise` above its least."""
        optimum = self.optimum
        kept = self.likelihood.coordinates.kept
        drifts = np.zeros(len(self.start)) if optimum.divergence is None else optimum.divergence
        limits = np.full((len(self.start), 2), np.nan)
        for j in kept[self.n_nuisance :].tolist():
            error = float(np.linalg.norm(optimum.covariance_root[j]))
            limits[j] = limits_around(
                float(optimum.coef[j]), error, float(drifts[j]), partial(self._root_of_rise, j), rise
            )
        return limits[self.n_nuisance :]

    def _root_of_rise(self, parameter: int, change: float) -> float:
        """Move one parameter, fit the others, and return the square root of the rise in deviance."""
        best = self.optimum
        if not best.converged and abs(change) > _FURTHEST * (abs(best.coef[parameter]) + self._reach(parameter)):
            return 0.0  # The search for a limit comes this far only if the deviance never rises enough.
        coordinates = self.likelihood.coordinates
        directions = orthogonal_complement(coordinates.inverse[parameter][:, None])
        for point in self._profile_starts(parameter, change):
            found = maximise(self.likelihood, point, directions, tolerance=LIKELIHOOD_ALONE)
            if found is not None and found.is_settled:
                return math.sqrt(2 * max(best.log_lik - found.log_lik, 0))
        return math.inf

    def _reach(self, parameter: int) -> float:
        """Return the change in a parameter that can move a typical linear predictor by 1."""
        return float(np.linalg.norm(self.likelihood.coordinates.inverse[parameter]))

    def _profile_starts(self, parameter: int, change: float) -> Iterator[Array]:
        best = self.optimum
        coordinates = self.likelihood.coordinates
        if best.converged:  # The other parameters follow this one along their regression on it.
            row = best.covariance_root[parameter]
            yield best.point + invert_upper(best.information_root) @ row * change / (row @ row)
        start = self.start.copy()
        moved = slice(0, coordinates.family.n_scalars) if parameter < coordinates.family.n_scalars else parameter
        start[moved] += best.coef[parameter] + change - start[parameter]  # Thresholds keep their order.
        yield coordinates.factor @ start

    @cached_property
    def scores(self) -> "VectorScores":
        return VectorScores(
            n=self.likelihood.n,
            rank=self.information.rank,
            reader=self.reader,
            coordinates=self.likelihood.coordinates,
            point=self.optimum.point,
            whitener=invert_upper(self.optimum.information_root)[:, self.n_nuisance :],
        )


def settled(optimum: Optimum | None) -> Optimum:
    if optimum is None or not optimum.is_settled:
        raise LinealError("The fit did not converge. Use fewer terms, merge rare categories, or check extreme values.")
    return optimum


@dataclass(frozen=True, eq=False, kw_only=True)
class VectorScores(RowScores):
    """`whitener` takes a score from the coordinates of the search to those in which the information is the identity."""

    reader: RowReader
    coordinates: Coordinates
    point: Array
    whitener: Array

    def on(self, problem: LoadedProblem) -> ScoredRows:
        return _VectorRows(self, problem)


class _VectorRows(ScoredRows):
    fit: VectorScores

    def spans(self) -> Iterator[tuple[slice, Array]]:
        rows = RowsAt(self.fit.coordinates, self.fit.point, self.fit.reader.on(self.problem))
        for span, scores in rows.scores():
            yield span, np.dot(scores, self.fit.whitener)
