"""Where the table lies among a file's rows: titles above it, its header, notes below it. Text and sheets alike."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise

from lineal.data.files.options import Options
from lineal.data.files.rows import Row
from lineal.data.files.spellings import is_missing, is_value, is_word
from lineal.data.files.surveys import survey_header
from lineal.errors import LinealError, counted, listing

_SAMPLE_ROWS = 60
_MOST_HEADER_ROWS = 50
_NOTE = re.compile(r"[#*†]+ |\*+[^\W\d]|(notes?|sources?|quelle|fuente)\s*[:.]|(generated|exported) ", re.IGNORECASE)
_YEAR = re.compile(r"(19|20)\d\d")


@dataclass(frozen=True)
class Layout:
    """What the first rows show of a table.

    Attributes:
        headings: An entry for each field of a row, empty where the header has none.
        above: The last line before the data.
        skip: The number of lines above the header.
        numeric: The fields that mostly hold numbers or dates.
        sample: The first rows of data.
        titles: The rows above the header that are not empty.
        labels: The questions of a survey's export, by field.
        export: The name of the survey tool that wrote the file, if one is recognised.
    """

    headings: list[str]
    above: int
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
    if options.header is not False and (survey := survey_header(rows)):
        sample = [row for row in rows if row.line > survey.last_line]
        headings = _with_given_names(survey.names, options)
        numeric = _numeric_fields(sample, len(headings))
        return Layout(headings, survey.last_line, rows[0].line - 1, numeric, sample, [], survey.labels, survey.tool)

    width = usual_width(rows)
    numeric = _numeric_fields(rows[1:] or rows, width)
    header = rows[0] if options.skip is not None else _find_header(rows, width, numeric, options)
    titles = [row for row in rows if row.line < header.line]
    _refuse_data_among_titles(titles, header, width, numeric)
    if not numeric:
        _refuse_header_among_titles(titles, rows[len(titles) :], spare_sep)
    if options.header is False:
        sample = rows[len(titles) :]
        headings = [f"V{j + 1}" if any(row.cell(j) for row in sample) else "" for j in range(width)]
        return Layout(_with_given_names(headings, options), header.line - 1, header.line - 1, numeric, sample, titles)

    if options.header is None and looks_like_data(header, numeric) and not _has_years(header, numeric):
        raise LinealError(
            f"Line {header.line} looks like data, not a header: {listing(header.cells, 4)}. Pass header=False (with "
            "names=[...]) if there is no header, header=True if this is it, or skip= for the lines above it."
        )
    sample = rows[len(titles) + 1 :]
    headings = _headings(header, sample, width, short_header)
    _refuse_units(sample, [j for j in numeric if j < len(headings) and headings[j]], kept)
    return Layout(_with_given_names(headings, options), header.last_line, header.line - 1, numeric, sample, titles)


def usual_width(rows: Sequence[Row]) -> int:
    """Return the commonest number of fields. The first third of the rows is left aside, as it may be titles."""
    return Counter(len(row.cells) for row in rows[len(rows) // 3 :]).most_common(1)[0][0]


def _numeric_fields(rows: Sequence[Row], width: int) -> list[int]:
    def mostly_values(j: int) -> bool:
        present: list[str] = []
        for row in reversed(rows):
            if not is_missing(cell := row.cell(j)):
                present.append(cell)
            if len(present) == 12:
                break
        return 2 * sum(map(is_value, present)) >= len(present) > 0

    return [j for j in range(width) if mostly_values(j)]


def _words(row: Row, numeric: Sequence[int]) -> int:
    return sum(is_word(row.cell(j)) for j in numeric)


def looks_like_data(row: Row, numeric: Sequence[int]) -> bool:
    """Tell whether a row has values, and no words, in the fields that hold values."""
    return any(is_value(row.cell(j)) for j in numeric) and not _words(row, numeric)


def _is_setting(row: Row) -> bool:
    """Tell whether a row is a comment, or a title of the form "Date:, 2024-01-01"."""
    first = row.cells[row.filled[0]]
    return (first.endswith(":") and len(row.filled) <= 2) or first.startswith("# ")


def _has_years(row: Row, numeric: list[int]) -> bool:
    """Tell whether a row is a wide table's header: country, 2019, 2020."""
    cells = [row.cell(j) for j in numeric]
    return len(set(cells)) == len(cells) > 1 and cells == sorted(cells) and all(map(_YEAR.fullmatch, cells))


def _find_header(rows: list[Row], width: int, numeric: list[int], options: Options) -> Row:
    """Of the rows that span the table above its first full row of data, take the one that names most numbers."""
    used = sorted({j for row in rows[len(rows) // 3 :][-_SAMPLE_ROWS:] for j in row.filled if j < width})

    def reach(row: Row) -> int:
        """Count the table's fields that a row fills. The first is left aside, as row names have no heading."""
        shift = 1 if len(row.cells) == width - 1 > 1 else 0
        return len({j + shift for j in row.filled}.intersection(used[1:] or used))

    def spans(row: Row) -> bool:
        if _is_setting(row) or row.filled[-1] >= width:
            return False
        # With no numbers to go by, only a lone cell is surely a title.
        return 2 * reach(row) > len(used) - 1 if numeric else reach(row) > 0

    spanning = list(islice(filter(spans, rows), _MOST_HEADER_ROWS)) or rows
    if not numeric:
        return _first_or_wider(rows, spanning[0], width)
    if options.header is False:
        return next((row for row in rows if looks_like_data(row, numeric) and not _is_setting(row)), spanning[0])
    first = next((i for i, row in enumerate(spanning) if any(is_value(row.cell(j)) for j in numeric)), 0)
    candidates = spanning[:first] if looks_like_data(spanning[first], numeric) else spanning[: first + 1]
    if not candidates:
        return _sparse_header(rows, width, numeric) or _first_or_wider(rows, spanning[0], width, numeric)

    # A title as wide as the header is told from it by the gap between them.
    after_gap = {below.line for above, below in pairwise(rows) if below.line > above.last_line + 1}
    set_off = [row for row in candidates if row.line in after_gap and _words(row, numeric) >= len(numeric) - 1]
    if set_off and reach(set_off[-1]) == max(map(reach, candidates)):
        return set_off[-1]
    # A header above row names is one field short, so its last word lies over no number.
    return max(candidates, key=lambda row: (_words(row, numeric) + (len(row.cells) == width - 1), reach(row)))


def _sparse_header(rows: list[Row], width: int, numeric: list[int]) -> Row | None:
    """Return the row just above the first data if it names every field of numbers, whatever else it leaves blank."""
    for above, row in pairwise(rows):
        if looks_like_data(row, numeric) and not _is_setting(row):
            is_whole = len(above.cells) == width and _distance(above, row) == 1 and not _is_setting(above)
            return above if is_whole and _words(above, numeric) == len(numeric) else None
    return None


def _first_or_wider(rows: list[Row], first: Row, width: int, numeric: Sequence[int] = ()) -> Row:
    """A row of words just above the first spanning row is a header that the rows are too short or too full for."""
    for row in rows:
        if row.last_line == first.line - 1 and (len(row.filled) > 1 or len(row.cells) == width - 1 > 0):
            names_numbers = _words(row, numeric) > 0
            if names_numbers or (len(row.cells) > width and not _is_setting(row)):
                return row
    return first


def _refuse_data_among_titles(titles: list[Row], header: Row, width: int, numeric: list[int]) -> None:
    """A gap may set off a title that holds a number, but not a row that is full of them."""
    for row in titles:
        if _is_setting(row) or len(row.cells) != width or not looks_like_data(row, numeric):
            continue
        is_lone = len(row.filled) == 1 and row is titles[0]
        is_set_off = titles[-1].last_line < header.line - 1
        if not (is_lone or is_set_off) or looks_like_data(header, numeric):
            raise LinealError(
                f"Line {row.line} looks like data, but lies above what looks like the header, on line {header.line}. "
                "Pass skip= with the number of lines above the header, or header=False if there is none."
            )


def _refuse_header_among_titles(titles: list[Row], table: list[Row], spare_sep: str) -> None:
    """In a table of words any row could be the header, so only a gap or a mark shows that a line above is a title."""
    step = min((_distance(above, below) for above, below in pairwise(table)), default=1)  # Lines may be double-spaced.
    top = table[0]
    for row in reversed(titles):
        if _is_setting(row) or row.text == "#" or _distance(row, top) > step:
            break
        top = row
    if top is table[0]:
        return
    as_header = f"skip={top.line - 1} if it is the header"
    if len(top.cells) == 1:
        as_header = f"skip={top.line - 1} and sep={spare_sep!r} if it is the header of a single column"
    raise LinealError(
        f"Line {top.line} ({listing(filter(None, top.cells), 4)}) could be a title or the header, for the table has "
        f"no numbers to tell by. Pass skip={table[0].line - 1} if it is a title, or {as_header}."
    )


def _distance(above: Row, below: Row) -> int:
    return below.line - above.last_line


def _headings(header: Row, sample: list[Row], width: int, short_header: bool) -> list[str]:
    headings = header.cells[: max(width, header.filled[-1] + 1)]
    if short_header and len(headings) == width - 1 and any(row.cell(width - 1) for row in sample):
        headings = ["", *headings]
    elif not any(row.cell(j) for row in sample[:1] for j in range(len(headings), width)):
        headings += [""] * (width - len(headings))
    return headings


def _refuse_units(sample: list[Row], numeric: list[int], kept: frozenset[int]) -> None:
    odd = []
    for row in sample[: min(5, len(sample) - 1)]:
        if row.line in kept or any(is_value(row.cell(j)) for j in numeric):
            break
        if _words(row, numeric):
            odd.append(row)
    if odd:
        lines = [row.line for row in odd]
        raise LinealError(
            f"Line {lines[0]} has words where the columns hold numbers ({listing(filter(None, odd[0].cells), 4)}), "
            f"like a row of units or a second header. Pass drop_lines={lines} to leave it out, skip={lines[0] - 1} if "
            f"it is the header, or keep_lines={lines} if it is data."
        )


def _with_given_names(found: list[str], options: Options) -> list[str]:
    headings = [unicodedata.normalize("NFC", " ".join(heading.splitlines())) for heading in found]
    if options.names is None:
        return headings
    named = [j for j, heading in enumerate(headings) if heading or len(options.names) == len(headings)]
    if len(options.names) != len(named):
        raise LinealError(
            f"The option names= has {counted(len(options.names), 'name')} for {len(named)} columns. Give one to each."
        )
    for j, name in zip(named, options.names, strict=True):
        headings[j] = name
    return headings


def notes_below(tail: Sequence[Row], layout: Layout, kept: frozenset[int]) -> list[Row]:
    """Return the notes under the table: sentences that are marked as notes, or that a gap sets off."""
    sentences: list[Row] = []
    notes: list[Row] = []
    for row in reversed(tail):
        if not row.filled:
            notes = list(sentences)
        elif row.line in kept or not _is_sentence(row, layout):
            break
        else:
            sentences.insert(0, row)
            if is_marked_note(row) or row.filled[0] in layout.numeric:
                notes = list(sentences)
    return notes


def is_marked_note(row: Row) -> bool:
    return _NOTE.match(row.text) is not None


def _is_sentence(row: Row, layout: Layout) -> bool:
    """A separator in a note splits it, so a row that has no values and the wrong number of fields counts too."""
    if sum(map(bool, layout.headings)) == 1 and not layout.numeric:
        return False
    is_whole = len(row.cells) == layout.width
    first = row.cells[row.filled[0]]
    if not is_word(first):
        return False
    if not is_whole and is_marked_note(row):
        return True
    if len(row.filled) > 1:
        return not is_whole and not any(map(is_value, row.cells)) and row.text.count(" ") >= 3
    leftmost = min((each.filled[0] for each in layout.sample), default=0)
    if row.filled[0] > leftmost:
        return False
    return bool(_NOTE.match(first)) or ": " in first or first.count(" ") >= (3 if is_whole else 1)
