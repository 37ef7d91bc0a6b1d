"""The columns of a table, which hold values with their meaning. A style decides how to write them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

Style: TypeAlias = Literal["console", "paper"]
Alignment: TypeAlias = Literal["left", "point", "centre"]
Meaning: TypeAlias = Literal[
    "estimate",  # A quantity in the data's units, of which even a small value matters
    "ratio",  # An estimate whose null value is 1
    "descriptive",  # A mean, an SD or their like, whose `precision` holds the SDs
    "amount",  # A quantity such as a sum of squares, of which a small value is as good as none
    "statistic",
    "bounded",  # A quantity that cannot exceed 1, such as a correlation
    "index",  # The same, but one whose third decimal matters, such as an index of fit
    "criterion",  # A quantity such as AIC, of which only differences matter
    "p",
    "df",
    "count",
    "percent",
]


class Stub(NamedTuple):
    """What a row is of.

    Attributes:
        name: What the console calls it, such as R's name for a coefficient. If empty, the console follows the paper.
        label: What a paper calls it.
        group: The heading, such as a factor's label, under which a paper indents it.
        reference: The group's level that has no row of its own.
        is_comparison: Whether the group compares two outcomes, so that a sentence names it last.
        is_part: Whether the group is a part of the model, which a sentence also names last.
    """

    name: str
    label: str
    group: str = ""
    reference: str = ""
    is_comparison: bool = False
    is_part: bool = False

    @property
    def in_full(self) -> str:
        """The row's name where it has no heading above it, as in a sentence."""
        if self.is_part:
            return self.label + " in the " + self.group.lower()
        if self.is_comparison:
            return self.label + " for " + self.group
        if self.reference:
            return self.group + " (" + self.label + " vs. " + self.reference + ")"
        return self.group + " (" + self.label + ")" if self.group else self.label


class Precision(NamedTuple):
    """Estimates with their errors and limits, which together say how many decimals mean anything.

    Rows in different `units` do not share their decimals.
    """

    estimates: Sequence[float]
    errors: Sequence[float] | None = None
    lows: Sequence[float] | None = None
    highs: Sequence[float] | None = None
    units: Sequence[str] | None = None

    def rows(self) -> list[tuple[float, ...]]:
        """Return each estimate with its error and limits, which are NaN where there are none."""
        unknown = [math.nan] * len(self.estimates)
        columns = self.estimates, self.errors, self.lows, self.highs
        return list(zip(*(unknown if column is None else column for column in columns), strict=True))


@dataclass(frozen=True)
class Stubs:
    """The first column of a table."""

    heading: str
    rows: Sequence[Stub]
    spanner: str = ""
    only: Style | None = None


@dataclass(frozen=True)
class Words:
    """A column of text. `spanner` is a heading that it shares with its neighbours."""

    heading: str
    cells: Sequence[str]
    align: Alignment = "left"
    spanner: str = ""
    only: Style | None = None


@dataclass(frozen=True)
class Numbers:
    """A column of numbers.

    Attributes:
        heading: The column's own heading.
        values: The numbers, which are NaN where there is none.
        meaning: What kind of quantity they are.
        precision: For estimates and their errors, what decides the decimals.
        decimals: A number of decimals that the user has asked for.
        p_values: The tests whose stars follow the numbers.
        in_brackets: Whether each number stands in brackets.
        marks_missing: Whether a missing number is marked, as one that could not be estimated is, or left blank.
            It may be given row by row.
        spanner: A heading that the column shares with its neighbours.
        only: The one style that shows the column, if not both do.
        is_bold: Whether a paper sets each number in bold.
    """

    heading: str
    values: Sequence[float]
    meaning: Meaning
    precision: Precision | None = None
    decimals: int | None = None
    p_values: Sequence[float] | None = None
    in_brackets: bool = False
    marks_missing: bool | Sequence[bool] = False
    spanner: str = ""
    only: Style | None = None
    is_bold: Sequence[bool] = ()


@dataclass(frozen=True)
class Intervals:
    """Confidence intervals, which are two columns in the console and one in a paper."""

    low: Numbers
    high: Numbers
    level: float
    spanner: str = ""
    only: Style | None = None


Column: TypeAlias = Stubs | Words | Numbers | Intervals


def intervals(
    lows: Sequence[float],
    highs: Sequence[float],
    level: float,
    meaning: Meaning,
    precision: Precision | None = None,
    decimals: int | None = None,
) -> Intervals:
    low = Numbers("Lower", lows, meaning, precision, decimals)
    high = Numbers("Upper", highs, meaning, precision, decimals)
    return Intervals(low, high, level)
