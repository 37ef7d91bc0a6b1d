"""Lets a function that fits a model take a survey sample as its data."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from lineal.errors import LinealError
from lineal.models.core.model import Model
from lineal.models.survey.sample import SurveySample
from lineal.models.survey.survey_model import SurveyModel, rows_and_weights

Fitting = TypeVar("Fitting", bound=Callable[..., Any])


def taking_surveys(function: Fitting) -> Fitting:
    """Wrap `lm` or `glm`, so that a survey sample gets a weighted fit with design-based errors."""

    @functools.wraps(function)
    def fit(formula: str, data: object, **options: Any) -> Any:
        if not isinstance(data, SurveySample):
            return function(formula, data, **options)
        _refuse_other_designs(options)
        subset = options.pop("subset", None)
        frame, weights = rows_and_weights(data, subset)
        # Asking for any robust errors makes the fit sum its scores, and the frame's design then says how.
        weighted = function(formula, frame, **{**options, "weights": weights, "vcov": "HC0"})
        if not isinstance(weighted, Model):
            raise LinealError("A survey sample takes one response at a time. Fit a model to each.")
        return SurveyModel(weighted.problem, weighted, subset)

    return cast("Fitting", fit)


def _refuse_other_designs(options: Mapping[str, Any]) -> None:
    for option in ("weights", "cluster"):
        if options.get(option) is not None:
            raise LinealError(f"{option}= is part of a survey's design. Give it to li.survey, and leave it out here.")
    if options.get("vcov") is not None:
        raise LinealError("A survey's design gives the standard errors, which are robust already. Leave out vcov=.")
    if str(options.get("method")).casefold() == "firth":
        raise LinealError("Firth's penalty is for a likelihood, which a survey sample lacks. Leave out method=.")
