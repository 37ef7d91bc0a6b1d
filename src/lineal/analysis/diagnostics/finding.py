"""One check's verdict, and what the checks share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from lineal.display.tidy import Columns
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Verdict = Literal["ok", "caution", "problem"]
Drawing: TypeAlias = Callable[["Axes"], None]

# A fit faces up to seven tests, several of them only approximate, and at most 5% of true models may fail any.
CONVINCING = 0.005
BEYOND_CHANCE = 0.01
_SUGGESTIVE = 0.05
_MOST_CHECKED_CELLS = 1_000_000
_LEAST_ROWS_PER_COLUMN = 20


@dataclass(frozen=True)
class Finding:
    """The outcome of checking one assumption.

    Attributes:
        check: The name of the assumption.
        verdict: How much the departure from it matters.
        measure: The name of the measure of the departure.
        size: The value of that measure.
        p_value: The test of the assumption, or NaN if there is none.
        message: The outcome in words.
        remedy: What to try if the verdict is not "ok".
        draw: A function that draws the evidence on some axes.
        by_term: The columns of a table with a test for each term, if the assumption is tested so.
    """

    check: str
    verdict: Verdict
    measure: str
    size: float
    p_value: float
    message: str
    remedy: str
    draw: Drawing
    by_term: Columns | None = None


@dataclass(frozen=True)
class Limits:
    """The sizes above which a departure earns a caution, and is a problem."""

    caution: float
    problem: float

    def verdict(self, p_value: float, size: float) -> Verdict:
        """Grade a departure, which counts only if it is both beyond chance and large enough to matter.

        A large departure on weaker evidence, as small samples give, earns a caution.
        """
        if p_value < CONVINCING and size > self.problem:
            return "problem"
        if p_value < BEYOND_CHANCE and size > self.caution:
            return "caution"
        if p_value < _SUGGESTIVE and size > self.problem:
            return "caution"
        return "ok"


def checked_rows(residuals: Residuals) -> Array:
    """Return the rows that have weight, or a fixed sample of very many, among which only a departure's size matters."""
    rows = np.arange(residuals.problem.n_rows)[residuals.counted]
    width = residuals.problem.matrix.width
    most = max(_MOST_CHECKED_CELLS // width, _LEAST_ROWS_PER_COLUMN * width)
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def panel(residuals: Residuals, name: str) -> Drawing:
    """Return a function that draws one of the panels of a fit's own plot."""
    return partial(_draw_panel, residuals, name)


def _draw_panel(residuals: Residuals, name: str, axes: "Axes") -> None:
    from lineal.display.plots.diagnostics import PANELS
    from lineal.models.core.fit_plots import plotted_residuals

    PANELS[name](axes, plotted_residuals(residuals))
