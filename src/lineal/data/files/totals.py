"""This module finds and refuses rows that are no observations: those that sum up others or repeat the header."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from lineal.data.files import strings
from lineal.data.files.layout import Layout
from lineal.data.files.rows import Row
from lineal.data.files.spellings import Convention, is_word, number_in
from lineal.data.files.table import Cells, Suspect, SuspectKind
from lineal.data.files.values import numbers_among
from lineal.errors import LinealError

_TOTAL = r"(grand |sub-?)?totals?|sum|summe|gesamt|insgesamt|totaal|totale|suma|итого|合计|合計"
_AVERAGE = r"mean|average|avg|median|sd|std\.? ?dev\.?|overall|mittelwert|moyenne"
_SUMMARY = re.compile(rf"({_TOTAL}|{_AVERAGE}):?", re.IGNORECASE)
# These labels mark a summary only beside a total or an average, since "Max" is a name and "N" an answer.
_COMPANION = r"min(imum)?\.?|max(imum)?\.?|range|count|n|mode|var(iance)?|sem?|st\.? ?dev\.?|std\.?"
_STATISTIC = re.compile(rf"({_TOTAL}|{_AVERAGE}|{_COMPANION}):?", re.IGNORECASE)
# Each key is a pattern for the start of a statistic's label.
_CHECKED_STATISTICS: dict[str, Callable[[list[float]], float]] = {
    "mean|average|avg|mittelwert|moyenne": lambda numbers: sum(numbers) / len(numbers),
    "median": statistics.median,
    "min": min,
    "max": max,
}
_TELLING_ROWS = 4  # Among fewer rows, a sum or a rounded mean is easily matched by chance.
_NEAR = 0.05  # Rounding to two significant digits changes a number by at most this share.
_SUM_TOLERANCE = 1e-6
_GROUP_SHARE = 0.25  # A label that this share of the rows have names a group.
# A row of averages lies among the last few rows, and beyond a certain share of the table.
_CLOSING_ROWS = 4
_SHARE_BEFORE_CLOSING = 0.7
_MOST_LISTED_LINES = 50
_MOST_SUSPECTS = 1_000  # More rows of one part than this are not listed one by one, if they make a group.


class _Comparison(NamedTuple):
    """A number in a suspect row, and the numbers in its column that it may sum up."""

    number: float
    others: list[float]


def labelled_rows(first: Cells) -> list[Suspect]:
    """Return the rows whose first cell says that they sum up others."""
    if first.text is None:
        return []
    has_letters = strings.buffers(first.text).data.max(initial=0) >= ord("A")
    if not has_letters:
        return []
    distinct = pc.unique(first.text)
    suspects = []
    patterns: dict[SuspectKind, str] = {"total": _TOTAL, "average": _AVERAGE}
    for kind, pattern in patterns.items():
        labels = distinct.filter(pc.match_substring_regex(distinct, f"^({pattern}):?$", ignore_case=True))
        if not len(labels):
            continue
        rows = pc.indices_nonzero(pc.is_in(first.text, labels)).to_pylist()
        if len(rows) > _MOST_SUSPECTS and len(rows) >= _GROUP_SHARE * len(first.text):
            suspects.append(_suspect("group", first, rows[0]))
        else:
            suspects += [_suspect(kind, first, row) for row in rows]
    return suspects


def _suspect(kind: SuspectKind, first: Cells, row: int) -> Suspect:
    return Suspect(kind, label=first.text[row].as_py(), line=int(first.lines[row]), row=row)


def refuse_repeated_header(suspects: Sequence[Suspect], kept: frozenset[int]) -> None:
    lines = [each.line for each in suspects if each.kind == "header" and each.line not in kept]
    if lines:
        raise _not_data("the header again", lines)


def summary_rows(suspects: Sequence[Suspect], n_rows: int, n_closing: int, kept: frozenset[int]) -> list[Suspect]:
    """Return the suspects whose label is no group, as "total" surgery or "average" health is if many rows share it.

    `n_closing` counts the rows at the foot that name statistics.
    """
    counts = Counter(each.label for each in suspects)
    groups = {each.label for each in suspects if each.kind == "group" or each.line in kept}
    groups |= {label for label, count in counts.items() if count > 1 and count >= _GROUP_SHARE * n_rows}
    # Averages come last, so one that comes earlier is an answer.
    first_closing_row = max(n_rows - max(_CLOSING_ROWS, n_closing), n_rows * _SHARE_BEFORE_CLOSING)
    groups |= {each.label for each in suspects if each.kind == "average" and each.row < first_closing_row}
    return [each for each in suspects if each.kind != "header" and each.label not in groups]


def closing_statistics(last_rows: Sequence[Row], first_field: int, kept: frozenset[int]) -> dict[int, str]:
    """Return, by line and in order, the labels of the rows at the foot that all name a statistic, such as "Max"."""
    closing = takewhile(lambda row: _STATISTIC.fullmatch(row.cell(first_field)), reversed(last_rows))
    labels = {row.line: row.cell(first_field) for row in closing if row.line not in kept}
    return dict(sorted(labels.items()))


def proven_statistics(
    closing: Mapping[int, str], rows: Sequence[Row], layout: Layout, convention: Convention
) -> dict[int, str]:
    """Return the most `closing` labels that include a total or an average, and whose rows sum up all those above.

    `rows` is the whole table. In a short one, a row's place says little, so its numbers must show what it is.
    """
    for start in closing:
        labels = {line: label for line, label in closing.items() if line >= start}
        if not any(map(_SUMMARY.fullmatch, labels.values())):
            break
        above = [row for row in rows if row.line < start]
        is_lone = len(labels) == 1
        agreements = []
        for row in rows:
            if row.line in labels:
                comparisons = _comparisons(_numbers(row, layout, convention), above, layout, convention)
                agreements += _agreements(labels[row.line], comparisons, is_lone=is_lone)
        fewest_numbers = 2 if is_lone else 1
        if len(agreements) >= fewest_numbers and all(agreements):
            return labels
    return {}


def _agreements(label: str, comparisons: Sequence[_Comparison], *, is_lone: bool) -> list[bool]:
    """Tell of each number whether it is the statistic that the label names. The list is empty if that is not checked.

    A lone row must also be near, since a small number that is rounded to a whole one matches by chance.
    """
    checked = (function for start, function in _CHECKED_STATISTICS.items() if re.match(start, label, re.IGNORECASE))
    statistic = next(checked, None)
    if statistic is None:
        return []
    agreements = []
    for number, others in comparisons:
        expected = statistic(others)
        error = abs(number - expected)
        is_rounded = error <= _half_last_place(number) + _SUM_TOLERANCE * abs(expected)
        is_near = error <= _NEAR * abs(expected)
        agreements.append(is_rounded and (is_near or not is_lone))
    return agreements


def indented_summaries(last_rows: Sequence[Row], layout: Layout, first_field: int) -> dict[int, str]:
    """Return, by line, the labels of closing rows that leave the first field blank and say "Mean" or the like later."""
    closing = list(takewhile(lambda row: row.filled[0] > first_field, reversed(last_rows)))
    fields = {row.filled[0] for row in closing if _SUMMARY.fullmatch(row.first_cell)}
    if not fields:
        return {}
    first_closing_line = min(row.line for row in closing)
    if not all(row.cell(first_field) for row in layout.sample if row.line < first_closing_line):
        # Other rows begin with a blank too, so among words the label may be an answer.
        fields &= set(layout.numeric)
    labels = {row.line: row.first_cell for row in closing if row.filled[0] in fields}
    return {line: label for line, label in labels.items() if is_word(label)}


def refuse_summaries(labels: Mapping[int, str]) -> None:
    """Refuse the rows that have these labels, which are given by line, if there are any."""
    if labels:
        lines = sorted(labels)
        first_label = labels[lines[0]]
        raise _not_data(f"a row of totals or averages ('{first_label}')", lines)


def is_observation(suspect: Suspect, rows: Sequence[Row], layout: Layout, convention: Convention) -> bool:
    """Tell whether a row's place and numbers, among all the table's `rows`, show that it sums up nothing.

    "Sum" may be summer and "Average" a rating. A "Total" at either end may hold weighted means, which cannot be
    checked, so it never passes.
    """
    row = next(each for each in rows if each.line == suspect.line)
    above = [each for each in rows if each.line < row.line]
    others = [each for each in rows if each is not row]
    has_other_meaning = suspect.label.lower() in ("sum", "average")
    is_inner_total = suspect.kind == "total" and 0 < len(above) < len(others)
    if not (has_other_meaning or is_inner_total):
        return False
    if _has_blank(row, layout) or (above and row.is_set_off_from(above[-1])):
        return False
    numbers = _numbers(row, layout, convention)
    if not numbers:
        return False
    for summarised in (others, above):
        comparisons = _comparisons(numbers, summarised, layout, convention)
        if any(map(_may_be_sum, comparisons)):
            return False
        if suspect.kind == "average" and _may_be_means(comparisons):
            return False
    return True


def _comparisons(
    numbers: Mapping[int, float], rows: Sequence[Row], layout: Layout, convention: Convention
) -> list[_Comparison]:
    """Pair a row's numbers with those that other `rows` have in the same field, wherever they have several."""
    numbers_by_row = [_numbers(row, layout, convention) for row in rows]
    comparisons = []
    for j, number in numbers.items():
        others = [row_numbers[j] for row_numbers in numbers_by_row if j in row_numbers]
        if len(others) > 1:
            comparisons.append(_Comparison(number, others))
    return comparisons


def _may_be_sum(comparison: _Comparison) -> bool:
    """Tell whether a number may be the sum of the others, allowing for rounding and for rows left out of the table."""
    number, others = comparison
    total = sum(others)
    if min(others) >= 0:
        halfway_to_total = (max(others) + total) / 2
        return number >= halfway_to_total
    rounding_error = _half_last_place(number) * math.sqrt(len(others) + 1)
    return abs(number - total) <= max(_NEAR * abs(total), rounding_error)


def _may_be_means(comparisons: Sequence[_Comparison]) -> bool:
    """Tell whether a row's numbers may be their columns' means: one matches beyond chance, or all are near."""
    are_near = []
    for number, others in comparisons:
        mean = sum(others) / len(others)
        is_near = abs(number - mean) <= _NEAR * abs(mean)
        is_rounded_mean = abs(number - mean) <= _half_last_place(number)
        is_telling = len(others) >= _TELLING_ROWS or not number.is_integer()
        if is_telling and (is_near or is_rounded_mean):
            return True
        are_near.append(is_near)
    return bool(are_near) and all(are_near)


def _half_last_place(number: float) -> float:
    """Return half a unit of the number's last decimal place, which is the most that rounding can have changed it."""
    _, _, decimals = np.format_float_positional(number).partition(".")
    return 0.5 * 10.0 ** -len(decimals)


def _not_data(what: str, lines: list[int]) -> LinealError:
    """Return the error for lines that look like something other than data."""
    lines = lines[:_MOST_LISTED_LINES]
    return LinealError(
        f"Line {lines[0]} looks like {what}. Pass drop_lines={lines} to leave it out, or keep_lines={lines} if it "
        "is data."
    )


def _numbers(row: Row, layout: Layout, convention: Convention) -> dict[int, float]:
    """Return the row's numbers by field."""
    values = {j: number_in(row.cell(j), convention.mark) for j in layout.numeric}
    return {j: value for j, value in values.items() if math.isfinite(value)}


def summed_fields(last: Row, layout: Layout, convention: Convention) -> list[int]:
    """Return the last row's numeric fields if the first rows leave room for it to hold their sums, and else none.

    This spares nearly every file a second pass. A sum of positive numbers is at least the sum of the first few.
    """
    totals = _numbers(last, layout, convention)
    first_rows = [row for row in layout.sample if row.line < last.line]
    are_all_rows = len(first_rows) < len(layout.sample)
    n_possible_sums = 0
    for j, total in totals.items():
        numbers = (number_in(row.cell(j), convention.mark) for row in first_rows)
        if are_all_rows:
            if not _is_sum(total, numbers):
                return []
        else:
            least_total = _least_total(numbers)
            if least_total is None:
                continue
            if total < least_total * (1 - _SUM_TOLERANCE):
                return []
        n_possible_sums += 1
    if n_possible_sums < _columns_needed(last, layout):
        return []
    return list(totals)


def _least_total(first_numbers: Iterable[float]) -> float | None:
    """Return the least sum of a column that starts with these numbers, or None if a negative one leaves no bound."""
    total = 0.0
    for number in filter(math.isfinite, first_numbers):
        if number < 0:
            return None
        total += number
    return total


def refuse_sums(
    last_rows: Sequence[Row], layout: Layout, convention: Convention, pieces: Iterable[dict[int, Cells]]
) -> None:
    """Refuse a last row whose every number is the sum of those above it."""
    last = last_rows[-1]
    totals = _numbers(last, layout, convention)
    piece_sums: dict[int, list[float]] = {j: [] for j in totals}
    nonzero_terms: Counter[int] = Counter()
    for piece in pieces:
        for j, cells in piece.items():
            above = numbers_among(cells)[cells.lines < last.line]
            terms = np.nan_to_num(above, posinf=0, neginf=0)
            with np.errstate(over="ignore", invalid="ignore"):
                piece_sums[j].append(float(terms.sum()))
            nonzero_terms[j] += int(np.count_nonzero(terms))

    is_set_off = len(last_rows) > 1 and last.is_set_off_from(last_rows[-2])
    stands_out = is_set_off or (_has_lone_blank(last, layout) and len(totals) > 1)
    fewest_terms = 2 if stands_out else _TELLING_ROWS
    telling_fields = [j for j, count in nonzero_terms.items() if count >= fewest_terms]
    are_sums = all(_is_sum(totals[j], piece_sums[j]) for j in totals)
    if are_sums and len(telling_fields) >= _columns_needed(last, layout):
        raise _not_data("a row of totals: its numbers are the sums of those above", [last.line])


def _is_sum(total: float, terms: Iterable[float]) -> bool:
    """Tell whether a total is the sum of those terms that are finite."""
    finite_sum = sum(term for term in terms if math.isfinite(term))
    return math.isclose(finite_sum, total, rel_tol=_SUM_TOLERANCE)


def _columns_needed(last: Row, layout: Layout) -> int:
    """Return how many sums show a row of totals. One could be chance, unless the row also leaves a column blank."""
    return 1 if _has_blank(last, layout) else 2


def _has_blank(row: Row, layout: Layout) -> bool:
    """Tell whether a row leaves blank a field that has a heading."""
    return any(heading and not row.cell(j) for j, heading in enumerate(layout.headings))


def _has_lone_blank(row: Row, layout: Layout) -> bool:
    """Tell whether a row leaves a field blank that all the first rows fill."""
    above = [each for each in layout.sample if each.line < row.line]
    return any(not row.cell(j) and all(each.cell(j) for each in above) for j in range(layout.width))
