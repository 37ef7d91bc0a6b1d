"""This module states a mediation as a path model: its equations, and its effects as functions of the paths."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from lineal.formula.syntax import quoted
from lineal.numerics.arrays import Array

Stage = Literal["first", "second", "direct"]
Setting = str | float  # This is a level or a value of the moderator.
Paths = Mapping[tuple[str, str], Array]  # Each path, by its outcome and its predictor, has a value for each draw.

NO_SETTING = math.nan


class Effect(NamedTuple):
    """This identifies a row of the table of effects.

    Attributes:
        kind: Which effect it is. An index is one of moderated mediation.
        route: The mediators that it passes through, or nothing if it is not specific to one route.
        x: The column of the predictor whose effect it is.
        setting: The moderator's level or value, or `NO_SETTING`.
    """

    kind: Literal["direct", "indirect", "total", "index"]
    route: tuple[str, ...]
    x: str
    setting: Setting

    @property
    def via(self) -> str:
        """Return the words that name the route, to follow the name of the effect."""
        return f" via {' → '.join(self.route)}" if self.route else ""

    @property
    def name(self) -> str:
        kind = "index of moderated mediation" if self.kind == "index" else self.kind
        return kind + self.via


def product_name(predictor: str, moderator: str) -> str:
    """Return the name of the column that is the product of two others."""
    return f"{predictor} × {moderator}"


@dataclass(frozen=True)
class MediationModel:
    """A mediation model says which columns play which role.

    Attributes:
        x: The predictor's columns, each with the contrast of levels that it codes, which is empty for a number.
        mediators: The mediators, in causal order if they are serial.
        y: The outcome.
        covariates: The columns that every equation is adjusted for.
        serial: Whether each mediator acts on those after it.
        covary: Whether parallel mediators have correlated residuals.
        moderators: The moderator's columns.
        stages: The paths that are moderated.
        settings: The values of the moderator's columns at each setting for which effects are reported.
    """

    x: Mapping[str, str]
    mediators: Sequence[str]
    y: str
    covariates: Sequence[str]
    serial: bool
    covary: bool
    moderators: Sequence[str]
    stages: frozenset[Stage]
    settings: Mapping[Setting, Array]

    def products(self, stage: Stage) -> dict[str, tuple[str, str]]:
        """Return the product columns that moderate a stage, each with its two factors."""
        if stage not in self.stages:
            return {}
        moderated = self.mediators if stage == "second" else list(self.x)
        return {product_name(*pair): pair for pair in itertools.product(moderated, self.moderators)}

    @cached_property
    def first_stage(self) -> list[str]:
        """Return the predictors of a mediator, other than earlier mediators."""
        moderators = self.moderators if "first" in self.stages else []
        return [*self.x, *moderators, *self.products("first"), *self.covariates]

    @cached_property
    def equations(self) -> dict[str, list[str]]:
        """Return the predictors of each mediator and of the outcome."""
        equations = {}
        for i, mediator in enumerate(self.mediators):
            earlier = self.mediators[:i] if self.serial else []
            equations[mediator] = [*earlier, *self.first_stage]
        moderators = self.moderators if self.stages & {"second", "direct"} else []
        products = [*self.products("direct"), *self.products("second")]
        equations[self.y] = [*self.x, *self.mediators, *moderators, *products, *self.covariates]
        return equations

    @property
    def shares_predictors(self) -> bool:
        """Say whether every equation has the same predictors, apart from mediators."""
        return set(self.equations[self.y]) - set(self.mediators) == set(self.first_stage)

    def syntax(self) -> str:
        """Return the model in lavaan's syntax."""
        lines = []
        for outcome, predictors in self.equations.items():
            lines.append(f"{quoted(outcome)} ~ {' + '.join(map(quoted, predictors))}")
        if self.covary and not self.serial:
            for first, second in itertools.combinations(self.mediators, 2):
                lines.append(f"{quoted(first)} ~~ {quoted(second)}")
        return "\n".join(lines)

    def slope_weights(self, predictor: str, moderator_values: Array) -> dict[str, float]:
        """Return the weights on an equation's coefficients that give a predictor's slope at these values."""
        weights = {predictor: 1.0}
        for moderator, value in zip(self.moderators, moderator_values, strict=True):
            weights[product_name(predictor, moderator)] = value
        return weights

    def effects(self, paths: Paths) -> dict[Effect, Array]:
        """Return every effect, with a value for each draw of the paths."""
        effects = {}
        for x in self.x:
            for setting, moderator_values in self.settings.items():
                direct = self._slope(paths, self.y, x, moderator_values)
                indirect = self._indirect(paths, x, moderator_values)
                effects[Effect("direct", (), x, setting)] = direct
                for route, values in indirect.items():
                    effects[Effect("indirect", route, x, setting)] = values
                effects[Effect("total", (), x, setting)] = direct + indirect[()]
            effects |= self._indices(paths, x)
        return effects

    @cached_property
    def _routes(self) -> list[tuple[str, ...]]:
        """Return each chain of mediators that leads from the predictor to the outcome."""
        longest = len(self.mediators) if self.serial else 1
        routes: list[tuple[str, ...]] = []
        for length in range(1, longest + 1):
            routes.extend(itertools.combinations(self.mediators, length))
        return routes

    def _slope(self, paths: Paths, outcome: str, predictor: str, moderator_values: Array) -> Array:
        """Return a path's slope at these values of the moderator. A path that is not moderated has no products."""
        weights = self.slope_weights(predictor, moderator_values)
        return np.asarray(sum(weight * paths.get((outcome, term), 0) for term, weight in weights.items()))

    def _indirect(self, paths: Paths, x: str, moderator_values: Array) -> dict[tuple[str, ...], Array]:
        """Return the effect along each route, if there are several, and their sum under the empty route."""
        specific = {}
        for route in self._routes:
            steps = itertools.pairwise((x, *route, self.y))
            slopes = [self._slope(paths, outcome, predictor, moderator_values) for predictor, outcome in steps]
            specific[route] = np.prod(slopes, axis=0)
        total = np.sum(list(specific.values()), axis=0)
        if len(specific) == 1:
            return {(): total}
        return {**specific, (): total}

    def _indices(self, paths: Paths, x: str) -> dict[Effect, Array]:
        """Return the change in each indirect effect for a unit of the moderator, or from its first level."""
        n_moderated = len(self.stages & {"first", "second"})
        is_categorical = isinstance(next(iter(self.settings)), str)
        # With both stages moderated, the effect is not linear in a numeric moderator, so it has no one index.
        if n_moderated == 0 or (n_moderated == 2 and not is_categorical):
            return {}
        settings = list(self.settings)[1:] if is_categorical else [NO_SETTING]
        reference = self._indirect(paths, x, np.zeros(len(self.moderators)))
        indices = {}
        for setting, unit in zip(settings, np.eye(len(self.moderators)), strict=True):
            for route, values in self._indirect(paths, x, unit).items():
                indices[Effect("index", route, x, setting)] = values - reference[route]
        return indices
