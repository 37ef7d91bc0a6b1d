"""A progress bar for runs that turn out to be long."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
_PATIENCE = 1.0  # seconds


def tracked(items: Iterable[Item], total: int | None, label: str) -> Iterator[Item]:
    """The bar shows in a terminal or a notebook, and goes when the run ends or is interrupted."""
    start, bar, watched = time.monotonic(), None, sys.stderr.isatty() or "ipykernel" in sys.modules
    try:
        for done, item in enumerate(items, 1):
            if bar is not None:
                bar.update()
            elif watched and time.monotonic() - start > _PATIENCE:
                from tqdm import tqdm

                bar = tqdm(total=total, initial=done, desc=label, leave=False)
            yield item
    finally:
        if bar is not None:
            bar.close()
        getattr(items, "close", list)()  # Stop the threads behind a generator at once.
