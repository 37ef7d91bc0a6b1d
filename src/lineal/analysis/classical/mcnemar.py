"""McNemar's test of paired categories, and Bowker's extension of it."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from lineal.analysis.classical.contingency_table import ContingencyTable, counted_table
from lineal.analysis.classical.result import EffectSize, HypothesisTest
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.statements import claimed
from lineal.errors import LinealError, counted, listing, require_proportion, warn
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import chisq_p_value, t_critical
from lineal.options import refuse_unused
from lineal.prose import console_only, either, join, say

_FEWEST_RELIABLE_CHANGES = 10  # Each direction then has an expected count of 5.


def mcnemar_test(
    x: str | ArrayLike,
    y: ArrayLike | Data = None,
    *,
    data: Data = None,
    correct: bool | None = None,
    exact: bool = False,
    level: float = 0.95,
) -> HypothesisTest:
    """Test whether paired answers change as often in one direction as in the other.

    Give "~ before + after" or "count ~ before + after" and the data, two arrays, or a square table of counts. Two
    categories get a continuity correction unless `correct` is False, or the binomial test if `exact`. More get
    Bowker's test of symmetry. The estimate is the change in the second category's share, and the effect size Cohen's g.

    >>> li.mcnemar_test([[30, 12], [4, 54]]).tidy()[["estimate", "statistic", "p_value"]].round(4)
       estimate  statistic  p_value
    0      0.08     3.0625   0.0801
    """
    require_proportion("level", level)
    is_tabulated = not isinstance(x, str) and y is None
    table = _squared(counted_table(x, y, data), is_tabulated=is_tabulated)
    refuse_unused("the exact test needs no correction", correct=exact and correct is not None)
    if not table.is_two_by_two and (exact or correct):
        option = "exact" if exact else "correct"
        raise LinealError(f"{option}= is for two categories, and there are {len(table.counts)}. Leave it out.")

    above = np.triu_indices(len(table.counts), 1)
    forward = table.counts[above]
    backward = table.counts.T[above]
    changes = forward + backward
    if not changes.any():
        raise LinealError(f"{table.subject} agree in every pair, so there is no change to test. Check the data.")

    figures: dict[str, float] = {}
    notes = list(table.notes)
    if exact:
        title = "McNemar's exact test"
        p_value = min(2 * float(special.bdtr(min(forward[0], backward[0]), changes[0], 0.5)), 1.0)
        test = apa.p(p_value)
    else:
        title = "McNemar's test" if table.is_two_by_two else "Bowker's test of symmetry"
        is_corrected = table.is_two_by_two and (correct is None or correct)
        statistic, df = _chi_squared(forward, backward, is_corrected=is_corrected)
        p_value = float(chisq_p_value(statistic, df))
        figures = {"statistic": statistic, "df": df}
        test = apa.chi_squared(statistic, p_value, df, table.n)
        notes += _approximation_notes(changes, is_corrected=is_corrected)
    figures |= {"p_value": p_value, "n": table.n}

    estimate_name = ""
    if table.is_two_by_two:
        figures = _change_in_share(int(forward[0]), int(backward[0]), table.n, level) | figures
        minus = either(" - ", " − ")
        estimate_name = say("Difference in the share of {}, {}", _event(table), join(minus, table.names[::-1]))
    else:
        notes.append(say("With more than two categories, g is too large on average, and its interval is rough."))
    effect = _cohens_g(int(np.maximum(forward, backward).sum()), int(changes.sum()), level)
    figures_in_words = join(", ", [test, say("Cohen's {}", effect.apa(level))])
    return HypothesisTest(
        title=f"{title}: {table.subject}",
        symbol="χ²",
        figures=figures,
        statement=claimed(say("By {}, {}", title, _claim(table, p_value, level)), figures_in_words, *table.terms),
        effect=effect,
        estimate_name=estimate_name,
        level=level,
        tables=[table.table()],
        notes=notes,
        draw=table.draw,
        usual_plot="bar",
        details={"observed": table.labelled(table.counts)},
    )


def _squared(table: ContingencyTable, *, is_tabulated: bool) -> ContingencyTable:
    """Give the rows and the columns the same categories in the same order, and drop those that nobody chose.

    Categories are matched by name. Only a table of counts whose rows and columns share no name goes by position.
    """
    if not table.is_two_way:
        raise LinealError("mcnemar_test needs two variables. Write '~ before + after', or give a square table.")
    rows, columns = table.levels
    if is_tabulated and len(rows) != len(columns):
        raise LinealError(
            f"A table of paired counts is square, and this is {len(rows)} × {len(columns)}. Give each category a row"
            " and a column, or give '~ before + after' and the data."
        )
    if is_tabulated and set(rows).isdisjoint(columns):
        return table
    levels = max(rows, columns, key=len)
    if not {*rows, *columns} <= set(levels):
        first, second = table.names
        raise LinealError(
            f"'{first}' has the categories {listing(rows)}, but '{second}' has {listing(columns)}. Recode them so that"
            " both have the same."
        )
    position = {level: index for index, level in enumerate(levels)}
    counts = np.zeros((len(levels), len(levels)), np.int64)
    counts[np.ix_([position[level] for level in rows], [position[level] for level in columns])] = table.counts
    used = np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1))
    levels = [levels[index] for index in used]
    return replace(table, counts=counts[np.ix_(used, used)], levels=[levels, levels])


def _chi_squared(forward: Array, backward: Array, *, is_corrected: bool) -> tuple[float, int]:
    """Return the statistic and its df. Two categories between which nobody moved add to neither."""
    changes = forward + backward
    excess = np.abs(forward - backward).astype(float)
    if is_corrected:
        excess = np.maximum(excess - 1, 0)
    has_changes = changes > 0
    return float(np.sum(excess[has_changes] ** 2 / changes[has_changes])), int(has_changes.sum())


def _approximation_notes(changes: Array, *, is_corrected: bool) -> list[str]:
    notes: list[str] = []
    if is_corrected:
        notes.append(either("With continuity correction.", "The test has a continuity correction."))
    if not changes.all():
        unused = counted(int(np.sum(changes == 0)), "pair")
        notes.append(say("The df leave out {} of categories between which there was no change.", unused))
    fewest = int(changes[changes > 0].min())
    if fewest < _FEWEST_RELIABLE_CHANGES:
        remedy = "Use exact=True." if len(changes) == 1 else "Merge rare categories."
        doubt = say("With only {} between two categories, the p-value may be off.", counted(fewest, "change"))
        doubt += console_only(f" {remedy}")
        warn(doubt)
        notes.append(doubt)
    return notes


def _change_in_share(gains: int, losses: int, n: int, level: float) -> dict[str, float]:
    """Return the difference of two paired shares, with Bonett and Price's (2012) interval.

    That is Wald's interval after one more change has been added in each direction.
    """
    centre = (gains - losses) / (n + 2)
    variance = ((gains + losses + 2) / (n + 2) - centre**2) / (n + 2)
    margin = float(t_critical(level, math.inf)) * math.sqrt(variance)
    return {
        "estimate": (gains - losses) / n,
        "conf_low": max(centre - margin, -1),
        "conf_high": min(centre + margin, 1),
    }


def _cohens_g(commoner: int, changes: int, level: float) -> EffectSize:
    """Return by how much the commoner direction's share of the changes exceeds a half, with Wilson's interval."""
    z = float(t_critical(level, math.inf))
    centre = (commoner + z**2 / 2) / (changes + z**2)
    margin = z * math.sqrt(commoner * (changes - commoner) / changes + z**2 / 4) / (changes + z**2)
    return EffectSize("g", commoner / changes - 0.5, centre - margin - 0.5, centre + margin - 0.5)


def _event(table: ContingencyTable) -> str:
    """Name the second category."""
    return say("“{}”", apa.level_name(table.levels[1][1]))


def _claim(table: ContingencyTable, p_value: float, level: float) -> str:
    """Write the part of the APA sentence that comes before the statistics."""
    first, second = table.names
    if not table.is_two_by_two:
        verdict = apa.significantly(p_value, level, "were", "were not")
        return say("the changes from {} to {} {} significantly asymmetric", first, second, verdict)
    return say(
        "the share of {} {} significantly between {} ({}) and {} ({})",
        _event(table),
        apa.significantly(p_value, level, "differed", "did not differ"),
        first,
        apa.percent(table.counts[1].sum() / table.n),
        second,
        apa.percent(table.counts[:, 1].sum() / table.n),
    )
