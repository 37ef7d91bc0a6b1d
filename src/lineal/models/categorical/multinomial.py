"""Multinomial logistic regression."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lineal.data.columns import Factor
from lineal.data.labels import number_label
from lineal.errors import LinealError, suggestion
from lineal.formula.design import response_column
from lineal.models.categorical.categorical_model import CategoricalModel, fit_categories
from lineal.models.categorical.response import read_categories
from lineal.models.core.categories import Categories
from lineal.models.core.linear_predictor import LinearPredictor
from lineal.models.core.problem import Problem
from lineal.models.core.scales import Scale
from lineal.models.core.vcov_options import Vcov
from lineal.numerics.glm.links import LINKS
from lineal.numerics.vector_glm.categorical import Multinomial
from lineal.prose import say

_SCALE = Scale(LINKS["logit"], "logit", "odds ratio", bounds=(0, 1), is_link=True)


@dataclass(frozen=True, eq=False, repr=False)
class MultinomialModel(CategoricalModel):
    """The result of `glm(family="multinomial")`."""

    _family: Multinomial
    _chosen_reference: str | float | None

    title = "multinomial logistic regression"

    @classmethod
    def fitted_to(cls, problem: Problem, vcov: Vcov, reference: str | float | None) -> Self:
        if problem.design.terms.offsets:
            raise LinealError("A multinomial model has no one predictor to take an offset. Make it a term instead.")
        categories = read_categories(problem, is_ordered=False)
        family = Multinomial(len(categories.names), _position_of(reference, categories, problem))
        return cls(problem, fit_categories(problem, family, categories), vcov, family, categories, reference)._checked()

    def refit(self, problem: Problem) -> Self:
        return self.fitted_to(problem, self._vcov, self._chosen_reference)

    @property
    def _arguments(self) -> dict[str, str]:
        reference = {} if self._chosen_reference is None else {"reference": repr(self._chosen_reference)}
        return {"family": repr("multinomial"), **reference}

    @property
    def _others(self) -> list[str]:
        return [self._categories.names[k] for k in self._family.others]

    @property
    def _names(self) -> list[str]:
        return [f"{outcome}:{name}" for outcome in self._others for name in self.problem.design.names]

    @property
    def _keys(self) -> dict[str, list[str]]:
        names = self.problem.design.names
        return {"response": [outcome for outcome in self._others for _ in names], "term": names * len(self._others)}

    @property
    def _reference(self) -> str:
        return self._categories.names[self._family.reference]

    @cached_property
    def predictors(self) -> tuple[LinearPredictor, ...]:
        design = self.problem.design
        places = np.arange(len(self._names)).reshape(len(self._others), -1)
        return tuple(
            LinearPredictor(design, columns, _SCALE, say("probability"), say("{} vs. {}", outcome, self._reference))
            for outcome, columns in zip(self._others, places, strict=True)
        )

    @property
    def _response_notes(self) -> list[str]:
        return [say("The reference outcome is {}.", self._reference), *super()._response_notes]


def _position_of(reference: str | float | None, categories: Categories, problem: Problem) -> int:
    """Find the reference outcome by its name, or by its code in a labelled item."""
    if reference is None:
        return 0
    name = reference if isinstance(reference, str) else number_label(reference)
    _, column = response_column(problem.head.model)
    if name not in categories.names and isinstance(column, Factor) and column.scores is not None:
        name = {number_label(code): level for level, code in column.scores.items()}.get(name, name)
    if name not in categories.names:
        raise LinealError(f"reference={reference!r} is not an outcome of any row. {suggestion(name, categories.names)}")
    return categories.names.index(name)
