"""Codes with value labels, as SPSS, Stata, SAS and R's haven keep them."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from lineal.data.doubts import Doubt
from lineal.data.files.column_types import ColumnType
from lineal.data.files.options import Options, as_text
from lineal.data.files.profile import Profile
from lineal.data.value_labels import is_non_answer, non_answer_words


def missing_codes(name: str, labels: Mapping[Any, str], options: Options) -> set[Any]:
    """Return the labelled codes that the user has declared missing, by their value or by their label."""
    texts = options.missing_texts(name)
    numbers = options.missing_numbers(name)
    return {code for code, label in labels.items() if label in texts or code in texts or code in numbers}


def labelled_type(name: str, labels: Mapping[Any, str], profile: Profile, options: Options) -> ColumnType:
    """Make categories if every value has a label. Otherwise, as on a rating scale, the codes stay as they are."""
    choice = options.uses_labels(name)
    dropped = missing_codes(name, labels, options)
    labels = {code: label for code, label in labels.items() if code not in dropped}
    if profile.groups is None:
        return _as_codes(name, labels, set(labels), options)
    observed = profile.groups.keys() - dropped
    answers = {code for code, label in labels.items() if not is_non_answer(label)}
    if choice is False or (choice is None and not (observed <= labels.keys() and answers)):
        return _as_codes(name, labels, observed, options)

    names = {code: labels.get(code) or as_text(code) for code in sorted(observed | labels.keys())}
    uses = Counter(names.values())
    categories = {code: label if uses[label] == 1 else f"{label} ({as_text(code)})" for code, label in names.items()}
    return ColumnType("labelled", categories=categories)


def _as_codes(name: str, labels: Mapping[Any, str], observed: set[Any], options: Options) -> ColumnType:
    suspects = {
        code: label
        for code, label in labels.items()
        if code in observed
        and not isinstance(code, str)
        and is_non_answer(label)
        and options.real_texts.isdisjoint([label, as_text(code)])
    }
    if not suspects:
        return ColumnType("stored")
    message = f"Column '{name}' has {non_answer_words(suspects)}"
    others = [float(code) for code in observed - suspects.keys()] or [0.0]
    doubt = Doubt(
        message=message,
        about="value",
        cells=list(map(float, suspects)),
        span=[min(others), max(others)],
        labels=list(suspects.values()),
    )
    # The column is numbers, so pandas would average it without complaint.
    warning = f"{message} Do so now, for the check is lost in a merge, and in a column that pandas computes from it."
    return ColumnType("stored", doubt=doubt, warning=warning)
