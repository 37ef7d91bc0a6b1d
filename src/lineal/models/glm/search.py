"""Scores of a generalised linear model's submodels.

Of the neighbours of one rank, only the best can win a step. One scoring step and one shared pass show which are
contenders, and only those are fitted.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lineal.models.core.problem import Problem
from lineal.models.core.term_search import Score, Scorer, toggled
from lineal.models.glm.fitting import design_summary, optimum_of, with_best_theta
from lineal.numerics.arrays import Array
from lineal.numerics.glm.irls import Optimum
from lineal.numerics.glm.likelihood import Likelihood
from lineal.numerics.linalg.least_squares import solve

# The deviance may fall by this many times what a second step promises. Tiny samples near separation reach about 40.
_FURTHER_FALL = 500
_FURTHER_FALL_OF_SMALLER = 50  # A model within one that has a maximum is not separated.
_TIE = 1e-8  # Deviances that differ by this share may be in either order.


class _FirstStep(NamedTuple):
    """A model after one scoring step from a neighbour's maximum.

    Attributes:
        columns: Its columns that are not aliased.
        coef: The coefficients, on all the largest model's columns.
        root: A root of the inverse of its information at the neighbour's maximum.
        deviance: Its deviance if the likelihood were quadratic.
    """

    columns: Array
    coef: Array
    root: Array
    deviance: float


class _Fitted(NamedTuple):
    score: Score
    deviance: float


class GeneralisedScorer(Scorer):
    """`saturated` is −2 log-likelihood at a deviance of zero, which is the same for every model of a fixed family."""

    def __init__(
        self, largest: Problem, likelihood: Likelihood, *, has_intercept: bool, estimates_theta: bool, saturated: float
    ) -> None:
        super().__init__(largest.design, design_summary(likelihood), has_intercept=has_intercept)
        self._likelihood = likelihood
        self._estimates_theta = estimates_theta
        self._saturated = saturated
        self._has_aliasing = bool(self.solved(range(len(self.design.term_columns)), []).aliased.any())
        self._known_coef: dict[bytes, Array] = {}

    def score(self, terms: Sequence[int]) -> Score:
        return self._fitted(self._independent_columns(terms), None).score

    def neighbours(self, terms: list[int], moves: list[int]) -> list[Score]:
        """A neighbour that is worse than another of its rank may be given an infinite score."""
        columns = self._independent_columns(terms)
        known = self._known_coef.get(columns.tobytes())
        current = optimum_of(self._likelihood, columns, None if known is None else self._likelihood.point(known))
        if not moves or not current.converged:  # Under separation, the likelihood is too flat to start from.
            return super().neighbours(terms, moves)
        steps = [_first_step(current, self._independent_columns(toggled(terms, move))) for move in moves]
        floors = self._deviance_floors(steps, len(columns))

        scores = [Score(math.inf, len(step.columns)) for step in steps]
        least_of_rank: dict[int, float] = {}
        for i in np.argsort(floors).tolist():
            rank = scores[i].rank
            least = least_of_rank.get(rank, math.inf)
            if rank == len(columns) or floors[i] <= least * (1 + _TIE):
                fitted = self._fitted(steps[i].columns, steps[i].coef)
                scores[i] = fitted.score
                least_of_rank[rank] = min(least, fitted.deviance)
        return scores

    def _deviance_floors(self, steps: list[_FirstStep], current_rank: int) -> Array:
        """Return a deviance below which each model will not go. It is lower, the less quadratic the likelihood."""
        if self._estimates_theta:  # Each model has its own θ, and so its own scale of deviance.
            return np.full(len(steps), -np.inf)
        deviances, scores = self._likelihood.deviances_and_scores(np.array([step.coef for step in steps]))
        promised = np.array([np.sum((score[s.columns] @ s.root) ** 2) for score, s in zip(scores, steps, strict=True)])
        surprise = np.abs(deviances - [step.deviance for step in steps])
        is_smaller = [len(step.columns) < current_rank for step in steps]
        floors = deviances - np.where(is_smaller, _FURTHER_FALL_OF_SMALLER, _FURTHER_FALL) * promised - surprise
        return np.where(np.isfinite(floors), floors, -np.inf)

    def _independent_columns(self, terms: Sequence[int]) -> Array:
        if not self._has_aliasing:
            return self._columns(terms)
        solution = self.solved(terms, [])
        return np.asarray(solution.predictors[solution.kept])

    def _fitted(self, columns: Array, start: Array | None) -> _Fitted:
        likelihood, places = self._likelihood.narrowed(columns)
        free = np.flatnonzero(np.isin(places, columns))
        optimum = optimum_of(likelihood, free, None if start is None else likelihood.point(start[places]))
        if self._estimates_theta:
            likelihood, optimum = with_best_theta(likelihood, free, optimum)
        if optimum.converged:
            coef = np.zeros(self._likelihood.width)
            coef[places] = optimum.point.coef
            self._known_coef[columns.tobytes()] = coef
        minus_twice_log_lik = self._saturated + optimum.deviance
        if self._estimates_theta or likelihood.family.has_scale:
            minus_twice_log_lik = -2 * likelihood.goodness_of_fit(optimum.point).log_lik
        return _Fitted(Score(minus_twice_log_lik, len(free)), optimum.deviance)


def _first_step(neighbour: Optimum, columns: Array) -> _FirstStep:
    """Regress a neighbour's working response on other columns. Its summary has them all, so no pass is needed."""
    coef = np.append(neighbour.point.coef, 1)  # The summary's last column is the working residual.
    is_other = coef != 0
    is_other[columns] = False
    others = np.flatnonzero(is_other)
    solution = solve(neighbour.summary, columns, others, np.zeros(len(columns)))
    squares_before = np.sum(neighbour.summary.root[:, -1] ** 2)
    squares_after = np.sum((solution.residual_root @ coef[others]) ** 2)
    coef[columns] += solution.coef @ coef[others]
    coef[others] = 0
    deviance = neighbour.deviance + squares_after - squares_before
    return _FirstStep(columns, coef[:-1], solution.spread(solution.inverse), deviance)
