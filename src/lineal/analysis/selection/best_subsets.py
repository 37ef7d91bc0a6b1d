"""The exact best model of each size."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lineal.analysis.selection.standardised import correlation_root
from lineal.display.blocks import Block, Heading, tabulate
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError
from lineal.models.core.model import Model
from lineal.numerics.linalg.subsets import all_subsets
from lineal.numerics.linalg.triangular import invert_upper, triangular_factor

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SEARCHED_COLUMNS = 62
_MOST_ENUMERATED = 14
_MOST_NODES = 600_000_000
_CRITERIA = {"cp": "Mallows' Cp", "bic": "BIC", "adj_r_squared": "Adjusted R²"}


@dataclass(frozen=True, eq=False, repr=False)
class BestSubsets(Result):
    """The result of `best_subsets`."""

    table: pd.DataFrame
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        return self.table.copy()

    def _best(self, key: str) -> int:
        return int((self.table[key] * (-1 if key == "adj_r_squared" else 1)).argmin()) + 1

    def blocks(self) -> list[Block]:
        best = "The best size is " + ", ".join(f"{self._best(key)} by {name}" for key, name in _CRITERIA.items()) + "."
        headings = {"size": "Size", "cp": "Cp", "aic": "AIC", "bic": "BIC", "terms": "Columns"}
        places = {"cp": 2, "aic": 1, "bic": 1, "r_squared": 4, "adj_r_squared": 4}
        return [
            Heading("Best subsets"),
            tabulate(self.table.drop(columns="deviance"), headings, notes=[best, *self.notes], decimals=places),
        ]

    def plot(self) -> "Figure":
        from lineal.display.plots import style

        with style.panels(3) as (figure, panels):
            for axes, (key, name) in zip(panels, _CRITERIA.items(), strict=True):
                axes.plot(self.table["size"], self.table[key], "o-", color=style.BLUE, ms=3)
                axes.plot(self._best(key), self.table[key][self._best(key) - 1], "D", color=style.RED)
                axes.locator_params(axis="x", integer=True)
                axes.set(xlabel="Columns", ylabel=name)
        return figure


def best_subsets(fit: Model, *, max_size: int | None = None) -> BestSubsets:
    """For each size, the columns of the fit's design with the least residual sum of squares, as in R's leaps.

    >>> li.best_subsets(li.lm("mpg ~ .", li.dataset("mtcars")), max_size=3).tidy()["terms"].tolist()
    ['wt', 'cyl + wt', 'wt + qsec + am']
    """
    model, root = correlation_root(fit, "best_subsets")
    p, names, n = len(root) - 1, fit.problem.design.names[1:], model.n
    if p > MOST_SEARCHED_COLUMNS or (max_size is not None and max_size < 1):
        raise LinealError(
            f"best_subsets takes up to {MOST_SEARCHED_COLUMNS} columns and a positive max_size. For more, use step or"
            " lasso."
        )
    sizes = np.arange(1, min(max_size or p, p) + 1)
    if p <= _MOST_ENUMERATED:
        rss, counts = all_subsets(root.T @ root, [1] * p), np.bitwise_count(np.arange(1 << p))
        masks: list[int] | None = [int(np.where(counts == size, rss, np.inf).argmin()) for size in sizes]
    else:
        from lineal.numerics.linalg.branch_and_bound import best_masks

        inverse = invert_upper(root[:-1, :-1])
        masks = best_masks(inverse @ inverse.T, inverse @ root[:-1, -1], len(sizes), _MOST_NODES)
    if masks is None:
        raise LinealError(
            "Too many subsets are nearly equal for the search to end. Lower max_size, or use step or lasso."
        )
    subsets = [[j for j in range(p) if mask >> j & 1] for mask in masks]
    left = np.array([triangular_factor(root[:, [*subset, p]])[-1, -1] ** 2 for subset in subsets])
    deviance = left * model.deviance / root[-1, -1] ** 2
    twice = -2 * fit.statistics["log_lik"] + n * np.log(deviance / model.deviance)
    columns = {"size": sizes, "r_squared": 1 - left, "adj_r_squared": 1 - left * (n - 1) / (n - 1 - sizes)}
    columns |= {
        "cp": deviance / model.dispersion - n + 2 * (sizes + 1),
        "aic": twice + 2 * (sizes + 2),
        "bic": twice + math.log(n) * (sizes + 2),
    }
    notes = ["Columns enter singly, even those of a factor or an interaction; step keeps terms whole."] * (
        max(fit.problem.design.widths) > 1 or any(fit.problem.design.terms.reuses_columns)
    )
    notes += [
        "The criteria assume independent rows of equal variance, whatever the fit's robust errors."
    ] * fit.estimates.is_robust
    terms = [" + ".join(names[j] for j in subset) for subset in subsets]
    return BestSubsets(tidy_frame({**columns, "deviance": deviance, "terms": terms}), notes + fit.problem.notes())
