"""This module writes numbers and tests in APA style. In the console, they keep a hyphen for a minus."""

import math

from lineal.display import numbers
from lineal.prose import Run, Text, either, of_runs, say

STARS_KEY = either("* p < .05, ** p < .01, *** p < .001", say("*p < .05. **p < .01. ***p < .001."))
AROUND_THE_MEAN = (say("−1 SD"), say("Mean"), say("+1 SD"))
MISSING = "—"
MOST_DECIMALS = 6  # A number that needs more is written with a power of ten.

_LARGEST_FIXED = 1e12
_SMALLEST_AT_TWO_DECIMALS = 0.095  # This rounds to 0.10, which has two significant digits.
_LARGE_ERROR = 1000  # Beside an error this large, decimals mean nothing.
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def signed(written: str) -> Text:
    """Give a number that is already written a true minus, and a power of ten in place of its exponent."""
    mantissa, _, exponent = written.partition("e")
    paper: str = mantissa.replace("-", "−")
    if exponent:
        paper = paper + say("\u00a0×\u00a010" + str(int(exponent)).translate(_SUPERSCRIPTS))
    return either(written, paper)


def decimals_alone(x: float) -> int:
    """Return two, or as many decimals as give a small number two significant digits."""
    if not 0 < abs(x) < _SMALLEST_AT_TWO_DECIMALS:
        return 2
    return 1 - math.floor(math.log10(abs(x)))


def decimals_for(
    estimate: float, error: float = math.nan, low: float = math.nan, high: float = math.nan, null: float = 0.0
) -> int:
    """Return the decimals that an estimate shares with its error and its limits.

    They show the error's first digit, and two digits of an estimate that is more than noise. They also tell a limit
    from the `null` value that its interval excludes.
    """
    if null or not 0 < error < math.inf:  # A ratio's error may be on another scale.
        error = (high - low) / 4
    if not 0 < error < math.inf:
        return decimals_alone(estimate)
    if error >= _LARGE_ERROR and not null:
        return 0

    decimals = max(2, math.ceil(-math.log10(error)))
    if abs(estimate) > error:
        decimals = max(decimals, decimals_alone(estimate))
    if low > null or high < null:
        for _ in range(2):
            if null in (round(low, decimals), round(high, decimals)):
                decimals += 1
    return decimals


def fixed(x: float, decimals: int) -> Text:
    """Write a number with so many decimals, unless it is too large or too small to be read that way."""
    if math.isnan(x):
        return either("NA", MISSING)
    if math.isinf(x):
        return Text("∞") if x > 0 else signed("-∞")
    if abs(x) >= _LARGEST_FIXED:
        return signed(f"{x:.2e}")
    if decimals > MOST_DECIMALS and abs(x) < 1e-3:
        return signed(f"{x:.1e}") if round(x, decimals) else Text("0.00")
    return signed(f"{x:z.{decimals}f}")


def value(x: float, error: float = math.nan) -> Text:
    """Write a number with two decimals, or more if it is small. Given an `error` or a spread, noise is written as 0."""
    return fixed(x, decimals_for(x, error))


def exact(x: float) -> Text:
    """Write a number that the user gave, or a whole one, with the digits that it has."""
    return signed(f"{x + 0:.12g}")


def bounded(x: float, decimals: int = 2) -> Text:
    """Write a quantity that cannot exceed 1, such as a correlation, without its leading zero."""
    if not abs(x) < 1:
        return fixed(x, decimals)
    return signed(f"{x:z.{decimals}f}".replace("0.", ".", 1))


def percent(share: float) -> str:
    """Write a share of some rows as a percentage."""
    return f"{100 * share:.1f}%"


def p_value(x: float) -> Text:
    """Write a p-value alone, as ".016" or "< .001"."""
    if x < 0.001:
        return say("< .001")
    if x > 0.999:
        return say("> .999")
    if 0.0495 <= x < 0.05:  # Rounding must not carry a p-value up to .050.
        return bounded(math.floor(x * 1e4) / 1e4, 4)
    return bounded(x, 3)


def p(x: float) -> Text:
    """Write a p-value with its symbol, as in "p = .016" or "p < .001"."""
    written = p_value(x)
    relation, _, bound = written.partition(" ")
    return say(f"p {relation} {bound}") if bound else say("p = {}", written)


def degrees_of_freedom(df: float) -> str:
    return f"{df:.0f}" if abs(df - round(df)) < 1e-6 else f"{df:.2f}"


def test(symbol: str, statistic: float, p_value: float, *dfs: float) -> Text:
    """Write a test, as in "F(2, 27) = 4.85, p = .016". Degrees of freedom that are not finite are left out."""
    name = say(symbol)
    written_dfs = [degrees_of_freedom(df) for df in dfs if math.isfinite(df)]
    if written_dfs:
        name += of_runs([Run(f"({', '.join(written_dfs)})", is_ours=True)])
    return say("{} = {}, {}", name, fixed(statistic, 2), p(p_value))


def t_test(statistic: float, p_value: float, df: float) -> Text:
    """Write a t test, or a z test if the degrees of freedom are infinite."""
    symbol = "z" if df == math.inf else "t"
    return test(symbol, statistic, p_value, df)


def chi_squared(statistic: float, p_value: float, df: int, n: int) -> Text:
    """Write a chi-squared test with the size of its sample."""
    return say("χ²({}, N = {}) = {}, {}", df, n, fixed(statistic, 2), p(p_value))


def limits(low: str, high: str) -> Text:
    return say("[{}, {}]", low, high)


def interval(low: float, high: float, level: float, *, unit: bool = False, decimals: int | None = None) -> Text:
    """Write a confidence interval, as in "95% CI [0.21, 1.40]". Set `unit` for a quantity that cannot exceed 1."""
    if decimals is None:
        decimals = 2 if unit else decimals_for((low + high) / 2, low=low, high=high)
    write = bounded if unit else fixed
    return say("{} CI {}", numbers.percent(level), limits(write(low, decimals), write(high, decimals)))


def with_interval(estimate: float, low: float, high: float, level: float, *, null: float = 0.0) -> Text:
    """Write an estimate and its interval with the same decimals, as in "0.80, 95% CI [0.21, 1.40]"."""
    decimals = decimals_for(estimate, low=low, high=high, null=null)
    return say("{}, {}", fixed(estimate, decimals), interval(low, high, level, decimals=decimals))


def mean_and_sd(mean: float, sd: float) -> Text:
    decimals = decimals_alone(sd)
    return say("M = {}, SD = {}", fixed(mean, decimals), fixed(sd, decimals))


def beside_the_mean(written: str, place: int) -> Text:
    """Write one of the three values of `AROUND_THE_MEAN` with what it is, as in "2.10 (−1 SD)"."""
    return say("{} ({})", written, "the mean" if place == 1 else AROUND_THE_MEAN[place])


def level_name(name: str) -> str:
    """Return a level's name as it is, but for the minus of one that is a negative number."""
    if name.startswith("-") and name[1:].replace(".", "", 1).isdigit():
        return signed(name)
    return name


def stars(p_value: float) -> str:
    """Return the significance stars, without R's dot for p < .1."""
    return numbers.stars(p_value).strip(".")


def starred(estimate: float, p_value: float, error: float = math.nan) -> Text:
    """Write an estimate followed by its significance stars."""
    return value(estimate, error) + stars(p_value)


def significantly(p_value: float, level: float, yes: str, no: str) -> str:
    """Return the wording `yes` if a test is significant at this confidence level, and `no` if it is not."""
    return yes if p_value < 1 - level else no


def seed_remark(seed: int) -> Text:
    """Return the words that end a sentence on random draws."""
    return either(f", seed={seed}", f" (seed {seed})")
