"""Recognising a grouping variable that was passed in the place of a second sample.

R reads `kruskal.test(y, g)` as values and their groups, but `t.test(y, g)` as two samples. Here two arrays are always
two samples, so codes in the second place would give a test that looks sound and means nothing. Ratings and counts
also repeat a few values, so only the plain cases are refused, and a doubtful one gets a warning.
"""

import numpy as np
from scipy import special

from lineal.data.columns import Factor, Numeric
from lineal.errors import LinealError, warn
from lineal.formula.syntax import quoted
from lineal.numerics.arrays import Array, present

# This bounds both how many numeric codes there are and how large they are.
_MOST_CODES = 12
_FEWEST_ROWS_PER_GROUP = 3
_IMPLAUSIBLE_FOR_COUNTS = 0.01
# This many values of a long sample show what kind it is, which saves a pass over the rest.
_VALUES_INSPECTED = 500


def check_for_group_codes(columns: dict[str, Numeric | Factor]) -> list[str]:
    """Refuse two arrays of which the second plainly gives the groups of the first, and show the formula to use.

    If it only may give them, warn, and return the warning as a note.
    """
    if len(columns) != 2:
        return []
    first_name, second_name = columns
    first, second = columns.values()
    if len(first) != len(second):
        return []

    formula = f"{quoted(first_name)} ~ {quoted(second_name)}"
    remedy = (
        f"To compare those groups, give the formula '{formula}' and the data. If they are two samples, give them as"
        " one list: [a, b]."
    )
    if _gives_groups_of(first, second):
        raise LinealError(f"'{second_name}' looks like the groups of '{first_name}', not a second sample. {remedy}")
    if not _may_be_indicator_for(first, second):
        return []
    doubt = f"'{second_name}' is taken as a second sample, but its 0s and 1s may be groups of '{first_name}'. {remedy}"
    warn(doubt)
    return [doubt]


def _may_be_indicator_for(first: Numeric | Factor, second: Numeric | Factor) -> bool:
    """Say whether zeros and ones stand beside a measurement that is never as small as they are.

    Horsepower beside a code for the gearbox looks so, but so do colony counts without a disinfectant and with it.
    """
    if not isinstance(first, Numeric) or not isinstance(second, Numeric) or second.is_time:
        return False
    if not _is_measurement(first) or not _are_small_codes(second.values) or not _is_binary(second.values):
        return False
    return bool(present(first.values).min() > 1)


def _gives_groups_of(first: Numeric | Factor, second: Numeric | Factor) -> bool:
    if _is_nominal(first):
        return False

    if isinstance(second, Factor):
        n_groups = len(second.used_levels())
        if second.doubt or n_groups == len(second):  # Numbers with a stray word, or free text, have their own messages.
            return False
        if _is_nominal(second):
            return True
        # Ordered or labelled categories may be answers on the same scale as the first sample.
        return _are_groups(n_groups, len(second)) and _is_measurement(first)

    if second.kind == "logical":
        return isinstance(first, Numeric) and not _is_binary(first.values)
    if second.is_time or not isinstance(first, Numeric):
        return False
    if not _is_measurement(first) or not _are_small_codes(second.values):
        return False
    both_may_be_counts = _are_whole(present(first.values)) and _could_be_counts(present(second.values))
    return not both_may_be_counts


def _is_nominal(column: Numeric | Factor) -> bool:
    """Say whether a column is text or categories that have neither an order nor scores."""
    return isinstance(column, Factor) and not column.ordered and column.scores is None


def _are_groups(n_distinct: int, n_rows: int) -> bool:
    """Say whether there are only a few distinct values, and enough rows for each to be a group."""
    return 2 <= n_distinct <= _MOST_CODES and n_rows >= _FEWEST_ROWS_PER_GROUP * n_distinct


def _are_small_codes(values: Array) -> bool:
    """Say whether the values are a few small whole numbers, often repeated."""
    for part in (_evenly_spaced(values), values):
        codes = present(part)
        if not (np.abs(codes) <= _MOST_CODES).all() or not _are_whole(codes):
            return False
    return _are_groups(len(np.unique_values(codes)), len(codes))


def _is_measurement(column: Numeric | Factor) -> bool:
    """Say whether a column is unlike a rating: it has many distinct values, or fractions that seldom repeat."""
    if isinstance(column, Factor):
        return False
    values = present(_evenly_spaced(column.values))
    n_distinct = len(np.unique_values(values))
    if n_distinct > _MOST_CODES:
        return True
    seldom_repeats = n_distinct > len(values) / 2
    return seldom_repeats and not _are_whole(values)


def _could_be_counts(values: Array) -> bool:
    """Say whether small whole numbers tail off as counts do, as opposed to stopping short as codes do.

    The measure is the probability that as many Poisson counts of the same mean would have no larger a maximum. Counts
    that are more spread than Poisson's have a longer tail, and pass more easily.
    """
    if values.min() < 0:
        return False
    probability_of_one = special.pdtr(float(values.max()), float(values.mean()))
    return bool(probability_of_one ** len(values) >= _IMPLAUSIBLE_FOR_COUNTS)


def _evenly_spaced(values: Array) -> Array:
    """Return all of a short sample, and values from the whole length of a long one, which may be sorted."""
    step = max(1, len(values) // _VALUES_INSPECTED)
    return values[::step]


def _are_whole(values: Array) -> bool:
    return bool((values == np.floor(values)).all())


def _is_binary(values: Array) -> bool:
    values = present(values)
    return bool(((values == 0) | (values == 1)).all())
