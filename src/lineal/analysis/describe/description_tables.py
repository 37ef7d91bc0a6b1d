"""The tables that a description prints. In each, `group_names` is None if the rows are not grouped."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from lineal.analysis.describe.groups import Cells
from lineal.data.columns import Factor
from lineal.data.frame import Frame
from lineal.display import numbers
from lineal.display.blocks import Table, tabulate
from lineal.numerics.arrays import Array

_MOST_LEVELS_SHOWN = 20
_MOST_PATTERNS_SHOWN = 5
_LONGEST_PATTERN_SHOWN = 70
_HEADINGS = {
    "mean": "M",
    "sd": "SD",
    "median": "Median",
    "min": "Min",
    "max": "Max",
    "skew": "Skew",
    "kurtosis": "Kurtosis",
}
_WITHOUT_UNITS = ("skew", "kurtosis")


def statistics_table(
    frame: Frame,
    statistics: Mapping[str, Sequence[Mapping[str, float]]],
    group_names: list[str] | None,
    group_sizes: list[int],
) -> Table:
    """Tabulate the quantitative variables, with a row for each variable and group."""
    rows = []
    for name, by_group in statistics.items():
        decimals = _decimals_for([values["sd"] for values in by_group])
        for group, values in enumerate(by_group):
            row = [frame.label(name) if group == 0 else ""]
            if group_names is not None:
                row.append(group_names[group])
            row.append(str(values["n"]))
            row.append(str(group_sizes[group] - values["n"]))
            for statistic in _HEADINGS:
                places = 2 if statistic in _WITHOUT_UNITS else decimals
                row.append(numbers.fixed(values[statistic], places))
            rows.append(row)

    text_headings = [""] if group_names is None else ["", "Group"]
    header = [*text_headings, "n", "Missing", *_HEADINGS.values()]
    return Table(header, _as_columns(rows), left=frozenset(range(len(text_headings))))


def _decimals_for(sds: list[float]) -> int:
    """Return two, or as many more decimals as give the largest standard deviation two significant digits."""
    largest = np.nanmax([*sds, 0])
    if not 0 < largest < math.inf:
        return 2
    return max(2, 1 - math.floor(math.log10(largest)))


def category_table(
    frame: Frame, factors: Mapping[str, Factor], cells: Cells, group_names: list[str] | None, group_sizes: list[int]
) -> Table:
    """Tabulate the counts of categories, with a row for each level and a column for each group."""
    rows = []
    for name, factor in factors.items():
        tally = cells.tally(factor)
        totals = tally.sum(axis=1)
        label = frame.label(name)
        for level, counts in _levels_shown(factor, tally):
            entries = [_count_with_percent(count, total) for count, total in zip(counts, totals, strict=True)]
            rows.append([label, level, *entries])
            label = ""  # Only a variable's first row names it.

        n_missing = group_sizes - totals
        if n_missing.any():
            rows.append(["", "(missing)", *map(str, n_missing)])

    count_headings = ["n (%)"] if group_names is None else group_names
    return Table(["", "", *count_headings], _as_columns(rows), left=frozenset([0, 1]))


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


def _count_with_percent(count: int, total: int) -> str:
    percent = 100 * count / total if total else 0
    return f"{count} ({percent:.1f}%)"


def missing_pattern_table(patterns: pd.DataFrame) -> Table:
    """Tabulate the commonest sets of variables that are missing together."""
    incomplete = patterns[patterns["missing"] != ""]
    shown = incomplete.head(_MOST_PATTERNS_SHOWN)
    shown = shown.assign(missing=shown["missing"].str.slice(0, _LONGEST_PATTERN_SHOWN))
    title = "Missing values:"
    if len(incomplete) > len(shown):
        title = f"Missing values, commonest of {len(incomplete):,} patterns:"
    return tabulate(shown, {"missing": "Missing in", "percent": "%"}, title=title, decimals={"percent": 1})


def _as_columns(rows: list[list[str]]) -> list[tuple[str, ...]]:
    return list(zip(*rows, strict=True))
