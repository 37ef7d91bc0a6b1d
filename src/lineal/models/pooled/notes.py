"""The notes and warnings of several imputations' fits, each said once."""

from collections.abc import Sequence

from lineal.prose import say

_MOST_PARTICULAR = 3


def merged_notes(by_imputation: Sequence[Sequence[str]]) -> list[str]:
    """Return the notes that all the imputations share, and then the commonest of those that only some have."""
    holders: dict[str, list[int]] = {}
    for number, notes in enumerate(by_imputation, start=1):
        for note in dict.fromkeys(notes):
            holders.setdefault(note, []).append(number)
    m = len(by_imputation)
    merged = [note for note, numbers in holders.items() if len(numbers) == m]
    particular = sorted((note for note in holders if len(holders[note]) < m), key=lambda note: -len(holders[note]))
    # Notes that begin alike are one note with different figures, which one example shows.
    kinds: dict[str, list[str]] = {}
    for note in particular:
        kinds.setdefault(_opening(note), []).append(note)
    for example, *alike in list(kinds.values())[:_MOST_PARTICULAR]:
        count = len({number for note in (example, *alike) for number in holders[note]})
        if count in (1, m):
            merged.append(say("In imputation {}: {}", holders[example][0], example))
        else:
            merged.append(
                say("In {} of the {} imputations, such as number {}: {}", count, m, holders[example][0], example)
            )
    if len(kinds) > _MOST_PARTICULAR:
        merged.append("The fits of some imputations have further notes.")
    return merged


def _opening(note: str) -> str:
    """Return a note's first few words, without any figures."""
    return " ".join([word for word in note.split() if word.isalpha()][:4])
