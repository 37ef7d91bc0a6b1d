"""These functions make or rearrange factors."""

import math
from dataclasses import replace

import numpy as np

from lineal.data.columns import Column, Factor, Numeric, as_factor
from lineal.errors import listing
from lineal.formula.functions.arguments import Arguments, Function
from lineal.formula.operators import require_same_length
from lineal.numerics.arrays import Array

_MOST_LEVELS = 100_000
_MOST_COMBINATIONS = 1_000_000
_MOST_DIGITS = 17  # This many tell any two floats apart.


def _declared(factor: Factor) -> Factor:
    """Mark text or a labelled item as a factor by the user's choice, so that it is never taken for numbers."""
    return replace(factor, is_text=False, scores=None, doubt="")


def _fitted_levels(call: Arguments, factor: Factor, *, drop_unused: bool) -> tuple[str, ...]:
    """Return the levels that this call found in the fitted data."""
    if drop_unused:
        return call.learnt(factor.used_levels)
    return call.learnt(lambda: factor.levels)


def _with_fitted_levels(factor: Factor, fitted_levels: tuple[str, ...]) -> Factor:
    """Return a declared factor that has all the fitted levels, followed by any that only new data has."""
    if factor.levels != fitted_levels:
        factor = factor.with_levels(tuple(dict.fromkeys(fitted_levels + factor.used_levels())))
    if factor.is_text or factor.scores is not None:
        return _declared(factor)
    return factor


def _factor(call: Arguments) -> Factor:
    factor = as_factor(call.vector())
    if "levels" in call:
        levels = tuple(call.strings("levels"))
        if len(set(levels)) < len(levels):
            raise call.error("a level is listed twice. List each once")
        factor = _declared(factor.with_levels(levels))
    else:
        levels = _fitted_levels(call, factor, drop_unused=True)
        factor = _with_fitted_levels(factor, levels)
    if "labels" in call:
        factor = _relabelled(call, factor, len(levels))
    if "ordered" in call:
        factor = replace(factor, ordered=call.flag("ordered"))
    return factor


def _ordered(call: Arguments) -> Factor:
    return replace(_factor(call), ordered=True)


def _relabelled(call: Arguments, factor: Factor, count: int) -> Factor:
    """Rename the first `count` levels by the call's labels. Levels that get the same label merge."""
    labels = call.strings("labels")
    if len(labels) != count:
        raise call.error(f"there are {len(labels)} labels for the levels {listing(factor.levels)}. Give one to each")
    renamed = (*labels, *factor.levels[count:])
    return replace(factor, levels=renamed).with_levels(tuple(dict.fromkeys(renamed)))


def _as_factor(call: Arguments) -> Factor:
    factor = as_factor(call.vector())
    return _with_fitted_levels(factor, _fitted_levels(call, factor, drop_unused=False))


def _as_ordered(call: Arguments) -> Factor:
    return replace(_as_factor(call), ordered=True)


def _relevel(call: Arguments) -> Factor:
    """Move the reference level, which is given by name or by position, to the front."""
    factor = _as_factor(call)
    reference = call.vector("ref")
    if factor.ordered:
        raise call.error("an ordered factor has no reference level. Use factor(x, ordered = FALSE) inside it")
    if isinstance(reference, Numeric):
        position = call.scalar("ref")
        if not 1 <= position <= len(factor.levels):
            raise call.error(
                f'a number as ref is a position among {len(factor.levels)} levels. Put a level in "quotes"'
            )
        names = [factor.levels[int(position) - 1]]
    else:
        names = call.strings("ref")
    if len(names) != 1 or names[0] not in factor.levels:
        raise call.error(f"{listing(names)} is not a level. Choose one of {listing(factor.levels)}")
    return factor.with_levels(tuple(dict.fromkeys((names[0], *factor.levels))))


def _with_contrasts(call: Arguments) -> Factor:
    """Attach the name of a scheme of contrasts to a factor, as R's C() does."""
    factor = _as_factor(call)
    if "contr" not in call:
        return factor
    node = call.nodes["contr"]
    if node.kind not in ("name", "string"):
        raise call.error("name the contrasts, as in C(g, sum). Give a matrix through contrasts=")
    return replace(factor, contrasts=node.value)


def _interaction(call: Arguments) -> Factor:
    """Return a factor with a level for each combination of the factors' levels. The first factor varies fastest."""
    call.refuse_keywords_in_dots("Give the columns without names; the options are 'drop' and 'sep'")
    factors = [as_factor(column) for column in call.dot_vectors()]
    require_same_length(call.text, *factors)
    if math.prod(len(factor.levels) for factor in factors) > _MOST_COMBINATIONS:
        raise call.error(f"there are over {_MOST_COMBINATIONS:,} combinations. Cross fewer or coarser columns")
    separator = "".join(call.strings("sep")) if "sep" in call else "."
    codes = factors[0].codes
    levels = factors[0].levels
    for factor in factors[1:]:
        is_missing = (codes < 0) | (factor.codes < 0)
        codes = np.where(is_missing, -1, codes + len(levels) * factor.codes)
        levels = tuple(f"{fast}{separator}{slow}" for slow in factor.levels for fast in levels)
    if len(set(levels)) < len(levels):
        raise call.error('two combinations get the same name. Add sep = "_"')
    crossed = Factor(codes, levels)
    return _with_fitted_levels(crossed, _fitted_levels(call, crossed, drop_unused=call.flag("drop")))


def _cut(call: Arguments) -> Column:
    """Return the interval that each value falls in, as a factor or, with labels = FALSE, as a number."""
    x = call.numbers()
    right_closed = call.flag("right", default=True)
    include_lowest = call.flag("include.lowest")
    breaks = call.learnt(lambda: _breaks(call, x))
    codes = _interval_codes(x, breaks, right_closed, include_lowest)
    digits = call.integer("dig.lab", 1, _MOST_DIGITS, default=3)
    levels = _interval_labels(breaks, digits, right_closed, include_lowest)
    factor = Factor(codes, levels, ordered=call.flag("ordered_result"))
    if "labels" not in call:
        return factor
    if "dig.lab" in call:
        raise call.error("'dig.lab' has no effect when 'labels' is given. Leave one of them out")
    if call.nodes["labels"].text in ("FALSE", "F"):
        if factor.ordered:
            raise call.error("'ordered_result' has no effect on the numbers that labels = FALSE gives. Leave it out")
        return Numeric(np.where(codes < 0, np.nan, codes + 1))
    return _relabelled(call, factor, len(levels))


def _breaks(call: Arguments, x: Array) -> Array:
    """Return cut()'s break points. A single number asks for that many intervals of equal width."""
    breaks = np.sort(call.numbers("breaks"))
    if len(breaks) == 1:
        moments = call.observed(x).moments
        count = call.integer("breaks", 2, _MOST_LEVELS)
        breaks = np.linspace(moments.low, moments.high, count + 1)
        margin = (moments.high - moments.low) / 1000  # As in R, the ends move out so that the extremes fall inside.
        breaks[0] -= margin
        breaks[-1] += margin
    if not 2 <= len(breaks) <= _MOST_LEVELS + 1 or not (breaks[1:] > breaks[:-1]).all():
        raise call.error("the breaks must be distinct numbers. Use fewer intervals, or a column that varies more")
    return breaks


def _interval_codes(x: Array, breaks: Array, right_closed: bool, include_lowest: bool) -> Array:
    """Return the index of each value's interval, or −1 if it is in none."""
    last = len(breaks) - 2
    codes = breaks.searchsorted(x, "left" if right_closed else "right") - 1
    # R's include.lowest closes whichever outer end would be open.
    if include_lowest and right_closed:
        codes[x == breaks[0]] = 0
    elif include_lowest:
        codes[x == breaks[-1]] = last
    codes[codes > last] = -1
    return codes


def _interval_labels(breaks: Array, digits: int, right_closed: bool, include_lowest: bool) -> tuple[str, ...]:
    """Return labels such as "(0,5]", with more than `digits` digits if it takes more to tell the breaks apart."""
    for precision in range(digits, _MOST_DIGITS + 1):
        ends = [_break_label(point, precision) for point in breaks]
        if len(set(ends)) == len(ends):
            break
    last = len(ends) - 2
    labels = []
    for i in range(last + 1):
        opening = "[" if not right_closed or (include_lowest and i == 0) else "("
        closing = "]" if right_closed or (include_lowest and i == last) else ")"
        labels.append(f"{opening}{ends[i]},{ends[i + 1]}{closing}")
    return tuple(labels)


def _break_label(point: float, digits: int) -> str:
    if math.isinf(point):
        return " Inf" if point > 0 else "-Inf"  # R writes the space.
    return f"{point:z.{digits}g}"


FUNCTIONS = {
    "factor": Function(_factor, ("x", "levels", "labels", "ordered")),
    "ordered": Function(_ordered, ("x", "levels", "labels")),
    "as.factor": Function(_as_factor),
    "as.ordered": Function(_as_ordered),
    "droplevels": Function(_factor),
    "relevel": Function(_relevel, ("x", "ref")),
    "C": Function(_with_contrasts, ("x", "contr")),
    "interaction": Function(_interaction, ("...", "drop", "sep")),
    "cut": Function(_cut, ("x", "breaks", "labels", "include.lowest", "right", "dig.lab", "ordered_result")),
}
