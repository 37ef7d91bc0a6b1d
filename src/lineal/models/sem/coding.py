"""This module turns the columns of a structural equation model into numbers."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from lineal.data.columns import Factor, Numeric, as_factor
from lineal.errors import LinealError, listing, suggestion
from lineal.formula.model_frame import refuse_numbers_stored_as_text
from lineal.formula.operators import numbers, scoring_note
from lineal.models.sem.specification import Roles
from lineal.numerics.arrays import Array
from lineal.prose import say

MOST_LEVELS = 20


class CodedColumn(NamedTuple):
    """This is a column as numbers, with its levels (none unless it is ordered) and notes on its coding."""

    values: Array
    levels: tuple[str, ...]
    notes: list[str]


def ordered_names(ordered: Collection[str] | bool, roles: Roles) -> Collection[str]:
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


def code_column(
    name: str, column: Numeric | Factor, *, is_dependent: bool, is_named: bool, needs_numbers: str
) -> CodedColumn:
    """Turn a column into numbers.

    `is_named` says whether the option `ordered` names it. `needs_numbers` is any option that rules out ordered ones.
    """
    refuse_numbers_stored_as_text(name, column)
    has_ordered_type = isinstance(column, Factor) and column.ordered
    is_ordered = is_dependent and (is_named or has_ordered_type) and not needs_numbers
    if isinstance(column, Numeric) and not is_ordered:
        return CodedColumn(column.floats, (), [])

    scoring_notes = scoring_note(name, column) if is_dependent else []
    if scoring_notes:
        scores = numbers(column, f"Column '{name}'")  # This refuses "Don't know" on an ordered scale too.
        if not is_ordered:
            return CodedColumn(scores, (), scoring_notes)

    if is_dependent and needs_numbers:
        raise LinealError(
            f"'{name}' holds categories, and {needs_numbers} needs numbers. Convert it, or leave that out."
        )
    factor = as_factor(column)
    factor = factor.with_levels(factor.used_levels())
    _check_categories(name, factor, is_ordered, is_dependent)
    notes: list[str] = []
    if isinstance(column, Factor):
        notes.append(say("{} is coded {}.", name, " < ".join(factor.levels)))
    return CodedColumn(factor.lookup(np.arange(len(factor.levels))), factor.levels if is_ordered else (), notes)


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
