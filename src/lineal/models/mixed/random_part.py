"""The random terms of a formula, met with the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lineal.errors import LinealError, counted, listing
from lineal.formula.random_design import GroupingDesign, Groups, grouping_designs, groups_of
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.core.units import Units
from lineal.numerics.arrays import Array
from lineal.numerics.mixed.factor import CrossProducts
from lineal.numerics.mixed.factor_layout import Layout
from lineal.numerics.mixed.identification import confounding
from lineal.numerics.mixed.structure import Grouping, Structure

MOST_CROSSED_EFFECTS = 8_000  # Their dense factor and its inverse then take 1 GB.
MOST_EFFECTS_PER_GROUP = 30
_COPY = "copy"  # In a resample, this per-row option tells apart the copies of one group.
_COPY_WITHIN = "copy within "  # Followed by a grouping's name, this one does so for that grouping alone.
_SLOPE = "slope of "  # Followed by a variable, this one holds the values that the random terms take it to have.


@dataclass(frozen=True, eq=False)
class RandomPart:
    """Each grouping's design, its groups, and the structure that the numerics work on, all in the formula's order."""

    designs: Sequence[GroupingDesign]
    groups: Sequence[Groups]
    structure: Structure

    @classmethod
    def of(cls, problem: LoadedProblem) -> Self:
        """Code the random terms on the rows in use, and refuse those that are plainly unusable."""
        designs = random_designs(problem)
        groups = [groups_in(problem, design) for design in designs]
        groupings = []
        for design, of_design in zip(designs, groups, strict=True):
            columns = effect_columns(problem, design)
            groupings.append(Grouping.of_columns(of_design.codes, len(of_design), columns, design.blocks))
        part = cls(designs, groups, Structure(groupings))
        part.refuse_unusable()
        return part

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.structure)

    def refuse_unusable(self) -> None:
        """Refuse a single group, a redundant effect, and more crossed effects than the limit."""
        for design, grouping in zip(self.designs, self.structure.groupings, strict=True):
            if grouping.n_groups < 2:
                raise LinealError(
                    f"'{design.name}' has only one group, so there is no variance between groups to estimate. Take "
                    f"{self._terms_of([design])} out of the model."
                )
            redundant = [design.effect_names[j] for j in np.flatnonzero(~grouping.transform.any(axis=0))]
            if redundant:
                raise LinealError(
                    f"In {self._terms_of([design])}, {listing(redundant)} is constant or is determined by the other "
                    "effects, so it has no variance of its own. Take it out of the random term."
                )
        structure = self.structure
        if structure.n_crossed > MOST_CROSSED_EFFECTS:
            raise LinealError(
                f"Too many crossed random effects: {listing(self.designs[j].name for j in structure.crossed)} make "
                f"{structure.n_crossed:,} (groups × effects), and the limit is {MOST_CROSSED_EFFECTS:,} beyond "
                f"those of {listing(self.designs[j].name for j in structure.nested)}. Drop a slope or a grouping, or "
                "merge rare groups."
            )

    def refuse_unidentified(self, products: CrossProducts, on_fixed: Array, on_residuals: Array | None = None) -> None:
        """Refuse variances that the design cannot tell apart. The arguments are those of `confounding`."""
        found = confounding(products, on_fixed, on_residuals)
        if found is None:
            return
        designs = [self.designs[index] for index in found.groupings]
        terms = self._terms_of(designs)
        names = listing(design.name for design in designs)
        if found.with_fixed:
            cause = f"the fixed effects already tell the groups of {names} apart"
            remedy = "Keep each effect as fixed or as random, but not as both."
        elif found.with_residual:
            cause = f"the groups of {names} have too few rows, or too little variation, to tell it from the residual"
            remedy = "Take out the term or its slopes. Each group needs more rows than it has random effects."
        elif len(designs) > 1:
            cause = f"{names} divide the rows in the same way"
            remedy = "Keep only one of them."
        else:
            cause = f"an effect is repeated, or does not vary within the groups of {names}"
            remedy = "Give each effect once, and give random slopes only to predictors that vary within a group."
            remedy += " One wild value, such as a code for missing, has the same effect."
        raise LinealError(f"The data cannot identify the variance of {terms}, as {cause}. {remedy}")

    @staticmethod
    def _terms_of(designs: Sequence[GroupingDesign]) -> str:
        return " + ".join(term.text for design in designs for term in design.terms)

    @cached_property
    def units(self) -> Units:
        """The groups of the grouping in which all the others are nested, if there is one."""
        groupings = self.structure.groupings
        outermost = min(range(len(groupings)), key=lambda index: groupings[index].n_groups)
        crossing = [
            design.name
            for design, grouping in zip(self.designs, groupings, strict=True)
            if not grouping.is_nested_in(groupings[outermost])
        ]
        return RandomGroups("groups", _COPY, tuple(crossing), outermost)

    def extensible_units(self) -> dict[str, Units]:
        """Return each grouping's groups, from the fewest, as units that can be repeated while the others stay."""
        groupings = self.structure.groupings
        units: dict[str, Units] = {}
        for index in sorted(range(len(groupings)), key=lambda index: groupings[index].n_groups):
            pairs = zip(self.designs, groupings, strict=True)
            inner = tuple(design.name for design, grouping in pairs if grouping.is_nested_in(groupings[index]))
            units[self.designs[index].name] = OneGrouping("groups", _COPY_WITHIN, position=index, inner=inner)
        return units


@dataclass(frozen=True)
class RandomGroups(Units):
    """Units that a random term names. `position` is that of their grouping among the formula's."""

    position: int = 0

    def _groups(self, problem: LoadedProblem) -> Array:
        return groups_in(problem, grouping_designs(problem.design)[self.position]).codes

    def ways(self, problem: LoadedProblem) -> list[Array]:
        return [groups_in(problem, design).codes for design in grouping_designs(problem.design)]


@dataclass(frozen=True)
class OneGrouping(RandomGroups):
    """Units whose copies are new groups only in the `inner` groupings, which are their own and those nested in it.

    So a copy of a subject meets the same items, and a copy of a class stays in its school.
    """

    inner: tuple[str, ...] = ()

    def resampled(self, problem: LoadedProblem, rows: Array, counts: Array) -> LoadedProblem:
        model = super().resampled(problem, rows, counts).model
        extras = dict(model.extras)
        copies = extras.pop(_COPY_WITHIN)
        extras |= {_COPY_WITHIN + name: copies for name in self.inner}
        return problem.with_model(replace(model, extras=extras))


def random_designs(problem: Problem) -> list[GroupingDesign]:
    """Return the design of each grouping, and refuse a formula that has none or has far too many effects."""
    designs = grouping_designs(problem.design)
    if not designs:
        raise LinealError(
            f"'{problem.terms.formula.text}' has no random term. Add one such as (1 | group), or use li.lm or li.glm."
        )
    for design in designs:
        if len(design.effect_names) > MOST_EFFECTS_PER_GROUP:
            raise LinealError(
                f"Each group of '{design.name}' would have {counted(len(design.effect_names), 'random effect')}, and "
                f"the limit is {MOST_EFFECTS_PER_GROUP}. The groups go after the bar. For a factor of many levels "
                "within them, write (1 | group/factor)."
            )
    return designs


def effect_columns(problem: LoadedProblem, design: GroupingDesign) -> Array:
    """Return the k × n columns of a grouping's effects on the rows in use."""
    model = problem.model
    variables = dict(model.variables)
    for node in design.slope_variables:
        variables[node] = model.extras.get(_SLOPE + node.text, variables[node])
    return design.columns(variables, model.n_rows, model.rows)


def with_slopes_of(original: LoadedProblem, rescaled: LoadedProblem) -> LoadedProblem:
    """Return the rescaled problem with the random terms of the original, which has the same rows in use.

    Centring x would make another model of (x || g) or (0 + x | g), as their meaning depends on where x is zero.
    """
    places = np.zeros(rescaled.frame.n_rows, np.intp)
    places[rescaled.model.positions] = original.model.positions
    extras = dict(rescaled.model.extras)
    for design in grouping_designs(original.design):
        for node in design.slope_variables:
            extras[_SLOPE + node.text] = original.model.variables[node].take(places)
    return rescaled.with_model(replace(rescaled.model, extras=extras))


def groups_in(problem: LoadedProblem, design: GroupingDesign) -> Groups:
    """Return a grouping's groups on the rows in use. Each copy that resampling made of a group is a new one."""
    factors = design.factor_values(problem.model.variables, problem.model.rows)
    for option in (_COPY, _COPY_WITHIN + design.name):
        if option in problem.model.extras:
            factors.append(problem.groups(option))
    return groups_of(factors)
