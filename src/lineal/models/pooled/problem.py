"""A formula met with imputed data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from lineal.data.columns import Numeric
from lineal.data.streams.source import Outcome
from lineal.formula.design import Design, refuse_identifier
from lineal.formula.imputed_rows import ImputedRows, counting_all_copies, part_of
from lineal.models.core.imputations import cannot_pool
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.moments import Moments


@dataclass(frozen=True, eq=False, kw_only=True)
class ImputedProblem(Problem):
    """The problem of every imputation, under one design. Its counts are those of an average imputation.

    `stacked` has the imputations one below another. It gives the means and levels of a grid, and is never fitted.
    """

    stacked: LoadedProblem

    is_streamed = False

    @classmethod
    def of(cls, stacked: LoadedProblem) -> Self:
        return cls(
            stacked=stacked,
            design=stacked.design,
            options=stacked.options,
            contrasts=stacked.contrasts,
            caveats=stacked.caveats,
        )

    @cached_property
    def rows(self) -> ImputedRows:
        return ImputedRows(self.stacked.model, self.options.values())

    @cached_property
    def copies(self) -> list["OneImputation"]:
        """The problem of each imputation."""
        copies = []
        for model, span in zip(self.rows.copies, self.rows.spans, strict=True):
            options = {
                role: given if isinstance(given, str) else part_of(given, span) for role, given in self.options.items()
            }
            copies.append(
                OneImputation(model=model, design=self.design, options=options, contrasts=self.contrasts, whole=self)
            )
        return copies

    def loaded(self, purpose: str = "This") -> LoadedProblem:
        raise cannot_pool(purpose)

    def each(self, work: Callable[[LoadedProblem], Outcome]) -> Iterator[Outcome]:
        raise cannot_pool()

    def table(self, make: Callable[[LoadedProblem], pd.DataFrame]) -> pd.DataFrame:
        raise cannot_pool("A table of the fitted rows")

    def updated(self, change: str, *, rows_of: Sequence[Problem] = ()) -> Self:
        with counting_all_copies():
            stacked = self.stacked.updated(change, rows_of=[other.sample for other in rows_of])
        return replace(self.of(stacked), caveats=self.caveats)

    def with_design(self, design: Design) -> Self:
        return replace(self, design=design, stacked=self.stacked.with_design(design))

    @property
    def head(self) -> LoadedProblem:
        return self.stacked

    @property
    def sample(self) -> LoadedProblem:
        return self.stacked

    @property
    def pictured_rows(self) -> Array:
        return self.rows.is_observed

    @cached_property
    def column_moments(self) -> Mapping[str, Moments]:
        model = self.stacked.model
        columns = {name: model.frame.column(name) for name in self.rows.names}
        return {
            name: Moments.of(model.used(column.floats)).per_copy(self.rows.data.m)
            for name, column in columns.items()
            if isinstance(column, Numeric) and not np.isinf(column.values).any()
        }

    @property
    def n_given(self) -> int:
        return self.rows.per_copy(self.stacked.n_given)

    @property
    def n_rows(self) -> int:
        return self.rows.per_copy(self.stacked.n_rows)

    @property
    def n(self) -> int:
        return self.rows.per_copy(self.stacked.n)

    @property
    def log_weights(self) -> float:
        raise cannot_pool("A likelihood")

    def dropped_note(self) -> list[str]:
        return self.rows.notes()


@dataclass(frozen=True, eq=False, kw_only=True)
class OneImputation(LoadedProblem):
    """The problem of one imputation, which is one of the `whole`."""

    whole: ImputedProblem


def first_imputation(stacked: LoadedProblem, *, saturated: bool) -> OneImputation:
    """Return the problem that a model is first fitted to. The others follow, by that fit's `refit`."""
    whole = ImputedProblem.of(stacked)
    if not saturated:
        for node, coding in stacked.design.codings.items():
            refuse_identifier(node, coding.levels, whole.n_rows)
    return whole.copies[0]
