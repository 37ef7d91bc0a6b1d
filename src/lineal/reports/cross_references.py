"""The references in a user's own prose to the tables and figures of a report."""

import itertools
import weakref
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from lineal.display.blocks import Block, Paragraph
from lineal.display.paper import display_numbers
from lineal.display.result import Result
from lineal.errors import LinealError
from lineal.prose import Run, of_runs, runs_of

# The key of each living object that some prose refers to, by its id. Python reuses ids, so the keys are counted apart.
_KEYS: dict[int, str] = {}
_COUNTER = itertools.count(1)


def is_figure(item: object) -> bool:
    return hasattr(item, "savefig") and hasattr(item, "get_figwidth")


def is_display(item: object) -> bool:
    """Tell whether a report would show an item as tables or as a figure."""
    return isinstance(item, Result | pd.DataFrame | pd.Series) or is_figure(item)


def reference(item: object) -> Run:
    """Return a placeholder for the number that a report will give to an item."""
    if id(item) not in _KEYS:
        _KEYS[id(item)] = f"[reference {next(_COUNTER)}]"
        weakref.finalize(item, _KEYS.pop, id(item))
    return Run(_KEYS[id(item)], "reference")


def cross_referenced(items: Sequence[object], blocks: Sequence[Sequence[Block]]) -> list[Block]:
    """Join the items' blocks, with each placeholder replaced by the number of its item's first table or figure."""
    joined = [block for own in blocks for block in own]
    owners = [item for item, own in zip(items, blocks, strict=True) for _ in own]
    numbers: dict[str, str] = {}
    for position, number in display_numbers(joined).items():
        if key := _KEYS.get(id(owners[position])):
            numbers.setdefault(key, number.replace(" ", "\u00a0"))
    return [_filled(block, numbers) if isinstance(block, Paragraph) else block for block in joined]


def _filled(paragraph: Paragraph, numbers: dict[str, str]) -> Paragraph:
    runs = runs_of(paragraph.text)
    keys = {run.text for run in runs if run.font == "reference" and run.text.startswith("[reference ")}
    if not keys:
        return paragraph
    if not keys <= numbers.keys():
        raise LinealError(
            f"'{paragraph.text}' refers to a table or figure that is not in the report. Give the same object to "
            "markup and to report, or for a result's figures give markup its apa()."
        )
    return replace(paragraph, text=of_runs(Run(numbers[run.text]) if run.text in keys else run for run in runs))
