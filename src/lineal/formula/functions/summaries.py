"""These functions summarise a whole column. They skip missing values, and keep the fitted answer for prediction."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from lineal.data.columns import Numeric
from lineal.formula.functions.arguments import Arguments, Function
from lineal.formula.functions.observed import Observed, ObservedCopies
from lineal.numerics.arrays import Array

Statistic = Callable[[Observed], ArrayLike]


def _sum(x: Observed) -> float:
    if x.each or isinstance(x, ObservedCopies):
        return x.moments.n * x.moments.mean
    return float(x.values.sum())


def _refuse_keeping_missing(call: Arguments) -> None:
    """Refuse na.rm = FALSE, which a summary that always skips missing values cannot honour."""
    if not call.flag("na.rm", default=True):
        raise call.error("missing values are always skipped, so 'na.rm' cannot be FALSE. Leave it out")


def _summary(statistic: Statistic, *, keeps_unit: bool = False) -> Function:
    """Make a formula function of a statistic. One that `keeps_unit` gives a time when its column is a time."""

    def learn(call: Arguments) -> Numeric:
        if call.dots:
            _, surplus = call.dots[0]
            raise call.error(f"'{surplus.text}' is not expected. It takes one column; see pmin and pmax")
        _refuse_keeping_missing(call)
        column = call.vector()
        value = np.atleast_1d(statistic(call.observed(call.numbers())))
        if keeps_unit and isinstance(column, Numeric) and column.is_time:
            return Numeric(value, column.kind)
        return Numeric(value)

    def compute(call: Arguments) -> Numeric:
        return call.learnt(lambda: learn(call))

    return Function(compute, ("x", "...", "na.rm"))


def _quantile(call: Arguments) -> Numeric:
    def learn() -> Numeric:
        _refuse_keeping_missing(call)
        probabilities = call.numbers("probs") if "probs" in call else np.linspace(0, 1, 5)
        # Rounding error can carry the end of a sequence of probabilities just past 1.
        if not ((probabilities >= 0) & (probabilities <= 1 + 1e-14)).all():
            raise call.error("'probs' must lie between 0 and 1")
        values = call.observed(call.numbers()).values
        return Numeric(np.quantile(values, np.minimum(probabilities, 1)))

    return call.learnt(learn)


def _scale(call: Arguments) -> Numeric:
    x = call.numbers()
    centre, spread = call.learnt(lambda: _centre_and_spread(call, x))
    return Numeric((x - centre) / spread)


def _centre_and_spread(call: Arguments, x: Array) -> tuple[float, float]:
    """Return what scale() subtracts and divides by. As in R, the spread is the root mean square about the centre."""
    moments = call.observed(x).moments
    centre = _scale_option(call, "center", if_true=moments.mean, if_false=0)
    squares = moments.sums[0] + moments.n * np.square(moments.mean - centre)
    root_mean_square = float(np.sqrt(squares / max(moments.n - 1, 1)))
    spread = _scale_option(call, "scale", if_true=root_mean_square, if_false=1)
    if not spread:
        raise call.error("the column is constant, so it cannot be scaled. Take it out of the model")
    return centre, spread


def _scale_option(call: Arguments, parameter: str, *, if_true: float, if_false: float) -> float:
    """Evaluate an option of scale(), which is TRUE (the default), FALSE, or the number to use."""
    if parameter not in call:
        return if_true
    value = call.scalar(parameter)
    given = call.column(parameter)
    if isinstance(given, Numeric) and given.kind != "logical":
        return value
    return if_true if value else if_false


def _rank(call: Arguments) -> Numeric:
    """Return ranks, averaged over ties. A new value ranks where it would fall among the fitted ones."""
    x = call.numbers()
    fitted = call.learnt(lambda: np.sort(call.observed(x).values))
    n_below = fitted.searchsorted(x, "left")
    n_at_or_below = fitted.searchsorted(x, "right")
    ranks = (n_below + n_at_or_below + 1) / 2
    return Numeric(np.where(np.isnan(x), np.nan, ranks))


FUNCTIONS = {
    "mean": _summary(lambda x: x.moments.mean, keeps_unit=True),
    "median": _summary(lambda x: np.median(x.values), keeps_unit=True),
    "min": _summary(lambda x: x.moments.low, keeps_unit=True),
    "max": _summary(lambda x: x.moments.high, keeps_unit=True),
    "sd": _summary(lambda x: np.sqrt(x.moments.variance)),
    "var": _summary(lambda x: x.moments.variance),
    "sum": _summary(_sum),
    "IQR": _summary(lambda x: np.diff(np.quantile(x.values, [0.25, 0.75]))),
    "range": _summary(lambda x: [x.moments.low, x.moments.high]),
    "quantile": Function(_quantile, ("x", "probs", "na.rm")),
    "scale": Function(_scale, ("x", "center", "scale")),
    "rank": Function(_rank),
}
