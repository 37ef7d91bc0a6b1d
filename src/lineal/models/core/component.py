"""One component of a model, such as a zero-inflated model's zero part, seen as a model with one predictor."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self, TypeAlias

from lineal.errors import LinealError, require_choice
from lineal.models.core.estimates import Estimates
from lineal.models.core.linear_predictor import LinearPredictor
from lineal.models.core.model import Model
from lineal.models.core.observed import ObservedResponse, ResponseReader
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.core.units import Units
from lineal.prose import say

Component: TypeAlias = Literal["count", "zero"]


def component_names(fit: Model) -> list[str]:
    """Return the names of a model's components, of which most models have none."""
    return list(dict.fromkeys(each.component for each in fit.predictors if each.component))


def component_of(fit: Model, name: str | None) -> Model:
    """Return the component that an option names, or the fit itself if it names none."""
    if name is None:
        return fit
    if not component_names(fit):
        raise LinealError("component= is for a model with zero=. Leave it out.")
    require_choice("component", name, component_names(fit))
    (predictor,) = (each for each in fit.predictors if each.component == name)
    design = replace(predictor.design, terms=replace(predictor.design.terms, zero=None), zero=None)
    label = predictor.mean_label
    if predictor is fit.predictors[0]:  # Its label is that of the whole model's mean.
        label = say("{} ({})", label, predictor.name.lower())
    own = replace(predictor, design=design, name="", component="", mean_label=label)
    return _Component(fit.problem.with_design(design), fit, own)


@dataclass(frozen=True, eq=False, repr=False)
class _Component(Model):
    """It has all the whole's estimates, and is for means and slopes alone. No observed value belongs to it."""

    _whole: Model
    _predictor: LinearPredictor

    @property
    def title(self) -> str:
        return self._whole.title

    @property
    def estimates(self) -> Estimates:
        return self._whole.estimates

    @property
    def units(self) -> Units:
        return self._whole.units

    @property
    def notes(self) -> list[str]:
        return self._whole.notes

    @cached_property
    def predictors(self) -> tuple[LinearPredictor, ...]:
        return (self._predictor,)

    def refit(self, problem: Problem) -> Self:
        raise LinealError("One component cannot be fitted alone. Refit the whole model.")

    def _offer(self, kind: object) -> object:
        return ResponseReader(_unobserved) if kind is ResponseReader else super()._offer(kind)


def _unobserved(problem: LoadedProblem) -> ObservedResponse:
    return ObservedResponse(None, problem.weights, problem.n_rows)
