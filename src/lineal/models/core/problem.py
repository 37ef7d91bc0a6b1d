"""A formula met with data: the rows, design and weights that every kind of regression starts from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from lineal.data.columns import Column, Factor, Numeric, as_factor
from lineal.data.frame import Frame
from lineal.data.sampling import Sampling
from lineal.data.streams.source import Outcome
from lineal.errors import LinealError, counted
from lineal.formula.contrasts import Contrasts
from lineal.formula.design import Design, build_design, factors_named, response_column
from lineal.formula.labels import named_expression, named_variable, variable_label
from lineal.formula.model_frame import ModelFrame, model_frame
from lineal.formula.operators import numbers, scoring_note
from lineal.formula.subset import SUBSET, subset_note
from lineal.formula.terms import Terms, updated
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.moments import Moments
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.prose import say

_SCHEME_NAMES = {"poly": "polynomial", "helmert": "Helmert", "given": "the given"}


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem(ABC):
    """What is known of a model's data, whether it is loaded or streamed. Rows are reached by `each` or `loaded`.

    Attributes:
        design: How the terms become columns.
        options: The per-row options, such as weights, as given by name, or a copy of their values.
        contrasts: The contrasts that the user asked for.
        caveats: Sentences that every table from these data must carry.
    """

    design: Design
    options: Mapping[str, str | Column]
    contrasts: Contrasts
    caveats: tuple[str, ...] = ()

    is_streamed: ClassVar[bool]

    @abstractmethod
    def loaded(self, purpose: str = "This") -> "LoadedProblem":
        """Return the problem with all its rows at hand, or refuse the purpose if they are streamed."""

    @abstractmethod
    def each(self, work: "Callable[[LoadedProblem], Outcome]") -> Iterator[Outcome]:
        """Make one pass over the rows, part by part. Loaded data is one part."""

    @abstractmethod
    def table(self, make: "Callable[[LoadedProblem], pd.DataFrame]") -> Any:
        """Return a table of the rows. Of streamed rows it is made lazily, part by part, with all the data's columns."""

    @abstractmethod
    def updated(self, change: str, *, rows_of: "Sequence[Problem]" = ()) -> "Problem":
        """Return a changed formula's problem, kept to the rows that the problems in `rows_of` all use."""

    @property
    @abstractmethod
    def head(self) -> "LoadedProblem":
        """Enough rows to show what kind each variable is."""

    @property
    @abstractmethod
    def sample(self) -> "LoadedProblem":
        """Enough rows for a picture, with every level among them."""

    @property
    @abstractmethod
    def column_moments(self) -> Mapping[str, Moments]:
        """The moments of the numeric columns, where the sample cannot give them."""

    @property
    @abstractmethod
    def n_given(self) -> int:
        """The number of rows in the data, or in its subset."""

    @property
    @abstractmethod
    def n_rows(self) -> int:
        """The number of rows in use."""

    @property
    @abstractmethod
    def n(self) -> int:
        """The number of rows in use that have weight."""

    @property
    @abstractmethod
    def log_weights(self) -> float:
        """The sum of the logarithms of the positive weights."""

    @abstractmethod
    def dropped_note(self) -> list[str]:
        """Return a sentence on the dropped rows, if there are any, and the doubts about those used."""

    @property
    def pictured_rows(self) -> Array | None:
        """Which of the sample's rows a picture may show as data, or None if it may show all."""
        return None

    @property
    def terms(self) -> Terms:
        return self.head.model.terms

    @property
    def formulas(self) -> str:
        """The formula, followed by that of any zero part, which tells a fit from others."""
        terms = self.terms
        if terms.zero is None:
            return terms.formula.text
        return f"{terms.formula.text}, zero ~ {terms.zero.formula.right.text}"

    @property
    def frame(self) -> Frame:
        """The columns' names and labels. Of streamed data, it holds only the first rows."""
        return self.head.model.frame

    @cached_property
    def sampling(self) -> Sampling | None:
        """The design of a survey, on the rows in use. Those that were dropped still count in its variances."""
        sampling = self.frame.sampling
        return None if sampling is None else sampling.take(self.head.model.rows)

    @property
    def column_names(self) -> list[str]:
        """The names of all the data's columns, whether the model uses them or not."""
        return self.frame.names

    @property
    def width(self) -> int:
        """The number of columns in the design's matrices, which always begin with a column of ones."""
        return 1 + sum(self.design.widths)

    @property
    def response_label(self) -> str:
        node, _ = response_column(self.head.model)
        return variable_label(node, self.frame.labels)

    def with_design(self, design: Design) -> Self:
        return replace(self, design=design)

    def with_caveat(self, caveat: str) -> Self:
        if caveat in self.caveats:
            return self
        return replace(self, caveats=(*self.caveats, caveat))

    def scoring_note(self) -> list[str]:
        """Say how the response was scored, if it is a labelled item that the model takes as numbers."""
        node, column = response_column(self.head.model)
        return scoring_note(named_variable(node, self.frame.labels), column)

    def notes(self) -> list[str]:
        """Return what a reader must know of the rows and the coding."""
        labels = self.frame.labels
        notes = [*self.frame.reading_note, *subset_note(self.options.get(SUBSET), labels), *self.dropped_note()]
        if self.frame.sampling is not None:
            notes += self.frame.sampling.notes
        elif "weights" in self.options:
            notes.append(self._weights_note())
        codings = {node: coding for part in self.design.parts for node, coding in part.codings.items()}
        for node, coding in codings.items():
            if coding.scheme != "treatment":
                scheme = _SCHEME_NAMES.get(coding.scheme, coding.scheme)
                notes.append(say("{} has {} contrasts.", named_variable(node, labels), scheme))
        for node, column in self.head.model.variables.items():
            if isinstance(column, Numeric) and column.is_time:
                origin = "" if column.is_duration else " since 1970"
                notes.append(say("{} is measured in {}{}.", named_variable(node, labels), column.kind, origin))
        return [*notes, *self.caveats]

    def _weights_note(self) -> str:
        source = self.options["weights"]
        note = (
            say("Weighted by {}", named_expression(source, self.frame.labels))
            if isinstance(source, str)
            else "Weighted"
        )
        unweighted_rows = self.n_rows - self.n
        if unweighted_rows:
            note += f"; {counted(unweighted_rows, 'row')} of zero weight not counted"
        return note + "."


@dataclass(frozen=True, eq=False, kw_only=True)
class LoadedProblem(Problem):
    """A problem whose rows are in memory.

    Attributes:
        model: The evaluated variables, and the rows in use.
        is_part: Whether the rows are some of a stream's, so that what must hold of the whole need not hold here.
    """

    model: ModelFrame
    is_part: bool = False

    is_streamed = False

    def loaded(self, purpose: str = "This") -> Self:
        return self

    def each(self, work: "Callable[[LoadedProblem], Outcome]") -> Iterator[Outcome]:
        yield work(self)

    def table(self, make: "Callable[[LoadedProblem], pd.DataFrame]") -> pd.DataFrame:
        return make(self)

    def updated(self, change: str, *, rows_of: Sequence[Problem] = ()) -> "LoadedProblem":
        restrictions = [rows for other in rows_of if (rows := other.loaded().model.rows) is not None]
        within = reduce(np.intersect1d, restrictions) if restrictions else None
        mixed = bool(self.terms.random)
        model = model_frame(updated(self.terms, change), self.model.frame, self.options, within, mixed=mixed)
        contrasts = kept_contrasts(self.contrasts, model.terms)
        design = build_design(model, contrasts, saturated=True)
        return LoadedProblem(
            model=model, design=design, options=self.options, contrasts=contrasts, caveats=self.caveats
        )

    @property
    def head(self) -> Self:
        return self

    @property
    def sample(self) -> Self:
        return self

    @property
    def column_moments(self) -> Mapping[str, Moments]:
        return {}

    @property
    def n_given(self) -> int:
        return self.model.n_given

    @property
    def n_rows(self) -> int:
        return self.model.n_rows

    @cached_property
    def n(self) -> int:
        if self.weights is None:
            return self.model.n_rows
        return int(np.count_nonzero(self.weights))

    @property
    def log_weights(self) -> float:
        if self.weights is None:
            return 0.0
        return float(np.log(self.weights[self.weights > 0]).sum())

    def dropped_note(self) -> list[str]:
        return self.model.dropped_note()

    @cached_property
    def matrix(self) -> ImplicitMatrix:
        """The design's columns on the rows in use."""
        return self.design.matrix(self.model.variables, self.model.n_rows, self.model.rows)

    @cached_property
    def weights(self) -> Array | None:
        """The weights of the rows in use."""
        if "weights" not in self.model.extras:
            return None
        weights = self.model.used(numbers(self.model.extras["weights"], "weights"))
        negative = np.flatnonzero(weights < 0)
        if len(negative):
            first = self.model.index[negative[0]]
            raise LinealError(
                f"weights is negative in {counted(len(negative), 'row')} (first at index {first}). Use zero or more."
            )
        if not weights.any() and not self.is_part:
            raise LinealError("All weights are zero, so no rows are left. Give some rows a positive weight.")
        return weights

    @cached_property
    def offset(self) -> Array | None:
        """The offset of all the data's rows, used or not."""
        return self.design.offset(self.model.variables)

    @property
    def used_offset(self) -> Array | None:
        """The offset of the rows in use."""
        return None if self.offset is None else self.model.used(self.offset)

    def groups(self, role: str) -> Factor:
        """Return a per-row option as a factor on the rows in use."""
        column = self.model.extras[role]
        if self.model.rows is not None:
            column = column.take(self.model.rows)
        factor = as_factor(column)
        return factor.with_levels(factor.used_levels())

    def with_model(self, model: ModelFrame) -> Self:
        return replace(self, model=model)

    def compacted(self) -> Self:
        """Return the problem with only its rows in use, so that each copy of a row can be given values of its own."""
        return self if self.model.rows is None else self.with_model(self.model.at(self.model.rows))

    def taking(self, rows: Array) -> Self:
        """Return the problem on some of its rows in use, which may repeat. The columns keep their coding."""
        return self.with_model(replace(self.model, rows=self.model.positions[rows]))


def kept_contrasts(contrasts: Contrasts, terms: Terms) -> Contrasts:
    """Return the contrasts without those of factors that are no longer in the model."""
    if not isinstance(contrasts, Mapping):
        return contrasts
    return {key: value for key, value in contrasts.items() if factors_named(key, terms.coded_variables)}
