"""The result of `glmer`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal, Self, get_args

import numpy as np
import pandas as pd

from lineal.data.inputs import Data
from lineal.errors import LinealError, require_choice, warn, warnings_held, warnings_noted
from lineal.models.core.capabilities import BinaryOutcome
from lineal.models.core.estimates import Estimates
from lineal.models.core.fit import Fit
from lineal.models.core.linear_predictor import LinearPredictor
from lineal.models.core.observed import ObservedResponse, ResponseReader
from lineal.models.core.overdispersion import Overdispersion
from lineal.models.core.predicting import LinearPrediction, interval_level, table_of_rows
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.core.scales import Scale, link_scale
from lineal.models.core.simulation import refitted
from lineal.models.core.wording import written_call
from lineal.models.glm.link_scales import linked_predictor, outcome_of, response_note
from lineal.models.glm.response import BinaryLevels, Response, response_for
from lineal.models.glm.simulation import response_sampler
from lineal.models.marginal.predicted_grid import ScaleName
from lineal.models.mixed.glmer_dispersion import group_and_row_variances, link_variance, overdispersion
from lineal.models.mixed.glmer_fitting import fit_mixed, log_lik_without_effects
from lineal.models.mixed.glmer_settings import MixedSettings
from lineal.models.mixed.group_prediction import GroupPrediction
from lineal.models.mixed.laplace_model import LaplaceModel
from lineal.models.mixed.random_part import RandomPart
from lineal.models.mixed.variance_parts import VarianceParts
from lineal.models.mixed.working_model import ConditionalRows
from lineal.numerics.arrays import Array
from lineal.numerics.glm.families import Binomial, Family, NegativeBinomial


@dataclass(frozen=True, eq=False, repr=False)
class GeneralisedMixedModel(LaplaceModel):
    """The result of `glmer` for a family that has one mean."""

    _settings: MixedSettings
    _response: Response

    @classmethod
    def fitted_to(cls, problem: Problem, settings: MixedSettings) -> Self:
        problem = problem.loaded("glmer")
        part = RandomPart.of(problem)
        with warnings_noted() as about_response:
            response = response_for(problem, settings.conditional.family)
        maximum = fit_mixed(problem, part, response, settings)
        for doubt in maximum.doubts:
            warn(doubt)
        maximum = replace(maximum, doubts=(*about_response, *maximum.doubts))
        return cls(problem, maximum.effects, maximum, settings.n_nodes, settings, response)

    def refit(self, problem: Problem) -> Self:
        return self.fitted_to(problem, self._settings)

    def _refit_to(self, response: Array) -> Self:
        changed = replace(self._response, y=response)
        maximum = fit_mixed(self.problem.loaded(), self._effects.part, changed, self._settings)
        return replace(self, _effects=maximum.effects, _response=changed, _maximum=maximum)

    @property
    def title(self) -> str:
        return f"mixed-effects {self._settings.conditional.title}"

    @property
    def call(self) -> str:
        """The code that gives this fit."""
        return written_call("li.glmer", self.problem, self._settings.arguments)

    @property
    def n(self) -> int:
        """The number of rows used, less any of zero weight or with no trials."""
        weights = self._response.weights
        return len(self._response.y) if weights is None else int(np.count_nonzero(weights))

    @property
    def _family(self) -> Family:
        return self._maximum.losses.family

    @property
    def _outcome(self) -> BinaryOutcome | None:
        return outcome_of(self._response, self._family)

    @cached_property
    def predictors(self) -> tuple[LinearPredictor, ...]:
        scale = link_scale(self._settings.conditional.link, self._family)
        return (linked_predictor(self.problem, scale, self._outcome, self._maximum.centred),)

    @property
    def n_parameters(self) -> int:
        """The number of coefficients, variances and correlations, with any θ or dispersion that is estimated."""
        return self.estimates.rank + self._effects.part.structure.n_parameters + len(self._maximum.losses.parameters)

    def _log_lik_without_effects(self) -> float:
        return log_lik_without_effects(self.problem.loaded(), self._response, self._settings.conditional)

    def _is_comparable(self, other: Fit) -> bool:
        """A glm's Gamma likelihood is not at its best dispersion, which would inflate the ratio."""
        if isinstance(other, GeneralisedMixedModel):
            return other._settings == self._settings
        return other.title == self._settings.conditional.title and not self._family.has_scale

    def _draw(self, eta: Array, generator: np.random.Generator) -> Array:
        """A binomial response is drawn as the share of each row's trials."""
        self._require_drawable(are_trials=isinstance(self._family, Binomial) and self._response.trials is None)
        with np.errstate(divide="ignore"):
            means = self._settings.conditional.link.inverse(eta)
        low, high = self._family.bounds
        if not low <= means.min() <= means.max() <= high:
            raise LinealError(
                f"Under the {self._settings.conditional.link.name} link, some new groups would have impossible means. "
                "Use another link, or keep the fitted groups with new_groups=False."
            )
        trials = self._response.weights if isinstance(self._family, Binomial) else None
        sizes = np.ones(len(means)) if trials is None else trials.round()
        return self._family.draw(generator, means, sizes, self._maximum.losses.dispersion)

    def _studies(
        self, problem: LoadedProblem, eta: Array, generator: np.random.Generator, count: int
    ) -> Iterator[Estimates | None]:
        if self._family.has_scale and problem.weights is not None:
            raise LinealError("These weights count cases, which cannot be drawn. Refit with a row for each case.")
        link = self._settings.conditional.link
        draw = response_sampler(problem, self._family, link, self._maximum.losses.dispersion)
        effects = self._effects.distribution_in(RandomPart.of(problem))
        for _ in range(count):
            yield refitted(self, problem, draw(generator, eta + effects.drawn(generator, 1)[0]))

    @cached_property
    def _row_effect_variance(self) -> float:
        """The variance of any effects that have a group for each row, which are part of the residual."""
        return group_and_row_variances(self._effects.part.structure, self._effects.internal_roots)[1]

    @cached_property
    def _variance_parts(self) -> VarianceParts:
        parts = super()._variance_parts
        return replace(parts, random=max(parts.random - self._row_effect_variance, 0))

    @cached_property
    def _residual_variance(self) -> float:
        return link_variance(self._maximum, self.problem.loaded()) + self._row_effect_variance

    @cached_property
    def _overdispersion(self) -> Overdispersion | None:
        """There is no test if the family's own dispersion was estimated."""
        if len(self._maximum.losses.parameters):
            return None
        return overdispersion(self._conditional_rows, self._response, self._working_residuals)

    @cached_property
    def _conditional_rows(self) -> ConditionalRows:
        losses = self._maximum.losses
        eta = self._maximum.optimum.point.mode.eta
        means = losses.link.inverse(eta)
        slopes = losses.link.slope(eta, means)
        return ConditionalRows(losses.y, means, losses.weights, losses.dispersion, losses.family, slopes)

    @property
    def _family_statistics(self) -> dict[str, float]:
        figures = {}
        if self._family.has_scale:
            figures["dispersion"] = self._maximum.losses.dispersion
        if isinstance(self._settings.conditional.family, NegativeBinomial):
            figures["theta"] = self._family.theta if isinstance(self._family, NegativeBinomial) else np.inf
        if self._overdispersion is not None:
            figures["overdispersion"] = self._overdispersion.ratio
        return figures

    @property
    def _response_notes(self) -> list[str]:
        notes = response_note(self.problem, self._outcome)
        if self._family.has_scale and self._response.weights is not None:
            notes.append("Each row counts as many times as its weight, so the weights' scale matters.")
        return notes

    def _offer(self, kind: object) -> object:
        if kind is Family:
            return self._family
        if kind is BinaryOutcome:
            return self._outcome
        if kind is ResponseReader:
            return ResponseReader(partial(_observed, self._family, self._response.levels))
        if kind is Overdispersion:
            return self._overdispersion
        return super()._offer(kind)

    def predict(
        self,
        new: Data = None,
        *,
        random: bool = True,
        scale: ScaleName = "response",
        interval: Literal["confidence"] | None = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Predict on the "response" or "link" scale. A "confidence" interval stays in the response's range.

        The mean is that of the row's own groups. With `random=False`, or in a new group, the random effects are zero,
        which gives the mean of a typical group and not the mean over all groups.
        """
        require_choice("scale", scale, get_args(ScaleName))
        if scale == "response":
            return super().predict(new, random=random, interval=interval, level=level)
        require_choice("random", random, (True, False))
        require_choice("interval", interval, (None, "confidence"))
        on_link = replace(self.predictors[0], scale=Scale())
        fixed = LinearPrediction(self.estimates, on_link, interval_level(interval, level))
        prediction = GroupPrediction(fixed, self._effects) if random else fixed
        table: pd.DataFrame = table_of_rows(self.problem, new, prediction)
        return table

    @property
    def _heading(self) -> str:
        conditional = self._settings.conditional
        return f"Generalised linear mixed model ({conditional.family.name}, {conditional.link.name} link)"


def _observed(family: Family, levels: BinaryLevels, problem: LoadedProblem) -> ObservedResponse:
    with warnings_held():  # The fit has given any warning about its response.
        response = response_for(replace(problem, is_part=True), family, levels)
    return ObservedResponse(response.y, response.weights, problem.n_rows)
