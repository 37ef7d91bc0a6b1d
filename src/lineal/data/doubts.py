"""This module tracks doubts about single columns. Such a column is kept as typed, and whatever uses it is refused."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np

from lineal.data.columns import Factor, Numeric
from lineal.data.labels import parse_number

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_MOST_NUMBERED_CATEGORIES = 6
_MOST_WORDS_PER_NUMBER = 4
_FEWEST_NUMBERS_PER_SLIP = 20

DoubtSubject = Literal["type", "word", "case", "value", "whole"]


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
    about: DoubtSubject
    cells: list[Any]  # These are texts, or numbers where there is a `span`.
    span: NotRequired[list[float]]
    labels: NotRequired[list[str]]


def case_twins(values: Iterable[str]) -> tuple[str, str] | None:
    """Return the first two values that differ only by case."""
    first_spellings: dict[str, str] = {}
    for value in values:
        first = first_spellings.setdefault(value.casefold(), value)
        if first != value:
            return first, value
    return None


def are_numbers_with_stray_words(
    words: Sequence[str], word_cells: int, numbers: Sequence[str], number_cells: int
) -> bool:
    """Tell whether a column is numbers with stray words in it.

    `words` and `numbers` are its distinct values of each kind. The other two arguments count cells.
    """
    if not words:
        return False
    # "0", "1", "2" and "3+" are categories. A rare "3-4" or "about 4" among ratings from 1 to 5 is a slip.
    if len(numbers) <= _MOST_NUMBERED_CATEGORIES and all(map(_NUMBER.search, words)):
        return number_cells >= _FEWEST_NUMBERS_PER_SLIP * word_cells and _mention_inner_number(words, numbers)
    return len(numbers) > len(words) and number_cells > word_cells / _MOST_WORDS_PER_NUMBER


def _mention_inner_number(words: Sequence[str], numbers: Sequence[str]) -> bool:
    """Tell whether a word has one of the numbers, other than the least and the greatest."""
    values = np.sort([parse_number(number) for number in numbers])
    inner = values[~np.isnan(values)][1:-1]
    return any(float(mentioned) in inner for word in words for mentioned in _NUMBER.findall(word))


def has_doubted_codes(column: Numeric, doubt: Doubt) -> bool:
    """Tell whether a doubt is about codes for no answer, and the column holds any of them."""
    return "span" in doubt and bool(np.isin(column.values, doubt["cells"]).any())


def standing_doubt(
    doubts: Mapping[str, Doubt], name: str, column: Numeric | Factor, names: Iterable[str]
) -> Doubt | None:
    """Return the doubt that still holds of a column, which the user may have mended, filtered or renamed."""
    if name in doubts:
        return doubts[name] if _holds(doubts[name], column) else None
    for former_name in doubts.keys() - set(names):
        doubt = doubts[former_name]
        if _is_same_column(doubt, column) and _holds(doubt, column):
            return doubt
    return None


def _holds(doubt: Doubt, column: Numeric | Factor) -> bool:
    """Tell whether the cause of a doubt is still in the column."""
    if doubt["about"] == "whole":
        return True
    if isinstance(column, Numeric):
        return has_doubted_codes(column, doubt)
    if not column.is_text:
        return False
    levels = column.used_levels()
    if doubt["about"] == "case":
        return case_twins(levels) is not None
    if doubt["about"] == "type":
        with_digits = [level for level in levels if _NUMBER.search(level)]
        return bool(levels) and len(with_digits) >= len(levels) / 2
    return not set(levels).isdisjoint(doubt["cells"])


def _is_same_column(doubt: Doubt, column: Numeric | Factor) -> bool:
    """Tell whether a column could be the one that a doubt was raised about, under another name."""
    if isinstance(column, Factor):
        return bool(doubt["cells"]) and set(doubt["cells"]) <= set(column.levels)
    if "span" not in doubt:
        return False
    low, high = doubt["span"]
    others = column.values[~np.isin(column.values, doubt["cells"])]
    return not ((others < low) | (others > high)).any()
