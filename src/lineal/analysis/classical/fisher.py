"""Fisher's exact test."""

import numpy as np
from numpy.typing import ArrayLike

from lineal.analysis.classical.chisq import cramers_v
from lineal.analysis.classical.contingency_table import ContingencyTable, read_table
from lineal.analysis.classical.result import EffectSize, HypothesisTest, one_sided_remark
from lineal.analysis.classical.samples import checked_alternative
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.statements import claimed
from lineal.errors import LinealError, warn
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.contingency import conditional_odds_ratio, exact_p_value, table_log_weight
from lineal.numerics.distributions.noncentral import tails
from lineal.numerics.distributions.tails import Alternative
from lineal.prose import say

# A simulation draws as many tables as make this many cells, within the two bounds below.
_SIMULATED_CELLS = 5_000_000
_FEWEST_DRAWS = 99
_MOST_DRAWS = 199_999
_DEFAULT_SEED = 0


def fisher_test(
    x: str | ArrayLike,
    y: ArrayLike | Data = None,
    *,
    data: Data = None,
    alternative: Alternative = "two-sided",
    level: float = 0.95,
    seed: int = _DEFAULT_SEED,
) -> HypothesisTest:
    """Test two variables for independence exactly. The input is as for `chisq_test`.

    A 2 × 2 table gets the conditional maximum-likelihood odds ratio. Where a larger one has too many rearrangements
    to go through, the p-value is simulated from `seed`, with a warning.

    >>> li.fisher_test([[3, 1], [1, 3]]).tidy()[["estimate", "p_value"]].round(3)
       estimate  p_value
    0     6.408    0.486
    """
    alternative = checked_alternative(alternative, level)
    return fisher_test_of(read_table(x, y, data), alternative, level, seed)


def fisher_test_of(
    table: ContingencyTable, alternative: Alternative, level: float, seed: int = _DEFAULT_SEED
) -> HypothesisTest:
    from scipy import stats

    if not table.is_two_way:
        raise LinealError("fisher_test needs two variables. Write '~ a + b', or use chisq_test for the shares of one.")

    observed = table.counts
    notes = list(table.notes)
    if table.is_two_by_two:
        if seed != _DEFAULT_SEED:
            raise LinealError("seed= is for a simulated p-value, and that of a 2 × 2 table is exact. Leave it out.")
        p_value = float(stats.fisher_exact(observed, alternative).pvalue)
        odds_ratio, low, high = conditional_odds_ratio(observed, *tails(level, alternative))
        effect = EffectSize("OR", odds_ratio, low, high, is_bounded=False)
        estimate_name = "Odds ratio"
        figures = {"estimate": odds_ratio, "p_value": p_value, "conf_low": low, "conf_high": high, "n": table.n}
    else:
        if alternative != "two-sided":
            raise LinealError("Only a 2 × 2 table has a direction to test. Leave out alternative=.")
        p_value, method_notes = _larger_table_p_value(observed, seed)
        notes += method_notes
        effect = cramers_v(observed, level)
        estimate_name = ""
        figures = {"p_value": p_value, "n": table.n}

    verdict = apa.significantly(p_value, level, "were", "were not")
    claim = f"By Fisher's exact test, {table.subject} {verdict} significantly associated"
    return HypothesisTest(
        title=f"Fisher's exact test: {table.subject}",
        symbol="",
        figures=figures,
        statement=claimed(
            claim, say("{}{}, {}", apa.p(p_value), one_sided_remark(alternative), effect.apa(level)), *table.terms
        ),
        effect=effect,
        estimate_name=estimate_name,
        alternative=alternative,
        level=level,
        tables=[table.table()],
        notes=notes,
        draw=table.draw,
        usual_plot="bar",
        details={"observed": table.labelled(observed)},
    )


def _larger_table_p_value(observed: Array, seed: int) -> tuple[float, list[str]]:
    """Return the p-value of a table larger than 2 × 2, and any notes on how it was found."""
    p_value = exact_p_value(observed)
    if p_value is not None:
        # A caller cannot tell beforehand whether a table will be simulated, so a needless seed is no mistake.
        if seed != _DEFAULT_SEED:
            return p_value, ["The p-value is exact, so the seed was not needed."]
        return p_value, []

    n_draws = int(np.clip(_SIMULATED_CELLS // observed.size, _FEWEST_DRAWS, _MOST_DRAWS))
    note = f"The table is too large to go through, so the p-value is simulated from {n_draws:,} random tables."
    warn(note)
    return _simulated_p_value(observed, n_draws, seed), [note]


def _simulated_p_value(observed: Array, n_draws: int, seed: int) -> float:
    """Return the share of random tables with the same margins that are no more probable than the observed one."""
    from scipy import stats

    distribution = stats.random_table(observed.sum(axis=1), observed.sum(axis=0))
    tables = distribution.rvs(n_draws, random_state=np.random.default_rng(seed))
    is_as_extreme = table_log_weight(tables) <= table_log_weight(observed) + 1e-7
    # The observed table counts as one more draw, which keeps the p-value above zero.
    return float((1 + is_as_extreme.sum()) / (1 + n_draws))
