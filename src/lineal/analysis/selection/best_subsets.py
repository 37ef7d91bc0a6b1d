"""The exact best model of each size."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lineal.analysis.selection.standardised import correlation_root
from lineal.display import apa
from lineal.display.blocks import Block, Heading
from lineal.display.result import Result
from lineal.display.statements import Statement, labelled
from lineal.display.tabulate import tabulate
from lineal.display.tidy import Columns, records, tidy_frame
from lineal.errors import LinealError
from lineal.models.core.capabilities import LeastSquares
from lineal.models.core.model import Model
from lineal.models.core.wording import coefficient_stubs
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.subsets import all_subsets
from lineal.numerics.linalg.triangular import invert_upper, triangular_factor
from lineal.prose import either, join, say, series

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SEARCHED_COLUMNS = 62  # A subset is a mask of bits in a 64-bit integer.
_MOST_ENUMERATED_COLUMNS = 14
_MOST_NODES = 600_000_000
_CRITERIA = {"cp": "Mallows' Cp", "bic": "BIC", "adj_r_squared": "Adjusted R²"}
_HEADINGS = {"size": "Size", "cp": "Cp", "terms": "Columns"}


@dataclass(frozen=True, eq=False, repr=False)
class BestSubsets(Result):
    """The result of `best_subsets`."""

    columns: Columns
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        """Return a row for each size, with the best subset and its criteria."""
        return tidy_frame(self.columns)

    def _best_size(self, criterion: str) -> int:
        values = self.columns[criterion]
        row = values.argmax() if criterion == "adj_r_squared" else values.argmin()
        return int(row) + 1

    def blocks(self) -> list[Block]:
        choices = [f"{self._best_size(criterion)} by " + say(name) for criterion, name in _CRITERIA.items()]
        notes = [say("The best size is {}.", series(choices)), *self.notes]
        columns = {name: values for name, values in self.columns.items() if name != "deviance"}
        return [Heading(say("Best subsets")), tabulate(columns, _HEADINGS, meanings={"cp": "statistic"}, notes=notes)]

    def _statements(self) -> list[Statement]:
        statements = []
        for criterion, name in _CRITERIA.items():
            row = records(self.columns)[self._best_size(criterion) - 1]
            figures = say("{}, R² = {}", row["terms"], apa.bounded(row["r_squared"]))
            statements.append(labelled(say("The best subset by {}", say(name)), figures, criterion))
        return statements

    def plot(self) -> "Figure":
        """Draw each criterion against the size, and mark the best."""
        from lineal.display.plots import style

        with style.panels(len(_CRITERIA)) as (figure, panels):
            for axes, (criterion, name) in zip(panels, _CRITERIA.items(), strict=True):
                values = self.columns[criterion]
                best_size = self._best_size(criterion)
                axes.plot(self.columns["size"], values, "o-", color=style.BLUE, ms=3)
                axes.plot(best_size, values[best_size - 1], "D", color=style.RED)
                axes.locator_params(axis="x", integer=True)
                axes.set(xlabel="Columns", ylabel=name)
        return figure


def best_subsets(fit: Model, *, max_size: int | None = None) -> BestSubsets:
    """Find, for each size, the columns of the fit's design with the least residual sum of squares, as R's leaps does.

    >>> li.best_subsets(li.lm("mpg ~ .", li.dataset("mtcars")), max_size=3).tidy()["terms"].tolist()
    ['wt', 'cyl + wt', 'wt + qsec + am']
    """
    squares, root = correlation_root(fit, "best_subsets")
    n_columns = len(root) - 1
    if n_columns > MOST_SEARCHED_COLUMNS:
        raise LinealError(f"best_subsets takes up to {MOST_SEARCHED_COLUMNS} columns. For more, use step or lasso.")
    if max_size is None:
        max_size = n_columns
    elif not isinstance(max_size, int | np.integer) or max_size < 1:
        raise LinealError(f"max_size={max_size!r} is a number of columns. Give a positive whole number.")

    subsets = _search(root, min(max_size, n_columns))
    stubs = coefficient_stubs(fit)[1:]
    terms = [
        either(" + ".join(stubs[j].name for j in subset), join(", ", (stubs[j].in_full for j in subset)))
        for subset in subsets
    ]
    return BestSubsets({**_criteria(fit, squares, root, subsets), "terms": terms}, _notes(fit))


def _search(root: Array, max_size: int) -> list[list[int]]:
    """Return the columns of the best subset of each size."""
    n_columns = len(root) - 1
    find_masks = _enumerate if n_columns <= _MOST_ENUMERATED_COLUMNS else _branch_and_bound
    subsets = []
    for mask in find_masks(root, max_size):
        subsets.append([column for column in range(n_columns) if (mask >> column) & 1])
    return subsets


def _enumerate(root: Array, max_size: int) -> list[int]:
    """Return the mask of the best subset of each size, by fitting every subset."""
    n_columns = len(root) - 1
    rss = all_subsets(root.T @ root, [1] * n_columns)
    sizes = np.bitwise_count(np.arange(len(rss)))
    return [int(np.where(sizes == size, rss, np.inf).argmin()) for size in range(1, max_size + 1)]


def _branch_and_bound(root: Array, max_size: int) -> list[int]:
    """Return the mask of the best subset of each size, passing over those that cannot be best."""
    from lineal.numerics.linalg.branch_and_bound import best_masks

    inverse = invert_upper(root[:-1, :-1])
    coef = inverse @ root[:-1, -1]
    masks = best_masks(inverse @ inverse.T, coef, max_size, _MOST_NODES)
    if masks is None:
        raise LinealError(
            "Too many subsets are nearly equal for the search to end. Lower max_size, or use step or lasso."
        )
    return masks


def _criteria(fit: Model, squares: LeastSquares, root: Array, subsets: list[list[int]]) -> dict[str, Array]:
    """Return each subset's size and its measures of fit."""
    n = squares.n
    response = len(root) - 1
    sizes = np.array([len(subset) for subset in subsets])
    n_coefficients = sizes + 1
    n_parameters = n_coefficients + 1  # The variance counts too.

    residual_share = np.array([triangular_factor(root[:, [*subset, response]])[-1, -1] ** 2 for subset in subsets])
    full_residual_share = root[-1, -1] ** 2
    deviance = residual_share * squares.deviance / full_residual_share
    minus_twice_log_lik = -2 * fit.statistics["log_lik"] + n * np.log(deviance / squares.deviance)
    return {
        "size": sizes,
        "r_squared": 1 - residual_share,
        "adj_r_squared": 1 - residual_share * (n - 1) / (n - n_coefficients),
        "cp": deviance / squares.dispersion - n + 2 * n_coefficients,
        "aic": minus_twice_log_lik + 2 * n_parameters,
        "bic": minus_twice_log_lik + math.log(n) * n_parameters,
        "deviance": deviance,
    }


def _notes(fit: Model) -> list[str]:
    design = fit.problem.design
    notes = []
    if max(design.widths) > 1 or any(design.terms.reuses_columns):
        notes.append("Columns enter singly, even those of a factor or an interaction; step keeps terms whole.")
    if fit.estimates.is_robust:
        notes.append("The criteria assume independent rows of equal variance, whatever the fit's robust errors.")
    return notes + fit.problem.notes()
