"""This module decides a column's type, once, from the profile of all its cells."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace
from typing import Literal

import pyarrow as pa

from lineal.data.doubts import Doubt, DoubtSubject, are_numbers_with_stray_words, case_twins
from lineal.data.files.column_types import ColumnType
from lineal.data.files.options import Options, as_text
from lineal.data.files.profile import Example, Profile
from lineal.data.files.spellings import MISSING_AMONG_VALUES, Convention, Form, form_of
from lineal.data.files.values import as_numbers
from lineal.errors import listing

ValueKind = Literal["number", "date", "duration"]

_NOUNS: dict[ValueKind, str] = {"number": "numbers", "date": "dates", "duration": "times"}
_TWO_CAPITALS = re.compile(r"[A-Z]{2}")
_CENSORED = re.compile(r"[<>≤≥]=? ?-?[\d.,]")  # A value beyond a limit of detection is written as <5.
_NOT_IN_PLAIN_NUMBER = re.compile(r"[^\d.eE+-]")
_UNSIGNED_NUMBER = re.compile(r"\d+(\.\d+)?", re.ASCII)
_LONGEST_QUOTED_CELL = 40
_LEAST_MEAN_GROUP_SIZE = 1.5  # Text whose values repeat less often than this is free text, and not groups.
_TELLING_COUNTRY_CODES = 3


class TypeChoice:
    """The choice of one column's type. Where there are several files, a message names the one that a cell is in."""

    def __init__(self, name: str, profile: Profile, options: Options, *, has_several_files: bool) -> None:
        self.name = name
        self.profile = profile
        self.options = options
        self.has_several_files = has_several_files
        self._text_remedy = f"pass text=['{name}'] to use it as groups"

    def decided(self) -> ColumnType:
        """Return the type. A column that could mean two things is text with a doubt."""
        profile = self.profile
        if not profile.forms:
            return ColumnType("empty")
        if formula := profile.example(kind="formula"):
            return self._doubtful(
                f"has a formula with no stored value, {self._quoted(formula)}. Open the workbook in a spreadsheet "
                "program and save it, so that the formulas are worked out",
                about="value",
                cells=[formula],
            )
        if self.name in self.options.text:
            return self._text()

        counts: dict[ValueKind, int] = {
            "number": profile.count("number"),
            "date": profile.count("date", "impossible date"),
            "duration": profile.count("duration"),
        }
        commonest = max(counts, key=lambda kind: counts[kind])
        if not counts[commonest]:
            if profile.count("boolean") and not profile.count("word"):
                return ColumnType("boolean", has_missing=self._has_missing)
            return self._text()
        if profile.count("word", "boolean"):
            return self._values_and_words(commonest, counts[commonest])
        for kind, count in counts.items():
            if count and kind != commonest:
                odd = profile.example(kind=kind) or profile.example(kind="impossible date")
                return self._mixture(commonest, odd)
        if commonest == "number":
            return self._numbers()
        if commonest == "date":
            return self._dates()
        return self._durations()

    @property
    def _has_missing(self) -> bool:
        return bool(self.profile.missing or self.profile.count("missing"))

    def _quoted(self, example: Example | None) -> str:
        """Return a cell and its place, for a message."""
        assert example is not None
        text = example.text
        if len(text) > _LONGEST_QUOTED_CELL:
            text = text[: _LONGEST_QUOTED_CELL - 1] + "…"
        phrase = f"'{text}'"
        if example.line:
            phrase += f" on line {example.line}"
        if self.has_several_files:
            preposition = "of" if example.line else "in"
            phrase += f" {preposition} '{example.file}'"
        return phrase

    def _doubtful(self, complaint: str, *, cells: list[Example | None], about: DoubtSubject = "type") -> ColumnType:
        """Return the type of a column that is kept as text, with a doubt about these cells."""
        texts = [cell.text for cell in cells if cell]
        doubt = Doubt(message=f"Column '{self.name}' {complaint}.", about=about, cells=texts)
        return ColumnType("text", doubt=doubt)

    def _mixture(self, kind: ValueKind, odd: Example | None, about: DoubtSubject = "type") -> ColumnType:
        """Return the doubtful type of a column whose cells are of one kind but for some, such as `odd`."""
        assert odd is not None
        odd_text = odd.text[:_LONGEST_QUOTED_CELL]
        last_remedy = "use factor() if the values name groups" if about == "word" else self._text_remedy
        return self._doubtful(
            f"is {_NOUNS[kind]} but for {self._quoted(odd)}. Mend that cell, pass na={{'{self.name}': [{odd_text!r}]}} "
            f"if it means missing, or {last_remedy}",
            cells=[odd],
            about=about,
        )

    def _values_and_words(self, kind: ValueKind, value_cells: int) -> ColumnType:
        """Return the type of a column that has both: plain text, or doubtful text if the words look like slips."""
        if not self._are_words_stray(kind, value_cells):
            return self._text()
        odd = self.profile.example(kind="word") or self.profile.example(kind="boolean")
        # A formula's as.numeric() reads only plain numbers, and would lose the others.
        can_formula_settle = kind == "number" and self._are_numbers_plain()
        return self._mixture(kind, odd, "word" if can_formula_settle else "type")

    def _are_words_stray(self, kind: ValueKind, value_cells: int) -> bool:
        """Tell whether the words are slips in a column of values, rather than categories like the rest."""
        word_cells = self.profile.count("word", "boolean")
        if kind != "number" or self.profile.groups is None:
            return value_cells >= word_cells
        kinds = {text: form_of(text, Convention()).kind for text in map(as_text, self.profile.groups)}
        words = [text for text in kinds if kinds[text] in ("word", "boolean")]
        numbers = [text for text in kinds if kinds[text] == "number"]
        if not words:  # The stray cell is a number under a decimal mark that the user has ruled out.
            return True
        if are_numbers_with_stray_words(words, word_cells, numbers, value_cells):
            return True
        # "<5" among a few numbers is a category only if the numbers repeat, as categories do.
        numbers_repeat = value_cells >= 2 * len(numbers)
        return all(map(_CENSORED.match, words)) and len(words) < len(numbers) and not numbers_repeat

    def _are_numbers_plain(self) -> bool:
        """Tell whether the numbers have no units, no decimal commas and no separators of thousands."""
        for form, example in self.profile.forms.items():
            if form.kind != "number":
                continue
            if form.unit not in ("", "any") or _NOT_IN_PLAIN_NUMBER.search(example.text):
                return False
        return True

    def _numbers(self) -> ColumnType:
        """Return the type of a column whose cells are all numbers."""
        forms = [form for form in self.profile.forms if form.kind == "number"]
        if self._are_codes(forms):
            return replace(self._text(), note=f"Column '{self.name}' holds codes, which are kept as they were typed.")
        units = list(dict.fromkeys(form.unit for form in forms if form.unit != "any"))
        if doubtful := self._doubt_about_units(units) or self._doubt_about_mark(forms):
            return doubtful
        has_other_mark = self.profile.example(reading="other") is not None
        if "%" in units:
            warning = (
                f"Column '{self.name}' is in percent, so 12% is read as 0.12. Pass text=['{self.name}'] to keep it."
            )
            return ColumnType("number", other_mark=has_other_mark, warning=warning)
        if not all(form.whole for form in forms):
            return ColumnType("number", other_mark=has_other_mark)
        is_long = any(form.digits for form in forms)
        return ColumnType("long" if is_long else "whole", has_missing=self._has_missing)

    def _are_codes(self, forms: list[Form]) -> bool:
        """Tell whether reading the cells as numbers would merge some that differ, or undo what a workbook keeps."""
        if all(form.whole for form in forms):
            if any(form.digits == "too long" for form in forms):
                return True
        elif self.profile.has_inexact:  # Large measurements end in zeros, and a float holds them.
            return True

        if any(form.padded and form.origin == "text" for form in forms):
            return True
        has_padded = any(form.padded for form in forms)
        if self.profile.groups is None:
            return has_padded
        origins = {form.origin for form in forms}
        is_text_in_workbook = "text" in origins and "stored" not in origins
        if not (has_padded or is_text_in_workbook):
            return False
        texts = [text for text in map(as_text, self.profile.groups) if _UNSIGNED_NUMBER.fullmatch(text)]
        numbers = as_numbers(pa.array(texts, pa.string()), ".").to_pylist()
        return len(set(numbers)) < len(set(texts))

    def _doubt_about_units(self, units: list[str]) -> ColumnType | None:
        """Return a doubtful type if the numbers have two different signs, or if only some are in percent."""
        signs = [unit for unit in units if unit]
        if len(signs) > 1:
            clashing = signs[:2]
        elif "%" in units and len(units) > 1:
            clashing = units[:2]
        else:
            return None
        first, second = (self.profile.example(kind="number", unit=unit) for unit in clashing)
        return self._doubtful(
            f"mixes {self._quoted(first)} with {self._quoted(second)}, which may not be in one unit. Write "
            f"them alike, or {self._text_remedy}",
            cells=[first, second],
        )

    def _doubt_about_mark(self, forms: list[Form]) -> ColumnType | None:
        """Return a doubtful type if the numbers leave it unclear which mark is the decimal one."""
        example = self.profile.example
        readings = {form.reading for form in forms}
        if "list" in readings and "other" not in readings:
            choices = example(reading="list")
            return self._doubtful(
                f"has {self._quoted(choices)}, which could be a decimal or a list of choices. Pass "
                f"decimal=',' if the file has decimal commas, or {self._text_remedy}",
                cells=[choices],
            )
        if "usual" in readings and "other" in readings:
            usual = example(reading="usual")
            other = example(reading="other")
            return self._doubtful(
                f"has two decimal marks, in {self._quoted(usual)} and {self._quoted(other)}. Write them alike, or "
                f"{self._text_remedy}",
                cells=[usual, other],
            )
        if example(origin="stored"):
            unclear = example(reading="either") or example(reading="likely")
        elif "usual" in readings or "other" in readings:  # Another cell settles the mark.
            unclear = None
        else:
            unclear = example(reading="either")
        if unclear is None:
            return None
        return self._doubtful(
            f"has {self._quoted(unclear)}, which could be a decimal or thousands. Pass decimal=',' or decimal='.' to "
            "say which mark the file uses for decimals",
            cells=[unclear],
        )

    def _dates(self) -> ColumnType:
        """Return the type of a column whose cells are all dates."""
        if doubtful := self._doubt_about_dates():
            return doubtful
        example = self.profile.example
        dayfirst = self.options.dayfirst
        if example(reading="day"):
            dayfirst = True
        elif example(reading="month"):
            dayfirst = False

        offsets = {int(form.unit or 0) for form in self.profile.forms if form.kind == "date"}
        notes = []
        if example(century="far"):
            notes.append(f"Column '{self.name}' has years of two digits, of which none is taken to be in the future.")
        if len(offsets) > 1:
            notes.append(f"Column '{self.name}' has several time zones, and is in UTC.")
        offset = offsets.pop() if len(offsets) == 1 else 0
        return ColumnType("date", dayfirst=dayfirst, offset=offset, note=" ".join(notes))

    def _doubt_about_dates(self) -> ColumnType | None:
        """Return a doubtful type if a date is impossible, or if its order or its century is unclear."""
        example = self.profile.example
        if impossible := example(kind="impossible date"):
            return self._doubtful(
                f"has {self._quoted(impossible)}, which is not a real date. Mend it, check dayfirst=, or "
                f"{self._text_remedy}",
                cells=[impossible],
            )
        day = example(reading="day")
        month = example(reading="month")
        if day and month:
            return self._doubtful(
                f"has the day first in {self._quoted(day)} and the month first in {self._quoted(month)}. Write them "
                f"alike, or {self._text_remedy}",
                cells=[day, month],
            )
        unclear = example(reading="either")
        if unclear and not (day or month):
            return self._doubtful(
                f"has {self._quoted(unclear)}, which could have the day or the month first. Pass dayfirst=True or "
                "dayfirst=False",
                cells=[unclear],
            )
        soon = example(century="soon")
        # A year that is far ahead shows that the column reaches back into the last century.
        if soon and not example(century="far"):
            return self._doubtful(
                f"has {self._quoted(soon)}, whose year could be in the near future or a century earlier. Pass "
                "last_year= with the latest year that two digits may stand for",
                cells=[soon],
            )
        return None

    def _durations(self) -> ColumnType:
        """Return the type of a column whose cells are all durations or clock times."""
        example = self.profile.example(kind="duration")
        if example and example.text.count(":") == 1:
            return ColumnType("duration", note=f"In column '{self.name}', {example.text} is read as hours and minutes.")
        return ColumnType("duration")

    def _text(self) -> ColumnType:
        """Return the type of a column of text, in which two Unicode spellings of a letter become one.

        Text with too many values to be groups is left as it is.
        """
        groups = self.profile.groups
        if groups is None or self.profile.is_skimmed:
            return ColumnType("text")
        spellings = {text: unicodedata.normalize("NFC", text) for text in map(as_text, groups)}
        counts: Counter[str] = Counter()
        for value, count in groups.items():
            counts[spellings[as_text(value)]] += count
        if self.options.case == "merge":
            commonest = _commonest_spellings(counts)
            spellings = {text: commonest[normal.casefold()] for text, normal in spellings.items()}
        changed = {text: spelling for text, spelling in spellings.items() if spelling != text}
        plain = ColumnType("text", spellings=changed, warning=self._warning_of_missing_marks(counts))

        if doubt := self._doubt_about_case(counts):
            return replace(plain, doubt=doubt)
        if doubt := self._doubt_about_na(counts):
            return replace(plain, keeps_na=True, doubt=doubt)
        return plain

    def _doubt_about_case(self, counts: Counter[str]) -> Doubt | None:
        """Return a doubt if two groups differ only by case, and the user has not said what to do with such."""
        n_groups = len({text.casefold() for text in counts})
        is_free_text = counts.total() < _LEAST_MEAN_GROUP_SIZE * n_groups
        if self.options.case is not None or is_free_text:
            return None
        twins = case_twins(counts)
        if twins is None:
            return None
        first, second = twins
        message = (
            f"Column '{self.name}' has groups that differ only by case: '{first}' and '{second}'. Pass "
            "case='merge' to make them one group, or case='keep' if they differ."
        )
        return Doubt(message=message, about="case", cells=[first, second])

    def _doubt_about_na(self, counts: Counter[str]) -> Doubt | None:
        """Return a doubt if NA stands among codes of two capitals, where it may be Namibia or North America."""
        if self.profile.na is None or "NA" in self.options.missing_texts(self.name):
            return None
        codes = [text for text in counts if _TWO_CAPITALS.fullmatch(text)]
        are_mostly_codes = len(codes) > len(counts) / 2
        if not are_mostly_codes and len(codes) < _TELLING_COUNTRY_CODES:
            return None
        message = (
            f"Column '{self.name}' holds two-letter codes, so {self._quoted(self.profile.na)} could be one of them. "
            f"Pass not_na=['NA'] if it is, or na={{'{self.name}': ['NA']}} if it means missing."
        )
        return Doubt(message=message, about="value", cells=["NA"])

    def _warning_of_missing_marks(self, counts: Counter[str]) -> str:
        """Return a warning about groups such as "?", which may mean missing. It is empty if there are none."""
        marks = {text for text in counts if text.lower() in MISSING_AMONG_VALUES} - self.options.real_texts
        if "+" in counts:  # Beside a plus, a minus is a result.
            marks.discard("-")
        if not marks or not self.profile.example(kind="missing"):
            return ""
        return f"Column '{self.name}' has the group {listing(sorted(marks))}. If it means missing, pass it in na=."


def _commonest_spellings(counts: Counter[str]) -> dict[str, str]:
    """Return the commonest way of writing each text, by the text with its case folded."""
    commonest: dict[str, str] = {}
    for text, _ in counts.most_common():
        commonest.setdefault(text.casefold(), text)
    return commonest
