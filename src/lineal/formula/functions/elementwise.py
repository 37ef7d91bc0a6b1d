"""These functions work row by row."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy import special

from lineal.data.columns import Column, Factor, Numeric, as_factor, missing_rows
from lineal.errors import warn
from lineal.formula.functions.arguments import Arguments, Function
from lineal.formula.operators import as_time, logical, numbers, require_same_length
from lineal.numerics.arrays import Array

_MATHEMATICS: dict[str, Callable[[Array], Array]] = {
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "expm1": np.expm1,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "sign": np.sign,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "floor": np.floor,
    "trunc": np.trunc,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "ceiling": np.ceil,
    "gamma": special.gamma,
    "lgamma": special.gammaln,
    "pnorm": special.ndtr,
    "qnorm": special.ndtri,
    "plogis": special.expit,
    "qlogis": special.logit,
    "logit": special.logit,
    "offset": np.asarray,
}


def _mathematical(function: Callable[[Array], Array]) -> Function:
    """Make a formula function of a function of one array."""
    return Function(lambda call: Numeric(function(call.numbers())))


def _log(call: Arguments) -> Numeric:
    x = call.numbers()
    base = call.scalar("base", default=math.e)
    # These two are exact at powers of the base, where a ratio of logarithms is not.
    if base == 10:
        return Numeric(np.log10(x))
    if base == 2:
        return Numeric(np.log2(x))
    return Numeric(np.log(x) / np.log(base))


def _round(call: Arguments) -> Numeric:
    """Round as R does: to the nearer of the two candidates as they are stored, and to the even one in a tie."""
    x = call.numbers()
    scale = 10.0 ** call.integer("digits", -15, 15, default=0)
    scaled_floor = np.floor(x * scale)
    below = scaled_floor / scale
    above = np.ceil(x * scale) / scale
    below_is_nearer = x - below < above - x
    below_wins_tie = (x - below == above - x) & (scaled_floor % 2 == 0)
    return Numeric(np.where(below_is_nearer | below_wins_tie, below, above))


def _row_extreme(keeping_missing: np.ufunc, skipping_missing: np.ufunc) -> Function:
    """Make pmin or pmax of the two NumPy functions between which na.rm chooses."""

    def compute(call: Arguments) -> Numeric:
        call.refuse_keywords_in_dots("Give the columns without names; the only option is 'na.rm'")
        columns = call.dot_vectors()
        require_same_length(call.text, *columns)
        extreme = skipping_missing if call.flag("na.rm") else keeping_missing
        return Numeric(reduce(extreme, [numbers(column, call.text) for column in columns]))

    return Function(compute, ("...", "na.rm"))


def _ifelse(call: Arguments) -> Column:
    test = call.numbers("test")
    yes = call.vector("yes")
    no = call.vector("no")
    require_same_length(call.text, Numeric(test), yes, no)
    if isinstance(yes, Numeric) and isinstance(no, Numeric):
        values = np.where(test != 0, yes.floats, no.floats)
        kind = yes.kind if yes.kind == no.kind else "number"
        return Numeric(np.where(np.isnan(test), np.nan, values), kind)
    yes = as_factor(yes)
    no = as_factor(no)
    levels = tuple(dict.fromkeys(yes.levels + no.levels))
    codes = np.where(test != 0, yes.with_levels(levels).codes, no.with_levels(levels).codes)
    return Factor.of_text(np.where(np.isnan(test), -1, codes), list(levels))


def _is_na(call: Arguments) -> Numeric:
    return Numeric(missing_rows(call.column()), "logical")


def _as_numeric(call: Arguments) -> Numeric:
    """Read text as numbers, score a labelled item by its codes, and number any other factor's levels from 1."""
    column = call.vector()
    if isinstance(column, Numeric) or column.scores is not None:
        return Numeric(numbers(column, call.text))
    level_values = column.level_numbers()
    if column.is_text:
        return Numeric(column.lookup(level_values))
    positions = np.arange(1.0, len(column.levels) + 1)
    if not np.isnan(level_values).any() and (level_values != positions).any():
        warn(
            f"{call.text} numbers the levels 1, 2, 3…, as R does. For their values, use as.numeric(as.character(...))."
        )
    n_fitted = call.learnt(lambda: len(column.levels))
    if (column.codes >= n_fitted).any():
        raise call.error(f"the level '{column.levels[n_fitted]}' was not in the fitted data. Drop or recode those rows")
    return Numeric(column.lookup(positions))


def _as_integer(call: Arguments) -> Numeric:
    return Numeric(np.trunc(_as_numeric(call).values))


def _as_character(call: Arguments) -> Factor:
    factor = as_factor(call.vector())
    return Factor.of_text(factor.codes, list(factor.levels))


def _as_date(call: Arguments) -> Numeric:
    column = call.vector()
    time = as_time(column, call.text) if isinstance(column, Factor) else column
    return Numeric(np.floor(time.in_unit("days").floats), "days")


def _as_logical(call: Arguments) -> Numeric:
    values = call.numbers()
    return logical(values != 0, np.isnan(values))


FUNCTIONS = {name: _mathematical(function) for name, function in _MATHEMATICS.items()} | {
    "I": Function(Arguments.column),
    "log": Function(_log, ("x", "base")),
    "round": Function(_round, ("x", "digits")),
    "pmin": _row_extreme(np.minimum, np.fmin),
    "pmax": _row_extreme(np.maximum, np.fmax),
    "ifelse": Function(_ifelse, ("test", "yes", "no")),
    "is.na": Function(_is_na),
    "as.numeric": Function(_as_numeric),
    "as.double": Function(_as_numeric),
    "as.integer": Function(_as_integer),
    "as.character": Function(_as_character),
    "as.logical": Function(_as_logical),
    "as.Date": Function(_as_date),
}
