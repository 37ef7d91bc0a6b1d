"""Scores of linear submodels, all from one summary of the rows."""

import math
from collections.abc import Sequence

import numpy as np

from lineal.models.core.problem import Problem
from lineal.models.core.term_search import Score, Scorer, toggled
from lineal.numerics.arrays import column_norms, row_norms
from lineal.numerics.glm.families import normal_log_lik
from lineal.numerics.linalg.row_summary import Summary


class LinearScorer(Scorer):
    def __init__(self, largest: Problem, summary: Summary, *, has_intercept: bool) -> None:
        super().__init__(largest.design, summary, has_intercept=has_intercept)
        self._n = largest.n
        self._response = len(largest.design.columns)
        self._at_unit_variance = -2 * normal_log_lik(largest.n, largest.n, largest.log_weights)

    def _score_of(self, rss: float, rank: int) -> Score:
        return Score(self._at_unit_variance + self._n * math.log(max(rss, 1e-300) / self._n), rank)

    def score(self, terms: Sequence[int]) -> Score:
        solution = self.solved(terms, [self._response])
        return self._score_of(solution.rss[0], solution.rank)

    def neighbours(self, terms: list[int], moves: list[int]) -> list[Score]:
        quick = self._single_column_scores(terms, moves) if self.has_intercept else {}
        return [quick[move] if move in quick else self.score(toggled(terms, move)) for move in moves]

    def _single_column_scores(self, terms: list[int], moves: list[int]) -> dict[int, Score]:
        """One factorisation scores every move that adds or drops a single column."""
        column_of = {move: self.design.term_columns[move][0] for move in moves if self.design.widths[move] == 1}
        additions = [move for move in column_of if move not in terms]
        added_columns = [column_of[move] for move in additions]
        current = self.solved(terms, [*added_columns, self._response])
        scores = {}

        if not current.aliased.any():  # Dropping a column raises the sum of squares by its t² σ².
            rss = float(current.rss[-1])
            rises = (current.coef[:, -1] / row_norms(current.inverse)) ** 2
            rise_of = dict(zip(current.predictors.tolist(), rises.tolist(), strict=True))
            for move, column in column_of.items():
                if column in rise_of:
                    scores[move] = self._score_of(rss + rise_of[column], current.rank - 1)

        # Adding one regresses the response's residual on the column's.
        candidates = current.residual_root[:, :-1]
        residual = current.residual_root[:, -1]
        lengths = column_norms(candidates)
        is_new = lengths > self.floors[added_columns]
        slopes = np.where(is_new, residual @ candidates / np.where(is_new, lengths, 1) ** 2, 0)
        remaining = column_norms(residual[:, None] - candidates * slopes) ** 2
        for move, rss, adds_rank in zip(additions, remaining.tolist(), is_new.tolist(), strict=True):
            scores[move] = self._score_of(rss, current.rank + int(adds_rank))
        return scores
