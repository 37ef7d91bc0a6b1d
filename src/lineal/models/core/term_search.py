"""The capability of scoring models made of some of a design's terms, which a stepwise search needs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lineal.formula.design import Design
from lineal.models.core.problem import Problem
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.least_squares import Solution, alias_floors, solve
from lineal.numerics.linalg.row_summary import Summary


class Score(NamedTuple):
    """A model's −2 log-likelihood, and its number of estimable coefficients."""

    minus_twice_log_lik: float
    rank: int


class Scorer(ABC):
    """Scores subsets of the terms of a `design` that has an intercept, whether or not the models have one."""

    def __init__(self, design: Design, summary: Summary, *, has_intercept: bool) -> None:
        self.design = design
        self.summary = summary
        self.has_intercept = has_intercept
        self.floors = alias_floors(summary, design.columns, design.derived)
        self._of_factors = [all(node in design.codings for node in term) for term in design.terms.terms]

    @abstractmethod
    def score(self, terms: Sequence[int]) -> Score:
        """Score the model that has these terms."""

    def neighbours(self, terms: list[int], moves: list[int]) -> list[Score]:
        """Score the model with each of `moves` dropped if it is among the terms, or added if it is not."""
        return [self.score(toggled(terms, move)) for move in moves]

    def solved(self, terms: Sequence[int], responses: Sequence[int]) -> Solution:
        """Regress some of the summary's columns on the terms."""
        columns = self._columns(terms)
        return solve(self.summary, columns, np.array(responses, int), self.floors[columns])

    def _columns(self, terms: Sequence[int]) -> Array:
        columns = [j for term in sorted(terms) for j in self.design.term_columns[term]]
        # Without an intercept, a factor's indicators still span one.
        if self.has_intercept or any(self._of_factors[term] for term in terms):
            columns.insert(0, 0)
        return np.array(columns, int)


def toggled(terms: list[int], move: int) -> list[int]:
    return sorted(set(terms) ^ {move})


@dataclass(frozen=True)
class TermSearch:
    """A likelihood that can be compared between any sets of terms.

    Attributes:
        scorer: A function that gives the scorer of the largest model's problem, which is on the fit's rows.
        log_lik: The fit's own log-likelihood.
        n_other_parameters: The number of parameters that are not coefficients.
        n_cases: The sample's size for the criterion, if that is not its number of rows.
    """

    scorer: Callable[[Problem], Scorer]
    log_lik: float
    n_other_parameters: int
    n_cases: float | None = None
