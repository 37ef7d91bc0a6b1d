"""Stepwise search by an information criterion."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from lineal.analysis.requirements import (
    require,
    require_model,
    require_working_model,
)
from lineal.display.blocks import Block, Heading, tabulate
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, listing, require_choice
from lineal.formula.parse import parse_formula
from lineal.formula.terms import expand, updated
from lineal.models.core.model import Model
from lineal.models.core.term_search import Score, Scorer, TermSearch
from lineal.numerics.runtime.progress import with_progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NO_LIKELIHOOD = "It needs the plain likelihood of lm or glm, which gls, quasi and Firth fits lack. Search with those."
SEARCHED = "The terms were chosen by a search, which these p-values and intervals ignore: they are too optimistic."


@dataclass(frozen=True, eq=False, repr=False)
class Stepwise(Result):
    """The result of `step`: the path, and the final `model`."""

    model: Model
    path: pd.DataFrame
    criterion: str

    def tidy(self) -> pd.DataFrame:
        return self.path.copy()

    def blocks(self) -> list[Block]:
        headings = {"step": "Step", "action": "", self.criterion: self.criterion.upper()}
        notes = [
            "The criterion is the likelihood's, so the fit's robust errors play no part in the search."
        ] * self.model.estimates.is_robust
        table = tabulate(self.path, headings, decimals={self.criterion: 2}, notes=notes)
        return [Heading(f"Stepwise search by {self.criterion.upper()}"), table, *self.model.blocks()]

    def plot(self) -> "Figure":
        from lineal.display.plots import style

        with style.panels() as (figure, (axes,)):
            axes.plot(self.path[self.criterion], "o-", color=style.BLUE, ms=4)
            style.category_ticks(
                axes, [f"{action} {term}".strip() for action, term in self.path[["action", "term"]].to_numpy()]
            )
            axes.set(ylabel=self.criterion.upper())
        return figure


def step(
    fit: Model, *, direction: str = "both", scope: str | Mapping[str, str] | None = None, criterion: str = "aic"
) -> Stepwise:
    """Add or drop one term at a time while "aic" or "bic" falls, going "forward", "backward" or "both" ways.

    `scope` is a formula of the terms that may be added, or {"lower": ..., "upper": ...}; a dot stands for the fit's
    terms. An interaction is never in without its parts, and all models use the rows that are complete for the largest.

    >>> li.step(li.lm("mpg ~ .", li.dataset("mtcars"))).model.formula
    'mpg ~ wt + qsec + am'
    """
    require_choice("direction", direction, ("both", "forward", "backward"))
    require_choice("criterion", criterion := criterion.lower(), ("aic", "bic"))
    start = require_model(fit, "step")
    require(start, TermSearch, "step", _NO_LIKELIHOOD)
    require_working_model(start, "step", 1)
    limits = dict(scope) if isinstance(scope, Mapping) else {"upper": scope}
    require_choice("scope", next(iter(limits.keys() - {"lower", "upper"}), "upper"), ("lower", "upper"))
    own = start.problem.design.terms

    def right_side(key: str) -> str:
        return (
            expand(parse_formula(updated(own, ". ~ " + (limits.get(key) or "1").rpartition("~")[2])))
            .written()
            .partition("~")[2]
        )

    upper = start.problem
    if limits.get("upper") or not own.intercept:
        upper = upper.updated(f". ~ . + {right_side('upper')} + 1", rows_of=[upper])
    if upper.n_rows < start.problem.n_rows:
        start = start.refit(start.problem.updated(". ~ .", rows_of=[upper]))
    every = upper.design.terms.terms
    position = {frozenset(term): t for t, term in enumerate(every)}
    lower = expand(parse_formula("~" + right_side("lower"))).terms if limits.get("lower") else ()
    if absent := [":".join(node.text for node in term) for term in lower if set(term) not in map(set, own.terms)]:
        raise LinealError(f"The lower scope has {listing(absent)}, which the starting model lacks. Add it there.")
    if direction == "forward" and len(every) == len(own.terms):
        raise LinealError("There is nothing to add. Give scope= a formula of the candidates, such as '~ x + z'.")

    search = require(start, TermSearch, "step", _NO_LIKELIHOOD)
    scorer, terms = search.scorer(upper), [position[frozenset(term)] for term in own.terms]
    penalty, extra = 2 if criterion == "aic" else math.log(start.n), search.n_other_parameters
    first = scorer.score(terms)
    if first[1] != start.estimates.rank or abs(first[0] + 2 * search.log_lik) > 1e-5 * (1 + abs(first[0])):
        raise LinealError(
            "An interaction in the starting model lacks a part that the scope has. Add its lower-order terms."
        )
    fixed = {position[frozenset(term)] for term in lower}
    moves = [
        ("start", "", first),
        *with_progress(_walk(scorer, terms, first, fixed, direction, penalty, start.n), None, "Steps"),
    ]
    columns = {"step": range(len(moves)), "action": [move[0] for move in moves], "term": [move[1] for move in moves]}
    columns["df_residual"] = [start.n - rank for _, _, (_, rank) in moves]
    values = {criterion: [value + penalty * (rank + extra) for _, _, (value, rank) in moves]}
    final = start.problem.updated(own.written(every[t] for t in terms), rows_of=[upper])
    return Stepwise(start.refit(final.with_caveat(SEARCHED)), tidy_frame(columns | values), criterion)


def _walk(
    scorer: Scorer, terms: list[int], score: Score, fixed: set[int], direction: str, penalty: float, n: int
) -> Iterator[tuple[str, str, Score]]:
    """Change `terms` in place, yielding each move."""
    design = scorer.design.terms
    above = [set(design.containing(t)) for t in range(len(design.terms))]
    for _ in range(1000):
        inside = set(terms)
        blocked = set().union(*(above[t] for t in range(len(above)) if t not in inside))
        drops = [t for t in terms if t not in fixed and not above[t] & inside] * (direction != "forward")
        adds = [t for t in range(len(above)) if t not in inside and t not in blocked] * (direction != "backward")
        scores = dict(zip(drops + adds, scorer.neighbours(terms, drops + adds), strict=True))
        useful = {t: value + penalty * rank for t, (value, rank) in scores.items() if rank != score[1] and rank < n}
        better = [t for t, value in useful.items() if value < score[0] + penalty * score[1] - 1e-9]
        redundant = [t for t in drops if scores[t][1] == score[1]]  # As in R, the last of these goes first.
        if not (better or redundant):
            return
        chosen = redundant[-1] if redundant else min(better, key=useful.__getitem__)
        terms[:] = [t for t in terms if t != chosen] if chosen in inside else [*terms, chosen]
        score = scores[chosen]
        yield "drop" if chosen in inside else "add", design.labels[chosen], score
