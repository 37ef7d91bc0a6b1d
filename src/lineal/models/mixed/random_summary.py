"""A mixed model's random part, as tables, reports and checks see it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.display import apa
from lineal.display.blocks import Block
from lineal.formula.labels import named_expression, named_term
from lineal.formula.random_design import GroupingDesign
from lineal.models.core.problem import Problem
from lineal.models.core.random_effects import GroupedResiduals, GroupEffects, RandomEffects
from lineal.models.mixed.effect_names import named_effects
from lineal.models.mixed.fitted_effects import FittedEffects
from lineal.models.mixed.singular import singularity
from lineal.numerics.arrays import row_norms
from lineal.prose import of_runs, runs_of, say, series


@dataclass(frozen=True, eq=False)
class RandomSummary(RandomEffects):
    """`residual_sd` is None for a model whose residual variance is no parameter."""

    problem: Problem
    effects: FittedEffects
    n_groups: dict[str, int]
    residual_sd: float | None
    make_blocks: Callable[[], list[Block]]
    make_residuals: Callable[[], GroupedResiduals]

    def blocks(self) -> list[Block]:
        return self.make_blocks()

    def residuals(self) -> GroupedResiduals:
        return self.make_residuals()

    def _label(self, design: GroupingDesign) -> str:
        return named_expression(design.name, self.problem.frame.labels)

    def _effect_labels(self, design: GroupingDesign) -> list[str]:
        return [name for each in design.designs for name in named_effects(self.problem, each)]

    @cached_property
    def groupings(self) -> list[GroupEffects]:
        part = self.effects.part
        columns = self.effects.mode_columns()
        found = []
        start = 0
        for design, groups, root in zip(part.designs, part.groups, self.effects.roots, strict=True):
            span = slice(start, start + len(root) * len(groups))
            start = span.stop
            found.append(
                GroupEffects(
                    name=design.name,
                    label=self._label(design),
                    levels=groups.labels,
                    effect_labels=self._effect_labels(design),
                    slopes=design.slope_variables,
                    modes=np.reshape(columns["estimate"][span], (len(root), -1)),
                    errors=np.reshape(columns["std_error"][span], (len(root), -1)),
                    sds=row_norms(root),
                )
            )
        return found

    @property
    def in_words(self) -> str:
        labels = self.problem.frame.labels
        phrases = []
        for design in self.effects.part.designs:
            kinds: list[str] = []
            if any(term.effects.intercept for term in design.terms):
                kinds.append(say("intercepts"))
            slopes = [named_term(each, labels) for term in design.terms for each in term.effects.terms]
            if slopes:
                kinds.append(say("slopes of {}", series(slopes)))
            count = self.n_groups[design.name]
            phrases.append(say("random {} for {} ({} groups)", series(kinds), self._label(design), count))
        return of_runs(runs_of(series(phrases)))

    @property
    def figures(self) -> list[tuple[str, str]]:
        return self.figures_of([self.effects.value(each) for each in self.effects.components], self.residual_sd)

    def figures_of(self, values: Sequence[float], residual_sd: float | None) -> list[tuple[str, str]]:
        """Label and write a value for each of the components."""
        designs = self.effects.part.designs
        rows: list[tuple[str, str]] = []
        for component, value in zip(self.effects.components, values, strict=True):
            design = designs[component.grouping]
            names = self._effect_labels(design)
            first = names[component.first]
            if component.is_sd:
                rows.append((say("SD of {} by {}", first, self._label(design)), apa.value(value)))
            else:
                label = say("r of {} and {} by {}", first, names[component.second], self._label(design))
                rows.append((label, apa.bounded(value)))
        if residual_sd is not None:
            rows.append((say("Residual SD"), apa.value(residual_sd)))
        return rows + [(say("Groups of {}", self._label(each)), f"{self.n_groups[each.name]:,}") for each in designs]

    @property
    def singularity(self) -> str:
        return singularity(self.effects, self.problem)[0] if self.effects.is_singular else ""

    @property
    def simpler_formula(self) -> str:
        _, random = singularity(self.effects, self.problem)
        return self.problem.terms.written(random=random) if random and any(random) else ""
