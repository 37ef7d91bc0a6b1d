"""The pictures of a penalised fit."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lineal.display.plots import style
from lineal.numerics.arrays import Array

_MOST_LINES = 300
_MOST_NAMED = 7


def _log(lambdas: Any) -> Array:
    return np.log(np.where(np.asarray(lambdas) > 0, lambdas, np.nan))


def coefficient_path(axes: Any, lambdas: Array, coef: Array, names: Sequence[str]) -> None:
    order = np.argsort(-np.abs(coef).mean(axis=0))[:_MOST_LINES]
    named, x = order[:_MOST_NAMED].tolist(), _log(lambdas)
    if len(order) > _MOST_NAMED:
        axes.plot(x, coef[:, order[_MOST_NAMED:]], color="#BBBBBB", lw=0.6)
    lines = [
        axes.plot(x, coef[:, j], color=style.colour(g), ls=style.dashes(g), marker="o" * (len(x) == 1))[0]
        for g, j in enumerate(named)
    ]
    axes.legend(lines, [" " + names[j][:20] for j in named], fontsize=7, loc="upper left", bbox_to_anchor=(1, 1))
    axes.set(xlabel="log λ", ylabel="Coefficient per SD")


def error_curves(axes: Any, cv: pd.DataFrame, label: str) -> None:
    for g, (alpha, curve) in enumerate(cv.groupby("alpha")):
        x, loss, error = _log(curve["lambda_"]), curve["loss"], curve["std_error"]
        axes.fill_between(x, loss - error, loss + error, color=style.colour(g), alpha=0.17, lw=0)
        axes.plot(x, loss, color=style.colour(g), ls=style.dashes(g), label=f"α = {alpha:g}")
    if cv["alpha"].nunique() > 1:
        axes.legend(fontsize=7)
    axes.set(xlabel="log λ", ylabel=f"{label}, held out")


def mark_lambdas(axes: Any, marks: Mapping[str, float]) -> None:
    for (name, value), side in zip(marks.items(), ("right", "left"), strict=False):
        if value > 0:
            axes.axvline(np.log(value), color=style.GREY, ls=":", lw=0.9)
            axes.text(np.log(value), 1.01, name, transform=axes.get_xaxis_transform(), ha=side, size=8)
