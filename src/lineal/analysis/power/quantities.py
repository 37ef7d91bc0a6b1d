"""Checking and wording the numbers of a power analysis."""

import math
from numbers import Real
from typing import Any

from lineal.display import apa
from lineal.errors import LinealError
from lineal.numerics.distributions.tails import Alternative
from lineal.prose import Text, say

MOST_N = 10**9


def checked_number(option: str, value: Any) -> float:
    """Return an option's value, which must be one finite number."""
    if isinstance(value, list | tuple | range):
        raise LinealError(f"{option}= takes one number here. Make a call for each, or see the curve in plot().")
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise LinealError(f"{option}={value!r} is not a finite number. Give one.")
    return float(value)


def checked_count(option: str, value: Any, least: int, most: int = MOST_N) -> int:
    """Return an option's value, which must be a whole number in a range."""
    number = checked_number(option, value)
    if number % 1 or not least <= number <= most:
        raise LinealError(f"{option}={value!r} cannot be used here. Give a whole number from {least:,} to {most:,}.")
    return int(number)


def checked_alpha(alpha: Any) -> float:
    if not 1e-12 <= checked_number("alpha", alpha) < 0.5:
        raise LinealError(f"alpha={alpha!r} is the significance level, from 1e-12 to under 0.5. For 5%, write 0.05.")
    return float(alpha)


def require_direction(effect: float, alternative: Alternative) -> None:
    """Refuse a one-sided test that looks away from the effect."""
    if (alternative == "greater" and effect < 0) or (alternative == "less" and effect > 0):
        raise LinealError(
            f"alternative='{alternative}' cannot detect an effect of {effect:.4g}, which lies on the other side. Change"
            " the alternative, or the effect's sign."
        )


def alpha_words(alpha: float) -> Text:
    return say("α = {}", apa.signed(f"{alpha:.4g}".removeprefix("0")))


def power_words(power: float) -> str:
    """Write a computed power, which is never certain."""
    return "over 99.9%" if power > 0.999 else apa.percent(power)


def sides(alternative: Alternative) -> str:
    return "two-sided" if alternative == "two-sided" else "one-sided"
