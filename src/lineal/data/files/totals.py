"""Rows that sum up others, or that repeat the header."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow.compute as pc

from lineal.data.files import strings
from lineal.data.files.layout import Layout
from lineal.data.files.rows import Row
from lineal.data.files.spellings import Convention, number_in
from lineal.data.files.table import Cells, Suspect
from lineal.data.files.values import numbers_among
from lineal.errors import LinealError

_TOTAL = r"(grand |sub-?)?totals?|sum|summe|gesamt|insgesamt|totaal|totale|suma|итого|合计|合計"
_AVERAGE = r"mean|average|avg|median|sd|std\.? ?dev\.?|overall|mittelwert|moyenne"
_MOST_LISTED = 50
_MOST_KEPT_IN_MIND = 1_000


def labelled_rows(first: Cells) -> list[Suspect]:
    """Return the rows whose first cell says that they sum up others."""
    if first.text is None or strings.buffers(first.text)[1].max(initial=0) < ord("A"):
        return []
    distinct = pc.unique(first.text)
    suspects = []
    for kind, pattern in (("total", _TOTAL), ("average", _AVERAGE)):
        labels = distinct.filter(pc.match_substring_regex(distinct, f"^({pattern}):?$", ignore_case=True))
        rows = pc.indices_nonzero(pc.is_in(first.text, labels)).to_pylist() if len(labels) else []
        if len(rows) > _MOST_KEPT_IN_MIND and 4 * len(rows) >= len(first.text):
            rows = rows[:1]
            kind = "group"
        suspects += [Suspect(kind, first.text[row].as_py(), int(first.lines[row]), row) for row in rows]
    return suspects


def refuse_suspects(suspects: Sequence[Suspect], n_rows: int, kept: frozenset[int]) -> None:
    """A label that many rows share is a group: "total" or "partial" surgery, "average" or "poor" health."""
    _refuse("the header again", [each.line for each in suspects if each.kind == "header" and each.line not in kept])
    counts = Counter(each.label for each in suspects)
    groups = {each.label for each in suspects if each.kind == "group" or each.line in kept}
    groups |= {label for label, count in counts.items() if count > 1 and 4 * count >= n_rows}
    # Averages come last, so one that comes earlier is an answer.
    end = max(n_rows - 4, n_rows * 0.7)
    groups |= {each.label for each in suspects if each.kind == "average" and each.row < end}
    odd = sorted((each.line, each.label) for each in suspects if each.kind != "header" and each.label not in groups)
    if odd:
        _refuse(f"a row of totals or averages ('{odd[0][1]}')", [line for line, _ in odd])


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


def refuse_sums(last: Row, layout: Layout, convention: Convention, pieces: Iterable[dict[int, Cells]]) -> None:
    """Refuse a last row whose every number is the sum of those above it."""
    totals = _numbers(last, layout, convention)
    sums = {j: [0.0] for j in totals}
    nonzero: Counter[int] = Counter()
    for piece in pieces:
        for j, cells in piece.items():
            values = np.nan_to_num(numbers_among(cells)[cells.lines < last.line], posinf=0, neginf=0)
            with np.errstate(over="ignore", invalid="ignore"):
                sums[j].append(float(values.sum()))
            nonzero[j] += int(np.count_nonzero(values))
    telling = sum(count > 3 for count in nonzero.values())
    if telling >= _columns_needed(last, layout) and all(_is_sum(totals[j], sums[j]) for j in totals):
        _refuse("a row of totals: its numbers are the sums of those above", [last.line])


def _is_sum(total: float, values: Iterable[float]) -> bool:
    return math.isclose(sum(float(value) for value in values if math.isfinite(value)), total, rel_tol=1e-6)


def _columns_needed(last: Row, layout: Layout) -> int:
    """One sum could be chance, unless the row also leaves a named column blank."""
    has_blank = any(heading and not last.cell(j) for j, heading in enumerate(layout.headings))
    return 1 if has_blank else 2
