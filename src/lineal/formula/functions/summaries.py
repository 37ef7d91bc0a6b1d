"""Functions of a whole column. They skip missing values, and keep the fitted data's answer for prediction."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lineal.data.columns import Numeric
from lineal.formula.functions.arguments import Arguments, Function
from lineal.formula.functions.observed import Observed

_LOCATIONS: dict[str, Callable[[Observed], Any]] = {
    "mean": lambda x: x.moments.mean,
    "median": lambda x: np.median(x.values),
    "min": lambda x: x.moments.low,
    "max": lambda x: x.moments.high,
}
_OTHERS: dict[str, Callable[[Observed], Any]] = {
    "sd": lambda x: np.sqrt(x.moments.variance),
    "var": lambda x: x.moments.variance,
    "sum": lambda x: x.moments.n * x.moments.mean if x.each else x.values.sum(),
    "IQR": lambda x: np.diff(np.quantile(x.values, [0.25, 0.75])),
    "range": lambda x: [x.moments.low, x.moments.high],
}


def _summary(statistic: Callable[[Observed], Any], *, keeps_unit: bool) -> Function:
    def compute(call: Arguments) -> Numeric:
        def learn() -> Numeric:
            if call.rest:
                raise call.error(f"'{call.rest[0][1].text}' is not expected. It takes one column; see pmin and pmax")
            column = call.vector()
            value = np.atleast_1d(statistic(call.observed(call.numbers())))
            return Numeric(
                value, column.kind if keeps_unit and isinstance(column, Numeric) and column.is_time else "number"
            )

        return call.learnt(learn)

    return Function(compute, ("x", "...", "na.rm"))


def _quantile(call: Arguments) -> Numeric:
    def learn() -> Numeric:
        shares = call.numbers("probs") if "probs" in call else np.linspace(0, 1, 5)
        if not ((shares >= 0) & (shares <= 1 + 1e-14)).all():
            raise call.error("'probs' must lie between 0 and 1")
        return Numeric(np.quantile(call.observed(call.numbers()).values, np.minimum(shares, 1)))

    return call.learnt(learn)


def _scale(call: Arguments) -> Numeric:
    x = call.numbers()

    def setting(parameter: str, off: float, computed: Callable[[], float]) -> float:
        value = call.scalar(parameter, 1)
        given = call.column(parameter) if parameter in call else None
        if isinstance(given, Numeric) and given.kind != "logical":
            return value
        return computed() if value else off

    def learn() -> tuple[float, float]:
        moments = call.observed(x).moments
        centre = setting("center", 0, lambda: moments.mean)
        squares = moments.sums[0] + moments.n * np.square(moments.mean - centre)
        spread = setting("scale", 1, lambda: float(np.sqrt(squares / max(moments.n - 1, 1))))
        if not spread:
            raise call.error("the column is constant, so it cannot be scaled. Take it out of the model")
        return centre, spread

    centre, spread = call.learnt(learn)
    return Numeric((x - centre) / spread)


def _rank(call: Arguments) -> Numeric:
    """Average ranks; a new value ranks where it would fall among the fitted ones."""
    x = call.numbers()
    ordered = call.learnt(lambda: np.sort(call.observed(x).values))
    return Numeric(np.where(np.isnan(x), np.nan, (ordered.searchsorted(x) + ordered.searchsorted(x, "right") + 1) / 2))


FUNCTIONS = {
    **{name: _summary(statistic, keeps_unit=True) for name, statistic in _LOCATIONS.items()},
    **{name: _summary(statistic, keeps_unit=False) for name, statistic in _OTHERS.items()},
    "quantile": Function(_quantile, ("x", "probs", "na.rm")),
    "scale": Function(_scale, ("x", "center", "scale")),
    "rank": Function(_rank),
}
