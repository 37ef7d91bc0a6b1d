"""Stepwise search by an information criterion."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

import pandas as pd

from lineal.analysis.requirements import require, require_model, require_working_model
from lineal.analysis.selection.scope import Direction, Scope, read_scope, term_keys
from lineal.display import apa
from lineal.display.blocks import Block, Heading
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tabulate import tabulate
from lineal.display.tidy import Columns, records, tidy_frame
from lineal.errors import LinealError, require_choice
from lineal.formula.labels import named_term
from lineal.formula.syntax import Formula
from lineal.formula.terms import Terms
from lineal.models.core.model import Model
from lineal.models.core.problem import Problem
from lineal.models.core.residuals import WorkingModel
from lineal.models.core.term_search import Score, Scorer, TermSearch
from lineal.models.core.wording import terms_in_words
from lineal.numerics.runtime.progress import with_progress
from lineal.options import chosen
from lineal.prose import join, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Criterion = Literal["aic", "bic"]

SEARCHED = say("The terms were chosen by a search, which these p-values and intervals ignore: they are too optimistic.")
_NO_LIKELIHOOD = (
    "It needs the plain likelihood of lm or glm, which mixed, gls, quasi and Firth fits lack. Search with those."
)
_MOST_STEPS = 1000
_LEAST_IMPROVEMENT = 1e-9  # A smaller fall in the criterion may be rounding error.
_RELATIVE_LIKELIHOOD_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False, repr=False)
class Stepwise(Result):
    """The result of `step`: the path, and the final `model`."""

    model: Model
    columns: Columns
    criterion: Criterion
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        """Return a row for the starting model, and one for each step."""
        return tidy_frame(self.columns)

    def blocks(self) -> list[Block]:
        headings = {"step": "Step", "action": paper_only("Action"), "term": paper_only("Term")}
        table = tabulate(self.columns, headings, notes=self.notes)
        return [Heading(say("Stepwise search by {}", self.criterion.upper())), table, *self.model.blocks()]

    def _statements(self) -> list[Statement]:
        name = self.criterion.upper()
        rows = records(self.columns)
        figures = [say("{} = {}", name, apa.fixed(row[self.criterion], 1)) for row in rows]
        outcome = say("A stepwise search by {} chose {}, {}.", name, terms_in_words(self.model.problem), figures[-1])
        moves = [Statement("", words, [row["term"]]) for row, words in zip(rows[1:], figures[1:], strict=True)]
        return [Statement(outcome, figures[-1], ["(Model)"]), *moves]

    def plot(self) -> "Figure":
        """Draw the criterion after each step."""
        from lineal.display.plots import style

        labels = [join(" ", [row["action"], row["term"]]) for row in records(self.columns)]
        with style.panels() as (figure, (axes,)):
            axes.plot(self.columns[self.criterion], "o-", color=style.BLUE, ms=4)
            style.category_ticks(axes, labels)
            axes.set(ylabel=self.criterion.upper())
        return figure


def step(fit: Model, *, direction: Direction = "both", scope: Scope = None, criterion: Criterion = "aic") -> Stepwise:
    """Add or drop one term at a time while "aic" or "bic" falls, going "forward", "backward" or "both" ways.

    `scope` is a formula or a fit with the terms that may be added, or {"lower": ..., "upper": ...}, where the lower
    has those that must stay. In "y ~ ." the dot stands for all the data's other columns. Where no response is written,
    as in "~ . + z" or "~ .^2", it stands for the fit's terms.

    An interaction is never in without its parts, and all models use the rows that are complete for the largest.

    >>> cars = li.dataset("mtcars")
    >>> li.step(li.lm("mpg ~ .", cars)).model.formula
    'mpg ~ wt + qsec + am'
    >>> li.step(li.lm("mpg ~ 1", cars), scope="mpg ~ .").model.formula
    'mpg ~ wt + cyl + hp'
    """
    require_choice("direction", direction, get_args(Direction))
    criterion = chosen("criterion", criterion, get_args(Criterion))
    start = require_model(fit, "step")
    require(start, TermSearch, "step", _NO_LIKELIHOOD)
    if start.capability(WorkingModel):
        require_working_model(start, "step", least_df=1)
    limits = read_scope(scope, start.problem, direction)

    largest = _largest_problem(start.problem, limits.upper)
    if largest.n_rows < start.problem.n_rows:
        start = start.refit(start.problem.updated(". ~ .", rows_of=[largest]))
    likelihood = require(start, TermSearch, "step", _NO_LIKELIHOOD)
    n = likelihood.n_cases or start.n
    positions = {key: position for position, key in enumerate(term_keys(largest.terms))}
    search = _Search(
        likelihood.scorer(largest),
        terms=[positions[key] for key in term_keys(start.problem.terms)],
        fixed={positions[key] for key in limits.lower},
        direction=direction,
        penalty=2 if criterion == "aic" else math.log(n),
        n=n,
    )
    _require_same_model(search.score, start, likelihood)

    moves = [_Move("start", "", search.score)]
    moves += with_progress(search.moves(), None, "Steps")
    names = {str(name): name for name in (named_term(term, largest.frame.labels) for term in largest.terms.terms)}
    path = {
        "step": range(len(moves)),
        "action": [move.action for move in moves],
        "term": [names.get(move.term, "") for move in moves],
        "df_residual": [n - move.score.rank for move in moves],
        criterion: [search.criterion(move.score, likelihood.n_other_parameters) for move in moves],
    }

    chosen_formula = start.problem.terms.written(largest.terms.terms[term] for term in search.terms)
    final = start.refit(start.problem.updated(chosen_formula, rows_of=[largest]).with_caveat(SEARCHED))
    notes = list(limits.notes)
    if final.estimates.is_robust:
        notes.append("The criterion is the likelihood's, so the fit's robust errors play no part in the search.")
    return Stepwise(final, path, criterion, notes)


def _largest_problem(start: Problem, upper: Terms | None) -> Problem:
    """Return the problem with every term that the search may use, and with the intercept that a scorer needs."""
    if upper is None and start.terms.intercept:
        return start
    if upper is None:
        return start.updated(". ~ . + 1", rows_of=[start])
    without_response = replace(upper, formula=Formula(None, upper.formula.right))
    candidates = without_response.written().removeprefix("~ ")
    return start.updated(f". ~ . + {candidates} + 1", rows_of=[start])


def _require_same_model(score: Score, start: Model, likelihood: TermSearch) -> None:
    """Refuse a starting model whose terms span other columns once they are coded as part of the largest model."""
    gap = abs(score.minus_twice_log_lik + 2 * likelihood.log_lik)
    tolerance = _RELATIVE_LIKELIHOOD_TOLERANCE * (1 + abs(score.minus_twice_log_lik))
    if score.rank != start.estimates.rank or gap > tolerance:
        raise LinealError(
            "An interaction in the starting model lacks a part that the scope has. Add its lower-order terms."
        )


class _Move(NamedTuple):
    """A step of the search, and the score of the model after it."""

    action: Literal["start", "add", "drop"]
    term: str
    score: Score


class _Search:
    """A stepwise search. `terms` are the current model's, as positions in the largest, and `score` is its score."""

    def __init__(
        self, scorer: Scorer, *, terms: list[int], fixed: set[int], direction: Direction, penalty: float, n: float
    ) -> None:
        """`fixed` terms are never dropped, and `penalty` is what each parameter adds to the criterion."""
        self.terms = terms
        self.score = scorer.score(terms)
        self._scorer = scorer
        self._fixed = fixed
        self._direction = direction
        self._penalty = penalty
        self._n = n
        every_term = scorer.design.terms
        self._labels = every_term.labels
        self._containing = [set(every_term.containing(term)) for term in range(len(self._labels))]

    def criterion(self, score: Score, n_other_parameters: int = 0) -> float:
        """Return a model's criterion. Parameters that all the models share make no difference to a comparison."""
        return score.minus_twice_log_lik + self._penalty * (score.rank + n_other_parameters)

    def moves(self) -> Iterator[_Move]:
        """Take steps until none improves the model, and yield each."""
        for _ in range(_MOST_STEPS):
            droppable = self._droppable()
            candidates = droppable + self._addable()
            scores = dict(zip(candidates, self._scorer.neighbours(self.terms, candidates), strict=True))
            term = self._best(scores, droppable)
            if term is None:
                return
            self.score = scores[term]
            if term in self.terms:
                self.terms.remove(term)
                yield _Move("drop", self._labels[term], self.score)
            else:
                self.terms.append(term)
                yield _Move("add", self._labels[term], self.score)

    def _droppable(self) -> list[int]:
        """Return the model's terms that are neither fixed nor part of one of its interactions."""
        if self._direction == "forward":
            return []
        inside = set(self.terms)
        return [term for term in self.terms if term not in self._fixed and self._containing[term].isdisjoint(inside)]

    def _addable(self) -> list[int]:
        """Return the terms outside the model whose lower-order terms are all in it."""
        if self._direction == "backward":
            return []
        outside = set(range(len(self._labels))).difference(self.terms)
        waiting = {interaction for term in outside for interaction in self._containing[term]}
        return sorted(outside - waiting)

    def _best(self, scores: dict[int, Score], droppable: list[int]) -> int | None:
        """Return the term to add or drop next, or None if the search is over."""
        aliased = [term for term in droppable if scores[term].rank == self.score.rank]
        if aliased:
            return aliased[-1]  # As in R, the last of these goes first.

        to_beat = self.criterion(self.score) - _LEAST_IMPROVEMENT
        better = []
        for term, score in scores.items():
            changes_model = score.rank != self.score.rank
            is_saturated = score.rank >= self._n
            if changes_model and not is_saturated and self.criterion(score) < to_beat:
                better.append(term)
        return min(better, key=lambda term: self.criterion(scores[term]), default=None)
