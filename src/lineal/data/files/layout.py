"""This module finds where the table starts among a file's first rows, in text and sheets alike."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from lineal.data.files.header import (
    HeaderSearch,
    refuse_data_among_titles,
    refuse_data_as_header,
    refuse_header_among_titles,
    refuse_units,
)
from lineal.data.files.options import Options
from lineal.data.files.rows import Row, usual_width
from lineal.data.files.spellings import is_missing, is_value
from lineal.data.files.surveys import SurveyHeader, survey_header
from lineal.errors import LinealError, counted

_CELLS_TO_JUDGE_FIELD = 12


@dataclass(frozen=True)
class Layout:
    """What the first rows show of a table.

    Attributes:
        headings: An entry for each field of a row, empty where the header has none.
        lines_above_data: The number of lines before the first row of data.
        skip: The number of lines above the header.
        numeric: The fields that mostly hold numbers or dates.
        sample: The first rows of data.
        titles: The rows above the header that are not empty.
        labels: The questions of a survey's export, by field.
        export: The name of the survey tool that wrote the file, if one is recognised.
    """

    headings: list[str]
    lines_above_data: int
    skip: int
    numeric: list[int]
    sample: list[Row]
    titles: list[Row]
    labels: dict[int, str] = field(default_factory=dict)
    export: str = ""

    @property
    def width(self) -> int:
        return len(self.headings)


def find_layout(
    head: Sequence[Row], options: Options, kept: frozenset[int], *, short_header: bool = False, spare_sep: str = "\t"
) -> Layout:
    """Find the table among the first rows, of which the `kept` lines are surely data.

    `short_header` allows a header one field short, as R's write.table leaves it. `spare_sep` is a separator that
    would leave the lines whole, for a refusal to suggest.
    """
    rows = [row for row in head if row.filled and row.line > (options.skip or 0)]
    if not rows:
        raise LinealError("It holds no data. Check that it was saved, and any skip= or sheet=.")
    has_header = options.header is not False
    if has_header and (survey := survey_header(rows)):
        return _survey_layout(survey, rows, options)

    width = usual_width(rows)
    numeric = _numeric_fields(rows[1:] or rows, width)
    top = rows[0]
    if options.skip is None:
        top = HeaderSearch(rows, width, numeric).top_row(has_header=has_header)
    titles = [row for row in rows if row.line < top.line]
    table = rows[len(titles) :]
    refuse_data_among_titles(titles, top, width, numeric)
    if not numeric:
        refuse_header_among_titles(titles, table, spare_sep)

    if has_header:
        if options.header is None:
            refuse_data_as_header(top, numeric)
        sample = table[1:]
        headings = _headings(top, sample, width, short_header)
        named_numeric = [j for j in numeric if j < len(headings) and headings[j]]
        refuse_units(sample, named_numeric, kept)
        lines_above_data = top.last_line
    else:
        sample = table
        headings = _numbered_headings(sample, width)
        lines_above_data = top.line - 1
    return Layout(
        headings=_with_given_names(headings, options),
        lines_above_data=lines_above_data,
        skip=top.line - 1,
        numeric=numeric,
        sample=sample,
        titles=titles,
    )


def _survey_layout(survey: SurveyHeader, rows: list[Row], options: Options) -> Layout:
    sample = [row for row in rows if row.line > survey.last_line]
    headings = _with_given_names(survey.names, options)
    return Layout(
        headings=headings,
        lines_above_data=survey.last_line,
        skip=rows[0].line - 1,
        numeric=_numeric_fields(sample, len(headings)),
        sample=sample,
        titles=[],
        labels=survey.labels,
        export=survey.tool,
    )


def _numeric_fields(rows: Sequence[Row], width: int) -> list[int]:
    return [j for j in range(width) if _holds_values(rows, j)]


def _holds_values(rows: Sequence[Row], j: int) -> bool:
    """Tell whether at least half of a field's last few cells are values. The last are the least likely to be titles."""
    present: list[str] = []
    for row in reversed(rows):
        cell = row.cell(j)
        if not is_missing(cell):
            present.append(cell)
        if len(present) == _CELLS_TO_JUDGE_FIELD:
            break
    n_values = sum(map(is_value, present))
    return bool(present) and n_values >= len(present) / 2


def _headings(header: Row, sample: list[Row], width: int, short_header: bool) -> list[str]:
    """Return the header's cells, with blanks for row names or for empty fields at the end of the rows."""
    headings = header.cells[: max(width, header.filled[-1] + 1)]
    is_above_row_names = short_header and len(headings) == width - 1 and any(row.cell(width - 1) for row in sample)
    if is_above_row_names:
        return ["", *headings]
    # Cells beyond the header in the first row are not given headings, so that the row is refused as too long.
    if sample and any(sample[0].cells[len(headings) : width]):
        return headings
    return headings + [""] * (width - len(headings))


def _numbered_headings(sample: list[Row], width: int) -> list[str]:
    """Return V1, V2 and so on for a table with no header. A field that the first rows leave empty gets none."""
    headings = []
    for j in range(width):
        is_used = any(row.cell(j) for row in sample)
        headings.append(f"V{j + 1}" if is_used else "")
    return headings


def _with_given_names(found: list[str], options: Options) -> list[str]:
    """Return the headings, each on one line, or the user's `names` in their place.

    The user may name every field, or only those that have a heading.
    """
    headings = [unicodedata.normalize("NFC", " ".join(heading.splitlines())) for heading in found]
    if options.names is None:
        return headings
    if len(options.names) == len(headings):
        return list(options.names)
    named = [j for j, heading in enumerate(headings) if heading]
    if len(options.names) != len(named):
        raise LinealError(
            f"The option names= has {counted(len(options.names), 'name')} for {len(named)} columns. Give one to each."
        )
    for j, name in zip(named, options.names, strict=True):
        headings[j] = name
    return headings
