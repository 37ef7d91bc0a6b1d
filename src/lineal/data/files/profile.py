"""What a column's cells look like. The profiles of a table's parts add up to the whole column's."""

import datetime as dt
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lineal.data.files import strings, values
from lineal.data.files.dates import SOON, WrittenDate, latest_moment
from lineal.data.files.options import Options, as_text
from lineal.data.files.spellings import EXACT_DIGITS, MISSING, WORD, Form, Kind
from lineal.data.files.table import Cells, RawColumn

MOST_GROUPS = 20_000
_MOST_WORD_SHAPES = 2_000
_PLAIN_FORMS = {
    Form("missing"),
    Form("number"),
    Form("number", whole=True),
    Form("number", whole=True, unit="any"),
    Form("number", reading="usual"),
    Form("number", origin="stored"),
    Form("number", whole=True, origin="stored"),
}
_STORED_KINDS: dict[str, Kind] = {"b": "boolean", "M": "date", "m": "duration"}


@dataclass(frozen=True)
class Example:
    """A cell and where it is. `line` is 0 in a format that has no lines."""

    text: str
    file: str
    line: int = 0


@dataclass
class Profile:
    """The evidence on a column.

    Attributes:
        forms: The first cell of each form.
        counts: The number of cells of each form.
        missing: The number of cells that are blank, or hold a sure mark of missing.
        groups: The count of each distinct value, or None if there are too many to be groups.
        na: The first cell that reads NA, which may be Namibia.
        is_skimmed: Whether some part was only seen to be plain values, so that `groups` lacks them.
    """

    forms: dict[Form, Example] = field(default_factory=dict)
    counts: Counter[Form] = field(default_factory=Counter)
    missing: int = 0
    groups: Counter[Any] | None = field(default_factory=Counter)
    na: Example | None = None
    is_skimmed: bool = False

    def add(self, later: "Profile") -> None:
        for form, example in later.forms.items():
            self.forms.setdefault(form, example)
        self.counts.update(later.counts)
        self.missing += later.missing
        self.na = self.na or later.na
        self.is_skimmed |= later.is_skimmed
        if self.groups is not None and later.groups is not None:
            self.groups.update(later.groups)
        if later.groups is None or len(self.groups or ()) > MOST_GROUPS:
            self.groups = None

    def count(self, *kinds: str) -> int:
        return sum(count for form, count in self.counts.items() if form.kind in kinds)

    def example(self, **traits: Any) -> Example | None:
        """Return the first cell whose form has these traits."""
        for form, example in self.forms.items():
            if all(getattr(form, name) == value for name, value in traits.items()):
                return example
        return None

    @property
    def needs_closer_look(self) -> bool:
        """Skimming is enough unless some other part has values that the skimmed ones must be compared with."""
        if not self.is_skimmed or (len(self.forms) == 1 and self.example(origin="stored")):
            return False
        return not (self.forms.keys() <= _PLAIN_FORMS and self.forms.keys() != {Form("missing")})


def sure_marks(name: str, options: Options) -> set[str]:
    """Return the cells that mean missing in this column whatever its type."""
    return set(MISSING - options.real_texts) | options.missing_texts(name)


def profile_of(
    name: str, column: RawColumn, file: str, options: Options, labels: Mapping[Any, str], *, skim: bool
) -> Profile:
    """To `skim` is to stop once the cells are seen to be plain numbers."""
    if not isinstance(column, Cells):
        return _of_stored(name, column, file, options, skim and not labels)
    marks = sure_marks(name, options)
    if skim and name not in options.text:
        column.numbers = values.plain_numbers(column, marks)
        if column.numbers is not None and column.numbers.null_count < len(column.numbers):
            return _of_plain_numbers(column, file)
        if column.text is None:  # These may be missing marks among words, which a closer look would show.
            return Profile(missing=len(column.lines), is_skimmed=True)
        column.numbers = None
    return _of_cells(column, marks, file, options)


def _of_plain_numbers(cells: Cells, file: str) -> Profile:
    numbers = cells.numbers
    is_whole = pa.types.is_integer(numbers.type)
    # Floats with no mark at all, such as 1e5, are rare enough to count as having the usual one.
    form = Form("number", reading="" if is_whole else "usual", whole=is_whole)
    row = pc.index(numbers.is_valid(), True).as_py() if numbers.null_count else 0
    example = Example(str(numbers[row].as_py()), file, int(cells.lines[row]))
    counts = Counter({form: len(numbers) - numbers.null_count})
    return Profile({form: example}, counts, numbers.null_count, is_skimmed=True)


def _of_cells(cells: Cells, marks: set[str], file: str, options: Options) -> Profile:
    text = strings.without(cells.text, marks)
    profile = Profile(missing=text.null_count)
    if text.null_count > cells.text.null_count and "NA" in marks and (row := pc.index(cells.text, "NA").as_py()) >= 0:
        profile.na = Example("NA", file, int(cells.lines[row]))

    def note(form: Form, row: int, count: int) -> None:
        profile.forms.setdefault(form, Example(text[row].as_py(), file, int(cells.lines[row])))
        profile.counts[form] += count

    encoded = text.dictionary_encode()
    distinct = encoded.dictionary
    if not len(distinct):
        return profile
    positions = pc.fill_null(encoded.indices, len(distinct)).to_numpy()
    profile.groups = _groups(distinct, np.bincount(positions, minlength=len(distinct))[: len(distinct)])

    forms, of_distinct = _distinct_forms(distinct, cells, options)
    if cells.stored is not None:
        stored = [form._replace(origin="stored") for form in _stored_forms(forms)]
        forms = [form._replace(origin="text") if form.kind == "number" else form for form in forms] + stored
    of_row = np.append(of_distinct, -1)[positions]
    if cells.stored is not None:
        of_row = np.where(cells.stored & (of_row >= 0), of_row + len(forms) // 2, of_row)
    if cells.uncomputed is not None:
        forms.append(Form("formula"))
        of_row = np.where(cells.uncomputed, len(forms) - 1, of_row)
    counts = np.bincount(of_row + 1, minlength=len(forms) + 1)[1:]
    first_rows = np.zeros(len(forms) + 1, np.intp)
    first_rows[of_row[::-1]] = np.arange(len(of_row))[::-1]
    for position in sorted(np.flatnonzero(counts).tolist(), key=first_rows.__getitem__):
        note(forms[position], int(first_rows[position]), int(counts[position]))
    return profile


def _stored_forms(forms: list[Form]) -> list[Form]:
    """A number that a workbook stores has no decimal mark to doubt."""
    return [Form("number", unit=form.unit, whole=form.whole) for form in forms]


def _groups(distinct: Any, counts: Any) -> Counter[Any] | None:
    if len(distinct) > MOST_GROUPS:
        return None
    return Counter(dict(zip(distinct.to_pylist(), counts.tolist(), strict=True)))


def _distinct_forms(distinct: Any, cells: Cells, options: Options) -> tuple[list[Form], Any]:
    """Return some forms, and the position among them of each distinct cell's."""
    if len(distinct) > _MOST_WORD_SHAPES:
        first, _ = values.forms_of(distinct[:_MOST_WORD_SHAPES], cells.convention)
        if 2 * first.count(WORD) > _MOST_WORD_SHAPES:  # This is free text or identifiers, whatever the rest is.
            return [WORD], np.zeros(len(distinct), np.intp)
    forms, positions = values.forms_of(distinct, cells.convention)
    real = options.real_texts
    if not real and not any(form.kind in ("date", "duration") for form in forms):
        return forms, positions

    # A shape does not show whether a date is possible, nor which way round it is.
    numbers = {form: number for number, form in enumerate(dict.fromkeys([*forms, WORD]))}
    kinds = np.array([form.kind for form in forms])[positions]
    positions = np.array([numbers[form] for form in forms])[positions]
    dates = np.flatnonzero(kinds == "date")
    if len(dates) and values.as_iso_dates(distinct.take(dates)) is None:
        refined = (_date_form(text, options) for text in distinct.take(dates).to_pylist())
        positions[dates] = [numbers.setdefault(form, len(numbers)) for form in refined]
    if len(durations := np.flatnonzero(kinds == "duration")):
        fields = values.clock_fields(distinct.take(durations))
        positions[durations[(fields["minutes"] > 59) | (fields["seconds"] >= 61)]] = numbers[WORD]
    for position in np.flatnonzero(kinds == "missing").tolist():
        if distinct[position].as_py().lower() in {mark.lower() for mark in real}:
            positions[position] = numbers[WORD]
    return list(numbers), positions


def _date_form(text: str, options: Options) -> Form:
    date = WrittenDate.of(text)
    order = date.order
    dayfirst = options.dayfirst
    if dayfirst is None:
        dayfirst = order == "day" or (order == "either" and int(date.fields["one"] or 0) > 12)
    latest = latest_moment(options.last_year)
    try:
        moment = date.moment(dayfirst, latest)
    except (ValueError, OverflowError):
        return Form("impossible date")
    century = ""
    if date.has_short_year and options.last_year is None and moment.year < latest.year // 100 * 100:
        is_soon = moment + dt.timedelta(days=36_525) <= latest + SOON
        century = "soon" if is_soon else "far"
    reading = order if options.dayfirst is None else ""
    return Form("date", unit=str(date.offset or ""), reading=reading, century=century)


def _of_stored(name: str, column: "pd.Series[Any]", file: str, options: Options, skim: bool) -> Profile:
    """The file has declared this column's type, so its text is words whatever it looks like."""
    present = column.dropna()
    if codes := options.missing_texts(name):
        present = present[~present.isin([*codes, *options.missing_numbers(name)])]
    profile = Profile(missing=len(column) - len(present))
    if not len(present):
        return profile
    form = Form(_STORED_KINDS[column.dtype.kind], origin="stored") if column.dtype.kind in _STORED_KINDS else WORD
    if column.dtype.kind in "fiu":
        is_whole = column.dtype.kind != "f"
        is_long = is_whole and max(-int(present.min()), int(present.max())) >= 10**EXACT_DIGITS
        form = Form("number", whole=is_whole, digits="long" if is_long else "", origin="stored")
    first = present.iloc[0]
    profile.forms[form] = Example(as_text(first) if isinstance(first, float) else str(first), file)
    profile.counts[form] = len(present)
    if form != WORD and skim:
        profile.is_skimmed = True
    elif form == WORD and not isinstance(first, str):
        profile.groups = None
    else:
        counts = present.value_counts(sort=False)
        profile.groups = Counter(counts[counts > 0].to_dict()) if len(counts) <= MOST_GROUPS else None
    return profile
