"""One check's verdict, and what the checks share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array

# A departure counts only if it is both beyond chance and large enough to matter.
BEYOND_CHANCE = 0.01
_SUGGESTIVE = 0.05
MOST_CHECKED_CELLS = 3_000_000


@dataclass(frozen=True)
class Finding:
    """`verdict` is "ok", "caution" or "problem". `size` is in the unit that `measure` names."""

    check: str
    verdict: str
    measure: str
    size: float
    p_value: float
    message: str
    remedy: str
    draw: Callable[[Any], None]


def graded(p_value: float, size: float, caution: float, problem: float) -> str:
    """A large departure on weaker evidence, as small samples give, earns a caution."""
    if p_value < BEYOND_CHANCE and size > caution:
        return "problem" if size > problem else "caution"
    return "caution" if p_value < _SUGGESTIVE and size > problem else "ok"


def checked_rows(fit: Residuals) -> Array:
    """The rows that count, or of very many a fixed sample, by which time only a departure's size matters."""
    rows = np.arange(fit.problem.model.n_rows)[fit.counted]
    most = max(MOST_CHECKED_CELLS // (3 * fit.problem.matrix.width), 20 * fit.problem.matrix.width)
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def panel(fit: Residuals, name: str) -> Callable[[Any], None]:
    return partial(_draw_panel, fit, name)


def _draw_panel(fit: Residuals, name: str, axes: Any) -> None:
    from lineal.display.plots.diagnostics import PANELS
    from lineal.models.core.fit_plots import plotted_residuals

    PANELS[name](axes, plotted_residuals(fit))
