"""This module draws the diagnostic plots of a regression's residuals, as R's plot.lm does."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from lineal.display.plots import style
from lineal.display.plots.distributions import normal_quantiles
from lineal.display.plots.scatter import MOST_POINTS, label_extremes, points
from lineal.numerics.arrays import Array
from lineal.numerics.curves.smoothing import lowess

_MOST_SPIKES = 300


@dataclass(frozen=True)
class ResidualDiagnostics:
    """This holds the residual diagnostics of a fit. Each array has a value for each row that counts in the fit.

    Attributes:
        index: The rows' labels.
        fitted: The fitted values, or the linear predictor of a generalised fit.
        residuals: The residuals, which for a generalised fit are Pearson's.
        standardised: The standardised residuals.
        hat: The leverages.
        cooks: Cook's distances.
        rank: The number of coefficients that were estimated.
        generalised: Whether the fit is a generalised linear model.
    """

    index: "pd.Index[Any]"
    fitted: Array
    residuals: Array
    standardised: Array
    hat: Array
    cooks: Array
    rank: int
    generalised: bool

    @property
    def fitted_label(self) -> str:
        """Return the label of an axis that shows `fitted`."""
        return "Linear predictor" if self.generalised else "Fitted value"


def smoothed(axes: Axes, x: Array, y: Array, *, robust: bool = True) -> None:
    """Draw points with a lowess curve through them. A `robust` curve gives less weight to outliers."""
    points(axes, x, y)
    curve_x, curve_y = lowess(x, y, robust_steps=3 if robust else 0)
    axes.plot(curve_x, curve_y, color=style.RED, lw=1.2)


def zero_line(axes: Axes) -> None:
    """Draw a dotted horizontal line at zero."""
    axes.axhline(0, color=style.GREY, lw=0.7, ls=":")


def residuals(axes: Axes, rows: ResidualDiagnostics) -> None:
    """Draw the residuals against the fitted values."""
    smoothed(axes, rows.fitted, rows.residuals, robust=not rows.generalised)
    zero_line(axes)
    axes.set(
        title="Residuals against fitted",
        xlabel=rows.fitted_label,
        ylabel="Pearson residual" if rows.generalised else "Residual",
    )
    label_extremes(axes, rows.fitted, rows.residuals, np.abs(rows.residuals), rows.index)


def qq(axes: Axes, rows: ResidualDiagnostics) -> None:
    """Draw the standardised residuals against the quantiles of the normal distribution."""
    normal_qq(axes, rows.standardised, rows.index, "Standardised residual")


def normal_qq(axes: Axes, values: Array, index: "pd.Index[Any]", label: str) -> None:
    """Draw values that should be standard normal against the quantiles of that distribution."""
    n_finite = np.isfinite(values).sum()
    order = np.argsort(values)[:n_finite]  # NaN sorts last.
    x = normal_quantiles(len(order))
    y = values[order]
    points(axes, x, y)
    axes.axline((0, 0), slope=1, color=style.GREY, lw=0.9, ls="--")
    axes.set(title="Normal Q-Q", xlabel="Normal quantile", ylabel=label)
    label_extremes(axes, x, y, np.abs(y), index[order])


def scale_location(axes: Axes, rows: ResidualDiagnostics) -> None:
    """Draw the square root of each standardised residual's size against the fitted value."""
    root = np.sqrt(np.abs(rows.standardised))
    smoothed(axes, rows.fitted, root, robust=not rows.generalised)
    axes.set(title="Scale and location", xlabel=rows.fitted_label, ylabel="√|standardised residual|", ylim=(0, None))
    label_extremes(axes, rows.fitted, root, root, rows.index)


def cooks(axes: Axes, rows: ResidualDiagnostics) -> None:
    """Draw each row's Cook's distance."""
    spikes(axes, rows.cooks, rows.index)
    axes.set(title="Cook's distance", xlabel="Row", ylabel="Cook's distance")


def spikes(axes: Axes, sizes: Array, index: "pd.Index[Any]") -> None:
    """Draw each size as a spike, and name the largest. Of very many, only the largest are drawn."""
    n = len(sizes)
    n_shown = min(n, MOST_POINTS)
    shown = np.argpartition(np.nan_to_num(sizes), -n_shown)[-n_shown:]
    axes.vlines(shown + 1, 0, sizes[shown], color=style.BLUE, lw=1, rasterized=n > 1000)
    axes.set(ylim=(0, None))
    label_extremes(axes, np.arange(1, n + 1), sizes, sizes, index)


def leverage(axes: Axes, rows: ResidualDiagnostics) -> None:
    """Draw the standardised residuals against leverage, with the contours on which Cook's distance is 0.5 and 1."""
    # A row of leverage 1 has no standardised residual. It is drawn at zero, and is the first to be named.
    y = np.nan_to_num(rows.standardised)
    influence = np.where(rows.hat == 1, 1e9, rows.cooks)
    smoothed(axes, rows.hat, y, robust=not rows.generalised)
    zero_line(axes)
    axes.set(title="Residuals against leverage", xlabel="Leverage", ylabel="Standardised residual")
    right = rows.hat.max() * 1.06
    axes.set(xlim=(0, right), ylim=axes.get_ylim())  # Fixed limits keep the contours from stretching the axes.
    _cooks_contours(axes, min(right, 1), rows.rank)
    label_extremes(axes, rows.hat, y, influence, rows.index)


def _cooks_contours(axes: Axes, largest_hat: float, rank: int) -> None:
    """Draw and number those contours of Cook's distance, D = r² h / (rank (1 − h)), that are in view."""
    hat = np.linspace(0, largest_hat, 100)[1:]
    bottom, top = axes.get_ylim()
    for distance, dashes in ((0.5, ":"), (1, "--")):
        for sign in (1, -1):
            contour = sign * np.sqrt(distance * rank * (1 - hat) / hat)
            if bottom < contour[-1] < top:
                axes.plot(hat, contour, color=style.GREY, lw=0.8, ls=dashes)
                axes.text(hat[-1], contour[-1], f" D = {distance}", size=7, color=style.GREY, va="center")


def cooks_leverage(axes: Axes, rows: ResidualDiagnostics) -> None:
    """Draw Cook's distance against h / (1 − h), where h is the leverage."""
    odds = rows.hat / np.where(rows.hat < 1, 1 - rows.hat, np.nan)
    smoothed(axes, odds, rows.cooks)
    axes.set(title="Cook's distance against leverage", xlabel="Leverage h / (1 − h)", ylabel="Cook's distance")
    axes.set(xlim=(0, None), ylim=(0, None))
    for size in (1, 2, 3):  # Standardised residuals of this size lie on a ray.
        slope = size**2 / rows.rank
        end = min(axes.get_xlim()[1], axes.get_ylim()[1] / slope)
        axes.plot([0, end], [0, slope * end], color=style.GREY, lw=0.7, ls=":", scalex=False, scaley=False)
        axes.text(0.85 * end, 0.85 * end * slope, f"±{size}", size=7, color=style.GREY, ha="left", va="top")
    label_extremes(axes, odds, rows.cooks, rows.cooks, rows.index)


def index_plots(measures: Mapping[str, tuple[Array, float]], index: "pd.Index[Any]") -> style.Plot:
    """Draw each measure against the row's position. Each has a limit, which is a dashed line if it is near."""
    position = np.arange(1, len(index) + 1)
    with style.panels(len(measures), columns=1, size=(6.2, 1.5)) as (figure, panels):
        for axes, (label, (values, limit)) in zip(panels, measures.items(), strict=True):
            sizes = np.nan_to_num(np.abs(values))
            if len(index) < _MOST_SPIKES:
                axes.vlines(position, 0, values, color=style.BLUE, lw=0.6)
            points(axes, position, values)
            zero_line(axes)
            if limit < 1.5 * sizes.max():
                for level in (limit, -limit) if (values < 0).any() else (limit,):
                    axes.axhline(level, color=style.GREY, lw=0.8, ls="--")
            axes.set(ylabel=style.wrapped(label, 16))
            axes.margins(y=0.1)
            label_extremes(axes, position, values, sizes, index)
        panels[-1].set(xlabel="Row")
    return figure


# These are in R's order, so that they can be asked for by its numbers.
PANELS: dict[str, Callable[[Axes, ResidualDiagnostics], None]] = {
    "residuals": residuals,
    "qq": qq,
    "scale_location": scale_location,
    "cooks": cooks,
    "leverage": leverage,
    "cooks_leverage": cooks_leverage,
}
