"""Factors whose levels have meaning only within those of others, as classes have within schools."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lineal.models.marginal.variable import Variable
from lineal.numerics.arrays import Array


@dataclass(frozen=True)
class Nest:
    """A nested factor and then the factors that hold it, with a table of the combinations that the data has."""

    variables: Sequence[Variable]
    observed: Array

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    @property
    def reuses_labels(self) -> bool:
        """Whether some level of the nested factor is in several groups, as when each school has a class A."""
        return bool((self.observed.reshape(len(self.observed), -1).sum(axis=1) > 1).any())

    def shares(self, settings: Mapping[str, Array]) -> Array:
        """Return each setting's share of its group, whose levels count equally. A level of another group has 0."""
        within = self.observed / np.maximum(self.observed.sum(axis=0), 1)
        positions = []
        for variable in self.variables:
            levels = variable.every_level
            positions.append(np.minimum(levels.searchsorted(settings[variable.name]), len(levels) - 1))
        return np.asarray(within[tuple(positions)])


def _observed(variables: Sequence[Variable]) -> Array:
    levels = [variable.levels for variable in variables if variable.levels]
    observed = np.zeros([len(each.names) for each in levels], bool)
    observed[tuple(each.codes for each in levels)] = True
    return observed


def find_nests(variables: Mapping[str, Variable], term_sources: Sequence[set[str]]) -> list[Nest]:
    """A factor is nested in another if the formula has it only with that one, or if each of its levels is in one."""
    factors = [variable for variable in variables.values() if variable.levels is not None]
    nests = []
    for inner in factors:
        outer = [other for other in factors if other is not inner and _is_inside(inner, other, term_sources)]
        if outer and not (observed := _observed([inner, *outer])).all():
            nests.append(Nest([inner, *outer], observed))
    return nests


def _is_inside(inner: Variable, outer: Variable, term_sources: Sequence[set[str]]) -> bool:
    appears_without_outer = any(inner.name in sources and outer.name not in sources for sources in term_sources)
    appears_without_inner = any(outer.name in sources and inner.name not in sources for sources in term_sources)
    if appears_without_inner and not appears_without_outer:
        return True
    observed = _observed([inner, outer])
    return bool(observed.shape[0] > observed.shape[1] and (observed.sum(axis=1) == 1).all())
