"""This module codes the random terms of a formula as groups and columns, in the same way on any data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lineal.data.columns import Column, Factor, Numeric, as_factor
from lineal.formula.design import Design
from lineal.formula.syntax import Node
from lineal.formula.terms import RandomTerm, Term
from lineal.numerics.arrays import Array
from lineal.numerics.mixed.structure import crossed_codes


@dataclass(frozen=True, eq=False)
class Groups:
    """The groups that some rows fall in.

    Attributes:
        codes: Each row's group, numbered from 0. Every group has a row.
        members: For each of the grouping's factors, its level in each group.
    """

    codes: Array
    members: tuple[Factor, ...]

    def __len__(self) -> int:
        return len(self.members[0])

    @cached_property
    def keys(self) -> list[tuple[str, ...]]:
        """Return each group's level of each factor, by which it is known in other data."""
        columns = [[factor.levels[code] for code in factor.codes.tolist()] for factor in self.members]
        return list(zip(*columns, strict=True))

    @property
    def labels(self) -> list[str]:
        """Return each group's name, such as "a:A"."""
        return [":".join(key) for key in self.keys]

    def positions_among(self, known: Mapping[tuple[str, ...], int]) -> Array:
        """Return each row's position among some known groups, or −1 if its group is not one of them."""
        return np.asarray(np.array([known.get(key, -1) for key in self.keys], np.intp)[self.codes])


@dataclass(frozen=True)
class GroupingDesign:
    """All the random terms that have the same groups. Their effects are side by side, and independent between terms."""

    terms: tuple[RandomTerm, ...]
    designs: tuple[Design, ...]

    @property
    def name(self) -> str:
        return self.terms[0].group

    @property
    def factors(self) -> Term:
        return self.terms[0].factors

    @cached_property
    def effect_names(self) -> list[str]:
        return [name for design in self.designs for name in design.names]

    @cached_property
    def term_spans(self) -> list[slice]:
        """Return each term's positions among the effects."""
        spans = []
        start = 0
        for design in self.designs:
            spans.append(slice(start, start + len(design.names)))
            start = spans[-1].stop
        return spans

    @cached_property
    def blocks(self) -> list[slice]:
        """Return the runs of effects that may be correlated with each other."""
        blocks = []
        for term, span in zip(self.terms, self.term_spans, strict=True):
            if term.is_correlated:
                blocks.append(span)
            else:
                blocks += [slice(j, j + 1) for j in range(span.start, span.stop)]
        return blocks

    @property
    def slope_variables(self) -> list[Node]:
        return [variable for term in self.terms for variable in term.effects.predictors]

    def columns(self, variables: Mapping[Node, Column], n_rows: int, rows: Array | None) -> Array:
        """Return the k × n columns of the effects at the positions `rows`, or at all positions if that is None."""
        parts = []
        for design in self.designs:
            block = design.matrix(variables, n_rows, rows).block(slice(None))
            parts.append(block if design.terms.intercept else block[1:])
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def factor_values(self, variables: Mapping[Node, Column], rows: Array | None) -> list[Factor]:
        """Return the factors on the complete rows at the positions `rows`, or at all positions if that is None."""
        columns = [variables[node] if rows is None else variables[node].take(rows) for node in self.factors]
        return [_as_groups(column) for column in columns]


def _as_groups(column: Column) -> Factor:
    """Return a factor in which a whole number has one label, with all its digits, whatever type it is stored in."""
    if not isinstance(column, Numeric) or column.kind != "number" or column.values.dtype.kind != "f":
        return as_factor(column)
    codes, distinct = pd.factorize(column.values, sort=True)
    return Factor(codes, tuple(str(int(value)) if value.is_integer() else repr(value) for value in distinct.tolist()))


def groups_of(factors: Sequence[Factor]) -> Groups:
    """Return the combinations of the factors' levels that occur, with the first factor varying slowest."""
    first, *others = factors
    occurs = np.bincount(first.codes, minlength=len(first.levels)) > 0
    codes = first.codes if occurs.all() else (occurs.cumsum() - 1)[first.codes]
    members = [Factor(np.flatnonzero(occurs), first.levels)]
    for factor in others:
        codes, earlier, own = crossed_codes(codes, len(members[0]), factor.codes, len(factor.levels))
        members = [*(member.take(earlier) for member in members), Factor(own, factor.levels)]
    return Groups(codes, tuple(members))


def grouping_designs(design: Design) -> list[GroupingDesign]:
    """Gather a design's random terms by their groups, in the order of the formula."""
    gathered: dict[frozenset[Node], list[tuple[RandomTerm, Design]]] = {}
    for term, of_term in zip(design.terms.random, design.random, strict=True):
        gathered.setdefault(frozenset(term.factors), []).append((term, of_term))
    return [
        GroupingDesign(tuple(term for term, _ in pairs), tuple(each for _, each in pairs))
        for pairs in gathered.values()
    ]
