"""Fisher's exact test."""

from typing import Any

import numpy as np

from lineal.analysis.classical.chisq import association, independent_counts
from lineal.analysis.classical.counts import counts_of
from lineal.analysis.classical.outcome import Effect, HypothesisTest, sidedness
from lineal.analysis.classical.samples import checked_alternative
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.errors import LinealError, warn
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.contingency import conditional_odds_ratio, exact_p_value, table_weight
from lineal.numerics.distributions.noncentral import tails

_SIMULATED_CELLS = 5_000_000


def fisher_test(
    x: Any, y: Any = None, *, data: Data = None, alternative: str = "two-sided", level: float = 0.95, seed: int = 0
) -> HypothesisTest:
    """Test two variables for independence exactly; the input is as for `chisq_test`.

    A 2 × 2 table gets the conditional maximum-likelihood odds ratio. Where a larger one has too many rearrangements
    to go through, the p-value is simulated from `seed`, with a warning.

    >>> li.fisher_test([[3, 1], [1, 3]]).tidy()[["estimate", "p_value"]].round(3)
       estimate  p_value
    0     6.408    0.486
    """
    from scipy import stats

    alternative, counts = checked_alternative(alternative, level), counts_of(x, y, data)
    observed, notes, name = counts.cells, list(counts.notes), ""
    if observed.ndim != 2:
        raise LinealError("fisher_test needs two variables. Write '~ a + b', or use chisq_test for the shares of one.")
    if observed.shape == (2, 2):
        odds, low, high = conditional_odds_ratio(observed, *tails(level, alternative))
        p_value, name = float(stats.fisher_exact(observed, alternative).pvalue), "Odds ratio"
        effect = Effect("OR", odds, low, high, unit=False)
        figures = {"estimate": odds, "p_value": p_value, "conf_low": low, "conf_high": high}
    elif alternative != "two-sided":
        raise LinealError("Only a 2 × 2 table has a direction to test. Leave out alternative=.")
    else:
        exact = exact_p_value(observed)
        p_value = _simulated(observed, seed, notes) if exact is None else exact
        figures, effect = {"p_value": p_value}, association(counts, independent_counts(observed), level)
    verdict = apa.significantly(p_value, level, "were", "were not")
    return HypothesisTest(
        f"Fisher's exact test: {counts.subject}",
        "",
        figures | {"n": int(observed.sum())},
        f"By Fisher's exact test, {counts.subject} {verdict} significantly associated, {apa.p(p_value)}"
        f"{sidedness(alternative)}, {effect.words(level)}.",
        effect,
        name,
        alternative,
        level,
        [counts.table()],
        notes,
        counts.draw,
        "bar",
        {"observed": counts.frame(observed)},
    )


def _simulated(observed: Array, seed: int, notes: list[str]) -> float:
    from scipy import stats

    draws = int(np.clip(_SIMULATED_CELLS // observed.size, 99, 199_999))
    tables = stats.random_table(observed.sum(axis=1), observed.sum(axis=0)).rvs(
        draws, random_state=np.random.default_rng(seed)
    )
    notes.append(f"The table is too large to go through, so the p-value is simulated from {draws:,} random tables.")
    warn(notes[-1])
    return float((1 + (table_weight(tables) <= table_weight(observed) + 1e-7).sum()) / (1 + draws))
