"""The tables that a description prints. In each, `group_names` is None if the rows are not grouped."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from lineal.analysis.describe.groups import Cells
from lineal.data.columns import Factor
from lineal.data.frame import Frame
from lineal.display import apa
from lineal.display.blocks import Table
from lineal.display.columns import Column, Numbers, Precision, Stub, Stubs
from lineal.display.tabulate import tabulate
from lineal.formula.labels import named_listing
from lineal.numerics.arrays import Array
from lineal.prose import Text, either, join, paper_only, say

_MOST_LEVELS_SHOWN = 20
_MOST_PATTERNS_SHOWN = 5
_LONGEST_PATTERN_SHOWN = 70
_HEADINGS = {
    "mean": say("M"),
    "sd": say("SD"),
    "median": either("Median", say("Mdn")),
    "min": "Min",
    "max": "Max",
    "skew": "Skew",
    "kurtosis": "Kurtosis",
}
_WITHOUT_UNITS = ("skew", "kurtosis")


def variable_stubs(frame: Frame, names: Sequence[str], group_names: list[str] | None) -> list[Stub]:
    """Name a row for each variable, or for each group under its variable."""
    stubs = []
    for name in names:
        label = frame.label(name)
        if group_names is None:
            stubs.append(Stub(label, label))
        else:
            stubs += [Stub("", apa.level_name(group), label) for group in group_names]
    return stubs


def statistics_table(
    frame: Frame,
    statistics: Mapping[str, Sequence[Mapping[str, float]]],
    group_names: list[str] | None,
    group_sizes: list[int],
) -> Table:
    """Tabulate the quantitative variables, with a row for each variable and group."""
    stubs = variable_stubs(frame, list(statistics), group_names)
    rows = [values for by_group in statistics.values() for values in by_group]
    missing = [size - values["n"] for values, size in zip(rows, group_sizes * len(statistics), strict=True)]
    precision = Precision([values["sd"] for values in rows])

    columns: list[Column] = [
        Stubs(paper_only("Variable"), stubs),
        Numbers(say("n"), [values["n"] for values in rows], "count"),
        Numbers("Missing", missing, "count", only=None if any(missing) else "console"),
    ]
    for statistic, heading in _HEADINGS.items():
        cells = [values[statistic] for values in rows]
        if statistic in _WITHOUT_UNITS:
            columns.append(Numbers(heading, cells, "statistic", marks_missing=True))
        else:
            columns.append(Numbers(heading, cells, "descriptive", precision, marks_missing=True))
    return Table(columns, is_rounded=True)


def category_table(
    frame: Frame, factors: Mapping[str, Factor], cells: Cells, group_names: list[str] | None, group_sizes: list[int]
) -> Table:
    """Tabulate the counts of categories, with a row for each level and two columns for each group."""
    stubs = []
    counts = []
    percents = []
    for name, factor in factors.items():
        tally = cells.tally(factor)
        totals = tally.sum(axis=1)
        for level, of_level in _levels_shown(factor, tally):
            stubs.append(Stub("", apa.level_name(level), frame.label(name)))
            counts.append(of_level)
            percents.append(100 * of_level / np.where(totals > 0, totals, np.nan))
        n_missing = group_sizes - totals
        if n_missing.any():
            stubs.append(Stub("", "(missing)", frame.label(name)))
            counts.append(n_missing)
            percents.append(np.full(len(totals), np.nan))

    columns: list[Column] = [Stubs(paper_only("Variable"), stubs)]
    for group, spanner in enumerate(group_names or [""]):
        columns.append(Numbers(say("n"), [row[group] for row in counts], "count", spanner=apa.level_name(spanner)))
        columns.append(Numbers("%", [row[group] for row in percents], "percent", spanner=apa.level_name(spanner)))
    return Table(columns, paper_only(say("Counts of categories")), is_rounded=True)


def _levels_shown(factor: Factor, tally: Array) -> list[tuple[str, Array]]:
    """Return the commonest levels, each with its count in every group, and then the other levels as one."""
    n_levels = len(factor.levels)
    is_identifier_or_free_text = n_levels > _MOST_LEVELS_SHOWN and n_levels > tally.sum() / 2
    if is_identifier_or_free_text:
        return [(f"({n_levels:,} distinct values)", tally.sum(axis=1))]

    commonest_first = np.argsort(-tally.sum(axis=0), kind="stable")
    shown = np.sort(commonest_first[:_MOST_LEVELS_SHOWN])
    others = commonest_first[_MOST_LEVELS_SHOWN:]
    lines = [(factor.levels[level], tally[:, level]) for level in shown]
    if len(others) > 0:
        lines.append((f"({len(others):,} other values)", tally[:, others].sum(axis=1)))
    return lines


def missing_pattern_table(frame: Frame, patterns: Sequence[tuple[Sequence[str], int]]) -> Table:
    """Tabulate the commonest sets of variables that are missing together, given each with its count."""
    incomplete = [(names, count) for names, count in patterns if names]
    shown = incomplete[:_MOST_PATTERNS_SHOWN]
    columns = {
        "missing": [
            either(", ".join(names)[:_LONGEST_PATTERN_SHOWN], named_listing(names, frame.labels)) for names, _ in shown
        ],
        "n": [count for _, count in shown],
        "percent": [100 * count / frame.n_rows for _, count in shown],
    }
    title = either("Missing values:", say("Patterns of missing values"))
    notes = []
    if len(incomplete) > len(shown):
        notes.append(f"These are the commonest of {len(incomplete):,} patterns.")
    if frame.sampling is not None:
        notes.append("These percentages are of the sample's rows, unweighted.")
    return tabulate(columns, {"missing": "Missing in"}, title=title, notes=notes)


def counts_in_words(factor: Factor, counts: Array) -> Text:
    """Give each level's count and share, as in "Yes 12 (60.0%), No 8 (40.0%)"."""
    total = counts.sum() or math.nan
    pieces = []
    for level, (count,) in _levels_shown(factor, counts[None]):
        pieces.append(say("{} {} ({})", apa.level_name(level), int(count), apa.percent(count / total)))
    return join(", ", pieces)
