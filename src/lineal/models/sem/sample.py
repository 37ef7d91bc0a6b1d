"""The data of a structural model: its complete rows, as numbers."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from lineal.data.columns import Factor, Numeric, as_factor
from lineal.data.inputs import Data, as_frame, as_source
from lineal.data.streams.source import Source, needs_memory
from lineal.errors import LinealError, listing, suggestion
from lineal.formula.model_frame import model_frame, refuse_spoilt_numbers
from lineal.formula.operators import numbers, scoring_note
from lineal.formula.syntax import quoted
from lineal.models.sem.specification import Roles
from lineal.models.sem.syntax import Syntax
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.row_summary import merged, summarise

MOST_LEVELS = 20
_MOST_VARIANCE = 1e150  # The variance of a variance is its square.


@dataclass(frozen=True)
class Sample:
    """`covariance` has divisor n. `levels` is 0 for a variable that is not ordered."""

    n: int
    means: Array
    covariance: Array
    rows: Array | None
    levels: list[int]
    labels: dict[str, str]
    notes: list[str]

    @property
    def columns(self) -> Array:
        """The observed variables in rows, ordered ones as codes."""
        if self.rows is None:
            raise needs_memory("A robust, bootstrapped or ordinal sem")
        return self.rows


def _streamed_sample(source: Source, syntax: Syntax, roles: Roles) -> Sample:
    from lineal.models.streamed.problem import pose_streamed

    terms = [":".join(map(quoted, syntax.products.get(name, [name]))) for name in roles.observed]
    problem = pose_streamed("~ " + " + ".join(terms), source, {}, None)
    if problem.design.codings:
        raise needs_memory(f"A sem with the categories of '{next(iter(problem.design.codings)).label}'")
    summary, every = merged(problem.each(lambda part: summarise(part.matrix))), problem.design.terms.terms
    order = [
        1 + [{node.value for node in term} for term in every].index(set(syntax.products.get(name, [name])))
        for name in roles.observed
    ]
    centred = summary.root[1:, order]
    return Sample(
        problem.n,
        summary.means[order],
        centred.T @ centred / problem.n,
        None,
        [0] * len(order),
        dict(problem.model.frame.labels),
        problem.notes(),
    )


def load_sample(data: Data, syntax: Syntax, roles: Roles, ordered: Collection[str] | bool) -> Sample:
    """An ordered categorical counts as ordered without being named."""
    sources = list(dict.fromkeys(part for name in roles.observed for part in syntax.products.get(name, [name])))
    if source := as_source(data):
        if ordered:
            raise needs_memory("An ordinal sem")
        return _streamed_sample(source, syntax, roles)
    frame = as_frame(data, [*sources, *roles.latent])
    named = roles.dependent if ordered is True else [ordered] if isinstance(ordered, str) else ordered or ()
    if unknown := [name for name in named if name not in roles.observed]:
        raise LinealError(
            f"ordered names '{unknown[0]}', which is not in the model. {suggestion(unknown[0], roles.observed)}"
        )
    if clash := [name for name in roles.latent if name in frame or name in sources]:
        raise LinealError(
            f"The factor {listing(clash)} has the name of a column, or is in a product. Rename the factor."
        )
    model = model_frame("~ " + " + ".join(map(quoted, sources)), frame)
    values, levels, notes = {}, {}, frame.reading_note + model.dropped_note()
    for name in sources:
        column = frame.column(name) if model.rows is None else frame.column(name).take(model.rows)
        refuse_spoilt_numbers(name, column)
        is_ordered = name in roles.dependent and (name in named or (isinstance(column, Factor) and column.ordered))
        if isinstance(column, Numeric) and not is_ordered:
            values[name] = column.floats
            continue
        if name in roles.dependent and (scored := scoring_note(name, column)):
            values[name] = numbers(column, f"Column '{name}'")  # This refuses "Don't know" on an ordered scale too.
            if not is_ordered:
                notes += scored
                continue
        factor = as_factor(column)
        factor = factor.with_levels(factor.used_levels())
        _check_categories(name, factor, is_ordered, name in roles.dependent)
        values[name], levels[name] = factor.codes.astype(float), len(factor.levels) * is_ordered
        if isinstance(column, Factor):
            notes.append(f"{name} is coded {' < '.join(factor.levels)}.")
    with np.errstate(over="ignore", invalid="ignore"):
        columns = np.array(
            [math.prod(values[part] for part in syntax.products.get(name, [name])) for name in roles.observed]
        )
        means = columns.mean(axis=1)
        centred = columns - means[:, None]
        covariance = np.dot(centred, centred.T) / model.n_rows
    if len(huge := np.flatnonzero(~(covariance.diagonal() < _MOST_VARIANCE))):
        raise LinealError(f"'{roles.observed[huge[0]][:60]}' is too large to compute with. Give it larger units.")
    counts, labels = [levels.get(name, 0) for name in roles.observed], {name: frame.label(name) for name in sources}
    return Sample(model.n_rows, means, covariance, columns, counts, labels, notes)


def _check_categories(name: str, factor: Factor, is_ordered: bool, is_dependent: bool) -> None:
    count = len(factor.levels)
    if is_dependent and not is_ordered:
        raise LinealError(
            f"'{name}' holds categories ({listing(factor.levels, 3)}). Name it in ordered=, or make it numbers."
        )
    if count > MOST_LEVELS and is_ordered:
        raise LinealError(
            f"'{name}' has {count} values, too many to be ordered (the limit is {MOST_LEVELS}). Treat it as numbers."
        )
    if count > 2 and (factor.is_text if is_ordered else not factor.ordered):
        remedy = "Make it a categorical with its levels in order" if is_ordered else "Enter its columns from dummy_code"
        raise LinealError(f"'{name}' has {count} categories with no order. {remedy}.")
