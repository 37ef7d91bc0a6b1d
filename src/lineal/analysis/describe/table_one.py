"""The table that describes a study's sample, group by group."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from lineal.analysis.describe.characteristics import Characteristic, Kind, Unsuitable, characteristic
from lineal.analysis.describe.column_plots import distribution_plots
from lineal.analysis.describe.group_differences import GroupTest, group_test, standardised_difference
from lineal.analysis.describe.groups import Cells
from lineal.analysis.describe.selection import column_names, select_columns
from lineal.analysis.survey.plots import weighted_plots
from lineal.data.columns import Numeric, as_factor
from lineal.data.frame import Frame
from lineal.data.inputs import Data, as_source
from lineal.data.streams.source import needs_memory
from lineal.data.survey import Survey, survey_frame
from lineal.display import apa
from lineal.display.blocks import Block, Heading, Table
from lineal.display.columns import Column, Numbers, Stub, Stubs, Words
from lineal.display.result import Result
from lineal.display.statements import Statement, labelled
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, counted, listing, require_choice
from lineal.options import Names, refuse_unused
from lineal.prose import join, paper_only, say, series

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Summary: TypeAlias = Literal["mean", "median"]

_MOST_GROUPS = 20
_TOTAL = "Total"
_KEYS: dict[Kind, str] = {"mean": say("M (SD)"), "median": say("Mdn [Q1, Q3]"), "category": say("n (%)")}
_FIGURES = ("n", "missing", "percent", "mean", "sd", "median", "q1", "q3")


@dataclass(frozen=True, eq=False, repr=False)
class TableOne(Result):
    """The result of `table_one`.

    Attributes:
        frame: The data.
        by: The label of the groups, which is empty if there are none.
        cells: The groups.
        characteristics: Each variable's figures in each group, and last in all the groups together.
        tests: Each variable's test of a difference between the groups, if those were asked for.
        differences: Each variable's standardised difference, likewise.
        has_total: Whether the column of all the groups together is shown.
        notes: The sentences on the data.
    """

    frame: Frame
    by: str
    cells: Cells
    characteristics: list[Characteristic]
    tests: list[GroupTest] | None
    differences: list[float] | None
    has_total: bool
    notes: list[str]

    @property
    def _columns(self) -> dict[int, str]:
        """The name of each column that is shown, by its position among a characteristic's figures."""
        groups = dict(enumerate(map(apa.level_name, self.cells.names))) if self.by else {}
        return {**groups, -1: _TOTAL} if self.has_total else groups

    def tidy(self) -> pd.DataFrame:
        """Return a row for each variable, level and group. The total's group is "Total"."""
        rows: list[dict[str, Any]] = []
        for index, each in enumerate(self.characteristics):
            of_variable: dict[str, Any] = {}
            if self.tests is not None:
                of_variable = {
                    "test": self.tests[index].name.removeprefix("the "),
                    "p_value": self.tests[index].p_value,
                }
            if self.differences is not None:
                of_variable["smd"] = self.differences[index]
            for position, group in self._columns.items():
                for level, figures in each.figures(position):
                    numbers = {key: figures.get(key, math.nan) for key in _FIGURES}
                    rows.append({"variable": each.name, "level": level, "group": group, **numbers, **of_variable})
        return tidy_frame({key: [row[key] for row in rows] for key in rows[0]})

    def blocks(self) -> list[Block]:
        stubs: list[Stub] = []
        rows: list[list[str]] = []
        first_rows = []
        for each in self.characteristics:
            first_rows.append(len(rows))
            for stub, cells in each.rows(list(self._columns)):
                stubs.append(stub)
                rows.append(cells)

        sizes = [len(members) for members in self.cells.rows]
        sizes.append(sum(sizes))
        columns: list[Column] = [Stubs(paper_only("Characteristic"), stubs)]
        for j, (position, name) in enumerate(self._columns.items()):
            size = say("N = {}" if position < 0 else "n = {}", sizes[position])
            spanner = paper_only(self.by) if position >= 0 else ""
            columns.append(Words(say("{} ({})", name, size), [row[j] for row in rows], "centre", spanner))
        if self.tests is not None:
            columns.append(Numbers(say("p"), _at(first_rows, [test.p_value for test in self.tests], len(rows)), "p"))
        if self.differences is not None:
            columns.append(Numbers("SMD", _at(first_rows, self.differences, len(rows)), "statistic"))
        title = say("Characteristics by {}", self.by) if self.by else say("Characteristics of the sample")
        return [Heading(title), Table(columns, paper_only(title), self._table_notes(), is_rounded=True)]

    def _table_notes(self) -> list[str]:
        kinds = dict.fromkeys(each.kind for each in self.characteristics)
        notes: list[str] = [say("Values are {}.", series([_KEYS[kind] for kind in kinds], "or"))]
        if self.frame.sampling is not None:
            notes.append(say("Counts are of the sample, and all other figures are weighted."))
        if any(each.kind == "category" and each.missing.any() for each in self.characteristics):
            notes.append("Percentages are of the rows that have a value.")
        if self.tests is not None:
            labels_by_test: dict[str, list[str]] = {}
            for each, test in zip(self.characteristics, self.tests, strict=True):
                if test.name:
                    labels_by_test.setdefault(test.name, []).append(each.label)
            pieces = [say("{} for {}", say(name), series(labels)) for name, labels in labels_by_test.items()]
            if pieces:
                notes.append(say("The tests are {}.", join("; ", pieces)))
        if self.differences is not None:
            how = ", averaged over the pairs of groups" if len(self.cells.keys) > 2 else ""
            notes.append(f"SMD is the size of the standardised mean difference{how}.")
        return notes + self.notes

    def _statements(self) -> list[Statement]:
        statements = []
        for index, each in enumerate(self.characteristics):
            pieces = [say("{} for {}", each.in_words(j), name) for j, name in self._columns.items() if j >= 0]
            figures = join("; ", pieces) if pieces else each.in_words(-1)
            if self.tests is not None and self.tests[index].name:
                figures += say("; {}", apa.p(self.tests[index].p_value))
            statements.append(labelled(each.label, figures, each.name))
        return statements

    def plot(self) -> "Figure":
        """Draw each variable's distribution in each group."""
        names = [each.name for each in self.characteristics]
        if self.frame.sampling is not None:
            return weighted_plots(self.frame, self.frame.sampling, names, "histogram", self.cells, self.by, None)
        return distribution_plots(self.frame, names, "histogram", self.cells, self.by, None)


def _at(rows: Sequence[int], values: Sequence[float], length: int) -> list[float]:
    """Return a column that has these values on these rows, and is blank elsewhere."""
    column = [math.nan] * length
    for row, value in zip(rows, values, strict=True):
        column[row] = value
    return column


def table_one(
    data: Data,
    columns: Names = None,
    *,
    by: Names = None,
    summary: Summary = "mean",
    median: Names = None,
    categorical: Names = None,
    total: bool = True,
    tests: bool = False,
    smd: bool = False,
) -> TableOne:
    """Describe a sample: M (SD) or median [IQR] for numbers, n (%) for categories, and the counts of missing values.

    `summary="median"` gives every number its median and quartiles, and `median` gives them to some. Numbers named in
    `categorical` are counted. With groups `by`, `tests` adds p-values and `smd` adds standardised differences.
    Of a `survey`, all but the counts is weighted, and the tests are design-based.

    >>> li.table_one(li.dataset("mpg"), ["displ", "class"], by="drv").apa("displ")
    'M = 4.00, SD = 1.14 for 4; M = 2.56, SD = 0.70 for f; M = 5.18, SD = 0.80 for r'
    """
    require_choice("summary", summary, get_args(Summary))
    if isinstance(data, Survey):
        data = survey_frame(data)
    if as_source(data) is not None:
        raise needs_memory("table_one")
    groups = column_names(by)
    frame, names = select_columns(data, columns, besides=groups)
    if not groups:
        refuse_unused("there are no groups without by=", tests=tests, smd=smd, total=not total)
    refuse_unused("every number has its median already", median=median is not None and summary == "median")
    cells = _groups(frame, groups, to_compare=tests or smd)

    kinds = _kinds(frame, names, summary, column_names(median), column_names(categorical))
    notes = [*(frame.sampling.notes if frame.sampling else ()), *frame.reading_note]
    characteristics = []
    for name, kind in kinds.items():
        try:
            characteristics.append(characteristic(frame, name, kind, cells))
        except Unsuitable as reason:
            if columns is not None:
                raise
            notes.append(f"Left out: {reason}")
    if not characteristics:
        raise LinealError("There is no column to describe, other than the groups. Name some.")
    n_ungrouped = int(np.count_nonzero(cells.codes < 0))
    if n_ungrouped:
        notes.append(f"{counted(n_ungrouped, 'row')} without a group {'was' if n_ungrouped == 1 else 'were'} left out.")
    return TableOne(
        frame=frame,
        by=" and ".join(frame.label(name) for name in groups),
        cells=cells,
        characteristics=characteristics,
        tests=[group_test(each, frame, cells) for each in characteristics] if tests else None,
        differences=[standardised_difference(each) for each in characteristics] if smd else None,
        has_total=total,
        notes=notes,
    )


def _groups(frame: Frame, names: list[str], *, to_compare: bool) -> Cells:
    cells = Cells.of([as_factor(frame.column(name)) for name in names], frame.n_rows)
    least = 2 if to_compare else 1
    if not least <= len(cells.keys) <= _MOST_GROUPS:
        raise LinealError(
            f"by={listing(names)} makes {counted(len(cells.keys), 'group')}, and this table takes {least} to "
            f"{_MOST_GROUPS}. Name a column of categories."
        )
    return cells


def _kinds(
    frame: Frame, names: list[str], summary: Summary, median: list[str], categorical: list[str]
) -> dict[str, Kind]:
    """Say how each column is summarised. A labelled item is counted, unless its median is asked for."""
    for option, chosen in (("median", median), ("categorical", categorical)):
        if unknown := [name for name in chosen if name not in names]:
            raise LinealError(
                f"{option}= names {listing(unknown)}, which the table does not have. Add it to the columns."
            )
    if both := [name for name in median if name in categorical]:
        raise LinealError(f"{listing(both)} is in both median= and categorical=. Choose one.")
    kinds: dict[str, Kind] = {}
    for name in names:
        column = frame.column(name)
        if name in median:
            kinds[name] = "median"
        elif name in categorical or not isinstance(column, Numeric) or column.kind == "logical":
            kinds[name] = "category"
        else:
            kinds[name] = summary
    return kinds
