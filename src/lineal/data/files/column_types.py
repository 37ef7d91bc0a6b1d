"""Deciding a column's type, once, from the profile of all its cells."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import pyarrow as pa

from lineal.data.doubts import Doubt, are_numbers_with_stray_words, case_twins
from lineal.data.files.options import Options, as_text
from lineal.data.files.profile import Example, Profile
from lineal.data.files.spellings import MISSING_AMONG_VALUES, Convention, Form, form_of
from lineal.data.files.values import as_numbers
from lineal.errors import listing

_TWO_CAPITALS = re.compile(r"[A-Z]{2}")
_BEYOND_LIMIT = re.compile(r"[<>≤≥]=? ?-?[\d.,]")
_NOUNS = {"number": "numbers", "date": "dates", "duration": "times"}


@dataclass(frozen=True)
class ColumnType:
    """How every part of a column is converted.

    Attributes:
        kind: "stored" leaves it as the file declares it, and "labelled" makes categories of its codes.
        has_missing: Whether any value is missing, which whole numbers and booleans need room for.
        other_mark: Whether its decimal mark is not the file's.
        dayfirst: Whether the day comes first, where the column shows that.
        offset: The minutes by which all its times are ahead of UTC.
        spellings: Text to be replaced by another spelling of the same value.
        keeps_na: Whether the text NA is kept as a value.
        categories: For a labelled column, the name of each code, in order.
        doubt: Why the column cannot be used, if it cannot.
        warning: A choice that the user should check.
        note: A choice that is worth a mention.
    """

    kind: Literal["empty", "whole", "long", "number", "boolean", "date", "duration", "text", "labelled", "stored"]
    has_missing: bool = False
    other_mark: bool = False
    dayfirst: bool | None = None
    offset: int = 0
    spellings: Mapping[str, str] = field(default_factory=dict)
    keeps_na: bool = False
    categories: Mapping[Any, str] = field(default_factory=dict)
    doubt: Doubt | None = None
    warning: str = ""
    note: str = ""


class TypeChoice:
    """The choice of one column's type. `several` says whether a cell's file must be named with it."""

    def __init__(self, name: str, profile: Profile, options: Options, *, several: bool) -> None:
        self.name = name
        self.profile = profile
        self.options = options
        self.several = several
        self.as_text = f"pass text=['{name}'] to use it as groups"

    def decided(self) -> ColumnType:
        profile = self.profile
        if not profile.forms:
            return ColumnType("empty")
        if formula := profile.example(kind="formula"):
            return self._doubt(
                f"has a formula with no stored value, {self._cell(formula)}. Open the workbook in a spreadsheet "
                "program and save it, so that the formulas are worked out",
                about="value",
                cells=[formula],
            )
        counts = {
            "number": profile.count("number"),
            "date": profile.count("date", "impossible date"),
            "duration": profile.count("duration"),
        }
        kind = max(counts, key=counts.__getitem__)
        if self.name in self.options.text:
            return self._text()
        if not counts[kind]:
            if profile.count("boolean") and not profile.count("word"):
                return ColumnType("boolean", self._has_missing)
            return self._text()
        if profile.count("word", "boolean"):
            return self._with_words(kind, counts[kind])
        if odd_kind := next((other for other in counts if other != kind and counts[other]), None):
            odd = profile.example(kind=odd_kind) or profile.example(kind="impossible date")
            return self._mixture(kind, odd)
        if kind == "duration":
            return self._durations()
        return self._numbers() if kind == "number" else self._dates()

    @property
    def _has_missing(self) -> bool:
        return bool(self.profile.missing or self.profile.count("missing"))

    def _cell(self, example: Example | None) -> str:
        assert example is not None
        text = example.text if len(example.text) <= 40 else example.text[:39] + "…"
        line = f" on line {example.line}" if example.line else ""
        if self.several:
            return f"'{text}'{line} {'of' if line else 'in'} '{example.file}'"
        return f"'{text}'{line}"

    def _doubt(self, what: str, *, cells: list[Example | None], about: Any = "type") -> ColumnType:
        texts = [cell.text for cell in cells if cell]
        return ColumnType("text", doubt=Doubt(message=f"Column '{self.name}' {what}.", about=about, cells=texts))

    def _mixture(self, kind: str, odd: Example | None, about: str = "type") -> ColumnType:
        assert odd is not None
        remedy = f"Mend that cell, pass na={{'{self.name}': [{odd.text[:40]!r}]}} if it means missing"
        remedy += ", or use factor() if the values name groups" if about == "word" else f", or {self.as_text}"
        return self._doubt(f"is {_NOUNS[kind]} but for {self._cell(odd)}. {remedy}", cells=[odd], about=about)

    def _with_words(self, kind: str, count: int) -> ColumnType:
        profile = self.profile
        odd = profile.example(kind="word") or profile.example(kind="boolean")
        word_cells = profile.count("word", "boolean")
        if kind != "number" or profile.groups is None:
            is_spoilt = count >= word_cells
        else:
            kinds = {text: form_of(text, Convention()).kind for text in map(as_text, profile.groups)}
            words = [text for text in kinds if kinds[text] in ("word", "boolean")]
            numbers = sum(each == "number" for each in kinds.values())
            # A number under a decimal mark that the user has ruled out is the stray word here.
            is_spoilt = are_numbers_with_stray_words(words, word_cells, numbers, count) or not words
            # "<5" among a few numbers is a category only if the numbers repeat, as categories do.
            if all(map(_BEYOND_LIMIT.match, words)) and len(words) < numbers and count < 2 * numbers:
                is_spoilt = True
        if not is_spoilt:
            return self._text()
        # A formula's as.numeric() reads only plain numbers, and would lose the others.
        is_plain = kind == "number" and not any(
            form.unit not in ("", "any") or re.search(r"[^\d.eE+-]", example.text)
            for form, example in profile.forms.items()
            if form.kind == "number"
        )
        return self._mixture(kind, odd, "word" if is_plain else "type")

    def _numbers(self) -> ColumnType:
        profile = self.profile
        forms = [form for form in profile.forms if form.kind == "number"]
        if self._are_codes(forms):
            return replace(self._text(), note=f"Column '{self.name}' holds codes, which are kept as they were typed.")
        units = list(dict.fromkeys(form.unit for form in forms if form.unit != "any"))
        signs = [unit for unit in units if unit]
        if len(signs) > 1 or ("%" in units and len(units) > 1):
            unlike = [profile.example(kind="number", unit=unit) for unit in (signs if len(signs) > 1 else units)[:2]]
            return self._doubt(
                f"mixes {self._cell(unlike[0])} with {self._cell(unlike[1])}, which may not be in one unit. Write "
                f"them alike, or {self.as_text}",
                cells=unlike,
            )
        if doubt := self._doubt_about_mark(forms):
            return doubt
        if signs == ["%"]:
            warning = (
                f"Column '{self.name}' is in percent, so 12% is read as 0.12. Pass text=['{self.name}'] to keep it."
            )
            return ColumnType("number", other_mark=bool(profile.example(reading="other")), warning=warning)
        if not all(form.whole for form in forms):
            return ColumnType("number", other_mark=bool(profile.example(reading="other")))
        is_long = any(form.digits for form in forms)
        return ColumnType("long" if is_long else "whole", self._has_missing)

    def _are_codes(self, forms: list[Form]) -> bool:
        """Tell whether reading the cells as numbers would merge some that differ, or undo what a workbook keeps."""
        is_whole = all(form.whole for form in forms)
        if any(form.digits == "too long" or (form.digits and not is_whole) for form in forms):
            # Large measurements are written in full too, but then they end in zeros.
            examples = [example.text for form, example in self.profile.forms.items() if form.digits]
            return is_whole or any(float(text) != int(text) for text in examples if text.lstrip("+-").isdigit())
        if any(form.padded and form.origin == "text" for form in forms):
            return True
        if not any(form.padded or form.origin == "text" for form in forms):
            return False
        if self.profile.groups is None:
            return any(form.padded for form in forms)
        if any(form.origin == "stored" for form in forms) and not any(form.padded for form in forms):
            return False
        texts = [text for text in map(as_text, self.profile.groups) if re.fullmatch(r"\d+(\.\d+)?", text, re.ASCII)]
        return len(set(as_numbers(pa.array(texts, pa.string()), ".").to_pylist())) < len(set(texts))

    def _doubt_about_mark(self, forms: list[Form]) -> ColumnType | None:
        example = self.profile.example
        readings = {form.reading for form in forms}
        if "list" in readings and "other" not in readings:
            return self._doubt(
                f"has {self._cell(example(reading='list'))}, which could be a decimal or a list of choices. Pass "
                f"decimal=',' if the file has decimal commas, or {self.as_text}",
                cells=[example(reading="list")],
            )
        if {"usual", "other"} <= readings:
            both = [example(reading="usual"), example(reading="other")]
            return self._doubt(
                f"has two decimal marks, in {self._cell(both[0])} and {self._cell(both[1])}. Write them alike, or "
                f"{self.as_text}",
                cells=both,
            )
        unclear = example(reading="either")
        if example(origin="stored"):
            unclear = unclear or example(reading="likely")
        elif readings & {"usual", "other"}:
            unclear = None
        if unclear is None:
            return None
        return self._doubt(
            f"has {self._cell(unclear)}, which could be a decimal or thousands. Pass decimal=',' or decimal='.' to "
            "say which mark the file uses for decimals",
            cells=[unclear],
        )

    def _dates(self) -> ColumnType:
        example = self.profile.example
        if impossible := example(kind="impossible date"):
            return self._doubt(
                f"has {self._cell(impossible)}, which is not a real date. Mend it, check dayfirst=, or {self.as_text}",
                cells=[impossible],
            )
        day = example(reading="day")
        month = example(reading="month")
        if day and month:
            return self._doubt(
                f"has the day first in {self._cell(day)} and the month first in {self._cell(month)}. Write them "
                f"alike, or {self.as_text}",
                cells=[day, month],
            )
        unclear = example(reading="either")
        if unclear and not (day or month):
            return self._doubt(
                f"has {self._cell(unclear)}, which could have the day or the month first. Pass dayfirst=True or "
                "dayfirst=False",
                cells=[unclear],
            )
        # A year that is far ahead shows that the column reaches back into the last century.
        if (soon := example(century="soon")) and not example(century="far"):
            return self._doubt(
                f"has {self._cell(soon)}, whose year could be in the near future or a century earlier. Pass "
                "last_year= with the latest year that two digits may stand for",
                cells=[soon],
            )
        offsets = {form.unit for form in self.profile.forms if form.kind == "date"}
        note = f"Column '{self.name}' has several time zones, and is in UTC." if len(offsets) > 1 else ""
        if example(century="far"):
            note = f"Column '{self.name}' has years of two digits, of which none is taken to be in the future."
        return ColumnType(
            "date",
            dayfirst=bool(day) if day or month else self.options.dayfirst,
            offset=int(offsets.pop() or 0) if len(offsets) == 1 else 0,
            note=note,
        )

    def _durations(self) -> ColumnType:
        example = self.profile.example(kind="duration")
        if example and example.text.count(":") == 1:
            return ColumnType("duration", note=f"In column '{self.name}', {example.text} is read as hours and minutes.")
        return ColumnType("duration")

    def _text(self) -> ColumnType:
        """Two Unicode spellings of a letter become one. Text with too many values to be groups is left as it is."""
        groups = self.profile.groups
        if groups is None or self.profile.is_skimmed:
            return ColumnType("text")
        spellings = {text: unicodedata.normalize("NFC", text) for text in map(as_text, groups)}
        counts: Counter[str] = Counter()
        for value, count in groups.items():
            counts[spellings[as_text(value)]] += count
        commonest = {text.casefold(): text for text, _ in reversed(counts.most_common())}
        if self.options.case == "merge":
            spellings = {text: commonest[normal.casefold()] for text, normal in spellings.items()}
        changed = {text: spelling for text, spelling in spellings.items() if spelling != text}
        result = ColumnType("text", spellings=changed, warning=self._possibly_missing(counts))

        is_free_text = counts.total() < 1.5 * len(commonest)
        if self.options.case is None and not is_free_text and (twins := case_twins(counts)):
            message = (
                f"Column '{self.name}' has groups that differ only by case: '{twins[0]}' and '{twins[1]}'. Pass "
                "case='merge' to make them one group, or case='keep' if they differ."
            )
            return replace(result, doubt=Doubt(message=message, about="case", cells=list(twins)))
        if self._may_have_namibia(counts):
            message = (
                f"Column '{self.name}' holds two-letter codes, so {self._cell(self.profile.na)} could be one of them. "
                f"Pass not_na=['NA'] if it is, or na={{'{self.name}': ['NA']}} if it means missing."
            )
            return replace(result, keeps_na=True, doubt=Doubt(message=message, about="value", cells=["NA"]))
        return result

    def _may_have_namibia(self, counts: Counter[str]) -> bool:
        if self.profile.na is None or "NA" in self.options.missing_texts(self.name):
            return False
        codes = sum(bool(_TWO_CAPITALS.fullmatch(text)) for text in counts)
        return 2 * codes > len(counts) or codes >= 3

    def _possibly_missing(self, counts: Counter[str]) -> str:
        odd = {text for text in counts if text.lower() in MISSING_AMONG_VALUES} - self.options.real_texts
        if "+" in counts:
            odd.discard("-")
        if not odd or not self.profile.example(kind="missing"):
            return ""
        return f"Column '{self.name}' has the group {listing(sorted(odd))}. If it means missing, pass it in na=."
