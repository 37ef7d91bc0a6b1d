"""This module draws the coefficient path and the cross-validation curves of a penalised fit."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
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
    labels = [" " + names[j][:20] for j in named]  # Without the space, matplotlib would hide a name that begins with _.
    axes.legend(lines, labels, fontsize=7, loc="upper left", bbox_to_anchor=(1, 1))
    axes.set(xlabel="log λ", ylabel="Coefficient per SD")


def error_curves(axes: Axes, cv: pd.DataFrame, label: str) -> None:
    """Draw the cross-validated loss against log λ for each α, with a band of one standard error."""
    for group, (alpha, curve) in enumerate(cv.groupby("alpha")):
        x = _log_lambda(curve["lambda_"].to_numpy())
        loss = curve["loss"]
        error = curve["std_error"]
        axes.fill_between(x, loss - error, loss + error, color=style.colour(group), alpha=0.17, lw=0)
        axes.plot(x, loss, color=style.colour(group), ls=style.dashes(group), label=f"α = {alpha:g}")
    if cv["alpha"].nunique() > 1:
        axes.legend(fontsize=7)
    axes.set(xlabel="log λ", ylabel=f"{label}, held out")


def mark_lambdas(axes: Axes, marks: Mapping[str, float]) -> None:
    """Draw a labelled vertical line at each of up to two values of λ. The two labels point away from each other."""
    for (name, value), alignment in zip(marks.items(), ("right", "left"), strict=False):
        if value > 0:
            axes.axvline(np.log(value), color=style.GREY, ls=":", lw=0.9)
            axes.text(np.log(value), 1.01, name, transform=axes.get_xaxis_transform(), ha=alignment, size=8)
