"""This module draws the coefficient path and the cross-validation curves of a penalised fit."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from lineal.display.plots import style
from lineal.numerics.arrays import Array

_MOST_LINES = 300
_MOST_NAMED = 7


def _log_lambda(lambdas: Array) -> Array:
    """Return log λ, with NaN where λ is zero so that the point is not drawn."""
    return np.log(np.where(lambdas > 0, lambdas, np.nan))


def coefficient_path(axes: Axes, lambdas: Array, coef: Array, names: Sequence[str]) -> None:
    """Draw each column of `coef` against log λ. The largest coefficients are coloured and named, and the rest grey."""
    x = _log_lambda(lambdas)
    by_size = np.argsort(-np.abs(coef).mean(axis=0))
    named = by_size[:_MOST_NAMED].tolist()
    unnamed = by_size[_MOST_NAMED:_MOST_LINES]
    if len(unnamed):
        axes.plot(x, coef[:, unnamed], color="#BBBBBB", lw=0.6)
    marker = "o" if len(x) == 1 else ""  # A line through one point cannot be seen.
    lines = []
    for group, j in enumerate(named):
        lines += axes.plot(x, coef[:, j], color=style.colour(group), ls=style.dashes(group), marker=marker)
    labels = [
        " " + style.wrapped(names[j], 20, lines=1) for j in named
    ]  # Without the space, matplotlib would hide a name that begins with _.
    _legend_below(axes, lines, labels)
    axes.set(xlabel="log λ", ylabel="Coefficient per SD")


def error_curves(axes: Axes, cv: pd.DataFrame, label: str, best_alpha: float) -> None:
    """Draw the cross-validated loss against log λ, with a band of one standard error, for the best α.

    Any other α has a thin grey curve, of which the least and the greatest are named.
    """
    curves = {float(alpha): curve for alpha, curve in cv.groupby("alpha")}  # type: ignore[arg-type]
    best = curves.pop(best_alpha)
    dashes_of_named = {min(curves): "--", max(curves): ":"} if curves else {}
    for alpha, curve in curves.items():
        x = _log_lambda(curve["lambda_"].to_numpy())
        if alpha in dashes_of_named:
            axes.plot(x, curve["loss"], color="#444444", lw=0.9, ls=dashes_of_named[alpha], label=f"α = {alpha:.3g}")
        else:
            axes.plot(x, curve["loss"], color="#C8C8C8", lw=0.6, zorder=1)

    x = _log_lambda(best["lambda_"].to_numpy())
    loss = best["loss"]
    axes.fill_between(x, loss - best["std_error"], loss + best["std_error"], color=style.BLUE, alpha=0.17, lw=0)
    axes.plot(x, loss, color=style.BLUE, label=f"α = {best_alpha:.3g} (best)")
    if len(curves) > len(dashes_of_named):
        axes.plot([], [], color="#C8C8C8", lw=0.6, label="Other α")
    if curves:
        _legend_below(axes, *axes.get_legend_handles_labels())
    axes.set(xlabel="log λ", ylabel=f"{label}, held out")


def _legend_below(axes: Axes, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    axes.legend(handles, labels, fontsize=7, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.2), columnspacing=1)


def mark_lambdas(axes: Axes, marks: Mapping[str, float]) -> None:
    """Draw a labelled vertical line at each of up to two values of λ. The two labels point away from each other."""
    for (name, value), alignment in zip(marks.items(), ("right", "left"), strict=False):
        if value > 0:
            axes.axvline(np.log(value), color=style.GREY, ls=":", lw=0.9)
            axes.text(np.log(value), 1.01, name, transform=axes.get_xaxis_transform(), ha=alignment, size=8)
