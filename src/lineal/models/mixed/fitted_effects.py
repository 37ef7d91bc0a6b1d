"""The random effects of a fit, on the user's own scales."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lineal.models.core.effect_spread import EffectSpread
from lineal.models.mixed.random_part import RandomPart
from lineal.numerics.arrays import Array, diagonals, row_norms
from lineal.numerics.mixed.factor import Factorisation
from lineal.numerics.mixed.optimiser import ZERO
from lineal.numerics.mixed.structure import Structure


class Component(NamedTuple):
    """An SD, whose two effects are the same, or a correlation. `grouping` is a position among the formula's."""

    grouping: int
    first: int
    second: int

    @property
    def is_sd(self) -> bool:
        return self.first == self.second


class EffectDistribution(NamedTuple):
    """Some random effects, with each grouping's root of the covariance of its internal effects."""

    structure: Structure
    roots: Sequence[Array]

    def drawn(self, generator: np.random.Generator, count: int) -> Array:
        """Return Zb for new effects, with a row for each draw."""
        spherical = generator.standard_normal((self.structure.size, count))
        return self.structure.times(self.structure.scaled(self.roots, spherical))


@dataclass(frozen=True, eq=False)
class FittedEffects:
    """The effects' distribution, and their distribution given the data.

    Attributes:
        part: The groupings.
        factor: The factorisation at the estimates.
        modes: The conditional modes of the internal effects, b = Λu.
        sigma: What the factorisation's roots are relative to.
        coupling: ΛΩ⁻¹Λ'Z'WX times the root of the coefficients' covariance. It is how far the modes fall when the
            coefficients rise by each column of that root.
    """

    part: RandomPart
    factor: Factorisation
    modes: Array
    sigma: float
    coupling: Array

    @cached_property
    def internal_roots(self) -> list[Array]:
        """Each grouping's root of the covariance of its internal effects, in which a zero is exact."""
        return [self.sigma * root * (np.abs(root).max(axis=0) > 2 * ZERO) for root in self.factor.roots]

    @cached_property
    def roots(self) -> list[Array]:
        """Each grouping's root of the covariance of the effects as the formula has them."""
        groupings = self.part.structure.groupings
        return [grouping.transform @ root for grouping, root in zip(groupings, self.internal_roots, strict=True)]

    @cached_property
    def components(self) -> list[Component]:
        """Every SD, followed by every correlation."""
        free = [
            Component(index, column, row)
            for index, grouping in enumerate(self.part.structure.groupings)
            for row, column in np.transpose(grouping.free).tolist()
        ]
        return sorted(free, key=lambda component: not component.is_sd)

    def value(self, component: Component) -> float:
        """Return an SD or a correlation. An effect that does not vary has no correlations."""
        rows = self.roots[component.grouping][[component.first, component.second]]
        sds = row_norms(rows)
        if component.is_sd:
            return float(sds[0])
        if not sds.all():
            return np.nan
        correlation = float(rows[0] / sds[0] @ rows[1] / sds[1])
        is_perfect = np.count_nonzero(rows.any(axis=0)) == 1
        return float(np.sign(correlation)) if is_perfect else correlation

    def names(self, component: Component) -> tuple[str, str, str]:
        """Return the names of a component's grouping and of its two effects."""
        design = self.part.designs[component.grouping]
        return design.name, design.effect_names[component.first], design.effect_names[component.second]

    def rank(self, index: int, span: slice) -> int:
        """Return the rank of the covariance of a run of one grouping's effects, which must be whole blocks."""
        return int(np.count_nonzero(self.internal_roots[index][span].any(axis=0)))

    @property
    def is_singular(self) -> bool:
        return not all(root.any(axis=0).all() for root in self.internal_roots)

    @cached_property
    def covariance_blocks(self) -> list[Array]:
        """The covariance of the internal effects given the data and the coefficients, on the structure's pairs."""
        return [self.sigma**2 * blocks for blocks in self.factor.covariance_blocks()]

    def mode_columns(self) -> dict[str, Any]:
        """Return each effect's conditional mode and SD, by grouping, then by term, and then by group."""
        part = self.part
        names: dict[str, list[str]] = {"group": [], "level": [], "term": []}
        estimates = []
        errors = []
        for index, modes in enumerate(part.structure.split(self.modes)):
            design = part.designs[index]
            varies = row_norms(self.roots[index]) > 0
            transform = part.structure.groupings[index].transform * varies[:, None]
            labels = part.groups[index].labels
            names["group"] += [design.name] * modes.size
            names["level"] += labels * len(transform)
            names["term"] += [name for name in design.effect_names for _ in labels]
            estimates.append((transform @ modes.T).ravel())
            variances = diagonals(transform @ self.covariance_blocks[index] @ transform.T)
            errors.append(np.sqrt(np.maximum(variances, 0)).T.ravel())
        return {**names, "estimate": np.concatenate(estimates), "std_error": np.concatenate(errors)}

    def spread(self, internal_errors: Sequence[Array]) -> EffectSpread:
        """Return the effects' covariances, given each grouping's stack of errors in that of its internal effects."""
        transforms = [grouping.transform for grouping in self.part.structure.groupings]
        changes = [each @ errors @ each.T for each, errors in zip(transforms, internal_errors, strict=True)]
        return EffectSpread(self.part.designs, [root @ root.T for root in self.roots], changes)

    def only(self, is_kept: Sequence[bool]) -> "FittedEffects":
        """Return the effects with the modes at zero in each grouping that is not kept."""
        modes = self.modes.copy()
        for part, keeps in zip(self.part.structure.split(modes), is_kept, strict=True):
            if not keeps:
                part[:] = 0
        return replace(self, modes=modes)

    def drawn(self, generator: np.random.Generator) -> Array:
        """Return Zb on the fitted rows for new effects from their fitted distribution."""
        return np.asarray(EffectDistribution(self.part.structure, self.internal_roots).drawn(generator, 1)[0])

    def distribution_in(self, part: RandomPart) -> EffectDistribution:
        """Return the same distribution for other rows, whose effects are standardised in another way."""
        pairs = zip(part.structure.groupings, self.roots, strict=True)
        return EffectDistribution(part.structure, [np.linalg.solve(each.transform, root) for each, root in pairs])
