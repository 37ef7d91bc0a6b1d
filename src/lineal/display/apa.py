"""This module writes numbers and tests in APA style."""

import math

from lineal.display import numbers

STARS_KEY = "* p < .05, ** p < .01, *** p < .001"


def value(x: float) -> str:
    """Write a number with two decimals, or with two significant digits where two decimals would show too little."""
    if math.isinf(x):
        return "∞" if x > 0 else "-∞"
    if not 0 < abs(x) < 0.095:
        return numbers.fixed(x, 2)
    if abs(x) < 1e-5:
        return f"{x:.1e}"
    decimals = 1 - math.floor(math.log10(abs(x)))
    return numbers.fixed(x, decimals)


def bounded(x: float, decimals: int = 2) -> str:
    """Write a quantity that cannot exceed 1, such as a correlation, without its leading zero."""
    text = numbers.fixed(x, decimals)
    if abs(x) < 1:
        return text.replace("0.", ".", 1)
    return text


def p(x: float) -> str:
    """Write a p-value, as in "p = .016" or "p < .001"."""
    if x < 0.001:
        return "p < .001"
    if x > 0.999:
        return "p > .999"
    if 0.0495 <= x < 0.05:  # Rounding must not carry a p-value up to .050.
        truncated = math.floor(x * 1e4) / 1e4
        return f"p = {bounded(truncated, 4)}"
    return f"p = {bounded(x, 3)}"


def test(symbol: str, statistic: float, p_value: float, *dfs: float) -> str:
    """Write a test, as in "F(2, 27) = 4.85, p = .016". Degrees of freedom that are not finite are left out."""
    written_dfs = [_degrees_of_freedom(df) for df in dfs if math.isfinite(df)]
    if written_dfs:
        symbol += f"({', '.join(written_dfs)})"
    return f"{symbol} = {numbers.fixed(statistic, 2)}, {p(p_value)}"


def _degrees_of_freedom(df: float) -> str:
    return f"{df:.0f}" if df == round(df) else f"{df:.2f}"


def t_test(statistic: float, p_value: float, df: float) -> str:
    """Write a t test, or a z test if the degrees of freedom are infinite."""
    symbol = "z" if df == math.inf else "t"
    return test(symbol, statistic, p_value, df)


def interval(low: float, high: float, level: float, *, unit: bool = False) -> str:
    """Write a confidence interval, as in "95% CI [0.21, 1.40]". Set `unit` for a quantity that cannot exceed 1."""
    write = bounded if unit else value
    return f"{numbers.percent(level)} CI [{write(low)}, {write(high)}]"


def stars(p_value: float) -> str:
    """Return the significance stars, without R's dot for p < .1."""
    return numbers.stars(p_value).strip(".")


def starred(estimate: float, p_value: float) -> str:
    """Write an estimate followed by its significance stars."""
    return value(estimate) + stars(p_value)


def significantly(p_value: float, level: float, yes: str, no: str) -> str:
    """Return the wording `yes` if a test is significant at this confidence level, and `no` if it is not."""
    return yes if p_value < 1 - level else no
