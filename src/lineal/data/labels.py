"""This module writes values as the names of levels, and puts those names in order."""

import math
import re
import unicodedata
from collections.abc import Collection

_PUNCTUATION = "\t\n _-–—,;:!?.'’\"()[]{}@*/\\&#%`^+<=>|~$£€"
# Each mark becomes one of the first characters of ASCII, so that it sorts in the order above and before any digit.
_PUNCTUATION_RANKS = {mark: chr(rank + 1) for rank, mark in enumerate(_PUNCTUATION)}
# Unicode does not decompose these into a base letter and an accent.
_BASE_LETTERS = {"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d"}
_PRIMARY = str.maketrans(_PUNCTUATION_RANKS | _BASE_LETTERS)
_ACUTE_BEFORE_GRAVE = str.maketrans("\u0300\u0301", "\u0301\u0300")
_LEAST_SCIENTIFIC = 100_000  # No smaller whole number is shorter in scientific notation.
_NUMBER = re.compile(r"\s*[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?\s*", re.ASCII)


def sort_key(text: str) -> tuple[str, str, str]:
    """Return a key that sorts by letters, then by accents, then with lower case first. Punctuation precedes digits."""
    folded = text.casefold()
    if text.isascii():
        return folded if folded.isalnum() else folded.translate(_PRIMARY), folded, text.swapcase()
    accented = unicodedata.normalize("NFKD", folded)
    letters = "".join(character for character in accented if not unicodedata.combining(character))
    return letters.translate(_PRIMARY), accented.translate(_ACUTE_BEFORE_GRAVE), text.swapcase()


def in_dictionary_order(texts: Collection[str]) -> list[str]:
    """Sort texts by `sort_key`. Digits and letters of one case, as most ids have, are in that order already."""
    joined = "".join(texts)
    is_plain = joined.isascii() and joined.isalnum() and joined in (joined.lower(), joined.upper())
    return sorted(texts) if is_plain else sorted(texts, key=sort_key)


def number_label(value: float) -> str:
    """Write fifteen significant digits, in the shorter of fixed and scientific notation, as R writes numbers."""
    if not math.isfinite(value):
        if math.isnan(value):
            return "NA"
        return "Inf" if value > 0 else "-Inf"
    if abs(value) < _LEAST_SCIENTIFIC and value == int(value):
        return str(int(value))
    mantissa, exponent = f"{value:.14e}".split("e")
    mantissa = mantissa.rstrip("0").rstrip(".")
    digits = sum(character.isdigit() for character in mantissa)
    decimals = max(0, digits - 1 - int(exponent))
    fixed = f"{value:.{decimals}f}"
    scientific = f"{mantissa}e{exponent}"
    return fixed if len(fixed) <= len(scientific) else scientific


def parse_number(text: str) -> float:
    """Return the plain number that the text spells, or NaN if it spells none."""
    return float(text) if _NUMBER.fullmatch(text) else math.nan
