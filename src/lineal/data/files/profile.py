"""This module defines the evidence on a column. The profiles of a table's parts add up to the whole column's."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from lineal.data.files.spellings import Form, Kind

MOST_GROUPS = 20_000
_PLAIN_FORMS = {
    Form("missing"),
    Form("number"),
    Form("number", whole=True),
    Form("number", whole=True, unit="any"),
    Form("number", reading="usual"),
    Form("number", origin="stored"),
    Form("number", whole=True, origin="stored"),
}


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
        has_inexact: Whether a float would change the whole part of some number.
        is_skimmed: Whether some part was only seen to be plain values, so that `groups` lacks them.
    """

    forms: dict[Form, Example] = field(default_factory=dict)
    counts: Counter[Form] = field(default_factory=Counter)
    missing: int = 0
    groups: Counter[Any] | None = field(default_factory=Counter)
    na: Example | None = None
    has_inexact: bool = False
    is_skimmed: bool = False

    def add(self, later: "Profile") -> None:
        """Take in the profile of later rows of the same column."""
        for form, example in later.forms.items():
            self.forms.setdefault(form, example)
        self.counts.update(later.counts)
        self.missing += later.missing
        self.na = self.na or later.na
        self.has_inexact |= later.has_inexact
        self.is_skimmed |= later.is_skimmed
        if self.groups is None or later.groups is None:
            self.groups = None
            return
        self.groups.update(later.groups)
        if len(self.groups) > MOST_GROUPS:
            self.groups = None

    def count(self, *kinds: Kind) -> int:
        """Return the number of cells that are of any of these kinds."""
        return sum(count for form, count in self.counts.items() if form.kind in kinds)

    def example(self, **traits: str) -> Example | None:
        """Return the first cell whose form has these traits, which are named as the fields of `Form`."""
        for form, example in self.forms.items():
            if all(getattr(form, name) == value for name, value in traits.items()):
                return example
        return None

    @property
    def needs_closer_look(self) -> bool:
        """Whether the skimmed parts must be read in full, since other parts have values to compare them with."""
        if not self.is_skimmed:
            return False
        has_one_stored_form = len(self.forms) == 1 and self.example(origin="stored") is not None
        if has_one_stored_form:
            return False
        has_only_missing_marks = self.forms.keys() == {Form("missing")}
        return has_only_missing_marks or not _PLAIN_FORMS.issuperset(self.forms)
