"""This module divides a formula's variables, which were evaluated on all the imputations at once, among them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lineal.data.columns import Column
from lineal.data.imputed import Imputed
from lineal.data.kinds import KindRefused
from lineal.data.stacked import StackedFrame
from lineal.errors import LinealError, counted, warn, warnings_held
from lineal.formula.imputed_terms import flattening_doubts, made_categories, miscoding_doubts
from lineal.formula.labels import Labels, named_expression
from lineal.formula.model_frame import ModelFrame, complete_rows, dropped_note, model_frame, needed_columns
from lineal.numerics.arrays import Array
from lineal.prose import Text, join, say, series

_MOST_VARIABLES_NOTED = 8
_ALL_COPIES = " (Rows are counted over all the imputations.)"


class ImputedRows:
    """A model frame of stacked imputations. One coding serves them all, as it was learnt from them all."""

    def __init__(self, stacked: ModelFrame, options: Iterable[object] = ()) -> None:
        """The per-row `options` are as the user gave them, and may name further columns."""
        assert isinstance(stacked.frame, StackedFrame)
        self.stacked = replace(stacked, doubts=tuple(map(_about_all_copies, stacked.doubts)))
        self.spans = stacked.frame.spans
        self.data = stacked.frame.data
        self._frames = stacked.frame.copies
        names = [name for node in stacked.variables for name in node.names()]
        names += sorted(needed_columns([], options) or ())
        self.names = [name for name in dict.fromkeys(stacked.frame.columns_behind(names)) if name in self.data.columns]
        if self.data.respected is not None:
            flattened = flattening_doubts(stacked.terms, self.data.respected, lambda name: self.filled.get(name))
            self.stacked = replace(self.stacked, doubts=(*self.stacked.doubts, *flattened))
            for doubt in flattened:
                warn(doubt)

    @classmethod
    def of(cls, formula: str, data: Imputed, options: Mapping[str, object] | None = None) -> "ImputedRows":
        """Evaluate a formula, and any per-row options, on all the imputations."""
        with counting_all_copies():
            return cls(model_frame(formula, StackedFrame(data), options), (options or {}).values())

    @cached_property
    def copies(self) -> list[ModelFrame]:
        """The model frame of each imputation."""
        stacked = self.stacked
        copies: list[ModelFrame] = []
        for frame, span in zip(self._frames, self.spans, strict=True):
            variables = {node: part_of(column, span) for node, column in stacked.variables.items()}
            extras = {role: part_of(column, span) for role, column in stacked.extras.items()}
            rows = None
            incomplete: dict[str, int] = {}
            if stacked.rows is not None:
                rows = stacked.rows[slice(*stacked.rows.searchsorted([span.start, span.stop]))] - span.start
                _, incomplete = complete_rows(frame, variables, extras, quietly=True)
            copy = ModelFrame(frame, stacked.terms, variables, extras, stacked.memory, rows, incomplete)
            if not copy.n_rows:
                raise LinealError(f"Imputation {len(copies) + 1} has no row to use. Check subset= against the data.")
            copies.append(copy)
        return copies

    def unordered_response_doubts(self) -> list[str]:
        """Warn if the response, which a model takes as unordered categories, was imputed as a quantity."""
        terms = self.stacked.terms
        response = terms.formula.response
        if response is None or self.data.respected is None:
            return []
        names = [response.value] if response.kind == "name" else list(made_categories([response]))
        return miscoding_doubts(terms, names, self.data.respected, self.filled.get)

    def per_copy(self, total: float) -> int:
        """Turn a count over all the imputations into that of an average one."""
        return round(total / self.data.m)

    @cached_property
    def usual_rows(self) -> Array:
        """The positions of the rows that at least half of the imputations use."""
        size = self._frames[0].n_rows
        return np.flatnonzero(np.bincount(self.stacked.positions % size, minlength=size) * 2 >= self.data.m)

    @cached_property
    def filled(self) -> dict[str, Array]:
        """Whether each row's value was imputed, for each of the columns in use."""
        return {name: self.data.filled_rows(name) for name in self.names}

    @property
    def is_observed(self) -> Array:
        """Whether each stacked row in use is the first copy of a row that has no imputed value."""
        is_observed = np.zeros(self.stacked.frame.n_rows, bool)
        is_observed[self.spans[0]] = ~np.any([*self.filled.values(), is_observed[self.spans[0]]], axis=0)
        return self.stacked.used(is_observed)

    def observed_table(self, names: Iterable[str]) -> pd.DataFrame:
        """Return some columns on the usual rows, with their imputed values missing again."""
        columns = {}
        for name in names:
            values = self._frames[0].series(name)
            filled = self.data.filled_rows(name)
            if values.dtype == bool and filled.any():
                values = values.astype("boolean")
            columns[name] = values.mask(filled).array[self.usual_rows]
        return pd.DataFrame(columns)

    def notes(self) -> list[str]:
        """Say how the results were pooled, what was imputed, and which rows were left out all the same."""
        stacked = self.stacked
        given = self.per_copy(stacked.n_given)
        incomplete = {name: self.per_copy(count) or 1 for name, count in stacked.incomplete.items()}
        notes = [*dropped_note(given, self.per_copy(stacked.n_rows), incomplete, stacked.frame.labels), *stacked.doubts]
        first, *others = self.copies
        if any(not np.array_equal(first.positions, other.positions) for other in others):
            sizes = [copy.n_rows for copy in self.copies]
            template = "The rows used depend on imputed values: there are {} to {}, and N is their mean."
            notes.append(say(template, min(sizes), max(sizes)))
        return [*notes, pooling_note(self.data, self.counts, stacked.frame.labels)]

    @property
    def counts(self) -> dict[str, int]:
        """The number of imputed values among the rows used, for each column that has any."""
        counts = {name: int(np.count_nonzero(filled[self.usual_rows])) for name, filled in self.filled.items()}
        return {name: count for name, count in counts.items() if count}

    def method_sentences(self) -> Text:
        """Give the account of the imputation that a paper needs."""
        data = self.data
        rows = self.usual_rows
        incomplete = int(np.count_nonzero(np.any([filled[rows] for filled in self.filled.values()], axis=0)))
        opening = say("Missing values were imputed {} times", data.m)
        if data.method:
            opening += " " + data.method
        template = "Of the {} rows, {}{} ({}%) had an imputed value in the model's variables."
        at_least = "at least " if data.incomplete is None else ""
        extent = say(template, len(rows), at_least, incomplete, round(100 * incomplete / len(rows)))
        pooling = say(
            "The model was fitted to each completed data set, and the estimates were pooled by Rubin's (1987) rules, "
            "with Barnard and Rubin's (1999) degrees of freedom; several coefficients were tested together by the "
            "pooled Wald test (D1)."
        )
        return join(" ", [opening + ".", *data.remarks, extent, pooling])


def pooling_note(data: Imputed, counts: dict[str, int], labels: Labels) -> Text:
    """Say that results are pooled, and how many values of each column were imputed."""
    note = say("Pooled over {} imputations by Rubin's rules", data.m)
    if not counts:
        return note + say(", though none of these values differs between them.")
    (first, count), *others = ((named_expression(name, labels), count) for name, count in counts.items())
    # Without the original, a value that was imputed alike in every copy cannot be told from an observed one.
    at_least = "at least " if data.incomplete is None else ""
    pieces: list[str] = [say("{}{} of {}", at_least, counted(count, "imputed value"), first)]
    pieces += [say("{} of {}", count, name) for name, count in others[: _MOST_VARIABLES_NOTED - 1]]
    if len(counts) > _MOST_VARIABLES_NOTED:
        pieces.append(say("some of {}", counted(len(counts) - _MOST_VARIABLES_NOTED, "other variable")))
    return note + say(", with {}.", series(pieces))


def part_of(column: Column, span: slice) -> Column:
    """Return a view of one imputation's rows."""
    rows: Any = span
    return column.take(rows)


def _about_all_copies(message: str) -> str:
    return message + _ALL_COPIES if "(first at index" in message and not message.endswith(_ALL_COPIES) else message


@contextmanager
def counting_all_copies() -> Iterator[None]:
    """Add to an error or a warning that counts rows that they are those of all the imputations."""
    try:
        with warnings_held() as held:
            yield
    except KindRefused:
        raise
    except LinealError as error:
        error.args = (_about_all_copies(str(error)),)
        raise
    for message in dict.fromkeys(held):
        warn(_about_all_copies(message))
