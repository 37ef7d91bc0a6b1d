"""Functions that make or rearrange factors."""

import math
from dataclasses import replace

import numpy as np

from lineal.data.columns import Column, Factor, Numeric, as_factor
from lineal.errors import listing
from lineal.formula.functions.arguments import Arguments, Function
from lineal.formula.operators import require_same_length
from lineal.numerics.arrays import Array

_MOST_LEVELS = 100_000


def _remembering_levels(call: Arguments, factor: Factor, *, drop: bool) -> Factor:
    """On new data the fitted levels come first, whichever of them are there."""
    known = call.learnt(factor.used_levels if drop else lambda: factor.levels)
    if factor.levels != known:
        factor = factor.with_levels(tuple(dict.fromkeys(known + factor.used_levels())))
    if factor.is_text or factor.scores is not None:
        return replace(factor, is_text=False, scores=None, doubt="")
    return factor


def _factor(call: Arguments) -> Factor:
    factor = as_factor(call.vector())
    if "levels" in call:
        levels = call.labels("levels")
        if len(set(levels)) < len(levels):
            raise call.error("a level is listed twice. List each once")
        factor = replace(factor.with_levels(tuple(levels)), is_text=False, scores=None, doubt="")
    else:
        factor = _remembering_levels(call, factor, drop=True)
    if "labels" in call:
        count = len(factor.levels if "levels" in call else call.learnt(tuple))
        factor = _relabelled(call, factor, count)
    return replace(factor, ordered=call.flag("ordered")) if "ordered" in call else factor


def _relabelled(call: Arguments, factor: Factor, count: int) -> Factor:
    labels = call.labels("labels")
    if len(labels) != count:
        raise call.error(f"there are {len(labels)} labels for the levels {listing(factor.levels)}. Give one to each")
    every = (*labels, *factor.levels[count:])
    return replace(factor, levels=every).with_levels(tuple(dict.fromkeys(every)))


def _as_factor(call: Arguments) -> Factor:
    return _remembering_levels(call, as_factor(call.vector()), drop=False)


def _relevel(call: Arguments) -> Factor:
    factor, reference = _as_factor(call), call.vector("ref")
    if factor.ordered:
        raise call.error("an ordered factor has no reference level. Use factor(x, ordered = FALSE) inside it")
    if isinstance(reference, Numeric) and not 1 <= call.scalar("ref") <= len(factor.levels):
        raise call.error(f'a number as ref is a position among {len(factor.levels)} levels. Put a level in "quotes"')
    names = [factor.levels[int(call.scalar("ref")) - 1]] if isinstance(reference, Numeric) else call.labels("ref")
    if len(names) != 1 or names[0] not in factor.levels:
        raise call.error(f"{listing(names)} is not a level. Choose one of {listing(factor.levels)}")
    return factor.with_levels(tuple(dict.fromkeys((names[0], *factor.levels))))


def _with_contrasts(call: Arguments) -> Factor:
    factor = _as_factor(call)
    if "contr" not in call:
        return factor
    node = call.nodes["contr"]
    if node.kind not in ("name", "string"):
        raise call.error("name the contrasts, as in C(g, sum). Give a matrix through contrasts=")
    return replace(factor, contrasts=node.value)


def _interaction(call: Arguments) -> Factor:
    factors = [as_factor(column) for column in call.others()]
    require_same_length(call.text, *factors)
    if math.prod(len(factor.levels) for factor in factors) > 10 * _MOST_LEVELS:
        raise call.error(f"there are over {10 * _MOST_LEVELS:,} combinations. Cross fewer or coarser columns")
    separator = "".join(call.labels("sep")) if "sep" in call else "."
    codes, levels = factors[0].codes, factors[0].levels
    for factor in factors[1:]:
        codes = np.where((codes < 0) | (factor.codes < 0), -1, codes + len(levels) * factor.codes)
        levels = tuple(f"{fast}{separator}{slow}" for slow in factor.levels for fast in levels)
    if len(set(levels)) < len(levels):
        raise call.error('two combinations get the same name. Add sep = "_"')
    return _remembering_levels(call, Factor(codes, levels), drop=call.flag("drop"))


def _breaks(call: Arguments, x: Array) -> Array:
    breaks = np.sort(call.numbers("breaks"))
    if len(breaks) == 1:
        moments = call.observed(x).moments
        low, high = moments.low, moments.high
        breaks = np.linspace(low, high, call.whole("breaks", 2, _MOST_LEVELS) + 1)
        breaks[[0, -1]] += np.array([-1, 1]) * (high - low) / 1000
    if not 2 <= len(breaks) <= _MOST_LEVELS + 1 or not (breaks[1:] > breaks[:-1]).all():
        raise call.error("the breaks must be distinct numbers. Use fewer intervals, or a column that varies more")
    return breaks


def _interval_labels(breaks: Array, digits: int, right: bool, closed_end: bool) -> tuple[str, ...]:
    for precision in range(digits, 18):
        marks = [f"{mark + 0:.{precision}g}".replace("-inf", "-Inf").replace("inf", " Inf") for mark in breaks]
        if len(set(marks)) == len(marks):
            break
    last = len(marks) - 2
    return tuple(
        f"{'[' if not right or (closed_end and i == 0) else '('}{marks[i]},{marks[i + 1]}"
        f"{']' if right or (closed_end and i == last) else ')'}"
        for i in range(last + 1)
    )


def _cut(call: Arguments) -> Column:
    x, right, closed_end = call.numbers(), call.flag("right", True), call.flag("include.lowest")
    breaks = call.learnt(lambda: _breaks(call, x))
    codes = breaks.searchsorted(x, "left" if right else "right") - 1
    if closed_end:
        codes[x == breaks[0 if right else -1]] = 0 if right else len(breaks) - 2
    codes[codes >= len(breaks) - 1] = -1
    labels = _interval_labels(breaks, call.whole("dig.lab", 1, 17, 3), right, closed_end)
    factor = Factor(codes, labels, call.flag("ordered_result"))
    if "labels" not in call:
        return factor
    if call.nodes["labels"].text in ("FALSE", "F"):
        return Numeric(np.where(codes < 0, np.nan, codes + 1))
    return _relabelled(call, factor, len(labels))


FUNCTIONS = {
    "factor": Function(_factor, ("x", "levels", "labels", "ordered")),
    "ordered": Function(lambda call: replace(_factor(call), ordered=True), ("x", "levels", "labels")),
    "as.factor": Function(_as_factor),
    "as.ordered": Function(lambda call: replace(_as_factor(call), ordered=True)),
    "droplevels": Function(_factor),
    "relevel": Function(_relevel, ("x", "ref")),
    "C": Function(_with_contrasts, ("x", "contr")),
    "interaction": Function(_interaction, ("...", "drop", "sep")),
    "cut": Function(_cut, ("x", "breaks", "labels", "include.lowest", "right", "dig.lab", "ordered_result")),
}
