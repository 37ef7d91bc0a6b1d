"""The capability of a fit that is pooled over imputations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from lineal.data.kinds import KindRefused
from lineal.formula.imputed_rows import ImputedRows
from lineal.models.core.problem import LoadedProblem


@dataclass(frozen=True)
class Imputations:
    """The fits behind a pooled one.

    Attributes:
        fits: The model of each imputation. They share one coding of the formula.
        rows: The rows of all the imputations, and which of their values were imputed.
        split: A function that divides a problem of the stacked imputations into that of each.
        pool: A function that pools other fits of the same coefficients, one for each imputation.
    """

    fits: Sequence[Any]
    rows: ImputedRows
    split: Callable[[LoadedProblem], Sequence[LoadedProblem]]
    pool: Callable[[Sequence[Any]], Any]


def cannot_pool(what: str = "This") -> KindRefused:
    """Return the error for something that needs rows or a likelihood, of which each imputation has its own."""
    return KindRefused(
        f"{what} cannot be pooled over imputations. To look at one imputation, use one of fit.fits, such as "
        "fit.fits[0], whose tests understate the uncertainty."
    )
