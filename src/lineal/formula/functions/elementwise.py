"""Functions that work row by row."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from scipy import special

from lineal.data.columns import Column, Factor, Numeric, as_factor, missing_rows
from lineal.errors import warn
from lineal.formula.functions.arguments import Arguments, Function
from lineal.formula.operators import as_time, logical, numbers, require_same_length
from lineal.numerics.arrays import Array

_MATHEMATICS: dict[str, Callable[[Array], Any]] = {
    **{name: getattr(np, name) for name in ["abs", "sqrt", "exp", "expm1", "log2", "log10", "log1p", "sign"]},
    **{name: getattr(np, name) for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh", "floor", "trunc"]},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]},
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


def _mathematical(function: Callable[[Array], Any]) -> Function:
    return Function(lambda call: Numeric(function(call.numbers())))


def _log(call: Arguments) -> Numeric:
    x, base = call.numbers(), call.scalar("base", math.e)
    return Numeric(np.log10(x) if base == 10 else np.log2(x) if base == 2 else np.log(x) / np.log(base))


def _round(call: Arguments) -> Numeric:
    """The nearer of the two candidates as they are stored, and the even one in a tie."""
    x, digits = call.numbers(), call.whole("digits", -15, 15, 0)
    scale = 10.0**digits
    lower = np.floor(x * scale)
    below, above = lower / scale, np.ceil(x * scale) / scale
    return Numeric(np.where((x - below < above - x) | ((x - below == above - x) & (lower % 2 == 0)), below, above))


def _parallel(function: Callable[[Array, Array], Any], skipping: Callable[[Array, Array], Any]) -> Function:
    def compute(call: Arguments) -> Numeric:
        columns = call.others()
        require_same_length(call.text, *columns)
        return Numeric(reduce(skipping if call.flag("na.rm") else function, [numbers(c, call.text) for c in columns]))

    return Function(compute, ("...", "na.rm"))


def _ifelse(call: Arguments) -> Column:
    test, yes, no = call.numbers("test"), call.vector("yes"), call.vector("no")
    require_same_length(call.text, Numeric(test), yes, no)
    if isinstance(yes, Numeric) and isinstance(no, Numeric):
        values = np.where(np.isnan(test), np.nan, np.where(test != 0, yes.floats, no.floats))
        return Numeric(values, yes.kind if yes.kind == no.kind else "number")
    first, second = as_factor(yes), as_factor(no)
    levels = tuple(dict.fromkeys(first.levels + second.levels))
    codes = np.where(test != 0, first.with_levels(levels).codes, second.with_levels(levels).codes)
    return Factor.of_text(np.where(np.isnan(test), -1, codes), list(levels))


def _as_numeric(call: Arguments) -> Numeric:
    column = call.vector()
    if isinstance(column, Numeric) or column.scores is not None:
        return Numeric(numbers(column, call.text))
    written = column.level_numbers()
    if column.is_text:
        return Numeric(column.lookup(written))
    ranks = np.arange(1.0, len(column.levels) + 1)
    if not np.isnan(written).any() and (written != ranks).any():
        warn(
            f"{call.text} numbers the levels 1, 2, 3…, as R does. For their values, use as.numeric(as.character(...))."
        )
    known = call.learnt(lambda: len(column.levels))
    if (column.codes >= known).any():
        raise call.error(f"the level '{column.levels[known]}' was not in the fitted data. Drop or recode those rows")
    return Numeric(column.lookup(ranks))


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
    "pmin": _parallel(np.minimum, np.fmin),
    "pmax": _parallel(np.maximum, np.fmax),
    "ifelse": Function(_ifelse, ("test", "yes", "no")),
    "is.na": Function(lambda call: Numeric(missing_rows(call.column()), "logical")),
    "as.numeric": Function(_as_numeric),
    "as.double": Function(_as_numeric),
    "as.integer": Function(lambda call: Numeric(np.trunc(_as_numeric(call).values))),
    "as.character": Function(_as_character),
    "as.logical": Function(_as_logical),
    "as.Date": Function(_as_date),
}
