"""Predicted against true classes at one threshold."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lineal.analysis.requirements import require_fit
from lineal.analysis.validation.accuracy import Accuracy, accuracy_of, cohens_kappa
from lineal.analysis.validation.class_confusion import ClassConfusion, class_confusion
from lineal.analysis.validation.scored import Scores, Truth, scored
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.blocks import Block, Heading, Table
from lineal.display.columns import Column, Numbers, Words
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError, require_proportion
from lineal.models.core.categories import Categories
from lineal.models.core.model import Model
from lineal.numerics.arrays import Array
from lineal.options import refuse_unused
from lineal.prose import paper_only, say

_MEASURES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "kappa": "Cohen's kappa",
    "base_rate": "Accuracy of always guessing the commoner class",
}


@dataclass(frozen=True, eq=False, repr=False)
class Confusion(Result):
    """The result of `confusion`.

    Attributes:
        counts: The table, with the predictions in rows and the truth in columns. The event comes second.
        threshold: The score above which a row is called an event.
        level: The confidence level of the interval.
        interval: The confidence limits of the accuracy.
        p_value: That of the one-sided exact test of the accuracy against always guessing the commoner class. It is NaN
            unless the table counts independent trials.
        notes: Sentences that are printed below the table.
    """

    counts: Array
    threshold: float
    level: float
    interval: tuple[float, float]
    p_value: float
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        """Return a row for each cell of the table."""
        predicted = [False, False, True, True]
        truth = [False, True, False, True]
        return tidy_frame({"predicted": predicted, "truth": truth, "n": self.counts.ravel()})

    @cached_property
    def _figures(self) -> dict[str, float]:
        shares = self.counts / self.counts.sum()
        correct = shares.diagonal()
        predicted = shares.sum(axis=1)
        truth = shares.sum(axis=0)
        specificity, sensitivity = correct / truth
        with np.errstate(invalid="ignore"):  # A class that is never predicted has no predictive value.
            npv, ppv = correct / predicted
        accuracy = correct.sum()
        low, high = self.interval
        return {
            "accuracy": accuracy,
            "conf_low": low,
            "conf_high": high,
            "p_value": self.p_value,
            "balanced_accuracy": (sensitivity + specificity) / 2,
            "sensitivity": sensitivity,
            "specificity": specificity,
            "ppv": ppv,
            "npv": npv,
            "kappa": cohens_kappa(self.counts, 1 - np.eye(2)),
            "base_rate": truth.max(),
            "threshold": self.threshold,
            "n": self.counts.sum(),
        }

    def glance(self) -> pd.DataFrame:
        """Return the measures in one row. `conf_low`, `conf_high` and `p_value` are those of the accuracy."""
        return one_row(self._figures)

    def _statements(self) -> list[Statement]:
        shown = {key: apa.bounded(self._figures[key]) for key in _MEASURES}
        accuracy, against = self._accuracy.in_words(shown["accuracy"], shown["base_rate"], "commoner")
        sentence = say("At a threshold of {}, accuracy was {}{}", apa.exact(self.threshold), accuracy, against)
        sentence += say(
            ". Sensitivity was {}, specificity {}, and balanced accuracy {}, κ = {}.",
            *(shown[key] for key in ("sensitivity", "specificity", "balanced_accuracy", "kappa")),
        )
        others = [Statement("", figure, [key]) for key, figure in shown.items() if key != "accuracy"]
        return [Statement(sentence, accuracy, ["accuracy"]), *others]

    def blocks(self) -> list[Block]:
        title = say("Classification at a threshold of {}", apa.exact(self.threshold))
        return [Heading(title), self._counts_table(), self._measures_table()]

    def _counts_table(self) -> Table:
        columns: list[Column] = [Words("", ["Predicted no event", "Predicted event"])]
        for heading, counts in zip(("No event", "Event"), self.counts.T.tolist(), strict=True):
            columns.append(Numbers(heading, counts, "count", spanner=paper_only("Observed")))
        return Table(columns)

    def _measures_table(self) -> Table:
        return self._accuracy.table(
            {name: self._figures[key] for key, name in _MEASURES.items()}, "commoner", self.notes
        )

    @property
    def _accuracy(self) -> Accuracy:
        return Accuracy(self.interval, self.level, self.p_value)


def confusion(
    truth: Truth, scores: Scores = None, *, data: Data = None, threshold: float = 0.5, level: float = 0.95
) -> Confusion | ClassConfusion:
    """Call a row an event if its score is above the threshold, and count the hits. The input is as for `roc`.

    The accuracy gets an exact (Clopper-Pearson) interval, and a one-sided exact binomial test against always guessing
    the commoner class. If a fit's rows are clustered, or its weights are not counts, the interval rests on the
    effective sample size instead (Korn and Graubard, 1998), and there is no test.

    An ordinal or multinomial fit predicts each row's likeliest class, and `by_class` has each class's own measures.

    >>> li.confusion([0, 0, 1, 1], [0.2, 0.6, 0.7, 0.9]).glance()[["accuracy", "conf_low", "conf_high"]].round(3)
       accuracy  conf_low  conf_high
    0      0.75     0.194      0.994
    """
    require_proportion("level", level)
    if isinstance(truth, Model) and scores is None and (categories := truth.capability(Categories)):
        refuse_unused("with several classes, the likeliest is predicted", threshold=threshold != 0.5)
        require_fit(truth, "confusion")
        return class_confusion(truth, categories, data, level)
    if isinstance(truth, Result) and not 0 <= threshold <= 1:
        raise LinealError(f"threshold={threshold} is a probability, so it must lie between 0 and 1.")
    if math.isnan(threshold):
        raise LinealError("threshold=nan is above or below no score. Give a number.")
    observed = scored(truth, scores, data, "confusion")
    is_positive = observed.scores > threshold
    of_others = np.bincount(is_positive, observed.others, minlength=2)
    of_events = np.bincount(is_positive, observed.events, minlength=2)
    counts = np.column_stack([of_others, of_events])

    accuracy = accuracy_of(counts, observed, np.where(is_positive, observed.events, observed.others), level)
    return Confusion(counts, threshold, level, accuracy.interval, accuracy.p_value, [accuracy.note, *observed.notes])
