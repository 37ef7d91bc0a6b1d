"""Estimated marginal means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.analysis.inference.contrasts import Comparisons, compared
from lineal.analysis.requirements import regression
from lineal.display import numbers
from lineal.display.blocks import Block, Heading, tabulate
from lineal.errors import LinealError, listing
from lineal.formula.parse import parse_formula
from lineal.formula.terms import expand
from lineal.models.core.grid import Grid, Settings, crossed
from lineal.models.core.predictions import Predictions, chosen_scale

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def variable_names(grid: Grid, given: str | Sequence[str] | None) -> list[str]:
    """From a name, a term such as "a:b" or "factor(cyl)", or a list of these."""
    names: list[str] = []
    for text in [] if given is None else [given] if isinstance(given, str) else given:
        is_term = text not in grid.variables and any(sign in str(text) for sign in ":*+`")
        names += [node.label for node in expand(parse_formula(f"~ {text}")).variables] if is_term else [text]
    return list(dict.fromkeys(grid.variable(name).name for name in names))


def cell_names(grid: Grid, settings: Settings) -> list[str]:
    return [
        ":".join(cell)
        for cell in zip(*(grid.variables[name].written(values) for name, values in settings.items()), strict=True)
    ]


@dataclass(frozen=True, eq=False, repr=False)
class MarginalMeans(Predictions):
    """The result of `emmeans`. The last `by_count` variables divide the means into families."""

    by_count: int = 0

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(df=self.fit.estimates.df)

    def notes(self) -> list[str]:
        names, grid = list(self.values), self.grid
        notes = grid.notes(names)
        if hidden := [
            other
            for other in grid.variables
            if other not in names and any(grid.together(other, n) for n in names[: len(names) - self.by_count])
        ]:
            notes.append(f"The effect depends on {listing(hidden)}, through an interaction; consider by=.")
        return notes + self.fit.notes()

    def blocks(self) -> list[Block]:
        back = [f"Back-transformed from the {self.scale.name} scale."] if self.scale.name else []
        notes = [f"Intervals are {numbers.percent(self.level)}.", *back, *self.notes()]
        table = tabulate(super().tidy(), {"estimate": "Mean"}, notes=notes, missing="NA")
        return [Heading(f"Adjusted means of {self.label} by {', '.join(self.values)}"), table]

    def plot(self, kind: str = "lines", *, points: bool = False) -> "Figure":
        if len(self.values) > 3:
            raise LinealError("The plot shows up to three variables. Name fewer.")
        return super().plot(kind, points=points)

    def contrast(self, method: Any = "pairwise", *, adjust: str | None = None, reference: Any = None) -> Comparisons:
        """Compare the means within each `by` group: "pairwise", with a "control", "consecutive", "poly", or by weights.

        Weights are {"name": [-1, 1, 0]} or {"name": {"a": -1, "b": 1}}. The control is the first level or `reference`.
        `adjust` is "tukey", "holm", "bonferroni", "fdr" or "none". On a log or logit scale, contrasts are ratios.
        """
        items, split = list(self.values.items()), len(self.values) - self.by_count
        return compared(
            self.fit,
            self.grid,
            self.grid.rows(crossed(self.values)),
            cell_names(self.grid, crossed(dict(items[:split]))),
            crossed(dict(items[split:])),
            method,
            adjust=adjust,
            level=self.level,
            title=f"Comparisons of {self.label} by {', '.join(self.values)}",
            notes=self.notes(),
            reference=reference,
            scale=self.scale,
        )

    def pairs(self, *, adjust: str = "tukey") -> Comparisons:
        return self.contrast("pairwise", adjust=adjust)


def emmeans(
    fit: Any,
    term: str | Sequence[str],
    *,
    by: str | Sequence[str] | None = None,
    at: Mapping[str, Any] | None = None,
    weights: str = "equal",
    scale: str = "response",
    level: float = 0.95,
) -> MarginalMeans:
    """The model's means at each level of `term`, with covariates at their means or `at` given values.

    Other factors are averaged with "equal" or "proportional" `weights`. A logged response or a glm's link is
    back-transformed unless `scale="link"`. The result's `contrast` and `pairs` compare the means.

    >>> means = li.emmeans(li.lm("cty ~ drv + displ", li.dataset("mpg")), "drv")
    >>> means.pairs().tidy()["contrast"].tolist()
    ['f - 4', 'r - 4', 'r - f']
    """
    model = regression(fit, "emmeans")
    grid = Grid(model, at, weights)
    groups = variable_names(grid, by)
    names = [name for name in variable_names(grid, term) if name not in groups]
    if not names:
        raise LinealError("Name a term whose means to give, other than those in by=.")
    values: dict[str, np.ndarray] = {name: grid.typical(grid.variables[name]) for name in names + groups}
    means = Predictions.over(model, grid, values, chosen_scale(model, scale), level)
    return MarginalMeans(model, grid, values, means.columns, means.scale, level, len(groups))
