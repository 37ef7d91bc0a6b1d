"""How values are written as level names, and how those are ordered."""

import math
import re
import unicodedata

_PUNCTUATION = "\t\n _-–—,;:!?.'’\"()[]{}@*/\\&#%`^+<=>|~$£€"
_RANKS = {mark: chr(rank + 1) for rank, mark in enumerate(_PUNCTUATION)}
_UNDECOMPOSED = {"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d"}
_PRIMARY = str.maketrans(_RANKS | _UNDECOMPOSED)
_ACUTE_FIRST = str.maketrans("\u0300\u0301", "\u0301\u0300")
_NUMBER = re.compile(r"\s*[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?\s*", re.ASCII)


def sort_key(text: str) -> tuple[str, str, str]:
    """Sort by letters, then by accents, then with lower case first. Punctuation comes before digits."""
    folded = text.casefold()
    if text.isascii():
        return folded.translate(_PRIMARY), folded, text.swapcase()
    accented = unicodedata.normalize("NFKD", folded)
    letters = "".join(character for character in accented if not unicodedata.combining(character))
    return letters.translate(_PRIMARY), accented.translate(_ACUTE_FIRST), text.swapcase()


def number_label(value: float) -> str:
    """Write fifteen significant digits, in the shorter of fixed and scientific notation, as R writes numbers."""
    if not math.isfinite(value):
        return "NA" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    if abs(value) < 100_000 and value == int(value):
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
