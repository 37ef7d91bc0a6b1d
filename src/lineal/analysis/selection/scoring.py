"""−2 log-likelihood and rank of models made of some of a design's terms, without refitting where that is possible."""

import math
from collections.abc import Sequence

import numpy as np

from lineal.models.core.problem import Problem
from lineal.models.core.regression import Regression
from lineal.models.glm.fitting import likelihood_of, plain_summary, reached, with_best_theta
from lineal.models.glm.glm import GeneralisedModel
from lineal.models.linear.lm import least_squares
from lineal.numerics.arrays import Array, column_norms, row_norms
from lineal.numerics.glm.families import normal_log_lik
from lineal.numerics.linalg.least_squares import Solution, alias_floors, solve
from lineal.numerics.runtime.parallel import in_parallel

Score = tuple[float, int]


class Scorer:
    """`upper` has every term in play, and always an intercept; `start` is on the same rows."""

    def __init__(self, upper: Problem, start: Regression) -> None:
        self.design, self.start = upper.design, start
        if isinstance(start, GeneralisedModel):
            self.likelihood = likelihood_of(upper, start.family, start.settings.link)
            self.summary = plain_summary(self.likelihood)
        else:
            self.summary = (start.solution if upper is start.problem else least_squares(upper)).summary
            self.constant = -2 * normal_log_lik(start.n, start.n, upper.log_weights)
        self.floors = np.append(alias_floors(self.summary, self.design.columns, self.design.derived), 0)
        self.of_factors = [all(node in self.design.codings for node in term) for term in self.design.terms.terms]

    def columns(self, terms: Sequence[int]) -> Array:
        """Without an intercept, a factor's indicators still span one."""
        ones = self.start.problem.design.terms.intercept or any(self.of_factors[t] for t in terms)
        return np.array([*range(ones), *(j for t in sorted(terms) for j in self.design.term_columns[t])], int)

    def solved(self, terms: Sequence[int], others: Sequence[int]) -> Solution:
        columns = self.columns(terms)
        return solve(self.summary, columns, np.array(others, int), self.floors[columns])

    def _of_rss(self, rss: float) -> float:
        return self.constant + self.start.n * math.log(max(rss, 1e-300) / self.start.n)

    def score(self, terms: Sequence[int]) -> Score:
        start = self.start
        if not isinstance(start, GeneralisedModel):
            solution = self.solved(terms, [len(self.design.columns)])
            return self._of_rss(solution.rss[0]), solution.rank
        solution = self.solved(terms, [])
        free, likelihood = solution.predictors[solution.kept], self.likelihood
        outcome = reached(likelihood, free)
        if start.settings.estimates_theta:
            likelihood, outcome = with_best_theta(likelihood, free, outcome)
        if start.settings.estimates_theta or likelihood.family.has_scale:
            return -2 * likelihood.fit_at(outcome.point)[1], solution.rank
        return outcome.deviance - start.deviance - 2 * start.log_lik, solution.rank

    def neighbours(self, terms: list[int], moves: list[int]) -> list[Score]:
        """The score with each of `moves` dropped or added. One factorisation serves all that are single columns."""
        quick: dict[int, Score] = {}
        if not self.start.is_generalised and self.start.problem.design.terms.intercept:
            single = {t: self.design.term_columns[t][0] for t in moves if self.design.widths[t] == 1}
            adds = [t for t in single if t not in terms]
            base = self.solved(terms, [*(single[t] for t in adds), len(self.design.columns)])
            left, rss = base.residual_root, float(base.rss[-1])
            if not base.aliased.any():
                rises = dict(
                    zip(
                        base.predictors.tolist(),
                        ((base.coef[:, -1] / row_norms(base.inverse)) ** 2).tolist(),
                        strict=True,
                    )
                )
                quick |= {t: (self._of_rss(rss + rises[j]), base.rank - 1) for t, j in single.items() if j in rises}
            lengths = column_norms(left[:, :-1])
            new = lengths > self.floors[[single[t] for t in adds]]
            slopes = np.where(new, left[:, -1] @ left[:, :-1] / np.where(new, lengths, 1) ** 2, 0)
            after = column_norms(left[:, -1:] - left[:, :-1] * slopes) ** 2
            quick |= {
                t: (self._of_rss(v), base.rank + n) for t, v, n in zip(adds, after.tolist(), new.tolist(), strict=True)
            }
        slow = [t for t in moves if t not in quick]
        run = (
            in_parallel
            if self.start.is_generalised and self.start.n > 5000 and not self.start.problem.streamed
            else map
        )
        quick |= zip(slow, run(self.score, [sorted(set(terms) ^ {t}) for t in slow]), strict=True)
        return [quick[t] for t in moves]
