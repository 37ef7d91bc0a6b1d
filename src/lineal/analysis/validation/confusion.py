"""Predicted against true classes at one threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lineal.analysis.validation.scored import scored
from lineal.data.inputs import Data
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Table
from lineal.display.result import Result
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError
from lineal.numerics.arrays import Array

_NAMES = {
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "kappa": "Cohen's kappa",
    "base_rate": "Accuracy of always guessing the commoner class",
}


@dataclass(frozen=True, eq=False, repr=False)
class Confusion(Result):
    """The result of `confusion`. `counts` has the predictions in rows and the truth in columns, the event second."""

    counts: Array
    threshold: float
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        return tidy_frame(
            {"predicted": [False, False, True, True], "truth": [False, True] * 2, "n": self.counts.ravel()}
        )

    def glance(self) -> pd.DataFrame:
        shares = self.counts / self.counts.sum()
        right, called, truth = shares.diagonal(), shares.sum(axis=1), shares.sum(axis=0)
        with np.errstate(invalid="ignore"):
            (specificity, sensitivity), (npv, ppv) = right / truth, right / called
        kappa = (right.sum() - called @ truth) / (1 - called @ truth)
        values = (right.sum(), sensitivity, specificity, ppv, npv, kappa, truth.max())
        return one_row({**dict(zip(_NAMES, values, strict=True)), "threshold": self.threshold, "n": self.counts.sum()})

    def apa(self) -> str:
        shown = {key: apa.bounded(value) for key, value in self.glance().to_dict("records")[0].items()}
        return (
            f"At a threshold of {self.threshold:g}, accuracy was {shown['accuracy']}, sensitivity"
            f" {shown['sensitivity']} and specificity {shown['specificity']}, κ = {shown['kappa']}."
        )

    def blocks(self) -> list[Block]:
        figures, cells = self.glance(), [[numbers.number(count, 7) for count in column] for column in self.counts.T]
        return [
            Heading(f"Classification at a threshold of {self.threshold:g}"),
            Table(["", "No event", "Event"], [["Predicted no event", "Predicted event"], *cells], frozenset([0])),
            Table(
                ["", ""],
                [list(_NAMES.values()), [numbers.fixed(figures[key][0], 3) for key in _NAMES]],
                frozenset([0]),
                notes=self.notes,
            ),
        ]


def confusion(truth: Any, scores: Any = None, *, data: Data = None, threshold: float = 0.5) -> Confusion:
    """Call a row an event if its score is above the threshold, and count the hits. The input is as for `roc`.

    >>> li.confusion([0, 0, 1, 1], [0.2, 0.6, 0.7, 0.9]).glance()["accuracy"].item()
    0.75
    """
    if isinstance(truth, Result) and not 0 <= threshold <= 1:
        raise LinealError(f"threshold={threshold} is a probability, so it must lie between 0 and 1.")
    observed = scored(truth, scores, data, "confusion")
    counts = np.array(
        [np.bincount(observed.scores > threshold, side, 2) for side in (observed.others, observed.events)]
    ).T
    return Confusion(counts, threshold, observed.notes)
