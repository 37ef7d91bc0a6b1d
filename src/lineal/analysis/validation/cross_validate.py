"""Error on rows that the model was not fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lineal.analysis.requirements import described, require_model
from lineal.analysis.validation.cases import by_case
from lineal.analysis.validation.roc import Roc
from lineal.analysis.validation.scored import Scored
from lineal.display import apa
from lineal.display.blocks import Block, Heading, Table
from lineal.display.columns import Column, Meaning, Numbers, Words
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, counted, warn, warnings_held
from lineal.models.core.capabilities import BinaryOutcome, HeldOutPredictions
from lineal.models.core.categories import Categories
from lineal.models.core.folds import Folds, assign_folds, fold_error, fold_rows, row_codes
from lineal.models.core.model import Model
from lineal.models.core.observed import observed_response
from lineal.models.core.predicting import mean_prediction, outcome_means
from lineal.models.core.problem import LoadedProblem
from lineal.models.core.units import keeps_whole
from lineal.models.core.wording import model_names
from lineal.numerics.arrays import TINY, Array
from lineal.numerics.distributions.resampling import chosen_seed
from lineal.numerics.glm.families import Family
from lineal.numerics.runtime.progress import with_progress
from lineal.prose import paper_only, paper_string, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAMES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r_squared": "R²",
    "brier": "Brier score",
    "accuracy": "Accuracy",
    "log_loss": "Log loss",
    "auc": "AUC",
    "mean_deviance": "Deviance",
}


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Result):
    """The result of `cross_validate`. `predictions` has each model's held-out prediction in the first repeat."""

    summary: pd.DataFrame
    by_fold: pd.DataFrame
    predictions: pd.DataFrame
    notes: list[str]
    _names: list[str]

    def glance(self) -> pd.DataFrame:
        """Return a row for each model. R² is 1 − SSE / SST, `std_error` is of `mse`, and _in means in sample."""
        return self.summary.copy()

    def tidy(self) -> pd.DataFrame:
        """Return the mean squared error in each fold."""
        return self.by_fold.copy()

    def blocks(self) -> list[Block]:
        keys = [key for key in _NAMES if key in self.summary and key != "mae"]
        columns: list[Column] = [Words(paper_only("Model"), self._names)]
        for spanner, suffix in (("Out of sample", ""), ("In sample", "_in")):
            for key in keys:
                meaning: Meaning = "index" if key in ("r_squared", "auc", "accuracy") else "estimate"
                columns.append(Numbers(say(_NAMES[key]), self.summary[key + suffix].tolist(), meaning, spanner=spanner))
        return [Heading(say("Cross-validation")), Table(columns, notes=self.notes)]

    def _statements(self) -> list[Statement]:
        statements = []
        for name, row in zip(self._names, self.summary.to_dict("records"), strict=True):
            if "brier" in row:
                losses = apa.value(row["log_loss"]), apa.value(row["brier"])
                figures = say("accuracy = {}, log loss = {}, Brier score = {}", apa.bounded(row["accuracy"]), *losses)
            else:
                figures = say("RMSE = {}, R² = {}", apa.value(row["rmse"]), apa.bounded(row["r_squared"]))
            if "auc" in row:
                figures += say(", AUC = {}", apa.bounded(row["auc"]))
            subject = name if len(self._names) > 1 else "the model"
            sentence = say("Out of sample, {} had {}.", subject, figures)
            statements.append(Statement(sentence, figures, [row["term"], paper_string(name)]))
        return statements

    def plot(self) -> "Figure":
        from lineal.display.plots.estimates import interval_rows

        mse, error = self.summary[["mse", "std_error"]].to_numpy().T
        measure = "Brier score" if "brier" in self.summary else "Mean squared error"
        return interval_rows(self._names, mse, mse - error, mse + error, f"{measure} ± SE, held out", None)


def cross_validate(
    fit: Model | Sequence[Model],
    *others: Model,
    folds: Folds = 10,
    repeats: int = 1,
    groups: str | ArrayLike | None = None,
    seed: int | None = None,
) -> CrossValidation:
    """Cross-validate one or more fits of the same rows on the same folds.

    `folds` is a count, "loo", or each row's fold. Each of the `groups`, by default a fit's clusters, stays whole.
    An ordinal or multinomial fit is judged by its accuracy, its log loss and Brier's score, which is its `mse`.

    >>> li.cross_validate(li.lm("mpg ~ wt", li.dataset("mtcars")), folds="loo").glance()["mse"].round(2).item()
    10.25
    """
    given = [*fit, *others] if isinstance(fit, list | tuple) else [fit, *others]
    fits = [require_model(each, "cross_validate") for each in given]
    is_random = isinstance(folds, int | np.integer)
    if is_random and groups is None:
        fits = [by_case(each, "cross_validate") for each in fits]
    categories = fits[0].capability(Categories)
    outcomes = () if categories is None else categories.names
    y, weights = _common_response(fits, outcomes)
    if repeats < 1 or (repeats > 1 and not is_random):
        raise LinealError("repeats= is a positive number of random splits, so it goes with a count of folds.")
    seed = chosen_seed(seed)
    generator = np.random.default_rng(seed)
    model = fits[0].problem.loaded().model
    group_codes = _own_groups(fits) if groups is None else row_codes(model, groups, "groups")
    splits = [assign_folds(model, folds, generator, group_codes) for _ in range(repeats)]
    keeps_groups = group_codes is not None and keeps_whole(splits[0], group_codes)
    if groups is not None and not keeps_groups:
        raise LinealError("The given folds divide some of the groups. Give folds= a count, or leave out groups=.")
    doubts = []
    if group_codes is not None and not keeps_groups:
        doubts.append(
            "The given folds divide some of the fit's groups, whose rows are not independent, so the error is too low "
            "for new groups. Give folds= a count, or a column that is constant within each group."
        )
        warn(doubts[0])

    held_out = np.array([[_held_out(each, split, outcomes) for split in splits] for each in fits])
    known = ~np.isnan(held_out).reshape(len(fits), repeats, len(y), -1).any(axis=(0, 1, 3))
    if not known[weights > 0].any():
        raise LinealError(
            "No held-out row can be predicted: each fold has levels of its own. Use other folds or fewer terms."
        )
    design = f"{splits[0].max() + 1:,} folds"
    if keeps_groups:
        design += " of whole groups"
    if is_random:
        design += f", {counted(repeats, 'repeat')}" + apa.seed_remark(seed)
    names, notes = model_names(fits)
    notes += [design + ".", *doubts]
    if not known.all():
        lost = counted(int((~known).sum()), "row")
        notes.append(f"{lost} could not be predicted, having a level seen in no other fold; left out.")
        warn(notes[-1])

    judged = _JudgedRows(known, y[known], weights[known], outcomes)
    summaries = []
    by_fold = []
    for each, predictions in zip(fits, held_out, strict=True):
        summary, errors_by_fold = judged.summary(each, splits, predictions)
        summaries.append(summary)
        by_fold += errors_by_fold
    keys = dict.fromkeys(key for summary in summaries for key in summary)
    return CrossValidation(
        summary=tidy_frame({key: [summary.get(key, np.nan) for summary in summaries] for key in keys}),
        by_fold=pd.concat(by_fold, ignore_index=True),
        predictions=pd.DataFrame(np.column_stack(list(held_out[:, 0])), model.index, _headings(fits, outcomes)),
        notes=notes + fits[0].problem.notes(),
        _names=names,
    )


def _headings(fits: Sequence[Model], outcomes: tuple[str, ...]) -> "pd.Index[Any]":
    formulas = [fit.problem.formulas for fit in fits]
    return pd.MultiIndex.from_product([formulas, list(outcomes)]) if outcomes else pd.Index(formulas)


def _common_response(fits: Sequence[Model], outcomes: tuple[str, ...]) -> tuple[Array, Array]:
    """Return the response and the weights, which all the fits must share. Several outcomes have an indicator each."""
    found = []
    for fit in fits:
        observed = observed_response(fit, fit.problem.loaded("cross_validate"))
        values = observed.values
        if categories := fit.capability(Categories):
            values = 1.0 * _matches(categories.names, outcomes)[categories.codes(fit.problem.loaded())]
        if values is None:
            raise LinealError(f"cross_validate needs a numeric response, which {described(fit)} does not have.")
        found.append((values, observed.case_weights))
    y, weights = found[0]
    for other_y, other_weights in found[1:]:
        if other_y.shape != y.shape or not np.allclose(other_y, y, rtol=1e-12, atol=0):
            raise LinealError(
                "The models differ in their rows or their response. Fit them all to the same complete rows."
            )
        if not np.array_equal(other_weights, weights):
            raise LinealError("The models have different weights. Fit them all with the same.")
    return y, weights


def _own_groups(fits: Sequence[Model]) -> Array | None:
    """Return the groups of the first fit whose units are not its rows."""
    for fit in fits:
        if not fit.units.are_rows:
            return fit.units.codes(fit.problem.loaded())
    return None


def _matches(names: tuple[str, ...], outcomes: tuple[str, ...]) -> Array:
    """Say whether each of a fit's own categories is each of the outcomes."""
    return np.array([[name == outcome for outcome in outcomes] for name in names], bool)


def _predicted(fit: Model, rows: LoadedProblem, outcomes: tuple[str, ...]) -> Array:
    """Return each row's mean, or its probability of each outcome. A row whose category the fit has not met has none."""
    categories = fit.capability(Categories)
    if categories is None:
        return np.asarray(mean_prediction(fit, None)(rows)["estimate"])
    probabilities = outcome_means(fit, rows) @ _matches(categories.names, outcomes)
    probabilities[~categories.covers(rows)] = np.nan
    return np.asarray(probabilities)


def _held_out(fit: Model, folds: Array, outcomes: tuple[str, ...]) -> Array:
    """Return each row's prediction from the other folds, which is NaN where those say nothing of it."""
    shortcut = fit.capability(HeldOutPredictions)
    if shortcut is not None:
        return shortcut.predict(folds)
    problem = fit.problem.loaded()
    predictions = np.empty((len(folds), len(outcomes)) if outcomes else len(folds))
    held = fold_rows(folds)
    for rows in with_progress(iter(held), len(held), "Folds"):
        with warnings_held():
            try:
                refit = fit.refit(problem.taking(np.delete(np.arange(len(folds)), rows)))
            except LinealError as error:
                raise LinealError(f"With one fold held out: {error}") from None
            predictions[rows] = _predicted(refit, problem.taking(rows), outcomes)
    return predictions


@dataclass(frozen=True)
class _JudgedRows:
    """The rows that every model could predict, with their response and weights."""

    known: Array
    y: Array
    weights: Array
    outcomes: tuple[str, ...]

    def _squared_errors(self, predicted: Array) -> Array:
        return np.asarray(((self.y - predicted) ** 2).reshape(len(self.y), -1).sum(axis=1))

    def summary(self, fit: Model, splits: list[Array], predictions: Array) -> tuple[dict[str, Any], list[pd.DataFrame]]:
        """Return a fit's figures, averaged over the repeats, and each repeat's error in each fold."""
        by_repeat = []
        by_fold = []
        for repeat, (split, predicted) in enumerate(zip(splits, predictions[:, self.known], strict=True), 1):
            sizes = np.bincount(split[self.known], self.weights)
            squares = np.bincount(split[self.known], self.weights * self._squared_errors(predicted))
            filled = np.flatnonzero(sizes)
            mse = squares[filled] / sizes[filled]
            by_repeat.append({**self._measures(fit, predicted), "std_error": float(fold_error(mse, sizes[filled]))})
            by_fold.append(
                pd.DataFrame({"term": fit.problem.formulas, "repeat": repeat, "fold": filled + 1, "mse": mse})
            )
        summary: dict[str, Any] = {"term": fit.problem.formulas}
        for key in by_repeat[0]:
            summary[key] = np.mean([figures[key] for figures in by_repeat])
        # Like the held-out predictions, these leave out any random effects.
        in_sample = _predicted(fit, fit.problem.loaded(), self.outcomes)
        for key, value in self._measures(fit, in_sample[self.known]).items():
            summary[f"{key}_in"] = value
        return summary, by_fold

    def _measures(self, fit: Model, predicted: Array) -> dict[str, float]:
        y = self.y
        shares = self.weights / self.weights.sum()
        if self.outcomes:
            brier = shares @ self._squared_errors(predicted)
            log_loss = -shares @ np.log(np.maximum((y * predicted).sum(axis=1), TINY))
            accuracy = shares @ (predicted.argmax(axis=1) == y.argmax(axis=1))
            return {"mse": brier, "brier": brier, "accuracy": accuracy, "log_loss": log_loss}
        centred = y - shares @ y
        centred_predictions = predicted - shares @ predicted
        variance = shares @ centred**2 or np.nan
        variance_of_predictions = shares @ centred_predictions**2 or np.nan
        mse = float(shares @ (y - predicted) ** 2)
        figures = {
            "mse": mse,
            "rmse": mse**0.5,
            "mae": shares @ np.abs(y - predicted),
            "r_squared": 1 - mse / variance,
            "cor_squared": (shares @ (centred * centred_predictions)) ** 2 / variance / variance_of_predictions,
        }
        if family := fit.capability(Family):
            figures["mean_deviance"] = shares @ family.deviances(y, predicted)
        if fit.capability(BinaryOutcome):
            figures["log_loss"] = -shares @ (y * np.log(predicted) + (1 - y) * np.log1p(-predicted))
            scores, places = np.unique(predicted.round(12), return_inverse=True)
            outcomes = Scored(self.weights * y, self.weights * (1 - y), predicted, [])
            figures["auc"] = Roc(outcomes, scores, places, 0.95).auc
        return figures
