"""Rows that sum up others, or that repeat the header."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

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
_TELLING_ROWS = 4  # Among fewer rows, a sum or a rounded mean is easily matched by chance.
_NEAR = 0.05  # Rounding to two significant digits changes a number by at most this share.
_MOST_LISTED = 50
_MOST_KEPT_IN_MIND = 1_000


def labelled_rows(first: Cells) -> list[Suspect]:
    """Return the rows whose first cell says that they sum up others."""
    if first.text is None or strings.buffers(first.text)[1].max(initial=0) < ord("A"):
        return []
    distinct = pc.unique(first.text)
    suspects = []
    patterns: dict[SuspectKind, str] = {"total": _TOTAL, "average": _AVERAGE}
    for kind, pattern in patterns.items():
        labels = distinct.filter(pc.match_substring_regex(distinct, f"^({pattern}):?$", ignore_case=True))
        rows = pc.indices_nonzero(pc.is_in(first.text, labels)).to_pylist() if len(labels) else []
        if len(rows) > _MOST_KEPT_IN_MIND and 4 * len(rows) >= len(first.text):
            rows = rows[:1]
            kind = "group"
        suspects += [Suspect(kind, first.text[row].as_py(), int(first.lines[row]), row) for row in rows]
    return suspects


def refuse_repeated_header(suspects: Sequence[Suspect], kept: frozenset[int]) -> None:
    _refuse("the header again", [each.line for each in suspects if each.kind == "header" and each.line not in kept])


def summary_rows(suspects: Sequence[Suspect], n_rows: int, kept: frozenset[int]) -> list[Suspect]:
    """Return the suspects whose label is no group, as "total" surgery or "average" health is if many rows share it."""
    counts = Counter(each.label for each in suspects)
    groups = {each.label for each in suspects if each.kind == "group" or each.line in kept}
    groups |= {label for label, count in counts.items() if count > 1 and 4 * count >= n_rows}
    # Averages come last, so one that comes earlier is an answer.
    end = max(n_rows - 4, n_rows * 0.7)
    groups |= {each.label for each in suspects if each.kind == "average" and each.row < end}
    return [each for each in suspects if each.kind != "header" and each.label not in groups]


def indented_summaries(last_rows: Sequence[Row], layout: Layout, first_field: int) -> dict[int, str]:
    """Return, by line, the labels of closing rows that leave the first field blank and say "Mean" or the like later."""
    closing = list(takewhile(lambda row: row.filled[0] > first_field, reversed(last_rows)))
    fields = {row.filled[0] for row in closing if _SUMMARY.fullmatch(row.cell(row.filled[0]))}
    if not fields:
        return {}
    if not all(row.cell(first_field) for row in layout.sample if row.line < closing[-1].line):
        # Other rows begin with a blank too, so among words the label may be an answer.
        fields &= set(layout.numeric)
    labels = {row.line: row.cell(row.filled[0]) for row in closing if row.filled[0] in fields}
    return {line: label for line, label in labels.items() if is_word(label)}


def refuse_summaries(labels: Mapping[int, str]) -> None:
    if labels:
        _refuse(f"a row of totals or averages ('{labels[min(labels)]}')", sorted(labels))


def is_observation(suspect: Suspect, rows: Sequence[Row], layout: Layout, convention: Convention) -> bool:
    """Tell whether a row's place and numbers, among all the table's `rows`, show that it sums up nothing.

    "Sum" may be summer and "Average" a rating. A "Total" at either end may hold weighted means, which cannot be
    checked, so it never passes.
    """
    row = next(each for each in rows if each.line == suspect.line)
    above = [each for each in rows if each.line < row.line]
    others = [each for each in rows if each is not row]
    is_inside = 0 < len(above) < len(others)
    if suspect.label.lower() not in ("sum", "average") and not (suspect.kind == "total" and is_inside):
        return False
    if _has_blank(row, layout) or (above and _is_set_off(row, above[-1])):
        return False
    numbers = _numbers(row, layout, convention)
    if not numbers:
        return False
    for group in (others, above):
        found = [_numbers(each, layout, convention) for each in group]
        columns = {j: [each[j] for each in found if j in each] for j in numbers}
        pairs = [(numbers[j], values) for j, values in columns.items() if len(values) > 1]
        if any(_may_be_sum(number, values) for number, values in pairs):
            return False
        if suspect.kind == "average" and _may_be_means(pairs):
            return False
    return True


def _may_be_sum(number: float, values: Sequence[float]) -> bool:
    """Allow for rounding, and for rows that were left out of the table but counted in its total."""
    total = sum(values)
    if min(values) >= 0:
        return number >= (max(values) + total) / 2
    return abs(number - total) <= max(_NEAR * abs(total), _rounding(number) * math.sqrt(len(values) + 1))


def _may_be_means(pairs: Sequence[tuple[float, Sequence[float]]]) -> bool:
    """Tell whether a row's numbers, each paired with the rest of its column, may be the columns' means."""
    near = []
    for number, values in pairs:
        mean = sum(values) / len(values)
        is_near = abs(number - mean) <= _NEAR * abs(mean)
        is_telling = len(values) >= _TELLING_ROWS or not number.is_integer()
        if is_telling and (is_near or abs(number - mean) <= _rounding(number)):
            return True
        near.append(is_near)
    return bool(near) and all(near)


def _rounding(number: float) -> float:
    """Return half a unit of the number's last decimal place."""
    decimals = np.format_float_positional(number).partition(".")[2]
    return 0.5 * 10.0 ** -len(decimals)


def _refuse(what: str, lines: list[int]) -> None:
    if lines:
        lines = lines[:_MOST_LISTED]
        raise LinealError(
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
    sums = _numbers(last, layout, convention)
    first_rows = [row for row in layout.sample if row.line < last.line]
    is_short = len(first_rows) < len(layout.sample)
    in_favour = 0
    for j, total in sums.items():
        cells = (number_in(row.cell(j), convention.mark) for row in first_rows)
        if is_short:
            if not _is_sum(total, cells):
                return []
            in_favour += 1
            continue
        least = 0.0
        for value in filter(math.isfinite, cells):
            if value < 0:
                break
            least += value
        else:
            if total < least * (1 - 1e-6):
                return []
            in_favour += 1
    return list(sums) if in_favour >= _columns_needed(last, layout) else []


def refuse_sums(
    last_rows: Sequence[Row], layout: Layout, convention: Convention, pieces: Iterable[dict[int, Cells]]
) -> None:
    """Refuse a last row whose every number is the sum of those above it."""
    last = last_rows[-1]
    totals = _numbers(last, layout, convention)
    sums = {j: [0.0] for j in totals}
    nonzero: Counter[int] = Counter()
    for piece in pieces:
        for j, cells in piece.items():
            values = np.nan_to_num(numbers_among(cells)[cells.lines < last.line], posinf=0, neginf=0)
            with np.errstate(over="ignore", invalid="ignore"):
                sums[j].append(float(values.sum()))
            nonzero[j] += int(np.count_nonzero(values))
    fewest_terms = _TELLING_ROWS
    is_set_off = len(last_rows) > 1 and _is_set_off(last, last_rows[-2])
    if is_set_off or (_has_lone_blank(last, layout) and len(totals) > 1):
        fewest_terms = 2
    telling = sum(count >= fewest_terms for count in nonzero.values())
    if telling >= _columns_needed(last, layout) and all(_is_sum(totals[j], sums[j]) for j in totals):
        _refuse("a row of totals: its numbers are the sums of those above", [last.line])


def _is_sum(total: float, values: Iterable[float]) -> bool:
    return math.isclose(sum(float(value) for value in values if math.isfinite(value)), total, rel_tol=1e-6)


def _columns_needed(last: Row, layout: Layout) -> int:
    """One sum could be chance, unless the row also leaves a named column blank."""
    return 1 if _has_blank(last, layout) else 2


def _has_blank(row: Row, layout: Layout) -> bool:
    return any(heading and not row.cell(j) for j, heading in enumerate(layout.headings))


def _has_lone_blank(row: Row, layout: Layout) -> bool:
    """Tell whether a row leaves a field blank that all the first rows fill."""
    above = [each for each in layout.sample if each.line < row.line]
    return any(not row.cell(j) and all(each.cell(j) for each in above) for j in range(layout.width))


def _is_set_off(row: Row, above: Row) -> bool:
    return row.line > above.last_line + 1
