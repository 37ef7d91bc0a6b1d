"""Doubts about single columns. Such a column is kept as it was typed, and whatever uses it is refused."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np

from lineal.data.columns import Factor, Numeric

_DIGIT = re.compile(r"\d")


class Doubt(TypedDict):
    """A doubt, in plain values so that it can go in a DataFrame's `attrs` and be saved with it.

    Attributes:
        message: The cell at fault, and the option that settles it.
        about: What must still be true of the column for the doubt to hold. For "type" it is text that has digits; for
            "case" two of its values differ only by case; for "value" it has one of the `cells`; and a doubt about the
            "whole" holds regardless. A doubt about a "word" among numbers is like one about the type, but a formula
            may settle it with factor() or as.numeric().
        cells: The cells at fault, by which the column is known if it is renamed.
        span: The least and greatest of a numeric column's other values, which serve the same end.
        labels: The value label of each of the `cells`, where they are codes for no answer.
    """

    message: str
    about: Literal["type", "word", "case", "value", "whole"]
    cells: list[Any]
    span: NotRequired[list[float]]
    labels: NotRequired[list[str]]


def case_twins(values: Iterable[str]) -> tuple[str, str] | None:
    """Return the first two values that differ only by case."""
    seen: dict[str, str] = {}
    for value in values:
        if (twin := seen.setdefault(value.casefold(), value)) != value:
            return twin, value
    return None


def are_numbers_with_stray_words(words: Sequence[str], word_cells: int, numbers: float, number_cells: int) -> bool:
    """Tell whether a column is numbers with stray words in it, from its distinct values and its cells."""
    is_short_list = numbers <= 6 and all(map(_DIGIT.search, words))  # "0", "1", "2" and "3+" are categories.
    return bool(words) and not is_short_list and numbers > len(words) and number_cells > word_cells / 4


def standing_doubt(
    doubts: Mapping[str, Doubt], name: str, column: Numeric | Factor, names: Iterable[str]
) -> Doubt | None:
    """Return the doubt that still holds of a column, which the user may have mended, filtered or renamed."""
    if name in doubts:
        return doubts[name] if _holds(doubts[name], column) else None
    for lost in doubts.keys() - set(names):
        if _is_same_column(doubts[lost], column) and _holds(doubts[lost], column):
            return doubts[lost]
    return None


def _holds(doubt: Doubt, column: Numeric | Factor) -> bool:
    if doubt["about"] == "whole":
        return True
    if isinstance(column, Numeric):
        return "span" in doubt and bool(np.isin(column.values, doubt["cells"]).any())
    if not column.is_text:
        return False
    levels = column.used_levels()
    if doubt["about"] == "case":
        return case_twins(levels) is not None
    if doubt["about"] == "type":
        return 2 * sum(bool(_DIGIT.search(level)) for level in levels) >= len(levels) > 0
    return not set(levels).isdisjoint(doubt["cells"])


def _is_same_column(doubt: Doubt, column: Numeric | Factor) -> bool:
    if isinstance(column, Factor):
        return bool(doubt["cells"]) and set(doubt["cells"]) <= set(column.levels)
    if "span" not in doubt:
        return False
    low, high = doubt["span"]
    others = column.values[~np.isin(column.values, doubt["cells"])]
    return not ((others < low) | (others > high)).any()
