"""Panels that show what a regression has left over."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lineal.display.plots import style
from lineal.display.plots.distributions import normal_quantiles
from lineal.display.plots.scatter import MOST_POINTS, label_extremes, points
from lineal.numerics.arrays import Array
from lineal.numerics.curves.smoothing import lowess


@dataclass(frozen=True)
class Leftovers:
    """One value for each row that counts. A `generalised` fit is drawn against its linear predictor."""

    index: Any
    fitted: Array
    residuals: Array
    standardised: Array
    hat: Array
    cooks: Array
    rank: int
    generalised: bool

    @property
    def fitted_label(self) -> str:
        return "Linear predictor" if self.generalised else "Fitted value"


def smoothed(axes: Any, x: Array, y: Array, *, robust: bool = True) -> None:
    points(axes, x, y)
    axes.plot(*lowess(x, y, robust_steps=3 * robust), color=style.RED, lw=1.2)


def zero_line(axes: Any) -> None:
    axes.axhline(0, color=style.GREY, lw=0.7, ls=":")


def residuals(axes: Any, rows: Leftovers) -> None:
    smoothed(axes, rows.fitted, rows.residuals, robust=not rows.generalised)
    zero_line(axes)
    axes.set(
        title="Residuals against fitted",
        xlabel=rows.fitted_label,
        ylabel="Pearson residual" if rows.generalised else "Residual",
    )
    label_extremes(axes, rows.fitted, rows.residuals, np.abs(rows.residuals), rows.index)


def qq(axes: Any, rows: Leftovers) -> None:
    order = np.argsort(rows.standardised)[: np.isfinite(rows.standardised).sum()]
    x, y = normal_quantiles(len(order)), rows.standardised[order]
    points(axes, x, y)
    axes.axline((0, 0), slope=1, color=style.GREY, lw=0.9, ls="--")
    axes.set(title="Normal Q-Q", xlabel="Normal quantile", ylabel="Standardised residual")
    label_extremes(axes, x, y, np.abs(y), rows.index[order])


def scale_location(axes: Any, rows: Leftovers) -> None:
    root = np.sqrt(np.abs(rows.standardised))
    smoothed(axes, rows.fitted, root, robust=not rows.generalised)
    axes.set(title="Scale and location", xlabel=rows.fitted_label, ylabel="√|standardised residual|", ylim=(0, None))
    label_extremes(axes, rows.fitted, root, root, rows.index)


def cooks(axes: Any, rows: Leftovers) -> None:
    n = len(rows.cooks)
    shown = np.argpartition(np.nan_to_num(rows.cooks), -min(n, MOST_POINTS))[-MOST_POINTS:]
    axes.vlines(shown + 1, 0, rows.cooks[shown], color=style.BLUE, lw=1, rasterized=n > 1000)
    axes.set(title="Cook's distance", xlabel="Row", ylabel="Cook's distance", ylim=(0, None))
    label_extremes(axes, np.arange(1, n + 1), rows.cooks, rows.cooks, rows.index)


def leverage(axes: Any, rows: Leftovers) -> None:
    """With the contours on which Cook's distance is 0.5 and 1. A row of leverage 1 is drawn at zero."""
    y, size = np.nan_to_num(rows.standardised), np.where(rows.hat == 1, 1e9, rows.cooks)
    smoothed(axes, rows.hat, y, robust=not rows.generalised)
    zero_line(axes)
    axes.set(title="Residuals against leverage", xlabel="Leverage", ylabel="Standardised residual")
    axes.set(xlim=(0, rows.hat.max() * 1.06), ylim=axes.get_ylim())
    hat = np.linspace(0, min(rows.hat.max() * 1.06, 1), 100)[1:]
    for distance, dashes in ((0.5, ":"), (1, "--")):
        contour = np.sqrt(distance * rows.rank * (1 - hat) / hat)
        (line, _) = axes.plot(hat, contour, hat, -contour, color=style.GREY, lw=0.8, ls=dashes)
        line.set_label(f"Cook's {distance}" if contour[-1] < np.abs(axes.get_ylim()).max() else None)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize=7, loc="lower left", ncols=2, borderpad=0, columnspacing=0.8)
    label_extremes(axes, rows.hat, y, size, rows.index)


def cooks_leverage(axes: Any, rows: Leftovers) -> None:
    odds = rows.hat / np.where(rows.hat < 1, 1 - rows.hat, np.nan)
    smoothed(axes, odds, rows.cooks)
    axes.set(title="Cook's distance against leverage", xlabel="Leverage h / (1 − h)", ylabel="Cook's distance")
    axes.set(xlim=(0, None), ylim=(0, None))
    for size in (1, 2, 3):  # Standardised residuals of this size lie on a ray.
        axes.axline((0, 0), slope=size**2 / rows.rank, color=style.GREY, lw=0.7, ls=":")
    label_extremes(axes, odds, rows.cooks, rows.cooks, rows.index)


# In R's order, so that they can be asked for by its numbers.
PANELS: dict[str, Callable[[Any, Leftovers], None]] = {
    "residuals": residuals,
    "qq": qq,
    "scale_location": scale_location,
    "cooks": cooks,
    "leverage": leverage,
    "cooks_leverage": cooks_leverage,
}
