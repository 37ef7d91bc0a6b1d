"""Predicted against true classes at one threshold."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from lineal.analysis.validation.scored import Scored, Scores, Truth, scored
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.blocks import Block, Heading, Table
from lineal.display.columns import Column, Numbers, Words, intervals
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError, require_proportion
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import t_critical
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
_NEGLIGIBLE_VARIANCE = 1e-28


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
        chance_agreement = predicted @ truth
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
            "kappa": (accuracy - chance_agreement) / (1 - chance_agreement),
            "base_rate": truth.max(),
            "threshold": self.threshold,
            "n": self.counts.sum(),
        }

    def glance(self) -> pd.DataFrame:
        """Return the measures in one row. `conf_low`, `conf_high` and `p_value` are those of the accuracy."""
        return one_row(self._figures)

    def _statements(self) -> list[Statement]:
        shown = {key: apa.bounded(self._figures[key]) for key in _MEASURES}
        accuracy = say("{}, {}", shown["accuracy"], apa.interval(*self.interval, self.level, unit=True))
        sentence = say("At a threshold of {}, accuracy was {}", apa.exact(self.threshold), accuracy)
        if not math.isnan(self.p_value):
            sentence += say(
                ", {} above the {} of always guessing the commoner class, {} (one-sided)",
                apa.significantly(self.p_value, self.level, "significantly", "not significantly"),
                shown["base_rate"],
                apa.p(self.p_value),
            )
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
        values = [self._figures[key] for key in _MEASURES]
        low, high = self.interval
        blanks = [math.nan] * (len(values) - 1)
        columns: list[Column] = [
            Words(paper_only("Measure"), list(_MEASURES.values())),
            Numbers("Value", values, "bounded", marks_missing=True),
            intervals([low, *blanks], [high, *blanks], self.level, "bounded"),
        ]
        notes = list(self.notes)
        if not math.isnan(self.p_value):
            notes.insert(0, say("Against always guessing the commoner class, {} (one-sided).", apa.p(self.p_value)))
        return Table(columns, paper_only(say("Measures of classification")), notes)


def confusion(
    truth: Truth, scores: Scores = None, *, data: Data = None, threshold: float = 0.5, level: float = 0.95
) -> Confusion:
    """Call a row an event if its score is above the threshold, and count the hits. The input is as for `roc`.

    The accuracy gets an exact (Clopper-Pearson) interval, and a one-sided exact binomial test against always guessing
    the commoner class. If a fit's rows are clustered, or its weights are not counts, the interval rests on the
    effective sample size instead (Korn and Graubard, 1998), and there is no test.

    >>> li.confusion([0, 0, 1, 1], [0.2, 0.6, 0.7, 0.9]).glance()[["accuracy", "conf_low", "conf_high"]].round(3)
       accuracy  conf_low  conf_high
    0      0.75     0.194      0.994
    """
    require_proportion("level", level)
    if isinstance(truth, Result) and not 0 <= threshold <= 1:
        raise LinealError(f"threshold={threshold} is a probability, so it must lie between 0 and 1.")
    if math.isnan(threshold):
        raise LinealError("threshold=nan is above or below no score. Give a number.")
    observed = scored(truth, scores, data, "confusion")
    is_positive = observed.scores > threshold
    of_others = np.bincount(is_positive, observed.others, minlength=2)
    of_events = np.bincount(is_positive, observed.events, minlength=2)
    counts = np.column_stack([of_others, of_events])

    if observed.are_independent_trials:
        interval, p_value = _exact_inference(counts.round(), level)
        note = "The interval (Clopper-Pearson) and the test of accuracy are exact binomial ones."
    else:
        accuracy = counts.trace() / counts.sum()
        n_effective = _effective_sample_size(observed, is_positive, accuracy, level)
        interval = _clopper_pearson(accuracy * n_effective, n_effective, level)
        p_value = math.nan
        cause = "the weights are not counts" if observed.clusters is None else "the rows are clustered"
        note = (
            f"As {cause}, the interval rests on an effective sample size of {n_effective:,.1f} (Korn-Graubard), and"
            " there is no exact test of accuracy."
        )
    return Confusion(counts, threshold, level, interval, p_value, [note, *observed.notes])


def _exact_inference(counts: Array, level: float) -> tuple[tuple[float, float], float]:
    """Return the accuracy's interval, and the probability of as many hits by always guessing the commoner class."""
    n = counts.sum()
    n_correct = counts.trace()
    base_rate = counts.sum(axis=0).max() / n
    p_value = 1.0 if n_correct == 0 else float(special.betainc(n_correct, n - n_correct + 1, base_rate))
    return _clopper_pearson(n_correct, n, level), p_value


def _clopper_pearson(successes: float, n: float, level: float) -> tuple[float, float]:
    """Return the exact confidence limits of a binomial proportion. The counts need not be whole."""
    tail = (1 - level) / 2
    failures = n - successes
    low = 0.0 if successes <= 0 else special.betaincinv(successes, failures + 1, tail)
    high = 1.0 if failures <= 0 else special.betaincinv(successes + 1, failures, 1 - tail)
    return float(low), float(high)


def _effective_sample_size(observed: Scored, is_positive: Array, accuracy: float, level: float) -> float:
    """Return the number of independent trials that would estimate the accuracy as precisely as these rows do."""
    row_weights = observed.events + observed.others
    weights = observed.unit_totals(row_weights)
    correct = observed.unit_totals(np.where(is_positive, observed.events, observed.others))
    n_units = np.count_nonzero(weights)
    if n_units < 2:
        return math.nan

    influence = (correct - accuracy * weights) / weights.sum()
    variance = influence @ influence * n_units / (n_units - 1)
    if variance <= _NEGLIGIBLE_VARIANCE:
        # Units that all do equally well say nothing of the design effect, so each counts as one weighted trial.
        return float(weights.sum() ** 2 / (weights @ weights))

    n = float(row_weights.sum() if observed.are_counts else np.count_nonzero(row_weights))
    # The variance is estimated from the units, and few of them call for a wider interval.
    df_adjustment = (t_critical(level, n - 1) / t_critical(level, n_units - 1)) ** 2
    return float(min(accuracy * (1 - accuracy) / variance, n) * df_adjustment)
