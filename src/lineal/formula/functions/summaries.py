"""Functions of a whole column. They skip missing values, and keep the fitted data's answer for prediction."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lineal.data.columns import Numeric
from lineal.formula.functions.arguments import Arguments, Function
from lineal.numerics.arrays import Array


def _variance(values: Array) -> Any:
    return values.var(ddof=1) if len(values) > 1 else np.nan


_LOCATIONS: dict[str, Callable[[Array], Any]] = {"mean": np.mean, "median": np.median, "min": np.min, "max": np.max}
_OTHERS: dict[str, Callable[[Array], Any]] = {
    "sd": lambda values: np.sqrt(_variance(values)),
    "var": _variance,
    "sum": np.sum,
    "IQR": lambda values: np.diff(np.quantile(values, [0.25, 0.75])),
    "range": lambda values: [values.min(), values.max()],
}


def _summary(statistic: Callable[[Array], Any], *, keeps_unit: bool) -> Function:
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
        return Numeric(np.quantile(call.observed(call.numbers()), np.minimum(shares, 1)))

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
        values = call.observed(x)
        centre = setting("center", 0, lambda: float(values[0] if np.ptp(values) == 0 else values.mean()))
        spread = setting("scale", 1, lambda: float(np.linalg.norm(values - centre) / np.sqrt(max(len(values) - 1, 1))))
        if not spread:
            raise call.error("the column is constant, so it cannot be scaled. Take it out of the model")
        return centre, spread

    centre, spread = call.learnt(learn)
    return Numeric((x - centre) / spread)


def _rank(call: Arguments) -> Numeric:
    """Average ranks; a new value ranks where it would fall among the fitted ones."""
    x = call.numbers()
    ordered = call.learnt(lambda: np.sort(call.observed(x)))
    return Numeric(np.where(np.isnan(x), np.nan, (ordered.searchsorted(x) + ordered.searchsorted(x, "right") + 1) / 2))


FUNCTIONS = {
    **{name: _summary(statistic, keeps_unit=True) for name, statistic in _LOCATIONS.items()},
    **{name: _summary(statistic, keeps_unit=False) for name, statistic in _OTHERS.items()},
    "quantile": Function(_quantile, ("x", "probs", "na.rm")),
    "scale": Function(_scale, ("x", "center", "scale")),
    "rank": Function(_rank),
}
