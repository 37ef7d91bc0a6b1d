"""This module converts a column of new data to the type that it had when the model was fitted."""

from dataclasses import replace

import numpy as np

from lineal.data.columns import Factor, Numeric
from lineal.errors import LinealError, listing
from lineal.formula.operators import as_levels_of, as_time, scores

_LOGICAL_WORDS = {"TRUE": 1.0, "FALSE": 0.0}


def conform(column: Numeric | Factor, fitted: Numeric | Factor, name: str) -> Numeric | Factor:
    """Return a new column in the kind, unit and level order of the `fitted` column."""
    if isinstance(fitted, Factor):
        return _conform_factor(column, fitted)
    if isinstance(column, Factor):
        if column.scores is not None:
            column = Numeric(scores(column, f"Column '{name}'"))
        elif fitted.is_time:
            return as_time(column, f"Column '{name}'", fitted).in_unit(fitted.kind)
        else:
            column = _text_as_numbers(column, fitted, name)
    if fitted.kind == "logical":
        present = column.floats[~np.isnan(column.floats)]
        if not np.isin(present, (0, 1)).all():
            raise LinealError(
                f"Column '{name}' was true or false in the fit, but here holds other numbers. Use booleans."
            )
    if column.is_time and not fitted.is_time:
        raise LinealError(f"Column '{name}' held numbers in the fit, but here holds dates. Give it numbers.")
    return replace(fitted, values=column.in_unit(fitted.kind).values)


def _conform_factor(column: Numeric | Factor, fitted: Factor) -> Factor:
    """Return a factor with the fitted levels, followed by any new ones. The design refuses those if it meets them."""
    factor = as_levels_of(column, fitted)
    levels = tuple(dict.fromkeys(fitted.levels + factor.used_levels()))
    return replace(fitted, codes=factor.with_levels(levels).codes, levels=levels)


def _text_as_numbers(column: Factor, fitted: Numeric, name: str) -> Numeric:
    """Read text as numbers, and refuse any word other than TRUE and FALSE in a logical column."""
    level_numbers = column.level_numbers()
    if fitted.kind == "logical":
        for position, level in enumerate(column.levels):
            if level in _LOGICAL_WORDS:
                level_numbers[position] = _LOGICAL_WORDS[level]
    values = column.lookup(level_numbers)
    is_word = np.isnan(values) & (column.codes >= 0)
    if is_word.any():
        found = listing(column.used_levels(is_word), 4)
        raise LinealError(f"Column '{name}' was numeric in the fit, but here holds {found}. Give it numbers.")
    return Numeric(values)
