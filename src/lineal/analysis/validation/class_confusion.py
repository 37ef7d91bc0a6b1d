"""Predicted against true classes, where there are several."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lineal.analysis.validation.accuracy import Accuracy, accuracy_of, cohens_kappa
from lineal.analysis.validation.scored import Scored, require_plain_rows
from lineal.data.columns import as_factor
from lineal.data.inputs import Data, as_frame
from lineal.display import apa
from lineal.display.blocks import Block, Heading, Table
from lineal.display.columns import Column, Numbers, Words
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError, listing
from lineal.formula.design import response_column
from lineal.formula.evaluate import Scope
from lineal.models.core.categories import Categories
from lineal.models.core.model import Model
from lineal.models.core.predicting import outcome_means
from lineal.numerics.arrays import Array
from lineal.prose import say

_OF_CLASSES = {"sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV"}
_MEASURES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "kappa": "Cohen's kappa",
    "weighted_kappa": "Kappa with quadratic weights",
    "base_rate": "Accuracy of always guessing the commonest class",
}


@dataclass(frozen=True, eq=False, repr=False)
class ClassConfusion(Result):
    """The result of `confusion` for several classes. `counts` has predictions in rows, truth in columns."""

    counts: Array
    categories: Categories
    accuracy: Accuracy
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        """Return a row for each cell of the table."""
        names = self.categories.names
        predicted = [name for name in names for _ in names]
        return tidy_frame({"predicted": predicted, "truth": list(names) * len(names), "n": self.counts.ravel()})

    @property
    def by_class(self) -> pd.DataFrame:
        """The measures of each class against all the others."""
        hits = self.counts.diagonal()
        predicted = self.counts.sum(axis=1)
        truth = self.counts.sum(axis=0)
        total = self.counts.sum()
        rejections = total - predicted - truth + hits
        with np.errstate(invalid="ignore"):  # A class that is never predicted has no predictive value.
            shares = hits / truth, rejections / (total - truth), hits / predicted, rejections / (total - predicted)
        return tidy_frame({"response": list(self.categories.names), **dict(zip(_OF_CLASSES, shares, strict=True))})

    @cached_property
    def _figures(self) -> dict[str, float]:
        total = self.counts.sum()
        low, high = self.accuracy.interval
        distances = np.subtract.outer(*[np.arange(len(self.counts))] * 2)
        figures = {
            "accuracy": self.counts.trace() / total,
            "conf_low": low,
            "conf_high": high,
            "p_value": self.accuracy.p_value,
            "balanced_accuracy": self.by_class["sensitivity"].mean(),
            "kappa": cohens_kappa(self.counts, distances != 0),
        }
        if self.categories.is_ordered:
            figures["weighted_kappa"] = cohens_kappa(self.counts, distances**2)
        return {**figures, "base_rate": self.counts.sum(axis=0).max() / total, "n": total}

    def glance(self) -> pd.DataFrame:
        """Return the measures in one row. `conf_low`, `conf_high` and `p_value` are those of the accuracy."""
        return one_row(self._figures)

    def _statements(self) -> list[Statement]:
        shown = {key: apa.bounded(self._figures[key]) for key in _MEASURES if key in self._figures}
        accuracy, against = self.accuracy.in_words(shown["accuracy"], shown["base_rate"], "commonest")
        sentence = say(
            "Predicting each row's likeliest class, accuracy was {}{}. Balanced accuracy was {}, κ = {}.",
            *(accuracy, against, shown["balanced_accuracy"], shown["kappa"]),
        )
        others = [Statement("", figure, [key]) for key, figure in shown.items() if key != "accuracy"]
        return [Statement(sentence, accuracy, ["accuracy"]), *others]

    def blocks(self) -> list[Block]:
        measures = {name: self._figures[key] for key, name in _MEASURES.items() if key in self._figures}
        return [
            Heading(say("Classification by the likeliest class")),
            self.counts_table(),
            self._classes_table(),
            self.accuracy.table(measures, "commonest", self.notes),
        ]

    def counts_table(self) -> Table:
        names = self.categories.names
        columns: list[Column] = [Words("Predicted", list(map(apa.level_name, names)))]
        for name, counts in zip(names, self.counts.T.tolist(), strict=True):
            columns.append(Numbers(apa.level_name(name), counts, "count", spanner="Observed"))
        return Table(columns)

    def _classes_table(self) -> Table:
        by_class = self.by_class
        columns: list[Column] = [Words("Class", list(map(apa.level_name, self.categories.names)))]
        columns += [
            Numbers(name, by_class[key].tolist(), "bounded", marks_missing=True) for key, name in _OF_CLASSES.items()
        ]
        note = "PPV and NPV are the positive and negative predictive values."
        return Table(columns, say("Each class against the others"), [note])


def class_confusion(fit: Model, categories: Categories, data: Data, level: float) -> ClassConfusion:
    """Predict the likeliest class of each of the fitted rows, or of the rows of `data`."""
    clusters = None
    if data is None:
        problem = fit.problem.loaded("confusion")
        truth = categories.codes(problem)
        probabilities = outcome_means(fit, problem)
        weights = np.ones(len(truth)) if problem.weights is None else problem.weights
        clusters = fit.units.codes(problem)
        notes = ["These are the fitted rows, so new data will do somewhat worse.", *problem.notes()]
    else:
        truth, probabilities, notes = _of_new_rows(fit, categories, data)
        weights = np.ones(len(truth))
    predicted = np.nan_to_num(probabilities).argmax(axis=1)
    count = len(categories.names)
    counts = np.bincount(predicted * count + truth, weights, count**2).reshape(count, count)
    hits = weights * (predicted == truth)
    scored = Scored(hits, weights - hits, hits, notes, clusters)
    accuracy = accuracy_of(counts, scored, hits, level)
    return ClassConfusion(counts, categories, accuracy, [accuracy.note, *notes])


def _of_new_rows(fit: Model, categories: Categories, data: Data) -> tuple[Array, Array, list[str]]:
    require_plain_rows(fit)
    frame = as_frame(data)
    model = fit.problem.head.model
    node, _ = response_column(model)
    factor = as_factor(Scope(frame, model.memory).variable(node))
    if unknown := [level for level in factor.used_levels() if level not in categories.names]:
        raise LinealError(f"'{node.label}' has {listing(unknown)}, which the model was not fitted on. Drop those rows.")
    truth = factor.with_levels(categories.names).codes
    probabilities = outcome_means(fit, frame)
    is_complete = (truth >= 0) & ~np.isnan(probabilities).any(axis=1)
    if not is_complete.any():
        raise LinealError("No row of the data is complete, so there is nothing to classify. Check its columns.")
    note = f"On {is_complete.sum():,} complete rows of the {frame.n_rows:,} given."
    return truth[is_complete].astype(np.intp), probabilities[is_complete], [note]
