"""The share of rows that are classed rightly, with its interval and its test."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from lineal.analysis.validation.scored import Scored
from lineal.display import apa
from lineal.display.blocks import Table
from lineal.display.columns import Column, Numbers, Words, intervals
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import t_critical
from lineal.prose import Text, paper_only, say

_NEGLIGIBLE_VARIANCE = 1e-28


@dataclass(frozen=True)
class Accuracy:
    """`p_value` is that of the test against always guessing one class, and `note` says how the interval was made."""

    interval: tuple[float, float]
    level: float
    p_value: float
    note: str = ""

    def in_words(self, accuracy: str, base_rate: str, guess: str) -> tuple[Text, Text]:
        """Return the accuracy with its interval, and the clause on its test. `guess` is "commoner" or "commonest"."""
        figures = say("{}, {}", accuracy, apa.interval(*self.interval, self.level, unit=True))
        if math.isnan(self.p_value):
            return figures, say("")
        verdict = apa.significantly(self.p_value, self.level, "significantly", "not significantly")
        template = f", {{}} above the {{}} of always guessing the {guess} class, {{}} (one-sided)"
        return figures, say(template, verdict, base_rate, apa.p(self.p_value))

    def table(self, measures: Mapping[str, float], guess: str, notes: Sequence[str]) -> Table:
        """Return a table of some measures, of which the first is the accuracy."""
        low, high = self.interval
        blanks = [math.nan] * (len(measures) - 1)
        columns: list[Column] = [
            Words(paper_only("Measure"), list(measures)),
            Numbers("Value", list(measures.values()), "bounded", marks_missing=True),
            intervals([low, *blanks], [high, *blanks], self.level, "bounded"),
        ]
        if not math.isnan(self.p_value):
            notes = [say(f"Against always guessing the {guess} class, {{}} (one-sided).", apa.p(self.p_value)), *notes]
        return Table(columns, paper_only(say("Measures of classification")), list(notes))


def accuracy_of(counts: Array, observed: Scored, hits: Array, level: float) -> Accuracy:
    """`counts` has predictions in rows and truth in columns. `hits` is each row's weight that is classed rightly."""
    if observed.are_independent_trials:
        interval, p_value = _exact_inference(counts.round(), level)
        note = "The interval (Clopper-Pearson) and the test of accuracy are exact binomial ones."
        return Accuracy(interval, level, p_value, note)
    accuracy = counts.trace() / counts.sum()
    n_effective = _effective_sample_size(observed, hits, accuracy, level)
    cause = "the weights are not counts" if observed.clusters is None else "the rows are clustered"
    note = (
        f"As {cause}, the interval rests on an effective sample size of {n_effective:,.1f} (Korn-Graubard), and"
        " there is no exact test of accuracy."
    )
    return Accuracy(_clopper_pearson(accuracy * n_effective, n_effective, level), level, math.nan, note)


def cohens_kappa(counts: Array, costs: Array) -> float:
    """Return one less the ratio of the observed cost of disagreements to that expected by chance."""
    by_chance = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return 1 - float(np.sum(costs * counts)) / (float(np.sum(costs * by_chance)) or math.nan)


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


def _effective_sample_size(observed: Scored, hits: Array, accuracy: float, level: float) -> float:
    """Return the number of independent trials that would estimate the accuracy as precisely as these rows do."""
    row_weights = observed.events + observed.others
    weights = observed.unit_totals(row_weights)
    correct = observed.unit_totals(hits)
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
