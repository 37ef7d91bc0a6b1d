"""This module decides the type of a column of codes with value labels, as SPSS, Stata, SAS and haven keep them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from lineal.data.doubts import Doubt
from lineal.data.files.column_types import ColumnType
from lineal.data.files.options import Options, as_text
from lineal.data.files.profile import Profile
from lineal.data.files.table import Table
from lineal.data.value_labels import is_non_answer, non_answer_words


def missing_codes(name: str, labels: Mapping[Any, str], options: Options) -> set[Any]:
    """Return the labelled codes that the user has declared missing, by their value or by their label."""
    missing = options.missing_codes(name)
    return {code for code, label in labels.items() if label in missing or code in missing}


def type_from_labels(name: str, tables: Sequence[Table], profile: Profile, options: Options) -> ColumnType:
    """Return the type of a column that has value labels in these tables. It is in doubt if they disagree."""
    labels: dict[Any, str] = {}
    for table in tables:
        for code, label in table.value_labels[name].items():
            earlier_label = labels.setdefault(code, label)
            if earlier_label != label:
                message = (
                    f"Column '{name}' has the label '{label}' in '{table.path.name}' for a code that is "
                    f"'{earlier_label}' in an earlier file. Read the files one at a time, and recode them alike."
                )
                return ColumnType("stored", doubt=Doubt(message=message, about="whole", cells=[]))
    return _categories_or_codes(name, labels, profile, options)


def _categories_or_codes(name: str, labels: Mapping[Any, str], profile: Profile, options: Options) -> ColumnType:
    """Make categories if every value has a label. Otherwise, as on a rating scale, the codes stay as they are."""
    dropped = missing_codes(name, labels, options)
    labels = {code: label for code, label in labels.items() if code not in dropped}
    if profile.groups is None:
        return _as_codes(name, labels, set(labels), options)
    observed = profile.groups.keys() - dropped
    uses_labels = options.uses_labels(name)
    if uses_labels is None:
        has_answers = not all(map(is_non_answer, labels.values()))
        uses_labels = has_answers and observed <= labels.keys()
    if uses_labels is False:
        return _as_codes(name, labels, observed, options)
    return _as_categories(labels, observed)


def _as_categories(labels: Mapping[Any, str], observed: set[Any]) -> ColumnType:
    """Return a type with a category for each code. Codes that share a label stay apart, as "Other (8)" shows."""
    names = {code: labels.get(code) or as_text(code) for code in sorted(observed | labels.keys())}
    uses = Counter(names.values())
    categories = {}
    for code, label in names.items():
        categories[code] = label if uses[label] == 1 else f"{label} ({as_text(code)})"
    return ColumnType("labelled", categories=categories)


def _as_codes(name: str, labels: Mapping[Any, str], observed: set[Any], options: Options) -> ColumnType:
    """Return a type that leaves the codes as they are, with a doubt if any that occur stand for no answer."""
    non_answers = {
        code: label
        for code, label in labels.items()
        if code in observed
        and not isinstance(code, str)
        and is_non_answer(label)
        and options.real_texts.isdisjoint([label, as_text(code)])
    }
    of_numbers = {float(code): label for code, label in labels.items() if not isinstance(code, str)}
    if not non_answers:
        return ColumnType("stored", value_labels=of_numbers)
    message = f"Column '{name}' has {non_answer_words(non_answers)}"
    others = [float(code) for code in observed - non_answers.keys()] or [0.0]
    doubt = Doubt(
        message=message,
        about="value",
        cells=list(map(float, non_answers)),
        span=[min(others), max(others)],
        labels=list(non_answers.values()),
    )
    # The column is numbers, so pandas would average it without complaint.
    warning = f"{message} Do so now, for the check is lost in a merge, and in a column that pandas computes from it."
    return ColumnType("stored", value_labels=of_numbers, doubt=doubt, warning=warning)
