"""This module loads the data of a structural equation model: its complete rows, as numbers."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lineal.data.columns import Factor, Numeric, as_factor
from lineal.data.inputs import Data, as_frame, as_source
from lineal.data.streams.source import Source, needs_memory
from lineal.errors import LinealError, listing, suggestion
from lineal.formula.labels import named
from lineal.formula.model_frame import model_frame, refuse_numbers_stored_as_text
from lineal.formula.operators import numbers, scoring_note
from lineal.formula.subset import SUBSET, subset_note
from lineal.formula.syntax import quoted
from lineal.models.core.building import PerRow
from lineal.models.sem.specification import Roles
from lineal.models.sem.syntax import Syntax
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.row_summary import merged, summarise
from lineal.prose import say

MOST_LEVELS = 20
_MOST_VARIANCE = 1e150  # The variance of a variance is of the order of its square, which must not overflow.


@dataclass(frozen=True)
class Sample:
    """A sample holds the observed variables on the complete rows, in the order of `Roles.observed`.

    Attributes:
        n: The number of complete rows.
        means: The variables' means.
        covariance: Their covariance matrix, with divisor n.
        rows: Their values, which `columns` describes, or None if the data was streamed.
        levels: Each variable's number of levels, or 0 if it is not ordered.
        labels: The label to show for each column of the data.
        notes: What the printout should say about how the data was read and coded.
    """

    n: int
    means: Array
    covariance: Array
    rows: Array | None
    levels: list[int]
    labels: dict[str, str]
    notes: list[str]

    @property
    def columns(self) -> Array:
        """Return the values, with a row for each variable and ordered ones as codes. Streamed data is refused."""
        if self.rows is None:
            raise needs_memory("A robust, bootstrapped or ordinal sem")
        return self.rows


class _CodedColumn(NamedTuple):
    """This is a column as numbers, with its number of levels (0 unless it is ordered) and notes on its coding."""

    values: Array
    n_levels: int
    notes: list[str]


def load_sample(data: Data, syntax: Syntax, roles: Roles, ordered: Collection[str] | bool, subset: PerRow) -> Sample:
    """Read the model's observed variables from the data.

    `ordered` names the ordered variables, or is True for all the dependent ones. An ordered categorical counts as
    ordered without being named.
    """
    source = as_source(data)
    if source:
        if ordered:
            raise needs_memory("An ordinal sem")
        return _streamed_sample(source, syntax, roles, subset)

    column_names = _column_names(syntax, roles)
    frame = as_frame(data, [*column_names, *roles.latent])
    named_ordered = _ordered_names(ordered, roles)
    clashes = [name for name in roles.latent if name in frame or name in column_names]
    if clashes:
        raise LinealError(
            f"The factor {listing(clashes)} has the name of a column, or is in a product. Rename the factor."
        )

    complete = model_frame("~ " + " + ".join(map(quoted, column_names)), frame, {SUBSET: subset})
    notes = frame.reading_note + subset_note(subset, frame.labels) + complete.dropped_note()
    coded = {}
    for name in column_names:
        column = frame.column(name)
        if complete.rows is not None:
            column = column.take(complete.rows)
        coded[name] = _code_column(
            named(name, frame.labels), column, is_dependent=name in roles.dependent, is_named=name in named_ordered
        )
        notes += coded[name].notes

    with np.errstate(over="ignore", invalid="ignore"):  # Overflow is refused below.
        variables = []
        for name in roles.observed:
            variables.append(math.prod(coded[part].values for part in syntax.columns_of(name)))
        values = np.array(variables)
        means = values.mean(axis=1)
        centred = values - means[:, None]
        covariance = np.dot(centred, centred.T) / complete.n_rows
    too_large = np.flatnonzero(~(covariance.diagonal() < _MOST_VARIANCE))  # The negation catches NaN too.
    if len(too_large):
        raise LinealError(f"'{roles.observed[too_large[0]][:60]}' is too large to compute with. Give it larger units.")

    return Sample(
        n=complete.n_rows,
        means=means,
        covariance=covariance,
        rows=values,
        levels=[coded[name].n_levels if name in coded else 0 for name in roles.observed],
        labels={name: frame.label(name) for name in column_names},
        notes=notes,
    )


def _streamed_sample(source: Source, syntax: Syntax, roles: Roles, subset: PerRow) -> Sample:
    """Compute the means and covariances of data that is read in parts and never held in memory."""
    from lineal.models.streamed.problem import build_streamed_problem

    terms = [":".join(map(quoted, syntax.columns_of(name))) for name in roles.observed]
    problem = build_streamed_problem("~ " + " + ".join(terms), source, {SUBSET: subset}, None)
    if problem.design.codings:
        categorical = next(iter(problem.design.codings))
        raise needs_memory(f"A sem with the categories of '{categorical.label}'")
    summary = merged(problem.each(lambda part: summarise(part.matrix)))

    # The design has its own order of terms, after a column of ones.
    columns_by_term = []
    for term in problem.design.terms.terms:
        columns_by_term.append({node.value for node in term})
    positions = [1 + columns_by_term.index(set(syntax.columns_of(name))) for name in roles.observed]
    centred_root = summary.root[1:, positions]
    return Sample(
        n=problem.n,
        means=summary.means[positions],
        covariance=centred_root.T @ centred_root / problem.n,
        rows=None,
        levels=[0] * len(positions),
        labels=dict(problem.frame.labels),
        notes=problem.notes(),
    )


def _column_names(syntax: Syntax, roles: Roles) -> list[str]:
    """Return the columns of the data that the observed variables are made from, without repeats."""
    names = []
    for name in roles.observed:
        names.extend(syntax.columns_of(name))
    return list(dict.fromkeys(names))


def _ordered_names(ordered: Collection[str] | bool, roles: Roles) -> Collection[str]:
    """Return the variables that the option `ordered` names, and refuse any that is not a dependent one."""
    if ordered is True:
        return roles.dependent
    names = [ordered] if isinstance(ordered, str) else list(ordered or ())
    for name in names:
        if name not in roles.observed:
            raise LinealError(f"ordered names '{name}', which is not in the model. {suggestion(name, roles.observed)}")
        if name not in roles.dependent:
            raise LinealError(
                f"ordered names '{name}', which would change nothing, as it is only a predictor. Leave it out."
            )
    return names


def _code_column(name: str, column: Numeric | Factor, *, is_dependent: bool, is_named: bool) -> _CodedColumn:
    """Turn a column into numbers. `is_named` says whether the option `ordered` names it."""
    refuse_numbers_stored_as_text(name, column)
    has_ordered_type = isinstance(column, Factor) and column.ordered
    is_ordered = is_dependent and (is_named or has_ordered_type)
    if isinstance(column, Numeric) and not is_ordered:
        return _CodedColumn(column.floats, 0, [])

    scoring_notes = scoring_note(name, column) if is_dependent else []
    if scoring_notes:
        scores = numbers(column, f"Column '{name}'")  # This refuses "Don't know" on an ordered scale too.
        if not is_ordered:
            return _CodedColumn(scores, 0, scoring_notes)

    factor = as_factor(column)
    factor = factor.with_levels(factor.used_levels())
    _check_categories(name, factor, is_ordered, is_dependent)
    n_levels = len(factor.levels) if is_ordered else 0
    notes: list[str] = []
    if isinstance(column, Factor):
        notes.append(say("{} is coded {}.", name, " < ".join(factor.levels)))
    return _CodedColumn(factor.codes.astype(float), n_levels, notes)


def _check_categories(name: str, factor: Factor, is_ordered: bool, is_dependent: bool) -> None:
    """Refuse a categorical variable whose codes would not make sense in the model."""
    count = len(factor.levels)
    if is_ordered:
        if count > MOST_LEVELS:
            raise LinealError(
                f"'{name}' has {count} values, too many to be ordered (the limit is {MOST_LEVELS}). "
                "Treat it as numbers."
            )
        if count > 2 and factor.is_text:
            raise LinealError(
                f"'{name}' has {count} categories with no order. Make it a categorical with its levels in order."
            )
    elif is_dependent:
        raise LinealError(
            f"'{name}' holds categories ({listing(factor.levels, 3)}). Name it in ordered=, or make it numbers."
        )
    elif count > 2 and not factor.ordered:
        raise LinealError(f"'{name}' has {count} categories with no order. Enter its columns from dummy_code.")
