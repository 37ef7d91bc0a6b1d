"""Forward selection with permutation tests and two stopping rules (Blanchet, Legendre and Borcard, 2008)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from lineal.analysis.requirements import require
from lineal.analysis.selection.step import SEARCHED
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.apa import seed_remark
from lineal.display.blocks import Block, Heading, Paragraph
from lineal.display.result import Result
from lineal.display.statements import Statement, labelled
from lineal.display.tabulate import tabulate
from lineal.display.tidy import Columns, records, tidy_frame
from lineal.errors import LinealError
from lineal.formula.design import Design
from lineal.formula.labels import named_term
from lineal.models.core.building import PerRow
from lineal.models.core.capabilities import SumsOfSquares
from lineal.models.core.fit import FormulaFit
from lineal.models.core.observed import with_responses
from lineal.models.linear.lm import lm
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import chosen_seed, in_batches
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.numerics.linalg.least_squares import Solution, solve
from lineal.prose import either, join, paper_only, say

# Values that differ by no more than these are equal but for rounding.
_NONE_ENTERED = "No term entered the model."
_R_SQUARED_TOLERANCE = 1e-12
_RELATIVE_F_TOLERANCE = 1e-10
_LEAST_RSS = 1e-300  # An exact fit gets a huge F, and not a division by zero.


@dataclass(frozen=True, eq=False, repr=False)
class ForwardSelection(Result):
    """The result of `forward_select`: the terms in their order of entry, and the final `model`."""

    model: FormulaFit
    columns: Columns
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        """Return a row for each term that entered, with its test."""
        return tidy_frame(self.columns)

    def blocks(self) -> list[Block]:
        heading = Heading(either(f"Forward selection: {self.model.formula}", say("Forward selection")))
        if not self.columns["term"]:
            return [heading, Paragraph(join(" ", [_NONE_ENTERED, *self.notes]))]
        headings = {"term": paper_only("Predictor"), "statistic": say("F")}
        return [heading, tabulate(self.columns, headings, notes=self.notes, stars=True)]

    def _statements(self) -> list[Statement]:
        statements = []
        for row in records(self.columns):
            gain = apa.bounded(row["r_squared_change"])
            statements.append(
                labelled(row["term"], say("ΔR² = {}, {}", gain, apa.test("F", row["statistic"], row["p_value"])))
            )
        return statements or [Statement(_NONE_ENTERED)]


def forward_select(
    formula: str,
    data: Data,
    *,
    alpha: float = 0.05,
    stop_at_global_r2: bool = True,
    permutations: int = 999,
    subset: PerRow = None,
    seed: int | None = None,
) -> ForwardSelection:
    """Add the term that explains most, until its p-value passes `alpha` or the adjusted R² would pass the full model's.

    Nothing is chosen unless the full model is itself significant. The response may be cbind() of several.

    >>> li.forward_select("mpg ~ .", li.dataset("mtcars"), stop_at_global_r2=False, seed=1).tidy()["term"].tolist()
    ['wt', 'cyl']
    """
    if not 0 < alpha <= 1 or (permutations + 1) * alpha < 1:
        raise LinealError(
            f"alpha={alpha} must be a probability that {permutations} permutations can reach. Use more of them."
        )
    seed = chosen_seed(seed)
    full = lm(formula, data, subset=subset)
    squares = require(full, SumsOfSquares, "forward_select", "It needs a fit by least squares.")
    design = full.problem.design
    matrix = with_responses(full.problem.loaded("forward_select"))
    if not design.terms.intercept or not design.widths or not squares.df_residual:
        raise LinealError(
            "forward_select needs an intercept, some terms, and more rows than coefficients. Change the formula."
        )

    names: list[str] = [named_term(term, full.problem.frame.labels) for term in design.terms.terms]
    search = _Search(design, names, squares, matrix, permutations, seed)
    reason = search.run(alpha, stop_at_global_r2=stop_at_global_r2)

    chosen_formula = design.terms.written(design.terms.terms[term] for term in search.terms)
    final = full.problem.updated(chosen_formula, rows_of=[full.problem]).with_caveat(SEARCHED)
    columns = {name: [getattr(entry, name) for entry in search.entries] for name in _Entry._fields}
    notes = [
        say("Stopped: {}.", reason),
        say("The p-values are from {} permutations of the residuals{}.", permutations, seed_remark(seed)),
        *full.problem.notes(),
    ]
    return ForwardSelection(full.refit(final), columns, notes)


class _Entry(NamedTuple):
    """A term's entry into the model, which is a row of the result's table."""

    term: str
    r_squared_change: float
    r_squared: float
    adj_r_squared: float
    statistic: float
    df: int
    p_value: float


class _Search:
    """A forward search. `terms` are the positions of those that have entered so far, and `entries` their tests."""

    def __init__(
        self,
        design: Design,
        names: list[str],
        squares: SumsOfSquares,
        matrix: ImplicitMatrix,
        permutations: int,
        seed: int,
    ) -> None:
        self.terms: list[int] = []
        self.entries: list[_Entry] = []
        self._design = design
        self._names = names
        self._full = squares.solution
        self._n = squares.n
        self._matrix = matrix
        self._permutations = permutations
        self._seed = seed
        self._current = self._solved([])
        self._total_sum_of_squares = self._current.rss.sum()

    def run(self, alpha: float, *, stop_at_global_r2: bool) -> str:
        """Add terms until a rule stops the search, and return the reason in words."""
        _, overall_p_value = _permutation_test(self._matrix, self._current, self._full, self._permutations, self._seed)
        if overall_p_value > alpha:
            return say("the full model is not significant ({})", apa.p(overall_p_value))

        full_r_squared = self._adj_r_squared(self._full)
        while candidates := self._candidates():
            best = max(candidates, key=lambda term: self._mean_square_added(candidates[term]))
            entry = self._entry(best, candidates[best])
            if entry.p_value > alpha:
                return say("the next term, {}, has {}", entry.term, apa.p(entry.p_value))
            if stop_at_global_r2 and entry.adj_r_squared > full_r_squared + _R_SQUARED_TOLERANCE:
                return say(
                    "with {}, the adjusted R² would pass the full model's {}",
                    entry.term,
                    apa.bounded(full_r_squared, 3),
                )
            self.terms.append(best)
            self.entries.append(entry)
            self._current = candidates[best]
        return "no term is left"

    def _candidates(self) -> dict[int, Solution]:
        """Fit the model with each term that may enter. It must add a column, and an interaction waits for its parts."""
        outside = [term for term in range(len(self._design.widths)) if term not in self.terms]
        waiting = {interaction for term in outside for interaction in self._design.terms.containing(term)}
        solutions = {term: self._solved([*self.terms, term]) for term in outside if term not in waiting}
        return {term: solution for term, solution in solutions.items() if solution.rank > self._current.rank}

    def _entry(self, term: int, larger: Solution) -> _Entry:
        seed = self._seed + len(self.terms) + 1
        statistic, p_value = _permutation_test(self._matrix, self._current, larger, self._permutations, seed)
        return _Entry(
            term=self._names[term],
            r_squared_change=(self._current.rss.sum() - larger.rss.sum()) / self._total_sum_of_squares,
            r_squared=1 - larger.rss.sum() / self._total_sum_of_squares,
            adj_r_squared=self._adj_r_squared(larger),
            statistic=statistic,
            df=larger.rank - self._current.rank,
            p_value=p_value,
        )

    def _solved(self, terms: list[int]) -> Solution:
        term_columns = [column for term in terms for column in self._design.term_columns[term]]
        columns = np.array([0, *term_columns])
        return solve(self._full.summary, columns, self._full.responses, self._full.floors[columns])

    def _mean_square_added(self, larger: Solution) -> float:
        return float((self._current.rss.sum() - larger.rss.sum()) / (larger.rank - self._current.rank))

    def _adj_r_squared(self, solution: Solution) -> float:
        residual_share = solution.rss.sum() / self._total_sum_of_squares
        return float(1 - residual_share * (self._n - 1) / (self._n - solution.rank))


def _permutation_test(
    matrix: ImplicitMatrix, smaller: Solution, larger: Solution, permutations: int, seed: int
) -> tuple[float, float]:
    """Return the F statistic of what the larger model adds, and its p-value.

    The smaller model's residuals are what is permuted (Freedman and Lane, 1983).
    """
    n = matrix.n_rows
    df = larger.rank - smaller.rank
    df_residual = n - larger.rank
    basis = matrix.times(larger.whitener(matrix.width))
    to_residuals = -smaller.shifted_fit()
    to_residuals[smaller.responses] = np.eye(len(smaller.responses))
    residuals = matrix.times(to_residuals, smaller.summary.shift).T
    sum_of_squares = float(np.sum(residuals**2))

    def f_statistics(orders: Array) -> Array:
        squared_effects = np.sum([np.dot(response.take(orders), basis) ** 2 for response in residuals], axis=0)
        added = squared_effects[:, smaller.rank :].sum(axis=1)
        rss = (sum_of_squares - squared_effects.sum(axis=1)).clip(_LEAST_RSS)
        return np.asarray(added / df / (rss / df_residual))

    def permuted_statistics(generator: np.random.Generator, count: int) -> Array:
        orders = generator.permuted(np.tile(np.arange(n), (count, 1)), axis=1)
        return f_statistics(orders)

    observed = float(f_statistics(np.arange(n)[None])[0])
    permuted = in_batches(permuted_statistics, permutations, n, seed, "Permutations")
    n_as_extreme = (permuted >= observed * (1 - _RELATIVE_F_TOLERANCE)).sum()
    # The observed order counts as one more permutation, which keeps the p-value above zero.
    return observed, float(1 + n_as_extreme) / (permutations + 1)
