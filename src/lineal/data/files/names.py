"""This module tells apart columns that share a name."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

from lineal.errors import listing


def distinct_names(headings: Sequence[str]) -> tuple[list[str], list[str]]:
    """Number the columns of a repeated name, x.1 and x.2, and return the names with a note if any were.

    No such column keeps the bare name, so a formula that uses it is refused rather than given one of them.
    """
    headings = [unicodedata.normalize("NFC", heading) for heading in headings]
    counts = Counter(headings)
    numbers: Counter[str] = Counter()
    names = []
    for heading in headings:
        name = heading
        while counts[heading] > 1 and name in counts:
            numbers[heading] += 1
            name = f"{heading}.{numbers[heading]}"
        names.append(name)
    if not numbers:
        return names, []
    repeated = list(numbers)
    example = names[headings.index(repeated[0])]
    return names, [f"The header repeats {listing(repeated, most=4)}, so those columns are numbered, as in '{example}'."]
