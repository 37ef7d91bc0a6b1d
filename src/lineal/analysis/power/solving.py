"""Solving a test's power formula for the quantity that is left out."""

import bisect
import math
from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Any

import numpy as np

from lineal.analysis.power.plan import Plan, Unknown
from lineal.analysis.power.planned_tests import PLANNED_TESTS, PlannedTest, TestName
from lineal.analysis.power.quantities import MOST_N, checked_count, checked_number, require_direction
from lineal.errors import LinealError, suggestion
from lineal.options import refuse_unused

_NEEDED = {
    "groups": "the number of groups",
    "predictors": "the number of coefficients that are tested",
    "df": "its degrees of freedom, which are (rows − 1) × (columns − 1) for a table",
    "measurements": "the number of times that each subject is measured",
    "correlation": "the correlation between a subject's measurements",
}
_LARGEST_EFFECT = 1e6


def solved_plan(name: TestName, options: Mapping[str, Any], effect: Any, n: Any, power: Any, alpha: float) -> Plan:
    """Return the plan in which whichever of `effect`, `n` and `power` is None has been solved for."""
    test = _planned_test(name, options)
    given: dict[Unknown, Any] = {"effect": effect, "n": n, "power": power}
    unknowns = [key for key, value in given.items() if value is None]
    if len(unknowns) != 1:
        raise LinealError(
            f"Give two of effect=, n= and power=, and the third is solved for. This call gives {3 - len(unknowns)}."
        )
    if power is not None and not alpha < checked_number("power", power) < 1:
        raise LinealError(f"power={power!r} must lie between alpha, which is {alpha:g}, and 1. For 80%, write 0.8.")
    if n is not None:
        n = checked_count("n", n, test.least_n)

    proportions = None
    if name == "proportions" and np.ndim(effect) == 1:
        proportions = _checked_proportions(effect)
        first, second = (2 * math.asin(math.sqrt(share)) for share in proportions)
        effect = first - second
    effect = _least_effect(test, n, power, alpha) if effect is None else _checked_effect(test, effect)
    if n is None:
        n = _least_n(test, effect, power, alpha)
    return Plan(name, test, unknowns[0], effect, n, test.power(effect, n, alpha), power, alpha, proportions)


def _planned_test(name: TestName, options: Mapping[str, Any]) -> PlannedTest:
    if name not in PLANNED_TESTS:
        raise LinealError(
            f"power knows no test '{name}'. {suggestion(name, PLANNED_TESTS)} To simulate, give a model in its place."
        )
    kind = PLANNED_TESTS[name]
    if isinstance(options.get("term"), int | float):
        raise LinealError("The second argument is a term. Give the effect by name, as in effect=0.5.")
    own = {field.name: field for field in fields(kind)}
    refuse_unused(f"the power of '{name}' does not depend on it", **{option: option not in own for option in options})
    for option, field in own.items():
        if field.default is MISSING and option not in options:
            raise LinealError(f"The power of '{name}' depends on {_NEEDED[option]}. Give {option}=.")
    return kind(**options)


def _checked_proportions(given: Any) -> tuple[float, float]:
    shares = [checked_number("effect", share) for share in given]
    if len(shares) != 2 or not all(0 < share < 1 for share in shares):
        raise LinealError(
            f"effect={given!r} is not two proportions between 0 and 1. For 60% and 45%, write (0.6, 0.45)."
        )
    return shares[0], shares[1]


def _checked_effect(test: PlannedTest, given: Any) -> float:
    effect = checked_number("effect", given)
    largest = min(test.largest_effect, _LARGEST_EFFECT)
    if abs(effect) >= largest:
        raise LinealError(f"effect={given!r} is too large for {test.symbol}. Give a size under {largest:.4g}.")
    if test.direction is not None:
        require_direction(effect, test.direction)
    elif effect < 0:
        raise LinealError(f"effect={given!r} is negative, and {test.symbol} has no sign. Give its size.")
    return effect


def _least_n(test: PlannedTest, effect: float, power: float, alpha: float) -> int:
    """Return the smallest whole n that has the power."""

    def suffices(n: int) -> bool:
        return test.power(effect, n, alpha) >= power

    enough = test.least_n
    while not suffices(enough):
        if enough >= MOST_N:
            raise LinealError(
                f"No n up to {MOST_N:,} has that power for an effect of {effect:g}. Give a larger effect."
            )
        enough = min(2 * enough, MOST_N)
    return bisect.bisect_left(range(enough + 1), True, max(enough // 2, test.least_n), key=suffices)


def _least_effect(test: PlannedTest, n: int, power: float, alpha: float) -> float:
    """Return the effect nearest to zero that has the power."""
    from scipy.optimize import brentq

    sign = -1 if test.direction == "less" else 1
    largest = min(test.largest_effect * (1 - 1e-12), _LARGEST_EFFECT)

    def excess(size: float) -> float:
        return test.power(sign * size, n, alpha) - power

    if excess(0) >= 0 or excess(largest) < 0:
        raise LinealError(f"With n={n}, no effect has a power of {power:g}. Give a larger n.")
    return sign * float(brentq(excess, 0, largest, xtol=1e-300, rtol=1e-12, maxiter=500))
