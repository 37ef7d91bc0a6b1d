"""Error on rows that the model was not fitted to."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.analysis.requirements import regression
from lineal.analysis.validation.roc import Roc
from lineal.analysis.validation.scored import Scored
from lineal.display import apa
from lineal.display.blocks import Block, Heading, tabulate
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, counted, warn
from lineal.models.core.covariance import whitener
from lineal.models.core.folds import assign_folds, fold_error, fold_rows, row_codes
from lineal.models.core.regression import Regression
from lineal.models.glm.glm import GeneralisedModel
from lineal.models.linear.gls import VarianceModel
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import chosen_seed
from lineal.numerics.glm.families import Binomial
from lineal.numerics.glm.irls import maximise
from lineal.numerics.linalg.least_squares import solve
from lineal.numerics.runtime.parallel import in_parallel
from lineal.numerics.runtime.progress import tracked

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAMES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r_squared": "R²",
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

    def glance(self) -> pd.DataFrame:
        """A row for each model. R² is 1 − SSE / SST, `std_error` is of `mse`, and names ending in _in are in sample."""
        return self.summary.copy()

    def tidy(self) -> pd.DataFrame:
        """The mean squared error in each fold."""
        return self.by_fold.copy()

    def blocks(self) -> list[Block]:
        keys = [key for key in _NAMES if key in self.summary and key != "mae"]
        inside = self.summary[["term", *(f"{key}_in" for key in keys)]].set_axis(["term", *keys], axis=1)
        return [
            Heading("Cross-validation"),
            tabulate(self.summary[["term", *keys]], _NAMES, title="Out of sample:"),
            tabulate(inside, _NAMES, title="In sample:", notes=self.notes),
        ]

    def apa(self) -> str:
        return "\n".join(
            f"Out of sample, {row['term']} had RMSE = {apa.value(row['rmse'])}, R² = {apa.bounded(row['r_squared'])}"
            + (f", AUC = {apa.bounded(row['auc'])}." if "auc" in row else ".")
            for row in self.summary.to_dict("records")
        )

    def plot(self) -> "Figure":
        from lineal.display.plots.estimates import interval_rows

        mse, error = self.summary[["mse", "std_error"]].to_numpy().T
        return interval_rows(
            list(self.summary["term"]), mse, mse - error, mse + error, "Mean squared error ± SE, held out", None
        )


def cross_validate(
    fit: Any, *others: Any, folds: Any = 10, repeats: int = 1, groups: Any = None, seed: int | None = None
) -> CrossValidation:
    """Cross-validate one or more fits of the same rows on the same folds.

    `folds` is a count, "loo", or each row's fold. Each of the `groups`, by default a fit's clusters, stays whole.

    >>> li.cross_validate(li.lm("mpg ~ wt", li.dataset("mtcars")), folds="loo").glance()["mse"].round(2).item()
    10.25
    """
    given = [*fit, *others] if isinstance(fit, list | tuple) else [fit, *others]
    fits, seed = [regression(each, "cross_validate") for each in given], chosen_seed(seed)
    first, model = fits[0], fits[0].problem.model
    for each in fits:
        if isinstance(each, VarianceModel):
            raise LinealError("cross_validate is for lm and glm fits. Validate the same formula with lm.")
        if len(each.response) != len(first.response) or not np.allclose(
            each.response, first.response, rtol=1e-12, atol=0
        ):
            raise LinealError(
                "The models differ in their rows or their response. Fit them all to the same complete rows."
            )
        if not np.array_equal(_weights(each), _weights(first)):
            raise LinealError("The models have different weights. Fit them all with the same.")
    random = isinstance(folds, int | np.integer)
    if repeats < 1 or (repeats > 1 and not random):
        raise LinealError("repeats= is a positive number of random splits, so it goes with a count of folds.")
    clustered = next((each.problem.groups("cluster").codes for each in fits if "cluster" in each.problem.options), None)
    units, generator = clustered if groups is None else row_codes(model, groups, "groups"), np.random.default_rng(seed)
    splits = [assign_folds(model, folds, generator, units) for _ in range(repeats)]
    held = np.array([[_held_out(each, split) for split in splits] for each in fits])
    known, weights = ~np.isnan(held).any(axis=(0, 1)), _weights(first)
    notes = [
        f"{splits[0].max() + 1:,} folds{' of whole groups' * (units is not None)}"
        + (f", {counted(repeats, 'repeat')}, seed={seed}." if random else ".")
    ]
    if not known[weights > 0].any():
        raise LinealError(
            "No held-out row can be predicted: each fold has levels of its own. Use other folds or fewer terms."
        )
    if not known.all():
        notes.append(
            f"{counted(int((~known).sum()), 'row')} could not be predicted, having a level seen in no other fold; left"
            " out."
        )
        warn(notes[-1])
    rows, details = [], []
    for each, predictions in zip(fits, held, strict=True):
        outside, errors = [_measures(each, p, known) for p in predictions], []
        for repeat, (split, predicted) in enumerate(zip(splits, predictions, strict=True), 1):
            sizes, sums = (
                np.bincount(split[known], weights[known] * v) for v in (1, (each.response - predicted)[known] ** 2)
            )
            filled = np.flatnonzero(sizes)
            errors.append(fold_error(sums[filled] / sizes[filled], sizes[filled]))
            details.append(
                pd.DataFrame(
                    {"term": each.formula, "repeat": repeat, "fold": filled + 1, "mse": sums[filled] / sizes[filled]}
                )
            )
        figures = {key: np.mean([measures[key] for measures in outside]) for key in outside[0]} | {
            "std_error": np.mean(errors)
        }
        rows.append(
            {
                "term": each.formula,
                **figures,
                **{f"{key}_in": v for key, v in _measures(each, each.means, known).items()},
            }
        )
    summary = tidy_frame(
        {key: [row.get(key, np.nan) for row in rows] for key in dict.fromkeys(key for row in rows for key in row)}
    )
    predictions = pd.DataFrame(held[:, 0].T, model.index, [each.formula for each in fits])
    return CrossValidation(summary, pd.concat(details, ignore_index=True), predictions, notes + first.problem.notes())


def _weights(fit: Regression) -> Array:
    return np.ones(len(fit.response)) if fit.prior_weights is None else fit.prior_weights


def _measures(fit: Regression, predicted: Array, known: Array) -> dict[str, float]:
    y, predicted, weights = fit.response[known], predicted[known], _weights(fit)[known]
    shares = weights / weights.sum()
    spread, guess, mse = y - shares @ y, predicted - shares @ predicted, float(shares @ (y - predicted) ** 2)
    variance = shares @ spread**2 or np.nan
    figures = {"mse": mse, "rmse": mse**0.5, "mae": shares @ np.abs(y - predicted), "r_squared": 1 - mse / variance}
    figures["cor_squared"] = (shares @ (spread * guess)) ** 2 / variance / (shares @ guess**2 or np.nan)
    if isinstance(fit, GeneralisedModel):
        figures["mean_deviance"] = shares @ fit.family.deviances(y, predicted)
        if isinstance(fit.family, Binomial):
            figures["log_loss"] = -shares @ (y * np.log(predicted) + (1 - y) * np.log1p(-predicted))
            scores, places = np.unique(predicted.round(12), return_inverse=True)
            figures["auc"] = Roc(Scored(weights * y, weights * (1 - y), predicted, []), scores, places, 0.95).auc
    return figures


def _held_out(fit: Regression, folds: Array) -> Array:
    """Each row's prediction from the other folds, NaN where those say nothing of it."""
    if not fit.is_generalised and folds.max() + 1 == len(folds):
        return np.asarray(fit.response - fit.working_residuals / fit.unexplained)
    right, residuals = whitener(fit.problem, fit.solution), fit.working_residuals
    weights, means = np.ones(len(folds)) if fit.working_weights is None else fit.working_weights, fit.means

    def predict(rows: Array) -> Array:
        basis = fit.problem.matrix.subset(rows).times(right)
        # In the orthonormal basis, the other folds' cross-products are the identity less this fold's.
        left, directions = np.linalg.eigh(np.eye(basis.shape[1]) - np.dot(basis.T * weights[rows], basis))
        rotated, seen = np.dot(basis, directions), left > 1e-9
        unknown = (rotated[:, ~seen] ** 2).sum(axis=1) > 1e-9 * (rotated**2).sum(axis=1)
        if isinstance(fit, GeneralisedModel):
            return np.where(unknown, np.nan, _refitted(fit, rows, whole_rank=bool(seen.all())))
        change = np.dot(weights[rows] * residuals[rows], rotated[:, seen]) / left[seen]
        return np.where(unknown, np.nan, means[rows] - np.dot(rotated[:, seen], change))

    predictions, held = np.empty(len(folds)), fold_rows(folds)
    for rows, values in zip(
        held, tracked((in_parallel if len(folds) > 5000 else map)(predict, held), len(held), "Folds"), strict=True
    ):
        predictions[rows] = values
    return predictions


def _refitted(fit: GeneralisedModel, rows: Array, *, whole_rank: bool) -> Array:
    weights, solution = _weights(fit).copy(), fit.solution
    weights[rows] = 0
    likelihood, free = replace(fit.likelihood, weights=weights), solution.predictors[solution.kept]
    if not whole_rank and (summary := likelihood.summarise(fit.outcome.point)[0]):
        free = free[solve(summary, free, free[:0], solution.floors[solution.kept]).kept]
        likelihood = replace(likelihood, penalised=None if likelihood.penalised is None else free)
    outcome = maximise(likelihood, free, fit.outcome.point if whole_rank and fit.converged else None, tolerance=1e-10)
    if outcome is None or not (outcome.converged or outcome.escape):
        raise LinealError("The model did not converge with a fold held out. Use more folds, or another link.")
    return np.asarray(likelihood.link.inverse(likelihood.eta(outcome.point)[rows]))
