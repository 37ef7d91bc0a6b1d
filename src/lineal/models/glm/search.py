"""Scores of a generalised linear model's submodels, each from a fit of its own."""

from collections.abc import Sequence

from lineal.models.core.problem import Problem
from lineal.models.core.term_search import Score, Scorer, toggled
from lineal.models.glm.fitting import design_summary, optimum_of, with_best_theta
from lineal.numerics.glm.likelihood import Likelihood
from lineal.numerics.runtime.parallel import in_parallel

_FEWEST_ROWS_FOR_THREADS = 5000


class GeneralisedScorer(Scorer):
    """`saturated` is −2 log-likelihood at a deviance of zero, which is the same for every model of a fixed family."""

    def __init__(
        self, largest: Problem, likelihood: Likelihood, *, has_intercept: bool, estimates_theta: bool, saturated: float
    ) -> None:
        super().__init__(largest.design, design_summary(likelihood), has_intercept=has_intercept)
        self._likelihood = likelihood
        self._estimates_theta = estimates_theta
        self._saturated = saturated
        self._uses_threads = not largest.is_streamed and largest.n > _FEWEST_ROWS_FOR_THREADS

    def score(self, terms: Sequence[int]) -> Score:
        solution = self.solved(terms, [])
        free = solution.predictors[solution.kept]
        likelihood = self._likelihood
        optimum = optimum_of(likelihood, free)
        if self._estimates_theta:
            likelihood, optimum = with_best_theta(likelihood, free, optimum)
        if self._estimates_theta or likelihood.family.has_scale:
            return Score(-2 * likelihood.goodness_of_fit(optimum.point).log_lik, solution.rank)
        return Score(self._saturated + optimum.deviance, solution.rank)

    def neighbours(self, terms: list[int], moves: list[int]) -> list[Score]:
        if not self._uses_threads:
            return super().neighbours(terms, moves)
        return list(in_parallel(self.score, [toggled(terms, move) for move in moves]))
