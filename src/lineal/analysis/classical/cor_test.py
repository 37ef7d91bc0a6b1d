"""The test of one correlation."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from lineal.analysis.classical.grouped_samples import Samples
from lineal.analysis.classical.result import EffectSize, HypothesisTest, one_sided_remark
from lineal.analysis.classical.samples import (
    checked_alternative,
    formula_model,
    model_frame_of_arrays,
    paired_samples,
    refuse_data_without_formula,
)
from lineal.analysis.describe.coefficients import SYMBOLS, kendall_tau, pearson_matrices
from lineal.analysis.describe.correlations import correlation_in_apa_style
from lineal.analysis.describe.selection import require_variation
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.statements import claimed
from lineal.errors import LinealError, require_choice, warn
from lineal.numerics.arrays import Array
from lineal.numerics.curves.smoothing import lowess
from lineal.numerics.descriptive.correlation import (
    CorrelationMethod,
    correlation_test,
    fisher_interval,
    fisher_variance,
)
from lineal.numerics.descriptive.ranks import kendall_null, ranked, spearman_upper_tail
from lineal.numerics.distributions.tails import Alternative, p_value_from_tails, t_p_value
from lineal.prose import console_only

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_EXACT_BY_DEFAULT_UP_TO = {"spearman": 1290, "kendall": 49}
_MOST_EXACT_ROWS = {"spearman": 1290, "kendall": 300}


@dataclass(frozen=True)
class _CorrelationTest:
    """A correlation with its test. `symbol` names the statistic, and Kendall's has no `df`."""

    estimate: float
    symbol: str
    statistic: float
    p_value: float
    df: int | None = None
    is_exact: bool = False
    doubts: tuple[str, ...] = ()


def cor_test(
    x: str | ArrayLike,
    y: ArrayLike | Data = None,
    *,
    data: Data = None,
    method: CorrelationMethod = "pearson",
    exact: bool | None = None,
    alternative: Alternative = "two-sided",
    level: float = 0.95,
) -> HypothesisTest:
    """Test the "pearson", "spearman" or "kendall" correlation of "~ x + y" in the data, or of two arrays.

    As in R, the rank tests are exact for small samples without ties, unless `exact` says otherwise.

    >>> li.cor_test("~ mpg + wt", li.dataset("mtcars")).apa()
    'mpg and wt were significantly correlated, r(30) = −.87, 95% CI [−.93, −.74], p < .001.'
    """
    require_choice("method", method, SYMBOLS)
    alternative = checked_alternative(alternative, level)
    if exact is not None and method == "pearson":
        raise LinealError(
            "exact= applies to rank correlations, and Pearson's is always tested by t. Leave it out, or set"
            " method='spearman' or 'kendall'."
        )

    if isinstance(x, str):
        model = formula_model(x, y, data)
    else:
        refuse_data_without_formula(data)
        model = model_frame_of_arrays(x, y)
    samples = paired_samples(model, ranks=method != "pearson")
    for name, values in samples.groups.items():
        require_variation(name, values)

    first, second = samples.values
    if method == "pearson":
        test = _pearson_test(first, second, alternative)
    else:
        test = _rank_test(first, second, method, exact, alternative)
    low, high = fisher_interval(test.estimate, fisher_variance(method, samples.n), level, alternative)
    effect = EffectSize(SYMBOLS[method], test.estimate, float(low), float(high))

    figures = {"estimate": test.estimate, "statistic": test.statistic}
    if test.df is not None:
        figures["df"] = test.df
    figures |= {"p_value": test.p_value, "conf_low": effect.low, "conf_high": effect.high, "n": samples.n}

    title = f"{method.capitalize()} correlation"
    if test.is_exact:
        title += " (exact test)"
    verdict = apa.significantly(test.p_value, level, "were", "were not")
    correlation = correlation_in_apa_style(effect.symbol, figures, level) + one_sided_remark(alternative)
    return HypothesisTest(
        title=f"{title}: {samples.subject}",
        symbol=test.symbol,
        figures=figures,
        statement=claimed(f"{samples.subject} {verdict} significantly correlated", correlation, *samples.terms),
        effect=effect,
        estimate_name="Correlation",
        alternative=alternative,
        level=level,
        notes=[console_only(f"n = {samples.n:,}."), *samples.notes, *test.doubts],
        draw=partial(_draw, samples),
        usual_plot="scatter",
    )


def _pearson_test(x: Array, y: Array, alternative: Alternative) -> _CorrelationTest:
    _, _, correlations = pearson_matrices([x, y], is_complete=True)
    r = float(correlations[0, 1])
    df = len(x) - 2
    statistic, p_value = correlation_test(r, df, alternative)
    return _CorrelationTest(r, "t", float(statistic), float(p_value), df)


def _rank_test(
    x: Array, y: Array, method: CorrelationMethod, exact: bool | None, alternative: Alternative
) -> _CorrelationTest:
    """Test Spearman's or Kendall's correlation, and warn if an exact test was asked for but there is none."""
    n = len(x)
    x_ranks, x_runs = ranked(x)
    y_ranks, y_runs = ranked(y)
    is_untied = len(x_runs) == n and len(y_runs) == n
    can_be_exact = is_untied and n <= _MOST_EXACT_ROWS[method]
    doubts: tuple[str, ...] = ()
    if exact is None:
        exact = can_be_exact and n <= _EXACT_BY_DEFAULT_UP_TO[method]
    elif exact and not can_be_exact:
        most_rows = _MOST_EXACT_ROWS[method]
        doubt = f"There is no exact test with ties or over {most_rows} rows, so an approximation is used."
        warn(doubt)
        doubts = (doubt,)
        exact = False

    test_ranks = _spearman_test if method == "spearman" else _kendall_test
    return replace(test_ranks(x_ranks, y_ranks, alternative, exact=exact), doubts=doubts)


def _spearman_test(x_ranks: Array, y_ranks: Array, alternative: Alternative, *, exact: bool) -> _CorrelationTest:
    """Test Spearman's correlation. Without ties, its statistic S is the sum of the squared differences in rank."""
    n = len(x_ranks)
    approximate = _pearson_test(x_ranks, y_ranks, alternative)
    largest_statistic = (n**3 - n) / 3
    statistic = largest_statistic * (1 - approximate.estimate) / 2
    p_value = approximate.p_value
    if exact:
        # A large S is a low correlation, and S is symmetric about half its largest value.
        at_most = spearman_upper_tail(round(statistic), n)
        at_least = spearman_upper_tail(round(largest_statistic - statistic), n)
        # Far in the tail the series falls below zero, and the t approximation stands.
        if min(at_most, at_least) > 0:
            p_value = p_value_from_tails(at_most, at_least, alternative)
    return _CorrelationTest(approximate.estimate, "S", statistic, p_value, approximate.df, is_exact=exact)


def _kendall_test(x_ranks: Array, y_ranks: Array, alternative: Alternative, *, exact: bool) -> _CorrelationTest:
    """Test Kendall's correlation. The exact test's statistic T is the number of concordant pairs."""
    tau, z, _ = kendall_tau(x_ranks, y_ranks)
    if not exact:
        return _CorrelationTest(tau, "z", z, float(t_p_value(z, math.inf, alternative)))

    n = len(x_ranks)
    n_concordant = round((tau + 1) * n * (n - 1) / 4)
    probabilities = kendall_null(n)
    at_most = probabilities[: n_concordant + 1].sum()
    at_least = probabilities[n_concordant:].sum()
    return _CorrelationTest(
        tau, "T", float(n_concordant), p_value_from_tails(at_most, at_least, alternative), is_exact=True
    )


def _draw(samples: Samples, kind: str) -> "Figure":
    """Draw the second variable against the first, with a smooth curve."""
    from lineal.display.plots import scatter, style

    require_choice("kind", kind, ("scatter",))
    x_name, y_name = samples.names
    x, y = samples.values
    with style.panels() as (figure, (axes,)):
        scatter.points(axes, x, y)
        axes.plot(*lowess(x, y), color=style.RED)
        axes.set(xlabel=style.wrapped(x_name, 60), ylabel=style.wrapped(y_name))
    return figure
