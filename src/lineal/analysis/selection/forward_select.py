"""Forward selection with permutation tests and two stopping rules (Blanchet, Legendre and Borcard, 2008)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lineal.analysis.requirements import (
    require,
)
from lineal.analysis.selection.step import SEARCHED
from lineal.data.inputs import Data
from lineal.display.blocks import Block, Heading, Paragraph, tabulate
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError
from lineal.models.core.capabilities import SumsOfSquares
from lineal.models.core.fit import FormulaFit
from lineal.models.core.observed import with_responses
from lineal.models.linear.lm import lm
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import chosen_seed, in_batches
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.numerics.linalg.least_squares import Solution, solve

_COLUMNS = ("term", "r_squared_change", "r_squared", "adj_r_squared", "statistic", "df", "p_value")


@dataclass(frozen=True, eq=False, repr=False)
class ForwardSelection(Result):
    """The result of `forward_select`: the terms in their order of entry, and the final `model`."""

    model: FormulaFit
    table: pd.DataFrame
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        return self.table.copy()

    def blocks(self) -> list[Block]:
        table = (
            [tabulate(self.table, {"r_squared_change": "ΔR²", "statistic": "F"}, stars=True)] if len(self.table) else []
        )
        return [Heading(f"Forward selection: {self.model.formula}"), *table, Paragraph("\n".join(self.notes))]


def forward_select(
    formula: str,
    data: Data,
    *,
    alpha: float = 0.05,
    stop_at_global_r2: bool = True,
    permutations: int = 999,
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
    full, seed = lm(formula, data), chosen_seed(seed)
    squares = require(full, SumsOfSquares, "forward_select", "It needs a fit by least squares.")
    design = full.problem.design
    whole = squares.solution
    matrix = with_responses(full.problem.loaded("forward_select"))
    n = full.n
    if not design.terms.intercept or not design.widths or not squares.df_residual:
        raise LinealError(
            "forward_select needs an intercept, some terms, and more rows than coefficients. Change the formula."
        )

    def solved(terms: list[int]) -> Solution:
        columns = np.array([0, *(j for t in terms for j in design.term_columns[t])])
        return solve(whole.summary, columns, whole.responses, whole.floors[columns])

    current, terms, rows = solved([]), list[int](), list[tuple[Any, ...]]()
    total = current.rss.sum()

    def adjusted(solution: Solution) -> float:
        return float(1 - solution.rss.sum() / total * (n - 1) / (n - solution.rank))

    overall = _permutation_test(matrix, current, whole, permutations, seed)[1]
    stop = f"the full model is not significant (p = {overall:.3g})" if overall > alpha else ""
    while not stop:
        needed = {above for t in range(len(design.widths)) if t not in terms for above in design.terms.containing(t)}
        trials = {t: solved([*terms, t]) for t in range(len(design.widths)) if t not in terms and t not in needed}
        gains = {
            t: (current.rss.sum() - s.rss.sum()) / (s.rank - current.rank)
            for t, s in trials.items()
            if s.rank > current.rank
        }
        if not gains:
            stop = "no term is left"
            break
        best = max(gains, key=gains.__getitem__)
        label, trial = design.terms.labels[best], trials[best]
        statistic, p_value = _permutation_test(matrix, current, trial, permutations, seed + len(terms) + 1)
        if p_value > alpha:
            stop = f"the next term, {label}, has p = {p_value:.3g}"
        elif stop_at_global_r2 and adjusted(trial) > adjusted(whole) + 1e-12:
            stop = f"with {label}, the adjusted R² would pass the full model's {adjusted(whole):.4f}"
        else:
            shares = (current.rss.sum() - trial.rss.sum()) / total, 1 - trial.rss.sum() / total, adjusted(trial)
            rows.append((label, *shares, statistic, trial.rank - current.rank, p_value))
            current, terms = trial, [*terms, best]
    final = full.problem.updated(design.terms.written(design.terms.terms[t] for t in terms), rows_of=[full.problem])
    notes = [
        f"Stopped: {stop}.",
        f"P-values are from {permutations:,} permutations of the residuals, seed={seed}.",
        *full.problem.notes(),
    ]
    table = tidy_frame({key: [row[i] for row in rows] for i, key in enumerate(_COLUMNS)})
    return ForwardSelection(full.refit(final.with_caveat(SEARCHED)), table, notes)


def _permutation_test(
    matrix: ImplicitMatrix, small: Solution, large: Solution, count: int, seed: int
) -> tuple[float, float]:
    """F for what is added, and its p-value from permuting the smaller model's residuals (Freedman and Lane, 1983)."""
    whitener = large.whitener(matrix.width)
    combination = -small.shifted_fit()
    combination[small.responses] = np.eye(len(small.responses))
    basis, residuals = matrix.times(whitener), matrix.times(combination, small.summary.shift).T
    n, total, df = matrix.n_rows, float(np.sum(residuals**2)), large.rank - small.rank

    def statistics(orders: Array) -> Array:
        squares = np.sum([np.dot(column.take(orders), basis) ** 2 for column in residuals], axis=0)
        return np.asarray(
            squares[:, small.rank :].sum(axis=1) / df / ((total - squares.sum(axis=1)).clip(1e-300) / (n - large.rank))
        )

    observed = float(statistics(np.arange(n)[None])[0])
    permuted = in_batches(
        lambda rng, size: statistics(rng.permuted(np.tile(np.arange(n), (size, 1)), axis=1)),
        count,
        n,
        seed,
        "Permutations",
    )
    return observed, float(1 + (permuted >= observed * (1 - 1e-10)).sum()) / (count + 1)
