"""Ordinal regression: the cumulative link model, with the signs and the names of R's clm."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lineal.errors import LinealError, require_choice
from lineal.models.categorical.categorical_model import CategoricalModel, fit_categories
from lineal.models.categorical.response import read_categories
from lineal.models.core.categories import Categories
from lineal.models.core.linear_predictor import LinearPredictor
from lineal.models.core.problem import Problem
from lineal.models.core.scales import Scale
from lineal.models.core.vcov_options import Vcov
from lineal.numerics.glm.links import LINKS
from lineal.numerics.vector_glm.categorical import Ordinal
from lineal.numerics.vector_glm.latent import LATENTS
from lineal.prose import say


def ordinal_link(link: str | None) -> str:
    require_choice("link", link or "logit", LATENTS)
    return link or "logit"


def require_thresholds(problem: Problem) -> None:
    if not problem.design.terms.intercept:
        raise LinealError("An ordinal model's thresholds are its intercepts. Take the 0 or −1 out of the formula.")


def threshold_names(categories: Categories) -> list[str]:
    return [f"{lower}|{upper}" for lower, upper in itertools.pairwise(categories.names)]


def threshold_predictors(problem: Problem, categories: Categories, link: str) -> tuple[LinearPredictor, ...]:
    """Return η − θ for each threshold θ, where the coefficients are the thresholds and then the slopes."""
    count = len(categories.names) - 1
    slopes = np.arange(count, count + problem.width - 1)
    # Under the cloglog link, exp(b) is the hazard ratio's reciprocal.
    ratio = "odds ratio" if link == "logit" else ""
    scale = Scale(LINKS[link], link, ratio, bounds=(0, 1), is_link=True)
    return tuple(
        LinearPredictor(problem.design, np.append(k, slopes), scale, say("probability"), name, has_threshold=True)
        for k, name in enumerate(threshold_names(categories))
    )


@dataclass(frozen=True, eq=False, repr=False)
class OrdinalModel(CategoricalModel):
    """The result of `glm(family="ordinal")`."""

    _family: Ordinal

    @classmethod
    def fitted_to(cls, problem: Problem, vcov: Vcov, link: str) -> Self:
        require_thresholds(problem)
        categories = read_categories(problem, is_ordered=True)
        family = Ordinal(len(categories.names), link)
        return cls(problem, fit_categories(problem, family, categories), vcov, family, categories)._checked()

    def refit(self, problem: Problem) -> Self:
        return self.fitted_to(problem, self._vcov, self._family.link)

    @property
    def title(self) -> str:
        link = self._family.link
        return "ordinal logistic regression" if link == "logit" else f"ordinal regression with a {link} link"

    @property
    def _arguments(self) -> dict[str, str]:
        return {"family": repr("ordinal"), "link": repr(self._family.link)}

    @property
    def _names(self) -> list[str]:
        return [*threshold_names(self._categories), *self.problem.design.names[1:]]

    @property
    def _keys(self) -> dict[str, list[str]]:
        return {"term": self._names}

    @cached_property
    def predictors(self) -> tuple[LinearPredictor, ...]:
        return threshold_predictors(self.problem, self._categories, self._family.link)
