"""Several fits of the same data, on the rows that all of them can use."""

from collections.abc import Sequence
from typing import TypeVar

from lineal.models.core.fit import FormulaFit

AnyFit = TypeVar("AnyFit", bound=FormulaFit)


def on_common_rows(fits: Sequence[AnyFit]) -> list[AnyFit]:
    """Refit each model that uses a row which another has had to drop."""
    problems = [fit.problem for fit in fits]
    if all(problem.n_rows == problem.n_given for problem in problems):
        return list(fits)
    common = []
    for fit in fits:
        narrowed = fit.problem.updated(". ~ .", rows_of=problems)
        common.append(fit if narrowed.n_rows == fit.problem.n_rows else fit.refit(narrowed))
    return common
