"""A table of two categorical variables, with totals, percentages and a test."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lineal.analysis.classical.chisq import chisq_test_of, has_small_expected_count, plain_or_survey_table
from lineal.analysis.classical.contingency_table import ContingencyTable
from lineal.analysis.classical.fisher import fisher_test_of
from lineal.analysis.classical.result import HypothesisTest
from lineal.analysis.survey.tables import SurveyTable
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.blocks import Block, Heading, Table
from lineal.display.columns import Column, Numbers, Words
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, require_choice, require_proportion
from lineal.numerics.arrays import Array
from lineal.options import refuse_unused
from lineal.prose import capitalised, either, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Percent: TypeAlias = Literal["row", "column", "total", "none"]
TestName: TypeAlias = Literal["auto", "chisq", "fisher", "none"]

_MOST_ROWS = 200
_MOST_COLUMNS = 30
_BASES = {"row": "each row", "column": "each column", "total": "the whole table"}


@dataclass(frozen=True, eq=False, repr=False)
class Crosstab(Result):
    """The result of `crosstab`. `test` is the test of independence, or None."""

    _table: ContingencyTable
    _percent: Percent
    test: HypothesisTest | None

    @property
    def counts(self) -> pd.DataFrame:
        """The counts, with the first variable in the rows."""
        return self._table.labelled(self._table.counts)

    def tidy(self) -> pd.DataFrame:
        """Return a row for each cell, with its count and its percentage of its row, its column and the total."""
        counts = self._table.counts
        rows, columns = self._table.levels
        figures = {f"percent_{base}": _percentages(self._table.amounts, base)[:-1, :-1].ravel() for base in _BASES}
        keys = {"row": [row for row in rows for _ in columns], "column": columns * len(rows)}
        return tidy_frame({**keys, "n": counts.ravel(), **figures})

    def glance(self) -> pd.DataFrame:
        """Return the test and its effect size."""
        if self.test is None:
            raise LinealError("This table has no test. Leave out test='none'.")
        return self.test.tidy()

    def blocks(self) -> list[Block]:
        table = self._table
        row_name, column_name = table.names
        counts = _with_totals(table.counts)
        columns: list[Column] = [Words(row_name, [*map(apa.level_name, table.levels[0]), "Total"])]
        for j, level in enumerate([*map(apa.level_name, table.levels[1]), "Total"]):
            if self._percent == "none":
                spanner = either("", column_name) if j < len(table.levels[1]) else ""
                columns.append(Numbers(level, counts[:, j].tolist(), "count", spanner=spanner))
                continue
            percentages = _percentages(table.amounts, self._percent)[:, j].tolist()
            columns.append(Numbers(say("n"), counts[:, j].tolist(), "count", spanner=level))
            columns.append(Numbers("%", percentages, "percent", spanner=level))

        notes: list[str] = []
        if self._percent != "none":
            notes.append(
                say("The columns are the levels of {}. Percentages are of {}.", column_name, _BASES[self._percent])
            )
        if isinstance(table, SurveyTable):
            weighted = (
                "are unweighted" if self._percent == "none" else "are of the sample, and percentages are weighted"
            )
            notes.append(f"Counts {weighted}.")
        if self.test is None:
            notes += table.notes
        else:
            notes += [capitalised(self.test.statement.sentence), *self.test.notes]
        return [Heading(say("{} by {}", row_name, column_name)), Table(columns, notes=notes, is_rounded=True)]

    def _statements(self) -> list[Statement]:
        if self.test is not None:
            return [self.test.statement]
        size = say("N = {}", self._table.n)
        return [Statement(say("{} were counted, {}.", self._table.subject, size), size, self._table.terms)]

    def plot(self) -> "Figure":
        """Draw the counts as bars."""
        return self._table.draw("bar")


def _with_totals(counts: Array) -> Array:
    with_rows = np.column_stack([counts, counts.sum(axis=1)])
    return np.vstack([with_rows, with_rows.sum(axis=0)])


def _percentages(counts: Array, base: str) -> Array:
    """Return each count's percentage, and each total's."""
    whole = _with_totals(counts)
    divisors = {"row": whole[:, -1:], "column": whole[-1:], "total": whole[-1, -1]}
    return np.asarray(100 * whole / divisors[base])


def crosstab(
    x: str | ArrayLike,
    y: ArrayLike | Data = None,
    *,
    data: Data = None,
    percent: Percent = "row",
    test: TestName = "auto",
    correct: bool | None = None,
    level: float = 0.95,
) -> Crosstab:
    """Count two variables, with totals, percentages of each "row", "column" or the "total", and a test.

    The input is as for `chisq_test`, as is `correct`. The test is "chisq", "fisher" or "none". By default it is
    Fisher's if an expected count is under 5, and otherwise chi-squared. A `survey` has weighted percentages, and
    Rao and Scott's test.

    >>> li.crosstab("~ drv + year", li.dataset("mpg")).tidy()["percent_row"].round(1).tolist()[:2]
    [47.6, 52.4]
    """
    require_choice("percent", percent, get_args(Percent))
    require_choice("test", test, get_args(TestName))
    require_proportion("level", level)
    table = plain_or_survey_table(x, y, data)
    if not table.is_two_way:
        raise LinealError("crosstab needs two variables. Write '~ a + b', or use table_one to count one.")
    n_rows, n_columns = table.counts.shape
    if n_rows > _MOST_ROWS or n_columns > _MOST_COLUMNS:
        raise LinealError(
            f"The table would have {n_rows:,} rows and {n_columns:,} columns, and the limits are {_MOST_ROWS} and "
            f"{_MOST_COLUMNS}. Use categories, or put the variable with more levels first."
        )
    if isinstance(table, SurveyTable):
        if test == "fisher":
            raise LinealError(
                "Fisher's test does not allow for a survey's design. Leave out test=, for Rao and Scott's."
            )
        test = "chisq" if test == "auto" else test
    if test == "auto":
        test = "fisher" if correct is None and has_small_expected_count(table.counts) else "chisq"
    refuse_unused("only the chi-squared test has a correction", correct=correct is not None and test != "chisq")
    if test == "none":
        return Crosstab(table, percent, None)
    if test == "fisher":
        return Crosstab(table, percent, fisher_test_of(table, "two-sided", level))
    return Crosstab(table, percent, chisq_test_of(table, None, correct, level))
