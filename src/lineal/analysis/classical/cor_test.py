"""The test of one correlation."""

from functools import partial
from typing import TYPE_CHECKING, Any

from lineal.analysis.classical.outcome import Effect, HypothesisTest, sidedness
from lineal.analysis.classical.samples import Samples, checked_alternative, formula_model, paired_model, two_columns
from lineal.analysis.describe.correlate import SYMBOLS, correlation_words, kendall, pearson
from lineal.analysis.describe.selection import require_variation
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.errors import require_choice, warn
from lineal.numerics.curves.smoothing import lowess
from lineal.numerics.descriptive.correlation import correlation_test, fisher_interval, fisher_variance
from lineal.numerics.descriptive.ranks import kendall_null, ranked, spearman_above
from lineal.numerics.distributions.tails import sided, t_p_value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_EXACT_UP_TO = {"spearman": 1290, "kendall": 49}
_MOST_EXACT = {"spearman": 1290, "kendall": 300}


def cor_test(
    x: Any,
    y: Any = None,
    *,
    data: Data = None,
    method: str = "pearson",
    exact: bool | None = None,
    alternative: str = "two-sided",
    level: float = 0.95,
) -> HypothesisTest:
    """Test the "pearson", "spearman" or "kendall" correlation of "~ x + y" in the data, or of two arrays.

    As in R, the rank tests are exact for small samples without ties.

    >>> li.cor_test("~ mpg + wt", li.dataset("mtcars")).apa()
    'mpg and wt were significantly correlated, r(30) = -.87, 95% CI [-.93, -.74], p < .001.'
    """
    require_choice("method", method, SYMBOLS)
    alternative = checked_alternative(alternative, level)
    model = formula_model(x, y, data) if isinstance(x, str) else paired_model(x, y)
    samples = two_columns(model, ranks=method != "pearson")
    for name, values in samples.groups.items():
        require_variation(name, values)
    scores, n, is_exact = samples.values, samples.n, False
    if method != "pearson":
        scores, runs = map(list, zip(*map(ranked, scores), strict=True))
        possible = min(map(len, runs)) == n and n <= _MOST_EXACT[method]
        is_exact = possible and (n <= _EXACT_UP_TO[method] if exact is None else exact)
        if exact and not possible:
            warn(f"There is no exact test with ties or over {_MOST_EXACT[method]} rows, so an approximation is used.")
    figures: dict[str, Any] = {}
    if method == "kendall":
        estimate, statistic, _ = kendall(*scores)
        symbol, p_value = "z", t_p_value(statistic, float("inf"), alternative)
        if is_exact:
            symbol, statistic, null = "T", round((estimate + 1) * n * (n - 1) / 4), kendall_null(n)
            p_value = sided(null[: statistic + 1].sum(), null[statistic:].sum(), alternative)
    else:
        estimate, figures["df"] = float(pearson(scores)[2][0, 1]), n - 2
        symbol, (statistic, p_value) = "t", correlation_test(estimate, n - 2, alternative)
        if method == "spearman":
            most = (n**3 - n) / 3
            symbol, statistic = "S", most * (1 - estimate) / 2
            tails = [spearman_above(round(s), n) for s in (statistic, most - statistic)] if is_exact else [0.0]
            # Far in the tail the series falls below zero, and the t approximation takes over.
            p_value = sided(tails[0], tails[1], alternative) if min(tails) > 0 else p_value
    low, high = map(float, fisher_interval(estimate, fisher_variance(method, n), level, alternative))
    figures = {"estimate": estimate, "statistic": float(statistic), **figures, "p_value": float(p_value)}
    figures |= {"conf_low": low, "conf_high": high, "n": n}
    verdict = apa.significantly(p_value, level, "were", "were not")
    return HypothesisTest(
        f"{method.capitalize()} correlation{' (exact test)' * is_exact}: {samples.subject}",
        symbol,
        figures,
        f"{samples.subject} {verdict} significantly correlated,"
        f" {correlation_words(SYMBOLS[method], figures, level)}{sidedness(alternative)}.",
        Effect(SYMBOLS[method], estimate, low, high),
        "Correlation",
        alternative,
        level,
        notes=[f"n = {n:,}.", *samples.notes],
        draw=partial(_draw, samples),
        usual_plot="scatter",
    )


def _draw(samples: Samples, kind: str) -> "Figure":
    from lineal.display.plots import scatter, style

    require_choice("kind", kind, ("scatter",))
    (across, x), (up, y) = samples.groups.items()
    with style.panels() as (figure, (axes,)):
        scatter.points(axes, x, y)
        axes.plot(*lowess(x, y), color=style.RED)
        axes.set(xlabel=style.wrapped(across, 60), ylabel=style.wrapped(up))
    return figure
