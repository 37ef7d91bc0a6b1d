"""The result of `glmer(family="ordinal")`: the cumulative link mixed model, with the signs and names of R's clmm."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self, get_args

import numpy as np
import pandas as pd

from lineal.data.columns import Factor
from lineal.data.inputs import Data
from lineal.errors import LinealError, require_choice, warn
from lineal.models.categorical.ordinal import OrdinalModel, threshold_predictors
from lineal.models.categorical.response import category_notes
from lineal.models.core.categories import Categories
from lineal.models.core.estimates import Estimates
from lineal.models.core.fit import Fit
from lineal.models.core.linear_predictor import LinearPredictor
from lineal.models.core.predicting import LinearPrediction, interval_level, table_of_rows
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.core.simulation import refitted, with_response
from lineal.models.core.wording import written_call
from lineal.models.marginal.predicted_grid import ScaleName
from lineal.models.mixed.glmer_settings import nodes_argument
from lineal.models.mixed.glmer_steps import LATENT_VARIANCES
from lineal.models.mixed.laplace_model import LaplaceModel
from lineal.models.mixed.ordinal_fitting import fit_ordinal, pooled_fit
from lineal.models.mixed.ordinal_prediction import OrdinalPrediction
from lineal.models.mixed.ordinal_rows import OrdinalRows
from lineal.models.mixed.random_part import RandomPart
from lineal.numerics.arrays import Array
from lineal.numerics.mixed.ordinal_losses import OrdinalLosses
from lineal.numerics.mixed.threshold_scores import ThresholdScores
from lineal.numerics.vector_glm.categorical import Ordinal


@dataclass(frozen=True, eq=False, repr=False)
class OrdinalMixedModel(LaplaceModel):
    """`_pooled` is the fit without random effects. The first predictor, η less the first threshold, is the rows' η."""

    _pooled: OrdinalModel
    _family: Ordinal
    _categories: Categories

    @classmethod
    def fitted_to(cls, problem: Problem, link: str, n_nodes: int) -> Self:
        problem = problem.loaded("glmer")
        part = RandomPart.of(problem)
        pooled = pooled_fit(problem, link)
        maximum = fit_ordinal(pooled, part, link, n_nodes)
        for doubt in maximum.doubts:
            warn(doubt)
        categories = pooled.capability(Categories)
        assert categories is not None
        return cls(problem, maximum.effects, maximum, n_nodes, pooled, Ordinal(len(categories.names), link), categories)

    def refit(self, problem: Problem) -> Self:
        return self.fitted_to(problem, self._family.link, self._n_nodes)

    def _refit_to(self, response: Array) -> Self:
        return self.refit(with_response(self.problem.loaded().compacted(), self._as_response(response)))

    def _as_response(self, codes: Array) -> Factor:
        return Factor(codes, self._categories.names, ordered=True)

    @property
    def title(self) -> str:
        return f"mixed-effects {self._pooled.title}"

    @property
    def _heading(self) -> str:
        return f"Ordinal mixed model ({self._family.link} link)"

    @property
    def call(self) -> str:
        """The code that gives this fit."""
        arguments = {"family": repr("ordinal"), "link": repr(self._family.link), **nodes_argument(self._n_nodes)}
        return written_call("li.glmer", self.problem, arguments)

    @cached_property
    def predictors(self) -> tuple[LinearPredictor, ...]:
        return threshold_predictors(self.problem, self._categories, self._family.link)

    def mean(self, etas: Array) -> tuple[Array, Array]:
        return self._pooled.mean(etas)

    def _mean_hessian(self, etas: Array) -> Array:
        return self._pooled._mean_hessian(etas)

    @property
    def n_parameters(self) -> int:
        """The number of thresholds, slopes, variances and correlations."""
        return self.estimates.rank + self._effects.part.structure.n_parameters

    @property
    def _losses(self) -> OrdinalLosses:
        losses = self._maximum.losses
        assert isinstance(losses, OrdinalLosses)
        return losses

    def _log_lik_without_effects(self) -> float:
        return self._pooled.log_lik

    def _is_comparable(self, other: Fit) -> bool:
        if isinstance(other, OrdinalMixedModel):
            return other.title == self.title and other._n_nodes == self._n_nodes
        return other.title == self._pooled.title

    @property
    def _residual_variance(self) -> float:
        return LATENT_VARIANCES[self._family.link]

    @cached_property
    def _conditional_rows(self) -> OrdinalRows:
        return OrdinalRows.of(self._losses, self._family, self._maximum.optimum.point.mode.eta)

    @property
    def _response_notes(self) -> list[str]:
        return category_notes(self.problem, self._categories)

    def _draw(self, eta: Array, generator: np.random.Generator) -> Array:
        """A response is drawn as the position of its category."""
        self._require_drawable(are_trials=False)
        latent = eta + self._family.latent.quantile(generator.random(len(eta)))
        return self._losses.thresholds.searchsorted(latent)

    def simulate(self, n: int = 1, *, new_groups: bool = True, seed: int | None = None) -> pd.DataFrame:
        """Draw `n` responses for the fitted rows, as ordered categories. Only `new_groups` get new effects."""
        codes = super().simulate(n, new_groups=new_groups, seed=seed)
        kind = pd.CategoricalDtype(list(self._categories.names), ordered=True)
        return pd.DataFrame({name: pd.Categorical.from_codes(codes[name], dtype=kind) for name in codes}, codes.index)

    def _studies(
        self, problem: LoadedProblem, eta: Array, generator: np.random.Generator, count: int
    ) -> Iterator[Estimates | None]:
        if problem.weights is not None:
            raise LinealError("These weights count cases, which cannot be drawn. Refit with a row for each case.")
        effects = self._effects.distribution_in(RandomPart.of(problem))
        for _ in range(count):
            codes = self._draw(eta + effects.drawn(generator, 1)[0], generator)
            yield refitted(self, problem, self._as_response(codes))

    def predict(
        self,
        new: Data = None,
        *,
        random: bool = True,
        scale: ScaleName = "response",
        interval: Literal["confidence"] | None = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Give each row a row for each category's probability, or on the "link" scale for η less each threshold.

        They are those of the row's own groups. With `random=False`, or in a new group, the random effects are zero,
        which gives the probabilities of a typical group and not their means over all groups.
        """
        require_choice("random", random, (True, False))
        require_choice("scale", scale, get_args(ScaleName))
        require_choice("interval", interval, (None, "confidence"))
        on_link = scale == "link"
        prediction = OrdinalPrediction(
            fixed=LinearPrediction(self.estimates, self.predictors[0], interval_level(interval, level)),
            effects=self._effects if random else None,
            family=None if on_link else self._family,
            names=[each.name for each in self.predictors] if on_link else self._categories.names,
        )
        table: pd.DataFrame = table_of_rows(self.problem, new, prediction)
        return table

    def _line_heights(self, predictions: pd.DataFrame) -> Array:
        """A line shows the mean position among the categories."""
        positions = np.arange(1, self._family.n_categories + 1)
        return np.asarray(predictions["estimate"].to_numpy().reshape(-1, len(positions)) @ positions)

    def _offer(self, kind: object) -> object:
        if kind is Categories:
            return self._categories
        if kind is ThresholdScores:
            return ThresholdScores(self._maximum.optimum.point, self._losses)
        return super()._offer(kind)
