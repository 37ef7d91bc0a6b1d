"""A mediation as a path model: its columns, its equations, and its effects as functions of the paths."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lineal.data.columns import Factor, as_factor
from lineal.errors import LinealError, listing
from lineal.formula.model_frame import ModelFrame, refuse_numbers_stored_as_text
from lineal.formula.syntax import quoted
from lineal.numerics.arrays import Array

Paths = Mapping[tuple[str, str], Array]  # by outcome and predictor, a value for each draw
Key = tuple[str, str, Any]  # the effect, the contrast of x, and the moderator's value


def coded(model: ModelFrame, name: str) -> tuple[dict[str, Array], tuple[str, ...]]:
    """A numeric column as it is, or indicators for each level but the first; and the levels."""
    column = model.frame.column(name).take(model.positions)
    refuse_numbers_stored_as_text(name, column)
    if not isinstance(column, Factor) and column.kind != "logical":
        return {name: column.floats}, ()
    factor = as_factor(column)
    levels = factor.used_levels()
    if not 2 <= len(levels) <= 30:
        raise LinealError(
            f"'{name}' has {len(levels)} levels on the complete rows, and needs 2 to 30. Recode it or drop it."
        )
    return {
        f"{name}: {level}": (factor.codes == factor.levels.index(level)).astype(float) for level in levels[1:]
    }, levels


@dataclass(frozen=True)
class MediationModel:
    """`x` and `w` are the predictor's and the moderator's columns; `settings` are the latter's at each value."""

    x: Mapping[str, str]  # each column's contrast
    mediators: Sequence[str]
    y: str
    covariates: Sequence[str]
    serial: bool
    covary: bool
    w: Sequence[str]
    stages: frozenset[str]
    settings: Mapping[Any, Array]

    def products(self, stage: str) -> dict[str, tuple[str, str]]:
        moderated = self.mediators if stage == "second" else self.x
        return {f"{name} × {w}": (name, w) for name in moderated for w in self.w} if stage in self.stages else {}

    @cached_property
    def equations(self) -> dict[str, list[str]]:
        first = [*self.x, *(self.w if "first" in self.stages else ()), *self.products("first"), *self.covariates]
        equations = {m: [*self.mediators[: i * self.serial], *first] for i, m in enumerate(self.mediators)}
        later = [*(self.w if self.stages - {"first"} else ()), *self.products("direct"), *self.products("second")]
        return equations | {self.y: [*self.x, *self.mediators, *later, *self.covariates]}

    def syntax(self) -> str:
        lines = [f"{quoted(y)} ~ {' + '.join(map(quoted, predictors))}" for y, predictors in self.equations.items()]
        together = self.mediators if self.covary and not self.serial else []
        return "\n".join(lines + [f"{quoted(a)} ~~ {quoted(b)}" for a, b in itertools.combinations(together, 2)])

    def _path(self, paths: Paths, outcome: str, predictor: str, at: Array) -> Array:
        change = sum(value * paths.get((outcome, f"{predictor} × {w}"), 0) for w, value in zip(self.w, at, strict=True))
        return np.asarray(paths[outcome, predictor] + change)

    def _indirect(self, paths: Paths, x: str, at: Array) -> dict[str, Array]:
        sizes = range(1, len(self.mediators) + 1 if self.serial else 2)
        routes = [route for size in sizes for route in itertools.combinations(self.mediators, size)]
        specific = {
            f"indirect via {' → '.join(route)}": np.prod(
                [self._path(paths, b, a, at) for a, b in itertools.pairwise((x, *route, self.y))], axis=0
            )
            for route in routes
        }
        return (specific if len(routes) > 1 else {}) | {"indirect": np.sum(list(specific.values()), axis=0)}

    def effects(self, paths: Paths) -> dict[Key, Array]:
        found: dict[Key, Array] = {}
        for x, contrast in self.x.items():
            for value, at in self.settings.items():
                indirect, direct = self._indirect(paths, x, at), self._path(paths, self.y, x, at)
                named = {"direct": direct, **indirect, "total": direct + indirect["indirect"]}
                found |= {(name, contrast, value): effect for name, effect in named.items()}
            # With both stages moderated, the effect is not linear in a numeric moderator, so has no one index.
            by_level = len(self.w) and isinstance(next(iter(self.settings)), str)
            if len(self.stages & {"first", "second"}) == 1 or (by_level and self.stages != {"direct"}):
                base = self._indirect(paths, x, np.zeros(len(self.w)))
                for value, at in zip(
                    list(self.settings)[1:] if by_level else [np.nan], np.eye(len(self.w)), strict=True
                ):
                    for name, effect in self._indirect(paths, x, at).items():
                        found[name.replace("indirect", "index of moderated mediation", 1), contrast, value] = (
                            effect - base[name]
                        )
        return found


def require_distinct(names: Sequence[str]) -> None:
    if twice := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        raise LinealError(f"{listing(twice)} has two roles in the mediation. Give each variable one.")
