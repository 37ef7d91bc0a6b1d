"""What ordinal and multinomial regression share."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal, get_args

import numpy as np
import pandas as pd

from lineal.data.inputs import Data
from lineal.errors import LinealError, require_choice
from lineal.models.categorical.response import category_notes
from lineal.models.categorical.vector_fit import RowReader, VectorFit, vector_likelihood
from lineal.models.categorical.vector_model import VectorModel
from lineal.models.core import predicting
from lineal.models.core.categories import Categories
from lineal.models.core.fit import augmented
from lineal.models.core.predicting import LinearPrediction, interval_level, outcome_means, table_of_rows
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.marginal.predicted_grid import ScaleName
from lineal.numerics.arrays import Array
from lineal.numerics.vector_glm.categorical import CategoricalFamily
from lineal.numerics.vector_glm.rows import Rows


@dataclass(frozen=True)
class CategoryReader(RowReader):
    categories: Categories

    def on(self, problem: LoadedProblem) -> Rows:
        offset = problem.used_offset
        offsets = None if offset is None else {0: offset}
        return Rows((problem.matrix,), self.categories.codes(problem), problem.weights, offsets)


def fit_categories(problem: Problem, family: CategoricalFamily, categories: Categories) -> VectorFit:
    """Maximise the likelihood, from the parameters that fit the categories' counts."""
    design = problem.design
    reader = CategoryReader(categories)
    likelihood = vector_likelihood(problem, family, reader, [design])
    start = np.zeros(len(likelihood.coordinates.inverse))
    if design.terms.intercept:
        start = family.null_parameters(categories.counts, problem.width)
    offset = problem.head.used_offset
    if offset is not None and len(offset):
        start[: family.n_scalars] += offset.mean()
    return VectorFit.of(likelihood, reader, start)


@dataclass(frozen=True, eq=False, repr=False)
class CategoricalModel(VectorModel):
    """A model with a probability for each category, and one predictor fewer than there are categories."""

    _family: CategoricalFamily
    _categories: Categories

    def mean(self, etas: Array) -> tuple[Array, Array]:
        return self._family.probabilities(etas), self._family.jacobian(etas)

    def _mean_hessian(self, etas: Array) -> Array:
        return self._family.hessian(etas)

    @cached_property
    def _null_log_lik(self) -> float:
        terms = self.problem.design.terms
        if terms.offsets or not terms.intercept:
            return super()._null_log_lik
        counts = self._categories.counts
        return float(counts @ np.log(counts / counts.sum()))

    def predict(
        self,
        new: Data = None,
        *,
        scale: ScaleName = "response",
        interval: Literal["confidence"] | None = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Give each row of the data a row for each outcome's probability, or on the "link" scale for each predictor.

        A multinomial model's predictors are log odds against the reference. An ordinal one's are η less each threshold.
        """
        require_choice("scale", scale, get_args(ScaleName))
        if scale == "response":
            return super().predict(new, interval=interval, level=level)
        require_choice("interval", interval, (None, "confidence"))
        predictions = [
            LinearPrediction(self.estimates, each, interval_level(interval, level)) for each in self.predictors
        ]
        table: pd.DataFrame = table_of_rows(self.problem, new, partial(_on_link_scale, predictions))
        return table

    @property
    def fitted(self) -> "pd.Series[float]":
        """Each row's probability of the category that it has."""
        problem = self.problem.loaded()
        probabilities = outcome_means(self, problem)[np.arange(problem.n_rows), self._categories.codes(problem)]
        return pd.Series(
            np.where(self._categories.covers(problem), probabilities, np.nan), problem.model.index, name="fitted"
        )

    def _fitted_and_residuals(self) -> tuple[Array, Array]:
        raise LinealError("A category has no one residual. Use augment() for the probabilities, or li.check(fit).")

    def augment(self) -> pd.DataFrame:
        """Return the rows used, with the likeliest category as `predicted` and each one's probability as `prob_…`."""
        table: pd.DataFrame = self.problem.table(self._with_probabilities)
        return table

    def _with_probabilities(self, problem: LoadedProblem) -> pd.DataFrame:
        names = self._categories.names
        probabilities = outcome_means(self, problem)
        columns = {f"prob_{name}": values for name, values in zip(names, probabilities.T, strict=True)}
        return augmented(problem, {"predicted": np.array(names, object)[probabilities.argmax(axis=1)], **columns})

    @property
    def _response_notes(self) -> list[str]:
        return category_notes(self.problem, self._categories)

    def _offer(self, kind: object) -> object:
        return self._categories if kind is Categories else super()._offer(kind)


def _on_link_scale(predictions: list[LinearPrediction], rows: predicting.Rows) -> pd.DataFrame:
    by_predictor = [prediction.columns(rows) for prediction in predictions]
    columns = {key: np.column_stack([each[key] for each in by_predictor]).ravel() for key in by_predictor[0]}
    index = predicting.index_of(rows)
    names = [str(prediction.predictor.name) for prediction in predictions]
    return pd.DataFrame({"response": names * len(index), **columns}, index.repeat(len(names)))
