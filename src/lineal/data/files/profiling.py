"""This module makes the profile of one part of a column."""

import datetime as dt
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lineal.data.files import strings, values
from lineal.data.files.dates import LAST_MINUTE, SECONDS_LIMIT, WrittenDate, century_of, latest_moment
from lineal.data.files.options import Options, as_text
from lineal.data.files.profile import MOST_GROUPS, Example, Profile
from lineal.data.files.spellings import EXACT_DIGITS, WORD, Century, Convention, Form, Kind
from lineal.data.files.table import Cells, RawColumn
from lineal.data.files.values import CodedForms
from lineal.numerics.arrays import Array

_FREE_TEXT_SAMPLE = 2_000
_KINDS_OF_DTYPES: dict[str, Kind] = {"b": "boolean", "M": "date", "m": "duration"}
_DECADE = dt.timedelta(days=3_653)
_CENTURY = dt.timedelta(days=36_525)


def profile_of(
    name: str, column: RawColumn, file: str, options: Options, labels: Mapping[Any, str], *, skim: bool
) -> Profile:
    """Return the profile of a part of a column. With `skim`, stop once the cells are seen to be plain numbers."""
    if not isinstance(column, Cells):
        return _of_stored(name, column, file, options, skim=skim and not labels)
    marks = options.missing_marks(name)
    if skim and name not in options.text:
        numbers = values.plain_numbers(column, marks)
        if numbers is not None and numbers.null_count < len(numbers):
            column.numbers = numbers
            return _of_plain_numbers(column, file)
        if column.text is None:  # These may be missing marks among words, which a closer look would show.
            return Profile(missing=len(column.lines), is_skimmed=True)
    return _of_cells(column, marks, file, options)


def _of_plain_numbers(cells: Cells, file: str) -> Profile:
    numbers = cells.numbers
    is_whole = pa.types.is_integer(numbers.type)
    # Floats with no mark at all, such as 1e5, are rare enough to count as having the usual one.
    form = Form("number", reading="" if is_whole else "usual", whole=is_whole)
    first_row = pc.index(numbers.is_valid(), True).as_py() if numbers.null_count else 0
    example = Example(str(numbers[first_row].as_py()), file, int(cells.lines[first_row]))
    counts = Counter({form: len(numbers) - numbers.null_count})
    return Profile({form: example}, counts, numbers.null_count, is_skimmed=True)


def _of_cells(cells: Cells, marks: set[str], file: str, options: Options) -> Profile:
    """Return the full profile of cells, among which the `marks` mean missing."""
    text = strings.without(cells.text, marks)
    profile = Profile(missing=text.null_count)
    if text.null_count > cells.text.null_count and "NA" in marks:
        row = pc.index(cells.text, "NA").as_py()
        if row >= 0:
            profile.na = Example("NA", file, int(cells.lines[row]))

    encoded = text.dictionary_encode()
    distinct = encoded.dictionary
    if not len(distinct):
        return profile
    # Each row gets the position of its value among the distinct ones, and a missing row the position after the last.
    positions = pc.fill_null(encoded.indices, len(distinct)).to_numpy()
    profile.groups = _groups(distinct, positions)

    of_distinct = _forms_of_distinct(distinct, cells.convention, options)
    profile.has_inexact = _has_inexact(distinct, of_distinct)
    forms, codes = _forms_of_rows(cells, of_distinct, positions)
    counts = np.bincount(codes + 1, minlength=len(forms) + 1)[1:]
    first_rows = _first_rows(codes, len(forms))
    used_codes = np.flatnonzero(counts).tolist()
    for code in sorted(used_codes, key=lambda code: first_rows[code]):
        row = int(first_rows[code])
        profile.forms.setdefault(forms[code], Example(text[row].as_py(), file, int(cells.lines[row])))
        profile.counts[forms[code]] += int(counts[code])
    return profile


def _groups(distinct: pa.StringArray, positions: Array) -> Counter[Any] | None:
    """Return the count of each distinct value, or None if there are too many to be groups."""
    if len(distinct) > MOST_GROUPS:
        return None
    counts = np.bincount(positions, minlength=len(distinct))[: len(distinct)]
    return Counter(dict(zip(distinct.to_pylist(), counts.tolist(), strict=True)))


def _has_inexact(distinct: pa.StringArray, of_distinct: CodedForms) -> bool:
    """Tell whether a float would change the whole part of any of the distinct cells."""
    is_long_form = np.array([bool(form.digits) for form in of_distinct.forms])
    if not is_long_form.any():
        return False
    return values.would_floats_round(distinct.filter(is_long_form[of_distinct.codes]))


def _first_rows(codes: Array, n_codes: int) -> Array:
    """Return the first row in which each code occurs."""
    first_rows = np.zeros(n_codes + 1, np.intp)  # The extra entry takes the rows whose code is −1.
    # The last assignment to an entry wins, so the rows are given in reverse.
    first_rows[codes[::-1]] = np.arange(len(codes))[::-1]
    return first_rows


def _forms_of_rows(cells: Cells, of_distinct: CodedForms, positions: Array) -> CodedForms:
    """Return the form of each row, with what a workbook knows of its cell. A missing row has the code −1."""
    forms = of_distinct.forms
    codes = np.append(of_distinct.codes, -1)[positions]
    if cells.stored is not None:
        if_text = [form._replace(origin="text") if form.kind == "number" else form for form in forms]
        # A number that a workbook stores has no decimal mark to doubt.
        if_stored = [Form("number", unit=form.unit, whole=form.whole, origin="stored") for form in forms]
        codes = np.where(cells.stored & (codes >= 0), codes + len(if_text), codes)
        forms = if_text + if_stored
    if cells.uncomputed is not None:
        codes = np.where(cells.uncomputed, len(forms), codes)
        forms = [*forms, Form("formula")]
    return CodedForms(forms, codes)


def _forms_of_distinct(distinct: pa.StringArray, convention: Convention, options: Options) -> CodedForms:
    """Return the form of each distinct cell."""
    if _is_free_text(distinct, convention):
        return CodedForms([WORD], np.zeros(len(distinct), np.intp))
    by_shape = values.forms_of(distinct, convention)
    if options.real_texts or any(form.kind in ("date", "duration") for form in by_shape.forms):
        return _refined(by_shape, distinct, options)
    return by_shape


def _is_free_text(distinct: pa.StringArray, convention: Convention) -> bool:
    """Tell whether the first distinct cells are so many different words that the rest need not be looked at."""
    if len(distinct) <= _FREE_TEXT_SAMPLE:
        return False
    sample = values.forms_of(distinct[:_FREE_TEXT_SAMPLE], convention)
    return sample.forms.count(WORD) > _FREE_TEXT_SAMPLE / 2


def _refined(by_shape: CodedForms, distinct: pa.StringArray, options: Options) -> CodedForms:
    """Add to the forms what a shape does not show, such as whether a date is possible and which way round it is."""
    code_of = {form: code for code, form in enumerate(dict.fromkeys([*by_shape.forms, WORD]))}
    kinds = np.array([form.kind for form in by_shape.forms])[by_shape.codes]
    codes = np.array([code_of[form] for form in by_shape.forms])[by_shape.codes]

    dates = np.flatnonzero(kinds == "date")
    if len(dates) and values.as_iso_dates(distinct.take(dates)) is None:
        date_forms = (_date_form(text, options) for text in distinct.take(dates).to_pylist())
        codes[dates] = [code_of.setdefault(form, len(code_of)) for form in date_forms]

    durations = np.flatnonzero(kinds == "duration")
    if len(durations):
        fields = values.clock_fields(distinct.take(durations))
        is_impossible = (fields.minutes > LAST_MINUTE) | (fields.seconds >= SECONDS_LIMIT)
        codes[durations[is_impossible]] = code_of[WORD]

    declared_real = {mark.lower() for mark in options.real_texts}
    for position in np.flatnonzero(kinds == "missing").tolist():
        if distinct[position].as_py().lower() in declared_real:
            codes[position] = code_of[WORD]
    return CodedForms(list(code_of), codes)


def _date_form(text: str, options: Options) -> Form:
    date = WrittenDate.of(text)
    dayfirst = date.suggests_dayfirst if options.dayfirst is None else options.dayfirst
    latest = latest_moment(options.last_year)
    try:
        moment = date.moment(dayfirst, latest)
    except (ValueError, OverflowError):
        return Form("impossible date")
    century: Century = ""
    if date.has_short_year and options.last_year is None and moment.year < century_of(latest):
        in_this_century = moment + _CENTURY
        century = "soon" if in_this_century <= latest + _DECADE else "far"
    offset = date.offset
    return Form(
        "date",
        unit=str(offset) if offset else "",
        reading=date.order if options.dayfirst is None else "",
        century=century,
    )


def _of_stored(name: str, column: "pd.Series[Any]", file: str, options: Options, *, skim: bool) -> Profile:
    """Return the profile of a column whose type the file declares. Its text is words, whatever it looks like."""
    present = column.dropna()
    if codes := options.missing_codes(name):
        present = present[~codes.among(present)]
    profile = Profile(missing=len(column) - len(present))
    if not len(present):
        return profile
    form = _stored_form(present)
    first = present.iloc[0]
    first_text = as_text(first) if isinstance(first, float) else str(first)
    profile.forms[form] = Example(first_text, file)
    profile.counts[form] = len(present)
    if form.digits:
        integers = present.to_numpy(np.uint64 if present.dtype.kind == "u" else np.int64)
        profile.has_inexact = values.would_floats_round_integers(integers)
    if form != WORD and skim:
        profile.is_skimmed = True
    elif form == WORD and not isinstance(first, str):
        profile.groups = None
    else:
        counts = present.value_counts(sort=False)
        profile.groups = Counter(counts[counts > 0].to_dict()) if len(counts) <= MOST_GROUPS else None
    return profile


def _stored_form(present: "pd.Series[Any]") -> Form:
    """Return the one form that all the values of a column with a declared type have."""
    dtype_kind = present.dtype.kind
    if dtype_kind in _KINDS_OF_DTYPES:
        return Form(_KINDS_OF_DTYPES[dtype_kind], origin="stored")
    if dtype_kind == "f":
        return Form("number", origin="stored")
    if dtype_kind in "iu":
        largest = max(-int(present.min()), int(present.max()))
        return Form("number", whole=True, digits="long" if largest >= 10**EXACT_DIGITS else "", origin="stored")
    return WORD
