"""Figures as APA style writes them."""

import math

from lineal.display import numbers

STARS_KEY = "* p < .05, ** p < .01, *** p < .001"


def value(x: float) -> str:
    """Two decimals, or two significant digits where those would show too little."""
    if math.isinf(x):
        return "∞" if x > 0 else "-∞"
    if not 0 < abs(x) < 0.095:
        return numbers.fixed(x, 2)
    return f"{x:.1e}" if abs(x) < 1e-5 else numbers.fixed(x, 1 - math.floor(math.log10(abs(x))))


def bounded(x: float, decimals: int = 2) -> str:
    """What cannot exceed 1 has no leading zero."""
    text = numbers.fixed(x, decimals)
    return text.replace("0.", ".", 1) if abs(x) < 1 else text


def p(x: float) -> str:
    if x < 0.001 or x > 0.999:
        return "p < .001" if x < 0.001 else "p > .999"
    # Rounding must not carry a p-value up to .050.
    return f"p = {bounded(math.floor(x * 1e4) / 1e4, 4) if 0.0495 <= x < 0.05 else bounded(x, 3)}"


def test(symbol: str, statistic: float, p_value: float, *dfs: float) -> str:
    """F(2, 27) = 4.85, p = .016"""
    written = ", ".join(f"{df:.0f}" if df == round(df) else f"{df:.2f}" for df in dfs if math.isfinite(df))
    return f"{symbol}{f'({written})' if written else ''} = {numbers.fixed(statistic, 2)}, {p(p_value)}"


def t_test(statistic: float, p_value: float, df: float) -> str:
    return test("z" if df == math.inf else "t", statistic, p_value, df)


def interval(low: float, high: float, level: float, *, unit: bool = False) -> str:
    write = bounded if unit else value
    return f"{numbers.percent(level)} CI [{write(low)}, {write(high)}]"


def stars(p_value: float) -> str:
    """Without R's dot for p < .1."""
    return numbers.stars(p_value).strip(".")


def starred(estimate: float, p_value: float) -> str:
    return value(estimate) + stars(p_value)


def significantly(p_value: float, level: float, yes: str, no: str) -> str:
    return yes if p_value < 1 - level else no
